"""Every effect rests on enough cases, and nothing saved gives one away."""

import json
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import binarsity_cli
from tests.convex import solved
from tests.policies import fit, predict, term

SCORECARD = Path(__file__).parents[2] / "configs" / "scorecard.toml"


def with_outliers(seed=0):
    """One odd row at a column's end, one within it, one with a blank, and two with a level of their own."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"x": np.arange(240) / 240, "z": rng.normal(size=240), "t": rng.choice(["a", "b"], 240)}
    )
    frame["y"] = 3 * (frame.x > 0.25) + 2 * frame.z + (frame.t == "a") + rng.normal(size=240) / 3
    frame.loc[[239, 150, 30, 40, 50], "y"] += 12
    frame.loc[30, "z"], frame.loc[[40, 50], "t"] = np.nan, "odd"
    return frame.sample(frac=1, random_state=0)


@pytest.mark.parametrize("flags", [(), ("--max-steps", 15, "--folds", 2), ("--depth", 2, "--folds", 2)])
def test_no_effect_is_built_around_a_few_odd_rows(binarsity, flags):
    model, outcome = fit(binarsity, with_outliers(), "y", "-q", *flags)
    assert "handful" not in outcome.err and "odd" not in json.dumps(model)
    assert term(model, "z")["missing"]["effect"] == 0
    for name in ("x", "z"):
        effects, rows = (np.array(term(model, name)[key]) for key in ("effects", "rows"))
        stands_out = np.minimum(effects[1:-1] - effects[:-2], effects[1:-1] - effects[2:]) > 2
        assert min(rows[0], rows[-1], *rows[1:-1][stands_out]) > 5
    assert "handful" in fit(binarsity, with_outliers(), "y", "-q", "--lambda", 0.01)[1].err


@pytest.mark.parametrize("positive", [0, 1])
def test_a_rise_needs_more_than_a_handful_of_events(binarsity, positive):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=3000), "flag": (np.arange(3000) < 12) * 1})
    frame["y"] = np.where(frame.flag, np.arange(3000) < 5, rng.random(3000) < 0.02 + 0.1 * (frame.x > 1)) * 1
    model, _ = fit(binarsity, frame, "y", "--positive", positive)
    assert [item["column"]["name"] for item in model["terms"]] == ["x"]
    assert term(fit(binarsity, frame, "y", "--lambda", model["fit"]["lambda"])[0], "flag")


def test_thin_levels_keep_their_effects_where_they_are_many(binarsity):
    rng = np.random.default_rng(0)
    shop = np.append(np.repeat(np.arange(200), 3), np.arange(200, 230))
    effects = rng.normal(size=230) * 2
    frame = pd.DataFrame({"shop": [f"s{at}" for at in shop], "y": effects[shop] + rng.normal(size=630)})
    model, outcome = fit(binarsity, frame, "y", "-q")
    errors = predict(binarsity, frame).prediction - effects[shop]
    assert outcome.err == "" and errors[:600].std() < 0.75 and term(model, "shop")["unnamed_rows"] == 30


@pytest.mark.parametrize("depth", [1, 2])
def test_a_level_of_one_row_is_at_the_average_in_the_fit_itself(binarsity, depth):
    rng = np.random.default_rng(0)
    level = np.append(rng.integers(3, size=90), np.arange(3, 33))
    frame = pd.DataFrame({"t": [f"l{at}" for at in level], "x": rng.integers(2, size=120)})
    frame["y"] = 3.0 * (level == 1) + frame.x + rng.normal(size=120)
    model, _ = fit(binarsity, frame, "y", "--lambda", 0.1, "--depth", depth)
    indicators = (level[:, None] == np.arange(3)) * 1.0
    design = np.column_stack([indicators, frame.x])
    scale = design.std(axis=0)
    design[90:, :3] = indicators[:90].mean(axis=0)
    jumps, intercept = cp.Variable(4), cp.Variable()
    score = design @ jumps + intercept
    objective = cp.sum_squares(score - frame.y.to_numpy()) / 240 + 0.1 * scale @ cp.abs(jumps)
    least = solved(cp.Problem(cp.Minimize(objective)))
    assert model["fit"]["converged"] and model["fit"]["objective"] <= least * (1 + 1e-6)
    assert predict(binarsity, frame).prediction.mean() == pytest.approx(frame.y.mean())
    if depth == 1:
        assert predict(binarsity, frame).prediction.to_numpy() == pytest.approx(score.value, abs=1e-5)


def book(seed, n_rows=6000):
    """About 130 bads, which two of twenty columns predict."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 20)).round(1)).add_prefix("x")
    return frame.assign(
        y=(rng.random(n_rows) < 0.012 * (1 + 2 * (frame.x0 > 0.5)) * (1 + (frame.x1 > 1))) * 1
    )


