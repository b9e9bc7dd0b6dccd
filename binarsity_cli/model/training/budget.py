"""The best model within a budget. Cross-validation chooses its size, its method and how much it is shrunk.

The lasso is a poor way to a small model: it spends steps on the neighbours of one cut, and shrinks them all.
A free search is best where the signal is strong, and chases noise where it is weak. Between them stands a
guided search, which picks from the steps of a somewhat larger lasso.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter, methodcaller

import numpy as np

from binarsity_cli.base.arrays import Mask, Vector
from binarsity_cli.base.notices import Progress
from binarsity_cli.model.solver.classes.search import ClassSearch
from binarsity_cli.model.solver.design import Named
from binarsity_cli.model.solver.newton import Newton
from binarsity_cli.model.solver.path import PATH_TOLERANCE, Curve, in_step, pooled, strength_grid, warm_start
from binarsity_cli.model.solver.problem import Fit, Problem
from binarsity_cli.model.solver.search.limits import Limits
from binarsity_cli.model.solver.search.search import Search

MOST_SEARCHED_STEPS = 400
GUIDE_SURPLUS = 1.5
"""The guiding lasso has this many times the search's steps."""
_RIDGES = (4.0, 16.0, 64.0, 256.0)
_NEIGHBOURS = 2
_CELLS_WORTH_THREADS = 400_000
"""On a smaller table the search is mostly short calls, and threads only fight over the interpreter."""
_BISECTIONS = 8


@dataclass(frozen=True)
class Way:
    method: str
    """lasso, search or guided."""
    ridge: float = 0.0
    """What a jump weighs, in rows."""


LASSO = Way("lasso")


@dataclass(frozen=True)
class Trial:
    way: Way
    size: int
    """The budget, of which the folds may not have used all."""
    steps: float = 0.0
    """Like the held-out loss, a mean over the folds."""
    loss: float = 0.0
    error: float = 0.0
    strength: float = 0.0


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
    is_large = folds[0].rows.n_rows * len(folds[0].rows.widths) >= _CELLS_WORTH_THREADS
    with in_step(threads if is_large else 1) as each:

        def walk(way: Way, smallest: float = 0) -> list[Trial]:
            searches, trials = [_search(fold, limits, way.ridge) for fold in folds], list[Trial]()
            for size in (size for size in grid if size >= smallest):
                progress("Searching", grid.index(size) / len(grid))
                guides = lasso.coefficients[_guide_among(lasso.binarsities, size)]
                for search, fold, guide in zip(searches, folds, guides, strict=True):
                    search.pool = _support(fold, guide) if way.method == "guided" else None
                loss, error = pooled([point.held_out for point in each(methodcaller("grow", size), searches)])
                trials.append(Trial(way, size, sum(own.size for own in searches) / len(folds), loss, error))
                if _is_spent([trial.loss for trial in trials], error * smallest_will_do):
                    break
            return trials

        found = _better(walk(Way("search", _RIDGES[0])), walk(Way("guided", _RIDGES[0])))
        for ridge in _RIDGES[1:]:
            best = min(found, key=attrgetter("loss"))
            heavier = walk(Way(best.way.method, ridge), best.size * 0.7)
            if min(trial.loss for trial in heavier) >= best.loss:
                break
            found += heavier
    return found


def _search(problem: Problem, limits: Limits, ridge: float) -> Search | ClassSearch:
    return (ClassSearch if problem.family.has_classes else Search)(problem, limits, ridge)


def _better(first: Sequence[Trial], second: Sequence[Trial]) -> list[Trial]:
    """At each size, the way that is better around it. At one size alone, chance would often decide."""
    gaps = [one.loss - other.loss for one, other in zip(first, second, strict=False)]
    shared = [
        (first if sum(gaps[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS + 1]) <= 0 else second)[at]
        for at in range(len(gaps))
    ]
    return [*shared, *first[len(gaps) :], *second[len(gaps) :]]


def _guide_among(steps: Sequence[float] | Vector, size: int) -> int:
    return int(np.argmin(np.abs(np.log((np.asarray(steps) + 1) / (GUIDE_SURPLUS * size + 1)))))


