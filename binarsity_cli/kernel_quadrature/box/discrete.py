"""An input with a discrete law of scipy.stats: its values, their probabilities and their own polynomials."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from binarsity_cli.base.arrays import Indices, Mask, Matrix, Vector
from binarsity_cli.base.errors import InputError
from binarsity_cli.kernel_quadrature.box.law import MOST_SKEWED, NARROWEST, Law, is_heavy, skewness
from binarsity_cli.kernel_quadrature.box.marginals import Input
from binarsity_cli.kernel_quadrature.box.orthogonal import Polynomials

_REACHES = (2**8, 2**12, 2**16, 2**20)
"""How far from the mean values are listed. Each is tried in turn."""
_NEGLIGIBLE = 1e-20
"""The probability of a value that is not listed."""
_MOST_LEFT_OUT = 1e-6
"""The probability of all values beyond the last reach."""
_GRID = 4096
"""With more values than this, the polynomials are tabulated at some of them."""


def discrete_input(name: str, law: Law) -> "Discrete":
    """The values are listed, since scipy finds some laws' quantiles by sums that take all memory."""
    mean, shift = float(law.call("mean")), law.settings.get("loc", 0.0)
    unshifted = Law(law.name, {key: value for key, value in law.settings.items() if key != "loc"})
    low, high = unshifted.support
    centre = np.round(mean - shift) if math.isfinite(mean) else low
    if not NARROWEST * (abs(centre) + abs(shift)) < 1:
        raise InputError("the law's values are too large to tell apart.", "Count them from a nearer origin.")
    for reach in _REACHES:
        counts = np.arange(max(low, centre - reach), min(high, centre + reach) + 1, dtype=float)
        masses = unshifted.call("pmf", counts)
        is_whole = masses[[0, -1]][counts[[0, -1]] != (low, high)].sum() < _NEGLIGIBLE
        if is_whole and masses.sum() > 1 - _MOST_LEFT_OUT:
            break
    if not np.isfinite(masses).all():
        raise law.failure()
    if masses.sum() < 1 - _MOST_LEFT_OUT:
        cause = f"the law has values that are more than {_REACHES[-1]:,} from its middle."
        raise InputError(cause, "Give the input a continuous law, and round it inside the simulation.")
    is_listed = masses >= _NEGLIGIBLE
    if is_listed.sum() < 2:
        raise InputError("the law has only one value.", "Leave out an input that is fixed.")
    return Discrete(name, law, counts[is_listed] + shift, masses[is_listed] / masses.sum())


@dataclass(frozen=True, eq=False)
class Discrete(Input):
    """The standard coordinate is the input scaled to [-1, 1], or under a skewed law its normal score."""

    law: Law
    values: Vector
    masses: Vector

    @cached_property
    def _shares(self) -> Vector:
        """Up to and with each value."""
        return np.cumsum(self.masses)

    @cached_property
    def _scores(self) -> Vector:
        """At the middle of each value's share."""
        below = self._shares - self.masses / 2
        above = np.cumsum(self.masses[::-1])[::-1] - self.masses / 2
        return np.where(below < above, ndtri(below), -ndtri(above))

    @cached_property
    def _standard(self) -> Vector:
        if abs(skewness(self.values, self.masses)) > MOST_SKEWED:
            return self._scores
        return 2 * (self.values - self.values[0]) / np.ptp(self.values) - 1

    @cached_property
    def _polynomials(self) -> Polynomials:
        """A value that is off the grid shares its probability between the two points around it."""
        standard = self._standard
        if len(standard) <= _GRID:
            return Polynomials(standard, self.masses)
        grid = np.unique(standard[_nearest(standard, np.linspace(standard[0], standard[-1], _GRID))])
        left = (np.searchsorted(grid, standard, "right") - 1).clip(0, len(grid) - 2)
        upper = self.masses * (standard - grid[left]) / np.diff(grid)[left]
        weights = np.bincount(np.r_[left, left + 1], np.r_[self.masses - upper, upper])
        return Polynomials(grid, weights.astype(float))

    @property
    def parameters(self) -> dict[str, object]:
        return {"name": self.name, **self.law.document}

    @property
    def extent(self) -> str:
        return f"{self.law}, from {self.values[0]:.15g} to {self.values[-1]:.15g} in steps of 1"

    @property
    def degree(self) -> int:
        return self._polynomials.degree

    @property
    def law_error(self) -> float:
        """Linear pieces miss the curve of a function by the square of their length."""
        return 0.0 if len(self.values) <= _GRID else 100 / _GRID**2

    @property
    def has_heavy_tail(self) -> bool:
        median, near, far = self.from_standard(self.quantiles(ndtr(np.array([0, 3, 4]))))
        return is_heavy(near - median, far - median)

    def probabilities(self, x: Vector) -> Vector:
        return self.masses[_nearest(self.values, x)]

    def outside(self, x: Vector) -> Mask:
        return ~np.isclose(x, self.values[_nearest(self.values, x)], rtol=1e-15, atol=1e-9)

    def to_standard(self, x: Vector) -> Vector:
        return self._standard[_nearest(self.values, x)]

    def from_standard(self, standard: Vector) -> Vector:
        return self.values[_nearest(self._standard, standard)]

    def quantiles(self, shares: Vector) -> Vector:
        return self._standard[np.searchsorted(self._shares[:-1], shares)]

    def polynomials(self, standard: Vector) -> Matrix:
        return self._polynomials.by_lookup(standard)

    def sample_squared(self, degrees: Indices, rng: np.random.Generator) -> Vector:
        return self._polynomials.sample_squared(degrees, rng)


def _nearest(increasing: Vector, x: Vector) -> Indices:
    right = np.searchsorted(increasing, x).clip(1, len(increasing) - 1)
    return right - (x - increasing[right - 1] < increasing[right] - x)
