"""`binarsity explain`."""

from typing import Annotated, Literal

from binarsity_cli.cli.options import OUTPUT, RATE_HELP, ModelArgument, OutputOption, Panel
from binarsity_cli.cli.points import PointsOptions
from binarsity_cli.cli.run import RunOptions
from binarsity_cli.model.explain.formats import FORMATS
from binarsity_cli.model.export.dialects import DIALECTS

_SQL = Panel("SQL")


def explain(
    model_path: ModelArgument,
    run: RunOptions,
    points: PointsOptions,
    output: OutputOption = None,
    form: Annotated[
        Literal[*FORMATS] | None,  # type: ignore[valid-type]
        OUTPUT("", "What to write.", "--format", default="by the extension of -o, else table"),
    ] = None,
    base: Annotated[
        Literal["average", "largest"] | None,
        OUTPUT("", "Set each column's effects against its average, or its largest bin.", default="average"),
    ] = None,
    table: Annotated[str | None, _SQL("NAME", "The table to score, or schema.table.", default="data")] = None,
    keep: Annotated[list[str] | None, _SQL("A,B", "Columns to select beside the prediction.")] = None,
    dialect: Annotated[
        Literal[*DIALECTS] | None,  # type: ignore[valid-type]
        _SQL("", "Write plain SQL for this database's typed columns."),
    ] = None,
    rate: Annotated[bool, _SQL("", RATE_HELP, "--rate")] = False,
) -> None:
    """Show a model's bins as a table, a page or a workbook, or write the SQL query that applies them."""
    from binarsity_cli.api.explain import explain

    kept = ",".join(keep) if keep else ()
    explain(
        model_path,
        form,
        base=base,
        table=table,
        keep=kept,
        dialect=dialect,
        rate=rate,
        **points,
        output=output or "-",
    )
