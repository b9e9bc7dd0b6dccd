"""What L-BFGS keeps between iterations: the sum of the rows' curvatures in each bin, and the last moves.

The first gives the Hessian B within each column, and the second its correction: see `hessian`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Indices, Mask, Matrix, Vector
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.solver import speed
from binarsity_cli.model.solver.basis import Basis
from binarsity_cli.model.solver.design import Design, Effects
from binarsity_cli.model.solver.newton import Curvature, Iterate, Iteration, Verdict
from binarsity_cli.model.solver.objective import Objective
from binarsity_cli.model.solver.problem import Point, Problem
from binarsity_cli.model.solver.quasi_newton.aliases import find_aliases
from binarsity_cli.model.solver.quasi_newton.hessian import CompactBfgs, StepBridges, WithinColumns
from binarsity_cli.model.solver.quasi_newton.model import BfgsModel, Centring, best_of_groups
from binarsity_cli.model.solver.quasi_newton.ramp_blocks import Places, RampBlocks
from binarsity_cli.model.solver.ramps import Ramps
from binarsity_cli.model.solver.shard import Shard
from binarsity_cli.model.solver.subproblem import LEAST_CURVATURE

_DAMPING = 1e-4
"""The share of the mean curvature that every row is given besides what it has, so that B is definite."""
_LEAST_SHARE = 1e-8
"""An empty bin is damped as if it had this share of the rows."""
_ALIAS_MARGIN = 1e-10
"""Violations that differ by less than this share of the threshold count as equal."""


def suits_quasi_newton(design: Design) -> bool:
    """B is not known for rules, and centring takes an intercept without a penalty."""
    return design.spans.keys() <= {Basis.kind, Ramps.kind} and design.steps.penalty == "centered"


@dataclass(frozen=True)
class _Move:
    """A pair (s, y) of L-BFGS, scaled so that s'y = 1."""

    indices: Indices
    """Of the coefficients that moved."""
    distances: Vector
    gradient_change: np.ndarray
    """Over all coefficients, in single precision to halve its memory."""


@dataclass
class _BinCurvature:
    """B, as it was at some point."""

    bridges: StepBridges
    """Over the steps' coefficients."""
    by_bin: Matrix
    """The damped curvatures, shape (scores, bins)."""
    means: Vector
    """Of each feature, with the rows' curvatures as weights."""
    loss: float
    age: int = 0
    """In iterations."""
    is_stale: bool = False


