"""The independent inputs of a simulation.

Arrays of points have shape (n, dim). `points` are in the user's units, and `standard` are not.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Array, Mask, Vector
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.kernel_quadrature.box.discrete import Discrete
from binarsity_cli.kernel_quadrature.box.marginals import FARTHEST, Input
from binarsity_cli.kernel_quadrature.box.ranges import parse_input

MAX_INPUTS = 32


@dataclass(frozen=True)
class Box:
    """Independent inputs."""

    inputs: tuple[Input, ...]

    @property
    def dim(self) -> int:
        return len(self.inputs)

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.inputs]

    @property
    def title(self) -> str:
        return "Box of 1 input" if self.dim == 1 else f"Box of {self.dim} inputs"

    @property
    def fewest_runs(self) -> int:
        """A plane through the runs then leaves two degrees of freedom for the error."""
        return min(self.dim + 3, self.n_combinations)

    @property
    def n_combinations(self) -> int:
        """Of the inputs' polynomials. If each input has few values, that is the number of distinct nodes."""
        return math.prod(each.degree + 1 for each in self.inputs)

    @property
    def is_discrete(self) -> bool:
        """Then nodes repeat by chance."""
        return all(isinstance(each, Discrete) for each in self.inputs)

    def probabilities(self, points: Array) -> Vector:
        """Of drawing exactly each point."""
        product = np.ones(len(points))
        for each, x in zip(self.inputs, points.T, strict=True):
            product *= each.probabilities(x) if isinstance(each, Discrete) else 0
        return product

    def outside(self, points: Array) -> Mask:
        """Which coordinates have no place in the box, shape (n, dim)."""
        outside = np.column_stack([each.outside(x) for each, x in zip(self.inputs, points.T, strict=True)])
        inside = ~outside.any(axis=1)
        squares = self.to_standard(points[inside]) ** 2
        is_far = squares.sum(axis=1) > FARTHEST**2
        outside[inside] = (squares == squares.max(axis=1, keepdims=True)) & is_far[:, None]
        return outside

    def to_standard(self, points: Array) -> Array:
        return np.column_stack([each.to_standard(x) for each, x in zip(self.inputs, points.T, strict=True)])

    def from_standard(self, standard: Array) -> Array:
        pairs = zip(self.inputs, standard.T, strict=True)
        return np.column_stack([each.from_standard(x) for each, x in pairs])

    def standard_quantiles(self, shares: Array) -> Array:
        """From the unit cube to standard coordinates."""
        return np.column_stack([each.quantiles(x) for each, x in zip(self.inputs, shares.T, strict=True)])

    def quantiles(self, shares: Array) -> Array:
        """From the unit cube to the user's units."""
        return self.from_standard(self.standard_quantiles(shares))

    def standard_features(self, standard: Array) -> Array:
        """The polynomials but the constant, shape (dim, n, DEGREE)."""
        return np.array([each.polynomials(x)[:, 1:] for each, x in zip(self.inputs, standard.T, strict=True)])

    def features(self, points: Array) -> Array:
        return self.standard_features(self.to_standard(points))


def parse_box(ranges: Sequence[str]) -> Box:
    if len(ranges) > MAX_INPUTS:
        cause = f"{len(ranges)} inputs are more than the limit of {MAX_INPUTS}."
        raise InputError(cause, "Hold the least important ones fixed.", "--range")
    box = Box(tuple(map(parse_input, ranges)))
    for name in box.names:
        if box.names.count(name) > 1:
            raise InputError(f"{quoted(name)} is given twice.", "Give each input its own name.", "--range")
    return box
