"""Maximum likelihood for given bins, and the covariance of its coefficients.

    minimise over b    mean loss(X b) + b' P b / 2

P is zero unless the data are quasi-separated: the best effect of a bin with one class only, or no events, is
infinite. The centred effect of each such bin then gets a normal prior, with the scale that Gelman, Jakulin,
Pittau and Su (2008) suggest. Aliased features are found beforehand and stay at zero, as in R's `glm`.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from binarsity_cli.base.arrays import TINY, Indices, Mask, Matrix, Vector
from binarsity_cli.model.solver.certificate import Certificate
from binarsity_cli.model.solver.newton import Curvature, Iterate, Iteration, Verdict, minimise
from binarsity_cli.model.solver.objective import Objective
from binarsity_cli.model.solver.problem import Fit, Point, Problem
from binarsity_cli.model.solver.sandwich import gradient_variance
from binarsity_cli.model.solver.shard import Shard
from binarsity_cli.model.solver.speed import ROUGH_LIKELIHOOD_ITERATIONS
from binarsity_cli.model.solver.subproblem import DenseModel, QuadraticModel, SmoothModel

PRIOR_DEVIATION = 2.5
"""Of the centred effect of a bin whose likelihood has no maximum."""
_RUNAWAY_EFFECT = 12.0
"""On the scale of the link. An effect beyond it is taken to be on its way to infinity."""
_TOLERANCE, _MOST_ITERATIONS = 1e-10, 100
_ALIASED = 1e-9
"""A feature is aliased if the earlier ones leave less than this share of its sum of squares."""
_DAMPING, _SIGNED_DAMPING = 1e-14, 1e-13


@dataclass(frozen=True)
class Estimate:
    fit: Fit
    free: Indices
    """The coefficients that were estimated."""
    aliased: Indices
    """Those that others determine, which stay at zero."""
    at_bound: Indices
    """Those that a monotone constraint holds at zero."""
    separated: Indices
    """The bins and rules that needed the prior."""
    prior: Matrix
    """P, between the free coefficients."""


@dataclass(frozen=True)
class _NormalPrior:
    free: Indices
    precision: Matrix
    """P, between the free coefficients."""

    def value(self, coefficients: Vector) -> float:
        return float(coefficients[self.free] @ self.precision @ coefficients[self.free]) / 2

    def gradient(self, coefficients: Vector) -> Vector:
        gradient = np.zeros(len(coefficients))
        gradient[self.free] = self.precision @ coefficients[self.free]
        return gradient


class FreshCurvature(Curvature):
    """A new Hessian from all rows for every iteration, as in IRLS."""

    def __init__(self, prior: _NormalPrior) -> None:
        self._prior = prior

    def model(self, objective: Objective, current: Iterate) -> QuadraticModel:
        problem, free = objective.problem, self._prior.free
        if problem.family.has_rough_hessian and current.n_iterations >= ROUGH_LIKELIHOOD_ITERATIONS:
            hessian = problem.information(current.point.coefficients, free)
        else:
            hessian = problem.hessian(current.point.coefficients, free)
        hessian += self._prior.precision
        design = problem.design
        if (design.may_rise != design.may_fall)[free].any():
            return DenseModel(design, free, hessian, _SIGNED_DAMPING, problem.null_curvature)
        return SmoothModel(free, _damped(hessian), allowed_sign=np.zeros(len(free)))

    def review(self, objective: Objective, iteration: Iteration) -> Verdict:
        was_rough = (
            objective.problem.family.has_rough_hessian
            and iteration.start.n_iterations < ROUGH_LIKELIHOOD_ITERATIONS
        )
        return Verdict.CONTINUE if iteration.length > 0 or was_rough else Verdict.STOP


def estimate(problem: Problem, one_sided: Mask, max_iterations: int | None) -> Estimate:
    """`one_sided` marks, by coefficient, the bins and rules that hold only events, or none."""
    design = problem.design
    usable = np.flatnonzero(design.may_move)
    is_independent = _independent(problem.information(problem.null.coefficients, usable))
    free = usable[is_independent]
    is_free = np.isin(np.arange(design.size), free)
    places, contrasts = _effects_as_contrasts(problem, free)

    needs_prior = one_sided[places] & contrasts.any(axis=1)
    n_iterations = 0
    while True:
        held = contrasts[needs_prior]
        prior = _NormalPrior(free, held.T @ held / (PRIOR_DEVIATION**2 * problem.n_cases))
        objective = Objective.smooth(problem, prior, is_free, _TOLERANCE)
        last = minimise(objective, FreshCurvature(prior), problem.null, max_iterations or _MOST_ITERATIONS)
        n_iterations += last.n_iterations
        values = last.point.coefficients[free]
        # Several columns together may separate rows that no single bin does.
        has_run_away = (np.abs(contrasts @ values) > _RUNAWAY_EFFECT) & ~needs_prior
        if not (problem.family.may_separate and has_run_away.any()):
            break
        needs_prior |= has_run_away

    is_estimated = (values != 0) | (design.may_rise == design.may_fall)[free]
    certificate = Certificate("kkt", last.worst_violation, _TOLERANCE)
    binarsity = int(is_estimated.sum()) - 1
    return Estimate(
        Fit(0.0, last.point, objective.value(last.point), binarsity, certificate, n_iterations),
        free=free[is_estimated],
        aliased=usable[~is_independent],
        at_bound=free[~is_estimated],
        separated=places[needs_prior],
        prior=prior.precision[np.ix_(is_estimated, is_estimated)],
    )


def covariance(problem: Problem, estimated: Estimate, is_robust: bool) -> Matrix:
    """Between the free coefficients: the sandwich, or else the inverse of the information, as in a GLM."""
    point, free = estimated.fit.point, estimated.free
    if is_robust and not problem.family.has_rough_hessian:
        hessian = problem.hessian(point.coefficients, free)
    else:
        hessian = problem.information(point.coefficients, free)
    inverse = linalg.lu_solve(linalg.lu_factor(_damped(hessian + estimated.prior)), np.eye(len(free)))
    if is_robust:
        return inverse @ gradient_variance(problem, point, free) @ inverse
    return inverse * _dispersion(problem, point, len(free)) / problem.n_cases


def _effects_as_contrasts(problem: Problem, free: Indices) -> tuple[Indices, Matrix]:
    """The effects that a reader sees: each distinct bin's, centred, and each feature's of the other blocks.

    Returns their places among the coefficients, and the matrix (effects, free) that gives them.
    """
    basis = problem.basis
    bins = np.unique(basis.representatives[1:])
    bins = bins[((basis.share[bins] > 0) | basis.in_chain[bins]) & ~basis.is_averaged[bins]]
    others = free[free >= basis.size]
    return np.append(bins, others), np.vstack([basis.contrasts(bins, free), others[:, None] == free])


def _independent(information: Matrix) -> Mask:
    """The features that the earlier ones do not determine: a Cholesky factoring that skips tiny pivots."""
    upper = np.zeros(information.shape)
    is_kept = np.zeros(len(information), bool)
    for index, row in enumerate(information):
        remainder = row[index:] - upper[:index, index] @ upper[:index, index:]
        pivot = remainder[0]
        if pivot > _ALIASED * row[index] > 0:
            is_kept[index] = True
            upper[index, index:] = remainder / np.sqrt(pivot)
    return is_kept


def _damped(hessian: Matrix) -> Matrix:
    return hessian + np.diag(_DAMPING * hessian.diagonal() + TINY)


def _dispersion(problem: Problem, point: Point, n_free: int) -> float:
    """Pearson's estimate: the sum of the squared Pearson residuals, over the degrees of freedom."""
    if not problem.family.has_dispersion:
        return 1.0
    degrees_of_freedom = problem.n_cases - n_free
    if degrees_of_freedom <= 0:
        return np.nan
    return float(problem.total_at(Shard.pearson_sums, point.coefficients)[0] / degrees_of_freedom)
