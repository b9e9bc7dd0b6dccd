"""From training data to the final fit: what to validate, and which of the models to fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from msgspec import structs

from binarsity_cli.base.arrays import Vector
from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.binning.decimals import digits
from binarsity_cli.model.fitted.model import Validation
from binarsity_cli.model.solver.basis import Basis
from binarsity_cli.model.solver.classes.design import ClassDesign
from binarsity_cli.model.solver.design import Design, Named
from binarsity_cli.model.solver.fista.fista import Fista
from binarsity_cli.model.solver.light.learner import can_be_light
from binarsity_cli.model.solver.newton import MAX_ACTIVE, Newton
from binarsity_cli.model.solver.path import (
    MOST_STEPS,
    Curve,
    cross_validate,
    in_step,
    strength_grid,
    theory_strength,
    warm_start,
)
from binarsity_cli.model.solver.problem import Fit, Problem, Solver
from binarsity_cli.model.solver.rules.space import RuleSpace
from binarsity_cli.model.solver.search.limits import Limits
from binarsity_cli.model.training import budget, interactions
from binarsity_cli.model.training.cases import Cases
from binarsity_cli.model.training.data import Resources, TrainingData
from binarsity_cli.model.training.monotone import with_directions
from binarsity_cli.model.training.settings import FitSettings
from binarsity_cli.model.training.spikes import without_spikes
from binarsity_cli.model.training.support import bin_support

DEFAULT_CONFIDENCE = 3.0
_TOLERANCES = {"newton": 1e-9, "fista": 1e-7}
_ROWS_FOR_TWO_FOLDS = 3000
"""Rules are costly to fit, so on this many rows they are validated on two of the folds, unless told more."""
_ROWS_WORTH_THREADS = 5000
"""On fewer, searches and scans are short calls, and threads only fight over the interpreter."""
_CELLS_WORTH_THREADS = 700_000
"""The same for the folds of the lasso."""
_STEP_DEVIANCE = 4.0
"""A searched step earns its place by standing two standard errors from zero."""
_CLEAR_GAIN = 8
"""Rules must save as much as this many held-out rows' loss, which chance seldom does."""


@dataclass(frozen=True)
class Choice:
    solve: Callable[[], Fit]
    validation: Validation | None = None
    way: budget.Way = budget.LASSO
    at: Callable[[int], "Choice"] | None = None
    """Gives the choice of another point of the validation curve."""

    @property
    def loss(self) -> float:
        assert self.validation is not None
        return float(self.validation.losses[self.validation.chosen])


def choose(data: TrainingData, settings: FitSettings, resources: Resources) -> Choice:
    problem, *folds = _problems(data, settings)
    if settings.monotone == "auto":
        resources.progress("Choosing directions", 0.0)
        with in_step(resources.threads) as each:
            problem, *folds = each(with_directions, [problem, *folds])
    if (settings.searches or data.scope.depth > 1) and data.rows.n_rows < _ROWS_WORTH_THREADS:
        resources = replace(resources, threads=1)
    chooser = _Chooser(data, settings, resources, problem, folds)
    return chooser.additive() if data.scope.depth == 1 else chooser.with_rules()


def _problems(data: TrainingData, settings: FitSettings) -> list[Problem]:
    """For the whole table, and then for each fold."""
    family, problems = data.family, list[Problem]()
    steps = Basis(data.layouts, settings.chosen_penalty)
    for rows, fold in [(data.rows, None), *data.held_out]:
        # A design that reads no target serves every fold.
        if not problems or (settings.needs_support and (family.has_events or settings.splits)):
            supported = steps
            if settings.needs_support:
                support = bin_support(data.layouts, rows, family, fold, not settings.searches, data.row_worth)
                supported = steps.resting_on(support)
            design = Design(supported)
            design = ClassDesign(design, family.n_scores) if family.has_classes else design
        problems.append(Problem(rows, design, family, fold))
    return problems


