import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from binarsity_cli.base.errors import InputError
from binarsity_cli.subset.factor import factor_batch, merge_factors
from binarsity_cli.subset.preparation import prepare
from tests.subset.naive import with_spectrum


def gram(matrix):
    return matrix.unit**2 * matrix.transposed_times(matrix.times(np.eye(matrix.width)))


@pytest.mark.parametrize("form", [np.array, np.asfortranarray, sparse.coo_matrix, sparse.csc_array])
@pytest.mark.parametrize("height", [9, 200])
@pytest.mark.parametrize("mode", ["raw", "center", "standardize"])
def test_every_form_keeps_the_gram_matrix_and_the_input(form, height, mode):
    generator = np.random.default_rng(0)
    data = generator.random((height, 12)) * (generator.random((height, 12)) < 0.4)
    data[:, 0], data[:, 1], data[:, 2] = 0.1, 0, 1e6 + generator.random(height)
    expected = data if mode == "raw" else (data - data.mean(axis=0)) * (np.ptp(data, axis=0) > 0)
    if mode == "standardize":
        expected = expected / np.where(expected.any(axis=0), expected.std(axis=0), 1)
    given_data = form(data)
    matrix = prepare(given_data, center=mode == "center", standardize=mode == "standardize")
    assert gram(matrix) == pytest.approx(expected.T @ expected, rel=1e-7, abs=1e-7)
    assert matrix.unit**2 * matrix.squared_norms == pytest.approx(
        np.sum(expected**2, axis=0), rel=1e-7, abs=0
    )
    assert np.array_equal(sparse.coo_array(given_data).toarray(), data)


@pytest.mark.parametrize("order", "CF")
def test_a_mostly_zero_array_becomes_sparse_and_stays_so_when_centred(order):
    data = np.array(200 * (np.random.default_rng(0).random((200, 300)) < 0.02), np.uint8, order=order)
    matrix = prepare(data, center=True)
    assert matrix.entries == np.count_nonzero(data)
    assert np.allclose(matrix.unit * matrix.dense(), data - data.mean(axis=0))


@given(st.lists(st.integers(1, 40), min_size=1, max_size=12), st.sampled_from([1, 1e-9]))
def test_merged_factors_have_the_singular_values_of_the_stacked_rows(heights, smallest):
    data = with_spectrum(np.random.default_rng(0), sum(heights) + 4, 4, [3, 2, 1.5, smallest])
    matrix = prepare(merge_factors(map(factor_batch, np.split(data, np.cumsum(heights)))))
    assert matrix.n_rows == len(data) and matrix.height < 8
    values = matrix.unit * np.linalg.svd(matrix.values, compute_uv=False)
    assert values == pytest.approx([3, 2, 1.5, smallest], rel=1e-6, abs=0)


def test_standardising_copes_with_columns_whose_squares_overflow_and_vanish():
    data = np.random.default_rng(0).standard_normal((30, 3))
    matrix = prepare(data * [1e200, 1, 1e-200], standardize=True)
    assert gram(matrix) / 30 == pytest.approx(np.corrcoef(data.T))


def test_a_column_too_long_for_double_precision_is_refused():
    with pytest.raises(InputError, match="overflows"):
        prepare(np.full((100, 2), 1e308))
