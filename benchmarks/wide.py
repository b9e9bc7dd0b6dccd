"""Whole commands on wide data: one-hot output beside pyarrow, and column selection beside pivoted QR."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.floors import memory, rough, time_ratio
from benchmarks.harness import Bench, Result


def measure(bench: Bench) -> Iterator[Result]:
    bench.job("wide", "data", bench.scratch)
    yield from _one_hot(bench)
    if basehock := bench.find("BASEHOCK.mat"):
        yield _few_columns(bench, basehock)
    else:
        yield Result("`select-columns` on BASEHOCK", "not measured: BASEHOCK.mat is missing")
    for spectrum in ("decaying", "flat"):
        yield from _many_columns(bench, spectrum)


def _one_hot(bench: Bench) -> Iterator[Result]:
    """Our time includes start-up, reading and binning. pyarrow's covers writing a table that it holds."""
    source, table = bench.scratch / "wide.csv", bench.scratch / "wide-onehot.parquet"
    for name, output in (("Parquet", table), ("CSV", table.with_suffix(".csv"))):
        ours = bench.binarsity("binarize", source, "-o", output)
        copy = output.with_stem("wide-copy")
        peer = bench.job("wide", "write", table, copy)
        copy.unlink()
        ratio = ours.seconds / peer
        yield Result(
            f"`binarize` on 5,000 x 300, one-hot, to {name}, against pyarrow writing that table",
            f"{ours.seconds:.1f} s against {peer:.1f} s: {ratio:.2f} times as long; {ours.peak_mb:,.0f} MB",
            [time_ratio(ours.seconds, peer), memory(ours.peak_mb)],
        )


def _few_columns(bench: Bench, path: Path) -> Result:
    """Start-up is the same command on a 3 x 3 matrix."""
    start_up = bench.binarsity("select-columns", bench.scratch / "wide-tiny.mat", "-k", 1, repeats=4).seconds
    ours = bench.binarsity("select-columns", path, "-k", 10, repeats=4).seconds - start_up
    peer = bench.job("wide", "qr", path)
    return Result(
        "`select-columns` less start-up on BASEHOCK, k = 10, against scipy's pivoted QR",
        f"{ours:.2f} s against {peer:.2f} s: {peer / ours:.1f} times faster",
        [time_ratio(ours, peer)],
    )


def _many_columns(bench: Bench, spectrum: str) -> Iterator[Result]:
    work = f"k = 400 on 2,000 x 4,000 with a {spectrum} spectrum"
    path = bench.scratch / f"wide-{spectrum}.npy"
    peer = bench.binarsity("select-columns", path, "-k", 400, "--method", "pivoted-qr").seconds
    usage = bench.binarsity("select-columns", path, "-k", 400)
    ours = usage.seconds
    measured = f"{ours:.1f} s against {peer:.1f} s: {ours / peer:.1f} times as long"
    yield Result(f"Default, {work}, against `--method pivoted-qr`", measured, [time_ratio(ours, peer)])
    ratio = bench.job("wide", "ratio", path, *usage.stdout.split())
    yield Result(f"Default's Frobenius ratio, {work}", f"{ratio:.4f}", [rough(ratio - 1, "excess")])
