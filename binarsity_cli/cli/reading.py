"""The flags that say how to read DATA. Each overrides one of the reader's guesses."""

from copy import copy
from typing import Annotated, cast

import typer
from typer.core import TyperCommand

from binarsity_cli.api.reading import Reading
from binarsity_cli.base.lists import split_lists
from binarsity_cli.cli.groups import Group
from binarsity_cli.cli.options import RUNNING, Panel
from binarsity_cli.tables.options import DateOrder, EmptyRows, Percent

_FILE, _CELLS = Panel("Reading the file", hidden=True), Panel("Reading its cells", hidden=True)
_HELP = "List the flags for reading DATA, such as --missing, --categorical and --date-order."


def _show_flags(context: typer.Context, is_wanted: bool) -> None:
    """The help of a command that has only these flags, since every command has the same."""
    if is_wanted:
        flags = [copy(flag) for flag in context.command.params if flag.name in Reading.__annotations__]
        for flag in flags:
            flag.hidden = False  # type: ignore[attr-defined]
        about = "Each of these flags overrides one of the reader's guesses."
        reading = TyperCommand(context.command.name, params=[*flags], help=about, add_help_option=False)
        typer.echo(reading.get_help(context))
        raise typer.Exit


def _read_options(
    categorical: Annotated[list[str] | None, _CELLS("A,B", "Read these columns as text.")] = None,
    numeric: Annotated[list[str] | None, _CELLS("A,B", "Read these columns as numbers, even 007.")] = None,
    missing: Annotated[list[str] | None, _CELLS("A,B", "More cells that mean no value, as in -999.")] = None,
    delimiter: Annotated[str | None, _FILE("CHAR", "comma, semicolon, tab, pipe, space or another.")] = None,
    quote: Annotated[str, _FILE("CHAR", "The quote character, or none.")] = '"',
    encoding: Annotated[str | None, _FILE("NAME", "Such as utf-8 or cp1250.")] = None,
    decimal: Annotated[str | None, _CELLS("dot|comma", "The decimal mark.")] = None,
    percent: Annotated[Percent | None, _CELLS("fraction|points", "Read 12% as 0.12 (default) or 12.")] = None,
    date_order: Annotated[DateOrder | None, _CELLS("dmy|mdy|ymd", "How to read 01/02/03.")] = None,
    century: Annotated[int | None, _CELLS("YEAR", "Two-digit years start here (default 1969).")] = None,
    header: Annotated[
        bool | None,
        _FILE("", "Whether a row names the columns; if not, they are x0, x1, ...", "--header/--no-header"),
    ] = None,
    skip_lines: Annotated[int | None, _FILE("N", "Lines above the table.")] = None,
    empty_rows: Annotated[EmptyRows | None, _FILE("keep|skip", "What to do with a row of no values.")] = None,
    keep_index: Annotated[bool, _FILE("", "Read the row index of pandas or R too.", "--keep-index")] = False,
    keep_totals: Annotated[bool, _FILE("", "Read a row that sums the others too.", "--keep-totals")] = False,
    sheet: Annotated[str | None, _FILE("NAME", "The sheet of a workbook.")] = None,
    help_reading: Annotated[
        bool, RUNNING("", _HELP, "--help-reading", callback=_show_flags, is_eager=True)
    ] = False,
) -> Reading:
    given = dict(locals(), missing=split_lists(missing))
    del given["help_reading"]
    return cast(Reading, {name: value for name, value in given.items() if value is not None})


ReadingOptions = Annotated[Reading, Group(_read_options)]
