from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.convex import minimum
from tests.policies import FEATURES, TARGETS, fit, policies, predict, table, term

DATA = policies()


@pytest.mark.parametrize("penalty", ["centered", "btv"])
@pytest.mark.parametrize("family", list(TARGETS))
def test_the_saved_objective_and_the_predictions_match_cvxpy(binarsity, family, penalty):
    log_link, name = family not in ("gaussian", "logistic"), TARGETS[family]
    data = DATA[DATA.weight > 0].head(150)
    frame = data[[*FEATURES, name, "weight", *["years"] * log_link]]
    frame.loc[frame.index.repeat(frame.weight), FEATURES].to_csv("repeated.csv", index=False)
    binarsity("binarize", "repeated.csv", "--bins", 8, "--save-bins", "bins.json")
    flags = "--family", family, "--penalty", penalty, "--bins", 8, "--lambda", 0.01, "--weight", "weight"
    flags += "--shape", "steps", "--decreasing", "age", *["--exposure", "years"] * log_link
    model, _ = fit(binarsity, frame, name, *flags)
    codes = table(binarsity("binarize", "train.csv", "--use-bins", "bins.json", "--format", "codes"))
    chains = [8, 8, 4 if penalty == "btv" else 0, 8]
    columns = list(zip(codes.to_numpy().T, chains, [-1, 0, 0, 0], strict=True))
    target = (data[name] == "yes" if family == "logistic" else data[name]).to_numpy(float)
    years, weight = data.years.to_numpy() if log_link else 1, data.weight.to_numpy(float)
    objective, score = minimum(columns, target, family, penalty, 0.01, weight, exposure=years)
    assert model["fit"]["converged"]
    assert model["fit"]["objective"] == pytest.approx(objective, rel=1e-6)
    mean = years * np.exp(score) if log_link else 1 / (1 + np.exp(-score)) if family == "logistic" else score
    assert predict(binarsity, frame).prediction.to_numpy() == pytest.approx(mean, rel=2e-3)


@pytest.mark.parametrize("family", list(TARGETS))
def test_integer_weights_equal_repeated_rows(binarsity, family):
    frame, flags = (
        DATA[[*FEATURES, TARGETS[family], "weight"]],
        ("--family", family, "--lambda", 0.02, "--bins", 16),
    )
    weighted, outcome = fit(binarsity, frame, TARGETS[family], *flags, "--weight", "weight")
    expected = predict(binarsity, frame).prediction
    repeated, _ = fit(
        binarsity, frame.loc[frame.index.repeat(frame.weight)], TARGETS[family], *flags, "--exclude", "weight"
    )
    assert predict(binarsity, frame).prediction.to_numpy() == pytest.approx(expected, rel=1e-8)
    assert term(weighted, "age")["original_bins"] == term(repeated, "age")["original_bins"]
    assert f"dropped {(frame.weight == 0).sum()} with weight zero" in outcome.err


def test_defaults_recover_the_true_steps_and_record_what_a_report_needs(binarsity):
    frame = policies(2000)[[*FEATURES, "cost"]].assign(
        flat=1, void=np.nan, key=[f"k{row}" for row in range(2000)]
    )
    frame = frame.assign(age_in_months=12 * frame.age)
    frame.loc[:4, "cost"] = np.nan
    model, outcome = fit(binarsity, frame, "cost")
    age, curve = term(model, "age"), model["validation"]
    jumps = np.array(age["effects"][1:]) - age.get("end_effects", age["effects"])[:-1]
    assert age["cuts"][np.argmin(jumps)] == 30 and jumps.min() == pytest.approx(-1.2, abs=0.1)
    assert sum(age["rows"]) == sum(age["original_bins"]["rows"]) == 1995
    assert model["fit"]["lambda"] == curve["lambda"][np.argmin(curve["loss"])]
    assert model["fit"]["certificate"]["value"] <= model["fit"]["certificate"]["tolerance"]
    assert np.sqrt(2 * min(curve["loss"])) == pytest.approx(0.5, rel=0.05)
    assert {item["column"]: item["reason"] for item in model["dropped"] if item["column"] != "noise"} == {
        "flat": "constant",
        "void": "all missing",
        "key": "identifier",
        "age_in_months": 'duplicate of "age"',
    }
    assert outcome.out == ""
    assert all(text in outcome.err for text in ("1,995; dropped 5 without a target", "RMSE 0.", "identifier"))
    sparser, _ = fit(binarsity, frame, "cost", "--lambda", "cv-1se")
    assert sparser["fit"]["lambda"] > model["fit"]["lambda"]


@pytest.mark.parametrize(
    ("negative", "positive", "flags"),
    [
        (0, 1, []),
        (9, 10, []),
        (-1, 0.5, []),
        ("No", "Yes", []),
        ("YES, but", "yes", []),
        ("x", "TRUE", []),
        ("bad", "good", []),
        ("good", "bad", ["--positive", "Bad"]),
        (1, 0, ["--positive", "0.0"]),
    ],
)
def test_predictions_are_the_probability_of_the_positive_label(binarsity, negative, positive, flags):
    frame = pd.DataFrame({"x": range(40), "y": [negative] * 30 + [positive] * 10})
    model, outcome = fit(binarsity, frame, "y", *flags)
    assert f'the positive label is "{model["positive"]}"' in outcome.err
    assert (predict(binarsity, frame).prediction > 0.5).tolist() == [False] * 30 + [True] * 10


@pytest.mark.parametrize(
    ("target", "flags", "factor"), [("cost", ["--sigma", 0.5], 8 * 0.5**2), ("lapsed", [], 1)]
)
def test_theory_uses_the_theorems_lambda(binarsity, target, flags, factor):
    flags = "--lambda", "theory", "--penalty", "btv", "--bins", 10, "--confidence", 2, *flags
    model, _ = fit(binarsity, DATA[[*FEATURES, target]], target, *flags)
    assert model["fit"]["lambda"] == pytest.approx(np.sqrt(factor * (2 + np.log(10 + 11 + 4 + 10)) / 400))


