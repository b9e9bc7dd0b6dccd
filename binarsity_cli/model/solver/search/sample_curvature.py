"""The W of a Hessian X' W X whose rows are computed one by one, as they are needed.

Those rows must all use the same W, so it is frozen at some point. It counts as stale once the curvatures w at
the present point have drifted from it: sum |w - W| > drift * sum w.
"""

import numpy as np

from binarsity_cli.model.solver.problem import Point, Problem
from binarsity_cli.model.solver.shard import Shard


class SampleCurvature:
    def __init__(self, problem: Problem, sample: Shard) -> None:
        self._problem, self.sample = problem, sample
        self.weights = np.zeros(0)
        """W, shape (rows,) or (scores, rows), and zero on held-out rows. Empty until the first `follow`."""

    def follow(self, point: Point, drift: float) -> bool:
        """Freeze W anew at this point if it is stale, and say whether it was."""
        problem, is_first = self._problem, not self.weights.size
        if problem.family.quadratic and not is_first:
            return False
        weights = self.sample.curvatures(point.family, problem.held_out, point.effects)
        weights /= problem.total_weight
        is_stale = is_first or bool(np.abs(weights - self.weights).sum() > drift * weights.sum())
        if is_stale:
            self.weights = weights
        return is_stale
