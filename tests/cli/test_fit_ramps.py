"""The default shape, and `--linear`: against cvxpy, planted effects and statsmodels."""

from itertools import pairwise
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special

import binarsity_cli
from tests.convex import half_deviance, solved, steps_and_ramps
from tests.policies import fit, predict, term


def curves(n_rows, seed=0):
    """A line in `size`, a bend in `age`, a jump in `dose`, and a target of each kind."""
    rng = np.random.default_rng(seed)
    size, age, dose = (
        rng.uniform(0, 10, n_rows).round(2),
        rng.integers(20, 70, n_rows),
        rng.integers(0, 51, n_rows) / 50,
    )
    score = 0.3 * size + 0.06 * np.maximum(age - 45, 0) + (dose >= 0.6) - 2.3
    return pd.DataFrame(
        {
            "size": size,
            "age": age,
            "dose": dose,
            "w": rng.integers(1, 4, n_rows),
            "gaussian": score + rng.normal(0, 0.3, n_rows),
            "logistic": (rng.logistic(size=n_rows) < 2 * score).astype(int),
            "poisson": rng.poisson(np.exp(score)),
            "gamma": rng.gamma(4, np.exp(score) / 4),
            "multinomial": np.array(list("abc"))[
                np.digitize(score + rng.normal(0, 0.5, n_rows), [-0.5, 0.5])
            ],
            "cox": rng.exponential(np.exp(-score)),
            "died": (rng.random(n_rows) < 0.8).astype(int),
        }
    )


COLUMNS = ["size", "age", "dose"]
SAME_KNOTS = "--lambda", 0.01, "--bins", 12, "--weight", "w"
pytestmark = pytest.mark.filterwarnings("ignore:the rows fall very differently")


def mean_loss(family, score, frame):
    share = (frame.w / frame.w.sum()).to_numpy()
    if family == "multinomial":
        observed = cp.sum(cp.multiply(pd.get_dummies(frame[family]).to_numpy(float), score), axis=1)
        return share @ (cp.log_sum_exp(score, axis=1) - observed)
    score, target = score[:, 0], frame[family].to_numpy(float)
    if family == "cox":
        at_risk = {row: np.flatnonzero(target >= target[row]) for row in np.flatnonzero(frame.died)}
        weighted = score + np.log(frame.w.to_numpy())
        return sum(
            share[row] * (cp.log_sum_exp(weighted[rows]) - score[row]) for row, rows in at_risk.items()
        )
    return share @ half_deviance(family, score, target)


@pytest.mark.parametrize("family", ["gaussian", "logistic", "poisson", "gamma", "multinomial", "cox"])
def test_the_objective_equals_cvxpys_with_every_step_and_ramp_listed(binarsity, family):
    frame = curves(60 if family == "cox" else 150)
    frame.loc[::9, "age"] = np.nan
    names, event = COLUMNS[:2], ["died"] * (family == "cox")
    flags = f"--family {family} --lambda 0.01 --bins 12 --weight w" + " --event died" * len(event)
    rising = ["--increasing", "age"] * (family != "multinomial")
    model, _ = fit(binarsity, frame[[*names, family, "w", *event]], family, *flags.split(), *rising)

    weight, missing, n_scores = (
        frame.w.to_numpy(float),
        frame.age.isna().to_numpy(),
        1 + 2 * (family[0] == "m"),
    )
    lines, _ = fit(binarsity, frame[[*names, "w"]].assign(y=frame[names].sum(axis=1)), "y", *SAME_KNOTS)
    blocks = []
    for name in names:
        low, high = term(lines, name)["outer_knots"]
        edges = np.array([low, *term(model, name)["original_bins"]["cuts"], high])
        blocks.append(steps_and_ramps(frame[name].to_numpy(float), edges, weight))
    share = np.average(missing, weights=weight)
    blocks.append((missing[:, None] * 1.0, np.sqrt([share * (1 - share)])))
    variables = [cp.Variable((len(weights), n_scores)) for _, weights in blocks]
    score = np.ones((len(frame), 1)) @ cp.Variable((1, n_scores))
    penalty = 0
    for (features, weights), variable in zip(blocks, variables, strict=True):
        score, penalty = score + features @ variable, penalty + cp.sum(weights @ cp.abs(variable))
    objective = cp.Minimize(mean_loss(family, score, frame) + 0.01 * penalty)
    assert model["fit"]["converged"] and model["format_version"] == 3
    assert model["fit"]["objective"] == pytest.approx(
        solved(cp.Problem(objective, [variables[1] >= 0] * bool(rising))), rel=1e-6
    )


@pytest.fixture(scope="module")
def planted():
    return binarsity_cli.fit(curves(3000)[[*COLUMNS, "gaussian"]], "gaussian", threads=1)


def along(model, name, values):
    rows = pd.DataFrame({"size": 5.0, "age": 40, "dose": 0.5} | {name: values})
    return model.contributions(rows)[f"effect_{name}"].to_numpy()


