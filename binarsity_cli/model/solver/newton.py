"""The damped proximal Newton method. Every fit but FISTA's runs this one loop.

To minimise F(b) = f(b) + lambda * sum_j w_j |b_j| (see `objective`), repeat until the KKT conditions hold:

1. Take the exact gradient g of f at b, and any positive definite approximation H of its Hessian.
2. Find the move d that minimises g'd + d'Hd / 2 + lambda * sum_j w_j |b_j + d_j| (see `subproblem`).
3. Go to b + t d, with the first t of 1, 1/3, 1/9, ... that lowers F enough (see `line_search`).

This is the method of Lee, Sun and Saunders (2014), which glum calls IRLS. The gradient alone decides where it
ends, and H only how soon. So H may be old, sampled or of low rank, and a `Curvature` decides which:

    hessian.HessianCurvature                 a matrix, kept until it is stale: dense, sampled or growing
    quasi_newton.curvature.QuasiNewton       L-BFGS, with no matrix
    lasso.CheaperCurvature                   whichever of those two costs less
    search.refit.RefitCurvature              a matrix between the few steps that a search has chosen
    unpenalized.FreshCurvature               a new dense matrix for every iteration
"""

from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import Protocol

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.model.solver.line_search import line_search
from binarsity_cli.model.solver.objective import Objective
from binarsity_cli.model.solver.problem import Point
from binarsity_cli.model.solver.subproblem import QuadraticModel


@dataclass(frozen=True)
class Iterate:
    """The state of the loop."""

    point: Point
    violation: Vector
    """Of each coefficient's optimality condition."""
    worst_violation: float
    n_iterations: int
    """Taken so far in this solve."""

    @classmethod
    def at(cls, objective: Objective, point: Point, n_iterations: int) -> "Iterate":
        violation = objective.violation(point)
        return cls(point, violation, float(violation.max()), n_iterations)

    @cached_property
    def norm(self) -> float:
        """Of the violations."""
        return float(np.linalg.norm(self.violation))


@dataclass(frozen=True)
class Iteration:
    """One turn of the loop, from one iterate to the next."""

    start: Iterate
    end: Iterate
    length: float
    """The t that the line search accepted: 1 for the whole move, and 0 if it found no descent."""


class Verdict(Enum):
    """What the loop does after an iteration."""

    CONTINUE = auto()
    UNDO = auto()
    """Go on from the start of the iteration."""
    STOP = auto()
    """No better model can be had, so more iterations would fail too."""


class Curvature(Protocol):
    """The source of H. It may outlive a solve, so that one Hessian serves several lambdas of a path."""

    def begin(self, objective: Objective, start: Iterate) -> None:
        """A solve starts."""
        return None

    def model(self, objective: Objective, current: Iterate) -> QuadraticModel | None:
        """The quadratic model for the next iteration, or None if no further iteration is worth taking."""

    def review(self, objective: Objective, iteration: Iteration, /) -> Verdict:
        """Learn from the iteration that the last model gave."""
        return Verdict.CONTINUE if iteration.length > 0 else Verdict.STOP

    def release(self) -> None:
        """Free the memory that only speeds up the next solve."""
        return None


def minimise(
    objective: Objective, curvature: Curvature, start: Point, max_iterations: int, is_rough: bool = False
) -> Iterate:
    """The last iterate. It is a solution if its worst violation is within the objective's tolerance.

    A rough solve also ends once the violations' norm is down to the tolerance times that at the start. About
    that share of the gain is then left, whereas the worst of thousands of violations says little about it.
    But the last iteration must have halved the norm. Slow ones betray collinear features, which hide more.
    """
    current = Iterate.at(objective, start, n_iterations=0)
    enough = objective.tolerance * current.norm if is_rough else 0.0
    curvature.begin(objective, current)
    while current.worst_violation > objective.tolerance and current.n_iterations < max_iterations:
        model = curvature.model(objective, current)
        if model is None:
            break

        point, indices = current.point, model.indices
        slack = objective.unit * model.accuracy(current.worst_violation, objective.tolerance)
        gradient = objective.gradient(point)[indices]
        goal = model.minimise(point.coefficients[indices], gradient, objective.strength, slack)
        del model  # The curvature may want to free its Hessian before it sums the next.

        reached, length = line_search(objective, point, indices, goal)
        iteration = Iteration(current, Iterate.at(objective, reached, current.n_iterations + 1), length)

        verdict = curvature.review(objective, iteration)
        current = (
            replace(current, n_iterations=iteration.end.n_iterations)
            if verdict is Verdict.UNDO
            else iteration.end
        )
        if verdict is Verdict.STOP or current.norm < min(enough, iteration.start.norm / 2):
            break
    return current
