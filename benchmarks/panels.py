"""Panels: held-out R² beside pysensors and skmatter, the folds' estimate of it, and time and memory."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.floors import memory, score, time_ratio
from benchmarks.harness import Bench, Result

_SIZES = {"ORL": "5,10,20,30,40,50", "colon": "5,10,15,20,30,40"}
_SIZES |= dict.fromkeys(("Isolet", "BASEHOCK"), _SIZES["ORL"])


def measure(bench: Bench) -> Iterator[Result]:
    for name, sizes in _SIZES.items():
        if path := bench.find(f"{name}.mat"):
            bench.job("panels_ours", "split", path, bench.scratch, 0)
            k = int(sizes.split(",")[-1])
            yield from _accuracy(bench, name, k)
            one, curve = bench.job("panels_ours", "times", bench.scratch, sizes, bench.threads)
            yield Result(
                f"{name}: the curve at {sizes} with five folds, against one selection",
                f"{curve:.1f} s against {one:.2f} s: {curve / one:.1f} times as long",
                [time_ratio(curve, one)],
            )
            if name == "ORL":
                yield _other_splits(bench, path, k)
        else:
            yield Result(f"Panels on {name}", f"not measured: {name}.mat is missing")
    yield from _memory(bench)


def _accuracy(bench: Bench, name: str, k: int) -> Iterator[Result]:
    ours, report = _held_out(bench, k, "--folds", 5)
    peers = []
    for peer, python in (("pysensors", bench.tick_python), ("skmatter", bench.peer_python)):
        if python.exists():
            job = bench.run(python, "-m", "benchmarks.jobs.panels_peers", peer, bench.scratch, k)
            for setting, indices in json.loads(job.stdout.splitlines()[-1]).items():
                included = ",".join(f"x{index}" for index in indices)
                peers.append(f"{setting} {_held_out(bench, k, '--include', included)[0]:.3f}")
    yield Result(
        f"{name}, k = {k}: held-out R²",
        f"{ours:.3f}; {', '.join(peers) or 'the peers are not installed'}",
        [score(ours, "R²")],
    )
    estimate = report["curve"][0]["held_out_explained"]
    yield Result(
        f"{name}, k = {k}: the estimate of five folds",
        f"{estimate:.3f} against {ours:.3f}; {report['explained']:.3f} on the training rows",
    )


def _other_splits(bench: Bench, path: Path, k: int) -> Result:
    """With 120 test rows, the split itself moves the held-out R² by as much as the tolerance."""
    truths, gaps = [], []
    for seed in range(1, 6):
        bench.job("panels_ours", "split", path, bench.scratch, seed)
        truth, report = _held_out(bench, k, "--folds", 5)
        truths.append(truth)
        gaps.append(report["curve"][0]["held_out_explained"] - truth)
    return Result(
        f"{path.stem}, k = {k}: the estimate less the held-out R², on five other splits",
        f"{', '.join(f'{gap:+.3f}' for gap in gaps)}; that R² is {min(truths):.3f} to {max(truths):.3f}",
    )


def _held_out(bench: Bench, k: int, *flags: object) -> tuple[float, dict]:
    folder, rebuilt = bench.scratch / "panel", bench.scratch / "panel-rebuilt.parquet"
    bench.binarsity(
        "select-columns", bench.scratch / "panel-train.npy", "-k", k, "--center", "-o", folder, *flags
    )
    bench.binarsity("reconstruct", folder, bench.scratch / "panel-test.npy", "-o", rebuilt)
    return bench.job("panels_ours", "score", bench.scratch), json.loads((folder / "report.json").read_text())


def _memory(bench: Bench) -> Iterator[Result]:
    folder, chosen = bench.scratch / "panel", ",".join(f"x{index}" for index in range(20))
    bench.job("panels_ours", "generate", bench.scratch)
    bench.binarsity(
        "select-columns", bench.scratch / "panel-train.npy", "-k", 20, "--include", chosen, "-o", folder
    )
    for kind, suffix in (("Parquet", "parquet"), ("CSV", "csv")):
        rows, rebuilt = (Path(bench.scratch, f"panel-{name}.{suffix}") for name in ("rows", "rebuilt"))
        usage = bench.binarsity("reconstruct", folder, rows, "-o", rebuilt)
        rebuilt.unlink()
        yield Result(
            f"`reconstruct` on 1,000,000 rows of {kind}, 20 columns to 200",
            f"{usage.peak_mb:,.0f} MB",
            [memory(usage.peak_mb)],
        )
