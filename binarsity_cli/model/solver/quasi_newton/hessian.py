"""A Hessian that is never built: exact between the steps of one column, and of low rank between columns.

Plain L-BFGS starts from a multiple of the identity, which is hopeless for steps that are almost collinear. So
it starts here from a block-diagonal B, with a block for each chain. Take two steps i <= j of one chain, and
let `above` and `below` be the sums of the rows' curvatures on either side of a step. Centred, they have

    B[i, j] = below[i] * above[j] / (the sum over the whole chain).

That is the covariance of a Brownian bridge, whose inverse is tridiagonal for any subset of the steps. An
indicator counts as a chain of one step. With ramps, `ramp_blocks` gives B.

The last moves S, and the changes Y of the gradient that they caused, correct B by the BFGS formula. In the
compact form of Byrd, Nocedal and Schnabel (1994), with one move in each row of S and of Y,

    H = B - U' M^-1 U,    U = [S B; Y],    M = [[S B S', L], [L', -D]],

where D is the diagonal of S Y', and L its strictly lower triangle. Y is first given a little of S B, so that
H stays definite where columns are collinear.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.linalg import lapack

from binarsity_cli.base.arrays import Indices, Matrix, Vector

_LEAST_CURVATURE = 1e-4
"""Along a move, as a share of that under B. Without it, collinear columns give endless steps."""


class WithinColumns(Protocol):
    """B over a working set."""

    def times(self, vectors: np.ndarray) -> np.ndarray:
        """B times a vector, or each column of a matrix."""

    def solve(self, active: Indices, rows: Matrix) -> tuple[Matrix, Callable[[Vector], Vector]]:
        """With R the `rows` and A the inverse of B[active, active]: R A R', and the map from w to w R A."""


@dataclass(frozen=True)
class StepBridges:
    """B for steps and indicators. Each array has an entry for every feature."""

    chain: Indices
    """Equal for the steps of one chain."""
    above: Vector
    below: Vector

    def take(self, indices: Indices) -> "StepBridges":
        return StepBridges(self.chain[indices], self.above[indices], self.below[indices])

    def inverse(self) -> tuple[Vector, Vector]:
        """The diagonal of B^-1, shape (features,), and the entries beside it, shape (features - 1,).

        The steps cut a chain into pieces. With p_i the curvature of the piece below step i, the diagonal is
        1 / p_i + 1 / p_(i+1), and the entry between steps i and i + 1 is -1 / p_(i+1).
        """
        is_linked = self.chain[1:] == self.chain[:-1]
        between = self.above[:-1] - self.above[1:]
        inverse_between = np.divide(1, between, out=np.zeros(len(is_linked)), where=is_linked)
        from_piece_above, from_piece_below = 1 / self.above, 1 / self.below
        np.copyto(from_piece_above[:-1], inverse_between, where=is_linked)
        np.copyto(from_piece_below[1:], inverse_between, where=is_linked)
        return from_piece_above + from_piece_below, -inverse_between

    @cached_property
    def _inverse_factor(self) -> tuple[Vector, Vector]:
        diagonal, off_diagonal = self.inverse()
        # LAPACK wants an entry beside the diagonal even where there is one feature.
        return lapack.dpttrf(diagonal, off_diagonal if len(off_diagonal) else np.zeros(1))[:2]

    def times(self, vectors: np.ndarray) -> np.ndarray:
        """A product with B is a solve with its tridiagonal inverse."""
        return lapack.dpttrs(*self._inverse_factor, vectors)[0]

    def solve(self, active: Indices, rows: Matrix) -> tuple[Matrix, Callable[[Vector], Vector]]:
        diagonal, off_diagonal = self.take(active).inverse()
        solved = rows * diagonal
        # Levels are linked to nothing, and may be most of the coefficients.
        linked = off_diagonal.nonzero()[0]
        if linked.size:
            earlier, later = slice(linked[0], linked[-1] + 1), slice(linked[0] + 1, linked[-1] + 2)
            solved[:, later] += rows[:, earlier] * off_diagonal[earlier]
            solved[:, earlier] += rows[:, later] * off_diagonal[earlier]
        return rows @ solved.T, solved.T.dot


class CompactBfgs:
    """H."""

    def __init__(self, within: WithinColumns, moves: Matrix, gradient_changes: Matrix) -> None:
        """S and Y have shape (moves, features), with the oldest first."""
        self._within = within
        n_moves = len(moves)
        changes_under_b = self._within.times(moves.T).T if n_moves else moves
        self._u = np.concatenate([changes_under_b, gradient_changes + _LEAST_CURVATURE * changes_under_b])
        self._m = np.zeros((2 * n_moves, 2 * n_moves))
        self._m[:n_moves] = moves @ self._u.T
        top_right = self._m[:n_moves, n_moves:]  # A view of S Y', which becomes L.
        self._m[n_moves:, n_moves:] = -np.diag(top_right.diagonal())
        top_right *= np.tri(n_moves, n_moves, -1)
        self._m[n_moves:, :n_moves] = top_right.T
        self._m_factor = lapack.dgetrf(self._m)[:2] if n_moves else None

    def product(self, move: Vector) -> Vector:
        """H times a vector."""
        if self._m_factor is None:
            return self._within.times(move)
        weights = lapack.dgetrs(*self._m_factor, self._u @ move)[0]
        return self._within.times(move) - weights @ self._u

    def direction(self, active: Indices, residual: Vector) -> Vector:
        """The minimiser of d'Hd / 2 + residual'd over the active coefficients, shape (active,).

        By Woodbury's identity, H^-1 = B^-1 + B^-1 U' (M - U B^-1 U')^-1 U B^-1, all restricted to those.
        """
        # The rows of U and then the residual, so that one product with B^-1 serves all.
        stacked = np.empty((len(self._u) + 1, len(active)))
        self._u.take(active, axis=1, out=stacked[:-1], mode="clip")
        stacked[-1] = residual[active]
        products, solution = self._within.solve(active, stacked)
        weights = np.ones(len(stacked))
        if self._m_factor is not None:
            weights[:-1] = lapack.dgesv(self._m - products[:-1, :-1], products[:-1, -1])[2]
        return -solution(weights)
