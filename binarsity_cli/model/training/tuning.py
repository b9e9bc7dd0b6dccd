"""From training data to the final fit: lambda by the chosen rule, then the chosen solver."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.binning.decimals import digits
from binarsity_cli.model.fitted.model import Validation
from binarsity_cli.model.solver.basis import Basis
from binarsity_cli.model.solver.design import Design
from binarsity_cli.model.solver.fista.fista import Fista
from binarsity_cli.model.solver.newton import MAX_ACTIVE, Newton
from binarsity_cli.model.solver.path import (
    Curve,
    cross_validate,
    in_step,
    strength_grid,
    theory_strength,
    warm_start,
)
from binarsity_cli.model.solver.problem import Fit, Problem, Solver
from binarsity_cli.model.training import budget
from binarsity_cli.model.training.data import Resources, TrainingData
from binarsity_cli.model.training.monotone import with_directions
from binarsity_cli.model.training.settings import FitSettings

DEFAULT_CONFIDENCE = 3.0
_TOLERANCES = {"newton": 1e-9, "fista": 1e-7}


@dataclass(frozen=True)
class Choice:
    fit: Fit
    validation: Validation | None = None
    way: budget.Way = budget.LASSO


def choose(data: TrainingData, settings: FitSettings, resources: Resources) -> Choice:
    steps = Basis(data.layouts, settings.chosen_penalty)  # It uses no target, so the folds may share it.
    problem, *folds = (
        Problem(rows, Design(steps), data.family, fold) for rows, fold in [(data.rows, None), *data.held_out]
    )
    if settings.monotone == "auto":
        resources.progress("Choosing directions", 0.0)
        with in_step(resources.threads) as each:
            problem, *folds = each(with_directions, [problem, *folds])
    return (_within_budget if settings.searches else _by_lambda)(data, problem, folds, settings, resources)


def _by_lambda(
    data: TrainingData,
    problem: Problem,
    folds: Sequence[Problem],
    settings: FitSettings,
    resources: Resources,
) -> Choice:
    validation = start = None
    if folds:
        curve = _validate(problem, folds, settings, resources)
        chosen = curve.best if settings.strength == "cv" else curve.one_standard_error
        if 0 < chosen == len(curve.losses) - 1:
            resources.note(
                "the validation loss was still falling at the smallest lambda tried (see --lambda)."
            )
        strength, start = float(curve.strengths[chosen]), problem.design.placed(curve.coefficients[chosen][0])
        validation = Validation(
            *data.scheme, curve.strengths, curve.losses, curve.errors, curve.binarsities, chosen
        )
    elif settings.strength == "theory":
        confidence = settings.confidence or DEFAULT_CONFIDENCE
        strength = theory_strength(problem.total_weight, data.n_bins, confidence, settings.sigma)
    else:
        strength = float(settings.strength)
    resources.progress("Fitting", 0.0)
    return Choice(_solve(problem, strength, start, settings), validation)


def _within_budget(
    data: TrainingData,
    problem: Problem,
    folds: Sequence[Problem],
    settings: FitSettings,
    resources: Resources,
) -> Choice:
    limits = budget.Limits(settings.max_bins, settings.min_share or 0.0, settings.min_events or 0.0)
    most = MAX_ACTIVE if isinstance(settings.max_steps, str | None) else settings.max_steps
    validation, chosen = None, budget.Trial(budget.Way("search"), min(most, budget.MOST_SEARCHED_STEPS))
    if folds:
        lasso = _validate(problem, folds, settings, resources, budget.GUIDE_SURPLUS * most)
        smallest = settings.max_steps == "cv" or settings.strength == "cv-1se"
        trials = budget.search_trials(
            folds, lasso, limits, most, smallest, resources.threads, resources.progress
        )
        # The lasso can neither heed a limit on bins nor be made to keep a penalised cut.
        if not (limits or any(layout.forced and layout.penalised for layout in data.layouts)):
            trials += budget.lasso_trials(lasso, most)
        trials = budget.frontier(trials)
        index = budget.pick(trials, smallest)
        strengths, losses, errors, steps = np.array(
            [(own.strength, own.loss, own.error, own.steps) for own in trials]
        ).T
        validation, chosen = Validation(*data.scheme, strengths, losses, errors, steps, index), trials[index]
    resources.progress("Fitting", 0.0)
    if chosen.way == budget.LASSO:
        return Choice(budget.lasso_fit(problem, chosen.strength, most, settings.max_iterations), validation)
    fit = budget.search_fit(problem, limits, chosen, _digits(data))
    return Choice(fit, validation, chosen.way)


def _digits(data: TrainingData) -> Vector:
    """Of the cut below each bin; zero where there is no number to round."""
    found = [0.0]
    for column in data.encoding.columns:
        bins = column.bins
        cuts = bins.cuts.tolist() if isinstance(bins, Intervals) and column.spec.kind == "number" else []
        found += [0.0, *map(digits, cuts), *[0.0] * (bins.size - 1 - len(cuts))]
    return np.array(found)


def _validate(
    problem: Problem,
    folds: Sequence[Problem],
    settings: FitSettings,
    resources: Resources,
    most_steps: float = np.inf,
) -> Curve:
    # Without a ball both solvers solve one problem, so the faster one ranks the lambdas.
    solvers: list[Solver] = [
        Newton(fold) if settings.radius is None else Fista(fold, settings.radius) for fold in folds
    ]
    grid = strength_grid(problem)
    if not len(grid):  # Nothing beats a constant, so the folds are held to one too.
        grid = np.array([max(fold.signal for fold in folds)])
    return cross_validate(
        solvers, grid, resources.threads, partial(resources.progress, "Choosing lambda"), most_steps
    )


def _solve(problem: Problem, strength: float, start: Vector | None, settings: FitSettings) -> Fit:
    tolerance = _TOLERANCES[settings.solver]
    if settings.solver == "fista":
        return Fista(problem, settings.radius, settings.max_iterations).solve(strength, tolerance)
    if start is None or not start[1:].any():
        start = warm_start(problem, strength)
    return Newton(problem, start, settings.max_iterations).solve(strength, tolerance)
