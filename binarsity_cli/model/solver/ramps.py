"""Ramps: features that rise along a straight line between two edges of a column's bins.

    ramp(x) = clip((x - a) / (b - a), 0, 1)

A smooth effect takes a dozen noisy steps, but one or two ramps. They join the steps in the same lasso, so the
fit stays convex, and a monotone constraint is still a sign.

Training sees each row at the mean x_k of its bin k. A ramp is straight within every bin, so that is also the
ramp's mean over the bin. On the training rows a ramp is then a sum of steps,

    ramp = sum_k (ramp(x_k) - ramp(x_(k-1))) * 1{bin >= k},

and its gradient is the same sum of the steps' gradients. Ramps therefore add nothing to a pass over the rows.

Which ramps: those that span all of a column's bins, a half of them, a quarter or an eighth. Each is slid
along by a quarter of its span, and cut off at the column's ends.

The penalty weight of a ramp over one part in p of the bins is its standard deviation times 1 + 0.25 log2(p).
Narrow features are many, and so fit more noise. `basis` surcharges a step likewise, with p = 16.
"""

import copy
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from binarsity_cli.base.arrays import Indices, Mask, Matrix, Vector
from binarsity_cli.model.solver.basis import Basis, ColumnLayout, surcharge
from binarsity_cli.model.solver.gram import RampFeatures

_PARTS = (1, 2, 4, 8)
"""Narrower ramps than these did no better on ordinary tables, and would double their number."""
_SLIDES = 4
_NARROW, _NARROW_FOR_SQUARES = 1e-4, 1e-2
"""As shares of the column's range. Below them, a difference of running sums would lose too many digits."""
_NARROWEST = 1e-100
"""Below this share, a slope might overflow."""
_LEAST_VARIANCE = 1e-13


class _Offered(NamedTuple):
    """The ramps of one column: each rises over the bins from `first` up to `stop`."""

    first: Indices
    stop: Indices
    parts: Vector
    """Into how many such ramps the column would divide; zero for a ramp without a penalty."""


@cache
def _offered(n_bins: int) -> _Offered:
    """With few bins, many would repeat a wider ramp or a step. Those are left out."""
    parts_of: dict[tuple[int, int], int] = {}
    for parts in _PARTS:
        n_strides = parts * _SLIDES
        for stride in range(1 - _SLIDES, n_strides):
            first, stop = (
                round(n_bins * min(max(end, 0), n_strides) / n_strides) for end in (stride, stride + _SLIDES)
            )
            if stop - first >= max(2, n_bins / _PARTS[-1] / 2):
                parts_of.setdefault((first, stop), parts)
    ends = np.array(list(parts_of), np.intp).reshape(-1, 2)
    return _Offered(ends[:, 0], ends[:, 1], np.array(list(parts_of.values()), float))


def _ramps_of(layout: ColumnLayout) -> _Offered:
    if layout.axis is None or layout.frozen:
        return _offered(0)
    if layout.given_ramps is not None:
        first, stop = layout.given_ramps
        return _Offered(first, stop, np.zeros(len(first)))
    first, stop = layout.axis.sloping_bins
    offered = _offered(stop - first)
    return offered._replace(first=offered.first + first, stop=offered.stop + first)


