"""What a text column's levels are worth, once the luck of each one's few rows is taken out.

Levels that are sorted by their own targets and then split look useful even if they are pure noise, and the
more so the more there are. So the search sees each level's estimate shrunk by empirical Bayes.
"""

import numpy as np

from binarsity_cli.base.arrays import Mask, Vector

_FEWEST_LEVELS = 4
"""With fewer there is next to no choice in the order, and no estimate of their spread."""


def shrunk(estimates: Vector, variances: Vector, trusted: Mask) -> Vector:
    """Posterior means under a normal prior, whose variance is DerSimonian and Laird's (1986) estimate.

    A level without rows has an infinite variance. A `trusted` level that stands further out than the largest
    of so many would by chance is shrunk less, since one level may be all that matters in a column.
    """
    precision = 1 / variances
    count, total = np.count_nonzero(precision), precision.sum()
    if not count:
        return np.zeros(len(estimates))
    weights = precision / total
    squares = (estimates - weights @ estimates) ** 2
    if count < _FEWEST_LEVELS:
        return np.where(precision > 0, estimates, weights @ estimates)
    spread = (weights @ squares - (count - 1) / total) / max(1 - weights @ weights, 1e-12)
    prior = np.maximum(
        np.where(trusted, squares - 3 * np.log(count) * variances, 0), max(spread, 1e-6 / total)
    )
    kept = prior / (prior + variances)
    mean = np.average(estimates, weights=1 / (prior + variances))
    return mean + kept * (estimates - mean)
