"""Refusals of a flag's value, worded alike in every command."""

from collections.abc import Mapping

from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.lists import split_lists


def require_range(what: str, value: float | None, low: float, high: float) -> None:
    if value is not None and not low <= value <= high:
        remedy = f"It must lie from {low:.16g} to {high:.16g}."
        raise InputError(f"{what} is {value}, outside its limits.", remedy)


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
        if value is not None and value is not False and value not in ([], ()):
            raise InputError(f"{flag} {reason}.", f"Leave out {flag}.")