def test_a_scorecard_on_few_bads_keeps_only_steps_that_earn_their_place(binarsity):
    frame = book(0)
    model, _ = fit(binarsity, frame, "y", "--config", SCORECARD, "--bins", 10, "--folds", 3)
    steps = [frame[item["column"]["name"]] >= cut for item in model["terms"] for cut in item["cuts"]]
    glm = sm.GLM(frame.y, sm.add_constant(np.column_stack(steps) * 1.0), sm.families.Binomial()).fit()
    assert term(model, "x0") and len(model["terms"]) <= 6 and np.abs(glm.tvalues).min() > 1.9


def test_an_effect_against_its_own_weight_of_evidence_is_flagged(binarsity):
    rng = np.random.default_rng(0)
    late = rng.random(3000) < 0.3
    frame = pd.DataFrame({"late": late * 1, "collections": (rng.random(3000) < 0.1 + 0.7 * late) * 1})
    frame["y"] = (rng.random(3000) < 1 / (1 + np.exp(2 - 3 * frame.late + frame.collections))) * 1
    warnings = fit(binarsity, frame, "y", "--config", SCORECARD, "-q")[1].err
    assert '"collections": the effect runs against' in warnings and '"late"' not in warnings
    flagged = [line for line in binarsity("explain", "model.json").out.splitlines() if "runs against" in line]
    assert [line.split()[0] for line in flagged] == ["collections"]


@pytest.mark.parametrize("weight", [1, 0.01])
def test_a_bin_without_an_event_has_half_of_one_in_the_information_value(binarsity, weight):
    frame = pd.DataFrame({"x": np.repeat([0, 1], [150, 850]), "y": (np.arange(1000) >= 780) * 1, "w": weight})
    fit(binarsity, frame, "y", "--lambda", 0.01, "--weight", "w")
    goods, bads = np.array([150, 630]) / 780, np.array([0.5, 220]) / 220
    assert f"IV {(goods - bads) @ np.log(goods / bads):.4g}" in binarsity("explain", "model.json").out


def applicants(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"debt": rng.random(2000), "marital": rng.choice(["single", "married"], 2000)})
    risk = 0.08 + 0.4 * (frame.debt > 0.6) + 0.08 * (frame.marital == "single")
    return frame.assign(y=(rng.random(2000) < risk) * 1)


@pytest.mark.parametrize("flags", [("--max-steps", 2, "--min-events", 10, "--bins", 10), ("--bins", 4)])
@pytest.mark.parametrize("column", ["marital", "debt"])
def test_one_blank_in_a_refit_gets_the_average_and_changes_no_reason(binarsity, flags, column):
    chosen, _ = fit(binarsity, applicants(0), "y", *flags)
    Path("model.json").rename("chosen.json")
    frame, scored = applicants(1), applicants(2).head(300)
    row = frame.index[frame.y == 0][0]
    fit(binarsity, frame.drop(row), "y", "--bins-from", "chosen.json")
    expected = predict(binarsity, scored, "--reasons", 1).reason_1
    frame.loc[row, column] = None
    model, _ = fit(binarsity, frame, "y", "--bins-from", "chosen.json")
    assert term(model, column)["missing"] == {"effect": 0, "rows": 1}
    assert model["fit"]["binarsity"] == chosen["fit"]["binarsity"]
    assert predict(binarsity, scored, "--reasons", 1).reason_1.equals(expected)


