import numpy as np
import pytest
from scipy import stats

from binarsity_cli.kernel_quadrature.box.distribution import Tails
from binarsity_cli.kernel_quadrature.box.evidence import Basis, Counts
from binarsity_cli.kernel_quadrature.box.inputs import parse_box
from binarsity_cli.kernel_quadrature.box.placement import sobol_nodes
from binarsity_cli.kernel_quadrature.box.surface import Surface


def tails(laws, function, k=64, edit=np.asarray, draws=2**13):
    box = parse_box([f"x{axis}={law}" for axis, law in enumerate(laws)])
    points = edit(sobol_nodes(box, k, np.random.default_rng(0)))
    return Tails(Surface(box, points, function(*points.T)), 0, draws, 0)


def holds(figure, truth):
    return figure.interval[0] <= truth <= figure.interval[1]


@pytest.mark.parametrize(
    ("laws", "function", "law"),
    [
        (["normal:1:3", "normal:0:4"], np.subtract, stats.norm(1, 5)),
        (["lognorm:s=0.6", "lognorm:s=0.8,scale=2"], np.multiply, stats.lognorm(1, scale=2)),
        (["gamma:a=2", "expon"], np.add, stats.gamma(3)),
        (["0:1", "0:1"], np.add, stats.triang(0.5, 0, 2)),
        (["poisson:mu=2", "poisson:mu=3"], np.add, stats.poisson(5)),
    ],
)
def test_tails_match_closed_forms_within_narrow_intervals(laws, function, law):
    found = tails(laws, function, draws=2**15)  # The fewest that the command takes for a tail.
    assert holds(found.deviation(), law.std()) and found.deviation().half_width < 0.05 * law.std()
    for level in (0.01, 0.5, 0.999):
        threshold = law.ppf(level)
        quantile, above = found.quantile(level), found.probability(threshold)
        assert holds(quantile, threshold) and quantile.half_width < 0.1 * np.ptp(law.interval(0.998))
        assert holds(above, law.sf(threshold)) and above.half_width < 0.3 * min(level, 1 - level)


@pytest.mark.parametrize("factor", [-1, 1e180, 1e-280])
def test_the_tails_follow_the_sign_and_units_of_the_values(factor):
    found = tails(["lognorm:s=0.6", "lognorm:s=0.8"], lambda a, b: factor * a * b, 32)
    quantile = found.quantile(0.99 if factor > 0 else 0.01)
    assert (
        holds(quantile, factor * stats.lognorm.ppf(0.99, 1))
        and quantile.half_width < abs(quantile.value) / 10
    )
    assert holds(found.deviation(), abs(factor) * stats.lognorm.std(1))


def test_a_noisy_output_is_described_with_its_noise_and_the_interval_also_holds_it_without():
    noise = np.random.default_rng(1).normal(0, 0.25, 128)
    found = tails(["normal:0:1"], lambda x: x + noise, 128)
    above, deviation = found.probability(2.5), np.hypot(1, 0.25)
    assert found.deviation().value == pytest.approx(deviation, abs=0.025)
    assert holds(above, stats.norm.sf(2.5, scale=deviation)) and holds(above, stats.norm.sf(2.5))


def test_at_a_jump_the_interval_is_the_exact_binomial_one():
    found = tails(["0:1", "0:1"], lambda a, b: a + 5 * (a + b > 1.5))
    hits = int((found.surface.values > 3).sum())
    assert found.basis is Basis.RUNS and holds(found.probability(3), 1 / 8)
    assert found.probability(3).interval == pytest.approx(stats.binomtest(hits, 64).proportion_ci())


def test_runs_that_do_not_follow_the_laws_are_not_counted():
    found = tails(["0:1", "0:1"], lambda a, b: a + 5 * (a > 0.8), edit=np.sqrt)
    assert found.basis is Basis.BOTH and found.probability(3).value == pytest.approx(0.2, abs=0.05)
    assert "do not follow" in " ".join(found.cautions({}, {3: found.probability(3)}))


@pytest.mark.parametrize("function", [np.add, lambda a, b: 0 * a])
def test_a_threshold_that_nothing_reaches_keeps_what_the_runs_cannot_exclude(function):
    found = tails(["0:1", "0:1"], function, 32)
    above = found.probability(7)
    assert above.value == 0 and above.interval == pytest.approx((0, 1 - 0.025 ** (1 / 32)))
    assert "no run is above 7" in " ".join(found.cautions({}, {7: above}))


@pytest.mark.parametrize("level", [0.1, 0.5, 0.9])
def test_order_statistics_bound_a_quantile_as_scipys_test_does(level):
    values = np.sort(np.random.default_rng(0).normal(size=60))
    due = stats.quantile_test(values, p=level).confidence_interval()
    assert Counts(values).quantile(level)[1:] == tuple(due)


def test_a_heavy_tail_is_doubted_only_if_it_reaches_the_output():
    assert 'heavy tail of "x0"' in " ".join(tails(["pareto:b=1.5"], np.asarray, 32).doubts())
    assert not list(tails(["pareto:b=1.5"], np.reciprocal, 32).doubts())


def test_a_jump_in_an_unbounded_input_does_not_carry_the_mean_away():
    surface = tails(["normal:0:1"] * 3, lambda a, b, c: 1.0 * (a > 2), 128).surface
    mean = surface.mean_of_sample()
    assert mean.integral == pytest.approx(stats.norm.sf(2), abs=0.02)
    assert mean.interval[0] <= stats.norm.sf(2) <= mean.interval[1]
