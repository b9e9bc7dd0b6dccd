"""The settings of a fit, from arguments that are Python values or the text that the command takes."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

import numpy as np

from binarsity_cli.api.fitted import FittedModel, as_model
from binarsity_cli.api.inputs import is_path
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.lists import split_lists, split_quoted, texts
from binarsity_cli.model.training.options import options_of
from binarsity_cli.model.training.settings import DEFAULT_MEMORY, ByColumn, FitSettings, Names


def fit_settings(arguments: Mapping[str, Any]) -> FitSettings:
    """Takes each argument that has the name of a setting. None is refused where a value is needed."""
    values: dict[str, Any] = {}
    for flag, (field, _) in options_of(FitSettings).items():
        value = arguments.get(field.name)
        if isinstance(value, np.generic):  # JSON has no numpy scalars.
            value = value.item()
        if value is not None or (field.name in arguments and isinstance(field.default, int | str)):
            convert = _CONVERSIONS.get(field.name) or _conversion_to(field.type)
            values[field.name] = convert(value, flag)
    return FitSettings(**values)


def _conversion_to(kind: Any) -> Callable[[Any, str], object]:
    kinds = {kind, *get_args(kind)}
    if kind == ByColumn:
        return _by_column
    if Names in kinds:
        return lambda value, _flag: texts(value)
    if bool in kinds:
        return lambda value, _flag: bool(value)
    if kinds & {int, float}:
        return _number
    return lambda value, _flag: str(value)


def _number(value: object, flag: str) -> int | float:
    if value is None:
        raise InputError("None is not allowed.", "Pass a number, or leave it out for the default.", flag)
    if not isinstance(value, int | float):
        raise InputError(f"{value!r} is not a number.", "Pass a number, without quotes.", flag)
    return value


def _number_or_word(value: object, flag: str) -> str | float:
    if not isinstance(value, str):
        return float(_number(value, flag))
    with suppress(ValueError):
        return float(value)
    return value


def _count_or_word(value: object, flag: str) -> str | float:
    if not isinstance(value, str):
        return _number(value, flag)
    return int(value) if value.isdecimal() and len(value) < 20 else value


def _by_column(value: Any, flag: str) -> dict[str, tuple[str, ...]]:
    """From `{"age": [18, 25]}`, or from texts such as `age=18,25`."""
    if isinstance(value, Mapping):
        return {str(name): _value_texts(items) for name, items in value.items()}
    by_column: dict[str, tuple[str, ...]] = {}
    for typed in texts(value):
        name, _, typed_values = typed.rpartition("=")
        items = split_lists(typed_values)
        if not name or not items:
            cause = f"{quoted(typed)} is not a column and its values."
            raise InputError(cause, f"Write `{flag} COL=1,2`.", flag)
        by_column[name] = (*by_column.get(name, ()), *items)
    return by_column


def _orders(value: Any, flag: str) -> dict[str, tuple[str, ...]]:
    """From `{"grade": ["A", "B"]}`, or from texts such as `grade=A,B`, whose levels are a line of CSV."""
    if isinstance(value, Mapping):
        if any(isinstance(levels, set | frozenset) for levels in value.values()):
            raise InputError("a set has no order.", "Pass the levels as a list.", flag)
        return {str(name): texts(levels) for name, levels in value.items()}
    orders: dict[str, tuple[str, ...]] = {}
    for typed in texts(value):
        match = re.fullmatch(r'(?:"([^"]+)"|([^=]+))=(.*)', typed, re.DOTALL)
        levels = split_quoted(match[3]) if match else None
        if match is None or levels is None:
            remedy = f"Write `{flag} COL=A,B,C`, with double quotes around a level that holds a comma."
            raise InputError(f"{quoted(typed)} is not a column and its levels.", remedy, flag)
        name = match[1] or match[2]
        orders[name] = (*orders.get(name, ()), *levels)
    return orders


def _value_texts(items: Any) -> tuple[str, ...]:
    """numpy writes a duration in a form of its own, such as "48 hours"."""
    if not isinstance(items, str) and np.iterable(items):
        return tuple(text for item in items for text in _value_texts(item))
    return texts(items.astype("timedelta64[us]").item() if isinstance(items, np.timedelta64) else items)


def _column_sets(value: Any, _flag: str) -> tuple[str, ...]:
    """From `[("age", "region")]`, or from texts such as `age:region`."""
    sets = [value] if isinstance(value, str) or not np.iterable(value) else value
    return tuple(":".join(texts(columns)) for columns in sets)


def _given_bins(model: FittedModel | str | Path, _flag: str) -> object:
    """A file is not loaded as a model, since its bins may have been edited without their effects."""
    return Path(str(model)) if is_path(model) else as_model(model).fitted


_CONVERSIONS: dict[str, Callable[[Any, str], object]] = {
    "strength": _number_or_word,
    "max_steps": _count_or_word,
    "bins_from": _given_bins,
    "interact": _column_sets,
    "order": _orders,
}


def memory_bytes(size: str | int | None) -> int:
    """500MB, 1.5G or 2GiB; a bare number is bytes."""
    if size is None:
        return DEFAULT_MEMORY
    match = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) ?(?:([kmgt])(i?))?b?", str(size).strip().lower())
    if match is None:
        raise InputError(f"{quoted(str(size))} is not a size.", "Write it like 500MB or 4GB.", "--memory")
    number, prefix, is_binary = float(match[1]), match[2] or " ", bool(match[3])
    return int(number * (1024 if is_binary else 1000) ** " kmgt".index(prefix))
