"""The flags of `fit`, which are made from the fields of its settings."""

import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import MISSING
from pathlib import Path
from typing import Annotated, Any

import typer

from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.lists import split_lists
from binarsity_cli.cli.groups import Group
from binarsity_cli.model.training.options import options_of
from binarsity_cli.model.training.settings import (
    DEFAULT_MEMORY,
    TOPICS,
    ByColumn,
    FitSettings,
    Names,
    PenaltyName,
    SolverName,
)


def _number_or_word(typed: str, _flag: str) -> str | float:
    with suppress(ValueError):
        return float(typed)
    return typed


def _count_or_word(typed: str, _flag: str) -> str | int:
    return int(typed) if typed.isdecimal() and len(typed) < 20 else typed


def _names_in(path: Path, _flag: str) -> list[str]:
    from binarsity_cli.tables.delimited.decoding import read_names

    return read_names(path)


def _by_column(typed: list[str], flag: str) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for item in typed:
        name, _, listed = item.rpartition("=")
        if not name or not (items := split_lists(listed)):
            raise InputError(
                f"{quoted(item)} is not a column and its values.", f"Write {flag} COL=1,2.", flag
            )
        values.setdefault(name, []).extend(items)
    return values


_TYPED_AS: dict[object, tuple[object, Callable[[Any, str], object] | None]] = {
    Names: (list[str] | None, None),
    Names | None: (Path | None, _names_in),
    ByColumn: (list[str] | None, _by_column),
    str | float: (str, _number_or_word),
    str | int | None: (str | None, _count_or_word),
    PenaltyName | None: (str | None, None),
    SolverName: (str, None),
}
"""For a field's type: the type of its flag, and how to get from one to the other. Others are the same."""


def _flags() -> inspect.Signature:
    parameters = []
    for topic in TOPICS:
        for flag, (item, own) in options_of(topic).items():
            shown = typer.Option(
                flag,
                metavar=own.metavar,
                help=own.help,
                show_default=own.shown,
                rich_help_panel=topic.__doc__,
            )
            kind = _TYPED_AS.get(item.type, (item.type,))[0]
            default = inspect.Parameter.empty if item.default is MISSING else item.default
            parameters.append(
                inspect.Parameter(
                    item.name,
                    inspect.Parameter.KEYWORD_ONLY,
                    default=None if item.type in (Names, ByColumn) else default,
                    annotation=Annotated[kind, shown],
                )
            )
    return inspect.Signature(parameters)


def _settings(**typed: Any) -> FitSettings:
    values: dict[str, Any] = {}
    for flag, (item, _) in options_of(FitSettings).items():
        if (value := typed[item.name]) is not None:
            convert = _TYPED_AS.get(item.type, (None, None))[1]
            values[item.name] = convert(value, flag) if convert else value
    return FitSettings(**values)


_settings.__signature__ = _flags()  # type: ignore[attr-defined]
FitOptions = Annotated[FitSettings, Group(_settings)]
MemoryOption = Annotated[
    str | None,
    typer.Option(
        metavar="SIZE",
        help="Keep this much of the binned table in memory, and the rest in a temporary file.",
        show_default="2GB",
        rich_help_panel="Large tables",
    ),
]


def memory_bytes(typed: str | None) -> int:
    """500MB, 1.5G or 2GiB; a bare number is bytes."""
    if typed is None:
        return DEFAULT_MEMORY
    match = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) ?(?:([kmgt])(i?))?b?", typed.strip().lower())
    if match is None:
        raise InputError(f"{quoted(typed)} is not a size.", "Write it like 500MB or 4GB.", "--memory")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** " kmgt".index(match[2] or " "))
