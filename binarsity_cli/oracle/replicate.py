"""One draw of the noise, one fit, and everything the inequalities need to know about it."""

from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.model.families import family_named
from binarsity_cli.model.solver.dense import chain_problem
from binarsity_cli.model.solver.fista.theta import ThetaSpace
from binarsity_cli.oracle.estimators import Estimator
from binarsity_cli.oracle.scenario import Instance

_NEGLIGIBLE_GAP = 1e-8
"""Relative. Below it, a tighter bound is not worth its cost."""


@dataclass(frozen=True)
class Recovery:
    """Counts of jumps; the level is not one. A true jump is found only with the right sign."""

    estimated: int
    found: int
    found_nearby: int
    """At its cut or one bin away."""


@dataclass(frozen=True)
class Replicate:
    error: float
    """Mean squared error of the scores, or mean Kullback-Leibler divergence of the probabilities."""
    distance: float
    """Mean squared difference from the comparator's scores."""
    penalty: float
    rho: float
    """The largest correlation of the noise with a step, over that step's penalty weight."""
    gap: float
    """The duality gap, over the objective."""
    largest_score: float
    """In size, of the estimate and the comparator."""
    recovery: Recovery
    shapes: Vector
    """The estimate's effects in the columns that have true jumps."""


def error_of(instance: Instance, coefficients: Vector) -> float:
    truth, score = instance.steps.score(instance.truth), instance.steps.score(coefficients)
    return instance.scenario.model.error(truth, score)


def draw_target(instance: Instance, generator: np.random.Generator) -> tuple[Vector, Vector]:
    """The target and its expectation."""
    mean = family_named(instance.scenario.family).mean(instance.steps.score(instance.truth))
    return instance.scenario.model.draw(mean, instance.scenario.noise, generator), mean


def run_replicate(instance: Instance, estimator: Estimator, seed: np.random.SeedSequence) -> Replicate:
    steps, basis = instance.steps, instance.steps.basis
    target, mean = draw_target(instance, np.random.default_rng(seed))
    problem = chain_problem(steps.codes, target, family_named(instance.scenario.family), "btv")
    theta = estimator(problem, instance.strength, instance.radius)
    estimate = ThetaSpace(basis).coefficients(theta)
    score, compared = steps.score(estimate), steps.score(instance.comparator)
    return Replicate(
        error=error_of(instance, estimate),
        distance=float(np.mean((score - compared) ** 2)),
        penalty=instance.strength * basis.norm(estimate),
        rho=float(np.abs(steps.correlations(target - mean)).max()) / instance.strength,
        gap=relative_gap(instance, target, theta),
        largest_score=float(np.abs([score, compared]).max()),
        recovery=_recovery(instance.truth, estimate),
        shapes=basis.effects(estimate)[np.isin(basis.column, instance.active_columns)],
    )


def relative_gap(instance: Instance, target: Vector, theta: Vector) -> float:
    """Bounds how far the objective is above its minimum. It takes nothing from the solver but theta."""
    steps, strength, family = instance.steps, instance.strength, family_named(instance.scenario.family)
    space = ThetaSpace(steps.basis)
    losses, slope = family.loss_and_slope(steps.score(space.coefficients(theta)), target)
    penalty = strength * space.norm(theta)
    objective = float(losses.mean()) + penalty
    feasible = slope / max(1.0, float(np.abs(steps.correlations(slope)).max()) / strength)
    gap = objective - instance.scenario.model.dual_objective(target, feasible)
    if instance.radius is not None and gap > _NEGLIGIBLE_GAP * objective:
        # On the ball the residual itself is a dual point, at the price of its distance from feasibility.
        gradient = space.gradient(steps.bin_means(slope))
        distance = float(np.linalg.norm(space.prox(-gradient, strength)))
        gap = min(gap, float(gradient @ theta) + penalty + instance.radius * distance)
    return max(gap, 0.0) / objective


def _recovery(truth: Vector, estimate: Vector) -> Recovery:
    """A column's first entry is always zero, so a neighbour never lies in another column."""
    true, signs = np.flatnonzero(truth[1:]), np.append(np.sign(estimate[1:]), 0)
    agrees = signs[true + np.array([[0], [-1], [1]])] == np.sign(truth[1:][true])
    return Recovery(int(np.count_nonzero(signs)), int(agrees[0].sum()), int(agrees.any(axis=0).sum()))
