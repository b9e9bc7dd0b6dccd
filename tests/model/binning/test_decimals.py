import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from binarsity_cli.model.binning.decimals import shortest_decimals


def cut(below, above, dtype=np.float64):
    return float(shortest_decimals(np.array([below], dtype), np.array([above], dtype))[0])


@pytest.mark.parametrize(
    ("below", "above", "expected"),
    [
        (0.5, 3, 2),
        (0, 1, 1),
        (17, 18, 18),
        (42_417, 42_590, 42_500),
        (0, 1000, 500),
        (0.69, 0.7, 0.7),
        (0.7, 0.71, 0.71),
        (0.1234, 0.1301, 0.13),
        (-3, 2, 0),
        (-1, 0, 0),
        (-0.31, -0.22, -0.3),
        (1.1e308, 1.7e308, 1.4e308),
        (-1.7e308, 1.7e308, 0),
        (1.21e-300, 1.37e-300, 1.3e-300),
        (0.3, 0.1 + 0.2, 0.1 + 0.2),
    ],
)
def test_known_cuts(below, above, expected):
    assert cut(below, above) == expected


def test_a_float32_value_is_its_own_short_decimal():
    assert cut(0.69, 0.7, np.float32) == 0.7


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@given(st.data())
def test_the_cut_separates_any_two_values_even_adjacent_ones(dtype, data):
    floats = st.floats(allow_nan=False, allow_infinity=False, width=8 * dtype().nbytes)
    below, above = sorted(map(dtype, data.draw(st.lists(floats, min_size=2, max_size=2, unique=True))))
    for upper in (above, np.nextafter(below, above)):
        assert below < dtype(cut(below, upper, dtype)) <= upper


@given(st.integers(1, 10**5), st.integers(1, 3000))
def test_no_shorter_decimal_lies_between(low, width):
    def digits(thousandths):
        return len(str(thousandths).strip("0"))

    chosen = round(cut(low / 1000, (low + width) / 1000) * 1000)
    assert low < chosen <= low + width
    assert digits(chosen) == min(map(digits, range(low + 1, low + width + 1)))
