"""From an array or a factor to a `Matrix`: float64, centred and scaled as asked, in its cheapest form."""

import math
from collections.abc import Iterator
from itertools import count

import numpy as np
from scipy import sparse

from binarsity_cli.base.arrays import Array, Mask
from binarsity_cli.base.errors import InputError
from binarsity_cli.subset.factor import Factor, batch_height, factor_batch, merge_factors
from binarsity_cli.subset.matrix import Matrix, Origin, Ranges, Scaling, Stored, column_squares
from binarsity_cli.subset.tuning import DEFAULT_TUNING, Tuning

_SPARSE_SHARE = 0.1
_SMALL_ENTRIES = 50_000
_NARROW = 512
_LONGEST = 1e300
"""Leaves room to sum the residuals of every draw."""


def prepare(
    data: Stored | Factor,
    *,
    center: bool = False,
    standardize: bool = False,
    is_float32: Mask | bool = False,
    threads: int = 1,
    tuning: Tuning = DEFAULT_TUNING,
) -> Matrix:
    """The matrix to select from. `data` is finite, and is left unchanged. Standardising includes centring.

    `is_float32` marks the columns whose source had single precision.
    """
    reduced = _reduced(data)
    if isinstance(reduced, Factor):
        ranges = Ranges(reduced.lowest, reduced.highest, is_float32)
        matrix = _from_factor(reduced, ranges, center or standardize, standardize, threads, tuning)
    else:
        ranges = Ranges(
            reduced.min(axis=0).toarray().ravel(), reduced.max(axis=0).toarray().ravel(), is_float32
        )
        matrix = _from_sparse(reduced, ranges, center or standardize, standardize, threads, tuning)
    if matrix.unit * math.sqrt(matrix.squared_norms.sum()) > _LONGEST:
        raise _overflow()
    return matrix


def about_means(matrix: Matrix) -> Matrix:
    """A prepared matrix with its columns centred, without reading the data again."""
    if matrix.scaling.centered:
        return matrix
    assert matrix.origin is not None
    ranges, values = matrix.origin.ranges, matrix.values * matrix.unit
    if matrix.is_sparse:
        return _from_sparse(
            values, ranges, center=True, standardize=False, threads=matrix.threads, tuning=matrix.tuning
        )
    rows = np.column_stack([matrix.origin.ones, values])
    factor = Factor(rows, matrix.n_rows, ranges.lowest, ranges.highest, matrix.origin.batches)
    return _from_factor(
        factor, ranges, center=True, standardize=False, threads=matrix.threads, tuning=matrix.tuning
    )


def _overflow() -> InputError:
    return InputError("the length of the matrix overflows double precision, or nearly.", "Rescale the data.")


def _reduced(data: Stored | Factor) -> Stored | Factor:
    """A factor or a sparse copy, whichever is cheaper to work on."""
    if not isinstance(data, Factor):
        data = cheapest_form(data)
        if sparse.issparse(data) and not is_tall(data):
            return data
        data = merge_factors(map(factor_batch, row_batches(data)))
    if len(data.rows) == data.n_rows and _is_mostly_zero(data.rows[:, 1:]):
        return _compressed(data.rows[:, 1:])
    return data


def cheapest_form(data: Stored) -> Stored:
    """A float64 CSC matrix if the data are sparse or mostly zero, else the array itself."""
    if sparse.issparse(data):
        compressed = sparse.csc_array(data.astype(np.float64))
        compressed.sum_duplicates()
        return compressed
    data = np.asarray(data)
    return _compressed(data) if not is_tall(data, _NARROW) and _is_mostly_zero(data) else data


def is_tall(data: Stored, widest: float = np.inf) -> bool:
    """Whether the triangular factor is cheaper to work on than the data."""
    height, width = data.shape
    return height >= 2 * width and width <= (_NARROW if sparse.issparse(data) else widest)


def row_batches(data: Stored) -> Iterator[np.ndarray]:
    """Dense batches of consecutive rows."""
    by_row = data.tocsr() if sparse.issparse(data) else data
    step = batch_height(data.shape[1])
    for start in range(0, data.shape[0], step):
        batch = by_row[start : start + step]
        yield batch.toarray() if sparse.issparse(batch) else batch


