"""The design in merged jump coordinates: Z holds a column of ones, then the steps 1{bin >= k}.

Coefficients are numbered as in `glm.basis`, so each column's first bin has an entry that stays zero.
"""

import numpy as np

from binarsity_cli.base.arrays import BinCodes, Indices, Matrix, Vector
from binarsity_cli.model.solver.basis import Basis, ColumnLayout

_CELLS_PER_BATCH = 4_000_000


class Steps:
    def __init__(self, codes: BinCodes) -> None:
        """Codes have shape (columns, rows), and no bin is empty."""
        self.codes = codes
        self.n_columns, self.n_rows = codes.shape
        counts = [np.bincount(column).astype(float) for column in codes]
        self.basis = Basis([ColumnLayout(column, len(column)) for column in counts], "btv")
        self.n_bins = self.basis.size - 1
        """The slides' d."""
        self.usable: Indices = np.flatnonzero(self.basis.may_rise)

    def score(self, coefficients: Vector) -> Vector:
        """Z z."""
        used = np.unique(self.basis.column[1:][coefficients[1:] != 0])
        bins = self.codes[used - 1] + self.basis.starts[used, None]
        return coefficients[0] + self.basis.effects(coefficients)[bins].sum(axis=0)

    def bin_means(self, values: Vector) -> Vector:
        """X' values / n, for the one-hot X with a column of ones in front."""
        sums = [np.bincount(column, values) for column in self.codes]
        return np.concatenate([[values.sum()], *sums]) / self.n_rows

    def correlations(self, values: Vector) -> Vector:
        """Z' values / n, over the penalty weights at lambda = 1."""
        return self.basis.gradient(self.bin_means(values)) * self.basis.may_rise / self.basis.weight

    def columns(self, indices: Indices, rows: slice = slice(None)) -> Matrix:
        """Some columns of Z, shape (rows, len(indices))."""
        codes = self.codes[np.maximum(self.basis.column[indices] - 1, 0), rows]
        return (codes >= self.basis.position[indices, None]).T.astype(float)

    def gram(self, indices: Indices) -> Matrix:
        """Z'Z / n between these columns."""
        step = max(1, _CELLS_PER_BATCH // len(indices))
        total = np.zeros((len(indices), len(indices)))
        for start in range(0, self.n_rows, step):
            batch = self.columns(indices, slice(start, start + step))
            total += batch.T @ batch
        return total / self.n_rows


def slides_coordinates(basis: Basis, coefficients: Vector) -> Vector:
    """A theta with the same scores and penalty: the level is shared equally among the columns."""
    theta = basis.effects(coefficients) + coefficients[0] / (len(basis.widths) - 1)
    theta[0] = 0
    return theta
