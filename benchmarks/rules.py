"""The accuracy of rules: against the additive model, against boosted trees, and within a budget."""

from collections.abc import Iterator

from benchmarks.harness import Bench, Result
from benchmarks.held_out import Fit, Split, absent, shown, split_tables
from benchmarks.public import TABLES

_LIGHTGBM = {"hmeq": 0.967, "adult": 0.926, "housing": 47_635}
"""LightGBM 4.7's defaults on the same split. A target follows the better of this and the run's own figure."""
_SMALLEST = ("german_credit", "ionosphere")
_BUDGET = 40


def measure(bench: Bench) -> Iterator[Result]:
    names = [table.name for table in TABLES]
    splits = split_tables(bench, names)
    yield from absent(names, splits)
    for name, split in splits.items():
        additive = split.fit()
        for depth in (2, 3):
            ours = split.fit("--depth", depth)
            yield Result(
                f"{name}, `--depth {depth}`, test {split.measure}",
                f"{shown(ours.score)} with {ours.steps:,} steps, in {ours.seconds:.1f} s; "
                f"additive {shown(additive.score)} with {additive.steps:,}",
                *split.within(ours.score, additive.score, 0.015 if name in _SMALLEST else 0.005, 0.01),
            )
            if depth == 3 and name in _LIGHTGBM:
                yield _against_boosting(split, ours)
        if name in ("hmeq", "housing"):
            yield _within_budget(split)


def peer_fit(split: Split, who: str) -> tuple[float, float]:
    """A peer's test score, and the seconds in its fit."""
    bench, table, predictions = split.bench, split.table, split.bench.scratch / f"{who}.csv"
    roles = table.target, table.family, table.exposure, table.exclude
    seconds = bench.job(
        "fit_peers", who, split.train, bench.threads, *roles, split.test, predictions, peer=True
    )
    return split.scores(predictions)[0], seconds


def _against_boosting(split: Split, ours: Fit) -> Result:
    name = split.table.name
    lightgbm, catboost = (peer_fit(split, who)[0] for who in ("lightgbm", "catboost"))
    return Result(
        f"{name}, `--depth 3` against boosted trees",
        f"{shown(ours.score)}; LightGBM {shown(lightgbm)}; CatBoost {shown(catboost)}",
        *split.within(ours.score, split.best(lightgbm, _LIGHTGBM[name]), 0.004, 0.015),
    )


def _within_budget(split: Split) -> Result:
    ours, plain = split.fit("--depth", 2, "--max-steps", _BUDGET), split.fit("--max-steps", _BUDGET)
    rulefit, figs = (peer_fit(split, f"{who}-{_BUDGET}")[0] for who in ("rulefit", "figs"))
    rival = split.best(plain.score, rulefit, figs)
    return Result(
        f"{split.table.name}, `--depth 2 --max-steps {_BUDGET}`, test {split.measure}",
        f"{shown(ours.score)} with {ours.steps}; plain steps {shown(plain.score)}; "
        f"RuleFit {shown(rulefit)}; FIGS {shown(figs)}",
        f"better than {shown(rival)}",
        split.best(ours.score, rival) != rival and ours.steps <= _BUDGET,
    )
