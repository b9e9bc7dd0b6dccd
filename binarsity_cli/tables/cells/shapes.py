"""Formatted numbers at Arrow's speed.

$4,721.95 has the shape $1,111.11. Reading the shape tells how to read every cell that has it: its digits,
taken as one integer, are divided by the same power of ten.
"""

import math
import re

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from binarsity_cli.base import arrow
from binarsity_cli.base.arrays import Vector
from binarsity_cli.tables.cells.traits import Cell, Trait

_ONES = bytes.maketrans(b"23456789", b"11111111")
_NOT_DIGITS = bytes(set(range(256)) - set(b"0123456789"))
_EXACT_DIGITS = 15
"""Such an integer is a float exactly, so that one division gives the nearest float."""
_UNSHAPED = re.compile(r"[\d.,][eEdD][-+]?\d|[\uff00-\uff5f]")
"""Exponents and full-width digits."""


def number_shapes(cells: pa.Array) -> tuple[NDArray[np.int32], list[str]]:
    """Each row's index among the distinct shapes. A zero that starts a run of digits stays a zero."""
    offsets, data = arrow.string_bytes(cells)
    raw = np.frombuffer(bytearray(data.translate(_ONES) + b" "), np.uint8)
    is_digit = (raw | 1) == ord("1")
    continues = is_digit & np.roll(is_digit, 1)
    continues[offsets] = False
    raw |= continues
    codes, shapes = arrow.distinct(arrow.from_string_bytes(offsets, raw.tobytes(), arrow.is_null(cells)))
    return codes, shapes.to_pylist()


def read_by_shape(
    cells: pa.Array, codes: NDArray[np.int32], shapes: list[str], readings: list[Cell]
) -> tuple[Vector, Vector] | None:
    """Both readings of each row from those of its shape, or None if some cell must be read on its own."""
    digits = [shape.encode().translate(None, _NOT_DIGITS) for shape in shapes]
    for shape, shape_digits, (traits, _, _) in zip(shapes, digits, readings, strict=True):
        is_exact = 0 < len(shape_digits) <= _EXACT_DIGITS and not _UNSHAPED.search(shape)
        if traits and (traits[0] != Trait.NUMBER or Trait.LEADING_ZERO in traits or not is_exact):
            return None
    lengths = np.array([*map(len, digits), 0])[codes]
    offsets = np.r_[0, lengths.cumsum()].astype(np.int32)
    data = arrow.string_bytes(cells)[1].translate(None, _NOT_DIGITS)
    whole = arrow.cast(arrow.from_string_bytes(offsets, data, lengths == 0), pa.float64())
    integers = arrow.to_numpy(whole, np.float64, np.nan)
    first = [_divisor(shape_digits, cell.first) for shape_digits, cell in zip(digits, readings, strict=True)]
    second = [
        _divisor(shape_digits, cell.second) for shape_digits, cell in zip(digits, readings, strict=True)
    ]
    values = integers / np.array([*first, math.nan])[codes]
    is_clear = np.array_equal(first, second, equal_nan=True)
    return values, values if is_clear else integers / np.array([*second, math.nan])[codes]


def _divisor(digits: bytes, value: float) -> float:
    if math.isnan(value):
        return value
    return math.copysign(10 ** round(math.log10(int(digits) / abs(value))) if value else 1, value)
