import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st

from binarsity_cli.subset.pivoting import derandomized, double_phase, pivoted_qr, top_leverage
from binarsity_cli.subset.preparation import prepare
from binarsity_cli.subset.spectrum import decompose
from tests.subset import naive


@pytest.mark.parametrize("kind", ["plain", "nearly low rank", "badly scaled"])
def test_pivots_are_those_of_lapack(kind):
    data = naive.awkward(kind, np.random.default_rng(0), 20, 30, 3)
    assert pivoted_qr(prepare(data), 8).tolist() == scipy.linalg.qr(data, pivoting=True)[2][:8].tolist()


@given(st.sampled_from(naive.KINDS), st.integers(0, 10**6), st.integers(1, 5))
def test_derandomized_interpolates_within_k_plus_one_of_the_best_error(kind, seed, k):
    data = naive.awkward(kind, np.random.default_rng(seed), 9, 14, k)
    matrix = prepare(data)
    subset = derandomized(matrix, decompose(matrix, k))
    _, values, rows = np.linalg.svd(data)
    interpolated = data[:, subset] @ np.linalg.solve(rows[:k, subset], rows[:k])
    assert np.sum((data - interpolated) ** 2) <= (k + 1) * np.sum(values[k:] ** 2) * (1 + 1e-6)


def test_derandomized_keeps_its_guarantee_on_kahans_matrix_where_pivoted_qr_does_not():
    size = 30
    kahan = 0.9 ** np.arange(size)[:, None] * (np.eye(size) - 0.19**0.5 * np.triu(np.ones((size, size)), 1))
    kahan *= 1 - 1e-6 * np.arange(size)
    matrix, k = prepare(kahan), size - 1
    assert naive.ratios(kahan, pivoted_qr(matrix, k), k)[0] ** 2 > 1000 * (k + 1)
    assert naive.ratios(kahan, derandomized(matrix, decompose(matrix, k)), k)[0] ** 2 <= k + 1


def test_top_leverage_takes_the_largest_scores_and_the_first_of_two_copies():
    data = np.random.default_rng(0).standard_normal((12, 6))
    order = np.argsort(-np.sum(np.linalg.svd(data)[2][:3] ** 2, axis=0))
    chosen = top_leverage(decompose(prepare(np.c_[data, data]), 3))
    assert chosen.tolist() == [order[0], order[0] + 6, order[1]]


def test_double_phase_is_pivoted_qr_on_the_normalised_rows_that_it_drew():
    spectrum = decompose(prepare(np.random.default_rng(0).standard_normal((12, 60))), 4)
    drawn = np.random.default_rng(1).choice(60, 40, p=spectrum.leverage / 4)
    rows = spectrum.leading[drawn].T / np.sqrt(spectrum.leverage[drawn])
    rows[:, 0] *= 1.001  # The first pivot is a tie.
    expected = drawn[scipy.linalg.qr(rows, pivoting=True)[2][:4]]
    assert double_phase(spectrum, np.random.default_rng(1)).tolist() == expected.tolist()
