"""Names, text and numbers in SQL, written so that every engine reads the same thing."""

import math
import re
from decimal import Decimal
from fractions import Fraction

import numpy as np
from sqlglot import exp

from binarsity_cli.base.errors import InputError, quoted

_NAME_PART = r'"(?:[^"]|"")+"|[^."]+'
_LARGEST_SHIFT = 60
"""A power of two must fit a 64-bit integer."""


def _without_nul(text: str) -> str:
    if "\0" in text:
        cause = f"{quoted(text)} holds a NUL character, which SQL cannot."
        raise InputError(cause, "Remove it and fit again.")
    return text


def identifier(name: str) -> exp.Identifier:
    return exp.Identifier(this=_without_nul(name), quoted=True)


def string(text: str) -> exp.Literal:
    return exp.Literal(this=_without_nul(text), is_string=True)


def number(text: str) -> exp.Literal:
    """Written as it is."""
    return exp.Literal(this=text, is_string=False)


ZERO = number("0")


def whole(value: float) -> exp.Literal:
    return number(str(int(value)))


def table_parts(name: str) -> list[exp.Identifier]:
    """The identifiers of `table` or `schema.table`. A part in double quotes may hold dots."""
    if name == "data":
        return [exp.Identifier(this=name)]
    if not re.fullmatch(rf"(?:{_NAME_PART})(?:\.(?:{_NAME_PART}))*", name):
        return [identifier(name)]
    parts = re.findall(_NAME_PART, name)
    return [identifier(part[1:-1].replace('""', '"') if part[0] == '"' else part) for part in parts]


def double(value: float) -> exp.Literal:
    """The exponent makes it a double, where DuckDB would take a decimal. SQLite may miss the last bit."""
    text = repr(value + 0.0)
    return number(text if "e" in text else text.removesuffix(".0") + "e0")


def exact(value: float) -> str:
    """An expression that evaluates to this very double.

    SQLite misreads a few decimals, such as 70.799709. Whole numbers below 2**53 are read exactly, one
    division is rounded correctly, and scaling by a power of two does not round at all.
    """
    if not np.isfinite(value):
        return "-1e308 * 1e308" if value < 0 else "1e308 * 1e308"
    if value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    decimal = Decimal(repr(value))
    places = -int(decimal.as_tuple().exponent)
    digits = int(decimal.scaleb(places))
    if 0 < places <= 15 and abs(digits) < 2**53:
        return f"{digits} / 1e{places}"
    whole, denominator = value.as_integer_ratio()
    zeros = (whole & -whole).bit_length() - 1
    operator, shift = ("/", denominator.bit_length() - 1) if denominator > 1 else ("*", zeros)
    shifts = [min(left, _LARGEST_SHIFT) for left in range(shift, 0, -_LARGEST_SHIFT)]
    return f" {operator} ".join([f"{whole >> zeros}e0", *(str(2**step) for step in shifts)])


def plain(value: float, rounds_decimals: bool) -> exp.Literal:
    """As people write it, wherever the engine reads that as this very double.

    SQLite rounds a decimal twice, which matters only if it lies nearly midway between two doubles.
    """
    text = repr(value + 0.0).removesuffix(".0")
    is_short = "e" not in text and len(text.lstrip("-").replace(".", "")) <= 15
    if is_short and (rounds_decimals or abs(Fraction(text) - Fraction(value)) < 0.49 * _spacing(value)):
        return number(text)
    if rounds_decimals:
        return double(value)
    quotient = number(exact(value))
    quotient.comments = [text]
    return quotient


def _spacing(value: float) -> float:
    """To the nearer neighbour."""
    return math.ulp(math.nextafter(value, 0)) if value else math.inf


def float32_range(value: float) -> tuple[float, float]:
    """The least and the greatest double that round to the same float32 as this one."""
    with np.errstate(over="ignore"):
        single = np.float32(value)

        def edge(direction: float) -> float:
            if single == direction:
                return direction
            neighbour = np.nextafter(single, np.float32(direction))
            # Rounding treats infinity as if it stood at 2**128.
            middle = float(np.clip([float(single), float(neighbour)], -(2.0**128), 2.0**128).mean())
            return middle if np.float32(middle) == single else float(np.nextafter(middle, -direction))

        return edge(-np.inf), edge(np.inf)
