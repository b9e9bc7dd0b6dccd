"""FISTA (Beck and Teboulle 2009) in the slides' coordinates, with the exact prox and an optional ball."""

import itertools
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.model.solver.certificate import Certificate
from binarsity_cli.model.solver.fista.theta import ThetaSpace, project_on_ball
from binarsity_cli.model.solver.problem import Fit, Problem
from binarsity_cli.model.solver.shard import Shard

_CHECK_EVERY = 10


class Fista:
    """For families whose curvature is bounded, and columns without a monotone constraint."""

    def __init__(
        self,
        problem: Problem,
        radius: float | None = None,
        max_iterations: int | None = None,
        space: ThetaSpace | None = None,
    ) -> None:
        self._problem, self._radius = problem, radius
        self._max_iterations = max_iterations or 100_000
        self._space = space or ThetaSpace(problem.basis)
        self.theta = np.zeros(problem.basis.size)

    @cached_property
    def _lipschitz(self) -> float:
        """The largest eigenvalue of the loss's Hessian bound, by power iteration, with a margin."""
        problem, space = self._problem, self._space
        vector, largest = np.random.default_rng(0).random(problem.basis.size), 0.0
        for _ in range(40):
            effects = problem.basis.effects(space.coefficients(vector / np.linalg.norm(vector)))
            vector = space.gradient(problem.rows.total(Shard.normal_product, problem.held_out, effects))
            if (largest := float(np.linalg.norm(vector))) == 0:
                return 1.0
        return 1.1 * problem.family.curvature_bound * largest / problem.total_weight

    def iterates(self, strength: float) -> Iterator[Vector]:
        """Theta after each iteration, without end. Momentum restarts when it points uphill."""
        space, step = self._space, 1 / self._lipschitz
        ahead, momentum = self.theta, 1.0
        while True:
            gradient = space.gradient(self._problem.evaluate(space.coefficients(ahead)).per_bin)
            theta = project_on_ball(space.prox(ahead - step * gradient, step * strength), self._radius)
            if (ahead - theta) @ (theta - self.theta) > 0:
                momentum = 1.0
            following = (1 + np.sqrt(1 + 4 * momentum**2)) / 2
            ahead = theta + (momentum - 1) / following * (theta - self.theta)
            self.theta, momentum = theta, following
            yield theta

    def rest(self) -> None:
        """It keeps nothing that it could do without."""

    def solve(self, strength: float, tolerance: float) -> Fit:
        iterates, done = self.iterates(strength), 0
        while (
            not (fit := self.assess(strength, tolerance, done)).certificate.holds
            and done < self._max_iterations
        ):
            done += sum(1 for _ in itertools.islice(iterates, min(_CHECK_EVERY, self._max_iterations - done)))
        return fit

    def assess(self, strength: float, tolerance: float, iterations: int) -> Fit:
        """The current theta, with its objective and certificate."""
        problem, space, theta = self._problem, self._space, self.theta
        point = problem.evaluate(space.coefficients(theta))
        merged = problem.objective(point, strength)
        violation = float(problem.violation(point, strength, tolerance).max())
        if self._radius is None:
            certificate = Certificate("kkt", violation, tolerance)
            return Fit(
                strength, point, merged, problem.design.binarsity(point.coefficients), certificate, iterations
            )
        penalty = strength * space.norm(theta)
        objective = max(point.loss + penalty, np.finfo(float).tiny)
        # No point of the ball makes the linearised objective smaller than -radius * |prox(-gradient)|.
        gradient = space.gradient(point.per_bin)
        gap = (
            gradient @ theta + penalty + self._radius * float(np.linalg.norm(space.prox(-gradient, strength)))
        )
        # A ball that is never reached leaves the plain conditions, once the levels agree in sign.
        certificate = min(
            Certificate("gap", max(0.0, float(gap / objective)), tolerance),
            Certificate("kkt", max(violation, 1 - merged / objective), tolerance),
            key=lambda candidate: candidate.value,
        )
        binarsity = int(np.count_nonzero(space.jumps(theta)))
        return Fit(
            strength, point, objective, binarsity, certificate, iterations, float(np.linalg.norm(theta))
        )
