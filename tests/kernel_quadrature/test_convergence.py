import numpy as np
import pytest
from scipy.special import zeta

from binarsity_cli.kernel_quadrature.bounds import error_bounds
from binarsity_cli.kernel_quadrature.catalog import make_space
from binarsity_cli.kernel_quadrature.convergence import fitted_slopes, run_trials
from binarsity_cli.kernel_quadrature.targets import weight_function


@pytest.mark.parametrize("order", [1, 2, 3])
def test_sobolev_slopes_are_minus_2s_for_the_dpp_and_minus_1_for_monte_carlo(order):
    g = weight_function(make_space("sobolev", order=order))
    trials = run_trials(g, ["dpp", "monte-carlo"], [5, 10, 20, 50], draws=80, seed=0)
    assert fitted_slopes(trials) == pytest.approx({"dpp": -2 * order, "monte-carlo": -1}, abs=0.3)
    for trial in trials:
        if trial.method == "dpp":
            assert trial.mean.upper <= error_bounds(g, trial.k).dpp_mean
        else:
            assert abs(trial.mean.value - 2 * zeta(2 * order) / trial.k) < 4 * trial.standard_error


def test_slopes_leave_out_unresolved_errors():
    g = weight_function(make_space("sobolev", order=8))
    trials = run_trials(g, ["grid"], [4, 8, 16, 128], draws=5, seed=0)
    assert [trial.mean.resolved for trial in trials] == [True, True, True, False]
    assert fitted_slopes(trials)["grid"] == pytest.approx(-16, abs=1e-3)
    assert fitted_slopes(trials[2:]) == {"grid": None}


def test_a_trial_keeps_its_best_draw_whatever_else_is_run():
    g = weight_function(make_space("gaussian", 2))
    (alone,) = run_trials(g, ["dpp"], [6], draws=8, seed=3)
    among_others = run_trials(g, ["iid", "dpp"], [3, 6], draws=8, seed=3)[-1]
    np.testing.assert_array_equal(alone.best.nodes, among_others.best.nodes)
    assert alone.best.error.value == min(error.value for error in alone.errors) < alone.median


@pytest.mark.parametrize(
    ("space", "eigenfunction", "factor"),
    [("sobolev", None, 1), ("sobolev", 6, 1), ("sobolev", 7, 4), ("gaussian", None, 4), ("gaussian", 1, 1)],
)
def test_the_sharper_bound_is_claimed_only_for_g_in_the_span(space, eigenfunction, factor):
    g = weight_function(make_space(space), eigenfunction)
    bounds = error_bounds(g, 6)
    assert bounds.dpp_mean == factor * bounds.eigenvalue_tail
    (trial,) = run_trials(g, ["dpp"], [6], draws=40, seed=0)
    assert trial.mean.upper <= min(bounds.dpp_mean, bounds.dpp_mean_2019)
