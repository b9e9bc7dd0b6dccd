"""`fit`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, get_args

import numpy as np

from binarsity_cli.api.inputs import (
    Column,
    Data,
    Names,
    is_path,
    joined,
    note,
    opened,
    texts,
    thread_count,
    warn,
)
from binarsity_cli.api.model import Model
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.model.training.data import Resources
from binarsity_cli.model.training.settings import DEFAULT_BINS, ByColumn, FitSettings, PenaltyName
from binarsity_cli.model.training.train import train
from binarsity_cli.tables.options import ReadOptions

_ROLES = ("target", "weight", "count", "exposure", "offset", "event", "strata", "group")


def fit(
    data: Data,
    target: Column,
    *,
    family: str | None = None,
    positive: object = None,
    power: float | None = None,
    weight: Column = None,
    count: Column = None,
    exposure: Column = None,
    offset: Column = None,
    event: Column = None,
    strata: Column = None,
    group: Column = None,
    columns: Names | None = None,
    exclude: Names = (),
    keep_identifiers: bool = False,
    categorical: Names = (),
    missing: Names = (),
    bins: int = DEFAULT_BINS,
    bins_from: str | os.PathLike[str] | None = None,
    penalty: PenaltyName | None = None,
    increasing: Names = (),
    decreasing: Names = (),
    special: Mapping[str, Iterable[Any]] | None = None,
    cuts: Mapping[str, Iterable[Any]] | None = None,
    max_steps: int | str | None = None,
    max_bins: int | None = None,
    min_share: float | None = None,
    min_events: int | None = None,
    monotone: str | None = None,
    unpenalized: Names = (),
    depth: int | None = None,
    interact: Names = (),
    strength: str | float = "cv",
    folds: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Model:
    """Fit a step model to a data frame, a 2-D array or the path of a table, as `binarsity fit` does.

    `target`, `weight`, `count`, `exposure`, `offset`, `event`, `strata` and `group` each name a column, or
    give one value for each row. `strength` is lambda: "cv", "cv-1se" or a number. `columns` lists the only
    columns to use. The other arguments are the command's flags of the same name. Bad input raises
    `InputError`.
    """
    settings = settings_from(arguments := dict(locals()))
    roles = {role: value for role, value in arguments.items() if role in _ROLES}
    reading = ReadOptions(categorical=texts(categorical), missing=texts(missing))
    return fit_with(data, roles, settings, reading, thread_count(threads))


def settings_from(arguments: Mapping[str, Any]) -> FitSettings:
    """Takes each argument that has the name of a setting, except for the columns that `fit_with` names."""
    values: dict[str, Any] = {}
    for item in fields(FitSettings):
        value: Any = arguments.get(item.name)
        if item.name not in arguments or item.name in _ROLES or (value is None and item.default is None):
            continue
        value = value.item() if isinstance(value, np.generic) else value  # JSON has no numpy scalars.
        kinds = {item.type, *get_args(item.type)}
        if item.type == ByColumn:
            value = {str(name): texts(items) for name, items in (value or {}).items()}
        elif Sequence[str] in kinds:
            value = texts(value)
        elif bool in kinds:
            value = bool(value)
        elif not kinds & {int, float}:
            value = str(value)
        elif not (isinstance(value, int | float) or (isinstance(value, str) and str in kinds)):
            raise InputError(f"{value!r} is not a number.", place=item.name)
        values[item.name] = value
    return FitSettings("", **values)


def fit_with(
    data: Data, roles: Mapping[str, Column], settings: FitSettings, reading: ReadOptions, threads: int
) -> Model:
    """`roles` holds the target and the other columns with a part; they replace those of the settings."""
    if roles["target"] is None:
        raise InputError("it is None.", "Pass a column's name, or one value for each row.", "target")
    named: dict[str, Any] = {role: column for role, column in roles.items() if isinstance(column, str)}
    wanted: dict[str, str] = {}
    used = [role for role, column in roles.items() if column is not None]
    for role, column in roles.items():
        if column is not None and role not in named:
            own = getattr(column, "name", None)  # A series has one.
            wanted[role] = own if isinstance(own, str) and own not in ("", *used, *wanted.values()) else role
            if role == "target" and not is_path(data):
                _refuse_leak(data, own, settings)
    data, names = joined(data, {name: roles[role] for role, name in wanted.items()}, replace=False)
    named |= {role: names[name] for role, name in wanted.items()}
    settings = replace(settings, **named)
    if settings.splits:  # They number every row that the caller passed.
        reading = replace(reading, keep_totals=True)
    with opened(data, reading) as table:
        model = train(table, settings, Resources(threads, note=note, warn=warn))
    if not model.fit.converged:
        warn("the solver did not converge, so the effects may be far from the optimum. Raise the strength.")
    return Model(model)


def _refuse_leak(data: Data, name: object, settings: FitSettings) -> None:
    """`fit(frame, frame["y"])` would predict y from itself."""
    is_used = name not in settings.exclude and (settings.columns is None or name in settings.columns)
    if isinstance(name, str) and is_used and name in list(getattr(data, "columns", ())):
        cause = f"the target {quoted(name)} is also a column of the data."
        raise InputError(cause, f"Pass the name {quoted(name)} as the target, or drop that column.")
