"""`Panel` and `reconstruct`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from binarsity_cli.api.conventions import Config, FilePath, Reading, listener, public
from binarsity_cli.api.inputs import Data, Names, is_path, paths_among, thread_count
from binarsity_cli.api.matrices import opened_matrix
from binarsity_cli.api.reading import read_options
from binarsity_cli.base.errors import InputError
from binarsity_cli.base.lists import texts
from binarsity_cli.output.files import atomic_file
from binarsity_cli.subset.panel import panel as panels
from binarsity_cli.subset.panel import reconstruction
from binarsity_cli.subset.panel.panel_file import FILE_NAME, MOST_WEIGHTS, load_panel, panel_bytes

if TYPE_CHECKING:
    import pandas

    from binarsity_cli.api.selection import ColumnSelection


class Panel:
    """A few measured columns, and the ridge regression that rebuilds the others from them."""

    def __init__(self, fitted: panels.Panel) -> None:
        self.fitted = fitted

    def __repr__(self) -> str:
        return f"<Panel that rebuilds {len(self.fitted.names):,} columns from {len(self.columns):,}>"

    @property
    def columns(self) -> list[str]:
        """The columns that `reconstruct` needs."""
        return [spec.name for spec in self.fitted.inputs]

    @property
    def expected_errors(self) -> pandas.Series:
        """Each column's root mean squared error on new rows, in its own units."""
        import pandas

        return pandas.Series(self.fitted.errors, self.fitted.names, name="expected_error", copy=True)

    @classmethod
    def load(cls, path: FilePath) -> Panel:
        """Read a panel file, or the one in a folder of `select_columns`."""
        return cls(load_panel(_panel_file(path)))

    def save(self, path: FilePath) -> None:
        """Write the panel file, which `reconstruct` and the command read."""
        if self.fitted.ridge.weights.size > MOST_WEIGHTS:
            cause = f"k times the columns is past the limit of {MOST_WEIGHTS:,} for a panel file."
            raise InputError(cause, "Choose fewer columns.", str(path))
        with atomic_file(Path(path), holds="json") as file:
            file.write(panel_bytes(self.fitted))


@public
def reconstruct(
    panel: ColumnSelection | Panel | FilePath,
    data: Data,
    *,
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
    inputs = paths_among(_panel_file(panel) if isinstance(panel, str | os.PathLike) else None, data)
    with (
        opened_matrix(data, options, variable, single_pass=True) as source,
        file_or_frame(output, inputs) as writer,
        caller.progress(Path(output or "")) as advance,
    ):
        kept = source.resolve_all(texts(keep), "--keep")
        reconstruction.reconstruct(fitted, source, kept, writer, caller.note, caller.warn, advance)
    return writer.frame(data) if isinstance(writer, FrameWriter) else None


def _as_panel(given: Any) -> Panel:
    if is_path(given):
        return Panel.load(given)
    panel = getattr(given, "panel", given)
    if not isinstance(panel, Panel):
        remedy = "Pass the result of select_columns, or the path of a panel file."
        raise InputError(f"a {type(given).__name__} is not a panel.", remedy)
    return panel


def _panel_file(path: FilePath) -> Path:
    return Path(path, FILE_NAME) if Path(path).is_dir() else Path(path)
