"""The subproblem of a Newton iteration: a quadratic plus a weighted l1 norm, over a working set.

    minimise over z    g'(z - b) + (z - b)' H (z - b) / 2 + sum_j t_j |z_j|,    with t_j = lambda w_j.

glum solves this by coordinate descent. Here neighbouring steps are almost collinear, so that would crawl.
Instead the signs s of z are guessed, which makes the penalty linear, and H d = -(g + t s) is solved over the
coefficients that have a sign. One that would cross zero leaves that set, and a zero whose gradient exceeds
its threshold t_j enters it. This is the active-set method of Osborne, Presnell and Turlach (2000).

In this module `values` is z, and `gradient` is that of the quadratic at z: g + H (z - b).
"""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from binarsity_cli.base.arrays import Indices, Mask, Matrix, Vector
from binarsity_cli.model.solver.cholesky import ActiveCholesky, lower_factor
from binarsity_cli.model.solver.design import Design
from binarsity_cli.model.solver.speed import most_entering

_MOST_ROUNDS = 200
_ALIASED_CORRELATION = 1 - 1e-7
"""Features that are more correlated than this are aliases: the same feature, up to rounding."""
_TOLERANCE_PER_SLACK = 4
"""The last subproblem is solved this many times finer than the tolerance, which leaves room for H's error."""
_VIOLATION_PER_SLACK, _LARGE_VIOLATION = 100, 0.1
"""An earlier one is solved this many times finer than the present violation, or than a large one."""
LEAST_CURVATURE = 1e-15
"""As a share of the null model's. It stands in where separated rows have none left."""


class QuadraticModel(ABC):
    """A Hessian over some coefficients, which include the intercept and all that are not zero."""

    indices: Indices
    """Of those coefficients, the intercept first. The vectors of `minimise` run over them."""

    @abstractmethod
    def minimise(self, start: Vector, gradient: Vector, strength: float, slack: float) -> Vector:
        """The z that solves the subproblem at b = `start`. A zero may keep a violation below `slack`."""

    def accuracy(self, violation: float, tolerance: float) -> float:
        """The slack that is worth asking for. Far from the minimum, a rough solution does as well."""
        return max(tolerance / _TOLERANCE_PER_SLACK, min(violation, _LARGE_VIOLATION) / _VIOLATION_PER_SLACK)


class ActiveSetModel(QuadraticModel):
    """What the active-set method needs whatever the form of H."""

    def __init__(self, design: Design, indices: Indices) -> None:
        self.indices = indices
        self._weight, self._scale = design.weight[indices], design.scale[indices]
        self._may_rise, self._may_fall = design.may_rise[indices], design.may_fall[indices]
        chain = design.chain[indices]
        self._same_chain_as_next: Mask = (chain[1:] == chain[:-1]) & (chain[1:] > 0)

    def _violation_peaks(
        self, values: Vector, gradient: Vector, threshold: Vector, slack: float
    ) -> tuple[Indices, Vector]:
        """The zeros that violate optimality more than their neighbours in a chain, and every violation.

        When one step should enter, its neighbours look almost as good, but would leave again at once.
        """
        steepest_descent = np.maximum(-gradient * self._may_rise, gradient * self._may_fall)
        violation = (steepest_descent - threshold) / self._scale
        is_peak = (violation > slack) & (values == 0)
        violation *= is_peak
        is_peak[1:] &= ~(self._same_chain_as_next & (violation[:-1] >= violation[1:]))
        is_peak[:-1] &= ~(self._same_chain_as_next & (violation[1:] > violation[:-1]))
        return is_peak.nonzero()[0], violation

    def _stops_at_zero(self, threshold: Vector) -> Mask:
        """The coefficients whose penalty has a kink at zero, or whose sign is constrained."""
        return (threshold > 0) | (self._may_rise != self._may_fall)

    @staticmethod
    def _decrease(
        values: Vector, gradient: Vector, new_values: Vector, new_gradient: Vector, threshold: Vector
    ) -> float:
        """Of the subproblem's objective. The trapezoid rule is exact for a quadratic."""
        smooth = (values - new_values) @ (gradient + new_gradient) / 2
        return smooth + threshold @ (np.abs(values) - np.abs(new_values))


