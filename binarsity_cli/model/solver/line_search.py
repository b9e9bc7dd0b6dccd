"""Backtracking from the minimiser of a quadratic model, until the true objective falls enough.

A move d from b is accepted under Armijo's rule for a smooth f plus a penalty P (Tseng and Yun 2009):

    f(b + d) - f(b) + P(b + d) - P(b)  <=  sigma * (g'd + P(b + d) - P(b)).

Each trial costs one pass over the rows, which also gives the gradient for the next iteration.
"""

import numpy as np

from binarsity_cli.base.arrays import Indices, Vector
from binarsity_cli.model.solver.objective import Objective
from binarsity_cli.model.solver.problem import Point

_SIGMA = 1e-4
_SHRINK, _MOST_TRIALS = 3, 30
_RESOLVED_CHANGE = 1e-7
"""A smaller relative change of the loss has lost most of its digits to rounding."""


def line_search(objective: Objective, start: Point, indices: Indices, goal: Vector) -> tuple[Point, float]:
    """The point reached, and what share of the way to the goal that is; zero if no trial descends.

    `goal` holds new values for the coefficients at `indices`. All the others are zero, and stay so.
    """
    problem = objective.problem
    origin = start.coefficients[indices]
    move = goal - origin
    if not move.any():
        return start, 0.0
    length = 1.0 if problem.family.quadratic else min(1.0, objective.longest_move / np.abs(move).max())
    for _ in range(_MOST_TRIALS):
        coefficients = np.zeros(problem.design.size)
        # The whole move takes the goal itself, whose zeros are exact.
        coefficients[indices] = goal if length == 1 else origin + length * move
        trial = problem.evaluate(coefficients)
        if _descends_enough(objective, start, trial, indices):
            return trial, length
        length /= _SHRINK
    return start, 0.0


def _descends_enough(objective: Objective, start: Point, trial: Point, indices: Indices) -> bool:
    if not np.isfinite(trial.loss):
        return False
    problem = objective.problem
    before, after = start.coefficients[indices], trial.coefficients[indices]
    move = after - before
    gradient = objective.gradient(start)[indices]
    penalty_change = objective.strength * problem.design.weight[indices] @ (np.abs(after) - np.abs(before))
    smooth_change = objective.smooth_value(trial) - objective.smooth_value(start)

    rounding = problem.rounding * np.abs(move).sum()
    if abs(smooth_change) < _RESOLVED_CHANGE * start.loss + problem.rounding + rounding:
        # The difference drowns in rounding here, while the trapezoid rule on the gradients is all but exact.
        smooth_change = move @ (gradient + objective.gradient(trial)[indices]) / 2 - rounding

    predicted_change = move @ gradient + penalty_change
    return bool(smooth_change + penalty_change <= _SIGMA * min(0.0, predicted_change))
