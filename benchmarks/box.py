"""Means on a box against the plain average at the same scrambled Sobol nodes, and their intervals."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean, geometric_mean, median
from typing import Any

from benchmarks.floors import rough, score
from benchmarks.harness import Bench, Result

SIZES = (64, 256)
SEEDS = {"standard": {64: 24, 256: 12}, "others": {64: 24, 256: 8}}
Case = dict[str, Any]


def measure(bench: Bench) -> Iterator[Result]:
    standard, others = (
        {k: bench.job("box", group, k, seeds) for k, seeds in SEEDS[group].items()} for group in SEEDS
    )
    gains = {k: geometric_mean(1 / _ratio(case) for case in standard[k] if case["smooth"]) for k in SIZES}
    gain = geometric_mean(gains.values())
    yield Result(
        "Error on the smooth functions, as a geometric mean",
        f"{gain:.1f} times smaller than Sobol's: " + ", ".join(f"{gains[k]:.1f} at {k} nodes" for k in SIZES),
        [rough(1 / gain, "error ratio")],
    )
    for k in SIZES:
        worst = max(standard[k], key=_ratio)
        yield Result(
            f"The worst function, {k} nodes",
            f"{_ratio(worst):.2f} times Sobol's error ({worst['name']}, {worst['dim']} inputs)",
            [rough(_ratio(worst), "error ratio")],
        )
    for title, cases in ("Intervals", standard), ("Intervals on the other functions", others):
        for k in SIZES:
            yield _intervals(f"{title}, {k} nodes", cases[k])
    for k in SIZES:
        ratios = [_ratio(case) for case in others[k]]
        yield Result(
            f"Error on the other functions, {k} nodes",
            f"{1 / geometric_mean(ratios):.1f} times smaller than the average's; "
            f"at worst {max(ratios):.2f} times",
            [rough(geometric_mean(ratios), "error ratio")],
        )
    everything = [case for group in (standard, others) for k in SIZES for case in group[k]]
    shares = [fmean(case["points_covered"]) for case in everything]
    yield Result(
        "New points within the error of `--at`",
        f"{fmean(shares):.1%}; at least {min(shares):.0%} in each case",
        [score(fmean(shares), "covered")],
    )
    for name in dict.fromkeys(case["name"] for case in standard[SIZES[0]]):
        by_size = (
            " ".join(f"{1 / _ratio(c):,.1f};" for c in standard[k] if c["name"] == name) for k in SIZES
        )
        yield Result(
            f"Sobol's error over ours: {name}",
            " ".join(f"at {k}: {text}" for k, text in zip(SIZES, by_size, strict=True))[:-1],
        )


def _rms(errors: Sequence[float]) -> float:
    return math.sqrt(fmean(error**2 for error in errors))


def _ratio(case: Case) -> float:
    return _rms(case["error"]) / _rms(case["plain_error"])


def _intervals(work: str, cases: Sequence[Case]) -> Result:
    covered = [fmean(case["covered"]) for case in cases]
    width = median(half / _rms(case["error"]) for case in cases for half in case["half_width"])
    warned = fmean(fmean(case["warned"]) for case in cases)
    return Result(
        work,
        f"{fmean(covered):.1%} cover, and at least {min(covered):.0%} for each function; "
        f"median half-width {width:.1f} times the RMS error; {warned:.0%} warn",
        [score(fmean(covered), "covered"), rough(width, "half-width")],
    )
