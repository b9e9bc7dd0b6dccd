"""Whole commands on wide data: one-hot output beside pyarrow, and column selection beside pivoted QR."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Bench, Result

# A generated matrix, and our target for the default's Frobenius ratio.
_SPECTRA = (("decaying", 1.4326), ("flat", 1.1162))


def measure(bench: Bench) -> Iterator[Result]:
    bench.job("wide", "data", bench.scratch)
    yield from _one_hot(bench)
    if basehock := bench.find("BASEHOCK.mat"):
        yield _few_columns(bench, basehock)
    else:
        yield Result("`select-columns` on BASEHOCK", "not measured: BASEHOCK.mat is missing")
    for spectrum, limit in _SPECTRA:
        yield from _many_columns(bench, spectrum, limit)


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
            "at most twice as long, and under 742 MB",
            ratio <= 2 and ours.peak_mb < 742,
        )


def _few_columns(bench: Bench, path: Path) -> Result:
    """Start-up is the same command on a 3 x 3 matrix."""
    start_up = bench.binarsity("select-columns", bench.scratch / "wide-tiny.mat", "-k", 1, repeats=4).seconds
    ours = bench.binarsity("select-columns", path, "-k", 10, repeats=4).seconds - start_up
    peer = bench.job("wide", "qr", path)
    return Result(
        "`select-columns` less start-up on BASEHOCK, k = 10, against scipy's pivoted QR",
        f"{ours:.2f} s against {peer:.2f} s: {peer / ours:.1f} times faster",
        "8 times faster",
        peer >= 8 * ours,
    )


def _many_columns(bench: Bench, spectrum: str, limit: float) -> Iterator[Result]:
    work = f"k = 400 on 2,000 x 4,000 with a {spectrum} spectrum"
    path = bench.scratch / f"wide-{spectrum}.npy"
    peer = bench.binarsity("select-columns", path, "-k", 400, "--method", "pivoted-qr").seconds
    usage = bench.binarsity("select-columns", path, "-k", 400)
    ours = usage.seconds
    measured = f"{ours:.1f} s against {peer:.1f} s: {ours / peer:.1f} times as long"
    yield Result(
        f"Default, {work}, against `--method pivoted-qr`", measured, "at most twice as long", ours <= 2 * peer
    )
    ratio = bench.job("wide", "ratio", path, *usage.stdout.split())
    yield Result(f"Default's Frobenius ratio, {work}", f"{ratio:.4f}", f"at most {limit:.4f}", ratio <= limit)
