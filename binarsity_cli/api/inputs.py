"""A caller's data as a table, and its paths as files."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from binarsity_cli.api.conventions import FilePath, listener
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


def note(message: str) -> None:
    listener().note(message)


def warn(message: str) -> None:
    listener().warn(message)


def thread_count(threads: int | None) -> int:
    if threads is not None and not (isinstance(threads, int | np.integer) and 1 <= threads <= 4096):
        raise InputError(f"{threads!r} is out of range.", "Pass a whole number from 1 to 4,096.", "--threads")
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
        yield memory_table(_as_table(data), options, caller.note, warn)


def columns_of(data: Data) -> dict[str, Any]:
    """Data in memory as a dict of columns, with their types unchanged."""
    return dict(MemorySource.of(_as_table(data)).columns)


def sole_record(data: Data) -> Mapping[str, Any] | None:
    """The record, if the data is one: a dict of values, a row of a data frame, or a list of one such."""
    if isinstance(data, list | tuple) and len(data) == 1:
        data = data[0]
    if getattr(data, "ndim", None) == 1 and hasattr(data, "to_dict"):
        data = data.to_dict()
    if not isinstance(data, Mapping) or not data:
        return None
    is_column = (not isinstance(value, str | bytes) and np.iterable(value) for value in data.values())
    return None if all(is_column) else data


def _as_table(data: Data) -> Data:
    """Records as a dict of columns. A key that only some of them have is missing in the others."""
    if hasattr(data, "tocsr"):
        raise InputError("a sparse matrix is not a table.", "Pass its .toarray().", "the data")
    record = sole_record(data)
    records = data if record is None else [record]
    if not (
        isinstance(records, list | tuple) and records and all(isinstance(row, Mapping) for row in records)
    ):
        return data
    names = dict.fromkeys(name for row in records for name in row)
    return {name: [row.get(name) for row in records] for name in names}
