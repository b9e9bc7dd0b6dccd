"""Held-out accuracy of the default fit on the public tables."""

from collections.abc import Iterator

from benchmarks.harness import Bench, Result
from benchmarks.public import TABLES


def measure(bench: Bench) -> Iterator[Result]:
    model, predictions = bench.scratch / "model.json", bench.scratch / "predictions.csv"
    for table in TABLES.values():
        if (files := table.split(bench)) is None:
            yield Result(table.name, f"{table.file} is not in the data folder")
            continue
        bench.binarsity("fit", files[0], *table.flags, "-o", model)
        bench.binarsity("predict", model, files[1], "-o", predictions)
        name, value = bench.job("fit_score", files[1], predictions, table.target, table.family)
        shown = ",.0f" if value > 1000 else ".4f"
        limit = table.ebm - table.allowance if name == "AUC" else table.ebm * (1 + table.allowance)
        yield Result(
            f"{table.name}, test {name}",
            f"{value:{shown}}; EBM {table.ebm:,g}",
            f"at {'least' if name == 'AUC' else 'most'} {limit:{shown}}",
            value >= limit if name == "AUC" else value <= limit,
        )
