"""Small models: a budget of steps against FastSparse, and limits on bins against optbinning."""

import json
import statistics
from collections.abc import Iterator

from benchmarks.floors import at_most, memory, rough, score, time_ratio
from benchmarks.harness import Bench, Result
from benchmarks.held_out import Fit, Split, absent, shown, split_tables
from benchmarks.public import synthetic

_BUDGETS = (10, 20, 40)
_BUDGET_TABLES = ("hmeq", "german_credit", "adult", "housing")
_FASTSPARSE = {"with swaps": "CDPSI", "without": "CD"}
"""Swaps are the published method. Without them it is far quicker and as accurate, so both are run."""
_FASTSPARSE_TABLES = ("hmeq", "german_credit", "housing")
_SCORECARD_TABLES = ("hmeq", "german_credit", "adult")
_MAX_BINS, _MIN_SHARE = 5, 0.05


def measure(bench: Bench) -> Iterator[Result]:
    names = (*_BUDGET_TABLES, "bemtpl97")
    splits = split_tables(bench, names)
    yield from absent(names, splits)
    yield from _budgets([splits[name] for name in _BUDGET_TABLES if name in splits])
    yield from _scorecards([splits[name] for name in _SCORECARD_TABLES if name in splits])
    if "bemtpl97" in splits:
        yield _tariff(splits["bemtpl97"])
    yield _large(bench, 10**6)


def _budgets(splits: list[Split]) -> Iterator[Result]:
    gains: dict[str, list[float]] = {setting: [] for setting in _FASTSPARSE}
    for split in splits:
        name = split.table.name
        paths = {
            own: _fastsparse(split, _FASTSPARSE[own]) for own in _FASTSPARSE if name in _FASTSPARSE_TABLES
        }
        for budget in _BUDGETS:
            ours = split.fit("--max-steps", budget, repeats=3 if budget == 20 and paths else 1)
            yield _accuracy(split, budget, ours, {own: models[budget] for own, (_, models) in paths.items()})
            if budget == 20 and name in ("hmeq", "adult"):
                slope = split.bench.job("steps_slope", split.test, split.table.target, ours.predictions)
                work = f"{name}, 20 steps, calibration slope"
                yield Result(work, f"{slope:.3f}", [at_most(abs(slope - 1), 0.1, "distance from 1")])
            if budget == 20 and paths:
                for own, (seconds, _) in paths.items():
                    gains[own].append(seconds / ours.seconds)
                peers = "; ".join(f"FastSparse {own} {seconds:.1f} s" for own, (seconds, _) in paths.items())
                ratio = time_ratio(ours.seconds, paths["with swaps"][0])
                yield Result(f"{name}, 20 steps, time", f"{ours.seconds:.2f} s; {peers}", [ratio])
    for setting, own in gains.items():
        if own:
            mean = statistics.geometric_mean(own)
            yield Result(
                f"Time of 20 steps against FastSparse {setting}, geometric mean over {len(own)} tables",
                f"{mean:.1f} times as fast",
                [time_ratio(1, mean)],
            )


def _fastsparse(split: Split, algorithm: str) -> tuple[float, dict[int, tuple[float, int]]]:
    """The seconds in one path over our candidate steps, and its score and steps at each budget."""
    bench, table = split.bench, split.table
    bins, codes = bench.scratch / "bins.json", bench.scratch / "codes.parquet"
    options = "--exclude", table.target, "--bins", 128, "--format", "codes"
    bench.binarsity("binarize", split.train, *options, "--save-bins", bins, "-o", codes)
    roles = table.target, table.family
    path = bench.job(
        "steps_fastsparse",
        split.train,
        split.test,
        *roles,
        bins,
        bench.scratch,
        algorithm,
        *_BUDGETS,
        peer=True,
    )
    models = zip(split.scores(*path["predictions"]), path["steps"], strict=True)
    return path["seconds"], dict(zip(_BUDGETS, models, strict=True))


def _accuracy(split: Split, budget: int, ours: Fit, peers: dict[str, tuple[float, int]]) -> Result:
    name = split.table.name
    work = f"{name}, {budget} steps, test {split.measure}"
    measured = f"{shown(ours.score)} with {ours.steps}"
    for setting, (theirs, steps) in peers.items():
        measured += f"; FastSparse {setting} {shown(theirs)} with {steps}"
    return Result(work, measured, [split.figure(ours.score), at_most(ours.steps, budget, "steps")])


def _scorecards(splits: list[Split]) -> Iterator[Result]:
    work = f"`--max-bins {_MAX_BINS} --min-share {_MIN_SHARE}`"
    rows = []
    for split in splits:
        rows.append(_scorecard(split))
        yield Result(
            f"{split.table.name}, {work}", _beside_optbinning(*rows[-1]), [score(rows[-1][0], "AUC")]
        )
    if rows:
        auc, bins, peer_auc, peer_bins = map(statistics.fmean, zip(*rows, strict=True))
        yield Result(
            f"{work}, mean over {len(rows)} of {len(_SCORECARD_TABLES)} tables",
            _beside_optbinning(auc, bins, peer_auc, peer_bins),
            [score(auc, "AUC"), rough(bins, "bins")],
        )


def _beside_optbinning(auc: float, bins: float, peer_auc: float, peer_bins: float) -> str:
    return f"AUC {auc:.4f} with {bins:.3g} bins; optbinning {peer_auc:.4f} with {peer_bins:.3g}"


def _scorecard(split: Split) -> tuple[float, int, float, int]:
    """Our AUC and bins, then optbinning's.

    On both sides, a column that is not split has one ordinary bin, and one with missing values has one more.
    """
    bench, predictions = split.bench, split.bench.scratch / "optbinning.csv"
    ours = split.fit("--max-bins", _MAX_BINS, "--min-share", _MIN_SHARE)
    arguments = split.train, split.test, split.table.target, _MAX_BINS, _MIN_SHARE, bench.threads, predictions
    output = bench.run(bench.tick_python, "-m", "benchmarks.jobs.steps_optbinning", *arguments).stdout
    peer = json.loads(output.splitlines()[-1])
    ordinary = dict.fromkeys(peer["ordinary"], 1) | {
        term["column"]["name"]: len(term["groups" if term["kind"] == "levels" else "effects"])
        for term in ours.model["terms"]
    }
    bins, peer_bins = (sum(counts.values()) + peer["missing"] for counts in (ordinary, peer["ordinary"]))
    return ours.score, bins, split.scores(predictions)[0], peer_bins


def _tariff(split: Split) -> Result:
    ours = split.fit("--max-steps", 30, "--min-events", 30)
    return Result(
        "bemtpl97, `--max-steps 30 --min-events 30`, test deviance",
        f"{ours.score:.4f} with {ours.steps} steps",
        [split.figure(ours.score), at_most(ours.steps, 30, "steps")],
    )


def _large(bench: Bench, rows: int) -> Result:
    fit = "fit", synthetic(bench, rows, 30), "--target", "y", "-o", bench.scratch / "model.json"
    default, ours = bench.binarsity(*fit, repeats=2), bench.binarsity(*fit, "--max-steps", 30, repeats=2)
    time, space = ours.seconds / default.seconds, ours.peak_mb / default.peak_mb
    return Result(
        f"`--max-steps 30`, {rows:,} x 30",
        f"{ours.seconds:.1f} s and {ours.peak_mb:,.0f} MB: {time:.2f} and {space:.2f} times "
        f"the default fit's {default.seconds:.1f} s and {default.peak_mb:,.0f} MB",
        [time_ratio(ours.seconds, default.seconds), memory(ours.peak_mb)],
    )
