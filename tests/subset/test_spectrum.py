import numpy as np
import pytest
import scipy.linalg
from scipy import sparse

from binarsity_cli.base.errors import InputError
from binarsity_cli.subset.preparation import prepare
from binarsity_cli.subset.residuals import column_basis, frobenius_squared, spectral_squared
from binarsity_cli.subset.spectrum import decompose
from tests.subset.naive import with_spectrum


def test_the_reference_case(reference):
    case = reference["column_selection"]
    matrix = prepare(np.array(case["X"]))
    spectrum, area = decompose(matrix, case["k"]), matrix.unit**2
    assert matrix.unit * spectrum.values == pytest.approx(case["singular_values"])
    assert area * spectrum.best_frobenius_squared == pytest.approx(case["best_frobenius_sq"])
    assert area * spectrum.best_spectral_squared == pytest.approx(case["best_spectral_sq"])
    assert spectrum.leverage == pytest.approx(case["k_leverage_scores"])
    assert spectrum.flatness == pytest.approx(case["flatness"])
    shares = matrix.squared_norms / matrix.squared_norms.sum()
    assert shares == pytest.approx(case["length_squared_probabilities"])
    for subset in case["subsets"]:
        basis = column_basis(matrix, subset["S"])
        assert area * frobenius_squared(matrix, basis) == pytest.approx(subset["frobenius_sq"])
        assert area * spectral_squared(matrix, basis) == pytest.approx(subset["spectral_sq"])
        assert np.prod(np.cos(spectrum.principal_angles(subset["S"])) ** 2) == pytest.approx(subset["p_dpp"])


@pytest.mark.parametrize(
    "values",
    [
        0.9 ** np.arange(60),
        0.03 ** np.arange(7),
        np.r_[1, np.linspace(2e-8, 1e-8, 59)],
        np.r_[[100] * 5, [0.1] * 55],
        np.r_[5, 4, 3, 2, 1, np.linspace(2e-9, 1e-9, 55)],
    ],
)
def test_the_truncated_spectrum_is_as_accurate_as_the_whole(as_if_large, values):
    data = with_spectrum(np.random.default_rng(0), 70, 90, values)
    matrix = prepare(data, tuning=as_if_large)
    spectrum = decompose(matrix, 5)
    assert not spectrum.whole
    assert matrix.unit * spectrum.values == pytest.approx(values[:6], rel=1e-6, abs=0)
    assert matrix.unit**2 * spectrum.best_frobenius_squared == pytest.approx(np.sum(values[5:] ** 2), 1e-6, 0)
    assert spectrum.leverage == pytest.approx(np.sum(np.linalg.svd(data)[2][:5] ** 2, axis=0), abs=1e-6)


def test_no_copy_of_a_repeated_value_is_missed(as_if_large):
    block = np.random.default_rng(0).standard_normal((20, 25))
    matrix = prepare(sparse.block_diag([block] * 4), tuning=as_if_large)
    expected = np.repeat(scipy.linalg.svdvals(block), 4)[:7]
    spectrum = decompose(matrix, 6)
    assert matrix.unit * spectrum.values == pytest.approx(expected)
    assert spectrum.is_ambiguous


@pytest.mark.parametrize("k", [-1, 0, 4, 60, 91])
def test_k_out_of_range_is_refused_with_the_rank(as_if_large, k):
    matrix = prepare(with_spectrum(np.random.default_rng(0), 70, 90, [3, 2, 1]), tuning=as_if_large)
    with pytest.raises(InputError, match=r"numerical rank 3\."):
        decompose(matrix, k)
    assert decompose(matrix, 3).is_exact


def test_a_huge_sparse_matrix_is_never_made_dense():
    matrix = prepare(sparse.eye_array(20_000))
    with pytest.raises(InputError, match="whole spectrum"):
        decompose(matrix, 2, whole=True)
    with pytest.raises(InputError, match="rank at most 20000"):
        decompose(matrix, 0)


def test_sparsity_counts_the_columns_that_the_leading_vectors_touch():
    generator = np.random.default_rng(0)
    data = scipy.linalg.block_diag(100 * generator.standard_normal((2, 4)), generator.standard_normal((5, 6)))
    assert decompose(prepare(np.linalg.qr(generator.standard_normal((7, 7)))[0] @ data), 2).sparsity == 4
