"""The best model within a budget. Cross-validation chooses its size, its method and how much it is shrunk.

The lasso is a poor way to a small model: it spends steps on the neighbours of one cut, and shrinks them all.
A free search is best where the signal is strong, and chases noise where it is weak. Between them stands a
guided search, which picks from the steps of a somewhat larger lasso.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter, methodcaller

import numpy as np

from binarsity_cli.base.arrays import Mask, Vector
from binarsity_cli.base.notices import Progress
from binarsity_cli.model.solver.design import SparseCoefficients
from binarsity_cli.model.solver.lasso import CheaperCurvature, ProximalNewton
from binarsity_cli.model.solver.path import (
    PATH_TOLERANCE,
    Curve,
    fold_threads,
    margin,
    pooled_loss,
    strength_grid,
    warm_start,
)
from binarsity_cli.model.solver.problem import Fit, Problem
from binarsity_cli.model.solver.search.limits import Limits
from binarsity_cli.model.solver.search.search import Search
from binarsity_cli.model.solver.speed import SEARCH_CELLS_WORTH_THREADS

MOST_SEARCHED_STEPS = 400
GUIDE_SURPLUS = 1.5
"""The guiding lasso has this many times the search's steps."""
_RIDGES = (4.0, 16.0, 64.0, 256.0)
_SMALLEST_WITH_HEAVIER_RIDGE = 0.7
"""As a share of the best size so far. A heavier ridge favours larger models."""
_NEIGHBOURS = 2
_NEGLIGIBLE_GAIN = 0.005
"""Of the last four sizes, as a share of all that was gained."""
_TOLERANCE = 1e-9
_LAMBDA_GROWTH, _BISECTIONS = 1.25, 8


@dataclass(frozen=True)
class Method:
    name: str
    """lasso, search, guided or unpenalized."""
    ridge: float = 0.0
    """What a jump weighs, in rows."""


LASSO = Method("lasso")


@dataclass(frozen=True)
class Trial:
    """One method at one size, and how it did on the folds."""

    method: Method
    size: int
    """The budget, of which the folds may not have used all."""
    steps: float = 0.0
    """Like the held-out loss, a mean over the folds."""
    loss: float = 0.0
    error: float = 0.0
    strength: float = 0.0
    watched_scores: Sequence[Vector] = field(default=(), compare=False)
    """By fold: see `Problem.watched`."""


def sizes(least: int, most: int) -> Iterator[int]:
    """Every size at first, then ever fewer, as one more step matters less."""
    size = least
    while size < most:
        yield size
        size += 1 + (size - least) // 6
    yield most


def search_trials(
    folds: Sequence[Problem],
    lasso: Curve,
    limits: Limits,
    most: int,
    smallest_will_do: bool,
    threads: int,
    progress: Progress,
) -> list[Trial]:
    """Both methods with the lightest ridge; then the better one with heavier ridges, as long as they help."""
    least = folds[0].design.binarsity(np.zeros(folds[0].design.size))
    grid = list(sizes(least, max(least, min(most, MOST_SEARCHED_STEPS))))
    is_large = folds[0].rows.n_rows * len(folds[0].rows.widths) >= SEARCH_CELLS_WORTH_THREADS
    with fold_threads(threads if is_large else 1) as each:

        def walk(method: Method, smallest: float = 0) -> list[Trial]:
            searches = [Search(fold, limits, method.ridge) for fold in folds]
            trials: list[Trial] = []
            for position, size in enumerate(grid):
                if size < smallest:
                    continue
                progress("Searching", position / len(grid))
                if method.name == "guided":
                    guides = lasso.coefficients[_guide_among(lasso.binarsities, size)]
                    for search, fold, guide in zip(searches, folds, guides, strict=True):
                        search.pool = _support(fold, guide)
                points = list(each(methodcaller("grow", size), searches))
                loss, error = pooled_loss([point.held_out for point in points])
                mean_steps = sum(search.size for search in searches) / len(folds)
                watched = [point.watched_scores() for point in points]
                trials.append(Trial(method, size, mean_steps, loss, error, watched_scores=watched))
                if _has_stalled([trial.loss for trial in trials], margin(error) if smallest_will_do else 0.0):
                    break
            return trials

        trials = _better(walk(Method("search", _RIDGES[0])), walk(Method("guided", _RIDGES[0])))
        for ridge in _RIDGES[1:]:
            best = min(trials, key=attrgetter("loss"))
            heavier = walk(Method(best.method.name, ridge), best.size * _SMALLEST_WITH_HEAVIER_RIDGE)
            if min(trial.loss for trial in heavier) >= best.loss:
                break
            trials += heavier
    return trials


def _better(first: Sequence[Trial], second: Sequence[Trial]) -> list[Trial]:
    """At each size, the method that is better around it. At one size alone, chance would often decide."""
    gaps = [one.loss - other.loss for one, other in zip(first, second, strict=False)]
    better = []
    for index in range(len(gaps)):
        gap_nearby = sum(gaps[max(index - _NEIGHBOURS, 0) : index + _NEIGHBOURS + 1])
        better.append(first[index] if gap_nearby <= 0 else second[index])
    return [*better, *first[len(gaps) :], *second[len(gaps) :]]


