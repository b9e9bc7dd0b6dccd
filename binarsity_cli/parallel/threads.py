"""How many threads to use, and work spread over them."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_CAPS = ("SLURM_CPUS_PER_TASK", "OMP_NUM_THREADS")


def default_threads() -> int:
    """The processors that affinity and container quotas allow, capped by Slurm's and OpenMP's variables."""
    from loky import cpu_count

    caps = (os.environ.get(name, "").split(",")[0].strip() for name in _CAPS)
    return min([cpu_count(), *(int(cap) for cap in caps if cap.isdecimal() and int(cap) > 0)])


def ordered_map(work: Callable[[Item], Outcome], items: Iterator[Item], threads: int) -> Iterator[Outcome]:
    """Like `map`, on threads, taking only a few items ahead of the caller."""
    first = list(islice(items, 2 if threads > 1 else 0))
    if len(first) < 2:
        yield from map(work, chain(first, items))
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(threads) as pool:
        pending = deque(pool.submit(work, first.pop(0)) for _ in range(2))
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
