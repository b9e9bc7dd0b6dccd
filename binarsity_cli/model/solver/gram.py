"""Weighted inner products between features, from bin codes."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from binarsity_cli.base.arrays import Indices, Mask, Matrix, Vector
from binarsity_cli.model.solver.codes import Codes, Scatter
from binarsity_cli.parallel.runner import Map

_CELLS_PER_BATCH = 2_000_000
_CELLS_PER_HISTOGRAM = 400_000


class Features(Protocol):
    """Some columns of one block."""

    def __len__(self) -> int: ...

    def on_rows(self, codes: Codes, rows: slice | Indices) -> Matrix:
        """Shape (features, rows)."""


@dataclass(frozen=True)
class StepFeatures:
    """Some plain steps, intercept first: 1{start <= bin < stop} - centre * 1{bin < stop}."""

    column: Indices
    start: Indices
    stop: Indices
    centre: Vector
    is_step: Mask
    widths: Indices
    """Number of bins of every table column, selected or not."""
    leaders: Mapping[int, Indices]
    """For a column whose bins are tied: the code that each one counts as."""
    averaged: Mapping[int, Mask]
    """For a column that has such bins: those in which each feature takes its mean."""
    mean: Vector

    def __len__(self) -> int:
        return len(self.column)

    def values(self, which: slice, codes: Indices) -> np.ndarray:
        """Shape (features, n), from codes of shape (n,) or (features, n)."""
        return ((codes >= self.start[which, None]) - self.centre[which, None]) * (
            codes < self.stop[which, None]
        )

    def on_rows(self, codes: Codes, rows: slice | Indices) -> Matrix:
        columns, source = np.unique(self.column[1:], return_inverse=True)
        own = codes.columns(columns - 1, rows)
        for at in np.flatnonzero(np.isin(columns, list(self.leaders))) if self.leaders else ():
            own[at] = self.leaders[columns[at]].take(own[at])
        values = self.values(slice(None), np.vstack([np.zeros(own.shape[1], own.dtype), own[source]]))
        for at in np.flatnonzero(np.isin(columns, list(self.averaged))) if self.averaged else ():
            features = np.flatnonzero(self.column == columns[at])
            averaged_rows = np.flatnonzero(self.averaged[columns[at]].take(own[at]))
            values[np.ix_(features, averaged_rows)] = self.mean[features, None]
        return values


def gram_costs(n_rows: int, n_features: int, n_columns: int) -> tuple[float, float]:
    """Rough nanoseconds by explicit columns, and by histograms."""
    pairs = n_columns * (n_columns + 1) / 2
    return n_rows * n_features * (
        5 + n_features / 30
    ), pairs * 1.8 * n_rows + 200_000 * n_columns + 10 * n_features**2


def gram_matrix(codes: Codes, row_weights: Vector, blocks: Sequence[Features], each: Map = map) -> Matrix:
    """Sum over rows of weight * f * g for each pair of features, by the cheaper method."""
    if len(blocks) == 1 and isinstance(steps := blocks[0], StepFeatures):
        explicit, by_histograms = gram_costs(codes.n_rows, len(steps), len(np.unique(steps.column)))
        if by_histograms < explicit:
            return histogram_gram(codes, row_weights, steps, each)
    return explicit_gram(codes, row_weights, *blocks)


def explicit_gram(codes: Codes, row_weights: Vector, *blocks: Features) -> Matrix:
    """Build the features for a few rows at a time. Best with few rows, or few features a column."""
    size = sum(map(len, blocks))
    height = max(256, _CELLS_PER_BATCH // size)
    for start in range(0, max(codes.n_rows, 1), height):
        rows = slice(start, start + height)
        built = [block.on_rows(codes, rows) for block in blocks]
        values = built[0] if len(built) == 1 else np.vstack(built)
        values *= np.sqrt(row_weights[rows])
        if start == 0:
            gram = values @ values.T
        else:
            gram += values @ values.T
    return gram


def grouped_sums(
    codes: Codes, group: Indices, n_groups: int, row_weights: Matrix, blocks: Sequence[Features]
) -> np.ndarray:
    """Each feature's weighted sums over groups of rows: shape (weightings, groups, features)."""
    found = []
    for block in blocks:
        if not isinstance(block, StepFeatures):
            members, sums = np.arange(codes.n_rows), np.zeros((len(row_weights), n_groups, len(block)))
            for start in range(0, codes.n_rows, height := max(256, _CELLS_PER_BATCH // len(block))):
                values = block.on_rows(codes, rows := slice(start, start + height)).T
                for own, weights in zip(sums, row_weights[:, rows], strict=True):
                    own += (
                        sparse.csr_array(
                            (weights, (group[rows], members[: len(values)])), (n_groups, len(values))
                        )
                        @ values
                    )
            found.append(sums)
            continue
        for column in _by_column(block):
            width = column.values.shape[1]
            cells = group * width
            cells += (
                column.cell_of_bin.take(codes.columns(np.array([column.column - 1]))[0])
                if column.column
                else 0
            )
            joint = (
                np.bincount(cells, own, n_groups * width).reshape(n_groups, width) for own in row_weights
            )
            found.append(np.array([own @ column.values.T for own in joint]))
    return np.concatenate(found, axis=2)


@dataclass(frozen=True)
class _Cells:
    """One column's bins, merged wherever none of its selected features tells them apart."""

    column: int
    features: slice
    cell_of_bin: Indices
    values: Any
    """Shape (features, cells); sparse if there are many indicators and no step."""


def histogram_gram(codes: Codes, row_weights: Vector, features: StepFeatures, each: Map = map) -> Matrix:
    """One two-dimensional histogram for each pair of columns. Best with many rows.

    Pairs are taken several at a time, since threads gain little from short calls.
    """
    size, n_rows = len(features.column), codes.n_rows
    columns = _by_column(features)
    starts = list(itertools.accumulate((column.values.shape[1] for column in columns), initial=0))
    cell_of_row = np.zeros((len(columns), n_rows), np.int32)
    at_once = min(len(columns), max(1, _CELLS_PER_HISTOGRAM // max(n_rows, 1)))
    weights = np.tile(row_weights, at_once)
    features_by_cells, gram = np.empty((size, starts[-1])), np.empty((size, size))

    def number_cells(index: int) -> None:
        own = codes.columns(np.array([columns[index].column - 1]))[0]
        cell_of_row[index] = (columns[index].cell_of_bin + starts[index]).astype(np.int32).take(own)

    def against_later_cells(index: int) -> None:
        n_cells, own = starts[index + 1] - starts[index], cell_of_row[index] - starts[index]
        for first in range(index, len(columns), at_once):
            stop = min(first + at_once, len(columns))
            width = starts[stop] - starts[first]
            cells = cell_of_row[first:stop] + (own * width - starts[first])
            joint = (
                Scatter(weights[: cells.size], n_cells * width, cells.ravel()).sums().reshape(n_cells, width)
            )
            features_by_cells[columns[index].features, starts[first] : starts[stop]] = (
                columns[index].values @ joint
            )

    def against_earlier_features(index: int) -> None:
        own = columns[index].features
        block = features_by_cells[: own.stop, starts[index] : starts[index + 1]] @ columns[index].values.T
        gram[: own.stop, own] = block
        gram[own, : own.stop] = block.T

    list(each(number_cells, range(1, len(columns))))
    list(each(against_later_cells, range(len(columns))))
    list(each(against_earlier_features, range(len(columns))))
    return gram


def _by_column(features: StepFeatures) -> list[_Cells]:
    bounds = [0, *np.flatnonzero(np.diff(features.column)) + 1, len(features)]
    return [_with_average(features, _cells(features, slice(*ends))) for ends in itertools.pairwise(bounds)]


def _with_average(features: StepFeatures, cells: _Cells) -> _Cells:
    """The averaged bins are one more cell."""
    if (is_averaged := features.averaged.get(cells.column)) is None:
        return cells
    parts = [cells.values, features.mean[cells.features, None]]
    values = sparse.hstack(parts, format="csr") if sparse.issparse(cells.values) else np.hstack(parts)
    cell_of_bin = np.where(is_averaged, cells.values.shape[1], cells.cell_of_bin)
    return _Cells(cells.column, cells.features, cell_of_bin, values)


def _cells(features: StepFeatures, which: slice) -> _Cells:
    column = int(features.column[which.start])
    width = features.widths[column]
    start = features.start[which]
    if features.is_step[which].any():
        edges = np.unique(np.concatenate([[0], start, features.stop[which]]))
        edges = edges[edges < width]
        cell_of_bin = np.searchsorted(edges, np.arange(width), side="right") - 1
        return _Cells(column, which, cell_of_bin, features.values(which, edges))
    cell_of_bin = np.full(width, len(start))
    cell_of_bin[start] = np.arange(len(start))
    cell_of_bin = cell_of_bin[features.leaders.get(column, slice(None))]
    shape = len(start), len(start) + 1
    return _Cells(
        column,
        which,
        cell_of_bin,
        sparse.eye_array(*shape, format="csr") if len(start) > 200 else np.eye(*shape),
    )
