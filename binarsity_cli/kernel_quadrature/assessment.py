"""Everything that is reported about one rule."""

import math
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Array
from binarsity_cli.kernel_quadrature.bounds import Bounds, error_bounds
from binarsity_cli.kernel_quadrature.design import NodeDesign
from binarsity_cli.kernel_quadrature.estimate import SquaredError
from binarsity_cli.kernel_quadrature.interpolation import Interpolant
from binarsity_cli.kernel_quadrature.rules import Rule
from binarsity_cli.kernel_quadrature.space import Space
from binarsity_cli.kernel_quadrature.supremum import supremum_error
from binarsity_cli.kernel_quadrature.targets import WeightFunction


@dataclass(frozen=True)
class Assessment:
    space: Space
    method: str
    """A key of `METHODS`, or `nodes` for the user's own nodes with optimal weights."""
    rule: Rule
    empty_error: float
    """The squared error of a rule without nodes, to compare with."""
    due_sum: float
    """The integral of a constant 1 against g, which the sum of the weights estimates."""
    supremum: SquaredError | None
    """None for equal weights: g need not be bounded at the nodes, so there is no finite supremum."""
    bounds: Bounds
    repeated_nodes: int
    """Those that repeat or nearly repeat another."""
    integral: float | None
    interpolant: Interpolant | None

    def departs_from(self, weights: Array) -> bool:
        """Whether these other weights differ by more than rounding a file of nodes would explain."""
        change, rule = weights - self.rule.weights, self.rule
        if np.abs(change).sum() <= 1e-3 * rule.amplification:
            return False
        if rule.error.resolved:
            return True
        # Below resolution many weights are equally good, so ask whether these give other integrals.
        scale = float(np.abs(change).max())
        change /= scale
        distance = scale * math.sqrt(abs(change @ self.space.kernel(rule.nodes, rule.nodes) @ change))
        return distance > 1e-3 * math.sqrt(self.empty_error)


def assess(g: WeightFunction, method: str, rule: Rule, values: Array | None = None) -> Assessment:
    design = NodeDesign(g.space, rule.nodes)
    return Assessment(
        space=g.space,
        method=method,
        rule=rule,
        empty_error=g.norm_squared,
        due_sum=g.integral,
        supremum=None if method == "monte-carlo" else supremum_error(design),
        bounds=error_bounds(g, len(rule.nodes)),
        repeated_nodes=len(rule.nodes) - len(design.used),
        integral=None if values is None else rule.integrate(values),
        interpolant=None if values is None else Interpolant(design, values),
    )
