"""How each front end spells the options that a message names.

A message names an option by its flag. A flag that is shown with a value stands in backticks with it:

    Pass `--date-order dmy`, or leave the column out with --exclude.

The command drops the backticks. Python gets `date_order="dmy"` and `exclude`. The user's own text, which
messages put in double quotes, is never touched, and neither is another program's command in backticks.
"""

import json
import re
import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress

_FLAG = r"--[a-z][a-z-]*[a-z]|-[ko]"
_PIECE = re.compile(
    rf"""
      `(?P<flag>{_FLAG})[ =](?P<value>[^`]*)`
    | (?<![\w/.-])(?P<bare_flag>{_FLAG})(?![\w/-])
    | "(?:[^"\\]|\\.)*"
    | `[^`]*`
    """,
    re.VERBOSE,
)
_NEEDS_NO_QUOTES = re.compile(r'-?\d+(\.\d+)?(e[-+]?\d+)?|[A-Z]|COL|".*"')
_NAMED_LAW = re.compile(r"(?P<name>[^=]+)=(?P<law>[\w-]+(:.*=.*|:)?)")
"""A `--range` such as load=lognorm:s=0.2, whose law stays one text in Python."""
_BY_NAME = {"--cuts": (",", "[{}]"), "--special": (",", "[{}]"), "--range": (":", "({})")}
"""The flags that take NAME=VALUES, for which Python has a dict: the values' separator, and their brackets."""
ARGUMENTS = {"--lambda": "strength", "-o": "output"}
"""The flags whose argument is not the flag with underscores."""


def as_flags(message: str) -> str:
    """The message for the command line."""
    return _PIECE.sub(lambda piece: piece[0].strip("`") if piece["flag"] else piece[0], message)


def as_arguments(message: str, arguments: Mapping[str, str] = ARGUMENTS) -> str:
    """The message for a Python caller."""

    def respelt(piece: re.Match[str]) -> str:
        flag = piece["flag"] or piece["bare_flag"]
        if flag is None:
            return piece[0]
        if flag.startswith("--no-"):
            return f"`{argument_name('--' + flag.removeprefix('--no-'), arguments)}=False`"
        value = piece["value"]
        if value is None:
            return f"`{argument_name(flag, arguments)}`"
        value = _dict_literal(value, *_BY_NAME[flag]) if flag in _BY_NAME else _literal(value)
        return f"`{argument_name(flag, arguments)}={value}`"

    return _PIECE.sub(respelt, message)


def argument_name(flag: str, arguments: Mapping[str, str] = ARGUMENTS) -> str:
    return arguments.get(flag, flag.lstrip("-").replace("-", "_"))


def alternatives(flag: str, values: Iterable[str]) -> str:
    """For a message: the flag with each of these values."""
    *first, last = (f"`{flag} {value}`" for value in values)
    return f"{', '.join(first)} or {last}" if first else last


def _dict_literal(typed: str, separator: str, brackets: str) -> str:
    """`age=18,25` as {"age": [18, 25]}, and `load=log:1:9` as {"load": ("log", 1, 9)}."""
    law = _NAMED_LAW.fullmatch(typed.strip('"')) if separator == ":" else None
    if law:
        return json.dumps({law["name"]: law["law"]}, ensure_ascii=False)
    name, _, values = typed.strip('"').rpartition("=")
    if not name:
        return _literal(typed)
    items = (item if item.isupper() else _literal(item) for item in values.split(separator))
    listing = brackets.format(", ".join(items))
    return f"{{{json.dumps(name, ensure_ascii=False)}: {listing}}}"


def _literal(typed: str) -> str:
    """A flag's value as Python source: a number, a text, or a list of them."""
    if _NEEDS_NO_QUOTES.fullmatch(typed):
        return typed
    with suppress(ValueError):  # Messages quote a name for the shell where it needs that.
        typed = " ".join(shlex.split(typed))
    items = typed.split(",")
    if len(items) == 1:
        return json.dumps(typed, ensure_ascii=False)
    return "[" + ", ".join(map(_literal, items)) + "]"
