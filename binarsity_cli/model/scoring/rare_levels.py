"""Where new rows from the training source fall among a column's levels.

Training shares mislead where levels are rare: they leave no room for the levels that training missed. Take
one training row for a new one, and the others hold its level once less. So the levels seen r times can expect
the share of those seen r + 1 times, and the unseen levels that of the rarest: Good and Turing's estimate.
"""

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.fitted.term import ColumnTerm
from binarsity_cli.model.scoring.sizes import clustering, training_cases

_RARE_CASES = 10
"""From this many cases, a level's own share is a fair estimate."""
_FEWEST_LEVELS = 10
"""That must have the same count for their number to mean anything."""


def level_cases(model: StepModel, term: ColumnTerm) -> Vector:
    """The training cases in each bin. Where only sums of weights were saved, an estimate."""
    if model.weight is None:
        return term.rows
    if model.count is None and term.unweighted is not None:
        return term.unweighted
    return term.rows * training_cases(model) / term.total_rows


def trained_by_code(term: ColumnTerm) -> Vector:
    """The training rows of each level, then the missing and the unnamed."""
    return np.concatenate([term.rows, [0.0] * (not term.column.bins.has_missing), [term.unnamed]])


def fresh_by_code(model: StepModel, term: ColumnTerm) -> Vector:
    """What as many new rows would give in place of `trained_by_code`."""
    fresh, n_levels = trained_by_code(term), term.column.bins.missing_code
    if term.column.spec.order and not term.unnamed:  # An order has named the levels that training missed.
        return fresh
    cases = level_cases(model, term)[:n_levels]
    counts = np.clip((cases / clustering(model)).round(), 1, _RARE_CASES + 1).astype(np.intp)
    # A model that leaves out the levels of one case would have left out one of two, but for the new row.
    is_rarest = counts <= (2 if term.unnamed else 1)
    mean_weight = term.total_rows / training_cases(model)
    rarest = max(fresh[:n_levels][is_rarest].sum(), np.maximum(cases[is_rarest], 1).sum() * mean_weight)
    fresh[-1] = min(term.unnamed + rarest, term.total_rows)
    levels_with, factors = np.bincount(counts, minlength=_RARE_CASES + 2), np.ones(_RARE_CASES + 2)
    for count in range(1, _RARE_CASES):
        if levels_with[count] >= _FEWEST_LEVELS:
            factors[count] = (count + 1) * levels_with[count + 1] / (count * levels_with[count])
    fresh[:n_levels] *= factors[counts]
    if (named := fresh[:-1].sum()) > (room := term.total_rows - fresh[-1]):
        fresh[:-1] *= room / named
    return fresh
