from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from binarsity_cli.model.families import family_named
from binarsity_cli.model.solver.dense import chain_problem
from binarsity_cli.model.solver.hessian import SummedHessian
from binarsity_cli.model.solver.lasso import ProximalNewton
from binarsity_cli.model.solver.path import warm_start
from binarsity_cli.model.solver.speed import Speed
from tests.convex import design, minimum
from tests.policies import TARGETS
from tests.problems import build, dense_ranks, draw_columns, draw_target, scores


def solve(problem, strength):
    fit = ProximalNewton(problem, warm_start(problem, strength)).solve(strength, 1e-9)
    assert fit.certificate.holds
    return fit


@pytest.mark.parametrize("shape", ["plain", "tied", "duplicates", "wide", "mixed"])
@pytest.mark.parametrize("penalty", ["centered", "btv"])
@pytest.mark.parametrize("family", ["gaussian", "logistic"])
def test_objective_and_scores_match_cvxpy(family, penalty, shape):
    rng = np.random.default_rng(1)
    columns, score = draw_columns(rng, shape, penalty)
    target = draw_target(rng, family, score)
    problem = build(columns, target, family, penalty)
    for strength in (0.05, 0.004):
        fit = solve(problem, strength)
        objective, fitted = minimum(columns, target, family, penalty, strength)
        assert fit.objective == pytest.approx(objective, rel=1e-6)
        assert scores(problem, fit, columns) == pytest.approx(fitted, abs=5e-3)


@pytest.mark.parametrize("penalty", ["centered", "btv"])
@pytest.mark.parametrize("family", list(TARGETS))
def test_weights_exposure_and_constraints_match_cvxpy(family, penalty):
    rng = np.random.default_rng(2)
    columns, score = draw_columns(rng, "mixed", penalty)
    columns[0], columns[2] = (*columns[0][:2], 1), (*columns[2][:2], -1)
    weight = rng.uniform(0.2, 3, len(score))
    offset = None if family in ("gaussian", "logistic") else np.log(rng.uniform(0.1, 2, len(score)))
    target = draw_target(rng, family, score + 0.4 * columns[2][0] - 1)
    fit = solve(build(columns, target, family, penalty, weight, offset, shards=3, power=1.3), 0.01)
    arguments = target, family, penalty, 0.01, weight, 0 if offset is None else offset, 1.3
    assert fit.objective == pytest.approx(minimum(columns, *arguments)[0], rel=1e-6)
    assert fit.objective > 1.001 * minimum([(*column[:2], 0) for column in columns], *arguments)[0]


def test_reference_least_squares_fit(reference):
    case = reference["least_squares_fit"]
    codes = np.array(case["bins_zero_based"])
    problem = chain_problem(codes, np.array(case["y"]), family_named("gaussian"), "btv")
    fit = solve(problem, case["lam"])
    assert fit.objective == pytest.approx(case["objective"], rel=1e-6)
    assert fit.point.coefficients[[0, 2, 3, 5, 6]] == pytest.approx(case["merged_z"], abs=1e-6)
    assert scores(problem, fit, [(column,) for column in codes]) == pytest.approx(case["fitted"], abs=1e-6)
    assert fit.binarsity == len(case["K"])


@given(
    st.integers(0, 10**6),
    st.integers(4, 40),
    st.integers(1, 30),
    st.sampled_from(["gaussian", "logistic", "poisson"]),
    st.sampled_from(["centered", "btv"]),
    st.sampled_from([0.3, 1e-2, 1e-4]),
)
def test_optimality_conditions_hold_on_explicit_columns(seed, n_rows, n_columns, family, penalty, strength):
    rng = np.random.default_rng(seed)
    codes = [dense_ranks(rng.integers(rng.integers(2, 9), size=n_rows)) for _ in range(n_columns)]
    columns = [(column, column.max() + 1, 0) for column in codes]
    target = draw_target(rng, family, codes[0] - 1.0)
    target[:2] = 0, 1
    problem = build(columns, target, family, penalty)
    fit = solve(problem, strength)
    matrix, scale, _ = design(columns, penalty, np.ones(n_rows))
    score = scores(problem, fit, columns)
    mean = {"gaussian": score, "logistic": (1 + np.tanh(score / 2)) / 2, "poisson": np.exp(score)}[family]
    assert np.all(np.abs(matrix.T @ (mean - target)) / n_rows <= strength * scale * (1 + 1e-6))
    # With the dual feasible, this equality closes the duality gap.
    penalty_paid = strength * problem.basis.norm(fit.point.coefficients)
    assert (target - mean) @ score / n_rows == pytest.approx(penalty_paid, rel=1e-6, abs=1e-9)


