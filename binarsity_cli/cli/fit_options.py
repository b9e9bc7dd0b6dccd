"""The flags of `fit` that decide the model."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.cli.groups import Group
from binarsity_cli.cli.options import BINS_HELP, ExcludeOption, SeedOption
from binarsity_cli.model.families import FAMILIES
from binarsity_cli.model.training.settings import (
    DEFAULT_BINS,
    DEFAULT_MEMORY,
    FitSettings,
    PenaltyName,
    SolverName,
)

_TARGET, _SHAPE, _LAMBDA, _SOLVER = "Target", "Shape of the effects", "Lambda", "Solver"


def _flag(panel: str, metavar: str | None, text: str, *names: str, default: str | bool = True) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=default, rich_help_panel=panel)


def _settings(
    target: Annotated[str, typer.Option(metavar="COL", help="The column to predict.")],
    exclude: ExcludeOption = None,
    columns_from: Annotated[
        Path | None, typer.Option(metavar="F", help="Use only the columns named in this file, one a line.")
    ] = None,
    keep_identifiers: Annotated[
        bool,
        typer.Option("--keep-identifiers", help="Keep text columns with a new value on nearly every row."),
    ] = False,
    seed: SeedOption = 0,
    family: Annotated[
        str | None,
        _flag(_TARGET, "|".join(FAMILIES), "The loss.", default="logistic for two values, else gaussian"),
    ] = None,
    positive: Annotated[
        str | None, _flag(_TARGET, "LABEL", "The label whose probability is predicted.")
    ] = None,
    power: Annotated[
        float | None, _flag(_TARGET, "P", "Tweedie power, between 1 and 2.", default="1.5")
    ] = None,
    weight: Annotated[str | None, _flag(_TARGET, "COL", "Row weights.")] = None,
    exposure: Annotated[
        str | None, _flag(_TARGET, "COL", "Multiplies the mean, here and in predict.")
    ] = None,
    bins: Annotated[int, _flag(_SHAPE, "N", BINS_HELP)] = DEFAULT_BINS,
    penalty: Annotated[
        PenaltyName | None, _flag(_SHAPE, None, "btv is the slides'.", default="centered")
    ] = None,
    increasing: Annotated[
        list[str] | None, _flag(_SHAPE, "A,B", "Columns whose effect may only rise.")
    ] = None,
    decreasing: Annotated[
        list[str] | None, _flag(_SHAPE, "A,B", "Columns whose effect may only fall.")
    ] = None,
    special: Annotated[
        list[str] | None, _flag(_SHAPE, "COL=-999,-1", "Codes that get their own bins. Repeatable.")
    ] = None,
    cuts: Annotated[
        list[str] | None, _flag(_SHAPE, "COL=18,25,65", "A column's candidate cuts. Repeatable.")
    ] = None,
    strength: Annotated[
        str,
        _flag(
            _LAMBDA, "cv|cv-1se|theory|NUMBER", "Strength of the penalty, or how to choose it.", "--lambda"
        ),
    ] = "cv",
    folds: Annotated[
        int | None, _flag(_LAMBDA, "N", "Cross-validation folds.", default="5; one split on a large table")
    ] = None,
    group: Annotated[str | None, _flag(_LAMBDA, "COL", "Rows with the same value stay in one fold.")] = None,
    confidence: Annotated[
        float | None, _flag(_LAMBDA, "A", "For theory: the theorems' A or B.", default="3")
    ] = None,
    sigma: Annotated[float | None, _flag(_LAMBDA, "S", "For theory: the noise's standard deviation.")] = None,
    solver: Annotated[
        SolverName, _flag(_SOLVER, None, "fista is the slides' algorithm, and slower.")
    ] = "newton",
    radius: Annotated[
        float | None, _flag(_SOLVER, "R", "For fista: keep the coefficients in this ball.")
    ] = None,
    max_iterations: Annotated[
        int | None, _flag(_SOLVER, "N", "Give up the final fit after this many.", default="300; fista 100000")
    ] = None,
) -> FitSettings:
    chosen: str | float = strength
    with suppress(ValueError):
        chosen = float(strength)
    settings = FitSettings(
        target=target,
        family=family,
        positive=positive,
        power=power,
        bins=bins,
        columns=None if columns_from is None else _names_in(columns_from),
        exclude=exclude or (),
        keep_identifiers=keep_identifiers,
        weight=weight,
        exposure=exposure,
        group=group,
        increasing=increasing or (),
        decreasing=decreasing or (),
        special=_by_column(special or [], "--special"),
        cuts=_by_column(cuts or [], "--cuts"),
        strength=chosen,
        folds=folds,
        confidence=confidence,
        sigma=sigma,
        penalty=penalty,
        solver=solver,
        radius=radius,
        max_iterations=max_iterations,
        seed=seed,
    )
    return settings


def _names_in(path: Path) -> list[str]:
    try:
        content = path.read_bytes()
        text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "not UTF-8 text"
        raise InputError(
            f"{cause}.", "Pass --columns-from a file with one name a line.", str(path)
        ) from error
    if not (names := [line for line in re.split(r"\r\n|\r|\n", text) if line.strip()]):
        raise InputError("it names no column.", "Write one name a line.", str(path))
    return names


def _by_column(typed: list[str], flag: str) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for item in typed:
        name, _, listed = item.rpartition("=")
        if not name or not listed:
            raise InputError(
                f"{quoted(item)} is not a column and its values.", f"Write {flag} COL=1,2.", flag
            )
        values.setdefault(name, []).extend(listed.split(","))
    return values


FitOptions = Annotated[FitSettings, Group(_settings)]
MemoryOption = Annotated[
    str | None,
    typer.Option(
        metavar="SIZE", help="Bin codes beyond this size go to a temporary file.", show_default="2GB"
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
