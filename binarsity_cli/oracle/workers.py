"""Independent pieces of work, here or on Dask, with the same result."""

import itertools
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from binarsity_cli.base.notices import Progress, ignore
from binarsity_cli.parallel.blas import one_blas_thread
from binarsity_cli.parallel.cluster import Client, results
from binarsity_cli.parallel.threads import ordered_map

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_TASKS_PER_WORKER = 4


def spawned_seeds(seed: int, stream: Sequence[int], count: int) -> list[np.random.SeedSequence]:
    """Replicate i of a stream has the same seed however many others there are, and wherever it runs."""
    return np.random.SeedSequence(seed, spawn_key=stream).spawn(count)


@dataclass(frozen=True)
class Workers:
    threads: int = 1
    client: Client | None = None
    advance: Progress = ignore

    def map(
        self, stage: str, work: Callable[[Item], Outcome], items: Sequence[Item], *, heavy: bool = False
    ) -> list[Outcome]:
        """`work` is pickled for Dask. Only `heavy` work, which is mostly numpy's, gains from threads."""
        outcomes: list[Outcome] = []
        with one_blas_thread():
            if self.client is None:
                stream = ordered_map(work, iter(items), self.threads if heavy else 1)
            else:
                stream = _on_cluster(self.client, work, items)
            for outcome in stream:
                outcomes.append(outcome)
                self.advance(stage, len(outcomes) / len(items))
        return outcomes


def _on_cluster(client: Client, work: Callable[[Item], Outcome], items: Sequence[Item]) -> Iterator[Outcome]:
    tasks = min(len(items), _TASKS_PER_WORKER * max(1, sum(client.nthreads().values())))
    edges = np.linspace(0, len(items), tasks + 1, dtype=int)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # Sent once, as a task: unlike scattered data, that survives the loss of a worker.
        shared = client.submit(partial(partial, work), pure=False)
        futures = [client.submit(_run, shared, items[a:b], pure=False) for a, b in itertools.pairwise(edges)]
    for future in futures:
        yield from results(client, [future])[0]


def _run(work: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
    with one_blas_thread():
        return [work(item) for item in items]