class Ramps:
    """The block of ramps. Arrays run over the ramps, column by column, unless they say otherwise."""

    kind = "ramps"

    def __init__(self, steps: Basis) -> None:
        by_column = list(map(_ramps_of, steps.columns))
        first, stop, parts = (np.concatenate(arrays) for arrays in zip(*by_column, strict=True))
        column = np.repeat(np.arange(1, len(by_column) + 1), [len(ramps.first) for ramps in by_column])
        first_bin, stop_bin = steps.starts[column] + first, steps.starts[column] + stop
        self.steps = steps
        self._place_bins(steps)
        width = self._upper[stop_bin - 1] - self._lower[first_bin]
        kept = width > _NARROWEST * self._range[column]

        self.column, self.first_bin, self.stop_bin = column[kept], first_bin[kept], stop_bin[kept]
        self.keys: Sequence[int] = range(len(self.column))
        self.forced: Mask = parts[kept] == 0
        """The ramps without a penalty, which count as in the model even at zero."""
        self._width = width[kept]
        self._share_of_range = self._width / self._range[self.column]
        self._narrow = np.flatnonzero(self._share_of_range < _NARROW)
        self._narrow_bounds = np.column_stack([self.first_bin, self.stop_bin])[self._narrow].ravel()
        # The ramps of one span are neighbours of each other, and of no step.
        starts_chain = (np.diff(self.column, prepend=0) != 0) | (np.diff(self.first_bin, prepend=0) < 0)
        self.chain: Indices = (len(steps.starts) + np.cumsum(starts_chain)) * ~self.forced
        self._weigh(steps, parts[kept])
        self._set_signs(steps)

    @staticmethod
    def any_in(columns: Sequence[ColumnLayout]) -> bool:
        return any(len(_ramps_of(layout).first) for layout in columns)

    def on(self, steps: Basis) -> "Ramps":
        """The same ramps beside other steps of the same bins, whose directions and support they take."""
        if steps is self.steps:
            return self
        other = copy.copy(self)
        other._set_signs(steps)
        return other

    def _place_bins(self, steps: Basis) -> None:
        self._lower, self._mean, self._upper = np.zeros((3, steps.size))
        """For each bin: its edges, and the mean between them. They are zero where there is no axis."""
        self._range = np.ones(len(steps.starts))
        """For each column."""
        for column, layout in enumerate(steps.columns, 1):
            if layout.axis is not None:
                edges, bins = (
                    layout.axis.edges,
                    slice(steps.starts[column], steps.starts[column] + layout.n_chain),
                )
                self._lower[bins], self._mean[bins], self._upper[bins] = (
                    edges[:-1],
                    layout.axis.means,
                    edges[1:],
                )
                self._range[column] = edges[-1] - edges[0]
        self._has_axis = self._upper > self._lower
        self._below_mean = (self._mean - self._lower) / self._range[steps.column]
        self._above_mean = (self._upper - self._mean) / self._range[steps.column]
        self._has_next = steps.position + 1 < steps.chain_lengths[steps.column]
        """Whether another bin follows in the chain, whose step takes up what rises above this one's mean."""

    def _weigh(self, steps: Basis, parts: Vector) -> None:
        """A ramp is centred over the rows of its chain, as a step is."""
        above, below = steps.chain_sums(steps.share)
        mean = self.of_steps(above)
        self.centre = mean / (above + below)[self.first_bin]
        variance = mean - self._in_between(steps.share) - mean * self.centre
        self._varies = variance > _LEAST_VARIANCE
        self.scale: Vector = np.sqrt(np.where(self._varies, variance, 1.0))
        self.weight: Vector = self.scale * surcharge(np.maximum(parts, 1)) * ~self.forced

    def _in_between(self, per_bin: Vector) -> Vector:
        """For each ramp f, the sum of per_bin * f * (1 - f): by how much that of f exceeds that of f^2."""
        # With x as a share of its column's range, f (1 - f) = (x - a) (b - x) / (b - a)^2 between a and b.
        columns = self.steps.column
        low, span = self._lower[self.steps.starts[columns]], self._range[columns]
        x = (self._mean - low) / span * self._has_axis
        a = ((self._lower - low) / span)[self.first_bin]
        b = a + self._share_of_range
        per_bin = np.where(self._has_axis, per_bin, 0.0)  # A level's support may be infinite.
        running = (np.append(0, np.cumsum(per_bin * power)) for power in (1, x, x * x))
        of_one, of_x, of_square = (sums[self.stop_bin] - sums[self.first_bin] for sums in running)
        between = ((a + b) * of_x - of_square - a * b * of_one) / np.maximum(b - a, _NARROW) ** 2

        narrow = np.flatnonzero(self._share_of_range < _NARROW_FOR_SQUARES)
        ramps, bins = self._bins_under(narrow)
        values = (self._mean[bins] - self._lower[self.first_bin[ramps]]) / self._width[ramps]
        between[narrow] = np.bincount(ramps, per_bin[bins] * values * (1 - values), len(between))[narrow]
        return between

    def _bins_under(self, ramps: Indices) -> tuple[Indices, Indices]:
        """Every pair of one of these ramps and a bin over which it rises."""
        lengths = self.stop_bin[ramps] - self.first_bin[ramps]
        shifts = self.first_bin[ramps] - (np.cumsum(lengths) - lengths)
        return np.repeat(ramps, lengths), np.arange(lengths.sum()) + np.repeat(shifts, lengths)

    def _set_signs(self, steps: Basis) -> None:
        """A ramp f needs the support that a step needs. A case counts f^2 above it, and (1 - f)^2 below.

        Those are its shares in the information about the two ends. So one far case cannot hold up a ramp.
        """
        self.steps = steps
        direction = np.array([0, *(layout.direction for layout in steps.columns)])[self.column]
        self.signs = np.array([[self._varies & (direction >= 0), self._varies & (direction <= 0)]])
        """As `Basis.signs`."""
        if steps.support is not None:
            support = []
            for for_rise, for_fall in steps.support:
                rise_above, rise_below = self._on_either_side(for_rise)
                fall_above, fall_below = self._on_either_side(for_fall)
                support.append([np.minimum(rise_above, fall_below), np.minimum(fall_above, rise_below)])
            self.signs = self.signs & ((np.array(support) > 1) | self.forced)
        self.may_rise: Mask = np.logical_or.reduce(self.signs[:, 0])
        self.may_fall: Mask = np.logical_or.reduce(self.signs[:, 1])

    def _on_either_side(self, per_bin: Vector) -> tuple[Vector, Vector]:
        above, below = self.steps.chain_sums(per_bin)
        above_ramp, between = self.of_steps(above), self._in_between(per_bin)
        return above_ramp - between, (above + below)[self.first_bin] - above_ramp - between

    # The three products. The first two go by way of the steps.

    def of_steps(self, per_step: Vector) -> Vector:
        """From inner products with each step to those with each ramp, shape (ramps,)."""
        per_bin = np.zeros(len(per_step) + 2)
        """With a zero at each end."""
        np.multiply(self._below_mean, per_step, out=per_bin[1:-1])
        per_bin[1:-2] += self._above_mean[:-1] * self._has_next[:-1] * per_step[1:]
        sum_before = np.cumsum(per_bin)
        sums = sum_before.take(self.stop_bin) - sum_before.take(self.first_bin)
        if len(self._narrow):
            sums[self._narrow] = np.add.reduceat(per_bin[1:], self._narrow_bounds)[::2]
        return sums / self._share_of_range

    def rises(self, coefficients: Vector) -> tuple[Vector, Vector]:
        """For each bin, how far the effect rises from its lower edge to its mean, and from there on."""
        ramps, bins = self._bins_under(np.flatnonzero(coefficients != 0))
        slopes = np.bincount(bins, coefficients[ramps] / self._share_of_range[ramps], self.steps.size)
        return slopes * self._below_mean, slopes * self._above_mean

    def as_steps(self, coefficients: Vector) -> Vector:
        """The steps' coefficients that give the same scores: the adjoint of `of_steps`."""
        jumps, to_upper_edge = self.rises(coefficients)
        jumps[1:] += to_upper_edge[:-1] * self._has_next[:-1]
        jumps[self.steps.starts[:-1]] = 0  # A column's first step is a constant, which centring removes.
        return jumps

    def values(self, ramps: Indices, bins: Indices, row_of_ramp: Indices) -> Matrix:
        """Uncentred, shape (ramps, n). `bins` has rows of n bins; each ramp names one, of its own column."""
        values = self._mean.take(bins).take(row_of_ramp, axis=0)
        values -= self._lower[self.first_bin[ramps], None]
        values /= self._width[ramps, None]
        return np.minimum(np.maximum(values, 0.0, out=values), 1.0, out=values)

    def at_edges(self, bins: Indices, ramps: Indices) -> tuple[Matrix, Matrix]:
        """The centred values of some ramps at the lower and upper edge of each bin, shape (bins, ramps)."""
        is_of_column = (self.steps.column[bins, None] == self.column[ramps]) & self.steps.in_chain[bins, None]

        def at(edges: Vector) -> Matrix:
            values = (edges[bins, None] - self._lower[self.first_bin[ramps]]) / self._width[ramps]
            return (np.clip(values, 0, 1) - self.centre[ramps]) * is_of_column

        return at(self._lower), at(self._upper)

    def select(self, indices: Indices) -> RampFeatures:
        columns, firsts = np.unique(self.column[indices], return_index=True)
        tables = {}
        for column, ramps in zip(columns.tolist(), np.split(indices, firsts[1:]), strict=True):
            bins = np.arange(self.steps.starts[column], self.steps.starts[column + 1])
            tables[column] = (
                self.values(ramps, bins[None], 0 * ramps) - self.centre[ramps, None]
            ) * self.steps.in_chain[bins]
        return RampFeatures(tables)
