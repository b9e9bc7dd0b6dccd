"""The subproblem of a Newton iteration (see `subproblem`) under an L-BFGS Hessian.

The method is the same active set. But a solve is cheap here and the model is rough, so few rounds are made.
"""

from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Indices, Mask, Matrix, Vector
from binarsity_cli.model.solver.design import Design
from binarsity_cli.model.solver.quasi_newton.hessian import CompactBfgs
from binarsity_cli.model.solver.subproblem import ActiveSetModel

_ROUNDS, _ROUNDS_WITH_RAMPS = 4, 2
"""With ramps a solve costs more, and few features wait in the working set."""
_ENTERING = 3
"""With ramps, the most features of one column that enter in a round."""
_SHRINK, _MOST_TRIALS = 3, 20


@dataclass(frozen=True)
class Centring:
    """Coordinates in which each feature is centred, with the rows' curvatures as weights.

    With m those means, the intercept b_0 becomes b_0 + m'b, and the gradient g becomes g - g_0 m. An
    intercept is then the mean score, and the Hessian has nothing between it and the other features.
    """

    intercepts: Indices
    """One for each score."""
    means: Matrix
    """Shape (scores, features), and zero for the features of another score."""

    def centre_moves(self, moves: np.ndarray) -> np.ndarray:
        """In place. The last axis runs over the features."""
        moves[..., self.intercepts] += moves @ self.means.T
        return moves

    def centre_gradients(self, gradients: np.ndarray) -> np.ndarray:
        return gradients - np.dot(gradients[..., self.intercepts], self.means)


def best_of_groups(group: Indices, merit: Vector, count: int) -> Indices:
    """The positions of the best `count` in each group, and of all in the group 0."""
    order = np.lexsort((-merit, group))
    sorted_groups = group[order]
    rank = np.arange(len(order)) - np.searchsorted(sorted_groups, sorted_groups)
    return order[(rank < count) | (sorted_groups == 0)]


class BfgsModel(ActiveSetModel):
    def __init__(
        self,
        design: Design,
        indices: Indices,
        may_move: Mask,
        hessian: CompactBfgs,
        centring: Centring,
        groups: Indices | None = None,
    ) -> None:
        """The coefficients that may not move are zero, and are here only because an earlier move had them."""
        super().__init__(design, indices)
        self._may_rise &= may_move
        self._may_fall &= may_move
        self._hessian, self._centring = hessian, centring
        self._groups = groups
        """With ramps, as in `Places`. Their features overlap so much that few of a column enter at once."""

    def accuracy(self, violation: float, tolerance: float) -> float:
        return max(tolerance / 2, min(violation, 0.2) / 10)

    def minimise(self, start: Vector, gradient: Vector, strength: float, slack: float) -> Vector:
        centring, threshold = self._centring, strength * self._weight
        values, gradient = start, centring.centre_gradients(gradient)
        for round_number in range(_ROUNDS if self._groups is None else _ROUNDS_WITH_RAMPS):
            entering, violation = self._violation_peaks(values, gradient, threshold, slack)
            if self._groups is not None:
                entering = entering[best_of_groups(self._groups[entering], violation[entering], _ENTERING)]
            if round_number > 0 and not entering.size:
                break
            sign = np.sign(values)
            sign[centring.intercepts] = 1  # Any sign makes them active, since they have no penalty.
            sign[entering] = -np.sign(gradient[entering])
            descended = self._descend(values, gradient, sign, threshold)
            if descended is None:
                break
            values, gradient = descended
        goal = values.copy()
        goal[centring.intercepts] -= centring.means @ (values - start)  # Back from the centred coordinates.
        return goal

    def _descend(
        self, values: Vector, gradient: Vector, sign: Vector, threshold: Vector
    ) -> tuple[Vector, Vector] | None:
        """New values that lower the model, and the gradient there; None if none were found.

        It zeroes at once all that would change sign, and solves again for the rest. Should that not descend,
        it backtracks along the first direction, projected onto the signs.
        """
        hessian, stops_at_zero = self._hessian, self._stops_at_zero(threshold)
        residual = gradient + threshold * sign
        signed = sign.nonzero()[0]
        first_direction = hessian.direction(signed, residual)

        new_values, active, goal = values.copy(), signed, values[signed] + first_direction
        while True:
            is_crossing = (goal * sign[active] < 0) & stops_at_zero[active]
            if not is_crossing.any():
                break
            new_values[active[is_crossing]] = 0
            active = active[~is_crossing]
            goal = values[active] + hessian.direction(active, residual + hessian.product(new_values - values))
        new_values[active] = goal

        for trial in range(_MOST_TRIALS):
            new_gradient = gradient + hessian.product(new_values - values)
            if self._decrease(values, gradient, new_values, new_gradient, threshold) > 0:
                return new_values, new_gradient
            new_values = values.copy()
            new_values[signed] += first_direction / _SHRINK**trial
            new_values[(new_values * sign < 0) & stops_at_zero] = 0
        return None
