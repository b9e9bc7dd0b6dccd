"""An input with a continuous law of scipy.stats.

A bounded law gets its own orthonormal polynomials, so a function that is smooth in the input stays smooth.
Those of a long tail converge slowly or do not exist, so any other law is mapped to a normal one.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from binarsity_cli.base.arrays import Indices, Mask, Matrix, Vector
from binarsity_cli.base.errors import InputError
from binarsity_cli.kernel_quadrature.box.law import MOST_SKEWED, NARROWEST, Law, is_heavy, skewness
from binarsity_cli.kernel_quadrature.box.marginals import FARTHEST, Input, NormalScore, beyond_ends
from binarsity_cli.kernel_quadrature.box.orthogonal import Polynomials
from binarsity_cli.kernel_quadrature.box.score_curve import ScoreCurve, score_curve

_LAST_SCORE = 7.0
"""A tail of 1e-12, beyond which many of scipy's quantile functions fail."""
_SCORES = np.linspace(-_LAST_SCORE, _LAST_SCORE, 513)
_WEIGHTS = np.exp(-(_SCORES**2) / 2) / np.exp(-(_SCORES**2) / 2).sum()
"""The trapezoidal rule in the normal score, which a density that is infinite at an end does not spoil."""
_WIDEST_GAP = 0.05
"""A law that crowds at both ends leaves too few points between them for the polynomials."""
_INSIDE_AN_END = 1e-4
"""As a share of the input's width."""


def continuous_input(name: str, law: Law) -> Input:
    low, high = law.at_scores(np.array([-2.0, 2.0]))
    if high - low <= NARROWEST * abs(low):
        remedy = "Leave out an input that is fixed, or measure it from a nearer origin."
        raise InputError("the law is too narrow for numbers of this size.", remedy)
    if all(map(math.isfinite, law.support)):
        grid = np.maximum.accumulate(law.at_scores(_SCORES))
        if abs(skewness(grid, _WEIGHTS)) <= MOST_SKEWED and np.diff(grid).max() < _WIDEST_GAP * np.ptp(grid):
            return Tabulated(name, law, grid)
    return Mapped(name, law, high - low, score_curve(law))


@dataclass(frozen=True)
class Mapped(NormalScore):
    """The standard coordinate is the normal quantile at the input's own share."""

    law: Law
    width: float
    """Of the middle 95% or so."""
    curve: ScoreCurve | None

    @property
    def law_error(self) -> float:
        return self.curve.error if self.curve else 0.0

    @property
    def parameters(self) -> dict[str, object]:
        return {"name": self.name, **self.law.document}

    @property
    def extent(self) -> str:
        low, high = self.law.support
        return f"{self.law}, from {low:.15g} to {high:.15g}, without its remote tails"

    @cached_property
    def has_heavy_tail(self) -> bool:
        distances = np.abs(self.law.at_scores(np.array([-3.0, -4, 3, 4])) - self.law.call("median"))
        return is_heavy(*distances[:2]) or is_heavy(*distances[2:])

    def outside(self, x: Vector) -> Mask:
        return beyond_ends(x, *self.law.support, self.width) | ~(np.abs(self.to_standard(x)) <= FARTHEST)

    def to_standard(self, x: Vector) -> Vector:
        # An end has an infinite score, yet a rounded node may lie there.
        (low, high), step = self.law.support, _INSIDE_AN_END * self.width
        inside = np.select([x <= low, x >= high], [low + step, high - step], x)
        return (self.curve or self.law).scores(inside)

    def from_standard(self, standard: Vector) -> Vector:
        return (self.curve or self.law).at_scores(standard.clip(-_LAST_SCORE, _LAST_SCORE))


@dataclass(frozen=True, eq=False)
class Tabulated(Input):
    """The standard coordinate is the input itself, scaled so that its grid runs from -1 to 1."""

    law: Law
    grid: Vector
    """The quantiles at `_SCORES`."""

    @cached_property
    def _polynomials(self) -> Polynomials:
        return Polynomials(self.to_standard(self.grid), _WEIGHTS)

    @cached_property
    def _reach(self) -> tuple[float, float]:
        """The law's ends, unless they are so far from its mass that the polynomials would overflow."""
        (low, high), margin = self.law.support, np.ptp(self.grid) / 4
        return max(low, self.grid[0] - margin), min(high, self.grid[-1] + margin)

    @property
    def parameters(self) -> dict[str, object]:
        return {"name": self.name, **self.law.document}

    @property
    def extent(self) -> str:
        return f"{self.law}, from {self._reach[0]:.15g} to {self._reach[1]:.15g}"

    @cached_property
    def law_error(self) -> float:
        """The first polynomials average 0 on the grid, and show its error on a third of its points."""
        first = self.polynomials(self._polynomials.grid[::3])[:, 1:5]
        return float(np.abs(np.average(first, axis=0, weights=_WEIGHTS[::3])).max())

    def outside(self, x: Vector) -> Mask:
        return beyond_ends(x, *self._reach, np.ptp(self.grid))

    def to_standard(self, x: Vector) -> Vector:
        return 2 * (x.clip(*self._reach) - self.grid[0]) / np.ptp(self.grid) - 1

    def from_standard(self, standard: Vector) -> Vector:
        return (self.grid[0] + np.ptp(self.grid) * (standard + 1) / 2).clip(*self._reach)

    def quantiles(self, shares: Vector) -> Vector:
        from scipy.interpolate import PchipInterpolator

        scores = ndtri(shares).clip(-_LAST_SCORE, _LAST_SCORE)
        return PchipInterpolator(_SCORES, self._polynomials.grid)(scores)

    def polynomials(self, standard: Vector) -> Matrix:
        return self._polynomials.by_recurrence(standard)

    def sample_squared(self, degrees: Indices, rng: np.random.Generator) -> Vector:
        return self._polynomials.sample_squared(degrees, rng)
