"""The singular values and vectors that the methods share.

X = U diag(s) V'. No k columns leave less error than the best rank-k approximation, whose squared error is the
sum of s_j^2 over j > k in the Frobenius norm, and s_(k+1)^2 in the spectral one (Eckart and Young). A
column's leverage score is the squared length of its row of V_k.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.linalg

from binarsity_cli.base.arrays import Array
from binarsity_cli.base.errors import InputError
from binarsity_cli.subset.matrix import Columns, Matrix, column_squares
from binarsity_cli.subset.residuals import frobenius_squared, leading_directions

WHOLE_SIDE = 5_000
WHOLE_ENTRIES = 50_000_000
"""The whole spectrum is computed only if the shorter side, and the entries once dense, are within these."""

_RESOLVED = 1e-5
_ZERO_LEVERAGE = 1e-20


@dataclass(frozen=True)
class Spectrum:
    """In the units of `Matrix.values`. Values that are only rounding error are left out."""

    k: int
    values: Array
    """Decreasing: all of them if `whole`, otherwise the first k + 1."""
    left: Array
    """U_k, shape (height, k)."""
    right: Array
    """One right singular vector for each value, shape (width, len(values))."""
    best_frobenius_squared: float
    whole: bool

    @property
    def best_spectral_squared(self) -> float:
        return 0.0 if self.is_exact else float(self.values[self.k] ** 2)

    @property
    def is_exact(self) -> bool:
        """The rank is k, so the best error is zero."""
        return len(self.values) == self.k

    @property
    def is_ambiguous(self) -> bool:
        """Values k and k + 1 are equal, so V_k and the leverage scores are one choice among many."""
        return not self.is_exact and bool(self.values[self.k] > (1 - 1e-9) * self.values[self.k - 1])

    @cached_property
    def leading(self) -> Array:
        """V_k, shape (width, k)."""
        return np.ascontiguousarray(self.right[:, : self.k])

    @cached_property
    def leverage(self) -> Array:
        """The k-leverage scores, which sum to k."""
        scores = column_squares(self.leading.T)
        return np.where(scores > _ZERO_LEVERAGE, scores, 0.0)

    @property
    def sparsity(self) -> int:
        """p, the number of columns with non-zero leverage."""
        return int(np.count_nonzero(self.leverage))

    @property
    def flatness(self) -> float | None:
        """The first neglected squared value over the mean of the d - k neglected ones."""
        if self.is_exact:
            return None
        return (len(self.right) - self.k) * self.best_spectral_squared / self.best_frobenius_squared

    def lowered(self, k: int) -> "Spectrum":
        """The spectrum for a k that is no larger."""
        kept = slice(None if self.whole else k + 1)
        best = self.best_frobenius_squared + float(np.sum(self.values[k : self.k] ** 2))
        return Spectrum(k, self.values[kept], self.left[:, :k], self.right[:, kept], best, self.whole)

    def principal_angles(self, subset: Columns) -> Array:
        """Increasing angles in R^d, in radians, between the axes of these distinct columns and span(V_k)."""
        return np.arccos(np.minimum(scipy.linalg.svdvals(self.leading[subset]), 1.0))


def decompose(matrix: Matrix, k: int, *, whole: bool = False, clip: bool = False) -> Spectrum:
    """The spectrum for rank k: truncated, unless the whole is cheap or asked for.

    A k above the rank is refused, or with `clip` lowered to it.
    """
    side, entries = min(matrix.height, matrix.width), matrix.height * matrix.width
    affordable = side <= WHOLE_SIDE and entries <= WHOLE_ENTRIES
    k = min(k, side) if clip else k
    if not 1 <= k <= side:
        rank = _rank(matrix, scipy.linalg.svdvals(matrix.dense())) if affordable else side
        raise _rank_error(k, matrix, rank, "" if affordable else "at most ")
    if whole and not affordable:
        raise InputError(
            f"volume sampling needs the whole spectrum, which is computed only up to {WHOLE_SIDE:,} on the "
            f"shorter side and {WHOLE_ENTRIES:,} cells; this matrix is {matrix.n_rows:,} x {matrix.width:,}.",
            "Use `--method dpp`, which needs only the first k singular vectors.",
        )
    is_cheaper_whole = side * entries <= matrix.tuning.whole_svd_work or 5 * k > side
    whole = whole or (affordable and is_cheaper_whole)
    left, values, right = thin_svd(matrix.dense()) if whole else _truncated_svd(matrix, k)
    rank = _rank(matrix, values)
    k = min(k, rank) if clip and rank else k
    if k > rank:
        raise _rank_error(k, matrix, rank)
    if rank == k:
        best = 0.0
    else:
        best = float(np.sum(values[k:] ** 2)) if whole else frobenius_squared(matrix, left[:, :k])
    return Spectrum(k, values[:rank], left[:, :k].copy(), right[:, :rank], best, whole or rank == k)


def _rank(matrix: Matrix, values: Array) -> int:
    return int(np.count_nonzero(values > matrix.precision * values.max(initial=0)))


def _rank_error(k: int, matrix: Matrix, rank: int, qualifier: str = "") -> InputError:
    shape = f"{matrix.n_rows} x {matrix.width}"
    return InputError(
        f"k = {k} is out of range: the {shape} matrix has numerical rank {qualifier}{rank}.",
        f"Pass -k between 1 and {rank}." if rank else "Every column is zero, or constant and centred.",
    )


def thin_svd(dense: Array) -> tuple[Array, Array, Array]:
    if dense.shape[0] < dense.shape[1]:  # LAPACK is faster on the tall orientation.
        right, values, left = thin_svd(dense.T)
        return left, values, right
    try:
        left, values, rows = scipy.linalg.svd(dense, full_matrices=False, check_finite=False)
    except np.linalg.LinAlgError:
        left, values, rows = scipy.linalg.svd(dense, full_matrices=False, lapack_driver="gesvd")
    return left, values, rows.T


def _truncated_svd(matrix: Matrix, k: int) -> tuple[Array, Array, Array]:
    """The first k + 1 triplets, or fewer if the rank is lower.

    Lanczos on XX' cannot resolve values far below the first, and can miss a copy of a repeated one. So it
    runs again on what is left, until that holds nothing above value k.
    """
    left, values, right = np.empty((matrix.height, 0)), np.empty(0), np.empty((matrix.width, 0))
    while True:
        squares, directions = leading_directions(matrix, left, max(1, k - len(values)), tolerance=1e-8)
        largest = np.sqrt(squares[0])
        if largest <= matrix.precision * values.max(initial=0):
            break
        complete = len(values) >= k and largest <= (1 + 1e-9) * values[k - 1]
        basis = np.linalg.qr(np.hstack([left, directions[:, squares > _RESOLVED * squares[0]]]))[0]
        rotation, values, right = thin_svd(matrix.transposed_times(basis).T)
        left = basis @ rotation
        if complete:
            break
    return left[:, : k + 1], values[: k + 1], right[:, : k + 1]
