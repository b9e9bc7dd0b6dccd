"""Finding the rules of two clauses that violate their optimality condition.

A rule with a zero coefficient would join the model at any lambda below |gradient| / weight, which is here
called its entry lambda. A column's cells are the groups of bins that none of its clauses tells apart. With N
the histogram of the rows' slopes over the cells of two columns, and V and U the values of their clauses by
cell, V N U' holds the gradient of every rule of that pair.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import repeat

import numpy as np

from binarsity_cli.base.arrays import Array, Indices, Matrix, Vector
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.solver.codes import Scatter
from binarsity_cli.model.solver.design import Effects
from binarsity_cli.model.solver.problem import Point
from binarsity_cli.model.solver.rules.space import RuleSpace
from binarsity_cli.model.solver.rules.violators import Violators
from binarsity_cli.model.solver.shard import Shard
from binarsity_cli.model.solver.speed import GUESSED_COLUMNS_AT_ONCE, PAIRS_PER_CALL, PAIRS_WITH_KEPT_WEIGHTS

Pair = tuple[int, int]
_Model = tuple[Family, Sequence[Effects]]
"""What a shard needs to compute its rows' slopes."""

_GUESSED_SHARES = (0.1, 0.25, 0.5, 0.75, 0.9)
"""A guess uses the clauses of each column that about these shares of the rows meet."""
_PEAKS_PER_PAIR = 16


@dataclass(frozen=True)
class _PairWeights:
    """Both of shape (the first column's clauses, the second's)."""

    shares: Matrix
    inverse_weights: Matrix
    """Turns the sum of a rule's slopes into its entry lambda. Zero for a rule that is not allowed."""


