import itertools
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from binarsity_cli.model.solver.basis import Basis, ColumnLayout
from binarsity_cli.model.solver.classes.design import ClassDesign
from binarsity_cli.model.solver.search.chains import Chains
from binarsity_cli.model.solver.search.levels import shrunk
from binarsity_cli.model.solver.search.limits import Limits
from binarsity_cli.model.solver.search.search import Search
from tests.convex import design, half_deviance, solved
from tests.problems import build, dense_ranks, draw_columns, draw_target, scores


def searched(problem, size, limits=None, ridge=0.0):
    search = Search(problem, limits or Limits(), ridge)
    for smaller in range(1, size + 1):
        search.grow(smaller)
    fit = search.finish(size, np.zeros(problem.basis.size))
    assert fit.certificate.holds
    return fit


def small_table(seed, family):
    rng = np.random.default_rng(seed)
    codes = [dense_ranks(values) for values in rng.integers(5, size=(3, 150))]
    codes[1] = np.where(rng.random(150) < 0.5, codes[0], codes[1])
    target = draw_target(rng, family, sum(rng.normal(size=5)[values] for values in codes) / 2)
    return [(values, 5, 0) for values in codes], target


def least_loss(family, steps, target):
    if family == "gaussian":
        full = np.column_stack([np.ones(len(target)), steps])
        return np.mean((full @ np.linalg.lstsq(full, target)[0] - target) ** 2) / 2
    score = (
        LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-10)
        .fit(steps, target)
        .decision_function(steps)
    )
    return np.mean(np.logaddexp(0, score) - target * score)


@pytest.mark.parametrize(("family", "size"), [("gaussian", 2), ("gaussian", 4), ("logistic", 2)])
@pytest.mark.parametrize("seed", range(6))
def test_the_search_finds_the_subset_that_enumeration_finds(family, size, seed):
    columns, target = small_table(seed, family)
    matrix = design(columns, "centered", np.ones(len(target)))[0]
    subsets = itertools.combinations(range(matrix.shape[1]), size)
    best = min(least_loss(family, matrix[:, subset], target) for subset in subsets)
    assert searched(build(columns, target, family, "centered"), size).point.loss == pytest.approx(
        best, rel=1e-6
    )


