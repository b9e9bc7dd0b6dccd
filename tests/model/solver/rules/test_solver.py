import itertools
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest

from binarsity_cli.model.solver import speed
from binarsity_cli.model.solver.design import Design
from binarsity_cli.model.solver.rules.gram import GrowingGram
from binarsity_cli.model.solver.rules.space import RuleSpace, Scope
from binarsity_cli.model.solver.search.limits import Limits
from binarsity_cli.model.solver.speed import Speed
from binarsity_cli.model.training.interactions import rule_fit
from tests.convex import design, half_deviance, solved
from tests.problems import build, draw_target


def table(family, directions=(0, 0, 0)):
    """Three ordered columns; the last bin of the second holds its missing values."""
    rng = np.random.default_rng(3)
    codes = rng.integers(4, size=(3, 160))
    score = 2.0 * ((codes[0] >= 2) ^ (codes[2] >= 1)) - 1.5 * (codes[1] == 3) * (codes[0] < 3) - 0.5
    columns = list(zip(codes, (4, 3, 4), directions, strict=True))
    return columns, draw_target(rng, family, score), rng.integers(1, 4, 160).astype(float)


def conditions(codes, n_chain, direction):
    has_value = codes < n_chain
    for cut in range(1, n_chain):
        yield has_value & (codes >= cut), direction
        yield codes < cut, -direction
    if not has_value.all():
        yield from ((has_value, 0), (~has_value, 0))


def minimum_with_every_rule(columns, target, family, strength, weight, offset, pairs):
    matrix, scale, signs = design(columns, "centered", weight)
    rules = [
        (first & second, one + other)
        for pair in pairs
        for (first, one), (second, other) in itertools.product(*(conditions(*columns[at]) for at in pair))
        if weight @ (first & second) >= 5 and one * other >= 0
    ]
    met = np.array([rule for rule, _ in rules], float).T
    shares, signs = weight @ met / weight.sum(), np.append(signs, [sign for _, sign in rules])
    jumps, level = cp.Variable(len(signs)), cp.Variable()
    loss = (
        weight
        / weight.sum()
        @ half_deviance(family, np.hstack([matrix, met]) @ jumps + level + offset, target)
    )
    penalty = np.append(scale, 1.3 * np.sqrt(shares * (1 - shares))) @ cp.abs(jumps)
    constraints = [cp.multiply(signs[signs != 0], jumps[signs != 0]) >= 0] if signs.any() else []
    return solved(cp.Problem(cp.Minimize(loss + strength * penalty), constraints))


def fitted(problem, strength, scope):
    start = problem.design.sparse(problem.null.coefficients)
    fit = rule_fit(RuleSpace(problem, scope, Limits()), strength, start, None, None)
    assert fit.certificate.holds
    return fit


@pytest.mark.parametrize("directions", [(0, 0, 0), (1, -1, 0)])
@pytest.mark.parametrize("family", ["gaussian", "logistic", "poisson", "gamma", "tweedie"])
def test_the_depth_two_optimum_is_that_of_cvxpy_with_every_rule_listed(family, directions):
    columns, target, weight = table(family, directions)
    offset = None if family in ("gaussian", "logistic") else np.linspace(-1, 1, 160)
    problem = build(columns, target, family, "centered", weight, offset, shards=2)
    arguments = family, 0.01, weight, 0 if offset is None else offset, itertools.combinations(range(3), 2)
    assert fitted(problem, 0.01, Scope(2)).objective == pytest.approx(
        minimum_with_every_rule(columns, target, *arguments), rel=1e-6
    )


def test_only_the_named_sets_get_rules():
    columns, target, weight = table("gaussian")
    fit = fitted(build(columns, target, "gaussian", "centered", weight), 0.01, Scope(2, [(0, 1)]))
    assert fit.objective == pytest.approx(
        minimum_with_every_rule(columns, target, "gaussian", 0.01, weight, 0, [(0, 1)]), rel=1e-6
    )


@pytest.mark.parametrize("family", ["gaussian", "logistic"])
def test_screened_pairs_and_a_sampled_hessian_reach_the_same_optimum(family):
    rng = np.random.default_rng(0)
    codes = rng.integers(5, size=(9, 3000))
    target = draw_target(
        rng, family, 1.0 * ((codes[0] > 1) ^ (codes[7] > 2)) + (codes[3] > 2) * (codes[4] > 0)
    )
    problem = build([(column, 5, 0) for column in codes], target, family, "centered", shards=3)
    exact = fitted(problem, 0.008, Scope(2))
    problem = replace(problem, speed=Speed(scanned_pairs=2, rule_sample=500))
    assert fitted(problem, 0.008, Scope(2)).objective == pytest.approx(exact.objective, rel=1e-8)


def growing_gram():
    """A logistic problem, the rules over its first two columns, and a Gram matrix at its null model."""
    columns, target, weight = table("logistic")
    problem = build(columns, target, "logistic", "centered", weight)
    space = RuleSpace(problem, Scope(2), Limits())
    rules = list(itertools.product(space.by_column[0].clauses, space.by_column[1].clauses))
    gram = GrowingGram(problem, problem.rows.sample(160))
    gram.follow(problem.null, 0.0)
    return problem, space, rules, gram


@pytest.mark.parametrize("strip", [4, 160])
def test_the_growing_hessian_is_the_exact_one_as_rules_come_and_go(monkeypatch, strip):
    monkeypatch.setattr(speed, "RULE_HESSIAN_STRIP", strip)
    problem, space, rules, gram = growing_gram()
    for listed in (rules[:9], rules[20:4:-1]):
        with_rules = problem.with_design(Design(problem.basis, space.block(listed)))
        indices = np.flatnonzero(with_rules.design.may_rise)
        assert gram.hessian(with_rules.design, indices) == pytest.approx(
            with_rules.hessian(with_rules.null.coefficients, indices, None), abs=1e-4
        )


@pytest.mark.parametrize("effect", [-1.5, -4.0])
def test_the_growing_hessian_is_corrected_in_the_rows_that_a_rule_moves(effect):
    problem, space, rules, gram = growing_gram()
    before = problem.with_design(Design(problem.basis, space.block(rules[:9])))
    gram.hessian(before.design, np.flatnonzero(before.design.may_rise))

    after = problem.with_design(Design(problem.basis, space.block(rules[4:16])))
    indices = np.flatnonzero(after.design.may_rise)
    coefficients = after.null.coefficients.copy()
    coefficients[indices[-1]] = effect
    exact = after.hessian(coefficients, indices, None)
    assert np.abs(exact - after.hessian(after.null.coefficients, indices, None)).max() > 5e-3
    is_summed_afresh = gram.follow(after.evaluate(coefficients), 0.25)
    assert not is_summed_afresh
    assert gram.hessian(after.design, indices) == pytest.approx(exact, abs=1e-4)
