"""Tables written batch by batch, as CSV, TSV or Parquet."""

import importlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Protocol

import numpy as np
import pyarrow as pa

from binarsity_cli.base.arrow import cast, from_numpy
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.output.files import Inputs, atomic_file

Columns = Mapping[str, np.ndarray | pa.Array]

_DELIMITERS = {"": ",", ".csv": ",", ".txt": ",", ".tsv": "\t", ".tab": "\t"}
_PARQUET = (".parquet", ".pq")
# Each of these formats allows one compressed frame after another, so a batch is compressed on its own.
_COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": partial(pa.compress, codec="gzip", asbytes=True),
    ".zst": partial(pa.compress, codec="zstd", asbytes=True),
    ".bz2": lambda data: importlib.import_module("bz2").compress(data),
    ".xz": lambda data: importlib.import_module("lzma").compress(data),
}


class TableWriter(Protocol):
    def write(self, columns: Columns) -> None:
        """Append rows. Floats read back exactly, and NaN is written as missing."""


@contextmanager
def table_writer(path: Path | None, inputs: Inputs = ()) -> Iterator[TableWriter]:
    """CSV on standard output, or the format that the extension of `path` names."""
    name = Path((path.name if path else "").lower())
    compress = _COMPRESSORS.get(name.suffix)
    extension = Path(name.stem).suffix if compress else name.suffix
    if extension in _DELIMITERS or (path and path.is_fifo() and extension not in _PARQUET):
        with atomic_file(path, inputs) as file:
            yield _DelimitedWriter(file, _DELIMITERS.get(extension, ","), compress or bytes)
    elif name.suffix in _PARQUET:
        with atomic_file(path, inputs) as file, _ParquetWriter(file) as writer:
            yield writer
    else:
        remedy = "End the name in .csv, .tsv or .parquet. The first two may add .gz, .zst, .bz2 or .xz."
        raise InputError(f"cannot write a table as {quoted(''.join(name.suffixes[-2:]))}.", remedy, str(path))


def _record_batch(columns: Columns) -> pa.RecordBatch:
    arrays = [from_numpy(values) if isinstance(values, np.ndarray) else values for values in columns.values()]
    return pa.RecordBatch.from_arrays(arrays, names=list(columns))


class _DelimitedWriter:
    def __init__(self, file: BinaryIO, delimiter: str, compress: Callable[[bytes], bytes]) -> None:
        self._file = file
        self._delimiter = delimiter
        self._compress = compress
        self._started = False

    def write(self, columns: Columns) -> None:
        header = b"" if self._started else self._line(columns)
        self._file.write(self._compress(header + self._rows(_record_batch(columns))))
        self._started = True

    def _rows(self, batch: pa.RecordBatch) -> bytes:
        from pyarrow import csv

        # pyarrow quotes all text or none, and writes a lone missing cell as a blank line, which readers skip.
        if batch.num_columns != 1 or not batch.column(0).null_count:
            sink = pa.BufferOutputStream()
            options = csv.WriteOptions(include_header=False, delimiter=self._delimiter, quoting_style="none")
            with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
                csv.write_csv(batch, sink, options)
                return sink.getvalue().to_pybytes()
        return b"".join(map(self._line, zip(*map(_cells, batch.columns), strict=True)))

    def _line(self, cells: Iterable[str]) -> bytes:
        return ((self._delimiter.join(map(self._quote, cells)) or '""') + "\n").encode()

    def _quote(self, cell: str) -> str:
        if self._delimiter in cell or '"' in cell or "\n" in cell or "\r" in cell:
            return '"' + cell.replace('"', '""') + '"'
        return cell


def _cells(array: pa.Array) -> list[str]:
    if not isinstance(array, pa.ExtensionArray):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError, UnicodeDecodeError):
            return [cell or "" for cell in cast(array, pa.string()).to_pylist()]
    return list(map(_spelt, array.to_pylist()))


def _spelt(cell: object) -> str:
    return "" if cell is None else cell.hex() if isinstance(cell, bytes) else str(cell)


class _ParquetWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._writer: Any = None

    def __enter__(self) -> "_ParquetWriter":
        return self

    def write(self, columns: Columns) -> None:
        from pyarrow import parquet

        batch = _record_batch(columns)
        if self._writer is None:
            # Floats seldom repeat or compress, and trying costs most of the time.
            others = [item.name for item in batch.schema if not pa.types.is_floating(item.type)]
            self._writer = parquet.ParquetWriter(
                self._file, batch.schema, use_dictionary=others, compression=dict.fromkeys(others, "snappy")
            )
        self._writer.write_batch(batch)

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if self._writer is not None:
                self._writer.close()
        except Exception:
            if failure is None:
                raise