def _support(problem: Problem, lasso: Named) -> Mask:
    """The lasso's steps, and every split of a text column that it uses."""
    design, single = problem.design, problem.design.single
    basis, is_used = (
        single.steps,
        np.abs(design.by_step(design.placed(lasso))).reshape(single.size, -1).max(axis=1) > 0,
    )
    is_text = np.array([False, *(layout.n_levels > 0 for layout in basis.columns)])
    has_step = np.logical_or.reduceat(is_used[: basis.size], basis.starts[:-1])
    return is_used | single.widened((is_text & has_step)[basis.column])


def _is_spent(losses: Sequence[float], error: float) -> bool:
    """Whether the last sizes gained next to nothing, or little beside an error that will be forgiven."""
    enough = max(0.005 * (losses[0] - min(losses)), error / 2)
    return len(losses) > 8 and min(losses[-4:]) >= min(losses[:-4]) - enough


def lasso_trials(lasso: Curve, most: int) -> list[Trial]:
    measures = np.array([lasso.binarsities, lasso.losses, lasso.errors, lasso.strengths]).T.tolist()
    return [Trial(LASSO, most, *own) for own in measures if own[0] <= most]


def frontier(trials: Sequence[Trial]) -> list[Trial]:
    """The best search at each size, and the lasso wherever it beats the search, from small to large."""
    best: dict[int, Trial] = {}
    for trial in trials:
        if trial.way != LASSO and trial.loss < best.setdefault(trial.size, trial).loss:
            best[trial.size] = trial
    searched = sorted(best.values(), key=lambda trial: trial.steps)
    steps, losses = [trial.steps for trial in searched], [trial.loss for trial in searched]
    lassos = [
        trial
        for trial in trials
        if trial.way == LASSO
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
        enough = best.loss + errors_forgiven * best.error
        return next(index for index, trial in enumerate(trials) if trial.loss <= enough)
    n_cases, held_out = folds[0].rows.n_cases, folds[0].null.held_out.cases
    relief = 2 * best.loss * (1 / max(n_cases - held_out, 1) - 1 / n_cases)
    credits = [min(relief * (trial.steps - best.steps), best.error / 10) for trial in trials]
    return int(np.argmin([trial.loss - credit for trial, credit in zip(trials, credits, strict=True)]))


def search_fit(
    problem: Problem, limits: Limits, trial: Trial, digits: Vector, max_iterations: int | None
) -> Fit:
    """By way of the same sizes as the folds."""
    search = _search(problem, limits, trial.way.ridge)
    if trial.way.method == "guided":
        search.pool = _support(problem, _guide(problem, trial.size))
    for smaller in sizes(search.size, trial.size):
        search.grow(smaller)
    return search.finish(trial.size, digits, max_iterations)


def _guide(problem: Problem, size: int) -> Named:
    solver, steps, guides = (
        Newton(problem, prefers_full=True),
        [0],
        [problem.design.named(problem.null.coefficients)],
    )
    for strength in strength_grid(problem).tolist():
        fit = solver.solve(strength, PATH_TOLERANCE)
        steps.append(fit.binarsity)
        guides.append(problem.design.named(fit.point.coefficients))
        if fit.binarsity >= GUIDE_SURPLUS * size:
            break
    return guides[_guide_among(steps, size)]


def lasso_fit(problem: Problem, strength: float, most: float, max_iterations: int | None) -> Fit:
    """At this lambda, or if that has too many steps on the whole table, at the least that has not."""
    solver = Newton(problem, warm_start(problem, strength), max_iterations)
    fit, too_low = solver.solve(strength, 1e-9), strength
    while fit.binarsity > most:
        too_low = fit.strength
        fit = solver.solve(1.25 * too_low, 1e-9)
    for _ in range(_BISECTIONS):
        if fit.binarsity == most or fit.strength == too_low:
            break
        trial = solver.solve(math.sqrt(too_low * fit.strength), 1e-9)
        fit, too_low = (trial, too_low) if trial.binarsity <= most else (fit, trial.strength)
    return fit
