"""How differently two sets of rows fall into the same bins."""

from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Indices, Vector

_POOL_ROWS = 5


def psi_parts(expected: np.ndarray, actual: np.ndarray) -> Vector:
    """Each bin's part of the population stability index, from counts whose last axis runs over the bins.

    A bin that is empty on one side would make it infinite, and has half a row in the logarithm.
    """
    before, after = (counts / counts.sum(axis=-1, keepdims=True) for counts in (expected, actual))
    filled = [
        np.where(counts > 0, counts, 0.5) / counts.sum(axis=-1, keepdims=True)
        for counts in (expected, actual)
    ]
    return np.abs((after - before) * np.log(filled[1] / filled[0]))


def surprise(expected: np.ndarray, actual: np.ndarray) -> Vector:
    """The likelihood ratio statistic for both counts having come from one distribution."""
    return _surprise_parts(expected, actual).sum(axis=-1)


def _surprise_parts(expected: np.ndarray, actual: np.ndarray) -> Vector:
    counts = np.array([expected, actual], np.float64)
    pooled = counts.sum(axis=0) / counts.sum(axis=(0, -1))[..., None]
    likely = pooled * counts.sum(axis=-1, keepdims=True)
    ratios = np.divide(counts, likely, out=np.ones(counts.shape), where=counts > 0)
    return 2 * (counts * np.log(ratios)).sum(axis=0)


@dataclass(frozen=True)
class Excess:
    psi: float
    """Less what chance gives on average."""
    p_value: float
    """Of the likelihood ratio test."""


def beyond_chance(expected: Vector, actual: Vector, dispersion: Vector) -> Excess:
    """From effective counts. `dispersion` multiplies the variance of a bin whose rows are unusually heavy.

    Between two samples of one source, the PSI is about chi-squared times 1/n + 1/m. That
    needs a few rows in each bin, so runs of thin bins are pooled first.
    """
    from scipy.special import chdtrc

    sizes = np.array([expected.sum(), actual.sum()])
    shares = (expected + actual) / sizes.sum()
    pools = _pools(shares * sizes.min(), np.clip(sizes.min() / _POOL_ROWS, 1, _POOL_ROWS))
    spread = np.bincount(pools, shares * dispersion)
    is_held = spread > 0
    before, after, shares = (np.bincount(pools, counts)[is_held] for counts in (expected, actual, shares))
    if len(shares) < 2:
        return Excess(0.0, 1.0)
    # Up to a fifth more than chi-squared where a pool expects only a few rows.
    dispersion = spread[is_held] / shares * (1 + np.minimum(1 / (shares * sizes.min()), 0.2))
    chance = (1 - shares) @ dispersion * (1 / sizes).sum()
    statistic = (_surprise_parts(before, after) / dispersion).sum()
    p_value = chdtrc(len(shares) - 1, max(statistic, 0.0))
    return Excess(max(float(psi_parts(before, after).sum() - chance), 0.0), float(p_value))


def _pools(rows: Vector, least: float) -> Indices:
    """A pool for each bin that expects `least` rows. The others are joined, in order, to reach as many."""
    is_thin = rows < least
    thin_before = np.cumsum(rows * is_thin) - rows * is_thin / 2
    return np.where(is_thin, len(rows) + (thin_before // least).astype(np.intp), np.arange(len(rows)))