def _guide_among(steps: Sequence[float] | Vector, size: int) -> int:
    """The lasso on the path whose size is nearest, in ratio, to that wanted of a guide."""
    return int(np.argmin(np.abs(np.log((np.asarray(steps) + 1) / (GUIDE_SURPLUS * size + 1)))))


def _support(problem: Problem, lasso: SparseCoefficients) -> Mask:
    """The lasso's steps, and every split of a text column that it uses."""
    design, basis = problem.design, problem.basis
    is_used = design.is_used(design.dense(lasso))
    is_text = np.array([False, *(layout.n_levels > 0 for layout in basis.columns)])
    has_step = np.logical_or.reduceat(is_used[: basis.size], basis.starts[:-1])
    return is_used | design.extend((is_text & has_step)[basis.column])


def _has_stalled(losses: Sequence[float], error: float) -> bool:
    """Whether the last sizes gained next to nothing, or little beside an error that will be forgiven."""
    enough = max(_NEGLIGIBLE_GAIN * (losses[0] - min(losses)), error / 2)
    return len(losses) > 8 and min(losses[-4:]) >= min(losses[:-4]) - enough


def lasso_trials(lasso: Curve, most: int) -> list[Trial]:
    path = np.array([lasso.binarsities, lasso.losses, lasso.errors, lasso.strengths]).T.tolist()
    return [
        Trial(LASSO, most, steps, loss, error, strength, watched)
        for (steps, loss, error, strength), watched in zip(path, lasso.watched_scores, strict=True)
        if steps <= most
    ]


def frontier(trials: Sequence[Trial]) -> list[Trial]:
    """The best search at each size, and the lasso wherever it beats the search, from small to large."""
    best: dict[int, Trial] = {}
    for trial in trials:
        if trial.method != LASSO and trial.loss < best.setdefault(trial.size, trial).loss:
            best[trial.size] = trial
    searched = sorted(best.values(), key=lambda trial: trial.steps)
    steps, losses = [trial.steps for trial in searched], [trial.loss for trial in searched]
    lassos = [
        trial
        for trial in trials
        if trial.method == LASSO
        and trial.steps > steps[0]
        and trial.loss < np.interp(trial.steps, steps, losses)
    ]
    return sorted(searched + lassos, key=lambda trial: trial.steps)


def pick(trials: Sequence[Trial], errors_forgiven: float, folds: Sequence[Problem]) -> int:
    """The smallest model within so many standard errors of the best.

    If none is forgiven, a near tie goes to the larger, whose steps will rest on more rows than in a fold.
    """
    best = min(trials, key=lambda trial: trial.loss)
    if errors_forgiven:
        enough = best.loss + errors_forgiven * margin(best.error)
        return next(index for index, trial in enumerate(trials) if trial.loss <= enough)
    n_cases, trained = folds[0].rows.n_cases, folds[0].n_cases
    # What one more step's variance costs in a fold, less what it costs on the whole table.
    relief = 2 * best.loss * (1 / max(trained, 1) - 1 / n_cases)
    credits = [min(relief * (trial.steps - best.steps), margin(best.error) / 10) for trial in trials]
    return int(np.argmin([trial.loss - credit for trial, credit in zip(trials, credits, strict=True)]))


def search_fit(
    problem: Problem, limits: Limits, trial: Trial, digits: Vector, max_iterations: int | None
) -> Fit:
    """By way of the same sizes as the folds."""
    search = Search(problem, limits, trial.method.ridge)
    if trial.method.name == "guided":
        search.pool = _support(problem, _guide(problem, trial.size))
    for smaller in sizes(search.size, trial.size):
        search.grow(smaller)
    return search.finish(trial.size, digits, max_iterations)


def _guide(problem: Problem, size: int) -> SparseCoefficients:
    solver = ProximalNewton(problem, curvature=CheaperCurvature(problem, prefers_hessian=True))
    steps, guides = [0], [problem.design.sparse(problem.null.coefficients)]
    for strength in strength_grid(problem).tolist():
        fit = solver.solve(strength, PATH_TOLERANCE)
        steps.append(fit.binarsity)
        guides.append(problem.design.sparse(fit.point.coefficients))
        if fit.binarsity >= GUIDE_SURPLUS * size:
            break
    return guides[_guide_among(steps, size)]


def lasso_fit(problem: Problem, strength: float, most: float, max_iterations: int | None) -> Fit:
    """At this lambda, or if that has too many steps on the whole table, at the least that has not."""
    solver = ProximalNewton(problem, warm_start(problem, strength), max_iterations)
    fit, too_low = solver.solve(strength, _TOLERANCE), strength
    while fit.binarsity > most:
        too_low = fit.strength
        fit = solver.solve(_LAMBDA_GROWTH * too_low, _TOLERANCE)
    for _ in range(_BISECTIONS):
        if fit.binarsity == most or fit.strength == too_low:
            break
        trial = solver.solve(math.sqrt(too_low * fit.strength), _TOLERANCE)
        if trial.binarsity <= most:
            fit = trial
        else:
            too_low = trial.strength
    return fit