@dataclass(frozen=True)
class _Chooser:
    data: TrainingData
    settings: FitSettings
    resources: Resources
    problem: Problem
    folds: Sequence[Problem]

    def additive(self) -> Choice:
        if self.settings.searches:
            return self._within_budget()
        if not self.folds:
            return Choice(partial(self._solve, self._given_strength(), {}))
        curve = self._lasso()
        if 0 < self._chosen(curve) == len(curve.losses) - 1:
            self.resources.note(
                "the validation loss was still falling at the smallest lambda tried (see --lambda)."
            )
        return self._on_curve(curve, _Chooser._solve)

    def with_rules(self) -> Choice:
        """The additive model, unless rules are clearly better on the same folds."""
        settings, rows = self.settings, self.problem.rows
        if not self.folds:
            if settings.searches:
                return self._pooled()._within_budget()
            return Choice(partial(self._solve_with_rules, self._given_strength(), {}, None))
        is_free = self.data.encoding.folds is not None and settings.folds is None and not settings.searches
        few = replace(self, folds=self.folds[:2]) if is_free and rows.n_rows >= _ROWS_FOR_TWO_FOLDS else self
        plain, ruled = (
            (few._within_budget(), few._pooled()._within_budget()) if settings.searches else few._paths()
        )
        held_out = sum(fold.null.held_out.cases for fold in few.folds)
        compared = {"additive_loss": plain.loss, "rules_loss": ruled.loss, "compared_on": len(few.folds)}
        if ruled.loss < plain.loss - min(plain.loss, self.data.family.typical_loss) * _CLEAR_GAIN / held_out:
            chosen = ruled
        else:
            chosen = plain if len(few.folds) == len(self.folds) else self.additive()
        assert chosen.validation is not None
        return replace(chosen, validation=structs.replace(chosen.validation, **compared))

    def _paths(self) -> tuple[Choice, Choice]:
        curve, advance = self._lasso(), partial(self.resources.progress, "Finding rules")
        plain = self._on_curve(curve, _Chooser._solve)
        if (steps := curve.binarsities[curve.best]) > MOST_STEPS:
            self.resources.warn(
                f"no rules were tried: the additive model has about {steps:,.0f} steps, and "
                f"rules need one of at most {MOST_STEPS:,}. "
                "Set --max-steps, or exclude the columns with very many levels."
            )
            return plain, plain
        path = interactions.rule_path(self.folds, curve, self.data.scope, self.resources.threads, advance)
        return plain, self._on_curve(
            path[0], partial(_Chooser._solve_with_rules, scores=path[1])
        ) if path else plain

    def _pooled(self) -> "_Chooser":
        self.resources.progress("Finding rules", 0.0)
        pool = partial(
            interactions.with_rule_pool, scope=self.data.scope, limits=self._limits, most_steps=self._most
        )
        with in_step(self.resources.threads) as each:
            problem, *folds = each(pool, [self.problem, *self.folds])
        return replace(self, problem=problem, folds=folds)

    @property
    def _limits(self) -> Limits:
        settings = self.settings
        return Limits(
            settings.max_bins,
            settings.min_share or 0.0,
            settings.min_events or 0.0,
            min_cases=self.data.least_cases,
            min_deviance=_STEP_DEVIANCE if settings.validates else 0.0,
        )

    @property
    def _most(self) -> int:
        return MAX_ACTIVE if isinstance(most := self.settings.max_steps, str | None) else most

    def _within_budget(self) -> Choice:
        settings, limits, most, resources = self.settings, self._limits, self._most, self.resources
        if not self.folds:
            return self._of_trial(budget.Trial(budget.Way("search"), min(most, budget.MOST_SEARCHED_STEPS)))
        lasso = self._lasso(budget.GUIDE_SURPLUS * most)
        smallest = settings.max_steps == "cv" or settings.strength == "cv-1se"
        trials = budget.search_trials(
            self.folds, lasso, limits, most, smallest, resources.threads, resources.progress
        )
        # The lasso can neither heed a limit on bins nor be made to keep a penalised cut.
        if not (limits or any(layout.forced and layout.penalised for layout in self.data.layouts)):
            trials += budget.lasso_trials(lasso, most)
        trials = budget.frontier(trials)
        index = budget.pick(trials, 1.0 if smallest else 0.1 * (settings.max_steps is None), self.folds)
        curves = np.array([(own.strength, own.loss, own.error, own.steps) for own in trials]).T
        return self._validated(curves, index, lambda at: self._of_trial(trials[at]))

    def _of_trial(self, trial: budget.Trial) -> Choice:
        iterations = self.settings.max_iterations
        if trial.way == budget.LASSO:
            return Choice(partial(budget.lasso_fit, self.problem, trial.strength, self._most, iterations))
        solve = partial(budget.search_fit, self.problem, self._limits, trial, self._digits(), iterations)
        return Choice(solve, way=trial.way)

    def _digits(self) -> Vector:
        """Of the cut below each bin; zero where there is no number to round."""
        found = [0.0]
        for column in self.data.encoding.columns:
            bins = column.bins
            cuts = bins.cuts.tolist() if isinstance(bins, Intervals) and column.spec.kind == "number" else []
            found += [0.0, *map(digits, cuts), *[0.0] * (bins.size - 1 - len(cuts))]
        return self.problem.design.single.widened(np.array(found))

    def _given_strength(self) -> float:
        settings = self.settings
        if settings.strength != "theory":
            return float(settings.strength)
        confidence = settings.confidence or DEFAULT_CONFIDENCE
        return theory_strength(self.problem.total_weight, self.data.n_bins, confidence, settings.sigma)

    def _lasso(self, most_steps: float = np.inf) -> Curve:
        # Without a ball both solvers solve one problem, so the faster one ranks the lambdas.
        radius, advance = self.settings.radius, partial(self.resources.progress, "Choosing lambda")
        solvers: list[Solver] = [
            Newton(fold, prefers_full=self.settings.searches) if radius is None else Fista(fold, radius)
            for fold in self.folds
        ]
        grid = strength_grid(self.problem)
        if not len(grid):  # Nothing beats a constant, so the folds are held to one too.
            grid = np.array([max(fold.signal for fold in self.folds)])
        # A search goes on from the lasso with a full Hessian, which has no room for many levels.
        levels_count = self.settings.searches or not can_be_light(self.problem.design)
        kept = np.inf if self.settings.searches or self.data.scope.depth > 1 else 1
        is_large = self.data.rows.n_rows * len(self.data.layouts) >= _CELLS_WORTH_THREADS
        threads = self.resources.threads if is_large or self.data.family.has_classes else 1
        return cross_validate(
            solvers, grid, threads, advance, most_steps, levels_count=levels_count, kept_folds=kept
        )

    def _chosen(self, curve: Curve) -> int:
        return curve.best if self.settings.strength == "cv" else curve.one_standard_error

    def _on_curve(self, curve: Curve, solve: Callable[["_Chooser", float, Named], Fit]) -> Choice:
        def at(index: int) -> Choice:
            return Choice(
                partial(self._unspiked, solve, float(curve.strengths[index]), curve.coefficients[index][0])
            )

        curves = np.array([curve.strengths, curve.losses, curve.errors, curve.binarsities])
        return self._validated(curves, self._chosen(curve), at)

    def _unspiked(
        self, solve: Callable[["_Chooser", float, Named], Fit], strength: float, start: Named
    ) -> Fit:
        problem, fit = self.problem, solve(self, strength, start)
        while fit.certificate.holds and (steps := without_spikes(problem.design.single.steps, fit)):
            problem = problem.on(problem.design.around(Design(steps)))
            fit = solve(
                replace(self, problem=problem), strength, fit.point.design.named(fit.point.coefficients)
            )
        return fit

    def _validated(self, curves: np.ndarray, chosen: int, at: Callable[[int], Choice]) -> Choice:
        plan, (strengths, losses, errors, steps) = self.data.encoding.folds, curves
        count, one_split = (plan.count, plan.one_split) if plan else (len(self.folds), False)
        cases = self.data.encoding.cases if plan else Cases()
        held_out = len(self.folds) if 1 < len(self.folds) < count else None
        validation = Validation(
            count,
            one_split,
            cases.group.name if cases.group else None,
            strengths,
            losses,
            errors,
            steps,
            chosen,
            held_out,
            grouped_by=tuple(spec.name for spec in cases.subjects),
            equal_rows_together=bool(cases.repeats and not (cases.group or cases.subjects)),
        )
        return replace(at(chosen), validation=validation, at=at)

    def _solve(self, strength: float, start: Named) -> Fit:
        problem, settings, tolerance = self.problem, self.settings, _TOLERANCES[self.settings.solver]
        if settings.solver == "fista":
            return Fista(problem, settings.radius, settings.max_iterations).solve(strength, tolerance)
        if not problem.design.by_step(coefficients := problem.design.placed(start))[1:].any():
            coefficients = warm_start(problem, strength)
        return Newton(problem, coefficients, settings.max_iterations).solve(strength, tolerance)

    def _solve_with_rules(self, strength: float, start: Named, scores: Vector | None) -> Fit:
        start = start or self.problem.design.named(warm_start(self.problem, strength))
        space = RuleSpace(self.problem, self.data.scope, Limits())
        return interactions.rule_fit(space, strength, start, scores, self.settings.max_iterations)