def test_reasons_are_never_measured_against_a_thin_bin(binarsity):
    frame = applicants(0)
    frame.loc[frame.index[frame.y == 0][:3], "marital"] = None
    model, _ = fit(binarsity, frame, "y", "--lambda", 0.0005, "--bins", 4)
    assert term(model, "marital")["missing"]["effect"] < -1
    married = frame[frame.marital == "married"]
    assert "marital" not in set(predict(binarsity, married, "--reasons", 1).reason_1)


def test_a_refit_under_a_budget_adds_no_step(binarsity):
    chosen, _ = fit(binarsity, applicants(0), "y", "--max-steps", 2)
    Path("model.json").rename("chosen.json")
    frame = applicants(1)
    frame.loc[:200, "debt"], frame.loc[300:500, "marital"] = np.nan, "widowed"
    model, _ = fit(binarsity, frame, "y", "--bins-from", "chosen.json")
    assert model["fit"]["binarsity"] == model["fit"]["max_steps"] == chosen["fit"]["binarsity"] == 2
    assert predict(binarsity, frame).prediction.mean() == pytest.approx(frame.y.mean())


def test_a_thin_interval_of_a_refit_shares_its_neighbours_effect(binarsity):
    fit(binarsity, applicants(0), "y", "--cuts", "debt=0.6,0.9", "--unpenalized", "debt", "--lambda", 1)
    Path("model.json").rename("chosen.json")
    frame = applicants(1)
    frame = pd.concat([frame[frame.debt < 0.9], frame[frame.debt >= 0.9].head(2)])
    model, outcome = fit(binarsity, frame, "y", "--bins-from", "chosen.json")
    debt = term(model, "debt")
    assert debt["cuts"] == [0.6, 0.9] and debt["effects"][1] == debt["effects"][2]
    assert "debt >= 0.9, so it shares" in outcome.err and debt["evidence"]["observed"][2] is None


def test_a_refit_keeps_a_direction_and_reaches_the_constrained_maximum(binarsity):
    cuts = [0.2, 0.4, 0.6, 0.8]
    flags = "--cuts", "debt=0.2,0.4,0.6,0.8", "--increasing", "debt", "--unpenalized", "debt,marital"
    fit(binarsity, applicants(0), "y", *flags, "--lambda", 1)
    Path("model.json").rename("chosen.json")
    frame = applicants(1).head(500)
    frame.loc[frame.debt.between(0.4, 0.6) & (frame.index % 2 == 0), "y"] = 0
    model, outcome = fit(binarsity, frame, "y", "--bins-from", "chosen.json")
    jumps, intercept = cp.Variable(5), cp.Variable()
    score = (
        np.column_stack([*(frame.debt >= cut for cut in cuts), frame.marital == "single"]) @ jumps + intercept
    )
    loss = cp.mean(cp.logistic(score) - cp.multiply(frame.y.to_numpy(), score))
    least = solved(cp.Problem(cp.Minimize(loss), [jumps[:4] >= 0]))
    debt = term(model, "debt")
    assert debt["direction"] == "increasing" and debt["cuts"] == cuts and "stays flat" in outcome.err
    assert (
        np.diff(debt["effects"]) == pytest.approx(jumps.value[:4], abs=1e-4)
        and min(np.diff(debt["effects"])) == 0
    )
    assert model["fit"]["converged"] and model["fit"]["objective"] == pytest.approx(least, rel=1e-7)


