"""Records, each a dict of one row's values, as a table. In a list each is read as it would be alone."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.tables.names import folded
from binarsity_cli.tables.source import RawBatch, Scanner
from binarsity_cli.tables.sources.memory import MemorySource

Record = Mapping[str, Any]


def sole_record(data: Any) -> Record | None:
    """The record, if the data is one: a dict of values, a row of a data frame, or a list of one such."""
    if isinstance(data, list | tuple) and len(data) == 1:
        data = data[0]
    if getattr(data, "ndim", None) == 1 and hasattr(data, "to_dict"):
        data = data.to_dict()
    if not isinstance(data, Mapping) or not data:
        return None
    is_column = (not isinstance(value, str | bytes) and np.iterable(value) for value in data.values())
    return None if all(is_column) else data


def sole_row(data: Any) -> Record | None:
    """As `sole_record`, or the row of a data frame that has one, if its values alone tell how to read it."""
    if not (hasattr(type(data), "iloc") and data.ndim == 2):
        return sole_record(data)
    if len(data) != 1 or not data.columns.is_unique:
        return None
    stored = (dtype.categories.dtype if dtype.name == "category" else dtype for dtype in data.dtypes)
    if any(dtype.kind == "f" and getattr(dtype, "itemsize", 0) != 8 for dtype in stored):
        return None  # A float32 meets cuts that are rounded to its precision.
    return dict(zip(data.columns.tolist(), data.to_numpy(object)[0], strict=True))


def records_in(data: Any) -> Sequence[Record] | None:
    """None if the data is another kind of table."""
    record = sole_record(data)
    if record is not None:
        return [record]
    if not isinstance(data, list | tuple) or not any(isinstance(row, Mapping) for row in data):
        return None
    for number, row in enumerate(data, 1):
        if not isinstance(row, Mapping):
            cause = f"it is of type {type(row).__name__}, and the other rows are records."
            raise InputError(cause, "Pass a dict for each row.", f"{MemorySource.name}, row {number}")
    return data


class Incomplete(list[Any]):
    """The values of a key that some record lacks. It is refused only if it is read."""

    first_gap: int


def record_columns(records: Sequence[Record]) -> dict[str, list[Any]]:
    """Keys that differ only as a column's name may, such as in case, make one column."""
    spellings: dict[str, list[str]] = {}
    for key in dict.fromkeys(key for record in records for key in record):
        spellings.setdefault(folded(str(key)), []).append(key)
    columns: dict[str, list[Any]] = {}
    for keys in spellings.values():
        are_distinct = len(keys) > 1 and any(len(record.keys() & keys) > 1 for record in records)
        if are_distinct:
            columns |= {key: _column(records, [key]) for key in keys}
        else:
            columns[keys[0]] = _column(records, keys)
    return columns


def _column(records: Sequence[Record], keys: list[str]) -> list[Any]:
    values = [record[key] for record in records for key in keys if key in record]
    if len(values) == len(records):
        return values
    column = Incomplete([None] * len(records))
    column.first_gap = next(row for row, record in enumerate(records) if record.keys().isdisjoint(keys))
    return column


def incomplete_columns(table: Any) -> dict[str, Incomplete]:
    named = table.items() if isinstance(table, dict) else ()
    return {str(name): column for name, column in named if isinstance(column, Incomplete)}


class IncompleteSource(MemorySource):
    """A dict of columns, of which some are `Incomplete`."""

    def __init__(self, table: Mapping[str, Any]) -> None:
        source = MemorySource.of(table)
        super().__init__(source.columns, source.n_rows)
        self._incomplete = incomplete_columns(table)

    def types(self, name: str) -> set[pa.DataType]:
        self._require(name)
        return super().types(name)

    def batches(
        self, names: Sequence[str], scanner: Scanner, keep_empty_rows: bool = False
    ) -> Iterator[RawBatch]:
        for name in names:
            self._require(name)
        return super().batches(names, scanner, keep_empty_rows)

    def _require(self, name: str) -> None:
        if name in self._incomplete:
            raise InputError(
                f"the record has no key {quoted(name)}, which is needed.",
                "Give each record that key, with None for a missing value.",
                f"{self.name}, row {self._incomplete[name].first_gap + 1}",
            )
