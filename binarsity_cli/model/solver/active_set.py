"""The subproblem of a Newton step: a quadratic plus a weighted l1 norm, solved by a signed active set.

Neighbouring steps are almost collinear, so coordinate descent would crawl.
"""

from abc import ABC, abstractmethod

import numpy as np

from binarsity_cli.base.arrays import Indices, Mask, Matrix, Vector
from binarsity_cli.model.solver.cholesky import FreeFactor
from binarsity_cli.model.solver.design import Design

_MAX_ROUNDS = 200


class WorkingSet(ABC):
    """The coefficients that a step may move, and their penalty."""

    def __init__(self, design: Design, indices: Indices) -> None:
        self.indices = indices
        self._weight, self._scale = design.weight[indices], design.scale[indices]
        self._may_rise, self._may_fall = design.may_rise[indices], design.may_fall[indices]
        chain = design.chain[indices]
        self._follows: Mask = (chain[1:] == chain[:-1]) & (chain[1:] > 0)

    @abstractmethod
    def minimise(self, start: Vector, gradient: Vector, strength: float, slack: float) -> Vector:
        """Minimise gradient'd + d'Hd/2 + penalty(start + d), but for violations below `slack`."""

    def _peaks(self, point: Vector, slope: Vector, threshold: Vector, slack: float) -> tuple[Indices, Vector]:
        """The zeros at a local peak of the violation, and that of every coordinate."""
        excess = (np.maximum(-slope * self._may_rise, slope * self._may_fall) - threshold) / self._scale
        peak = (excess > slack) & (point == 0)
        excess *= peak
        peak[1:] &= ~(self._follows & (excess[:-1] >= excess[1:]))
        peak[:-1] &= ~(self._follows & (excess[1:] > excess[:-1]))
        return peak.nonzero()[0], excess

    def _bounded(self, threshold: Vector) -> Mask:
        """The coordinates that stop at zero."""
        return (threshold > 0) | (self._may_rise != self._may_fall)

    @staticmethod
    def _gain(point: Vector, slope: Vector, moved: Vector, moved_slope: Vector, threshold: Vector) -> float:
        return (point - moved) @ (slope + moved_slope) / 2 + threshold @ (np.abs(point) - np.abs(moved))


class QuadraticModel(WorkingSet):
    """A Hessian over a working set of coefficients, with a factor that carries over from step to step."""

    def __init__(
        self, design: Design, indices: Indices, hessian: Matrix, ridge: float, least_curvature: float
    ) -> None:
        """The `ridge` is relative. It damps the step, not the coefficients, so it moves no minimiser."""
        super().__init__(design, indices)
        np.fill_diagonal(hessian, hessian.diagonal() * (1 + ridge) + least_curvature * self._scale**2)
        self._factor = FreeFactor(hessian)

    def minimise(self, start: Vector, gradient: Vector, strength: float, slack: float) -> Vector:
        threshold = strength * self._weight
        point, slope = start, gradient
        for turn in range(_MAX_ROUNDS):
            # Until the coefficients in use are settled, their twins seem to break optimality too.
            rivals = np.flatnonzero(point) if turn == 0 else np.empty(0, np.intp)
            entering = self._entering(point, slope, threshold, slack, rivals)
            if turn and not entering.size:
                break
            sign = np.sign(point)
            sign[entering] = -np.sign(slope[entering])
            for leap in (True, False):
                moved, moved_slope = self._descend(point, slope, sign, threshold, leap)
                if (gain := self._gain(point, slope, moved, moved_slope, threshold)) > 0:
                    break
            point, slope = moved, moved_slope
            if turn and gain <= 0:
                break
        return point

    def _entering(
        self, point: Vector, slope: Vector, threshold: Vector, slack: float, rivals: Indices
    ) -> Indices:
        """The peaks, strongest first, without the twins of a stronger one or of a rival."""
        entering, excess = self._peaks(point, slope, threshold, slack)
        if not len(entering) or len(entering) + len(rivals) < 2:
            return entering
        # Single precision makes twins tie, so that the first of them wins whatever the rounding.
        order = np.argsort(-(excess[entering] / excess.max()).astype(np.float32), kind="stable")
        entering = entering[order[: 16 + np.count_nonzero(point) // 4]]
        hessian, others = self._factor.hessian, np.concatenate([rivals, entering])
        means = hessian[0, others] / np.sqrt(hessian[0, 0])
        spread, own = np.sqrt(np.abs(hessian.diagonal()[others] - means**2)), slice(len(rivals), None)
        covariance = hessian[entering].take(others, axis=1) - np.outer(means[own], means)
        twins = np.abs(covariance) > np.outer((1 - 1e-7) * spread[own], spread)
        twins[entering == 0] = twins[:, others == 0] = False
        twins[np.arange(len(entering)), np.arange(len(rivals), len(others))] = True
        return entering[others[twins.argmax(axis=1)] == entering]

    def _descend(
        self, point: Vector, slope: Vector, sign: Vector, threshold: Vector, leap: bool
    ) -> tuple[Vector, Vector]:
        """Reach the minimum over a subset of the signed coordinates; returns it and the model's slope there.

        Walking to the first coordinate that hits zero always descends. Leaping zeroes at once all that would
        change sign, which is far quicker and nearly always descends too.
        """
        factor = self._factor
        factor.free = sign != 0
        bounded = self._bounded(threshold)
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
