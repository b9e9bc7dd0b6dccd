"""The seam for scale: a solver asks a list of shards for sums, and adds them in a fixed order.

Threads and Dask workers differ only in `map`, so the result does not depend on how many there are.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from binarsity_cli.arrays import Indices, Vector
from binarsity_cli.glm.shard import Block, Shard

T = TypeVar("T")


class Rows(ABC):
    def __init__(self, n_rows: int, widths: Indices) -> None:
        self.n_rows, self.widths = n_rows, widths
        self._samples: dict[int, Shard] = {}
        self._lock = threading.Lock()

    @abstractmethod
    def map(self, function: Callable[..., T], *arguments: Any) -> Iterator[T]:
        """`function(shard, *arguments)` for every shard, in order."""

    def total(self, function: Callable[..., np.ndarray], *arguments: Any) -> np.ndarray:
        parts = self.map(function, *arguments)
        total = np.require(next(parts), requirements="W")
        for part in parts:
            total += part
        return total

    @cached_property
    def _rows_per_bin(self) -> Vector:
        return self.total(Shard.bin_counts, False)

    def sample(self, size: int) -> Shard:
        """About `size` rows, gathered once, whose Hessian stands in for the table's."""
        with self._lock:
            if size not in self._samples:
                blocks = list(self.map(Shard.thinned, size / self.n_rows, self._rows_per_bin))
                self._samples[size] = Shard(Block.join(blocks), self.widths)
            return self._samples[size]


class LocalRows(Rows):
    def __init__(self, shards: Sequence[Shard], pool: Executor | None = None) -> None:
        super().__init__(sum(shard.n_rows for shard in shards), shards[0].codes.widths)
        self._shards = shards
        self._map = pool.map if pool is not None and len(shards) > 1 else map

    def map(self, function: Callable[..., T], *arguments: Any) -> Iterator[T]:
        return self._map(lambda shard: function(shard, *arguments), self._shards)


ROWS_PER_SHARD = 131_072
_ROWS_WORTH_TWO_SHARDS = 40_000


def shard_bounds(n_rows: int, n_columns: int) -> list[int]:
    """The first row of each shard, then `n_rows`. They depend on the table's shape alone."""
    rows_per_shard = min(ROWS_PER_SHARD, max(8192, 2**23 // max(n_columns, 1)))
    count = (
        1 if n_rows < min(_ROWS_WORTH_TWO_SHARDS, rows_per_shard) else 2 * -(-n_rows // (2 * rows_per_shard))
    )
    return [n_rows * index // count for index in range(count + 1)]
