"""Survival and many classes: accuracy on public tables, and speed beside adelie, the logistic fit and EBM."""

import json
from collections.abc import Iterator

from benchmarks.fitting import path_beside_adelie
from benchmarks.harness import Bench, Result
from benchmarks.public import synthetic

_SURVIVAL = (("rotterdam", "dtime", "pid,rtime,recur", 0.695), ("flchain", "futime", "chapter", 0.800))
"""Each table's time, the columns left out, and our target for the test concordance."""


def measure(bench: Bench) -> Iterator[Result]:
    for name, time, excluded, least in _SURVIVAL:
        if found := _tested(bench, name, "--target", time, "--event", "death", "--exclude", excluded):
            concordance = found[0]["concordance"]
            yield Result(
                f"{name}, test concordance",
                f"{concordance:.4f}",
                f"at least {least:.3f}",
                concordance >= least,
            )
        else:
            yield Result(name, f"{name}.parquet is not in the data folder")
    table = synthetic(bench, 50_000, 20, "cox")
    yield from path_beside_adelie(
        bench, "Cox path, 50,000 x 20, 50 bins, to 1/1000", (table, "cox", 50, 0.001), 5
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
    for what, ours, other, unit in (
        ("time", cox.seconds, logistic.seconds, "{:.1f} s"),
        ("memory", cox.peak_mb, logistic.peak_mb, "{:,.0f} MB"),
    ):
        measured = f"{unit.format(ours)}; logistic {unit.format(other)}: {ours / other:.2f} times"
        yield Result(f"Cox on 1,000,000 x 30, {what}", measured, "at most 2 times", ours <= 2 * other)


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
    loss, gain = plain[0]["log_loss"], seconds / plain[1]
    yield Result("hpc, test log loss", f"{loss:.4f}; EBM {ebm:.4f}", "at most 0.575", loss <= 0.575)
    yield Result(
        "hpc, time",
        f"{plain[1]:.2f} s; EBM {seconds:.1f} s: {gain:.1f} times faster",
        "5 times faster",
        gain >= 5,
    )
    loss = ruled[0]["log_loss"]
    measured = f"{loss:.4f} in {ruled[1]:.1f} s; LightGBM {trees:.4f}"
    yield Result("hpc with `--depth 3`, test log loss", measured, "at most 0.52", loss <= 0.52)
