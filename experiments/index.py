"""One page with our figures beside the published ones. It names whatever did not run."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from experiments import published
from experiments.fetch import SOURCES
from experiments.page import from_markdown, image, link, notice, origin, page, table, tag
from experiments.records import Document, read_json

Pieces = Iterator[str]
_SOURCES = {Path(source.name).stem.lower(): source for source in SOURCES}
_INTRODUCTION = (
    "Alaya, Gaïffas and Guilloux, Binarsity (2015); Belhadji, Bardenet and Chainais, Un processus ponctuel "
    "déterminantal pour la sélection d'attributs (2019). "
    "Each experiment is the file of the same name in configs/."
)
_ERRATA = Path(__file__).parent.parent / "docs" / "errata.md"
_ERRATA_LINK = (
    "<p>Some printed claims are false, and the checks below use their corrected forms. "
    f"The {link('errata.html', 'errata')} give each one with a counterexample.</p>"
)


def _number(value: float | None) -> str:
    return "none" if value is None else f"{value:.4g}"


def _checks(checks: list[Document]) -> str:
    rows = [
        [
            c["name"],
            c["claim"],
            _number(c["left"]),
            _number(c["right"]),
            c["verdict"] + ", vacuous" * c["vacuous"],
        ]
        for c in checks
    ]
    return table(["Check", "Claim", "Left", "Right", "Verdict"], rows)


def _example(name: str, report: Document) -> Pieces:
    rows = zip(published.EXAMPLE, report["matrix"], published.BINARIZED, strict=True)
    yield table(["Value", "Ours: " + "  ".join(report["columns"]), "Published"], rows)
    yield tag("p", "The matrices are equal." if report["matrix"] == published.BINARIZED else "They differ.")


def _vector(name: str, report: Document) -> Pieces:
    yield image(f"{name}/vector.png", "The fitted vector, block by block")
    yield tag(
        "p",
        f"The slides' Figure 1 draws a vector of binarsity {published.BINARSITY} with these block sizes. "
        "We simulate rows from such a vector. "
        f"The fit at Theorem 1's lambda has binarsity {report['binarsity']}.",
    )


def _algorithm(name: str, report: Document) -> Pieces:
    erratum = next(each for each in report["errata"] if each["name"] == "Proposition 1")
    example, excess = erratum["counterexample"], report["fista_excess"]
    yield table(
        [
            f"v = {example['v']}, w = {example['w']}",
            "Result",
            "Its objective",
            "FISTA ends above the minimum by",
        ],
        [
            [
                "Published: Algorithm 2",
                example["algorithm_2"],
                erratum["left"],
                f"{excess['algorithm_2']:.1%}",
            ],
            ["Ours: the exact prox", example["prox"], erratum["right"], f"{abs(excess['exact_prox']):.1%}"],
        ],
    )
    yield image(f"{name}/algorithm-2.png", "FISTA's convergence with each prox")
    yield tag("p", "The checks on fits made with Algorithm 2:")
    yield _checks(report["checks"])


def _theorem(name: str, report: Document) -> Pieces:
    design, rate, kappa = report["design"], report["rate"], report["kappa_squared"]
    family = "Logistic" if report["radius"] else "Least squares"
    yield tag("h3", f"{family}, {design['features']} columns")
    yield image(f"{name}/rate.png", "The error and its bounds against the number of rows")
    yield tag(
        "p",
        f"Published rate: log(d) / n, a slope of -1. Ours: {_number(rate['slope'])} from n = "
        f"{rate['slope_from_rows']:,}, and {_number(rate['slope_all_sizes'])} over all sizes. At n = "
        f"{design['rows']:,}, kappa² lies in [{kappa['low']:.3g}, {kappa['high']:.3g}], and:",
    )
    yield _checks(report["checks"])


def _matrix(name: str, report: Document) -> Pieces:
    yield tag("h3", _SOURCES[name].name)
    yield image(f"{name}/boosting.png", "Our draws and the published medians")
    rows = [
        [
            f"{method}, {variant}",
            f"{found['median']:.6f}",
            f"{found['published']:.6f}",
            "{:.4f} to {:.4f}".format(*found["range"]),
            "agrees" if found["agrees"] else "differs",
        ]
        for variant in ("plain", "boosted")
        for method, found in report[variant].items()
    ]
    yield table(["Method", "Our median", "Published", "99% prediction interval", ""], rows)


def _toy(name: str, report: Document) -> Pieces:
    yield tag("h3", f"k = {report['k']}")
    yield image(f"{name}/sparsity.png", "The mean squared ratio against p")
    if report["k"] == 3:
        ours = {m["sparsity"]: (m["volume_mean"], m["dpp_mean"], m["dpp_bound"]) for m in report["matrices"]}
        rows = [
            [p, *(f"{mine:.2f} ({other:.2f})" for mine, other in zip(ours[p], theirs, strict=True))]
            for p, theirs in published.TOY.items()
        ]
        yield table(["p", "Volume sampling: ours (published)", "Projection DPP", "Bound (12)"], rows)
    yield tag("p", "The checks. A row that covers several matrices shows the worst.")
    yield _checks(report["checks"])


def _quadrature(name: str, report: Document) -> Pieces:
    yield image(f"{name}/convergence.png", "The squared error against the number of nodes")
    slopes = {method: _number(slope) for method, slope in report["slopes"].items()}
    rate = published.EIGENVALUE_RATES[name.removeprefix("quadrature-")]
    yield table(
        ["", "Published rate", "Our slope of the squared error"],
        [
            ["DPP", f"eigenvalues: {rate}", slopes["dpp"]],
            ["Monte Carlo", "1/k, once squared", slopes["monte-carlo"]],
        ],
    )


def _box(name: str, report: Document) -> Pieces:
    yield tag("h3", "On a box, without periodicity")
    yield tag(
        "p",
        "The talk's DPP beside scrambled Sobol nodes, both with a kernel fitted to the values, and beside "
        "plain averages. First their worst cases under one fixed kernel, then their errors on two functions.",
    )
    yield image(f"{name}/convergence.png", "The squared worst-case error against the number of nodes")
    yield image(f"{name}/errors.png", "The relative error against the number of nodes")
    for function, errors in report["relative_errors"].items():
        sizes = next(iter(errors.values()))
        rows = [[k, *(f"{by_size[k]:.2g}" for by_size in errors.values())] for k in sizes]
        yield table([f"Nodes, {function}", *errors], rows)


def _eigenvalues(name: str, report: Document) -> Pieces:
    yield tag("h3", "The bounds and the eigenvalue rates")
    yield image(f"{name}/errors.png", "The errors beside their bounds")
    yield image(f"{name}/eigenvalues.png", "The eigenvalues beside their rates")
    yield _checks(report["checks"])


def _baseline(name: str, report: Document) -> Pieces:
    yield image(f"{name}/comparison.png", "Binarsity and a linear model on held-out rows")
    scores = [f"{score:,.{3 if report['metric'] == 'AUC' else 0}f}" for score in report["scores"].values()]
    header = ["Table", "Metric", *map(str.capitalize, report["scores"]), "Steps in the model"]
    yield table(header, [[name, report["metric"], *scores, report["fit"]["binarsity"]]])


_Show = Callable[[str, Document], Pieces]
SECTIONS: list[tuple[str, str, dict[str, _Show]]] = [
    ("Binarisation and binarsity", "", {"binarization": _example, "fitted-vector": _vector}),
    ("Algorithm 2 is not the proximal operator", "", {"algorithm-2": _algorithm}),
    (
        "Theorems 1 and 2",
        "z is the truth, zh the estimate, E the mean squared error and rho the noise's largest weighted "
        "correlation with a step column. A vacuous bound is one that a zero estimate would pass too. Bounds "
        "that need kappa are drawn only where it is certainly positive.",
        dict.fromkeys(("theorem-1", "theorem-1-wide", "theorem-2"), _theorem),
    ),
    (
        "Column selection on BASEHOCK and colon",
        "The published medians are those of the authors' result files in CSSPy. The first pivot of "
        "double-phase is a tie that rounding breaks, so its figures depend on the implementation.",
        dict.fromkeys(("basehock", "colon"), _matrix),
    ),
    (
        "Sparsity p against bound (12)",
        "Means are exact. The matrices are random, so ours differ a little from the authors'.",
        dict.fromkeys(("toy-3", "toy-5"), _toy),
    ),
    (
        "Quadrature",
        "The talk gives rates only. In the Gaussian spaces the error falls faster than any power, so a slope "
        "describes only the sizes shown.",
        {f"quadrature-{name}": _quadrature for name in published.EIGENVALUE_RATES}
        | {"eigenvalues": _eigenvalues, "quadrature-box": _box},
    ),
    (
        "Binarsity against a linear model",
        "The talk claims a better fit than a linear model, without figures. "
        "Both train on the same 70% of the rows.",
        dict.fromkeys(("hmeq", "housing"), _baseline),
    ),
]


def _report_path(name: str) -> str:
    return f"{name}/{'boosting' if name in published.MEDIANS else 'report'}.json"


def _absence(name: str) -> str:
    if name in _SOURCES:
        return f"{name} did not run: {_SOURCES[name].name} is missing. Run make data, then make reproduce."
    return f"{name} did not run. Run make reproduce."


def write_index(results: Path) -> list[str]:
    """Return a sentence for each experiment that is missing."""
    pieces, missing = [], []
    for number, (title, remark, experiments) in enumerate(SECTIONS, 1):
        pieces += [tag("h2", f"{number}. {title}"), tag("p", remark) if remark else ""]
        for name, show in experiments.items():
            if not (results / _report_path(name)).exists():
                missing.append(_absence(name))
                pieces.append(notice(missing[-1]))
                continue
            report = read_json(results / _report_path(name))
            if name in _SOURCES and report["provenance"]["input_sha256"] != _SOURCES[name].sha256:
                pieces.append(notice(f"This ran on a {_SOURCES[name].name} that is not the published file."))
            pieces += [*show(name, report), origin(_report_path(name), report["provenance"])]
    opening = [tag("p", _INTRODUCTION), _ERRATA_LINK, *map(notice, missing)]
    content = page("Both talks, reproduced", [*opening, *pieces])
    (results / "errata.html").write_text(from_markdown(_ERRATA.read_text(encoding="utf-8")), encoding="utf-8")
    (results / "index.html").write_text(content, encoding="utf-8")
    return missing


if __name__ == "__main__":
    for sentence in write_index(Path(sys.argv[1])):
        print(f"note: {sentence}", file=sys.stderr)
