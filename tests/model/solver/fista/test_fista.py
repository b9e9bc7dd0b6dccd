import numpy as np
import pytest

from binarsity_cli.model.solver.fista.fista import Fista
from binarsity_cli.model.solver.lasso import ProximalNewton
from tests.convex import minimum_in_ball
from tests.problems import build, draw_columns, draw_target, scores


def case(family, penalty, shape):
    rng = np.random.default_rng(6)
    columns, score = draw_columns(rng, shape, penalty)
    target = draw_target(rng, family, score)
    return columns, target, build(columns, target, family, penalty)


@pytest.mark.parametrize("shape", ["tied", "duplicates", "wide", "mixed"])
@pytest.mark.parametrize("penalty", ["centered", "btv"])
@pytest.mark.parametrize("family", ["gaussian", "logistic"])
def test_the_two_solvers_agree(family, penalty, shape):
    columns, _, problem = case(family, penalty, shape)
    strength = 0.15 if shape == "wide" else 0.02
    fista, newton = Fista(problem).solve(strength, 1e-7), ProximalNewton(problem).solve(strength, 1e-9)
    assert fista.certificate.holds
    assert fista.objective == pytest.approx(newton.objective, rel=1e-7)
    assert scores(problem, fista, columns) == pytest.approx(scores(problem, newton, columns), abs=1e-4)


@pytest.mark.parametrize("radius", [0.5, 1e6])
@pytest.mark.parametrize("family", ["gaussian", "logistic"])
def test_the_ball_constrained_objective_matches_cvxpy(family, radius):
    columns, target, problem = case(family, "btv", "mixed")
    fit = Fista(problem, radius).solve(0.02, 1e-7)
    assert fit.certificate.holds
    assert fit.objective == pytest.approx(
        minimum_in_ball(columns, target, family, 0.02, min(radius, 100)), rel=1e-6
    )
    assert fit.norm == pytest.approx(radius) if radius < 1 else fit.norm < 100
