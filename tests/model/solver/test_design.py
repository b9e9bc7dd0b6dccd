"""Blocks that the solver has never heard of, built by naive loops."""

from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np
import pytest

from binarsity_cli.model.solver.design import Design
from binarsity_cli.model.solver.lasso import ProximalNewton
from tests.convex import design, half_deviance, solved
from tests.problems import build, draw_columns, draw_target


def products(keys, codes):
    return np.array([(codes[0] >= first) & (codes[1] >= second) for first, second in keys], float)


@dataclass
class Products:
    keys: list
    coefficients: np.ndarray = None
    kind = "products"

    def __post_init__(self):
        self.weight = self.scale = np.full(len(self), 0.3)
        self.may_rise = self.may_fall = np.ones(len(self), bool)
        self.chain = np.zeros(len(self), int)

    def __len__(self):
        return len(self.keys)

    def applied(self, coefficients):
        return Products(self.keys, coefficients)

    def select(self, indices):
        return Products([self.keys[index] for index in indices])

    def on_rows(self, codes, rows=slice(None)):
        return products(self.keys, codes.columns(np.arange(2), rows))

    def score(self, codes):
        return self.coefficients @ self.on_rows(codes)

    def sums(self, codes, slope):
        return self.on_rows(codes) @ slope

    def gradient(self, sums):
        return sums


KEYS = [(first, second) for first in (2, 4, 6) for second in (2, 4, 6)]


@pytest.mark.parametrize("family", ["gaussian", "logistic"])
def test_a_second_block_joins_the_same_lasso(family):
    rng = np.random.default_rng(0)
    columns, score = draw_columns(rng, "plain")
    extra = products(KEYS, [column[0] for column in columns]).T
    target = draw_target(rng, family, score - 3 * extra[:, 4])
    plain = build(columns, target, family, "centered", shards=3)
    fit = ProximalNewton(replace(plain, design=Design(plain.basis, Products(KEYS)))).solve(0.02, 1e-9)

    steps, scale, _ = design(columns, "centered", np.ones(len(target)))
    jumps, level = cp.Variable(len(scale) + len(KEYS)), cp.Variable()
    loss = cp.mean(half_deviance(family, np.hstack([steps, extra]) @ jumps + level, target))
    penalty = 0.02 * np.append(scale, [0.3] * len(KEYS)) @ cp.abs(jumps)
    assert fit.certificate.holds
    assert fit.point.coefficients[plain.basis.size :].any()
    assert fit.objective == pytest.approx(solved(cp.Problem(cp.Minimize(loss + penalty))), rel=1e-6)


def test_coefficients_carry_over_by_key_not_by_position():
    columns, score = draw_columns(np.random.default_rng(0), "plain")
    steps = build(columns, score, "gaussian", "centered").basis
    before, after = Design(steps, Products(KEYS[:3])), Design(steps, Products([KEYS[5], KEYS[2], KEYS[0]]))
    coefficients = np.zeros(before.size)
    coefficients[[0, 3, -3, -2, -1]] = 1, 2, 3, 4, 5
    assert after.dense(before.sparse(coefficients)).tolist() == [*coefficients[:-3], 0, 5, 3]
