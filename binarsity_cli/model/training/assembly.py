"""From the solver's coefficients to a model that people can read."""

from typing import Any

import numpy as np

from binarsity_cli.model.fitted.kinds import fused_term
from binarsity_cli.model.fitted.model import Dropped, FitRecord, StepModel
from binarsity_cli.model.training.budget import LASSO
from binarsity_cli.model.training.data import TrainingData
from binarsity_cli.model.training.settings import FitSettings
from binarsity_cli.model.training.tuning import Choice

NO_EFFECT, NOT_CHOSEN = "no effect at this lambda", "not worth a step"


def assemble(data: TrainingData, settings: FitSettings, choice: Choice) -> StepModel:
    """Centre each column's effects, with the intercept taking up the difference, and merge fused bins."""
    basis, roles = choice.fit.point.design.steps, data.encoding.roles
    level, *effects = np.split(basis.effects(choice.fit.point.coefficients), basis.starts[1:-1])
    intercept, terms, dropped = float(level[0]), [], list(data.useless)
    for column, layout, own in zip(data.encoding.columns, basis.columns, effects, strict=True):
        if own.any() or layout.forced:
            mean = float(np.average(own, weights=layout.counts))
            intercept += mean
            terms.append(fused_term(column, own - mean, layout.counts, layout.direction, layout.forced))
        else:
            dropped.append(
                Dropped(
                    column.name, data.twins.get(column.name, NOT_CHOSEN if settings.searches else NO_EFFECT)
                )
            )
    record, target = _record(data, settings, choice), data.encoding.target
    return StepModel(
        data.family,
        target,
        intercept,
        terms,
        record,
        choice.validation,
        dropped,
        roles.weight,
        roles.exposure,
    )


def _record(data: TrainingData, settings: FitSettings, choice: Choice) -> FitRecord:
    """A setting is saved if the record has a field of its name."""
    given = {name: value for name, value in vars(settings).items() if name in FitRecord.__annotations__}
    fit, columns = choice.fit, zip(data.encoding.columns, data.layouts, strict=True)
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
    if choice.way != LASSO:
        found |= {"method": choice.way.method, "ridge": choice.way.ridge, "optimum": "local"}
    return FitRecord(**given | found)
