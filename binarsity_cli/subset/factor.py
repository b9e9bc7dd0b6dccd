"""The triangular factor of a tall table, one batch of rows at a time.

Every method and both residuals depend on X only through X'X, which its factor R shares.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg

from binarsity_cli.base.arrays import Array

_CONDITION = 1e3
"""Cholesky's errors grow as the square of this, so a worse batch goes to the slower Householder QR."""
_KEPT_CELLS = 4_000_000


@dataclass(frozen=True)
class Factor:
    rows: Array
    """An orthogonal transform of [1 X], less its zero rows. The first column allows centring afterwards."""
    n_rows: int
    lowest: Array
    highest: Array
    """The range of each column, which tells which are constant."""
    batches: tuple[np.ndarray, ...]
    """The rows themselves while they are few, for leave-one-out validation; otherwise nothing."""


def batch_height(width: int) -> int:
    """Rows to factor at once: enough to dwarf the triangle that they leave."""
    return max(4 * width, (1 << 20) // (width + 1))


def factor_batch(batch: np.ndarray) -> Factor:
    """The factor of some rows of any real type."""
    rows = np.empty((batch.shape[0], batch.shape[1] + 1), order="F")
    rows[:, 0], rows[:, 1:] = 1, batch
    lowest, highest = rows[:, 1:].min(axis=0), rows[:, 1:].max(axis=0)
    if _is_tall(rows):
        with np.errstate(over="ignore", invalid="ignore"):  # `prepare` refuses a factor that overflowed.
            # Large means would make a harmless batch ill-conditioned.
            means = rows[:, 1:].mean(axis=0)
            rows[:, 1:] -= means
            triangle = _cholesky(rows)
            rows = _householder(rows) if triangle is None else triangle
            rows[0, 1:] += rows[0, 0] * means
    return Factor(rows, len(batch), lowest, highest, (batch,) if batch.size <= _KEPT_CELLS else ())


def merge_factors(factors: Iterable[Factor]) -> Factor:
    """The factor of one or more stacked batches, in constant memory."""
    return merge_by_fold({0: factor} for factor in factors)[0]


def merge_by_fold(batches: Iterable[Mapping[int, Factor]]) -> dict[int, Factor]:
    """The same for each fold, given the factors of its rows in each batch."""
    waiting: dict[int, list[Factor]] = defaultdict(list)
    heights: dict[int, int] = defaultdict(int)
    n_cells = 0
    for batch in batches:
        for fold, factor in batch.items():
            # Past this, no fold's training rows are few, and many folds would together keep a large table.
            n_cells += factor.n_rows * len(factor.lowest)
            waiting[fold].append(factor if n_cells <= 2 * _KEPT_CELLS else replace(factor, batches=()))
            heights[fold] += len(factor.rows)
            if heights[fold] >= 4 * factor.rows.shape[1]:
                waiting[fold] = [_stacked(waiting[fold])]
                heights[fold] = len(waiting[fold][0].rows)
    return {fold: _stacked(waiting[fold]) for fold in sorted(waiting)}


def _stacked(factors: list[Factor]) -> Factor:
    if len(factors) == 1:
        return factors[0]
    rows = np.concatenate([factor.rows for factor in factors])
    n_rows = sum(factor.n_rows for factor in factors)
    are_few = n_rows * (rows.shape[1] - 1) <= _KEPT_CELLS and all(factor.batches for factor in factors)
    return Factor(
        _householder(rows) if _is_tall(rows) else rows,
        n_rows,
        np.min([factor.lowest for factor in factors], axis=0),
        np.max([factor.highest for factor in factors], axis=0),
        tuple(batch for factor in factors if are_few for batch in factor.batches),
    )


def _is_tall(rows: Array) -> bool:
    return 2 * rows.shape[0] >= 3 * rows.shape[1]


def _householder(rows: Array) -> Array:
    return scipy.linalg.qr(rows, mode="raw", overwrite_a=True, check_finite=False)[1]


def _cholesky(rows: Array) -> Array | None:
    """The triangle from the Gram matrix, or None where that would lose accuracy."""
    gram = rows.T @ rows
    lengths = np.sqrt(np.diag(gram))
    if not np.all((lengths > 1e-100) & (lengths < 1e100)):
        return None
    triangle, failed = scipy.linalg.lapack.dpotrf(gram / np.outer(lengths, lengths))
    if failed or scipy.linalg.lapack.dtrcon(triangle)[0] < 1 / _CONDITION:
        return None
    return triangle * lengths
