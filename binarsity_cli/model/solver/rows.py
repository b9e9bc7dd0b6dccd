"""The seam for scale: a solver asks a list of shards for sums, and adds them in a fixed order.

Threads and Dask workers differ only in `map_groups`, so the result does not depend on how many there are.
"""

import copy
import itertools
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from binarsity_cli.base.arrays import Indices, Vector
from binarsity_cli.model.solver.gram import Map
from binarsity_cli.model.solver.shard import Block, Shard
from binarsity_cli.parallel.sharding import shard_groups

T = TypeVar("T")


class Rows(ABC):
    def __init__(self, n_rows: int, widths: Indices, pool: Executor | None) -> None:
        self.n_rows, self.widths = n_rows, widths
        self.on_threads: Map = map if pool is None else pool.map
        self._samples: dict[int, Shard] = {}
        self._lock = threading.Lock()

    @abstractmethod
    def map_groups(self, function: Callable[..., T], *arguments: Any) -> Iterator[T]:
        """`function(shards, *arguments)` for every group of shards, in order."""

    def map(self, function: Callable[..., T], *arguments: Any) -> Iterator[T]:
        """`function(shard, *arguments)` for every shard, in order."""
        return itertools.chain.from_iterable(self.map_groups(_each, function, arguments))

    def total(self, function: Callable[..., np.ndarray], *arguments: Any) -> np.ndarray:
        return _added(self.map_groups(_group_total, function, arguments))

    def unthreaded(self) -> Self:
        """The same rows, for callers that fill the threads themselves."""
        same = copy.copy(self)
        same.on_threads = map
        return same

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
        super().__init__(sum(shard.n_rows for shard in shards), shards[0].codes.widths, pool)
        self._groups = [shards[group] for group in shard_groups(len(shards))]

    def map_groups(self, function: Callable[..., T], *arguments: Any) -> Iterator[T]:
        each = self.on_threads if len(self._groups) > 1 else map
        return each(lambda group: function(group, *arguments), self._groups)


def _each(shards: Sequence[Shard], function: Callable[..., T], arguments: tuple[Any, ...]) -> list[T]:
    return [function(shard, *arguments) for shard in shards]


def _group_total(
    shards: Sequence[Shard], function: Callable[..., np.ndarray], arguments: tuple[Any, ...]
) -> np.ndarray:
    return _added(function(shard, *arguments) for shard in shards)


def _added(parts: Iterator[np.ndarray]) -> np.ndarray:
    total = np.require(next(parts), requirements="W")
    for part in parts:
        total += part
    return total
