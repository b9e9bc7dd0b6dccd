"""The Runner on Dask workers. Dask rebuilds what a lost worker held from the tasks that made it."""

import asyncio
import ctypes
import functools
import itertools
import math
import pickle
import platform
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import cloudpickle

from binarsity_cli.parallel.blas import one_blas_thread
from binarsity_cli.parallel.cluster import Client, results, watched
from binarsity_cli.parallel.runner import Held, Items, Map, Runner
from binarsity_cli.parallel.sharding import even_slices, shard_groups
from binarsity_cli.parallel.versions import checked_task

T = TypeVar("T")

_HELD_PER_TASK = 32
_TASKS_AHEAD = 4
"""For each worker thread. Results wait on the workers until they are fetched, so they are kept few."""
_LARGE_WORK = 1 << 20


class ClusterRunner(Runner):
    """Work and items are sent pickled, so that Dask does not search them for futures."""

    is_remote = True

    def __init__(self, threads: int, client: Client) -> None:
        super().__init__(threads)
        self._client = client
        self._slots = sum(client.nthreads().values()) or 1

    def _spans(self, length: int, per_task: int, most: int) -> list[slice]:
        """Equally many for each worker thread, and few, since each task has a cost of its own."""
        count = min(most, self._slots * math.ceil(length / (self._slots * per_task)))
        return even_slices(most, count) if count else []

    def map(self, work: Callable[[Any], T], items: Items, per_task: int = 32) -> Iterator[T]:
        client, sent = self._client, cloudpickle.dumps(work)
        if len(sent) > _LARGE_WORK:
            with warnings.catch_warnings(action="ignore"):
                # Sent once, as a task: unlike scattered data, that survives the loss of a worker.
                sent = client.submit(bytes, sent, pure=False)
        pending: deque[Any] = deque()
        for span in self._spans(len(items), per_task, len(items)):
            pending.append(
                client.submit(checked_task(_on_items), sent, cloudpickle.dumps(items[span]), pure=False)
            )
            if len(pending) > _TASKS_AHEAD * self._slots:
                yield from results(client, [pending.popleft()])[0]
        while pending:
            yield from results(client, [pending.popleft()])[0]

    def hold(self, make: Callable[[Any], object], items: Items, advance: Callable[[float], None]) -> Held:
        """Each task makes whole groups, and names no worker.

        A task that prefers a lost worker is never given to one that joins later. Under names of their own
        the tasks are not queued as roots, but dealt out evenly at once.
        """
        advance(0.0)
        groups = shard_groups(len(items))
        shares = [groups[span] for span in self._spans(len(items), _HELD_PER_TASK, len(groups))]
        sent = [cloudpickle.dumps(items[share[0].start : share[-1].stop]) for share in shares]
        names = [(f"rows{uuid.uuid4().int}", 0) for _ in shares]
        makers = [cloudpickle.dumps(make)] * len(shares)
        return ClusterHeld(
            self._client, self._client.map(checked_task(_make_groups), makers, sent, shares, key=names)
        )


class ClusterHeld:
    def __init__(self, client: Client, futures: Sequence[Any]) -> None:
        self._client, self._futures = client, futures

    def map_groups(self, work: Callable[[Sequence[Any]], T], each: Map) -> Iterator[T]:
        """Calls the workers directly, which is far quicker than tasks. Tasks cover what is lost."""
        client, sent, keys = self._client, pickle.dumps(work), [future.key for future in self._futures]
        replies = watched(client, lambda: client.run(_on_held, keys, sent, on_error="ignore"))
        done = {index: sums for reply in replies.values() for index, sums in reply.items()}
        absent = [index for index in range(len(keys)) if index not in done]
        if absent:
            # Under one name these tasks would look like roots, which Dask places far from their data.
            name = f"sums-{uuid.uuid4().hex}"
            lost = [self._futures[index] for index in absent]
            tasks = client.map(checked_task(_apply), lost, key=[(name, index) for index in absent], work=sent)
            done.update(zip(absent, results(client, tasks), strict=True))
        return itertools.chain.from_iterable(done.pop(index) for index in range(len(keys)))


def _apply(items: Items, work: bytes) -> list[Any]:
    _reuse_freed_memory()
    with one_blas_thread():
        return list(map(pickle.loads(work), items))


def _on_items(work: bytes, items: bytes) -> list[Any]:
    return _apply(pickle.loads(items), work)


def _make_groups(make: bytes, items: bytes, groups: Sequence[slice]) -> list[list[Any]]:
    values = iter(_on_items(make, items))
    return [list(itertools.islice(values, group.stop - group.start)) for group in groups]


async def _on_held(keys: Sequence[Any], work: bytes, dask_worker: Any) -> dict[int, list[Any]]:
    def start(key: Any) -> Any:
        return asyncio.get_running_loop().run_in_executor(
            dask_worker.executor, _apply, dask_worker.data[key], work
        )

    held = {index: start(key) for index, key in enumerate(keys) if key in dask_worker.data}
    return dict(zip(held, await asyncio.gather(*held.values()), strict=True))


@functools.cache
def _reuse_freed_memory() -> None:
    """Dask has glibc give back every freed array, to be faulted in again by the next pass.

    On a million rows of ten columns, this saves a million page faults and about 2 seconds of a fit.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 << 20)
        ctypes.CDLL(None).mallopt(trim_threshold, 64 << 20)
