import numpy as np
import pytest
from scipy.special import eval_hermite, factorial, kolmogorov

from binarsity_cli.kernel_quadrature.catalog import make_space
from binarsity_cli.kernel_quadrature.hermite import sample_squared_hermite
from binarsity_cli.kernel_quadrature.samplers import chain_rule_nodes, dpp_nodes, grid_nodes

DRAWS = 1000
CASES = {
    "sobolev, odd k": (make_space("sobolev"), 5, dpp_nodes),
    "sobolev, even k": (make_space("sobolev"), 4, dpp_nodes),
    "korobov": (make_space("korobov", 2), 6, dpp_nodes),
    "gaussian ensemble": (make_space("gaussian", lengthscale=0.5, measure_std=2.0), 5, dpp_nodes),
    "gaussian chain rule": (make_space("gaussian"), 3, chain_rule_nodes),
    "gaussian plane": (make_space("gaussian", 2), 4, dpp_nodes),
}


def mesh(space):
    """Midpoints of small cells, and the measure of each."""
    cells = 400 if space.dim == 1 else 40
    axis = (np.arange(cells) + 0.5) / cells
    mass = np.ones(cells)
    if space.parameters["name"] == "gaussian":
        mass = np.exp(-((14 * axis - 7) ** 2) / 2)
        axis = (14 * axis - 7) * space.measure_std
    picks = np.indices([cells] * space.dim).reshape(space.dim, -1).T
    return axis[picks], (mass / mass.sum())[picks].prod(axis=1)


def z_scores(space, k, draws):
    """Sums over nodes and over pairs, against the integrals of K(x,x) and K(x,x)K(y,y) - K(x,y)^2."""
    points, mass = mesh(space)
    phi = space.eigenfunctions(points, k) * np.sqrt(mass)
    kernel = phi.T @ phi
    density = np.diag(kernel)

    def probes(x):
        return np.vstack([np.cos(w * np.pi * axis + 0.3) for axis in x.T for w in (0.3, 1, 2, 4, 8)][:8])

    def nearness(x):
        return (space.kernel(x, x) / space.trace) ** 2

    singles = np.array([probes(x).sum(axis=1) for x in draws]) - probes(points) @ density
    pairs = np.array([nearness(x).sum() - k for x in draws])
    pairs -= (nearness(points) * (np.outer(density, density) - kernel**2)).sum()
    return [np.abs(gap.mean(axis=0) / gap.std(axis=0)).max() * len(draws) ** 0.5 for gap in (singles, pairs)]


@pytest.mark.parametrize("case", CASES)
def test_nodes_have_the_dpp_density_and_repulsion_and_independent_draws_do_not(case):
    space, k, sampler = CASES[case]
    rng = np.random.default_rng(1)
    draws = np.array([sampler(space, k, rng) for _ in range(DRAWS)])
    assert max(z_scores(space, k, draws)) < 4

    same_density_no_repulsion = rng.permutation(draws.reshape(-1, space.dim)).reshape(draws.shape)
    assert z_scores(space, k, same_density_no_repulsion)[1] > 6
    if case != "sobolev, odd k":  # whose density is uniform
        from_the_measure = space.sample_measure(DRAWS * k, rng).reshape(draws.shape)
        assert z_scores(space, k, from_the_measure)[0] > 6


def test_a_draw_that_takes_several_batches_is_as_rigid_as_the_unitary_ensemble():
    # For the circular unitary ensemble, E |sum of exp(2 pi i j x)|^2 = min(j, k). Independent nodes give k.
    rng = np.random.default_rng(2)
    draws = np.array([dpp_nodes(make_space("sobolev"), 41, rng)[:, 0] for _ in range(200)])
    for j in (1, 5, 20, 60):
        power = np.abs(np.exp(2j * np.pi * j * draws).sum(axis=1)) ** 2
        assert power.mean() == pytest.approx(min(j, 41), rel=0.25)


@pytest.mark.parametrize("degree", [0, 1, 12])
def test_squared_hermite_draws_follow_their_distribution_function(degree):
    drawn = np.sort(sample_squared_hermite(np.full(20_000, degree), np.random.default_rng(3)))
    y, step = np.linspace(-10, 10, 20_001, retstep=True)
    density = eval_hermite(degree, y) ** 2 * np.exp(-(y**2)) / (2**degree * factorial(degree) * np.pi**0.5)
    distance = np.abs(np.searchsorted(drawn, y + step / 2) / len(drawn) - np.cumsum(density) * step).max()
    assert kolmogorov(distance * len(drawn) ** 0.5) > 0.001


def test_the_gaussian_grid_is_tensor_gauss_hermite():
    nodes = grid_nodes(make_space("gaussian", 2, measure_std=2.0), 9)
    axis = [-2 * 3**0.5, 0, 2 * 3**0.5]
    np.testing.assert_allclose(nodes, [[x, y] for x in axis for y in axis], atol=1e-14)
