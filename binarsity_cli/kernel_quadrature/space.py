"""What every kernel space shares: it is a product of one factor per coordinate.

Points have shape (n, dim). The eigenpairs (sigma_m, phi_m) of the kernel under the space's probability
measure come in decreasing order, and the feature of a point x is the sequence sqrt(sigma_m) phi_m(x).
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np

from binarsity_cli.base.arrays import Array, Indices


@dataclass(frozen=True)
class Space(ABC):
    dim: int

    constant_is_first: ClassVar[bool]
    """Whether phi_1 = 1."""
    combine_levels: ClassVar[np.ufunc]
    """Joins the levels of two factors into the level of their product."""

    @property
    @abstractmethod
    def parameters(self) -> dict[str, object]:
        """The name and settings, for a report."""

    @property
    @abstractmethod
    def title(self) -> str:
        """The name and settings, in words."""

    @property
    @abstractmethod
    def domain(self) -> tuple[float, float]:
        """The closed interval that holds every coordinate."""

    @abstractmethod
    def factor_levels(self, size: int) -> Array:
        """Whole numbers that grow as a factor's eigenvalues fall, so that ties are exact."""

    @abstractmethod
    def factor_eigenvalues(self, index: Indices) -> Array: ...

    @abstractmethod
    def factor_tails(self, count: Indices) -> Array:
        """The sum of a factor's eigenvalues after the first `count`."""

    @abstractmethod
    def factor_functions(self, x: Array, size: int, scaled: bool) -> Array:
        """A factor's first eigenfunctions, times sqrt(eigenvalue) if `scaled`; shape (size, len(x))."""

    @abstractmethod
    def kernel(self, left: Array, right: Array) -> Array: ...

    @abstractmethod
    def separation(self, left: Array, right: Array) -> Array:
        """Distances between coordinates, in units of the space's smallest length."""

    @abstractmethod
    def mean_element(self, points: Array) -> Array:
        """The integral of kernel(x, .) at each point x."""

    @property
    @abstractmethod
    def mean_norm_squared(self) -> float:
        """The double integral of the kernel."""

    @abstractmethod
    def constant_coefficients(self, count: int) -> Array:
        """The integrals of the first eigenfunctions."""

    @abstractmethod
    def feature_tails(self, points: Array, count: int) -> Array:
        """For each point, a bound on the norm of its feature after the first `count` entries."""

    @abstractmethod
    def feature_rounding(self, points: Array) -> Array:
        """For each point, an allowance for the norm of the rounding error in its feature."""

    @abstractmethod
    def sample_measure(self, count: int, rng: np.random.Generator) -> Array: ...

    @abstractmethod
    def sample_squared_factors(self, index: Indices, rng: np.random.Generator) -> Array:
        """For each entry, a coordinate drawn from the measure times that factor eigenfunction squared."""

    @abstractmethod
    def axis_grid(self, size: int) -> Array: ...

    def canonical(self, points: Array) -> Array:
        """The points, written so that the same point always has the same bytes."""
        return points + 0.0

    @property
    def trace(self) -> float:
        """The sum of the eigenvalues. In these spaces it is also kernel(x, x), at every x."""
        return float(self.factor_tails(np.array(0)) ** self.dim)

    def indices(self, count: int) -> Indices:
        """The factor indices of the first eigenfunctions, shape (count, dim)."""
        return _ranked_indices(self, 1 << count.bit_length())[:count]

    def eigenvalues(self, count: int) -> Array:
        return self.factor_eigenvalues(self.indices(count)).prod(axis=1)

    def eigenvalue_tail(self, count: int) -> float:
        """r_k, the sum of the eigenvalues after the first `count`."""
        return _eigenvalue_tail(self, count)

    def eigenfunctions(self, points: Array, count: int) -> Array:
        """phi_m(x), shape (count, n)."""
        return self._products(points, count, scaled=False)

    def features(self, points: Array, count: int) -> Array:
        """sqrt(sigma_m) phi_m(x), shape (count, n). Bounded even where phi_m would overflow."""
        return self._products(points, count, scaled=True)

    def _products(self, points: Array, count: int, scaled: bool) -> Array:
        product = np.ones((count, len(points)))
        for x, index in zip(points.T, self.indices(count).T, strict=True):
            product *= self.factor_functions(x, int(index.max()) + 1, scaled)[index]
        return product


@lru_cache(maxsize=64)
def _ranked_indices(space: Space, count: int) -> Indices:
    """Ties go to the function of fewer coordinates, then of earlier ones, whatever the count."""
    factor_levels = space.factor_levels(count)
    # The product of the i-th and j-th best (from 1) has i j - 1 products ahead of it.
    lengths = count // np.arange(1, count + 1)
    old = np.repeat(np.arange(count), lengths)
    new = np.arange(len(old)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    indices = np.arange(count)[:, None]
    levels = factor_levels
    for _ in range(space.dim - 1):
        levels = space.combine_levels(levels[old], factor_levels[new])
        active = np.count_nonzero(indices, axis=1)[old] + (new > 0)
        best = np.lexsort((old, new, active, levels))[:count]
        indices, levels = np.column_stack([indices[old[best]], new[best]]), levels[best]
    indices.flags.writeable = False
    return indices


@lru_cache(maxsize=256)
def _eigenvalue_tail(space: Space, count: int) -> float:
    """Trace minus head would cancel, so group the omitted indices by the axis where they leave the head."""
    indices = space.indices(count)
    factor_trace = float(space.factor_tails(np.array(0)))
    tail = 0.0
    for axis in reversed(range(space.dim)):
        stems = indices[:, : axis + 1].copy()
        stems[:, axis] = 0
        indices, lengths = np.unique(stems, axis=0, return_counts=True)
        left_out = space.factor_eigenvalues(indices[:, :axis]).prod(axis=1) @ space.factor_tails(lengths)
        tail += float(left_out) * factor_trace ** (space.dim - 1 - axis)
    return tail
