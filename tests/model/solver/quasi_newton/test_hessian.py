import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from binarsity_cli.model.solver.quasi_newton.hessian import CompactBfgs, StepBridges


@given(st.integers(0, 10**6), st.integers(0, 4))
def test_products_and_directions_match_explicit_bfgs_updates_of_the_steps_covariance(seed, n_moves):
    rng = np.random.default_rng(seed)
    chain, above, below, matrix = [], [], [], np.zeros((12, 12))
    for number, (start, stop) in enumerate([(0, 5), (5, 6), (6, 7), (7, 12)]):
        mass = rng.uniform(0.1, 2, stop - start + 1)
        steps = np.arange(len(mass)) > np.arange(stop - start)[:, None]
        matrix[start:stop, start:stop] = mass.sum() * np.cov(steps, aweights=mass, bias=True)
        chain, above, below = (
            [*chain, *[number] * len(steps)],
            [*above, *steps @ mass],
            [*below, *~steps @ mass],
        )
    root, moves, alone = rng.normal(size=(12, 30)), rng.normal(size=(n_moves, 12)), matrix
    changes = moves @ root @ root.T
    for move, change in zip(moves, changes + 1e-4 * moves @ alone, strict=True):
        push = matrix @ move
        matrix = matrix - np.outer(push, push) / (move @ push) + np.outer(change, change) / (move @ change)
    hessian = CompactBfgs(StepBridges(*map(np.array, (chain, above, below))), moves, changes)
    values, free = rng.normal(size=12), np.sort(rng.choice(12, rng.integers(1, 13), replace=False))
    np.testing.assert_allclose(hessian.product(values), matrix @ values, atol=1e-9)
    expected = -np.linalg.solve(matrix[np.ix_(free, free)], values[free])
    np.testing.assert_allclose(hessian.direction(free, values), expected, atol=1e-9)
