"""Points, reasons and survival need an event that the user named, or that the labels make certain."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import statsmodels.api as sm

from tests.policies import fit, predict, term

DEBT = np.repeat([0, 1], 200)
IS_BAD = np.arange(400) % 200 < np.where(DEBT, 80, 10)
# The odds of a good loan are 19 and 1.5. Each part of a total is rounded.
RIGHT = (pytest.approx(600 + 20 * np.log2(np.array([19, 1.5]) / 50), abs=1), ["", "debt"])


def loans(bad, good, name="y"):
    return pd.DataFrame({"debt": DEBT, name: np.where(IS_BAD, bad, good)})


def points_and_reasons(binarsity):
    scored = predict(binarsity, pd.DataFrame({"debt": [0, 1]}), "--points", 600, "--reasons", 1)
    return scored.points.tolist(), scored.reason_1.fillna("").tolist()


@pytest.mark.parametrize(
    ("bad", "good", "name"),
    [
        ("bad", "good", "y"),
        ("default", "paid", "y"),
        (1, 2, "y"),
        (0, 1, "good"),
        ("no", "yes", "LoanRepaid"),
    ],
)
def test_points_and_reasons_stop_until_the_adverse_label_is_named(binarsity, bad, good, name):
    model, _ = fit(binarsity, loans(bad, good, name), name, "--lambda", 0)
    assert model["positive"] == str(good) and predict(binarsity, loans(bad, good)).prediction[0] > 0.9
    Path("chosen.json").write_text(json.dumps(model))
    fit(binarsity, loans(bad, good, name), name, "--bins-from", "chosen.json")
    for path in ("chosen.json", "model.json"):
        assert "--positive" in binarsity("predict", path, "train.csv", "--reasons", 1, status=2).err
        assert "--positive" in binarsity("explain", path, "--points", 600, "--format", "sql", status=2).err
    fit(binarsity, loans(bad, good, name), name, "--lambda", 0, "--positive", bad)
    assert points_and_reasons(binarsity) == RIGHT


@pytest.mark.parametrize(("bad", "good"), [(1, 0), (1, -1), ("Yes", "No"), (True, False), ("Y", "N")])
def test_a_yes_and_a_no_need_no_flag(binarsity, bad, good):
    fit(binarsity, loans(bad, good), "y", "--lambda", 0)
    assert points_and_reasons(binarsity) == RIGHT


def trial():
    """The first cause has a hazard ratio of 4, and the second none."""
    rng = np.random.default_rng(0)
    treated = rng.integers(2, size=400)
    times = rng.exponential([np.full(400, 2), 1 / (1 + 3 * treated), np.ones(400)])
    return pd.DataFrame({"treated": treated, "time": times.min(axis=0), "cause": times.argmin(axis=0)})


def log_hazard_ratios(binarsity, frame, is_event, *flags):
    model, _ = fit(binarsity, frame, "time", "--lambda", 0, *flags)
    peer = sm.PHReg(frame.time, frame[["treated"]], is_event * 1).fit()
    return np.diff(term(model, "treated")["effects"]), peer.params


@pytest.mark.parametrize("name", ["CNSR", "censored", "is_alive", "OSCENS", "event_free"])
def test_an_event_column_that_may_mark_censoring_asks_for_the_event(binarsity, name):
    frame = trial().rename(columns={"cause": name})
    frame[name] = (frame[name] != 1) * 1
    assert "--positive" in fit(binarsity, frame, "time", "--event", name, status=2)[1].err
    ours, peer = log_hazard_ratios(binarsity, frame, frame[name] == 0, "--event", name, "--positive", 0)
    assert ours == pytest.approx(peer, abs=1e-6) and 3 < np.exp(ours) < 5.5


@pytest.mark.parametrize("labels", [[0, 1, 2], ["none", "relapse", "death"]])
def test_one_of_several_causes_gets_its_own_hazard(binarsity, labels):
    cause = trial().cause
    frame = trial().assign(cause=np.array(labels)[cause])
    assert "--positive" in fit(binarsity, frame, "time", "--event", "cause", status=2)[1].err
    for number in (1, 2):
        flags = "--event", "cause", "--positive", labels[number]
        ours, peer = log_hazard_ratios(binarsity, frame, cause == number, *flags)
        assert ours == pytest.approx(peer, abs=1e-6)
    fit(binarsity, frame, "time", "--event", "cause", "--positive", labels[1])
    assert (
        json.loads(binarsity("evaluate", "model.json", "train.csv", "--json").out)["measures"]["concordance"]
        > 0.6
    )


def test_a_labelled_target_is_certain_only_if_its_one_is_adverse_and_takes_either_name(binarsity):
    def fitted(labels, *flags):
        frame = pd.DataFrame({"debt": DEBT, "y": IS_BAD * 1.0 if labels[1] == "bad" else 1.0 - IS_BAD})
        pyreadstat.write_sav(frame, "loans.sav", variable_value_labels={"y": labels})
        binarsity("fit", "loans.sav", "--target", "y", "--lambda", 0, "-o", "model.json", *flags)

    fitted({0: "good", 1: "bad"})
    assert points_and_reasons(binarsity) == RIGHT
    fitted({0: "bad", 1: "good"})
    assert "--positive" in binarsity("explain", "model.json", "--points", 600, status=2).err
    for positive in ("bad", 0):
        fitted({0: "bad", 1: "good"}, "--positive", positive)
        assert points_and_reasons(binarsity) == RIGHT


def test_labelled_strata_match_by_code_and_by_label(binarsity):
    frame = trial().assign(cause=lambda rows: (rows.cause == 1) * 1, site=np.arange(400) % 2 + 1)
    labels, measures = {"site": {1: "low", 2: "high"}}, {"site": "ordinal"}
    pyreadstat.write_sav(frame, "trial.sav", variable_value_labels=labels, variable_measure=measures)
    binarsity(
        "fit", "trial.sav", "--target", "time", "--event", "cause", "--strata", "site", "-o", "model.json"
    )
    by_code = predict(binarsity, frame, "--horizon", 0.3).survival
    by_label = predict(
        binarsity, frame.assign(site=frame.site.map(labels["site"])), "--horizon", 0.3
    ).survival
    assert by_code.equals(by_label) and by_code.nunique() == 4
