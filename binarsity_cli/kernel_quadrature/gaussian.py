"""The kernel exp(-|x - y|^2 / (2 lengthscale^2)) on R^d with the measure N(0, measure_std^2 I).

In units of measure_std, with a = 1/4, b = 1 / (2 lengthscale^2), c = sqrt(a^2 + 2ab) and q = b / (a + b + c),
a factor has sigma_m = (1 - q) q^m and phi_m = (c/a)^(1/4) exp(-(c - a) x^2) H_m(sqrt(2c) x) / sqrt(2^m m!).
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import roots_hermitenorm

from binarsity_cli.base.arrays import EPSILON, Array, Indices
from binarsity_cli.kernel_quadrature.hermite import hermite_table, sample_squared_hermite
from binarsity_cli.kernel_quadrature.space import Space

_A = 0.25


@dataclass(frozen=True)
class GaussianSpace(Space):
    lengthscale: float
    measure_std: float

    constant_is_first = False
    combine_levels = np.add

    @property
    def _b(self) -> float:
        return (self.measure_std / self.lengthscale) ** 2 / 2

    @property
    def _c(self) -> float:
        return math.sqrt(_A**2 + 2 * _A * self._b)

    @property
    def decay(self) -> float:
        """q, the ratio of a factor's successive eigenvalues."""
        return self._b / (_A + self._b + self._c)

    @property
    def _first_eigenvalue(self) -> float:
        return (_A + self._c) / (_A + self._b + self._c)

    @property
    def hermite_unit(self) -> float:
        """The length in x of one unit of the Hermite functions' argument."""
        return self.measure_std / math.sqrt(2 * self._c)

    @property
    def parameters(self) -> dict[str, object]:
        return {
            "name": "gaussian",
            "dim": self.dim,
            "lengthscale": self.lengthscale,
            "measure_std": self.measure_std,
        }

    @property
    def title(self) -> str:
        where = "R" if self.dim == 1 else f"R^{self.dim}"
        return (
            f"Gaussian space on {where}, lengthscale {self.lengthscale:g}, measure std {self.measure_std:g}"
        )

    @property
    def domain(self) -> tuple[float, float]:
        # Far enough for any use, and near enough that no square or product overflows.
        return -1e50 * self.measure_std, 1e50 * self.measure_std

    def factor_levels(self, size: int) -> Array:
        return np.arange(size, dtype=np.float64)

    def factor_eigenvalues(self, index: Indices) -> Array:
        return self._first_eigenvalue * self.factor_tails(index)

    def factor_tails(self, count: Indices) -> Array:
        return np.power(self.decay, count)

    def factor_functions(self, x: Array, size: int, scaled: bool) -> Array:
        c_minus_a = 2 * _A * self._b / (self._c + _A)
        log_start = math.log(self._c / _A) / 4 - c_minus_a * (x / self.measure_std) ** 2
        if scaled:
            log_start += math.log(self._first_eigenvalue) / 2
        return hermite_table(x / self.hermite_unit, size, log_start, math.sqrt(self.decay) if scaled else 1.0)

    def kernel(self, left: Array, right: Array) -> Array:
        distance = np.zeros((len(left), len(right)))
        for x, y in zip(left.T, right.T, strict=True):
            distance += ((x[:, None] - y) / self.lengthscale) ** 2
        return np.exp(-distance / 2)

    def separation(self, left: Array, right: Array) -> Array:
        return np.abs(left - right) / min(self.lengthscale, self.measure_std)

    def mean_element(self, points: Array) -> Array:
        width = math.hypot(self.lengthscale, self.measure_std)
        return (self.lengthscale / width) ** self.dim * np.exp(-((points / width) ** 2).sum(axis=1) / 2)

    @property
    def mean_norm_squared(self) -> float:
        return (1 + 4 * self._b) ** (-self.dim / 2)

    def constant_coefficients(self, count: int) -> Array:
        indices = self.indices(count)
        factor = np.zeros(indices.max() + 1)
        even = np.arange(2, len(factor), 2)
        first = (self._c / _A) ** 0.25 * math.sqrt(2 * _A / (_A + self._c))
        factor[::2] = np.cumprod(np.append(first, self.decay * np.sqrt((even - 1) / even)))
        return factor[indices].prod(axis=1)

    def feature_tails(self, points: Array, count: int) -> Array:
        # For q <= t < 1 the terms of degree n or more sum to at most (q/t)^n times the series with t in
        # place of q, which Mehler's formula sums. Take the best of a range of t.
        degree = int(self.indices(count + 1)[-1].sum())
        t = self.decay ** np.geomspace(1e-3, 1, 40)[:, None]
        per_axis = math.log(self._first_eigenvalue * math.sqrt(self._c / _A)) - np.log1p(-(t**2)) / 2
        per_radius = 2 * (_A - self._c * (1 - t) / (1 + t))
        log_bound = degree * np.log(self.decay / t) + self.dim * per_axis + per_radius * self._radii(points)
        # Rounding hides the sign of `per_radius` at t = q, where the bound is exactly 1.
        return np.exp(log_bound[:-1].min(axis=0, initial=0.0) / 2)

    def feature_rounding(self, points: Array) -> Array:
        return np.minimum(4 * EPSILON * (self.dim + self._c * (self.dim + self._radii(points))), 2.0)

    def _radii(self, points: Array) -> Array:
        """Squared distances from the origin, in units of measure_std."""
        return ((points / self.measure_std) ** 2).sum(axis=1)

    def sample_measure(self, count: int, rng: np.random.Generator) -> Array:
        return rng.normal(0, self.measure_std, (count, self.dim))

    def sample_squared_factors(self, index: Indices, rng: np.random.Generator) -> Array:
        return self.hermite_unit * sample_squared_hermite(index, rng)

    def axis_grid(self, size: int) -> Array:
        return self.measure_std * roots_hermitenorm(size)[0]
