"""A table reduced to a triangular factor for each fold in one pass, by threads or by Dask workers.

The factors of batches are merged in order within each Parquet row group, and then those of the groups, so the
result is the same whoever does the work.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import groupby
from operator import add, attrgetter, itemgetter
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from binarsity_cli.base.arrays import Array, Indices, Mask
from binarsity_cli.parallel.blas import one_blas_thread
from binarsity_cli.parallel.choice import runner_for
from binarsity_cli.parallel.cluster import Client
from binarsity_cli.parallel.sharding import even_slices
from binarsity_cli.parallel.threads import ordered_map
from binarsity_cli.subset.factor import Factor, batch_height, merge_by_fold
from binarsity_cli.subset.input.cells import Gaps, Totals, bad_cell, find_gaps, finite_totals
from binarsity_cli.subset.input.folds import Folds
from binarsity_cli.subset.input.gap_model import GapModel
from binarsity_cli.tables.columns import Batch, ColumnSpec

if TYPE_CHECKING:
    from binarsity_cli.tables.table import Part, Table

_Sum = TypeVar("_Sum")
_MOST_THREADS = 3
"""Each holds a batch, and one reader cannot feed more."""


class TableReader:
    """Passes over these numeric columns. Dask's workers make them, if the table has row groups."""

    def __init__(self, table: Table, specs: Sequence[ColumnSpec], client: Client | None) -> None:
        groups = table.parts()
        self._table, self._specs = table, specs
        self._parts: list[Any] = groups or [table]
        self._runner = runner_for(1, client if groups else None)

    def head(self, columns: Indices) -> Array:
        return next(_batches([self._specs[column] for column in columns], self._parts[0]))[1]

    def total(self, work: Callable[[int, Array], _Sum], columns: Indices) -> _Sum:
        sum_part = partial(_sum_part, [self._specs[column] for column in columns], work)
        return reduce(add, self._runner.map(sum_part, self._parts, per_task=1))

    def gaps(self, is_float32: Mask, seed: int, sample_rows: int) -> Gaps | None:
        """One pass finds them, and another takes the rows to fit their model to."""
        names, columns = [spec.name for spec in self._specs], np.arange(len(self._specs))

        def take_rows(numbers: Indices) -> Array:
            return np.concatenate(self.total(partial(_rows_among, numbers), columns))

        totals = self.total(_totals, columns)
        return find_gaps(totals, take_rows, names, self._table.name, is_float32, seed, sample_rows)

    def factors(self, gaps: Gaps | None, folds: Folds, threads: int) -> dict[int, Factor]:
        """The factor of each fold that has rows."""
        specs, model = self._specs, gaps.model if gaps else None
        if not self._runner.is_remote and threads > 1:
            by_part = _factor_on_threads(specs, model, folds, self._parts, min(threads, _MOST_THREADS))
        else:
            by_part = self._runner.map(partial(_factor_part, specs, model, folds), self._parts, per_task=1)
        return merge_by_fold(by_part)


def _totals(_first_row: int, batch: Array) -> Totals:
    return finite_totals(batch)


def _rows_among(numbers: Indices, first_row: int, batch: Array) -> list[Array]:
    start, stop = numbers.searchsorted([first_row, first_row + len(batch)])
    return [batch[numbers[start:stop] - first_row]]


def _sum_part(specs: Sequence[ColumnSpec], work: Callable[[int, Array], _Sum], part: Part | Table) -> _Sum:
    return reduce(add, (work(first_row, batch) for first_row, batch, _ in _batches(specs, part)))


def _factor_part(
    specs: Sequence[ColumnSpec], model: GapModel | None, folds: Folds, part: Part | Table
) -> dict[int, Factor]:
    return merge_by_fold(
        folds.factors(*batch) for batch in _finite_batches(specs, model, folds.targets, part)
    )


def _factor_on_threads(
    specs: Sequence[ColumnSpec],
    model: GapModel | None,
    folds: Folds,
    parts: Sequence[Part | Table],
    threads: int,
) -> Iterator[dict[int, Factor]]:
    """Each part's factors. One part is read at a time, since a reader holds a page of every column."""

    batches = (
        (number, batch)
        for number, part in enumerate(parts)
        for batch in _finite_batches(specs, model, folds.targets, part)
    )
    with one_blas_thread():
        numbered = ordered_map(lambda item: (item[0], folds.factors(*item[1])), batches, threads)
        for _, factors in groupby(numbered, itemgetter(0)):
            yield merge_by_fold(map(itemgetter(1), factors))


def _finite_batches(
    specs: Sequence[ColumnSpec], model: GapModel | None, targets: Sequence[int], part: Part | Table
) -> Iterator[tuple[int, Array]]:
    """Except in rows that lack a target, which the folds leave out."""
    for first_row, batch, place in _batches(specs, part):
        is_unused = ~np.isfinite(batch[:, list(targets)]).all(axis=1)
        if model is not None:
            model.fill(first_row + np.arange(len(batch)), batch)
            batch[is_unused] = np.nan
        elif not (is_fine := np.isfinite(batch) | np.reshape(is_unused, (-1, 1))).all():
            row, column = np.argwhere(~is_fine)[0]
            raise bad_cell(batch[row, column], place(row, specs[column].name))
        yield first_row, batch


def loaded_table(table: Table, specs: Sequence[ColumnSpec], impute: bool) -> Array:
    """All the rows at once. Gaps are refused here, where their place is known, unless they will be filled."""
    batches = _batches(specs, table) if impute else _finite_batches(specs, None, (), table)
    return np.concatenate([batch[1] for batch in batches])


def _batches(
    specs: Sequence[ColumnSpec], part: Part | Table
) -> Iterator[tuple[int, Array, Callable[[int, str], str]]]:
    """For each batch of rows: its first row's number, its cells, and a function that says where one is."""
    height = batch_height(len(specs))
    for batch in filter(attrgetter("n_rows"), part.batches(specs)):
        columns: list[Any] = [batch.columns[spec.name] for spec in specs]
        for rows in even_slices(batch.n_rows, -(-batch.n_rows // height)):
            cells = np.array([column[rows] for column in columns], np.float64).T
            yield batch.first_row + rows.start, cells, partial(_place, batch, rows.start)


def _place(batch: Batch, start: int, row: int, column: str) -> str:
    return batch.place(start + row, column)
