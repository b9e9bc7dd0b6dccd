"""Runs that all, or nearly all, give one value, as those of a rare event do.

The fit then sees too little to judge its own error. But if m of n runs leave the plateau, the share of the
box that does so lies in Clopper and Pearson's interval, which for m = 0 reaches to about 3.7 / n.
"""

from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.kernel_quadrature.box.binomial import clopper_pearson

_FLAT = 1e-3
"""As a share of the values' range."""
_MOST_DEPARTURES = 4
_FEWEST_FLAT_RUNS_A_DEPARTURE = 3


@dataclass(frozen=True)
class Plateau:
    level: float
    departures: Vector
    """From the level, of the runs that leave it."""
    shares: tuple[float, float]
    """The least and the most of the box that may leave it."""

    @property
    def extremes(self) -> tuple[float, float]:
        """The departures to allow for, downwards and upwards: those seen, or else an assumption."""
        if len(self.departures):
            return min(float(self.departures.min()), 0), max(float(self.departures.max()), 0)
        if self.level in (0, 1):  # As for an indicator.
            return -self.level, 1 - self.level
        return -abs(self.level), abs(self.level)

    @property
    def interval(self) -> tuple[float, float]:
        """Of the mean."""
        least, most = self.shares
        down, up = self.extremes
        smallest_shift = least * float(self.departures.mean()) if len(self.departures) else 0.0
        return self.level + (most * down or smallest_shift), self.level + (most * up or smallest_shift)


def find_plateau(values: Vector, confidence: float, unknown: float) -> Plateau | None:
    """`unknown` is the share of the box that is no node. If that is under half, the runs are no sample."""
    median = float(np.median(values))
    is_flat = np.abs(values - median) <= _FLAT * np.ptp(values)
    n_flat, n_departures = int(is_flat.sum()), int((~is_flat).sum())
    if unknown < 0.5 and n_departures:
        return None
    if n_departures > min(_MOST_DEPARTURES, n_flat / _FEWEST_FLAT_RUNS_A_DEPARTURE):
        return None
    least, most = map(float, clopper_pearson(n_departures, n_flat, (1 - confidence) / 2))
    return Plateau(median, values[~is_flat] - median, (least, min(most, unknown)))
