"""DATA of `select-columns`, a table or a matrix file: opening it, and copying the chosen columns out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from binarsity_cli.base.errors import InputError
from binarsity_cli.base.notices import Notify
from binarsity_cli.subset.preparation import row_batches
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.sources.matrices import NamedMatrix, is_matrix_file, read_matrix

if TYPE_CHECKING:
    from binarsity_cli.output.writers import TableWriter
    from binarsity_cli.tables.table import Table


@contextmanager
def open_source(
    data: str, reading: ReadOptions, variable: str | None, notify: Notify, warn: Notify
) -> Iterator[Table | NamedMatrix]:
    if is_matrix_file(data):
        for name, default in vars(ReadOptions()).items():
            if getattr(reading, name) != default:
                flag = "--" + name.replace("_", "-")
                raise InputError(
                    f"{flag} applies to tables, and this is a matrix file.", f"Drop {flag}.", data
                )
        yield read_matrix(data, variable, notify)
        return
    if variable is not None:
        raise InputError("--variable applies to .mat and .npz files, and this is a table.", "Drop it.", data)
    from binarsity_cli.tables.table import open_table

    with open_table(data, reading, notify, warn) as table:
        yield table


def copy_columns(source: Table | NamedMatrix, wanted: Sequence[str], writer: TableWriter) -> None:
    """Write these columns in the order of the source, with their cells unchanged."""
    unique = set(wanted)
    positions = [position for position, name in enumerate(source.names) if name in unique]
    names = [source.names[position] for position in positions]
    if isinstance(source, NamedMatrix):
        values = source.values.tocsr() if sparse.issparse(source.values) else source.values
        for rows in row_batches(values[:, positions]):
            # A table reads true and false as text, and pyarrow does not write half precision.
            numbers = rows.astype({"?": np.uint8, "e": np.float32}.get(rows.dtype.char, rows.dtype))
            writer.write(dict(zip(names, numbers.T, strict=True)))
    else:
        for batch in source.batches([], keep=names):
            writer.write({name: batch.kept[name] for name in names})


@contextmanager
def reduced_writer(
    reduced: Path, output: Path | None, staging: Path | None, data: str
) -> Iterator[TableWriter]:
    """A table inside the output folder, which may not exist yet, is staged with the report."""
    from binarsity_cli.output.writers import table_writer

    path = reduced
    if output and staging:
        folder, table = output.resolve(), reduced.resolve()
        if table in (folder, *folder.parents, folder / "columns.txt"):
            raise InputError(
                "--reduced and --output would overwrite each other.", "Rename one.", str(reduced)
            )
        if folder in table.parents and not table.parent.is_dir():
            path = staging / table.relative_to(folder)
            path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with table_writer(path, [data]) as writer:
            yield writer
    except InputError as error:
        if error.place == str(path):
            error.place = str(reduced)
        raise
