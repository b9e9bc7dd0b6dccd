"""From the solver's coefficients to a model that people can read."""

from typing import Any

import numpy as np

from binarsity_cli.model.fitted.kinds import fused_term
from binarsity_cli.model.fitted.model import Dropped, FitRecord, StepModel
from binarsity_cli.model.solver.problem import Fit
from binarsity_cli.model.solver.rules.block import RuleBlock
from binarsity_cli.model.solver.rules.space import Scope
from binarsity_cli.model.training.budget import LASSO
from binarsity_cli.model.training.data import TrainingData
from binarsity_cli.model.training.rule_terms import rule_terms
from binarsity_cli.model.training.settings import FitSettings
from binarsity_cli.model.training.tuning import Choice

NO_EFFECT, NOT_CHOSEN = "no effect at this lambda", "not worth a step"


def assemble(data: TrainingData, settings: FitSettings, choice: Choice, fit: Fit) -> StepModel:
    """Centre each column's effects, with the intercept taking up the difference, and merge fused bins."""
    basis, roles = fit.point.design.steps, data.encoding.roles
    level, *effects = np.split(basis.effects(fit.point.coefficients[: basis.size]), basis.starts[1:-1])
    rules = rule_terms(fit.point, data.encoding.columns, data.rows)
    in_rules = {column.name for term in rules for column in term.columns}
    intercept, terms, dropped = float(level[0]), [], list(data.useless)
    for column, layout, own in zip(data.encoding.columns, basis.columns, effects, strict=True):
        # A column that only rules use keeps a term too, which records its levels and its rows.
        if own.any() or layout.forced or column.name in in_rules:
            mean = float(np.average(own, weights=layout.counts))
            intercept += mean
            terms.append(fused_term(column, own - mean, layout.counts, layout.direction, layout.forced))
        else:
            dropped.append(
                Dropped(
                    column.name, data.twins.get(column.name, NOT_CHOSEN if settings.searches else NO_EFFECT)
                )
            )
    record, target = _record(data, settings, choice, fit), data.encoding.target
    return StepModel(
        data.family,
        target,
        intercept,
        [*terms, *rules],
        record,
        choice.validation,
        dropped,
        roles.weight,
        roles.exposure,
    )


def _record(data: TrainingData, settings: FitSettings, choice: Choice, fit: Fit) -> FitRecord:
    """A setting is saved if the record has a field of its name."""
    given = {name: value for name, value in vars(settings).items() if name in FitRecord.__annotations__}
    columns = zip(data.encoding.columns, data.layouts, strict=True)
    found: dict[str, Any] = {
        "strength": fit.strength,
        "rule": settings.strength if isinstance(settings.strength, str) else "given",
        "objective": fit.objective,
        "converged": fit.certificate.holds,
        "binarsity": fit.binarsity,
        "certificate": fit.certificate,
        "iterations": fit.iterations,
        "penalty": settings.chosen_penalty,
        "rows": sum(data.tally.usable_by_shard),
        "rows_without_target": data.tally.without_target,
        "rows_with_zero_weight": data.tally.zero_weight,
        "norm": fit.norm,
        "unpenalized": tuple(column.name for column, layout in columns if not layout.penalised),
    }
    if data.scope.depth > 1:
        is_proven = isinstance(fit.point.design.blocks[-1], RuleBlock) or not choice.validation
        found |= {
            "depth": data.scope.depth,
            "covers": _covered(data.scope, is_proven and not settings.searches),
        }
    if choice.way != LASSO:
        found |= {"method": choice.way.method, "ridge": choice.way.ridge, "optimum": "local"}
    return FitRecord(**given | found)


def _covered(scope: Scope, has_rules: bool) -> str:
    if not has_rules:
        return "no rule outside the model"
    pairs = "every rule of two conditions" + " within --interact" * (scope.sets is not None)
    return pairs + "; of three, those in the model and no others" * (scope.depth == 3)
