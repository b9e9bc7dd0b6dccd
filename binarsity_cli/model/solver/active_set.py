"""The subproblem of a Newton step: a quadratic plus a weighted l1 norm, solved by a signed active set.

Neighbouring steps are almost collinear, so coordinate descent would crawl.
"""

import numpy as np

from binarsity_cli.base.arrays import Indices, Mask, Matrix, Vector
from binarsity_cli.model.solver.cholesky import FreeFactor
from binarsity_cli.model.solver.design import Design

_RIDGE = 1e-10
"""Added to the diagonal, relatively. It damps the step, not the coefficients, so it moves no minimiser."""
_MAX_ROUNDS = 200


class QuadraticModel:
    """A Hessian over a working set of coefficients, with a factor that carries over from step to step."""

    def __init__(self, design: Design, indices: Indices, hessian: Matrix, least_curvature: float) -> None:
        self.indices = indices
        self._weight, self._scale = design.weight[indices], design.scale[indices]
        self._may_rise, self._may_fall = design.may_rise[indices], design.may_fall[indices]
        chain = design.chain[indices]
        self._follows: Mask = (np.diff(chain) == 0) & (chain[1:] > 0)
        np.fill_diagonal(hessian, hessian.diagonal() * (1 + _RIDGE) + least_curvature * self._scale**2)
        self._factor = FreeFactor(hessian)

    def minimise(self, start: Vector, gradient: Vector, strength: float, slack: float) -> Vector:
        """Minimise gradient'd + d'Hd/2 + penalty(start + d), leaving no violation above `slack`."""
        threshold = strength * self._weight
        point, slope = start, gradient
        for turn in range(_MAX_ROUNDS):
            entering = self._entering(point, slope, threshold, slack)
            if turn and not entering.size:
                break
            sign = np.sign(point)
            sign[entering] = -np.sign(slope[entering])
            for leap in (True, False):
                moved, moved_slope = self._descend(point, slope, sign, threshold, leap)
                gain = (point - moved) @ (slope + moved_slope) / 2 + threshold @ (
                    np.abs(point) - np.abs(moved)
                )
                if gain > 0:
                    break
            point, slope = moved, moved_slope
            if turn and gain <= 0:
                break
        return point

    def _entering(self, point: Vector, slope: Vector, threshold: Vector, slack: float) -> Indices:
        """Zeros at a local peak of the violation, strongest first, without twins."""
        pull = np.maximum(-slope * self._may_rise, slope * self._may_fall)
        excess = (pull - threshold) / self._scale
        peak = (excess > slack) & (point == 0)
        excess[~peak] = 0
        peak[1:] &= ~(self._follows & (excess[:-1] >= excess[1:]))
        peak[:-1] &= ~(self._follows & (excess[1:] > excess[:-1]))
        entering = np.flatnonzero(peak)
        if len(entering) < 2:
            return entering
        # Single precision makes twins tie, so that the first of them wins whatever the rounding.
        order = np.argsort(-(excess[entering] / excess.max()).astype(np.float32), kind="stable")
        entering = entering[order[: 16 + np.count_nonzero(point) // 4]]
        hessian = self._factor.hessian
        means = hessian[0, entering] / np.sqrt(hessian[0, 0])
        covariance = hessian[entering[:, None], entering] - np.outer(means, means)
        spread = np.sqrt(np.abs(covariance.diagonal()))
        twins = np.abs(covariance) > (1 - 1e-7) * np.outer(spread, spread)
        twins[entering == 0] = twins[:, entering == 0] = False
        return entering[~np.tril(twins, -1).any(axis=1)]

    def _descend(
        self, point: Vector, slope: Vector, sign: Vector, threshold: Vector, leap: bool
    ) -> tuple[Vector, Vector]:
        """Reach the minimum over a subset of the signed coordinates; returns it and the model's slope there.

        Walking to the first coordinate that hits zero always descends. Leaping zeroes at once all that would
        change sign, which is far quicker and nearly always descends too.
        """
        factor = self._factor
        factor.free = sign != 0
        bounded = (threshold > 0) | (self._may_rise != self._may_fall)
        point, push = point.copy(), threshold * sign
        while True:
            direction = factor.direction(slope + push)
            crossing = np.flatnonzero(((point + direction) * sign < 0) & bounded)
            if not crossing.size:
                return point + direction, slope + factor.product(direction)
            if not leap or factor.singular:
                reach = -point[crossing] / direction[crossing]
                crossing = crossing[reach == reach.min()]
                if reach.min() > 0:
                    point += reach.min() * direction
                    slope = slope + reach.min() * factor.product(direction)
            slope = slope - point[crossing] @ factor.hessian[crossing]
            point[crossing] = 0
            factor.free[crossing] = False
