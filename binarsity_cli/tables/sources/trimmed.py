"""A source without some of its rows."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa

from binarsity_cli.base import arrow
from binarsity_cli.base.arrays import Indices
from binarsity_cli.base.errors import InputError
from binarsity_cli.tables.columns import Kind
from binarsity_cli.tables.labels import Codebook
from binarsity_cli.tables.source import RawBatch, Scanner, Source


class TrimmedSource(Source):
    def __init__(self, whole: Source, left_out: list[int]) -> None:
        """`left_out` are row numbers from zero, in order."""
        self.name, self.names = whole.name, whole.names
        self.delimiter, self.is_text = whole.delimiter, whole.is_text
        self.n_rows = None if whole.n_rows is None else whole.n_rows - len(left_out)
        self._whole = whole
        self._left_out = left_out

    def batches(
        self, names: Sequence[str], scanner: Scanner, keep_empty_rows: bool = False
    ) -> Iterator[RawBatch]:
        start = 0
        for batch in self._whole.batches(names, scanner, keep_empty_rows):
            yield from without_rows(batch, self._between(start, start + batch.n_rows), scanner)
            start += batch.n_rows

    def _between(self, start: int, stop: int) -> list[int]:
        """The rows left out of a range of the whole, counted from its start."""
        rows = self._left_out
        return [row - start for row in rows[bisect_left(rows, start) : bisect_left(rows, stop)]]

    def explain(self, error: InputError) -> InputError:
        return self._whole.explain(error)

    def types(self, name: str) -> set[pa.DataType]:
        return self._whole.types(name)

    def expect(self, kinds: Mapping[str, Kind]) -> None:
        self._whole.expect(kinds)

    def stores_percentages(self, name: str) -> bool:
        return self._whole.stores_percentages(name)

    def codebook(self, name: str) -> Codebook | None:
        return self._whole.codebook(name)

    def sample(self) -> list[list[str]]:
        return self._whole.sample()

    def row_groups(self) -> list[int] | None:
        sizes = self._whole.row_groups()
        if sizes is None:
            return None
        ranges = pairwise(accumulate(sizes, initial=0))
        return [stop - start - len(self._between(start, stop)) for start, stop in ranges]

    def slice(self, start: int, stop: int) -> Source:
        kept_above = [row - count for count, row in enumerate(self._left_out)]
        start, stop = (end + bisect_right(kept_above, end) for end in (start, stop))
        return TrimmedSource(self._whole.slice(start, stop), self._between(start, stop))


def without_rows(batch: RawBatch, dropped: list[int], scanner: Scanner) -> Iterator[RawBatch]:
    """What is left of the batch, if anything."""
    if not dropped:
        yield batch
        return
    kept = np.delete(np.arange(batch.n_rows), dropped)
    if len(kept):
        arrays = {name: arrow.take(array, kept) for name, array in batch.arrays.items()}
        yield RawBatch(len(kept), arrays, scanner(arrays), partial(_locate, batch.locate, kept))


def _locate(locate: Callable[[int], str], kept: Indices, row: int) -> str:
    return locate(int(kept[row]))
