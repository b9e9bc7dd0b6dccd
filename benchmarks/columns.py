"""Column selection: the quality of the subsets, speed beside scipy, DPPy and skmatter, and peak memory."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.floors import at_most, memory, rough, time_ratio
from benchmarks.harness import Bench, Result

_SIZES = {"BASEHOCK": (10, 50), "colon": (10,), "ORL": (10, 50), "Isolet": (10, 50)}
# Method, its median ratio on BASEHOCK in the result files of Belhadji, Bardenet and Chainais, and tolerance.
_PUBLISHED = (
    ("top-leverage", 1.061238, 1e-6),
    ("pivoted-qr", 1.053360, 1e-6),
    ("dpp", 1.0774, 0.01),
    ("volume", 1.1506, 0.01),
)
# Our work, and the peer's.
_RACES = (
    ("50 dpp draws with their ratios", "full SVD and DPPy"),
    ("50 dpp draws with their ratios", "truncated SVD and DPPy"),
    ("the default", "scipy's pivoted QR"),
    ("the default", "skmatter's CUR"),
    ("derandomized", "scipy.linalg.interpolative"),
)


def measure(bench: Bench) -> Iterator[Result]:
    yield from _quality(bench)
    if basehock := bench.find("BASEHOCK.mat"):
        yield from _published(bench, basehock)
        yield from _speed(bench, basehock)
    else:
        yield Result(
            "The published figure and the speed on BASEHOCK", "not measured: BASEHOCK.mat is missing"
        )
    yield _memory(bench, "sparse.npz", "Default on sparse 100,000 x 50,000, 5,000,000 entries, k = 20")
    tall = "Default on 5,000,000 x 200 from Parquet (float64 rounded to whole numbers), k = 20"
    yield _memory(bench, "tall.parquet", tall)


def _quality(bench: Bench) -> Iterator[Result]:
    for name, k in ((name, k) for name, sizes in _SIZES.items() for k in sizes):
        work = f"Default's Frobenius ratio on {name}, k = {k}"
        if path := bench.find(f"{name}.mat"):
            ratio = bench.job("columns_ours", "medians", path, bench.threads, k, "dpp-swap")["dpp-swap"]
            yield Result(work, f"{ratio:.4f}", [rough(ratio - 1, "excess")])
        else:
            yield Result(work, f"not measured: {name}.mat is missing")


def _published(bench: Bench, path: Path) -> Iterator[Result]:
    medians = bench.job("columns_ours", "medians", path, bench.threads, 10, *(row[0] for row in _PUBLISHED))
    for method, published, tolerance in _PUBLISHED:
        yield Result(
            f"Median ratio of `{method}` on BASEHOCK, k = 10",
            f"{medians[method]:.6f} (published {published})",
            [at_most(abs(medians[method] - published), tolerance, "difference")],
        )


def _speed(bench: Bench, path: Path) -> Iterator[Result]:
    ours = bench.job("columns_ours", "times", path, bench.threads, 10)
    has_peers = bench.peer_python.exists()
    peers = bench.job("columns_peers", path, 10, peer=True) if has_peers else {}
    for work, peer in _RACES:
        title = f"BASEHOCK, k = 10: {work}, against {peer}"
        if not has_peers:
            yield Result(title, f"{ours[work]:.3f} s; the peers are not installed")
            continue
        gain = peers[peer] / ours[work]
        measured = f"{ours[work]:.3f} s against {peers[peer]:.3f} s: {gain:.1f} times faster"
        yield Result(title, measured, [time_ratio(1, gain)])


def _memory(bench: Bench, name: str, work: str) -> Result:
    path = bench.scratch / f"columns-{name}"
    if not path.exists():
        bench.job("columns_data", path)
    usage = bench.binarsity("select-columns", path, "-k", 20)
    assert len(usage.stdout.splitlines()) == 20
    measured = f"{usage.peak_mb:,.0f} MB, {usage.seconds:.1f} s"
    return Result(work, measured, [memory(usage.peak_mb)])
