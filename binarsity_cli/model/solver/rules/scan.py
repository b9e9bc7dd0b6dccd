"""Finding the rules whose optimality condition fails.

One histogram of the slope over two columns' cells gives the gradient of every rule of that pair.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial, reduce
from itertools import repeat

import numpy as np

from binarsity_cli.base.arrays import Indices, Matrix, Vector
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.solver.codes import Scatter
from binarsity_cli.model.solver.design import Effects
from binarsity_cli.model.solver.problem import Point
from binarsity_cli.model.solver.rules.clauses import Clauses
from binarsity_cli.model.solver.rules.space import RuleSpace
from binarsity_cli.model.solver.shard import Shard

Pair = tuple[int, int]
Found = dict[Clauses, float]
"""For each rule, the lambda below which it would join the model."""

_PAIRS_PER_CALL = _KEPT_PAIRS = 500
_TILE = math.isqrt(_PAIRS_PER_CALL)
_GUESSED_SHARES, _GUESSED_COLUMNS = (0.1, 0.25, 0.5, 0.75, 0.9), 40
_PEAKS_PER_PAIR = 16


class PairScan:
    def __init__(self, space: RuleSpace) -> None:
        self._space = space
        self.scores = np.full(len(space.pairs), np.inf)
        """Of each pair's best rule, when the pair was last scanned."""
        self._sizes: dict[Pair, tuple[Matrix, Matrix]] = {}
        """Each rule's share of the rows, and one over its weight; zero for a rule that is not allowed."""
        self._whole_scan: tuple[tuple[Family, Sequence[Effects]], Vector] | None = None

    def scan_all(self, point: Point, strength: float) -> Found:
        """Every pair, except those that are proven to be still below this lambda.

        By Cauchy and Schwarz, no score has moved further since the first such scan than the slopes have.
        """
        problem, now = self._space.problem, (point.family, point.design.applied(point.coefficients))
        if self._whole_scan is None:
            found = self.scan(point, strength, np.arange(len(self.scores)))
            self._whole_scan = now, self.scores.copy()
            return found
        before, scores = self._whole_scan
        squares = problem.rows.total(_squared_change, problem.held_out, before, now)
        bounds = scores + np.sqrt(squares[0] / problem.total_weight) / (1 + self._space.surcharge)
        self.scores = np.minimum(self.scores, bounds)
        return self.scan(point, strength, np.flatnonzero(bounds > strength))

    def guess(self, point: Point, sample: Shard) -> None:
        """Rough scores of very many pairs at once: the slope's products with a few clauses of each column."""
        space, problem = self._space, self._space.problem
        slopes = sample.slopes(point.family, problem.held_out, point.design.applied(point.coefficients))
        unit, features, starts = np.abs(slopes).max() or 1.0, [], [0]
        for column, menu in space.menus.items():
            shares = np.bincount(menu.cell_of_bin, problem.basis.columns[column].counts) / space.total
            spread = np.argsort(met := menu.cells @ shares, kind="stable")
            own = np.unique(spread[np.searchsorted(met[spread], _GUESSED_SHARES).clip(max=len(met) - 1)])
            scaled = (menu.cells[own] - met[own, None]) / np.sqrt(met * (1 - met) + 1e-9)[own, None]
            cells = menu.cell_of_bin.take(sample.codes.columns(np.array([column]))[0])
            features.append(scaled.astype(np.float32).take(cells, axis=1))
            starts.append(starts[-1] + len(own))
        stacked, rows = np.concatenate(features), np.atleast_2d(slopes / unit).astype(np.float32)
        number, scores = {column: at for at, column in enumerate(space.menus)}, np.zeros((len(features),) * 2)
        for first in range(0, len(number), _GUESSED_COLUMNS):
            later, own_starts = stacked[starts[first] :], np.array(starts[first:]) - starts[first]
            ends = own_starts[: _GUESSED_COLUMNS + 1]
            products = reduce(np.maximum, (np.abs((later[: ends[-1]] * own) @ later.T) for own in rows))
            by_column = np.maximum.reduceat(np.maximum.reduceat(products, ends[:-1]), own_starts[:-1], axis=1)
            scores[first : first + _GUESSED_COLUMNS, first:] = by_column
        firsts, seconds = np.array([(number[one], number[other]) for one, other in space.pairs]).T
        self.scores = scores[firsts, seconds] * (unit / problem.total_weight / (1 + space.surcharge))

    def scan(self, point: Point, strength: float, numbers: Indices) -> Found:
        """The local peaks above this lambda, among all the rules of the pairs with these numbers."""
        space, problem, found = self._space, self._space.problem, Found()
        effects = point.design.applied(point.coefficients)
        slopes = partial(Shard.slopes, family=point.family, held_out=problem.held_out, effects=effects)
        # Square tiles of pairs need the fewest columns.
        tiled = sorted(numbers.tolist(), key=lambda at: [column // _TILE for column in space.pairs[at]])
        for start in range(0, len(tiled), _PAIRS_PER_CALL):
            own = sorted(tiled[start : start + _PAIRS_PER_CALL])
            pairs = [space.pairs[number] for number in own]
            self._weigh(pairs)
            for number, pair, sums in zip(own, pairs, self._rule_sums(pairs, slopes), strict=True):
                first, second = space.menus[pair[0]], space.menus[pair[1]]
                scores = pulls(sums, first.signs, second.signs).max(axis=0) * self._sizes[pair][1]
                self.scores[number] = scores.max()
                if self.scores[number] > strength:
                    for row, column in _peaks(scores, strength):
                        found[rule := (first.clauses[row], second.clauses[column])] = scores[row, column]
                        space.sizes[rule] = self._sizes[pair][0][row, column] * space.total, np.inf, np.inf
        return found

    def _weigh(self, pairs: Sequence[Pair]) -> None:
        space, problem = self._space, self._space.problem
        if len(self._sizes) > _KEPT_PAIRS:
            self._sizes.clear()
        if not (new := [pair for pair in pairs if pair not in self._sizes]):
            return
        counted = partial(Shard.events, family=problem.family, held_out=problem.held_out)
        events = self._rule_sums(new, counted) if space.least_events else repeat(np.zeros(1))
        cases = self._rule_sums(new, partial(Shard.cases, held_out=None)) if problem.rows.are_uneven else None
        for pair, rows in zip(new, self._rule_sums(new, partial(Shard.weights, held_out=None)), strict=True):
            shares = rows[0] / space.total
            usable = space.is_large_enough(shares, (next(cases) if cases else rows)[0], next(events)[0])
            scale = np.sqrt(np.where(usable, shares * (1 - shares), 1))
            self._sizes[pair] = shares, usable / (scale * ((1 + space.surcharge) * problem.total_weight))

    def _rule_sums(self, pairs: Sequence[Pair], values: "partial[Vector]") -> Iterator[Matrix]:
        """Of shape (scores, the first column's clauses, the second's)."""
        menus, start = self._space.menus, 0
        cells = {column: menus[column].cell_of_bin for pair in pairs for column in pair}
        sums = self._space.problem.rows.total(_pair_sums, cells, pairs, values)
        for first, second in ((menus[pair[0]].cells, menus[pair[1]].cells) for pair in pairs):
            start += (size := first.shape[1] * second.shape[1])
            yield first @ sums[:, start - size : start].reshape(len(sums), first.shape[1], -1) @ second.T


def pulls(gradients: Matrix, row_signs: Indices, column_signs: Indices) -> Matrix:
    """The size of each gradient, or zero where it points the way that a monotone column forbids."""
    if not (row_signs.any() or column_signs.any()):
        return np.abs(gradients)
    return np.abs(gradients) * (gradients * row_signs[:, None] <= 0) * (gradients * column_signs <= 0)


def _peaks(scores: Matrix, least: float) -> list[list[int]]:
    """Neighbouring clauses make almost the same rule, so only the best of each neighbourhood is wanted."""
    is_peak = scores > least
    is_peak[1:] &= scores[1:] > scores[:-1]
    is_peak[:-1] &= scores[:-1] >= scores[1:]
    is_peak[:, 1:] &= scores[:, 1:] > scores[:, :-1]
    is_peak[:, :-1] &= scores[:, :-1] >= scores[:, 1:]
    return np.argwhere(is_peak)[np.argsort(-scores[is_peak], kind="stable")[:_PEAKS_PER_PAIR]].tolist()


def _squared_change(shard: Shard, held_out: int | None, *points: tuple[Family, Sequence[Effects]]) -> Vector:
    change, weights = (
        np.subtract(*(shard.slopes(family, held_out, own) for family, own in points)),
        shard.weights(None),
    )
    return np.array([np.vdot(change, change / weights)])


def _pair_sums(
    shard: Shard, cells: Mapping[int, Indices], pairs: Sequence[Pair], values: "partial[Vector]"
) -> Vector:
    """The pairs' histograms, end to end, in a row for each score."""
    plain = shard.codes.columns(np.array(list(cells)))
    cell_of_row = {column: own.take(codes) for (column, own), codes in zip(cells.items(), plain, strict=True)}
    widths = {column: int(own.max()) + 1 for column, own in cells.items()}
    sizes = [widths[first] * widths[second] for first, second in pairs]
    by_score = np.atleast_2d(values(shard))
    sums = np.empty((len(by_score), sum(sizes) + max(sizes)))
    for own, found in zip(by_score, sums, strict=True):
        scatter, start = Scatter(own, max(sizes), np.zeros(shard.n_rows, np.int32)), 0
        for (first, second), size in zip(pairs, sizes, strict=True):
            np.multiply(cell_of_row[first], np.int32(widths[second]), out=scatter.cells)
            scatter.cells += cell_of_row[second]
            scatter.sums(found[start : start + max(sizes)])
            start += size
    return sums[:, : sum(sizes)]