def test_a_refit_keeps_rules_and_gives_them_the_errors_of_a_glm(binarsity):
    def table(seed):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame({"x": rng.integers(4, size=900), "t": rng.choice(list("abc"), 900)})
        return frame.assign(y=2 * (frame.x >= 2) * (frame.t == "a") + (frame.x >= 1) + rng.normal(size=900))

    fit(binarsity, table(0), "y", "--depth", 2, "--max-steps", 2)
    Path("model.json").rename("chosen.json")
    model, _ = fit(binarsity, frame := table(1), "y", "--bins-from", "chosen.json")
    design = np.column_stack([np.ones(900), (frame.x >= 2) & (frame.t == "a"), frame.x >= 1])
    peer = sm.OLS(frame.y.to_numpy(), design).fit()
    (rule,) = model["terms"][-1]["rules"]
    assert (rule["effect"], rule["standard_error"]) == pytest.approx((peer.params[1], peer.bse[1]))
    assert predict(binarsity, frame).prediction.to_numpy() == pytest.approx(peer.fittedvalues)
    assert f"{peer.bse[1]:.3g}" in binarsity("explain", "model.json").out


def incomes():
    rng = np.random.default_rng(0)
    who = np.append(np.arange(850), rng.integers(850, size=150))
    town = np.append(rng.choice(["north", "south"], 993), ["hamlet"] * 2 + [f"farm{at}" for at in range(5)])
    frame = pd.DataFrame({"contact": [f"person {at}." for at in who], "town": town})
    frame["age"] = np.append(np.nan, rng.integers(20, 70, 999))
    return frame.assign(y=(rng.normal(40_000, 5000, 850)[who] + 9000 * (town == "north")).round(2))


@pytest.mark.parametrize("flags", [(), ("--lambda", 10, "--depth", 2), ("--lambda", 10, "--penalty", "btv")])
def test_nothing_saved_names_a_level_of_one_row_or_holds_the_target_of_a_few(binarsity, flags):
    frame = incomes()
    fit(binarsity, frame, "y", "--bins", 8, *flags)
    for suffix in ("html", "csv", "sql", "txt"):
        binarsity("explain", "model.json", "-o", f"out.{suffix}")
    saved = "".join(path.read_text() for path in [Path("model.json"), *Path().glob("out.*")])
    alone = frame.contact[~frame.contact.duplicated(keep=False)]
    assert not [name for name in [*alone, "farm"] if name in saved] and "north" in saved
    totals = [*frame.y, *frame.groupby("contact").y.sum(), frame.y[frame.town == "hamlet"].sum()]
    assert not [total for total in totals if f"{total:.2f}"[:8] in saved]


def test_keep_identifiers_keeps_every_level_and_its_evidence(binarsity):
    model, _ = fit(binarsity, incomes(), "y", "--lambda", 10, "--bins", 8, "--keep-identifiers")
    assert sum(len(group["levels"]) for group in term(model, "contact")["groups"]) == 850
    assert sum(term(model, "contact")["evidence"]["observed"]) == pytest.approx(incomes().y.sum())


def test_a_group_of_thin_levels_keeps_its_own_evidence(binarsity):
    rng = np.random.default_rng(0)
    code = np.repeat(np.arange(150), 3)
    frame = pd.DataFrame({"code": [f"p{at}" for at in code], "y": 3 * (code % 2) + rng.normal(size=450)})
    model, _ = fit(binarsity, frame, "y", "--max-steps", 1)
    assert set(term(model, "code")["evidence"]["observed"]) == {None}
    text = binarsity_cli.load("model.json").explain()
    for group in term(model, "code")["groups"]:
        total = frame.y[frame.code.isin(group["levels"])].sum()
        assert group["evidence"]["observed"] == pytest.approx([total])
        assert f"{total / sum(group['rows']):.3f}" in text


