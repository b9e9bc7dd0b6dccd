"""Choosing among scores that differ only by rounding, as those of duplicate columns do: the first wins."""

import numpy as np

from binarsity_cli.base.arrays import Array, Indices

TIE = 1e-9


def first_largest(scores: Array, scale: float = 0.0) -> int:
    """The flat index of the first score that ties with the largest, relative to its size plus `scale`."""
    largest = scores.max()
    return int(np.argmax(scores >= largest - TIE * (abs(largest) + scale)))


def decreasing_order(scores: Array) -> Indices:
    """Indices of non-negative scores from the largest down, tied ones in their own order."""
    order = np.argsort(-scores)
    ordered = scores[order]
    ranks = np.cumsum(np.r_[False, ordered[1:] < (1 - TIE) * ordered[:-1]])
    return order[np.lexsort((order, ranks))]
