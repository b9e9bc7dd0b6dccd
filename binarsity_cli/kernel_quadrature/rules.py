"""Quadrature rules: nodes, weights, and the worst-case error over integrands of norm 1.

A rule estimates the integral of f g by sum_i w_i f(x_i). With K the kernel matrix of the nodes, and mu(x) the
integral of k(x, .) g, its squared worst-case error over the unit ball of the kernel's space is

    |mu|^2 - 2 w' mu(x) + w' K w,

and the optimal weights solve K w = mu(x) (Belhadji, Bardenet and Chainais, "Kernel quadrature with DPPs").
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Array
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.refusals import require_range
from binarsity_cli.kernel_quadrature.catalog import MAX_NODES
from binarsity_cli.kernel_quadrature.design import ACCURATE, NodeDesign
from binarsity_cli.kernel_quadrature.estimate import SquaredError
from binarsity_cli.kernel_quadrature.samplers import dpp_nodes, grid_nodes, grid_side, independent_nodes
from binarsity_cli.kernel_quadrature.space import Space
from binarsity_cli.kernel_quadrature.systems import FeatureSystem, GramSystem, feature_count
from binarsity_cli.kernel_quadrature.targets import WeightFunction


@dataclass(frozen=True)
class Rule:
    nodes: Array
    weights: Array
    error: SquaredError

    @property
    def error_bound(self) -> float:
        """|integral - weighted sum| is at most this times the integrand's norm."""
        return math.sqrt(self.error.upper)

    @property
    def amplification(self) -> float:
        """An error of at most e in every value moves the weighted sum by at most this times e."""
        return float(np.abs(self.weights).sum())

    def integrate(self, values: Array) -> float:
        return math.fsum(self.weights * values)


def optimal_rule(g: WeightFunction, nodes: Array) -> Rule:
    return _rule(nodes, *NodeDesign(g.space, nodes).fit(g))


def weighted_rule(g: WeightFunction, nodes: Array, weights: Array) -> Rule:
    """The rule with these weights."""
    gram = GramSystem(g.space, nodes)
    rule = _rule(nodes, *gram.fit(g, weights[:, None]))
    is_blurred = rule.error.upper > (1 + ACCURATE) * rule.error.computed
    count = feature_count(gram) if is_blurred else 0
    if count:
        finer = _rule(nodes, *FeatureSystem(g.space, nodes, count).fit(g, weights[:, None]))
        return min(rule, finer, key=lambda candidate: candidate.error.upper)
    return rule


def equal_weight_rule(g: WeightFunction, nodes: Array) -> Rule:
    """The plain average of g times the integrand."""
    with np.errstate(over="ignore", invalid="ignore"):
        weights = g.values(nodes) / len(nodes)
    if not (np.abs(weights) < 1e100).all():
        raise InputError("the weight function overflows at these nodes.", "Choose a lower --eigenfunction.")
    return weighted_rule(g, nodes, weights)


def _rule(nodes: Array, weights: Array, error: Array, upper: Array) -> Rule:
    return Rule(nodes, weights[:, 0], SquaredError(float(error[0]), float(upper[0])))


@dataclass(frozen=True)
class QuadratureMethod:
    place: Callable[[Space, int, np.random.Generator], Array]
    weigh: Callable[[WeightFunction, Array], Rule]
    random: bool = True


METHODS = {
    "dpp": QuadratureMethod(dpp_nodes, optimal_rule),
    "iid": QuadratureMethod(independent_nodes, optimal_rule),
    "grid": QuadratureMethod(grid_nodes, optimal_rule, random=False),
    "monte-carlo": QuadratureMethod(independent_nodes, equal_weight_rule),
}


def check_request(space: Space, method: str, k: int) -> None:
    """Refuse what `draw_rules` could not do."""
    if method not in METHODS:
        raise InputError(f"there is no `--method {quoted(method)}`.", f"Choose from {', '.join(METHODS)}.")
    require_range("-k", k, 1, MAX_NODES)
    if method == "grid":
        grid_side(space.dim, k)


def draw_rules(
    g: WeightFunction, method: str, k: int, draws: int, rng: np.random.Generator
) -> Iterator[Rule]:
    """Independent rules of k nodes; only one if the method is not random."""
    check_request(g.space, method, k)
    chosen = METHODS[method]
    for _ in range(draws if chosen.random else 1):
        yield chosen.weigh(g, chosen.place(g.space, k, rng))
