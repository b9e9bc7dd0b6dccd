"""From training data to the final fit: lambda by the chosen rule, then the chosen solver."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.model.fitted.model import Validation
from binarsity_cli.model.solver.basis import Basis
from binarsity_cli.model.solver.design import Design
from binarsity_cli.model.solver.fista.fista import Fista
from binarsity_cli.model.solver.newton import Newton
from binarsity_cli.model.solver.path import Curve, cross_validate, strength_grid, theory_strength, warm_start
from binarsity_cli.model.solver.problem import Fit, Problem, Solver
from binarsity_cli.model.training.data import Resources, TrainingData
from binarsity_cli.model.training.settings import FitSettings

DEFAULT_CONFIDENCE = 3.0
_TOLERANCES = {"newton": 1e-9, "fista": 1e-7}


@dataclass(frozen=True)
class Choice:
    fit: Fit
    validation: Validation | None = None


def choose(data: TrainingData, settings: FitSettings, resources: Resources) -> Choice:
    steps = Basis(data.layouts, settings.chosen_penalty)  # It uses no target, so the folds' designs share it.
    problem, *folds = (
        Problem(rows, Design(steps), data.family, fold) for rows, fold in [(data.rows, None), *data.held_out]
    )
    validation = start = None
    if folds:
        curve = _validate(problem, folds, settings, resources)
        chosen = curve.best if settings.strength == "cv" else curve.one_standard_error
        if 0 < chosen == len(curve.losses) - 1:
            resources.note(
                "the validation loss was still falling at the smallest lambda tried (see --lambda)."
            )
        strength, start = float(curve.strengths[chosen]), problem.design.placed(curve.starts[chosen])
        plan = data.encoding.folds
        scheme = (plan.count, plan.one_split, plan.group) if plan else (len(folds), False, None)
        validation = Validation(
            *scheme, curve.strengths, curve.losses, curve.errors, curve.binarsities, chosen
        )
    elif settings.strength == "theory":
        confidence = settings.confidence or DEFAULT_CONFIDENCE
        strength = theory_strength(problem.total_weight, data.n_bins, confidence, settings.sigma)
    else:
        strength = float(settings.strength)
    resources.progress("Fitting", 0.0)
    return Choice(_solve(problem, strength, start, settings), validation)


def _validate(
    problem: Problem, folds: Sequence[Problem], settings: FitSettings, resources: Resources
) -> Curve:
    # Without a ball both solvers solve one problem, so the faster one ranks the lambdas.
    solvers: list[Solver] = [
        Newton(fold) if settings.radius is None else Fista(fold, settings.radius) for fold in folds
    ]
    grid = strength_grid(problem)
    if not len(grid):  # Nothing beats a constant, so the folds are held to one too.
        grid = np.array([max(fold.signal for fold in folds)])
    return cross_validate(solvers, grid, resources.threads, partial(resources.progress, "Choosing lambda"))


def _solve(problem: Problem, strength: float, start: Vector | None, settings: FitSettings) -> Fit:
    tolerance = _TOLERANCES[settings.solver]
    if settings.solver == "fista":
        return Fista(problem, settings.radius, settings.max_iterations).solve(strength, tolerance)
    if start is None or not start[1:].any():
        start = warm_start(problem, strength)
    return Newton(problem, start, settings.max_iterations).solve(strength, tolerance)
