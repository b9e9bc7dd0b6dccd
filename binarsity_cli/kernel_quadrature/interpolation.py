"""The kernel interpolant of values at the nodes, and its pointwise error bound.

With K the kernel matrix of the nodes and k_x the kernel between them and x, the interpolant of values y is
k_x' K^-1 y. For a function of norm 1 it is off by at most the power function, sqrt(k(x, x) - k_x' K^-1 k_x).
"""

import math

import numpy as np

from binarsity_cli.base.arrays import Array
from binarsity_cli.kernel_quadrature.design import NodeDesign
from binarsity_cli.kernel_quadrature.targets import PointValues

_POINTS_AT_ONCE = 256


class Interpolant:
    """Values given for copies of one node are averaged."""

    def __init__(self, design: NodeDesign, values: Array) -> None:
        self._design = design
        self._values = values
        self._averages = design.averaged(values)
        self._known = {
            node.tobytes(): value for node, value in zip(design.distinct, self._averages, strict=True)
        }

    @property
    def conflicting(self) -> bool:
        """Whether some node was given different values."""
        return not np.allclose(self._values, self._averages[self._design.owners], rtol=1e-9, atol=0)

    @property
    def norm(self) -> float:
        """The interpolant's norm, or less where rounding limits it: a lower bound on the function's."""
        values = self._averages[self._design.used]
        scale = float(np.abs(values).max()) or 1.0
        return scale * math.sqrt(abs(float((values / scale) @ self._design.gram.solve(values / scale))))

    def __call__(self, points: Array) -> tuple[Array, Array]:
        """The values at the points, and bounds on their errors for a function of norm 1."""
        space = self._design.space
        points = space.canonical(points)
        values, bounds = np.empty(len(points)), np.empty(len(points))
        for start in range(0, len(points), _POINTS_AT_ONCE):
            batch = slice(start, start + _POINTS_AT_ONCE)
            weights, _, upper = self._design.fit(PointValues(space, points[batch]))
            values[batch], bounds[batch] = self._values @ weights, np.sqrt(upper)
        # At a node the optimal weights are known exactly, however ill-conditioned the system is.
        for row, point in enumerate(points):
            known = self._known.get(point.tobytes())
            if known is not None:
                values[row], bounds[row] = known, 0.0
        return values, bounds
