from itertools import combinations

import numpy as np
import pytest

from binarsity_cli.subset import bounds
from binarsity_cli.subset.preparation import prepare
from binarsity_cli.subset.samplers import high_leverage_columns
from binarsity_cli.subset.spectrum import decompose
from tests.subset import naive


def test_bounds_match_the_reference_case(reference):
    case = reference["column_selection"]
    spectrum = decompose(prepare(np.array(case["X"])), case["k"])
    found = {
        bound.name.split()[0]: bound.value * case[f"best_{bound.norm}_sq"]
        for bound in bounds.volume_bounds(spectrum) + bounds.dpp_bounds(spectrum)
    }
    assert found == pytest.approx(
        {
            "(5)": case["bound_5"],
            "(6)": case["bound_6"],
            "exact": case["volume_mean_frobenius_sq"],
            "k": case["bound_5"],
            "(12)": case["bound_12_flatness_form"],
            "(13)": case["bound_13"],
        }
    )


@pytest.mark.parametrize("theta", [None, 1.5, 4])
@pytest.mark.parametrize("seed", range(3))
def test_the_enumerated_dpp_means_obey_their_bounds(seed, theta):
    data = naive.awkward("badly scaled", np.random.default_rng(seed), 7, 6, 2)
    spectrum = decompose(prepare(data), 2)
    allowed = range(6) if theta is None else high_leverage_columns(spectrum, theta)
    subsets = [list(subset) for subset in combinations(allowed, 2)]
    law = [np.linalg.det(np.linalg.svd(data)[2][:2, subset]) ** 2 for subset in subsets]
    means = np.average([np.square(naive.ratios(data, subset, 2)) for subset in subsets], axis=0, weights=law)
    for bound in bounds.method_bounds("dpp", spectrum, 2, theta):
        assert means[int(bound.norm == "spectral")] <= bound.value * (1 + 1e-9)


def test_bounds_for_independent_draws_are_vacuous_until_the_samples_suffice():
    spectrum = decompose(prepare(np.diag([3.0, 2, 1])), 2)
    assert [bounds.length_squared_bound(spectrum, c).vacuous for c in (2, 277, 279)] == [True, True, False]
    assert [bounds.leverage_bound(2, c).vacuous for c in (12_799, 12_801)] == [True, False]


def test_each_claim_observes_its_own_statistic():
    ratios = [1.0, 2.0, 3.0, 10.0]
    claims = [("always", None), ("mean", None), ("quantile", 0.7)]
    observed = [bounds.Bound("", "frobenius", claim, 1, level).observed(ratios) for claim, level in claims]
    assert observed == [10, 4, 3]
