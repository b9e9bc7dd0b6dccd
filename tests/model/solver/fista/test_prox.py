import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from binarsity_cli.model.solver.fista.prox import chain_prox
from binarsity_cli.model.solver.fista.theta import project_on_ball
from tests.convex import solved


def test_reference_cases(reference):
    for case in reference["prox"]:
        assert chain_prox(case["v"], case["w"]) == pytest.approx(case["prox"], abs=1e-8)


def test_reference_cases_with_a_ball(reference):
    for case in reference["prox_with_ball"]:
        blocks = np.concatenate(list(map(chain_prox, case["blocks"], case["weights"])))
        assert project_on_ball(blocks, case["R"]) == pytest.approx(case["prox"], abs=1e-8)


@given(st.lists(st.tuples(st.floats(-9, 9), st.sampled_from([0, 0.01, 0.5, 1, 7])), min_size=1, max_size=30))
def test_the_result_meets_the_dual_certificate(pairs):
    values, weights = np.array(pairs).T
    result = np.array(chain_prox(values.tolist(), weights.tolist()))
    dual, jumps = np.cumsum((values - result)[::-1])[::-1], np.diff(result, prepend=0)
    moved = np.abs(jumps) > 1e-9
    assert np.all(np.abs(dual) <= weights + 1e-9)
    assert dual[moved] == pytest.approx((weights * np.sign(jumps))[moved], abs=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_leaves_match_cvxpy(seed):
    rng = np.random.default_rng(seed)
    length = seed + 1
    values, weights = 2 * rng.normal(size=length + 3), rng.uniform(0.1, 1.5, length + 3)
    t = cp.Variable(length + 3)
    parents = [*range(length - 1), 0, 0, 0]
    norm = weights[0] * cp.abs(t[0]) + weights[1:] @ cp.abs(t[1:] - t[parents])
    solved(cp.Problem(cp.Minimize(cp.sum_squares(t - values) / 2 + norm)))
    parts = values[:length], weights[:length], values[length:], weights[length:]
    assert chain_prox(*(part.tolist() for part in parts)) == pytest.approx(t.value, abs=1e-5)
