import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import zeta

from binarsity_cli.kernel_quadrature.bounds import error_bounds
from binarsity_cli.kernel_quadrature.catalog import make_space
from binarsity_cli.kernel_quadrature.design import NodeDesign
from binarsity_cli.kernel_quadrature.rules import METHODS, draw_rules, equal_weight_rule, optimal_rule
from binarsity_cli.kernel_quadrature.supremum import supremum_error
from binarsity_cli.kernel_quadrature.targets import weight_function
from tests.kernel_quadrature import exact

HARD_SPACES = [
    make_space("sobolev", order=1),
    make_space("sobolev", order=6),
    make_space("sobolev", order=40),
    make_space("korobov", 2, order=8),
    make_space("gaussian", lengthscale=0.01),
    make_space("gaussian"),
    make_space("gaussian", lengthscale=1e4),
    make_space("gaussian", 4, lengthscale=40.0, measure_std=2.0),
]


def test_every_reference_case_is_reproduced(reference):
    for case in reference["quadrature"]:
        nodes = np.array(case["nodes"]).reshape(len(case["nodes"]), -1)
        space = make_space(case["space"], nodes.shape[1], *map(case.get, ("s", "lengthscale", "measure_std")))
        g = weight_function(space, {"1": None, "phi_0": 1, "sqrt(2) sin(4 pi x)": 5}[case["g"]])
        rule, bounds = optimal_rule(g, nodes), error_bounds(g, len(nodes))
        found = {
            "optimal_weights": rule.weights,
            "error_sq_optimal": rule.error.value,
            "error_sq_equal_weights": equal_weight_rule(g, nodes).error.value,
            "sup_over_g_error_sq": supremum_error(NodeDesign(space, nodes)).value,
            "sigma_k_plus_1": bounds.next_eigenvalue,
            "r_k": bounds.eigenvalue_tail,
            "first_eigenvalues": space.eigenvalues(5),
            "phi_0_to_3_at_0_3": space.eigenfunctions(np.full((1, space.dim), 0.3), 4)[:, 0],
        }
        for key in case.keys() - {"space", "s", "lengthscale", "measure_std", "g", "nodes", "note"}:
            tolerance = 1e-3 if "note" in case else 1e-6 if key.startswith("sup") else 1e-8
            np.testing.assert_allclose(found[key], case[key], rtol=tolerance, err_msg=f"{key} of {case}")
        assert rule.error.resolved


@pytest.mark.parametrize("space", HARD_SPACES, ids=lambda space: space.title)
@pytest.mark.parametrize("method", METHODS)
def test_the_exact_error_of_the_weights_given_is_within_the_allowance(space, method):
    (rule,) = draw_rules(weight_function(space), method, 16, 1, np.random.default_rng(0))
    truth = exact.squared_error(space, rule.nodes, rule.weights)
    assert 0 <= rule.error.computed < rule.error.upper
    assert abs(truth - rule.error.computed) <= rule.error.upper - rule.error.computed


@pytest.mark.parametrize(("space", "k"), [(HARD_SPACES[1], 30), (HARD_SPACES[5], 45)])
def test_errors_far_below_the_gram_formulas_floor_are_the_true_optimum(space, k):
    (rule,) = draw_rules(weight_function(space), "dpp", k, 1, np.random.default_rng(0))
    assert rule.error.value < 1e-14
    assert rule.error.value == pytest.approx(exact.least_squared_error(space, rule.nodes), rel=1e-4, abs=0)


@pytest.mark.parametrize(("order", "k", "resolved"), [(1, 512, True), (4, 100, True), (12, 100, False)])
def test_the_grid_has_its_closed_form_error_or_a_flagged_upper_bound(order, k, resolved):
    g = weight_function(make_space("sobolev", order=order))
    (rule,) = draw_rules(g, "grid", k, 1, np.random.default_rng(0))
    a = 2 * zeta(2 * order) / float(k) ** (2 * order)
    assert rule.error.resolved == resolved
    assert rule.error.upper >= a / (1 + a)
    assert not resolved or rule.error.value == pytest.approx(a / (1 + a), rel=1e-6, abs=0)


