"""Lists as users type them, `A,B`, or pass them in Python."""

import csv
from collections.abc import Iterable


def split_lists(typed: str | Iterable[str] | None) -> list[str]:
    """The items of one list, or of all the values of a repeatable flag, without spaces or empty items."""
    values = [typed] if isinstance(typed, str) else typed or ()
    return [item for value in values for item in map(str.strip, value.split(",")) if item]


def split_quoted(typed: str) -> list[str] | None:
    """As `split_lists`, but an item in double quotes may hold commas. None if the quotes do not pair up."""
    try:
        items = next(csv.reader([typed], skipinitialspace=True, strict=True))
    except csv.Error:
        return None
    return [item for item in map(str.strip, items) if item]


def texts(items: object) -> tuple[str, ...]:
    """One item stands for a list of one, and None for an empty one."""
    if items is None:
        return ()
    if isinstance(items, str) or not isinstance(items, Iterable):
        return (str(items),)
    return tuple(map(str, items))
