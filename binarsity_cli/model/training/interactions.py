"""Choosing among models with rules: their path of lambdas, their final fit, and a pool for the search."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.model.solver.design import SparseCoefficients
from binarsity_cli.model.solver.path import MOST_STEPS, PATH_TOLERANCE, Curve, ValidatedPath, fold_threads
from binarsity_cli.model.solver.problem import Fit, Problem
from binarsity_cli.model.solver.rules.clauses import Clauses
from binarsity_cli.model.solver.rules.solver import RuleSolver
from binarsity_cli.model.solver.rules.space import RuleSpace, Scope
from binarsity_cli.model.solver.search.limits import Limits
from binarsity_cli.model.solver.speed import RULE_WARM_START_MARGIN

_TOLERANCE = 1e-7
_PER_DECADE = 7
_POOL_SURPLUS, _LARGEST_POOL_LASSO, _LARGEST_POOL = 6, 600, 2400
"""The lasso that fills a pool has this many times the budget, up to so many steps and so many rules."""
_POOL_TOLERANCE = 0.12
_POOL_DEVIATIONS = 2.0
"""That lasso ends once steps so many standard errors from zero join. A search takes no weaker one."""
_LEAST_DEVIATIONS = 1e-3
"""So far below the noise, a smaller lambda only pushes rows without events further toward infinity."""
_ABOVE_ROUNDING = 1e3
_LARGEST_START = 1.5 * MOST_STEPS


def _grid_below(top: float, problem: Problem) -> Vector:
    if top <= _ABOVE_ROUNDING * problem.rounding:
        return np.empty(0)
    return top * 10.0 ** (-np.arange(1, _PER_DECADE * problem.family.decades) / _PER_DECADE)


def rule_path(
    folds: Sequence[Problem], additive: Curve, scope: Scope, threads: int, advance: Callable[[float], None]
) -> tuple[Curve, Vector] | None:
    """From the lambda at which a rule would join the best additive fits; None if none ever would.

    Also gives the first fold's entry lambdas of the pairs of columns.
    """
    with fold_threads(threads) as each:
        spaces = each(lambda fold: RuleSpace(fold, scope, Limits()), folds)
        solvers = list(map(RuleSolver, spaces, additive.coefficients[additive.best]))
        top = max(each(RuleSolver.first_strength, solvers))
    grid = _grid_below(top, folds[0])
    if folds[0].family.has_events:
        best = folds[0].design.dense(additive.coefficients[additive.best][0])
        grid = grid[grid > _LEAST_DEVIATIONS * folds[0].gradient_error(best)]
    if not len(grid):
        return None
    # Each fold starts from its additive fit at the nearest lambda.
    gaps = np.where(additive.binarsities > _LARGEST_START, np.inf, np.abs(additive.strengths - grid[0]))
    starts = additive.coefficients[int(gaps.argmin())]
    for solver, start in zip(solvers, starts, strict=True):
        solver.restart(start)
    curve = ValidatedPath(solvers, grid, threads, advance, is_impatient=True).curve()
    return curve, solvers[0].pairs.entry_lambdas


def rule_fit(
    space: RuleSpace,
    strength: float,
    start: SparseCoefficients,
    entry_lambdas: Vector | None,
    max_iterations: int | None,
) -> Fit:
    """From a fold's solution and its entry lambdas of the pairs, or else from the additive solution."""
    solver = RuleSolver(space, start, max_iterations)
    if entry_lambdas is not None and len(entry_lambdas) == len(space.pairs):
        solver.pairs.entry_lambdas = entry_lambdas.copy()
    else:
        for larger in _grid_below(solver.first_strength(), space.problem).tolist():
            if larger > RULE_WARM_START_MARGIN * strength:
                solver.solve(larger, PATH_TOLERANCE)
    return solver.certify(strength, _TOLERANCE)


def with_rule_pool(problem: Problem, scope: Scope, limits: Limits, most_steps: int) -> Problem:
    """Add the rules that a search may pick from: all that a much larger lasso uses on its way."""
    space = RuleSpace(problem, scope, limits)
    null = problem.design.sparse(problem.null.coefficients)
    solver = RuleSolver(space, null, hessian_rows=problem.speed.rule_sample_of_a_search)
    pool: dict[Clauses, None] = {}
    for strength in _grid_below(max(solver.first_strength(), problem.lambda_max), problem).tolist():
        fit = solver.solve(strength, _POOL_TOLERANCE)
        pool |= dict.fromkeys(solver.listed)
        with_rules = problem.with_design(fit.point.design)
        fits_noise = strength < _POOL_DEVIATIONS * with_rules.gradient_error(fit.point.coefficients)
        is_large = fit.binarsity > min(_POOL_SURPLUS * most_steps, _LARGEST_POOL_LASSO)
        if fits_noise or is_large or problem.is_saturated(fit.point):
            break
    rules = list(itertools.islice(pool, _LARGEST_POOL))
    return replace(problem, design=problem.design.with_block(space.block(rules))) if rules else problem
