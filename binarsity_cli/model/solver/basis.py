"""The features of the additive model: steps and indicators, on which the binarsity penalty is a lasso.

Binarsity (Alaya, Bussy, Gaiffas and Guilloux 2019) gives each bin k of a column an effect theta_k, and
penalises sum_k w_k |theta_k - theta_(k-1)|. In terms of the jumps b_k = theta_k - theta_(k-1), that is a
weighted lasso on the steps 1{bin >= k}. For one column with three ordered bins and one of missing values:

                      b_0    b_1        b_2        b_3
    bin 0 (chain)      0     0 - c_1    0 - c_2     0
    bin 1 (chain)      0     1 - c_1    0 - c_2     0
    bin 2 (chain)      0     1 - c_1    1 - c_2     0
    bin 3 (missing)    0     0          0           1

Under the `centered` penalty c_k is the share of the chain's rows at or above bin k, and w_k the feature's
standard deviation. Under `btv`, c_k = 0 and w_k is the root of its mean square. X b is then a cumulative sum
of the jumps, looked up by bin; and X' r is a reversed cumulative sum of the histogram of r.

The bins of all columns are numbered in one run, after bin 0, which holds every row. Each bin has one
coefficient, so arrays by bin and arrays by coefficient line up. Bin 0's is the intercept. A column's first
bins form its chain. Its other bins (levels, special codes, missing values) are plain indicators.

A bin with too few cases may be averaged: it has no coefficient, and there every feature of its column takes
its mean over the other rows. Its effect is thus the column's average, like that of an unseen value.

The masks of a `Basis`, each with an entry for every bin and so for every coefficient:

    in_chain              the bin is ordered, and its feature a step. Otherwise the feature is an indicator
    is_averaged           the bin has no coefficient, and takes its column's average effect
    may_rise, may_fall    the coefficient may be positive, or negative. With neither it stays at zero: its
                          feature is constant, or its `ColumnLayout` is `frozen` or has it `closed`
    forced                the step counts as in the model even where its coefficient is zero
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Literal

import numpy as np

from binarsity_cli.base.arrays import TINY, Indices, Mask, Matrix, Vector
from binarsity_cli.model.binning.axis import Axis
from binarsity_cli.model.solver.codes import Codes
from binarsity_cli.model.solver.gram import StepFeatures

Penalty = Literal["centered", "btv"]
_SURCHARGE = 0.25
"""On 48 ordinary tables, 0.25 gave smaller models than 0.15, and a slightly lower held-out loss."""
_PARTS_OF_A_STEP = 16
"""A step counts as half the narrowest ramp. With more, steep ramps would take the place of real jumps."""
_ALL_BUT_ROUNDING = 1 - 1e-13


@dataclass(frozen=True)
class ColumnLayout:
    """One column's bins, and the constraints on them. Arrays have an entry for each bin."""

    counts: Vector
    """Sum of row weights in each bin."""
    n_chain: int
    """The first so many bins are ordered."""
    direction: int = 0
    """1 if every jump must be up, -1 if down."""
    frozen: bool = False
    """Holds all its coefficients at zero."""
    n_levels: int = 0
    """Of a text column."""
    forced: bool = False
    """Whether every cut must stay in the model."""
    penalised: bool = True
    leaders: Indices | None = None
    """Without a chain: for each bin, the one whose coefficient it shares."""
    averaged: Mask | None = None
    closed: Mask | None = None
    """The coefficients that stay at zero."""
    axis: Axis | None = None
    """Set if the column has ramps too."""
    given_ramps: Indices | None = None
    """Shape (2, ramps): the first bin of each, and that after its last. These alone, without a penalty."""

    @property
    def n_named(self) -> int:
        """The levels that are not averaged."""
        return self.n_levels - (0 if self.averaged is None else int(self.averaged[: self.n_levels].sum()))


def surcharge(parts: np.ndarray) -> Vector:
    """The factor on the penalty of a feature that rises over one part in so many of a column with ramps."""
    return 1 + _SURCHARGE * np.log2(parts)


def bin_spans(columns: Sequence[ColumnLayout]) -> list[slice]:
    """Where each column's bins are in the run of all bins."""
    starts = accumulate((len(layout.counts) for layout in columns), initial=1)
    return [slice(start, stop) for start, stop in pairwise(starts)]


