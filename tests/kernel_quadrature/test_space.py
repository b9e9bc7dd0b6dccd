import itertools

import numpy as np
import pytest
from scipy.special import roots_hermitenorm

from binarsity_cli.base.errors import InputError
from binarsity_cli.kernel_quadrature.catalog import make_space
from tests.kernel_quadrature import exact

SPACES = [
    make_space("sobolev", order=3),
    make_space("korobov", 2, order=4),
    make_space("gaussian", lengthscale=0.7, measure_std=1.5),
    make_space("gaussian", 2, lengthscale=3.0, measure_std=2.0),
]
each_space = pytest.mark.parametrize("space", SPACES, ids=lambda space: space.title)


def fine_rule(space):
    """A classical rule for the space's measure."""
    if space.parameters["name"] == "gaussian":
        x, w = roots_hermitenorm(150)
        x = x * space.measure_std
    else:
        x, w = np.arange(64) / 64, np.ones(64)
    points = np.array(list(itertools.product(x, repeat=space.dim)))
    return points, np.prod(list(itertools.product(w / w.sum(), repeat=space.dim)), axis=1)


@each_space
def test_eigenfunctions_are_orthonormal_and_have_the_stated_integrals(space):
    points, weights = fine_rule(space)
    phi = space.eigenfunctions(points, 12)
    np.testing.assert_allclose(phi * weights @ phi.T, np.eye(12), atol=1e-9)
    np.testing.assert_allclose(space.constant_coefficients(12), phi @ weights, atol=1e-9)


@each_space
@pytest.mark.parametrize("count", [1, 6, 40, 300])
def test_features_rebuild_the_kernel_within_their_stated_tails(space, count):
    points = space.sample_measure(20, np.random.default_rng(0))
    features, tails = space.features(points, count), space.feature_tails(points, count)
    assert (
        np.abs(space.kernel(points, points) - features.T @ features) <= np.outer(tails, tails) + 1e-13
    ).all()
    assert count < 300 or tails.max() < 0.01


@pytest.mark.parametrize("order", [1, 2, 3, 7, 25, 60])
def test_periodic_kernel_matches_the_bernoulli_polynomial_to_rounding(order):
    space = make_space("sobolev", order=order)
    points = np.array([[0.0], [1e-9], [0.13], [0.5], [0.77], [1.0]])
    expected = np.array(exact.gram(space, points, points).tolist(), dtype=float)
    np.testing.assert_allclose(space.kernel(points, points), expected, rtol=0, atol=4e-15)


def test_features_survive_where_the_first_ones_underflow():
    features = make_space("gaussian", lengthscale=0.5).features(np.array([[40.0]]), 9000)
    assert features[0, 0] == 0
    assert (features**2).sum() == pytest.approx(1, rel=1e-10)


@pytest.mark.parametrize(
    "space", [make_space("korobov", 3, order=9), make_space("gaussian", 3, lengthscale=9)]
)
def test_eigenvalues_and_their_tails_match_enumeration(space):
    factor = space.factor_eigenvalues(np.arange(90))
    everything = np.sort(np.einsum("i,j,k", factor, factor, factor).ravel())[::-1]
    np.testing.assert_allclose(space.eigenvalues(200), everything[:200], rtol=1e-13)
    for k in (1, 2, 27, 28, 200):
        assert space.eigenvalue_tail(k) == pytest.approx(everything[k:].sum(), rel=1e-9, abs=0)


def test_ties_are_broken_the_same_way_for_every_count():
    space = make_space("korobov", 3)
    assert space.indices(3).tolist() == [[0, 0, 0], [1, 0, 0], [2, 0, 0]]
    for count in (5, 20, 100):
        np.testing.assert_array_equal(space.indices(count), space.indices(1000)[:count])


def test_an_unknown_space_is_refused():
    with pytest.raises(InputError, match="no space"):
        make_space("matern")
