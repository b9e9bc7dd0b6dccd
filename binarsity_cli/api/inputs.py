"""A caller's data as a table, and its paths as files."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from binarsity_cli.api.conventions import FilePath, listener
from binarsity_cli.api.records import IncompleteSource, incomplete_columns, record_columns, records_in
from binarsity_cli.base.errors import InputError
from binarsity_cli.base.lists import texts as texts
from binarsity_cli.base.notices import Notify
from binarsity_cli.output.files import atomic_file
from binarsity_cli.parallel.threads import default_threads
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.sources.memory import MemorySource
from binarsity_cli.tables.table import Table, memory_table, open_table

Data = Any
"""A data frame, an Arrow table, a dict of columns, records, a 2-D array, or the path of a table."""
Column = Any
"""A column's name, or one value for each row."""
Names = str | Iterable[str]
MOST_THREADS = 4096


def note(message: str) -> None:
    listener().note(message)


def warn(message: str) -> None:
    listener().warn(message)


def thread_count(threads: int | None) -> int:
    if threads is not None and not (isinstance(threads, int | np.integer) and 1 <= threads <= MOST_THREADS):
        remedy = f"Pass a whole number from 1 to {MOST_THREADS:,}."
        raise InputError(f"{threads!r} is out of range.", remedy, "--threads")
    return int(threads or default_threads())


def is_path(data: Data) -> bool:
    return isinstance(data, str | os.PathLike)


def paths_among(*inputs: object) -> list[Path]:
    """The inputs that are files, which no output may overwrite."""
    return [Path(item) for item in inputs if isinstance(item, str | os.PathLike)]


def optional_file(
    path: FilePath | None, inputs: Sequence[Path], holds: str
) -> AbstractContextManager[BinaryIO | None]:
    """An `atomic_file`, if there is a path. "-" is standard output."""
    return nullcontext() if path is None else atomic_file(Path(path), inputs, holds)


@contextmanager
def opened(
    data: Data, options: ReadOptions | None = None, *, warn: Notify | None = None, single_pass: bool = False
) -> Iterator[Table]:
    """`single_pass` promises that the table is read once, so that a pipe need not be copied."""
    caller, options = listener(), options or ReadOptions()
    warn = warn or caller.warn
    if is_path(data):
        with open_table(os.fspath(data), options, caller.note, warn, single_pass=single_pass) as table:
            yield table
    else:
        columns = _as_table(data)
        source = IncompleteSource(columns) if incomplete_columns(columns) else columns
        yield memory_table(source, options, caller.note, warn)


def columns_of(data: Data) -> dict[str, Any]:
    """Data in memory as a dict of columns, with their types unchanged."""
    table = _as_table(data)
    return dict(MemorySource.of(table).columns) | incomplete_columns(table)


def has_no_rows(data: Data) -> bool:
    if isinstance(data, list | tuple):
        return not data
    return getattr(data, "shape", (None,))[:1] == (0,)


def _as_table(data: Data) -> Data:
    """Records as a dict of columns."""
    if hasattr(data, "tocsr"):
        raise InputError("a sparse matrix is not a table.", "Pass its .toarray().", "the data")
    records = records_in(data)
    return data if records is None else record_columns(records)
