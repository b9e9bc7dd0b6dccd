"""The two kernels of a pass over the rows. With Z the one-hot matrix of the rows' bins, they are

    lookup(effects)   = Z effects    each row's sum of the effects of its bins
    histogram(values) = Z' values    the sum of the rows' values in each bin.

Bins are numbered as in `basis`, with bin 0 for every row. Both kernels run in compiled code of numpy and
scipy that releases the interpreter lock.
"""

import functools
import itertools
from typing import Protocol

import numpy as np
from scipy import sparse

from binarsity_cli.base.arrays import BinCodes, Indices, Vector
from binarsity_cli.model.solver import speed
from binarsity_cli.model.solver.speed import Speed
from binarsity_cli.model.solver.storage import Keep, Kept
from binarsity_cli.parallel.sharding import even_slices


class Codes(Protocol):
    n_rows: int
    widths: Indices
    """The number of bins of each column."""

    def lookup(self, effects: Vector) -> Vector:
        """From shape (bins,) to shape (rows,)."""

    def histogram(self, values: Vector) -> Vector:
        """From shape (rows,) to shape (bins,)."""

    def columns(self, columns: Indices, rows: slice | Indices = ...) -> BinCodes:
        """Plain codes of shape (columns, rows); columns count from 0, without the intercept's."""


def store_codes(codes: BinCodes, widths: Indices, keep: Keep, thresholds: Speed) -> Codes:
    """Wrap codes of shape (columns, rows) in the form that is fastest for that shape."""
    n_rows = codes.shape[1]
    is_large = n_rows >= speed.ALWAYS_PACKED_ROWS or codes.size > thresholds.packed_cells
    if len(widths) and n_rows >= thresholds.packed_rows and is_large:
        return PackedCodes(codes, widths, keep)
    return OneHotCodes(codes, widths)


