"""Rules of three clauses, proposed by adding a clause to a pair that the model already uses.

The sums are over a bounded sample, so this search proves nothing: the exact gradient decides.
"""

import itertools
from collections.abc import Sequence
from functools import reduce

import numpy as np

from binarsity_cli.model.solver.problem import Point
from binarsity_cli.model.solver.rules.clauses import Clauses, indicators
from binarsity_cli.model.solver.rules.scan import Found, pulls
from binarsity_cli.model.solver.rules.space import RuleSpace
from binarsity_cli.model.solver.shard import Shard

_MOST_PARENTS = 1500
_MOST_COLUMNS = 40
_BATCH_ROWS = 8192


class TripleScan:
    def __init__(self, space: RuleSpace, sample: Shard) -> None:
        self._space, self._sample = space, sample
        self._last_tried: dict[Clauses, int] = {}
        self._turns = itertools.count(1)

    def scan(self, point: Point, strength: float, active: Sequence[Clauses]) -> Found:
        """`active` are the model's rules, the largest first. Their pairs take turns if there are many."""
        space, problem = self._space, self._space.problem
        pairs = dict.fromkeys(pair for rule in active for pair in itertools.combinations(rule, 2))
        parents = sorted(pairs, key=lambda pair: self._last_tried.get(pair, 0))[:_MOST_PARENTS]
        if not parents:
            return {}
        self._last_tried |= dict.fromkeys(parents, next(self._turns))
        # On a wide table, the third column is one that the model already leans on.
        stepped = problem.basis.column[np.flatnonzero(point.coefficients[1 : problem.basis.size]) + 1] - 1
        leaning = [*(clause.column for pair in pairs for clause in pair), *stepped.tolist(), *space.menus]
        columns = [column for column in dict.fromkeys(leaning) if column in space.menus][:_MOST_COLUMNS]
        *gradients, rows = self._sums(point, parents, columns)
        signs = np.array([[space.signs[clause] for clause in pair] for pair in parents])
        sign, is_torn = np.sign(signs.sum(axis=1)), signs.prod(axis=1) < 0
        found, start = Found(), 0
        for column in columns:
            menu = space.menus[column]
            own = slice(start, start := start + menu.cells.shape[1])
            shares = rows[:, own] @ menu.cells.T
            usable = (
                space.is_large_enough(shares, shares * problem.rows.n_cases, np.full(1, np.inf))
                & ~is_torn[:, None]
            )
            weights = np.sqrt(np.where(usable, shares * (1 - shares), 1)) * (1 + 2 * space.surcharge)
            scores = reduce(
                np.maximum, (pulls(one[:, own] @ menu.cells.T, sign, menu.signs) for one in gradients)
            )
            scores *= usable / weights
            for at in np.flatnonzero(scores.max(axis=1) > strength).tolist():
                rule = tuple(sorted((*parents[at], menu.clauses[scores[at].argmax()])))
                if len(used := {clause.column for clause in rule}) == 3 and space.allows(list(used)):
                    found[rule] = scores[at].max()
        return found

    def _sums(self, point: Point, parents: Sequence[Clauses], columns: Sequence[int]) -> np.ndarray:
        """By parent and cell: the mean slope of each score, and then the share of the rows."""
        space, problem, sample = self._space, self._space.problem, self._sample
        slopes = sample.slopes(point.family, problem.held_out, point.design.applied(point.coefficients))
        unit = np.abs(slopes).max() or 1.0  # Single precision has little range.
        values = np.vstack([slopes / unit, sample.weights(None) / space.total], dtype=np.float32)
        menus = [space.menus[column] for column in columns]
        starts = np.cumsum([0, *(menu.cells.shape[1] for menu in menus)])
        sums = np.zeros((len(parents), len(values) * starts[-1]))
        for first in range(0, sample.n_rows, height := 2 * _BATCH_ROWS // len(values)):
            rows = slice(first, first + height)
            codes = sample.codes.columns(np.array(columns), rows)
            spread = np.zeros((codes.shape[1], len(values), starts[-1]), np.float32)
            for menu, start, own in zip(menus, starts, codes, strict=False):
                spread[np.arange(len(own)), :, start + menu.cell_of_bin[own]] = values[:, rows].T
            met = np.concatenate(list(indicators(parents, sample.codes, rows)), dtype=np.float32)
            sums += met @ spread.reshape(len(spread), -1)
        sums[:, : -starts[-1]] *= unit / problem.total_weight
        return sums.reshape(len(parents), len(values), -1).swapaxes(0, 1)
