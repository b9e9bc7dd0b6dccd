"""The weighted lasso by proximal Newton, with warm starts along a path of lambdas.

    minimise over b    mean loss(X b) + lambda * sum_j w_j |b_j|

`newton` has the loop. This module chooses its curvature. A Hessian matrix needs few iterations, but costs the
square of the model's size to sum and the cube to factor. Quasi-Newton iterations cost little more than a
pass, but many are needed where columns are correlated. `CheaperCurvature` switches by a model of costs.

Both methods cut the violation by a roughly constant factor in each iteration. So progress is measured as a
log reduction, log(violation before / violation after), and iterations grow in line with it. The break-even is
the number of quasi-Newton iterations that take as long as a matrix needs for the same reduction.
"""

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.model.solver import speed
from binarsity_cli.model.solver.certificate import Certificate
from binarsity_cli.model.solver.design import SparseCoefficients
from binarsity_cli.model.solver.hessian import (
    MAX_ACTIVE,
    HessianCurvature,
    SummedHessian,
    count_active,
    refuse_past_limit,
)
from binarsity_cli.model.solver.newton import Curvature, Iterate, Iteration, Verdict, minimise
from binarsity_cli.model.solver.objective import Objective
from binarsity_cli.model.solver.problem import Fit, Point, Problem
from binarsity_cli.model.solver.quasi_newton.curvature import QuasiNewton, suits_quasi_newton
from binarsity_cli.model.solver.subproblem import QuadraticModel

_MOST_ITERATIONS = 3000
"""Room for quasi-Newton iterations. A Hessian matrix gives up sooner."""
_VIOLATION_AT_NEXT_LAMBDA = 0.2
"""About what a solution has at the next lambda of a path, which is a fifth smaller."""
_TOO_EARLY_TO_JUDGE, _TOO_MANY_LEFT, _TOO_MANY_TAKEN = 0.5, 2, 4
"""Numbers of quasi-Newton iterations, as multiples of the break-even: see `_is_too_slow`."""


class ProximalNewton:
    """Each call of `solve` starts where the last one ended, with the curvature that it left."""

    def __init__(
        self,
        problem: Problem,
        start: Vector | Point | None = None,
        max_iterations: int | None = None,
        curvature: Curvature | None = None,
        is_rough: bool = False,
    ) -> None:
        """Rough fits only rank lambdas or warm up others. On a long table they may end uncertified."""
        self._problem, self._is_rough = problem, is_rough and problem.is_long
        self._max_iterations = max_iterations or _MOST_ITERATIONS
        self._curvature = curvature or CheaperCurvature(problem, max_iterations)
        if isinstance(start, np.ndarray):
            start = problem.evaluate(start)
        self._start: Point | SparseCoefficients = start or problem.null

    def solve(self, strength: float, tolerance: float) -> Fit:
        problem, start = self._problem, self._start
        if isinstance(start, SparseCoefficients):
            start = problem.evaluate(problem.design.dense(start))
        objective = Objective.lasso(problem, strength, tolerance)
        last = minimise(objective, self._curvature, start, self._max_iterations, self._is_rough)
        self._start = last.point
        return Fit(
            strength,
            last.point,
            objective.value(last.point),
            problem.design.binarsity(last.point.coefficients),
            Certificate("kkt", last.worst_violation, tolerance),
            last.n_iterations,
        )

    def release(self) -> None:
        if isinstance(self._start, Point):
            self._start = self._problem.design.sparse(self._start.coefficients)
        self._curvature.release()


