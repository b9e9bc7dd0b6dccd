"""Cox's model against cvxpy, statsmodels and loops over pairs of rows."""

import json
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

from binarsity_cli.model.families import family_named
from binarsity_cli.model.families.cox import Cox
from binarsity_cli.model.families.estimate import values_of
from binarsity_cli.model.families.measures import Scored
from binarsity_cli.model.families.timeline import Timeline, moments
from binarsity_cli.model.fitted.baseline import Baseline, Stratum
from binarsity_cli.model.scoring.survival import survival_curve
from binarsity_cli.model.solver.basis import Basis, ColumnLayout
from binarsity_cli.model.solver.design import Design
from binarsity_cli.model.solver.problem import Problem
from binarsity_cli.model.solver.rows import local_rows
from binarsity_cli.model.solver.shard import CodedBatch, Shard
from tests.policies import fit, predict, term


def patients(n_rows=300, seed=0, corner=0):
    """Times are tied, and age all but tells the clinic."""
    rng = np.random.default_rng(seed)
    age, stage = rng.integers(0, 6, n_rows), rng.integers(0, 4, n_rows)
    clinic = np.where(rng.random(n_rows) < 0.9, age // 2, rng.integers(0, 3, n_rows))
    hazard = np.exp(0.9 * (age > 2) + 0.5 * stage - 0.5 * clinic + corner * (age > 3) * (stage < 2)) / 20
    life, watch = rng.exponential(1 / hazard), rng.uniform(0, 30, n_rows)
    columns = {"age": age, "stage": stage, "clinic": clinic, "w": rng.integers(1, 4, n_rows) / 2}
    return pd.DataFrame(columns | {"time": np.minimum(life, watch).round(), "died": (life < watch) * 1})


def cox(binarsity, frame, *flags, status=0):
    unused = [name for name in ("clinic", "w") if name in frame and name not in flags]
    return fit(binarsity, frame.drop(columns=unused), "time", "--event", "died", *flags, status=status)


def partial_loss(score, frame, log_sum_exp):
    weight, total = frame.w.to_numpy(), 0
    for (clinic, time), own in frame[frame.died == 1].groupby(["clinic", "time"]):
        at_risk = np.flatnonzero((frame.clinic == clinic) & (frame.time >= time))
        total += own.w.sum() * log_sum_exp(score[at_risk] + np.log(weight[at_risk]))
        total -= weight[own.index] @ score[own.index.to_numpy()]
    return total


@pytest.mark.parametrize("flags", ["", "--strata clinic --weight w", "--strata clinic --decreasing age"])
def test_the_objective_equals_cvxpys(binarsity, flags):
    frame = patients(70)
    model, _ = cox(binarsity, frame, "--lambda", 0.03, "--shape", "steps", *flags.split())
    frame = frame.assign(clinic=frame.clinic * ("clinic" in flags), w=frame.w ** ("--weight" in flags))
    steps = np.column_stack(
        [frame[name] >= cut for name, top in (("age", 6), ("stage", 4)) for cut in range(1, top)]
    )
    shares, jumps = np.average(steps, axis=0, weights=frame.w), cp.Variable(8)
    loss = partial_loss(steps * 1.0 @ jumps, frame, cp.log_sum_exp) / frame.w.sum()
    penalty = 0.03 * np.sqrt(shares * (1 - shares)) @ cp.abs(jumps)
    problem = cp.Problem(cp.Minimize(loss + penalty), [jumps[:5] <= 0] * ("--decreasing" in flags))
    assert model["fit"]["objective"] == pytest.approx(problem.solve(cp.CLARABEL), abs=1e-7)
    assert model["fit"]["converged"] and (model["format_version"], model["intercept"]) == (2, 0)


def test_validation_is_the_cross_validated_partial_likelihood():
    frame, fold = patients(90), np.arange(90, dtype=np.uint8) % 3
    keys = moments(frame.time.to_numpy(), frame.clinic.to_numpy())
    timeline, codes = Timeline.of(keys[frame.died == 1], 3), frame.stage.to_numpy(np.uint8)[None]
    batch = CodedBatch(
        codes, 2.0 * timeline.cells(keys) + frame.died.to_numpy(), frame.w.to_numpy(), None, fold
    )
    design = Design(Basis([ColumnLayout(np.bincount(codes[0]) * 1.0, 0)], "centered"))
    problem = Problem(local_rows([Shard(batch, np.array([4]))]), design, Cox(timeline), 1)
    effects, trained = np.array([0, 0.1, -0.4, 1, 0.3]), frame[fold != 1].reset_index()
    expected = []
    for scores in (effects[1:], np.zeros(4)):  # It is defined up to a constant, so compare two models.
        whole, part = (partial_loss(scores[own.stage], own, np.logaddexp.reduce) for own in (frame, trained))
        expected.append((whole - part) / frame.w[fold == 1].sum())
    found = problem.evaluate(effects).held_out.mean - problem.null.held_out.mean
    assert found == pytest.approx(expected[0] - expected[1])


@pytest.mark.parametrize("flags", [[], ["--strata", "clinic"]])
def test_given_bins_give_the_effects_errors_and_survival_of_phreg(binarsity, flags):
    frame = patients()
    cox(binarsity, frame, "--cuts", "age=3", "--cuts", "stage=1,3", "--lambda", 0.001, *flags)
    Path("model.json").rename("first.json")
    model, _ = fit(binarsity, frame, "time", "--bins-from", "first.json")
    design = np.column_stack([frame.age >= 3, frame.stage.between(1, 2), frame.stage >= 3]) * 1.0
    strata = frame.clinic.to_numpy() * bool(flags)
    peer = sm.PHReg(frame.time, design, frame.died, strata=strata, ties="breslow").fit()
    centred = np.zeros((5, 3))
    centred[:2, 0], centred[2:, 1:] = (
        np.arange(2) - design[:, 0].mean(),
        np.eye(3)[:, 1:] - design[:, 1:].mean(axis=0),
    )
    found = {
        key: term(model, "age")[key] + term(model, "stage")[key] for key in ("effects", "standard_errors")
    }
    assert found["effects"] == pytest.approx(centred @ peer.params, abs=1e-7)
    assert found["standard_errors"] == pytest.approx(np.diag(centred @ peer.cov_params() @ centred.T) ** 0.5)
    # Its cumulative hazard at an event time leaves out that time's events, so at 6 it is ours up to 5.
    hazards = [values[np.searchsorted(times, 5.5)] for times, values, _ in peer.baseline_cumulative_hazard]
    expected = np.exp(-np.array(hazards)[strata] * np.exp(design @ peer.params))
    assert list(predict(binarsity, frame, "--horizon", 5).survival) == pytest.approx(list(expected), abs=1e-7)


@given(
    st.lists(
        st.tuples(*[st.integers(0, top) for top in (4, 1, 5, 1)], st.integers(1, 3)), min_size=1, max_size=25
    )
)
def test_concordance_and_loss_equal_loops_over_rows(rows):
    frame = pd.DataFrame(rows, columns=["time", "died", "score", "clinic", "w"], dtype=float)
    pairs = [
        (one.w * other.w, np.sign(one.score - other.score) / 2 + 0.5)
        for one in frame[frame.died == 1].itertuples()
        for other in frame[frame.clinic == one.clinic].itertuples()
        if (other.time, -other.died) > (one.time, -1)
    ]
    others = {"time": frame.time, "stratum": frame.clinic, "weight": frame.w}
    family, score = family_named("cox"), frame.score.to_numpy()
    scored = Scored(
        family, frame.died.to_numpy(), score, {name: own.to_numpy() for name, own in others.items()}
    )
    found = values_of(family.estimates(scored, scored))
    expected = np.average([own[1] for own in pairs], weights=[own[0] for own in pairs]) if pairs else None
    assert found["concordance"] == pytest.approx(expected)
    assert found["partial_log_loss"] == pytest.approx(
        partial_loss(score, frame, np.logaddexp.reduce) / frame.w.sum()
    )


def test_calibration_compares_survival_with_kaplan_and_meiers(binarsity):
    frame = patients()
    cox(binarsity, frame, "--cuts", "age=3", "--exclude", "stage", "--lambda", 0.01)
    scored = predict(binarsity, frame, "--horizon", 8)
    report = json.loads(binarsity("evaluate", "model.json", "train.csv", "--horizon", 8, "--json").out)
    for line, (_, own) in zip(report["calibration"], frame.groupby(scored.prediction), strict=True):
        curve = sm.SurvfuncRight(own.time, own.died)
        expected = len(own), curve.surv_prob[curve.surv_times <= 8][-1], scored.survival[own.index].mean()
        assert (line["rows"], line["observed"], line["predicted"]) == pytest.approx(expected)
    assert report["mean_prediction"] == pytest.approx(frame.died.mean()) and report["target"] == "time"
    binarsity("evaluate", "model.json", "train.csv", "-o", "r.html")
    assert "Kaplan" in Path("r.html").read_text() and "hazard ratio" in binarsity("explain", "model.json").out


@pytest.mark.parametrize(
    "flags", ["--max-steps 3 --min-events 15", "--depth 2", "--monotone auto --memory 0"]
)
def test_budgets_rules_and_directions_work_within_strata(binarsity, flags):
    model, _ = cox(
        binarsity,
        patients(500, 0, corner := 3 * ("--depth" in flags)),
        "--strata",
        "clinic",
        "--folds",
        2,
        *flags.split(),
    )
    patients(1000, 1, corner).to_csv("new.csv", index=False)
    found = json.loads(binarsity("evaluate", "model.json", "new.csv", "--json").out)["measures"]
    assert model["fit"]["converged"] and found["concordance"] > 0.63
    assert any(own["kind"] == "rules" for own in model["terms"]) == ("--depth" in flags)
    assert model["fit"]["binarsity"] <= 3 or "--max-steps" not in flags


@pytest.mark.parametrize(
    ("change", "flags", "message"),
    [
        (
            {"time": lambda own: own.time.mask(own.index == 5, -1)},
            [],
            'line 7, column "time": -1 is impossible',
        ),
        ({"died": lambda own: own.died.mask(own.index == 5, 2)}, [], "not certain which of"),
        ({"died": 0}, [], "there is no event"),
        ({"died": lambda own: own.index}, [], "Pass the time as --target"),
        ({"died": lambda own: own.index == 5}, [], "only 1 row with the event"),
        ({}, ["--family", "poisson"], "--event does not go with --family poisson"),
        ({}, ["--penalty", "btv"], "--penalty btv does not go with --family cox"),
    ],
)
def test_what_cannot_be_survival_is_refused(binarsity, change, flags, message):
    assert message in cox(binarsity, patients(60).assign(**change), *flags, status=2)[1].err


def test_an_event_in_words_must_be_named_and_no_censoring_is_fine(binarsity):
    frame = patients(100)
    words = frame.assign(died=np.where(frame.died, "dead", "living"))
    assert "--positive" in cox(binarsity, words, "--lambda", 0.1, status=2)[1].err
    model, outcome = cox(binarsity, words, "--lambda", 0.1, "-q", "--positive", "dead")
    assert outcome.err == "" and model["terms"] == cox(binarsity, frame, "--lambda", 0.1)[0]["terms"]
    assert cox(binarsity, frame.assign(died=1))[0]["terms"]


def test_a_horizon_needs_a_known_stratum_and_warns_past_the_follow_up(binarsity):
    frame = patients(100)
    cox(binarsity, frame, "--strata", "clinic", "--lambda", 0.1)
    assert (
        "past the longest follow-up" in binarsity("predict", "model.json", "train.csv", "--horizon", 99).err
    )
    frame.assign(clinic=7).to_csv("new.csv", index=False)
    binarsity("predict", "model.json", "new.csv")
    assert 'stratum "7"' in binarsity("predict", "model.json", "new.csv", "--horizon", 1, status=2).err


def test_new_strata_are_evaluated_within_themselves(binarsity):
    frame = patients(100)
    cox(binarsity, frame, "--strata", "clinic", "--lambda", 0.05)
    known = json.loads(binarsity("evaluate", "model.json", "train.csv", "--json").out)
    frame.assign(clinic=frame.clinic + 2).to_csv("new.csv", index=False)
    outcome = binarsity("evaluate", "model.json", "new.csv", "--json")
    assert json.loads(outcome.out)["measures"] == pytest.approx(known["measures"])
    assert "average baseline" in outcome.err


def test_a_new_stratum_has_the_mean_rise_of_those_still_followed():
    short = Stratum(level="a", follow_up=2, times=np.array([1.0]), hazard=np.array([0.4]))
    long = Stratum(level="b", follow_up=9, times=np.array([1.0, 3]), hazard=np.array([0.2, 0.7]))
    found = Baseline([short, long]).hazard(np.array([0.5, 2, 3]), np.array([2, 2, 5]))
    assert found == pytest.approx([0, 0.3, 0.8])


def test_thinning_a_long_baseline_spares_small_strata(binarsity):
    rows = np.arange(21_000)
    frame = pd.DataFrame({"time": rows, "died": 1, "stage": rows % 2, "clinic": rows % 1050 == 0})
    model, _ = cox(binarsity, frame, "--strata", "clinic", "--lambda", 0.1)
    assert [len(stratum["times"]) for stratum in model["baseline"]] == [20_980 // 2, 20]


def test_matched_sets_give_the_effects_of_phreg_and_no_error_for_what_was_matched(binarsity):
    frame = patients(120).assign(clinic=np.arange(120) // 3, age=np.arange(120) // 3 % 2)
    flags = "--strata", "clinic", "--cuts", "stage=2", "--unpenalized", "age,stage", "--lambda", 0.1
    cox(binarsity, frame, *flags)
    Path("model.json").rename("first.json")
    model, outcome = fit(binarsity, frame, "time", "--bins-from", "first.json")
    peer = sm.PHReg(frame.time, (frame[["stage"]] >= 2) * 1.0, frame.died, strata=frame.clinic).fit()
    assert np.diff(term(model, "stage")["effects"]) == pytest.approx(peer.params)
    assert term(model, "age")["standard_errors"] == [None, None] and "or the strata" in outcome.err


def test_a_bin_that_holds_only_the_earliest_events_gets_a_finite_effect(binarsity):
    frame = patients(60).assign(time=np.arange(60), age=np.arange(60) < 10, died=1).astype({"age": int})
    assert cox(binarsity, frame, "--unpenalized", "age", "--lambda", 0.1)[0]["fit"]["converged"]
    Path("model.json").rename("first.json")
    model, outcome = fit(binarsity, frame, "time", "--bins-from", "first.json")
    assert "none but the earliest" in outcome.err and 2 < np.ptp(term(model, "age")["effects"]) < 10


def test_a_survival_curve_ends_before_the_last_few_rows_sink_it():
    rows = Scored(Cox(), np.ones(200), np.zeros(200), {"time": np.arange(1.0, 201)})
    assert survival_curve(rows)[:, -1] == pytest.approx([191, 9 / 200])


def test_a_wild_trial_step_cannot_beat_a_perfect_model():
    timeline, codes = Timeline.of(np.array([1.0]), None), np.array([[1, 0]], np.uint8)
    batch = CodedBatch(codes, np.array([3.0, 2]), None, None, np.zeros(2, np.uint8))
    design = Design(Basis([ColumnLayout(np.ones(2), 0)], "centered"))
    problem = Problem(local_rows([Shard(batch, np.array([2]))]), design, Cox(timeline))
    assert problem.evaluate(np.array([0, 0, 1e4])).loss > problem.evaluate(np.array([0, 0, 20.0])).loss > 0