def numbered_batches(data: Stored) -> Iterator[tuple[int, np.ndarray]]:
    """Each with the number of its first row."""
    return zip(count(0, batch_height(data.shape[1])), row_batches(data))


def _is_mostly_zero(array: np.ndarray) -> bool:
    if array.size <= _SMALL_ENTRIES:
        return False
    sample = array[:: max(1, len(array) // 61)]
    return int(np.count_nonzero(sample)) < _SPARSE_SHARE * sample.size


def _compressed(array: np.ndarray) -> Stored:
    # Scanning a mask in memory order is several times faster than scipy's own conversion.
    if not array.flags.f_contiguous:
        rows, columns = np.divmod(np.flatnonzero(array != 0), array.shape[1])
    else:
        columns, rows = np.divmod(np.flatnonzero(array.T != 0), array.shape[0])
    places = rows.astype(np.int32), columns.astype(np.int32)
    return sparse.csc_array((array[rows, columns].astype(np.float64), places), shape=array.shape)


def _from_factor(
    factor: Factor, ranges: Ranges, center: bool, standardize: bool, threads: int, tuning: Tuning
) -> Matrix:
    if not np.isfinite(factor.rows).all():
        raise _overflow()
    ones, n_rows = factor.rows[:, 0], factor.n_rows
    unit, scales, divisors = _divisors(ranges, center, standardize)
    values = np.divide(factor.rows[:, 1:], divisors, order="F")
    means = np.clip(ones @ values / n_rows * scales, factor.lowest, factor.highest)
    if center:
        for _ in range(2):  # The second pass removes the rounding error of a mean that dwarfs the spread.
            values -= np.outer(ones, ones @ values / n_rows)
    if standardize:
        weights = _to_unit_variance(column_squares(values), n_rows)
        values *= weights
        scales /= weights
    scaling, origin = Scaling(means, scales, center), Origin(ranges, ones.copy(), factor.batches)
    return Matrix(
        values, unit=unit, n_rows=n_rows, scaling=scaling, origin=origin, threads=threads, tuning=tuning
    )


def _from_sparse(
    values: Stored, ranges: Ranges, center: bool, standardize: bool, threads: int, tuning: Tuning
) -> Matrix:
    n_rows = values.shape[0]
    origin = Origin(ranges, np.ones(n_rows))
    unit, scales, divisors = _divisors(ranges, center, standardize)
    values.data /= np.repeat(divisors, np.diff(values.indptr))
    offset = values.sum(axis=0) / n_rows
    means = np.clip(offset * scales, ranges.lowest, ranges.highest)
    if not center:
        return Matrix(
            values,
            unit=unit,
            scaling=Scaling(means, scales, center),
            origin=origin,
            threads=threads,
            tuning=tuning,
        )
    # A mean kept aside would cancel against a nearly constant column, so full columns are centred in place.
    full = np.diff(values.indptr) > n_rows / 2
    shift = sparse.csr_array(np.where(full, offset, 0.0)[None, :])
    values = sparse.csc_array(values - sparse.csc_array(np.ones((n_rows, 1))) @ shift)
    offset = values.sum(axis=0) / n_rows
    if standardize:
        weights = _to_unit_variance(Matrix(values, offset=offset).squared_norms, n_rows)
        values.data *= np.repeat(weights, np.diff(values.indptr))
        offset *= weights
        scales /= weights
    return Matrix(
        values,
        offset=offset,
        unit=unit,
        scaling=Scaling(means, scales, center),
        origin=origin,
        threads=threads,
        tuning=tuning,
    )


def _divisors(ranges: Ranges, center: bool, standardize: bool) -> tuple[float, Array, Array]:
    """The matrix's unit; powers of two that bring the columns near 1; the same, but infinite if void."""
    largest = np.maximum(-ranges.lowest, ranges.highest)
    kept = ranges.varies if center else largest > 0
    powers = np.ldexp(0.5, np.frexp(np.where(largest > 0, largest, largest.max()))[1])
    unit = 1.0 if standardize or not kept.any() else float(powers[kept].max())
    scales = powers if standardize else np.full(len(powers), unit)
    return unit, scales, np.where(kept, scales, np.inf)


def _to_unit_variance(squared_norms: Array, n_rows: int) -> Array:
    return np.sqrt(n_rows / np.where(squared_norms > 0, squared_norms, n_rows))
