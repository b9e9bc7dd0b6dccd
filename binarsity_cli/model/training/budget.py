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
from binarsity_cli.model.solver.hessian import HessianCurvature
from binarsity_cli.model.solver.lasso import CheaperCurvature, ProximalNewton
from binarsity_cli.model.solver.path import (
    PATH_TOLERANCE,
    Curve,
    Pace,
    fold_threads,
    margin,
    pooled_loss,
    strength_grid,
    warm_start,
)
from binarsity_cli.model.solver.problem import Fit, Point, Problem
from binarsity_cli.model.solver.rules.block import RuleBlock
from binarsity_cli.model.solver.rules.gram import GrowingGram, GrowingHessian
from binarsity_cli.model.solver.search.limits import Limits
from binarsity_cli.model.solver.search.search import Search
from binarsity_cli.model.solver.speed import SEARCH_CELLS_WORTH_THREADS
from binarsity_cli.parallel.runner import Map

MOST_SEARCHED_STEPS = 400
GUIDE_SURPLUS = 1.5
"""The guiding lasso has this many times the search's steps."""
GUIDE_PACE = Pace(tolerance=0.12)
"""Most lambdas then take one iteration, and the held-out losses hardly change."""
_RIDGES = (4.0, 16.0, 64.0, 256.0)
_NEIGHBOURS = 1
_PATIENCE, _FEWEST_SIZES = 2, 8
"""A walk ends once so many sizes in a row gain nothing, but not among the first few, which may be noise."""
_NEGLIGIBLE_GAIN, _NEGLIGIBLE_ERRORS = 0.005, 0.1
"""Next to nothing is below this share of all that was gained, and below so many standard errors."""
_CLEARLY_WORSE = 0.5
"""In standard errors. No heavier ridge is tried after one that loses so much."""
_NEAR_BEST = 0.25
"""In standard errors. Smaller sizes than the first that is so near the best are left to the free search."""
_TOLERANCE = 1e-9
_LAMBDA_GROWTH, _BISECTIONS = 1.25, 8


@dataclass(frozen=True)
class Method:
    name: str
    """lasso, search, guided or unpenalized."""
    ridge: float = 0.0
    """What a jump weighs, in rows."""


