"""The few lines that `fit` prints."""

from collections import defaultdict

import numpy as np

from binarsity_cli.base.errors import listed
from binarsity_cli.model.explain import stability
from binarsity_cli.model.explain.wording import (
    balance,
    columns_kept,
    dispersion,
    folds_used,
    how_chosen,
    model_title,
    part_facts,
    rounded,
    row_count,
    rule_facts,
    solver_facts,
    step_count,
)
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.fitted.model import StepModel, Validation
from binarsity_cli.output.terminal import text_table

_MOST_COLUMNS = 30
_CURVE_LINES = 9


def fit_summary(model: StepModel) -> str:
    fit = model.fit
    facts = {
        "model": model_title(model),
        "rows": row_count(
            fit.rows, fit.rows_without_target, fit.rows_with_zero_weight, fit.rows_with_zero_exposure
        ),
        **part_facts(model),
        **how_chosen(fit),
        **solver_facts(model),
    }
    if fit.cases is not None:
        facts["rows"] += f"; {fit.cases:,} cases" + ", as some rows are copies" * (model.count is None)
    if model.parts:  # Each has its own.
        del facts["rows"]
    if model.validation is not None:
        facts["validation"] = _validation_line(model.family, model.validation)
    facts |= balance(model) | dispersion(model)
    facts |= {"steps": step_count(model), **rule_facts(model), "columns": f"{columns_kept(model)} kept"}
    facts |= stability.facts(model)
    lines = [f"{name:<11} {fact}" for name, fact in facts.items()]
    by_reason = defaultdict(list)
    for item in model.dropped:
        by_reason["duplicate" if item.reason.startswith("duplicate") else item.reason].append(item.column)
    lines += [f"{'dropped':<11} {listed(names)} ({reason})" for reason, names in by_reason.items()]
    if model.validation is not None and len(model.validation.losses) > 1:
        lines += ["", _curve(model.family, model.validation)]
    return "\n".join(lines + _columns(model))


def _columns(model: StepModel) -> list[str]:
    terms = model.by_importance
    if not terms:
        return []
    header = [
        "column",
        "bins or rules" if any(len(term.columns) > 1 for term in terms) else "bins",
        "importance",
    ]
    header += ["in resamples"] * bool(model.bootstrap)
    cells = [
        (term.name, str(term.n_shown), rounded(term.importance), stability.share_kept(model, term))[
            : len(header)
        ]
        for term in terms[:_MOST_COLUMNS]
    ]
    more = [f"and {len(terms) - _MOST_COLUMNS:,} more"] * (len(terms) > _MOST_COLUMNS)
    return ["", text_table(header, cells, "<".ljust(len(header), ">")), *more]


def _curve(family: Family, validation: Validation) -> str:
    """What more steps buy. The steps are means over the folds."""
    steps, chosen = validation.binarsities.round().astype(int), validation.chosen
    wanted = np.geomspace(1, steps.max() + 1, _CURVE_LINES) - 1
    nearest = np.abs(steps - wanted[:, None]).argmin(axis=1).tolist()
    shown = {steps[index]: index for index in (*nearest, int(validation.losses.argmin()), chosen)}
    cells = [
        (f"{count:,}", rounded(family.named_loss(validation.losses[index])[1]), "chosen" * (index == chosen))
        for count, index in sorted(shown.items())
    ]
    return text_table(("steps in the folds", f"held-out {family.named_loss(0.0)[0]}", ""), cells, ">><")


def _validation_line(family: Family, validation: Validation) -> str:
    name, value = family.named_loss(float(validation.losses[validation.chosen]))
    keys = validation.grouped_by if validation.group is None else [validation.group]
    grouped = (
        f", by {listed(list(keys), 4)}" if keys else ", equal rows together" * validation.equal_rows_together
    )
    return f"{name} {rounded(value)} ({folds_used(validation)}{grouped})"
