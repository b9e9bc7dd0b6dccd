"""Numbers as people write them: 1,234.5 and 1.234,5 and $12 and (3) and 4 %."""

import re
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from binarsity_cli.base import arrow
from binarsity_cli.base.arrays import Vector
from binarsity_cli.tables.cells.traits import NO_NUMBER, UNIT, Cell, Trait

_CURRENCY = (
    r"[A-Z]{0,2}\$|[¢£¥€₹₩₽₺₪₫฿₴₦₱]|kr\.?|zł|Kč"
    r"|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL"
)
_NUMBER = re.compile(
    rf"(?P<sign>[-+(]?) ?(?P<before>{_CURRENCY}|%)? ?(?P<inner>[-+(]?)"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9.])?)(?:(?P<letter>[eEdD])(?P<exponent>[-+]?[0-9]{{1,4}}))?"
    rf" ?(?P<after>{_CURRENCY}|%)?(?P<end>[-)]?)"
)
DOTTED_MONEY = re.compile(r"[-+( ]*(?:(?!R)[A-Z]{0,2}\$|[£¥₹₩₪฿₦₱])|.*(?:USD|GBP|JPY|CNY|INR|AUD|NZD)")
"""Starts an amount as it is written where the decimal mark is a dot."""
_PADDED = re.compile(r"0\d+[.,]\d+")
_ACCOUNTING_ZERO = re.compile(rf"({_CURRENCY}) *-|- +({_CURRENCY})")
_PADDING = re.compile(rf"({_CURRENCY})  +|  +({_CURRENCY})")
_SIGNS = {"": 1, "+": 1, "-": -1, "()": -1}
_LOOKALIKES = str.maketrans("\u2212\u2013\u00a0\u202f\u2009\u2019", "--   '") | {
    wide: wide - 0xFEE0
    for wide in range(0xFF01, 0xFF5F)  # The full-width forms of ASCII.
}
_INFINITY = re.compile(r"([-+]?)(?:inf|infinity|∞)", re.IGNORECASE)


def _digits_pattern(mark: str, group: str) -> re.Pattern[str]:
    western = rf"[1-9]\d{{0,2}}(?P<group>[{group}' ])\d{{3}}(?:(?P=group)\d{{3}})*"
    indian = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "." else ""
    return re.compile(rf"(?P<whole>\d*|{western}{indian})(?:[{mark}](?P<fraction>\d*))?")


_DIGITS = {".": _digits_pattern(".", ","), ",": _digits_pattern(",", ".")}
_UNGROUP = str.maketrans("", "", ".,' ")


def read_number(text: str, percent_points: bool = False) -> Cell | None:
    """The readings of a stripped cell, or None if it is no number."""
    text = text if text.isascii() else text.translate(_LOOKALIKES)
    match = _NUMBER.fullmatch(_PADDING.sub(r"\1\2", text) if "  " in text and len(text) < 80 else text)
    if match is None:
        zero = _ACCOUNTING_ZERO.fullmatch(text)
        if zero:
            return Cell((Trait.NUMBER, UNIT + (zero[1] or zero[2])), 0.0, 0.0)
        infinite = _INFINITY.fullmatch(text)
        if not infinite:
            return None
        infinity = float(f"{infinite[1]}inf")
        return Cell((Trait.NUMBER,), infinity, infinity)
    lead, before, inner, digits, letter, exponent, after, end = match.groups("")
    sign = _SIGNS.get(lead + inner + end)
    is_code = letter in ("d", "D") and "." not in digits  # Fortran writes 1.5D-01, and 5D10 is a name.
    if sign is None or (before and after) or is_code:
        return None
    unit = before or after
    # Moving the exponent makes 12.3% exactly the float that 0.123 is.
    power = int(exponent or 0) - 2 * (unit == "%" and not percent_points)
    dot, comma = _value(digits, ".", power), _value(digits, ",", power)
    traits = [Trait.NUMBER, UNIT + unit]
    if dot is None:
        if comma is None:
            return None
        dot = comma
        traits += [Trait.COMMA, Trait.THOUSANDS] if "." in digits else [Trait.COMMA]
    elif comma is None:
        comma = dot
        traits += [Trait.DOT, Trait.THOUSANDS] if "," in digits else [Trait.DOT]
    elif dot != comma:
        traits.append(Trait.UNCLEAR_DOT if "." in digits else Trait.UNCLEAR_COMMA)
    elif text[0] == "0" and len(text) > 1 and text.isdigit():
        traits.append(Trait.LEADING_ZERO)
    if text[0] == "0" and _PADDED.fullmatch(text):
        traits.append(Trait.PADDED)
    return Cell(tuple(traits), sign * dot, sign * comma)


def _value(digits: str, mark: str, power: int) -> float | None:
    match = _DIGITS[mark].fullmatch(digits)
    return match and float(f"{match['whole'].translate(_UNGROUP)}.{match['fraction'] or 0}e{power}")


