"""Newton iterations for the lasso on a Hessian matrix, which is kept for as long as it pays.

The matrix covers a working set: the coefficients in use, and the zeros nearest to joining them. Summing it
costs many passes, while an iteration on an old one costs one. The contraction of an iteration is the share of
the violation that it leaves. The matrix is renewed only when

- the worst violation lies outside the working set;
- an iteration was poor: its contraction was large, or its move was shortened. That includes a move that was
  capped at `Objective.longest_move`, since the rows' curvatures are far from the same at its end; or
- slow iterations have together wasted clearly more than a new matrix would cost. One with the contraction c,
  where one on a new matrix had c0, has wasted 1 - log(c) / log(c0) iterations.

A `HessianSource` sums the matrix: `SummedHessian` from all rows or a sample, or `rules.gram.GrowingHessian`.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from binarsity_cli.base.arrays import Indices, Matrix
from binarsity_cli.base.errors import InputError
from binarsity_cli.model.solver import speed
from binarsity_cli.model.solver.basis import Basis
from binarsity_cli.model.solver.newton import Curvature, Iterate, Iteration, Verdict
from binarsity_cli.model.solver.objective import Objective
from binarsity_cli.model.solver.problem import Point, Problem
from binarsity_cli.model.solver.subproblem import DenseModel

MAX_ACTIVE = 6000
"""Coefficients of a model. Quasi-Newton iterations do not count the levels of text columns."""
_MOST_ITERATIONS = 300
_DAMPING, _LATE_DAMPING = 1e-10, 1e-13
"""A slow solve gets the second: an effect that runs off has so little curvature that the first holds it."""


@dataclass(frozen=True)
class Hessian:
    matrix: Matrix
    sample_size: int | None
    """None if it comes from all rows."""
    cost: float
    """Of summing and factoring it, in Newton iterations."""


class HessianSource(Protocol):
    def working_set_size(self, point: Point) -> int: ...

    def hessian(self, point: Point, indices: Indices) -> Hessian: ...

    def reject_sample(self, sample_size: int) -> None:
        """A matrix from this many rows gave a poor iteration although it was up to date."""


class SummedHessian:
    """X' W X from all rows or, on a long table, from a sample that grows whenever it proves too small."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._least_sample = 0
        rows = problem.rows
        self._n_ramp_bins = sum(layout.n_chain for layout in problem.basis.columns if layout.axis)
        self.pass_cost = speed.pass_cost(rows.n_rows, len(rows.widths), problem.design.n_scores)

    def working_set_size(self, point: Point) -> int:
        rows, family = self._problem.rows, self._problem.family
        spare_room = speed.spare_room(rows.n_rows, len(rows.widths), family.quadratic)
        # Ramps add to the features, but not to the histograms.
        design = self._problem.design
        spare_room += spare_room * len(design.ramps.keys) // design.steps.size if design.ramps else 0
        return speed.working_set_size(
            count_active(point), 0 if family.has_costly_hessian else spare_room, family.n_scores
        )

    def hessian(self, point: Point, indices: Indices) -> Hessian:
        problem, n_active = self._problem, count_active(point)
        steps = indices[indices < problem.design.spans[Basis.kind].stop] % problem.basis.size
        n_columns = len(np.unique(problem.basis.column[steps]))
        sample_size = self._sample_size(n_active)
        cost = self._cost(len(indices), n_active, n_columns) / self.iteration_cost(n_active)
        return Hessian(problem.hessian(point.coefficients, indices, sample_size), sample_size, cost)

    def reject_sample(self, sample_size: int) -> None:
        self._least_sample = speed.SAMPLE_GROWTH * sample_size

    def expected_cost(self, point: Point) -> float:
        """Of a new matrix at this point, in nanoseconds, before its working set is known."""
        size = min(self.working_set_size(point), self._problem.design.size)
        n_columns = min(len(self._problem.basis.columns), size) + 1
        return self._cost(size, count_active(point), n_columns)

    def iteration_cost(self, n_active: int) -> float:
        """Of one iteration on a matrix that is already there, in nanoseconds."""
        return self.pass_cost + speed.subproblem_cost(n_active)

    def _sample_size(self, n_active: int) -> int | None:
        """The smallest sample that will do, or None if that is more than half of the rows."""
        n_rows, sizes = self._problem.rows.n_rows, self._problem.speed.hessian_samples
        next_to_free = min(n_rows // speed.CHEAP_SAMPLE_RATIO, sizes[-1])
        wanted = max(self._least_sample, speed.SAMPLE_ROWS_PER_COEFFICIENT * n_active, next_to_free)
        return next((size for size in sizes if wanted <= size <= n_rows / 2), None)

    def _cost(self, size: int, n_active: int, n_columns: int) -> float:
        n_rows = self._sample_size(n_active) or self._problem.rows.n_rows
        cost = speed.explicit_gram_cost(n_rows, size)
        if self._problem.design.n_scores == 1:  # Histograms do not serve between classes.
            cost = min(cost, speed.histogram_gram_cost(n_rows, size, n_columns, self._n_ramp_bins))
        return cost + speed.cholesky_cost(n_active)


class HessianCurvature(Curvature):
    def __init__(self, source: HessianSource, max_iterations: int | None = None) -> None:
        """It gives up after `max_iterations` iterations of one solve."""
        self._source = source
        self._max_iterations = max_iterations or _MOST_ITERATIONS
        self._n_iterations = 0
        self._kept: _KeptHessian | None = None
        self._was_sampled, self._last_cost = False, 0.0
        """Of the latest matrix, even if it has been dropped since."""
        self._fresh_contraction = speed.GOOD_CONTRACTION
        """That of the last iteration on a new matrix. Sampling noise keeps it from zero."""

    def begin(self, objective: Objective, start: Iterate) -> None:
        self._n_iterations = 0

    def release(self) -> None:
        self._kept = None

    def needs_new_matrix(self, current: Iterate) -> bool:
        if self._kept is None:
            return True
        return bool(current.violation[self._kept.model.indices].max() < current.worst_violation)

    def model(self, objective: Objective, current: Iterate) -> DenseModel | None:
        if self._n_iterations == self._max_iterations:
            return None
        self._n_iterations += 1
        if self._kept is None or self.needs_new_matrix(current):
            self.release()  # So that two matrices are never held at once.
            self._kept = self._new_matrix(objective.problem, current)
        return self._kept.model

    def review(self, objective: Objective, iteration: Iteration) -> Verdict:
        kept = self._kept
        assert kept is not None
        is_stuck = iteration.length == 0 and kept.is_fresh and kept.sample_size is None
        violation_left = float(iteration.end.violation[kept.model.indices].max())
        if violation_left > objective.tolerance and not is_stuck:
            contraction = violation_left / iteration.start.worst_violation
            self._release_if_stale(kept, objective.problem, contraction, iteration.length)
        kept.is_fresh = False
        is_last = is_stuck or iteration.end.worst_violation <= objective.tolerance
        if is_last and len(kept.model.indices) > speed.LARGEST_KEPT_HESSIAN:
            self.release()
        return Verdict.STOP if is_stuck else Verdict.CONTINUE

    def _release_if_stale(
        self, kept: "_KeptHessian", problem: Problem, contraction: float, length: float
    ) -> None:
        is_constant = problem.family.quadratic
        if is_constant and kept.sample_size is None and length > 0:
            return  # A new matrix would be the same.
        is_poor = contraction > speed.POOR_CONTRACTION or length < 1
        if is_poor:
            if kept.sample_size is not None and (kept.is_fresh or is_constant):
                self._source.reject_sample(kept.sample_size)  # Its age cannot be at fault.
            self.release()
            return
        self._add_waste(kept, contraction)
        if kept.wasted_iterations > speed.most_wasted_iterations(kept.cost):
            self.release()

    def _add_waste(self, kept: "_KeptHessian", contraction: float) -> None:
        """A fresh matrix wastes nothing, and sets the standard for the iterations after it."""
        if kept.is_fresh:
            self._fresh_contraction = max(contraction, speed.GOOD_CONTRACTION)
        worth_in_fresh_iterations = np.log(contraction) / np.log(self._fresh_contraction)
        kept.wasted_iterations += max(0.0, 1 - worth_in_fresh_iterations)

    def _new_matrix(self, problem: Problem, current: Iterate) -> "_KeptHessian":
        point = current.point
        refuse_past_limit(count_active(point))
        indices = _working_set(current, self._source.working_set_size(point))
        is_slow = self._n_iterations > speed.ROUGH_LASSO_ITERATIONS
        if is_slow and problem.family.has_rough_hessian and not self._was_sampled:
            # The source already sums all rows, so its approximation is at fault. No source has the exact
            # matrix, and any damping of its own would hold back an effect that runs off.
            matrix = problem.information(point.coefficients, indices)
            np.fill_diagonal(matrix, np.abs(matrix.diagonal()))  # Rounding may leave a zero negative.
            hessian = Hessian(matrix, None, self._last_cost)
        else:
            hessian = self._source.hessian(point, indices)
        self._was_sampled, self._last_cost = hessian.sample_size is not None, hessian.cost
        damping = _LATE_DAMPING if is_slow else _DAMPING
        model = DenseModel(problem.design, indices, hessian.matrix, damping, problem.null_curvature)
        return _KeptHessian(model, hessian.sample_size, hessian.cost)


@dataclass
class _KeptHessian:
    model: DenseModel
    sample_size: int | None
    cost: float
    is_fresh: bool = True
    """Whether it was summed where the iteration starts."""
    wasted_iterations: float = 0.0
    """That new matrices would have saved since it was summed."""


def _working_set(current: Iterate, size: int) -> Indices:
    """The intercept, the coefficients in use, the worst violator, and the zeros nearest to joining."""
    point, design = current.point, current.point.design
    if np.count_nonzero(design.may_move) <= size:
        return np.flatnonzero(design.may_move)
    joining_strength = design.projected_gradient(point.gradient) / np.maximum(design.scale, design.weight)
    priority = np.where(design.may_move, joining_strength, -1.0)
    priority[point.coefficients != 0] = np.inf
    priority[0] = priority[current.violation.argmax()] = np.inf
    return np.sort(np.argpartition(priority, -size)[-size:])


def count_active(point: Point) -> int:
    return int(np.count_nonzero(point.coefficients != 0))


def refuse_past_limit(count: int, limit: int = MAX_ACTIVE) -> None:
    if count > limit:
        raise InputError(
            f"the model would have more than {limit:,} steps.",
            "Use a larger lambda or fewer bins, or leave out columns with very many levels.",
        )