@given(
    space=st.sampled_from([HARD_SPACES[0], HARD_SPACES[1], HARD_SPACES[5]]),
    start=st.floats(0, 0.9),
    gap=st.sampled_from([0.0, 1e-15, 1e-9, 2e-6, 1e-4]),
    copies=st.integers(1, 4),
)
def test_repeated_and_nearly_repeated_nodes_give_a_valid_rule_that_is_no_worse(space, start, gap, copies):
    g = weight_function(space)
    base = np.array([[start], [0.25], [0.95]])
    nodes = np.vstack([base, start + gap * np.arange(1, copies + 1)[:, None]])
    rule = optimal_rule(g, nodes)
    assert exact.squared_error(space, nodes, rule.weights) <= rule.error.upper
    assert rule.error.value <= 1.001 * optimal_rule(g, base).error.value


def test_copies_share_a_weight_and_the_ends_of_the_interval_are_one_point():
    g = weight_function(make_space("sobolev", order=2))
    single = optimal_rule(g, np.array([[0.0], [0.4]])).weights
    shared = optimal_rule(g, np.array([[1.0], [0.4], [0.0]])).weights
    np.testing.assert_allclose(shared, [single[0] / 2, single[1], single[0] / 2])


@pytest.mark.parametrize("rank", [2, 20, 300])
def test_the_allowance_holds_for_a_high_eigenfunction(rank):
    mp, m = exact.mp, rank - 1
    g = weight_function(make_space("gaussian", lengthscale=0.25), rank)
    c = mp.sqrt(65) / 4
    q = 8 / (8.25 + c)
    sigma = (1 - q) * q**m
    height = sigma * (4 * c) ** 0.25 / mp.sqrt(2**m * mp.factorial(m))
    (rule,) = draw_rules(g, "dpp", 9, 1, np.random.default_rng(0))
    x = mp.matrix(rule.nodes.tolist())
    mean = x.apply(lambda t: height * mp.exp((0.25 - c) * t**2) * mp.hermite(m, mp.sqrt(2 * c) * t))
    truth = exact.squared_error(g.space, rule.nodes, rule.weights, (mean, sigma))
    assert rule.error.resolved
    assert abs(truth - rule.error.computed) <= rule.error.upper - rule.error.computed


@pytest.mark.parametrize("far", [9.0, 60.0, 1e40])
def test_a_far_out_gaussian_node_spoils_nothing(far):
    g = weight_function(make_space("gaussian"))
    nodes = np.append(np.linspace(-6, 6, 31), far)[:, None]
    rule = optimal_rule(g, nodes)
    assert rule.error.resolved
    assert exact.squared_error(g.space, nodes, rule.weights) <= rule.error.upper < 1e-20


@pytest.mark.parametrize("method", METHODS)
def test_known_integrals_are_within_the_bound_times_the_norm(method):
    rng = np.random.default_rng(4)
    (rule,) = draw_rules(weight_function(make_space("sobolev", order=2)), method, 12, 1, rng)
    x = rule.nodes[:, 0]
    # x^2 (1 - x)^2 = 1/30 - (3 / pi^4) sum of cos(2 pi j x) / j^4
    norm = np.sqrt(1 / 900 + 4.5 * zeta(4) / np.pi**8)
    assert abs(rule.integrate((x * (1 - x)) ** 2) - 1 / 30) <= rule.error_bound * norm

    (rule,) = draw_rules(weight_function(make_space("gaussian", 2)), method, 36, 1, rng)
    bump = np.exp(-((rule.nodes - 0.5) ** 2).sum(axis=1) / 2)  # a kernel, of norm 1
    assert abs(rule.integrate(bump) - np.exp(-1 / 8) / 2) <= rule.error_bound
