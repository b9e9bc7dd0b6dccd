"""A caller's data as a table, and the ways in which the library speaks to its caller."""

import logging
import os
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from binarsity_cli.base.errors import InputError
from binarsity_cli.parallel.threads import default_threads
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.sources.memory import MemorySource
from binarsity_cli.tables.table import Table, memory_table, open_table

Data = Any
"""A data frame, an Arrow table, a dict of columns, a 2-D array, or the path of a table."""
Column = Any
"""A column's name, or one value for each row."""
Names = str | Iterable[str]

note = logging.getLogger("binarsity_cli").info


def warn(message: str) -> None:
    """Points at the first frame outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("binarsity_cli."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, stacklevel=level)


def texts(items: Names) -> tuple[str, ...]:
    """One item stands for a list of one."""
    return (str(items),) if isinstance(items, str) or not np.iterable(items) else tuple(map(str, items))


def thread_count(threads: int | None) -> int:
    if threads is not None and not (isinstance(threads, int | np.integer) and 1 <= threads <= 4096):
        raise InputError(f"{threads!r} is out of range.", "Pass a whole number from 1 to 4,096.", "threads")
    return int(threads or default_threads())


def is_path(data: Data) -> bool:
    return isinstance(data, str | os.PathLike)


@contextmanager
def opened(data: Data, options: ReadOptions | None = None) -> Iterator[Table]:
    options = options or ReadOptions()
    if is_path(data):
        with open_table(os.fspath(data), options, note, warn) as table:
            yield table
    else:
        _refuse_sparse(data)
        yield memory_table(data, options, note, warn)


def _refuse_sparse(data: Data) -> None:
    if sparse.issparse(data):
        raise InputError("a sparse matrix is not a table.", "Pass its .toarray().", "the data")


def columns_of(data: Data) -> dict[str, Any]:
    """Data in memory as a dict of columns, with their types unchanged."""
    _refuse_sparse(data)
    return dict(MemorySource.of(data).columns)


def joined(data: Data, arrays: Mapping[str, Column], *, replace: bool) -> tuple[Data, dict[str, str]]:
    """The data with these further columns, and the name that each got.

    Unless it is to `replace` the data's column, a name that is taken gets an underscore.
    """
    if not arrays:
        return data, {}
    if is_path(data):
        raise InputError("a file cannot be combined with arrays.", "Name columns of the file.", str(data))
    columns, names = columns_of(data), {}
    n_rows = len(next(iter(columns.values()), ()))
    for wanted, values in arrays.items():
        if np.shape(values) != (n_rows,):
            cause = f"its shape is {np.shape(values)}, but the data has {n_rows:,} rows."
            raise InputError(cause, "Pass a column's name, or one value for each row.", wanted)
        name = wanted
        while not replace and name.casefold() in map(str.casefold, columns):
            name += "_"
        names[wanted] = name
        columns[name] = pa.array(values) if np.ma.isMaskedArray(values) else values
    return columns, names
