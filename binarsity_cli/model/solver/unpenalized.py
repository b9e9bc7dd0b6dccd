"""Maximum likelihood for given bins, and the covariance of its coefficients."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from binarsity_cli.base.arrays import Indices, Mask, Matrix
from binarsity_cli.model.solver.active_set import QuadraticModel
from binarsity_cli.model.solver.certificate import Certificate
from binarsity_cli.model.solver.problem import Fit, Point, Problem
from binarsity_cli.model.solver.sandwich import gradient_variance
from binarsity_cli.model.solver.shard import Shard

PRIOR_DEVIATION = 2.5
"""Of the centred effect of a bin whose likelihood has no maximum."""
_BOUNDLESS = 12.0
_TOLERANCE = 1e-10
_ALIASED = 1e-9
_LONGEST_MOVE = 4.0
_ROUGH_ITERATIONS = 10
"""After so many, Cox's Hessian is no longer a bound, but exact."""


@dataclass(frozen=True)
class Estimate:
    fit: Fit
    free: Indices
    aliased: Indices
    """Coefficients that others determine, which stay at zero."""
    at_bound: Indices
    """Those that a direction holds at zero."""
    held: Indices
    """The bins and rules that needed the prior."""
    prior: Matrix
    """Its part of the Hessian, between the free coefficients."""


def estimate(problem: Problem, one_sided: Mask, max_iterations: int | None) -> Estimate:
    """The bins and rules that are `one_sided` hold only events, or none."""
    design, basis, point = problem.design, problem.basis, problem.null
    usable = np.flatnonzero(design.may_rise | design.may_fall)
    is_free = _independent(problem.information(problem.null.coefficients, usable))
    free = usable[is_free]
    bins, rules = np.unique(basis.holders[1:]), free[free >= basis.size]
    bins = bins[(basis.share[bins] > 0) | basis.in_chain[bins]]
    bins = bins[~basis.is_averaged[bins]]
    effects = np.vstack([basis.centred(bins, free), rules[:, None] == free])
    places = np.append(bins, rules)
    held, iterations = one_sided[places] & effects.any(axis=1), 0
    while True:
        prior = (effects[held].T @ effects[held]) / (PRIOR_DEVIATION**2 * problem.n_cases)
        point, proof, count = _minimise(problem, point, free, prior, max_iterations or 100)
        iterations += count
        # Several columns together may separate rows that no single bin does.
        runaway = (np.abs(effects @ point.coefficients[free]) > _BOUNDLESS) & ~held
        if not ((problem.family.has_labels or problem.family.has_time) and runaway.any()):
            break
        held, point = held | runaway, problem.null
    values = point.coefficients[free]
    moves = (values != 0) | (design.may_rise == design.may_fall)[free]
    objective = point.loss + float(values @ prior @ values) / 2
    fit = Fit(0.0, point, objective, int(moves.sum()) - 1, proof, iterations)
    return Estimate(
        fit, free[moves], usable[~is_free], free[~moves], places[held], prior[np.ix_(moves, moves)]
    )


def covariance(problem: Problem, found: Estimate, is_robust: bool) -> Matrix:
    """Between the free coefficients: the sandwich, or else the inverse of the information, as in a GLM."""
    point, free = found.fit.point, found.free
    if is_robust and not problem.family.has_time:
        hessian = problem.hessian(point.coefficients, free, None)
    else:
        hessian = problem.information(point.coefficients, free)
    inverse = _solve(hessian + found.prior, np.eye(len(free)))
    if is_robust:
        return inverse @ gradient_variance(problem, point, free) @ inverse
    return inverse * _dispersion(problem, point, len(free)) / problem.n_cases


def _independent(information: Matrix) -> Mask:
    """Keeps each coefficient that the earlier ones do not determine."""
    factor, kept = np.zeros(information.shape), np.zeros(len(information), bool)
    for at, row in enumerate(information):
        left = row[at:] - factor[:at, at] @ factor[:at, at:]
        if left[0] > _ALIASED * row[at] > 0:
            kept[at], factor[at, at:] = True, left / np.sqrt(left[0])
    return kept


def _solve(matrix: Matrix, right: np.ndarray) -> np.ndarray:
    ridged = matrix + np.diag(1e-14 * matrix.diagonal() + np.finfo(float).tiny)
    return linalg.lu_solve(linalg.lu_factor(ridged), right)


def _minimise(
    problem: Problem, point: Point, free: Indices, prior: Matrix, most: int
) -> tuple[Point, Certificate, int]:
    def objective(at: Point) -> float:
        return at.loss + float(at.coefficients[free] @ prior @ at.coefficients[free]) / 2

    design, unit = problem.design, max(problem.signal, problem.rounding, np.finfo(float).tiny)
    direction = design.may_rise[free] * 1.0 - design.may_fall[free]
    for done in range(most + 1):
        gradient = point.gradient[free] + prior @ point.coefficients[free]
        is_held = (point.coefficients[free] == 0) & (gradient * direction > 0)
        excess = np.maximum(np.abs(gradient) - problem.rounding, 0) * ~is_held
        proof = Certificate("kkt", float((excess / design.scale[free]).max() / unit), _TOLERANCE)
        if proof.holds or done == most:
            break
        move = np.zeros(len(point.coefficients))
        if problem.family.has_time and done >= _ROUGH_ITERATIONS:
            hessian = problem.information(point.coefficients, free)
        else:
            hessian = problem.hessian(point.coefficients, free, None)
        if direction.any():
            model = QuadraticModel(design, free, hessian + prior, 1e-13, 1e-15 * problem.null_curvature)
            start = point.coefficients[free]
            move[free] = model.minimise(start, gradient, 0.0, unit * _TOLERANCE / 4) - start
        else:
            move[free] = -_solve(hessian + prior, gradient)
        if not problem.family.quadratic:
            move *= _LONGEST_MOVE / max(np.abs(move).max(), _LONGEST_MOVE)
        trials = (problem.evaluate(point.coefficients + move / 2**halved) for halved in range(30))
        slack = 1e-12 * abs(point.loss) + problem.rounding * np.abs(move).sum()
        point = next((trial for trial in trials if objective(trial) <= objective(point) + slack), point)
    return point, proof, done


def _dispersion(problem: Problem, point: Point, n_free: int) -> float:
    """Pearson's estimate."""
    if not problem.family.has_dispersion:
        return 1.0
    spare = problem.n_cases - n_free
    return float(problem.total_at(Shard.pearson_sums, point.coefficients)[0] / spare) if spare > 0 else np.nan
