from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import binarsity_cli
from binarsity_cli.model.solver.lasso import ProximalNewton
from binarsity_cli.model.solver.path import Curve, Pace, ValidatedPath, pooled_loss, strength_grid
from binarsity_cli.model.solver.problem import HeldOutLoss
from binarsity_cli.model.solver.speed import Speed
from tests.problems import build, draw_columns, draw_target, scores


def folded(target, columns, fold, family="gaussian"):
    return build(columns, target, family, "centered", fold=fold, shards=2)


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    columns, score = draw_columns(rng, "plain")
    return columns, score, rng.permutation(np.arange(len(score)) % 4), rng


@pytest.mark.parametrize("family", ["gaussian", "logistic", "gamma"])
def test_held_out_targets_do_not_influence_a_folds_fit(data, family):
    columns, score, fold, rng = data
    target = draw_target(rng, family, score)
    changed = np.where(fold == 2, draw_target(rng, family, -score), target)
    solvers = [
        ProximalNewton(replace(folded(y, columns, fold, family), held_out=2)) for y in (target, changed)
    ]
    for strength in (0.1, 0.03, 0.01):
        first, second = (solver.solve(strength, 0.02).point for solver in solvers)
        assert np.array_equal(first.coefficients, second.coefficients)
        assert first.held_out.mean != second.held_out.mean


def test_the_curve_is_the_held_out_loss_of_each_folds_fit_and_stops_after_turning_up(data):
    columns, score, fold, rng = data
    target = draw_target(rng, "gaussian", score)
    problem = folded(target, columns, fold)
    parts, grid = [replace(problem, held_out=k) for k in range(4)], strength_grid(problem)
    curve = ValidatedPath([ProximalNewton(part) for part in parts], grid, threads=2).curve()
    exact = np.array(
        [
            [
                np.mean(
                    (scores(part, ProximalNewton(part).solve(strength, 1e-9), columns) - target)[fold == k]
                    ** 2
                )
                / 2
                for k, part in enumerate(parts)
            ]
            for strength in curve.strengths
        ]
    )
    assert curve.losses == pytest.approx(exact.mean(axis=1), rel=5e-3)
    assert curve.errors == pytest.approx(exact.std(axis=1, ddof=1) / 2, rel=5e-2)
    assert 0 < curve.best < len(curve.losses) - 2 < len(grid) - 2
    within = curve.losses <= curve.losses.min() + curve.errors[curve.best]
    assert (
        curve.strengths[curve.one_standard_error]
        == curve.strengths[within].max()
        > curve.strengths[curve.best]
    )


def test_the_grid_starts_where_the_first_step_enters(data):
    columns, score, fold, rng = data
    problem = folded(draw_target(rng, "logistic", score), columns, fold, "logistic")
    top = strength_grid(problem)[0]
    assert [ProximalNewton(problem).solve(top * factor, 1e-9).binarsity for factor in (1, 0.999)] == [0, 1]


@pytest.mark.parametrize("leaders", [1, 3])
def test_folds_that_catch_up_later_give_the_curve_of_folds_that_walk_together(data, leaders):
    columns, score, _, rng = data
    problem = folded(draw_target(rng, "gaussian", score), columns, np.arange(len(score)) % 8)
    curves = []
    for count in (8, leaders):
        solvers = [ProximalNewton(replace(problem, held_out=k)) for k in range(8)]
        curves.append(
            ValidatedPath(solvers, strength_grid(problem), 1, leading_folds=count, pace=Pace(1, 1e-8)).curve()
        )
    assert curves[1].losses == pytest.approx(curves[0].losses, rel=1e-6)


def test_the_walk_goes_on_past_a_strong_unpenalised_column_to_a_weak_one():
    rng = np.random.default_rng(1)
    site, dose = rng.integers(15, size=600), rng.integers(4, size=600)
    truth = 1000 * rng.normal(size=15)[site] + 3 * (dose >= 2)
    table = pd.DataFrame({"site": [f"s{at}" for at in site], "dose": dose})
    model = binarsity_cli.fit(table, truth + rng.normal(size=600), unpenalized=["site"])
    assert np.std(model.predict(table) - truth) < 0.3


@pytest.mark.parametrize("unit", [1e-180, 1.0, 1e180])
def test_the_standard_error_across_folds_follows_the_scale_of_the_loss(unit):
    means = np.array([1.0, 2.0, 4.0])
    _, error = pooled_loss([HeldOutLoss(10, 10, mean * unit, np.inf) for mean in means.tolist()])
    assert error / unit == pytest.approx(means.std(ddof=1) / np.sqrt(3))


def test_an_unknown_standard_error_is_not_zero_and_forgives_nothing():
    _, error = pooled_loss([HeldOutLoss(10, 10, 1e180, np.inf)])
    assert np.isnan(error)
    curve = Curve(np.array([3.0, 2, 1]), np.array([5.0, 4, 6]), np.full(3, error), np.arange(3.0), [])
    assert curve.one_standard_error == 1


def test_a_path_that_was_cut_short_goes_on_to_the_same_curve(data):
    columns, score, fold, rng = data
    problem = folded(draw_target(rng, "gaussian", score), columns, fold)
    direct, resumed = (
        ValidatedPath(
            [ProximalNewton(replace(problem, held_out=k)) for k in range(4)], strength_grid(problem), 1
        )
        for _ in range(2)
    )
    short, whole = resumed.curve(most_steps=2), direct.curve()
    assert short.binarsities[-2] <= 2 < short.binarsities[-1] < whole.binarsities[-1]
    assert np.array_equal(resumed.curve().losses, whole.losses)


def test_rough_fits_of_a_long_table_take_fewer_iterations_and_leave_little_of_each_lambdas_gain():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(20, 4000))
    columns = [(column.argsort().argsort() // 40, 100, 0) for column in values]
    problem = build(columns, np.sin(values[:5]).sum(axis=0) + rng.normal(size=4000), "gaussian", "centered")
    problem = replace(problem, speed=Speed(cheap_hessian=0))
    rough, certified, exact = (ProximalNewton(problem, is_rough=flag) for flag in (True, False, False))
    last, saved = problem.null, 0
    for strength in strength_grid(problem)[2:22:2]:
        fit, best = rough.solve(strength, 0.1), exact.solve(strength, 1e-9)
        at_last = last.loss + strength * problem.design.norm(last.coefficients)
        assert fit.objective - best.objective < 0.2 * (at_last - best.objective)
        last, saved = best.point, saved + certified.solve(strength, 0.1).iterations - fit.iterations
    assert saved > 0