class DenseModel(ActiveSetModel):
    """H is a matrix. Its Cholesky factor carries over from one Newton iteration to the next."""

    def __init__(
        self, design: Design, indices: Indices, hessian: Matrix, damping: float, null_curvature: float
    ) -> None:
        """The diagonal grows by the share `damping`, in place. That shortens moves, and moves no minimum."""
        super().__init__(design, indices)
        floor = LEAST_CURVATURE * null_curvature * self._scale**2
        np.fill_diagonal(hessian, hessian.diagonal() * (1 + damping) + floor)
        self._cholesky = ActiveCholesky(hessian)

    def minimise(self, start: Vector, gradient: Vector, strength: float, slack: float) -> Vector:
        """In each round some zeros get a sign, and the quadratic is minimised over all that have one.

        The first round runs even if none enters, since the coefficients in use have a new gradient.
        """
        threshold = strength * self._weight
        values = start
        for round_number in range(_MOST_ROUNDS):
            is_first = round_number == 0
            # Until the coefficients in use are settled, their aliases seem to violate optimality too.
            unsettled = np.flatnonzero(values) if is_first else np.empty(0, np.intp)
            entering = self._entering(values, gradient, threshold, slack, unsettled)
            if not is_first and not entering.size:
                break
            sign = np.sign(values)
            sign[entering] = -np.sign(gradient[entering])
            for drop_all_at_once in (True, False):  # The quick way, and the sure one if that fails.
                new_values, new_gradient = self._descend(values, gradient, sign, threshold, drop_all_at_once)
                decrease = self._decrease(values, gradient, new_values, new_gradient, threshold)
                if decrease > 0:
                    break
            values, gradient = new_values, new_gradient
            if not is_first and decrease <= 0:
                break
        return values

    def _entering(
        self, values: Vector, gradient: Vector, threshold: Vector, slack: float, unsettled: Indices
    ) -> Indices:
        """The zeros that get a sign in this round, the worst violation first."""
        peaks, violation = self._violation_peaks(values, gradient, threshold, slack)
        if not len(peaks) or len(peaks) + len(unsettled) < 2:
            return peaks
        # Single precision makes aliased features tie, so that the first of them wins whatever the rounding.
        order = np.argsort(-(violation[peaks] / violation.max()).astype(np.float32), kind="stable")
        most = most_entering(int(np.count_nonzero(values)))
        return self._without_aliases(peaks[order[:most]], unsettled)

    def _without_aliases(self, entering: Indices, unsettled: Indices) -> Indices:
        """Drop each feature that is perfectly correlated with an unsettled one, or with an earlier one."""
        hessian = self._cholesky.hessian
        compared = np.concatenate([unsettled, entering])
        of_entering = slice(len(unsettled), None)
        # The intercept's row of the Hessian holds the features' weighted sums, which centre the others.
        means = hessian[0, compared] / np.sqrt(hessian[0, 0])
        deviations = np.sqrt(np.abs(hessian.diagonal()[compared] - means**2))
        covariance = hessian[entering].take(compared, axis=1) - np.outer(means[of_entering], means)
        is_alias = np.abs(covariance) > np.outer(_ALIASED_CORRELATION * deviations[of_entering], deviations)
        is_alias[entering == 0] = is_alias[:, compared == 0] = False  # The intercept has no deviation.
        # Each feature is its own alias, and stays if it has no earlier one.
        np.fill_diagonal(is_alias[:, of_entering], True)
        first_alias = compared[is_alias.argmax(axis=1)]
        return entering[first_alias == entering]

    def _descend(
        self, values: Vector, gradient: Vector, sign: Vector, threshold: Vector, drop_all_at_once: bool
    ) -> tuple[Vector, Vector]:
        """The minimum over a subset of the coefficients that have a sign, and the gradient there.

        The textbook walks to the first coefficient that reaches zero and drops it, which always descends.
        `drop_all_at_once` zeroes all that would change sign, which is far quicker and nearly always does.
        """
        cholesky = self._cholesky
        cholesky.active = sign != 0
        stops_at_zero = self._stops_at_zero(threshold)
        penalty_gradient = threshold * sign
        values = values.copy()
        while True:
            direction = cholesky.direction(gradient + penalty_gradient)
            crossing = np.flatnonzero(((values + direction) * sign < 0) & stops_at_zero)
            if not crossing.size:
                return values + direction, gradient + cholesky.product(direction)
            if not drop_all_at_once or cholesky.is_singular:
                length_to_zero = -values[crossing] / direction[crossing]
                length = length_to_zero.min()
                crossing = crossing[length_to_zero == length]
                if length > 0:
                    values += length * direction
                    gradient = gradient + length * cholesky.product(direction)
            gradient = gradient - values[crossing] @ cholesky.hessian[crossing]
            values[crossing] = 0
            cholesky.active[crossing] = False