class Basis:
    """The block of steps. Arrays run over the bins, or over the columns with the intercept's first."""

    kind = "steps"

    def __init__(
        self, columns: Sequence[ColumnLayout], penalty: Penalty, support: np.ndarray | None = None
    ) -> None:
        """For `support`, see `with_support`."""
        self.columns, self.penalty = columns, penalty
        layouts = [ColumnLayout(np.ones(1), 0), *columns]
        self._number_bins(layouts)
        counts = np.concatenate([layout.counts for layout in layouts])
        tied_counts = self._tied_sums(counts)
        self.share = tied_counts / self._column_totals(tied_counts)
        """Of the rows, by weight."""
        counts_in_average = counts * ~self.is_averaged
        self._share_of_average = counts_in_average / np.maximum(self._column_totals(counts_in_average), TINY)

        # With a and b the shares of all rows that are in the chain above and below a step, c = a / (a + b).
        # The centred step is 1 - c, -c or 0, so its variance is a (1 - c)^2 + b c^2 = c b. An indicator's is
        # s (1 - s). Under `btv` the mean squares, a and s, take their place.
        above, below = self.chain_sums(self.share * ~self.is_averaged)
        if penalty == "centered":
            # A step is centred over the rows of its chain, so other bins shrink to the column's average.
            self.centre = above / np.maximum(above + below, TINY)
            variance = np.where(self.in_chain, self.centre * below, self.share * (1 - self.share))
        else:
            self.centre = np.zeros(self.size)
            variance = np.where(self.in_chain, above, self.share)
        # A feature varies if it has rows on both sides. The first step of a chain never does.
        splits_chain = (above > 0) & (below > 0)
        is_whole_average = self._tied_sums(self._share_of_average) >= _ALL_BUT_ROUNDING
        splits_rows = (self.share > 0) & (self.share < 1) & ~is_whole_average
        varies = np.where(self.in_chain, splits_chain, splits_rows) & ~self.is_averaged

        is_penalised = self._repeat([layout.penalised for layout in layouts])
        self.scale: Vector = np.sqrt(np.where(varies, variance, 1.0))
        self.weight: Vector = self.scale * is_penalised
        n_cuts = np.array([layout.n_chain - 1 if layout.axis else 1 for layout in layouts])
        self.weight *= np.where(
            self.in_chain, self._repeat(surcharge(np.minimum(n_cuts, _PARTS_OF_A_STEP))), 1.0
        )
        self.weight[0] = 1.0 if penalty == "btv" else 0.0

        is_usable = varies & ~self._held_at_zero(columns, tied_counts)
        keeps_cuts = self._repeat([layout.forced for layout in layouts])
        self.forced: Mask = is_usable & (~is_penalised | (keeps_cuts & self.in_chain))
        """The steps that count as in the model even at zero."""
        is_usable[0] = True
        direction = self._repeat([layout.direction for layout in layouts]) * self.in_chain
        self._constrained_signs = np.array([is_usable & (direction >= 0), is_usable & (direction <= 0)])
        self._set_signs(support)

    def _number_bins(self, layouts: Sequence[ColumnLayout]) -> None:
        self.widths = np.array([len(layout.counts) for layout in layouts])
        self.chain_lengths = np.array([layout.n_chain for layout in layouts])
        self.starts = np.concatenate([[0], np.cumsum(self.widths)])
        """Each column's first bin, and then the number of bins."""
        self.size = int(self.starts[-1])
        self.keys: Sequence[int] = range(self.size)
        self.column = self._repeat(np.arange(len(layouts)))
        self.position = np.arange(self.size) - self._repeat(self.starts[:-1])
        """Within its column."""
        self.in_chain: Mask = self.position < self._repeat(self.chain_lengths)
        self.chain: Indices = self.column * self.in_chain
        self._indicators = np.flatnonzero(~self.in_chain)

        self.leaders: Indices = np.arange(self.size)
        """For each bin, the one whose coefficient it shares; mostly itself."""
        self.is_averaged = np.zeros(self.size, bool)
        self._leaders_by_column: dict[int, Indices] = {}
        self._averaged_by_column: dict[int, Mask] = {}
        for column, layout in enumerate(layouts):
            bins = slice(self.starts[column], self.starts[column + 1])
            if layout.leaders is not None:
                self._leaders_by_column[column] = layout.leaders
                self.leaders[bins] = bins.start + layout.leaders
            if layout.averaged is not None:
                self._averaged_by_column[column] = layout.averaged
                self.is_averaged[bins] = layout.averaged

    def _held_at_zero(self, columns: Sequence[ColumnLayout], counts: Vector) -> Mask:
        is_held = np.zeros(self.size, bool)
        for layout, bins in zip(columns, bin_spans(columns), strict=True):
            if layout.closed is not None:
                is_held[bins] = layout.closed
            if layout.frozen:
                is_held[bins] = True
            if not (layout.penalised or layout.n_chain):
                # Unpenalised levels need a reference level, which is the commonest.
                is_held[bins.start + int((counts[bins] * ~self.is_averaged[bins]).argmax())] = True
        return is_held

    # Signs.

    def with_support(self, support: np.ndarray) -> "Basis":
        """The same features, each with only the signs that enough cases support.

        `support` has shape (scores, 2, bins): the cases of each bin that could support a rise of its effect,
        and a fall, in units such that more than 1 is enough. A first axis of 1 serves all scores.

        Say that a logistic model wants more than 5 cases, and a level has 2 events and 40 other rows. Its
        support is 2 / 5 for a rise and 40 / 5 for a fall, so its coefficient may only be negative.
        """
        other = copy.copy(self)
        other._set_signs(support)
        return other

    def _set_signs(self, support: np.ndarray | None) -> None:
        self.support = support
        self.signs = self._constrained_signs[None]
        """Like the support: whether each coefficient may rise, and whether it may fall."""
        if support is not None:
            self.signs = self.signs & self._supported_signs(support)
        self.may_rise: Mask = np.logical_or.reduce(self.signs[:, 0])
        self.may_fall: Mask = np.logical_or.reduce(self.signs[:, 1])

    def _supported_signs(self, support: np.ndarray) -> np.ndarray:
        """A jump up raises the bins above it and lowers those below, so both sides must support it."""
        is_enough = support > 1
        for (for_rise, for_fall), (may_rise, may_fall) in zip(support, is_enough, strict=True):
            if not (may_rise & may_fall)[self.in_chain].all():
                rise_above, rise_below = self.chain_sums(for_rise)
                fall_above, fall_below = self.chain_sums(for_fall)
                np.copyto(may_rise, np.minimum(rise_above, fall_below) > 1, where=self.in_chain)
                np.copyto(may_fall, np.minimum(fall_above, rise_below) > 1, where=self.in_chain)
        is_enough[..., 0] = True
        return is_enough | self.forced

    # X b.

    def applied(self, coefficients: Vector) -> "BinEffects":
        return BinEffects(self.effects(coefficients))

    def effects(self, coefficients: Vector) -> Vector:
        """What each bin adds to the score, shape (bins,). Over the coefficients b_j of its own chain,

            effect of chain bin k = sum_(j <= k) b_j - sum_j c_j b_j,

        and an indicator's effect is its coefficient. The first b_j of a chain must be zero, as it is in any
        fit, since its step is constant. Bins with no jump between them get exactly equal effects.
        """
        jumps = np.flatnonzero(coefficients != 0)
        jumps = jumps[self.in_chain[jumps]]
        # A model has far fewer jumps than bins, so the work is done on the runs of bins between them.
        columns = self.column[jumps]
        column_ends = [self.starts[columns], self.starts[columns + 1]]
        is_edge = np.zeros(self.size + 1, bool)
        is_edge[np.concatenate([[0, self.size], jumps, *column_ends])] = True
        edges = np.flatnonzero(is_edge)
        run_starts = edges[:-1]
        run_jumps = coefficients[run_starts] * self.in_chain[run_starts]
        running_total = np.cumsum(run_jumps)
        # From one cumulative sum over all columns, each takes off the earlier columns' and its centring.
        starts_column = self.position[run_starts] == 0
        first_runs = starts_column.nonzero()[0]
        centring = np.add.reduceat(run_jumps * self.centre[run_starts], first_runs)
        column_base = running_total[first_runs] + centring
        run_effects = running_total - column_base[np.cumsum(starts_column) - 1]

        effects = np.repeat(run_effects, edges[1:] - run_starts)
        effects[self._indicators] = coefficients[self.leaders[self._indicators]]
        if self._averaged_by_column:
            averages = self._column_totals(effects * self._share_of_average)
            np.copyto(effects, averages, where=self.is_averaged)
        return effects

    # X' r.

    def gradient(self, per_bin: Vector) -> Vector:
        """Inner products with every step and indicator, from sums by bin: the adjoint of `effects`."""
        return self._inner_products(self.spread_averaged(per_bin))

    def spread_averaged(self, per_bin: Vector) -> Vector:
        """With the sums of averaged bins moved to the bins that make the average."""
        if not self._averaged_by_column:
            return per_bin
        moved = self._column_totals(per_bin * self.is_averaged)
        return np.where(self.is_averaged, 0.0, per_bin + self._share_of_average * moved)

    def _inner_products(self, per_bin: Vector) -> Vector:
        """For step k: the sum from k to the end of its chain, less c_k times the sum over the chain."""
        sum_before = np.zeros(self.size + 1)
        np.cumsum(per_bin, out=sum_before[1:])
        at_chain_start = sum_before[self.starts[:-1]]
        at_chain_end = sum_before[self.starts[:-1] + self.chain_lengths]
        products = self._repeat(at_chain_start - at_chain_end)
        products *= self.centre
        products += self._repeat(at_chain_end)
        products -= sum_before[:-1]
        products[self._indicators] = self._tied_sums(per_bin)[self._indicators]
        return products

    @cached_property
    def means(self) -> Vector:
        """Of each feature over the rows, which is also its value in an averaged bin."""
        return self._inner_products(self._share_of_average)

    # X' W X, and the rest.

    def select(self, indices: Indices) -> StepFeatures:
        column, position, in_chain = self.column[indices], self.position[indices], self.in_chain[indices]
        return StepFeatures(
            column,
            start=position,
            stop=np.where(in_chain, self.chain_lengths[column], position + 1),
            centre=self.centre[indices],
            is_step=in_chain,
            mean=self.means[indices],
            widths=self.widths,
            leaders=self._leaders_by_column,
            averaged=self._averaged_by_column,
        )

    def norm(self, coefficients: Vector) -> float:
        """The penalty at lambda = 1."""
        return float(self.weight @ np.abs(coefficients))

    @cached_property
    def representatives(self) -> Indices:
        """For each bin, the first of those that cannot differ from it in their effect."""
        starts_run = ~self.in_chain | (self.position == 0) | self.may_rise | self.may_fall
        return self.leaders[np.maximum.accumulate(np.arange(self.size) * starts_run)]

    def contrasts(self, bins: Indices, free: Indices) -> Matrix:
        """Shape (bins, free): the matrix that turns these coefficients into the bins' centred effects.

        `free` increases, and may go on into other blocks, whose weights are zero.
        """
        features, bins = free[free < self.size], bins[:, None]
        as_step = self.in_chain[bins] * ((bins >= features) - self.centre[features])
        as_indicator = self.leaders[bins] == features
        values = np.where(self.in_chain[features], as_step, as_indicator) - self.means[features]
        values *= (self.column[bins] == self.column[features]) & ~self.is_averaged[bins]
        return np.pad(values, ((0, 0), (0, len(free) - len(features))))

    def chain_sums(self, per_bin: Vector) -> tuple[Vector, Vector]:
        """The sums at or above each chain bin, and below it; exactly 0 where there is nothing."""
        above, below = np.zeros(self.size), np.zeros(self.size)
        for length in np.unique(self.chain_lengths[self.chain_lengths > 0]):
            # All chains of one length at once, shape (chains, length).
            bins = self.starts[:-1][self.chain_lengths == length, None] + np.arange(length)
            above[bins] = np.cumsum(per_bin[bins][:, ::-1], axis=1)[:, ::-1]
            below[bins[:, 1:]] = np.cumsum(per_bin[bins][:, :-1], axis=1)
        return above, below

    def _tied_sums(self, per_bin: Vector) -> Vector:
        """With the sums of bins that share a coefficient moved to their leader."""
        if not self._leaders_by_column:
            return per_bin
        return np.bincount(self.leaders, per_bin, self.size).astype(float)

    def _column_totals(self, per_bin: Vector) -> Vector:
        """For each bin, the sum over its column."""
        return self._repeat(np.add.reduceat(per_bin, self.starts[:-1]))

    def _repeat(self, per_column: np.ndarray | Sequence[int]) -> np.ndarray:
        """For each bin, its column's value."""
        return np.repeat(per_column, self.widths)


@dataclass(frozen=True)
class BinEffects:
    """The `Effects` of features that each depend on one column's bin."""

    per_bin: Vector

    def score(self, codes: Codes) -> Vector:
        return codes.lookup(self.per_bin)

    def sums(self, codes: Codes, slope: Vector) -> Vector:
        return codes.histogram(slope)
