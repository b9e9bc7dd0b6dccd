"""The squared error of a rebuilder in each column, on the cells that were observed.

Without gaps it follows from the Gram matrix, so a factor serves. With them the data is read again.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from binarsity_cli.base.arrays import Array, Mask
from binarsity_cli.subset.comparison import Subset
from binarsity_cli.subset.input.candidates import Candidates
from binarsity_cli.subset.input.folds import Folds
from binarsity_cli.subset.matrix import Matrix, column_squares
from binarsity_cli.subset.panel.linear import Rebuilder, components
from binarsity_cli.subset.panel.ridge import least_squares
from binarsity_cli.subset.residuals import residual_squares
from binarsity_cli.subset.spectrum import Spectrum

_WEIGHTS_A_PASS = 1 << 23


def squared_errors(candidates: Candidates, rebuilders: Sequence[Rebuilder], fold: int | None = None) -> Array:
    """On one fold or on all rows, in the scale of `candidates.matrix`; shape (len(rebuilders), width)."""
    scales = candidates.matrix.scaling.scales
    if candidates.gaps:
        return candidates.gaps.total(partial(_in_batch, rebuilders, scales, candidates.folds, fold))
    rows = candidates.matrix if fold is None else candidates.prepare(candidates.pieces[fold])
    return np.array([_in_matrix(rebuilder, scales, rows) for rebuilder in rebuilders])


def observed_squares(candidates: Candidates, spectrum: Spectrum, subsets: list[Subset]) -> list[float]:
    """The `Observed` of a comparison: projections of the filled matrix, judged where it was not filled."""
    matrix, squares = candidates.matrix, []
    rebuilders = [components(matrix, spectrum.leading[:, :k]) for k in (0, spectrum.k)]
    step = _WEIGHTS_A_PASS // (max(map(len, subsets)) * matrix.width + 1) + 1
    for start in range(0, len(subsets), step):
        rebuilders += [least_squares(matrix, subset) for subset in subsets[start : start + step]]
        squares += squared_errors(candidates, rebuilders).sum(axis=1).tolist()
        rebuilders = []
    return squares


def _in_matrix(rebuilder: Rebuilder, scales: Array, rows: Matrix) -> Array:
    """`rows` has its own centres and scales. Its spread and the shift of its centres add their errors."""
    own, theirs, directions = rows.scaling, rebuilder.scaling, rebuilder.directions
    ratios = own.scales / theirs.scales
    basis, triangle = np.linalg.qr(rows.times(directions * ratios[:, None]))
    within = rows.transposed_times(basis).T - triangle @ rebuilder.weights / ratios
    spread = residual_squares(rows, basis) + column_squares(within)
    shift = theirs.applied(own.centers)
    shift -= shift @ directions @ rebuilder.weights
    return spread * (own.scales / scales) ** 2 + rows.n_rows * (shift * theirs.scales / scales) ** 2


def _in_batch(
    rebuilders: Sequence[Rebuilder],
    scales: Array,
    folds: Folds,
    fold: int | None,
    first_row: int,
    rows: Array,
    gaps: Mask,
) -> Array:
    if fold is not None:
        held_out = folds.of(first_row, len(rows)) == fold
        rows, gaps = rows[held_out], gaps[held_out]
    squares = []
    for rebuilder in rebuilders:
        errors = rebuilder.scaling.applied(rows) - rebuilder.scaled_estimates(rows, gaps)
        errors[gaps] = 0
        squares.append(column_squares(errors) * (rebuilder.scaling.scales / scales) ** 2)
    return np.array(squares)
