"""The default fit on tables of everyday size beside LightGBM, and on a text column with very many levels."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.floors import loss, memory, time_ratio
from benchmarks.harness import Bench, Result, Usage

_SHAPES = ((6000, 25), (40_000, 24), (4000, 250))
_FEW_LEVELS, _MANY_LEVELS = 8000, 50_000
_REPEATS = 4


def measure(bench: Bench) -> Iterator[Result]:
    tiny = _smooth(bench, 20, 8, "gaussian")
    for family, name in (("gaussian", "Least squares"), ("logistic", "Logistic")):
        for rows, columns in _SHAPES:
            work, table = f"{name}, {rows:,} x {columns}", _smooth(bench, rows, columns, family)
            yield from _beside_lightgbm(bench, work, table, family, tiny)
    yield from _levels(bench)


def _smooth(bench: Bench, rows: int, columns: int, family: str) -> Path:
    path = bench.scratch / f"smooth-{family}-{rows}x{columns}.parquet"
    return Path(bench.job("ordinary", "smooth", path, rows, columns, family))


def _fit(bench: Bench, table: Path, *flags: object) -> Usage:
    return bench.binarsity("fit", table, "--target", "y", *flags, "-o", bench.scratch / "model.json")


def _beside_lightgbm(bench: Bench, work: str, table: Path, family: str, tiny: Path) -> Iterator[Result]:
    """Start-up is the same command on 20 rows, at a given lambda. They all take turns."""
    start_ups, fits, steps, peers = [], [], [], []
    for _ in range(_REPEATS):
        start_ups.append(_fit(bench, tiny, "--lambda", 10).seconds)
        fits.append(_fit(bench, table))
        steps.append(_fit(bench, table, "--shape", "steps"))
        peers.append(bench.job("fit_peers", "lightgbm", table, bench.threads, "y", family, peer=True))
    ours, peer = min(fit.seconds for fit in fits) - min(start_ups), min(peers)
    measured = f"{ours:.2f} s; LightGBM {peer:.2f} s: {ours / peer:.1f} times as long"
    yield Result(f"{work}, time", measured, [time_ratio(ours, peer)])
    yield against_steps(work, *(min(runs, key=lambda run: run.seconds) for runs in (fits, steps)))
    five, twenty = max(fit.peak_mb for fit in fits), _fit(bench, table, "--folds", 20).peak_mb
    yield Result(
        f"{work}, memory",
        f"{five:,.0f} MB; {twenty:,.0f} MB with 20 folds",
        [memory(max(five, twenty))],
    )


def against_steps(work: str, default: Usage, steps: Usage) -> Result:
    """As whole commands."""
    time, space = default.seconds / steps.seconds, default.peak_mb / steps.peak_mb
    measured = f"{time:.2f} times its {steps.seconds:.1f} s, and {space:.2f} times its memory"
    return Result(f"{work}, against `--shape steps`", measured, [time_ratio(time, 1)])


def _levels(bench: Bench) -> Iterator[Result]:
    seconds, predictions = [], bench.scratch / "predictions.parquet"
    for count in (_FEW_LEVELS, _MANY_LEVELS):
        train, test = bench.job("ordinary", "levels", bench.scratch / f"levels-{count}.parquet", count)
        usage = _fit(bench, train)
        seconds.append(usage.seconds)
        bench.binarsity("predict", bench.scratch / "model.json", test, "-o", predictions)
        ours, shrunk = bench.job("ordinary", "score", test, predictions, train)
        measured = f"{ours:.4f}; shrunk means {shrunk:.4f}: {ours / shrunk - 1:.1%} more"
        yield Result(f"{count:,} levels, test RMSE", measured, [loss(ours, "RMSE")])
        measured = f"{usage.seconds:.1f} s; {usage.peak_mb:,.0f} MB"
        yield Result(f"{count:,} levels, the whole command", measured, [memory(usage.peak_mb)])
    ratio, levels = seconds[1] / seconds[0], _MANY_LEVELS / _FEW_LEVELS
    yield Result(f"{levels} times the levels", f"{ratio:.1f} times as long", [time_ratio(ratio, 1)])
