"""Rules on long and wide generated tables, and `predict` with 1,000 of them."""

import json
import math
from collections.abc import Iterator
from pathlib import Path

from benchmarks.floors import memory, time_ratio
from benchmarks.harness import Bench, Result
from benchmarks.held_out import Split, absent, split_tables
from benchmarks.public import synthetic

_RULES = range(1000, 1101)
_TRIES = 10


def measure(bench: Bench) -> Iterator[Result]:
    yield _fit(bench, 10**6, 30)
    yield _fit(bench, 20_000, 300)
    splits = split_tables(bench, ["housing"])
    yield from absent(["housing"], splits)
    if splits:
        yield from _predict(splits["housing"], 10**6)


def _count_rules(model: dict) -> int:
    return sum(len(term["rules"]) for term in model["terms"] if term["kind"] == "rules")


def _fit(bench: Bench, rows: int, columns: int) -> Result:
    model = bench.scratch / "model.json"
    fit = "fit", synthetic(bench, rows, columns, pairs=True), "--target", "y", "-o", model
    additive, ours = bench.binarsity(*fit), bench.binarsity(*fit, "--depth", 2)
    ratio = ours.seconds / additive.seconds
    return Result(
        f"`--depth 2`, {rows:,} x {columns}",
        f"{_count_rules(json.loads(model.read_text())):,} rules; {ours.peak_mb:,.0f} MB; "
        f"{ours.seconds:.1f} s, {ratio:.1f} times the additive fit's {additive.seconds:.1f} s",
        [time_ratio(ratio, 1), memory(ours.peak_mb)],
    )


def _many_rules(split: Split) -> tuple[Path, int]:
    """A model with just over 1,000 rules if some lambda gives one, and its number of rules."""
    tried: dict[float, tuple[Path, int]] = {}
    strength: float | str = "cv"
    for attempt in range(_TRIES):
        path = split.bench.scratch / f"rules-{attempt}.json"
        split.bench.binarsity(
            "fit", split.train, *split.table.flags, "--depth", 3, "--lambda", strength, "-o", path
        )
        model = json.loads(path.read_text())
        last, rules = model["fit"]["lambda"], _count_rules(model)
        tried[last] = path, rules
        if rules in _RULES:
            break
        enough = [value for value, (_, count) in tried.items() if count >= _RULES.start]
        too_few = tried.keys() - enough
        if enough and too_few:
            strength = math.sqrt(max(enough) * min(too_few))
        else:
            # Rules grow roughly as 1 / lambda.
            strength = last * max(rules / _RULES[len(_RULES) // 2], 0.25)
    return min(tried.values(), key=lambda fit: (fit[1] < _RULES.start, abs(fit[1] - _RULES.start)))


def _predict(split: Split, rows: int) -> Iterator[Result]:
    bench, table = split.bench, split.bench.scratch / "resampled.parquet"
    model, rules = _many_rules(split)
    bench.job("rules_predict", "resample", split.test, split.table.target, rows, table)
    ours = bench.job("rules_predict", "ours", table, model)
    peer = bench.job(
        "rules_predict", "lightgbm", table, split.train, split.table.target, bench.threads, peer=True
    )
    yield Result(
        f"`predict` with about 1,000 rules, {rows:,} rows of housing in memory",
        f"{ours:.2f} s with {rules:,}; LightGBM {peer:.2f} s: {ours / peer:.2f} times as long",
        [time_ratio(ours, peer)],
    )
    command = bench.binarsity("predict", model, table, "-o", bench.scratch / "predictions.parquet", repeats=2)
    yield Result(
        "The whole command, Parquet to Parquet",
        f"{command.seconds:.2f} s; {command.peak_mb:,.0f} MB",
        [memory(command.peak_mb)],
    )
