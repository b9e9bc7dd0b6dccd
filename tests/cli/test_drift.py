"""What `drift` calls drift: rows from the training source must pass, and real shifts must not."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from binarsity_cli.model.scoring.stability import beyond_chance
from tests.policies import fit


def drift(binarsity, frame, *flags, status=0, limit=0.1):
    frame.to_csv("new.csv", index=False)
    arguments = "model.json", "new.csv", "--json", "--fail-above", limit, *flags
    return json.loads(binarsity("drift", *arguments, status=status).out)


def column(part, name):
    return next(item for item in part["columns"] if item["column"] == name)


def flagged(report):
    return [
        group["value"]
        for group in report["groups"]
        if any(line["shift"] in ("moderate", "large") for line in (group["score"], *group["columns"]))
    ]


def edit_record(**changes):
    model = json.loads(Path("model.json").read_text())
    model["fit"] |= changes
    Path("model.json").write_text(json.dumps(model))


@pytest.mark.parametrize(("n_bins", "rows"), [(10, 15), (10, 200), (300, 100), (300, 3000)])
def test_samples_of_one_source_are_seldom_rejected(n_bins, rows):
    random = np.random.default_rng(0)
    shares, even = random.dirichlet(np.ones(n_bins)), np.ones(n_bins)
    pairs = zip(random.multinomial(2000, shares, 1000), random.multinomial(rows, shares, 1000), strict=True)
    assert np.mean([beyond_chance(before, after, even).p_value < 0.01 for before, after in pairs]) <= 0.015


def test_the_excess_estimates_the_psi_between_the_sources():
    random, before = np.random.default_rng(0), np.full(40, 1 / 40)
    after = before * np.repeat([1.5, 0.5], 20)
    pairs = zip(random.multinomial(1000, before, 300), random.multinomial(500, after, 300), strict=True)
    excess = np.mean([beyond_chance(*pair, np.ones(40)).psi for pair in pairs])
    assert excess == pytest.approx((after - before) @ np.log(after / before), abs=0.02)


@pytest.mark.parametrize("falloff", [0, 1])
def test_many_rare_levels_are_no_drift_until_they_really_move(binarsity, falloff):
    random = np.random.default_rng(0)
    effects, shares = random.normal(size=1500), 1 / np.arange(1, 1501) ** falloff

    def homes(shares):
        codes = random.choice(1500, 3000, p=shares / shares.sum())
        price = effects[codes] + random.normal(0, 0.5, 3000)
        return pd.DataFrame({"postcode": [f"P{code}" for code in codes], "price": price})

    fit(binarsity, homes(shares), "price", "--folds", 3)
    same = column(drift(binarsity, homes(shares)), "postcode")
    assert same["psi"] > 0.25 and same["excess"] == 0
    dearer, respelt = homes(shares * (effects > 0)), homes(shares).assign(postcode=lambda t: t.postcode + "x")
    for moved in (dearer, respelt):
        assert column(drift(binarsity, moved, status=1, limit=0.25), "postcode")["shift"] == "large"


def people(n_rows, seed):
    """The job decides much of the age and the income, and has an effect of its own."""
    random = np.random.default_rng(seed)
    job = random.choice(4, n_rows, p=[0.5, 0.3, 0.15, 0.05])
    age, income = (random.normal(job * step, 1).round(2) for step in (1.0, -0.7))
    names = np.array(["clerk", "nurse", "pilot", "retired"])
    risk = age + income + 2 * (job == 1) + random.normal(size=n_rows)
    months = pd.Timestamp("2025-01-15") + pd.to_timedelta(30 * random.integers(0, 12, n_rows), "D")
    return pd.DataFrame({"job": names[job], "age": age, "income": income, "risk": risk, "day": months})


@pytest.mark.parametrize("is_kept", [True, False])
def test_the_segments_of_a_feature_are_no_drift_unless_one_breaks(binarsity, is_kept):
    train, new = people(3000, 0).drop(columns="day"), people(3000, 1)
    if not is_kept:
        train["risk"] = 5.0 * (train.age > 1) + 5.0 * (train.income > 0)
    model, _ = fit(binarsity, train, "risk", *(["--lambda", 0.03] if is_kept else ["--max-steps", 2]))
    assert ("job" in [term["column"]["name"] for term in model["terms"]]) == is_kept
    report = drift(binarsity, new, "--by", "job")
    retired = report["groups"][-1]
    assert column(retired, "age")["psi"] > 1 and column(retired, "age")["shift"] == "inherent"
    assert "job" not in [item["column"] for item in retired["columns"]]
    broken = new.assign(income=new.income.where(new.job != "pilot", 9))
    assert flagged(drift(binarsity, broken, "--by", "job", status=1)) == ["pilot"]


@pytest.mark.parametrize("in_training", [False, True])
@pytest.mark.parametrize("by", ["day", "batch"])
def test_one_broken_month_is_caught_and_no_other(binarsity, by, in_training):
    train, new = (people(2400, seed).assign(batch=lambda t: t.day.dt.strftime("b%m")) for seed in (0, 1))
    fit(binarsity, train if in_training else train.drop(columns=["day", "batch"]), "risk", "--lambda", 0.1)
    assert flagged(drift(binarsity, new, "--by", by)) == []
    new.loc[new.batch == "b03", "income"] += 1.5
    report = drift(binarsity, new, "--by", by, status=1, limit=0.25)
    assert flagged(report) == [{"day": "2025-03", "batch": "b03"}[by]]
    assert column(report, "income")["shift"] == "small"


def test_hundreds_of_small_segments_raise_no_alarm(binarsity):
    fit(binarsity, people(2000, 0).drop(columns="day"), "risk", "--lambda", 0.02)
    report = drift(
        binarsity, people(4000, 1).assign(shop=np.arange(4000) % 200), "--by", "shop", "--categorical", "shop"
    )
    assert np.median([group["score"]["psi"] for group in report["groups"]]) > 0.25


def test_uneven_weights_widen_the_allowance_and_their_scale_changes_nothing(binarsity):
    def weighted(n_rows, seed):
        weights = np.random.default_rng(seed).lognormal(0, 1.5, n_rows)
        return people(n_rows, seed + 100).drop(columns="day").assign(w=weights)

    fit(binarsity, weighted(3000, 0), "risk", "--weight", "w", "--lambda", 0.02, "--shape", "steps")
    assert min(column(drift(binarsity, weighted(400, seed)), "age")["psi"] for seed in range(1, 9)) > 0.1
    older = weighted(3000, 9).assign(age=lambda t: t.age + 1.5)
    found, rescaled = (
        column(drift(binarsity, older.assign(w=older.w * scale), status=1), "age") for scale in (1, 1e-6)
    )
    assert found["shift"] == "large" and found["excess"] == pytest.approx(rescaled["excess"])


def test_rows_without_their_weights_are_compared_with_the_unweighted_training_rows(binarsity):
    train = people(2000, 0).drop(columns="day")
    fit(binarsity, train.assign(w=1 + 20 * (train.age > 2)), "risk", "--weight", "w", "--lambda", 0.02)
    assert column(drift(binarsity, train), "age")["psi"] == pytest.approx(0, abs=1e-12)
    drift(binarsity, train.assign(age=train.age + 1.5), status=1)


def test_new_rows_are_taken_to_be_as_clustered_as_the_training_rows(binarsity):
    fit(binarsity, people(2000, 0).drop(columns="day"), "risk", "--lambda", 0.02)
    visits = pd.concat([people(30, 1)] * 20)
    edit_record(effective_cases=2000)
    drift(binarsity, visits, status=1)
    edit_record(effective_cases=100)
    drift(binarsity, visits)
