"""Refusals of a flag's value, worded alike in every command."""

import math
from collections.abc import Collection, Mapping
from numbers import Integral, Real

from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.lists import split_lists


def require_range(what: str, value: float | None, low: float, high: float) -> None:
    require_number(what, value)
    if value is not None and not low <= value <= high:
        remedy = f"It must lie from {low:.16g} to {high:.16g}."
        raise InputError(f"{what} is {value}, outside its limits.", remedy)


def require_choice(flag: str, value: object, choices: Collection[str]) -> None:
    """None passes, as an option that was not given."""
    if value is not None and not (isinstance(value, str) and value in choices):
        raise InputError(f"{quoted(str(value))} is unknown.", f"Pass one of {', '.join(choices)}.", flag)


def whole_number(flag: str, value: object) -> int:
    if not isinstance(value, Integral):
        raise InputError(f"{quoted(str(value))} is not a whole number.", "Pass one, without quotes.", flag)
    return int(value)


def require_whole(flag: str, value: object, low: float = -math.inf, high: float = math.inf) -> None:
    """None passes, as an option that was not given."""
    if value is not None:
        require_range(flag, whole_number(flag, value), low, high)


def require_number(flag: str, value: object) -> None:
    """None passes, as an option that was not given."""
    if value is not None and not isinstance(value, Real):
        raise InputError(f"{quoted(str(value))} is not a number.", "Pass a number, without quotes.", flag)


def require_switch(flag: str, value: object) -> None:
    """Any text counts as true in Python, even "no"."""
    if not isinstance(value, bool) and str(getattr(value, "dtype", "")) != "bool":
        raise InputError(f"{value!r} is not True or False.", "Pass one of those, without quotes.", flag)


def require_seed(seed: object) -> None:
    if whole_number("--seed", seed) < 0:
        raise InputError(f"{seed} is out of range.", "Pass a whole number that is not negative.", "--seed")


def whole_numbers(flag: str, typed: str) -> list[int]:
    """The distinct numbers of a list `A,B`, in increasing order."""
    try:
        return sorted(set(map(int, split_lists(typed) or [typed])))
    except ValueError as error:
        cause = f"{flag} {quoted(typed)} is not a whole number or a list of them."
        raise InputError(cause, "Write it as 20 or 20,50,100.") from error


def refuse_given(flags: Mapping[str, object], reason: str) -> None:
    """An error for the first of these flags that was given."""
    for flag, value in flags.items():
        is_empty = isinstance(value, list | tuple) and not value
        if value is not None and value is not False and not is_empty:
            raise InputError(f"{flag} {reason}.", f"Leave out {flag}.")
