"""The flags of `fit`, which are made from the fields of its settings."""

import inspect
from dataclasses import MISSING
from pathlib import Path
from typing import Annotated, Any

import typer

from binarsity_cli.base.spelling import argument_name
from binarsity_cli.cli.groups import Group
from binarsity_cli.model.training.options import options_of
from binarsity_cli.model.training.settings import (
    TOPICS,
    ByColumn,
    GivenBins,
    Names,
    PenaltyName,
    SolverName,
)

_TYPED_AS: dict[object, object] = {
    Names: list[str] | None,
    Names | None: Path | None,
    ByColumn: list[str] | None,
    GivenBins: Path | None,
    str | float: str,
    str | int | None: str | None,
    PenaltyName | None: str | None,
    SolverName: str,
}
"""The type of a field's flag, where it is not the field's own. The function `fit` takes either."""


def _flags() -> inspect.Signature:
    parameters = []
    for topic in TOPICS:
        for flag, (field, option) in options_of(topic).items():
            shown = typer.Option(
                flag,
                metavar=option.metavar,
                help=option.help,
                show_default=option.shown,
                rich_help_panel=topic.__doc__,
            )
            default = inspect.Parameter.empty if field.default is MISSING else field.default
            parameters.append(
                inspect.Parameter(
                    argument_name(flag),
                    inspect.Parameter.KEYWORD_ONLY,
                    default=None if field.type in (Names, ByColumn) else default,
                    annotation=Annotated[_TYPED_AS.get(field.type, field.type), shown],
                )
            )
    return inspect.Signature(parameters)


def _settings(**typed: Any) -> dict[str, Any]:
    return typed


_settings.__signature__ = _flags()  # type: ignore[attr-defined]
FitOptions = Annotated[dict[str, Any], Group(_settings)]
MemoryOption = Annotated[
    str | None,
    typer.Option(
        metavar="SIZE",
        help="Keep this much of the binned table in memory, and the rest in a temporary file.",
        show_default="2GB",
        rich_help_panel="Large tables",
    ),
]
