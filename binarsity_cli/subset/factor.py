"""The triangular factor of a tall table, one block of rows at a time.

Every method and both residuals depend on X only through X'X, which its factor R shares.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from binarsity_cli.subset.matrix import Array

_PANEL = 32


@dataclass(frozen=True)
class Factor:
    rows: Array
    """An orthogonal transform of [1 X], without its zero rows. The first column allows centring afterwards."""
    n_rows: int
    lowest: Array
    highest: Array
    """The range of each column, which tells exactly which are constant."""


def block_height(width: int) -> int:
    """Rows to factor at once: enough to dwarf the triangle carried along, few enough to stay in cache."""
    return max(4 * width, (1 << 19) // (width + 1))


def factor_block(block: np.ndarray) -> Factor:
    """The factor of some rows of any real type."""
    rows = np.ones((block.shape[0], block.shape[1] + 1), order="F")
    rows[:, 1:] = block
    lowest, highest = rows[:, 1:].min(axis=0), rows[:, 1:].max(axis=0)
    return Factor(_shortened(rows), len(block), lowest, highest)


def merge_factors(factors: Iterable[Factor]) -> Factor | None:
    """The factor of the stacked blocks, in constant memory; None if there is no block."""
    waiting: list[Factor] = []
    height = 0
    for factor in factors:
        waiting.append(factor)
        height += len(factor.rows)
        if height >= 4 * factor.rows.shape[1]:
            waiting = [_stacked(waiting)]
            height = len(waiting[0].rows)
    return _stacked(waiting) if waiting else None


def _stacked(factors: list[Factor]) -> Factor:
    return Factor(
        _shortened(np.concatenate([factor.rows for factor in factors])),
        sum(factor.n_rows for factor in factors),
        np.min([factor.lowest for factor in factors], axis=0),
        np.max([factor.highest for factor in factors], axis=0),
    )


def _shortened(rows: Array) -> Array:
    height, width = rows.shape
    if 2 * height < 3 * width:
        return rows
    # The recursive dgeqrt is several times faster on tall blocks than the dgeqrf behind scipy.linalg.qr.
    packed, _, _ = lapack.dgeqrt(min(_PANEL, width), rows, overwrite_a=True)
    return np.triu(packed[:width])
