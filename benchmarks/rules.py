"""The accuracy of rules: against the additive model, against boosted trees, and within a budget."""

from collections.abc import Iterator

from benchmarks.floors import at_most
from benchmarks.harness import Bench, Result
from benchmarks.held_out import Fit, Split, absent, shown, split_tables
from benchmarks.public import TABLES

_BESIDE_BOOSTING = ("hmeq", "adult", "housing")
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
                [split.figure(ours.score)],
            )
            if depth == 3 and name in _BESIDE_BOOSTING:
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
    )


def _within_budget(split: Split) -> Result:
    ours, plain = split.fit("--depth", 2, "--max-steps", _BUDGET), split.fit("--max-steps", _BUDGET)
    rulefit, figs = (peer_fit(split, f"{who}-{_BUDGET}")[0] for who in ("rulefit", "figs"))
    return Result(
        f"{split.table.name}, `--depth 2 --max-steps {_BUDGET}`, test {split.measure}",
        f"{shown(ours.score)} with {ours.steps}; plain steps {shown(plain.score)}; "
        f"RuleFit {shown(rulefit)}; FIGS {shown(figs)}",
        [split.figure(ours.score), at_most(ours.steps, _BUDGET, "steps")],
    )
