"""From training data to the final fit: what to validate, and which of the models to fit.

Four kinds of fit end here: the lasso, the lasso with rules (`interactions`), and either within a budget or
limits (`budget`). Each is tried on the folds if there are any, and gives a `Choice` for the whole table.

A `Choice` holds the final fit as a function, not yet run, since most choices are dropped: the additive model
is compared with that with rules first, and `separation` may go back to a smaller model on the same curve.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from msgspec import structs

from binarsity_cli.base.arrays import Vector
from binarsity_cli.base.notices import ignore
from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.binning.decimals import digits
from binarsity_cli.model.fitted.model import Validation
from binarsity_cli.model.fitted.residuals import Residuals
from binarsity_cli.model.solver.basis import Basis
from binarsity_cli.model.solver.classes.design import design_for
from binarsity_cli.model.solver.design import Design, SparseCoefficients
from binarsity_cli.model.solver.fista.fista import Fista
from binarsity_cli.model.solver.hessian import MAX_ACTIVE
from binarsity_cli.model.solver.lasso import ProximalNewton
from binarsity_cli.model.solver.path import (
    MOST_STEPS,
    STEADY,
    Curve,
    Pace,
    ValidatedPath,
    fold_threads,
    pace_with_ramps,
    strength_grid,
    theory_strength,
    warm_start,
)
from binarsity_cli.model.solver.problem import Fit, Problem, Solver
from binarsity_cli.model.solver.quasi_newton.curvature import suits_quasi_newton
from binarsity_cli.model.solver.ramps import Ramps
from binarsity_cli.model.solver.rules.space import RuleSpace
from binarsity_cli.model.solver.search.limits import Limits
from binarsity_cli.model.solver.speed import LASSO_CELLS_WORTH_THREADS, ROWS_WORTH_THREADS
from binarsity_cli.model.training import budget, interactions
from binarsity_cli.model.training.cases import Cases
from binarsity_cli.model.training.data import Resources, TrainingData
from binarsity_cli.model.training.guide import GUIDE_TOLERANCE, guide_solver
from binarsity_cli.model.training.monotone import with_directions
from binarsity_cli.model.training.residuals import has_residuals, held_out_samples, tabulate
from binarsity_cli.model.training.settings import FitSettings
from binarsity_cli.model.training.spikes import without_spikes
from binarsity_cli.model.training.support import bin_support
from binarsity_cli.model.training.walks import STEP_DEVIANCE, Method, Trial

DEFAULT_CONFIDENCE = 3.0
_TOLERANCES = {"newton": 1e-9, "fista": 1e-7}
_NEAR_TIE = 0.1
"""In standard errors. Under limits alone, the smallest model that is so near the best wins."""
_CLEAR_GAIN = 8
"""Rules must save as much as this many held-out rows' loss, which chance seldom does."""

_LassoFit = Callable[[Problem, float, SparseCoefficients], Fit]
"""Makes a final fit, with or without rules, from a problem, a lambda and a start (which may be empty)."""


@dataclass(frozen=True)
class Choice:
    """A model to fit on the whole table, and the validation that chose it."""

    solve: Callable[[], Fit]
    """Makes the final fit."""
    validation: Validation | None = None
    method: Method = budget.LASSO
    alternative: Callable[[int], "Choice"] | None = None
    """Given an index into the validation curve, the choice of that model instead."""
    residuals: Callable[[], Residuals | None] = lambda: None
    """Tabulates those of the held-out rows."""

    @property
    def loss(self) -> float:
        assert self.validation is not None
        return float(self.validation.losses[self.validation.chosen])


def choose(data: TrainingData, settings: FitSettings, resources: Resources) -> Choice:
    problem, *folds = _problems(data, settings, resources)
    if settings.monotone == "auto":
        resources.progress("Choosing directions", 0.0)
        with fold_threads(resources.threads) as each:
            problem, *folds = each(with_directions, [problem, *folds])
    if (settings.searches or data.scope.depth > 1) and data.rows.n_rows < ROWS_WORTH_THREADS:
        resources = replace(resources, threads=1)
    chooser = _Chooser(data, settings, resources, problem, folds)
    return chooser.additive() if data.scope.depth == 1 else chooser.with_rules()


