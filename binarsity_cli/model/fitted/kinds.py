"""The kinds of term."""

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.fitted.levels import LevelsTerm, SavedLevels
from binarsity_cli.model.fitted.steps import Histogram, SavedSteps, StepsTerm
from binarsity_cli.model.fitted.term import Term

SavedTerm = SavedSteps | SavedLevels
"""Every kind that a model file may hold, told apart by the key `kind`."""


def fused_term(column: BinnedColumn, effects: Vector, rows: Vector, direction: int) -> Term:
    """From the effects and rows of the original bins. Neighbouring intervals with one effect are merged."""
    bins = column.bins
    if not isinstance(bins, Intervals):
        return LevelsTerm(column, effects, rows)
    jumps = np.flatnonzero(np.diff(effects[: bins.n_ordered]))
    starts = np.concatenate([[0], jumps + 1, np.arange(bins.n_ordered, bins.size)])
    merged = BinnedColumn(column.spec, Intervals(bins.cuts[jumps], bins.specials, bins.has_missing))
    histogram = Histogram(bins.cuts, rows[: bins.n_ordered])
    return StepsTerm(merged, effects[starts], np.add.reduceat(rows, starts), histogram, direction)
