"""The weighted Gram matrix X' W X between some features, from bin codes (glum's sandwich product).

There are two ways. The explicit one builds X for a batch of rows and multiplies. The other uses that the
features of column a depend on its bin alone: with V_a their values by bin, shape (features, bins), and N_ab
the two-dimensional histogram of the weights over the bins of a and b,

    (X' W X)[a, b] = V_a N_ab V_b'.

That costs one histogram for each pair of columns, however many features they have.
"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, cast

import numpy as np
from scipy import sparse

from binarsity_cli.base.arrays import Array, Indices, Mask, Matrix, Vector
from binarsity_cli.model.solver import speed
from binarsity_cli.model.solver.codes import Codes, Scatter
from binarsity_cli.parallel.runner import Map


class Features(Protocol):
    """Some features of one block."""

    def __len__(self) -> int: ...

    def on_rows(self, codes: Codes, rows: slice | Indices) -> Matrix:
        """Their values, shape (features, rows)."""


@dataclass(frozen=True)
class StepFeatures:
    """Some steps and indicators, intercept first. Each is 1{start <= bin < stop} - centre * 1{bin < stop}.

    Columns count from 1, after the intercept's.
    """

    column: Indices
    start: Indices
    stop: Indices
    centre: Vector
    is_step: Mask
    mean: Vector
    widths: Indices
    """Number of bins of every table column, selected or not."""
    leaders: Mapping[int, Indices]
    """For a column whose bins are tied: the code that each one counts as."""
    averaged: Mapping[int, Mask]
    """For a column that has such bins: those in which each feature takes its mean."""

    def __len__(self) -> int:
        return len(self.column)

    def values(self, which: slice, codes: Indices) -> Matrix:
        """Shape (features, n), from codes of shape (n,) or (features, n)."""
        uncentred = codes >= self.start[which, None]
        return (uncentred - self.centre[which, None]) * (codes < self.stop[which, None])

    def on_rows(self, codes: Codes, rows: slice | Indices) -> Matrix:
        columns, column_of_feature = np.unique(self.column[1:], return_inverse=True)
        by_column = codes.columns(columns - 1, rows)
        for place, column in enumerate(columns.tolist()):
            if column in self.leaders:
                by_column[place] = self.leaders[column].take(by_column[place])
        of_intercept = np.zeros(by_column.shape[1], by_column.dtype)
        values = self.values(slice(None), np.vstack([of_intercept, by_column[column_of_feature]]))
        for place, column in enumerate(columns.tolist()):
            if column in self.averaged:
                features = np.flatnonzero(self.column == column)
                averaged_rows = np.flatnonzero(self.averaged[column].take(by_column[place]))
                values[np.ix_(features, averaged_rows)] = self.mean[features, None]
        return values


@dataclass(frozen=True)
class RampFeatures:
    """Some ramps. Like steps, each depends on the bin of one column."""

    tables: Mapping[int, Matrix]
    """By column, counting from 1 and in order: the ramps' values, shape (ramps, bins)."""

    def __len__(self) -> int:
        return sum(map(len, self.tables.values()))

    def on_rows(self, codes: Codes, rows: slice | Indices) -> Matrix:
        by_column = codes.columns(np.array(list(self.tables)) - 1, rows)
        values, start = np.empty((len(self), by_column.shape[1])), 0
        for table, bins in zip(self.tables.values(), by_column, strict=True):
            table.take(bins, axis=1, out=values[start : start + len(table)], mode="clip")
            start += len(table)
        return values


def gram_matrix(codes: Codes, row_weights: Vector, blocks: Sequence[Features], each: Map = map) -> Matrix:
    """By the cheaper way. `each` is a `map`, which may use threads."""
    steps, *others = blocks
    if isinstance(steps, StepFeatures) and all(isinstance(block, RampFeatures) for block in others):
        ramps = cast(RampFeatures, others[0]) if others else RampFeatures({})
        n_features, n_columns = len(steps) + len(ramps), len({*steps.column.tolist(), *ramps.tables})
        n_ramp_bins = sum(table.shape[1] for table in ramps.tables.values())
        histogram_cost = speed.histogram_gram_cost(codes.n_rows, n_features, n_columns, n_ramp_bins)
        if histogram_cost < speed.explicit_gram_cost(codes.n_rows, n_features):
            return histogram_gram(codes, row_weights, steps, each, ramps)
    return explicit_gram(codes, row_weights, *blocks)


