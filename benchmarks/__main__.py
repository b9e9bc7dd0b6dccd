"""Run benchmark suites and print Markdown tables. The status is 1 if a figure is worse than its floor."""

import argparse
import importlib
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.floors import load_floors, save_floors
from benchmarks.harness import ROOT, Bench, Result
from binarsity_cli.parallel.threads import default_threads

SUITES = (
    "ebm",
    "league",
    "ordinary",
    "steps",
    "fitting",
    "reading",
    "columns",
    "panels",
    "panel_aims",
    "wide",
    "quadrature",
    "box",
    "box_tails",
    "box_speed",
    "reports",
    "record",
    "scale",
    "rules",
    "rules_ebm",
    "rules_scale",
    "families",
    "cliffs",
    "awkward",
)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES, metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--threads", type=int, default=default_threads())
    parser.add_argument("--peer-python", type=Path, default=ROOT / ".venv-peers/bin/python")
    parser.add_argument("--tick-python", type=Path, default=ROOT / ".venv-tick/bin/python")
    parser.add_argument("--data", type=Path, default=ROOT / "data")
    parser.add_argument("--scratch", type=Path, default=ROOT / "build/bench")
    parser.add_argument("--publish", action="store_true", help="write the manual's tables and the floors")
    options = parser.parse_args()
    options.scratch.mkdir(parents=True, exist_ok=True)
    bench = Bench(
        options.threads,
        options.peer_python.absolute(),
        options.tick_python.absolute(),
        options.data.resolve(),
        options.scratch.resolve(),
    )
    n_worse = 0
    for suite in options.suites:
        print(f"\n### {suite}\n\n| Work | Measured | Floor |\n|---|---|---|", flush=True)
        results, floors = [], load_floors().get(suite, {})
        for result in importlib.import_module(f"benchmarks.{suite}").measure(bench):
            own = floors.get(result.work, {})
            judged = [(figure, own[figure.name]) for figure in result.figures if figure.name in own]
            described = "; ".join(figure.described(floor) for figure, floor in judged)
            print(f"| {result.work} | {result.measured} | {described} |", flush=True)
            n_worse += sum(not figure.keeps_to(floor) for figure, floor in judged)
            results.append(result)
        if options.publish:
            publish(suite, results)
    print(f"\nFigures worse than their floor: {n_worse}.")
    return int(n_worse > 0)


def publish(suite: str, results: Sequence[Result]) -> None:
    """Replace the table in the suite's section of the manual, and its floors."""
    manual = ROOT / "docs/benchmarks.md"
    before, heading, rest = manual.read_text().partition(f"\n## {suite}\n")
    rows = "".join(f"| {result.work} | {result.measured} |\n" for result in results)
    table = re.search(r"^\| Work \| Measured \|\n\|---\|---\|\n((?:\|.*\n)*)", rest, re.MULTILINE)
    if table is None or "\n## " in rest[: table.start()]:
        sys.exit(f"{manual} needs a section {suite} with the head of a table.")
    manual.write_text(before + heading + rest[: table.start(1)] + rows + rest[table.end(1) :])
    floors = {
        result.work: {figure.name: float(f"{figure.new_floor:.4g}") for figure in result.figures}
        for result in results
        if result.figures
    }
    save_floors(load_floors() | {suite: floors})


if __name__ == "__main__":
    sys.exit(main())
