"""Reading text tables, beside pyarrow alone."""

from collections.abc import Iterator

from benchmarks.floors import time_ratio
from benchmarks.harness import Bench, Result

REPEATS = 5


def measure(bench: Bench) -> Iterator[Result]:
    for content, described in (("floats", "decimals"), ("mixed", "decimals, integers and text")):
        ours, theirs = _seconds(bench, content, 1_000_000, 30, ("ours", "pyarrow"))
        yield Result(
            f"Read a clean 1,000,000 x 30 CSV of {described}",
            f"{ours:.2f} s; pyarrow alone {theirs:.2f} s; {ours / theirs:.2f} times",
            [time_ratio(ours, theirs)],
        )
    (narrow,), (wide,) = (_seconds(bench, "floats", 50, width, ("ours",)) for width in (5_000, 50_000))
    yield Result(
        "Read 50 x 50,000 against 50 x 5,000",
        f"{wide:.2f} s; {narrow:.2f} s; {wide / narrow:.1f} times",
        [time_ratio(wide, narrow)],
    )


def _seconds(
    bench: Bench, content: str, n_rows: int, n_columns: int, readers: tuple[str, ...]
) -> list[float]:
    """Each reader's best time. They take turns, each in a fresh process."""
    path = bench.scratch / f"reading-{content}-{n_rows}x{n_columns}.csv"
    if not path.exists():
        bench.job("read_csv", "write", path, content, n_rows, n_columns)
    rounds = [[bench.job("read_csv", reader, path) for reader in readers] for _ in range(REPEATS)]
    assert all(run["rows"] == n_rows for runs in rounds for run in runs)
    return [min(run["seconds"] for run in runs) for runs in zip(*rounds, strict=True)]
