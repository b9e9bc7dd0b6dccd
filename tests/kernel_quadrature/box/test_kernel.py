import numpy as np
import pytest
from numpy.polynomial import hermite_e, legendre
from scipy.optimize import approx_fprime

from binarsity_cli.kernel_quadrature.box import kernel
from binarsity_cli.kernel_quadrature.box.inputs import parse_box
from binarsity_cli.kernel_quadrature.box.likelihood import deviance
from binarsity_cli.kernel_quadrature.box.placement import independent_nodes
from binarsity_cli.kernel_quadrature.box.system import System

BOX = parse_box(["a=2:5", "b=log:1:1000", "c=normal:10:2"])
SPECTRUM = kernel.decaying_spectrum(np.array([0.0, -1, -2]), np.array([-0.1, -0.5, -0.3]), 1.5)


def features(count, seed=0):
    return BOX.features(independent_nodes(BOX, count, np.random.default_rng(seed)))


def test_the_polynomials_are_orthonormal_under_each_law_by_gauss_rules():
    (x, w), (z, v) = legendre.leggauss(41), hermite_e.hermegauss(41)
    points = np.column_stack([3.5 + 1.5 * x, 1000 ** ((x + 1) / 2), 10 + 2 * z])
    for table, weights in zip(BOX.features(points), (w / 2, w / 2, v / v.sum()), strict=True):
        whole = np.column_stack([np.ones(41), table])
        assert whole.T * weights @ whole == pytest.approx(np.eye(41), abs=1e-10)


def test_the_kernels_mean_is_zero_by_gauss_legendre():
    box, (x, w) = parse_box(["a=-1:1", "b=-1:1"]), legendre.leggauss(21)
    grid = np.stack(np.meshgrid(x, x), axis=-1).reshape(-1, 2)
    rows = kernel.cross(SPECTRUM[:2], box.features(np.array([[1, -1], [0.3, 0.6]])), box.features(grid))
    assert np.abs(rows).max() > 1
    assert rows @ np.outer(w, w).ravel() / 4 == pytest.approx(0, abs=1e-13)


def test_the_kernel_is_the_product_less_one_and_does_not_cancel_when_small():
    at = features(40)
    factors = np.einsum("jam,jbm,jm->jab", at, at, SPECTRUM)
    naive = (1 + factors).prod(axis=0) - 1
    assert np.tril(kernel.lower_gram(SPECTRUM, at)) == pytest.approx(np.tril(naive))
    assert kernel.diagonal(SPECTRUM, at) == pytest.approx(naive.diagonal())
    assert kernel.cross(1e-20 * SPECTRUM, at, at) * 1e20 == pytest.approx(factors.sum(axis=0))


def test_the_variances_are_those_of_the_expanded_coefficients():
    at, coefficients = features(40), np.random.default_rng(1).normal(size=40)
    terms = np.concatenate([np.ones((3, 40, 1)), at * SPECTRUM[:, None]], axis=2)
    squares = np.einsum("i,ia,ib,ic->abc", coefficients, *terms, optimize=True) ** 2
    alone, shared, together = kernel.variances(SPECTRUM, at, coefficients)
    assert alone + shared == pytest.approx([squares[1:].sum(), squares[:, 1:].sum(), squares[..., 1:].sum()])
    assert alone[0] == pytest.approx(squares[1:, 0, 0].sum())
    assert alone.sum() + together == pytest.approx(squares.sum() - squares[0, 0, 0])


def test_the_likelihoods_gradient_matches_differences():
    at, values = features(40), np.random.default_rng(1).normal(size=40)
    parameters = np.array([-1, 0.5, -3, -0.2, -1, -0.6, 1.5, -2])
    differences = approx_fprime(parameters, lambda moved: deviance(moved, at, values)[0], 1e-6)
    assert deviance(parameters, at, values)[1] == pytest.approx(differences, abs=1e-5)


def test_leaving_one_out_in_closed_form_equals_fitting_without_it():
    at, values = features(12), np.random.default_rng(1).normal(size=12)
    whole, rest = System(at, SPECTRUM, 0.01), System(at[:, 1:], SPECTRUM, 0.01)
    cross, variance = rest.predict(at[:, :1])
    mean = rest.weights @ values[1:]
    miss = values[0] - mean - cross[0] @ rest.coefficients(values[1:])
    assert whole.left_out_variances[0] == pytest.approx(variance[0])
    assert whole.coefficients(values)[0] * variance[0] == pytest.approx(miss)
    assert whole.weights @ values - mean == pytest.approx(whole.weights[0] * miss)
