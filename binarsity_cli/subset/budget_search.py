"""The best subset that a budget buys.

A cost divides each gain: columns come in by their gain for each unit of cost, and leave by their loss for it.
The tabu search of `search.py` then also takes swaps that overspend or save, valued at the going rate of
money, and settles the account after each. So it finds exchanges of one column for several.
"""

import numpy as np
from numpy.random import Generator

from binarsity_cli.base.arrays import Array, Indices, Mask
from binarsity_cli.subset.matrix import Matrix
from binarsity_cli.subset.options import Budget, Constraints
from binarsity_cli.subset.search import GAIN, MOST_PATIENCE, Tabu, affordable_steps
from binarsity_cli.subset.span import Span
from binarsity_cli.subset.ties import first_largest

_RANDOM_EVERY = 8
"""Settling may bring back a column that just left, so now and then a random swap breaks the circle."""
_NEGLIGIBLE = 1e-20
"""A gain below this share of the sum of squares is rounding, and not worth any money."""


def buy_greedily(matrix: Matrix, constraints: Constraints) -> Span:
    """The better of two greedy choices, since value for money may leave a dear column out of reach."""
    budget = constraints.budget
    assert budget is not None
    most = min(budget.most_columns(constraints), min(matrix.height, matrix.width) + len(constraints.include))
    spans = [Span(matrix, most, constraints) for _ in range(2)]
    for span, prices in zip(spans, (budget.divisors, np.ones(matrix.width)), strict=True):
        _spend(span, budget, prices)
    return spans[first_largest(-np.array([span.error for span in spans]))]


def budget_search(
    matrix: Matrix, constraints: Constraints, generator: Generator, steps: int | None
) -> Indices:
    """`steps` counts the swaps that do not give a new best subset; None is for as long as they pay."""
    budget, span = constraints.budget, buy_greedily(matrix, constraints)
    assert budget is not None
    if not span.chosen:
        return span.subset
    if steps is None:
        k = len(span.chosen)
        steps, patience = affordable_steps(matrix, k) // 2, min(MOST_PATIENCE, 8 * k * (matrix.width - k))
    else:
        patience = steps
    tabu, best, least, since_gain = Tabu(span, generator), span.subset, span.error, 0
    while least > _floor(span):
        gains = span.swap_gains()
        extra = budget.costs - budget.costs[span.chosen, None]
        affordable = np.where(extra <= budget.left(span.subset), gains, -np.inf)
        if span.error - affordable.max() < (1 - GAIN) * least - _floor(span):
            scores = affordable
        elif steps > 0 and since_gain < patience:
            # The rate is only a guess at what settling will gain or lose, so it is varied.
            scores = tabu.allowed(gains - generator.uniform(0, 2) * _rate(span, budget) * extra)
            steps, since_gain = steps - 1, since_gain + 1
            if since_gain % _RANDOM_EVERY == 0:
                scores = np.where(np.isfinite(gains), span.error * generator.random(gains.shape), -np.inf)
        else:
            break
        if gains.max() == -np.inf:
            break
        if scores.max() == -np.inf:
            scores = gains
        position, column = divmod(first_largest(scores, 0.1 * span.error), matrix.width)
        leaving = span.chosen[position]
        tabu.swap(position, column)
        _save(span, budget, column)
        _spend(span, budget, budget.divisors, barred=np.arange(matrix.width) == leaving)
        _spend(span, budget, budget.divisors)
        if span.error < (1 - GAIN) * least:
            best, least, since_gain = span.subset, span.error, 0
        elif scores is affordable:  # Rounding promised a gain that did not come.
            break
    return best


def _floor(span: Span) -> float:
    return _NEGLIGIBLE * float(span.matrix.responses.squared_norms.sum())


def _spend(span: Span, budget: Budget, prices: Array, barred: Mask | bool = False) -> None:
    """Add the column with the most gain for its price, while one that helps is affordable."""
    while not span.is_full:
        is_out = (budget.costs > budget.left(span.subset)) | barred
        gains = np.where(is_out, -np.inf, span.addition_gains())
        gains[gains <= GAIN * span.error + _floor(span)] = -np.inf
        if gains.max() == -np.inf:
            return
        span.add(first_largest(gains / prices))


def _save(span: Span, budget: Budget, kept: int) -> None:
    """Drop the column with the least loss for the debt that it pays, until none is left."""
    while (debt := -budget.left(span.subset)) > 0:
        losses = span.removal_losses()
        losses[span.chosen.index(kept)] = np.inf
        span.remove(first_largest(-losses / np.minimum(budget.divisors[span.chosen], debt)))


def _rate(span: Span, budget: Budget) -> float:
    """The error that one more unit of money would remove."""
    return max(float((span.addition_gains() / budget.divisors).max()), 0.0)
