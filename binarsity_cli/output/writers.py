"""Tables written batch by batch, as CSV, TSV or Parquet."""

import importlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, Protocol

import numpy as np
import pyarrow as pa

from binarsity_cli.base.arrow import cast, distinct, from_numpy, from_strings, take
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.output.files import Inputs, atomic_file
from binarsity_cli.output.formulas import harmless

Columns = Mapping[str, np.ndarray | pa.Array]

_CELLS_AT_ONCE = 4_000_000
_GROUP_ROWS = 8192
"""Parquet spends about a kilobyte on each column of each row group, so a group of indicators is kept tall."""
_GROUP_CELLS = (5, 50)
"""The fewest and the most cells of such a group, as multiples of those that are written at once as text."""
_DELIMITERS = {"": ",", ".csv": ",", ".txt": ",", ".tsv": "\t", ".tab": "\t"}
_PARQUET = (".parquet", ".pq")
# Each of these formats allows one compressed frame after another, so a batch is compressed on its own.
_COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": partial(pa.compress, codec="gzip", asbytes=True),
    ".zst": partial(pa.compress, codec="zstd", asbytes=True),
    ".bz2": lambda data: importlib.import_module("bz2").compress(data),
    ".xz": lambda data: importlib.import_module("lzma").compress(data),
}


@dataclass(frozen=True)
class Indicators:
    """Rows of some ordinary columns, followed by many columns of 0 and 1 that are given by their ones."""

    leading: Mapping[str, pa.Array]
    names: Sequence[str]
    ones: np.ndarray
    """Shape (rows, any): positions among `names`, with -1 for none."""

    def parts(self, height: int) -> Iterator["Indicators"]:
        for start in range(0, len(self.ones), height):
            leading = {name: cells[start : start + height] for name, cells in self.leading.items()}
            yield Indicators(leading, self.names, self.ones[start : start + height])

    def mark(self, cells: np.ndarray, one: int) -> None:
        """Put this value at the ones of an array of shape (rows, names)."""
        present = self.ones >= 0
        cells[np.nonzero(present)[0], self.ones[present]] = one


class TableWriter(Protocol):
    def write(self, columns: Columns) -> None:
        """Append rows. Floats read back exactly, and NaN is written as missing."""

    def write_indicators(self, rows: Indicators) -> None:
        """The same as `write` with 8-bit columns. One table takes only one of the two."""


@contextmanager
def table_writer(
    path: Path | None,
    inputs: Inputs = (),
    of_names: Collection[str] = (),
    cells_at_once: int = _CELLS_AT_ONCE,
) -> Iterator[TableWriter]:
    """CSV on standard output, or the format that the extension of `path` names.

    In text, a spreadsheet can run neither the header nor the cells of the columns `of_names`.
    `cells_at_once` bounds the memory in which indicators are spelt out.
    """
    name = Path((path.name if path else "").lower())
    compress = _COMPRESSORS.get(name.suffix)
    extension = Path(name.stem).suffix if compress else name.suffix
    if extension in _DELIMITERS or (path and path.is_fifo() and extension not in _PARQUET):
        with atomic_file(path, inputs) as file:
            yield _DelimitedWriter(
                file, _DELIMITERS.get(extension, ","), compress or bytes, of_names, cells_at_once
            )
    elif name.suffix in _PARQUET:
        with atomic_file(path, inputs) as file, _ParquetWriter(file, cells_at_once) as writer:
            yield writer
    else:
        remedy = "End the name in .csv, .tsv or .parquet. The first two may add .gz, .zst, .bz2 or .xz."
        raise InputError(f"cannot write a table as {quoted(''.join(name.suffixes[-2:]))}.", remedy, str(path))


def _record_batch(columns: Columns) -> pa.RecordBatch:
    arrays = [from_numpy(values) if isinstance(values, np.ndarray) else values for values in columns.values()]
    return pa.RecordBatch.from_arrays(arrays, names=list(columns))