@pytest.mark.parametrize(("flag", "unit", "n_cases"), [("--weight", 0.01, 400), ("--count", 1, 1000)])
def test_the_theorems_lambda_counts_cases_and_not_weights(binarsity, flag, unit, n_cases):
    frame = DATA[[*FEATURES, "cost"]].assign(times=unit * np.tile([2, 3], 200))
    flags = "--lambda", "theory", "--sigma", 1, "--bins", 10, flag, "times"
    model, _ = fit(binarsity, frame, "cost", *flags)
    n_bins = 10 + 11 + 4 + 10
    assert model["fit"]["lambda"] == pytest.approx(np.sqrt(8 * (3 + np.log(n_bins)) / n_cases))


def test_fista_agrees_with_newton_and_a_ball_binds(binarsity):
    frame = DATA[[*FEATURES, "lapsed"]]
    newton, fista = (
        fit(binarsity, frame, "lapsed", "--bins", 8, "--shape", "steps", "--solver", name)[0]["fit"]
        for name in ("newton", "fista")
    )
    assert fista["objective"] == pytest.approx(newton["objective"], rel=1e-7)
    ball = fit(binarsity, frame, "lapsed", "--bins", 4, "--solver", "fista", "--radius", 1, "--folds", 2)[0][
        "fit"
    ]
    assert (ball["penalty"], ball["converged"], ball["norm"]) == ("btv", True, pytest.approx(1))


def test_special_codes_stay_outside_the_chain_and_the_constraint(binarsity):
    x = np.repeat([-999, 1, 20, 30, 70], 20)
    frame = pd.DataFrame({"x": x, "y": np.repeat([9.0, 0, 2, 1, 3], 20)})
    flags = "--special", "x=-999,-1", "--increasing", "x", "--cuts", "x=18,25,65,500", "--lambda", 0
    model, _ = fit(binarsity, frame, "y", *flags)
    assert term(model, "x")["cuts"] == [18, 65]
    scored = predict(binarsity, pd.DataFrame({"x": [-999, -5000, 20, 30, 70, 900]}))
    assert scored.prediction.tolist() == pytest.approx([9, 0, 1.5, 1.5, 3, 3], abs=1e-8)


def test_dates_are_cut_where_asked(binarsity):
    days = pd.date_range("2024-01-01", periods=60).date
    model, _ = fit(binarsity, pd.DataFrame({"day": days, "y": range(60)}), "y", "--cuts", "day=2024-02-01")
    assert term(model, "day")["rows"] == [31, 29]


def test_far_more_columns_than_rows(binarsity):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 400))).add_prefix("x")
    model, _ = fit(binarsity, frame.assign(y=frame.x7 > 0), "y")
    assert model["fit"]["converged"]
    assert max(model["terms"], key=lambda item: np.ptp(item["effects"]))["column"]["name"] == "x7"


def test_a_model_without_columns_predicts_the_mean(binarsity):
    frame = pd.DataFrame({"flat": 1, "y": [1.0, 2, 6]})
    model, _ = fit(binarsity, frame, "y")
    assert model["terms"] == []
    assert predict(binarsity, frame).prediction.tolist() == pytest.approx([3, 3, 3])


def test_columns_from_limits_the_features(binarsity):
    Path("columns.txt").write_bytes(b"region\r\nAGE\r\ncost\r\n")
    model, _ = fit(binarsity, DATA, "cost", "--columns-from", "columns.txt", "--lambda", 0.01)
    assert ([item["column"]["name"] for item in model["terms"]], model["dropped"]) == (["age", "region"], [])


def test_a_rare_class_lowers_the_fold_count(binarsity):
    model, outcome = fit(binarsity, pd.DataFrame({"x": range(50), "y": [0] * 47 + [1] * 3}), "y")
    assert model["validation"]["folds"] == 3
    assert "uses 3 folds instead of 5" in outcome.err


def test_not_converging_gives_status_1_and_says_so_in_the_model(binarsity):
    model, outcome = fit(
        binarsity, DATA[[*FEATURES, "lapsed"]], "lapsed", "--max-iterations", 1, "-q", status=1
    )
    assert model["fit"]["converged"] is False
    assert "did not converge" in outcome.err


def test_a_weak_column_enters_beside_a_dominant_one(binarsity):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"z": rng.integers(2, size=400), "x": rng.integers(-5, 5, size=400)})
    model, _ = fit(
        binarsity, frame.assign(y=1e5 * frame.z + 3 * (frame.x > 0) + rng.normal(0, 0.1, 400)), "y"
    )
    assert np.ptp(term(model, "x")["effects"]) == pytest.approx(3, abs=0.1)


def test_without_any_signal_the_folds_are_constants_too(binarsity):
    frame = pd.DataFrame({"x": [0] * 4 + [1] * 4, "y": [0, 0, 0, 4, 1, 1, 1, 1]})
    model, _ = fit(binarsity, frame, "y", "--family", "tweedie")
    assert (model["terms"], model["validation"]["binarsity"]) == ([], [0])
    assert model["intercept"] == pytest.approx(0)


def test_an_aggregated_table_can_keep_its_one_row_levels(binarsity):
    frame = pd.DataFrame({"region": [f"r{row}" for row in range(30)], "y": range(30)})
    fit(binarsity, frame, "y", "--keep-identifiers", "--lambda", 0)
    assert predict(binarsity, frame).prediction.tolist() == pytest.approx(range(30), abs=1e-6)
