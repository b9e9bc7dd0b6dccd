"""Passes over the cells of a matrix. Missing and infinite ones are refused by place, or filled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import starmap
from operator import add
from typing import Protocol, TypeVar

import numpy as np
from scipy import sparse

from binarsity_cli.base.arrays import Array, Indices, Mask
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.subset.input.gap_model import GapModel, fit_gap_model, sampled_rows
from binarsity_cli.subset.matrix import Ranges, Stored
from binarsity_cli.subset.preparation import numbered_batches
from binarsity_cli.tables.sources.matrices import NamedMatrix

_Sum = TypeVar("_Sum")
_CELLS_AT_ONCE = 1 << 20


class Reader(Protocol):
    """The numeric columns as they are stored, gaps included."""

    def head(self, columns: Indices) -> Array:
        """The first batch of rows."""

    def total(self, work: Callable[[int, Array], _Sum], columns: Indices) -> _Sum:
        """The sum over all batches of `work`, which takes the number of a batch's first row and its cells."""


@dataclass(frozen=True)
class MatrixReader:
    values: Stored

    def head(self, columns: Indices) -> Array:
        rows = self.values[: _CELLS_AT_ONCE // len(columns) + 1][:, columns]
        return np.asarray(rows.toarray() if sparse.issparse(rows) else rows, np.float64)

    def total(self, work: Callable[[int, Array], _Sum], columns: Indices) -> _Sum:
        batches = numbered_batches(self.values[:, columns].astype(np.float64, copy=False))
        return reduce(add, starmap(work, batches))


def bad_cell(value: float, place: str) -> InputError:
    return InputError(
        f"the value is {'missing' if np.isnan(value) else 'infinite'}.",
        "Fix it, or pass `--impute mean` to estimate it, or --exclude the column.",
        place,
    )


@dataclass(frozen=True)
class Totals:
    """For each column, the sum, number and range of its finite cells."""

    sums: Array
    counts: np.ndarray
    lowest: Array
    highest: Array
    n_rows: int

    def __add__(self, other: "Totals") -> "Totals":
        with np.errstate(over="ignore", invalid="ignore"):
            sums = self.sums + other.sums
        lowest, highest = np.minimum(self.lowest, other.lowest), np.maximum(self.highest, other.highest)
        return Totals(sums, self.counts + other.counts, lowest, highest, self.n_rows + other.n_rows)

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
    return Totals(sums, finite.sum(axis=0), lowest, highest, len(batch))


@dataclass(frozen=True)
class Gaps:
    """The cells to fill."""

    totals: Totals
    """Of the other cells."""
    model: GapModel

    def by_column(self, targets: Sequence[int]) -> Indices:
        """How many are filled. Those of targets never are."""
        counts = self.totals.n_rows - self.totals.counts
        counts[list(targets)] = 0
        return counts


def find_gaps(
    totals: Totals,
    take_rows: Callable[[Indices], Array],
    names: Sequence[str],
    source: str,
    is_float32: Mask,
    seed: int,
    sample_rows: int,
) -> Gaps | None:
    if (totals.counts == totals.n_rows).all():
        return None
    means = totals.means(names, source)
    sample = take_rows(sampled_rows(totals.n_rows, len(names), seed, sample_rows))
    varies = Ranges(totals.lowest, totals.highest, is_float32).varies
    return Gaps(totals, fit_gap_model(sample, means, varies, seed))


def numeric_values(source: NamedMatrix, names: list[str]) -> Stored:
    values = source.values
    if sparse.issparse(values):
        values = sparse.csr_array(values.astype(np.float64, copy=False))
    if len(names) < values.shape[1]:
        values = values[:, np.flatnonzero(np.isin(source.names, names))]
    return values


def finite_matrix(
    values: Stored,
    row_numbers: Sequence[int] | Indices,
    names: list[str],
    source: str,
    impute: bool,
    is_float32: Mask,
    seed: int,
    sample_rows: int,
) -> tuple[Stored, Gaps | None]:
    """`values`, which are dense or CSR, or a copy with every cell finite."""
    first = _first_bad_cell(values)
    if first is None:
        return values, None
    if not impute:
        row, column = first
        place = f"{source}, row {row_numbers[row] + 1}, column {quoted(names[column])}"
        raise bad_cell(values[row, column], place)
    totals = _sparse_totals(values) if sparse.issparse(values) else finite_totals(values)
    gaps = find_gaps(totals, partial(_dense_rows, values), names, source, is_float32, seed, sample_rows)
    assert gaps is not None
    filled = values.astype(np.float64)
    if sparse.issparse(filled):
        _fill_sparse(filled, gaps.model)
    else:
        gaps.model.fill(np.arange(len(filled)), filled)
    return filled, gaps


def _dense_rows(values: Stored, rows: Indices) -> Array:
    return values[rows].toarray() if sparse.issparse(values) else values[rows].astype(np.float64)


def _fill_sparse(values: Stored, model: GapModel) -> None:
    values.sum_duplicates()
    bad = np.flatnonzero(~np.isfinite(values.data))
    row_of = values.indptr.searchsorted(bad, "right") - 1
    incomplete = np.unique(row_of)
    step = _CELLS_AT_ONCE // values.shape[1] + 1
    for start in range(0, len(incomplete), step):
        numbers = incomplete[start : start + step]
        rows = _dense_rows(values, numbers)
        model.fill(numbers, rows)
        span = slice(*row_of.searchsorted([numbers[0], numbers[-1] + 1]))
        values.data[bad[span]] = rows[numbers.searchsorted(row_of[span]), values.indices[bad[span]]]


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
        values.shape[0],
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
