import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from statsmodels.genmod import families
from statsmodels.genmod.generalized_linear_model import GLM

POWERS = {"poisson": 1, "tweedie": 1.5, "gamma": 2}


@pytest.fixture
def fitted(binarsity):
    def fit(family, *flags):
        random = np.random.default_rng(1)
        table = pd.DataFrame({"x": random.normal(size=300), "w": random.integers(0, 4, 300)})
        table["years"] = random.uniform(0.2, 2, 300)
        table["y"] = random.poisson(table.years * np.exp(table.x)) + 0.5 * (family == "gamma")
        if family == "logistic":
            table["y"] = np.where(table.y > 0, "yes", "no")
        table.to_csv("t.csv", index=False)
        binarsity(
            "fit", "t.csv", "--target", "y", "--family", family, "--lambda", 0.02, "-o", "m.json", *flags
        )
        binarsity("predict", "m.json", "t.csv", "-o", "p.parquet")
        return table, pd.read_parquet("p.parquet").prediction

    return fit


def expected(family, y, prediction, weight):
    def measure(function, values=prediction, **more):
        return function(y, values, sample_weight=weight, **more)

    if family == "logistic":
        return {
            "auc": measure(metrics.roc_auc_score),
            "gini": 2 * measure(metrics.roc_auc_score) - 1,
            "ks": np.abs(np.subtract(*measure(metrics.roc_curve)[:2])).max(),
            "average_precision": measure(metrics.average_precision_score),
            "log_loss": measure(metrics.log_loss),
            "brier": measure(metrics.brier_score_loss),
            "accuracy": measure(metrics.accuracy_score, prediction > 0.5),
        }
    errors = {"rmse": measure(metrics.root_mean_squared_error), "mae": measure(metrics.mean_absolute_error)}
    if family == "gaussian":
        return errors | {"r2": measure(metrics.r2_score)}
    weight = np.ones(len(y)) if weight is None else weight

    def gini(order):
        """The mean difference of the targets over all pairs of rows, signed by their order."""
        order, mass = np.asarray(order), np.asarray(weight * y)
        return mass @ np.sign(order[:, None] - order) @ np.asarray(weight) / mass.sum() / np.sum(weight)

    return errors | {
        "gini": gini(prediction),
        "normalized_gini": gini(prediction) / gini(y),
        "deviance": measure(metrics.mean_tweedie_deviance, power=POWERS[family]),
        "deviance_explained": measure(metrics.d2_tweedie_score, power=POWERS[family]),
    }


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("family", ["gaussian", "logistic", *POWERS])
def test_measures_and_baselines_equal_scikit_learns(binarsity, fitted, family, weighted):
    table, prediction = fitted(family, *["--weight", "w"] * weighted)
    report = json.loads(binarsity("evaluate", "m.json", "t.csv", "--json").out)
    y, weight = table.y == "yes" if family == "logistic" else table.y, table.w if weighted else None
    mean = np.average(y, weights=weight)
    assert report["measures"] == pytest.approx(expected(family, y, prediction, weight), rel=1e-10)
    assert report["baseline"] == pytest.approx(expected(family, y, np.full(300, mean), weight), rel=1e-10)
    assert report["mean_target"] == pytest.approx(mean)
    assert report["mean_prediction"] == pytest.approx(np.average(prediction, weights=weight))
    assert report["rows_with_zero_weight"] == weighted * (table.w == 0).sum() == 300 - report["rows"]


@pytest.mark.parametrize("family", POWERS)
def test_with_exposure_the_deviances_are_statsmodels_on_the_rate(binarsity, fitted, family):
    table, prediction = fitted(family, "--exposure", "years", "--weight", "w")
    report = json.loads(binarsity("evaluate", "m.json", "t.csv", "--json").out)
    table = table.assign(prediction=prediction)[table.w > 0]
    rate, weights = table.y / table.years, table.w * table.years
    law = {
        "poisson": families.Poisson(),
        "tweedie": families.Tweedie(var_power=1.5),
        "gamma": families.Gamma(families.links.Log()),
    }[family]
    constant = GLM(rate, np.ones(len(table)), law, var_weights=weights).fit().deviance
    deviance = law.deviance(rate, table.prediction / table.years, var_weights=weights)
    assert report["measures"]["deviance"] == pytest.approx(deviance / table.w.sum())
    assert report["baseline"]["deviance"] == pytest.approx(constant / table.w.sum())
    assert report["measures"]["deviance_explained"] == pytest.approx(1 - deviance / constant)


def test_one_column_as_weight_and_exposure_counts_once(binarsity, fitted):
    table, _ = fitted("gamma", "--exposure", "years")
    once = json.loads(binarsity("evaluate", "m.json", "t.csv", "--json").out)
    model = json.loads(Path("m.json").read_text())
    Path("m.json").write_text(json.dumps(model | {"weight": model["exposure"]}))
    twice = json.loads(binarsity("evaluate", "m.json", "t.csv", "--json").out)
    assert twice["mean_target"] * twice["rows"] == pytest.approx(table.y.sum())
    assert twice | {"provenance": None} == once | {"provenance": None}


def test_rows_without_a_target_are_counted_and_otherwise_ignored(binarsity, fitted):
    fitted("poisson", "--exposure", "years")
    whole = binarsity("evaluate", "m.json", "t.csv").out
    Path("more.csv").write_text(Path("t.csv").read_text() + ",1,,\n0,1,-1,NA\n")
    outcome = binarsity("evaluate", "m.json", "more.csv")
    assert outcome.out == whole.replace("rows   300", "rows   300; dropped 2 without a target")
    assert outcome.err == ""


def test_one_class_leaves_the_auc_undefined(binarsity, fitted):
    table, _ = fitted("logistic")
    table[table.y == "no"].to_csv("no.csv", index=False)
    outcome = binarsity("evaluate", "m.json", "no.csv", "--format", "json")
    assert json.loads(outcome.out)["measures"]["auc"] is None and "does not vary" in outcome.err


@pytest.mark.parametrize(
    ("family", "flags", "rows", "message"),
    [
        ("logistic", [], "0,1,1,no\n0,1,1,maybe", 'line 3, column "y": "maybe" is not one of'),
        ("gamma", [], "0,1,1,2\n0,1,1,0", 'line 3, column "y": 0 is impossible'),
        ("poisson", ["--exposure", "years"], "0,1,0,1", 'line 2, column "years"'),
        ("gaussian", ["--weight", "w"], "0,-1,1,1", 'line 2, column "w"'),
        ("gaussian", [], "0,1,1,inf", 'line 2, column "y"'),
        ("gaussian", [], "0,1,1,", "no row has a target"),
    ],
)
def test_impossible_values_are_refused_by_line(binarsity, fitted, family, flags, rows, message):
    fitted(family, *flags)
    Path("bad.csv").write_text(f"x,w,years,y\n{rows}\n")
    outcome = binarsity("evaluate", "m.json", "bad.csv", status=2)
    assert message in outcome.err and not outcome.out
