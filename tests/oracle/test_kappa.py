import itertools

import cvxpy as cp
import numpy as np
import pytest

from binarsity_cli.oracle.kappa import RestrictedEigenvalue
from binarsity_cli.oracle.scenario import Scenario, make_instance
from binarsity_cli.oracle.steps import Steps


def dense_steps(codes):
    steps = [column >= k for column in codes for k in range(1, column.max() + 1)]
    return np.column_stack([np.ones(codes.shape[1]), *steps])


def test_the_steps_act_as_the_dense_matrix():
    steps = make_instance(Scenario("gaussian", features=3, bins=4), 30).steps
    dense, generator = dense_steps(steps.codes), np.random.default_rng(0)
    coefficients, values = np.zeros(steps.basis.size), generator.normal(size=30)
    coefficients[steps.usable] = generator.normal(size=dense.shape[1])
    assert steps.score(coefficients) == pytest.approx(dense @ coefficients[steps.usable])
    assert steps.correlations(values)[steps.usable] == pytest.approx(
        values @ dense / 30 / np.sqrt(dense.mean(axis=0))
    )
    assert steps.gram(steps.usable) == pytest.approx(dense.T @ dense / 30)


def test_the_bracket_closes_on_the_reference_value(reference):
    case = reference["least_squares_fit"]
    steps = Steps(np.array(case["bins_zero_based"]))
    bracket = RestrictedEigenvalue(steps, steps.usable[case["K"]]).bracket()
    assert [bracket.low, bracket.high] == pytest.approx([case["kappa_sq"]] * 2, rel=1e-9)


def compatibility(dense, inside, cone):
    """The least |Z h|^2 / n with pen(h_K) = 1, by a convex program for each sign pattern."""
    scaled = dense / np.sqrt(dense.mean(axis=0) * len(dense))
    amounts, rest = cp.Variable(inside.sum(), nonneg=True), cp.Variable((~inside).sum())
    return min(
        cp.Problem(
            cp.Minimize(
                cp.sum_squares((scaled[:, inside] * (1, *signs)) @ amounts + scaled[:, ~inside] @ rest)
            ),
            [cp.sum(amounts) == 1, cp.norm1(rest) <= cone],
        ).solve(cp.CLARABEL)
        for signs in itertools.product((1, -1), repeat=inside.sum() - 1)
    )


@pytest.mark.parametrize("cone", [0.5, 1.0])
def test_with_more_steps_than_rows_the_bracket_matches_convex_programming(cone):
    instance = make_instance(Scenario("gaussian", features=105, bins=4, jumps=1), 80)
    steps, weights = instance.steps, instance.steps.basis.weight[instance.support]
    least = compatibility(dense_steps(steps.codes), np.isin(steps.usable, instance.support), cone)
    bracket = RestrictedEigenvalue(steps, instance.support, [cone]).bracket(cone)
    assert 0 < 0.7 * least * weights.min() ** 2 <= bracket.low <= 1.001 * least * weights.min() ** 2
    assert 0.999 * least * weights.min() ** 2 <= bracket.high <= 1.3 * least * np.sum(weights**2)


def test_a_copy_of_a_true_step_makes_kappa_zero():
    steps = Steps(np.array([[0, 0, 1, 1, 2, 2]] * 2))
    assert RestrictedEigenvalue(steps, steps.usable[:2], [3]).bracket().high == 0


def test_a_null_vector_in_the_cone_is_found():
    instance = make_instance(Scenario("gaussian", features=60, jumps=1), 60)
    assert RestrictedEigenvalue(instance.steps, instance.support).bracket().high > 0
    assert RestrictedEigenvalue(instance.steps, instance.support, [3]).bracket().high == 0
