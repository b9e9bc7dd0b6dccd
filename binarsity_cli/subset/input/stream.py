"""A table reduced to a triangular factor for each fold in one pass, by threads or by Dask workers.

The factors of batches are merged in order within each Parquet row group, and then those of the groups, so the
result is the same whoever does the work.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import groupby, starmap
from operator import add, attrgetter, itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from binarsity_cli.base.arrays import Array, Mask
from binarsity_cli.parallel.blas import one_blas_thread
from binarsity_cli.parallel.cluster import Client
from binarsity_cli.parallel.runner import runner_for
from binarsity_cli.parallel.sharding import even_slices
from binarsity_cli.parallel.threads import ordered_map
from binarsity_cli.subset.factor import Factor, batch_height, merge_by_fold
from binarsity_cli.subset.input.cells import BatchSum, Gaps, Totals, bad_cell, finite_totals
from binarsity_cli.subset.input.folds import Folds
from binarsity_cli.tables.columns import Batch, ColumnSpec

if TYPE_CHECKING:
    from binarsity_cli.tables.table import Part, Table

_MOST_THREADS = 3
"""Each holds a batch, and one reader cannot feed more."""


def factor_table(
    table: Table, specs: Sequence[ColumnSpec], impute: bool, folds: Folds, threads: int, client: Client | None
) -> tuple[list[Factor], Gaps | None]:
    """The factor of these numeric columns in each fold that has rows. Imputing takes a pass more."""
    groups = table.parts()
    parts: list[Any] = groups or [table]
    runner = runner_for(1, client if groups else None)
    means = None
    if impute:
        totals = reduce(add, runner.map(partial(_total_part, specs), parts, per_task=1))
        means = totals.means([spec.name for spec in specs], table.name)
    if not runner.is_remote and threads > 1:
        by_part = _factor_on_threads(specs, means, folds, parts, min(threads, _MOST_THREADS))
    else:
        by_part = runner.map(partial(_factor_part, specs, means, folds), parts, per_task=1)
    factors = list(merge_by_fold(by_part).values())

    def total(work: BatchSum) -> Array:
        return reduce(add, runner.map(partial(_sum_part, specs, means, work), parts, per_task=1))

    if impute and (missing := sum(factor.n_rows for factor in factors) - totals.counts).any():
        return factors, Gaps(missing, total)
    return factors, None


def _total_part(specs: Sequence[ColumnSpec], part: Part | Table) -> Totals:
    return reduce(add, (finite_totals(batch) for _, batch, _ in _batches(specs, part)))


def _sum_part(specs: Sequence[ColumnSpec], means: Array | None, work: BatchSum, part: Part | Table) -> Array:
    return reduce(add, starmap(work, _finite_batches(specs, means, part)))


def _factor_part(
    specs: Sequence[ColumnSpec], means: Array | None, folds: Folds, part: Part | Table
) -> dict[int, Factor]:
    return merge_by_fold(folds.factors(*batch[:2]) for batch in _finite_batches(specs, means, part))


def _factor_on_threads(
    specs: Sequence[ColumnSpec],
    means: Array | None,
    folds: Folds,
    parts: Sequence[Part | Table],
    threads: int,
) -> Iterator[dict[int, Factor]]:
    """Each part's factors. One part is read at a time, since a reader holds a page of every column."""

    batches = (
        (number, batch[:2])
        for number, part in enumerate(parts)
        for batch in _finite_batches(specs, means, part)
    )
    with one_blas_thread():
        numbered = ordered_map(lambda item: (item[0], folds.factors(*item[1])), batches, threads)
        for _, factors in groupby(numbered, itemgetter(0)):
            yield merge_by_fold(map(itemgetter(1), factors))


def _finite_batches(
    specs: Sequence[ColumnSpec], means: Array | None, part: Part | Table
) -> Iterator[tuple[int, Array, Mask]]:
    for first_row, batch, place in _batches(specs, part):
        bad = ~np.isfinite(batch)
        if means is not None:
            np.copyto(batch, means, where=bad)
        elif bad.any():
            row, column = np.argwhere(bad)[0]
            raise bad_cell(batch[row, column], place(row, specs[column].name))
        yield first_row, batch, bad


def loaded_table(table: Table, specs: Sequence[ColumnSpec], impute: bool) -> Array:
    """All the rows at once. Gaps are refused here, where their place is known, unless they will be filled."""
    batches = _batches(specs, table) if impute else _finite_batches(specs, None, table)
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
