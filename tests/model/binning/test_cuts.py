import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.binning.cuts import quantile_cuts


def codes(values, n_bins):
    values = np.asarray(values, float)
    return Intervals(quantile_cuts(values, None, n_bins)).encode(values)


@pytest.mark.parametrize(("n_rows", "n_bins"), [(1000, 10), (1001, 128), (129, 128), (7, 2)])
def test_without_ties_bins_are_quantile_bins(n_rows, n_bins):
    values = np.random.default_rng(0).normal(size=n_rows)
    assert np.array_equal(codes(values, n_bins), values.argsort().argsort() * n_bins // n_rows)


def test_a_heavy_value_gets_its_own_bin_and_the_rest_share_all_others():
    values = np.concatenate([-np.arange(1, 21), np.zeros(920), np.arange(1, 61)])
    assert np.bincount(codes(values, 9)).tolist() == [10, 10, 920, 10, 10, 10, 10, 10, 10]


def test_infinities_fall_in_the_end_bins_and_nan_in_the_last_code():
    assert codes([-np.inf, 1, 2, 3, np.inf, np.nan], 3).tolist() == [0, 0, 1, 2, 2, 3]


COUNTS = st.lists(st.sampled_from([1, 1, 1, 2, 3, 40, 900]), min_size=1, max_size=60)


@given(COUNTS, st.integers(2, 20))
def test_bins_are_never_empty_or_too_many_and_few_values_get_one_each(counts, n_bins):
    sizes = np.bincount(codes(np.repeat(np.arange(len(counts)), counts), n_bins))
    assert sizes.all()
    assert sizes.tolist() == counts if len(counts) <= n_bins else 2 <= len(sizes) <= n_bins


@given(COUNTS, st.integers(2, 20), st.sampled_from([1, 0.1, 1e7]))
def test_weights_equal_repeated_rows_at_any_scale(counts, n_bins, scale):
    values = np.arange(len(counts)) * 0.37
    weighted = quantile_cuts(values, np.array(counts) * float(scale), n_bins)
    assert np.array_equal(weighted, quantile_cuts(np.repeat(values, counts), None, n_bins))


@given(st.lists(st.integers(-50, 50), min_size=1, max_size=80), st.sampled_from([1e-200, 0.003, 7e9, 1e300]))
def test_rescaling_a_column_leaves_its_bin_codes_unchanged(values, scale):
    assert np.array_equal(codes(np.array(values) * scale, 6), codes(values, 6))


def test_infinity_beside_a_single_value_is_no_constant():
    assert codes([1, np.inf, 1, -np.inf], 3).tolist() == [1, 2, 1, 0]


@given(st.integers(0, 1000), st.integers(2, 40), st.sampled_from([0, 0.5, 0.9]))
def test_rounded_cuts_are_no_longer_leave_no_bin_empty_and_spare_a_heavy_value(seed, n_bins, zeros):
    rng = np.random.default_rng(seed)
    values = rng.lognormal(size=500) * (rng.random(500) >= zeros)
    plain, rounded = (quantile_cuts(values, None, n_bins, own) for own in (False, True))
    counts = np.bincount(np.digitize(values, rounded), minlength=len(plain) + 1)
    assert (len(rounded), counts.min() > 0) == (len(plain), True)
    assert len(str(rounded.tolist())) <= len(str(plain.tolist()))
    assert zeros < 0.9 or counts[0] == np.count_nonzero(values == 0)


def test_cuts_on_the_clock_are_the_roundest_times_and_part_the_same_rows():
    hour = 3600.0
    seconds = np.array([-0.5, 0.25, 0.75, 50, 70, 0.9 * hour, 1.1 * hour, 23.1 * hour, 30 * hour])
    cuts = quantile_cuts(seconds, None, 20, on_clock=True)
    assert cuts.tolist() == [0, 0.5, 30, 60, hour / 2, hour, 12 * hour, 24 * hour]
