"""Claims of the form left <= right, and the tests that decide them.

`holds` always comes with left <= right, and `violated` with left > right.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr, bdtrc, logsumexp, stdtrit

from binarsity_cli.base.arrays import Vector

LEVEL = 0.001
"""A probabilistic claim is violated only when its test rejects at this level."""

Verdict = Literal["holds", "undecided", "violated"]
_SEVERITY = {"holds": 0, "undecided": 1, "violated": 2}
_STAKES = np.array([0.05, 0.2, 0.5, 0.8, 0.99])


@dataclass(frozen=True)
class Check:
    name: str
    claim: str
    left: float
    right: float
    """NaN when it cannot be computed, and infinite when the theorem's assumption fails."""
    verdict: Verdict
    vacuous: bool = False
    """The bound would also pass an answer that ignores the data."""
    evidence: Mapping[str, object] = field(default_factory=dict)
    case: str = ""


@dataclass(frozen=True)
class Erratum:
    """A printed claim, evaluated on a counterexample. Its evidence describes that example."""

    check: Check
    correction: str


def _verdict(*, is_refuted: bool, is_met: bool) -> Verdict:
    if is_refuted:
        return "violated"
    return "holds" if is_met else "undecided"


def certain(name: str, claim: str, left: float, right: float, **evidence: object) -> Check:
    verdict = _verdict(is_refuted=left > right, is_met=left <= right)  # NaN is neither.
    return Check(name, claim, float(left), float(right), verdict, evidence=evidence)


def over_draws(
    name: str,
    claim: str,
    left: ArrayLike,
    right: ArrayLike,
    *,
    right_at_most: ArrayLike | None = None,
    allowed: float = 0.0,
    trivial: float = math.inf,
    level: float = LEVEL,
) -> Check:
    """An inequality that may fail in a share `allowed` of the draws.

    A right side known only as a bracket runs from `right` to `right_at_most`. The sides shown are those of
    the tightest draw once the allowed share is set aside. `trivial` is the left side of an empty answer.
    """
    most = right if right_at_most is None else right_at_most
    lefts, rights, mosts = np.broadcast_arrays(*(np.atleast_1d(side) for side in (left, right, most)))
    draws, allowed = len(lefts), min(allowed, 1.0)
    failures = int(np.count_nonzero(~(lefts <= mosts)))
    p_value = float(bdtrc(failures - 1, draws, allowed)) if failures else 1.0
    shown = np.argsort(lefts / np.maximum(rights, 1e-300))[-1 - min(int(allowed * draws), draws - 1)]
    holds = lefts[shown] <= rights[shown] < math.inf
    evidence = {
        "draws": draws,
        "failures": failures,
        "undecided_draws": int(np.count_nonzero(~(lefts <= rights))) - failures,
        "failure_frequency": failures / draws,
        "allowed_frequency": allowed,
        "p_value": p_value,
    }
    if right_at_most is not None:
        evidence["right_at_most"] = float(mosts[shown])
    verdict = _verdict(is_refuted=p_value < level, is_met=holds)
    vacuous = bool(rights[shown] >= trivial or allowed == 1)
    return Check(name, claim, float(lefts[shown]), float(rights[shown]), verdict, vacuous, evidence)


def mean_at_most(
    name: str,
    claim: str,
    values: Vector,
    bound: float,
    *,
    at_least: Vector | None = None,
    level: float = LEVEL,
) -> Check:
    """The mean of a non-negative variable. Where rounding blurs a value, it lies from `at_least` to `values`.

    The interval's lower end is valid for any law, so a true bound is called violated with probability at most
    `level`. No such upper end exists for an unbounded variable: Student's stands in.
    """
    mean, count = float(values.mean()), len(values)
    low = lower_confidence(values if at_least is None else at_least, level)
    high = math.inf
    if count > 1:
        high = mean + float(stdtrit(count - 1, 1 - level) * values.std(ddof=1)) / math.sqrt(count)
    verdict = _verdict(is_refuted=low > bound, is_met=high <= bound)
    return Check(name, claim, mean, bound, verdict, evidence={"draws": count, "interval": [low, high]})


def lower_confidence(values: Vector, level: float) -> float:
    """The largest mean that betting against it refutes.

    If the mean is at most m, the product of 1 + stake (value / m - 1) has expectation at most 1, so by
    Markov's inequality its average over some fixed stakes passes 1 / level with probability at most level.
    """
    mean = float(values.mean())
    if mean == 0:
        return 0.0
    refuted, standing = -100.0, 0.0
    for _ in range(40):
        middle = (refuted + standing) / 2
        wealth = np.log1p(np.outer(_STAKES, values / mean * math.exp(-middle) - 1)).sum(axis=1)
        if logsumexp(wealth) > math.log(len(_STAKES) / level):
            refuted = middle
        else:
            standing = middle
    return 0.0 if refuted == -100 else mean * math.exp(refuted)


def frequencies_match(
    name: str, claim: str, counts: np.ndarray, draws: int, probabilities: Vector, level: float = LEVEL
) -> Check:
    """Exact two-sided binomial tests, with Bonferroni's correction. Shows the least likely count."""
    probabilities = probabilities.clip(0, 1)

    def p_values(count: np.ndarray, probability: ArrayLike) -> Vector:
        tails = bdtr(count, draws, probability), bdtr(draws - count, draws, 1 - np.asarray(probability))
        return 2 * np.minimum(*tails)

    worst = int(p_values(counts, probabilities).argmin())
    expected = draws * probabilities[worst]
    accepted = np.flatnonzero(p_values(np.arange(draws + 1), probabilities[worst]) >= level / len(counts))
    room = accepted[-1] - expected if counts[worst] >= expected else expected - accepted[0]
    return certain(name, claim, abs(counts[worst] - expected) / draws, (room + 0.5) / draws, draws=draws)


def worst_of_each(checks: Iterable[Check]) -> list[Check]:
    """For each name, the check with the worst verdict, and among those the tightest."""
    by_name: dict[str, list[Check]] = {}
    for check in checks:
        by_name.setdefault(check.name, []).append(check)
    return [
        max(rivals, key=lambda check: (_SEVERITY[check.verdict], check.left / max(check.right, 1e-300)))
        for rivals in by_name.values()
    ]
