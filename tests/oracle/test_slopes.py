import numpy as np
import pytest
from scipy.stats import linregress, t

from binarsity_cli.oracle.slopes import fit_slope, slope_of_draws

SIZES = np.array([100, 200, 400, 800])


def test_the_interval_covers_the_true_slope_as_often_as_it_says():
    errors = np.random.default_rng(0).gamma(10, size=(400, 4, 20)) / SIZES[:, None]
    slopes = [slope_of_draws(SIZES, draws, -1) for draws in errors]
    assert np.mean([slope.low <= -1 <= slope.high for slope in slopes]) >= 0.95
    assert {slope.verdict for slope in slopes} <= {"holds", "undecided"}


def test_exact_means_off_the_line_get_the_interval_of_a_regression():
    means = np.array([1, 0.6, 0.24, 0.13])
    slope, line = fit_slope(SIZES, means, np.zeros((4, 4)), -1), linregress(np.log(SIZES), np.log(means))
    assert (slope.value, slope.high - slope.value) == pytest.approx(
        (line.slope, t.ppf(0.975, 2) * line.stderr)
    )


@pytest.mark.parametrize(
    ("power", "or_steeper", "verdict"),
    [(-1, False, "holds"), (-0.5, False, "violated"), (-2, False, "violated"), (-2, True, "holds")],
)
def test_the_slow_rate_is_not_taken_for_the_fast_one(power, or_steeper, verdict):
    assert (
        fit_slope(SIZES, SIZES ** float(power), np.zeros((4, 4)), -1, or_steeper=or_steeper).verdict
        == verdict
    )


def test_one_draw_decides_nothing_and_one_size_has_no_slope():
    assert slope_of_draws(SIZES, 1 / SIZES[:, None], -1).verdict == "undecided"
    assert slope_of_draws([100], np.ones((1, 5)), -1) is None
