"""A set of nodes, factorised once, that gives optimal weights and worst-case errors for any target."""

from functools import cached_property

import numpy as np

from binarsity_cli.base.arrays import Array, Indices
from binarsity_cli.kernel_quadrature.space import Space
from binarsity_cli.kernel_quadrature.systems import FeatureSystem, GramSystem, feature_count
from binarsity_cli.kernel_quadrature.targets import Targets

COINCIDENT = 1e-6
"""Nodes this close on every axis count as one: telling them apart would take enormous weights."""

ACCURATE = 1e-6
"""The features are tried when the Gram formula's relative allowance exceeds this."""


class NodeDesign:
    """Copies of a node share its weight equally. A node that nearly repeats another gets none."""

    def __init__(self, space: Space, nodes: Array) -> None:
        self.space = space
        self.nodes = nodes
        distinct, owners, self._copies = np.unique(
            space.canonical(nodes), axis=0, return_inverse=True, return_counts=True
        )
        self.distinct: Array = distinct
        self.owners: Indices = owners.ravel()
        """For each node, its row in `distinct`."""
        self.used = _well_separated(space, distinct)
        """The rows of `distinct` that carry weight."""
        self.gram = GramSystem(space, distinct[self.used])

    @cached_property
    def features(self) -> FeatureSystem | None:
        count = feature_count(self.gram)
        return None if count is None else FeatureSystem(self.space, self.gram.nodes, count)

    def fit(self, targets: Targets) -> tuple[Array, Array, Array]:
        """Optimal weights, shape (k, n); their n squared errors; and upper bounds on those."""
        weights, error, upper = best = self.gram.fit(targets)
        if (not self.gram.well_conditioned or (upper > (1 + ACCURATE) * error).any()) and self.features:
            other = self.features.fit(targets)
            weights, error, upper = (
                np.where(other[2] < upper, *pair) for pair in zip(other, best, strict=True)
            )
        shares = np.zeros((len(self.distinct), weights.shape[1]))
        shares[self.used] = weights / self._copies[self.used, None]
        return shares[self.owners], error, upper

    def averaged(self, values: Array) -> Array:
        """The mean of the values given for each distinct node."""
        return np.asarray(np.bincount(self.owners, values / self._copies[self.owners]), dtype=np.float64)


def _well_separated(space: Space, distinct: Array) -> Indices:
    first = distinct[:, 0]
    earlier, later = np.nonzero(np.triu(space.separation(first[:, None], first) < COINCIDENT, 1))
    for x in distinct.T[1:]:
        close = space.separation(x[earlier], x[later]) < COINCIDENT
        earlier, later = earlier[close], later[close]
    return np.setdiff1d(np.arange(len(distinct)), later)
