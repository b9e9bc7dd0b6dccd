"""The lasso that guides a search: the search then picks among the steps that this lasso uses."""

from collections.abc import Sequence

import numpy as np

from binarsity_cli.base.arrays import Mask, Vector
from binarsity_cli.model.solver.design import SparseCoefficients
from binarsity_cli.model.solver.hessian import HessianCurvature
from binarsity_cli.model.solver.lasso import ProximalNewton
from binarsity_cli.model.solver.path import strength_grid
from binarsity_cli.model.solver.problem import Problem
from binarsity_cli.model.solver.rules.block import RuleBlock
from binarsity_cli.model.solver.rules.gram import GrowingGram, GrowingHessian

GUIDE_SURPLUS = 1.5
"""The guide has this many times the search's steps."""
GUIDE_TOLERANCE = 0.12
"""Most lambdas then take one iteration, and the held-out losses hardly change."""


def guide_solver(problem: Problem) -> ProximalNewton:
    """Between rules a Hessian is costly to sum afresh, so there it grows with them."""
    if problem.design.find(RuleBlock) is None:
        return ProximalNewton(problem, is_rough=True)
    sample = problem.rows.sample(min(problem.speed.rule_sample_of_a_search, problem.rows.n_rows))
    hessian = GrowingHessian(problem, GrowingGram(problem, sample))
    return ProximalNewton(problem, curvature=HessianCurvature(hessian), is_rough=True)


def guide_for(problem: Problem, size: int) -> SparseCoefficients:
    """For the final fit, which has no path yet."""
    solver = guide_solver(problem)
    steps, guides = [0], [problem.design.sparse(problem.null.coefficients)]
    for strength in strength_grid(problem).tolist():
        fit = solver.solve(strength, GUIDE_TOLERANCE)
        steps.append(fit.binarsity)
        guides.append(problem.design.sparse(fit.point.coefficients))
        if fit.binarsity >= GUIDE_SURPLUS * size:
            break
    return guides[guide_among(steps, size)]


def guide_among(steps: Sequence[float] | Vector, size: int) -> int:
    """The lasso on the path whose size is nearest, in ratio, to that wanted of a guide."""
    return int(np.argmin(np.abs(np.log((np.asarray(steps) + 1) / (GUIDE_SURPLUS * size + 1)))))


def pool_of(problem: Problem, guide: SparseCoefficients) -> Mask:
    """The guide's steps, and every split of a text column that it uses."""
    design, basis = problem.design, problem.basis
    is_used = design.is_used(design.dense(guide))
    is_text = np.array([False, *(layout.n_levels > 0 for layout in basis.columns)])
    has_step = np.logical_or.reduceat(is_used[: basis.size], basis.starts[:-1])
    return is_used | design.extend((is_text & has_step)[basis.column])
