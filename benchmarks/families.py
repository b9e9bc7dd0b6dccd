"""Survival and many classes: accuracy on public tables, and speed beside adelie, the logistic fit and EBM."""

import json
from collections.abc import Iterator

from benchmarks.fitting import path_beside_adelie
from benchmarks.floors import loss, memory, score, time_ratio
from benchmarks.harness import Bench, Result
from benchmarks.public import synthetic

_SURVIVAL = (("rotterdam", "dtime", "pid,rtime,recur"), ("flchain", "futime", "chapter"))
"""Each table's time, and the columns left out."""


def measure(bench: Bench) -> Iterator[Result]:
    for name, time, excluded in _SURVIVAL:
        if found := _tested(bench, name, "--target", time, "--event", "death", "--exclude", excluded):
            concordance = found[0]["concordance"]
            yield Result(
                f"{name}, test concordance", f"{concordance:.4f}", [score(concordance, "concordance")]
            )
        else:
            yield Result(name, f"{name}.parquet is not in the data folder")
    table = synthetic(bench, 50_000, 20, "cox")
    yield from path_beside_adelie(
        bench, "Cox path, 50,000 x 20, 50 bins, to 1/1000", (table, "cox", 50, 0.001)
    )
    yield from _long_table(bench)
    yield from _classes(bench)


def _tested(
    bench: Bench, name: str, *flags: object, repeats: int = 1
) -> tuple[dict[str, float], float] | None:
    """The measures on the test rows, and the seconds of the whole `fit` command."""
    if (source := bench.find(f"{name}.parquet")) is None:
        return None
    (train, test), model = bench.job("fit_split", source, bench.scratch), bench.scratch / "model.json"
    seconds = bench.binarsity("fit", train, *flags, "-o", model, repeats=repeats).seconds
    return json.loads(bench.binarsity("evaluate", model, test, "--json").stdout)["measures"], seconds


def _long_table(bench: Bench) -> Iterator[Result]:
    cox, logistic = (
        bench.binarsity(
            "fit",
            synthetic(bench, 1_000_000, 30, family),
            "--target",
            "y",
            *flags,
            "-o",
            bench.scratch / "model.json",
            repeats=2,
        )
        for family, flags in (("cox", ["--event", "event"]), ("logistic", []))
    )
    yield Result(
        "Cox on 1,000,000 x 30, against the logistic fit",
        f"{cox.seconds:.1f} s and {cox.peak_mb:,.0f} MB: {cox.seconds / logistic.seconds:.2f} times its "
        f"time, and {cox.peak_mb / logistic.peak_mb:.2f} times its memory",
        [time_ratio(cox.seconds, logistic.seconds), memory(cox.peak_mb)],
    )


def _classes(bench: Bench) -> Iterator[Result]:
    plain = _tested(bench, "hpc", "--target", "class", repeats=3)
    if not (plain and (ruled := _tested(bench, "hpc", "--target", "class", "--depth", 3))):
        yield Result("hpc", "hpc.parquet is not in the data folder")
        return
    train, test = (bench.scratch / f"hpc-{side}.parquet" for side in ("train", "test"))
    (ebm, seconds), (trees, _) = (
        bench.job("classes_peers", who, train, test, "class", bench.threads, peer=True)
        for who in ("ebm", "lightgbm")
    )
    tested, gain = plain[0]["log_loss"], seconds / plain[1]
    yield Result("hpc, test log loss", f"{tested:.4f}; EBM {ebm:.4f}", [loss(tested)])
    measured = f"{plain[1]:.2f} s; EBM {seconds:.1f} s: {gain:.1f} times faster"
    yield Result("hpc, time", measured, [time_ratio(1, gain)])
    tested = ruled[0]["log_loss"]
    measured = f"{tested:.4f} in {ruled[1]:.1f} s; LightGBM {trees:.4f}"
    yield Result("hpc with `--depth 3`, test log loss", measured, [loss(tested)])
