"""DATA as a table or a matrix file: opening it, and copying what was chosen out of it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from binarsity_cli.base.errors import InputError
from binarsity_cli.base.notices import Notify
from binarsity_cli.subset.preparation import numbered_batches
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.sources.matrices import NamedMatrix, is_matrix_file, read_matrix

if TYPE_CHECKING:
    from binarsity_cli.output.writers import TableWriter
    from binarsity_cli.tables.table import Table


@contextmanager
def open_source(
    data: str,
    reading: ReadOptions,
    variable: str | None,
    notify: Notify,
    warn: Notify,
    *,
    single_pass: bool = False,
) -> Iterator[Table | NamedMatrix]:
    if is_matrix_file(data):
        refuse_reading_options(reading, "a matrix file", data)
        yield read_matrix(data, variable, notify)
        return
    if variable is not None:
        raise InputError("--variable applies to .mat and .npz files, and this is a table.", "Drop it.", data)
    from binarsity_cli.tables.table import open_table

    with open_table(data, reading, notify, warn, single_pass=single_pass) as table:
        yield table


def refuse_reading_options(reading: ReadOptions, what: str, place: str) -> None:
    for name, default in vars(ReadOptions()).items():
        if getattr(reading, name) != default:
            flag = "--" + name.replace("_", "-")
            raise InputError(f"{flag} applies to tables, and this is {what}.", f"Drop {flag}.", place)


def matrix_batches(source: NamedMatrix, wanted: Sequence[str]) -> Iterator[dict[str, np.ndarray]]:
    """These columns or labels, with their cells unchanged. The columns come first, in the source's order."""
    unique = set(wanted)
    positions = [position for position, name in enumerate(source.names) if name in unique]
    names = [source.names[position] for position in positions]
    labels = {name: source.labels[name]() for name in wanted if name in source.labels}
    values = source.values.tocsr() if sparse.issparse(source.values) else source.values
    for start, rows in numbered_batches(values[:, positions]):
        columns = dict(zip(names, rows.T, strict=True))
        columns |= {name: cells[start : start + len(rows)] for name, cells in labels.items()}
        # A table reads true and false as text, and pyarrow does not write half precision.
        yield {
            name: cells.astype(
                {"?": np.uint8, "e": np.float32}.get(cells.dtype.char, cells.dtype), copy=False
            )
            for name, cells in columns.items()
        }


def copy_columns(
    source: Table | NamedMatrix, wanted: Sequence[str], writer: TableWriter, rows: Sequence[int] | None = None
) -> None:
    """Write these columns in the source's order, with their cells unchanged: all rows, or those given."""
    batches: Iterator[dict[str, Any]]
    if isinstance(source, NamedMatrix):
        batches = matrix_batches(source, wanted)
    else:
        names = list(filter(set(wanted).__contains__, source.names))
        batches = (batch.kept for batch in source.batches([], keep=names))
    start = 0
    for columns in batches:
        n_rows = len(next(iter(columns.values())))
        if rows is not None:
            places = np.flatnonzero(np.isin(np.arange(start, start + n_rows), rows))
            columns = {name: cells.take(places) for name, cells in columns.items()}
        writer.write(columns)
        start += n_rows


@contextmanager
def reduced_writer(
    reduced: Path, output: Path | None, staging: Path | None, inputs: Sequence[str | Path]
) -> Iterator[TableWriter]:
    """A table inside the output folder, which may not exist yet, is staged with the report."""
    from binarsity_cli.output.writers import table_writer

    path = reduced
    if output and staging:
        folder, table = output.resolve(), reduced.resolve()
        if table in (folder, *folder.parents, folder / "columns.txt", folder / "rows.txt"):
            raise InputError(
                "--reduced and --output would overwrite each other.", "Rename one.", str(reduced)
            )
        if folder in table.parents and not table.parent.is_dir():
            path = staging / table.relative_to(folder)
            path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with table_writer(path, inputs) as writer:
            yield writer
    except InputError as error:
        if error.place == str(path):
            error.place = str(reduced)
        raise
