"""Probabilities, quantiles and deviations on a box at 128 runs, beside what the runs give without a fit."""

from collections.abc import Iterator, Sequence
from statistics import fmean, median
from typing import Any

from benchmarks.floors import rough, score
from benchmarks.harness import Bench, Result

SEEDS = {"held-out": 8, "tuning": 4}
Row = dict[str, Any]


def measure(bench: Bench) -> Iterator[Result]:
    for group, seeds in SEEDS.items():
        yield from results(group, bench.job("box_tails", group, seeds))


def results(group: str, rows: Sequence[Row]) -> Iterator[Result]:
    probabilities = [row for row in rows if row["figure"] == "probability"]
    for kind in ("smooth", "discontinuous", "kinked", "noisy"):
        chosen = [row for row in probabilities if row["kind"] == kind]
        work = (
            f"Probabilities, {group}: {len({(row['name'], row['dim']) for row in chosen})} {kind} functions"
        )
        yield _result(work, chosen)
        if kind == "smooth":
            yield _result(f"Of those {group}, at 0.001", [row for row in chosen if row["level"] == 0.001])
    for figure in ("quantile", "deviation"):
        chosen = [row for row in rows if row["figure"] == figure]
        yield _result(f"{figure.capitalize()}s, {group}: all functions", chosen)


def _result(work: str, rows: Sequence[Row]) -> Result:
    error, plain, half_width = (
        median(row[key] for row in rows) for key in ("error", "plain_error", "half_width")
    )
    by_function: dict[tuple[str, int], list[bool]] = {}
    for row in rows:
        by_function.setdefault((row["name"], row["dim"]), []).append(row["covered"])
    (name, _), worst = min(by_function.items(), key=lambda item: fmean(item[1]))
    lowest = "" if all(worst) else f", and {fmean(worst):.0%} at worst ({name})"
    covered = fmean(row["covered"] for row in rows)
    measured = f"error {error:.1%} (runs alone {plain:.0%}); half-width {half_width:.1%}; {covered:.1%} cover"
    return Result(work, measured + lowest, [rough(error, "error"), score(covered, "covered")])
