"""The few lines that `fit` prints."""

from collections import defaultdict

from binarsity_cli.base.errors import listed, quoted
from binarsity_cli.model.explain.wording import chosen_lambda, columns_kept, model_title, rounded, row_count
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.fitted.model import StepModel, Validation
from binarsity_cli.output.terminal import text_table

_MOST_COLUMNS = 30


def fit_summary(model: StepModel) -> str:
    fit = model.fit
    facts = {
        "model": model_title(model),
        "rows": row_count(fit.rows, fit.rows_without_target, fit.rows_with_zero_weight),
        "lambda": f"{chosen_lambda(fit)}; penalty {fit.penalty}",
    }
    if model.validation is not None:
        facts["validation"] = _validation_line(model.family, model.validation)
    facts |= {"steps": f"{fit.binarsity:,}", "columns": f"{columns_kept(model)} kept"}
    lines = [f"{name:<11} {fact}" for name, fact in facts.items()]
    by_reason = defaultdict(list)
    for item in model.dropped:
        by_reason["duplicate" if item.reason.startswith("duplicate") else item.reason].append(item.column)
    lines += [f"{'dropped':<11} {listed(names)} ({reason})" for reason, names in by_reason.items()]
    if terms := model.by_importance:
        cells = [
            (term.name, str(sum(case.has_bin for case in term.cases(grouped=True))), rounded(term.importance))
            for term in terms[:_MOST_COLUMNS]
        ]
        lines += ["", text_table(("column", "bins", "importance"), cells, "<>>")]
        lines += [f"and {len(terms) - _MOST_COLUMNS:,} more columns"] if len(terms) > _MOST_COLUMNS else []
    return "\n".join(lines)


def _validation_line(family: Family, validation: Validation) -> str:
    name, value = family.named_loss(float(validation.losses[validation.chosen]))
    scheme = (
        f"one row in {validation.folds} held out" if validation.one_split else f"{validation.folds} folds"
    )
    grouped = "" if validation.group is None else f", by {quoted(validation.group)}"
    return f"{name} {rounded(value)} ({scheme}{grouped})"
