"""A subset that changes one column at a time, and knows what every addition and swap would gain.

The error of a subset is |E|^2, where E is what is left of X after projecting on the subset's columns. With
H = E'E, adding column j lowers it by |H_j|^2 / H_jj (Farahat, Ghodsi and Kamel 2011). Removing a column adds
bb' to H, where b holds the coordinates of X along the direction that only this column spans. So putting j in
its place lowers the error by

    (|H_j|^2 + 2 b_j (Hb)_j - H_jj |b|^2) / (H_jj + b_j^2).

With targets, the error and every product of two rows or columns of H are sums over the targets alone.

Each change is an update of rank one. What the updates have cancelled is computed afresh.
"""

import copy

import numpy as np
from scipy.linalg.blas import dger

from binarsity_cli.base.arrays import EPSILON, Array, Indices, Mask
from binarsity_cli.subset.gram_norms import explicit_gram_norms, initial_gram_norms
from binarsity_cli.subset.matrix import Columns, Matrix, column_squares, project_out
from binarsity_cli.subset.options import UNCONSTRAINED, Constraints
from binarsity_cli.subset.residuals import CANCELLATION, explicit_squares

_ALL = slice(None)
_ACCURACY = 1e-8
"""Of a gain, relative to the error."""
_DRIFT = 16 * EPSILON
_FEWEST_IN_BLOCK = 4
_DEPENDENT = 1e-11
"""A column this near the span, for its length, is in it. The basis drifts by more than one rounding."""


