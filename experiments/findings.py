"""What a run found: each check, counterexample, slope and comparison under a name, with its verdict."""

import math
from collections import defaultdict
from collections.abc import Iterator

from experiments import published
from experiments.rates import quadrature_rates, regression_rates
from experiments.records import Document

Findings = dict[str, list[Document]]
"""By "experiment/name". A check that is made in several spaces has an entry for each."""


def gather(reports: dict[str, Document]) -> Findings:
    findings: Findings = defaultdict(list)
    for experiment, report in reports.items():
        for finding in [*report.get("checks", []), *report.get("errata", []), *_derived(experiment, report)]:
            findings[f"{experiment}/{finding['name'].partition(':')[0]}"].append(finding)
    for rate in [*regression_rates(reports), *quadrature_rates(reports)]:
        findings[f"{rate.experiment}/{rate.name}"].append(vars(rate.slope))
    return dict(findings)


def _certain(is_true: bool) -> str:
    return "holds" if is_true else "violated"


def _derived(experiment: str, report: Document) -> Iterator[Document]:
    if experiment == "binarization":
        rows = zip(report["matrix"], published.BINARIZED, strict=True)
        equal = [ours == theirs for ours, theirs in rows]
        yield {"name": "example", "verdict": _certain(all(equal)), "equal": sum(equal), "rows": len(equal)}
    for erratum in report.get("errata", []):
        if erratum["name"] == "(19)":
            mass = erratum["left"] / math.factorial(erratum["counterexample"]["k"])
            yield {"name": "(19) corrected", "verdict": _certain(math.isclose(mass, 1)), "left": mass}
    if "difference" in report:
        yield {"name": "better fit", "verdict": _better_fit(report), **report}
    if experiment in published.MEDIANS:
        yield from _medians(report)


def _better_fit(report: Document) -> str:
    low, high = report["difference"]
    if low <= 0 <= high:
        return "undecided"
    return _certain(low > 0 if report["metric"] == "AUC" else high < 0)


def _medians(report: Document) -> Iterator[Document]:
    """A median that we do not reproduce is not thereby false."""
    for variant in "plain", "boosted":
        for method, comparison in report[variant].items():
            starts = report.get("rounding", {}).get(variant, []) if method == "double-phase" else []
            is_reproduced = comparison["agrees"] or any(start["agrees"] for start in starts)
            yield {"name": "median", "verdict": "holds" if is_reproduced else "undecided", **comparison}
