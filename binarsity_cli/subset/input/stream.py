"""A table reduced to its triangular factor in one pass, by threads or by Dask workers.

The factors of batches are merged in order within each Parquet row group, and then those of the groups, so the
result is the same whoever does the work.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import groupby
from operator import add, attrgetter, itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from binarsity_cli.base.arrays import Array
from binarsity_cli.parallel.blas import one_blas_thread
from binarsity_cli.parallel.cluster import Client
from binarsity_cli.parallel.runner import runner_for
from binarsity_cli.parallel.sharding import even_slices
from binarsity_cli.parallel.threads import ordered_map
from binarsity_cli.subset.factor import Factor, batch_height, factor_batch, merge_factors
from binarsity_cli.subset.input.cells import Totals, bad_cell, finite_totals
from binarsity_cli.tables.columns import Batch, ColumnSpec

if TYPE_CHECKING:
    from binarsity_cli.tables.table import Part, Table

_MOST_THREADS = 3
"""Each holds a batch, and one reader cannot feed more."""


def factor_table(
    table: Table, specs: Sequence[ColumnSpec], impute: bool, threads: int, client: Client | None
) -> tuple[Factor, int]:
    """The factor of these numeric columns, and the number of cells imputed. Imputing takes a pass more."""
    groups = table.parts()
    parts: list[Any] = groups or [table]
    runner = runner_for(1, client if groups else None)
    means, present = None, 0
    if impute:
        totals = reduce(add, runner.map(partial(_total_part, specs), parts, per_task=1))
        means, present = totals.means([spec.name for spec in specs], table.name), int(totals.counts.sum())
    if not runner.is_remote and threads > 1:
        factor = merge_factors(_factor_on_threads(specs, means, parts, min(threads, _MOST_THREADS)))
    else:
        factor = merge_factors(runner.map(partial(_factor_part, specs, means), parts, per_task=1))
    return factor, factor.n_rows * len(specs) - present if impute else 0


def _total_part(specs: Sequence[ColumnSpec], part: Part | Table) -> Totals:
    return reduce(add, (finite_totals(batch) for batch, _ in _batches(specs, part)))


def _factor_part(specs: Sequence[ColumnSpec], means: Array | None, part: Part | Table) -> Factor:
    return merge_factors(map(factor_batch, _finite_batches(specs, means, part)))


def _factor_on_threads(
    specs: Sequence[ColumnSpec], means: Array | None, parts: Sequence[Part | Table], threads: int
) -> Iterator[Factor]:
    """Each part's factor. One part is read at a time, since a reader holds a page of every column."""

    batches = (
        (number, batch) for number, part in enumerate(parts) for batch in _finite_batches(specs, means, part)
    )
    with one_blas_thread():
        numbered = ordered_map(lambda item: (item[0], factor_batch(item[1])), batches, threads)
        for _, factors in groupby(numbered, itemgetter(0)):
            yield merge_factors(map(itemgetter(1), factors))


def _finite_batches(specs: Sequence[ColumnSpec], means: Array | None, part: Part | Table) -> Iterator[Array]:
    for batch, place in _batches(specs, part):
        bad = ~np.isfinite(batch)
        if means is not None:
            np.copyto(batch, means, where=bad)
        elif bad.any():
            row, column = np.argwhere(bad)[0]
            raise bad_cell(batch[row, column], place(row, specs[column].name))
        yield batch


def _batches(
    specs: Sequence[ColumnSpec], part: Part | Table
) -> Iterator[tuple[Array, Callable[[int, str], str]]]:
    """Batches of rows, each with the function that says where one of its cells is."""
    height = batch_height(len(specs))
    for batch in filter(attrgetter("n_rows"), part.batches(specs)):
        columns: list[Any] = [batch.columns[spec.name] for spec in specs]
        for rows in even_slices(batch.n_rows, -(-batch.n_rows // height)):
            cells = np.array([column[rows] for column in columns], np.float64).T
            yield cells, partial(_place, batch, rows.start)


def _place(batch: Batch, start: int, row: int, column: str) -> str:
    return batch.place(start + row, column)
