"""Rules of three clauses, proposed by adding a clause to a parent: a pair that the model already uses.

With P the parents' indicators and Z the one-hot matrix of the columns' cells, P' diag(slope) Z gives the
gradient of every extension (see `scan`). The sums are over a bounded sample, so this search proves nothing:
the exact gradient decides.
"""

import itertools
from collections.abc import Sequence
from functools import reduce

import numpy as np
from scipy import sparse

from binarsity_cli.base.arrays import TINY, Array
from binarsity_cli.model.solver.problem import Point
from binarsity_cli.model.solver.rules.clauses import Clauses, indicators
from binarsity_cli.model.solver.rules.scan import projected_gradients
from binarsity_cli.model.solver.rules.space import RuleSpace
from binarsity_cli.model.solver.rules.violators import Violators
from binarsity_cli.model.solver.shard import Shard
from binarsity_cli.model.solver.speed import batch_rows

_MOST_PARENTS = 1500
_MOST_COLUMNS = 40


class TripleScan:
    def __init__(self, space: RuleSpace, sample: Shard) -> None:
        self._space, self._sample = space, sample
        self._last_scan_of: dict[Clauses, int] = {}
        self._n_scans = 0

    def scan(self, point: Point, in_use: Sequence[Clauses], violators: Violators) -> None:
        """Offer the best extension of each parent by each column.

        `in_use` are the model's rules, the largest first. Their pairs take turns if there are many.
        """
        space = self._space
        pairs = list(dict.fromkeys(pair for rule in in_use for pair in itertools.combinations(rule, 2)))
        parents = sorted(pairs, key=lambda pair: self._last_scan_of.get(pair, 0))[:_MOST_PARENTS]
        if not parents:
            return
        self._n_scans += 1
        self._last_scan_of |= dict.fromkeys(parents, self._n_scans)

        columns = self._third_columns(point, pairs)
        *gradients_by_cell, shares_by_cell = self._sums(point, parents, columns)
        clause_signs = np.array([[space.signs[clause] for clause in pair] for pair in parents])
        parent_signs = np.sign(clause_signs.sum(axis=1))
        has_opposed_signs = clause_signs.prod(axis=1) < 0

        entry_lambdas = np.zeros((len(columns), len(parents)))
        best_clauses, start = np.zeros(entry_lambdas.shape, np.intp), 0
        for place, column in enumerate(columns):
            offered = space.by_column[column]
            cells = slice(start, start + offered.n_cells)
            start = cells.stop
            # These have shape (parents, the column's clauses).
            shares = shares_by_cell[:, cells] @ offered.values.T
            is_usable = space.is_large_enough(shares, shares * space.problem.rows.n_cases, np.full(1, np.inf))
            rates = (
                projected_gradients(of_score[:, cells] @ offered.values.T, parent_signs, offered.signs)
                for of_score in gradients_by_cell
            )
            strengths = reduce(np.maximum, rates) * is_usable / np.sqrt(np.abs(shares * (1 - shares)) + TINY)
            best_clauses[place] = strengths.argmax(axis=1)
            entry_lambdas[place] = strengths[np.arange(len(parents)), best_clauses[place]]

        parent_columns = np.array([[clause.column for clause in pair] for pair in parents])
        is_new_column = (parent_columns != np.array(columns)[:, None, None]).all(axis=2)
        entry_lambdas *= (is_new_column & ~has_opposed_signs) / space.markup(3)
        above = np.flatnonzero(entry_lambdas > violators.bar)
        for index in above[np.argsort(-entry_lambdas.ravel()[above], kind="stable")].tolist():
            place, parent = divmod(index, len(parents))
            if entry_lambdas[place, parent] <= violators.bar:
                break
            third = space.by_column[columns[place]].clauses[best_clauses[place, parent]]
            rule = tuple(sorted((*parents[parent], third)))
            if space.allows([clause.column for clause in rule]):
                violators.offer(rule, float(entry_lambdas[place, parent]))

    def _third_columns(self, point: Point, pairs: Sequence[Clauses]) -> list[int]:
        """On a wide table, those of the model's rules come first, and then those of its steps."""
        steps, by_column = point.design.steps, self._space.by_column
        in_rules = [clause.column for pair in pairs for clause in pair]
        jumps = [
            point.design.single.as_steps(of_score) for of_score in point.design.by_score(point.coefficients)
        ]
        with_steps = steps.column[np.any(jumps, axis=0)] - 1
        ranked = dict.fromkeys([*in_rules, *with_steps.tolist(), *by_column])
        return [column for column in ranked if column in by_column][:_MOST_COLUMNS]

    def _sums(self, point: Point, parents: Sequence[Clauses], columns: Sequence[int]) -> Array:
        """Shape (scores + 1, parents, cells): the gradient for each score, and then the share of the rows."""
        space, problem, sample = self._space, self._space.problem, self._sample
        slopes = sample.slopes(point.family, problem.held_out, point.effects)
        unit = np.abs(slopes).max() or 1.0  # Single precision has little range.
        values = np.vstack([slopes / unit, sample.weights(None) / space.table_weight], dtype=np.float32)
        *starts, n_cells = np.cumsum([0, *(space.by_column[column].n_cells for column in columns)]).tolist()
        cell_of_bin = [
            start + space.by_column[column].cell_of_bin.astype(np.int32)
            for column, start in zip(columns, starts, strict=True)
        ]

        sums = np.zeros((len(values), n_cells, len(parents)))
        height = batch_rows(len(parents))
        for first_row in range(0, sample.n_rows, height):
            rows = slice(first_row, first_row + height)
            codes = sample.codes.columns(np.array(columns), rows)
            cells = np.column_stack(list(map(np.take, cell_of_bin, codes))).ravel()
            row_starts = np.arange(0, len(cells) + 1, len(columns), dtype=np.int32)
            meets_parent = np.concatenate(list(indicators(parents, sample.codes, rows)))
            by_row = np.ascontiguousarray(meets_parent.T).astype(np.float32)
            for of_kind, row_values in zip(sums, values[:, rows], strict=True):
                entries = row_values.repeat(len(columns)), cells, row_starts
                of_kind += sparse.csc_array(entries, (n_cells, len(by_row))) @ by_row  # Z' diag(values) P
        sums[:-1] *= unit / problem.total_weight
        return sums.swapaxes(1, 2)
