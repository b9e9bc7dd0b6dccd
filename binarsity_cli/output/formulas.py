"""Text in a CSV file that a spreadsheet must not run."""

import re

_FORMULA = r"""[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20]"""
LIKE_A_FORMULA = re.compile(rf"['\t\r]|{_FORMULA}")
"""A leading apostrophe gets another, so that removing one always gives the text back."""
# Where the list separator is a semicolon, a spreadsheet starts a cell there, whatever the quotes say.
_INNER_FORMULA = re.compile(rf"(?<=[;\t\r\n])(?='|{_FORMULA})")
_SIGNED_NUMBER = re.compile(r"[-+]?[0-9]*\.?[0-9]*(?:[0-9]e[-+]?[0-9]+)?")


def as_text(text: str, converted: re.Pattern[str] = LIKE_A_FORMULA) -> str:
    """With an apostrophe before a text that starts as `converted`, and before any formula inside it."""
    escaped = _INNER_FORMULA.sub("'", text)
    return "'" + escaped if converted.match(text) else escaped


def harmless(name: str) -> str:
    """For a table that programs read, where the label -1 or + must stay as it is."""
    return name if _SIGNED_NUMBER.fullmatch(name) else as_text(name)
