"""Weighted draws of the inputs, to push through a fitted function.

Half follow the inputs' laws. The others reach the rare corners: their normal scores are stretched, most for
the inputs that matter most. Weights undo that, and never exceed 2. This is defensive importance sampling.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from binarsity_cli.base.arrays import Array, Matrix, Vector
from binarsity_cli.kernel_quadrature.box.inputs import Box
from binarsity_cli.kernel_quadrature.box.placement import sobol_shares

REPLICATES = 8
"""Independent scramblings, whose spread is the error of having only so many draws."""
_STRETCH = 6
"""What is added to the variance of the normal scores, over all inputs."""
_LAST_SCORE = 7
_LEVEL = 0.99
"""Of the draws' own margin. That leaves most of an interval's 5% to the fit."""


@dataclass(frozen=True)
class Draws:
    standard: Array
    weights: Vector
    """They average 1. Row i belongs to the replicate i % REPLICATES, and the first rows are a sample too."""


def draw_inputs(box: Box, importance: Vector, count: int, rng: np.random.Generator) -> Draws:
    """`count` is a power of two, and `importance` holds the inputs' shares of the variance."""
    stretch = np.sqrt(1 + _STRETCH * importance / (importance.sum() or 1))
    sets = [sobol_shares(box.dim, count // (2 * REPLICATES), rng) for _ in range(2 * REPLICATES)]
    scores = ndtri(np.stack(sets, axis=1))
    scores[:, REPLICATES:] *= stretch
    scores = scores.reshape(count, box.dim)
    log_ratio = scores**2 @ (1 - stretch**-2) / 2 - np.log(stretch).sum()
    weights = 2 / (1 + np.exp(log_ratio))
    shares = ndtr(scores.clip(-_LAST_SCORE, _LAST_SCORE))
    return Draws(box.standard_quantiles(shares), weights)


@dataclass(frozen=True)
class Sample:
    """A function's values at the draws."""

    values: Vector
    weights: Vector

    @cached_property
    def _sorted(self) -> tuple[Vector, Vector]:
        """The values, and the share up to and with each."""
        order = np.argsort(self.values)
        return self.values[order], np.cumsum(self.weights[order]) / self.weights.sum()

    def quantiles(self, levels: Vector) -> Vector:
        values, shares = self._sorted
        return values[np.searchsorted(shares[:-1], levels)]

    def above(self, thresholds: Vector) -> tuple[Vector, Vector]:
        """The share above each of these increasing thresholds, and the margin of its interval."""
        n_passed = np.searchsorted(thresholds, self.values)
        cells = n_passed * REPLICATES + np.arange(len(n_passed)) % REPLICATES
        by_cell = np.bincount(cells, self.weights, (len(thresholds) + 1) * REPLICATES)
        passing = np.cumsum(by_cell.reshape(-1, REPLICATES)[::-1], axis=0)[::-1]
        shares = passing[1:].sum(axis=1) / passing[0].sum()
        # Replicates may agree by chance, so allow for at least two more draws on either side.
        least = 2 * np.minimum(np.minimum(shares, 1 - shares), 1 / len(n_passed))
        return shares, replicate_margin(passing[1:] / passing[0]) + least


def replicate_margin(estimates: Matrix) -> Vector:
    """Half the width of the interval of their mean. The last axis holds the replicates."""
    quantile = stdtrit(REPLICATES - 1, (1 + _LEVEL) / 2)
    return quantile * estimates.std(axis=-1, ddof=1) / np.sqrt(REPLICATES)
