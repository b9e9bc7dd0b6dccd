"""Greedy choice and swap search, in the Frobenius norm.

The problem is to find the k columns C of X that minimise |X - C C^+ X|^2, with C^+ the pseudo-inverse. Greedy
choice adds the column that lowers it most (Farahat, Ghodsi and Kamel 2011). Swap search exchanges one column
at a time down to a local optimum, and then goes on by tabu search, which also takes losses but may not undo a
recent swap. `span.py` has the gain of each step.
"""

from functools import cache

import numpy as np
from numpy.random import Generator

from binarsity_cli.base.arrays import TINY, Array, Indices
from binarsity_cli.subset.matrix import Matrix
from binarsity_cli.subset.options import UNCONSTRAINED, Constraints
from binarsity_cli.subset.pivoting import derandomized, pivoted_qr
from binarsity_cli.subset.residuals import CANCELLATION, column_basis, frobenius_squared
from binarsity_cli.subset.shortlist import best_of, shortlisted
from binarsity_cli.subset.span import Span
from binarsity_cli.subset.spectrum import Spectrum
from binarsity_cli.subset.ties import TIE, decreasing_order, first_largest

GAIN = 1e-7
"""The least relative fall of the error that counts as one; above the accuracy of `Span`."""
_MOST_SWEEPS = 50
_TENURE = 10
"""A column that leaves is barred for one to two times this many swaps."""
MOST_PATIENCE = 1000
_WORK = 6e9
"""The arithmetic allowed to the tabu search, in the units of `_swap_work`."""
_WORK_FOR_TARGETS = 1e9
"""Less, since every fold repeats the search."""
_SHORTLIST_GAIN = 1e-4
"""The relative fall of the error that earns another shortlist."""


def greedy(matrix: Matrix, k: int, constraints: Constraints = UNCONSTRAINED) -> Indices:
    """Each time, the column that lowers the Frobenius error most (Farahat, Ghodsi and Kamel 2011)."""
    span = Span(matrix, k, constraints)
    is_filled = fill_greedily(span)
    return span.subset if is_filled or constraints else pivoted_qr(matrix, k)


def swap_search(
    matrix: Matrix,
    spectrum: Spectrum,
    generator: Generator,
    steps: int | None = None,
    constraints: Constraints = UNCONSTRAINED,
) -> list[Indices]:
    """Good subsets, the best first. Unconstrained, it is never worse than `derandomized`, and has its bound.

    Both starts descend to a local optimum, and the better goes on by tabu search: `steps` swaps, or by
    default as long as they pay. A large problem has only the first start, and searches shortlists instead.
    If the allowed columns have a rank below k, the subset is smaller.
    """
    k, tuning = spectrum.k, matrix.tuning
    start = derandomized(matrix, spectrum)
    if spectrum.is_exact and not constraints:
        return [start]
    empty = Span(matrix, k, constraints)
    if empty.is_full:
        return [empty.subset]
    is_large = k >= tuning.shortlist_from_k and _swap_work(matrix, k) >= tuning.shortlist_from_work
    is_large &= not matrix.has_targets
    starts = [empty.extend(start)] if is_large else [empty.copy().extend(start), empty]
    spans = [span for span in starts if fill_greedily(span)]
    if not spans or (constraints and empty.closed.all()):
        return [empty.subset if constraints else start]
    if is_large:
        spans = [_descend_by_shortlists(span, generator) for span in spans]
    else:
        for span in spans:
            _descend(span)
    subsets = [span.subset for span in spans]
    if not constraints:
        subsets.insert(0, start)
    better = spans[first_largest(-np.array([span.error for span in spans]))]
    if steps is None:
        # The nearer the error is to the best rank-k one, the less there is left to find.
        has_no_floor = spectrum.is_exact or matrix.has_targets
        excess = 1 if has_no_floor else np.sqrt(better.error / spectrum.best_frobenius_squared) - 1
        steps = 0 if is_large else affordable_steps(matrix, k)
        patience = min(round(1000 * excess * (1 + 60 * excess)), MOST_PATIENCE, 2 * k * (matrix.width - k))
    else:
        patience = steps
    subsets.append(_tabu_search(better, generator, steps, patience))
    # The guarantee rests on these fresh errors, not on the ones that the search kept updating.
    error_of = cache(lambda subset: frobenius_squared(matrix.responses, column_basis(matrix, list(subset))))
    errors = np.array([error_of(tuple(subset)) for subset in subsets])
    return [subsets[place] for place in decreasing_order((errors.min() + TINY) / (errors + TINY))]


