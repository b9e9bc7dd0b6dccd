"""The claims of both talks. Each names the findings that decide it; none has a verdict of its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from experiments.findings import Findings
from experiments.page import fixed, number
from experiments.rates import SPACES
from experiments.records import Document

Found = Sequence[Document]


@dataclass(frozen=True)
class Claim:
    label: str
    statement: str
    section: str
    figure: Callable[[Found, Found], str]
    """The deciding numbers, from the counterexamples and the checks."""
    checks: Sequence[str] = ()
    """Of the claim, or of its correction if it has counterexamples."""
    counterexamples: Sequence[str] = ()


@dataclass(frozen=True)
class Ruling:
    claim: Claim
    verdict: str
    figure: str


def rule(claim: Claim, findings: Findings) -> Ruling:
    missing = [name for name in [*claim.counterexamples, *claim.checks] if name not in findings]
    if missing:
        return Ruling(claim, "undecided", f"no result from {missing[0].partition('/')[0]}")
    counterexamples = [finding for name in claim.counterexamples for finding in findings[name]]
    checks = [finding for name in claim.checks for finding in findings[name]]
    outcomes = {check["verdict"] for check in checks}
    if any(example["verdict"] == "violated" for example in counterexamples):
        verdict = "holds as corrected" if outcomes == {"holds"} else "false as printed"
    elif "violated" in outcomes:
        verdict = "false as printed"
    else:
        verdict = "holds" if outcomes == {"holds"} else "undecided"
    return Ruling(claim, verdict, claim.figure(counterexamples, checks))


def _counterexample(text: str) -> Callable[[Found, Found], str]:
    """`text` may name the first counterexample's {left} and {right}."""

    def figure(counterexamples: Found, checks: Found) -> str:
        first = counterexamples[0]
        return text.format(left=number(first["left"]), right=number(first["right"]))

    return figure


def _difference(counterexamples: Found, checks: Found) -> str:
    return f"the sides differ by {number(max(check['left'] for check in checks), 1)}"


def _gap(counterexamples: Found, checks: Found) -> str:
    return f"relative duality gap {number(checks[0]['left'], 1)}"


def _tightest(counterexamples: Found, checks: Found) -> str:
    check = max(checks, key=lambda check: check["left"] / check["right"])
    return f"tightest case: mean squared ratio {fixed(check['left'])}, bound {fixed(check['right'])}"


def _failures(counterexamples: Found, checks: Found) -> str:
    check = max(checks, key=lambda check: check["failures"])
    return f"fails in {check['failures']} of {check['draws']} trials, each of {check['samples']:,} draws"


def _slopes(counterexamples: Found, checks: Found) -> str:
    values = [check["value"] for check in checks]
    return (
        rf"slopes {fixed(min(values))} to {fixed(max(values))} in \(\sigma_{{k+1}}\), in {len(values)} spaces"
    )


def _wide_slopes(counterexamples: Found, checks: Found) -> str:
    in_rows, in_bins = (
        f"{fixed(slope['value'])} ± {fixed(slope['high'] - slope['value'])}" for slope in checks
    )
    return rf"slope {in_rows} in \(n\), {in_bins} in \(A + \log\,d\)"


def _example(counterexamples: Found, checks: Found) -> str:
    return f"{checks[0]['equal']} of {checks[0]['rows']} rows are equal"


def _theorem_one(counterexamples: Found, checks: Found) -> str:
    sides = f"error {number(checks[0]['left'])}, bound {number(checks[0]['right'])}"
    return rf"\(\kappa^2\) = {number(counterexamples[0]['right'])} as printed; corrected: {sides}"


def _theorem_two(counterexamples: Found, checks: Found) -> str:
    return rf"\(C\) is not given; {number(checks[0]['sufficient_constant'], 2)} would do here"


def _scores(counterexamples: Found, checks: Found) -> str:
    ours, linear = ([number(check["scores"][model]) for check in checks] for model in ("binarsity", "linear"))
    rows = zip(checks, ours, linear, strict=True)
    return "; ".join(f"{check['metric']} {score} against {other}" for check, score, other in rows)


def _medians(counterexamples: Found, checks: Found) -> str:
    agreeing = sum(check["agrees"] for check in checks)
    by_rounding = sum(check["verdict"] == "holds" for check in checks) - agreeing
    text = f"{agreeing} of {len(checks)} medians agree"
    return f"{text}; {by_rounding} only under other rounding" if by_rounding else text


def _toys(*names: str) -> list[str]:
    return [f"{toy}/{name}" for toy in ("toy-3", "toy-5") for name in names]


def _rate(theorem: str) -> list[str]:
    return [f"{theorem}-wide/slope in n", f"{theorem}-wide/slope in d"]


