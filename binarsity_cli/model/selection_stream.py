"""A table reduced to its triangular factor in one pass, by threads or by Dask workers.

Each Parquet row group is factored on its own and the factors are merged in order, so the result is the same
whoever does the work.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from binarsity_cli.cluster import Client
from binarsity_cli.model.selection_cells import bad_cell, column_means, finite_sums
from binarsity_cli.subset.blas import one_blas_thread
from binarsity_cli.subset.factor import Factor, block_height, factor_block, merge_factors
from binarsity_cli.subset.matrix import Array
from binarsity_cli.tables.columns import Batch, ColumnSpec

if TYPE_CHECKING:
    from binarsity_cli.tables.table import Part, Table

_MOST_READERS = 4
"""Each holds a batch of every column, so memory grows with their number."""
_Result = TypeVar("_Result")


def factor_table(
    table: Table, specs: Sequence[ColumnSpec], impute: bool, threads: int, client: Client | None
) -> tuple[Factor, int]:
    """The factor of these numeric columns, and the number of cells imputed. Imputing takes a pass more."""
    means, present = None, 0
    if impute:
        sums = np.sum(list(_each_part(partial(_sum_part, specs), table, threads, client)), axis=0)
        means, present = column_means(sums, [spec.name for spec in specs], table.name), int(sums[1].sum())
    factor = merge_factors(_each_part(partial(_factor_part, specs, means), table, threads, client))
    return factor, factor.n_rows * len(specs) - present if impute else 0


def _sum_part(specs: Sequence[ColumnSpec], part: Part | Table) -> Array:
    return sum((finite_sums(block) for _, _, block in _blocks(part, specs)), np.zeros((2, len(specs))))


def _factor_part(specs: Sequence[ColumnSpec], means: Array | None, part: Part | Table) -> Factor:
    def factor(batch: Batch, start: int, block: Array) -> Factor:
        bad = ~np.isfinite(block)
        if means is not None:
            np.copyto(block, means, where=bad)
        elif bad.any():
            row, column = np.argwhere(bad)[0]
            raise bad_cell(block[row, column], batch.place(start + row, specs[column].name))
        return factor_block(block)

    with one_blas_thread():
        return merge_factors(factor(*piece) for piece in _blocks(part, specs))


def _blocks(part: Part | Table, specs: Sequence[ColumnSpec]) -> Iterator[tuple[Batch, int, Array]]:
    """Blocks of rows, each with its batch and its first row there."""
    height = block_height(len(specs))
    for batch in part.batches(specs):
        columns: list[Any] = [batch.columns[spec.name] for spec in specs]
        for start in range(0, batch.n_rows, height):
            yield batch, start, np.array([column[start : start + height] for column in columns], np.float64).T


def _each_part(
    work: Callable[[Part | Table], _Result], table: Table, threads: int, client: Client | None
) -> Iterator[_Result]:
    parts = [part for part in table.parts() or () if part.n_rows]
    if not parts:
        yield work(table)
    elif client is not None:
        ahead = 4 * sum(client.nthreads().values())
        yield from _in_order((client.submit(work, part, pure=False) for part in parts), ahead)
    else:
        with ThreadPoolExecutor(min(threads, _MOST_READERS)) as pool:
            yield from _in_order((pool.submit(work, part) for part in parts), 2 * _MOST_READERS)


def _in_order(futures: Iterable[Any], ahead: int) -> Iterator[Any]:
    """The results of futures that are submitted as they are drawn, never more than `ahead` in advance."""
    pending: deque[Any] = deque()
    try:
        for future in futures:
            pending.append(future)
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
