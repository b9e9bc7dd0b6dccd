"""Linear maps that rebuild every column of a row through k numbers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from binarsity_cli.base.arrays import Array, Indices, Mask
from binarsity_cli.subset.matrix import Matrix, Scaling

_SOLVED_CELLS = 1 << 21
_FLOOR = 1e-10
"""The least eigenvalue of a correlation matrix, so that dependent columns can stand in for each other."""


@dataclass(frozen=True)
class Rebuilder:
    """A scaled row z becomes z @ directions @ weights. Here the directions are the weights' own rows: PCA."""

    scaling: Scaling
    weights: Array
    """Shape (k, width)."""

    @property
    def directions(self) -> Array:
        """Shape (width, k)."""
        return self.weights.T


def components(matrix: Matrix, vectors: Array) -> Rebuilder:
    """The projection on these right singular vectors. With none, its error is the sum of squares."""
    return Rebuilder(matrix.scaling, vectors.T * (matrix.squared_norms > 0))


@dataclass(frozen=True)
class Ridge(Rebuilder):
    """Through the chosen columns, whose own weights are the identity. It does without those a row lacks."""

    chosen: Indices
    gram: Array
    """Of the scaled chosen columns."""
    penalty: float

    @property
    def directions(self) -> Array:
        directions = np.zeros(self.weights.shape[::-1])
        directions[self.chosen, np.arange(len(self.chosen))] = 1
        return directions

    @np.errstate(over="ignore", invalid="ignore")
    def rebuild(self, measured: Array) -> Array:
        """Every column, from rows of the chosen ones. A cell that is not finite is estimated too."""
        gaps = ~np.isfinite(measured)
        # Computed by column, as tables are written.
        rows = (self.weights.T @ self._completed(measured, gaps).T).T
        rows *= self.scaling.scales
        rows += self.scaling.centers
        rows[gaps.all(axis=1)] = self.scaling.means
        rows[:, self.chosen] = np.where(gaps, rows[:, self.chosen], measured)
        return rows

    def _completed(self, measured: Array, gaps: Mask) -> Array:
        """The scaled cells, with each gap at its ridge estimate from the rest of the row.

        What is rebuilt from them is exactly what a ridge fitted to the remaining columns would give. With P
        the inverse of gram + penalty, the gaps M get -inv(P_MM) P_MO z_O, so a row solves only for its gaps.
        """
        scaled = np.where(gaps, 0, self.scaling[self.chosen].applied(measured))
        counts = gaps.sum(axis=1)
        for count in np.unique(counts[counts > 0]):
            lengths, precision = self._precision
            alike = np.flatnonzero(counts == count)
            for rows in np.array_split(alike, len(alike) * count**2 // _SOLVED_CELLS + 1):
                lost = np.nonzero(gaps[rows])[1].reshape(len(rows), count)
                known = np.take_along_axis(scaled[rows] / lengths @ precision, lost, axis=1)
                solved = np.linalg.solve(precision[lost[:, :, None], lost[:, None, :]], known[:, :, None])
                scaled[rows[:, None], lost] = -solved[:, :, 0] * lengths[lost]
        return scaled

    @cached_property
    def _precision(self) -> tuple[Array, Array]:
        """The lengths of the columns, and P for columns of unit length."""
        gram = self.gram + self.penalty * np.eye(len(self.gram))
        lengths = np.sqrt(np.where(np.diag(gram) > 0, np.diag(gram), 1))
        values, vectors = np.linalg.eigh(gram / np.outer(lengths, lengths))
        return lengths, vectors / np.maximum(values, _FLOOR) @ vectors.T
