"""What Newton's method minimises, and how far a point is from its minimum.

    F(b) = f(b) + lambda * sum_j w_j |b_j|,    with f(b) = mean loss(b) + q(b),

subject to the signs that the design allows. The lasso has no q. The search for a few steps and maximum
likelihood have lambda = 0, and a quadratic q: a ridge with the shrinkage of levels, or a normal prior.

With g the gradient of f, b is the minimum if and only if the KKT conditions hold:

    g_j + lambda w_j sign(b_j) = 0    where b_j is not zero,
    |g_j| <= lambda w_j               where it is zero, counting only directions that b_j may take.

A coefficient's violation is the amount by which its condition fails, over the standard deviation of its
feature (`scale`) and over lambda. No weight w_j of a penalised feature is below its scale. So if no violation
exceeds v, convexity puts F within about 2v of its minimum, relatively.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from binarsity_cli.base.arrays import TINY, Mask, Vector
from binarsity_cli.model.solver.problem import Point, Problem

_FINEST_VIOLATION = 1e-14
"""No tolerance asks for less than this share of lambda_max, which matters if lambda is next to nothing."""


class SmoothPenalty(Protocol):
    """The term q."""

    def value(self, coefficients: Vector) -> float: ...

    def gradient(self, coefficients: Vector) -> Vector: ...


@dataclass(frozen=True)
class Objective:
    problem: Problem
    tolerance: float
    """The largest violation that a solution may have."""
    unit: float
    """What a violation is a share of: lambda, or lambda_max if there is no lambda."""
    longest_move: float
    """Of any coefficient in one iteration. On a link's scale, a quadratic model says little further out."""
    strength: float = 0.0
    penalty: SmoothPenalty | None = None
    may_enter: Mask | None = None
    """If set, the other coefficients stay at zero once they are there."""

    @classmethod
    def lasso(cls, problem: Problem, strength: float, tolerance: float) -> "Objective":
        unit = max(strength, _FINEST_VIOLATION / tolerance * problem.lambda_max, problem.rounding, TINY)
        return cls(problem, tolerance, unit, longest_move=8.0, strength=strength)

    @classmethod
    def smooth(
        cls, problem: Problem, penalty: SmoothPenalty, may_enter: Mask, tolerance: float
    ) -> "Objective":
        """Moves are shorter than the lasso's, since no l1 penalty holds back a bin of one class."""
        unit = max(problem.lambda_max, problem.rounding, TINY)
        return cls(problem, tolerance, unit, longest_move=4.0, penalty=penalty, may_enter=may_enter)

    def value(self, point: Point) -> float:
        """F."""
        return self.smooth_value(point) + self.strength * self.problem.design.norm(point.coefficients)

    def smooth_value(self, point: Point) -> float:
        """f."""
        if self.penalty is None:
            return point.loss
        return point.loss + self.penalty.value(point.coefficients)

    def gradient(self, point: Point) -> Vector:
        """Of f, shape (coefficients,)."""
        if self.penalty is None:
            return point.gradient
        return point.gradient + self.penalty.gradient(point.coefficients)

    def violation(self, point: Point) -> Vector:
        """Of each coefficient, beyond what rounding explains. Shape (coefficients,), and never negative."""
        design, gradient = self.problem.design, self.gradient(point)
        violation = design.projected_gradient(gradient)
        violation -= self.strength * design.weight
        if self.may_enter is not None:
            violation *= self.may_enter
        active = np.flatnonzero(point.coefficients != 0)
        penalty_gradient = self.strength * design.weight[active] * np.sign(point.coefficients[active])
        violation[active] = np.abs(gradient[active] + penalty_gradient)
        violation -= self.problem.rounding
        np.maximum(violation, 0.0, out=violation)
        violation /= self.unit
        violation /= design.scale
        return violation
