"""The training rows, wherever they are. A solver asks shards for sums, which are added in a fixed order.

So the result does not depend on how many threads or workers there are.
"""

import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from functools import cached_property, partial
from typing import Any, Self, TypeVar

import numpy as np

from binarsity_cli.base.arrays import Indices, Vector
from binarsity_cli.model.solver.shard import CodedBatch, Shard
from binarsity_cli.model.solver.speed import rows_per_rare_bin
from binarsity_cli.parallel.runner import Held, LocalHeld, Map

T = TypeVar("T")


class Rows:
    def __init__(self, shards: Held, n_rows: int, widths: Indices, on_threads: Map) -> None:
        """`widths` are the columns' numbers of bins, and `on_threads` is a `map` that may use threads."""
        self.shards, self.n_rows, self.widths, self.on_threads = shards, n_rows, widths, on_threads
        self._samples: dict[int, Shard] = {}
        self._lock = threading.Lock()
        self.cache: dict[object, np.ndarray] = {}
        """Sums that depend on no coefficient, for whoever needs them on every pass."""

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """Another process gets the shards, without the threads and the caches."""
        return Rows, (self.shards, self.n_rows, self.widths, map)

    def map(self, function: Callable[..., T], *arguments: Any) -> Iterator[T]:
        """`function(shard, *arguments)` for every shard, in order."""
        groups = self.shards.map_groups(partial(_each, function, arguments), self.on_threads)
        return itertools.chain.from_iterable(groups)

    def total(self, function: Callable[..., np.ndarray], *arguments: Any) -> np.ndarray:
        """The sum of `function(shard, *arguments)` over the shards."""
        return _added(self.shards.map_groups(partial(_group_total, function, arguments), self.on_threads))

    def unthreaded(self) -> Self:
        """The same rows, for callers that fill the threads themselves."""
        same = object.__new__(type(self))
        vars(same).update(vars(self), on_threads=map)  # It shares the caches, which a copy would lose.
        return same

    @cached_property
    def n_cases(self) -> float:
        return float(self.total(Shard.case_total, None)[0])

    @cached_property
    def weights_differ_from_cases(self) -> bool:
        return any(self.map(_weights_differ_from_cases))

    @cached_property
    def _rows_per_bin(self) -> Vector:
        return self.total(Shard.bin_counts, False)

    def sample(self, size: int) -> Shard:
        """About `size` rows, gathered once, whose Hessian stands in for the table's."""
        with self._lock:
            if size not in self._samples:
                share, least = size / self.n_rows, rows_per_rare_bin(size)
                batches = list(self.map(Shard.subsample, share, self._rows_per_bin, least))
                self._samples[size] = Shard(CodedBatch.join(batches), self.widths)
            return self._samples[size]


def local_rows(shards: Sequence[Shard], pool: Executor | None = None) -> Rows:
    n_rows = sum(shard.n_rows for shard in shards)
    return Rows(LocalHeld(shards), n_rows, shards[0].codes.widths, map if pool is None else pool.map)


def _weights_differ_from_cases(shard: Shard) -> bool:
    return not np.array_equal(shard.weights(None), shard.cases(None))


def _each(function: Callable[..., T], arguments: tuple[Any, ...], shards: Sequence[Shard]) -> list[T]:
    return [function(shard, *arguments) for shard in shards]


def _group_total(
    function: Callable[..., np.ndarray], arguments: tuple[Any, ...], shards: Sequence[Shard]
) -> np.ndarray:
    return _added(function(shard, *arguments) for shard in shards)


def _added(terms: Iterator[np.ndarray]) -> np.ndarray:
    total = np.require(next(terms), requirements="W")
    for term in terms:
        total += term
    return total
