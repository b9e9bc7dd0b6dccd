"""The default `fit` against EBM on every public table. Each side's accuracy and time come from one model."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmarks.floors import loss, score, time_ratio
from benchmarks.harness import Bench, Result
from benchmarks.public import TABLES, Public


def measure(bench: Bench) -> Iterator[Result]:
    model = bench.scratch / "model.json"
    our_predictions, peer_predictions = bench.scratch / "predictions.csv", bench.scratch / "ebm.csv"
    gains = []
    for table in TABLES:
        if (files := table.split(bench)) is None:
            yield Result(table.name, f"{table.file} is not in the data folder")
            continue
        train, test = files
        ours = bench.binarsity("fit", train, *table.flags, "-o", model, repeats=3).seconds
        bench.binarsity("predict", model, test, "-o", our_predictions)
        roles = table.target, table.family, table.exposure, table.exclude
        peer = bench.job("fit_peers", "ebm", train, bench.threads, *roles, test, peer_predictions, peer=True)
        yield _accuracy(bench, table, test, our_predictions, peer_predictions)
        gain = peer / ours
        gains.append(gain)
        measured = f"{ours:.2f} s; EBM {peer:.1f} s: {gain:.1f} times faster"
        yield Result(f"{table.name}, time", measured, [time_ratio(ours, peer)])
    if gains:
        mean = statistics.geometric_mean(gains)
        yield Result(
            f"Time, geometric mean over {len(gains)} of {len(TABLES)} tables",
            f"{mean:.1f} times faster",
            [time_ratio(1, mean)],
        )


def _accuracy(bench: Bench, table: Public, test: Path, *predictions: Path) -> Result:
    name, ours, peer = bench.job("fit_score", test, table.target, table.family, *predictions)
    shown = ",.0f" if ours > 1000 else ".4f"
    measured = f"{ours:{shown}}; EBM {peer:{shown}}"
    return Result(
        f"{table.name}, test {name}", measured, [score(ours, name) if name == "AUC" else loss(ours, name)]
    )
