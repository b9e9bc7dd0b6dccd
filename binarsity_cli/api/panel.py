"""`Panel`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from binarsity_cli.api.conventions import FilePath
from binarsity_cli.base.errors import InputError
from binarsity_cli.output.files import atomic_file
from binarsity_cli.subset.panel import panel as panels
from binarsity_cli.subset.panel.panel_file import FILE_NAME, MOST_WEIGHTS, load_panel, panel_bytes

if TYPE_CHECKING:
    import pandas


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
        return cls(load_panel(panel_file(path)))

    def save(self, path: FilePath) -> None:
        """Write the panel file, which `reconstruct` and the command read."""
        if self.fitted.ridge.weights.size > MOST_WEIGHTS:
            cause = f"k times the columns is past the limit of {MOST_WEIGHTS:,} for a panel file."
            raise InputError(cause, "Choose fewer columns.", str(path))
        with atomic_file(Path(path), holds="json") as file:
            file.write(panel_bytes(self.fitted))


def panel_file(path: FilePath) -> Path:
    return Path(path, FILE_NAME) if Path(path).is_dir() else Path(path)
