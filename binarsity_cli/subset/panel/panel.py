"""A panel: the chosen columns, the ridge that rebuilds the others, and the error to expect of each."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from binarsity_cli.base.arrays import Array
from binarsity_cli.parallel.blas import one_blas_thread
from binarsity_cli.subset.panel.errors import squared_errors
from binarsity_cli.subset.panel.linear import Ridge
from binarsity_cli.subset.panel.ridge import fit_ridge
from binarsity_cli.subset.panel.selection import Selection
from binarsity_cli.tables.columns import ColumnSpec

ErrorSource = Literal["folds", "training rows"]


@dataclass(frozen=True)
class Panel:
    names: list[str]
    """Of every column that it writes: all, or the chosen ones and the targets."""
    inputs: list[ColumnSpec]
    """How to read the chosen ones."""
    input_width: int
    """Of the data that it was made from, with the columns that were left out."""
    ridge: Ridge
    errors: Array
    """Each column's root mean squared error on new rows, in its own units."""
    errors_from: ErrorSource
    drift: float = 1.0
    """Multiplies the squared error that a gap adds."""


def make_panel(selection: Selection) -> Panel:
    candidates, chosen = selection.candidates, list(selection.comparison.best.indices)
    matrix, validation = candidates.centered, selection.validation
    scales = matrix.scaling.scales
    with one_blas_thread():
        ridge, inflation = fit_ridge(matrix, chosen)
        if validation:
            mean_squares = validation.mean_squared_errors
        else:
            mean_squares = inflation * squared_errors(ridge, matrix, scales) / matrix.n_rows
    errors = scales * np.sqrt(mean_squares)
    errors[chosen] = 0
    specs = candidates.specs
    inputs = [specs[index] if specs else ColumnSpec(candidates.names[index], "number") for index in chosen]
    source: ErrorSource = "folds" if validation else "training rows"
    written = np.union1d(np.flatnonzero(matrix.rebuilt(chosen)), chosen)
    names = [candidates.names[index] for index in written]
    drift = validation.drift if validation else 1.0
    return Panel(names, inputs, candidates.input_width, ridge.of(written), errors[written], source, drift)
