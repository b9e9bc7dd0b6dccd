"""What a saved report must not hold: folders, levels of one row, and the targets of a handful of rows."""

import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.policies import FEATURES, fit, policies


def saved_text(path):
    if path.suffix != ".xlsx":
        return path.read_bytes().decode("latin-1")
    with zipfile.ZipFile(path) as workbook:
        return "".join(workbook.read(name).decode() for name in workbook.namelist())


def test_no_command_saves_the_folder_of_its_files(binarsity, tmp_path):
    home, out = tmp_path / "confidential", tmp_path / "confidential" / "out"
    (home / "parts").mkdir(parents=True)
    out.mkdir()
    frame = policies(200).fillna(0)[[*FEATURES, "cost"]]
    frame.to_parquet(home / "parts" / "0.parquet")
    frame.to_csv(home / "t.csv", index=False)
    totals = frame.sum(numeric_only=True).round(3).to_frame().T.assign(region="Total")
    pd.concat([frame, totals]).to_csv(home / "totals.csv", index=False)
    (home / "names.txt").write_text("age\n")
    (home / "c.toml").write_text(f"include = ['{home / 'names.txt'}']")
    pd.DataFrame({"x1": np.linspace(0.05, 0.95, 8), "y": range(8)}).to_csv(home / "nodes.csv", index=False)
    table, model, nodes = home / "t.csv", out / "model.json", home / "nodes.csv"
    fitting = "fit", table, "--target", "cost"
    binarsity(*fitting, "--lambda", 0.05, "--columns-from", home / "names.txt", "-o", model)
    binarsity("fit", home / "parts", "--target", "cost", "--bins-from", model, "-o", out / "refit.json")
    for extension in ("json", "html"):
        outcome = binarsity("evaluate", model, home / "totals.csv", "-o", out / f"evaluate.{extension}")
        assert str(home) in outcome.err
        binarsity("drift", model, home / "parts", "-o", out / f"drift.{extension}")
    for extension in ("html", "xlsx"):
        binarsity("explain", model, "-o", out / f"model.{extension}")
    selecting = "select-columns", table, "-k", 2, "--exclude", "region", "--config", home / "c.toml"
    binarsity(*selecting, "--reduced", out / "reduced.csv", "-o", out / "columns")
    binarsity(
        "quadrature", "--space", "sobolev", "--nodes", nodes, "--values", "y", "--at", nodes, "-o", out / "q"
    )
    binarsity(
        "oracle-check", "columns", table, "--exclude", "region", "-k", 1, "--draws", 20, "-o", out / "oracle"
    )
    files = [path for path in out.rglob("*") if path.is_file()]
    assert [path.name for path in files if "confidential" in saved_text(path)] == []
    options = json.loads((out / "columns" / "report.json").read_text())["provenance"]["options"]
    assert (options["data"], options["include"]) == ("t.csv", ["names.txt"])


def customers(prefix):
    """Three large shops, one with three rows, and twelve with a single row whose target stands out."""
    shops = ["north", "south", "east"] * 40 + ["trio"] * 3 + [f"{prefix}{at}@example.org" for at in range(12)]
    frame = pd.DataFrame({"shop": shops, "age": np.arange(135.0) % 50})
    single = 70_000.0 + 1111 * np.arange(12)
    return frame.assign(income=np.append(1000.0 * (np.arange(123) % 3) + 40 * frame.age[:123], single))


@pytest.mark.parametrize("flags", [[], ["--depth", 2]])
@pytest.mark.parametrize("command", ["evaluate", "drift"])
def test_no_report_names_a_level_of_one_row(binarsity, command, flags):
    fit(binarsity, customers("old"), "income", "--lambda", 1, "--keep-identifiers", *flags)
    assert "old3@example.org" in Path("model.json").read_text()
    pd.concat([customers("old"), customers("new")]).to_csv("new.csv", index=False)
    for name in ("r.json", "r.html", "r.txt"):
        binarsity(command, "model.json", "new.csv", "--by", "shop", "-o", name)
        saved = Path(name).read_text()
        assert "north" in saved and "example.org" not in saved and "old3" not in saved


def test_no_line_of_fewer_than_five_rows_has_an_observed_target(binarsity):
    fit(binarsity, policies()[[*FEATURES, "cost", "weight"]], "cost", "--lambda", 0.01, "--weight", "weight")
    new = policies(60, seed=1).assign(weight=[40] + [1] * 59, shop=["a"] * 57 + ["b", "b", "c"], old=10)
    new.to_csv("new.csv", index=False)
    command = "evaluate", "model.json", "new.csv", "--by", "shop", "--against", "old"
    report = json.loads(binarsity(*command, "--json").out)
    bins = [line for column in report["columns"] for line in column["bins"]]
    for lines in (bins, report["calibration"]):
        assert {line["observed"] is None for line in lines if line["rows"] < 5} == {True}
        assert {line["observed"] is None for line in lines if line["rows"] > 5} == {False}
    assert all(sum(line["rows"] for line in column["bins"]) == 60 for column in report["columns"])
    small = report["groups"][-1]
    assert (small["value"], small["rows"], small["mean_target"]) == ("(small segments)", 3, None)
    assert set(small["measures"].values()) == {None} and "against" not in small
    for form in ("table", "html"):
        assert not re.search(r"\bnan\b", binarsity(*command, "--format", form).out)
