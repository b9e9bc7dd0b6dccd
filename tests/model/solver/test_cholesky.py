import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from binarsity_cli.model.solver.cholesky import ActiveCholesky, lower_factor


@given(st.integers(0, 10**6), st.sampled_from([0.03, 0.2, 0.9]))
def test_directions_match_a_fresh_solve_as_coordinates_come_and_go(seed, turnover):
    rng = np.random.default_rng(seed)
    root = rng.normal(size=(60, 80))
    hessian = root @ root.T
    factor = ActiveCholesky(hessian)
    for _ in range(12):
        factor.active = free = factor.active ^ (rng.random(60) < turnover)
        residual, expected = rng.normal(size=60), np.zeros(60)
        expected[free] = -np.linalg.solve(hessian[np.ix_(free, free)], residual[free])
        direction = factor.direction(residual)
        np.testing.assert_allclose(direction, expected, atol=1e-10)
        np.testing.assert_allclose(factor.product(direction), hessian @ expected, atol=1e-9)


@pytest.mark.parametrize("vanished", [0.0, -1e-18])
def test_a_curvature_that_rounding_has_left_at_or_below_zero_still_has_a_factor(vanished):
    hessian = np.array([[0.25, 1e-17], [1e-17, vanished]])
    factor = np.tril(lower_factor(hessian, hessian.diagonal()))
    np.testing.assert_allclose(factor @ factor.T, hessian, atol=1e-8)
