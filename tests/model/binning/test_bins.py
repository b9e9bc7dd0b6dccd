import numpy as np
import pytest

from binarsity_cli.model.binning.bins import Intervals, Levels, sorted_levels


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_cuts", [2, 127, 254, 255, 3000])
@pytest.mark.parametrize("shape", ["even", "skewed", "narrow", "vast"])
def test_codes_count_the_cuts_at_or_below_each_value(dtype, n_cuts, shape):
    draws = np.random.default_rng(0).uniform(-1, 1, n_cuts + 2500)
    with np.errstate(over="ignore"):
        draws = {
            "even": draws,
            "skewed": np.exp(40 * draws),
            "narrow": 1000 + draws / 100,
            "vast": 1.7e308 * draws,
        }[shape]
        cuts = np.unique(draws[:n_cuts])
        rounded = cuts.astype(dtype)
        values = np.concatenate(
            [draws, np.nextafter(rounded, dtype(-np.inf)), [np.inf, -np.inf, np.nan]]
        ).astype(dtype)
    expected = np.where(np.isnan(values), len(cuts) + 1, (values[:, None] >= rounded).sum(axis=1))
    assert np.array_equal(Intervals(cuts).encode(values), expected)


def test_special_values_come_after_the_intervals_and_before_missing():
    bins = Intervals(np.array([0.7]), (-999.0, 0.1), has_missing=True)
    assert bins.encode(np.array([0, 0.7, -999, 0.1, np.nan], np.float32)).tolist() == [0, 1, 2, 3, 4]


def test_an_unseen_level_is_not_taken_for_missing():
    bins = Levels(("a", "b"), has_missing=True)
    assert bins.encode(np.array([0, 1, -1]), ["b", "new"]).tolist() == [1, 3, 2]


def test_levels_sort_by_value_only_when_all_are_numbers():
    assert sorted_levels(["10", "9", "007"]) == ["007", "9", "10"]
    assert sorted_levels(["10", "9", "a"]) == ["10", "9", "a"]
