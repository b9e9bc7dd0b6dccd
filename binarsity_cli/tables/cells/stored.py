"""Columns that come with a type: those of every source but a text file."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pyarrow as pa
from pyarrow import types

from binarsity_cli.base import arrow
from binarsity_cli.base.arrays import Vector
from binarsity_cli.tables.cells.dates import stored_seconds
from binarsity_cli.tables.columns import ColumnSpec, Kind

Storage = Kind | Literal["duration", "string", "null", "other"]
"""What a type says about a column. The cells of a string, datetime or duration column have the last word."""
MIXED = pa.struct([("as written", pa.string()), ("stored number", pa.float64())])
"""Cells that each have a type, as in a workbook. Only those without a stored number are interpreted."""


def mixed(cells: Sequence[str], numbers: Vector) -> pa.Array:
    """`numbers` is NaN for each cell that is text."""
    return pa.StructArray.from_arrays(
        [arrow.from_strings(cells), arrow.from_numpy(numbers)], fields=list(MIXED)
    )


def as_written(array: pa.Array) -> pa.Array:
    return array.flatten()[0] if array.type == MIXED else array


def split_mixed(array: pa.Array) -> tuple[pa.Array, Vector]:
    """The cells that are text, with null for the others; and the stored numbers, with NaN for the others."""
    written, numbers = array.flatten()
    with_null = pa.concat_arrays([written, pa.nulls(1, pa.string())])
    texts = arrow.take(with_null, np.where(arrow.is_null(numbers), np.arange(len(array)), len(array)))
    return texts, arrow.to_numpy(numbers, np.float64, np.nan)


def storage(stored: pa.DataType) -> Storage:
    if types.is_floating(stored) or types.is_integer(stored):
        return "number"
    if stored in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary(), MIXED):
        return "string"
    if types.is_dictionary(stored):
        return "other" if storage(stored.value_type) == "other" else "text"
    if types.is_boolean(stored):
        return "text"
    if types.is_decimal(stored):
        return "number"
    if types.is_duration(stored):
        return "duration"
    if types.is_date(stored):
        return "date"
    if types.is_time(stored):
        return "time"
    if types.is_timestamp(stored):
        return "datetime"
    return "null" if types.is_null(stored) else "other"


def undictionary(array: pa.Array) -> pa.Array:
    return arrow.cast(array, array.type.value_type) if types.is_dictionary(array.type) else array


def stored_numbers(array: pa.Array) -> np.ndarray:
    """Floats, with NaN for null. Whatever measures time is in seconds."""
    if array.type == pa.float32() or array.type == pa.float16():
        return arrow.to_numpy(arrow.cast(array, pa.float32()), np.float32, np.nan)
    if types.is_temporal(array.type):
        return stored_seconds(array)
    if types.is_decimal(array.type):
        array = arrow.cast(array, pa.string())  # The direct cast is not always the nearest float.
    return arrow.to_numpy(arrow.cast(array, pa.float64()), np.float64, np.nan)


def distinct_texts(array: pa.Array) -> list[str]:
    """The cells that are stored as text, once each."""
    values = arrow.distinct(split_mixed(array)[0] if array.type == MIXED else array)[1]
    return spellings(values) if storage(values.type) == "string" else []


def spellings(values: pa.Array) -> list[str]:
    """Values as a CSV file would write them, with the empty string for null and NaN."""
    kind = storage(values.type)
    if kind in ("string", "text", "null") or types.is_integer(values.type):
        return [text or "" for text in arrow.cast(values, pa.string()).to_pylist()]
    numbers = stored_numbers(values)
    if kind in ("number", "duration"):
        return [_spell_number(number) for number in numbers]
    show = ColumnSpec("", "time" if kind == "time" else "datetime").show
    return ["" if np.isnan(number) else show(number).removesuffix(" 00:00:00") for number in numbers]


def _spell_number(number: np.floating) -> str:
    """A float32 keeps its few digits, but is laid out as a double is: numpy would write 1.234567e+06."""
    if np.isnan(number):
        return ""
    return repr(float(str(number)) + 0).removesuffix(".0")
