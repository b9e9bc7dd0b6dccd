import numpy as np
import pytest

from binarsity_cli.kernel_quadrature.catalog import make_space
from binarsity_cli.kernel_quadrature.design import NodeDesign
from binarsity_cli.kernel_quadrature.interpolation import Interpolant
from binarsity_cli.kernel_quadrature.samplers import dpp_nodes
from tests.kernel_quadrature import exact

SPACES = [
    make_space("sobolev", order=1),
    make_space("sobolev", order=7),
    make_space("korobov", 2, order=2),
    make_space("gaussian"),
    make_space("gaussian", 2, lengthscale=5.0),
]


@pytest.mark.parametrize("space", SPACES, ids=lambda space: space.title)
def test_the_interpolant_reproduces_its_data_and_stays_within_its_bound(space):
    rng = np.random.default_rng(0)
    centres, heights = space.sample_measure(4, rng), rng.normal(size=4)
    norm = np.sqrt(heights @ space.kernel(centres, centres) @ heights)
    nodes, points = dpp_nodes(space, 40, rng), space.sample_measure(300, rng)
    data = space.kernel(nodes, centres) @ heights
    interpolant = Interpolant(NodeDesign(space, nodes), data)

    np.testing.assert_array_equal(interpolant(nodes)[0], data)
    np.testing.assert_allclose(interpolant(np.nextafter(nodes, 0.5))[0], data, atol=1e-9)
    values, bounds = interpolant(points)
    assert (np.abs(values - space.kernel(points, centres) @ heights) <= bounds * norm).all()
    assert 0.8 * norm <= interpolant.norm <= norm * (1 + 1e-9)


@pytest.mark.parametrize("x", [0.1, 3.0, 12.0, 500.0])
def test_the_bound_is_the_power_function(x):
    space, nodes, point = make_space("gaussian"), np.linspace(-4, 4, 24)[:, None], np.array([[x]])
    column = exact.gram(space, nodes, point)
    power = exact.mp.sqrt(
        1 - exact.mp.fdot(column, exact.mp.lu_solve(exact.gram(space, nodes, nodes), column))
    )
    (bound,) = Interpolant(NodeDesign(space, nodes), np.ones(24))(point)[1]
    assert power <= bound <= 1.01 * power


def test_different_values_at_one_node_are_averaged_and_noticed():
    design = NodeDesign(make_space("gaussian"), np.array([[0.0], [1.0], [-0.0]]))
    interpolant = Interpolant(design, np.array([1.0, 5.0, 2.0]))
    assert interpolant(np.array([[0.0], [1e-12]]))[0] == pytest.approx([1.5, 1.5])
    assert interpolant.conflicting
    assert not Interpolant(design, np.array([0.1, 5.0, 0.1])).conflicting
