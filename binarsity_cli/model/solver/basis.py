"""The penalty as a weighted lasso on step and indicator columns that are never built.

All bins of all columns are numbered in one run, after bin 0, which holds every row. Each bin has one
coefficient. Bin 0's is the intercept. A column's first bins form its chain, where the coefficient of bin k is
the jump of the step 1{k <= bin, within the chain}. Its other bins (levels, special codes, missing values) are
plain indicators.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from binarsity_cli.base.arrays import Indices, Mask, Vector
from binarsity_cli.model.solver.codes import Codes
from binarsity_cli.model.solver.gram import StepFeatures

Penalty = Literal["centered", "btv"]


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


class Basis:
    """The block of plain steps. Arrays have one entry a coefficient. Column 0 is the intercept's."""

    def __init__(self, columns: Sequence[ColumnLayout], penalty: Penalty) -> None:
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
        above, below = self.chain_sums(self.share)
        chain_share = np.maximum(above + below, np.finfo(float).tiny)
        self.centre = np.zeros(self.size)
        if penalty == "centered":
            # A step is centred over the rows of its chain, so other bins shrink to the column's average.
            self.centre = above / chain_share
            variance = np.where(self.in_chain, self.centre * below, self.share * (1 - self.share))
        else:
            variance = np.where(self.in_chain, above, self.share)
        usable = np.where(self.in_chain, (above > 0) & (below > 0), (self.share > 0) & (self.share < 1))
        self.scale: Vector = np.sqrt(np.where(usable, variance, 1.0))
        self.weight: Vector = self.scale.copy()
        self.weight[0] = 1.0 if penalty == "btv" else 0.0
        usable &= ~self._spread(np.array([layout.frozen for layout in layouts]))
        is_free = ~self._spread(np.array([layout.penalised for layout in layouts]))
        for start, layout in zip(self.starts.tolist(), layouts, strict=False):
            if not (layout.penalised or layout.n_chain):
                # The level that the others are set against.
                usable[start + int(counts[start : start + len(layout.counts)].argmax())] = False
        self.weight[is_free] = 0
        is_forced = self._spread(np.array([layout.forced for layout in layouts]))
        self.forced: Mask = usable & (is_free | (is_forced & self.in_chain))
        usable[0] = True
        direction = self._spread(np.array([layout.direction for layout in layouts])) * self.in_chain
        self.may_rise: Mask = usable & (direction >= 0)
        self.may_fall: Mask = usable & (direction <= 0)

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
        return effects

    def gradient(self, per_bin: Vector) -> Vector:
        """Inner products with every step and indicator, from sums by bin: the adjoint of `effects`."""
        running = np.zeros(self.size + 1)
        np.cumsum(per_bin, out=running[1:])
        ends = running[self._chain_ends]
        steps = self._spread(running[self.starts[:-1]] - ends)
        steps *= self.centre
        steps += self._spread(ends)
        steps -= running[:-1]
        steps[self._indicators] = self.tied_sums(per_bin)[self._indicators]
        return steps

    def applied(self, coefficients: Vector) -> "BinEffects":
        return BinEffects(self.effects(coefficients))

    def norm(self, coefficients: Vector) -> float:
        """The penalty at lambda = 1."""
        return float(self.weight @ np.abs(coefficients))

    def select(self, indices: Indices) -> StepFeatures:
        position, in_chain = self.position[indices], self.in_chain[indices]
        column = self.column[indices]
        stop = np.where(in_chain, self.chain_lengths[column], position + 1)
        return StepFeatures(column, position, stop, self.centre[indices], in_chain, self.widths, self._ties)


@dataclass(frozen=True)
class BinEffects:
    per_bin: Vector

    def score(self, codes: Codes) -> Vector:
        return codes.lookup(self.per_bin)

    def sums(self, codes: Codes, slope: Vector) -> Vector:
        return codes.histogram(slope)
