"""A Cholesky factor that follows the active set A of the subproblem, and solves H[A, A] d = -r.

Factoring afresh at every change of A would cost |A|^3 / 3 each time. Instead L L' = H[M, M] is kept for a set
M of members that contains A.

A coefficient that joins adds a row to L. One that leaves stays in M, and is pinned to zero by a Lagrange
multiplier: with E the unit vectors of the pinned members and P = L^-1 E,

    d = -L'^-1 (I - P (P'P)^-1 P') L^-1 r.

Once many are pinned, factoring afresh is cheaper.
"""

import numpy as np
from scipy.linalg import lapack

from binarsity_cli.base.arrays import TINY, Indices, Mask, Matrix, Vector
from binarsity_cli.model.solver.speed import most_pinned

_TINY_PIVOT = 1e-7
"""A squared pivot below this share of its diagonal entry marks a combination of the earlier members."""
_RESCUE_RIDGES = 10.0 ** np.arange(-9, 3)


class ActiveCholesky:
    """Set `active`, then call `direction`. H must be positive definite, up to rounding."""

    def __init__(self, hessian: Matrix) -> None:
        self.hessian = hessian
        self.active: Mask = np.zeros(len(hessian), bool)
        self._lower = np.empty((0, 0), order="F")
        """L, in the top left corner of an array that has room to grow."""
        self._member_rows = np.empty((0, len(hessian)))
        """H[M, :], likewise."""
        self._slot = np.full(len(hessian), -1)
        """Each coefficient's row of L, or -1 if it is no member."""
        self._clear()

    def direction(self, residual: Vector) -> Vector:
        """The minimiser of d'Hd / 2 + residual'd over the active coefficients; zero elsewhere."""
        self._update()
        is_active = self.active[self._members]
        halfway = self._solve_triangular(residual[self._members] * is_active)
        if len(self._pinned):
            _, multipliers, failed = lapack.dposv(self._pins @ self._pins.T, self._pins @ halfway)
            if failed:
                self._clear()
                return self.direction(residual)
            halfway -= multipliers @ self._pins
        direction = np.zeros(len(residual))
        direction[self._members] = -self._solve_triangular(halfway, transposed=True) * is_active
        return direction

    def product(self, direction: Vector) -> Vector:
        """H times a vector that is zero outside the members, as the latest direction is."""
        return direction[self._members] @ self._member_rows[: len(self._members)]

    def _clear(self) -> None:
        self._members = np.empty(0, np.intp)
        self._slot[:] = -1
        self._pinned = np.empty(0, np.intp)
        self._pins = np.empty((0, 0))
        """P', shape (pinned, members)."""
        self.is_singular = False
        """Whether a member is, to rounding, a combination of the others."""

    def _update(self) -> None:
        """Bring the members and the pins in line with `active`."""
        n_inactive = np.count_nonzero(~self.active[self._members])
        # Multipliers lose their accuracy on a singular factor.
        if n_inactive > (0 if self.is_singular else most_pinned(len(self._members))):
            self._clear()

        joining = np.flatnonzero(self.active & (self._slot < 0))
        if joining.size:
            self._append(joining)
            if self.is_singular and not self.active[self._members].all():
                self._clear()
                self._append(np.flatnonzero(self.active))

        is_released = self.active[self._pinned]
        if is_released.any():
            self._pinned, self._pins = self._pinned[~is_released], self._pins[~is_released]

        needs_pin = ~self.active[self._members]
        needs_pin[self._slot[self._pinned]] = False
        slots = np.flatnonzero(needs_pin)
        if slots.size:
            units = np.zeros((len(self._members), len(slots)), order="F")
            units[slots, np.arange(len(slots))] = 1
            self._pins = np.concatenate([self._pins, self._solve_triangular(units).T])
            self._pinned = np.concatenate([self._pinned, self._members[slots]])

    def _append(self, joining: Indices) -> None:
        """L grows to [[L, 0], [C', D]], with C = L^-1 H[M, J] and D D' = H[J, J] - C'C."""
        old_size = len(self._members)
        new_size = old_size + len(joining)
        new = slice(old_size, new_size)
        if new_size > len(self._lower):
            self._reserve(min(len(self.hessian), 2 * new_size + 32))
        rows = self.hessian.take(joining, axis=0, out=self._member_rows[new], mode="clip")
        cross = self._solve_triangular(rows.take(self._members, axis=1).T)
        block = rows.take(joining, axis=1)
        diagonal = block.diagonal().copy()
        corner = lower_factor(block - cross.T @ cross if old_size else block, diagonal)
        self.is_singular |= bool((corner.diagonal() ** 2 < _TINY_PIVOT * diagonal).any())
        self._lower[new, :old_size] = cross.T
        self._lower[new, new] = corner

        pin_tails = np.empty((0, len(joining)))
        if len(self._pinned):
            pin_tails = -lapack.dtrtrs(corner, (self._pins @ cross).T, lower=1)[0].T
        self._pins = np.concatenate([self._pins, pin_tails], axis=1)
        self._slot[joining] = np.arange(old_size, new_size)
        self._members = np.concatenate([self._members, joining])

    def _reserve(self, capacity: int) -> None:
        size = len(self._members)
        lower = np.empty((capacity, capacity), order="F")
        lower[:size, :size] = self._lower[:size, :size]
        member_rows = np.empty((capacity, len(self.hessian)))
        member_rows[:size] = self._member_rows[:size]
        self._lower, self._member_rows = lower, member_rows

    def _solve_triangular(self, right: np.ndarray, transposed: bool = False) -> np.ndarray:
        """L^-1 times `right`, or L'^-1."""
        if not len(self._members):
            return right
        return lapack.dtrtrs(self._lower[:, : len(self._members)], right, lower=1, trans=transposed)[0]


def lower_factor(matrix: Matrix, diagonal: Vector) -> Matrix:
    """The lower Cholesky factor, after the least ridge that rounding makes necessary.

    The ridge is relative to `diagonal`. Where rows are separated their curvature vanishes, and rounding may
    leave even an entry of that below zero.
    """
    factor, failed = lapack.dpotrf(matrix.T, lower=1)
    if not failed:
        return factor
    sizes = np.abs(diagonal)
    sizes = np.maximum(sizes, max(_RESCUE_RIDGES[0] * sizes.max(initial=0), TINY))
    for ridge in _RESCUE_RIDGES:
        matrix = matrix + np.diag(ridge * sizes)
        factor, failed = lapack.dpotrf(matrix.T, lower=1)
        if not failed:
            return factor
    raise np.linalg.LinAlgError("the Hessian is not positive definite")
