"""Checks that follow from an argument's annotation, and so hold alike for every public function."""

import inspect
import os
from collections.abc import Callable, Iterator
from typing import Any

from binarsity_cli.base.errors import InputError
from binarsity_cli.base.refusals import require_switch

FilePath = str | os.PathLike[str]
Check = Callable[[str, object], None]


def _require_path(name: str, value: object) -> None:
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"a value of type {type(value).__name__} is not a path.", "Name a file.", name)


_CHECKS: list[tuple[Check, tuple[object, ...]]] = [
    (require_switch, (bool, bool | None, "bool", "bool | None")),
    (_require_path, (FilePath, FilePath | None, "FilePath", "FilePath | None")),
]
"""A module that postpones its annotations has them as text."""


def checks_of(signature: inspect.Signature) -> dict[str, Check]:
    """By argument. Each takes the name to show, and a value other than the default."""
    return {
        name: check
        for name, parameter in signature.parameters.items()
        for check, annotations in _CHECKS
        if parameter.annotation in annotations
    }


def settled(data: Any) -> Any:
    """A generator as a list, since it is read twice, and a series that is a column as a data frame.

    A series that is a row has the columns' names as its index.
    """
    if isinstance(data, Iterator):
        return list(data)
    is_named_series = hasattr(type(data), "to_frame") and isinstance(getattr(data, "name", None), str)
    if is_named_series and not isinstance(next(iter(getattr(data, "index", ())), None), str):
        return data.to_frame()
    return data
