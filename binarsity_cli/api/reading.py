"""The options of the reader, which every function that takes a table accepts. Imports nothing heavy."""

import inspect
from collections.abc import Iterable
from typing import TypedDict, get_args

from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.lists import split_lists, texts
from binarsity_cli.base.refusals import require_choice, whole_number
from binarsity_cli.tables.options import DateOrder, EmptyRows, Percent, ReadOptions

_DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "pipe": "|", "space": " "}
_DECIMALS = {"dot": ".", "point": ".", "comma": ",", ".": ".", ",": ","}


class Reading(TypedDict, total=False):
    """Each option overrides one of the reader's guesses."""

    categorical: str | Iterable[str]
    """Read these columns as text."""
    numeric: str | Iterable[str]
    """Read these columns as numbers, even 007."""
    missing: str | float | Iterable[str | float]
    """More cells that mean no value, as in -999."""
    delimiter: str | None
    """comma, semicolon, tab, pipe, space or another character."""
    quote: str
    """The quote character, or "none"."""
    encoding: str | None
    """Such as "utf-8" or "cp1250"."""
    decimal: str | None
    """The decimal mark: "dot" or "comma"."""
    percent: Percent | None
    """Read 12% as 0.12 ("fraction", the default) or as 12 ("points")."""
    date_order: DateOrder | None
    """How to read 01/02/03."""
    century: int | None
    """Two-digit years start here (default 1969)."""
    header: bool | None
    """Whether a row names the columns; if not, they are x0, x1, ..."""
    skip_lines: int | None
    """Lines above the table."""
    empty_rows: EmptyRows | None
    """What to do with a row of no values."""
    keep_index: bool
    """Read the row index of pandas or R too."""
    keep_totals: bool
    """Read a row that sums the others too."""
    sheet: str | None
    """The sheet of a workbook."""


def read_options(
    *,
    categorical: str | Iterable[str] = (),
    numeric: str | Iterable[str] = (),
    missing: str | float | Iterable[str | float] = (),
    delimiter: str | None = None,
    quote: str = '"',
    encoding: str | None = None,
    decimal: str | None = None,
    percent: Percent | None = None,
    date_order: DateOrder | None = None,
    century: int | None = None,
    header: bool | None = None,
    skip_lines: int | None = None,
    empty_rows: EmptyRows | None = None,
    keep_index: bool = False,
    keep_totals: bool = False,
    sheet: str | None = None,
) -> ReadOptions:
    """`read_options(**reading)` checks what the caller passed."""
    if decimal is not None and decimal not in _DECIMALS:
        raise InputError(f"{quoted(str(decimal))} is not a decimal mark.", "Pass dot or comma.", "--decimal")
    if quote not in ('"', "'", "none"):
        raise InputError(f"{quoted(str(quote))} cannot quote cells.", "Pass \", ' or none.", "--quote")
    if skip_lines is not None and not 0 <= whole_number("--skip-lines", skip_lines) < 2**31:
        raise InputError(f"{skip_lines} is not a number of lines.", "Pass 0 or more.", "--skip-lines")
    if century is not None and not 1000 <= whole_number("--century", century) <= 9900:
        remedy = "Pass the earliest year that two digits may stand for, such as 1900 or 1930."
        raise InputError(f"{century} is not a year of four digits up to 9900.", remedy, "--century")
    require_choice("--percent", percent, get_args(Percent))
    require_choice("--date-order", date_order, get_args(DateOrder))
    require_choice("--empty-rows", empty_rows, get_args(EmptyRows))
    return ReadOptions(
        categorical=texts(categorical),
        numeric=texts(numeric),
        missing=tuple(split_lists(missing)) if isinstance(missing, str) else texts(missing),
        delimiter=None if delimiter is None else _delimiter(str(delimiter)),
        quote="" if quote == "none" else quote,
        encoding=None if encoding is None else _encoding(str(encoding)),
        decimal=_DECIMALS.get(decimal or ""),
        percent=percent,
        date_order=date_order,
        century=century,
        header=None if header is None else bool(header),
        skip_lines=skip_lines,
        empty_rows=empty_rows,
        keep_index=bool(keep_index),
        keep_totals=bool(keep_totals),
        sheet=None if sheet is None else str(sheet),
    )


READING_DEFAULTS = {
    name: option.default for name, option in inspect.signature(read_options).parameters.items()
}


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
