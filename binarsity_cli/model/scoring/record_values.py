"""The values of one record, as a batch of that row would hold them.

The reader takes some milliseconds to set itself up for a table. So a value that needs no interpreting, such
as a float in a numeric column, is taken as it is, and only the others go through the reader.
"""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from typing import Any

import numpy as np

from binarsity_cli.base.notices import Notify
from binarsity_cli.model.fitted.cases import missing_values
from binarsity_cli.tables.cells.levels import canonical
from binarsity_cli.tables.cells.traits import NOT_AVAILABLE
from binarsity_cli.tables.columns import DAY, EPOCH, ColumnSpec, Text, Values
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.table import memory_table

Value = Any
"""A float, with NaN for missing; a float32; or in a text column a level, with None for missing."""

_NOT_PLAIN = object()
_DIGITS = re.compile(r"-?(0|[1-9][0-9]{0,14})(?P<fraction>\.[0-9]{1,15})?")
_ISO_DATE = re.compile(r"(19|20)[0-9]{2}-[0-9]{2}-[0-9]{2}")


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

    def read(self, value: Any) -> Value:
        spec = self.spec
        if spec.labels or spec.unit:
            return _NOT_PLAIN
        if value is None or (isinstance(value, float) and math.isnan(value)):
            return None if spec.kind == "text" else math.nan
        if spec.kind == "text":
            return self._level(value)
        if spec.kind == "number":
            return self._number(value)
        return self._moment(value) if spec.kind in ("date", "datetime") and not spec.missing else _NOT_PLAIN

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

    def _moment(self, value: Any) -> Value:
        if isinstance(value, str) and _ISO_DATE.fullmatch(value):
            with suppress(ValueError):
                value = date.fromisoformat(value)
        if type(value) is date:
            value = datetime(value.year, value.month, value.day)
        if not isinstance(value, datetime) or value != value or value.tzinfo is not None:  # NaT is unequal.
            return _NOT_PLAIN
        seconds = (value - EPOCH).total_seconds()
        return seconds / DAY if self.spec.kind == "date" else seconds
