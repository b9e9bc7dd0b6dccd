"""The feed and the shards on Dask workers. Dask rebuilds lost shards from the tasks that made them."""

import ctypes
import functools
import itertools
import platform
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from typing import Any, TypeVar

from binarsity_cli.base.arrays import Indices
from binarsity_cli.base.errors import InputError
from binarsity_cli.model.solver.rows import Rows
from binarsity_cli.parallel.blas import one_blas_thread
from binarsity_cli.parallel.cluster import Client, results, watched
from binarsity_cli.parallel.sharding import even_bounds, shard_groups
from binarsity_cli.tables.columns import ColumnSpec
from binarsity_cli.tables.shards import slabs
from binarsity_cli.tables.table import Part, Table

T = TypeVar("T")

_RESULTS_PER_FETCH = 64
_SHARDS_PER_TASK = 32


def parquet_parts(table: Table) -> list[Part]:
    parts = table.parts()
    if parts is None:
        raise InputError(
            "--scheduler needs Parquet files that the workers can read.",
            "Convert the table to Parquet, or leave out --scheduler.",
            table.name,
        )
    return parts


class ClusterFeed:
    """Each task takes a run of groups of shards. Tasks are few, since each has a cost of its own."""

    def __init__(self, table: Table, bounds: Sequence[int], client: Client) -> None:
        parquet_parts(table)
        self.bounds, self.client, self._table = bounds, client, table
        self._slots = [
            worker for worker, threads in sorted(client.nthreads().items()) for _ in range(threads)
        ] or [None]
        n_shards, n_slots = len(bounds) - 1, len(self._slots)
        groups = shard_groups(n_shards)
        n_tasks = min(len(groups), n_slots * -(-n_shards // (n_slots * _SHARDS_PER_TASK)))
        self._runs = [
            groups[start:stop] for start, stop in itertools.pairwise(even_bounds(len(groups), n_tasks))
        ]

    def submit(self, function: Callable[..., Any], specs: Sequence[ColumnSpec], *arguments: Any) -> list[Any]:
        """For each run, a future of its groups' lists of results. Its worker is only a preference."""
        futures = []
        for run, worker in zip(self._runs, itertools.cycle(self._slots)):
            bounds = self.bounds[run[0].start : run[-1].stop + 1]
            part = self._table.part(bounds[0], bounds[-1])
            task = Call(_read_run, (part, specs, bounds, run, Call(function, arguments)))
            futures.append(
                self.client.submit(
                    Call.run, task, workers=worker, allow_other_workers=bool(worker), pure=False
                )
            )
        return futures

    def map(self, function: Callable[..., T], specs: Sequence[ColumnSpec], *arguments: Any) -> Iterator[T]:
        runs = gather(self.client, self.submit(function, specs, *arguments))
        return (result for run in runs for group in run for result in group)


class ClusterRows(Rows):
    def __init__(
        self, n_rows: int, widths: Indices, pool: Executor | None, client: Client, runs: Sequence[Any]
    ) -> None:
        super().__init__(n_rows, widths, pool)
        self._client, self._runs = client, runs

    def map_groups(self, function: Callable[..., T], *arguments: Any) -> Iterator[T]:
        """Calls the workers directly, which is far quicker than tasks. Tasks cover the runs that are lost."""
        client, call, keys = self._client, Call(function, arguments), [run.key for run in self._runs]
        replies = watched(client, lambda: client.run(_on_held_runs, keys, call, on_error="ignore"))
        done = {index: own for reply in replies.values() for index, own in reply.items()}
        if absent := [index for index in range(len(keys)) if index not in done]:
            # Under one name these tasks would look like roots, which Dask places far from their data.
            name = f"sums-{uuid.uuid4().hex}"
            runs, names = [self._runs[index] for index in absent], [(name, index) for index in absent]
            done |= zip(
                absent, gather(client, client.map(_on_groups, runs, key=names, call=call)), strict=True
            )
        return itertools.chain.from_iterable(done.pop(index) for index in range(len(keys)))


def gather(client: Client, futures: list[Any]) -> Iterator[Any]:
    """Results in order, a bounded number at a time."""
    while futures:
        yield from results(client, futures[:_RESULTS_PER_FETCH])
        del futures[:_RESULTS_PER_FETCH]


class Call:
    """A function and its arguments, in a wrapper that Dask does not search for futures."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self.function, self.arguments = function, arguments

    def run(self) -> Any:
        _reuse_freed_memory()
        return self.function(*self.arguments)


@functools.cache
def _reuse_freed_memory() -> None:
    """Dask has glibc give back every freed array, and the page faults then triple the time of a pass."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 << 20)
        ctypes.CDLL(None).mallopt(trim_threshold, 64 << 20)


async def _on_held_runs(keys: Sequence[Any], call: Call, dask_worker: Any) -> dict[int, list[Any]]:
    import asyncio

    def on_run(key: Any) -> Any:
        groups = dask_worker.data[key]
        return asyncio.get_running_loop().run_in_executor(dask_worker.executor, _on_groups, groups, call)

    held = {index: on_run(key) for index, key in enumerate(keys) if key in dask_worker.data}
    return dict(zip(held, await asyncio.gather(*held.values()), strict=True))


def _on_groups(groups: Sequence[object], call: Call) -> list[Any]:
    with one_blas_thread():
        return [call.function(group, *call.arguments) for group in groups]


def _read_run(
    part: Part, specs: Sequence[ColumnSpec], bounds: Sequence[int], run: Sequence[slice], call: Call
) -> list[list[Any]]:
    results = (
        call.function(slab, *call.arguments) for slab in slabs(part.batches(specs), bounds, run[0].start)
    )
    return [list(itertools.islice(results, group.stop - group.start)) for group in run]
