"""Independent jobs, here or on Dask, with the same result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from binarsity_cli.base.notices import Progress, ignore
from binarsity_cli.parallel.choice import runner_for
from binarsity_cli.parallel.cluster import Client

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_PROGRESS_STEPS = 8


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
        with runner_for(self.threads if heavy else 1, self.client) as runner:
            for outcome in runner.map(work, items, per_task=max(1, len(items) // _PROGRESS_STEPS)):
                outcomes.append(outcome)
                self.advance(stage, len(outcomes) / len(items))
        return outcomes
