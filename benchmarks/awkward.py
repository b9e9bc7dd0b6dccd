"""A seeded loop over random flags, families and small awkward tables, which looks for crashes and cliffs."""

import statistics
from collections.abc import Iterator
from typing import Any

from benchmarks.floors import at_most, time_ratio
from benchmarks.harness import Bench, Result

_FITS = 280
_SLOW = 5
"""Times the median."""


def measure(bench: Bench) -> Iterator[Result]:
    attempts = bench.job("awkward", 0, _FITS)
    fits = [attempt for attempt in attempts if attempt["outcome"] != "refused"]
    for work, outcome in (("Crashes", "crashed"), ("Failures to converge", "not converged")):
        failed = [fit for fit in fits if fit["outcome"].startswith(outcome)]
        yield Result(
            work, f"{len(failed)} in {len(fits)} fits{_seeds(failed)}", [at_most(len(failed), 0, "number")]
        )
    median = statistics.median(fit["seconds"] for fit in fits)
    slow = [fit for fit in fits if fit["seconds"] > _SLOW * median]
    worst = max(fit["seconds"] for fit in fits) / median
    yield Result(
        f"Fits over {_SLOW} times the median",
        f"{len(slow)}{_seeds(slow)}; the slowest takes {worst:.1f} times {median:.2f} s",
        [time_ratio(worst, 1)],
    )


def _seeds(fits: list[dict[str, Any]]) -> str:
    return f" (seeds {', '.join(str(fit['seed']) for fit in fits)})" if fits else ""
