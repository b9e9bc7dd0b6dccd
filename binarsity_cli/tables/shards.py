"""A table's rows, handed to a function one shard at a time: here on threads, or on Dask workers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

from binarsity_cli.base.arrays import Indices
from binarsity_cli.parallel.threads import ordered_map
from binarsity_cli.tables.columns import Batch, ColumnSpec, Text, Values
from binarsity_cli.tables.table import Table

T = TypeVar("T")

_MOST_READERS = 8
"""Each holds one shard's raw cells, and more would outrun the reader."""


@dataclass(frozen=True)
class Slab:
    """The rows of one shard, as ranges of the batches that the reader gave."""

    index: int
    pieces: Sequence[tuple[Batch, slice]]

    @property
    def row_numbers(self) -> Indices:
        """Zero-based, in the whole table."""
        (first, head), (last, tail) = self.pieces[0], self.pieces[-1]
        return np.arange(first.first_row + head.start, last.first_row + tail.stop)

    def segments(self, name: str) -> list[Values]:
        return [_rows_of(batch.columns[name], rows) for batch, rows in self.pieces]

    def column(self, name: str) -> Values:
        segments = self.segments(name)
        if len(segments) == 1:
            return segments[0]
        texts = [segment for segment in segments if isinstance(segment, Text)]
        if not texts:
            return np.concatenate([segment for segment in segments if isinstance(segment, np.ndarray)])
        code_of: dict[str, int] = {}
        codes = [
            np.array([*(code_of.setdefault(level, len(code_of)) for level in text.levels), -1], np.int32)[
                text.codes
            ]
            for text in texts
        ]
        return Text(np.concatenate(codes), list(code_of))

    def numbers(self, name: str) -> np.ndarray:
        return np.asarray(self.column(name), np.float64)

    def place(self, row: int, column: str) -> str:
        for batch, rows in self.pieces:
            if rows.start + row < rows.stop:
                return batch.place(rows.start + row, column)
            row -= rows.stop - rows.start
        raise IndexError(row)


def _rows_of(values: Values, rows: slice) -> Values:
    return Text(values.codes[rows], values.levels) if isinstance(values, Text) else values[rows]


def slabs(batches: Iterable[Batch], bounds: Sequence[int], first_index: int = 0) -> Iterator[Slab]:
    """Regroup batches at these row numbers, so that no result depends on how the file was laid out."""
    stops = iter(enumerate(bounds[1:], first_index))
    index, stop = next(stops)
    pieces = []
    for batch in batches:
        start = 0
        while start < batch.n_rows:
            end = min(batch.n_rows, stop - batch.first_row)
            pieces.append((batch, slice(start, end)))
            start = end
            if batch.first_row + end == stop:
                yield Slab(index, pieces)
                pieces = []
                index, stop = next(stops, (index + 1, 2**62))


class Feed(Protocol):
    @property
    def bounds(self) -> Sequence[int]: ...

    def map(self, function: Callable[..., T], specs: Sequence[ColumnSpec], *arguments: Any) -> Iterator[T]:
        """`function(slab, *arguments)` for each shard's rows, in order."""


@dataclass(frozen=True)
class LocalFeed:
    table: Table
    bounds: Sequence[int]
    threads: int

    def map(self, function: Callable[..., T], specs: Sequence[ColumnSpec], *arguments: Any) -> Iterator[T]:
        stream = slabs(self.table.batches(specs), self.bounds)
        return ordered_map(lambda slab: function(slab, *arguments), stream, min(self.threads, _MOST_READERS))
