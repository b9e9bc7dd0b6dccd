"""Text columns with an order are chains: only neighbours fuse."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import binarsity_cli
from binarsity_cli import InputError, fit
from binarsity_cli.estimators import BinarsityRegressor
from tests import databases

SCALE = ["none", "low", "fair", "mid", "good", "high", "top", "best"]
EFFECTS = np.array([2, 2, 0, 0, 0, 1, 2, 2.0])
ORDER = {"grade": SCALE}


def graded(n=600, seed=0, effects=EFFECTS, shares=None):
    """The two ends of the scale have one effect, which tempts a fit to pool them."""
    random = np.random.default_rng(seed)
    codes = random.choice(len(SCALE), n, p=shares)
    return pd.DataFrame({"grade": np.array(SCALE)[codes], "y": effects[codes] + random.normal(size=n)})


def by_level(model, levels=SCALE, **others):
    return model.predict(pd.DataFrame({"grade": levels, **others}))


def groups(model):
    return [group["levels"] for group in model.to_dict()["terms"][0]["groups"]]


@pytest.mark.parametrize("increasing", [[], ["grade"]])
def test_the_lasso_reaches_the_optimum_of_the_chain(increasing):
    import cvxpy

    frame, strength = graded(), 0.04
    codes = frame.grade.map(SCALE.index).to_numpy()
    above = np.array([np.mean(codes >= code) for code in range(1, len(SCALE))])
    effects = cvxpy.Variable(len(SCALE))
    loss = cvxpy.sum_squares(effects[codes] - frame.y.to_numpy()) / (2 * len(frame))
    penalty = np.sqrt(above * (1 - above)) @ cvxpy.abs(cvxpy.diff(effects))
    constraints = [cvxpy.diff(effects) >= 0] if increasing else []
    optimum = cvxpy.Problem(cvxpy.Minimize(loss + strength * penalty), constraints).solve(cvxpy.CLARABEL)
    model = fit(frame, "y", order=ORDER, strength=strength, increasing=increasing)
    assert model.to_dict()["fit"]["objective"] == pytest.approx(optimum, rel=1e-7)
    assert by_level(model) == pytest.approx(effects.value, abs=1e-5)


@pytest.mark.parametrize("n_steps", [1, 2, 3])
def test_a_small_budget_finds_the_best_runs_of_neighbours(n_steps):
    frame = graded()
    codes = frame.grade.map(SCALE.index)

    def squares(cuts):
        return ((frame.y - frame.y.groupby(np.digitize(codes, cuts)).transform("mean")) ** 2).sum()

    best = min(combinations(range(1, len(SCALE)), n_steps), key=squares)
    model = fit(frame, "y", order=ORDER, max_steps=n_steps, strength=0)
    assert groups(model) == [run.tolist() for run in np.split(np.array(SCALE), best)]


def test_without_the_order_the_same_budget_pools_the_two_ends():
    stored = graded().astype({"grade": pd.CategoricalDtype(SCALE, ordered=True)})
    assert groups(fit(stored, "y", max_steps=1, strength=0)) == [SCALE[:6], SCALE[6:]]
    unordered = fit(stored, "y", max_steps=1, strength=0, order={"grade": []})
    assert any({"none", "best"} <= set(group) for group in groups(unordered))


@pytest.mark.parametrize("settings", [{}, {"max_bins": 4}, {"unpenalized": "grade"}, {"penalty": "btv"}])
def test_a_level_that_training_lacks_scores_like_its_nearest_neighbour(settings):
    order = ["before", *SCALE[:2], "near low", "near fair", *SCALE[2:], "after"]
    model = fit(graded(), "y", order={"grade": order}, **settings)
    scores = dict(zip(order, by_level(model, order), strict=True))
    for absent, neighbour in {
        "before": "none",
        "near low": "low",
        "near fair": "fair",
        "after": "best",
    }.items():
        assert scores[absent] == scores[neighbour]
    assert scores["low"] > scores["fair"] + 1
    assert model.to_dict()["format_version"] == 1


@pytest.mark.parametrize("settings", [{}, {"max_steps": 5}, {"unpenalized": "grade"}])
def test_a_thin_level_joins_a_neighbour(settings):
    frame = pd.concat([graded(), pd.DataFrame({"grade": ["beyond"], "y": [-9.0]})])
    model = fit(frame, "y", order={"grade": [*SCALE, "beyond"]}, **settings)
    assert groups(model)[-1][-2:] == ["best", "beyond"]


def test_a_direction_is_chosen_saved_and_kept_by_a_refit(tmp_path):
    falling = np.array([3, 3, 2, 2, 1, 1, 0, 0.0])
    fit(graded(effects=falling), "y", order=ORDER, monotone="auto", max_bins=4, output=tmp_path / "m.json")
    model = binarsity_cli.load(tmp_path / "m.json")
    assert model.to_dict()["terms"][0]["direction"] == "decreasing"
    fresh = graded(seed=1, effects=np.array([3, 3, 1, 1, 2, 2, 0, 0.0]))
    with pytest.warns(UserWarning, match="run against the direction"):
        refitted = fit(fresh, "y", bins_from=model)
    runs = fresh.grade.map(dict(zip(SCALE, [0, 0, 1, 1, 1, 1, 2, 2], strict=True)))
    assert refitted.predict(fresh) == pytest.approx(fresh.y.groupby(runs).transform("mean"))


def test_in_a_refit_an_empty_run_joins_a_neighbour_and_a_new_level_gets_the_average():
    model = fit(graded(), "y", order=ORDER, cuts={"grade": ["fair", "high", "top"]}, max_bins=4)
    assert groups(model) == [SCALE[:2], SCALE[2:5], ["high"], SCALE[6:]]
    fresh = graded(seed=1).replace("high", "stray")
    with pytest.warns(UserWarning, match='lacks "stray"'):
        refitted = fit(fresh, "y", bins_from=model)
    assert groups(refitted) == [SCALE[:2], SCALE[2:6], SCALE[6:]]
    assert all(group["standard_error"] > 0 for group in refitted.to_dict()["terms"][0]["groups"])


def test_a_special_level_stands_outside_the_chain_and_its_direction():
    rising = np.array([0, 0, 1, -3, 1, 1, 2, 2.0])
    settings = {"order": ORDER, "special": {"grade": ["mid"]}, "increasing": "grade", "max_steps": 3}
    model = fit(graded(effects=rising), "y", **settings)
    expected = [["none", "low"], ["fair", "good", "high"], ["top", "best"], ["mid"]]
    assert groups(model) == expected
    fresh = graded(seed=1, effects=rising)
    refitted = fit(fresh, "y", bins_from=model)
    assert groups(refitted) == expected
    assert by_level(refitted, ["mid"]) == pytest.approx(fresh.y[fresh.grade == "mid"].mean())


def test_rules_cut_the_order_and_the_query_agrees_on_levels_that_training_lacks(binarsity):
    frame = graded(1500, effects=np.zeros(8)).assign(x=np.random.default_rng(1).integers(0, 2, 1500))
    frame["y"] += 4 * frame.x * frame.grade.isin(SCALE[3:])
    order = [*SCALE[:3], "near fair", *SCALE[3:], "after"]
    fit(frame, "y", order={"grade": order}, depth=2, strength=0.05, output="m.json")
    model = binarsity_cli.load("m.json")
    (rules,) = (term["rules"] for term in model.to_dict()["terms"] if term["kind"] == "rules")
    for rule in rules:
        levels = rule["conditions"][0]["levels"]
        assert levels in (order[: len(levels)], order[-len(levels) :])
    assert 'grade from "mid" to "after" and x = 1' in model.explain()
    assert "mid to after" in binarsity("explain", "m.json", "--format", "html").out
    scores = dict(zip(order, by_level(model, order, x=1), strict=True))
    assert (scores["near fair"], scores["after"]) == (scores["fair"], scores["best"])
    query = binarsity("explain", "m.json", "--format", "sql", "--dialect", "sqlite").out
    with databases.sqlite() as run:
        rows = run(query, pa.table({"grade": order, "x": [1] * len(order)}), "data")
    assert [row[-1] for row in rows] == pytest.approx(list(scores.values()), abs=1e-12)


def test_the_command_takes_levels_with_commas_and_signs_and_reports_read_in_order(binarsity):
    names = ["<=0", "0,5", '5" or so', "a=b", "E", "D", "C", ">=1,000"]
    graded().replace(dict(zip(SCALE, names, strict=True))).to_csv("a.csv", index=False)
    Path("c.toml").write_text("""order = ['Grade=<=0,"0,5",5" or so', 'grade=a=b, E, D, C, ">=1,000"']""")
    binarsity("fit", "a.csv", "--target", "y", "--config", "c.toml", "--max-steps", 3, "-o", "m.json")
    assert json.loads(Path("m.json").read_text())["terms"][0]["order"] == names
    runs = ['grade from "<=0" to "0,5"', 'to "E"', 'grade = "D"', 'grade from "C" to ">=1,000"']
    for command in (["explain", "m.json"], ["evaluate", "m.json", "a.csv", "--format", "html"]):
        report = binarsity(*command).out.replace("&#34;", '"').replace("&lt;", "<").replace("&gt;", ">")
        assert sorted(runs, key=report.index) == runs


def test_a_long_stored_order_is_taken_for_a_list_of_names_and_not_saved():
    names = [*SCALE, *(f"person {number}" for number in range(300))]
    model = fit(graded().astype({"grade": pd.CategoricalDtype(names, ordered=True)}), "y", strength=0.01)
    assert "person" not in json.dumps(model.to_dict())


def test_drift_expects_no_unseen_level_however_many_of_the_order_training_lacked():
    frame = graded(200)
    model = fit(frame, "y", order={"grade": [*SCALE, *map(str, range(60))]}, strength=0.05)
    assert model.drift(frame)["columns"][0]["psi"] == pytest.approx(0, abs=1e-9)


def test_an_estimator_takes_the_order_and_recalls_it(tmp_path):
    frame = graded()
    estimator = BinarsityRegressor(order=ORDER, max_steps=1).fit(frame[["grade"]], frame.y)
    assert groups(estimator.model_) == [SCALE[:6], SCALE[6:]]
    estimator.save(tmp_path / "m.json")
    assert BinarsityRegressor.load(tmp_path / "m.json").order == ORDER


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"order": {"grade": SCALE[1:]}}, 'the order of "grade" lacks the level "none"'),
        ({"order": {"grade": [*SCALE, " low"]}}, 'repeats "low"'),
        ({"order": {"x": [0, 1]}}, '"x" is not text'),
        ({"order": {"y": [0, 1]}}, "not one of the model's columns"),
        ({"order": {"grade": set(SCALE)}}, "a set has no order"),
        ({"order": "grade"}, "not a column and its levels"),
        ({"order": 'grade="a,b'}, "not a column and its levels"),
        ({"order": ORDER, "cuts": {"grade": ["other"]}}, 'lacks "other"'),
        ({"order": ORDER, "linear": "grade"}, "a line needs numbers"),
        ({"order": ORDER, "special": ORDER}, "no level"),
        ({"increasing": "grade"}, "its levels have no order"),
    ],
)
def test_a_faulty_order_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        fit(graded(60).assign(x=np.arange(60) % 2), "y", **settings)
