"""What the toolkit tells its user when input is bad."""

import json
from collections.abc import Callable

from binarsity_cli.base.spelling import as_flags


class InputError(ValueError):
    """Bad input or usage. The message gives the place, the cause and the remedy."""

    def __init__(self, cause: str, remedy: str = "", place: str = "") -> None:
        super().__init__(cause, remedy, place)
        self.cause = cause
        self.remedy = remedy
        self.place = place

    def __str__(self) -> str:
        head = f"{self.place}: {self.cause}" if self.place else self.cause
        return as_flags(f"{head}\n{self.remedy}" if self.remedy else head)

    def respell(self, spell: Callable[[str], str]) -> None:
        """Name the options as another front end than the command does: see `spelling.py`."""
        self.cause, self.remedy = spell(self.cause), spell(self.remedy)
        if self.place.startswith(("--", "`--")) or self.place in (
            "-k",
            "-o",
        ):  # Any other is the user's text.
            self.place = spell(self.place)
        self.args = (self.cause, self.remedy, self.place)


def printable(text: str) -> str:
    """The text with control characters spelt out, so that it cannot steer a terminal or break a plot."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode("ascii") for c in text)


def quoted(text: str, limit: int = 80) -> str:
    """A user's name or cell, fit for a one-line message."""
    shown = text if len(text) <= limit else text[:limit] + "..."
    return printable(json.dumps(shown, ensure_ascii=False))


def listed(texts: list[str], limit: int = 8) -> str:
    """Several names or cells, quoted, with a long list cut short."""
    shown = ", ".join(quoted(text) for text in texts[:limit])
    return shown if len(texts) <= limit else f"{shown} and {len(texts) - limit:,} more"


def either(words: list[str]) -> str:
    """As in "a, b or c"."""
    return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
