"""`fit` and `predict` on large generated tables, on threads and on Dask workers."""

import statistics
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.floors import memory, rough, time_ratio
from benchmarks.harness import Bench, Result, Usage
from benchmarks.ordinary import against_steps
from benchmarks.public import synthetic

_ROUNDS = 3


def measure(bench: Bench) -> Iterator[Result]:
    small, medium, large = (synthetic(bench, rows, 30) for rows in (10**5, 10**6, 10**7))
    usages = [_fit(bench, table, repeats=repeats) for table, repeats in ((small, 3), (medium, 3), (large, 1))]
    for rows, smaller, usage in zip((10**6, 10**7), usages, usages[1:], strict=False):
        ratio = usage.seconds / smaller.seconds
        yield Result(
            f"Default `fit`, {rows:,} x 30",
            f"{usage.peak_mb:,.0f} MB; {usage.seconds:.1f} s, "
            f"{ratio:.1f} times the {smaller.seconds:.1f} s of {rows // 10:,} rows",
            [time_ratio(ratio, 1), memory(usage.peak_mb)],
        )
    ours, peer = (
        usages[1].seconds,
        bench.job("fit_peers", "lightgbm", medium, bench.threads, "y", "logistic", peer=True),
    )
    measured = f"{ours:.1f} s; LightGBM {peer:.1f} s: {ours / peer:.2f} times as long"
    yield Result(
        "Default `fit`, 1,000,000 x 30, against one LightGBM fit", measured, [time_ratio(ours, peer)]
    )
    for rows, table, usage, repeats in ((10**6, medium, usages[1], 3), (10**7, large, usages[2], 1)):
        flags = "--target", "y", "--shape", "steps", "-o", bench.scratch / "steps.json"
        steps = bench.binarsity("fit", table, *flags, repeats=repeats)
        yield against_steps(f"Default `fit`, {rows:,} x 30", usage, steps)
    yield _predict(bench, large)
    yield from parallel_gains(bench)


def _fit(
    bench: Bench, table: Path, threads: int | None = None, repeats: int = 1, name: str = "model"
) -> Usage:
    model = bench.scratch / f"{name}.json"
    return bench.binarsity("fit", table, "--target", "y", "-o", model, threads=threads, repeats=repeats)


def _predict(bench: Bench, table: Path) -> Result:
    model = bench.scratch / "model.json"
    ours = bench.binarsity("predict", model, table, "-o", bench.scratch / "predictions.parquet", repeats=2)
    read = min(
        bench.run(sys.executable, "-m", "benchmarks.jobs.scale_read", table, model).seconds for _ in range(2)
    )
    return Result(
        "`predict`, 10,000,000 x 30, Parquet to Parquet",
        f"{ours.peak_mb:,.0f} MB; {ours.seconds:.1f} s, "
        f"{ours.seconds / read:.1f} times a streamed read's {read:.1f} s",
        [time_ratio(ours.seconds, read), memory(ours.peak_mb)],
    )


def parallel_gains(bench: Bench) -> Iterator[Result]:
    table = synthetic(bench, 10**7, 30, parts=8)
    # The settings take turns, so that a drift in the machine's speed meets them all alike.
    with ThreadPoolExecutor(2) as pool:
        rounds = [
            (
                _fit(bench, table, 1).seconds,
                _fit(bench, table, 2).seconds,
                max(pool.map(lambda name: _fit(bench, table, 1, name=name).seconds, "ab")),
            )
            for _ in range(_ROUNDS)
        ]
    alone, threaded, side_by_side = map(statistics.median, zip(*rounds, strict=True))
    ideal = 2 * alone / side_by_side
    yield Result("Two independent one-thread fits of 10,000,000 x 30 at once", f"gain {ideal:.2f}")

    def gain(work: str, one: float, two: float) -> Result:
        measured = f"{one:.1f} s to {two:.1f} s: gain {one / two:.2f}, {one / two / ideal:.0%} of that"
        return Result(work, measured, [time_ratio(two, one / ideal)])

    yield gain("Two threads against one", alone, threaded)
    workers = bench.job("scale_workers", table, bench.scratch / "model.json", _ROUNDS)
    yield gain("Two workers against one", *workers["seconds"])
    yield Result(
        "Traffic with two workers",
        f"{workers['step_bytes'] / 1e3:,.0f} kB for each of {workers['steps']} solver passes; "
        f"{workers['bytes'] / 1e6:,.0f} MB in all",
        [rough(workers["bytes"] / 1e6, "MB")],
    )