class SmoothModel(QuadraticModel):
    """For lambda = 0 and coefficients that are all meant to be in the model: the plain Newton move."""

    def __init__(self, indices: Indices, hessian: Matrix, allowed_sign: Vector) -> None:
        """`allowed_sign` is 1 or -1 for a coefficient that must have that sign, and 0 for a free one."""
        self.indices, self._hessian, self._allowed_sign = indices, hessian, allowed_sign

    @cached_property
    def _factor(self) -> Matrix:
        return lower_factor(self._hessian, self._hessian.diagonal())

    def minimise(self, start: Vector, gradient: Vector, strength: float = 0.0, slack: float = 0.0) -> Vector:
        goal = start - lapack.dpotrs(self._factor, gradient, lower=1)[0]
        if (goal * self._allowed_sign >= 0).all():
            return goal
        # The intercept may dwarf the other coefficients, so its unknown is its change.
        values = np.append(0.0, start[1:])
        linear = values @ self._hessian - gradient
        kept, kept_values, _ = minimum_with_signs(self._hessian, linear, values, self._allowed_sign)
        goal = np.zeros(len(start))
        goal[kept] = kept_values
        goal[0] += start[0]
        return goal

    def predicted_decrease(self, start: Vector, gradient: Vector) -> float:
        move = self.minimise(start, gradient) - start
        return float(-move @ (gradient + self._hessian @ move / 2))


def minimum_with_signs(
    hessian: Matrix, linear: Vector, values: Vector, allowed_sign: Vector
) -> tuple[Indices, Vector, Matrix]:
    """Minimise z'Hz / 2 - linear'z from `values` of the right signs, dropping each z_j that reaches zero.

    Returns the positions that are kept, their values, and the Cholesky factor of H between them.
    """
    kept = np.arange(len(linear))
    while True:
        factor = lower_factor(hessian, hessian.diagonal())
        goal = lapack.dpotrs(factor, linear, lower=1)[0]
        wrong = (goal * allowed_sign < 0).nonzero()[0]
        if not wrong.size:
            return kept, goal, factor
        length_to_zero = values[wrong] / (values[wrong] - goal[wrong])
        # Of several that start at zero, the one that leans furthest the wrong way goes first.
        first = wrong[np.lexsort((-np.abs(goal[wrong]), length_to_zero))[0]]
        stays = np.arange(len(kept)) != first
        values = (values + length_to_zero.min() * (goal - values))[stays]
        kept, linear, allowed_sign = kept[stays], linear[stays], allowed_sign[stays]
        hessian = hessian[stays][:, stays]
