import numpy as np
import pytest
from scipy.stats import binomtest

from binarsity_cli.kernel_quadrature.box.check import check
from binarsity_cli.kernel_quadrature.box.inputs import parse_box
from binarsity_cli.kernel_quadrature.box.placement import sobol_nodes
from binarsity_cli.kernel_quadrature.box.surface import Surface
from experiments.integrands import assorted, borehole, genz, ishigami

SQUARE = parse_box(["a=0:1", "b=0:1"])
MEAN = (np.e - 1) * np.sin(2) / 2


def nodes(k, seed=0, box=SQUARE):
    return sobol_nodes(box, k, np.random.default_rng(seed))


def smooth(points):
    return np.exp(points[:, 0]) * np.cos(2 * points[:, 1])


def fitted(integrand, k):
    box = parse_box(integrand.ranges)
    points = nodes(k, box=box)
    return Surface(box, points, integrand.function(points))


def doubts(points, values):
    return " ".join(check(Surface(SQUARE, points, values), "row {}".format).doubts)


@pytest.mark.parametrize("constant", [0.0, 0.1, -3e180, 7e-300])
def test_constants_are_exact_and_their_interval_allows_for_what_no_run_fell_on(constant):
    points = nodes(9)[[*range(9), 0, 0]]
    surface = Surface(SQUARE, points, np.full(11, constant))
    assert surface.mean.integral == constant
    unseen = 1 - 0.025 ** (1 / 9)
    assert surface.mean.half_width == pytest.approx(unseen * (abs(constant) or 1), rel=1e-12, abs=0)
    assert surface.mean.weights.sum() == pytest.approx(1)
    assert surface.at(nodes(3, 1))[0].tolist() == [constant] * 3


@pytest.mark.parametrize("hits", range(5))
@pytest.mark.parametrize(("level", "jump"), [(0, 1), (1, -1), (20, 15)])
def test_a_rare_event_is_doubted_and_its_interval_holds_the_exact_binomial_one(hits, level, jump):
    points = nodes(64)
    values = np.full(64, float(level))
    values[np.argsort(-points.sum(axis=1))[:hits]] += jump
    low, high = Surface(SQUARE, points, values).mean.interval
    for share in binomtest(hits, 64).proportion_ci():
        assert low - 1e-9 <= level + jump * share <= high + 1e-9
    assert (level > 1 or 0 <= low < high <= 1) and "A rare event" in doubts(points, values)


def test_values_that_differ_by_rounding_alone_are_constant():
    points = nodes(64)
    values = (points[:, 0] + 0.3) - points[:, 0]
    assert np.ptp(values) > 0 and "every run gives 0.3," in doubts(points, values)
    assert Surface(SQUARE, points, values).mean.half_width == pytest.approx(0.3 * (1 - 0.025 ** (1 / 64)))


def test_ishigami_has_its_known_shares_of_variance():
    first, second, both = (1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0.01 * np.pi**8 * 8 / 225
    alone, total = np.array(fitted(ishigami(), 160).shares) * (first + second + both)
    assert alone == pytest.approx([first, second, 0], abs=0.02)
    assert total == pytest.approx([first + both, second, both], abs=0.02)


def test_the_borehole_is_within_its_interval_and_far_closer_than_the_average():
    surface, truth = fitted(borehole(), 64), borehole().mean
    assert abs(surface.mean.integral - truth) < surface.mean.half_width < 0.3
    assert abs(surface.mean.integral - truth) < abs(surface.values.mean() - truth) / 3


def test_the_test_functions_have_the_means_that_they_claim():
    for integrand in (ishigami(), borehole(), *genz(3, np.random.default_rng(0)), *assorted()):
        values = integrand.function(nodes(2**14, box=parse_box(integrand.ranges)))
        assert values.mean() == pytest.approx(integrand.mean, abs=0.004 * values.std()), integrand.name


@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1), (0, 1e190), (0, -1e-290)])
def test_the_results_follow_the_units_of_the_values(offset, scale):
    plain, moved = (
        Surface(SQUARE, nodes(16), a + b * smooth(nodes(16))) for a, b in [(0, 1), (offset, scale)]
    )
    assert (moved.mean.integral - offset) / scale == pytest.approx(plain.mean.integral, abs=1e-5)
    assert moved.mean.half_width / abs(scale) == pytest.approx(plain.mean.half_width, rel=0.05)
    assert moved.shares[1] == pytest.approx(plain.shares[1], abs=1e-4)


def test_noise_is_measured_and_the_intervals_allow_for_it():
    rng = np.random.default_rng(0)
    fits = [Surface(SQUARE, nodes(32, s), rng.normal(smooth(nodes(32, s)), 0.05)) for s in range(20)]
    assert np.median([fit.noise for fit in fits]) == pytest.approx(0.05, rel=0.2)
    assert sum(abs(fit.mean.integral - MEAN) < fit.mean.half_width for fit in fits) >= 18
    assert np.median([fit.mean.half_width for fit in fits]) < 4 * 0.05 / np.sqrt(32)


def test_order_copies_and_failed_runs_change_nothing():
    points = nodes(20)
    values = np.abs(smooth(points))
    plain = Surface(SQUARE, points, values).mean
    more = np.vstack([points[::-1], points[:9] + 1e-13, nodes(2, 1)])
    more_values = np.r_[values[::-1], values[:9], np.nan, np.nan]
    messy = Surface(SQUARE, more, more_values).mean
    assert messy.interval == pytest.approx(plain.interval)
    assert messy.weights[:-2] @ more_values[:-2] == pytest.approx(messy.integral)
    assert not messy.weights[-2:].any()


def test_a_function_that_the_kernel_cannot_follow_gets_the_plain_average():
    values = np.sin(1000 * nodes(32).prod(axis=1))
    assert Surface(SQUARE, nodes(32), values).mean.integral == pytest.approx(values.mean())
    assert "too rough or noisy" in doubts(nodes(32), values)


def test_the_check_passes_a_smooth_function_and_names_each_flaw():
    points = nodes(48)
    assert not doubts(points, smooth(points))
    assert "row 7 gave -999" in doubts(points, np.where(np.arange(48) == 7, -999, smooth(points)))
    assert "extrapolated" in doubts(points / 2, smooth(points / 2))
    assert "extrapolated" in doubts(points[:, [0, 0]], smooth(points[:, [0, 0]]))
    assert "too few" in doubts(points[:8], smooth(points[:8]))
