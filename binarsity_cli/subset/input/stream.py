"""A table reduced to its triangular factor in one pass, by threads or by Dask workers.

The factors of blocks are merged in order within each Parquet row group, and then those of the groups, so the
result is the same whoever does the work.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce
from itertools import groupby
from operator import add, itemgetter
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from binarsity_cli.base.arrays import Array
from binarsity_cli.parallel.blas import one_blas_thread
from binarsity_cli.parallel.cluster import Client, results
from binarsity_cli.parallel.threads import ordered_map
from binarsity_cli.subset.factor import Factor, batch_height, factor_batch, merge_factors
from binarsity_cli.subset.input.cells import Totals, bad_cell, finite_totals
from binarsity_cli.tables.columns import Batch, ColumnSpec

if TYPE_CHECKING:
    from binarsity_cli.tables.table import Part, Table

_MOST_THREADS = 3
"""Each holds a block, and one reader cannot feed more."""
_Result = TypeVar("_Result")


def factor_table(
    table: Table, specs: Sequence[ColumnSpec], impute: bool, threads: int, client: Client | None
) -> tuple[Factor, int]:
    """The factor of these numeric columns, and the number of cells imputed. Imputing takes a pass more."""
    groups = table.parts()
    parts: Sequence[Part | Table] = groups or [table]
    client = client if groups else None
    means, present = None, 0
    if impute:
        totals = reduce(add, _each_part(partial(_total_part, specs), parts, client))
        means, present = totals.means([spec.name for spec in specs], table.name), int(totals.counts.sum())
    if client is None and threads > 1:
        factor = merge_factors(_factor_on_threads(specs, means, parts, min(threads, _MOST_THREADS)))
    else:
        factor = merge_factors(_each_part(partial(_factor_part, specs, means), parts, client))
    return factor, factor.n_rows * len(specs) - present if impute else 0


def _total_part(specs: Sequence[ColumnSpec], part: Part | Table) -> Totals:
    return reduce(add, (finite_totals(block) for block, _ in _blocks(specs, part)))


def _factor_part(specs: Sequence[ColumnSpec], means: Array | None, part: Part | Table) -> Factor:
    with one_blas_thread():
        return merge_factors(map(factor_batch, _finite_blocks(specs, means, part)))


def _factor_on_threads(
    specs: Sequence[ColumnSpec], means: Array | None, parts: Sequence[Part | Table], threads: int
) -> Iterator[Factor]:
    """Each part's factor. One part is read at a time, since a reader holds a page of every column."""

    blocks = (
        (number, block) for number, part in enumerate(parts) for block in _finite_blocks(specs, means, part)
    )
    with one_blas_thread():
        numbered = ordered_map(lambda item: (item[0], factor_batch(item[1])), blocks, threads)
        for _, factors in groupby(numbered, itemgetter(0)):
            yield merge_factors(map(itemgetter(1), factors))


def _finite_blocks(specs: Sequence[ColumnSpec], means: Array | None, part: Part | Table) -> Iterator[Array]:
    for block, place in _blocks(specs, part):
        bad = ~np.isfinite(block)
        if means is not None:
            np.copyto(block, means, where=bad)
        elif bad.any():
            row, column = np.argwhere(bad)[0]
            raise bad_cell(block[row, column], place(row, specs[column].name))
        yield block


def _blocks(
    specs: Sequence[ColumnSpec], part: Part | Table
) -> Iterator[tuple[Array, Callable[[int, str], str]]]:
    """Blocks of rows, each with the function that says where one of its cells is."""
    height = batch_height(len(specs))
    for batch in part.batches(specs):
        columns: list[Any] = [batch.columns[spec.name] for spec in specs]
        count = -(-batch.n_rows // height)
        for number in range(count):
            start, stop = (batch.n_rows * end // count for end in (number, number + 1))
            block = np.array([column[start:stop] for column in columns], np.float64).T
            yield block, partial(_place, batch, start)


def _place(batch: Batch, start: int, row: int, column: str) -> str:
    return batch.place(start + row, column)


def _each_part(
    work: Callable[[Part | Table], _Result], parts: Sequence[Part | Table], client: Client | None
) -> Iterator[_Result]:
    if client is None:
        return map(work, parts)
    ahead = 4 * sum(client.nthreads().values())
    futures = (client.submit(work, part, pure=False) for part in parts)
    return _in_order(client, futures, ahead)


def _in_order(client: Client, futures: Iterable[Any], ahead: int) -> Iterator[Any]:
    """The results of futures that are submitted as they are drawn, never more than `ahead` in advance."""
    pending: deque[Any] = deque()
    try:
        for future in futures:
            pending.append(future)
            if len(pending) > ahead:
                yield from results(client, [pending.popleft()])
        while pending:
            yield from results(client, [pending.popleft()])
    finally:
        for future in pending:
            future.cancel()
