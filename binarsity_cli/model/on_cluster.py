"""The feed and the shards on Dask workers. Dask rebuilds lost shards from the tasks that made them."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from binarsity_cli.arrays import Indices
from binarsity_cli.cluster import Client
from binarsity_cli.errors import InputError
from binarsity_cli.glm.rows import Rows
from binarsity_cli.model.feed import Slab
from binarsity_cli.tables.columns import ColumnSpec
from binarsity_cli.tables.table import Part, Table

T = TypeVar("T")

_RESULTS_PER_FETCH = 64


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
    def __init__(self, table: Table, bounds: Sequence[int], client: Client) -> None:
        parquet_parts(table)
        self.bounds, self.client = bounds, client
        self._parts = [table.part(*ends) for ends in itertools.pairwise(bounds)]

    def submit(self, function: Callable[..., Any], specs: Sequence[ColumnSpec], *arguments: Any) -> list[Any]:
        """One future for each shard. Shards are dealt to the workers in turn, as a preference only."""
        workers = itertools.cycle(sorted(self.client.nthreads()) or [None])
        return [
            self.client.submit(
                Call.run,
                Call(_read_and_apply, (index, part, specs, Call(function, arguments))),
                workers=worker,
                allow_other_workers=worker is not None,
                pure=False,
            )
            for (index, part), worker in zip(enumerate(self._parts), workers, strict=False)
        ]

    def map(self, function: Callable[..., T], specs: Sequence[ColumnSpec], *arguments: Any) -> Iterator[T]:
        return gather(self.client, self.submit(function, specs, *arguments))


class ClusterRows(Rows):
    def __init__(self, n_rows: int, widths: Indices, client: Client, shards: Sequence[Any]) -> None:
        super().__init__(n_rows, widths)
        self._client, self._shards = client, shards

    def map(self, function: Callable[..., T], *arguments: Any) -> Iterator[T]:
        futures = self._client.map(_apply, self._shards, call=Call(function, arguments), pure=False)
        return gather(self._client, futures)


def gather(client: Client, futures: list[Any]) -> Iterator[Any]:
    """Results in order, a bounded number at a time."""
    while futures:
        yield from client.gather(futures[:_RESULTS_PER_FETCH])
        del futures[:_RESULTS_PER_FETCH]


class Call:
    """A function and its arguments, in a wrapper that Dask does not search for futures."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self.function, self.arguments = function, arguments

    def run(self) -> Any:
        return self.function(*self.arguments)


def _apply(shard: object, call: Call) -> Any:
    return call.function(shard, *call.arguments)


def _read_and_apply(index: int, part: Part, specs: Sequence[ColumnSpec], call: Call) -> Any:
    return _apply(Slab(index, [(batch, slice(0, batch.n_rows)) for batch in part.batches(specs)]), call)
