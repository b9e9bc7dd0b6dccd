"""Choosing lambda: the grid, the theorems' formulas and cross-validation along a warm-started path."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.base.notices import ignore
from binarsity_cli.model.solver.design import Named
from binarsity_cli.model.solver.newton import Newton
from binarsity_cli.model.solver.problem import Fit, HeldOutLoss, Problem, Solver
from binarsity_cli.parallel.runner import Map

PATH_TOLERANCE = 0.05
"""Optimality asked of the fits that only rank lambdas or warm up the next one."""
_PER_DECADE = 10
_LEADING_FOLDS = 5
MOST_STEPS = 3000
"""The search ends once a fold's model has this many coefficients, with or without those of levels."""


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
    """By lambda, then by fold. Empty for a fold that was not kept."""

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
    kept_folds: float = np.inf,
) -> Curve:
    """Walk the folds down the grid, until the held-out loss has clearly turned up or gone flat.

    Where each lambda costs far more than the last, be `eager`, and stop as soon as they no longer pay. Only
    the first `kept_folds` keep their coefficients.

    A few folds lead. The others catch up one after another and then rest, so memory does not grow with them.
    """
    visits: list[list[_Visit]] = [[] for _ in solvers]
    leaders, stop = range(min(_LEADING_FOLDS, len(solvers))), 0

    def walk(fold: int) -> None:
        for strength in grid[len(visits[fold]) : stop].tolist():
            fit = solvers[fold].solve(strength, PATH_TOLERANCE)
            visits[fold].append(_Visit.of(fit, levels_count, fold < kept_folds))
        if fold not in leaders:
            solvers[fold].rest()

    def ends(rows: Sequence[Sequence[_Visit]]) -> bool:
        losses, errors, sizes = _summary(rows)
        is_full = sizes[-1] > most_steps or max(visit.size for visit in rows[-1]) > MOST_STEPS + 1
        return is_full or (_has_stalled(losses) if eager else _has_turned(losses, errors, sizes))

    rows: list[Sequence[_Visit]] = []
    with in_step(threads) as each:
        while len(rows) == stop < len(grid) and not (rows and ends(rows)):
            for stop in range(len(rows) + 1, len(grid) + 1):
                list(each(walk, leaders))
                advance(stop / len(grid))
                if ends(list(zip(*visits[: len(leaders)], strict=True))):
                    break
            if followers := range(len(leaders), len(solvers)):
                for fold in leaders:
                    solvers[fold].rest()
                list(each(walk, followers))
            while len(rows) < stop and not (rows and ends(rows)):
                rows.append([own[len(rows)] for own in visits])
    found = [[visit.coefficients for visit in row] for row in rows]
    losses, errors, sizes = map(np.array, _summary(rows))
    return Curve(grid[: len(rows)], losses, errors, sizes, found)


@dataclass(frozen=True)
class _Visit:
    """What is kept of one fold's fit at one lambda."""

    held_out: HeldOutLoss
    binarsity: int
    size: int
    coefficients: Named

    @classmethod
    def of(cls, fit: Fit, levels_count: bool, is_kept: bool) -> "_Visit":
        design, coefficients = fit.point.design, fit.point.coefficients
        named = design.named(coefficients)
        size = len(named) if levels_count else design.cuts(coefficients)
        return cls(fit.point.held_out, fit.binarsity, size, named if is_kept else {})


def _summary(rows: Sequence[Sequence[_Visit]]) -> list[list[float]]:
    """The losses, their errors and the mean sizes, from visits by lambda and then by fold."""
    found = [
        (*pooled([own.held_out for own in row]), sum(own.binarsity for own in row) / len(row)) for row in rows
    ]
    return [list(column) for column in zip(*found, strict=True)]


def pooled(folds: Sequence[HeldOutLoss]) -> tuple[float, float]:
    total = sum(fold.weight for fold in folds)
    mean = sum(fold.weight * fold.mean for fold in folds) / total
    if len(folds) == 1:
        variance, count = folds[0].mean_square - mean * mean, folds[0].cases
    else:
        spread = sum(fold.weight * (fold.mean - mean) * (fold.mean - mean) for fold in folds)
        variance, count = spread / total, len(folds)
    return mean, math.sqrt(max(variance, 0) / max(count - 1, 1)) if math.isfinite(variance) else 0.0


def _has_stalled(losses: Sequence[float]) -> bool:
    if len(losses) < 4:
        return False
    gain, last = losses[0] - min(losses), losses[-2] - losses[-1]
    is_flat = abs(last) < 0.015 * gain and losses[-3] - losses[-2] < 0.03 * gain
    return bool(is_flat or last < -0.03 * gain or np.argmin(losses) < len(losses) - 2)


def _has_turned(losses: Sequence[float], errors: Sequence[float], binarsities: Sequence[float]) -> bool:
    best = int(np.argmin(losses))
    since = len(losses) - 1 - best
    joined = np.subtract(binarsities, binarsities[0])  # Unpenalised steps are there from the start.
    if joined[-1] < 10 and np.count_nonzero(joined > 0) < 2 * _PER_DECADE - 1:
        return False  # The first few steps may be noise, with the signal still to come.
    rising = since >= 2 and losses[-1] > losses[-2] > losses[-3]
    if rising and (since >= 3 or losses[-1] > losses[best] + errors[best]):
        return True
    flat = len(losses) > 4 and np.ptp(losses[-4:]) < 1e-5 * losses[best]
    return since >= 6 or bool(flat)
