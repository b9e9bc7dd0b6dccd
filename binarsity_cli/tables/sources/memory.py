"""Tables that are already in memory."""

import hashlib
import math
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa

from binarsity_cli.base import arrow
from binarsity_cli.base.errors import InputError
from binarsity_cli.tables.cells.stored import mixed
from binarsity_cli.tables.labels import Codebook
from binarsity_cli.tables.limits import MAX_LOADED_BYTES, MAX_LOADED_CELLS, batch_rows
from binarsity_cli.tables.names import refuse_duplicates, refuse_too_wide
from binarsity_cli.tables.source import Arrays, RawBatch, Scanner, Source
from binarsity_cli.tables.sources.plain import plain


class MemorySource(Source):
    name = "the data"

    def __init__(
        self,
        columns: Arrays,
        n_rows: int,
        first_row: int = 0,
        name: str = name,
        codebooks: Mapping[str, Codebook] | None = None,
    ) -> None:
        self.name = name
        self.names = list(columns)
        self.n_rows: int = n_rows
        self.columns = columns
        self._first_row = first_row
        self._codebooks = codebooks or {}

    @classmethod
    def of(cls, data: Any) -> "MemorySource":
        if isinstance(data, pa.Table | pa.RecordBatch):
            named = list(zip(data.column_names, data.columns, strict=True))
        elif isinstance(data, Mapping) or (hasattr(data, "items") and hasattr(data, "columns")):
            named = [(str(name), values) for name, values in data.items()]
        elif hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns"):
            return cls.of(pa.table(data))
        else:
            matrix = data if np.ma.isMaskedArray(data) else np.asarray(data)
            if matrix.dtype.kind in "US" and not isinstance(data, np.ndarray):
                matrix = np.asarray(data, object)  # numpy has turned the numbers, and NaN, into text.
            if matrix.ndim != 2:
                raise InputError(f"{matrix.ndim} dimensions are not a table.", "Pass a 2-D array.", cls.name)
            named = [(f"x{position}", values) for position, values in enumerate(matrix.T)]
        refuse_too_wide(len(named), cls.name)
        refuse_duplicates([name for name, _ in named], cls.name)
        columns = {name: plain(_as_arrow(values)) for name, values in named}
        lengths = set(map(len, columns.values()))
        if len(lengths) > 1:
            raise InputError("the columns differ in length.", "Give each a value for every row.", cls.name)
        return cls(columns, max(lengths, default=0))

    def batches(
        self, names: Sequence[str], scanner: Scanner, keep_empty_rows: bool = False
    ) -> Iterator[RawBatch]:
        step = batch_rows(len(names))
        for start in range(0, self.n_rows, step):
            columns = {name: self.columns[name].slice(start, step) for name in names}
            locate = partial(self._locate, self._first_row + start)
            yield RawBatch(min(step, self.n_rows - start), columns, scanner(columns), locate)

    def _locate(self, first_row: int, row: int) -> str:
        return f"{self.name}, row {first_row + row + 1}"

    def types(self, name: str) -> set[pa.DataType]:
        return {self.columns[name].type}

    def codebook(self, name: str) -> Codebook | None:
        return self._codebooks.get(name)

    def slice(self, start: int, stop: int) -> "MemorySource":
        columns = {name: array[start:stop] for name, array in self.columns.items()}
        n_rows = len(range(self.n_rows)[start:stop])
        return MemorySource(columns, n_rows, self._first_row + start, self.name, self._codebooks)

    def checksum(self) -> str:
        """SHA-256 of the table in Arrow's stream format."""
        batch = pa.RecordBatch.from_arrays(list(self.columns.values()), names=self.names)
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema) as writer:
            writer.write_batch(batch)
        return hashlib.sha256(sink.getvalue()).hexdigest()


def refuse_too_much_to_load(name: str, n_bytes: int, n_cells: int = 0) -> None:
    if n_bytes > MAX_LOADED_BYTES or n_cells > MAX_LOADED_CELLS:
        limit = (
            f"{MAX_LOADED_BYTES >> 30} GB" if n_bytes > MAX_LOADED_BYTES else f"{MAX_LOADED_CELLS:,} cells"
        )
        cause = f"the file is past the limit of {limit} for a format that is held in memory."
        raise InputError(cause, "Save the table as Parquet or CSV, which are streamed.", name)


def _as_arrow(values: Any) -> pa.Array:
    if np.ma.isMaskedArray(values) and values.ndim == 1:
        # What lies under the mask must not decide the column's type either.
        hidden = np.ma.getmaskarray(values)
        return _as_arrow(values.compressed()).take(pa.array(np.cumsum(~hidden) - 1, mask=hidden))
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf" and values.ndim == 1:
        return arrow.from_numpy(values)
    if isinstance(values, np.ndarray) and values.dtype == "datetime64[M]":
        values = pa.array(values.astype(str), mask=np.isnat(values))
    if _mixes_kinds_of_time(values):
        return _as_mixed(values)
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        try:
            values = pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError):
            return _as_mixed(values)
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def _mixes_kinds_of_time(values: Any) -> bool:
    """Arrow would follow the first: it cuts a datetime down to a date, and takes a number for ticks."""
    if not (isinstance(values, list | tuple) or getattr(values, "dtype", None) == np.dtype(object)):
        return False
    kinds = set(map(type, values)) - {type(None)}
    if not any(issubclass(kind, date | time | timedelta) for kind in kinds):
        return False
    has_numbers = any(isinstance(value, Real) and value == value for value in values)
    return has_numbers or (date in kinds and any(issubclass(kind, datetime) for kind in kinds))


def _as_mixed(objects: Any) -> pa.Array:
    """Objects of several types, such as numbers beside "NA". The numbers stay, and the rest is text."""
    import pandas

    cells, numbers = [], []
    for value in objects:
        is_missing = value is np.ma.masked or pandas.isna(value) is True
        is_number = isinstance(value, int | float | np.number | Decimal) and not isinstance(
            value, bool | np.timedelta64 | np.complexfloating
        )
        cell = "" if is_missing else str(value)
        cells.append(cell.removesuffix(".0") if is_number else cell)
        numbers.append(float(cell) if is_number and cell else math.nan)
    return mixed(cells, np.array(numbers))
