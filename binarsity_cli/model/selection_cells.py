"""Missing and infinite cells of a matrix: refused by place, or replaced by their column's mean."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from binarsity_cli.errors import InputError, quoted
from binarsity_cli.subset.matrix import Array, Stored
from binarsity_cli.subset.preparation import row_blocks
from binarsity_cli.tables.matrices import NamedMatrix


def bad_cell(value: float, place: str) -> InputError:
    return InputError(
        f"the value is {'missing' if np.isnan(value) else 'infinite'}.",
        "Fix it, or pass --impute mean to use the column's mean, or --exclude the column.",
        place,
    )


def finite_sums(block: np.ndarray) -> Array:
    """For each column, the sum of its finite cells and their number; shape (2, width)."""
    finite = np.isfinite(block)
    with np.errstate(over="ignore"):
        return np.array([block.sum(axis=0, where=finite, dtype=np.float64), finite.sum(axis=0)])


def column_means(sums: Array, names: Sequence[str], source: str) -> Array:
    totals, counts = sums
    if not counts.all():
        place = f"{source}, column {quoted(names[counts.argmin()])}"
        raise InputError("no cell has a value, so there is no mean.", "Leave it out with --exclude.", place)
    return totals / counts


def finite_matrix(source: NamedMatrix, names: list[str], impute: bool) -> tuple[Stored, int]:
    """These columns, with every cell finite, and the number of cells that were replaced."""
    values = source.values
    if sparse.issparse(values):
        values = sparse.csr_array(values.astype(np.float64, copy=False))
    if len(names) < values.shape[1]:
        values = values[:, np.flatnonzero(np.isin(source.names, names))]
    first = _first_bad_cell(values)
    if first is None:
        return values, 0
    if not impute:
        row, column = first
        raise bad_cell(values[row, column], f"{source.name}, row {row + 1}, column {quoted(names[column])}")
    if not sparse.issparse(values):
        sums = finite_sums(values)
        filled = np.where(np.isfinite(values), values, column_means(sums, names, source.name))
        return filled, values.size - int(sums[1].sum())
    values = values.copy()
    bad = ~np.isfinite(values.data)
    values.data[bad] = 0
    counts = values.shape[0] - np.bincount(values.indices[bad], minlength=len(names))
    values.data[bad] = column_means(np.array([values.sum(axis=0), counts]), names, source.name)[
        values.indices[bad]
    ]
    return values, int(bad.sum())


def _first_bad_cell(values: Stored) -> tuple[int, int] | None:
    if values.dtype.kind != "f":
        return None
    if sparse.issparse(values):
        bad = np.flatnonzero(~np.isfinite(values.data))
        return (values.indptr.searchsorted(bad[0], "right") - 1, values.indices[bad[0]]) if len(bad) else None
    first_row = 0
    for block in row_blocks(values):
        if not np.isfinite(block).all():
            row, column = np.argwhere(~np.isfinite(block))[0]
            return first_row + row, column
        first_row += len(block)
    return None
