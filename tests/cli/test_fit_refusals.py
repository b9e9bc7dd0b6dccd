from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from binarsity_cli.model.binning import profiles
from tests.policies import fit, policies

DATA = policies(60)


def refusal(binarsity, frame, *arguments):
    Path("model.json").write_text("earlier")
    _, outcome = fit(binarsity, frame, *arguments, status=2)
    assert Path("model.json").read_text() == "earlier"
    assert sorted(path.name for path in Path().iterdir()) == ["model.json", "train.csv"]
    return outcome.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("cots", 'Did you mean "cost"'),
        ("region --family logistic", '"east", "north", "south", "west"'),
        ("cost --family logistic", "one label too many"),
        ("lapsed --family gaussian", '"no", "yes"'),
        ("lapsed --positive maybe", 'The labels are "no", "yes"'),
        ("cost --positive 1", "--positive does not go with --family gaussian"),
        ("cost --radius 1", "--radius does not go with --solver newton"),
        ("cost --radius 1 --solver fista --penalty centered", "--radius does not go with --penalty centered"),
        ("cost --solver fista --increasing age", "--increasing does not go with --solver fista"),
        ("claims --solver fista --family poisson", "--solver fista does not go with --family poisson"),
        ("claims --lambda theory --family poisson", "--lambda theory does not go with --family poisson"),
        ("cost --lambda theory", "needs --sigma"),
        ("lapsed --lambda theory --sigma 1", "--sigma does not go with --family logistic"),
        ("cost --sigma 1", "--sigma does not go with --lambda cv"),
        ("cost --lambda 0.1 --group region", "--group does not go with --lambda 0.1"),
        ("cost --exposure years", "--exposure does not go with --family gaussian"),
        ("claims --family poisson --power 1.5", "--power does not go with --family poisson"),
        ("paid --family tweedie --power 2.5", "between 1 and 2"),
        ("cost --lambda nan", "--lambda"),
        ("cost --lambda -1", "--lambda"),
        ("cost --lambda best", "cv, cv-1se, theory"),
        ("cost --folds 1", "--folds"),
        ("cost --weight cost", "--target and --weight"),
        ("cost --weight region", "not numbers"),
        ("cost --increasing region", "no order"),
        ("cost --increasing age --decreasing age", 'both name "age"'),
        ("cost --increasing age --exclude age", "not one of the model's columns"),
        ("cost --cuts age", "COL=1,2"),
        ("cost --special age=old", '"old" is not a number'),
        ("cost --memory lots", "not a size"),
        ("cost --memory 1GB --scheduler local", "--memory does not go with --scheduler"),
        ("cost --columns-from nowhere.txt", "nowhere.txt"),
    ],
)
def test_bad_usage_is_named(binarsity, arguments, message):
    assert message in refusal(binarsity, DATA, *arguments.split())


@pytest.mark.parametrize(
    ("column", "value", "arguments"),
    [
        ("cost", np.inf, "cost"),
        ("cost", 1e200, "cost"),
        ("claims", -1, "claims --family poisson"),
        ("paid", -0.5, "paid --family tweedie"),
        ("severity", 0, "severity --family gamma"),
        ("weight", -1, "cost --weight weight"),
        ("weight", np.nan, "cost --weight weight"),
        ("years", 0, "severity --family poisson --exposure years"),
        ("years", np.nan, "claims --family poisson --exposure years"),
        ("lapsed", "perhaps", "lapsed"),
    ],
)
def test_an_impossible_value_is_refused_with_its_line(binarsity, column, value, arguments):
    frame = DATA.assign(**{column: DATA[column].where(DATA.index != 40, value)})
    assert f'train.csv, line 42, column "{column}"' in refusal(binarsity, frame, *arguments.split())


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"x": [], "y": []}, "empty"),
        ({"x": [1, 2, 3], "y": [5, 5, 5]}, "constant"),
        ({"x": [1, 2, 3], "y": [np.nan] * 3}, "no row has a target"),
        ({"y": [1, 2, 3]}, "no column is left"),
        ({"x": [1, 2, 3], "y": [0, 0, 1]}, "too few for cross-validation"),
    ],
)
def test_a_table_that_cannot_be_fitted_is_refused(binarsity, columns, message):
    assert message in refusal(binarsity, pd.DataFrame(columns), "y")


def test_too_many_levels_are_refused(binarsity, monkeypatch):
    monkeypatch.setattr(profiles, "MAX_LEVELS", 3)
    assert 'column "region": more than 3 levels' in refusal(binarsity, DATA, "cost")
