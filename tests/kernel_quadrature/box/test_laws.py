import numpy as np
import pytest
from scipy import stats

from binarsity_cli.base.errors import InputError
from binarsity_cli.kernel_quadrature.box.inputs import parse_box
from binarsity_cli.kernel_quadrature.box.law import frozen_text
from binarsity_cli.kernel_quadrature.box.placement import dpp_nodes, further_nodes, sobol_nodes
from binarsity_cli.kernel_quadrature.box.surface import Surface

LAWS = {
    "lognorm:s=0.2,scale=1000": stats.lognorm(0.2, scale=1000),
    "gumbel_l:loc=-3": stats.gumbel_l(-3),
    "t:df=6": stats.t(6),
    "truncnorm:a=-1,b=inf": stats.truncnorm(-1, np.inf),
    "triang:c=0.3,loc=2,scale=5": stats.triang(0.3, 2, 5),
    "beta:a=0.5,b=2": stats.beta(0.5, 2),
    "beta:a=0.5,b=40": stats.beta(0.5, 40),
    "randint:low=1,high=11": stats.randint(1, 11),
    "randint:low=0,high=20000": stats.randint(0, 20000),
    "bernoulli:p=0.5": stats.bernoulli(0.5),
    "poisson:mu=3,loc=0.5": stats.poisson(3, 0.5),
    "geom:p=0.4": stats.geom(0.4),
}


def nodes(box, k):
    return sobol_nodes(box, k, np.random.default_rng([0, 0]))


@pytest.mark.parametrize("typed", LAWS)
def test_each_kind_of_law_has_its_known_mean_and_variance(typed):
    box, law = parse_box([f"x={typed}", "u=0:1"]), LAWS[typed]
    points = nodes(box, 32)
    shares = (points[:, 0] - law.mean()) / law.std()
    surface = Surface(box, points, shares + points[:, 1])
    low, high = surface.mean.interval
    assert low <= 0.5 <= high and high - low < 0.1 and not box.outside(points).any()
    assert surface.shares[0] == pytest.approx([12 / 13, 1 / 13], abs=0.005)
    # Sobol nodes put one in each of 32 equally likely strata.
    assert (law.cdf(np.sort(points[:, 0])) >= np.arange(32) / 32).all()
    assert (law.cdf(np.sort(points[:, 0]) - 1e-9 * law.std()) <= np.arange(1, 33) / 32).all()


def test_shares_of_variance_hold_when_one_input_dominates_the_kernel():
    laws = stats.randint(3, 9), stats.bernoulli(0.1), stats.poisson(2), stats.beta(2, 5, 80, 60)
    laws += (stats.lognorm(0.6, scale=40),)
    box = parse_box([f"x{axis}={frozen_text(law)}" for axis, law in enumerate(laws)])
    points = nodes(box, 128)
    units, fault, delays, price, penalty = points.T
    cost = units * price + 300 * fault + delays * penalty
    cost[7] = np.nan
    means, variances = np.array([law.stats() for law in laws]).T
    alone = variances * np.array([means[3], 300, means[4], means[0], means[2]]) ** 2
    shared = variances * np.array([variances[3], 0, variances[4], variances[0], variances[2]])
    expected = np.array([alone, alone + shared]) / (alone.sum() + shared.sum() / 2)
    assert np.array(Surface(box, points.round(2), cost.round(2)).shares) == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize("law", [stats.exponnorm(1.5, 10, 2), stats.foldnorm(2, 5, 3)])
def test_a_law_without_a_formula_for_its_quantiles_is_not_searched_at_each_node(law, monkeypatch):
    box, shares = parse_box([f"x={frozen_text(law)}"]), np.r_[1e-6, np.linspace(0.001, 0.999, 200)]
    searched, search = [], type(law.dist).ppf

    def counted(family, levels, **settings):
        searched.extend(levels)
        return search(family, levels, **settings)

    monkeypatch.setattr(type(law.dist), "ppf", counted)
    points = box.quantiles(shares[:, None])
    assert len(searched) == 1
    assert law.cdf(points[:, 0]) == pytest.approx(shares, rel=1e-6)
    assert box.to_standard(points)[:, 0] == pytest.approx(stats.norm.ppf(shares), abs=1e-6)


