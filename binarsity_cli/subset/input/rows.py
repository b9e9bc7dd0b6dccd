"""Choosing rows is choosing columns of the transpose. Centring, scaling and imputing still go by column."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scipy import sparse

from binarsity_cli.base.errors import InputError
from binarsity_cli.subset.matrix import Matrix, Stored
from binarsity_cli.subset.preparation import prepare
from binarsity_cli.tables.sources.matrices import NamedMatrix

if TYPE_CHECKING:
    from binarsity_cli.tables.table import Table

_MOST_ROWS = 2_000_000
_MOST_CELLS = 100_000_000
_MOST_CELLS_FOR_SHARES = 20_000_000


def refuse_too_many_rows(source: Table | NamedMatrix, n_rows: int, width: int, center: bool) -> None:
    is_sparse = isinstance(source, NamedMatrix) and sparse.issparse(source.values)
    if n_rows > _MOST_ROWS or (n_rows * width > _MOST_CELLS and (center or not is_sparse)):
        remedy = "Pass a sample of the rows."
        if is_sparse and center:
            remedy += " Centring makes a sparse matrix dense."
        raise InputError(
            f"--axis rows takes up to {_MOST_ROWS:,} rows and {_MOST_CELLS:,} dense cells, "
            f"and this is {n_rows:,} x {width:,}.",
            remedy,
            source.name,
        )


def can_center_for_shares(matrix: Matrix) -> bool:
    """The transpose of a centred matrix is dense, which a large sparse one cannot afford unasked."""
    return not matrix.is_sparse or matrix.n_rows * matrix.width <= _MOST_CELLS_FOR_SHARES


def transposed(values: Stored, prepared: Matrix) -> Matrix:
    """The transpose of `values` with the scaling of `prepared`."""
    if prepared.scaling.centered:
        values = prepared.scaling.applied(values.toarray() if sparse.issparse(values) else values)
        values *= prepared.unit
        values[:, prepared.squared_norms == 0] = 0
    return prepare(values.T, threads=prepared.threads, tuning=prepared.tuning)
