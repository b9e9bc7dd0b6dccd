"""How differently two sets of rows fall into the same bins."""

import numpy as np

from binarsity_cli.base.arrays import Vector


def psi_parts(expected: np.ndarray, actual: np.ndarray) -> Vector:
    """Each bin's part of the population stability index, from counts whose last axis runs over the bins.

    A bin that is empty on one side would make it infinite, and has half a row in the logarithm.
    """
    before, after = (own / own.sum(axis=-1, keepdims=True) for own in (expected, actual))
    filled = [np.where(own > 0, own, 0.5) / own.sum(axis=-1, keepdims=True) for own in (expected, actual)]
    return np.abs((after - before) * np.log(filled[1] / filled[0]))


def surprise(expected: np.ndarray, actual: np.ndarray) -> Vector:
    """The likelihood ratio statistic for both counts having come from one distribution."""
    counts = np.array([expected, actual], np.float64)
    pooled = counts.sum(axis=0) / counts.sum(axis=(0, -1))[..., None]
    likely = pooled * counts.sum(axis=-1, keepdims=True)
    ratios = np.divide(counts, likely, out=np.ones(counts.shape), where=counts > 0)
    return 2 * (counts * np.log(ratios)).sum(axis=(0, -1))