@pytest.mark.parametrize("strength", [1e-3, 1e-8, 0.0])
def test_separable_classes_fit_without_overflow(strength):
    codes = np.repeat(np.arange(10), 5)
    columns, target = [(codes, 10, 0)], (codes >= 5).astype(float)
    problem = build(columns, target, "logistic", "centered")
    fitted = scores(problem, solve(problem, strength), columns)
    # One jump with weight lambda / 2 balances a share of errors of lambda in each half.
    assert 1 / (1 + np.exp(np.abs(fitted))) == pytest.approx(np.full(50, strength), rel=1e-6, abs=1e-12)
    assert np.array_equal(fitted > 0, target == 1)


@pytest.mark.parametrize(("scale", "shift"), [(1e80, 0), (1e-80, 0), (1, 1e9)])
def test_least_squares_follows_the_scale_and_origin_of_the_target(scale, shift):
    rng = np.random.default_rng(3)
    columns, score = draw_columns(rng, "plain")
    target = draw_target(rng, "gaussian", score)
    plain, moved = (build(columns, y, "gaussian", "centered") for y in (target, scale * target + shift))
    moved_scores = scores(moved, solve(moved, 0.02 * scale), columns)
    assert (moved_scores - shift) / scale == pytest.approx(
        scores(plain, solve(plain, 0.02), columns), abs=1e-4
    )


@pytest.mark.parametrize("family", ["gaussian", "logistic"])
def test_a_sampled_hessian_reaches_the_same_minimum_despite_rare_bins_and_near_copies(family):
    rng = np.random.default_rng(4)
    columns, score = draw_columns(rng, "long")
    rare, near_copy = np.zeros(len(score), int), columns[0][0].copy()
    rare[:6], near_copy[6:12] = [1, 1, 1, 2, 2, 2], 0
    columns += [(rare, 0, 0), (near_copy, 12, 0)]
    target = draw_target(rng, family, score + 4 * (rare == 1) + 3 * (near_copy != columns[0][0]))
    exact = solve(build(columns, target, family, "centered"), 1e-4)
    problem = build(columns, target, family, "centered", shards=2)
    problem = replace(problem, speed=Speed(hessian_samples=(500, 2900), cheap_hessian=np.inf))
    assert SummedHessian(problem).hessian(problem.null, np.arange(3)).sample_size == 500
    assert solve(problem, 1e-4).objective == pytest.approx(exact.objective, rel=1e-10)


def test_the_iteration_limit_is_reported_by_the_certificate():
    rng = np.random.default_rng(5)
    columns, score = draw_columns(rng, "plain")
    problem = build(columns, draw_target(rng, "logistic", score), "logistic", "centered")
    assert not ProximalNewton(problem, max_iterations=1).solve(0.001, 1e-9).certificate.holds


def test_a_nearly_perfect_fit_converges_although_its_loss_is_mostly_rounding():
    columns, target = [(np.array([1, 0]), 2, 0)] * 2, np.array([4.0, 8.0])
    problem = build(columns, target, "poisson", "btv")
    assert np.exp(scores(problem, solve(problem, 1e-4), columns)) == pytest.approx(target, abs=1e-3)


def test_a_long_table_without_a_usable_column_gets_the_best_constant():
    target = np.arange(70_000) % 4.0
    problem = chain_problem(
        np.zeros((0, len(target)), np.uint8), target, family_named("gaussian"), "centered"
    )
    assert ProximalNewton(problem).solve(0.1, 1e-9).point.coefficients == pytest.approx([1.5])
