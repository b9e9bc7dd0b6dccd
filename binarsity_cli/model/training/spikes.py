"""Keeping a validated lasso from building a bin around a few odd rows.

The signs that enough cases support rule that out at a column's ends. Within the column it takes two cuts, and
is seldom worth their penalty, so it is enough to look at the final fit.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.solver.basis import Basis
from binarsity_cli.model.solver.problem import Fit

_NOTABLE_RATIO = 2.0
_NOTABLE_DEVIATIONS = 1.5


def notable_effect(family: Family, objective: float) -> float:
    """How far a bin must stand out to count as large: a factor, or some residual deviations."""
    if family.has_log_effects:
        return math.log(_NOTABLE_RATIO)
    return _NOTABLE_DEVIATIONS * math.sqrt(2 * max(objective, 0))


def without_spikes(basis: Basis, fit: Fit) -> Basis | None:
    """With the cuts closed that let a handful of cases stand out from both neighbours. None if none does."""
    if basis.support is None:
        return None
    design, notable = fit.point.design, notable_effect(fit.point.family, fit.objective)
    by_score = design.by_score(fit.point.coefficients)[:, : basis.size]
    closed = np.zeros(basis.size, bool)
    for jumps, support in zip(by_score * basis.in_chain, basis.support, strict=True):
        for start, stop in _spikes(jumps, basis, notable):
            by_bin = support[int(jumps[start] < 0)]
            if by_bin[start:stop].sum() <= 1:
                # Widen the spike until it has enough cases, and close the cuts within.
                first = start - int(basis.position[start])
                end = first + int(basis.chain_lengths[basis.column[start]])
                while by_bin[start:stop].sum() <= 1 and (start, stop) != (first, end):
                    start, stop = max(start - 1, first), min(stop + 1, end)
                closed[start + 1 : stop] = True
    is_open = basis.may_rise | basis.may_fall
    closed &= is_open & ~basis.forced
    if not closed.any():
        return None
    by_column = np.split(closed | ~is_open, basis.starts[1:-1])[1:]
    columns = [replace(layout, closed=cuts) for layout, cuts in zip(basis.columns, by_column, strict=True)]
    return Basis(columns, basis.penalty, basis.support)


def _spikes(jumps: Vector, basis: Basis, notable: float) -> Iterator[tuple[int, int]]:
    """Each pair of neighbouring steps of one column that are both large, and go opposite ways."""
    steps = np.flatnonzero(jumps)
    first, second = steps[:-1], steps[1:]
    is_large = np.minimum(np.abs(jumps[first]), np.abs(jumps[second])) >= notable
    is_spike = is_large & (basis.column[first] == basis.column[second]) & (jumps[first] * jumps[second] < 0)
    return zip(first[is_spike].tolist(), second[is_spike].tolist(), strict=True)
