from dataclasses import replace

import numpy as np
import pytest

from binarsity_cli.oracle import column_identities
from binarsity_cli.oracle.columns import ColumnPlan, check_columns, toy_matrices
from binarsity_cli.oracle.enumeration import enumerate_subsets
from binarsity_cli.oracle.workers import Workers
from binarsity_cli.subset.preparation import prepare
from binarsity_cli.subset.spectrum import decompose


def checks_of(matrices, plan):
    return {check.name: check for check in check_columns(matrices, plan, Workers()).checks}


def test_the_enumeration_matches_the_reference(reference):
    case = reference["column_selection"]
    dense = np.array(case["X"], dtype=float)
    found = enumerate_subsets(dense, np.linalg.svd(dense).Vh[:2].T, Workers())
    ours = {"p_volume": found.laws["volume"], "p_dpp": found.laws["dpp"]}
    ours |= {f"{norm}_sq": values for norm, values in found.errors.items()}
    for key, values in ours.items():
        assert values == pytest.approx([subset[key] for subset in case["subsets"]], abs=1e-9)


@pytest.mark.parametrize(("p", "dpp", "bound"), [(4, 1.18, 1.18), (10, 2.21, 2.24), (20, 3.98, 4.0)])
def test_the_toy_matrices_give_the_published_means(p, dpp, bound):
    checks = checks_of([toy_matrices(3, 0)[p - 4]], ColumnPlan(3, 50))
    assert checks["(5) volume, Frobenius"].left == pytest.approx(4, abs=0.005)
    assert checks["(12) DPP, Frobenius"].left == pytest.approx(dpp, abs=0.03)
    assert checks["(12) DPP, Frobenius"].right == pytest.approx(bound, abs=0.005)
    assert {check.verdict for check in checks.values()} == {"holds"}


@pytest.mark.parametrize("width", [12, 200])
def test_identity_eleven_catches_a_uniform_sampler(width):
    matrices, plan = [prepare(np.random.default_rng(0).normal(size=(15, width)))], ColumnPlan(3, 200)
    assert checks_of(matrices, plan)["(11) inclusion, sampled"].verdict == "holds"
    assert (
        checks_of(matrices, replace(plan, uniform_impostor=True))["(11) inclusion, sampled"].verdict
        == "violated"
    )


def test_sampled_intervals_cover_the_enumerated_means():
    matrices, plan = [prepare(np.random.default_rng(1).normal(size=(12, 9)))], ColumnPlan(2, 200)
    exact = checks_of(matrices, plan)
    plan = ColumnPlan(2, 200, enumerates=False)
    sampled = [check for check in checks_of(matrices, plan).values() if "interval" in check.evidence]
    assert len(sampled) == 5
    for check in sampled:
        low, high = check.evidence["interval"]
        assert low < exact[check.name].left < high


def test_duplicate_zero_and_badly_scaled_columns_violate_nothing():
    dense = np.random.default_rng(2).normal(size=(30, 5)) * [1e7, 1, 1, 1e-2, 1e-3]
    checks = checks_of([prepare(np.column_stack([dense, dense[:, :2], np.zeros(30)]))], ColumnPlan(3, 50))
    assert {check.verdict for check in checks.values()} == {"holds"}


def test_too_few_samples_cannot_violate_the_leverage_theorem():
    check = checks_of(toy_matrices(3, 0)[:1], ColumnPlan(3, 50, samples=2))["(4) leverage"]
    assert check.left > check.right
    assert (check.verdict, check.vacuous) == ("undecided", True)


def test_identity_fourteen_fails_for_vectors_that_are_not_orthonormal():
    spectrum = decompose(prepare(np.random.default_rng(3).normal(size=(8, 6))), 2)
    stretched, subsets = replace(spectrum, right=1.01 * spectrum.right), [np.array([0, 1])]
    assert column_identities.angle_identity(spectrum, subsets).verdict == "holds"
    assert column_identities.angle_identity(stretched, subsets).verdict == "violated"


def test_a_ratio_below_one_and_a_law_that_does_not_sum_to_one_are_caught():
    matrix = np.random.default_rng(0).normal(size=(6, 5))
    _, values, right = np.linalg.svd(matrix)
    for scale, verdict in (1.0, "holds"), (0.5, "violated"):
        enumeration = enumerate_subsets(scale * matrix, scale * right[:2].T, Workers())
        ratios = enumeration.errors["frobenius"][None] / np.sum(values[2:] ** 2)
        assert column_identities.lower_bound(ratios, 1e-9).verdict == verdict
        assert column_identities.total_probability(enumeration, 1e-9).verdict == verdict
