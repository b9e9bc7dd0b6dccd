"""How sure a share of counted runs is."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from binarsity_cli.base.arrays import Array


def clopper_pearson(hits: ArrayLike, misses: ArrayLike, tail: float) -> tuple[Array, Array]:
    """The exact interval for the chance of a hit. Each end fails with at most the probability `tail`."""
    low = betaincinv(np.maximum(hits, 1), np.add(misses, 1), tail)
    high = betaincinv(np.add(hits, 1), np.maximum(misses, 1), 1 - tail)
    return np.where(hits, low, 0.0), np.where(misses, high, 1.0)
