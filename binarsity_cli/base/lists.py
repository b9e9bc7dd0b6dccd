"""Lists as users type them: `A,B`."""

from collections.abc import Iterable


def split_lists(typed: str | Iterable[str] | None) -> list[str]:
    """The items of one list, or of all the values of a repeatable flag, without spaces or empty items."""
    values = [typed] if isinstance(typed, str) else typed or ()
    return [item for value in values for item in map(str.strip, value.split(",")) if item]