def test_a_planted_line_is_a_ramp_and_a_planted_jump_a_step(planted):
    sizes = np.linspace(0.5, 9.5, 901)
    line = along(planted, "size", sizes)
    assert line == pytest.approx(0.3 * (sizes - 5), abs=0.05) and np.diff(line).max() < 0.03
    below, above = along(planted, "dose", [0.58, 0.6])
    assert above - below > 0.8 and np.ptp(along(planted, "dose", [0.05, 0.3, 0.55])) < 0.05
    assert np.ptp(along(planted, "size", [10.0, 1e3, 1e300])) == 0


def test_ramps_are_fewer_than_steps_and_better_on_fresh_rows(planted):
    steps = binarsity_cli.fit(curves(3000)[[*COLUMNS, "gaussian"]], "gaussian", shape="steps", threads=1)
    fresh = curves(20_000, 1)
    ramps_loss, steps_loss = (
        np.mean((model.predict(fresh) - fresh.gaussian) ** 2) for model in (planted, steps)
    )
    assert ramps_loss < steps_loss and planted.fitted.fit.binarsity < 0.5 * steps.fitted.fit.binarsity


@pytest.mark.parametrize("depth", [1, 2])
def test_a_monotone_column_is_monotone_between_the_knots_too(depth):
    frame = curves(500)[[*COLUMNS, "gaussian"]].assign(
        gaussian=lambda rows: rows.gaussian + np.sin(rows["size"]) / 2
    )
    model = binarsity_cli.fit(
        frame, "gaussian", increasing="size", strength=0.02, depth=depth, bins=24, threads=1
    )
    rises = np.diff(model.predict(pd.DataFrame({"size": np.linspace(-1, 11, 5001), "age": 60, "dose": 0.7})))
    assert rises.min() >= -1e-12 and np.mean(rises > 1e-9) > 0.1


def test_thin_levels_before_a_column_leave_it_its_ramps():
    frame = curves(600)[["size", "gaussian"]]
    frame.insert(0, "shop", [f"s{row % 150}" for row in range(600)])
    assert binarsity_cli.fit(frame, "gaussian", threads=1).bins().slope.notna().any()


def test_one_far_row_cannot_hold_up_a_ramp():
    rng = np.random.default_rng(0)
    age = np.append(rng.integers(0, 20, 499), 60)
    frame = pd.DataFrame({"age": age, "y": rng.gamma(2, np.where(age < 60, 1 + (age > 9), 500))})
    near, far = binarsity_cli.fit(frame, "y", family="gamma", threads=1).predict(
        pd.DataFrame({"age": [19, 60]})
    )
    assert far < 2 * near


@pytest.mark.parametrize("flags", ["--max-steps 4", "--max-bins 3", "--penalty btv", "--cuts size=2,5,8"])
def test_budgets_limits_the_talks_penalty_and_given_cuts_keep_to_steps(binarsity, flags):
    frame = curves(300)[["size", "gaussian"]]
    model, _ = fit(binarsity, frame, "gaussian", *flags.split())
    assert model["format_version"] < 3 and term(model, "size")["kind"] == "steps"
    assert model["terms"] == fit(binarsity, frame, "gaussian", *flags.split(), "--shape", "steps")[0]["terms"]


@pytest.mark.parametrize("flags", ["--lambda 10", "--lambda 10 --shape steps", "--max-steps 2"])
def test_lines_are_those_of_least_squares(binarsity, flags):
    frame = curves(300)[["size", "age", "gaussian"]].assign(size=lambda rows: rows["size"].round())
    fit(binarsity, frame, "gaussian", "--linear", "size,age", *flags.split())
    expected = sm.OLS(frame.gaussian, sm.add_constant(frame[["size", "age"]])).fit().fittedvalues
    assert predict(binarsity, frame).prediction.to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-6)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--linear kind", '"kind"'),
        ("--linear size --penalty btv", "--linear"),
        ("--linear size --cuts size=5", '"size"'),
        ("--linear sise", '"size"'),
    ],
)
def test_a_line_that_cannot_be_is_refused(binarsity, flags, cause):
    frame = curves(60)[["size", "gaussian"]].assign(kind=["a", "b"] * 30)
    assert cause in fit(binarsity, frame, "gaussian", *flags.split(), status=2)[1].err


def test_a_refit_of_ramps_and_jumps_has_statsmodels_effects_and_errors(binarsity):
    def rows(seed):
        return curves(1500, seed)[["age", "logistic"]].assign(
            logistic=lambda frame: frame.logistic | ((frame.age >= 60) & (frame.index % 2 == 0))
        )

    first, _ = fit(binarsity, rows(0), "logistic", "--lambda", 0.03)
    age, later = term(first, "age"), rows(1)
    starts, ends, knots = np.array(age["effects"]), np.array(age["end_effects"]), np.array(age["cuts"])
    knots = np.concatenate([age["outer_knots"][:1], knots, age["outer_knots"][1:]])
    slopes = np.divide(ends - starts, np.diff(knots), out=np.zeros(len(ends)), where=ends != starts)
    has_jump = starts[1:] != ends[:-1]
    bends = knots[np.concatenate([[True], ~(has_jump & np.isclose(slopes[1:], slopes[:-1])), [True]])]
    pieces = [(a, b) for a, b in pairwise(bends) if slopes[np.searchsorted(knots, a)]]
    features = [later.age.clip(*piece) for piece in pieces] + [
        later.age >= cut for cut in knots[1:-1][has_jump]
    ]
    expected = sm.Logit(later.logistic, sm.add_constant(np.column_stack(features) * 1.0)).fit(disp=False)

    Path("model.json").rename("first.json")
    second, _ = fit(binarsity, later, "logistic", "--bins-from", "first.json")
    assert special.logit(predict(binarsity, later).prediction.to_numpy()) == pytest.approx(
        expected.fittedvalues.to_numpy(), abs=1e-6
    )
    refitted = term(second, "age")
    first_ramp = np.flatnonzero(slopes)[0]
    slope_error = refitted["end_standard_errors"][2][first_ramp] / np.diff(knots)[first_ramp]
    assert slope_error == pytest.approx(expected.bse.iloc[1], rel=1e-5)


