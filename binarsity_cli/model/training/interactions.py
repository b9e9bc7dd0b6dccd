"""Choosing among models with rules."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.model.solver.design import Named
from binarsity_cli.model.solver.path import MOST_STEPS, PATH_TOLERANCE, Curve, cross_validate, in_step
from binarsity_cli.model.solver.problem import Fit, Problem
from binarsity_cli.model.solver.rules.clauses import Clauses
from binarsity_cli.model.solver.rules.solver import RuleSolver
from binarsity_cli.model.solver.rules.space import RuleSpace, Scope
from binarsity_cli.model.solver.search.limits import Limits
from binarsity_cli.model.solver.shard import Shard

_TOLERANCE = 1e-7
_PER_DECADE = 7
_POOL_SURPLUS, _LARGEST_POOL = 6, 600


def _below(top: float, problem: Problem) -> Vector:
    if top <= 1e3 * problem.rounding:
        return np.empty(0)
    return top * 10.0 ** (-np.arange(1, _PER_DECADE * problem.family.decades) / _PER_DECADE)


def rule_path(
    folds: Sequence[Problem], additive: Curve, scope: Scope, threads: int, advance: Callable[[float], None]
) -> tuple[Curve, Vector] | None:
    """From the lambda at which a rule would join the best additive fits; None if none ever would.

    Also gives the first fold's scores of the pairs of columns.
    """
    with in_step(threads) as each:
        spaces = each(lambda fold: RuleSpace(fold, scope, Limits()), folds)
        solvers = list(map(RuleSolver, spaces, additive.coefficients[additive.best]))
        top = max(each(RuleSolver.first_strength, solvers))
    if not len(grid := _below(top, folds[0])):
        return None
    gaps = np.where(additive.binarsities > 1.5 * MOST_STEPS, np.inf, np.abs(additive.strengths - grid[0]))
    starts = additive.coefficients[int(gaps.argmin())]
    for solver, start in zip(solvers, starts, strict=True):
        solver.restart(start)
    return cross_validate(solvers, grid, threads, advance, eager=True), solvers[0].pairs.scores


def rule_fit(
    space: RuleSpace, strength: float, start: Named, scores: Vector | None, max_iterations: int | None
) -> Fit:
    """From a fold's solution and its scores of the pairs, or else from the additive solution."""
    solver = RuleSolver(space, start, max_iterations)
    if scores is not None and len(scores) == len(space.pairs):
        solver.pairs.scores = scores.copy()
    else:
        for larger in _below(solver.first_strength(), space.problem).tolist():
            if larger > 1.2 * strength:
                solver.solve(larger, PATH_TOLERANCE)
    return solver.certify(strength, _TOLERANCE)


def with_rule_pool(problem: Problem, scope: Scope, limits: Limits, most_steps: int) -> Problem:
    """Add the rules that a search may pick from: all that a much larger lasso uses on its way."""
    space = RuleSpace(problem, scope, limits)
    solver, pool = RuleSolver(space, problem.design.named(problem.null.coefficients)), dict[Clauses, None]()
    for strength in _below(max(solver.first_strength(), problem.signal), problem).tolist():
        point = (fit := solver.solve(strength, PATH_TOLERANCE)).point
        pool |= dict.fromkeys(solver.listed)
        noise = problem.on(point.design).total_at(Shard.noise_sums, point.coefficients)[0] ** 0.5
        if (
            fit.binarsity > min(_POOL_SURPLUS * most_steps, _LARGEST_POOL)
            or strength * problem.total_weight < noise
        ):
            break
    rules = list(itertools.islice(pool, 4 * _LARGEST_POOL))
    return replace(problem, design=problem.design.with_rules(space.block(rules))) if rules else problem
