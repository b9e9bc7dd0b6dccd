import numpy as np
import pytest

from binarsity_cli.kernel_quadrature.catalog import make_space
from binarsity_cli.kernel_quadrature.design import NodeDesign
from binarsity_cli.kernel_quadrature.samplers import dpp_nodes, grid_nodes
from binarsity_cli.kernel_quadrature.supremum import supremum_error


@pytest.mark.parametrize("space", [make_space("korobov", 2, order=3), make_space("gaussian", 2)])
def test_the_supremum_is_the_top_eigenvalue_of_the_dense_error_matrix(space):
    nodes = dpp_nodes(space, 12, np.random.default_rng(0))
    sigma = space.eigenvalues(400)
    means = sigma[:, None] * space.eigenfunctions(nodes, 400)
    top = np.linalg.eigvalsh(np.diag(sigma) - means @ np.linalg.solve(space.kernel(nodes, nodes), means.T))[
        -1
    ]
    found = supremum_error(NodeDesign(space, nodes))
    assert found.value == pytest.approx(top, rel=1e-6)
    assert sigma[12] <= top <= found.upper


@pytest.mark.parametrize("order", [2, 8, 30])
def test_on_a_grid_the_supremum_is_the_aliased_frequency(order):
    # sin(2 pi 10 x) vanishes on the grid of 20 nodes, and no other g does worse.
    space = make_space("sobolev", order=order)
    found = supremum_error(NodeDesign(space, grid_nodes(space, 20)))
    assert found.upper >= 10.0 ** (-2 * order)
    assert found.resolved == (order < 30)
    assert not found.resolved or found.value == pytest.approx(10.0 ** (-2 * order), rel=1e-6, abs=0)
