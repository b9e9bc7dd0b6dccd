"""A table read one shard at a time. Shards do not depend on how the file was laid out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Indices
from binarsity_cli.base.errors import InputError
from binarsity_cli.tables.columns import Batch, ColumnSpec, Text, Values
from binarsity_cli.tables.table import Part, Table


@dataclass(frozen=True)
class RawShard:
    """The rows of one shard, as ranges of the batches that the reader gave."""

    index: int
    ranges: Sequence[tuple[Batch, slice]]

    @property
    def row_numbers(self) -> Indices:
        """Zero-based, in the whole table."""
        (first, head), (last, tail) = self.ranges[0], self.ranges[-1]
        return np.arange(first.first_row + head.start, last.first_row + tail.stop)

    def by_batch(self, name: str) -> list[Values]:
        return [batch.columns[name][rows] for batch, rows in self.ranges]

    def column(self, name: str) -> Values:
        by_batch = self.by_batch(name)
        if len(by_batch) == 1:
            return by_batch[0]
        texts = [values for values in by_batch if isinstance(values, Text)]
        if not texts:
            return np.concatenate([values for values in by_batch if isinstance(values, np.ndarray)])
        code_of: dict[str, int] = {}
        codes = []
        for text in texts:
            renumbered = [code_of.setdefault(level, len(code_of)) for level in text.levels]
            codes.append(np.array([*renumbered, -1], np.int32)[text.codes])
        return Text(np.concatenate(codes), list(code_of))

    def numbers(self, name: str) -> np.ndarray:
        return np.asarray(self.column(name), np.float64)

    def place(self, row: int, column: str) -> str:
        for batch, rows in self.ranges:
            if rows.start + row < rows.stop:
                return batch.place(rows.start + row, column)
            row -= rows.stop - rows.start
        raise IndexError(row)


@dataclass(frozen=True)
class RawShards:
    """The shards between these row numbers. A slice of them can be read by a worker."""

    source: Table | Part
    specs: Sequence[ColumnSpec]
    bounds: Sequence[int]
    first_index: int = 0

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, span: slice) -> "RawShards":
        assert isinstance(self.source, Table)
        bounds = self.bounds[span.start : span.stop + 1]
        return RawShards(self.source.part(bounds[0], bounds[-1]), self.specs, bounds, span.start)

    def __iter__(self) -> Iterator[RawShard]:
        stops = iter(enumerate(self.bounds[1:], self.first_index))
        index, stop = next(stops)
        ranges = []
        for batch in self.source.batches(self.specs):
            start = 0
            while start < batch.n_rows:
                end = min(batch.n_rows, stop - batch.first_row)
                ranges.append((batch, slice(start, end)))
                start = end
                if batch.first_row + end == stop:
                    yield RawShard(index, ranges)
                    ranges = []
                    index, stop = next(stops, (index + 1, 2**62))


def parquet_parts(table: Table) -> list[Part]:
    """Refuses a table that workers cannot read."""
    parts = table.parts()
    if parts is None:
        raise InputError(
            "--scheduler needs Parquet files that the workers can read.",
            "Convert the table to Parquet, or leave out --scheduler.",
            table.name,
        )
    return parts
