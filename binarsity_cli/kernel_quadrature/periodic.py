"""The Korobov space on [0,1]^d with the uniform measure; in one dimension, the periodic Sobolev space.

A factor's eigenfunctions are 1, sqrt2 cos(2 pi x), sqrt2 sin(2 pi x), sqrt2 cos(4 pi x), ..., and frequency j
has the eigenvalue j^(-2 order).
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import zeta

from binarsity_cli.base.arrays import EPSILON, Array, Indices
from binarsity_cli.kernel_quadrature.space import Space


@dataclass(frozen=True)
class PeriodicSpace(Space):
    order: int

    constant_is_first = True
    combine_levels = np.multiply

    @property
    def parameters(self) -> dict[str, object]:
        return {"name": "sobolev" if self.dim == 1 else "korobov", "dim": self.dim, "order": self.order}

    @property
    def title(self) -> str:
        if self.dim == 1:
            return f"Periodic Sobolev space of order {self.order} on [0,1]"
        return f"Korobov space of order {self.order} on [0,1]^{self.dim}"

    @property
    def domain(self) -> tuple[float, float]:
        return 0.0, 1.0

    def canonical(self, points: Array) -> Array:
        return points % 1.0

    def factor_levels(self, size: int) -> Array:
        return np.maximum(_frequency(np.arange(size)), 1.0)

    def factor_eigenvalues(self, index: Indices) -> Array:
        return np.maximum(_frequency(index), 1.0) ** (-2.0 * self.order)

    def factor_tails(self, count: Indices) -> Array:
        cosines = zeta(2 * self.order, count // 2 + 1)
        sines = zeta(2 * self.order, np.maximum(_frequency(count), 1))
        return cosines + sines + (count == 0)

    def factor_functions(self, x: Array, size: int, scaled: bool) -> Array:
        turns = np.outer(np.arange(1, size // 2 + 1), x)
        angles = 2 * np.pi * (turns - np.rint(turns))
        table = np.ones((size, len(x)))
        table[1::2] = math.sqrt(2) * np.cos(angles)
        table[2::2] = math.sqrt(2) * np.sin(angles[: (size - 1) // 2])
        if scaled:
            table *= (self.factor_levels(size) ** -self.order)[:, None]
        return table

    @cached_property
    def _polynomial(self) -> list[float]:
        """A factor's kernel in powers of (|x - y| - 1/2)^2, highest first.

        This is the Bernoulli polynomial B_2s about 1/2. Its coefficients are values of Dirichlet's eta
        function, which unlike the Bernoulli numbers stay near 1 and are known to full precision.
        """
        coefficients = []
        for power in range(min(self.order, 20) + 1):  # later terms are below pi^42 / 42! = 5e-31
            argument = 2 * (self.order - power)
            eta = (1 - 2.0 ** (1 - argument)) * float(zeta(argument))
            coefficients.append(-2 * eta * (-4 * math.pi**2) ** power / math.factorial(2 * power))
        coefficients[0] += 1
        return coefficients[::-1]

    def kernel(self, left: Array, right: Array) -> Array:
        product = np.ones((len(left), len(right)))
        for x, y in zip(left.T, right.T, strict=True):
            product *= np.polyval(self._polynomial, (np.abs(x[:, None] - y) - 0.5) ** 2)
        return product

    def separation(self, left: Array, right: Array) -> Array:
        return 0.5 - np.abs(np.abs(left - right) - 0.5)

    def mean_element(self, points: Array) -> Array:
        return np.ones(len(points))

    @property
    def mean_norm_squared(self) -> float:
        return 1.0

    def constant_coefficients(self, count: int) -> Array:
        return np.eye(1, count)[0]

    def feature_tails(self, points: Array, count: int) -> Array:
        return np.full(len(points), math.sqrt(2.0**self.dim * self.eigenvalue_tail(count)))

    def feature_rounding(self, points: Array) -> Array:
        return np.full(len(points), 4 * EPSILON * (1 + self.dim) * math.sqrt(self.trace))

    def sample_measure(self, count: int, rng: np.random.Generator) -> Array:
        return rng.random((count, self.dim))

    def sample_squared_factors(self, index: Indices, rng: np.random.Generator) -> Array:
        # The arccosine of a semicircular variable has density sin^2 on one arch; there are 2j arches.
        arches = 2 * np.maximum(_frequency(index), 1)
        within = np.arccos(2 * rng.beta(1.5, 1.5, index.shape) - 1) / np.pi
        x = (rng.integers(arches) + within + 0.5 * (index % 2)) / arches % 1.0
        return np.where(index == 0, rng.random(index.shape), x)

    def axis_grid(self, size: int) -> Array:
        return np.arange(size) / size


def _frequency(index: Indices) -> Indices:
    return (index + 1) // 2