def _problems(data: TrainingData, settings: FitSettings, resources: Resources) -> list[Problem]:
    """For the whole table, and then for each fold."""
    family, problems = data.family, list[Problem]()
    steps = Basis(data.layouts, settings.chosen_penalty)
    ramps = [Ramps(steps)] if Ramps.any_in(data.layouts) else []
    in_time, names = data.encoding.time_folds, [column.name for column in data.encoding.columns]
    samples = iter(held_out_samples(data.held_out) if has_residuals(family) else ())
    for rows, fold in [(data.rows, None), *data.held_out]:
        if fold is not None and in_time is not None and in_time.column.name in names and ramps:
            steps = Basis(in_time.layouts_of(fold, names, data.layouts), settings.chosen_penalty)
            ramps = [Ramps(steps)]
        # A design that reads no target serves every fold.
        if not problems or in_time or (settings.needs_support and (family.has_events or settings.splits)):
            supported = steps
            if settings.needs_support:
                support = bin_support(data.layouts, rows, family, fold, not settings.searches, data.row_worth)
                supported = steps.with_support(support)
            design = design_for(Design(supported, *ramps), family.n_scores)
        watched = None if fold is None else next(samples, None)
        problems.append(Problem(rows, design, family, fold, resources.speed, watched))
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
            return Choice(partial(self._solve, self.problem, self._given_strength(), SparseCoefficients()))
        curve = self._lasso_path().curve()
        # Under cv-1se a larger lambda may be chosen while the loss falls, and then the grid did not bind.
        if 0 < self._chosen(curve) == len(curve.losses) - 1:
            self.resources.note(
                "the validation loss was still falling at the smallest lambda tried (see --lambda)."
            )
        return self._on_curve(curve, self._solve)

    def with_rules(self) -> Choice:
        """The additive model, unless rules are clearly better on the same folds."""
        settings = self.settings
        if not self.folds:
            if settings.searches:
                return self._with_rule_pools()._within_budget()
            strength = self._given_strength()
            return Choice(partial(self._solve_with_rules, self.problem, strength, SparseCoefficients()))
        # Two folds can rank models, but give too rough a standard error to choose a budget by.
        needs_errors = settings.searches and settings.wants_smallest
        may_use_fewer = not settings.splits and settings.folds is None and not needs_errors
        comparer = self  # The same chooser, perhaps on fewer folds, since rules are costly to fit.
        if may_use_fewer and self.problem.is_long:
            comparer = replace(self, folds=self.folds[:2])
        if settings.searches:
            additive, with_rules = comparer._within_budget(), comparer._with_rule_pools()._within_budget()
        else:
            additive, with_rules = comparer._paths()

        compared = {
            "additive_loss": additive.loss,
            "rules_loss": with_rules.loss,
            "compared_on": len(comparer.folds),
        }
        held_out_cases = sum(fold.null.held_out.cases for fold in comparer.folds)
        clear_gain = min(additive.loss, self.data.family.typical_loss) * _CLEAR_GAIN / held_out_cases
        if with_rules.loss < additive.loss - clear_gain:
            chosen = with_rules
        else:
            chosen = additive if len(comparer.folds) == len(self.folds) else self.additive()
        assert chosen.validation is not None
        return replace(chosen, validation=structs.replace(chosen.validation, **compared))

    def _paths(self) -> tuple[Choice, Choice]:
        """The best lasso without rules, and the best with them."""
        curve, advance = self._lasso_path().curve(), partial(self.resources.progress, "Finding rules")
        additive = self._on_curve(curve, self._solve)
        steps = curve.binarsities[curve.best]
        if steps > MOST_STEPS:
            self.resources.warn(
                f"no rules were tried: the additive model has about {steps:,.0f} steps, and "
                f"rules need one of at most {MOST_STEPS:,}. "
                "Set --max-steps, or exclude the columns with very many levels."
            )
            return additive, additive
        path = interactions.rule_path(self.folds, curve, self.data.scope, self.resources.threads, advance)
        if path is None:
            return additive, additive
        rule_curve, entry_lambdas = path
        return additive, self._on_curve(
            rule_curve, partial(self._solve_with_rules, entry_lambdas=entry_lambdas)
        )

    def _with_rule_pools(self) -> "_Chooser":
        self.resources.progress("Finding rules", 0.0)
        pool = partial(
            interactions.with_rule_pool,
            scope=self.data.scope,
            limits=self._limits,
            most_steps=self._most_steps,
        )
        with fold_threads(self.resources.threads) as each:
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
            min_deviance=STEP_DEVIANCE if settings.validates else 0.0,
        )

    @property
    def _most_steps(self) -> int:
        max_steps = self.settings.max_steps
        return MAX_ACTIVE if isinstance(max_steps, str | None) else max_steps

    def _within_budget(self) -> Choice:
        """The best model that keeps to the budget of steps and to the limits on bins.

        The candidates, or trials, are searches of each size, and the lasso at each lambda that keeps to the
        budget. Without folds there is nothing to compare, and one search gets the whole budget.
        """
        settings, limits, most_steps = self.settings, self._limits, self._most_steps
        if not self.folds:
            size = min(most_steps, budget.MOST_SEARCHED_STEPS)
            return self._of_trial(Trial(Method("search"), size))

        threads, progress = self.resources.threads, self.resources.progress
        trials = budget.budget_trials(
            self.folds,
            self._lasso_path().curve,
            limits,
            most_steps,
            settings.wants_smallest,
            threads,
            progress,
        )
        trials = budget.frontier(trials)

        # A smaller model wins if its loss is within this many standard errors of the best.
        errors_forgiven = 0.0
        if settings.wants_smallest:
            errors_forgiven = 1.0
        elif settings.max_steps is None:
            errors_forgiven = _NEAR_TIE
        chosen = budget.pick(trials, errors_forgiven, self.folds)

        def choice_at(index: int) -> Choice:
            return self._with_residuals(self._of_trial(trials[index]), trials[index].watched_scores)

        curves = np.array([(trial.strength, trial.loss, trial.error, trial.steps) for trial in trials]).T
        return self._validated(curves, chosen, choice_at)

    def _of_trial(self, trial: Trial) -> Choice:
        iterations = self.settings.max_iterations
        if trial.method == budget.LASSO:
            return Choice(
                partial(budget.lasso_fit, self.problem, trial.strength, self._most_steps, iterations)
            )
        solve = partial(budget.search_fit, self.problem, self._limits, trial, self._digits(), iterations)
        return Choice(solve, method=trial.method)

    def _digits(self) -> Vector:
        """Of the cut below each bin; zero where there is no number to round."""
        by_bin = [0.0]
        for column in self.data.encoding.columns:
            bins = column.bins
            cuts = bins.cuts.tolist() if isinstance(bins, Intervals) and column.spec.kind == "number" else []
            by_bin += [0.0, *map(digits, cuts), *[0.0] * (bins.size - 1 - len(cuts))]
        return self.problem.design.extend(np.array(by_bin))

    def _given_strength(self) -> float:
        settings = self.settings
        if settings.strength != "theory":
            return float(settings.strength)
        confidence = settings.confidence or DEFAULT_CONFIDENCE
        return theory_strength(self.problem.n_cases, self.data.n_bins, confidence, settings.sigma)

    def _lasso_path(self) -> ValidatedPath:
        # Without a ball both solvers solve one problem, so the faster one ranks the lambdas.
        radius, advance = self.settings.radius, partial(self.resources.progress, "Choosing lambda")
        solvers: list[Solver] = []
        for fold in self.folds:
            if self.settings.searches:
                solvers.append(guide_solver(fold))
            else:
                solvers.append(ProximalNewton(fold, is_rough=True) if radius is None else Fista(fold, radius))
        grid = strength_grid(self.problem)
        if not len(grid):  # Nothing beats a constant, so the folds are held to one too.
            grid = np.array([max(fold.lambda_max for fold in self.folds)])
        # A search goes on from the lasso with a full Hessian, which has no room for many levels.
        levels_count = self.settings.searches or not suits_quasi_newton(self.problem.design)
        kept = np.inf if self.settings.searches or self.data.scope.depth > 1 else 1
        is_large = self.data.rows.n_rows * len(self.data.layouts) >= LASSO_CELLS_WORTH_THREADS
        threads = self.resources.threads if is_large or self.data.family.n_scores > 1 else 1
        return ValidatedPath(
            solvers,
            grid,
            threads,
            ignore if self.settings.searches else advance,  # A search shows its own progress.
            levels_count=levels_count,
            kept_folds=kept,
            pace=self._pace(),
        )

    def _pace(self) -> Pace:
        settings, design = self.settings, self.problem.design
        if not settings.searches:
            return pace_with_ramps(design) if settings.has_ramps and design.ramps else STEADY
        must_meet_a_size = isinstance(settings.max_steps, int)
        return Pace(2 if self.problem.is_long and not must_meet_a_size else 1, GUIDE_TOLERANCE)

    def _chosen(self, curve: Curve) -> int:
        return curve.best if self.settings.strength == "cv" else curve.one_standard_error

    def _on_curve(self, curve: Curve, solve: _LassoFit) -> Choice:
        """The lambda that validation chooses. Its final fit starts from the first fold's."""

        def choice_at(index: int) -> Choice:
            strength, start = float(curve.strengths[index]), curve.coefficients[index][0]
            choice = Choice(partial(self._solve_without_spikes, solve, strength, start))
            return self._with_residuals(choice, curve.watched_scores[index])

        curves = np.array([curve.strengths, curve.losses, curve.errors, curve.binarsities])
        return self._validated(curves, self._chosen(curve), choice_at)

    def _with_residuals(self, choice: Choice, scores: Sequence[Vector]) -> Choice:
        samples = [fold.watched for fold in self.folds if fold.watched is not None]
        return (
            replace(choice, residuals=partial(tabulate, self.data.family, samples, scores))
            if samples
            else choice
        )

    def _solve_without_spikes(self, solve: _LassoFit, strength: float, start: SparseCoefficients) -> Fit:
        """Fit, and while a thin bin stands out from both neighbours, close its cuts and fit again."""
        problem = self.problem
        fit = solve(problem, strength, start)
        while fit.certificate.holds:
            steps = without_spikes(problem.basis, fit)
            if steps is None:
                break
            problem = problem.with_design(problem.design.with_block(steps))
            start = fit.point.design.sparse(fit.point.coefficients)
            fit = solve(problem, strength, start)
        return fit

    def _validated(self, curves: np.ndarray, chosen: int, choice_at: Callable[[int], Choice]) -> Choice:
        """The chosen model with its record. `curves` has rows of lambdas, losses, their errors and steps."""
        strengths, losses, errors, steps = curves
        plan = self.data.encoding.folds
        count, one_split = (plan.count, plan.n_held_out == 1) if plan else (len(self.folds), False)
        cases = self.data.encoding.cases if plan else Cases()
        n_folds_used = len(self.folds) if 1 < len(self.folds) < count else None
        validation = Validation(
            count,
            one_split,
            cases.group.name if cases.group else None,
            strengths,
            losses,
            tuple(None if np.isnan(error) else error for error in errors.tolist()),
            steps,
            chosen,
            n_folds_used,
            grouped_by=tuple(spec.name for spec in cases.subjects),
            equal_rows_together=bool(cases.repeats and not (cases.group or cases.subjects)),
        )
        in_time = self.data.encoding.time_folds
        if in_time is not None:
            validation = structs.replace(
                validation,
                group=in_time.group and in_time.group.name,
                time=in_time.column.name,
                trained_until=tuple(in_time.last_trained(fold.held_out or 0) for fold in self.folds[::-1]),
            )
        return replace(choice_at(chosen), validation=validation, alternative=choice_at)

    def _solve(self, problem: Problem, strength: float, start: SparseCoefficients) -> Fit:
        settings, tolerance = self.settings, _TOLERANCES[self.settings.solver]
        if settings.solver == "fista":
            return Fista(problem, settings.radius, settings.max_iterations).solve(strength, tolerance)
        coefficients = problem.design.dense(start)
        if not problem.design.is_used(coefficients)[1:].any():
            coefficients = warm_start(problem, strength)
        return ProximalNewton(problem, coefficients, settings.max_iterations).solve(strength, tolerance)

    def _solve_with_rules(
        self,
        problem: Problem,
        strength: float,
        start: SparseCoefficients,
        entry_lambdas: Vector | None = None,
    ) -> Fit:
        start = start or problem.design.sparse(warm_start(problem, strength))
        space = RuleSpace(problem, self.data.scope, Limits())
        return interactions.rule_fit(space, strength, start, entry_lambdas, self.settings.max_iterations)
