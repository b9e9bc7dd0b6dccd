"""Choosing lambda by cross-validation along a path, as glmnet does (Friedman, Hastie and Tibshirani 2010).

The lambdas fall geometrically from lambda_max, and each fit starts from the last. Unlike glmnet, the folds
walk down together, and stop once the held-out loss has turned up: the small lambdas cost by far the most.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.base.notices import ignore
from binarsity_cli.model.solver.design import Design, SparseCoefficients
from binarsity_cli.model.solver.lasso import ProximalNewton
from binarsity_cli.model.solver.problem import Fit, HeldOutLoss, Problem, Solver
from binarsity_cli.model.solver.speed import LEADING_FOLDS, WARM_START_MARGIN
from binarsity_cli.parallel.runner import Map

PATH_TOLERANCE = 0.05
"""Optimality asked of the fits that only rank lambdas or warm up the next one."""
MOST_STEPS = 3000
"""The walk ends once a fold's model has this many coefficients, with or without those of levels."""
_PER_DECADE = 10
_ROUGH_TOLERANCE, _FINE_TOLERANCE, _FEW_FEATURES = 0.2, 0.005, 200
"""With so few features fine fits cost little, and then the rows alone decide between near ties."""
_FEW_STEPS = 10
"""So few may be noise, with the signal still to come. The walk then goes on for two decades."""
_FLAT_RANGE, _FLAT_LAMBDAS = 1e-5, 4
"""Losses within this relative range, at so many lambdas in a row, count as no change."""
_PATIENCE_IF_RISING, _PATIENCE = 3, 6
"""The walk ends so many lambdas after its best: the first if the loss has just risen twice in a row."""
_LAST_GAIN, _RECENT_GAIN = 0.015, 0.03
"""An impatient walk ends when the last lambda, and the one before, add these shares of all the gain."""


class Pace(NamedTuple):
    """How a walk goes down the lambdas."""

    stride: int = 1
    """It takes one in so many."""
    tolerance: float = PATH_TOLERANCE


STEADY = Pace()


def pace_with_ramps(design: Design) -> Pace:
    """Ramps overlap, so many fits score almost alike and the held-out loss changes slowly with lambda.

    On 48 tables this pace changed that loss by under 0.3%, and saved a third of the time.
    """
    return Pace(2, _ROUGH_TOLERANCE if design.size > _FEW_FEATURES else _FINE_TOLERANCE)


def strength_grid(problem: Problem) -> Vector:
    """The lambdas of a path. Empty if the null model is optimal at every lambda."""
    if problem.lambda_max <= problem.rounding:
        return np.empty(0)
    top = _largest_strength(problem)
    decades = problem.family.decades + np.log10(top / problem.lambda_max)
    return top * 10.0 ** (-np.arange(int(_PER_DECADE * decades + 0.5) + 1) / _PER_DECADE)


def coarse_grid(problem: Problem) -> list[float]:
    """Every third lambda, so that each is half the last."""
    return strength_grid(problem)[3::3].tolist()


def _largest_strength(problem: Problem) -> float:
    """The least lambda that keeps every step at zero, or for `btv` a lambda at which next to none is left."""
    if problem.basis.penalty == "centered":
        return problem.lambda_max
    # While the penalised intercept falls short of the mean, steps that cover most rows stand in for it.
    design = problem.design
    gradient = problem.evaluate(np.zeros(design.size)).gradient
    keeps_all_zero = float(np.max(design.projected_gradient(gradient) / design.scale))
    return min(max(keeps_all_zero, problem.lambda_max), 10 * problem.lambda_max)


def theory_strength(n_cases: float, n_bins: int, confidence: float, sigma: float | None) -> float:
    """The lambda of the slides' Theorem 1 for least squares with noise `sigma`, or without it Theorem 2's."""
    rate = float(np.sqrt((confidence + np.log(max(n_bins, 1))) / n_cases))
    return rate if sigma is None else float(np.sqrt(8)) * sigma * rate


def warm_start(problem: Problem, strength: float) -> Vector:
    """Coefficients near those at this lambda, reached through larger ones to try few steps in vain."""
    solver, start = ProximalNewton(problem, is_rough=True), problem.null.coefficients
    for larger in coarse_grid(problem):
        if larger > WARM_START_MARGIN * strength:
            start = solver.solve(larger, 2 * PATH_TOLERANCE).point.coefficients
    return start