def explicit_gram(codes: Codes, row_weights: Vector, *blocks: Features) -> Matrix:
    """Best with few rows, or few features a column."""

    def of_batch(rows: slice) -> Matrix:
        built = [block.on_rows(codes, rows) for block in blocks]
        values = built[0] if len(built) == 1 else np.vstack(built)
        values *= np.sqrt(row_weights[rows])
        return values @ values.T

    first, *others = row_batches(codes.n_rows, sum(map(len, blocks)))
    gram = of_batch(first)
    for rows in others:
        gram += of_batch(rows)
    return gram


def row_batches(n_rows: int, n_features: int) -> list[slice]:
    """At least one, even of no rows."""
    height = speed.batch_rows(n_features)
    return [slice(start, start + height) for start in range(0, max(n_rows, 1), height)]


def histogram_gram(
    codes: Codes, row_weights: Vector, steps: StepFeatures, each: Map = map, ramps: RampFeatures | None = None
) -> Matrix:
    """Best with many rows. Bins are first merged into cells, which keeps the histograms small."""
    if ramps is None or not ramps.tables:
        return _gram_by_column(codes, row_weights, _cells_by_column(steps), each)
    gram = _gram_by_column(codes, row_weights, _with_ramps(_cells_by_column(steps), ramps), each)
    ramp_columns = np.repeat(list(ramps.tables), [len(table) for table in ramps.tables.values()])
    by_block = np.argsort(np.argsort(np.append(steps.column, ramp_columns), kind="stable"))
    return gram[by_block].take(by_block, axis=1)


