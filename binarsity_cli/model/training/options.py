"""How a setting is declared: once, with its flag, its help and the values it may take."""

import math
from collections.abc import Callable, Sequence
from dataclasses import Field, dataclass, field, fields
from typing import Any

from binarsity_cli.base.errors import InputError, quoted

Check = Callable[[str, Any], None]
"""Takes the flag and a value other than None, and raises InputError if it is not allowed."""


@dataclass(frozen=True)
class Option:
    help: str
    metavar: str | None = None
    check: Check | None = None
    shown: str | bool = True
    """The default as `--help` words it."""
    flag: str = ""
    """If it is not the field's name."""


def option(default: Any, *described: Any, **more: Any) -> Any:
    """A dataclass field with an `Option`. A default of `dict` stands for an empty one."""
    metadata = {Option: Option(*described, **more)}
    if default is dict:
        return field(default_factory=dict, metadata=metadata)
    return field(default=default, metadata=metadata)


def options_of(settings: Any) -> dict[str, tuple[Field[Any], Option]]:
    """By flag."""
    declared = ((item, item.metadata[Option]) for item in fields(settings) if Option in item.metadata)
    return {own.flag or "--" + item.name.replace("_", "-"): (item, own) for item, own in declared}


def whole(least: int, most: float = math.inf) -> Check:
    def check(flag: str, value: Any) -> None:
        if not (hasattr(value, "__index__") and least <= value <= most):
            allowed = f"from {least} to {most:,}" if math.isfinite(most) else f"of {least} or more"
            raise InputError(f"{value} is out of range.", f"Pass a whole number {allowed}.", flag)

    return check


def between(low: float, high: float, remedy: str) -> Check:
    def check(flag: str, value: float) -> None:
        if not low < value < high:
            raise InputError(f"{value:g} is out of range.", remedy, flag)

    return check


def one_of(choices: Sequence[str]) -> Check:
    def check(flag: str, value: object) -> None:
        if value not in choices:
            raise InputError(f"{quoted(str(value))} is unknown.", f"Pass one of {', '.join(choices)}.", flag)

    return check


POSITIVE = between(0, 1e150, "Pass a positive number.")
