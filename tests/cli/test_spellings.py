"""New data that spells a level otherwise than training did."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import binarsity_cli
from tests.model.export.test_query import in_duckdb, in_sqlite
from tests.policies import table

FIT = "fit", "a.csv", "--target", "y", "--lambda", "0.001", "-o", "m.json"


def write(name, **columns):
    pd.DataFrame(columns).to_csv(name, index=False)


@pytest.mark.parametrize(
    ("trained", "scored"),
    [
        (("False", "True"), ("0", "1")),
        (("no", "yes"), ("FALSE", "TRUE")),
        (("N", "Y"), ("f", "t")),
        (("0", "1"), ("False", "True")),
        (("0", "1"), ("no", "Yes")),
        (("02134", "10001"), ("2134", "010001")),
    ],
)
def test_another_spelling_gives_the_same_codes_predictions_and_measures(binarsity, trained, scored):
    x, y = np.tile([0, 0, 0, 1, 1, 1], 5), np.tile([0, 0, 1, 0, 1, 1], 5)
    for name, words in (("a.csv", trained), ("b.csv", scored)):
        write(name, x=np.take(words, x), y=np.take(words, y))
    binarsity(*FIT)
    binarsity("binarize", "a.csv", "--save-bins", "bins.json")
    for command in (("predict", "m.json"), ("evaluate", "m.json"), ("binarize", "--use-bins", "bins.json")):
        clean, other = (binarsity(*command, name, "--quiet") for name in ("a.csv", "b.csv"))
        assert (other.out.replace("b.csv", "a.csv"), other.err) == (clean.out, "")
    predicted = binarsity_cli.predict("m.json", {"x": list(scored)})
    assert predicted == pytest.approx([1 / 3, 2 / 3], abs=0.01)


def test_a_column_of_other_numbers_still_refuses_a_word(binarsity):
    write("a.csv", x=[0, 1, 2, 3] * 5, y=[0, 4, 5, 6] * 5)
    write("b.csv", x=["yes"])
    binarsity(*FIT)
    assert '"yes"' in binarsity("predict", "m.json", "b.csv", status=2).err


def test_a_rule_reads_a_level_as_its_whole_column_does(binarsity):
    random = np.random.default_rng(0)
    code, flag = random.choice(["02134", "07", "7", "x"], 400), random.choice(["yes", "no"], 400)
    write(
        "a.csv",
        code=code,
        flag=flag,
        y=5.0 * (np.isin(code, ["02134", "07"]) & (flag == "yes")) + random.normal(0, 0.01, 400),
    )
    binarsity(*FIT, "--interact", "code:flag")
    assert "rules" in [term["kind"] for term in json.loads(Path("m.json").read_text())["terms"]]
    write("clean.csv", code=["02134", "02134", "new", "7"], flag=["yes", "no", "yes", "yes"])
    data = {"code": ["2134", "2134", "007", "7"], "flag": [True, False, True, True]}
    write("b.csv", **data)
    clean, other = (table(binarsity("predict", "m.json", name)).prediction for name in ("clean.csv", "b.csv"))
    assert other.tolist() == clean.tolist()
    assert other[[0, 1, 3]].tolist() == pytest.approx([5, 0, 0], abs=0.05)
    for engine in (in_sqlite, in_duckdb):
        rows = engine(binarsity("explain", "m.json", "--format", "sql").out, data)
        assert np.ravel(rows) == pytest.approx(clean, abs=1e-12)


@pytest.mark.parametrize(("trained", "scored"), [("NA", None), (None, "NA"), ("\\N", None)])
@pytest.mark.parametrize("has_rule", [False, True])
def test_the_na_of_r_and_a_null_are_one_level(trained, scored, has_rule):
    rows = pd.DataFrame({"g": ["a", "b", trained] * 40, "x": [0, 1] * 60})
    rows["y"] = np.tile([0, 10, 100.0], 40) * (rows["x"] if has_rule else 1)
    model = binarsity_cli.fit(rows, "y", strength=1e-4, interact="g:x" if has_rule else ())
    assert model.predict({"g": [scored, "b"], "x": [1, 1]}) == pytest.approx([100, 10], abs=0.1)


def test_na_and_a_null_stay_apart_where_training_had_both():
    model = binarsity_cli.fit({"g": ["a", "NA", None] * 40, "y": [0, 10, 100] * 40}, "y", strength=1e-4)
    assert model.predict({"g": ["NA", None]}) == pytest.approx([10, 100], abs=0.1)


def test_codes_that_differ_by_their_last_zeros_are_fitted_and_scored_apart():
    rows = {"g": pd.Categorical(["250", "250.0", "250.00", "401.0"] * 30), "y": [0, 10, 20, 30] * 30}
    model = binarsity_cli.fit(rows, "y", strength=1e-4)
    assert model.predict({"g": ["250.00", "250.0", "401.0"]}) == pytest.approx([20, 10, 30], abs=0.1)
    assert model.predict({"g": [250.0, 401.0]}) == pytest.approx([0, 30], abs=0.1)


def test_a_model_of_codes_scores_a_file_that_labels_them(tmp_path):
    rows = pd.DataFrame({"g": [1, 2, 3] * 30, "y": [0, 10, 20] * 30})
    model = binarsity_cli.fit(rows, "y", categorical="g", strength=1e-4)
    pyreadstat.write_sav(rows[:3], tmp_path / "a.sav", variable_value_labels={"g": {1: "own", 2: "rent"}})
    assert model.predict(tmp_path / "a.sav") == pytest.approx([0, 10, 20], abs=0.1)
