"""The squared length of each column of a residual's Gram matrix, which scores the greedy choice.

With E the residual and H = E'E, choosing column j lowers |E|^2 by |H_j|^2 / H_jj (Farahat, Ghodsi and Kamel
2011). The numerators are the "Gram norms", shape (width,). H is never held whole. With targets,
only their rows of H count.
"""

from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from binarsity_cli.base.arrays import Array, Indices
from binarsity_cli.subset.matrix import Matrix, Stored, column_squares, project_out

_BANDS = 12
_SPARSE_COST = 100
"""About how many dense multiplications take as long as one in a product of sparse matrices."""
_KNOWN: WeakKeyDictionary[Matrix, Array] = WeakKeyDictionary()


def initial_gram_norms(matrix: Matrix) -> Array:
    """Before any column is chosen. It is the costliest step, so it is done once."""
    if matrix not in _KNOWN:
        _KNOWN[matrix] = _initial_gram_norms(matrix)
    return _KNOWN[matrix].copy()


def _initial_gram_norms(matrix: Matrix) -> Array:
    """By sparse products where they are cheaper than dense ones."""
    if matrix.is_sparse and not matrix.has_targets:
        by_row = matrix.values.tocsr()
        products = float(np.sum(np.diff(by_row.indptr) ** 2.0))
        if _SPARSE_COST * products < 2.0 * matrix.height**2 * matrix.width:
            return _sparse_gram_norms(matrix, by_row)
    return explicit_gram_norms(matrix, np.empty((matrix.height, 0)), np.arange(matrix.width))


def explicit_gram_norms(matrix: Matrix, basis: Array, indices: Indices) -> Array:
    """Of these columns, from their explicit residuals."""

    def residual(group: Indices) -> Array:
        columns = matrix.columns(group)
        return project_out(basis, columns) if basis.size else columns

    height, responses = matrix.height, matrix.responses
    is_direct = height**2 * (matrix.width / 2 + len(indices)) >= matrix.entries * len(indices)
    if is_direct or matrix.has_targets:
        groups = matrix.groups(indices, max(height, responses.width) // 4 + 1)
        return np.concatenate([column_squares(responses.transposed_times(residual(each))) for each in groups])
    outer = np.zeros((height, height))
    for columns in map(residual, matrix.groups(np.arange(matrix.width), height)):
        outer += columns @ columns.T

    def norms_of(group: Indices) -> Array:
        columns = residual(group)
        return np.einsum("ij,ji->i", columns.T @ outer, columns)

    return np.concatenate(matrix.map(norms_of, matrix.groups(indices, height)))


def _sparse_gram_norms(matrix: Matrix, by_row: Stored) -> Array:
    values = matrix.values
    transposed = values.T
    row_entries = np.diff(by_row.indptr)
    products = np.diff(np.r_[0, row_entries[values.indices].cumsum()][values.indptr])
    group_numbers = np.minimum(products, matrix.width).cumsum() // matrix.tuning.sparse_products

    def row_and_column_sums(later: Stored, group: Indices) -> tuple[Array, Array]:
        gram = transposed[group[0] : group[-1] + 1] @ later
        np.square(gram.data, out=gram.data)
        return gram @ np.ones(gram.shape[1]), gram.T @ np.ones(len(group))

    # X'X is symmetric, so each band of its rows starts at the diagonal and also counts for the later rows.
    norms = np.zeros(matrix.width)
    for band in np.array_split(np.arange(matrix.width), min(_BANDS, matrix.width)):
        start, stop = band[0], band[-1] + 1
        groups = np.split(band, np.flatnonzero(np.diff(group_numbers[band])) + 1)
        sums = matrix.map(partial(row_and_column_sums, by_row[:, start:]), groups)
        row_sums, column_sums = zip(*sums, strict=True)
        norms[band] += np.concatenate(row_sums)
        norms[stop:] += np.sum(column_sums, axis=0)[len(band) :]
    if matrix.offset is None:
        return norms
    # Centring subtracts n mm' from the Gram matrix.
    means, n = matrix.offset, matrix.height
    return norms + n * means * (n * means * (means @ means) - 2 * (transposed @ (values @ means)))
