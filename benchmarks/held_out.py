"""Models fitted to a public table's training rows, and judged on its test rows."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.floors import Figure, loss, score
from benchmarks.harness import Bench, Result
from benchmarks.public import TABLES, Public


@dataclass(frozen=True)
class Fit:
    score: float
    seconds: float
    model: dict[str, Any]
    predictions: Path
    """Overwritten by the next fit."""

    @property
    def steps(self) -> int:
        return self.model["fit"]["binarsity"]


@dataclass(frozen=True)
class Split:
    bench: Bench
    table: Public
    train: Path
    test: Path

    @property
    def measure(self) -> str:
        return {"logistic": "AUC", "gaussian": "RMSE"}.get(self.table.family, "deviance")

    def fit(self, *flags: object, repeats: int = 1) -> Fit:
        """The time is the whole command's."""
        model, predictions = self.bench.scratch / "model.json", self.bench.scratch / "predictions.csv"
        usage = self.bench.binarsity(
            "fit", self.train, *self.table.flags, *flags, "-o", model, repeats=repeats
        )
        self.bench.binarsity("predict", model, self.test, "-o", predictions)
        (tested,) = self.scores(predictions)
        return Fit(tested, usage.seconds, json.loads(model.read_text()), predictions)

    def scores(self, *predictions: Path) -> list[float]:
        return self.bench.job("fit_score", self.test, self.table.target, self.table.family, *predictions)[1:]

    def figure(self, value: float) -> Figure:
        return score(value, "AUC") if self.measure == "AUC" else loss(value, self.measure)


def shown(value: float) -> str:
    return format(value, ",.0f" if value > 1000 else ".4f")


def split_tables(bench: Bench, names: Iterable[str]) -> dict[str, Split]:
    """Those of the named tables that are in the data folder."""
    tables = {table.name: table for table in TABLES}
    return {
        name: Split(bench, tables[name], *files) for name in names if (files := tables[name].split(bench))
    }


def absent(names: Iterable[str], splits: dict[str, Split]) -> Iterator[Result]:
    for table in TABLES:
        if table.name in names and table.name not in splits:
            yield Result(table.name, f"{table.file} is not in the data folder")
