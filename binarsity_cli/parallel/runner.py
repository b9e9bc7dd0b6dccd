"""Work on this machine's threads or on Dask workers, with the same results in the same order."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any, Protocol, Self, TypeVar

from binarsity_cli.parallel.blas import one_blas_thread
from binarsity_cli.parallel.sharding import shard_groups
from binarsity_cli.parallel.threads import ordered_map

T = TypeVar("T")
Map = Callable[..., Iterator[Any]]
"""`map`, or a thread pool's."""

_MOST_IN_HAND = 8
"""An item may hold a shard's raw cells, and more threads would outrun the reader."""


class Items(Protocol):
    """A list, or anything else whose slices can be sent to a worker and iterated there."""

    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Any]: ...
    def __getitem__(self, span: slice, /) -> "Items": ...


class Held(Protocol):
    """Values that stay where they were made, in the groups of `shard_groups`."""

    def map_groups(self, work: Callable[[Sequence[Any]], T], each: Map) -> Iterator[T]:
        """`work(group)` for every group, in order. `each` spreads what is done on this machine."""


class LocalHeld:
    def __init__(self, values: Sequence[Any]) -> None:
        self._groups = [values[group] for group in shard_groups(len(values))]

    def map_groups(self, work: Callable[[Sequence[Any]], T], each: Map) -> Iterator[T]:
        return (each if len(self._groups) > 1 else map)(work, self._groups)


class Runner(ExitStack):
    """This machine's threads. Use it in a `with` block, in which BLAS keeps to one thread."""

    is_remote = False

    def __init__(self, threads: int) -> None:
        super().__init__()
        self.threads = threads
        self.each: Map = map
        """Always on this machine."""

    def __enter__(self) -> Self:
        self.enter_context(one_blas_thread())
        if self.threads > 1:
            pool = ThreadPoolExecutor(self.threads)
            self.callback(pool.shutdown, cancel_futures=True)
            self.each = pool.map
        return self

    def map(self, work: Callable[[Any], T], items: Items, per_task: int = 32) -> Iterator[T]:
        """`work(item)` for every item, in order. On Dask, a task takes at most `per_task` of them."""
        return ordered_map(work, iter(items), min(self.threads, _MOST_IN_HAND))

    def hold(self, make: Callable[[Any], object], items: Items, advance: Callable[[float], None]) -> Held:
        """Keep `make(item)` for every item. `advance` is told the share that is done."""
        values = []
        for value in self.map(make, items):
            values.append(value)
            advance(len(values) / len(items))
        return LocalHeld(values)