def test_a_symmetric_beta_law_gets_the_polynomials_of_chebyshevs_second_kind():
    angles = np.linspace(0.3, 2.8, 9)
    features = parse_box(["x=beta:a=1.5,b=1.5,loc=-1,scale=2"]).features(np.cos(angles)[:, None])[0]
    due = np.sin(np.outer(angles, np.arange(2, 42))) / np.sin(angles)[:, None]
    assert features == pytest.approx(due, abs=1e-5)


def test_the_polynomials_of_a_discrete_law_are_orthonormal_and_end_with_its_values():
    values = np.arange(13.0)
    table = np.column_stack([np.ones(13), parse_box(["n=binom:n=12,p=0.2"]).features(values[:, None])[0]])
    due = np.diag(np.arange(41) < 13).astype(float)
    assert table.T * stats.binom.pmf(values, 12, 0.2) @ table == pytest.approx(due, abs=1e-10)


def test_a_law_with_a_short_spelling_is_the_same_input_under_both():
    named = parse_box(
        ["a=uniform:loc=2,scale=3", "b=loguniform:a=1,b=9", "c = norm: scale=2, loc=1", "d=norm"]
    )
    assert named == parse_box(["a=2:5", "b=log:1:9", "c=normal:1:2", "d=normal:0:1"])


def test_repeated_nodes_do_not_stop_the_sequence_from_continuing():
    box = parse_box(["n=binom:n=3,p=0.3", "m=bernoulli:p=0.5"])
    whole = nodes(box, 48)
    longer = np.vstack([whole[:32], further_nodes(box, whole[:32][::-1], 16, 0)])
    assert longer.tolist() == whole.tolist()


def test_a_dpp_with_as_many_nodes_as_combinations_takes_each_once():
    box = parse_box(["n=binom:n=2,p=0.3", "m=bernoulli:p=0.2"])
    drawn = dpp_nodes(box, 6, np.random.default_rng(0))
    assert sorted(drawn.tolist()) == [[n, m] for n in range(3) for m in range(2)]


def test_runs_at_every_value_give_the_exact_mean_of_any_function():
    box, table = parse_box(["n=binom:n=4,p=0.4"]), np.array([3, -8, 0.5, 11, -2])
    points = nodes(box, 64)
    mean = Surface(box, points, table[points[:, 0].astype(int)]).mean
    assert abs(mean.integral - table @ stats.binom.pmf(range(5), 4, 0.4)) < mean.half_width < 1e-3


def test_equal_results_of_a_random_simulation_at_one_node_all_count():
    box = parse_box(["n=randint:low=0,high=2"])
    values = 1.0 * (np.arange(40) < 4)
    assert Surface(box, np.arange(40.0)[:, None] % 2, values).mean.integral == pytest.approx(0.1)


def test_only_values_that_a_law_can_take_are_inside():
    box = parse_box(["x=expon", "n=poisson:mu=2"])
    points = np.array([[0, 0], [-0.01, 1], [1, 1.5], [1e9, 1], [1, 500], [np.inf, -1]])
    assert box.outside(points).tolist() == [[0, 0], [1, 0], [0, 1], [1, 0], [0, 1], [1, 1]]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("lognormal:s=1", 'no law "lognormal".*\n.*mean lognorm'),
        ("weibull:c=2", "weibull_min"),
        ("multivariate_normal", "of one variable"),
        ("lognorm:sigma=1", 'no parameter "sigma".\n.*s=VALUE.*loc or scale'),
        ("poisson:mu=1,scale=2", 'no parameter "scale"'),
        ("gamma:scale=2", "needs its parameter a"),
        ("lognorm:0.2:5", "need their names"),
        ("lognorm:s=0.2:5", '"0.2:5" is not a number'),
        ("lognorm:s=0,2", "not KEY=VALUE"),
        ("lognorm:s=1,s=2", "twice"),
        ("lognorm:s=nan", "1e100"),
        ("expon:scale=-1", "scale positive"),
        ("randint:low=1.5,high=4", "not defined"),
        ("randint:low=1,high=2", "only one value"),
        ("randint:low=0,high=1e9", "round it inside"),
        ("expon:loc=1e20", "too narrow"),
        ("lognorm:s=500", "cannot compute"),
    ],
)
def test_a_bad_law_is_refused_with_its_cause(typed, message):
    with pytest.raises(InputError, match=message) as refusal:
        parse_box([f"x={typed}"])
    assert f"x={typed}" in refusal.value.place
