"""The subproblem under a light Hessian. Solves are cheap and the model is rough, so few rounds are made."""

from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Indices, Mask, Matrix, Vector
from binarsity_cli.model.solver.active_set import WorkingSet
from binarsity_cli.model.solver.design import Design
from binarsity_cli.model.solver.light.hessian import LightHessian

_ROUNDS = 4
_RETREATS = 20


@dataclass(frozen=True)
class Centring:
    """Coordinates in which an intercept is the mean score, so that it does not interact with the steps."""

    intercepts: Indices
    means: Matrix
    """Of each feature, with a row for each intercept."""

    def coefficients(self, plain: np.ndarray) -> np.ndarray:
        """In place."""
        plain[..., self.intercepts] += plain @ self.means.T
        return plain

    def gradient(self, plain: np.ndarray) -> np.ndarray:
        return plain - np.dot(plain[..., self.intercepts], self.means)


class LightModel(WorkingSet):
    def __init__(self, design: Design, indices: Indices, hessian: LightHessian, centring: Centring) -> None:
        super().__init__(design, indices)
        self._hessian, self._centring = hessian, centring

    def close(self, which: Mask) -> None:
        """Hold these coordinates at zero."""
        self._may_rise[which] = self._may_fall[which] = False

    def minimise(self, start: Vector, gradient: Vector, strength: float, slack: float) -> Vector:
        threshold = strength * self._weight
        point, slope = start, self._centring.gradient(gradient)
        for turn in range(_ROUNDS):
            entering, _ = self._peaks(point, slope, threshold, slack)
            if turn and not entering.size:
                break
            sign = np.sign(point)
            sign[self._centring.intercepts] = 1
            sign[entering] = -np.sign(slope[entering])
            if not (found := self._descend(point, slope, sign, threshold)):
                break
            point, slope = found
        goal = point.copy()
        goal[self._centring.intercepts] -= self._centring.means @ (point - start)
        return goal

    def _descend(
        self, point: Vector, slope: Vector, sign: Vector, threshold: Vector
    ) -> tuple[Vector, Vector] | None:
        """Zero at once all that would change sign. Should that not descend, go only part of the way."""
        hessian, bounded = self._hessian, self._bounded(threshold)
        moved, residual, free = point.copy(), slope + threshold * sign, sign.nonzero()[0]
        first, direction = free, hessian.direction(free, residual)
        goal = point[free] + direction
        while (crossing := (goal * sign[free] < 0) & bounded[free]).any():
            moved[free[crossing]], free = 0, free[~crossing]
            goal = point[free] + hessian.direction(free, residual + hessian.product(moved - point))
        moved[free] = goal
        for retreat in range(_RETREATS):
            moved_slope = slope + hessian.product(moved - point)
            if self._gain(point, slope, moved, moved_slope, threshold) > 0:
                return moved, moved_slope
            moved = point.copy()
            moved[first] += direction / 3**retreat
            moved[(moved * sign < 0) & bounded] = 0
        return None
