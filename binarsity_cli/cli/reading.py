"""The flags that say how to read DATA. Each overrides one of the reader's guesses."""

from typing import Annotated

from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.lists import split_lists
from binarsity_cli.cli.groups import Group
from binarsity_cli.cli.options import Panel
from binarsity_cli.tables.options import DateOrder, EmptyRows, Percent, ReadOptions

_DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "pipe": "|", "space": " "}
_DECIMALS = {"dot": ".", "point": ".", "comma": ",", ".": ".", ",": ","}
_FILE, _CELLS = Panel("Reading the file (seldom needed)"), Panel("Reading its cells (seldom needed)")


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
) -> ReadOptions:
    if decimal is not None and decimal not in _DECIMALS:
        raise InputError(f"{quoted(decimal)} is not a decimal mark.", "Pass dot or comma.", "--decimal")
    if quote not in ('"', "'", "none"):
        raise InputError(f"{quoted(quote)} cannot quote cells.", "Pass \", ' or none.", "--quote")
    if skip_lines is not None and not 0 <= skip_lines < 2**31:
        raise InputError(f"{skip_lines} is not a number of lines.", "Pass 0 or more.", "--skip-lines")
    if century is not None and not 1000 <= century <= 9900:
        remedy = "Pass the earliest year that two digits may stand for, such as 1900 or 1930."
        raise InputError(f"{century} is not a year of four digits up to 9900.", remedy, "--century")
    return ReadOptions(
        categorical=tuple(categorical or ()),
        numeric=tuple(numeric or ()),
        missing=tuple(split_lists(missing)),
        delimiter=None if delimiter is None else _delimiter(delimiter),
        quote="" if quote == "none" else quote,
        encoding=None if encoding is None else _encoding(encoding),
        decimal=_DECIMALS.get(decimal or ""),
        percent=percent,
        date_order=date_order,
        century=century,
        header=header,
        skip_lines=skip_lines,
        empty_rows=empty_rows,
        keep_index=keep_index,
        keep_totals=keep_totals,
        sheet=sheet,
    )


def _delimiter(typed: str) -> str:
    character = _DELIMITERS.get(typed.lower(), typed)
    if len(character) != 1 or not character.isascii() or character in "\"'\r\n\0":
        remedy = "Pass comma, semicolon, tab, pipe, space or one ASCII character."
        raise InputError(f"{quoted(typed)} cannot separate cells.", remedy, "--delimiter")
    return character


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError) as error:
        remedy = "Pass a name such as utf-8, utf-16, cp1252 or shift_jis."
        raise InputError(f"unknown encoding {quoted(name)}.", remedy, "--encoding") from error
    return name


ReadingOptions = Annotated[ReadOptions, Group(_read_options)]
