"""Counterexamples to claims of the binarsity talk. They are fixed: no option changes them."""

import functools
import itertools
import math
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.model.families import family_named
from binarsity_cli.model.solver.dense import chain_problem
from binarsity_cli.model.solver.fista.fista import Fista
from binarsity_cli.model.solver.fista.prox import chain_prox
from binarsity_cli.model.solver.fista.theta import ThetaSpace
from binarsity_cli.model.solver.problem import Problem
from binarsity_cli.oracle.estimators import AlgorithmTwoSpace, algorithm_two, exact_estimate
from binarsity_cli.oracle.replicate import draw_target
from binarsity_cli.oracle.scenario import Instance, Scenario, make_instance
from binarsity_cli.oracle.verdicts import Erratum, certain, over_draws

_ITERATIONS = 300
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Descent:
    """By how much FISTA's objective exceeds the minimum, relatively, after each iteration."""

    exact_prox: Vector
    algorithm_2: Vector


@dataclass(frozen=True)
class _Counterexample:
    instance: Instance
    problem: Problem
    minimiser: Vector

    def objective(self, theta: Vector) -> float:
        space = ThetaSpace(self.problem.basis)
        return self.problem.evaluate(space.coefficients(theta)).loss + self.instance.strength * space.norm(
            theta
        )

    def descent(self, space: ThetaSpace) -> Vector:
        iterates = Fista(self.problem, space=space).iterates(self.instance.strength)
        objectives = [self.objective(theta) for theta in itertools.islice(iterates, _ITERATIONS)]
        return np.array(objectives) / self.objective(self.minimiser) - 1


@functools.cache
def least_squares_errata() -> tuple[list[Erratum], Descent]:
    instance = make_instance(Scenario("gaussian"), 500)
    target, _ = draw_target(instance, np.random.default_rng(0))
    problem = chain_problem(instance.steps.codes, target, family_named("gaussian"), "btv")
    example = _Counterexample(instance, problem, exact_estimate(problem, instance.strength, None))
    descent = Descent(*(example.descent(space(problem.basis)) for space in (ThetaSpace, AlgorithmTwoSpace)))
    return [_wrong_prox(), _second_minimiser(example), _atoms(), _kappa_in_theta(instance)], descent


def _wrong_prox() -> Erratum:
    values, weights = np.array([1.0, 3.0]), np.ones(2)
    printed, exact = algorithm_two(values, weights), np.array(chain_prox(values.tolist(), weights.tolist()))
    left, right = (
        np.sum((t - values) ** 2) / 2 + weights @ np.abs(np.diff(t, prepend=0)) for t in (printed, exact)
    )
    claim = "Algorithm 2 is the prox, so its objective <= that of any other point"
    return Erratum(
        certain("Proposition 1", claim, left, right, v=values, w=weights, algorithm_2=printed, prox=exact),
        "Shifting a block after the total variation step is wrong if a jump remains. Use the exact prox.",
    )


def _second_minimiser(example: _Counterexample) -> Erratum:
    column, first = example.problem.basis.column, example.minimiser
    second = first + first[1] * ((column == 2).astype(float) - (column == 1))
    return Erratum(
        certain(
            "unique minimiser",
            "the minimiser is unique, so the distance between two minimisers <= 0",
            float(np.linalg.norm(first - second)),
            0.0,
            change="the first column's level is moved to the second column",
            objectives=[example.objective(first), example.objective(second)],
        ),
        "The columns can share the level in any same-sign way. Fitted values and the penalty are unique.",
    )


def _atoms() -> Erratum:
    block = np.tril(np.ones((3, 3)))
    atoms = np.vstack([block, block])
    claim = "the atoms define a norm on R^d, so d <= the dimension that they span"
    return Erratum(
        certain("atoms", claim, len(atoms), int(np.linalg.matrix_rank(atoms)), features=2, bins=3),
        "The printed atoms move all blocks together. Take each step of each block alone.",
    )


def _kappa_in_theta(instance: Instance) -> Erratum:
    steps, space = instance.steps, ThetaSpace(instance.steps.basis)
    vector = (steps.basis.column == 1).astype(float) - (steps.basis.column == 2)
    inside = vector * (steps.basis.position == 4) * (steps.basis.column == 1)
    return Erratum(
        certain(
            "restricted eigenvalue",
            "kappa > 0 when K masks entries of theta, so 1e-12 <= |X u|^2 / (n |u_K|^2) for u in the cone",
            _ROUNDING,
            float(np.mean(steps.score(space.coefficients(vector)) ** 2) / (inside @ inside)),
            u="1 on the first column's bins and -1 on the second's",
            K="the fifth of the first column's ten bins",
            cone_ratio=space.norm(vector - inside) / space.norm(inside),
        ),
        "Read kappa in jump coordinates, with the columns' levels merged into one.",
    )


@functools.cache
def logistic_errata() -> list[Erratum]:
    scenario = Scenario("logistic")
    instance, generator = make_instance(scenario, 500), np.random.default_rng(0)
    noises = generator.integers(2, size=(1000, instance.steps.n_rows)) - 0.5
    rho = np.array([np.abs(instance.steps.correlations(noise)).max() for noise in noises]) / instance.strength
    claim = "lambda suits the cone of constant 3, so rho <= 1/2 (n = 500, d = 100, B = 3, probabilities 1/2)"
    return [
        Erratum(
            over_draws("Theorem 2's lambda", claim, rho, 0.5, allowed=math.exp(-scenario.confidence) / 4),
            "The proof needs lambda = sqrt(2 (B + log 8d) / n), or the wider cone (1 + rho) / (1 - rho).",
        )
    ]
