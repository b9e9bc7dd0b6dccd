"""Linear maps that rebuild every column of a row through k numbers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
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
    n_rows: int | None
    """That `gram` sums over; None if a saved panel does not say."""

    def of(self, columns: Indices) -> "Ridge":
        """For only these increasing columns, which hold the chosen ones."""
        chosen = columns.searchsorted(self.chosen)
        return replace(self, scaling=self.scaling[columns], weights=self.weights[:, columns], chosen=chosen)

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
        for rows, lost in _alike(gaps, len(self.chosen)):
            lengths, precision = self._precision
            known = np.take_along_axis(scaled[rows] / lengths @ precision, lost, axis=1)
            solved = np.linalg.solve(precision[lost[:, :, None], lost[:, None, :]], known[:, :, None])
            scaled[rows[:, None], lost] = -solved[:, :, 0] * lengths[lost]
        return scaled

    def errors(self, gaps: Mask, stated: Array, drift: float) -> Array:
        """The root mean squared error of each cell that is rebuilt from rows with these gaps.

        `stated` are those of a complete row. The estimates of the gaps M leave the sums of squares inv(P_MM)
        on the training rows, which reach each column through its weights. On new rows they are larger, as
        generalised cross-validation has it, but no larger than if nothing were measured.
        """
        added = np.zeros((len(gaps), len(stated)))
        n_rows = self.n_rows or np.nan
        for rows, lost in _alike(gaps, len(stated)):
            lengths, precision = self._precision
            reach = self.weights[lost] * lengths[lost, None]
            solved = np.linalg.solve(precision[lost[:, :, None], lost[:, None, :]], reach)
            n_free = np.maximum(n_rows - 1 - (len(self.chosen) - lost.shape[1]), 1)
            on_new_rows = np.einsum("rmc,rmc->rc", reach, solved) * n_rows / n_free**2
            added[rows] = np.minimum(on_new_rows, self._explained_squares / np.maximum(n_rows - 1, 1))
        return np.hypot(stated, np.sqrt(drift * np.maximum(added, 0)) * self.scaling.scales)

    @cached_property
    def _explained_squares(self) -> Array:
        """Of each column, by all the chosen ones."""
        return np.einsum("kc,kc->c", self.weights, self.gram @ self.weights + self.penalty * self.weights)

    @cached_property
    def _precision(self) -> tuple[Array, Array]:
        """The lengths of the columns, and P for columns of unit length."""
        gram = self.gram + self.penalty * np.eye(len(self.gram))
        lengths = np.sqrt(np.where(np.diag(gram) > 0, np.diag(gram), 1))
        values, vectors = np.linalg.eigh(gram / np.outer(lengths, lengths))
        return lengths, vectors / np.maximum(values, _FLOOR) @ vectors.T


def _alike(gaps: Mask, width: int) -> Iterator[tuple[Indices, Indices]]:
    """Rows with equally many gaps, and their places. They are few enough to hold `width` numbers a gap."""
    counts = gaps.sum(axis=1)
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        n_parts = min(len(alike) * count * width // _SOLVED_CELLS + 1, len(alike))
        for rows in np.array_split(alike, n_parts):
            yield rows, np.nonzero(gaps[rows])[1].reshape(len(rows), count)
