"""New rows through a panel, a batch at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from binarsity_cli.base.arrays import Array, Indices
from binarsity_cli.base.errors import InputError, listed
from binarsity_cli.base.notices import Notify, Progress
from binarsity_cli.parallel.blas import one_blas_thread
from binarsity_cli.subset.input.cells import MatrixReader, finite_totals
from binarsity_cli.subset.input.codes import code_warning, find_codes
from binarsity_cli.subset.input.source import matrix_batches
from binarsity_cli.subset.panel.panel import Panel
from binarsity_cli.tables.limits import batch_rows
from binarsity_cli.tables.sources.matrices import NamedMatrix

if TYPE_CHECKING:
    from binarsity_cli.output.writers import TableWriter
    from binarsity_cli.tables.table import Table

_TEXT_COST = 3
"""A number written as text takes about this many times its memory."""
_Batch = tuple[Array, dict[str, Any]]
"""The cells of the chosen columns, and the columns to copy."""


def reconstruct(
    panel: Panel,
    source: Table | NamedMatrix,
    kept: Sequence[str],
    with_errors: bool,
    writer: TableWriter,
    notify: Notify,
    warn: Notify,
    advance: Progress,
) -> None:
    errors = _error_columns(panel) if with_errors else {}
    taken = sorted(set(kept).intersection([*panel.names, *errors]))
    if taken:
        raise InputError(f"the panel writes {listed(taken)} itself.", "Keep only other columns.", "--keep")
    step = batch_rows(_TEXT_COST * (len(panel.names) + len(errors)))
    n_rows = n_gapped = n_empty = 0
    is_empty = np.ones(len(panel.inputs), bool)
    codes: dict[float, Indices] = {}
    with one_blas_thread():
        for measured, copied in _batches(panel, source, kept, notify):
            for start in range(0, len(measured), step):
                rows = slice(start, start + step)
                rebuilt = dict(zip(panel.names, panel.ridge.rebuild(measured[rows]).T, strict=True))
                if errors:
                    by_column = panel.ridge.errors(~np.isfinite(measured[rows]), panel.errors, panel.drift).T
                    rebuilt |= {name: by_column[index] for name, index in errors.items()}
                writer.write({name: cells[rows] for name, cells in copied.items()} | rebuilt)
            totals = finite_totals(measured)
            codes |= find_codes(MatrixReader(measured), totals.lowest, totals.highest)
            gaps = ~np.isfinite(measured)
            is_empty &= gaps.all(axis=0)
            n_rows += len(gaps)
            n_gapped += int(gaps.any(axis=1).sum())
            n_empty += int(gaps.all(axis=1).sum())
            advance(f"Rebuilt {n_rows:,} rows", n_rows / source.n_rows if source.n_rows else 0.0)
    if codes:
        warn(code_warning(codes, [spec.name for spec in panel.inputs]))
    if n_gapped:
        empty = listed([spec.name for spec, flag in zip(panel.inputs, is_empty, strict=True) if flag])
        message = (
            f"a chosen column is missing or infinite in {n_gapped:,} of {n_rows:,} rows. They are rebuilt "
            "from the other chosen columns, with larger errors than the panel states."
        )
        if with_errors and panel.ridge.n_rows is None:
            message += " Their errors are empty, as this panel does not record its rows: make it again."
        if n_empty:
            message += f" Rows with no value at all get the means: {n_empty:,}."
        if empty:
            message += f" No row has a value for {empty}."
        warn(message)


def _error_columns(panel: Panel) -> dict[str, int]:
    """The name of each, and the place of the column that it describes."""
    measured = {spec.name for spec in panel.inputs}
    columns = {f"error_{name}": index for index, name in enumerate(panel.names) if name not in measured}
    taken = sorted(columns.keys() & set(panel.names))
    if taken:
        cause = f"the panel has a column {listed(taken)} already."
        raise InputError(cause, "Rename it in the training data.", "--errors")
    return columns


def _batches(
    panel: Panel, source: Table | NamedMatrix, kept: Sequence[str], notify: Notify
) -> Iterator[_Batch]:
    names = [spec.name for spec in panel.inputs]
    if not isinstance(source, NamedMatrix):
        for batch in source.batches(panel.inputs, kept):
            yield np.array([batch.columns[name] for name in names], np.float64).T, batch.kept
        return
    width = len(source.names)
    if width == len(names):
        notify(f"the matrix's columns are taken to be {listed(names)}, in that order.")
        names = source.names
    elif not set(names).issubset(source.names) or width != panel.input_width:
        by_position = all(name[:1] == "x" and name[1:].isdecimal() for name in panel.names)
        others = f"all {panel.input_width:,}" if by_position else "a table with their names"
        raise InputError(
            f"cannot tell which of its {width:,} columns are the panel's.",
            f"Pass the {len(names):,} chosen columns alone and in order, or {others}.",
            source.name,
        )
    for columns in matrix_batches(source, [*names, *kept]):
        yield (
            np.array([columns[name] for name in names], np.float64).T,
            {name: columns[name] for name in kept},
        )
