"""Scoring one record through the Python interface, as a service does, beside LightGBM."""

from collections.abc import Iterator

from benchmarks.floors import time_ratio
from benchmarks.harness import Bench, Result

_MODELS = {
    "a scorecard": ("--config", "configs/scorecard.toml"),
    "the default fit": (),
    "rules": ("--depth", 2),
}


def measure(bench: Bench) -> Iterator[Result]:
    table, model = bench.find("hmeq.csv"), bench.scratch / "model.json"
    if table is None:
        yield Result("One record of hmeq", "hmeq.csv is absent")
        return
    peer = bench.job("record", "lightgbm", table, "BAD", peer=True)
    for name, flags in _MODELS.items():
        bench.binarsity("fit", table, "--target", "BAD", *flags, "-o", model)
        alone, with_points = bench.job("record", "ours", table, model)
        measured = (
            f"{with_points:.2f} ms, or {alone:.2f} ms for the prediction alone; "
            f"LightGBM's prediction {peer:.2f} ms: {with_points / peer:.2f} times as long"
        )
        yield Result(f"Points and three reasons from {name}", measured, [time_ratio(with_points, peer)])
