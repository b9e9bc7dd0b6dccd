"""The panel file. docs/formats.md describes it; a released version must stay readable."""

from pathlib import Path
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from binarsity_cli.base.arrays import Array
from binarsity_cli.base.errors import quoted
from binarsity_cli.output.versioned import FileKind, plain, require_distinct
from binarsity_cli.subset.matrix import Scaling
from binarsity_cli.subset.panel.linear import Ridge
from binarsity_cli.subset.panel.panel import ErrorSource, Panel
from binarsity_cli.tables.columns import ColumnSpec

FILE_NAME = "panel.json"
MOST_WEIGHTS = 30_000_000
"""More might make a file too large to open."""

_FILE = FileKind("panel", written_by="select-columns -o", upgrades=())


class _SavedColumn(Struct):
    name: str
    expected_error: float
    mean: float
    scale: Annotated[float, Meta(gt=0)]
    weights: list[float]


class _SavedPanel(Struct):
    chosen: Annotated[list[ColumnSpec], Meta(min_length=1)]
    input_width: int
    centered: bool
    ridge: Annotated[float, Meta(ge=0)]
    errors_from: ErrorSource
    columns: list[_SavedColumn]
    gram: list[list[float]]
    rows: Annotated[int, Meta(ge=1)] | None = None
    drift: Annotated[float, Meta(ge=1)] = 1.0


def panel_bytes(panel: Panel) -> bytes:
    ridge, scaling = panel.ridge, panel.ridge.scaling
    fields = (panel.errors, scaling.means, scaling.scales, ridge.weights.T)
    saved = _SavedPanel(
        panel.inputs,
        panel.input_width,
        scaling.centered,
        ridge.penalty,
        panel.errors_from,
        list(map(_SavedColumn, panel.names, *(field.tolist() for field in fields))),
        ridge.gram.tolist(),
        ridge.n_rows,
        panel.drift,
    )
    return _FILE.dumps(plain(saved))


def load_panel(path: Path) -> Panel:
    return _FILE.load(path, _SavedPanel, _panel)


def _panel(saved: _SavedPanel) -> Panel:
    columns, k = saved.columns, len(saved.chosen)
    names = [column.name for column in columns]
    require_distinct(names, "columns")
    require_distinct([spec.name for spec in saved.chosen], "chosen columns")
    index_of = {name: index for index, name in enumerate(names)}
    for spec in saved.chosen:
        if spec.name not in index_of or spec.kind != "number":
            raise ValueError(f"the chosen {quoted(spec.name)} must be a number, and one of the columns")
    for column in columns:
        if len(column.weights) != k:
            raise ValueError(f"{quoted(column.name)} must have a weight for each of the {k} chosen columns")
    if len(saved.gram) != k or any(len(row) != k for row in saved.gram):
        raise ValueError(f"the gram matrix must be {k} x {k}")
    errors, means, scales = np.array([(each.expected_error, each.mean, each.scale) for each in columns]).T
    ridge = Ridge(
        Scaling(means, scales, saved.centered),
        np.array([column.weights for column in columns]).T,
        np.array([index_of[spec.name] for spec in saved.chosen]),
        np.array(saved.gram),
        saved.ridge,
        saved.rows or _rows_of_standardized(np.diag(saved.gram), scales),
    )
    return Panel(names, saved.chosen, saved.input_width, ridge, errors, saved.errors_from, saved.drift)


def _rows_of_standardized(squares: Array, scales: Array) -> int | None:
    """For a file without `rows`: each standardised column's squares sum to their number."""
    n_rows = round(float(squares[0]))
    return n_rows if np.ptp(scales) and n_rows and np.allclose(squares, n_rows, rtol=1e-9) else None