def _gram_by_column(codes: Codes, row_weights: Vector, columns: Sequence["_Cells"], each: Map) -> Matrix:
    n_columns, n_rows, n_features = len(columns), codes.n_rows, columns[-1].features.stop
    starts = list(itertools.accumulate((column.n_cells for column in columns), initial=0))
    """Of each column's cells, numbered in one run."""
    columns_at_once = min(n_columns, max(1, speed.SCATTER_CELLS // max(n_rows, 1)))
    repeated_weights = np.tile(row_weights, columns_at_once)

    cell_of_row = np.zeros((n_columns, n_rows), np.int32)
    features_by_cells = np.empty((n_features, starts[-1]))
    gram = np.empty((n_features, n_features))

    def find_cells(a: int) -> None:
        bins = codes.columns(np.array([columns[a].column - 1]))[0]
        cell_of_row[a] = (columns[a].cell_of_bin + starts[a]).astype(np.int32).take(bins)

    def multiply_on_left(a: int) -> None:
        """V_a N_ab for every b from a on. Several b share one call, with their histograms side by side."""
        height, cell_in_a = columns[a].n_cells, cell_of_row[a] - starts[a]
        for first in range(a, n_columns, columns_at_once):
            stop = min(first + columns_at_once, n_columns)
            width = starts[stop] - starts[first]
            joint_cells = (cell_of_row[first:stop] + (cell_in_a * width - starts[first])).ravel()
            histogram = Scatter(repeated_weights[: joint_cells.size], height * width, joint_cells).sums()
            product = columns[a].values @ histogram.reshape(height, width)
            features_by_cells[columns[a].features, starts[first] : starts[stop]] = product

    def multiply_on_right(b: int) -> None:
        """(V_a N_ab) V_b' for every a up to b, and its mirror image."""
        of_b = columns[b].features
        block = features_by_cells[: of_b.stop, starts[b] : starts[b + 1]] @ columns[b].values.T
        gram[: of_b.stop, of_b] = block
        gram[of_b, : of_b.stop] = block.T

    list(each(find_cells, range(1, n_columns)))  # The intercept has one cell.
    list(each(multiply_on_left, range(n_columns)))
    list(each(multiply_on_right, range(n_columns)))
    return gram


def grouped_sums(
    codes: Codes, group: Indices, n_groups: int, row_weights: Matrix, blocks: Sequence[Features]
) -> Array:
    """Each feature's weighted sums over groups of rows: shape (weightings, groups, features).

    `group` has shape (rows,), and `row_weights` (weightings, rows).
    """
    parts = []
    for block in blocks:
        if isinstance(block, StepFeatures | RampFeatures):
            by_column = _cells_by_column(block) if isinstance(block, StepFeatures) else _with_ramps([], block)
            for cells in by_column:
                parts.append(_grouped_by_histogram(codes, group, n_groups, row_weights, cells))
        else:
            parts.append(_grouped_explicitly(codes, group, n_groups, row_weights, block))
    return np.concatenate(parts, axis=2)


def _grouped_by_histogram(
    codes: Codes, group: Indices, n_groups: int, row_weights: Matrix, cells: "_Cells"
) -> Array:
    joint_cells = group * cells.n_cells
    if cells.column:
        joint_cells += cells.cell_of_bin.take(codes.columns(np.array([cells.column - 1]))[0])
    histograms = (np.bincount(joint_cells, weights, n_groups * cells.n_cells) for weights in row_weights)
    return np.array([histogram.reshape(n_groups, -1) @ cells.values.T for histogram in histograms])


def _grouped_explicitly(
    codes: Codes, group: Indices, n_groups: int, row_weights: Matrix, block: Features
) -> Array:
    sums = np.zeros((len(row_weights), n_groups, len(block)))
    for rows in row_batches(codes.n_rows, len(block)):
        values = block.on_rows(codes, rows).T
        places, shape = (group[rows], np.arange(len(values))), (n_groups, len(values))
        for weighting, weights in enumerate(row_weights[:, rows]):
            sums[weighting] += sparse.csr_array((weights, places), shape) @ values
    return sums


@dataclass(frozen=True)
class _Cells:
    """One column's bins, merged wherever none of its selected features tells them apart."""

    column: int
    features: slice
    """Where that column's are among the selected features."""
    cell_of_bin: Indices
    values: Any
    """V, shape (features, cells); sparse if there are many indicators and no step."""

    @property
    def n_cells(self) -> int:
        return self.values.shape[1]


def _cells_by_column(features: StepFeatures) -> list[_Cells]:
    bounds = [0, *np.flatnonzero(np.diff(features.column)) + 1, len(features)]
    spans = [slice(start, stop) for start, stop in itertools.pairwise(bounds)]
    return [_with_averaged_cell(features, _cells(features, span)) for span in spans]


def _with_ramps(of_steps: Sequence[_Cells], ramps: RampFeatures) -> list[_Cells]:
    """Each column's ramps follow its steps. Where it has any, each of its bins is a cell."""
    by_column, merged, start = {cells.column: cells for cells in of_steps}, [], 0
    for column in sorted({*by_column, *ramps.tables}):
        cells = by_column.get(column)
        if column in ramps.tables:
            values = ramps.tables[column]
            if cells is not None:
                values = np.vstack([cells.values[:, cells.cell_of_bin], values])
            cells = _Cells(column, slice(0), np.arange(values.shape[1]), values)
        assert cells is not None
        merged.append(replace(cells, features=slice(start, start + cells.values.shape[0])))
        start += cells.values.shape[0]
    return merged


def _cells(features: StepFeatures, which: slice) -> _Cells:
    column = int(features.column[which.start])
    width, start = features.widths[column], features.start[which]
    if features.is_step[which].any():
        edges = np.unique(np.concatenate([[0], start, features.stop[which]]))
        edges = edges[edges < width]
        cell_of_bin = np.searchsorted(edges, np.arange(width), side="right") - 1
        return _Cells(column, which, cell_of_bin, features.values(which, edges))

    # Each indicator has a cell, and one more holds all other bins.
    n_indicators = len(start)
    cell_of_bin = np.full(width, n_indicators)
    cell_of_bin[start] = np.arange(n_indicators)
    if column in features.leaders:
        cell_of_bin = cell_of_bin[features.leaders[column]]
    shape = n_indicators, n_indicators + 1
    values = sparse.eye_array(*shape, format="csr") if n_indicators > speed.SPARSE_LEVELS else np.eye(*shape)
    return _Cells(column, which, cell_of_bin, values)


def _with_averaged_cell(features: StepFeatures, cells: _Cells) -> _Cells:
    """The averaged bins are one more cell, in which each feature takes its mean."""
    if cells.column not in features.averaged:
        return cells
    parts = [cells.values, features.mean[cells.features, None]]
    values = sparse.hstack(parts, format="csr") if sparse.issparse(cells.values) else np.hstack(parts)
    cell_of_bin = np.where(features.averaged[cells.column], cells.n_cells, cells.cell_of_bin)
    return _Cells(cells.column, cells.features, cell_of_bin, values)
