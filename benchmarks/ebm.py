"""The whole default `fit` command against default EBM without interactions."""

import statistics
from collections.abc import Iterator

from benchmarks.harness import Bench, Result
from benchmarks.public import TABLES, Public, synthetic

_FACTOR = 10


def measure(bench: Bench) -> Iterator[Result]:
    generated = Public("50,000 x 20", "y", "logistic", 0, 0)
    ratios = {}
    for table in (TABLES["adult"], TABLES["hmeq"], TABLES["housing"], generated, TABLES["bemtpl97"]):
        files = (synthetic(bench, 50_000, 20),) if table is generated else table.split(bench)
        if files is None:
            yield Result(table.name, f"{table.file} is not in the data folder")
            continue
        ours = bench.binarsity(
            "fit", files[0], *table.flags, "-o", bench.scratch / "model.json", repeats=3
        ).seconds
        roles = table.target, table.family, table.exposure, table.exclude
        peer = bench.job("fit_peers", "ebm", files[0], bench.threads, *roles, peer=True)
        measured = f"{ours:.2f} s; EBM {peer:.1f} s: {peer / ours:.0f} times faster"
        if table.family == "poisson":
            yield Result(
                f"{table.name}, Poisson", measured, f"{_FACTOR} times faster", peer / ours >= _FACTOR
            )
            continue
        ratios[table.name] = peer / ours
        yield Result(table.name, measured)
        if table is generated:
            mean = statistics.geometric_mean(ratios.values())
            met = mean >= _FACTOR if len(ratios) == 4 else None
            yield Result(
                "Geometric mean of the rows above", f"{mean:.0f} times faster", f"{_FACTOR} times faster", met
            )
