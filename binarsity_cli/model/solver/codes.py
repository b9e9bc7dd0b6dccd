"""The two kernels of a pass over the rows: look each row's bins up in a table, and sum rows by bin.

Both run in compiled code that releases the interpreter lock. Bins are numbered as in `basis`.
"""

import functools
import itertools
from typing import Protocol

import numpy as np
from scipy import sparse

from binarsity_cli.base.arrays import BinCodes, Indices, Vector
from binarsity_cli.model.solver.storage import Keep, Kept
from binarsity_cli.parallel.sharding import even_slices

_SHORT_ROWS = 4096
_WHOLE_ROWS = 65_000
"""Longer shards are packed however narrow they are, since there may be more of them than memory holds."""
_SMALL_CELLS = 400_000
_CELLS_PER_BLOCK = 250_000
_MANY_COLUMNS = 50
_LARGEST_GROUP = 130 * 130


class Codes(Protocol):
    n_rows: int
    widths: Indices

    def lookup(self, effects: Vector) -> Vector:
        """Each row's sum of the effects of its bins, bin 0 included."""

    def histogram(self, values: Vector) -> Vector:
        """The sum of the rows' values in each bin."""

    def columns(self, columns: Indices, rows: slice | Indices = ...) -> BinCodes:
        """Plain codes of shape (columns, rows); columns count from 0, without the intercept's."""


def store_codes(codes: BinCodes, widths: Indices, keep: Keep) -> Codes:
    """Wrap codes of shape (columns, rows) in the form that is fastest for that shape."""
    n_rows = codes.shape[1]
    if not len(widths) or n_rows < _SHORT_ROWS or (n_rows < _WHOLE_ROWS and codes.size <= _SMALL_CELLS):
        return OneHotCodes(codes, widths)
    return PackedCodes(codes, widths, keep)


class OneHotCodes:
    """Sparse one-hot matrices, each for many columns. They share their ones, which then stay in the cache."""

    def __init__(self, codes: BinCodes, widths: Indices) -> None:
        self.n_rows, self.widths, self._codes = codes.shape[1], widths, codes
        starts = np.concatenate([[1], 1 + np.cumsum(widths)]).astype(np.int32)
        self._starts, self._blocks = starts[:-1], []
        spans = even_slices(len(widths), max(1, min(len(widths), codes.size // _CELLS_PER_BLOCK)))
        ones = np.ones(self.n_rows * max(span.stop - span.start for span in spans))
        for span in spans:
            first, stop = starts[[span.start, span.stop]]
            bins = np.add(codes[span].T, starts[span] - first, dtype=np.int32, order="C").ravel()
            row_starts = np.arange(self.n_rows + 1, dtype=np.int32) * np.int32(span.stop - span.start)
            matrix = sparse.csr_array((ones[: len(bins)], bins, row_starts), (self.n_rows, stop - first))
            self._blocks.append((slice(first, stop), matrix, matrix.T))

    def lookup(self, effects: Vector) -> Vector:
        if len(self.widths) > _MANY_COLUMNS:
            used = np.flatnonzero(np.logical_or.reduceat(effects != 0, self._starts))
            if len(used) < len(self.widths) / 5:
                return effects.take(self._codes[used] + self._starts[used, None]).sum(axis=0) + effects[0]
        score = np.full(self.n_rows, effects[0])
        for bins, matrix, _ in self._blocks:
            score += matrix @ effects[bins]
        return score

    def histogram(self, values: Vector) -> Vector:
        return np.concatenate([[values.sum()], *(transpose @ values for _, _, transpose in self._blocks)])

    def columns(self, columns: Indices, rows: slice | Indices = slice(None)) -> BinCodes:
        return self._codes[columns][:, rows]


class PackedCodes:
    """Neighbouring columns share one 16-bit code, so that one look-up serves several of them."""

    def __init__(self, codes: BinCodes, widths: Indices, keep: Keep) -> None:
        self.n_rows, self.widths = codes.shape[1], widths
        self._limit = min(_LARGEST_GROUP, self.n_rows // 4)
        packing = self._packing
        packed = np.zeros((len(packing.sizes), self.n_rows), np.min_scalar_type(max(packing.sizes) - 1))
        for column, group, stride in zip(codes, packing.group, packing.stride, strict=True):
            packed[group] += column.astype(packed.dtype) * packed.dtype.type(stride)
        self._packed: Kept = keep(packed)

    @property
    def _packing(self) -> "_Packing":
        return _packing(tuple(self.widths.tolist()), self._limit)

    def lookup(self, effects: Vector) -> Vector:
        packing, packed = self._packing, self._packed()
        tables = packing.bins_of_cell @ effects
        score, part = np.full(self.n_rows, effects[0]), np.empty(self.n_rows)
        for group in np.flatnonzero(np.logical_or.reduceat(effects != 0, packing.first_bins)).tolist():
            score += tables[packing.cells[group]].take(packed[group], mode="wrap", out=part)
        return score

    def histogram(self, values: Vector) -> Vector:
        packing = self._packing
        joint, row_cells = np.empty(packing.cells[-1].stop), np.zeros(self.n_rows, np.int32)
        scatters = {size: Scatter(values, size, row_cells) for size in set(packing.sizes)}
        for codes, cells, size in zip(self._packed(), packing.cells, packing.sizes, strict=True):
            scatters[size].cells[:] = codes
            scatters[size].sums(joint[cells])
        per_bin = packing.cells_of_bin @ joint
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
    """Groups of columns whose joint code stays below a limit. A group's first column varies slowest."""

    def __init__(self, widths: tuple[int, ...], limit: int) -> None:
        self.group: list[int] = []
        self.first_bins: list[int] = []
        self.sizes: list[int] = []
        through = []
        *starts, n_bins = itertools.accumulate(widths, initial=1)
        for start, width in zip(starts, widths, strict=True):
            if not self.sizes or self.sizes[-1] * width > limit:
                self.sizes.append(1)
                self.first_bins.append(start)
            self.sizes[-1] *= width
            self.group.append(len(self.sizes) - 1)
            through.append(self.sizes[-1])
        self.stride = [self.sizes[group] // size for group, size in zip(self.group, through, strict=True)]
        self.unpack = [
            (np.arange(self.sizes[group]) // stride % width).astype(np.min_scalar_type(width - 1))
            for group, stride, width in zip(self.group, self.stride, widths, strict=True)
        ]
        self.cells = [
            slice(*ends) for ends in itertools.pairwise(itertools.accumulate(self.sizes, initial=0))
        ]
        """Each group's joint codes, numbered in one run."""
        cells = np.concatenate([np.r_[self.cells[group]] for group in self.group]).astype(np.int32)
        bins = np.concatenate([np.int32(start) + own for start, own in zip(starts, self.unpack, strict=True)])
        self.bins_of_cell = sparse.csr_array(
            (np.ones(len(cells)), (cells, bins)), (self.cells[-1].stop, n_bins)
        )
        self.cells_of_bin = self.bins_of_cell.T.tocsr()


_packing = functools.lru_cache(maxsize=8)(_Packing)