def test_strata_of_a_few_cases_share_one_baseline_without_their_names(binarsity):
    rng = np.random.default_rng(0)
    clinic = ["large"] * 100 + [f"small{at // 2}" for at in range(20)] + ["lone"]
    frame = pd.DataFrame({"x": rng.integers(2, size=121), "clinic": clinic, "died": 1})
    frame["y"] = rng.exponential(1 / (1 + frame.x))
    model, _ = fit(binarsity, frame, "y", "--event", "died", "--strata", "clinic", "--lambda", 0.01)
    assert [(item.get("level"), item.get("pooled")) for item in model["baseline"]] == [
        ("large", None),
        (None, True),
    ]
    assert model["baseline"][1]["times"] == pytest.approx(np.sort(frame.y[100:]))
    scored, pooled = predict(binarsity, frame[100:], "--horizon", 0.5), model["baseline"][1]
    hazard = pooled["hazard"][np.searchsorted(pooled["times"], 0.5) - 1]
    assert scored.survival.to_numpy() == pytest.approx(np.exp(-hazard * scored.prediction))


def test_a_refit_for_the_opposite_label_reverses_the_directions_and_knows_its_rows(binarsity):
    flags = "--increasing", "debt", "--max-steps", 2, "--bins", 8
    fit(binarsity, applicants(0), "y", *flags)
    Path("model.json").rename("chosen.json")
    same, _ = fit(binarsity, applicants(1), "y", "--bins-from", "chosen.json")
    flipped, _ = fit(binarsity, applicants(1), "y", "--bins-from", "chosen.json", "--positive", 0)
    assert term(flipped, "debt")["direction"] == "decreasing"
    assert term(flipped, "debt")["effects"] == pytest.approx(-np.array(term(same, "debt")["effects"]))
    assert (
        fit(binarsity, applicants(0), "y", "--bins-from", "chosen.json", "--positive", 0)[0]["fit"]["errors"]
        == "none"
    )


def test_the_cells_of_a_tariff_are_not_thin(binarsity):
    rng = np.random.default_rng(0)
    region = np.repeat(np.arange(12), 3)
    rates = 0.1 * np.exp(np.arange(12) / 8)[region]
    frame = pd.DataFrame(
        {"region": [f"r{at}" for at in region], "years": 20_000, "y": rng.poisson(20_000 * rates)}
    )
    flags = "--family", "poisson", "--exposure", "years"
    fit(binarsity, frame, "y", *flags, "--max-steps", 11, "--lambda", 0)
    Path("model.json").rename("chosen.json")
    fit(binarsity, frame, "y", "--bins-from", "chosen.json")
    means = frame.groupby("region").y.transform("mean").to_numpy()
    assert predict(binarsity, frame).prediction.to_numpy() == pytest.approx(means)


def test_addresses_are_a_key_whatever_their_column_is_called(binarsity):
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(100), 2)
    frame = pd.DataFrame({"contact": [f"p{at}@example.org" for at in who], "x": rng.normal(size=200)})
    model, _ = fit(binarsity, frame.assign(y=rng.normal(size=100)[who]), "y", "--bins", 4)
    assert model["validation"]["group"] == "contact" and "example.org" not in json.dumps(model)


def test_a_budget_takes_weak_steps_where_many_are_real():
    """Each of 30 flags stands about two standard errors from zero."""
    rng = np.random.default_rng(0)
    flags = pd.DataFrame(rng.integers(2, size=(400, 30))).add_prefix("x")
    truth = 0.2 * flags.sum(axis=1)
    frame = flags.assign(y=truth + rng.normal(size=400))
    model = binarsity_cli.fit(frame, "y", max_bins=2)
    least_squares = sm.OLS(frame.y, sm.add_constant(flags)).fit()
    strong = flags.loc[:, np.abs(least_squares.tvalues[1:]) > 2]
    of_strong_flags = sm.OLS(frame.y, sm.add_constant(strong)).fit().fittedvalues
    assert len(model.to_dict()["terms"]) >= strong.shape[1] + 5
    assert np.std(model.predict(frame) - truth) < 0.9 * np.std(of_strong_flags - truth)
