"""What a budget or a limit costs beside the same fit without it, as whole commands on one thread."""

from collections.abc import Iterator
from functools import cache

from benchmarks.floors import time_ratio
from benchmarks.harness import Bench, Result

_ROWS = (12_000, 36_000, 120_000)
_REPEATS = 3
_FEW_LEVELS, _MANY_LEVELS = 40, 2500
_CASES = (
    ("--max-steps 20", "", _FEW_LEVELS),
    ("--config configs/scorecard.toml", "", _FEW_LEVELS),
    ("--max-steps cv", "", _FEW_LEVELS),
    ("--depth 2 --min-share 0.05", "--depth 2", _FEW_LEVELS),
    ("--min-events 20", "", _MANY_LEVELS),
)
"""The flags, those of the plain fit, and the levels of the widest text column."""


def measure(bench: Bench) -> Iterator[Result]:
    @cache
    def table(rows: int, levels: int) -> str:
        return str(bench.job("cliffs", bench.scratch / f"mixed-{rows}-{levels}.csv", rows, levels))

    def cpu_seconds(rows: int, levels: int, flags: str) -> float:
        command = "fit", table(rows, levels), "--target", "y", "-o", bench.scratch / "model.json"
        return bench.binarsity(*command, *flags.split(), threads=1).cpu_seconds

    for rows in _ROWS:
        for flags, plain_flags, levels in _CASES:
            plain_runs, limited_runs = [], []
            for _ in range(_REPEATS):
                plain_runs.append(cpu_seconds(rows, levels, plain_flags))
                limited_runs.append(cpu_seconds(rows, levels, flags))
            plain, limited = min(plain_runs), min(limited_runs)
            plain_name = f"`{plain_flags}`" if plain_flags else "the default fit"
            yield Result(
                f"`{flags}`, logistic, {rows:,} x 14, {levels:,} levels",
                f"{limited:.1f} s of CPU; {plain_name} {plain:.1f} s: {limited / plain:.1f} times as long",
                [time_ratio(limited, plain)],
            )
