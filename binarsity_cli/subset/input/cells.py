"""Missing and infinite cells of a matrix: refused by place, or replaced by their column's mean."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np
from scipy import sparse

from binarsity_cli.base.arrays import Array, Mask
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.subset.matrix import Stored
from binarsity_cli.subset.preparation import numbered_batches
from binarsity_cli.tables.sources.matrices import NamedMatrix

BatchSum = Callable[[int, Array, Mask], Array]
"""Takes the number of a batch's first row, its filled cells, and which of them were filled."""


@dataclass(frozen=True)
class Gaps:
    """The cells that were imputed."""

    counts: np.ndarray
    """For each column."""
    total: Callable[[BatchSum], Array]
    """The sum over all batches, which reads the data again."""


def bad_cell(value: float, place: str) -> InputError:
    return InputError(
        f"the value is {'missing' if np.isnan(value) else 'infinite'}.",
        "Fix it, or pass --impute mean to use the column's mean, or --exclude the column.",
        place,
    )


@dataclass(frozen=True)
class Totals:
    """For each column, the sum, number and range of its finite cells."""

    sums: Array
    counts: np.ndarray
    lowest: Array
    highest: Array

    def __add__(self, other: "Totals") -> "Totals":
        with np.errstate(over="ignore", invalid="ignore"):
            sums = self.sums + other.sums
        lowest, highest = np.minimum(self.lowest, other.lowest), np.maximum(self.highest, other.highest)
        return Totals(sums, self.counts + other.counts, lowest, highest)

    def means(self, names: Sequence[str], source: str) -> Array:
        for bad, cause, remedy in (
            (self.counts == 0, "no cell has a value, so there is no mean.", "Leave it out with --exclude."),
            (~np.isfinite(self.sums), "its sum overflows double precision.", "Rescale the data."),
        ):
            if bad.any():
                raise InputError(cause, remedy, f"{source}, column {quoted(names[int(bad.argmax())])}")
        # A constant column must stay constant, or standardising would magnify its mean's rounding error.
        return np.clip(self.sums / self.counts, self.lowest, self.highest)


def finite_totals(batch: np.ndarray) -> Totals:
    finite = np.isfinite(batch)
    with np.errstate(over="ignore", invalid="ignore"):
        sums = batch.sum(axis=0, where=finite, dtype=np.float64)
    lowest = batch.min(axis=0, where=finite, initial=np.inf)
    highest = batch.max(axis=0, where=finite, initial=-np.inf)
    return Totals(sums, finite.sum(axis=0), lowest, highest)


def finite_matrix(source: NamedMatrix, names: list[str], impute: bool) -> tuple[Stored, Gaps | None]:
    """These columns, with every cell finite."""
    values = source.values
    if sparse.issparse(values):
        values = sparse.csr_array(values.astype(np.float64, copy=False))
    if len(names) < values.shape[1]:
        values = values[:, np.flatnonzero(np.isin(source.names, names))]
    first = _first_bad_cell(values)
    if first is None:
        return values, None
    if not impute:
        row, column = first
        raise bad_cell(values[row, column], f"{source.name}, row {row + 1}, column {quoted(names[column])}")
    totals = _sparse_totals(values) if sparse.issparse(values) else finite_totals(values)
    means = totals.means(names, source.name)
    gaps = Gaps(values.shape[0] - totals.counts, partial(_total, values, means))
    if not sparse.issparse(values):
        return np.where(np.isfinite(values), values, means), gaps
    filled = values.copy()
    np.copyto(filled.data, means[filled.indices], where=~np.isfinite(filled.data))
    return filled, gaps


def _total(values: Stored, means: Array, work: BatchSum) -> Array:
    masked = ((start, batch, ~np.isfinite(batch)) for start, batch in numbered_batches(values))
    return reduce(np.add, (work(start, np.where(bad, means, batch), bad) for start, batch, bad in masked))


def _sparse_totals(values: Stored) -> Totals:
    values = values.copy()
    bad = ~np.isfinite(values.data)

    def filled_with(cells: float) -> Stored:
        values.data[bad] = cells
        return values

    return Totals(
        filled_with(0).sum(axis=0),
        values.shape[0] - np.bincount(values.indices[bad], minlength=values.shape[1]),
        filled_with(np.inf).min(axis=0).toarray().ravel(),
        filled_with(-np.inf).max(axis=0).toarray().ravel(),
    )


def _first_bad_cell(values: Stored) -> tuple[int, int] | None:
    if values.dtype.kind != "f":
        return None
    if sparse.issparse(values):
        bad = np.flatnonzero(~np.isfinite(values.data))
        return (values.indptr.searchsorted(bad[0], "right") - 1, values.indices[bad[0]]) if len(bad) else None
    for first_row, batch in numbered_batches(values):
        if not np.isfinite(batch).all():
            row, column = np.argwhere(~np.isfinite(batch))[0]
            return first_row + row, column
    return None