LASSO = Method("lasso")
_FREE, _GUIDED = Method("search", _RIDGES[0]), Method("guided", _RIDGES[0])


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
    while size + (size - least) // 8 < most:
        yield size
        size += max(1, (size - least) // 3)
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
    """Both methods with the lightest ridge; then the better one with heavier ridges, until one does harm.

    The free search draws the whole curve. The others try only the sizes that might be chosen.
    """
    least = folds[0].design.binarsity(np.zeros(folds[0].design.size))
    grid = list(sizes(least, max(least, min(most, MOST_SEARCHED_STEPS))))
    is_large = folds[0].rows.n_rows * len(folds[0].rows.widths) >= SEARCH_CELLS_WORTH_THREADS
    with fold_threads(threads if is_large else 1) as each:
        walks = _Walks(folds, limits, lasso, grid, smallest_will_do, each, progress)
        free = walks.free()
        near_best = pick(free.trials, 1.0 if smallest_will_do else _NEAR_BEST, folds)
        guided = walks.guided(free.trials[near_best].size)
        trials = _better(free.trials, guided.trials)
        walk = free if min(trials, key=attrgetter("loss")).method.name == "search" else guided
        for ridge in _RIDGES[1:]:
            best, walk = min(trials, key=attrgetter("loss")), walks.with_ridge(walk, ridge)
            if walk.best.loss < best.loss:
                trials += walk.trials
            # Where a whole error is forgiven, a ridge that gains little of one cannot change the choice.
            most_lost = -_NEGLIGIBLE_ERRORS if smallest_will_do else _CLEARLY_WORSE
            if walk.best.loss >= best.loss + most_lost * margin(best.error):
                break
    return trials


@dataclass
class _Walk:
    """The trials of one method, from small to large."""

    trials: list[Trial] = field(default_factory=list)
    best_points: Sequence[Point] = ()
    """By fold."""

    @property
    def best(self) -> Trial:
        return min(self.trials, key=attrgetter("loss"))


class _Walks:
    """The folds' searches, which go through the sizes together until validation has turned."""

    def __init__(
        self,
        folds: Sequence[Problem],
        limits: Limits,
        lasso: Curve,
        grid: Sequence[int],
        smallest_will_do: bool,
        each: Map,
        progress: Progress,
    ) -> None:
        self._folds, self._lasso, self._grid = folds, lasso, grid
        self._smallest_will_do, self._each, self._progress = smallest_will_do, each, progress
        self._searches = [Search(fold, limits, _RIDGES[0]) for fold in folds]
        self._null_points = [search.point for search in self._searches]
        self._null_loss, _ = pooled_loss([point.held_out for point in self._null_points])

    def free(self) -> _Walk:
        return self._walk(_FREE, self._grid[0], _PATIENCE)

    def guided(self, smallest: int) -> _Walk:
        self._restart(self._null_points, _GUIDED.ridge)
        # Under the null model, the curvatures, the noise and the order of levels are all far off.
        self._grow(_GUIDED, (self._grid[0] + smallest) // 2)
        return self._walk(_GUIDED, smallest, _PATIENCE)

    def with_ridge(self, lighter: _Walk, ridge: float) -> _Walk:
        """From the best size of a lighter ridge, since a heavier one favours larger models."""
        self._restart(lighter.best_points, ridge)
        return self._walk(Method(lighter.best.method.name, ridge), lighter.best.size, patience=1)

    def _restart(self, points: Sequence[Point], ridge: float) -> None:
        for search, point in zip(self._searches, points, strict=True):
            search.restart(point, ridge)

    def _walk(self, method: Method, smallest: int, patience: int) -> _Walk:
        walk = _Walk()
        for position, size in enumerate(self._grid):
            if size < smallest:
                continue
            self._progress("Searching", position / len(self._grid))
            points = self._grow(method, size)
            loss, error = pooled_loss([point.held_out for point in points])
            steps = [search.size for search in self._searches]
            watched = [point.watched_scores() for point in points]
            walk.trials.append(Trial(method, size, sum(steps) / len(steps), loss, error, 0.0, watched))
            if walk.best is walk.trials[-1]:
                walk.best_points = points
            if max(steps) < size and not self._has_larger_pool(method, size):
                break  # No other step is worth its price, whatever the budget.
            if position >= _FEWEST_SIZES and self._has_stalled(walk, patience):
                break
        return walk

    def _grow(self, method: Method, size: int) -> list[Point]:
        guides = self._lasso.coefficients[_guide_among(self._lasso.binarsities, size)]
        for search, fold, guide in zip(self._searches, self._folds, guides, strict=True):
            search.pool = _support(fold, guide) if method.name == "guided" else None
        return list(self._each(methodcaller("grow", size), self._searches))

    def _has_larger_pool(self, method: Method, size: int) -> bool:
        steps = self._lasso.binarsities
        return method.name == "guided" and steps[_guide_among(steps, size)] < steps.max()

    def _has_stalled(self, walk: _Walk, patience: int) -> bool:
        """Whether the last sizes gained next to nothing, or little beside an error that will be forgiven."""
        losses = [trial.loss for trial in walk.trials]
        error = margin(walk.trials[-1].error)
        negligible = min(_NEGLIGIBLE_GAIN * (self._null_loss - min(losses)), _NEGLIGIBLE_ERRORS * error)
        enough = error / 2 if self._smallest_will_do else negligible
        return len(losses) > patience and min(losses[-patience:]) >= min(losses[:-patience]) - enough


def _better(first: Sequence[Trial], second: Sequence[Trial]) -> list[Trial]:
    """At each size, the method that is better around it. At one size alone, chance would often decide.

    The second starts at one of the first's sizes.
    """
    smaller = [trial for trial in first if trial.size < second[0].size]
    first = first[len(smaller) :]
    gaps = [one.loss - other.loss for one, other in zip(first, second, strict=False)]
    better = []
    for index in range(len(gaps)):
        gap_nearby = sum(gaps[max(index - _NEIGHBOURS, 0) : index + _NEIGHBOURS + 1])
        better.append(first[index] if gap_nearby <= 0 else second[index])
    return [*smaller, *better, *first[len(gaps) :], *second[len(gaps) :]]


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
    """By way of smaller sizes, as in the folds."""
    search = Search(problem, limits, trial.method.ridge)
    if trial.method.name == "guided":
        search.pool = _support(problem, _guide(problem, trial.size))
    for smaller in list(sizes(search.size, trial.size))[1::2]:
        search.grow(smaller)
    return search.finish(trial.size, digits, max_iterations)


def guide_solver(problem: Problem) -> ProximalNewton:
    """On a Hessian matrix, which leaves fewer stray steps. Between rules that is costly to sum afresh."""
    if problem.design.find(RuleBlock) is None:
        return ProximalNewton(problem, curvature=CheaperCurvature(problem, prefers_hessian=True))
    sample = problem.rows.sample(min(problem.speed.rule_sample, problem.rows.n_rows))
    hessian = GrowingHessian(problem, GrowingGram(problem, sample))
    return ProximalNewton(problem, curvature=HessianCurvature(hessian))


def _guide(problem: Problem, size: int) -> SparseCoefficients:
    solver = guide_solver(problem)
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
