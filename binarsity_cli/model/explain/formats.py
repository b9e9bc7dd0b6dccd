"""The formats of an explanation."""

from collections.abc import Sequence

from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.model.explain.page import page
from binarsity_cli.model.explain.spreadsheet import spreadsheet
from binarsity_cli.model.explain.text import text
from binarsity_cli.model.export.query import query
from binarsity_cli.model.fitted.model import StepModel

_FOR_READING = {"table": text, "csv": spreadsheet, "html": page}


def explanation(model: StepModel, form: str, table: str | None = None, keep: Sequence[str] = ()) -> str:
    if form == "sql":
        return query(model, "data" if table is None else table, keep)
    if form not in _FOR_READING:
        raise InputError(f"{quoted(str(form))} is unknown.", "Pass table, csv, html or sql.", "--format")
    if table is not None or keep:
        flag = "--keep" if table is None else "--table"
        raise InputError(
            f"{flag} does not go with --format {form}.", f"Leave out {flag}, or use --format sql."
        )
    return _FOR_READING[form](model)
