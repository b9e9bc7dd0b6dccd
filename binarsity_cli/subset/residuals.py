"""What is left of the matrix after projecting on some of its columns, in the units of `Matrix.values`."""

from collections.abc import Callable

import numpy as np
import scipy.linalg
from scipy.sparse.linalg import LinearOperator, eigsh

from binarsity_cli.base.arrays import Array, Indices
from binarsity_cli.subset.matrix import Columns, Matrix, column_squares, project_out

CANCELLATION = 1e-6
"""A difference of squares below this fraction of its terms is computed again from the explicit residual."""

_DENSE_SIDE = 32
_DENSE_ROWS_PER_VECTOR = 12


def column_basis(matrix: Matrix, subset: Columns) -> Array:
    """An orthonormal basis of the columns' span. Zero, duplicate and dependent columns add nothing."""
    columns = matrix.columns(subset)
    lengths = np.sqrt(column_squares(columns))
    columns = columns[:, lengths > 0] / lengths[lengths > 0]
    basis, triangle, _ = scipy.linalg.qr(columns, mode="economic", pivoting=True, check_finite=False)
    return basis[:, : np.count_nonzero(np.abs(np.diag(triangle)) > matrix.precision)]


def explicit_squares(matrix: Matrix, basis: Array, indices: Indices) -> Array:
    """Squared lengths of these columns' residuals, without cancellation."""
    by_group = matrix.map(
        lambda group: column_squares(project_out(basis, matrix.columns(group))),
        matrix.groups(indices, matrix.height),
    )
    return np.concatenate([np.empty(0), *by_group])


def residual_squares(matrix: Matrix, basis: Array) -> Array:
    """Squared length of each column's residual, with errors that are negligible beside their sum."""
    squares = np.maximum(matrix.squared_norms - column_squares(matrix.transposed_times(basis).T), 0)
    if squares.sum() < CANCELLATION * matrix.squared_norms.sum():
        cancelled = np.flatnonzero(squares < CANCELLATION * matrix.squared_norms)
        squares[cancelled] = explicit_squares(matrix, basis, cancelled)
    return squares


def frobenius_squared(matrix: Matrix, basis: Array) -> float:
    return float(residual_squares(matrix, basis).sum())


def spectral_squared(matrix: Matrix, basis: Array) -> float:
    return float(leading_directions(matrix, basis, 1, tolerance=1e-7)[0][0])


def leading_directions(matrix: Matrix, basis: Array, count: int, tolerance: float) -> tuple[Array, Array]:
    """The residual's largest squared singular values, decreasing, and its left singular vectors for them."""
    height, side = matrix.height, min(matrix.height, matrix.width)
    # Lanczos reads a dense matrix several times for each vector; for many, one block product is faster.
    shortest = max(_DENSE_SIDE, (2 if matrix.is_sparse else _DENSE_ROWS_PER_VECTOR) * count)
    is_cheap = height * height * max(height, matrix.width) <= matrix.tuning.dense_eigen_work
    if is_cheap or height <= shortest:
        residual = project_out(basis, matrix.dense()) if basis.size else matrix.dense()
        values, vectors = np.linalg.eigh(residual @ residual.T)
        return np.maximum(values[::-1][: min(count, side)], 0), vectors[:, ::-1][:, : min(count, side)]

    def apply(vector: Array) -> Array:
        return project_out(basis, matrix.times(matrix.transposed_times(project_out(basis, vector))))

    return _lanczos(apply, height, count, tolerance, seed=basis.shape[1])


def _lanczos(
    apply: Callable[[Array], Array], size: int, count: int, tolerance: float, seed: int
) -> tuple[Array, Array]:
    # A start used before has no part along the copies of a repeated value that it missed then.
    start = np.random.default_rng(seed).standard_normal(size)
    # ARPACK's test of convergence turns absolute for small eigenvalues, so they are brought near 1.
    scale = float(np.linalg.norm(apply(start)) / np.linalg.norm(start))
    if scale == 0:
        return np.zeros(count), np.zeros((size, count))
    operator = LinearOperator((size, size), matvec=lambda vector: apply(vector) / scale, dtype=np.float64)
    room = min(size, 2 * count + 20)
    values, vectors = eigsh(operator, count, which="LA", v0=start, ncv=room, tol=tolerance)
    return scale * np.maximum(values[::-1], 0), vectors[:, ::-1]