def fill_greedily(span: Span, enough: float = -np.inf) -> bool:
    """Add columns until the span is full or its error is low `enough`. False if they run out before."""
    while not span.is_full and span.error > enough:
        if span.closed.all():
            return False
        before = span.error
        span.add(first_largest(span.addition_gains()))
        if span.error < CANCELLATION * before:
            # The gains were too close to the whole error to be told apart; those of a swap are not.
            _improve(span, len(span.chosen) - 1)
    return True


def _descend_by_shortlists(span: Span, generator: Generator) -> Span:
    """A span that is no worse, by tabu searches among the columns that are nearest to a swap."""
    size, steps = span.matrix.tuning.shortlist_size, span.matrix.tuning.shortlist_steps
    for _ in range(_MOST_SWEEPS):
        gains = span.swap_gains()
        positions, candidates = best_of(gains.max(axis=1), size), best_of(gains.max(axis=0), size)
        if not len(positions):
            break
        listed = np.concatenate([span.subset[positions], candidates])
        small = shortlisted(span, positions, candidates)
        if not small.is_full:
            break
        _descend(small)
        best = _tabu_search(small, generator, steps, patience=steps)
        is_newcomer = best >= len(positions)
        entering = listed[best[is_newcomer]]
        if not len(entering):
            break
        changed = span.copy()
        changed.remove_all(np.delete(positions, best[~is_newcomer]))
        if not changed.extend(entering).is_full or changed.error >= span.error:
            break
        span, before = changed, span.error
        if span.error > (1 - _SHORTLIST_GAIN) * before:
            break
    return span


def _descend(span: Span) -> None:
    """Swap until no swap helps. Scoring every position is costly for large k, so it is done once a sweep."""
    for _ in range(_MOST_SWEEPS):
        gains = np.maximum(span.swap_gains().max(axis=1), 0)
        leaving = [
            span.chosen[place] for place in decreasing_order(gains) if gains[place] > GAIN * span.error
        ]
        if not leaving:
            return
        for column in leaving:
            _improve(span, span.chosen.index(column))


def _improve(span: Span, position: int) -> None:
    (gains,) = span.swap_gains(slice(position, position + 1))
    if gains.max() > GAIN * span.error:
        span.swap(position, first_largest(gains, 0.1 * span.error))


class Tabu:
    """Makes a span's swaps, and remembers them so that none is soon undone."""

    def __init__(self, span: Span, generator: Generator) -> None:
        self._span, self._generator, self._step = span, generator, 0
        width = span.matrix.width
        self._tenure = min(_TENURE, (width - len(span.chosen) - int(span.forbidden.sum())) // 4)
        self._barred_until, self._held_until = np.zeros(width), np.zeros(width)

    def allowed(self, gains: Array) -> Array:
        """These gains of swaps, changed in place to -inf for those that would undo a recent one."""
        gains[:, self._barred_until > self._step] = -np.inf
        gains[self._held_until[self._span.chosen] > self._step] = -np.inf
        return gains

    def swap(self, position: int, column: int) -> None:
        span, step, draw = self._span, self._step, self._generator.integers
        # Barring the whole span bars the leaving column's duplicates with it.
        self._barred_until[span.spanned] = step + 2 + draw(self._tenure, 2 * self._tenure + 1)
        self._held_until[column] = step + 1 + draw(len(span.chosen) // 2 + 1)
        span.swap(position, column)
        self._step += 1


def _tabu_search(span: Span, generator: Generator, steps: int, patience: int) -> Indices:
    """The best subset met by always taking the best swap, even a loss, that does not undo a recent one."""
    tabu, best, least, last_gain = Tabu(span, generator), span.subset, span.error, 0
    for step in range(steps):
        gains = span.swap_gains()
        if span.error - gains.max() >= (1 - GAIN) * least:
            gains = tabu.allowed(gains)
        if step - last_gain >= patience or gains.max() == -np.inf:
            break
        tabu.swap(*divmod(first_largest(gains, 0.1 * span.error), span.matrix.width))
        if span.error < (1 - TIE) * least:
            best, least, last_gain = span.subset, span.error, step
    return best


def affordable_steps(matrix: Matrix, k: int) -> int:
    """The most swaps of a tabu search: a fixed amount of arithmetic, so that the clock never decides."""
    return int((_WORK_FOR_TARGETS if matrix.has_targets else _WORK) / _swap_work(matrix, k))


def _swap_work(matrix: Matrix, k: int) -> float:
    """The cost of a tabu step, in multiplications of a dense matrix by a vector."""
    products = 3 * matrix.entries * (6 if matrix.is_sparse else 1)
    return products + k * matrix.width * (60 + k / 2) + 12 * k * matrix.height
