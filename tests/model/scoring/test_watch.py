"""Scoring data that is not scaled or filled like the training data."""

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
