"""Two ways to find optimal weights and their errors: from the Gram matrix, and from the features.

Both minimise the squared error plus a ridge no larger than their own rounding and truncation, so that the
weights never grow to chase a gain that could not be certified. Errors are always those of the weights given.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.linalg import cho_factor, cho_solve, qr, solve_triangular

from binarsity_cli.base.arrays import EPSILON, Array
from binarsity_cli.kernel_quadrature.space import Space
from binarsity_cli.kernel_quadrature.targets import Targets

Operator = Callable[[Array], Array]

MAX_ENTRIES = 20_000_000
"""Of a table of features at the nodes."""


class GramSystem:
    """Closed forms, for any space. The formula cancels, so it resolves squared errors down to about 1e-12."""

    def __init__(self, space: Space, nodes: Array) -> None:
        self.space = space
        self.nodes = nodes
        self.matrix = space.kernel(nodes, nodes)
        self.rounding = 2 * EPSILON * (1 + space.dim)
        self.ridge = self.rounding * space.trace * len(nodes)
        self._factor = cho_factor(self.matrix + self.ridge * np.eye(len(nodes)), overwrite_a=True)

    @property
    def well_conditioned(self) -> bool:
        """Whether the ridge is too small to show in the weights."""
        return bool(np.diag(self._factor[0]).min() ** 2 > 1e8 * self.ridge)

    def solve(self, right: Array) -> Array:
        return cho_solve(self._factor, right, check_finite=False)

    def fit(self, targets: Targets, weights: Array | None = None) -> tuple[Array, Array, Array]:
        """Weights (optimal unless given), shape (k, n); their n squared errors; and upper bounds on those."""
        at_nodes = targets.at(self.nodes)
        if weights is None:
            weights = self.solve(at_nodes)
        # Each column is summed along contiguous memory, where numpy sums pairwise.
        terms = np.asfortranarray(weights * (self.matrix @ weights - 2 * at_nodes))
        error = np.maximum(targets.norm_squared + terms.sum(axis=0), 0)
        norm = math.sqrt(targets.norm_squared)
        scale = norm + np.abs(weights).sum(axis=0) * math.sqrt(self.space.trace)
        return weights, error, error + self.rounding * scale * (scale + 2 * targets.condition * norm)

    def error_operator(self, count: int) -> Operator:
        """T, such that g'Tg is the squared error plus the ridge for the g with these first coefficients."""
        eigenvalues = self.space.eigenvalues(count)
        mean_elements = self.space.features(self.nodes, count)
        mean_elements *= np.sqrt(eigenvalues)[:, None]
        return lambda g: eigenvalues * g - mean_elements @ self.solve(g @ mean_elements)


class FeatureSystem:
    """Least squares on the first `count` features. Nothing cancels, so it can resolve errors near 1e-24."""

    def __init__(self, space: Space, nodes: Array, count: int) -> None:
        self.space = space
        self.count = count
        self._features = space.features(nodes, count)
        self._tails = space.feature_tails(nodes, count)
        self._rounding = space.feature_rounding(nodes)
        ridge = np.diag(math.sqrt(len(nodes)) * (self._tails + self._rounding))
        self._q, self._r = qr(np.vstack([self._features, ridge]), mode="economic", overwrite_a=True)

    def fit(self, targets: Targets, weights: Array | None = None) -> tuple[Array, Array, Array]:
        """As `GramSystem.fit`."""
        head, tails, rounding = targets.expansion(self.count)
        if weights is None:
            weights = solve_triangular(self._r, self._q[: self.count].T @ head, check_finite=False)
        error = np.linalg.norm(head - self._features @ weights, axis=0)
        sizes = np.abs(weights)
        upper = (error + rounding + self._rounding @ sizes) ** 2 + (tails + self._tails @ sizes) ** 2
        return weights, error**2, upper

    def error_operator(self, count: int) -> Operator:
        """As `GramSystem.error_operator`, for a count up to this system's own."""
        roots = np.sqrt(self.space.eigenvalues(count))

        def apply(g: Array) -> Array:
            residual = np.pad(roots * g, (0, len(self._q) - count))
            for _ in range(2):  # the second pass removes the rounding of the first
                residual -= self._q @ (residual @ self._q)
            return roots * residual[:count]

        return apply


def feature_count(gram: GramSystem) -> int | None:
    """How many features hold the nodes to rounding, within a budget; None if the Gram matrix does better."""
    space, nodes = gram.space, gram.nodes
    budget = min(32 * len(nodes) + 512, MAX_ENTRIES // len(nodes))
    # Nodes far out in a Gaussian tail are beyond any budget, and have no weight to speak of.
    within_reach = nodes[space.feature_tails(nodes, budget) ** 2 < gram.rounding * space.trace]
    if not len(within_reach):
        return None
    count = 32
    while count < budget and space.feature_tails(within_reach, count).max() > EPSILON:
        count += count // 2
    return min(count, budget)