@dataclass(frozen=True)
class Curve:
    """Held-out mean loss along the path."""

    strengths: Vector
    losses: Vector
    errors: Vector
    """Standard errors: across folds, or across rows when there is one split. NaN where unknown."""
    binarsities: Vector
    """Mean over the folds."""
    coefficients: list[list[SparseCoefficients]]
    """By lambda, then by fold. Empty for a fold that was not kept."""
    watched_scores: Sequence[Sequence[Vector]] = ()
    """By lambda, then by fold: see `Problem.watched`."""

    @property
    def best(self) -> int:
        return int(np.argmin(self.losses))

    @property
    def one_standard_error(self) -> int:
        """The largest lambda whose loss is within one standard error of the best."""
        return int(np.argmax(self.losses <= self.losses[self.best] + margin(self.errors[self.best])))


@contextmanager
def fold_threads(threads: int) -> Iterator[Map]:
    """A `map` that runs folds side by side."""
    pool = ThreadPoolExecutor(threads)
    try:
        yield pool.map
    finally:
        # After a signal a fold may be waiting for dead workers, until the caller closes their connection.
        pool.shutdown(wait=False, cancel_futures=True)


class ValidatedPath:
    """Each fold's solver walks down the grid, until the held-out loss has clearly turned up or gone flat.

    The `leading_folds` propose where to stop. The others catch up one after another and then release their
    memory, so that it does not grow with them. Then all decide, and the walk may go on.
    """

    def __init__(
        self,
        solvers: Sequence[Solver],
        grid: Vector,
        threads: int,
        advance: Callable[[float], None] = ignore,
        *,
        is_impatient: bool = False,
        levels_count: bool = True,
        kept_folds: float = np.inf,
        leading_folds: int = LEADING_FOLDS,
        pace: Pace = STEADY,
    ) -> None:
        """A walk `is_impatient` if each lambda costs far more than the last. It ends once they gain little.

        `levels_count` says whether levels count toward MOST_STEPS. Only the first `kept_folds` keep their
        coefficients.
        """
        self._solvers, self._grid, self._pace = solvers, grid[:: pace.stride], pace
        self._threads, self._advance = threads, advance
        self._is_impatient, self._levels_count, self._kept_folds = is_impatient, levels_count, kept_folds
        self._n_leaders = min(leading_folds, len(solvers))
        self._fits: list[list[_FoldFit]] = [[] for _ in solvers]
        """By fold, then by lambda."""

    def curve(self, most_steps: float = np.inf) -> Curve:
        """It also ends once the folds' models have more steps than this. A later call may go further."""
        n_folds, n_leaders = len(self._solvers), self._n_leaders
        leaders, followers = range(n_leaders), range(n_leaders, n_folds)
        with fold_threads(self._threads) as each:
            n_judged = 0  # All folds together have found no end among the first so many lambdas.
            for n_lambdas in range(1, len(self._grid) + 1):
                if n_lambdas > len(self._fits[0]):
                    list(each(self._walk, leaders, [n_lambdas] * n_leaders))
                    self._advance(n_lambdas / len(self._grid))
                if not self._ends_after(n_lambdas, n_leaders, most_steps):
                    continue
                shortest = n_lambdas
                if followers:
                    # With all folds, the end may come at any lambda that only the leaders have judged.
                    shortest = n_judged + 1
                    for fold in leaders:
                        self._solvers[fold].release()
                    list(each(self._walk, followers, [n_lambdas] * len(followers)))
                for length in range(shortest, n_lambdas + 1):
                    if self._ends_after(length, n_folds, most_steps):
                        return _curve(self._grid[:length], self._fits)
                n_judged = n_lambdas
        raise ValueError("the grid is empty")

    def _walk(self, fold: int, n_lambdas: int) -> None:
        fits, solver = self._fits[fold], self._solvers[fold]
        for strength in self._grid[len(fits) : n_lambdas].tolist():
            fit = solver.solve(strength, self._pace.tolerance)
            fits.append(_FoldFit.of(fit, self._levels_count, keeps_coefficients=fold < self._kept_folds))
        if fold >= self._n_leaders:
            solver.release()

    def _ends_after(self, n_lambdas: int, n_folds: int, most_steps: float) -> bool:
        if n_lambdas == len(self._grid):
            return True
        fits, last = self._fits[:n_folds], n_lambdas - 1
        curve = _curve(self._grid[:n_lambdas], fits)
        if curve.binarsities[-1] > most_steps or max(of_fold[last].size for of_fold in fits) > MOST_STEPS + 1:
            return True
        if self._is_impatient:
            return _has_stalled(curve.losses)
        rises = [
            of_fold[last].held_out_loss.mean - of_fold[curve.best].held_out_loss.mean for of_fold in fits
        ]
        return _has_turned(curve, self._pace.stride, np.array(rises))


