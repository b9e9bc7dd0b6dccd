"""The kinds of term."""

from dataclasses import replace

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.fitted.levels import LevelsTerm, SavedLevels
from binarsity_cli.model.fitted.rules import SavedRules
from binarsity_cli.model.fitted.steps import Histogram, SavedSteps, StepsTerm
from binarsity_cli.model.fitted.term import Term

SavedTerm = SavedSteps | SavedLevels | SavedRules
"""Every kind that a model file may hold, told apart by the key `kind`."""


def fused_term(
    column: BinnedColumn, effects: Vector, rows: Vector, direction: int, forced: bool = False
) -> Term:
    """From the original bins. Neighbouring intervals with one effect are merged, unless they are forced."""
    bins = column.bins
    if not isinstance(bins, Intervals):
        return LevelsTerm(column, effects, rows)
    jumps = np.flatnonzero((np.diff(effects[: bins.n_ordered]) != 0) | forced)
    starts = np.concatenate([[0], jumps + 1, np.arange(bins.n_ordered, bins.size)])
    merged = BinnedColumn(column.spec, replace(bins, cuts=bins.cuts[jumps]))
    histogram = Histogram(bins.cuts, rows[: bins.n_ordered])
    return StepsTerm(merged, effects[starts], np.add.reduceat(rows, starts), histogram, direction)