class Span:
    """With Q a basis of the chosen columns, B = Q'X, E = X - QB and H = E'E, it keeps Q, B, BH, the
    inverse of B's chosen columns, and for each column `squares` = H_jj and `gram_norms` = |H_j|^2.

    A change costs three products with X. E and H are never held. Included columns take the first positions.
    """

    def __init__(self, matrix: Matrix, k: int, constraints: Constraints = UNCONSTRAINED) -> None:
        self.matrix = matrix
        self.chosen: list[int] = []
        # One spare row: a swap adds before it removes, so that the error never passes through a large value.
        self._basis = np.zeros((k + 1, matrix.height))
        self._coordinates = np.zeros((k + 1, matrix.width))
        self._weighted = np.zeros((k + 1, matrix.width))
        self._inverse = np.zeros((k + 1, k + 1))
        self.squares = matrix.squared_norms.copy()
        self._gram_norms = initial_gram_norms(matrix)
        # The largest values since they were last computed afresh, which bound their rounding errors.
        self._peak_squares = self.squares.copy()
        self._peak_gram_norms = self._gram_norms.copy()
        self._peak_error = self.error
        self._noise = _DEPENDENT**2 * matrix.squared_norms + np.finfo(np.float64).tiny
        self.forbidden = np.zeros(matrix.width, bool)
        self.forbidden[list(constraints.forbid)] = True
        self._size = k
        self.extend(constraints.include)
        self._n_fixed = len(self.chosen)
        # An included column that the others span still takes one of the k places.
        self._idle = sorted(set(constraints.include).difference(self.chosen))
        self._size -= len(self._idle)

    @property
    def subset(self) -> Indices:
        return np.array(self.chosen + self._idle, int)

    @property
    def free_places(self) -> int:
        return self._size - len(self.chosen)

    @property
    def is_full(self) -> bool:
        return not self.free_places

    @property
    def error(self) -> float:
        """The squared Frobenius residual."""
        return float(self.squares[self.matrix.counted].sum())

    @property
    def basis(self) -> Array:
        return self._basis[: len(self.chosen)].T

    @property
    def spanned(self) -> Mask:
        """Which columns lie in the span."""
        self._refresh()
        return self.squares <= self._noise

    @property
    def closed(self) -> Mask:
        """Which columns cannot come in."""
        return self.spanned | self.forbidden

    def copy(self) -> "Span":
        duplicate = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray | list):
                setattr(duplicate, name, value.copy())
        return duplicate

    def addition_gains(self) -> Array:
        """How much adding each column would lower the error; -inf for one that cannot come in."""
        return np.where(self.closed, -np.inf, self._gram_norms / (self.squares + self._noise))

    def removals(self, positions: slice = _ALL) -> tuple[Array, Array]:
        """Rows b, for which removing the chosen column at each position adds bb' to H, and rows Hb."""
        self._refresh()
        normals, size = self._normals(positions), len(self.chosen)
        return normals @ self._coordinates[:size], normals @ self._weighted[:size]

    def removal_losses(self) -> Array:
        """How much removing each chosen column would raise the error; inf for an included one."""
        losses = column_squares(self.removals()[0][:, self.matrix.counted].T)
        losses[: self._n_fixed] = np.inf
        return losses

    def swap_gains(self, positions: slice = _ALL) -> Array:
        """Entry (i, j): how much putting column j at the i-th of these positions would lower the error."""
        lost, gains = self.removals(positions)
        # The module's formula, in place since the search spends its time here.
        gains *= lost
        np.square(lost, out=lost)
        _add_outer(gains, -0.5 * lost[:, self.matrix.counted].sum(axis=1), self.squares)
        gains += 0.5 * self._gram_norms
        lost += self.squares + self._noise
        gains /= lost
        gains *= 2
        gains[:, (self.squares <= self._noise) | self.forbidden] = -np.inf
        gains[np.arange(len(self.chosen))[positions] < self._n_fixed] = -np.inf
        return gains

    def extend(self, columns: Columns) -> "Span":
        """Add those of the columns that can come in, while there is room."""
        block = [int(column) for column in columns if not self.forbidden[column]][: self.free_places]
        if len(block) >= _FEWEST_IN_BLOCK:
            self._add_independent(block)
        for column in columns:
            if not self.is_full and not self.closed[column]:
                self.add(int(column))
        self._refresh()
        return self

    def add(self, column: int) -> None:
        size = len(self.chosen)
        direction = project_out(self.basis, self.matrix.columns([column])[:, 0])
        direction /= np.linalg.norm(direction)
        gained = self.matrix.transposed_times(direction)
        if size:
            _add_outer(self._weighted[:size], -self._products(self._coordinates[:size], gained), gained)
        self._inverse[size] = 0
        self._inverse[:size, size] = -self._inverse[:size, :size] @ self._coordinates[:size, column]
        self._inverse[size, size] = 1
        self._inverse[: size + 1, size] /= gained[column]
        self.chosen.append(column)
        self._basis[size], self._coordinates[size] = direction, gained
        self._weighted[size] = weighted = self.times_residual_gram(gained)
        self.squares -= gained**2
        self._gram_norms -= gained * (2 * weighted + gained * self._products(gained, gained))
        for scores in (self.squares, self._gram_norms, self._peak_squares, self._peak_gram_norms):
            scores[self.chosen] = 0

    def _add_independent(self, columns: list[int]) -> None:
        """`add` by block products, up to the first column that is nearly spanned by those before it."""
        directions, triangle = np.linalg.qr(project_out(self.basis, self.matrix.columns(columns)))
        squares = np.diag(triangle) ** 2
        is_clear = squares > CANCELLATION * self.matrix.squared_norms[columns[: len(squares)]]
        count, size = int(np.cumprod(is_clear).sum()), len(self.chosen)
        if not count:
            return
        columns, new = columns[:count], slice(size, size + count)
        gained = self.matrix.transposed_times(directions[:, :count]).T
        self._weighted[:size] -= self._products(self._coordinates[:size], gained) @ gained
        self.chosen += columns
        self._basis[new], self._coordinates[new] = directions[:, :count].T, gained
        self._weighted[new] = weighted = self.times_residual_gram(gained.T).T
        self.squares -= column_squares(gained)
        self._gram_norms -= np.einsum(
            "ij,ij->j", gained, 2 * weighted + self._products(gained, gained) @ gained
        )
        for scores in (self.squares, self._gram_norms, self._peak_squares, self._peak_gram_norms):
            scores[self.chosen] = 0

    def remove(self, position: int) -> None:
        last = len(self.chosen) - 1
        # A Householder reflection moves the direction that only this column spans to the last row.
        (mirror,) = self._normals(slice(position, position + 1))
        mirror[last] += np.copysign(1, mirror[last])
        mirror /= np.linalg.norm(mirror)
        for rows in (self._basis[: last + 1], self._coordinates[: last + 1], self._weighted[: last + 1]):
            _add_outer(rows, -2 * mirror, mirror @ rows)
        inverse = self._inverse[: last + 1]
        padded = np.concatenate([mirror, np.zeros(self._inverse.shape[1] - len(mirror))])
        _add_outer(inverse, -2 * (inverse @ padded), padded)
        inverse[position:last] = inverse[position + 1 :]
        del self.chosen[position]
        lost = self._coordinates[last]
        self._gram_norms += lost * (2 * self._weighted[last] + lost * self._products(lost, lost))
        self.squares += lost**2
        if last:
            _add_outer(self._weighted[:last], self._products(self._coordinates[:last], lost), lost)
        self._after_removal()

    def lost_without(self, positions: Indices) -> Array:
        """The coordinates of X in an orthonormal basis of what only these positions span."""
        return np.linalg.qr(self._normals(positions).T)[0].T @ self._coordinates[: len(self.chosen)]

    def remove_all(self, positions: Indices) -> None:
        """`remove` by block products."""
        size, kept = len(self.chosen), len(self.chosen) - len(positions)
        rotation = np.linalg.qr(self._normals(positions).T, mode="complete")[0].T[::-1].copy()
        for rows in (self._basis, self._coordinates, self._weighted):
            rows[:size] = rotation @ rows[:size]
        self.chosen = np.delete(self.chosen, positions).tolist()
        lost = self._coordinates[kept:size]
        self._gram_norms += np.einsum(
            "ij,ij->j", lost, 2 * self._weighted[kept:size] + self._products(lost, lost) @ lost
        )
        self.squares += column_squares(lost)
        self._weighted[:kept] += self._products(self._coordinates[:kept], lost) @ lost
        self._after_removal()

    def _after_removal(self) -> None:
        self.squares[self.chosen] = self._gram_norms[self.chosen] = 0
        np.maximum(self._peak_squares, self.squares, out=self._peak_squares)
        np.maximum(self._peak_gram_norms, self._gram_norms, out=self._peak_gram_norms)
        self._peak_error = max(self._peak_error, self.error)

    def swap(self, position: int, column: int) -> None:
        self.add(column)
        self.remove(position)

    def times_residual_gram(self, vectors: Array) -> Array:
        """H @ vectors."""
        combined = self.matrix.responses.times(vectors[self.matrix.counted])
        return self.matrix.transposed_times(project_out(self.basis, combined))

    def _products(self, first: Array, second: Array) -> Array:
        """Of each row of the first with each row of the second, over the columns that count."""
        return first[..., self.matrix.counted] @ second[..., self.matrix.counted].T

    def _normals(self, positions: slice | Indices) -> Array:
        """Row i: in the basis Q, the unit vector orthogonal to every chosen column but the i-th of these."""
        lengths = np.sqrt(self.matrix.squared_norms[self.chosen])
        square = self._coordinates[: len(self.chosen)].take(self.chosen, axis=1) / lengths
        size = len(square)
        rows = self._inverse[:size, :size][positions] * lengths[positions, None]
        # The updated inverse serves only while it leaves residuals as small as a fresh one would.
        residuals = rows @ square
        residuals[np.arange(len(rows)), np.arange(size)[positions]] -= 1
        if not np.all(np.abs(residuals).max(axis=1) < _DRIFT * np.linalg.norm(rows, axis=1)):
            fresh = np.linalg.inv(square.T).T.astype(np.float64)
            rows, self._inverse[:size, :size] = fresh[positions], fresh / lengths[:, None]
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def _refresh(self) -> None:
        """Compute afresh whatever the updates have cancelled."""
        error, size = self.error, len(self.chosen)
        is_cancelled = self.squares < CANCELLATION * self._peak_squares
        tolerance = _ACCURACY * abs(error) * np.maximum(self.squares, self._noise)
        stale = np.flatnonzero(is_cancelled | (EPSILON * self._peak_gram_norms > tolerance))
        if len(stale):
            squares = explicit_squares(self.matrix, self.basis, stale)
            squares[squares <= self._noise[stale]] = 0
            self.squares[stale] = self._peak_squares[stale] = squares
            self._gram_norms[stale] = self._peak_gram_norms[stale] = 0
            outside = stale[squares > 0]
            if len(outside):
                fresh = explicit_gram_norms(self.matrix, self.basis, outside)
                self._gram_norms[outside] = self._peak_gram_norms[outside] = fresh
        if error < CANCELLATION * self._peak_error:
            self._weighted[:size] = self.times_residual_gram(self._coordinates[:size].T).T
            self._peak_error = self.error


def _add_outer(rows: Array, left: Array, right: Array) -> None:
    """rows += outer(left, right), in place, for C-contiguous rows."""
    dger(1.0, right, left, a=rows.T, overwrite_a=True)
