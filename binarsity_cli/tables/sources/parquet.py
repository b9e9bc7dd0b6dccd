"""A Parquet file, or a folder of parts, streamed in bounded memory."""

import hashlib
import os
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import accumulate
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from binarsity_cli.base import arrow
from binarsity_cli.base.errors import InputError, listed
from binarsity_cli.base.notices import Notify
from binarsity_cli.parallel.threads import default_threads
from binarsity_cli.tables.checksum import file_checksum
from binarsity_cli.tables.columns import Kind
from binarsity_cli.tables.limits import MAX_COLUMNS, MAX_FOOTER_BYTES, batch_rows
from binarsity_cli.tables.names import name_columns
from binarsity_cli.tables.source import RawBatch, Scanner, Source
from binarsity_cli.tables.sources.plain import plain, register_pandas_types

_BUFFER_BYTES = 1 << 16
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_TOO_LARGE = "Exceeded size limit"
"""In Arrow's words."""
_LOGS = {"Delta": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json*"}
"""What marks a folder that keeps replaced and deleted rows beside the current ones."""
_open = partial(
    parquet.ParquetFile,
    coerce_int96_timestamp_unit="us",  # Nanoseconds overflow after 2262.
    page_checksum_verification=True,
    thrift_container_size_limit=MAX_COLUMNS + 1,  # The schema's list also holds its root.
)


@dataclass(frozen=True)
class _Span:
    """Rows `start` to `stop` of one file."""

    path: str
    label: str
    start: int
    stop: int
    partition: dict[str, str]
    """The cells that folders such as `year=2024` give to every row."""


class ParquetSource(Source):
    format_name = "Parquet"
    heeded_options = ("keep_index",)

    def __init__(
        self, name: str, spans: list[_Span], stored: dict[str, str], types: dict[str, set[pa.DataType]]
    ) -> None:
        self.name = name
        self.names = list(stored)
        self.n_rows = sum(span.stop - span.start for span in spans)
        self._spans = spans
        self._stored = stored
        """Each column's name in the files."""
        self._types = types
        self._numbers: set[str] = set()

    @classmethod
    def open(cls, name: str, files: dict[Path, str], keep_index: bool, notify: Notify) -> "ParquetSource":
        """`files` gives each path its label for messages."""
        spans = []
        types: dict[str, set[pa.DataType]] = {}
        stored: dict[str, str] = {}
        for path, label in files.items():
            with _reading(label):
                metadata, schema = _footer(str(path))
            header = schema.names
            folders = Path(label).relative_to(name).parts[:-1]
            pairs = [unquote(folder).split("=", 1) for folder in folders if "=" in folder]
            partition = {key: "" if cell == _HIVE_NULL else cell for key, cell in pairs if key not in header}
            header += partition
            here = {
                column: header[position]
                for column, position in name_columns(header, label, keep_index, notify).items()
            }
            stored = stored or here
            differing = sorted(set(stored.values()) ^ set(here.values()))
            if differing:
                cause = f"this part and the first differ in the columns {listed(differing)}."
                raise InputError(cause, "Keep only the parts of one table in the folder.", label)
            for column, stored_type in zip(
                header, schema.types + [pa.string()] * len(partition), strict=True
            ):
                types.setdefault(column, set()).add(stored_type)
            spans.append(_Span(str(path.absolute()), label, 0, metadata.num_rows, partition))
        return cls(name, spans, stored, types)

    def types(self, name: str) -> set[pa.DataType]:
        return {self._plain(name, pa.nulls(0, stored)).type for stored in self._types[self._stored[name]]}

    def expect(self, kinds: Mapping[str, Kind]) -> None:
        """Older models hold a pandas Period as the number that Parquet stores for it."""
        self._numbers -= kinds.keys()
        self._numbers |= {name for name, kind in kinds.items() if kind == "number"}

    def _plain(self, name: str, array: pa.Array) -> pa.Array:
        is_period = getattr(array.type, "extension_name", "") == "pandas.period"
        return array.storage if is_period and name in self._numbers else plain(array)

    def row_groups(self) -> list[int]:
        return [size for span in self._spans for size in _group_sizes(_footer(span.path)[0])]

    def slice(self, start: int, stop: int) -> "ParquetSource":
        spans = []
        for span in self._spans:
            rows = range(span.start, span.stop)[max(start, 0) : max(stop, 0)]
            if rows:
                spans.append(replace(span, start=rows.start, stop=rows.stop))
            start, stop = (end - (span.stop - span.start) for end in (start, stop))
        return ParquetSource(self.name, spans, self._stored, self._types)

    def batches(
        self, names: Sequence[str], scanner: Scanner, keep_empty_rows: bool = False
    ) -> Iterator[RawBatch]:
        stored = [self._stored[name] for name in names]
        for span in self._spans:
            for first_row, batch in _read_span(span, [name for name in stored if name not in span.partition]):
                arrays = dict(zip(batch.schema.names, batch.columns, strict=True))
                for key, cell in span.partition.items():
                    arrays[key] = arrow.take(arrow.from_strings([cell]), np.zeros(len(batch), np.int8))
                columns = {name: self._plain(name, arrays[self._stored[name]]) for name in names}
                yield RawBatch(len(batch), columns, scanner(columns), partial(_locate, span.label, first_row))


def _locate(label: str, first_row: int, row: int) -> str:
    return f"{label}, row {first_row + row + 1}"


def _read_span(span: _Span, columns: list[str]) -> Iterator[tuple[int, pa.RecordBatch]]:
    if span.start == span.stop:
        return
    with _reading(span.label):
        metadata, _ = _footer(span.path)
        starts = list(accumulate(_group_sizes(metadata), initial=0))
        groups = range(bisect_right(starts, span.start) - 1, bisect_right(starts, span.stop - 1))
        row = starts[groups.start]
        # Without these two settings a whole row group is held in memory.
        file = _open(
            pa.OSFile(os.fsencode(span.path)), metadata=metadata, pre_buffer=False, buffer_size=_BUFFER_BYTES
        )
        threaded = default_threads() > 1 and span.stop - span.start > batch_rows(len(columns))
        try:
            for batch in file.iter_batches(batch_rows(len(columns)), groups, columns, use_threads=threaded):
                first, last = max(span.start, row), min(span.stop, row + len(batch))
                if first < last:
                    yield first, batch.slice(first - row, last - first)
                row += len(batch)
                if row >= span.stop:
                    return
        finally:
            file.close(force=True)
        raise pa.ArrowInvalid(f"it ends after row {row}")


def _group_sizes(metadata: parquet.FileMetaData) -> list[int]:
    return [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]


def _footer(path: str) -> tuple[parquet.FileMetaData, pa.Schema]:
    status = os.stat(path)
    return _read_footer(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=4)
def _read_footer(path: str, _version: tuple[int, ...]) -> tuple[parquet.FileMetaData, pa.Schema]:
    """Kept, since a footer grows with the row groups and each of them may be read on its own."""
    with pa.OSFile(os.fsencode(path)) as file:
        end = file.read_at(8, max(file.size() - 8, 0))
        if end[4:] == b"PAR1" and MAX_FOOTER_BYTES < int.from_bytes(end[:4], "little") < file.size():
            raise OSError(_TOO_LARGE)
        opened = _open(file)
        extensions = {(field.metadata or {}).get(b"ARROW:extension:name") for field in opened.schema_arrow}
        if extensions & {b"pandas.period", b"pandas.interval"}:
            register_pandas_types()
            opened = _open(file)
        return opened.metadata, opened.schema_arrow


@contextmanager
def _reading(label: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        if isinstance(error, MemoryError):
            raise
        if isinstance(error, OSError) and error.errno:
            raise InputError(f"{os.strerror(error.errno)}.", "Check the path.", label) from error
        if _TOO_LARGE in str(error):
            cause = (
                f"this Parquet file is damaged, or past the limit of {MAX_COLUMNS:,} columns, "
                f"as many row groups or a footer of {MAX_FOOTER_BYTES >> 20} MB."
            )
            raise InputError(cause, "Write it with fewer columns or larger row groups.", label) from error
        cause = (
            f"this Parquet file is truncated or damaged ({str(error).strip().splitlines()[0].rstrip('.')})."
        )
        raise InputError(cause, "Write or copy it again.", label) from error


def folder_parts(folder: Path, notify: Notify) -> list[Path]:
    """The Parquet files below a folder, with part.2 before part.10."""
    _refuse_logged_table(folder)
    parts: list[Path] = []
    others: list[Path] = []
    for path in folder.rglob("*"):
        is_hidden = any(name.startswith((".", "_")) for name in path.relative_to(folder).parts)
        if not is_hidden and not path.is_dir():
            (parts if _is_part(path) else others).append(path)
    if not parts:
        raise InputError(
            "this folder holds no Parquet files.", "Name a file, or a folder of parts.", str(folder)
        )
    if others:
        notify(f"files that are not Parquet are left out: {listed(sorted(path.name for path in others), 3)}.")
    return sorted(parts, key=_natural_order)


def _refuse_logged_table(folder: Path) -> None:
    """Also if the folder holds such a table further down, or is a partition or the data of one."""
    above = [folder.resolve()]
    while "=" in above[-1].name or above[-1].name == "data":
        above.append(above[-1].parent)
    for name, log in _LOGS.items():
        if any(folder.rglob(log)) or any(any(root.glob(log)) for root in above[1:]):
            cause = f"this is a table in {name} format, whose files may hold replaced or deleted rows."
            raise InputError(
                cause, f"Export the table to plain Parquet with a tool that reads {name}.", str(folder)
            )


def _is_part(path: Path) -> bool:
    if path.suffix.lower() in (".parquet", ".pq", ".parq"):
        return True
    if not path.is_file():
        return False
    with open(path, "rb") as file:
        return file.read(4) == b"PAR1"


def _natural_order(path: Path) -> tuple[list[int | str], str]:
    pieces = re.split(r"([0-9]+)", str(path))
    return [int(piece) if position % 2 else piece for position, piece in enumerate(pieces)], str(path)


def folder_checksum(parts: list[Path]) -> str:
    """SHA-256 of the parts' checksums, in order."""
    return hashlib.sha256("".join(map(file_checksum, parts)).encode()).hexdigest()
