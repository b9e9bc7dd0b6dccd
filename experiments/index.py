"""One page that settles every claim of both talks. It names whatever did not run."""

import sys
from pathlib import Path

from binarsity_cli.oracle import slopes
from experiments import claims, published
from experiments.fetch import SOURCES
from experiments.findings import gather
from experiments.page import from_markdown, render
from experiments.plots import plot_quadrature, plot_rates
from experiments.rates import REGRESSIONS, SPACES, quadrature_rates, regression_rates
from experiments.records import Document, read_json

EXPERIMENTS = [
    *("binarization", "fitted-vector", "algorithm-2", *REGRESSIONS, "hmeq", "housing"),
    *("toy-3", "toy-5", *published.MEDIANS, "eigenvalues", *SPACES, "quadrature-box"),
]
_SOURCES = {Path(source.name).stem.lower(): source for source in SOURCES}
_ERRATA = Path(__file__).parent.parent / "docs" / "errata.md"


def _report_path(name: str) -> str:
    return f"{name}/{'boosting' if name in published.MEDIANS else 'report'}.json"


def read_reports(results: Path) -> dict[str, Document]:
    """Of the experiments that ran."""
    reports = {}
    for name in EXPERIMENTS:
        if (results / _report_path(name)).exists():
            reports[name] = read_json(results / _report_path(name))
            if (results / name / "rounding.json").exists():
                reports[name]["rounding"] = read_json(results / name / "rounding.json")
    return reports


def _absence(name: str) -> str:
    if name in _SOURCES:
        return f"{name} did not run: {_SOURCES[name].name} is missing. Run make data, then make reproduce."
    return f"{name} did not run. Run make reproduce."


def write_index(results: Path) -> list[str]:
    """Return a sentence for each experiment that is missing."""
    reports = read_reports(results)
    missing = [_absence(name) for name in EXPERIMENTS if name not in reports]
    other_inputs = [
        f"{name} ran on a {source.name} that is not the published file."
        for name, source in _SOURCES.items()
        if name in reports and reports[name]["provenance"]["input_sha256"] != source.sha256
    ]
    wide = {name: reports[name] for name in ("theorem-1-wide", "theorem-2-wide") if name in reports}
    if wide:
        plot_rates(results / "rates.png", wide)
    spaces = {name: reports[name] for name in SPACES if name in reports}
    if spaces:
        plot_quadrature(results / "quadrature.png", spaces)

    findings = gather(reports)
    content = render(
        "index.html",
        title="Both talks, reproduced",
        notices=[*missing, *other_inputs],
        talks={talk: [claims.rule(claim, findings) for claim in made] for talk, made in claims.TALKS.items()},
        reports=reports,
        findings=findings,
        paths={name: _report_path(name) for name in reports},
        plots={name: sorted(path.name for path in (results / name).glob("*.png")) for name in reports},
        has_rates=bool(wide),
        has_quadrature=bool(spaces),
        regression_rates=list(regression_rates(reports)),
        quadrature_rates=list(quadrature_rates(reports)),
        coverage=slopes.COVERAGE,
        margin=slopes.MARGIN,
        published=published,
    )
    (results / "errata.html").write_text(from_markdown(_ERRATA.read_text(encoding="utf-8")), encoding="utf-8")
    (results / "index.html").write_text(content, encoding="utf-8")
    return missing


if __name__ == "__main__":
    for sentence in write_index(Path(sys.argv[1])):
        print(f"note: {sentence}", file=sys.stderr)
