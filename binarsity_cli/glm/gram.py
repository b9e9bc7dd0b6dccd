"""Weighted inner products between features, from bin codes."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from binarsity_cli.arrays import Indices, Matrix, Vector
from binarsity_cli.glm.basis import Features
from binarsity_cli.glm.codes import Codes, Scatter

Map = Callable[..., Iterator[Any]]
"""`map`, or a thread pool's."""

_CELLS_PER_CHUNK = 2_000_000


def gram_costs(n_rows: int, n_features: int, n_columns: int) -> tuple[float, float]:
    """Rough nanoseconds by explicit columns, and by histograms."""
    pairs = n_columns * (n_columns + 1) / 2
    return n_rows * n_features * (5 + n_features / 30), pairs * (30_000 + 1.8 * n_rows) + 6 * n_features**2


def gram_matrix(codes: Codes, row_weights: Vector, features: Features, each: Map = map) -> Matrix:
    """Sum over rows of weight * f * g for each pair of features, by the cheaper method."""
    explicit, by_histograms = gram_costs(codes.n_rows, len(features.column), len(np.unique(features.column)))
    if explicit <= by_histograms:
        return explicit_gram(codes, row_weights, features)
    return histogram_gram(codes, row_weights, features, each)


def explicit_gram(codes: Codes, row_weights: Vector, features: Features) -> Matrix:
    """Build the features for a few rows at a time. Best with few rows, or few features a column."""
    size = len(features.column)
    columns, source = np.unique(features.column[1:], return_inverse=True)
    gram = np.zeros((size, size))
    chunk = max(256, _CELLS_PER_CHUNK // size)
    for start in range(0, codes.n_rows, chunk):
        rows = slice(start, start + chunk)
        root = np.sqrt(row_weights[rows])
        values = np.empty((size, len(root)))
        values[0] = root
        np.multiply(
            features.values(slice(1, None), codes.columns(columns - 1, rows)[source]), root, out=values[1:]
        )
        gram += values @ values.T
    return gram


@dataclass(frozen=True)
class _Cells:
    """One column's bins, merged wherever none of its selected features tells them apart."""

    features: slice
    cell_of_row: Indices
    values: Any
    """Shape (features, cells); sparse if there are only indicators."""


def histogram_gram(codes: Codes, row_weights: Vector, features: Features, each: Map = map) -> Matrix:
    """One two-dimensional histogram for each pair of columns. Best with many rows."""
    size = len(features.column)
    bounds = [*np.flatnonzero(np.diff(features.column)) + 1, size]
    columns = list(each(lambda ends: _cells(codes, features, slice(*ends)), itertools.pairwise(bounds)))
    columns.sort(key=lambda column: -column.values.shape[1])
    gram = np.empty((size, size))
    gram[0, 0] = row_weights.sum()

    def fill_row(index: int) -> None:
        first, later = columns[index], columns[index + 1 :]
        n_cells = first.values.shape[1]
        per_cell = np.bincount(first.cell_of_row, row_weights, n_cells)
        gram[0, first.features] = gram[first.features, 0] = first.values @ per_cell
        own = (first.values * per_cell) @ first.values.T
        gram[first.features, first.features] = own if isinstance(own, np.ndarray) else own.toarray()
        if not later:
            return
        stride = later[0].values.shape[1]
        scatter = Scatter(row_weights, n_cells * stride)
        shifted = first.cell_of_row * np.int32(stride)
        for second in later:
            np.add(shifted, second.cell_of_row, out=scatter.cells)
            joint = scatter.sums().reshape(n_cells, stride)[:, : second.values.shape[1]]
            block = first.values @ (joint @ second.values.T)
            gram[first.features, second.features] = block
            gram[second.features, first.features] = block.T

    list(each(fill_row, range(len(columns))))
    return gram


def _cells(codes: Codes, features: Features, which: slice) -> _Cells:
    column = features.column[which.start]
    width = features.widths[column]
    start = features.start[which]
    if features.is_step[which].any():
        edges = np.unique(np.concatenate([[0], start, features.stop[which]]))
        edges = edges[edges < width]
        cell_of_bin = np.searchsorted(edges, np.arange(width), side="right") - 1
        values = features.values(which, edges)
    else:
        cell_of_bin = np.full(width, len(start))
        cell_of_bin[start] = np.arange(len(start))
        shape = len(start), len(start) + 1
        values = sparse.eye_array(*shape, format="csr") if len(start) > 200 else np.eye(*shape)
    return _Cells(which, cell_of_bin.astype(np.int32).take(codes.columns(np.array([column - 1]))[0]), values)
