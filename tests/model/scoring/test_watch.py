"""Scoring data that is not scaled or filled like the training data."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.policies import FEATURES, fit, policies


def warnings_on(binarsity, frame, command="predict"):
    frame.to_csv("new.csv", index=False)
    return binarsity(command, "model.json", "new.csv", "--quiet").err


@pytest.mark.parametrize("scored", [[6, 12], [6], [0.0006, 0.0012]])
def test_a_few_rows_in_other_units_draw_a_warning(binarsity, scored):
    frame = pd.DataFrame({"rate": [f"{k}%" for k in range(5, 25)], "y": np.arange(20) // 7})
    fit(binarsity, frame, "y", "--lambda", 0.05)
    assert "the training range, 0.05 to 0.24" in warnings_on(binarsity, pd.DataFrame({"rate": scored}))
    assert warnings_on(binarsity, pd.DataFrame({"rate": [0.25]})) == ""


@pytest.mark.parametrize("weights", [[], ["--weight", "w"]])
@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda own: own.assign(income=own.income / 1000), '"income"'),
        (lambda own: own.assign(income=np.nan), "income is missing in 100% of them"),
        (lambda own: own.assign(age=45), '"age"'),
        (lambda own: own.assign(region="south"), 'region = "south" in 100% of them'),
    ],
)
def test_a_column_that_falls_very_differently_is_named_alone(binarsity, change, named, weights):
    frame = policies()[[*FEATURES, "cost"]].assign(w=lambda own: 1 + 20 * (own.age < 25))
    fit(binarsity, frame, "cost", "--lambda", 0.02, *(weights or ["--exclude", "w"]))
    assert warnings_on(binarsity, frame) == ""
    for command in ("predict", "evaluate"):
        found = warnings_on(binarsity, change(frame[:40]), command)
        assert named in found and found.count("PSI") == 1


def test_a_slight_shift_in_a_long_file_is_no_alarm(binarsity):
    fit(binarsity, policies(3000)[["age", "cost"]], "cost", "--lambda", 0.02)
    later = policies(20_000, seed=1)[["age"]]
    assert warnings_on(binarsity, later + 1) == ""
    assert '"age"' in warnings_on(binarsity, later + 15)


@pytest.mark.parametrize("is_older", [False, True])
@pytest.mark.parametrize("heavy", ["income > 40_000", "age < 25", "region == 'south'"])
def test_weights_neither_hide_a_feed_of_zeros_nor_raise_an_alarm(binarsity, heavy, is_older):
    frame = policies(1500)[[*FEATURES, "cost"]]
    model, _ = fit(
        binarsity, frame.assign(w=1 + 30 * frame.eval(heavy)), "cost", "--lambda", 0.01, "--weight", "w"
    )
    if is_older:
        model["fit"].pop("effective_cases", None)
        for term in model["terms"]:
            del term["unweighted_rows"]
        Path("model.json").write_text(json.dumps(model))
    assert warnings_on(binarsity, frame) == ""
    found = warnings_on(binarsity, frame.assign(income=frame.income.where(frame.index % 10 == 0, 0)))
    assert '"income"' in found and found.count("PSI") == 1


def test_the_unseen_levels_that_a_model_foresees_draw_no_warning(binarsity):
    frame = policies()[["region", "cost"]]
    model, _ = fit(binarsity, frame, "cost", "--lambda", 0.01)
    model["terms"][0]["unnamed_rows"], model["fit"]["rows"] = 100, 500
    Path("model.json").write_text(json.dumps(model))
    assert warnings_on(binarsity, frame.assign(region=frame.region.where(frame.index % 5 > 0, "isle"))) == ""
    assert "unseen" in warnings_on(
        binarsity, frame.assign(region=frame.region.where(frame.index % 2 > 0, "isle"))
    )
