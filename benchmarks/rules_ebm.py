"""`fit --depth 2` against EBM with pairs on every public table. EBM takes nearly all of the suite's time."""

from collections.abc import Iterator

from benchmarks.floors import time_ratio
from benchmarks.harness import Bench, Result
from benchmarks.held_out import absent, shown, split_tables
from benchmarks.public import TABLES
from benchmarks.rules import peer_fit


def measure(bench: Bench) -> Iterator[Result]:
    names = [table.name for table in TABLES]
    splits = split_tables(bench, names)
    yield from absent(names, splits)
    for name, split in splits.items():
        ours = split.fit("--depth", 2, repeats=2)
        score, seconds = peer_fit(split, "ebm-pairs")
        yield Result(
            f"{name}, `--depth 2`, test {split.measure}",
            f"{shown(ours.score)}; EBM with pairs {shown(score)}",
        )
        yield Result(
            f"{name}, `--depth 2`, time",
            f"{ours.seconds:.2f} s; EBM {seconds:.1f} s: {seconds / ours.seconds:.1f} times faster",
            [time_ratio(ours.seconds, seconds)],
        )
