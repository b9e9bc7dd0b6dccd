"""From the solver's coefficients to a model that people can read."""

from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.fitted.evidence import Evidence
from binarsity_cli.model.fitted.model import Dropped, FitRecord, StepModel
from binarsity_cli.model.fitted.term import Term
from binarsity_cli.model.solver.problem import Fit
from binarsity_cli.model.solver.rules.block import RuleBlock
from binarsity_cli.model.solver.rules.space import Scope
from binarsity_cli.model.solver.shard import Shard
from binarsity_cli.model.training.budget import LASSO
from binarsity_cli.model.training.data import TrainingData
from binarsity_cli.model.training.evidence import as_in_terms, gather_evidence, score_bins
from binarsity_cli.model.training.rule_terms import rule_terms
from binarsity_cli.model.training.settings import FitSettings
from binarsity_cli.model.training.slopes import Slopes
from binarsity_cli.model.training.terms import FittedBins
from binarsity_cli.model.training.tuning import Choice

NO_EFFECT, NOT_CHOSEN = "no effect at this lambda", "not worth a step"


def assemble(
    data: TrainingData,
    settings: FitSettings,
    choice: Choice,
    fit: Fit,
    opposed: Mapping[str, str],
    given_levels: Mapping[str, Set[str]] | None = None,
) -> StepModel:
    """Centre each column's effects, with the intercept taking up the difference, and merge fused bins.

    The `given_levels` of each column keep their names, however few rows they have.
    """
    design, roles = fit.point.design, data.encoding.roles
    basis = design.steps
    by_score = np.array(
        [design.single.bin_effects(values) for values in design.by_score(fit.point.coefficients)]
    )
    level, *effects = np.split(as_in_terms(by_score), basis.starts[1:-1])
    evidence, slopes = gather_evidence(data, fit.point), Slopes.of(fit.point)
    rules = rule_terms(fit.point, data.encoding.columns, data.rows, evidence)
    reasons = {name: f"its effect runs against {flag}" for name, flag in opposed.items()} | data.frozen
    in_rules = {column.name for term in rules for column in term.columns}
    intercept, terms, dropped = level[0].copy(), list[Term](), list(data.useless)
    has_weights, is_private = bool(roles.weight or roles.count), not settings.keep_identifiers
    for number, (column, layout, by_bin) in enumerate(
        zip(data.encoding.columns, basis.columns, effects, strict=True)
    ):
        # A column that only rules use keeps a term too, which records its levels and its rows.
        is_kept = layout.forced or layout.given_ramps is not None or column.name in in_rules
        if not (by_bin.any() or is_kept or data.groups):
            reason = NOT_CHOSEN if settings.searches else NO_EFFECT
            dropped.append(Dropped(column.name, reasons.get(column.name, reason)))
            continue
        mean = np.average(by_bin, axis=0, weights=layout.counts)
        intercept += mean
        centred, bins = by_bin - mean, slice(*basis.starts[number + 1 : number + 3])
        if layout.averaged is not None:
            centred[layout.averaged] = 0  # It is so but for rounding.
        unweighted = data.census.rows[bins] if has_weights else None
        fitted = FittedBins(
            column, layout, centred, evidence.take(bins), data.census.cases[bins], unweighted, is_private
        )
        if isinstance(column.bins, Intervals):
            kept_cuts = np.diff(data.groups[number][: layout.n_chain]) != 0 if data.groups else layout.forced
            span, column_slopes = data.spans.get(column.name), slopes and slopes.of_chain(bins.start, layout)
            if column_slopes:
                terms.append(fitted.ramps_term(column_slopes, kept_cuts, span))
            else:
                terms.append(fitted.steps_term(kept_cuts, span))
        else:
            terms.append(fitted.levels_term((given_levels or {}).get(column.name, set())))
    record, target = _record(data, settings, choice, fit, evidence), data.encoding.target
    model = StepModel(
        data.family,
        target,
        data.family.saved_intercept(intercept),
        [*terms, *rules],
        record,
        choice.validation,
        dropped,
        roles.weight,
        roles.exposure,
        roles.offset,
        score_bins(data, fit.point),
        count=roles.count,
        residuals=choice.residuals(),
    )
    follow_up = data.encoding.follow_up
    return follow_up.finished(model, fit.point, is_private) if follow_up else model


def _record(
    data: TrainingData, settings: FitSettings, choice: Choice, fit: Fit, evidence: Evidence
) -> FitRecord:
    """A setting is saved if the record has a field of its name."""
    given = {name: value for name, value in vars(settings).items() if name in FitRecord.__annotations__}
    columns = zip(data.encoding.columns, data.layouts, strict=True)
    objective, perfect_loss = fit.objective, fit.point.family.perfect_loss
    if perfect_loss:
        objective += perfect_loss / float(data.rows.total(Shard.null_sums, data.family, None)[0])
    group = data.encoding.cases.group
    results: dict[str, Any] = {
        "strength": fit.strength,
        "rule": settings.strength if isinstance(settings.strength, str) else "given",
        "objective": objective,
        "converged": fit.certificate.holds,
        "binarsity": fit.binarsity,
        "certificate": fit.certificate,
        "iterations": fit.iterations,
        "penalty": settings.chosen_penalty,
        "rows": sum(data.tally.usable_by_shard),
        "rows_without_target": data.tally.without_target,
        "rows_with_zero_weight": data.tally.zero_weight,
        "rows_with_zero_exposure": data.tally.zero_exposure,
        "norm": fit.norm,
        "group": group and group.name,
        "unpenalized": tuple(column.name for column, layout in columns if not layout.penalised),
    }
    if settings.linear:
        lines = set(data.constraints.linear)
        results["linear"] = tuple(column.name for column in data.encoding.columns if column.name in lines)
    n_cases = round(data.census.cases[0])
    if n_cases != results["rows"]:
        results["cases"] = n_cases
    effective_cases = data.tally.effective_cases / data.encoding.cases.group_size
    if abs(effective_cases / results["rows"] - 1) > 1e-6:
        results["effective_cases"] = float(f"{effective_cases:.6g}")
    if data.family.n_scores == 1:
        results |= {"observed": float(evidence.observed[0]), "fitted": float(evidence.fitted[0])}
    if data.family.reports_dispersion:
        results["dispersion"] = _dispersion(
            data, fit, n_cases if data.encoding.roles.count else results["rows"]
        )
    if data.scope.depth > 1:
        is_proven = fit.point.design.find(RuleBlock) is not None or not choice.validation
        results |= {
            "depth": data.scope.depth,
            "covers": _covered(data.scope, is_proven and not settings.searches),
        }
    if settings.bins_from is not None:
        results |= {"method": choice.method.name, "rule": "given"}
    elif choice.method != LASSO:
        results |= {"method": choice.method.name, "ridge": choice.method.ridge, "optimum": "local"}
    return FitRecord(**given | results)


def _dispersion(data: TrainingData, fit: Fit, n_cases: int) -> float | None:
    """The sum of the squared Pearson residuals, over the cases less the intercept and the steps."""
    degrees_of_freedom = n_cases - 1 - fit.binarsity
    if degrees_of_freedom <= 0:
        return None
    squares = data.rows.total(Shard.pearson_sums, fit.point.family, None, fit.point.effects)[0]
    return float(squares / degrees_of_freedom) if np.isfinite(squares) else None


def _covered(scope: Scope, has_rules: bool) -> str:
    if not has_rules:
        return "no rule outside the model"
    pairs = "every rule of two conditions" + " within --interact" * (scope.sets is not None)
    return pairs + "; of three, those in the model and no others" * (scope.depth == 3)