BINARSITY = [
    Claim("Example", "Six values in three quantile bins", "penalty", _example, ["binarization/example"]),
    Claim(
        "Lemma",
        r"The atomic norm is the penalty \(\|\theta\|_b\)",
        "penalty",
        _counterexample("the printed atoms span {right} of {left} dimensions"),
        ["theorem-1/Lemma, corrected atoms"],
        ["theorem-1/atoms"],
    ),
    Claim(
        "Estimator",
        "The minimiser is unique",
        "inequalities",
        _counterexample("two minimisers lie {left} apart"),
        counterexamples=["theorem-1/unique minimiser"],
    ),
    Claim(
        "Theorem 1",
        "Oracle inequality for least squares",
        "inequalities",
        _theorem_one,
        ["theorem-1/Theorem 1 as printed", "theorem-1/fast rate"],
        ["theorem-1/restricted eigenvalue"],
    ),
    Claim(
        "Theorem 2",
        "Oracle inequality for logistic regression",
        "inequalities",
        _theorem_two,
        ["theorem-2/Theorem 2 as printed"],
    ),
    Claim("Rate", r"\(\log(d)/n\) for least squares, \(p \gg n\)", "rate", _wide_slopes, _rate("theorem-1")),
    Claim("Rate", r"\(\log(d)/n\) for logistic, \(p \gg n\)", "rate", _wide_slopes, _rate("theorem-2")),
    Claim(
        "Proposition 1",
        "Algorithm 2 is the proximal operator",
        "prox",
        _counterexample("its objective is {left}, where {right} is possible"),
        counterexamples=["algorithm-2/Proposition 1"],
    ),
    Claim("Proposition 2", "On a ball, project afterwards", "prox", _gap, ["theorem-2/Proposition 2"]),
    Claim(
        "Motivation",
        "Bins fit better than a linear model",
        "linear",
        _scores,
        ["hmeq/better fit", "housing/better fit"],
    ),
]

COLUMNS_AND_QUADRATURE = [
    Claim(
        "(1)",
        r"No subset beats the best rank \(k\)",
        "columns",
        _counterexample(r"\(k + 1\) columns leave {right}, rank \(k\) leaves {left}"),
        _toys("(1) lower bound"),
        ["toy-3/(1), left side"],
    ),
    Claim("(3)", "Sampling by squared length", "columns", _failures, _toys("(3) length squared")),
    Claim("(4)", "Sampling by leverage", "columns", _failures, _toys("(4) leverage")),
    Claim("(5)", "Volume sampling, Frobenius norm", "columns", _tightest, _toys("(5) volume, Frobenius")),
    Claim("(6)", "Volume sampling, spectral norm", "columns", _tightest, _toys("(6) volume, spectral")),
    Claim("(8)", "Volume sampling is a mixture of DPPs", "columns", _difference, _toys("(8) mixture")),
    Claim(
        "(9)",
        "The kernel of each of those DPPs",
        "columns",
        _counterexample("as printed it is {right} by {right}, for {left} columns"),
        _toys("(8) mixture"),
        ["toy-3/(9)"],
    ),
    Claim("(10)", "The squared determinants sum to 1", "columns", _difference, _toys("(10) total")),
    Claim("(11)", "Inclusion probability equals leverage", "columns", _difference, _toys("(11) inclusion")),
    Claim("(12)", "Projection DPP, Frobenius norm", "columns", _tightest, _toys("(12) DPP, Frobenius")),
    Claim("(13)", "Projection DPP, spectral norm", "columns", _tightest, _toys("(13) DPP, spectral")),
    Claim(
        "(14)", r"Principal angles, read in \(\mathbb{R}^d\)", "columns", _difference, _toys("(14) angles")
    ),
    Claim("Figure", "Five methods on BASEHOCK", "matrices", _medians, ["basehock/median"]),
    Claim(
        "(18)",
        "The best weights give a projection",
        "quadrature",
        _difference,
        ["eigenvalues/(18) projection"],
    ),
    Claim(
        "(19)",
        "The density of the nodes",
        "quadrature",
        _counterexample("as printed it integrates to {left}"),
        ["eigenvalues/(19) corrected"],
        ["eigenvalues/(19)"],
    ),
    Claim(
        "(20)",
        "The mean worst-case error",
        "quadrature",
        _counterexample("no nodes get below {left}; the printed bound is {right}"),
        ["eigenvalues/(20) corrected"],
        ["eigenvalues/(20) as printed"],
    ),
    Claim(
        "Table",
        "How fast the eigenvalues fall",
        "quadrature",
        _counterexample(r"Korobov: \(\sigma_k\) over its printed rate grows from {right} to {left}"),
        ["eigenvalues/eigenvalue rate"],
        ["eigenvalues/Korobov rate"],
    ),
    Claim(
        "Rate",
        "The error falls as the eigenvalues do",
        "quadrature",
        _slopes,
        [f"{space}/dpp" for space in SPACES],
    ),
]

TALKS = {
    "Binarsity (2015)": BINARSITY,
    "Column selection and quadrature (2019)": COLUMNS_AND_QUADRATURE,
}
