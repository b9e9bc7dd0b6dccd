"""Maximum likelihood for given bins, and the covariance of its coefficients."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from binarsity_cli.base.arrays import Indices, Mask, Matrix
from binarsity_cli.model.solver.certificate import Certificate
from binarsity_cli.model.solver.problem import Fit, Point, Problem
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
    covariance: Matrix
    """Between the free coefficients."""
    aliased: Indices
    """Coefficients that others determine, which stay at zero."""
    held: Indices
    """The bins that needed the prior."""


def estimate(problem: Problem, one_sided: Mask, max_iterations: int | None) -> Estimate:
    """Every bin of the design is an indicator. Those `one_sided` hold only events, or none."""
    usable = np.flatnonzero(problem.design.may_rise)
    is_free = _independent(problem.information(problem.null.coefficients, usable))
    free, basis, point = usable[is_free], problem.basis, problem.null
    leaders = np.flatnonzero((basis.share > 0) & (basis.column > 0))
    held, centring, iterations = one_sided[leaders], centred(problem, leaders, free), 0
    while True:
        prior = (centring[held].T @ centring[held]) / (PRIOR_DEVIATION**2 * problem.total_weight)
        point, proof, count = _minimise(problem, point, free, prior, max_iterations or 100)
        iterations += count
        # Several columns together may separate rows that no single bin does.
        runaway = (np.abs(centring @ point.coefficients[free]) > _BOUNDLESS) & ~held
        if not ((problem.family.has_labels or problem.family.has_time) and runaway.any()):
            break
        held, point = held | runaway, problem.null
    values = point.coefficients[free]
    information = (problem.information(point.coefficients, free) + prior) * problem.total_weight
    covariance = _solve(information, np.eye(len(free))) * _dispersion(problem, point, len(free))
    fit = Fit(0.0, point, point.loss + float(values @ prior @ values) / 2, len(free) - 1, proof, iterations)
    return Estimate(fit, free, covariance, usable[~is_free], leaders[held])


def centred(problem: Problem, bins: Indices, free: Indices) -> Matrix:
    """For each of these leading bins, the weights of the free coefficients in its centred effect."""
    basis = problem.basis
    is_sibling = basis.column[bins, None] == basis.column[free]
    return np.asfortranarray((bins[:, None] == free) - is_sibling * basis.share[free])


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

    scale = problem.design.scale[free] * max(problem.signal, problem.rounding, np.finfo(float).tiny)
    for done in range(most + 1):
        gradient = point.gradient[free] + prior @ point.coefficients[free]
        proof = Certificate(
            "kkt", float((np.maximum(np.abs(gradient) - problem.rounding, 0) / scale).max()), _TOLERANCE
        )
        if proof.holds or done == most:
            break
        move = np.zeros(len(point.coefficients))
        if problem.family.has_time and done >= _ROUGH_ITERATIONS:
            hessian = problem.information(point.coefficients, free)
        else:
            hessian = problem.hessian(point.coefficients, free, None)
        move[free] = -_solve(hessian + prior, gradient)
        if not problem.family.quadratic:
            move *= _LONGEST_MOVE / max(np.abs(move).max(), _LONGEST_MOVE)
        trials = (problem.evaluate(point.coefficients + move / 2**halved) for halved in range(30))
        slack = 1e-12 * abs(point.loss) + problem.rounding * np.abs(move).sum()
        point = next((trial for trial in trials if objective(trial) <= objective(point) + slack), point)
    return point, proof, done


def _dispersion(problem: Problem, point: Point, n_free: int) -> float:
    """Pearson's estimate. Whole weights count as repeated rows, and others as precisions."""
    if not problem.family.has_dispersion:
        return 1.0
    squares, fractional = problem.total_at(Shard.pearson_sums, point.coefficients)
    spare = (problem.rows.n_rows if fractional else problem.total_weight) - n_free
    return float(squares / spare) if spare > 0 else np.nan
