"""`binarsity explain`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from binarsity_cli.base.lists import split_lists
from binarsity_cli.cli.options import ModelArgument
from binarsity_cli.cli.run import RunOptions
from binarsity_cli.model.explain.formats import FORMATS, explanation, file_bytes, format_of


def explain(
    model_path: ModelArgument,
    run: RunOptions,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT", help="Write here.", show_default="stdout")
    ] = None,
    form: Annotated[
        Literal[*FORMATS] | None,  # type: ignore[valid-type]
        typer.Option("--format", help="What to write.", show_default="by the extension of -o, else table"),
    ] = None,
    table: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="For sql: the table to score, or schema.table.", show_default="data"
        ),
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="For sql: columns to select beside the prediction."),
    ] = None,
) -> None:
    """Show a model's bins as a table or a page, or write the SQL query that applies them."""
    from binarsity_cli.model.fitted.model_file import load_model
    from binarsity_cli.output.files import atomic_file

    chosen = form or format_of(output)
    with atomic_file(output, [model_path]) as file:
        text = explanation(load_model(model_path), chosen, table=table, keep=split_lists(keep) or None)
        file.write(file_bytes(text, chosen, output))
