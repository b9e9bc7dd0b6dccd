"""Ordering a text column's levels by their effect, so that the best split of them is a cut.

Levels that are sorted by their own targets and then split look useful even if they are pure noise, and the
more so the more there are. So the search sees each level's estimate e, of variance v, shrunk by empirical
Bayes toward the levels' mean m:

    m + tau^2 / (tau^2 + v) * (e - m),

where tau^2 is DerSimonian and Laird's (1986) estimate of the true variance between levels.
"""

import numpy as np

from binarsity_cli.base.arrays import Indices, Mask, Vector
from binarsity_cli.model.solver.problem import Point
from binarsity_cli.model.solver.search.chains import Chains

_FEWEST_LEVELS = 4
"""With fewer there is next to no choice in the order, and no estimate of their spread."""
_NORMAL_ROWS = 30
"""The estimate of a level with the curvature of this many rows is about normal, even in its tails."""
_OUTLIER = 3
"""Times log(levels): a squared z-score that chance seldom reaches. The largest of n is about 2 log(n)."""
_LEAST_SPREAD = 1e-6
"""Of tau^2, over the variance of the mean. It keeps the order of levels that are shrunk all the way."""


def order_by_effect(
    chains: Chains, point: Point, bin_curvatures: Vector, noise: float, row_curvature: float
) -> tuple[Indices, Vector]:
    """A new `Chains.order`, sorted within each group of levels; and the shrinkage, by bin.

    A level's estimate is its working response: its effect after a Newton iteration of its own. Subtracting
    the shrinkage from the gradient by bin turns that into the shrunk estimate. `noise` = 0 shrinks nothing.
    """
    order, shrinkage = chains.order.copy(), np.zeros(chains.size)
    effects = chains.effects(point.coefficients[: chains.size])
    for places in chains.sortable_levels:
        bins = np.sort(order[places])
        curvature = bin_curvatures[bins]
        has_rows = curvature > 0
        inverse_curvature = np.divide(1, curvature, np.full(len(bins), np.inf), where=has_rows)
        estimates = effects[bins] - point.bin_gradient[bins] * np.where(has_rows, inverse_curvature, 0)
        means = estimates
        if noise > 0:
            may_be_outlier = curvature > _NORMAL_ROWS * row_curvature
            means = shrunk(estimates, noise * inverse_curvature, may_be_outlier)
        shrinkage[bins] = curvature * (means - estimates)
        group = np.cumsum(point.coefficients[places] != 0)
        means_in_order = means[np.searchsorted(bins, order[places])]
        order[places] = order[places][np.lexsort((means_in_order, group))]
    return order, shrinkage


def shrunk(estimates: Vector, variances: Vector, may_be_outlier: Mask) -> Vector:
    """The posterior means. A level without rows has an infinite variance.

    A possible outlier that stands further out than the largest of so many would by chance gets a wider prior,
    since one level may be all that matters in a column.
    """
    precision = 1 / variances
    n_levels, total_precision = np.count_nonzero(precision), precision.sum()
    if not n_levels:
        return np.zeros(len(estimates))
    weights = precision / total_precision
    pooled_mean = weights @ estimates
    if n_levels < _FEWEST_LEVELS:
        return np.where(precision > 0, estimates, pooled_mean)

    squares = (estimates - pooled_mean) ** 2
    beyond_chance = weights @ squares - (n_levels - 1) / total_precision
    tau_squared = max(beyond_chance / max(1 - weights @ weights, 1e-12), _LEAST_SPREAD / total_precision)
    outlier_variance = np.where(may_be_outlier, squares - _OUTLIER * np.log(n_levels) * variances, 0)
    prior_variance = np.maximum(outlier_variance, tau_squared)
    mean = np.average(estimates, weights=1 / (prior_variance + variances))
    return mean + prior_variance / (prior_variance + variances) * (estimates - mean)
