from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import binarsity_cli
from binarsity_cli.model.solver import path
from binarsity_cli.model.solver.hessian import MAX_ACTIVE
from binarsity_cli.model.solver.lasso import CheaperCurvature, ProximalNewton
from binarsity_cli.model.solver.quasi_newton.curvature import QuasiNewton
from binarsity_cli.model.solver.speed import Speed
from binarsity_cli.model.training import tuning
from tests.convex import minimum
from tests.problems import build, draw_columns, draw_target


@pytest.mark.parametrize(
    ("family", "shape"), [("gaussian", "duplicates"), ("logistic", "tied"), ("poisson", "mixed")]
)
def test_quasi_newton_steps_alone_reach_the_minimum_of_cvxpy(family, shape):
    rng = np.random.default_rng(1)
    columns, score = draw_columns(rng, shape)
    columns[2], weight = (*columns[2][:2], -1), rng.uniform(0.2, 3, len(score))
    target = draw_target(rng, family, score)
    problem = build(columns, target, family, "centered", weight, shards=2)
    fit = ProximalNewton(problem, curvature=QuasiNewton(problem, problem.null)).solve(0.01, 1e-9)
    assert fit.certificate.holds
    expected = minimum(columns, target, family, "centered", 0.01, weight)[0]
    assert fit.objective == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("cheap", [-1, np.inf])
def test_an_effect_is_never_split_between_a_step_and_its_copy_or_complement(cheap):
    rng = np.random.default_rng(2)
    columns, score = draw_columns(rng, "plain")
    is_high, coin = (columns[0][0] >= 4).astype(int), rng.integers(2, size=len(score))
    columns += [(1 - is_high, 2, 0), (coin, 0, 0)]
    problem = build(columns, draw_target(rng, "logistic", score + 2 * coin - 1), "logistic", "centered")
    solver = ProximalNewton(replace(problem, speed=Speed(cheap_hessian=cheap)))
    for strength in np.geomspace(0.1, 0.005, 12):
        coefficients = solver.solve(strength, 0.05).point.coefficients
        assert np.count_nonzero(coefficients[[5, -3]]) <= 1
        assert np.count_nonzero(coefficients[-2:]) <= 1
    assert coefficients[-2:].any()


def test_more_levels_than_a_full_hessian_takes_are_each_shrunk_as_the_closed_form_says():
    rng = np.random.default_rng(3)
    level = np.repeat(np.arange(count := MAX_ACTIVE + 1000), 2)
    target = 3 * rng.normal(size=count)[level] + rng.normal(size=len(level))
    table = pd.DataFrame({"shop": [f"s{at}" for at in level]})
    with pytest.warns(UserWarning, match="handful"):
        model = binarsity_cli.fit(table, target, strength=0.002)
    means, fitted = target.reshape(-1, 2).mean(axis=1), model.predict(table)[::2]
    values, counts = np.unique(fitted, return_counts=True)
    gap, threshold = means - values[counts.argmax()], 0.002 * np.sqrt(count - 1)
    assert means - fitted == pytest.approx(np.clip(gap, -threshold, threshold), abs=1e-7)
    assert fitted.mean() == pytest.approx(target.mean())
    assert len(values) > MAX_ACTIVE


def test_a_model_with_too_many_levels_for_rules_stays_whole_and_says_so(monkeypatch):
    rng = np.random.default_rng(4)
    level = rng.integers(40, size=400)
    table = pd.DataFrame({"shop": [f"s{at}" for at in level], "x": rng.integers(3, size=400)})
    target = rng.normal(size=40)[level] + 0.3 * rng.normal(size=400)
    additive = binarsity_cli.fit(table, target).predict(table)
    for module in (path, tuning):
        monkeypatch.setattr(module, "MOST_STEPS", 10)
    with pytest.warns(UserWarning, match="no rules were tried"):
        assert binarsity_cli.fit(table, target, depth=2).predict(table) == pytest.approx(additive)


def test_a_quasi_newton_step_past_the_limit_does_not_refuse_a_solution_within_it():
    rng = np.random.default_rng(5)
    columns, score = draw_columns(rng, "wide")
    problem = build(columns, draw_target(rng, "gaussian", score), "gaussian", "centered")
    expected = ProximalNewton(problem).solve(0.02, 1e-9).objective
    problem = replace(problem, speed=Speed(cheap_hessian=-1))
    solver = ProximalNewton(problem, curvature=CheaperCurvature(problem, max_active=30))
    assert solver.solve(0.02, 1e-9).objective == pytest.approx(expected)
