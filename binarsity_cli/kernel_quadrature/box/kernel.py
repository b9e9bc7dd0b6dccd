"""The kernel prod_j (1 + A_j) - 1, where A_j(x, y) = sum_m c_jm P_m(x_j) P_m(y_j) over the degrees m from 1.

The P_m are orthonormal under the input's law, so the kernel's mean over either argument is zero. A `spectrum`
holds the c_jm, shape (dim, DEGREE). `features` hold the P_m at n points, shape (dim, n, DEGREE).
"""

from collections.abc import Iterator

import numpy as np

from binarsity_cli.base.arrays import EPSILON, Array, Matrix, Vector

DEGREE = 40
_DEGREES = np.arange(1, DEGREE + 1)
_BLOCK = 32
"""Rows of the kernel matrix that are built together, few enough to stay in the cache."""


def decaying_spectrum(log_gains: Vector, log_ratios: Vector, power: float) -> Matrix:
    """c_jm = g_j r_j^(m - 1) m^(-s)."""
    exponents = log_gains[:, None] + np.outer(log_ratios, _DEGREES - 1) - power * np.log(_DEGREES)
    return np.exp(np.maximum(exponents, -150))  # Subnormal numbers would slow every product.


def decay_gradient(by_log_spectrum: Matrix) -> Vector:
    """From a gradient in log c_jm to that in the arguments of `decaying_spectrum`, end to end."""
    by_power = -by_log_spectrum.sum(axis=0) @ np.log(_DEGREES)
    return np.r_[by_log_spectrum.sum(axis=1), by_log_spectrum @ (_DEGREES - 1), by_power]


def cross(spectrum: Matrix, left: Array, right: Array) -> Matrix:
    """The kernel between the points of two sets of features."""
    return _product_less_one(_factors(spectrum, left, right))


def diagonal(spectrum: Matrix, features: Array) -> Vector:
    return _product_less_one(np.einsum("jim,jim,jm->ji", features, features, spectrum))


def lower_gram(spectrum: Matrix, features: Array) -> Matrix:
    """The kernel matrix, of which only the lower triangle is to be read."""
    gram = np.zeros((features.shape[1],) * 2)
    for rows in row_blocks(len(gram)):
        gram[rows, : rows.stop] = cross(spectrum, features[:, rows], features[:, : rows.stop])
    return gram


def gram_gradient(spectrum: Matrix, features: Array, slope: Matrix) -> Matrix:
    """The gradient of sum(slope * K) in log c_jm. Of the symmetric `slope`, the lower triangle is read."""
    slope = 2 * np.tril(slope)
    slope.flat[:: len(slope) + 1] /= 2
    gradient = np.zeros_like(spectrum)
    for rows in row_blocks(len(slope)):
        left, right = features[:, rows], features[:, : rows.stop]
        factors = _factors(spectrum, left, right)
        factors += 1
        factors = _divisors(factors)
        np.divide(slope[rows, : rows.stop] * factors.prod(axis=0), factors, out=factors)
        gradient += np.einsum("jim,jim->jm", factors @ right, left)
    return gradient * spectrum


def variances(spectrum: Matrix, features: Array, coefficients: Vector) -> tuple[Vector, Vector, float]:
    """Of sum_i a_i K(x_i, .): each input's alone, in its interactions, and that of all interactions.

    Each is a'Ka over its terms of the kernel with the squared spectrum. The a_i can be huge, so the terms of
    one input are kept out of those sums, where their rounding would swamp the rest.
    """
    squared = spectrum**2
    shared, together = np.zeros(len(spectrum)), 0.0
    for rows in row_blocks(len(coefficients)):
        factors = _factors(squared, features[:, rows], features)
        # The kernel of the other inputs is built from both sides. Taking one input out of the whole kernel
        # would leave its rounding behind, which swamps the others if its factor is much larger.
        before, after = _partial_products(factors), _partial_products(factors[::-1])[::-1]
        others = before + after * (before + 1)
        shared += coefficients[rows] @ (factors * others) @ coefficients
        together += coefficients[rows] @ (factors * before).sum(axis=0) @ coefficients
    return (squared * (coefficients @ features) ** 2).sum(axis=1), shared, together


def draw_functions(spectrum: Matrix, normals: Array, features: Array) -> Matrix:
    """Random functions whose covariance is the kernel, shape (n, count).

    Each is a product of one random series for each input. `normals` has the shape (dim, DEGREE, count).
    """
    return _product_less_one(features @ (np.sqrt(spectrum)[:, :, None] * normals))


def row_blocks(count: int) -> Iterator[slice]:
    return (slice(start, start + _BLOCK) for start in range(0, count, _BLOCK))


def _factors(spectrum: Matrix, left: Array, right: Array) -> Array:
    return (left * spectrum[:, None]) @ right.transpose(0, 2, 1)


def _divisors(factors: Array) -> Array:
    """In place. Between the two values of a fair coin, 1 + A is 0 at a gain of 1."""
    if not factors.all():
        factors[factors == 0] = EPSILON
    return factors


def _partial_products(factors: Array) -> Array:
    """For each input, the product less one over those before it."""
    totals = np.zeros_like(factors)
    for axis, factor in enumerate(factors[:-1]):
        totals[axis + 1] = totals[axis] + factor * (totals[axis] + 1)
    return totals


def _product_less_one(factors: Array) -> Array:
    """Subtracting 1 from the finished product would cancel when the factors are small."""
    total = factors[0]
    for factor in factors[1:]:
        total += factor * (total + 1)
    return total