class QuasiNewton(Curvature):
    def __init__(self, problem: Problem, point: Point) -> None:
        self._problem = problem
        design = problem.design
        intercepts = np.arange(design.n_scores) * design.steps.size
        self._intercepts = intercepts[design.may_move[intercepts]]
        self._places = Places.of(design)
        self._aliases, self._originals = find_aliases(problem, self._places, point.coefficients)

        self._bins = _sum_bin_curvature(problem, point)
        self._moves: list[_Move] = []
        self.n_iterations = self._iterations_of_last_solve = 0
        self.first_violation = self.least_violation = np.inf
        """The worst violation at the start of this solve, and the least that it has been since."""

    def begin(self, objective: Objective, start: Iterate) -> None:
        self._iterations_of_last_solve, self.n_iterations = self.n_iterations, 0
        self.first_violation = self.least_violation = start.worst_violation

    def model(self, objective: Objective, current: Iterate) -> BfgsModel:
        design = self._problem.design
        if self._bins.is_stale:
            self._bins = _sum_bin_curvature(self._problem, current.point)

        is_working = self._working_set(current.point, objective.strength)
        is_covered = is_working.copy()
        for move in self._moves:
            is_covered[move.indices] = True
        indices = np.flatnonzero(is_covered)
        position = np.empty(design.size, np.intp)
        position[indices] = np.arange(len(indices))

        moves, gradient_changes = np.zeros((2, len(self._moves), len(indices)))
        for number, move in enumerate(self._moves):
            moves[number][position.take(move.indices)] = move.distances
            gradient_changes[number] = move.gradient_change.take(indices)

        belongs_to_score = self._places.score[indices] == np.arange(len(self._intercepts))[:, None]
        centring = Centring(position[self._intercepts], self._bins.means[indices] * belongs_to_score)
        hessian = CompactBfgs(
            self._within_columns(indices),
            centring.centre_moves(moves),
            centring.centre_gradients(gradient_changes),
        )
        groups = self._places.group[indices] if design.ramps else None
        return BfgsModel(design, indices, is_working[indices], hessian, centring, groups)

    def _within_columns(self, indices: Indices) -> WithinColumns:
        design, bridges = self._problem.design, self._bins.bridges
        if design.ramps is None:
            return bridges.take(indices)
        # Any positive number will do for a step or a ramp, whose block replaces it.
        above, below = (sums.take(indices, mode="clip") for sums in (bridges.above, bridges.below))
        is_indicator = self._places.group[indices] == 0
        diagonal = np.ones(len(indices))
        diagonal[is_indicator] = 1 / (1 / above[is_indicator] + 1 / below[is_indicator])
        return RampBlocks(design, self._places, indices, self._bins.by_bin, diagonal)

    def review(self, objective: Objective, iteration: Iteration) -> Verdict:
        self.n_iterations += 1
        self.least_violation = min(self.least_violation, iteration.end.worst_violation)
        self._remember(iteration.start.point, iteration.end.point)

        bins, loss = self._bins, iteration.end.point.loss
        bins.age += 1
        has_drifted = abs(loss - bins.loss) > speed.CURVATURE_LOSS_CHANGE * abs(loss)
        if not self._problem.family.quadratic:
            bins.is_stale = iteration.length < 1 or (has_drifted and bins.age >= speed.CURVATURE_LIFE)

        if iteration.length == 0:
            if not self._moves:
                return Verdict.STOP
            self._moves = []  # They may have misled it.
        return Verdict.CONTINUE

    def _remember(self, start: Point, end: Point) -> None:
        moved = np.flatnonzero(end.coefficients != start.coefficients)
        distances = end.coefficients[moved] - start.coefficients[moved]
        gradient_change = end.gradient - start.gradient
        curvature_along_move = distances @ gradient_change[moved]
        if curvature_along_move > 0:
            norm = np.sqrt(curvature_along_move)
            self._moves.append(_Move(moved, distances / norm, (gradient_change / norm).astype(np.float32)))
        iterations_per_lambda = max(self.n_iterations, self._iterations_of_last_solve)
        memory = min(speed.MOVES_PER_ITERATION * (1 + iterations_per_lambda), speed.MOST_MOVES)
        del self._moves[:-memory]

    def _working_set(self, point: Point, strength: float) -> Mask:
        """The intercepts, the coefficients in use, and the zeros that are near to joining them."""
        design = self._problem.design
        intercept_gradient = (
            point.gradient[0]
            if design.n_scores == 1
            else point.gradient.take(self._places.score * design.steps.size)
        )
        rate = design.projected_gradient(point.gradient - intercept_gradient * self._bins.means)
        threshold = strength * design.weight
        near = speed.NEAR_THRESHOLD if design.ramps is None else speed.NEAR_THRESHOLD_WITH_RAMPS
        is_chosen = (rate > near * threshold) & design.may_move

        if design.ramps is not None:
            self._thin_out(is_chosen, point, rate, threshold)

        # An alias waits only while it violates no more than its original, so a false one does no harm.
        aliases, originals = self._aliases, self._originals
        original_violation = np.maximum(rate[originals] - threshold[originals], 0)
        margin = _ALIAS_MARGIN * threshold[aliases] + self._problem.rounding
        is_chosen[aliases] &= rate[aliases] - threshold[aliases] > original_violation + margin

        is_chosen[self._intercepts] = True
        return is_chosen | (point.coefficients != 0)

    def _thin_out(self, is_chosen: Mask, point: Point, rate: Vector, threshold: Vector) -> None:
        """Overlapping ramps come near the threshold together. Keep each column's best few, in place."""
        design, group = self._problem.design, self._places.group
        near = np.flatnonzero(is_chosen)
        near = near[group[near] > 0]
        is_chosen[near] = False
        violation = (rate[near] - threshold[near]) / design.scale[near]
        is_beside_next = (np.diff(near) == 1) & (np.diff(design.chain[near]) == 0)
        is_peak = point.coefficients[near] == 0
        is_peak[1:] &= ~(is_beside_next & (violation[:-1] >= violation[1:]))
        is_peak[:-1] &= ~(is_beside_next & (violation[1:] > violation[:-1]))
        peaks = near[is_peak]
        is_chosen[peaks[best_of_groups(group[peaks], violation[is_peak], speed.WAITING_PER_COLUMN)]] = True


def _sum_bin_curvature(problem: Problem, point: Point) -> _BinCurvature:
    """One pass over the rows. Several scores are treated as if they had nothing to do with each other."""
    design, steps = problem.design, problem.basis
    by_score = problem.total_at(_bin_curvatures_by_score, point.coefficients) / problem.total_weight
    means = np.zeros((design.n_scores, design.single.size))
    by_bin, above, below = np.zeros((3, design.n_scores, steps.size))
    for score, per_bin in enumerate(by_score):
        per_bin[0] = max(per_bin[0], LEAST_CURVATURE * problem.null_curvature)
        total = per_bin[0]  # Bin 0 holds every row.
        if problem.family.has_intercept:
            means[score, 1:] = design.single.gradient(per_bin)[1:] / total
        by_bin[score] = damped = per_bin + _DAMPING * total * np.maximum(steps.share, _LEAST_SHARE)
        chain_above, chain_below = steps.chain_sums(damped)
        # An indicator has its bin above it, and all other rows below.
        above[score] = np.where(steps.in_chain, chain_above, damped)
        below[score] = np.where(steps.in_chain, chain_below, np.maximum(total - per_bin, _DAMPING * total))
    below[:, 0] = np.inf  # The intercept is not centred, so its curvature is all of `above`.

    # A chain is named by its first coefficient, and an indicator by itself.
    position_in_chain = np.tile(steps.position * steps.in_chain, design.n_scores)
    chain = np.arange(len(position_in_chain)) - position_in_chain
    return _BinCurvature(
        StepBridges(chain, above.ravel(), below.ravel()), by_bin, design.flatten(means), point.loss
    )


def _bin_curvatures_by_score(
    shard: Shard, family: Family, held_out: int | None, effects: Sequence[Effects]
) -> Matrix:
    """Shape (scores, bins)."""
    by_score = np.atleast_2d(shard.curvatures(family, held_out, effects))
    return np.array([shard.codes.histogram(curvatures) for curvatures in by_score])