def test_a_refit_runs_a_line_over_its_own_rows_and_has_statsmodels_band():
    def rows(seed):
        return curves(900, seed)[["age", "logistic"]]

    narrow = binarsity_cli.fit(rows(0).query("40 <= age < 50"), "logistic", linear="age", strength=1.0)
    refitted, later = binarsity_cli.fit(rows(1), "logistic", bins_from=narrow), rows(1)
    expected = sm.Logit(later.logistic, sm.add_constant(later.age)).fit(disp=False)
    line, shares = refitted.fitted.terms[0].cases()[0], np.linspace(0, 1, 8)
    assert line.slope == pytest.approx(expected.params.age, rel=1e-6)
    distances = np.abs(20 + 49 * shares - later.age.mean())
    assert line.errors_along(shares) == pytest.approx(distances * expected.bse.age, rel=1e-5)
    assert f"(95% from {np.exp(expected.conf_int().loc['age', 0]):.5g} to" in refitted.explain()


def test_a_far_value_under_a_line_is_named(binarsity):
    frame = curves(300)[["age", "gaussian"]]
    assert "far" not in fit(binarsity, frame, "gaussian", "--linear", "age")[1].err
    frame.loc[0, "age"] = 9999
    assert "far from the rest" in fit(binarsity, frame, "gaussian", "--linear", "age")[1].err


@pytest.mark.parametrize("options", [{"linear": "day"}, {"columns": ["day"]}])
def test_a_trend_is_flat_in_the_period_that_judges_it_as_it_is_after_training(options):
    days = np.arange(2200)
    frame = pd.DataFrame({"day": days, "y": days / 50 + np.random.default_rng(0).normal(size=2200)})
    model, later = binarsity_cli.fit(frame[:2000], "y", time="day", threads=1, **options), frame[2000:]
    validation, scored = model.fitted.validation, model.score(later, interval=0.9)
    assert 2 * validation.losses.min() == pytest.approx(np.mean((scored.prediction - later.y) ** 2), rel=0.2)
    assert later.y.between(scored.lower, scored.upper).mean() > 0.8


def test_the_table_of_bins_gives_the_contributions(planted):
    lines, sizes = planted.bins().query("column == 'size' and kind == 'interval'"), np.linspace(-1, 11, 241)
    read = np.zeros(len(sizes))
    for line in lines.itertuples():
        rows = ~(sizes < line.lower) & ~(sizes >= line.upper)
        is_ramp = not np.isnan(line.slope)
        rise = line.slope * (sizes.clip(line.ramp_start, line.ramp_end) - line.ramp_start) if is_ramp else 0
        read[rows] = (line.effect + rise + 0 * sizes)[rows]
    assert read == pytest.approx(along(planted, "size", sizes), abs=1e-9)
    assert " a unit)" in planted.explain() and 'class="jump"' in planted.explain("html")


def test_one_long_ramp_has_several_bins_in_evaluate_and_drift():
    frame = curves(2000)[["size", "gaussian"]]
    model = binarsity_cli.fit(frame, "gaussian", linear="size", threads=1)
    (column,) = model.evaluate(curves(500, 1))["columns"]
    assert len(column["bins"]) >= 4 and sum(line["rows"] for line in column["bins"]) == 500
    (shifted,) = model.drift(frame.assign(size=frame["size"] / 2))["columns"]
    assert shifted["shift"] == "large"


def test_points_along_a_ramp_are_the_rounded_score_and_a_record_gets_the_same():
    frame = curves(800)[[*COLUMNS, "logistic"]]
    model = binarsity_cli.fit(frame, "logistic", strength=0.02, threads=1)
    scored = model.score(frame, points=600, reasons=2)
    exact = 600 + 20 * np.log2((1 - scored.prediction) / scored.prediction / 50)
    assert np.abs(scored.points - exact).max() <= 0.5 * (len(COLUMNS) + 1)
    for row, record in enumerate(frame.head(40).to_dict("records")):
        alone = model.score(record, points=600, reasons=2).iloc[0]
        assert (alone["points"], alone["reason_1"]) == (scored.points[row], scored.reason_1[row])
        assert alone["prediction"] == pytest.approx(scored.prediction[row], rel=1e-12)