class OneHotCodes:
    """Z itself, as sparse matrices side by side. They share one array of ones."""

    def __init__(self, codes: BinCodes, widths: Indices) -> None:
        self.n_rows, self.widths, self._codes = codes.shape[1], widths, codes
        starts = np.concatenate([[1], 1 + np.cumsum(widths)]).astype(np.int32)
        self._first_bins = starts[:-1]
        n_matrices = max(1, min(len(widths), codes.size // speed.ONE_HOT_CELLS))
        column_spans = even_slices(len(widths), n_matrices)
        ones = np.ones(self.n_rows * max(span.stop - span.start for span in column_spans))
        self._matrices = []
        """The bins that each covers, the matrix, and its transpose."""
        for span in column_spans:
            first_bin, stop_bin = starts[[span.start, span.stop]]
            bins = np.add(codes[span].T, starts[span] - first_bin, dtype=np.int32, order="C").ravel()
            row_starts = np.arange(self.n_rows + 1, dtype=np.int32) * np.int32(span.stop - span.start)
            shape = self.n_rows, stop_bin - first_bin
            matrix = sparse.csr_array((ones[: len(bins)], bins, row_starts), shape)
            self._matrices.append((slice(first_bin, stop_bin), matrix, matrix.T))

    def lookup(self, effects: Vector) -> Vector:
        if len(self.widths) > speed.WIDE_TABLE:
            used = np.flatnonzero(np.logical_or.reduceat(effects != 0, self._first_bins))
            if len(used) < speed.FEW_COLUMNS_USED * len(self.widths):
                return effects.take(self._codes[used] + self._first_bins[used, None]).sum(axis=0) + effects[0]
        score = np.full(self.n_rows, effects[0])
        for bins, matrix, _ in self._matrices:
            score += matrix @ effects[bins]
        return score

    def histogram(self, values: Vector) -> Vector:
        return np.concatenate([[values.sum()], *(transpose @ values for _, _, transpose in self._matrices)])

    def columns(self, columns: Indices, rows: slice | Indices = slice(None)) -> BinCodes:
        return self._codes[columns][:, rows]


class PackedCodes:
    """A group of neighbouring columns shares one 16-bit code, so that one look-up serves them all.

    The code numbers the group's cells: the combinations of its columns' bins. A look-up first adds up the
    effects in every cell, and a histogram over the cells is afterwards summed to each column's margin.
    """

    def __init__(self, codes: BinCodes, widths: Indices, keep: Keep) -> None:
        self.n_rows, self.widths = codes.shape[1], widths
        # With more cells than this, the tables would cost as much as the rows.
        self._most_cells = min(speed.LARGEST_JOINT_CODE, self.n_rows // 4)
        packing = self._packing
        packed = np.zeros((len(packing.sizes), self.n_rows), np.min_scalar_type(max(packing.sizes) - 1))
        for column, group, stride in zip(codes, packing.group, packing.stride, strict=True):
            packed[group] += column.astype(packed.dtype) * packed.dtype.type(stride)
        self._packed: Kept = keep(packed)

    @property
    def _packing(self) -> "_Packing":
        """All shards share it, and it does not travel with them."""
        return _shared_packing(tuple(self.widths.tolist()), self._most_cells)

    def lookup(self, effects: Vector) -> Vector:
        packing, packed = self._packing, self._packed()
        cell_effects = packing.bins_of_cell @ effects
        score, buffer = np.full(self.n_rows, effects[0]), np.empty(self.n_rows)
        used_groups = np.flatnonzero(np.logical_or.reduceat(effects != 0, packing.first_bins))
        for group in used_groups.tolist():
            # No code is out of range, and "wrap" spares numpy a copy.
            score += cell_effects[packing.cells[group]].take(packed[group], mode="wrap", out=buffer)
        return score

    def histogram(self, values: Vector) -> Vector:
        packing = self._packing
        per_cell, buffer = np.empty(packing.cells[-1].stop), np.zeros(self.n_rows, np.int32)
        scatters = {size: Scatter(values, size, buffer) for size in set(packing.sizes)}
        for codes, cells, size in zip(self._packed(), packing.cells, packing.sizes, strict=True):
            scatters[size].cells[:] = codes
            scatters[size].sums(out=per_cell[cells])
        per_bin = packing.cells_of_bin @ per_cell
        per_bin[0] = values.sum()
        return per_bin

    def columns(self, columns: Indices, rows: slice | Indices = slice(None)) -> BinCodes:
        packing, packed = self._packing, self._packed()
        plain = [packing.unpack[column].take(packed[packing.group[column]][rows]) for column in columns]
        return np.array(plain) if plain else np.empty((0, len(packed[0, rows])), np.uint8)


class Scatter:
    """`np.bincount(cells, values, size)` at half its cost: a one-row sparse matrix adds up its duplicates."""

    def __init__(self, values: Vector, size: int, cells: Indices) -> None:
        self._row = sparse.csr_array((values, cells, np.array([0, len(values)], np.int32)), (1, size))
        self.cells = self._row.indices
        """May be changed in place between sums."""

    def sums(self, out: Vector | None = None) -> Vector:
        return self._row.toarray(out=None if out is None else out[None])[0]


class _Packing:
    """Groups of columns, each with at most so many cells. A group's first column varies slowest."""

    def __init__(self, widths: tuple[int, ...], most_cells: int) -> None:
        self.group: list[int] = []
        """Of each column."""
        self.first_bins: list[int] = []
        self.sizes: list[int] = []
        """Each group's first bin, and its number of cells."""
        sizes_so_far = []
        *starts, n_bins = itertools.accumulate(widths, initial=1)
        for start, width in zip(starts, widths, strict=True):
            if not self.sizes or self.sizes[-1] * width > most_cells:
                self.sizes.append(1)
                self.first_bins.append(start)
            self.sizes[-1] *= width
            self.group.append(len(self.sizes) - 1)
            sizes_so_far.append(self.sizes[-1])

        self.stride: list[int] = []
        self.unpack: list[BinCodes] = []
        """For each column: what one bin adds to its group's code, and its bin in each of the cells."""
        for group, width, size_so_far in zip(self.group, widths, sizes_so_far, strict=True):
            stride = self.sizes[group] // size_so_far
            self.stride.append(stride)
            bin_of_cell = np.arange(self.sizes[group]) // stride % width
            self.unpack.append(bin_of_cell.astype(np.min_scalar_type(width - 1)))

        ends = itertools.pairwise(itertools.accumulate(self.sizes, initial=0))
        self.cells = [slice(start, stop) for start, stop in ends]
        """Each group's cells, numbered in one run."""
        cells = np.concatenate([np.r_[self.cells[group]] for group in self.group]).astype(np.int32)
        by_column = zip(starts, self.unpack, strict=True)
        bins = np.concatenate([np.int32(start) + bin_of_cell for start, bin_of_cell in by_column])
        shape = self.cells[-1].stop, n_bins
        self.bins_of_cell = sparse.csr_array((np.ones(len(cells)), (cells, bins)), shape)
        self.cells_of_bin = self.bins_of_cell.T.tocsr()


_shared_packing = functools.lru_cache(maxsize=8)(_Packing)
