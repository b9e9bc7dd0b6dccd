"""How many cases rows are, and how many independent ones they are worth."""

from binarsity_cli.base.errors import quoted
from binarsity_cli.base.notices import Notify
from binarsity_cli.model.fitted.evidence import HANDFUL
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.tables.columns import ColumnSpec
from binarsity_cli.tables.table import Table

FEWEST_CASES = HANDFUL
"""A report gives no observed target for fewer."""


def count_column(count: ColumnSpec | None, table: Table, note: Notify) -> ColumnSpec | None:
    """The model's, if the table has it. Its header must have been found."""
    if count is None or table.has(count.name):
        return count
    note(f"the table lacks the model's count column, {quoted(count.name)}, so each row is one case.")
    return None


def training_cases(model: StepModel) -> int:
    """One for each row, or its count."""
    return max(model.fit.cases if model.count and model.fit.cases else model.fit.rows, 1)


def effective_training_cases(model: StepModel, unevenness: float = 1.0) -> float:
    """Kish's number. An older model lacks it, and its weights are taken to have the given `unevenness`."""
    return model.fit.effective_cases or training_cases(model) / unevenness


def clustering(model: StepModel) -> float:
    """How many cases are worth one independent case, as when rows come in groups. New rows are taken alike.

    Weights lower the effective number too, so with them it is trusted only if groups or copies are on record.
    """
    validation = model.validation
    has_groups = bool(model.fit.group or (validation and (validation.group or validation.grouped_by)))
    has_copies = model.count is None and model.fit.cases not in (None, model.fit.rows)
    if model.weight and not (has_groups or has_copies):
        return 1.0
    return max(training_cases(model) / effective_training_cases(model), 1.0)
