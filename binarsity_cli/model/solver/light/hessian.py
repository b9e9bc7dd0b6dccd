"""A Hessian that is never built: exact within each column, and of low rank between columns.

The centred steps of a chain have the covariance of a Brownian bridge, whose inverse is tridiagonal for any
choice of them. An indicator counts as a chain of one step. The rest is a limited-memory BFGS correction, in
the compact form of Byrd, Nocedal and Schnabel (1994).
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from binarsity_cli.base.arrays import Indices, Matrix, Vector

_LEAST_CURVATURE = 1e-4
"""Along a move, as a share of the bridges' own. Without it, collinear columns give endless steps."""


@dataclass(frozen=True)
class Bridges:
    """For each step: its chain, and the curvature of the rows on either side of it."""

    chain: Indices
    above: Vector
    below: Vector

    def take(self, indices: Indices) -> "Bridges":
        return Bridges(self.chain[indices], self.above[indices], self.below[indices])

    def inverse(self) -> tuple[Vector, Vector]:
        """The diagonal of the inverse covariance, and the entries beside it."""
        linked = self.chain[1:] == self.chain[:-1]
        beside = np.divide(1, self.above[1:] - self.above[:-1], out=np.zeros(len(linked)), where=linked)
        upper, lower = 1 / self.above, 1 / self.below
        np.negative(beside, out=upper[:-1], where=linked)
        np.negative(beside, out=lower[1:], where=linked)
        return upper + lower, beside


class LightHessian:
    """B - U' M^-1 U, with B the bridges' covariance."""

    def __init__(self, bridges: Bridges, moves: Matrix, changes: Matrix) -> None:
        """Each row of `changes` is what that of `moves` did to the gradient. The oldest come first."""
        self._bridges, count = bridges, len(moves)
        diagonal, beside = bridges.inverse()
        self._factor = lapack.dpttrf(diagonal, beside if len(beside) else np.zeros(1))[:2]
        alone = self._within(moves.T).T if count else moves
        self._low_rank = np.concatenate([alone, changes + _LEAST_CURVATURE * alone])
        self._middle = np.zeros((2 * count, 2 * count))
        self._middle[:count] = moves @ self._low_rank.T
        cross = self._middle[:count, count:]
        self._middle[count:, count:] = -np.diag(cross.diagonal())
        cross *= np.tri(count, count, -1)
        self._middle[count:, :count] = cross.T
        self._middle_factor = lapack.dgetrf(self._middle)[:2] if count else None

    def _within(self, values: np.ndarray) -> np.ndarray:
        return lapack.dpttrs(*self._factor, values)[0]

    def product(self, move: Vector) -> Vector:
        if self._middle_factor is None:
            return self._within(move)
        mix = lapack.dgetrs(*self._middle_factor, self._low_rank @ move)[0]
        return self._within(move) - mix @ self._low_rank

    def direction(self, free: Indices, residual: Vector) -> Vector:
        """The minimiser of d'Hd/2 + residual'd over the free coordinates, by Woodbury's identity."""
        diagonal, beside = self._bridges.take(free).inverse()
        right = np.empty((len(self._low_rank) + 1, len(free)))
        self._low_rank.take(free, axis=1, out=right[:-1], mode="clip")
        right[-1] = residual[free]
        solved = right * diagonal
        # Levels are linked to nothing, and may be most of the coordinates.
        if (linked := beside.nonzero()[0]).size:
            span, later = slice(linked[0], linked[-1] + 1), slice(linked[0] + 1, linked[-1] + 2)
            solved[:, later] += right[:, span] * beside[span]
            solved[:, span] += right[:, later] * beside[span]
        if self._middle_factor is None:
            return -solved[0]
        products = right[:-1] @ solved.T
        mix = lapack.dgesv(self._middle - products[:, :-1], products[:, -1])[2]
        return -solved[-1] - mix @ solved[:-1]
