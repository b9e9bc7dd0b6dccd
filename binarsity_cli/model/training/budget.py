"""The best model within a budget. Cross-validation chooses its size, its method and how much it is shrunk.

The lasso is a poor way to a small model: it spends steps on the neighbours of one cut, and shrinks them all.
A free search is best where the signal is strong, and chases noise where it is weak. Between them stands a
guided search, which picks from the steps of a somewhat larger lasso.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import attrgetter

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.base.notices import Progress
from binarsity_cli.model.solver.lasso import ProximalNewton
from binarsity_cli.model.solver.path import Curve, fold_threads, margin, warm_start
from binarsity_cli.model.solver.problem import Fit, Problem
from binarsity_cli.model.solver.search.limits import Limits
from binarsity_cli.model.solver.search.search import Search
from binarsity_cli.model.solver.speed import SEARCH_CELLS_WORTH_THREADS
from binarsity_cli.model.training.guide import guide_for, pool_of
from binarsity_cli.model.training.walks import NEGLIGIBLE_ERRORS, RIDGES, Method, Trial, Walk, Walks, sizes

MOST_SEARCHED_STEPS = 400
LASSO = Method("lasso")
_NEIGHBOURS = 1
_LIGHTEST_RIDGE = 0.002
"""As a share of the cases. A lighter ridge does much the same as the first, and is not tried."""
_CLEARLY_WORSE = 0.5
"""In standard errors. No heavier ridge is tried after one that loses so much."""
_NEAR_BEST = 0.25
"""In standard errors. Smaller sizes than the first that is so near the best are left to the free search."""
_CLEARLY_BETTER, _FOLDS_FOR_WEAK_STEPS = 1.5, 4
"""Weak steps must gain so many standard errors of the folds' differences, which takes so many folds."""
_TOLERANCE = 1e-9
_LAMBDA_GROWTH, _BISECTIONS = 1.25, 8


def budget_trials(
    folds: Sequence[Problem],
    lasso_curve: Callable[[float], Curve],
    limits: Limits,
    most: int,
    smallest_will_do: bool,
    threads: int,
    progress: Progress,
) -> list[Trial]:
    """Both searches, then the better one with heavier ridges and with weak steps, and then the lasso.

    The free search draws the whole curve. The others try only the sizes that might be chosen.
    """
    least = folds[0].design.binarsity(np.zeros(folds[0].design.size))
    grid = list(sizes(least, max(least, min(most, MOST_SEARCHED_STEPS))))
    is_large = folds[0].rows.n_rows * len(folds[0].rows.widths) >= SEARCH_CELLS_WORTH_THREADS
    with fold_threads(threads if is_large else 1) as each:
        walks = Walks(folds, limits, lasso_curve, grid, smallest_will_do, each, progress)
        free = walks.free()
        near_best = pick(free.trials, 1.0 if smallest_will_do else _NEAR_BEST, folds)
        guided = walks.guided(free.trials[near_best].size)
        trials = _better(free.trials, guided.trials)
        winner = walk = free if min(trials, key=attrgetter("loss")).method.name == "search" else guided
        lightest = min(_LIGHTEST_RIDGE * folds[0].n_cases, RIDGES[-1])
        heavier_ridges = [ridge for ridge in RIDGES[1:] if ridge >= lightest]
        for ridge in heavier_ridges:
            to_beat = min(trials, key=attrgetter("loss"))
            walk = walks.go_on(walk, replace(walk.best.method, ridge=ridge))
            if walk.best.loss < to_beat.loss:
                winner, trials = walk, trials + walk.trials
            # Where a whole error is forgiven, a ridge that gains little of one cannot change the choice.
            most_lost = -NEGLIGIBLE_ERRORS if smallest_will_do else _CLEARLY_WORSE
            if walk.best.loss >= to_beat.loss + most_lost * margin(to_beat.error):
                break
        has_room = winner.best.steps + 1 < most  # For more than one further step.
        if has_room and len(folds) >= _FOLDS_FOR_WEAK_STEPS and not smallest_will_do:
            weak = walks.go_on(winner, replace(winner.best.method, takes_weak_steps=True))
            if _is_clearly_better(weak, winner):
                trials += weak.trials

    # The lasso can neither heed a limit on bins nor be made to keep a penalised cut.
    must_keep_cuts = any(layout.forced and layout.penalised for layout in folds[0].basis.columns)
    if not (limits.are_set_by_user or must_keep_cuts):
        trials += _lasso_trials(lasso_curve(most), most)
    return trials


def _is_clearly_better(walk: Walk, other: Walk) -> bool:
    pairs = zip(walk.best_points, other.best_points, strict=True)
    gains = np.array([theirs.held_out.mean - ours.held_out.mean for ours, theirs in pairs])
    gains /= np.abs(gains).max() or 1.0  # Their squares might overflow.
    return bool(gains.mean() > _CLEARLY_BETTER * gains.std(ddof=1) / math.sqrt(len(gains)))


def _better(first: Sequence[Trial], second: Sequence[Trial]) -> list[Trial]:
    """At each size that both tried, the method that is better around it, lest chance decide."""
    of_second = {trial.size: trial for trial in second}
    pairs = [(trial, of_second[trial.size]) for trial in first if trial.size in of_second]
    by_size = {trial.size: trial for trial in first} | of_second
    gaps = [one.loss - other.loss for one, other in pairs]
    for index, (one, _) in enumerate(pairs):
        if sum(gaps[max(index - _NEIGHBOURS, 0) : index + _NEIGHBOURS + 1]) <= 0:
            by_size[one.size] = one
    return list(by_size.values())


def _lasso_trials(lasso: Curve, most: int) -> list[Trial]:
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
    search = Search(problem, trial.method.adjusted(limits), trial.method.ridge)
    if trial.method.name == "guided":
        search.pool = pool_of(problem, guide_for(problem, trial.size))
    for smaller in list(sizes(search.size, trial.size))[1::2]:
        search.grow(smaller)
    return search.finish(trial.size, digits, max_iterations)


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
