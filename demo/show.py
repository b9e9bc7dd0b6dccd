"""What `make demo` wrote to a folder, on one screen."""

import csv
import json
import sys
from pathlib import Path


def main(folder: Path) -> None:
    with (folder / "card.csv").open(encoding="utf-8", newline="") as file:
        card = [line for line in csv.DictReader(file) if line["kind"] in ("intercept", "interval")]
    held_out = json.loads((folder / "report.json").read_text(encoding="utf-8"))
    selection = json.loads((folder / "columns" / "report.json").read_text(encoding="utf-8"))

    print("A scorecard for breast tumours. Add the points; more is safer.")
    for line in card:
        print(f"  {line['rule']:<32}{int(line['points']):>+5}")
    auc, (low, high) = held_out["measures"]["auc"], held_out["intervals"]["auc"]
    print(f"On {held_out['rows']} held-out rows the AUC is {auc:.3f} (95% interval {low:.3f} to {high:.3f}).")
    print(
        f"{selection['k']} of the {len(selection['candidates'])} columns explain "
        f"{selection['explained']:.0%} of the variance: see columns/columns.txt."
    )
    print(f"All is in {folder}. Open model.html and report.html first.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
