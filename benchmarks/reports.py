"""`evaluate`, `drift` and `compare`: their cost on a long table, and their figures beside optbinning's."""

import json
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import openpyxl

from benchmarks.floors import at_most, memory, time_ratio
from benchmarks.harness import Bench, Result

_FEATURES = ("age", "income", "power", "region")
_TOLERANCE = 1e-9


def measure(bench: Bench) -> Iterator[Result]:
    train = _book(bench, 100_000, ".parquet", seed=1)
    yield from _agreement(bench, train, _book(bench, 200_000, ".parquet"))
    yield _sweep(bench)
    lapses = _fit(bench, train, "lapsed")
    roles = ("--weight", "weight", "--exposure", "years", "--offset", "offset")
    claims = _fit(bench, train, "claims", "--family", "poisson", *roles)
    page = ("--by", "start", "-o", bench.scratch / "report.html")
    for work, command, model, flags in (
        ("`evaluate`, logistic", "evaluate", lapses, ()),
        (
            "`evaluate`, Poisson with weight, exposure and offset, `--by`, `--against` and the page",
            "evaluate",
            claims,
            (*page, "--against", "old_claims"),
        ),
        ("`drift` of that model, with `--by` and the page", "drift", claims, page),
    ):
        usages = {
            form: bench.binarsity(command, model, _book(bench, 10**7, f".{form.lower()}"), *flags)
            for form in ("Parquet", "CSV")
        }
        measured = "; ".join(
            f"{form} {own.peak_mb:,.0f} MB, {own.seconds:.0f} s" for form, own in usages.items()
        )
        peak = memory(max(own.peak_mb for own in usages.values()))
        yield Result(f"10,000,000 rows: {work}", measured, [peak])


def _sweep(bench: Bench) -> Result:
    """`evaluate` gets the model with the smallest lambda and most bins."""
    models = bench.job("reports_sweep", _book(bench, 20_000, ".parquet", seed=2), bench.scratch, *_FEATURES)
    test = _book(bench, 10**6, ".parquet")
    one = bench.binarsity("evaluate", models[-1], test, "--json")
    fifty = bench.binarsity("compare", *models, "--on", test, "--format", "json")
    row = json.loads(fifty.stdout)["results"][-1]
    gap = max(abs(row[key] / value - 1) for key, value in json.loads(one.stdout)["measures"].items())
    ratio = fifty.cpu_seconds / one.cpu_seconds
    measured = (
        f"{fifty.cpu_seconds:.1f} s of CPU, {ratio:.1f} times one `evaluate` ({one.cpu_seconds:.1f} s); "
        f"{fifty.peak_mb:,.0f} MB; measures within {gap:.0e}"
    )
    figures = [time_ratio(ratio, 1), memory(fifty.peak_mb), at_most(gap, _TOLERANCE, "difference")]
    return Result("1,000,000 rows: `compare --on`, 50 logistic models", measured, figures)


def _book(bench: Bench, rows: int, extension: str, seed: int = 0) -> Path:
    return Path(bench.job("reports_data", bench.scratch / f"book-{rows}{extension}", rows, seed))


def _fit(bench: Bench, train: Path, target: str, *flags: object) -> Path:
    model, features = bench.scratch / f"{target}.json", bench.scratch / "features.txt"
    features.write_text("\n".join(_FEATURES))
    bench.binarsity("fit", train, "--target", target, "--columns-from", features, *flags, "-o", model)
    return model


def _agreement(bench: Bench, train: Path, test: Path) -> Iterator[Result]:
    # optbinning refuses a bin of one class, so the model is small enough for each score to have both.
    model = _fit(bench, train, "lapsed", "--max-steps", 7, "--min-share", 0.1)
    scores = [bench.scratch / f"{name}-scores.parquet" for name in ("train", "test")]
    for table, output in zip((train, test), scores, strict=True):
        bench.binarsity("predict", model, table, "-o", output)
    job = bench.run(
        bench.tick_python, "-m", "benchmarks.jobs.reports_optbinning", train, test, model, *scores
    )
    peer = json.loads(job.stdout.splitlines()[-1])
    evaluation, drift = (
        json.loads(bench.binarsity(command, model, test, "--json").stdout)
        for command in ("evaluate", "drift")
    )
    bins = _grouped_bins(bench, model)
    pairs = {
        "Weights of evidence": [
            pair
            for name, own in bins.items()
            for pair in zip(sorted(line["WoE"] for line in own), sorted(peer["woe"][name]), strict=True)
        ],
        "Information values": [(own[0]["IV of the column"], peer["iv"][name]) for name, own in bins.items()],
        "KS": [(evaluation["measures"]["ks"], peer["ks"])],
        "PSI of each column and of the score": [
            *((own["psi"], peer["psi"][own["column"]]) for own in drift["columns"]),
            (drift["score"]["psi"], peer["score_psi"]),
        ],
    }
    for work, own in pairs.items():
        gap = max(abs(ours / theirs - 1) for ours, theirs in own)
        measured = f"{len(own)} compared; largest relative difference {gap:.0e}"
        yield Result(f"{work}, against optbinning", measured, [at_most(gap, _TOLERANCE, "difference")])


def _grouped_bins(bench: Bench, model: Path) -> dict[str, list[dict[str, Any]]]:
    """From the workbook, which has full precision and keeps the levels of a group together."""
    bench.binarsity("explain", model, "-o", path := bench.scratch / "card.xlsx")
    header, *rows = openpyxl.load_workbook(path).worksheets[0].values
    lines = (dict(zip(header, row, strict=True)) for row in rows)
    with_evidence = (line for line in lines if line["WoE"] is not None)
    return {name: list(own) for name, own in groupby(with_evidence, lambda line: line["column"])}
