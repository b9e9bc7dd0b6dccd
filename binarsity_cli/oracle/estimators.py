"""The slides' estimator, and two impostors that the checks must catch. Each returns theta."""

import itertools
from collections.abc import Callable

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.model.solver.fista.fista import Fista
from binarsity_cli.model.solver.fista.prox import chain_prox
from binarsity_cli.model.solver.fista.theta import ThetaSpace, project_on_ball
from binarsity_cli.model.solver.lasso import ProximalNewton
from binarsity_cli.model.solver.path import warm_start
from binarsity_cli.model.solver.problem import Problem
from binarsity_cli.oracle.steps import slides_coordinates

Estimator = Callable[[Problem, float, float | None], Vector]
"""Takes the problem, lambda and the radius of the ball."""

_MOST_ITERATIONS = 2000


def exact_estimate(problem: Problem, strength: float, radius: float | None) -> Vector:
    """Newton's minimiser if it lies in the ball; otherwise FISTA goes on from it."""
    fit = ProximalNewton(problem, warm_start(problem, strength)).solve(strength, 1e-9)
    theta = slides_coordinates(problem.basis, fit.point.coefficients)
    if radius is None or np.linalg.norm(theta) <= radius:
        return theta
    solver = Fista(problem, radius)
    solver.theta = project_on_ball(theta, radius)
    solver.solve(strength, 1e-8)
    return solver.theta


def algorithm_two(values: Vector, weights: Vector) -> Vector:
    """The slides' Algorithm 2, which is not the prox: total variation, then a shift of the whole column."""
    smoothed = np.array(chain_prox(values.tolist(), [0.0, *weights[1:].tolist()]))
    reach = weights[0] / len(values)
    return smoothed - np.clip(smoothed[0], -reach, reach)


class AlgorithmTwoSpace(ThetaSpace):
    def prox(self, theta: Vector, strength: float) -> Vector:
        columns = itertools.starmap(slice, itertools.pairwise(self.basis.starts))
        return np.concatenate([algorithm_two(theta[bins], strength * self.weight[bins]) for bins in columns])


def algorithm_two_estimate(problem: Problem, strength: float, radius: float | None) -> Vector:
    """FISTA with the wrong prox, until it stands still."""
    solver = Fista(problem, radius, space=AlgorithmTwoSpace(problem.basis))
    for before, after in itertools.islice(itertools.pairwise(solver.iterates(strength)), _MOST_ITERATIONS):
        if np.linalg.norm(after - before) <= 1e-7 * np.linalg.norm(after):
            break
    return solver.theta


def zero_estimate(problem: Problem, strength: float, radius: float | None) -> Vector:
    return np.zeros(problem.basis.size)


ESTIMATORS: dict[str | None, Estimator] = {
    None: exact_estimate,
    "algorithm-2": algorithm_two_estimate,
    "zero": zero_estimate,
}