class PlainNumbers(NamedTuple):
    first: Vector
    second: Vector
    marks: dict[str, int]
    """What decimal marks and leading zeros show, each with a row that shows it."""


_PLAIN = re.compile(rb"[-+]?\d*[.,]?\d+(?:[eE][-+]?\d+)?")
_CLEAR_MARK = re.compile(rb"[-+]?(?:0?[.,]\d+|\d+[.,](?:\d\d?|\d{4,})|\d{4,}[.,]\d+)")
_COMMON_MISSING = arrow.from_strings(["NA", "N/A", "n/a", "null", "NULL", "None", "?", ".", "#N/A", "\\N"])
_COMMA_TO_DOT = bytes.maketrans(b",", b".")
_PROBES = 8


def read_plain_numbers(cells: pa.Array) -> PlainNumbers | None:
    """All of a string array at Arrow's speed, or None if some cell needs `read_number`."""
    offsets, data = arrow.string_bytes(cells)
    if b" " in data:
        cells = arrow.trim(cells)
        offsets, data = arrow.string_bytes(cells)
    ends = offsets[: _PROBES + 1].tolist()
    probes = [data[start:stop] for start, stop in pairwise(ends)]
    if not all(_PLAIN.fullmatch(cell) or cell.decode("latin-1").lower() in NO_NUMBER for cell in probes):
        return None
    mark = b"," if b"," in data else b"."
    if mark == b"," and b"." in data:
        return None
    parsed = _parse(cells, offsets, data, mark)
    if parsed is None:
        return None
    values = arrow.to_numpy(parsed, np.float64, np.nan)
    clear = Trait(mark.decode())
    padded = _padded_rows(offsets, data)
    for row, cell in enumerate(probes):
        if _CLEAR_MARK.fullmatch(cell):
            zeros: dict[str, int] = {Trait.PADDED: int(padded[0])} if len(padded) else {}
            return PlainNumbers(values, values, zeros | {clear: row})
    return None if len(padded) else _inspect_marks(values, offsets, data, mark)


def _padded_rows(offsets: NDArray[np.int32], data: bytes) -> NDArray[np.intp]:
    """The cells that start with a zero and another digit."""
    if len(data) < 2:
        return np.empty(0, np.intp)
    raw = np.frombuffer(data, np.uint8)
    rows = np.flatnonzero(raw.take(offsets[:-1], mode="clip") == ord("0"))
    second = raw[1:].take(offsets.take(rows), mode="clip")
    rows = rows[(second >= ord("0")) & (second <= ord("9"))]
    return rows[offsets[rows + 1] - offsets[rows] > 1]


def _parse(cells: pa.Array, offsets: NDArray[np.int32], data: bytes, mark: bytes) -> pa.Array | None:
    if mark == b",":
        data = data.translate(_COMMA_TO_DOT)
    elif mark not in data and np.frombuffer(data, np.uint8).max(initial=0) <= ord("9"):
        # Integers parse twice as fast. Letters rule this out, since Arrow would take 0x10 for one.
        with suppress(pa.ArrowInvalid):
            return arrow.cast(arrow.cast(cells, pa.int64()), pa.float64())
    try:
        dotted = arrow.from_string_bytes(offsets, data, arrow.is_null(cells)) if mark == b"," else cells
        return arrow.cast(dotted, pa.float64())
    except pa.ArrowInvalid:
        missing = arrow.is_null(cells) | arrow.is_in(cells, _COMMON_MISSING)
    try:
        return arrow.cast(arrow.from_string_bytes(offsets, data, missing), pa.float64())
    except pa.ArrowInvalid:
        return None


def _inspect_marks(
    values: Vector, offsets: NDArray[np.int32], data: bytes, mark: bytes
) -> PlainNumbers | None:
    """Look through every cell for a mark that cannot be a thousands separator."""
    if mark not in data:
        return PlainNumbers(values, values, {})
    positions = np.flatnonzero(np.frombuffer(data, np.uint8) == ord(mark))
    rows = np.searchsorted(offsets, positions, side="right") - 1
    present = ~np.isnan(values[rows])
    positions, rows = positions[present], rows[present]
    if not len(rows):
        return PlainNumbers(values, values, {})
    size = np.abs(values[rows])
    unclear = (offsets[rows + 1] - positions == 4) & (size >= 1) & (size < 1000)
    if not unclear.all():
        return PlainNumbers(values, values, {Trait(mark.decode()): int(rows[unclear.argmin()])})
    if b"e" in data or b"E" in data:
        return None
    grouped = values.copy()
    grouped[rows] = np.rint(1000 * values[rows])
    if mark == b".":
        return PlainNumbers(values, grouped, {Trait.UNCLEAR_DOT: int(rows[0])})
    return PlainNumbers(grouped, values, {Trait.UNCLEAR_COMMA: int(rows[0])})