@pytest.mark.parametrize("seed", range(6))
def test_it_finds_the_best_subset_that_limits_allow(seed):
    columns, target = small_table(seed, "gaussian")
    matrix = design(columns, "centered", np.ones(len(target)))[0]

    def is_allowed(subset):
        cuts = [[index % 4 + 1 for index in subset if index // 4 == column] for column in range(3)]
        counts = [
            np.bincount(np.digitize(column[0], values)) for column, values in zip(columns, cuts, strict=True)
        ]
        return all(len(values) <= 3 and values.min() >= 0.22 * len(target) for values in counts)

    subsets = filter(is_allowed, itertools.combinations(range(12), 3))
    best = min(least_loss("gaussian", matrix[:, subset], target) for subset in subsets)
    fit = searched(build(columns, target, "gaussian", "centered"), 3, Limits(3, 0.22))
    assert fit.point.loss == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize("family", ["gaussian", "logistic", "poisson", "gamma", "tweedie"])
def test_the_chosen_steps_are_fitted_as_cvxpy_fits_them_with_weights_offsets_and_signs(family):
    rng = np.random.default_rng(2)
    columns, score = draw_columns(rng, "plain")
    columns[0], columns[1] = (columns[0][0], 6, 1), (columns[1][0], 8, -1)
    weight = rng.uniform(0.2, 3, len(score))
    offset = None if family in ("gaussian", "logistic") else np.log(rng.uniform(0.1, 2, len(score)))
    target = draw_target(rng, family, score)
    problem = build(columns, target, family, "centered", weight, offset, shards=3)
    fit = searched(problem, 6, ridge=8.0)

    matrix, _, signs = design(columns, "centered", weight)
    values = fit.point.coefficients[problem.basis.may_rise | problem.basis.may_fall][1:]
    assert np.count_nonzero(values) == fit.binarsity == 6
    assert (values * signs >= 0).all()
    jumps, level = cp.Variable(6), cp.Variable()
    fitted = matrix[:, values != 0] @ jumps + level
    loss = weight / weight.sum() @ half_deviance(family, fitted + (0 if offset is None else offset), target)
    ridge = 8 / len(target) * problem.null_curvature
    assert fit.objective == pytest.approx(
        solved(cp.Problem(cp.Minimize(loss + ridge * cp.sum_squares(jumps) / 2)))
    )
    assert scores(problem, fit, columns) == pytest.approx(fitted.value, abs=1e-3)


def zones(n_levels, effects, seed=0):
    """Levels that each have one of these effects, with little noise."""
    rng = np.random.default_rng(seed)
    level, zone = np.arange(8 * n_levels) % n_levels, rng.integers(len(effects), size=n_levels)
    target = np.array(effects)[zone[level]] + 0.05 * rng.normal(size=len(level))
    problem = build([(level, 0, 0)], target, "gaussian", "centered")
    layout = replace(problem.basis.columns[0], n_levels=n_levels)
    return problem.with_design(problem.design.with_block(Basis([layout], "centered"))), zone[level], target


def test_among_very_many_levels_the_cuts_fall_exactly_between_the_planted_zones():
    problem, zone, target = zones(700, [0.0, 1.0, 3.0])
    within_zones = sum(np.var(target[zone == own]) * np.mean(zone == own) for own in range(3))
    assert searched(problem, 2).point.loss == pytest.approx(within_zones / 2, rel=1e-6)


def test_a_restarted_search_goes_on_as_one_that_never_went_further():
    problem, _, _ = zones(60, [0.0, 1.0, 3.0, 7.0, 12.0])
    direct, restarted = Search(problem, Limits(), 4.0), Search(problem, Limits(), 4.0)
    direct.grow(1)
    start = restarted.grow(1)
    for size in (3, 9, 20):
        restarted.grow(size)
    restarted.restart(start, 4.0, 0.0)
    assert restarted.grow(3).effects[0].per_bin == pytest.approx(direct.grow(3).effects[0].per_bin)


def three_classes(codes, scores, rng):
    target = (scores + rng.gumbel(size=scores.shape)).argmax(axis=0).astype(float)
    problem = build([(column, column.max() + 1, 0) for column in codes], target, "multinomial", "centered")
    return replace(problem, design=ClassDesign(problem.design, 3)), target


def test_with_classes_a_step_must_lower_the_deviance_by_its_price():
    rng = np.random.default_rng(0)
    codes = rng.integers(4, size=(3, 400))
    problem, target = three_classes(
        codes, np.array([2 * (codes[0] >= 2), 2 * (codes[1] >= 1), 0 * codes[2]]), rng
    )
    steps = np.array([column >= cut for column in codes for cut in (1, 2, 3)], float).T

    def deviance(chosen):
        peer = LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-10).fit(steps[:, chosen], target)
        return 2 * log_loss(target, peer.predict_proba(steps[:, chosen]), normalize=False)

    assert (
        deviance([1, 3]) - deviance(list(range(9)))
        < 20
        < min(deviance([1]), deviance([3])) - deviance([1, 3])
    )
    assert searched(problem, 5).binarsity == 5
    assert 800 * searched(problem, 5, Limits(min_deviance=20)).point.loss == pytest.approx(deviance([1, 3]))


def test_with_classes_a_cut_moves_to_a_rounder_one_that_fits_about_as_well():
    rng = np.random.default_rng(1)
    codes = np.repeat([0, 1, 2], [150, 1, 150])[None]
    problem, _ = three_classes(codes, np.array([codes[0] > 0, 0 * codes[0], codes[0] == 0]), rng)
    for digits, round_cut in (([0, 0, 1, 3], 2), ([0, 0, 3, 1], 3)):
        point = Search(problem, Limits(), 4.0).finish(1, np.array(digits)).point
        assert np.flatnonzero(point.design.is_used(point.coefficients)).tolist() == [0, round_cut]


def test_levels_are_shrunk_as_bayes_rule_says_and_an_outlier_is_spared():
    rng = np.random.default_rng(0)
    variances = rng.choice([0.5, 4.0], 20_000)
    estimates = 3 + rng.normal(size=20_000) + rng.normal(size=20_000) * np.sqrt(variances)
    estimates[0], variances[:2] = 30, (4, np.inf)
    means = shrunk(estimates, variances, np.arange(20_000) == 0)
    assert means[1:] == pytest.approx(3 + (estimates[1:] - 3) / (1 + variances[1:]), abs=0.15)
    assert means[0] > 29


def test_contrasts_of_ordered_levels_give_their_centred_effects():
    steps = Basis([ColumnLayout(np.array([10.0, 20, 30, 40]), 0, n_levels=4)], "centered")
    chains = Chains(steps, np.array([0, 3, 1, 4, 2]))
    # In the order third, first, fourth, second, the jumps 1, 2 and 4 give these effects.
    effects = np.array([1, 7, 0, 3])
    contrasts = chains.contrasts(np.arange(1, 5), free=np.arange(2, 5))
    assert contrasts @ [1, 2, 4] == pytest.approx(effects - np.average(effects, weights=[10, 20, 30, 40]))
