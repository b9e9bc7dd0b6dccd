"""Choosing lambda: the grid, the theorems' formulas and cross-validation along a warm-started path."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from operator import methodcaller

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.base.notices import ignore
from binarsity_cli.model.solver.design import Named
from binarsity_cli.model.solver.newton import Newton
from binarsity_cli.model.solver.problem import HeldOutLoss, Point, Problem, Solver
from binarsity_cli.parallel.runner import Map

PATH_TOLERANCE = 0.05
"""Optimality asked of the fits that only rank lambdas or warm up the next one."""
_PER_DECADE = 10
_MOST_STEPS = 3000
"""The search ends once a fold's model has this many coefficients."""


def largest_strength(problem: Problem) -> float:
    """The least lambda that keeps every step at zero, or for `btv` a lambda at which next to none is left."""
    if problem.basis.penalty == "centered":
        return problem.signal
    # While the penalised level falls short of the mean, steps that cover most rows stand in for it.
    at_zero = problem.evaluate(np.zeros(problem.design.size))
    everything_zero = float(np.max(problem.design.pull(at_zero.gradient) / problem.design.scale))
    return min(max(everything_zero, problem.signal), 10 * problem.signal)


def strength_grid(problem: Problem) -> Vector:
    """Empty if the best constant is optimal at every lambda."""
    if problem.signal <= problem.rounding:
        return np.empty(0)
    top = largest_strength(problem)
    count = int(_PER_DECADE * (problem.family.decades + np.log10(top / problem.signal)) + 0.5)
    return top * 10.0 ** (-np.arange(count + 1) / _PER_DECADE)


def theory_strength(n_rows: float, n_bins: int, confidence: float, sigma: float | None) -> float:
    """The lambda of the slides' Theorem 1 for least squares with noise `sigma`, or without it Theorem 2's."""
    rate = float(np.sqrt((confidence + np.log(max(n_bins, 1))) / n_rows))
    return rate if sigma is None else float(np.sqrt(8)) * sigma * rate


def warm_start(problem: Problem, strength: float) -> Vector:
    """Coefficients near those at this lambda, reached through larger ones to try few steps in vain."""
    solver, start = Newton(problem), problem.null.coefficients
    for larger in strength_grid(problem)[3::3].tolist():
        if larger > 1.3 * strength:
            start = solver.solve(larger, 2 * PATH_TOLERANCE).point.coefficients
    return start


@dataclass(frozen=True)
class Curve:
    """Held-out mean loss along the path."""

    strengths: Vector
    losses: Vector
    errors: Vector
    """Standard errors: across folds, or across rows when there is one split."""
    binarsities: Vector
    """Mean over the folds."""
    coefficients: list[list[Named]]
    """By lambda, then by fold."""

    @property
    def best(self) -> int:
        return int(np.argmin(self.losses))

    @property
    def one_standard_error(self) -> int:
        """The largest lambda whose loss is within one standard error of the best."""
        return int(np.argmax(self.losses <= self.losses[self.best] + self.errors[self.best]))


@contextmanager
def in_step(threads: int) -> Iterator[Map]:
    """Threads for folds."""
    pool = ThreadPoolExecutor(threads)
    try:
        yield pool.map
    finally:
        # After a signal a fold may be waiting for dead workers, until the caller closes their connection.
        pool.shutdown(wait=False, cancel_futures=True)


def cross_validate(
    solvers: Sequence[Solver],
    grid: Vector,
    threads: int,
    advance: Callable[[float], None] = ignore,
    most_steps: float = np.inf,
    eager: bool = False,
    levels_count: bool = True,
) -> Curve:
    """Walk all folds down the grid together, until the held-out loss has clearly turned up or gone flat.

    Where each lambda costs far more than the last, be `eager`, and stop as soon as they no longer pay.
    """
    losses, errors, binarsities, found = [], [], [], []
    with in_step(threads) as each:
        for done, strength in enumerate(grid.tolist(), 1):
            fits = list(each(methodcaller("solve", strength, PATH_TOLERANCE), solvers))
            loss, error = pooled([fit.point.held_out for fit in fits])
            losses.append(loss)
            errors.append(error)
            binarsities.append(sum(fit.binarsity for fit in fits) / len(fits))
            found.append([fit.point.design.named(fit.point.coefficients) for fit in fits])
            advance(done / len(grid))
            sizes = map(len, found[-1]) if levels_count else (_cuts(fit.point) for fit in fits)
            is_full = binarsities[-1] > most_steps or max(sizes) > _MOST_STEPS + 1
            if is_full or (_has_stalled(losses) if eager else _has_turned(losses, errors, binarsities)):
                break
    return Curve(grid[: len(losses)], np.array(losses), np.array(errors), np.array(binarsities), found)


def _cuts(point: Point) -> int:
    return point.design.cuts(point.coefficients)


def pooled(folds: Sequence[HeldOutLoss]) -> tuple[float, float]:
    weights, means = [fold.weight for fold in folds], np.array([fold.mean for fold in folds])
    mean = float(np.average(means, weights=weights))
    with np.errstate(over="ignore", invalid="ignore"):
        if len(folds) == 1:
            variance, count = folds[0].mean_square - mean * mean, folds[0].rows
        else:
            variance, count = float(np.average((means - mean) ** 2, weights=weights)), len(folds)
    return mean, float(np.sqrt(max(variance, 0) / max(count - 1, 1))) if np.isfinite(variance) else 0.0


def _has_stalled(losses: Sequence[float]) -> bool:
    if len(losses) < 4:
        return False
    gain, last = losses[0] - min(losses), losses[-2] - losses[-1]
    is_flat = abs(last) < 0.015 * gain and losses[-3] - losses[-2] < 0.03 * gain
    return bool(is_flat or last < -0.03 * gain or np.argmin(losses) < len(losses) - 2)


def _has_turned(losses: Sequence[float], errors: Sequence[float], binarsities: Sequence[float]) -> bool:
    best = int(np.argmin(losses))
    since = len(losses) - 1 - best
    if binarsities[-1] < 10 and len(losses) < 2 * _PER_DECADE:
        return False  # The first few steps may be noise, with the signal still to come.
    rising = since >= 2 and losses[-1] > losses[-2] > losses[-3]
    if rising and (since >= 3 or losses[-1] > losses[best] + errors[best]):
        return True
    flat = len(losses) > 4 and np.ptp(losses[-4:]) < 1e-5 * losses[best]
    return since >= 6 or bool(flat)
