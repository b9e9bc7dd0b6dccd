"""A Cholesky factor that follows a changing set of free coordinates."""

import numpy as np
from scipy.linalg import lapack

from binarsity_cli.base.arrays import Indices, Mask, Matrix, Vector

_TINY_PIVOT = 1e-7


class FreeFactor:
    """Solves H[free, free] d = -r, for a positive definite H, as coordinates come and go.

    A new coordinate adds rows to the factor L. One that leaves stays in L and is pinned to zero by a Lagrange
    multiplier, until so many are pinned that factoring afresh is cheaper.
    """

    def __init__(self, hessian: Matrix) -> None:
        self.hessian = hessian
        self.free: Mask = np.zeros(len(hessian), bool)
        self._lower = np.empty((0, 0), order="F")
        self._rows = np.empty((0, len(hessian)))
        self._slot = np.full(len(hessian), -1)
        self._clear()

    def _clear(self) -> None:
        self._members = np.empty(0, np.intp)
        self._slot[:] = -1
        self._pinned = np.empty(0, np.intp)
        self._pins = np.empty((0, 0))
        """Row i is L^-1 times the unit vector of the i-th pinned coordinate."""
        self.singular = False
        """Whether a member is, to rounding, a combination of the others."""

    def _update(self) -> None:
        leaving = self._members[~self.free[self._members]]
        # Multipliers lose their accuracy on a singular factor.
        if len(leaving) > (0 if self.singular else 12 + len(self._members) // 12):
            self._clear()
        if (joining := np.flatnonzero(self.free & (self._slot < 0))).size:
            self._append(joining)
            if self.singular and not self.free[self._members].all():
                self._clear()
                self._append(np.flatnonzero(self.free))
        if (released := self.free[self._pinned]).any():
            self._pinned, self._pins = self._pinned[~released], self._pins[~released]
        unpinned = ~self.free[self._members]
        unpinned[self._slot[self._pinned]] = False
        if (slots := np.flatnonzero(unpinned)).size:
            units = np.zeros((len(self._members), len(slots)), order="F")
            units[slots, np.arange(len(slots))] = 1
            self._pins = np.concatenate([self._pins, self._triangular(units).T])
            self._pinned = np.concatenate([self._pinned, self._members[slots]])

    def _append(self, joining: Indices) -> None:
        old, new = len(self._members), len(self._members) + len(joining)
        if new > len(self._lower):
            self._grow(old, min(len(self.hessian), 2 * new + 32))
        rows = self.hessian.take(joining, axis=0, out=self._rows[old:new], mode="clip")
        cross = self._triangular(rows.take(self._members, axis=1).T)
        block = rows.take(joining, axis=1)
        diagonal = block.diagonal().copy()
        corner = lower_factor(block - cross.T @ cross if old else block, diagonal)
        self.singular |= bool((corner.diagonal() ** 2 < _TINY_PIVOT * diagonal).any())
        self._lower[old:new, :old] = cross.T
        self._lower[old:new, old:new] = corner
        tail = np.empty((0, len(joining)))
        if len(self._pinned):
            tail = -lapack.dtrtrs(corner, (self._pins @ cross).T, lower=1)[0].T
        self._pins = np.concatenate([self._pins, tail], axis=1)
        self._slot[joining] = np.arange(old, new)
        self._members = np.concatenate([self._members, joining])

    def _grow(self, used: int, capacity: int) -> None:
        lower, rows = np.empty((capacity, capacity), order="F"), np.empty((capacity, len(self.hessian)))
        lower[:used, :used], rows[:used] = self._lower[:used, :used], self._rows[:used]
        self._lower, self._rows = lower, rows

    def _triangular(self, right: np.ndarray, transposed: bool = False) -> np.ndarray:
        if not len(self._members):
            return right
        return lapack.dtrtrs(self._lower[:, : len(self._members)], right, lower=1, trans=transposed)[0]

    def direction(self, residual: Vector) -> Vector:
        """The minimiser of d'Hd/2 + residual'd over the free coordinates; zero elsewhere."""
        self._update()
        free = self.free[self._members]
        half = self._triangular(residual[self._members] * free)
        if len(self._pinned):
            _, multipliers, failed = lapack.dposv(self._pins @ self._pins.T, self._pins @ half)
            if failed:
                self._clear()
                return self.direction(residual)
            half -= multipliers @ self._pins
        direction = np.zeros(len(residual))
        direction[self._members] = -self._triangular(half, transposed=True) * free
        return direction

    def product(self, direction: Vector) -> Vector:
        """H times the latest direction, or a multiple of it."""
        return direction[self._members] @ self._rows[: len(self._members)]


def lower_factor(block: Matrix, diagonal: Vector) -> Matrix:
    """The lower factor, with the least extra ridge that rounding makes necessary.

    Where rows are separated their curvature vanishes, and rounding may leave a diagonal entry below zero.
    """
    sizes = np.abs(diagonal)
    diagonal = np.maximum(sizes, max(1e-9 * sizes.max(initial=0), np.finfo(float).tiny))
    for ridge in 10.0 ** np.arange(-9, 3):
        factor, failed = lapack.dpotrf(block.T, lower=1)
        if not failed:
            return factor
        block = block + np.diag(ridge * diagonal)
    raise np.linalg.LinAlgError("the Hessian is not positive definite")