class _DelimitedWriter:
    def __init__(
        self,
        file: BinaryIO,
        delimiter: str,
        compress: Callable[[bytes], bytes],
        of_names: Collection[str],
        cells_at_once: int,
    ) -> None:
        self._cells_at_once = cells_at_once
        self._of_names = of_names
        self._file = file
        self._delimiter = delimiter
        self._compress = compress
        self._started = False

    def write(self, columns: Columns) -> None:
        header = b"" if self._started else self._line(map(harmless, columns))
        columns = {**columns, **{name: _harmless_cells(columns[name]) for name in self._of_names}}
        self._file.write(self._compress(header + self._rows(_record_batch(columns))))
        self._started = True

    def write_indicators(self, rows: Indicators) -> None:
        for part in rows.parts(max(1, self._cells_at_once // len(rows.names))):
            header = b"" if self._started else self._line(map(harmless, [*rows.leading, *rows.names]))
            self._file.write(self._compress(header + self._indicator_rows(part)))
            self._started = True

    def _indicator_rows(self, rows: Indicators) -> bytes:
        """Every cell is one character, so the text is a matrix of bytes."""
        zeros = np.frombuffer(f"{self._delimiter.join('0' * len(rows.names))}\n".encode(), np.uint8)
        text = np.tile(zeros, (len(rows.ones), 1))
        rows.mark(text[:, ::2], ord("1"))
        if not rows.leading:
            return text.tobytes()
        # The first indicator is written with the leading cells, which are then never a lone missing one.
        batch = _record_batch({**rows.leading, rows.names[0]: text[:, 0] - ord("0")})
        plain = self._unquoted(batch)
        starts = [line[:-1] for line in self._lines(batch)] if plain is None else plain.splitlines()
        rests = text[:, 1:].view(f"S{len(zeros) - 1}").ravel().tolist()
        return b"".join(chain.from_iterable(zip(starts, rests, strict=True)))

    def _rows(self, batch: pa.RecordBatch) -> bytes:
        return self._unquoted(batch) or b"".join(self._lines(batch))

    def _unquoted(self, batch: pa.RecordBatch) -> bytes | None:
        """The rows, unless a cell needs quotes."""
        from pyarrow import csv

        # pyarrow quotes all text or none, and writes a lone missing cell as a blank line, which readers skip.
        if batch.num_columns != 1 or not batch.column(0).null_count:
            sink = pa.BufferOutputStream()
            options = csv.WriteOptions(include_header=False, delimiter=self._delimiter, quoting_style="none")
            with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
                csv.write_csv(batch, sink, options)
                return sink.getvalue().to_pybytes()
        return None

    def _lines(self, batch: pa.RecordBatch) -> Iterator[bytes]:
        return map(self._line, zip(*map(_cells, batch.columns), strict=True))

    def _line(self, cells: Iterable[str]) -> bytes:
        return ((self._delimiter.join(map(self._quote, cells)) or '""') + "\n").encode()

    def _quote(self, cell: str) -> str:
        if self._delimiter in cell or '"' in cell or "\n" in cell or "\r" in cell:
            return '"' + cell.replace('"', '""') + '"'
        return cell


def _harmless_cells(array: pa.Array) -> pa.Array:
    rows, values = distinct(array)
    names = values.to_pylist()
    escaped = list(map(harmless, names))
    if escaped == names:
        return array
    return take(from_strings([*escaped, ""]), rows % (len(names) + 1))


def _cells(array: pa.Array) -> list[str]:
    if not isinstance(array, pa.ExtensionArray):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError, UnicodeDecodeError):
            return [cell or "" for cell in cast(array, pa.string()).to_pylist()]
    return list(map(_spelt, array.to_pylist()))


def _spelt(cell: object) -> str:
    if cell is None:
        return ""
    return cell.hex() if isinstance(cell, bytes) else str(cell)


class _ParquetWriter:
    def __init__(self, file: BinaryIO, cells_at_once: int) -> None:
        self._cells_at_once = cells_at_once
        self._file = file
        self._writer: Any = None
        self._waiting: list[Indicators] = []

    def __enter__(self) -> "_ParquetWriter":
        return self

    def write(self, columns: Columns) -> None:
        self._write_group(pa.Table.from_batches([_record_batch(columns)]))

    def write_indicators(self, rows: Indicators) -> None:
        fewest, most = (times * self._cells_at_once // len(rows.names) for times in _GROUP_CELLS)
        height = max(fewest, min(_GROUP_ROWS, most))
        for part in rows.parts(height):
            if sum(len(held.ones) for held in (*self._waiting, part)) > height:
                self._write_waiting()
            self._waiting.append(part)

    def _write_waiting(self) -> None:
        parts, self._waiting = self._waiting, []
        first, edges = parts[0], np.cumsum([0, *(len(part.ones) for part in parts)])
        cells = np.zeros((len(first.names), edges[-1]), np.int8)
        for part, start in zip(parts, edges, strict=False):
            part.mark(cells.T[start:], 1)
        flat, height = pa.py_buffer(cells), cells.shape[1]
        arrays = [pa.chunked_array([part.leading[name] for part in parts]) for name in first.leading]
        arrays += [
            pa.Array.from_buffers(pa.int8(), height, [None, flat.slice(start, height)])
            for start in range(0, cells.size, height)
        ]
        self._write_group(pa.Table.from_arrays(arrays, names=[*first.leading, *first.names]))

    def _write_group(self, table: pa.Table) -> None:
        from pyarrow import parquet

        if self._writer is None:
            # Floats seldom repeat or compress, and trying costs most of the time.
            others = [item.name for item in table.schema if not pa.types.is_floating(item.type)]
            self._writer = parquet.ParquetWriter(
                self._file, table.schema, use_dictionary=others, compression=dict.fromkeys(others, "snappy")
            )
        self._writer.write_table(table)

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            try:
                if self._waiting and failure is None:
                    self._write_waiting()
            finally:
                if self._writer is not None:
                    self._writer.close()
        except Exception:
            if failure is None:
                raise
