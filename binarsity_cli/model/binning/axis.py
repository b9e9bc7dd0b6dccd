"""Where the bins of an ordered column lie, for effects that vary within a bin."""

import math
from dataclasses import dataclass, replace

import numpy as np

from binarsity_cli.base.arrays import Vector

_LARGEST = 1e150
"""Beyond it, the distance between two values might overflow."""
_REACH = 1.0
"""How far outside the well-supported range a bin is far, in widths of that range. Zero would end lines too
early on short tables."""
_LEEWAY = 0.1
"""An outer knot moves by up to this share of its distance from the cut, to be a short decimal."""


@dataclass(frozen=True, eq=False)
class Axis:
    edges: Vector
    """Shape (bins + 1,): the cuts, between two outer knots. Ramps start and end on these."""
    means: Vector
    """Shape (bins,): of the values in each bin, each taken no further out than the outer knots."""
    n_far: tuple[int, int] = (0, 0)
    """The bins at each end over which no ramp runs."""

    @property
    def sloping_bins(self) -> tuple[int, int]:
        """The first, and that after the last. An outer bin whose values lie on its cut has no width."""
        edges = self.edges
        n_flat = np.maximum(self.n_far, [edges[0] == edges[1], edges[-2] == edges[-1]]).tolist()
        return n_flat[0], max(n_flat[0], len(self.means) - n_flat[1])

    def until(self, last: float) -> "Axis":
        """With every later value at this one, so that ramps are flat from there on."""
        last = max(last, self.edges[0])
        return replace(self, edges=np.minimum(self.edges, last), means=np.minimum(self.means, last))

    def supported_by(self, cases: Vector, least: float) -> "Axis":
        """Ramps then end before the far bins, so that `least` cases or fewer cannot get a far effect.

        A bin is far if it lies well outside the range that has more than so many cases beyond each end.
        """
        n_below, n_above = (int(np.count_nonzero(np.cumsum(side) <= least)) for side in (cases, cases[::-1]))
        if not least or n_below + n_above >= len(cases) - 1:
            return self
        low, high = self.means[n_below], self.means[-1 - n_above]
        reach = _REACH * (high - low)
        n_low, n_high = (int(far.sum()) for far in (self.means < low - reach, self.means > high + reach))
        # The next bin spans the gap to a far one, so it is flat too.
        return replace(self, n_far=(n_low + bool(n_low), n_high + bool(n_high)))


def find_axis(
    values: np.ndarray,
    weights: Vector | None,
    cuts: Vector,
    outer_knots: tuple[float, float] | None = None,
    is_whole: bool = False,
) -> Axis | None:
    """From a sample of the column; None if its values are too large. An infinity counts as the outer knot.

    Unless they are given, the outer knots are the means of the outer bins, so that a few far values do not
    get a far effect. With `is_whole` they are whole numbers, as days are.
    """
    is_present = ~np.isnan(values)
    if weights is None:
        values = np.sort(values[is_present])
        weights = np.ones(len(values))
    else:
        order = np.argsort(values[is_present], kind="stable")
        values, weights = values[is_present][order], weights[is_present][order]
    with np.errstate(over="ignore"):
        bounds = np.concatenate([[0], np.searchsorted(values, cuts.astype(values.dtype)), [len(values)]])
    if outer_knots is None:
        low = _outer_knot(values[: bounds[1]], weights[: bounds[1]], cuts[0], is_whole)
        high = _outer_knot(values[bounds[-2] :], weights[bounds[-2] :], cuts[-1], is_whole)
        outer_knots = min(low, cuts[0]), max(high, cuts[-1])
    if not max(map(abs, outer_knots)) <= _LARGEST:
        return None

    edges = np.concatenate([[-np.inf], cuts, [np.inf]]).clip(*outer_knots)
    bin_of_value = np.repeat(np.arange(len(cuts) + 1), np.diff(bounds))
    above_edge = values.astype(np.float64).clip(*outer_knots) - edges[bin_of_value]
    totals = np.bincount(bin_of_value, weights, len(cuts) + 1)
    shares = weights / totals[bin_of_value]
    means = edges[:-1] + np.bincount(bin_of_value, shares * above_edge, len(totals))
    return Axis(edges, means.clip(edges[:-1], edges[1:]))


def _outer_knot(values: np.ndarray, weights: Vector, cut: float, is_whole: bool) -> float:
    """From the sorted values of an outer bin."""
    values, weights = values[np.isfinite(values)], weights[np.isfinite(values)]
    if not len(values):
        return cut
    if values[0] == values[-1]:
        return float(str(values[0]))  # A float32 keeps its few digits.
    mean = float(values @ (weights / weights.sum()))
    leeway = _LEEWAY * abs(mean - cut)
    if not (abs(mean) <= _LARGEST and mean - leeway < mean):
        return mean
    if is_whole:
        return float(round(mean))
    return round(mean, -math.floor(math.log10(2 * leeway)))
