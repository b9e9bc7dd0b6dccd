import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from binarsity_cli.oracle.verdicts import (
    certain,
    frequencies_match,
    lower_confidence,
    mean_at_most,
    over_draws,
    worst_of_each,
)


def failing(failures, allowed=0.05):
    return over_draws("", "", [2.0] * failures + [0.5] * (100 - failures), 1.0, allowed=allowed)


def test_a_frequency_is_violated_only_when_the_binomial_tail_is_below_one_in_a_thousand():
    for failures in range(20):
        tail = sum(math.comb(100, j) * 0.05**j * 0.95 ** (100 - j) for j in range(failures, 101))
        check = failing(failures)
        assert check.evidence["p_value"] == pytest.approx(tail)
        assert check.verdict == ("holds" if failures <= 5 else "violated" if tail < 0.001 else "undecided")


def test_one_failure_violates_a_claim_about_every_draw():
    assert failing(1, allowed=0).verdict == "violated"


@pytest.mark.parametrize(("left", "verdict"), [(1, "holds"), (3, "undecided"), (5, "violated")])
def test_a_bracket_decides_only_outside_itself(left, verdict):
    assert over_draws("", "", left, 2.0, right_at_most=4.0).verdict == verdict


def test_an_infinite_bound_decides_nothing():
    check = over_draws("", "", 1.0, math.inf, trivial=5)
    assert (check.verdict, check.vacuous) == ("undecided", True)


@given(st.lists(st.floats(0, 3), min_size=2, max_size=40), st.floats(0, 1))
def test_the_sides_shown_agree_with_the_verdict(values, allowed):
    for check in (
        over_draws("", "", values, 1.0, allowed=allowed),
        mean_at_most("", "", np.array(values), 1.0),
    ):
        assert check.verdict != ("violated" if check.left <= check.right else "holds")


@pytest.mark.parametrize("law", [lambda g: g.exponential(size=20), lambda g: (g.random(20) < 0.8) / 0.8])
def test_the_lower_confidence_bound_covers_the_mean_whatever_the_skew(law):
    generator = np.random.default_rng(0)
    bounds = np.array([lower_confidence(law(generator), 0.1) for _ in range(60)])
    assert np.mean(bounds > 1) <= 0.1
    assert np.median(bounds) > 0.4


def test_values_lost_in_rounding_cannot_violate_a_mean():
    values = np.full(30, 1e-28)
    assert mean_at_most("", "", values, 1e-40).verdict == "violated"
    assert mean_at_most("", "", values, 1e-40, at_least=0 * values).verdict == "undecided"


@pytest.mark.parametrize(
    ("counts", "verdict"),
    [
        ([0, 66, 100], "holds"),
        ([0, 69, 100], "violated"),
        ([1, 50, 100], "violated"),
        ([0, 50, 99], "violated"),
    ],
)
def test_frequencies_are_held_to_the_exact_binomial_law(counts, verdict):
    assert frequencies_match("", "", np.array(counts), 100, np.array([0, 0.5, 1])).verdict == verdict


def test_the_worst_verdict_wins_before_the_tightest_ratio():
    checks = [
        certain("a", "", 1, 2),
        certain("a", "", 1, math.nan),
        certain("b", "", 1, 3),
        certain("b", "", 2, 3),
    ]
    assert worst_of_each(checks) == [checks[1], checks[3]]
