"""The few lines that `fit` prints."""

import math
from collections import defaultdict

from binarsity_cli.errors import listed, quoted
from binarsity_cli.model.fitted import StepModel, Validation
from binarsity_cli.reports.terminal import text_table

_MOST_COLUMNS = 30
_RULES = {
    "cv": "lowest validation loss",
    "cv-1se": "largest within one standard error of the lowest validation loss",
    "theory": "the theorem's formula",
    "given": "given",
}


def validation_measure(family: str, loss: float) -> tuple[str, float]:
    """A mean loss under the name and on the scale that people use for this family."""
    if family == "gaussian":
        return "RMSE", math.sqrt(2 * loss)
    return ("log loss", loss) if family == "logistic" else ("deviance", 2 * max(loss, 0.0))


def fit_summary(model: StepModel) -> str:
    fit, target = model.fit, model.target
    what = f"{model.family.name}, of {quoted(target.spec.name)}"
    rows = f"{fit.rows:,}"
    for count, reason in (
        (fit.rows_without_target, "without a target"),
        (fit.rows_with_zero_weight, "with weight zero"),
    ):
        rows += f"; dropped {count:,} {reason}" if count else ""
    facts = {
        "model": what
        if target.positive is None
        else f"{what}; the positive label is {quoted(target.positive)}",
        "rows": rows,
        "lambda": f"{fit.strength:.4g} ({_RULES[fit.rule]}; penalty {fit.penalty})",
    }
    if model.validation is not None:
        facts["validation"] = _validation_line(model.family.name, model.validation)
    facts["columns"] = (
        f"{len(model.terms):,} kept of {len(model.terms) + len(model.dropped):,}; binarsity {fit.binarsity:,}"
    )
    lines = [f"{name:<11} {fact}" for name, fact in facts.items()]
    by_reason = defaultdict(list)
    for item in model.dropped:
        by_reason["duplicate" if item.reason.startswith("duplicate") else item.reason].append(item.column)
    lines += [f"{'dropped':<11} {listed(names)} ({reason})" for reason, names in by_reason.items()]
    if terms := sorted(model.terms, key=lambda term: -term.importance):
        cells = [
            (term.column.name, str(term.n_steps), _rounded(term.importance)) for term in terms[:_MOST_COLUMNS]
        ]
        lines += ["", text_table(("column", "steps", "importance"), cells, "<>>")]
        lines += [f"and {len(terms) - _MOST_COLUMNS:,} more columns"] if len(terms) > _MOST_COLUMNS else []
    return "\n".join(lines)


def _validation_line(family: str, validation: Validation) -> str:
    name, value = validation_measure(family, float(validation.losses[validation.chosen]))
    scheme = (
        f"one row in {validation.folds} held out" if validation.one_split else f"{validation.folds} folds"
    )
    grouped = "" if validation.group is None else f", by {quoted(validation.group)}"
    return f"{name} {_rounded(value)} ({scheme}{grouped})"


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= value < 1e15 else f"{value:.4g}"
