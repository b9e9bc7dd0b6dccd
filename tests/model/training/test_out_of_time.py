"""With --time, each fold is judged on rows later than all those it was fitted on."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from binarsity_cli import InputError, fit
from binarsity_cli.base.time_folds import Periods, TimeCounts
from binarsity_cli.estimators import BinarsityRegressor

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def monthly(n=600, seed=0):
    """Ten months of equal size, not in their order, with a target for each family."""
    random = np.random.default_rng(seed)
    month, x = random.permutation(n) % 10, random.integers(0, 6, n)
    score = 0.3 * x - 0.8 + 0.05 * month
    return pd.DataFrame(
        {
            "month": month,
            "x": x,
            "z": random.integers(0, 3, n),
            "y": score + random.normal(size=n),
            "bad": 1 * (score > random.logistic(size=n)),
            "claims": random.poisson(np.exp(score)),
            "label": np.array(["a", "b", "c"])[np.digitize(score + random.normal(size=n), [-0.3, 0.6])],
            "days": random.exponential(np.exp(-score)).round(2),
            "died": 1,
        }
    )


def validation(model):
    return model.to_dict()["validation"]


def null_loss(frame, ends, is_judged=lambda trained, later: later):
    """Of predicting each month by the mean of all earlier ones."""
    errors = []
    for end in ends:
        trained, later = frame[frame.month <= end], frame[frame.month == end + 1]
        errors += list(is_judged(trained, later).y - trained.y.mean())
    return np.mean(np.square(errors)) / 2


def test_each_late_month_is_judged_by_all_earlier_ones_and_the_final_fit_has_every_row():
    frame = monthly()[["month", "x", "y"]].assign(x=1)
    model = fit(frame, "y", time="month")
    assert (validation(model)["time"], validation(model)["trained_until"]) == ("month", [*"45678"])
    assert validation(model)["loss"] == pytest.approx([null_loss(frame, range(4, 9))])
    assert model.predict(frame[:1]) == pytest.approx(frame.y.mean())


def test_with_a_group_only_its_new_values_are_judged():
    frame = monthly()[["month", "x", "y"]].assign(x=1, customer=np.arange(600) // 2)
    expected = null_loss(frame, range(4, 9), lambda old, late: late[~late.customer.isin(old.customer)])
    assert validation(fit(frame, "y", time="month", group="customer"))["loss"] == pytest.approx([expected])


@pytest.mark.parametrize(
    ("target", "settings"),
    [
        ("bad", {}),
        ("claims", {"family": "poisson"}),
        ("label", {}),
        ("days", {"event": "died", "positive": 1}),
    ],
)
def test_the_losses_are_those_of_the_same_splits_given_as_rows(target, settings):
    frame = monthly()
    frame.loc[frame.groupby("month").head(6).index, "died"] = 0
    settings |= {"columns": ["x", "z"], "shape": "steps"}
    splits = [(frame.month <= 7, frame.month > 7), (frame.month <= 4, frame.month.between(5, 7))]
    frame["period"] = np.digitize(frame.month, [5, 8])
    in_time = validation(fit(frame, target, time="period", **settings))
    given = validation(fit(frame, target, folds=splits, **settings))
    assert in_time["trained_until"] == ["0", "1"]
    assert in_time["loss"][:8] == pytest.approx(given["loss"][:8], rel=1e-3)


def drifting(months, seed):
    """Each shop's level takes a random walk, and shops open and close."""
    walks = np.random.default_rng(seed).normal(0, 0.5, (200, 60)).cumsum(axis=1)
    random = np.random.default_rng([seed, 1, months[0]])
    month = np.repeat(months, 150)
    shop, x = 3 * month + random.integers(0, 12, len(month)), random.integers(0, 4, len(month))
    level = walks[shop, month] - walks[shop, np.maximum(shop // 3 - 4, 0)]
    y = 0.5 * x + level + random.normal(0, 0.5, len(month))
    return pd.DataFrame({"month": month, "shop": [f"s{number}" for number in shop], "x": x, "y": y})


def test_under_drift_the_loss_is_near_that_of_later_rows_where_random_folds_flatter():
    estimates, truths = [], []
    for seed in range(6):
        frame, later = drifting(range(20), seed), drifting(range(20, 22), seed)
        models = fit(frame, "y", time="month", folds=5), fit(frame, "y", exclude="month", folds=3)
        estimates.append([min(validation(model)["loss"]) for model in models])
        truths.append([np.mean((later.y - model.predict(later)) ** 2) / 2 for model in models])
    in_time, at_random = np.mean(estimates, axis=0) / np.mean(truths, axis=0)
    assert 0.85 < in_time < 1.15
    assert at_random < 0.75


def test_the_time_is_a_feature_only_if_asked_for():
    frame = monthly()[["month", "x", "y"]]
    frame["y"] += frame.month

    def used(**settings):
        terms = fit(frame, "y", time="month", folds=2, **settings).to_dict()["terms"]
        return {term["column"]["name"] for term in terms}

    assert used() == {"x"}
    assert used(columns=["x", "month"]) == used(linear="month") == {"x", "month"}


def test_the_first_fold_waits_for_every_class():
    frame = monthly()[["month", "x", "label"]]
    frame.loc[(frame.month < 7) & (frame.label == "c"), "label"] = "b"
    assert validation(fit(frame, "label", time="month"))["trained_until"] == ["7", "8"]


def test_pooled_times_of_several_parts_give_nearly_equal_periods():
    times = np.random.default_rng(0).exponential(size=60_000)
    counted = TimeCounts.joined([TimeCounts.of(part, np.ones((20_000, 1))) for part in np.split(times, 3)])
    periods = Periods(counted.period_ends(counted.counts[:, 0], 5))
    assert len(counted.times) < 15_000
    assert np.bincount(periods.of(times)) == pytest.approx([30_000, *[6000] * 5], abs=20)


def test_the_command_reads_months_and_says_how_it_validated_with_rules_in_little_memory(binarsity):
    frame = monthly()[["month", "x", "z", "y"]]
    frame.assign(month=[f"2024-{month + 1:02}" for month in frame.month]).to_csv("a.csv", index=False)
    command = "fit", "a.csv", "--target", "y", "--time", "month", "--depth", 2, "--max-steps", 3, "--folds", 2
    said = binarsity(*command, "-o", "m.json")
    assert '(2 folds out of time, judged where "month" is after 2024-05)' in said.out + said.err
    assert "is after 2024-05" in binarsity("explain", "m.json", "--format", "html").out
    binarsity(*command, "--memory", "1kB", "-o", "spilled.json")
    assert json.loads(Path("spilled.json").read_text()) == json.loads(Path("m.json").read_text())


@pytest.mark.parametrize("strength", ["cv", 0.01])
def test_an_estimator_takes_the_time_from_its_table(strength):
    frame = monthly()
    estimator = BinarsityRegressor(time="month", cv=2, strength=strength)
    model = estimator.fit(frame[["month", "x"]], frame.y + frame.month).model_
    assert [spec.name for spec in model.fitted.features] == ["x"]
    assert strength != "cv" or validation(model)["time"] == "month"


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        ({"month": lambda frame: frame.month.where(frame.index != 7)}, {}, "row 8.*value is missing"),
        ({"month": 3}, {}, 'every row has the same "month"'),
        ({"month": "May"}, {}, "it holds text"),
        ({"bad": lambda frame: 1 * (frame.month == 9)}, {}, 'the class "1" occurs only at the last "month"'),
        ({}, {"group": "z"}, 'no late row has a new "z"'),
        ({}, {"strength": 0.1}, "does not go with"),
        ({}, {"folds": [([0, 1], [2])]}, "does not go with a list of splits"),
    ],
)
def test_times_that_give_no_fold_are_refused(change, settings, message):
    with pytest.raises(InputError, match=message):
        fit(monthly(200)[["month", "x", "z", "bad"]].assign(**change), "bad", time="month", **settings)
