import numpy as np
import pytest

from binarsity_cli import ColumnSelector, select_columns


def test_without_centring_a_selector_has_an_intercept_and_shares_of_the_variance():
    train, new = 100 + np.random.default_rng(0).standard_normal((2, 2000, 4))
    selector = ColumnSelector(1).fit(train)
    assert selector.explained_ == select_columns(train, 1).explained == pytest.approx(1 / 4, abs=0.02)
    errors = selector.inverse_transform(selector.transform(new)) - new
    assert np.mean(errors**2) == pytest.approx(3 / 4, abs=0.03)
    assert selector.expected_errors_ == pytest.approx(np.sqrt(np.mean(errors**2, axis=0)), abs=0.06)