@dataclass(frozen=True)
class _FoldFit:
    """What is kept of one fold's fit at one lambda."""

    held_out_loss: HeldOutLoss
    binarsity: int
    size: int
    """As it counts toward MOST_STEPS."""
    coefficients: SparseCoefficients
    watched_scores: Vector

    @classmethod
    def of(cls, fit: Fit, levels_count: bool, keeps_coefficients: bool) -> "_FoldFit":
        design, coefficients = fit.point.design, fit.point.coefficients
        size = int(np.count_nonzero(coefficients != 0)) if levels_count else design.count_cuts(coefficients)
        kept = design.sparse(coefficients) if keeps_coefficients else SparseCoefficients()
        return cls(fit.point.held_out, fit.binarsity, size, kept, fit.point.watched_scores())


def _curve(strengths: Vector, fits: Sequence[Sequence[_FoldFit]]) -> Curve:
    losses, errors, binarsities, coefficients = [], [], [], []
    for index in range(len(strengths)):
        at_lambda = [of_fold[index] for of_fold in fits]
        loss, error = pooled_loss([fit.held_out_loss for fit in at_lambda])
        losses.append(loss)
        errors.append(error)
        binarsities.append(sum(fit.binarsity for fit in at_lambda) / len(at_lambda))
        coefficients.append([fit.coefficients for fit in at_lambda])
    watched = [[of_fold[index].watched_scores for of_fold in fits] for index in range(len(strengths))]
    return Curve(strengths, np.array(losses), np.array(errors), np.array(binarsities), coefficients, watched)


def pooled_loss(folds: Sequence[HeldOutLoss]) -> tuple[float, float]:
    """The mean held-out loss, and its standard error: across folds, or across the rows of a single one.

    The error is NaN where it cannot be known, because a loss or the sum of its squares has overflowed.
    """
    total_weight = sum(fold.weight for fold in folds)
    mean = sum(fold.weight * fold.mean for fold in folds) / total_weight
    # Products, since a power of Python's floats raises an error where it overflows.
    if len(folds) == 1:
        unit, variance, count = 1.0, folds[0].mean_square - mean * mean, folds[0].cases
    else:
        # In a unit near the mean, the squares stay in range. A power of two changes no digit.
        unit = math.ldexp(0.5, math.frexp(mean)[1])
        gaps = [(fold.mean - mean) / unit for fold in folds]
        squares = sum(fold.weight * gap * gap for fold, gap in zip(folds, gaps, strict=True))
        variance, count = squares / total_weight, len(folds)
    if not math.isfinite(variance):
        return mean, math.nan
    return mean, unit * math.sqrt(max(variance, 0) / max(count - 1, 1))


def margin(error: float | None) -> float:
    """How much worse than another a loss may be and count as no worse: nothing, if its error is unknown."""
    return 0.0 if error is None or math.isnan(error) else error


def _has_turned(curve: Curve, stride: int, rises: Vector) -> bool:
    """Whether the loss is clearly rising, has long had no new best, or is flat. Skipped lambdas count.

    `rises` has each fold's last loss less its loss at the best lambda. These paired differences vary far
    less between folds than the losses do.
    """
    losses, best = curve.losses, curve.best
    steps_joined = curve.binarsities - curve.binarsities[0]  # Unpenalised steps are there from the start.
    n_lambdas_with_steps = stride * np.count_nonzero(steps_joined > 0)
    if steps_joined[-1] < _FEW_STEPS and n_lambdas_with_steps < 2 * _PER_DECADE - 1:
        return False
    since_best = stride * (len(losses) - 1 - best)
    rose_twice = since_best >= 2 and losses[-1] > losses[-2] and (stride > 1 or losses[-2] > losses[-3])
    is_clearly_worse = losses[-1] > losses[best] + margin(curve.errors[best])
    if stride > 1 and len(rises) > 2:
        is_clearly_worse |= rises.mean() > rises.std(ddof=1) / math.sqrt(len(rises))
    if rose_twice and (is_clearly_worse or since_best >= _PATIENCE_IF_RISING):
        return True
    is_flat = len(losses) > _FLAT_LAMBDAS and np.ptp(losses[-_FLAT_LAMBDAS:]) < _FLAT_RANGE * losses[best]
    return since_best >= _PATIENCE or bool(is_flat)


def _has_stalled(losses: Vector) -> bool:
    """Whether the last two lambdas gained little, the last one lost much, or the best is two lambdas back."""
    if len(losses) < 4:
        return False
    total_gain = losses[0] - losses.min()
    last_gain, gain_before = losses[-2] - losses[-1], losses[-3] - losses[-2]
    is_flat = abs(last_gain) < _LAST_GAIN * total_gain and gain_before < _RECENT_GAIN * total_gain
    return bool(is_flat or last_gain < -_RECENT_GAIN * total_gain or np.argmin(losses) < len(losses) - 2)
