"""FISTA (Beck and Teboulle 2009) in the slides' coordinates, with the exact prox and an optional ball.

    minimise over theta    mean loss(theta) + lambda * penalty(theta),    subject to |theta| <= radius.

theta has one value for each bin (see `theta`). With L a Lipschitz constant of the gradient, an iteration is

    theta <- project(prox(ahead - gradient(ahead) / L)),

where `ahead` is theta carried on by momentum. That restarts whenever it points uphill (O'Donoghue and Candes
2015). "The slides" are those of Alaya, Gaiffas and Guilloux (2015), which gave this algorithm.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from binarsity_cli.base.arrays import TINY, Vector
from binarsity_cli.model.solver.certificate import Certificate
from binarsity_cli.model.solver.fista.theta import ThetaSpace, project_on_ball
from binarsity_cli.model.solver.objective import Objective
from binarsity_cli.model.solver.problem import Fit, Problem
from binarsity_cli.model.solver.shard import Shard
from binarsity_cli.model.solver.speed import FISTA_CHECK_EVERY

_MOST_ITERATIONS = 100_000
_POWER_ITERATIONS, _LIPSCHITZ_MARGIN = 40, 1.1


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
        self._max_iterations = max_iterations or _MOST_ITERATIONS
        self._space = space or ThetaSpace(problem.basis)
        self.theta = np.zeros(problem.basis.size)

    @cached_property
    def _lipschitz(self) -> float:
        """The largest eigenvalue of the loss's Hessian bound, by power iteration, with a margin."""
        problem, space = self._problem, self._space
        vector, largest = np.random.default_rng(0).random(problem.basis.size), 0.0
        for _ in range(_POWER_ITERATIONS):
            effects = problem.basis.effects(space.coefficients(vector / np.linalg.norm(vector)))
            vector = space.gradient(problem.rows.total(Shard.normal_product, problem.held_out, effects))
            largest = float(np.linalg.norm(vector))
            if largest == 0:
                return 1.0
        return _LIPSCHITZ_MARGIN * problem.family.curvature_bound * largest / problem.total_weight

    def iterates(self, strength: float) -> Iterator[Vector]:
        """Theta after each iteration, without end. Momentum restarts when it points uphill."""
        space, learning_rate = self._space, 1 / self._lipschitz
        ahead, momentum = self.theta, 1.0
        while True:
            gradient = space.gradient(self._problem.evaluate(space.coefficients(ahead)).bin_gradient)
            theta = project_on_ball(
                space.prox(ahead - learning_rate * gradient, learning_rate * strength), self._radius
            )
            if (ahead - theta) @ (theta - self.theta) > 0:
                momentum = 1.0
            next_momentum = (1 + np.sqrt(1 + 4 * momentum**2)) / 2
            ahead = theta + (momentum - 1) / next_momentum * (theta - self.theta)
            self.theta, momentum = theta, next_momentum
            yield theta

    def release(self) -> None:
        """It keeps nothing that it could do without."""

    def solve(self, strength: float, tolerance: float) -> Fit:
        iterates, n_done = self.iterates(strength), 0
        while True:
            fit = self.assess(strength, tolerance, n_done)
            if fit.certificate.holds or n_done >= self._max_iterations:
                return fit
            for _ in range(min(FISTA_CHECK_EVERY, self._max_iterations - n_done)):
                next(iterates)
                n_done += 1

    def assess(self, strength: float, tolerance: float, iterations: int) -> Fit:
        """The current theta, with its objective and certificate."""
        problem, space, theta = self._problem, self._space, self.theta
        point = problem.evaluate(space.coefficients(theta))
        # In the lasso's coordinates the columns' levels merge into one intercept, which may cost less.
        lasso = Objective.lasso(problem, strength, tolerance)
        merged, violation = lasso.value(point), float(lasso.violation(point).max())
        if self._radius is None:
            certificate = Certificate("kkt", violation, tolerance)
            return Fit(
                strength, point, merged, problem.design.binarsity(point.coefficients), certificate, iterations
            )
        penalty = strength * space.norm(theta)
        objective = max(point.loss + penalty, TINY)
        # No point of the ball makes the linearised objective smaller than -radius * |prox(-gradient)|.
        gradient = space.gradient(point.bin_gradient)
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
