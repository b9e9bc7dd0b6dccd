import math

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from binarsity_cli.model.families import family_named
from binarsity_cli.model.solver.dense import chain_problem
from binarsity_cli.oracle.estimators import (
    algorithm_two,
    algorithm_two_estimate,
    exact_estimate,
    zero_estimate,
)
from binarsity_cli.oracle.regression import check_regression, default_sizes
from binarsity_cli.oracle.replicate import draw_target, error_of, relative_gap
from binarsity_cli.oracle.scenario import Scenario, make_instance
from binarsity_cli.oracle.workers import Workers


def checks_of(scenario, replicates, estimator=exact_estimate):
    return {
        check.name: check
        for check in check_regression(scenario, replicates, [], Workers(), estimator).main.checks
    }


def test_algorithm_two_is_the_printed_one(reference):
    for case in reference["prox"]:
        assert algorithm_two(np.array(case["v"]), np.array(case["w"])) == pytest.approx(
            case["slides_algorithm_2"]
        )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("rows", [500, 4000])
def test_the_slow_rate_catches_a_zero_estimate_that_the_printed_theorem_passes(rows, seed):
    checks = checks_of(Scenario("gaussian", rows, seed=seed), 5, zero_estimate)
    assert checks["slow rate"].verdict == checks["slow rate, every draw"].verdict == "violated"
    assert (checks["Theorem 1 as printed"].verdict, checks["Theorem 1 as printed"].vacuous) == ("holds", True)


def test_the_logistic_slow_rate_catches_a_zero_estimate_once_it_is_not_vacuous():
    check = checks_of(Scenario("logistic", 30_000, features=3), 3, zero_estimate)["slow rate"]
    assert (check.verdict, check.vacuous) == ("violated", False)


@pytest.mark.parametrize("family", ["gaussian", "logistic"])
def test_only_the_gap_catches_a_fit_made_with_algorithm_two(family):
    checks = checks_of(Scenario(family, 2000), 2, algorithm_two_estimate)
    assert [name for name, check in checks.items() if check.verdict == "violated"] == ["duality gap"]


def test_the_least_squares_error_falls_as_one_over_n():
    study = check_regression(Scenario("gaussian"), 8, [500, 4000, 16_000], Workers())
    assert [each.rows for each in study.asymptotic] == [2000, 4000, 16_000]
    assert -1.15 < study.slope_in_rows.value < -0.85


@pytest.mark.parametrize(("estimator", "verdict"), [(exact_estimate, "holds"), (zero_estimate, "violated")])
def test_the_rate_in_rows_and_in_bins_tells_the_estimator_from_zero(estimator, verdict):
    scenario = Scenario("gaussian", 200, features=8, bins=2, jumps=1, level=0, noise=0.25)
    study = check_regression(scenario, 8, [25, 50, 400, 1600], Workers(), estimator, widths=[2, 30, 120])
    assert (study.slope_in_rows.verdict, study.slope_in_bins.verdict) == (verdict, verdict)


def test_a_wider_design_only_adds_idle_columns():
    narrow, wide = (make_instance(Scenario("gaussian", features=features), 60) for features in (3, 20))
    assert (wide.steps.codes[:3] == narrow.steps.codes).all()
    assert wide.steps.score(wide.truth).tolist() == narrow.steps.score(narrow.truth).tolist()


def test_the_right_sides_are_the_stated_formulas():
    study = check_regression(Scenario("gaussian", 1000, noise=0.5, confidence=2), 1, [], Workers()).main
    instance, rights = study.instance, {check.name: check.right for check in study.checks}
    strength = math.sqrt(8 * 0.25 * (2 + math.log(100)) / 1000)
    weights = strength * np.sqrt(instance.steps.columns(instance.support).mean(axis=0))
    assert rights["Theorem 1 as printed"] == pytest.approx(608 * 4 * strength**2 / study.kappa.high)
    assert rights["fast rate"] == pytest.approx(9 / 4 * np.sum(weights**2) / study.kappa.high)
    assert rights["slow rate"] == pytest.approx(3 * 2 * weights.sum())


def test_the_logistic_error_is_the_mean_bernoulli_divergence():
    instance = make_instance(Scenario("logistic"), 50)
    true, other = (1 / (1 + np.exp(-instance.steps.score(z))) for z in (instance.truth, instance.truth / 3))
    expected = np.mean(true * np.log(true / other) + (1 - true) * np.log((1 - true) / (1 - other)))
    assert error_of(instance, instance.truth / 3) == pytest.approx(expected)


@pytest.mark.parametrize(("family", "radius"), [("gaussian", None), ("logistic", None), ("logistic", 0.5)])
def test_the_gap_bounds_the_distance_to_the_minimum_that_cvxpy_finds(family, radius):
    instance = make_instance(Scenario(family, features=2, bins=3, jumps=2, jump_size=4, radius=radius), 300)
    target, _ = draw_target(instance, np.random.default_rng(0))
    codes, theta = instance.steps.codes, cp.Variable(6)
    score = theta[codes[0].astype(int)] + theta[3 + codes[1].astype(int)]
    loss = (
        cp.sum_squares(target - score) / 2
        if family == "gaussian"
        else cp.sum(cp.logistic(score)) - target @ score
    )
    jumps = np.kron(np.eye(2), np.sqrt([[1], [2 / 3], [1 / 3]]) * (np.eye(3) - np.eye(3, k=-1)))
    objective = loss / 300 + instance.strength * cp.norm1(jumps @ theta)
    minimum = cp.Problem(cp.Minimize(objective), [cp.norm2(theta) <= (instance.radius or 1e3)]).solve()
    ours = exact_estimate(
        chain_problem(codes, target, family_named(family), "btv"), instance.strength, instance.radius
    )
    theta.value = ours[1:]
    assert objective.value == pytest.approx(minimum, rel=1e-6)
    assert relative_gap(instance, target, ours) < 1e-7
    theta.value = 0.7 * ours[1:]
    assert 1e-4 < 1 - minimum / objective.value <= relative_gap(instance, target, 0.7 * ours)


@settings(max_examples=20)
@given(
    st.builds(
        Scenario,
        family=st.sampled_from(["gaussian", "logistic"]),
        rows=st.integers(10, 400),
        features=st.integers(3, 12),
        bins=st.integers(2, 6),
        jumps=st.integers(0, 3),
        jump_size=st.floats(0.1, 8),
        confidence=st.floats(0.01, 5),
        radius=st.sampled_from([None, 1.0]),
        seed=st.integers(0, 100),
    )
)
def test_the_true_estimator_violates_nothing(scenario):
    checks = checks_of(scenario, 2)
    assert checks["slow rate, every draw"].verdict == checks["duality gap"].verdict == "holds"
    assert all(check.verdict != "violated" for check in checks.values())


def test_a_subsample_with_empty_bins_keeps_the_same_true_function():
    table = np.random.default_rng(0).integers(20, size=(2, 200)).astype(np.uint16)
    scenario = Scenario("gaussian", 200, features=2, jumps=6, table=table)
    few, every = make_instance(scenario, 4), make_instance(scenario, 200)
    assert few.steps.score(few.truth) == pytest.approx(every.steps.score(every.truth)[:4])
    assert default_sizes(scenario) == [25, 50, 100, 200]
