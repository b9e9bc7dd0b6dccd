"""What each chosen column adds, what could take its place, and how stable its choice is over the folds.

A column adds the share of the variance that is lost when it alone is dropped. A substitute costs the share
that is lost when it takes that column's place. Both come from the formulas of `span.py`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Array, Mask
from binarsity_cli.parallel.blas import one_blas_thread
from binarsity_cli.subset.comparison import Subset
from binarsity_cli.subset.matrix import Columns, Matrix
from binarsity_cli.subset.panel.selection import Selection
from binarsity_cli.subset.span import Span

CLOSE = 0.9
"""The correlation, of either sign, from which a column counts as a close substitute."""
_SUBSTITUTES = 3
_DECIMALS = 12
"""Of a share; the rest is rounding, which must not decide an order."""


@dataclass(frozen=True)
class Substitute:
    index: int
    cost: float
    """The share of the variance that the swap loses."""
    correlation: float


@dataclass(frozen=True)
class Member:
    index: int
    adds: float
    """The share of the variance that is lost without it."""
    substitutes: list[Substitute]
    folds_chosen: int | None
    folds_close: int | None
    """The folds that chose it or a close substitute."""


def members(selection: Selection) -> list[Member]:
    """The chosen columns, from the one that adds most."""
    matrix, subset = selection.candidates.centered, list(selection.comparison.best.indices)
    allowed = np.ones(matrix.width, bool)
    allowed[[*subset, *selection.candidates.constraints.forbid]] = False
    with one_blas_thread():
        effects = _removal_effects(Span(matrix, min(len(subset), matrix.height)).extend(subset), subset)
        by_member = _correlations(matrix, subset)
    budget = selection.candidates.constraints.budget
    folds = selection.validation.subsets if selection.validation else None
    described = []
    for index, correlations in zip(subset, by_member, strict=True):
        adds, costs = effects.get(index, (0.0, None))
        is_affordable = budget.costs <= budget.left(subset) + budget.costs[index] if budget else True
        substitutes = [] if costs is None else _best(costs, correlations, allowed & is_affordable)
        described.append(Member(index, adds, substitutes, *_fold_counts(index, correlations, folds)))
    return sorted(described, key=lambda member: -member.adds)


def _removal_effects(span: Span, subset: list[int]) -> dict[int, tuple[float, Array]]:
    """For each column that the rest of the subset does not span: what it adds, and the cost of each swap."""
    if not span.chosen:
        return {}
    norms, total = span.matrix.squared_norms, span.matrix.responses.squared_norms.sum()
    lost, adds = span.removals()[0] ** 2, span.removal_losses() / total
    # A column in the span that has a part along the lost direction, such as a copy, restores the same span.
    restores = span.spanned & (lost > 1e-16 * norms)
    costs = np.where(restores, 0, -span.swap_gains()) / total
    spare = restores[:, sorted(set(subset).difference(span.chosen))]
    return {
        index: (round(float(adds[place]), _DECIMALS), costs[place].round(_DECIMALS) + 0.0)
        for place, index in enumerate(span.chosen)
        if not spare[place].any()
    }


def _best(costs: Array, correlations: Array, allowed: Mask) -> list[Substitute]:
    others = np.flatnonzero(allowed & np.isfinite(costs))
    if len(others) > _SUBSTITUTES:
        others = others[costs[others] <= np.partition(costs[others], _SUBSTITUTES)[_SUBSTITUTES]]
    best = others[np.lexsort((-np.abs(correlations[others]), costs[others]))[:_SUBSTITUTES]]
    return [Substitute(int(index), float(costs[index]), float(correlations[index])) for index in best]


def _correlations(matrix: Matrix, subset: Columns) -> Array:
    """Of each chosen column with every column, about their means; zero beside a constant one."""
    scaled_means = matrix.scaling.applied(matrix.scaling.means) * np.sqrt(matrix.n_rows)
    squares = matrix.squared_norms - scaled_means**2
    lengths = np.sqrt(np.where(squares > matrix.precision * matrix.squared_norms, squares, np.inf))
    products = matrix.transposed_times(matrix.columns(subset)).T - np.outer(
        scaled_means[subset], scaled_means
    )
    return np.clip(products / np.outer(lengths[subset], lengths), -1, 1).round(_DECIMALS)


def _fold_counts(
    index: int, correlations: Array, folds: Sequence[Subset] | None
) -> tuple[int | None, int | None]:
    if folds is None:
        return None, None
    is_close = np.abs(correlations) >= CLOSE
    is_close[index] = True
    n_chosen = sum(index in subset for subset in folds)
    n_close = sum(bool(is_close[list(subset)].any()) for subset in folds)
    return n_chosen, n_close
