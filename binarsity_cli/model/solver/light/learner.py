"""What a solver keeps between light steps: the curvature in each bin, and its last moves."""

from collections.abc import Sequence

import numpy as np

from binarsity_cli.base.arrays import Indices, Mask, Matrix, Vector
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.solver.design import Design, Effects
from binarsity_cli.model.solver.light.hessian import Bridges, LightHessian
from binarsity_cli.model.solver.light.model import Centring, LightModel
from binarsity_cli.model.solver.light.twins import find_twins
from binarsity_cli.model.solver.problem import Point, Problem
from binarsity_cli.model.solver.shard import Shard

_MOVES_PER_STEP, _MOST_MOVES = 3, 24
_DAMPING = 1e-4
"""The share of the average curvature that every row is given besides its own."""
_NEAR = 0.7
"""A zero joins the working set once its gradient is this share of its penalty."""
_LIFE, _DRIFT = 4, 0.003
"""The curvatures are summed again after so many steps, if the loss has changed by this share."""


def can_be_light(design: Design) -> bool:
    """It takes plain steps and a free intercept."""
    return len(design.blocks) == 1 and design.steps.penalty == "centered"


class Learner:
    def __init__(self, problem: Problem, point: Point) -> None:
        self._problem, design = problem, problem.design
        self._usable = design.may_rise | design.may_fall
        self._chain = np.where(design.chain > 0, -design.chain, np.arange(design.size))
        self._chain -= (design.chain > 0) * design.size * (np.arange(design.size) // design.single.size)
        self._intercepts = np.arange(0, design.size, design.single.size)
        self._intercepts = self._intercepts[self._usable[self._intercepts]]
        self._spare, self._stand_in = find_twins(problem, point.coefficients)
        self._moves: list[tuple[Indices, Vector, Vector]] = []
        """The coordinates that moved, how far, and what that did to the whole gradient."""
        self._measure(point)

    def _measure(self, point: Point) -> None:
        problem, steps = self._problem, self._problem.design.single.steps
        parts = []
        for mass in problem.total_at(_curvatures_by_score, point.coefficients) / problem.total_weight:
            total = mass[0] = max(mass[0], 1e-15 * problem.null_curvature)
            # Cox's loss does not depend on the level of the scores.
            means = steps.gradient(mass) / total * (not problem.family.has_time)
            damping = _DAMPING * total * np.maximum(steps.share, 1e-8)
            above, below = steps.chain_sums(mass + damping)
            below = np.where(steps.in_chain, below, np.maximum(total - mass, _DAMPING * total))
            means[0], below[0] = 0, np.inf
            parts.append((means, np.where(steps.in_chain, above, mass + damping), below))
        self._means, above, below = map(np.concatenate, zip(*parts, strict=True))
        self._bridges = Bridges(self._chain, above, below)
        self._loss, self._age, self._is_stale = point.loss, 0, False

    def learn(self, start: Point, end: Point, effort: int, overshot: bool) -> None:
        """More moves are remembered the more steps a lambda takes, since each slows every step."""
        own = np.flatnonzero(end.coefficients != start.coefficients)
        move, change = end.coefficients[own] - start.coefficients[own], end.gradient - start.gradient
        if (bend := move @ change[own]) > 0:
            self._moves.append((own, move / np.sqrt(bend), (change / np.sqrt(bend)).astype(np.float32)))
        self._age += 1
        has_drifted = self._age >= _LIFE and abs(end.loss - self._loss) > _DRIFT * abs(end.loss)
        self._is_stale = (has_drifted or overshot) and not end.family.quadratic
        del self._moves[: -min(_MOVES_PER_STEP * (1 + effort), _MOST_MOVES)]

    def forgets(self) -> bool:
        """Drop moves that mislead. False if there were none."""
        had_moves, self._moves = bool(self._moves), []
        return had_moves

    def model(self, point: Point, strength: float) -> LightModel:
        design = self._problem.design
        if self._is_stale:
            self._measure(point)
        is_open = self._candidates(point, strength)
        is_held = is_open.copy()
        for own, _, _ in self._moves:
            is_held[own] = True
        indices = np.flatnonzero(is_held)
        place = np.empty(design.size, np.intp)
        place[indices] = np.arange(len(indices))
        owner = indices // design.single.size == np.arange(len(self._intercepts))[:, None]
        centring = Centring(place[self._intercepts], self._means[indices] * owner)
        moves, changes = np.zeros((2, len(self._moves), len(indices)))
        for at, (own, move, change) in enumerate(self._moves):
            moves[at][place.take(own)], changes[at] = move, change.take(indices)
        bridges = self._bridges.take(indices)
        hessian = LightHessian(bridges, centring.coefficients(moves), centring.gradient(changes))
        model = LightModel(design, indices, hessian, centring)
        model.close(~is_open[indices])
        return model

    def _candidates(self, point: Point, strength: float) -> Mask:
        design = self._problem.design
        levels = np.repeat(point.gradient[:: design.single.size], design.single.size)
        pull, threshold = design.pull(point.gradient - levels * self._means), strength * design.weight
        chosen = (pull > _NEAR * threshold) & self._usable
        # A twin waits only while it is no keener than its stand-in, so a false one does no harm.
        spare, stand_in = (pull[own] - threshold[own] for own in (self._spare, self._stand_in))
        margin = 1e-10 * threshold[self._spare] + self._problem.rounding
        chosen[self._spare] &= spare > np.maximum(stand_in, 0) + margin
        chosen[self._intercepts] = True
        return chosen | (point.coefficients != 0)


def _curvatures_by_score(
    shard: Shard, family: Family, held_out: int | None, effects: Sequence[Effects]
) -> Matrix:
    by_row = np.atleast_2d(shard.curvatures(family, held_out, effects))
    return np.array([shard.codes.histogram(own) for own in by_row])
