"""The exponent of a power law, from mean errors that are themselves estimated.

The slope of log mean error against log x is sum_i c_i log m_i, with the least-squares weights c. By the delta
method its variance is c' V c, where V is the covariance of the means, each divided by its own value. That
misses whatever the draws share, such as one design for each size, and any bend in the curve. So the interval
is the wider of that one and Student's, from the scatter of the points about the line.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

from binarsity_cli.base.arrays import Matrix
from binarsity_cli.oracle.verdicts import Verdict

COVERAGE = 0.95
MARGIN = 0.25
"""Of the claimed slope. It reaches half way from the fast rate 1/n to the slow rate 1/sqrt(n)."""


@dataclass(frozen=True)
class Slope:
    value: float
    low: float
    high: float
    claimed: float
    verdict: Verdict
    """On the sizes that were tried. No finite run can refute a rate, so it never sets an exit status."""


def fit_slope(
    x: ArrayLike, means: ArrayLike, covariance: Matrix, claimed: float, *, or_steeper: bool = False
) -> Slope:
    """`x` and `means` have shape (sizes,), and `covariance`, of the means, (sizes, sizes)."""
    means = np.asarray(means, dtype=float)
    centred, logs = np.log(x) - np.mean(np.log(x)), np.log(means)
    weights = centred / (centred @ centred)
    value, quantile = float(weights @ logs), (1 + COVERAGE) / 2
    variance = float((weights / means) @ covariance @ (weights / means))
    reach = math.inf if math.isnan(variance) else float(ndtri(quantile)) * math.sqrt(max(variance, 0.0))
    freedom = len(means) - 2
    if freedom > 0:
        scatter = np.sum((logs - logs.mean() - value * centred) ** 2) / freedom
        reach = max(reach, float(stdtrit(freedom, quantile)) * math.sqrt(scatter * (weights @ weights)))

    least, most = sorted([(value - reach) / claimed, (value + reach) / claimed])
    floor, ceiling = 1 - MARGIN, math.inf if or_steeper else 1 + MARGIN
    verdict: Verdict = "undecided"
    if floor <= least and most <= ceiling:
        verdict = "holds"
    elif most < floor or least > ceiling:
        verdict = "violated"
    return Slope(value, value - reach, value + reach, claimed, verdict)


def slope_of_draws(x: ArrayLike, errors: Matrix, claimed: float) -> Slope | None:
    """`errors` has shape (sizes, draws). Draw j of each size may share its noise with draw j of the others.

    None without two sizes, or if an error is always zero.
    """
    sizes, draws = errors.shape
    if sizes < 2 or not errors.any(axis=1).all():
        return None
    covariance = np.cov(errors) / draws if draws > 1 else np.full((sizes, sizes), math.nan)
    return fit_slope(x, errors.mean(axis=1), covariance, claimed)
