"""The values of one record, as a batch of that row would hold them.

The reader takes some milliseconds to set itself up for a table. So a value that needs no interpreting, such
as a float in a numeric column, is taken as it is, and only the others go through the reader.
"""

import math
import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np

from binarsity_cli.base.notices import Notify
from binarsity_cli.model.fitted.cases import missing_values
from binarsity_cli.tables.cells.levels import canonical
from binarsity_cli.tables.cells.scan import read_cell
from binarsity_cli.tables.cells.traits import CLOCKS, MOMENTS, NOT_AVAILABLE, Trait
from binarsity_cli.tables.columns import EPOCH, ColumnSpec, Text, Values
from binarsity_cli.tables.convert import conventions_for
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.table import memory_table

Value = Any
"""A float, with NaN for missing; a float32; or in a text column a level, with None for missing."""

_NOT_PLAIN = object()
_DIGITS = re.compile(r"-?(0|[1-9][0-9]{0,14})(?P<fraction>\.[0-9]{1,15})?")
_MICROSECOND = timedelta(microseconds=1)


class RecordReader:
    def __init__(self, specs: Sequence[ColumnSpec]) -> None:
        self._columns = {spec.name: _PlainValues(spec) for spec in specs}

    def read(self, record: Mapping[str, Any], note: Notify, warn: Notify) -> dict[str, Value] | None:
        """By column. None if the record lacks a column under its exact name."""
        if not record.keys() >= self._columns.keys():
            return None
        values = {name: column.read(record[name]) for name, column in self._columns.items()}
        others = [self._columns[name].spec for name, value in values.items() if value is _NOT_PLAIN]
        if others:
            columns = {spec.name: [record[spec.name]] for spec in others}
            (batch,) = memory_table(columns, ReadOptions(keep_totals=True), note, warn).batches(others)
            values |= {name: _only_value(column) for name, column in batch.columns.items()}
        return values


def as_column(value: Value, spec: ColumnSpec) -> Values:
    """A column of this one value."""
    if spec.kind != "text":
        return np.array([value])
    return Text(np.array([-1], np.int32), []) if value is None else Text(np.zeros(1, np.int32), [value])


def _only_value(column: Values) -> Value:
    if isinstance(column, Text):
        return column.levels[column.codes[0]] if column.codes[0] >= 0 else None
    return column[0]


class _PlainValues:
    """Reads the values of one column that need no interpreting."""

    def __init__(self, spec: ColumnSpec) -> None:
        self.spec = spec
        self._missing_numbers = missing_values(spec)
        self._missing_levels = {"", *(canonical(token, spec.exact) for token in spec.missing)}
        self._conventions = conventions_for(ReadOptions(), spec)
        self._clear_traits = set(MOMENTS) if spec.kind in MOMENTS else {*CLOCKS, Trait.DAYS_LONG}

    def read(self, value: Any) -> Value:
        spec = self.spec
        if spec.labels:
            return _NOT_PLAIN
        if value is None or (isinstance(value, float) and math.isnan(value)):
            return None if spec.kind == "text" else math.nan
        if spec.kind == "text":
            return self._level(value)
        return self._number(value) if spec.kind == "number" and not spec.unit else self._time(value)

    def _level(self, value: Any) -> Value:
        if not isinstance(value, str | int | np.integer | np.bool_):
            return _NOT_PLAIN
        level = canonical(str(value), self.spec.exact)
        is_absent = self.spec.na_is_missing and level.lower() in NOT_AVAILABLE
        return None if is_absent or level in self._missing_levels else level

    def _number(self, value: Any) -> Value:
        if isinstance(value, str):
            digits = _DIGITS.fullmatch(value)
            if digits is None or (digits["fraction"] and self.spec.decimal != "."):
                return _NOT_PLAIN
        elif not isinstance(value, float | int | np.int64 | np.int32) or not -(2**53) < value < 2**53:
            return _NOT_PLAIN
        number = math.nan if float(value) in self._missing_numbers else float(value)
        return np.float32(number) if self.spec.float32 else number

    def _written_time(self, text: str) -> float | None:
        """Seconds. None if the cell leaves a doubt, such as the order of day and month."""
        cell = read_cell(text, self._conventions)
        return cell.first if self._clear_traits.issuperset(cell.traits) else None

    def _stored_time(self, value: Any) -> float | None:
        """Seconds. None if the value is not of the column's kind."""
        if self.spec.kind not in MOMENTS:
            return value // _MICROSECOND / 1e6 if isinstance(value, timedelta) else None
        if type(value) is date:
            value = datetime(value.year, value.month, value.day)
        if not isinstance(value, datetime):
            return None
        if value != value:  # NaT
            return math.nan
        offset = None if self._conventions.local else value.utcoffset()
        naive = value.replace(tzinfo=None) if value.tzinfo else value
        return (naive - EPOCH - (offset or timedelta())) // _MICROSECOND / 1e6

    def _time(self, value: Any) -> Value:
        if self.spec.missing or self.spec.float32:
            return _NOT_PLAIN
        seconds = self._written_time(value) if isinstance(value, str) else self._stored_time(value)
        return _NOT_PLAIN if seconds is None else float(self.spec.from_seconds(np.array(seconds)))
