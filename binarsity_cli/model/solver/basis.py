"""The penalty as a weighted lasso on step and indicator columns that are never built.

All bins of all columns are numbered in one run, after bin 0, which holds every row. Each bin has one
coefficient. Bin 0's is the intercept. A column's first bins form its chain, where the coefficient of bin k is
the jump of the step 1{k <= bin, within the chain}. Its other bins (levels, special codes, missing values) are
plain indicators.

A bin with too few cases may be averaged: it has no coefficient, and there every feature of its column takes
its mean over the other rows. Its effect is thus the column's average, like that of an unseen value.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from binarsity_cli.base.arrays import Indices, Mask, Matrix, Vector
from binarsity_cli.model.solver.codes import Codes
from binarsity_cli.model.solver.gram import StepFeatures

Penalty = Literal["centered", "btv"]
_TINY = float(np.finfo(float).tiny)


@dataclass(frozen=True)
class ColumnLayout:
    counts: Vector
    """Sum of row weights in each bin."""
    n_chain: int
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

    @property
    def n_named(self) -> int:
        """The levels that are not averaged."""
        return self.n_levels - (0 if self.averaged is None else int(self.averaged[: self.n_levels].sum()))


class Basis:
    """The block of plain steps. Arrays have one entry a coefficient. Column 0 is the intercept's."""

    def __init__(
        self, columns: Sequence[ColumnLayout], penalty: Penalty, support: np.ndarray | None = None
    ) -> None:
        self.columns, self.penalty = columns, penalty
        layouts = [ColumnLayout(np.ones(1), 0), *columns]
        self.widths = np.array([len(layout.counts) for layout in layouts])
        self.chain_lengths = np.array([layout.n_chain for layout in layouts])
        self.starts = np.concatenate([[0], np.cumsum(self.widths)])
        self.size = int(self.starts[-1])
        self.column = self._spread(np.arange(len(layouts)))
        self.position = np.arange(self.size) - self._spread(self.starts[:-1])
        self.in_chain: Mask = self.position < self._spread(self.chain_lengths)
        self._indicators = np.flatnonzero(~self.in_chain)
        self._chain_ends = self.starts[:-1] + self.chain_lengths

        self.keys: Sequence[int] = range(self.size)
        self.chain: Indices = self.column * self.in_chain

        self._ties = {at: own.leaders for at, own in enumerate(layouts) if own.leaders is not None}
        self.leaders: Indices = np.arange(self.size)
        for at, leaders in self._ties.items():
            self.leaders[self.starts[at] : self.starts[at + 1]] = self.starts[at] + leaders

        counts = self.tied_sums(np.concatenate([layout.counts for layout in layouts]))
        self.share = counts / self._spread(np.add.reduceat(counts, self.starts[:-1]))
        self._averaged = {at: own.averaged for at, own in enumerate(layouts) if own.averaged is not None}
        self.is_averaged = np.zeros(self.size, bool)
        for at, is_averaged in self._averaged.items():
            self.is_averaged[self.starts[at] : self.starts[at + 1]] = is_averaged
        counted = np.concatenate([layout.counts for layout in layouts]) * ~self.is_averaged
        self._averaging = counted / self._spread(
            np.maximum(np.add.reduceat(counted, self.starts[:-1]), _TINY)
        )
        """What each bin weighs in its column's average."""

        above, below = self.chain_sums(self.share * ~self.is_averaged)
        chain_share = np.maximum(above + below, _TINY)
        self.centre = np.zeros(self.size)
        if penalty == "centered":
            # A step is centred over the rows of its chain, so other bins shrink to the column's average.
            self.centre = above / chain_share
            variance = np.where(self.in_chain, self.centre * below, self.share * (1 - self.share))
        else:
            variance = np.where(self.in_chain, above, self.share)
        usable = np.where(self.in_chain, (above > 0) & (below > 0), (self.share > 0) & (self.share < 1))
        usable &= ~self.is_averaged & (self.in_chain | (self.tied_sums(self._averaging) < 1 - 1e-13))
        self.scale: Vector = np.sqrt(np.where(usable, variance, 1.0))
        self.weight: Vector = self.scale.copy()
        self.weight[0] = 1.0 if penalty == "btv" else 0.0
        usable &= ~self._spread(np.array([layout.frozen for layout in layouts]))
        for start, layout in zip(self.starts.tolist(), layouts, strict=False):
            if layout.closed is not None:
                usable[start : start + len(layout.counts)] &= ~layout.closed
        is_free = ~self._spread(np.array([layout.penalised for layout in layouts]))
        for start, layout in zip(self.starts.tolist(), layouts, strict=False):
            if not (layout.penalised or layout.n_chain):
                # The level that the others are set against.
                bins = slice(start, start + len(layout.counts))
                usable[start + int((counts[bins] * ~self.is_averaged[bins]).argmax())] = False
        self.weight[is_free] = 0
        is_forced = self._spread(np.array([layout.forced for layout in layouts]))
        self.forced: Mask = usable & (is_free | (is_forced & self.in_chain))
        usable[0] = True
        direction = self._spread(np.array([layout.direction for layout in layouts])) * self.in_chain
        self._directions = np.array([usable & (direction >= 0), usable & (direction <= 0)])
        self._rest_on(support)

    def resting_on(self, support: np.ndarray) -> "Basis":
        """The same features, each with only the signs that enough cases support.

        `support` has shape (scores, 2, bins): what each bin gives a rise to rest on, and a fall. More than 1
        is enough. A first axis of 1 serves all scores.
        """
        other = copy.copy(self)
        other._rest_on(support)
        return other

    def _rest_on(self, support: np.ndarray | None) -> None:
        self.support = support
        self.signs = (
            self._directions[None] if support is None else self._directions & self._supported(support)
        )
        """Like the support: whether each coefficient may rise, and whether it may fall."""
        self.may_rise: Mask = np.logical_or.reduce(self.signs[:, 0])
        self.may_fall: Mask = np.logical_or.reduce(self.signs[:, 1])

    def _supported(self, support: np.ndarray) -> np.ndarray:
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

    def tied_sums(self, per_bin: Vector) -> Vector:
        """With the sums of bins that share a coefficient moved to their leader."""
        return np.bincount(self.leaders, per_bin, self.size).astype(float) if self._ties else per_bin

    def _spread(self, per_column: np.ndarray) -> np.ndarray:
        return np.repeat(per_column, self.widths)

    def chain_sums(self, per_bin: Vector) -> tuple[Vector, Vector]:
        """The sums at or above each chain bin, and below it; exactly 0 where there is nothing."""
        above, below = np.zeros(self.size), np.zeros(self.size)
        for length in np.unique(self.chain_lengths[self.chain_lengths > 0]):
            bins = self.starts[:-1][self.chain_lengths == length, None] + np.arange(length)
            above[bins] = np.cumsum(per_bin[bins][:, ::-1], axis=1)[:, ::-1]
            below[bins[:, 1:]] = np.cumsum(per_bin[bins][:, :-1], axis=1)
        return above, below

    def effects(self, coefficients: Vector) -> Vector:
        """What each bin adds to the score. Fused bins get exactly equal effects."""
        used = np.flatnonzero(coefficients != 0)
        used = used[self.in_chain[used]]
        # The effects are constant between these bins: the jumps, and the ends of their columns.
        columns = self.column[used]
        edges = np.unique(
            np.concatenate([[0, self.size], used, self.starts[columns], self.starts[columns + 1]])
        )
        bins = edges[:-1]
        jumps, is_first = coefficients[bins] * self.in_chain[bins], self.position[bins] == 0
        level, firsts = np.cumsum(jumps), is_first.nonzero()[0]
        base = level[firsts] + np.add.reduceat(jumps * self.centre[bins], firsts)
        effects = np.repeat(level - base[np.cumsum(is_first) - 1], edges[1:] - bins)
        effects[self._indicators] = coefficients[self.leaders[self._indicators]]
        if self._averaged:
            averages = np.add.reduceat(effects * self._averaging, self.starts[:-1])
            np.copyto(effects, self._spread(averages), where=self.is_averaged)
        return effects

    def shared_out(self, per_bin: Vector) -> Vector:
        """With the sums of averaged bins moved to the bins that make the average."""
        if not self._averaged:
            return per_bin
        moved = np.add.reduceat(per_bin * self.is_averaged, self.starts[:-1])
        return np.where(self.is_averaged, 0.0, per_bin + self._averaging * self._spread(moved))

    def gradient(self, per_bin: Vector) -> Vector:
        """Inner products with every step and indicator, from sums by bin: the adjoint of `effects`."""
        return self._inner_products(self.shared_out(per_bin))

    @cached_property
    def means(self) -> Vector:
        """Of each feature over the rows, which is also its value in an averaged bin."""
        return self._inner_products(self._averaging)

    def _inner_products(self, per_bin: Vector) -> Vector:
        running = np.zeros(self.size + 1)
        np.cumsum(per_bin, out=running[1:])
        ends = running[self._chain_ends]
        steps = self._spread(running[self.starts[:-1]] - ends)
        steps *= self.centre
        steps += self._spread(ends)
        steps -= running[:-1]
        steps[self._indicators] = self.tied_sums(per_bin)[self._indicators]
        return steps

    @cached_property
    def holders(self) -> Indices:
        """For each bin, the first of those that cannot differ from it in their effect."""
        starts_run = ~self.in_chain | (self.position == 0) | self.may_rise | self.may_fall
        return self.leaders[np.maximum.accumulate(np.arange(self.size) * starts_run)]

    def centred(self, bins: Indices, free: Indices) -> Matrix:
        """For each bin, the weights of these coefficients in its effect less its column's average."""
        plain = free[free < self.size]
        steps = self.in_chain[bins, None] * ((bins[:, None] >= plain) - self.centre[plain])
        values = np.where(self.in_chain[plain], steps, self.leaders[bins, None] == plain) - self.means[plain]
        values *= (self.column[bins, None] == self.column[plain]) & ~self.is_averaged[bins, None]
        return np.pad(values, ((0, 0), (0, len(free) - len(plain))))

    def applied(self, coefficients: Vector) -> "BinEffects":
        return BinEffects(self.effects(coefficients))

    def norm(self, coefficients: Vector) -> float:
        """The penalty at lambda = 1."""
        return float(self.weight @ np.abs(coefficients))

    def select(self, indices: Indices) -> StepFeatures:
        position, in_chain = self.position[indices], self.in_chain[indices]
        column = self.column[indices]
        stop = np.where(in_chain, self.chain_lengths[column], position + 1)
        return StepFeatures(
            column,
            position,
            stop,
            self.centre[indices],
            in_chain,
            self.widths,
            self._ties,
            self._averaged,
            self.means[indices],
        )


@dataclass(frozen=True)
class BinEffects:
    per_bin: Vector

    def score(self, codes: Codes) -> Vector:
        return codes.lookup(self.per_bin)

    def sums(self, codes: Codes, slope: Vector) -> Vector:
        return codes.histogram(slope)
