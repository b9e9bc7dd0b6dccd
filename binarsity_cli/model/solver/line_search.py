"""A step toward the minimiser of a quadratic model, as far as the true objective falls."""

import numpy as np

from binarsity_cli.base.arrays import Indices
from binarsity_cli.model.solver.active_set import WorkingSet
from binarsity_cli.model.solver.problem import Point, Problem

_LONGEST_MOVE = 8.0
"""Of any coefficient in one step, on a link scale, where the quadratic model is only local."""


def step(
    problem: Problem, start: Point, model: WorkingSet, strength: float, slack: float
) -> tuple[Point, float]:
    """Where it ends, and what share of the way that is."""
    own, origin = model.indices, start.coefficients[model.indices]
    goal = model.minimise(origin, start.gradient[own], strength, slack)
    move = goal - origin
    if not move.any():
        return start, 0.0
    length = 1.0 if problem.family.quadratic else min(1.0, _LONGEST_MOVE / np.abs(move).max())
    for _ in range(30):
        coefficients = np.zeros(problem.design.size)
        coefficients[own] = goal if length == 1 else origin + length * move
        if _descends(problem, start, trial := problem.evaluate(coefficients), own, strength):
            return trial, length
        length /= 3
    return start, 0.0


def _descends(problem: Problem, start: Point, trial: Point, moved: Indices, strength: float) -> bool:
    if not np.isfinite(trial.loss):
        return False
    before, after = start.coefficients[moved], trial.coefficients[moved]
    move, slope = after - before, start.gradient[moved]
    penalty_change = strength * problem.design.weight[moved] @ (np.abs(after) - np.abs(before))
    loss_change = trial.loss - start.loss
    if abs(loss_change) < 1e-7 * start.loss + problem.rounding * (1 + np.abs(move).sum()):
        # Differences of the loss drown in rounding here, while the trapezoid rule is all but exact.
        loss_change = move @ (slope + trial.gradient[moved]) / 2 - problem.rounding * np.abs(move).sum()
    return bool(loss_change + penalty_change <= 1e-4 * min(0.0, move @ slope + penalty_change))
