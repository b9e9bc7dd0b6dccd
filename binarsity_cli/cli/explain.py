"""`binarsity explain`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.cli.options import ModelArgument
from binarsity_cli.cli.run import RunOptions

_EXTENSIONS = {"": "table", ".txt": "table", ".csv": "csv", ".html": "html", ".htm": "html", ".sql": "sql"}


def explain(
    model_path: ModelArgument,
    run: RunOptions,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT", help="Write here.", show_default="stdout")
    ] = None,
    form: Annotated[
        Literal["table", "csv", "html", "sql"] | None,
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
    """Show a model's rules as a table or a page, or write the SQL query that applies them."""
    from binarsity_cli.model.explain.formats import explanation
    from binarsity_cli.model.fitted.model_file import load_model
    from binarsity_cli.output.files import atomic_file

    extension = output.suffix.lower() if output else ""
    chosen = form or _EXTENSIONS.get(extension)
    if chosen is None:
        remedy = "End the name in .txt, .csv, .html or .sql, or pass --format."
        raise InputError(
            f"the extension {quoted(extension)} names no format of explain.", remedy, str(output)
        )
    kept = [name.strip() for names in keep or () for name in names.split(",")]
    with atomic_file(output, [model_path]) as file:
        text = explanation(load_model(model_path), chosen, table, kept)
        # Without a byte order mark, Excel reads a CSV file in the system's code page.
        marked = chosen == "csv" and extension == ".csv" and not text.isascii()
        file.write(text.encode("utf-8-sig" if marked else "utf-8", "backslashreplace"))
