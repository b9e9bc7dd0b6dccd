import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import isotonic_regression

from binarsity_cli.model.training.monotone import _misfit


@given(st.integers(0, 10**6), st.integers(1, 60), st.sampled_from([-0.2, 0.0, 0.2]))
def test_the_misfit_of_a_rising_effect_is_that_of_scipys_isotonic_regression(seed, n_bins, trend):
    rng = np.random.default_rng(seed)
    values, weights = (
        (trend * np.arange(n_bins) + rng.normal(size=n_bins)).round(),
        rng.lognormal(size=n_bins),
    )
    expected = weights @ (values - isotonic_regression(values, weights=weights).x) ** 2
    assert _misfit(values, weights) == pytest.approx(expected, abs=1e-12)
