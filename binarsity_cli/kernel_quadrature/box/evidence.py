"""Whether the tails are to be read from the fit, or from counting the runs.

The kernel knows its own error if the function is smooth, or smooth with even noise. At a jump it does not.
But if the nodes follow the inputs' laws, the count of runs above a threshold is binomial, or less variable.
"""

from dataclasses import dataclass
from enum import Enum

import numpy as np
from scipy.special import bdtr

from binarsity_cli.base.arrays import Vector
from binarsity_cli.kernel_quadrature.box.binomial import clopper_pearson
from binarsity_cli.kernel_quadrature.box.check import UNEXPLORED
from binarsity_cli.kernel_quadrature.box.surface import LEVEL, Surface

_CLOSE, _FAIR, _POOR, _NOISY = 0.01, 0.05, 0.2, 0.3
"""The misses of left-out runs, as a share of the values' deviation."""
_EVEN, _SPIKY = 4.5, 6
"""The kurtosis of the misses, which is 3 for normal ones."""
_MOSTLY_NOISE = 0.7
_FEW_UNKNOWN = 0.05
_KOLMOGOROV = 1.95
"""Independent draws are farther from their law once in a thousand times."""
_TAIL = (1 - LEVEL) / 2


class Basis(Enum):
    FIT = "fit"
    BOTH = "both"
    """The fit's estimate, in an interval that also holds that of the runs."""
    RUNS = "runs"


def choose_basis(surface: Surface, is_sample: bool) -> Basis:
    if surface.is_constant:
        return Basis.RUNS
    if surface.unknown < _FEW_UNKNOWN:
        return Basis.FIT
    error, squares = surface.relative_error, surface.standard_misses**2
    kurtosis = np.mean(squares**2) / np.mean(squares) ** 2
    is_noise = kurtosis < _EVEN and surface.noise > _MOSTLY_NOISE * error * surface.spread
    is_indicator = len(np.unique(surface.values)) == 2
    if surface.plateau or is_indicator or (error > _POOR and not is_noise):
        return Basis.RUNS if is_sample else Basis.BOTH
    limit = _NOISY if is_noise else _FAIR if kurtosis < _SPIKY else _CLOSE
    return Basis.FIT if error < limit else Basis.BOTH


def follows_laws(surface: Surface, unexplored: float) -> bool:
    """Whether the nodes could be a sample: they leave no gap, and each input passes Kolmogorov's test."""
    box, count = surface.box, len(surface.sample)
    standard = np.sort(box.to_standard(surface.points[surface.sample]), axis=0)
    shares = (np.arange(count) + 0.5) / count
    margin = _KOLMOGOROV / np.sqrt(count)
    for each, x in zip(box.inputs, standard.T, strict=True):
        is_low = x[shares > margin] < each.quantiles(shares[shares > margin] - margin)
        is_high = x[shares < 1 - margin] > each.quantiles(shares[shares < 1 - margin] + margin)
        if is_low.any() or is_high.any():
            return False
    return unexplored <= UNEXPLORED


@dataclass(frozen=True)
class Counts:
    """What the runs say without any fit. Each result is an estimate and the two ends of its interval."""

    values: Vector
    """In increasing order."""

    def above(self, thresholds: Vector) -> tuple[Vector, Vector, Vector]:
        """With Clopper and Pearson's interval."""
        below = np.searchsorted(self.values, thresholds, "right")
        above = len(self.values) - below
        return above / len(self.values), *clopper_pearson(above, below, _TAIL)

    def quantile(self, level: float) -> tuple[float, float, float]:
        """Between two order statistics. An end is infinite if there are too few runs beyond the quantile."""
        count = len(self.values)
        ranks = np.searchsorted(bdtr(np.arange(count + 1), count, level), [_TAIL, 1 - _TAIL])
        low, high = np.r_[-np.inf, self.values, np.inf][ranks + np.array([0, 1])]
        return float(np.quantile(self.values, level, method="inverted_cdf")), float(low), float(high)
