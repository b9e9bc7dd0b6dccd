"""Panels for a target, under a budget and over time, on held-out rows."""

import json
import statistics
from collections.abc import Iterator

from benchmarks.floors import loss, score
from benchmarks.harness import Bench, Result

SPLITS = 10
WAVELENGTHS = 5
BUDGETS = (50, 150)


def measure(bench: Bench) -> Iterator[Result]:
    folder = bench.scratch / "aims"
    folder.mkdir(exist_ok=True)
    peers = bench.job("aims_peers", "meats", folder, peer=True)
    ours, stated = bench.job("aims_ours", "meats", folder)
    mean = statistics.fmean
    beside = [
        f"{peer} {mean(errors):.2f}, higher on {sum(a < b for a, b in zip(ours, errors, strict=True))}"
        for peer, errors in peers.items()
    ]
    yield Result(
        f"meats, {WAVELENGTHS} wavelengths for `fat`: held-out RMSE, mean of {SPLITS} splits",
        f"{mean(ours):.2f}, where the panels state {mean(stated):.2f}; {'; '.join(beside)}",
        [loss(mean(ours), "RMSE")],
    )
    for name in ("ORL", "Isolet"):
        yield from _budgets(bench, name)
    by_time, at_random = bench.job("aims_ours", "chicago", folder)
    yield Result(
        "Chicago: cells of later rows within 1.96 stated errors, with `--time`",
        f"{mean(by_time):.1%}, from {min(by_time):.1%} to {max(by_time):.1%}; "
        f"with random folds {mean(at_random):.1%}",
        [score(mean(by_time), "covered")],
    )


def _budgets(bench: Bench, name: str) -> Iterator[Result]:
    path, folder = bench.find(f"{name}.mat"), bench.scratch / "aims"
    if path is None or not bench.tick_python.exists():
        yield Result(f"Budgets on {name}", f"not measured: {name}.mat or pysensors is missing")
        return
    bench.job("panels_ours", "split", path, folder, 0)
    peer = bench.run(bench.tick_python, "-m", "benchmarks.jobs.aims_peers", "sensors", folder)
    (folder / "sensors.json").write_text(json.dumps(json.loads(peer.stdout.splitlines()[-1])))
    for budget, (ours, size, theirs, their_size) in zip(
        BUDGETS, bench.job("aims_ours", "budgets", folder), strict=True
    ):
        yield Result(
            f"{name}, a budget of {budget}: held-out RMSE",
            f"{ours:.4g} with {size} columns; pysensors {theirs:.4g} with {their_size}",
            [loss(ours, "RMSE")],
        )
