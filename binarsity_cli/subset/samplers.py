"""Exact random subsets of k columns.

With V_k the top k right singular vectors of X, the projection DPP draws S with probability det(V_k[S])^2
(Belhadji, Bardenet and Chainais, "A determinantal point process for column subset selection"). Volume
sampling draws it in proportion to det(X_S' X_S), which is a mixture of projection DPPs. The other samplers
draw columns independently, with replacement.
"""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from binarsity_cli.base.arrays import Array, Indices
from binarsity_cli.subset.matrix import column_squares, project_out
from binarsity_cli.subset.spectrum import Spectrum
from binarsity_cli.subset.ties import TIE, decreasing_order


class ProjectionChain:
    """The chain rule of the DPP with kernel VV': `weights` is proportional to the law of the next column."""

    def __init__(self, vectors: Array) -> None:
        self._vectors = vectors
        self._directions = np.empty((vectors.shape[1],) * 2, order="F")
        self.chosen: list[int] = []
        self.weights = column_squares(vectors.T)

    def take(self, column: int) -> Array:
        """Condition on this column; return the conditional kernel's column over the root of its diagonal."""
        direction = project_out(self._directions[:, : len(self.chosen)], self._vectors[column])
        direction /= np.linalg.norm(direction)
        self._directions[:, len(self.chosen)] = direction
        self.chosen.append(column)
        overlaps = self._vectors @ direction
        self.weights = np.maximum(self.weights - overlaps**2, 0)
        self.weights[column] = 0
        return overlaps


def sample_projection_dpp(vectors: Array, generator: Generator) -> Indices:
    """A sorted subset S with probability det(vectors[S])^2, for orthonormal columns (Hough et al. 2006)."""
    chain = ProjectionChain(vectors)
    for _ in range(vectors.shape[1]):
        cumulative = chain.weights.cumsum()
        chain.take(int(cumulative.searchsorted(generator.random() * cumulative[-1], side="right")))
    return np.sort(chain.chosen)


def high_leverage_columns(spectrum: Spectrum, theta: float) -> Indices:
    """The fewest columns whose leverage sums to k - 1 + 1/theta. Their number is the effective sparsity."""
    order = decreasing_order(spectrum.leverage)[: spectrum.sparsity]
    # The sum must pass k - 1 by more than rounding, or the rows of V_k kept could be dependent.
    needed = spectrum.k - 1 + max(1 / theta - TIE, TIE)
    return np.sort(order[: spectrum.leverage[order].cumsum().searchsorted(needed) + 1])


def dpp_draws(spectrum: Spectrum, generator: Generator, theta: float | None = None) -> Iterator[Indices]:
    """Endless draws of the projection DPP of V_k; given theta, conditioned on `high_leverage_columns`."""
    allowed: Indices = np.arange(len(spectrum.leading))
    vectors = spectrum.leading
    if theta is not None:
        # Orthonormalising the allowed rows scales every det(V[S])^2 alike, so no draw need be rejected.
        allowed = high_leverage_columns(spectrum, theta)
        vectors = np.linalg.qr(vectors[allowed])[0]
    while True:
        yield allowed[sample_projection_dpp(vectors, generator)]


def log_symmetric_polynomials(singular_values: Array, degree: int) -> Array:
    """Entry (l, n) is log e_l of the first n squared values, shape (degree + 1, len(values) + 1)."""
    logs = 2 * np.log(singular_values)
    table = np.full((degree + 1, len(logs) + 1), -np.inf)
    table[0] = 0
    for order in range(1, degree + 1):
        table[order, order:] = np.logaddexp.accumulate((logs + table[order - 1, :-1])[order - 1 :])
    return table


def volume_draws(spectrum: Spectrum, generator: Generator) -> Iterator[Indices]:
    """Endless draws with probability proportional to det(C'C), from a whole spectrum.

    k singular vectors are drawn with weight the product of their squared values, then their projection DPP
    (Kulesza and Taskar 2012, algorithm 8).
    """
    assert spectrum.whole
    table = log_symmetric_polynomials(spectrum.values, spectrum.k)
    while True:
        last, vectors = len(spectrum.values), []
        for order in range(spectrum.k, 0, -1):
            # Row `order` is the unnormalised distribution function of the last vector still to be drawn.
            last = int(table[order].searchsorted(table[order, last] - generator.exponential())) - 1
            vectors.append(last)
        yield sample_projection_dpp(spectrum.right[:, vectors], generator)


def independent_draws(weights: Array, samples: int, generator: Generator) -> Iterator[Indices]:
    """Endless sets: the distinct columns of `samples` draws with replacement, in proportion to weight."""
    possible = np.flatnonzero(weights)
    probabilities = weights[possible] / weights.sum()
    while True:
        yield possible[generator.multinomial(samples, probabilities) > 0]
