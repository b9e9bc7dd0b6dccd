"""`binarsity explain`."""

from typing import Annotated, Literal

from binarsity_cli.cli.options import OUTPUT, ModelArgument, OutputOption, Panel
from binarsity_cli.cli.points import PointsOptions
from binarsity_cli.cli.run import RunOptions
from binarsity_cli.model.explain.formats import FORMATS, explanation, file_bytes, format_of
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
) -> None:
    """Show a model's bins as a table, a page or a workbook, or write the SQL query that applies them."""
    from binarsity_cli.model.fitted.model_file import load_model
    from binarsity_cli.model.scoring.points import Scorecard
    from binarsity_cli.output.files import atomic_file

    chosen = form or format_of(output, "sql" if dialect else "table")
    # The query refuses an empty name, which `split_lists` would drop.
    kept = [name.strip() for name in ",".join(keep).split(",")] if keep else None
    with atomic_file(output, [model_path], chosen) as file:
        model = load_model(model_path)
        card = Scorecard.asked(model, **points)
        text = explanation(model, chosen, table=table, keep=kept, dialect=dialect, points=card, base=base)
        file.write(file_bytes(text, chosen, output))
