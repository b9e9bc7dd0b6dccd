"""From a problem to its final fit: lambda by the chosen rule, then the chosen solver."""

from collections.abc import Sequence

import numpy as np

from binarsity_cli.base.notices import Progress
from binarsity_cli.model.fitted.model import Validation
from binarsity_cli.model.solver.fista.fista import Fista
from binarsity_cli.model.solver.newton import Newton
from binarsity_cli.model.solver.path import cross_validate, strength_grid, theory_strength, warm_start
from binarsity_cli.model.solver.problem import Fit, Problem, Solver
from binarsity_cli.model.training.folds import Folds
from binarsity_cli.model.training.settings import FitSettings

DEFAULT_CONFIDENCE = 3.0
_TOLERANCES = {"newton": 1e-9, "fista": 1e-7}


def tune_and_solve(
    problem: Problem,
    parts: Sequence[Problem],
    settings: FitSettings,
    folds: Folds | None,
    n_bins: int,
    threads: int,
    progress: Progress,
) -> tuple[Fit, Validation | None]:
    """`parts` are the problems that validate: one for each fold or split. `n_bins` is the theorems' d."""
    validation = start = None
    if parts:
        # Without a ball both solvers solve one problem, so the faster one ranks the lambdas.
        solvers: list[Solver] = [
            Newton(part) if settings.radius is None else Fista(part, settings.radius) for part in parts
        ]
        grid = strength_grid(problem)
        if not len(grid):  # Nothing beats a constant, so the folds are held to one too.
            grid = np.array([max(part.signal for part in parts)])
        curve = cross_validate(solvers, grid, threads, lambda done: progress("Choosing lambda", done))
        del solvers
        chosen = curve.best if settings.strength == "cv" else curve.one_standard_error
        strength, start = float(curve.strengths[chosen]), curve.starts[chosen]
        measures = curve.strengths, curve.losses, curve.errors, curve.binarsities
        scheme = (folds.count, folds.one_split, folds.group) if folds else (len(parts), False, None)
        validation = Validation(*scheme, *measures, chosen)
    elif settings.strength == "theory":
        confidence = settings.confidence or DEFAULT_CONFIDENCE
        strength = theory_strength(problem.total_weight, n_bins, confidence, settings.sigma)
    else:
        strength = float(settings.strength)
    progress("Fitting", 0.0)
    tolerance = _TOLERANCES[settings.solver]
    if settings.solver == "fista":
        return Fista(problem, settings.radius, settings.max_iterations).solve(strength, tolerance), validation
    if start is None or not start[1:].any():
        start = warm_start(problem, strength)
    return Newton(problem, start, settings.max_iterations).solve(strength, tolerance), validation
