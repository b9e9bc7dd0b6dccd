"""`reconstruct`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from binarsity_cli.api.conventions import Config, FilePath, Reading, listener, public
from binarsity_cli.api.inputs import Data, Names, is_path, paths_among, thread_count
from binarsity_cli.api.matrices import opened_matrix
from binarsity_cli.api.panel import Panel, panel_file
from binarsity_cli.api.reading import read_options
from binarsity_cli.base.errors import InputError
from binarsity_cli.base.lists import texts
from binarsity_cli.subset.panel import reconstruction

if TYPE_CHECKING:
    import pandas

    from binarsity_cli.api.selection import ColumnSelection


@public
def reconstruct(
    panel: ColumnSelection | Panel | FilePath,
    data: Data,
    *,
    errors: bool = False,
    keep: Names = (),
    variable: str | None = None,
    output: FilePath | None = None,
    threads: int | None = None,
    config: Config = None,
    **reading: Unpack[Reading],
) -> pandas.DataFrame | None:
    """Rebuild every column of new rows from the few that a panel measures.

    Args:
        panel: A result of `select_columns`, its `panel`, or the path of a panel file or of its folder.
        data: A table with the chosen columns, in memory or as a path. A matrix holds those columns alone
            and in order, or all the columns of the matrix that the panel was made from.
        errors: Add `error_NAME`, a root mean square, for each column that the panel does not measure.
        keep: Columns to copy to the result unchanged.
        variable: The matrix in a .mat or .npz file; X by default.
        output: Write the rows to this table in bounded memory, and return None. "-" is standard output.
        threads: The most threads to use.
        config: A TOML file of options, or a list of them. Arguments override it.
        **reading: How to read a table, such as `missing=-999`.

    Returns:
        A data frame, with the index of `data` if that is one.
    """
    from binarsity_cli.api.frames import FrameWriter, file_or_frame

    thread_count(threads)
    caller, options, fitted = listener(), read_options(**reading), _as_panel(panel).fitted
    inputs = paths_among(panel_file(panel) if isinstance(panel, str | os.PathLike) else None, data)
    with (
        opened_matrix(data, options, variable, single_pass=True) as source,
        file_or_frame(output, inputs) as writer,
        caller.progress(Path(output or "")) as advance,
    ):
        kept = source.resolve_all(texts(keep), "--keep")
        reconstruction.reconstruct(fitted, source, kept, errors, writer, caller.note, caller.warn, advance)
    return writer.frame(data) if isinstance(writer, FrameWriter) else None


def _as_panel(given: Any) -> Panel:
    if is_path(given):
        return Panel.load(given)
    panel = getattr(given, "panel", given)
    if not isinstance(panel, Panel):
        remedy = "Pass the result of select_columns, or the path of a panel file."
        raise InputError(f"a {type(given).__name__} is not a panel.", remedy)
    return panel