class PairScan:
    def __init__(self, space: RuleSpace) -> None:
        self._space = space
        self.entry_lambdas = np.full(len(space.pairs), np.inf)
        """For each pair, the latest that is known of its best rule's. It ranks the pairs, and is

        - infinite, at first;
        - an estimate, after `guess`, or when it was taken over from a fold;
        - exact at the point of the last `scan` that included the pair; or
        - an upper bound, where `scan_all` could skip the pair.

        So only straight after `scan_all` does the largest prove anything.
        """
        self._weights: dict[Pair, _PairWeights] = {}
        self._full_scan: tuple[_Model, Vector] | None = None

    def scan(self, point: Point, numbers: Indices, violators: Violators) -> None:
        """Offer the local peaks of the entry lambda, among the pairs with these numbers."""
        space = self._space
        held_out = space.problem.held_out
        slopes = partial(Shard.slopes, family=point.family, held_out=held_out, effects=point.effects)
        # Square tiles of pairs need the fewest columns.
        side = math.isqrt(PAIRS_PER_CALL)
        tiled = sorted(
            numbers.tolist(), key=lambda number: [column // side for column in space.pairs[number]]
        )
        keeps_weights = len(tiled) <= PAIRS_WITH_KEPT_WEIGHTS
        for start in range(0, len(tiled), PAIRS_PER_CALL):
            batch = sorted(tiled[start : start + PAIRS_PER_CALL])
            pairs = [space.pairs[number] for number in batch]
            weights = self._kept_weights(pairs) if keeps_weights else self._weigh(pairs)
            violating = []
            for number, of_pair, sums in zip(batch, weights, self._rule_sums(pairs, slopes), strict=True):
                by_rule = self._gradient_sizes(space.pairs[number], sums)
                by_rule *= of_pair.inverse_weights
                self.entry_lambdas[number] = by_rule.max()
                if self.entry_lambdas[number] > violators.bar:
                    violating.append((number, by_rule, of_pair.shares))
            # The best first, which raises the bar soonest.
            violating.sort(key=lambda found: -self.entry_lambdas[found[0]])
            for number, by_rule, shares in violating:
                if self.entry_lambdas[number] > violators.bar:
                    self._offer_peaks(space.pairs[number], by_rule, shares, violators)

    def _offer_peaks(self, pair: Pair, entry_lambdas: Matrix, shares: Matrix, violators: Violators) -> None:
        space = self._space
        first, second = (space.by_column[column] for column in pair)
        for i, j in _peaks(entry_lambdas, violators.bar):
            rule = first.clauses[i], second.clauses[j]
            violators.offer(rule, float(entry_lambdas[i, j]))
            # This spares a pass to weigh the rule. `_weigh` found that its cases and events suffice.
            space.sizes[rule] = shares[i, j] * space.table_weight, np.inf, np.inf

    def scan_all(self, point: Point, violators: Violators) -> None:
        """Every pair, except those whose entry lambda is proven to be still below the threshold.

        By Cauchy and Schwarz, none has moved further since the last scan of all than the slopes have.
        """
        problem, model = self._space.problem, (point.family, point.effects)
        if self._full_scan is not None:
            old_model, old_entry_lambdas = self._full_scan
            squares = problem.rows.total(_squared_slope_change, problem.held_out, old_model, model)[0]
            bounds = old_entry_lambdas + np.sqrt(squares / problem.total_weight) / self._space.markup(2)
            doubtful = np.flatnonzero(bounds > violators.threshold)
            if len(doubtful) <= len(bounds) / 2:
                self.entry_lambdas = np.minimum(self.entry_lambdas, bounds)
                self.scan(point, doubtful, violators)
                return
        self.scan(point, np.arange(len(self.entry_lambdas)), violators)
        self._full_scan = model, self.entry_lambdas.copy()

    def guess(self, point: Point, sample: Shard) -> None:
        """Set rough entry lambdas of very many pairs at once, by matrix products instead of histograms.

        With Z a few standardised clauses of each column, a pair gets its largest entry of Z' diag(slope) Z.
        """
        space, problem = self._space, self._space.problem
        slopes = sample.slopes(point.family, problem.held_out, point.effects)
        unit = np.abs(slopes).max() or 1.0  # Single precision has little range.
        slopes_by_score = np.atleast_2d(slopes / unit).astype(np.float32)
        by_column = [self._standardised_clauses(column, sample) for column in space.by_column]
        starts = np.cumsum([0, *map(len, by_column)])
        clauses = np.concatenate(by_column)

        largest = np.zeros((len(by_column), len(by_column)))
        for first in range(0, len(by_column), GUESSED_COLUMNS_AT_ONCE):
            # A band of columns against themselves and all later ones.
            later, later_starts = clauses[starts[first] :], starts[first:] - starts[first]
            band_starts = later_starts[: GUESSED_COLUMNS_AT_ONCE + 1]
            band = later[: band_starts[-1]]
            products = reduce(np.maximum, (np.abs((band * slope) @ later.T) for slope in slopes_by_score))
            by_band_column = np.maximum.reduceat(products, band_starts[:-1])
            by_pair = np.maximum.reduceat(by_band_column, later_starts[:-1], axis=1)
            largest[first : first + GUESSED_COLUMNS_AT_ONCE, first:] = by_pair

        place = {column: index for index, column in enumerate(space.by_column)}
        firsts, seconds = np.array([(place[first], place[second]) for first, second in space.pairs]).T
        self.entry_lambdas = largest[firsts, seconds] * (unit / problem.total_weight / space.markup(2))

    def _standardised_clauses(self, column: int, sample: Shard) -> np.ndarray:
        """A few of them, shape (clauses, rows)."""
        space, offered = self._space, self._space.by_column[column]
        cell_weights = np.bincount(offered.cell_of_bin, space.problem.basis.columns[column].counts)
        shares = offered.values @ (cell_weights / space.table_weight)
        order = np.argsort(shares, kind="stable")
        chosen = np.unique(order[np.searchsorted(shares[order], _GUESSED_SHARES).clip(max=len(shares) - 1)])
        deviations = np.sqrt(shares * (1 - shares) + 1e-9)
        by_cell = (offered.values[chosen] - shares[chosen, None]) / deviations[chosen, None]
        cells = offered.cell_of_bin.take(sample.codes.columns(np.array([column]))[0])
        return by_cell.astype(np.float32).take(cells, axis=1)

    def _gradient_sizes(self, pair: Pair, slope_sums: Array) -> Matrix:
        """The largest over the scores. Shape (the first column's clauses, the second's)."""
        first, second = (self._space.by_column[column] for column in pair)
        if first.has_signs or second.has_signs:
            slope_sums = projected_gradients(slope_sums, first.signs, second.signs)
        return reduce(np.maximum, np.abs(slope_sums))

    def _kept_weights(self, pairs: Sequence[Pair]) -> Iterator[_PairWeights]:
        """Rounds scan much the same few pairs, so those are weighed only once."""
        if len(self._weights) > PAIRS_WITH_KEPT_WEIGHTS:
            self._weights.clear()
        new = [pair for pair in pairs if pair not in self._weights]
        if new:
            self._weights.update(zip(new, self._weigh(new), strict=True))
        return map(self._weights.__getitem__, pairs)

    def _weigh(self, pairs: Sequence[Pair]) -> Iterator[_PairWeights]:
        space, problem = self._space, self._space.problem
        weight_sums = self._rule_sums(pairs, partial(Shard.weights, held_out=None))
        # The other two cost a pass each, and are mostly not needed.
        case_sums: Iterator[Array | None] = repeat(None)
        if problem.rows.weights_differ_from_cases:
            case_sums = self._rule_sums(pairs, partial(Shard.cases, held_out=None))
        event_sums: Iterator[Array] = repeat(np.zeros(1))
        if space.least_events:
            row_events = partial(Shard.events, family=problem.family, held_out=problem.held_out)
            event_sums = self._rule_sums(pairs, row_events)

        unit = 1 / (space.markup(2) * problem.total_weight)
        for weights, cases, events in zip(weight_sums, case_sums, event_sums, strict=False):
            shares = weights[0] * (1 / space.table_weight)
            is_usable = space.is_large_enough(shares, weights[0] if cases is None else cases[0], events[0])
            deviations = np.sqrt(np.where(is_usable, shares * (1 - shares), np.inf))
            yield _PairWeights(shares, unit / deviations)

    def _rule_sums(self, pairs: Sequence[Pair], row_values: Callable[[Shard], Array]) -> Iterator[Array]:
        """V N U' for each pair, of shape (scores, the first column's clauses, the second's)."""
        by_column = self._space.by_column
        cell_of_bin = {column: by_column[column].cell_of_bin for pair in pairs for column in pair}
        histograms = self._space.problem.rows.total(_pair_histograms, cell_of_bin, pairs, row_values)
        start = 0
        for pair in pairs:
            first, second = by_column[pair[0]], by_column[pair[1]]
            stop = start + first.n_cells * second.n_cells
            histogram = histograms[:, start:stop].reshape(-1, first.n_cells, second.n_cells)
            yield first.values @ histogram @ second.values.T
            start = stop


def projected_gradients(gradients: Array, row_signs: Indices, column_signs: Indices) -> Array:
    """The size of each gradient, or zero where it points the way that a monotone column forbids."""
    if not (row_signs.any() or column_signs.any()):
        return np.abs(gradients)
    return np.abs(gradients) * (gradients * row_signs[:, None] <= 0) * (gradients * column_signs <= 0)


def _peaks(entry_lambdas: Matrix, threshold: float) -> list[list[int]]:
    """Neighbouring clauses make almost the same rule, so only the best of each neighbourhood is wanted."""
    is_peak = entry_lambdas > threshold
    is_peak[1:] &= entry_lambdas[1:] > entry_lambdas[:-1]
    is_peak[:-1] &= entry_lambdas[:-1] >= entry_lambdas[1:]
    is_peak[:, 1:] &= entry_lambdas[:, 1:] > entry_lambdas[:, :-1]
    is_peak[:, :-1] &= entry_lambdas[:, :-1] >= entry_lambdas[:, 1:]
    return np.argwhere(is_peak)[np.argsort(-entry_lambdas[is_peak], kind="stable")[:_PEAKS_PER_PAIR]].tolist()


def _squared_slope_change(shard: Shard, held_out: int | None, old: _Model, new: _Model) -> Vector:
    old_slopes, new_slopes = (shard.slopes(family, held_out, effects) for family, effects in (old, new))
    change = old_slopes - new_slopes
    # The slopes carry their weights, so their squares carry them twice.
    return np.array([np.vdot(change, change / shard.weights(None))])


def _pair_histograms(
    shard: Shard,
    cell_of_bin: Mapping[int, Indices],
    pairs: Sequence[Pair],
    row_values: Callable[[Shard], Array],
) -> Matrix:
    """The pairs' histograms N, end to end, in a row for each score."""
    cell_of_row, n_cells = {}, {}
    for column, codes in zip(cell_of_bin, shard.codes.columns(np.array(list(cell_of_bin))), strict=True):
        cell_of_row[column] = cell_of_bin[column].astype(np.int32).take(codes)
        n_cells[column] = int(cell_of_bin[column].max()) + 1
    sizes = [n_cells[first] * n_cells[second] for first, second in pairs]
    largest, by_score = max(sizes), np.atleast_2d(row_values(shard))
    # One scatter of the largest size serves every pair. What it writes past a histogram, the next overwrites.
    histograms = np.empty((len(by_score), sum(sizes) + largest))
    for score, values in enumerate(by_score):
        scatter, start = Scatter(values, largest, np.zeros(shard.n_rows, np.int32)), 0
        for (first, second), size in zip(pairs, sizes, strict=True):
            np.multiply(cell_of_row[first], np.int32(n_cells[second]), out=scatter.cells)
            scatter.cells += cell_of_row[second]
            scatter.sums(out=histograms[score, start : start + largest])
            start += size
    return histograms[:, : sum(sizes)]
