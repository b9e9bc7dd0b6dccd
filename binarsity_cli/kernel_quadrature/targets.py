"""What a weighted sum of values may stand for: an integral against g, or the value at a point.

Each is the inner product with one element of the space, and its worst-case error is the distance from that
element to the weighted sum of kernels. A `Targets` holds n such elements, one per column.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from binarsity_cli.base.arrays import Array
from binarsity_cli.base.refusals import require_range
from binarsity_cli.kernel_quadrature.catalog import MAX_NODES
from binarsity_cli.kernel_quadrature.space import Space


class Targets(Protocol):
    @property
    def norm_squared(self) -> float:
        """The squared norm, which the n elements share."""

    @property
    def condition(self) -> float:
        """How many more roundings the elements may suffer than the kernel does."""

    def at(self, nodes: Array) -> Array:
        """The elements' values, shape (k, n)."""

    def expansion(self, count: int) -> tuple[Array, Array, Array]:
        """The first features, shape (count, n), then bounds on the norms of the rest and of the rounding."""


@dataclass(frozen=True)
class ConstantWeight:
    """The integral against g = 1."""

    space: Space
    condition = 0.0
    integral = 1.0
    """Of g itself, which is what a rule's weights should sum to."""

    @property
    def norm_squared(self) -> float:
        return self.space.mean_norm_squared

    def coefficients(self, count: int) -> Array:
        return self.space.constant_coefficients(count)

    def spanned_by(self, count: int) -> bool:
        return self.space.constant_is_first

    def values(self, points: Array) -> Array:
        return np.ones(len(points))

    def at(self, nodes: Array) -> Array:
        return self.space.mean_element(nodes)[:, None]

    def expansion(self, count: int) -> tuple[Array, Array, Array]:
        roots = np.sqrt(self.space.eigenvalues(count + 1))
        head = roots[:-1] * self.coefficients(count)
        return head[:, None], roots[-1:], _rounding(self)


@dataclass(frozen=True)
class SeriesWeight:
    """The integral against g = sum of series[m] phi_m."""

    space: Space
    series: Array

    @property
    def _features(self) -> Array:
        return np.sqrt(self.space.eigenvalues(len(self.series))) * self.series

    @property
    def norm_squared(self) -> float:
        return float(self._features @ self._features)

    @property
    def integral(self) -> float:
        return float(self.series @ self.space.constant_coefficients(len(self.series)))

    @property
    def condition(self) -> float:
        return float(self.series**2 @ self.space.indices(len(self.series)).sum(axis=1))

    def coefficients(self, count: int) -> Array:
        return _resized(self.series, count)

    def spanned_by(self, count: int) -> bool:
        return len(self.series) <= count

    def values(self, points: Array) -> Array:
        return self.series @ self.space.eigenfunctions(points, len(self.series))

    def at(self, nodes: Array) -> Array:
        return (self._features @ self.space.features(nodes, len(self.series)))[:, None]

    def expansion(self, count: int) -> tuple[Array, Array, Array]:
        rest = np.linalg.norm(self._features[count:], axis=0, keepdims=True)
        return _resized(self._features, count)[:, None], rest + _rounding(self), _rounding(self)


@dataclass(frozen=True)
class PointValues:
    """The values at n points."""

    space: Space
    points: Array
    condition = 0.0

    @property
    def norm_squared(self) -> float:
        return self.space.trace

    def at(self, nodes: Array) -> Array:
        return self.space.kernel(nodes, self.points)

    def expansion(self, count: int) -> tuple[Array, Array, Array]:
        space, points = self.space, self.points
        return (
            space.features(points, count),
            space.feature_tails(points, count),
            space.feature_rounding(points),
        )


WeightFunction = ConstantWeight | SeriesWeight


def weight_function(space: Space, eigenfunction: int | None = None) -> WeightFunction:
    """g = 1, or the eigenfunction of that rank, counted from 1. Either has norm 1 under the measure."""
    if eigenfunction is None:
        return ConstantWeight(space)
    require_range("--eigenfunction", eigenfunction, 1, MAX_NODES)
    g = SeriesWeight(space, np.eye(1, eigenfunction, eigenfunction - 1)[0])
    require_range(f"the eigenvalue of `--eigenfunction {eigenfunction}`", g.norm_squared, 1e-250, 1)
    return g


def _rounding(g: WeightFunction) -> Array:
    origin = np.zeros((1, g.space.dim))
    return g.space.feature_rounding(origin) * (1 + g.condition) * np.sqrt(g.norm_squared / g.space.trace)


def _resized(vector: Array, count: int) -> Array:
    return np.pad(vector[:count], (0, max(0, count - len(vector))))
