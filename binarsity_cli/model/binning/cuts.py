"""Quantile cuts that respect ties.

Of K bins, bin k starts at the first distinct value that has k / K of the weight below it. A value that would
fill a bin gets one to itself, and the runs of values between such ones share the other bins in proportion to
their weight, by Sainte-Laguë's divisors. Each cut is the shortest decimal between two adjacent values.
"""

import itertools

import numpy as np

from binarsity_cli.base.arrays import Indices, Vector
from binarsity_cli.model.binning.decimals import roundest_moments, shortest_decimals

_SLACK = 1e-9
"""Keeps a sum of weights that should equal a quantile on the same side of it, however it was rounded."""


def quantile_cuts(
    values: np.ndarray, weights: Vector | None, n_bins: int, rounded: bool = False, on_clock: bool = False
) -> Vector:
    """At most `n_bins` - 1 increasing cuts. NaN is ignored, and infinities count with the end values.

    `on_clock` says that the values are seconds, which people read as a time of day.
    """
    if weights is None:
        distinct, counts = np.unique(values, return_counts=True)
    else:
        distinct, inverse = np.unique(values, return_inverse=True)
        counts = np.bincount(inverse, weights, len(distinct))
    finite = np.isfinite(distinct)
    if np.count_nonzero(finite) < 2:
        # With no finite values to tell apart, the infinities are all that the column has to say.
        distinct = np.unique(np.nan_to_num(distinct[~np.isnan(distinct)]))[:n_bins]
        return shortest_decimals(distinct[:-1], distinct[1:])
    mass = counts[finite].astype(np.float64)
    mass[0] += counts[distinct == -np.inf].sum()
    mass[-1] += counts[distinct == np.inf].sum()
    distinct = distinct[finite]
    starts = bin_starts(mass, n_bins)
    first, last = _leeway(mass, starts) if rounded else (starts, starts)
    cut_between = roundest_moments if on_clock else shortest_decimals
    return cut_between(distinct[first - 1], distinct[last])


def _leeway(mass: Vector, starts: Indices) -> tuple[Indices, Indices]:
    """The first and the last value at which each bin may start, while all bins keep their middle rows.

    A value with a bin of its own keeps it.
    """
    cumulative, edges = np.cumsum(mass), np.concatenate([[0], starts, [len(mass)]])
    mass_below, bin_mass = np.append(0, cumulative)[edges[:-1]], np.add.reduceat(mass, edges[:-1])
    lower, upper = (
        np.clip(np.searchsorted(cumulative, mass_below + share * bin_mass), edges[:-1], edges[1:] - 1)
        for share in (0.4, 0.6)
    )
    is_fixed = (np.diff(edges)[:-1] == 1) | (np.diff(edges)[1:] == 1)
    return np.where(is_fixed, starts, upper[:-1] + 1), np.where(is_fixed, starts, lower[1:])


def bin_starts(mass: Vector, n_bins: int) -> Indices:
    """The distinct value at which each bin but the first starts.

    A value that would fill a bin gets its own, and the runs of values between those share all other bins.
    """
    if len(mass) <= n_bins:
        return np.arange(1, len(mass))
    heavy = _heavy_values(mass, n_bins)
    if not heavy.size:
        return _even_starts(mass, n_bins)
    edges = np.unique(np.concatenate([[0, len(mass)], heavy, heavy + 1]))
    lengths, masses = np.diff(edges), np.add.reduceat(mass, edges[:-1])
    shares = np.ones(len(lengths), np.intp)
    for _ in range(n_bins - len(lengths)):
        shares[np.argmax(np.where(shares < lengths, masses / (shares + 0.5), -1))] += 1
    inner = [
        start + bin_starts(mass[start:stop], share)
        for (start, stop), share in zip(itertools.pairwise(edges), shares.tolist(), strict=True)
        if share > 1
    ]
    return np.sort(np.concatenate([edges[1:-1], *inner]))


def _heavy_values(mass: Vector, n_bins: int) -> Indices:
    """Values with at least a bin's share of the rows that heavier ones leave, as far as the bins suffice."""
    if mass.max() * n_bins < mass.sum() * (1 - _SLACK):
        return np.empty(0, np.intp)
    order = np.argsort(-mass, kind="stable")
    left = np.cumsum(mass[order][::-1])[::-1][: n_bins - 1]
    fills_a_bin = mass[order[: n_bins - 1]] * np.arange(n_bins, 1, -1) >= left * (1 - _SLACK)
    for count in range(int(np.cumprod(fills_a_bin).sum()), 0, -1):
        heavy = order[:count]
        if len(np.unique(np.concatenate([[0, len(mass)], heavy, heavy + 1]))) - 1 <= n_bins:
            return heavy
    return np.empty(0, np.intp)


def _even_starts(mass: Vector, n_bins: int) -> Indices:
    """Bin k starts at the first value with k / n_bins of the rows below it."""
    through = np.cumsum(mass)
    quantiles = (np.arange(1, n_bins) - _SLACK) * (through[-1] / n_bins)
    return np.unique(np.minimum(np.searchsorted(through, quantiles) + 1, len(mass) - 1))