class CheaperCurvature(Curvature):
    """Quasi-Newton wherever a Hessian matrix is costly, until it proves slower than the matrix would be."""

    def __init__(
        self, problem: Problem, max_iterations: int | None = None, max_active: int = MAX_ACTIVE
    ) -> None:
        """A user who counts the iterations means those on a matrix, so then only large models go without."""
        self._problem, self._max_active = problem, max_active
        self._source = SummedHessian(problem)
        self._hessian = HessianCurvature(self._source, max_iterations)
        self._quasi_newton: QuasiNewton | None = None
        """Set while it is in charge."""
        self._quasi_newton_from: float = speed.LARGEST_KEPT_HESSIAN if max_iterations else 0
        """The number of coefficients in use from which it is tried."""
        if not suits_quasi_newton(problem.design):
            self._quasi_newton_from = np.inf

    def begin(self, objective: Objective, start: Iterate) -> None:
        if self._quasi_newton is not None:
            log_reduction = max(np.log(_VIOLATION_AT_NEXT_LAMBDA / objective.tolerance), 0.0)
            if self._quasi_newton.n_iterations > self._break_even_iterations(start.point, log_reduction):
                self._return_to_hessian(start.point)  # The last lambda took too many.
        self._hessian.begin(objective, start)
        if self._quasi_newton is None:
            self._consider_quasi_newton(objective, start)
        else:
            self._quasi_newton.begin(objective, start)

    def model(self, objective: Objective, current: Iterate) -> QuadraticModel | None:
        if self._quasi_newton is None and self._hessian.needs_new_matrix(current):
            self._consider_quasi_newton(objective, current)
        return (self._quasi_newton or self._hessian).model(objective, current)

    def review(self, objective: Objective, iteration: Iteration) -> Verdict:
        problem, quasi_newton = self._problem, self._quasi_newton
        if quasi_newton is None:
            return self._hessian.review(objective, iteration)

        n_cuts = problem.design.count_cuts(iteration.end.point.coefficients)
        crowded = speed.CROWDED_CUTS_PER_ROW * problem.rows.n_rows * problem.design.n_scores
        if n_cuts > min(crowded, self._max_active) and self._return_to_hessian(iteration.start.point):
            return Verdict.UNDO  # Such an iteration may have far more coefficients than the solution has.
        refuse_past_limit(n_cuts, self._max_active)

        verdict = quasi_newton.review(objective, iteration)
        if iteration.end.worst_violation > objective.tolerance:
            is_poor = iteration.length == 0 or self._is_too_slow(
                quasi_newton, iteration.end.point, objective.tolerance
            )
            if is_poor and self._return_to_hessian(iteration.end.point):
                return Verdict.CONTINUE
        return verdict

    def release(self) -> None:
        self._hessian.release()
        self._quasi_newton = None

    def _consider_quasi_newton(self, objective: Objective, current: Iterate) -> None:
        n_active = count_active(current.point)
        if n_active < self._quasi_newton_from:
            return
        cost_in_passes = self._source.expected_cost(current.point) / self._source.pass_cost
        if cost_in_passes > self._problem.speed.cheap_hessian or n_active > self._max_active:
            self._hessian.release()
            self._quasi_newton = QuasiNewton(self._problem, current.point)
            self._quasi_newton.begin(objective, current)

    def _return_to_hessian(self, point: Point) -> bool:
        """Until the model is much larger. False if it is already too large for a matrix."""
        n_active = count_active(point)
        if n_active > self._max_active:
            return False
        self._quasi_newton = None
        self._quasi_newton_from = min(speed.quasi_newton_retry(n_active), self._max_active + 1)
        return True

    def _is_too_slow(self, quasi_newton: QuasiNewton, point: Point, tolerance: float) -> bool:
        """Whether a matrix would finish clearly sooner than quasi-Newton iterations at their pace so far."""
        n_taken = quasi_newton.n_iterations
        if n_taken < speed.PACE_FIRST_CHECK or n_taken % speed.PACE_CHECK_EVERY:
            return False
        log_reduction_made = np.log(quasi_newton.first_violation / quasi_newton.least_violation)
        log_reduction_left = np.log(max(quasi_newton.least_violation / tolerance, 1))
        break_even = self._break_even_iterations(point, log_reduction_left)
        if n_taken <= _TOO_EARLY_TO_JUDGE * break_even:
            return False
        if n_taken > _TOO_MANY_TAKEN * break_even:
            return True
        # Still to come are n_taken * log_reduction_left / log_reduction_made, and the divisor may be zero.
        return bool(n_taken * log_reduction_left > _TOO_MANY_LEFT * break_even * log_reduction_made)

    def _break_even_iterations(self, point: Point, log_reduction: float) -> float:
        """How many quasi-Newton iterations take as long as a matrix needs for this log reduction."""
        problem, source, n_active = self._problem, self._source, count_active(point)
        matrix_cost = source.expected_cost(point)
        if problem.family.quadratic and source.working_set_size(point) >= problem.design.size:
            matrix_cost /= speed.LAMBDAS_PER_CONSTANT_HESSIAN
        newton_cost = matrix_cost + speed.newton_iterations(log_reduction) * source.iteration_cost(n_active)
        subproblem_cost = speed.quasi_newton_subproblem_cost(
            n_active, problem.design.n_scores, problem.design.ramps is not None
        )
        return newton_cost / (source.pass_cost + subproblem_cost)
