"""From the solver's coefficients to a model that people can read."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.fitted.evidence import Evidence
from binarsity_cli.model.fitted.levels import LevelsTerm
from binarsity_cli.model.fitted.model import Dropped, FitRecord, StepModel
from binarsity_cli.model.fitted.steps import Histogram, StepsTerm
from binarsity_cli.model.fitted.term import ColumnTerm
from binarsity_cli.model.solver.basis import ColumnLayout
from binarsity_cli.model.solver.problem import Fit
from binarsity_cli.model.solver.rules.block import RuleBlock
from binarsity_cli.model.solver.rules.space import Scope
from binarsity_cli.model.solver.shard import Shard
from binarsity_cli.model.training.budget import LASSO
from binarsity_cli.model.training.data import TrainingData
from binarsity_cli.model.training.evidence import gather_evidence, score_bins
from binarsity_cli.model.training.rule_terms import rule_terms
from binarsity_cli.model.training.settings import FitSettings
from binarsity_cli.model.training.tuning import Choice

NO_EFFECT, NOT_CHOSEN = "no effect at this lambda", "not worth a step"


def assemble(
    data: TrainingData, settings: FitSettings, choice: Choice, fit: Fit, opposed: Mapping[str, str]
) -> StepModel:
    """Centre each column's effects, with the intercept taking up the difference, and merge fused bins."""
    design, roles = fit.point.design, data.encoding.roles
    basis, coefficients = design.single.steps, design.by_step(fit.point.coefficients)
    level, *effects = np.split(
        np.apply_along_axis(basis.effects, 0, coefficients[: basis.size]), basis.starts[1:-1]
    )
    evidence = gather_evidence(data, fit.point)
    unweighted = data.rows.total(Shard.bin_counts, False) if roles.weight or roles.count else None
    rules = rule_terms(fit.point, data.encoding.columns, data.rows, evidence)
    reasons = {name: f"its effect runs against {flag}" for name, flag in opposed.items()} | data.twins
    in_rules = {column.name for term in rules for column in term.columns}
    intercept, terms, dropped = level[0].copy(), [], list(data.useless)
    for column, layout, own, start in zip(
        data.encoding.columns, basis.columns, effects, basis.starts[1:-1], strict=True
    ):
        # A column that only rules use keeps a term too, which records its levels and its rows.
        if own.any() or layout.forced or column.name in in_rules:
            mean = np.average(own, axis=0, weights=layout.counts)
            intercept += mean
            totals = evidence.take(slice(start, start + len(own)))
            term = _fused_term(column, own - mean, layout, totals, data.spans.get(column.name))
            if unweighted is not None:
                term = replace(term, unweighted=unweighted[start : start + len(own)])
            terms.append(term)
        else:
            dropped.append(
                Dropped(column.name, reasons.get(column.name, NOT_CHOSEN if settings.searches else NO_EFFECT))
            )
    record, target = _record(data, settings, choice, fit, evidence), data.encoding.target
    model = StepModel(
        data.family,
        target,
        intercept - intercept.mean() if data.family.has_classes else float(intercept),
        [*terms, *rules],
        record,
        choice.validation,
        dropped,
        roles.weight,
        roles.exposure,
        roles.offset,
        score_bins(data, fit.point),
        count=roles.count,
    )
    return data.encoding.follow_up.finished(model, fit.point) if data.encoding.follow_up else model


def _fused_term(
    column: BinnedColumn,
    effects: Vector,
    layout: ColumnLayout,
    evidence: Evidence,
    span: tuple[float, float] | None,
) -> ColumnTerm:
    """From the original bins. Neighbouring intervals with one effect are merged, unless they are forced."""
    bins, rows = column.bins, layout.counts
    if not isinstance(bins, Intervals):
        return LevelsTerm(column, effects, rows, evidence=evidence)
    is_kept = layout.forced if layout.leaders is None else np.diff(layout.leaders[: bins.n_ordered]) != 0
    jumps = np.flatnonzero(
        np.diff(effects.reshape(len(rows), -1)[: bins.n_ordered], axis=0).any(axis=1) | is_kept
    )
    starts = np.concatenate([[0], jumps + 1, np.arange(bins.n_ordered, bins.size)])
    merged = BinnedColumn(column.spec, replace(bins, cuts=bins.cuts[jumps]))
    histogram, added = (
        Histogram(bins.cuts, rows[: bins.n_ordered], span),
        partial(np.add.reduceat, indices=starts),
    )
    return StepsTerm(
        merged, effects[starts], added(rows), histogram, layout.direction, evidence=evidence.each(added)
    )


def _record(
    data: TrainingData, settings: FitSettings, choice: Choice, fit: Fit, evidence: Evidence
) -> FitRecord:
    """A setting is saved if the record has a field of its name."""
    given = {name: value for name, value in vars(settings).items() if name in FitRecord.__annotations__}
    columns = zip(data.encoding.columns, data.layouts, strict=True)
    total = float(data.rows.total(Shard.null_sums, data.family, None)[0]) if data.family.has_time else 1
    found: dict[str, Any] = {
        "strength": fit.strength,
        "rule": settings.strength if isinstance(settings.strength, str) else "given",
        "objective": fit.objective + fit.point.family.perfect_loss / total,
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
        "unpenalized": tuple(column.name for column, layout in columns if not layout.penalised),
    }
    if not data.family.has_classes:
        found |= {"observed": float(evidence.observed[0]), "fitted": float(evidence.fitted[0])}
    if data.scope.depth > 1:
        is_proven = isinstance(fit.point.design.single.blocks[-1], RuleBlock) or not choice.validation
        found |= {
            "depth": data.scope.depth,
            "covers": _covered(data.scope, is_proven and not settings.searches),
        }
    if settings.bins_from is not None:
        found |= {"method": choice.way.method, "rule": "given"}
    elif choice.way != LASSO:
        found |= {"method": choice.way.method, "ridge": choice.way.ridge, "optimum": "local"}
    return FitRecord(**given | found)


def _covered(scope: Scope, has_rules: bool) -> str:
    if not has_rules:
        return "no rule outside the model"
    pairs = "every rule of two conditions" + " within --interact" * (scope.sets is not None)
    return pairs + "; of three, those in the model and no others" * (scope.depth == 3)
