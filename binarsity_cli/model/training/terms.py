"""From a column's bins in the solver to its term in the model.

A saved model may be passed around, so it names no level that one case holds, and holds no total of the target
over fewer than five cases.
"""

from collections.abc import Set
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from binarsity_cli.base.arrays import Indices, Mask, Vector
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import Intervals, Levels
from binarsity_cli.model.fitted.evidence import HANDFUL, Evidence
from binarsity_cli.model.fitted.levels import LevelsTerm
from binarsity_cli.model.fitted.ramps import with_ramps
from binarsity_cli.model.fitted.steps import Histogram, StepsTerm
from binarsity_cli.model.solver.basis import ColumnLayout
from binarsity_cli.model.training.slopes import Slopes


@dataclass(frozen=True)
class FittedBins:
    """Each array has an entry for every bin that the solver saw."""

    column: BinnedColumn
    layout: ColumnLayout
    effects: Vector
    evidence: Evidence
    cases: Vector
    unweighted: Vector | None
    is_private: bool

    def _is_withheld(self, cases: Vector) -> Mask:
        return (cases > 0) & (cases < HANDFUL - 1e-6) & self.is_private

    def steps_term(self, kept_cuts: Mask | bool, span: tuple[float, float] | None) -> StepsTerm:
        """Neighbouring intervals with one effect are merged, unless the cut between them is kept."""
        ordered = self.effects.reshape(len(self.effects), -1)[: self.layout.n_chain]
        return self._merged(np.flatnonzero(np.diff(ordered, axis=0).any(axis=1) | kept_cuts), span)

    def ramps_term(
        self, slopes: Slopes, kept_cuts: Mask | bool, span: tuple[float, float] | None
    ) -> StepsTerm:
        """Intervals are merged unless the effect jumps or bends between them."""
        axis, bins = self.layout.axis, self.column.bins
        assert axis is not None and isinstance(bins, Intervals)
        cuts = np.flatnonzero(slopes.has_jump[1:] | slopes.has_knot[1:] | kept_cuts)
        first, last = np.append(0, cuts + 1), np.append(cuts, bins.n_ordered - 1)
        starts, ends = (
            self.effects[first] - slopes.to_mean[first],
            self.effects[last] + slopes.from_mean[last],
        )
        is_sloped = np.logical_or.reduceat(slopes.is_sloped, first)
        for cut in np.flatnonzero(~slopes.has_jump[first[1:]]).tolist():  # So that lines meet exactly.
            if is_sloped[cut]:
                ends[cut] = starts[cut + 1]
            elif is_sloped[cut + 1]:
                starts[cut + 1] = ends[cut]
        if bins.integer:  # A ramp over one whole number is that number's effect.
            n_whole = np.ceil(axis.edges[last + 1]) - np.ceil(axis.edges[first])
            n_whole[-1] += axis.edges[-1].is_integer()
            is_single = is_sloped & (n_whole <= 1) & (first == last)
            starts[is_single] = ends[is_single] = self.effects[first[is_single]]
        steps = self._merged(cuts, span)
        steps = replace(steps, effects=np.concatenate([starts, steps.effects[len(starts) :]]))
        return (
            steps
            if np.array_equal(starts, ends)
            else with_ramps(steps, ends, tuple(axis.edges[[0, -1]].tolist()))
        )

    def _merged(self, jumps: Indices, span: tuple[float, float] | None) -> StepsTerm:
        """With only these of the cuts. Each interval has the effect of its first bin."""
        bins, rows = self.column.bins, self.layout.counts
        assert isinstance(bins, Intervals)
        starts = np.concatenate([[0], jumps + 1, np.arange(bins.n_ordered, bins.size)])
        added = partial(np.add.reduceat, indices=starts)
        return StepsTerm(
            BinnedColumn(self.column.spec, replace(bins, cuts=bins.cuts[jumps])),
            self.effects[starts],
            added(rows),
            Histogram(bins.cuts, rows[: bins.n_ordered], span),
            self.layout.direction,
            evidence=self.evidence.each(added).withholding(self._is_withheld(added(self.cases))),
            unweighted=self.unweighted,
        )

    def levels_term(self, given: Set[str]) -> LevelsTerm:
        """Averaged levels are left out unless they were given, and so score like unseen ones."""
        bins, rows = self.column.bins, self.layout.counts
        assert isinstance(bins, Levels)
        is_named = np.ones(bins.size, bool)
        if self.layout.averaged is not None:
            is_named[: len(bins.levels)] = ~self.layout.averaged[: len(bins.levels)]
            is_named[[bins.code_of[level] for level in given]] = True
        named = np.flatnonzero(is_named)
        levels = tuple(level for level, is_kept in zip(bins.levels, is_named, strict=False) if is_kept)
        term = LevelsTerm(
            BinnedColumn(self.column.spec, replace(bins, levels=levels)),
            self.effects[named],
            rows[named],
            direction=self.layout.direction if bins.n_ordered else 0,
            evidence=self.evidence.take(named),
            unweighted=None if self.unweighted is None else self.unweighted[named],
            unnamed=float(rows[~is_named].sum()),
        )
        return term.withholding(self.cases[named], self._is_withheld)
