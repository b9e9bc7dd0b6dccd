from collections import Counter
from itertools import combinations, islice

import numpy as np
import pytest
from scipy.special import chdtrc

from binarsity_cli.subset import samplers
from binarsity_cli.subset.bounds import volume_expectation
from binarsity_cli.subset.preparation import prepare
from binarsity_cli.subset.spectrum import decompose
from tests.subset.naive import with_spectrum

K, DRAWS = 3, 3000
DATA = np.random.default_rng(1).standard_normal((5, 6)) * [2, 1, 1, 1.5, 0.7, 1]
SUBSETS = list(combinations(range(6), K))
LEADING = np.linalg.svd(DATA)[2][:K].T
LAWS = {
    "dpp": np.array([np.linalg.det(LEADING[list(subset)]) ** 2 for subset in SUBSETS]),
    "volume": np.array([np.linalg.det(DATA[:, subset].T @ DATA[:, subset]) for subset in SUBSETS]),
}


def tally(draws, count=DRAWS):
    seen = Counter(tuple(subset) for subset in islice(draws, count))
    assert set(seen) <= set(SUBSETS)
    return np.array([seen[subset] for subset in SUBSETS])


def p_value(counts, weights):
    """Pearson's test, with the rare subsets pooled into the commonest."""
    expected = counts.sum() * weights / weights.sum()
    cells = np.where(expected < 5, expected.argmax(), np.arange(len(expected)))
    observed, expected = (np.bincount(cells, values)[np.unique(cells)] for values in (counts, expected))
    return chdtrc(len(expected) - 1, np.sum((observed - expected) ** 2 / expected))


@pytest.fixture(scope="module")
def spectrum():
    return decompose(prepare(DATA), K)


@pytest.mark.parametrize(("law", "other"), [("dpp", "volume"), ("volume", "dpp")])
def test_draws_fit_their_enumerated_law_and_not_the_other(spectrum, law, other):
    counts = tally(getattr(samplers, f"{law}_draws")(spectrum, np.random.default_rng(0)))
    assert p_value(counts, LAWS[law]) > 1e-3
    assert p_value(counts, LAWS[other]) < 1e-9


def test_the_fit_rejects_leverage_sampling_without_replacement(spectrum):
    generator = np.random.default_rng(0)
    draws = (sorted(generator.choice(6, K, replace=False, p=spectrum.leverage / K)) for _ in range(1000))
    assert p_value(tally(draws), LAWS["dpp"]) < 1e-9


def test_effective_sparsity_gives_the_dpp_conditioned_on_the_top_columns(spectrum):
    leverage = np.sum(LEADING**2, axis=1)
    order = np.argsort(-leverage)
    top = order[: np.argmax(leverage[order].cumsum() >= K - 1 + 1 / 2) + 1]
    assert K < len(top) < 6
    inside = np.array([set(subset) <= set(top) for subset in SUBSETS])
    counts = tally(samplers.dpp_draws(spectrum, np.random.default_rng(0), theta=2), 1500)
    assert not counts[~inside].any()
    assert p_value(counts[inside], LAWS["dpp"][inside]) > 1e-3


def test_theta_one_keeps_every_column_with_leverage():
    spectrum = decompose(prepare(np.c_[DATA, np.zeros(5)]), K)
    assert samplers.high_leverage_columns(spectrum, 1).tolist() == list(range(6))


def test_independent_draws_include_a_column_as_often_as_drawing_with_replacement():
    weights = np.array([6, 0, 3, 1, 0.0])
    draws = islice(samplers.independent_draws(weights, 3, np.random.default_rng(0)), 3000)
    shares = np.bincount(np.concatenate(list(draws)), minlength=5) / 3000
    assert shares == pytest.approx(1 - (1 - weights / 10) ** 3, abs=0.03)
    assert shares[1] == shares[4] == 0


@pytest.mark.parametrize("draws", [samplers.dpp_draws, samplers.volume_draws])
def test_a_zero_column_or_two_copies_are_never_drawn(draws):
    spectrum = decompose(prepare(np.c_[DATA, DATA[:, 0], np.zeros(5)]), K)
    for subset in islice(draws(spectrum, np.random.default_rng(0)), 200):
        assert 7 not in subset and not {0, 6} <= set(subset)


def test_volume_sampling_survives_products_that_underflow():
    values = np.r_[1, np.full(119, 1e-5)]
    spectrum = decompose(prepare(with_spectrum(np.random.default_rng(0), 120, 130, values)), 60)
    assert len(set(next(samplers.volume_draws(spectrum, np.random.default_rng(0))))) == 60
    # The first vector is all but certain, so the mean is 61 C(119, 60) / C(119, 59) / 60.
    assert volume_expectation(spectrum) == pytest.approx(61 / 60, rel=1e-6)
