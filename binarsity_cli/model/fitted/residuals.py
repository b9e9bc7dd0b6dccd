"""How far new values fall from their predictions, as validation saw it on held-out rows.

The range for a row with the prediction m is m + scale(m) * [q_low(m), q_high(m)], where the q are quantiles
of the residuals over their scale. Both are tabulated at a few predictions, and interpolated between them.
This is cross-conformal prediction (Vovk 2015), with residuals normalised so that their spread may vary.
"""

import numpy as np
from msgspec import Struct

from binarsity_cli.base.arrays import Vector
from binarsity_cli.base.errors import InputError


class Residuals(Struct, frozen=True, eq=False):
    predictions: Vector
    """Where the rest is tabulated, in increasing order."""
    scales: Vector
    """The mean size of a residual at each."""
    levels: Vector
    """Increasing, and symmetric about one half."""
    quantiles: tuple[Vector, ...]
    """For each of the `predictions`, one for each of the `levels`."""
    zeros: Vector | None = None
    """If no target was negative: the share of zeros at each of the `predictions`."""
    whole: bool = False
    """Whether the target counts events."""

    def __post_init__(self) -> None:
        lengths = {len(part) for part in (self.scales, self.quantiles, self.zeros) if part is not None}
        if lengths != {len(self.predictions)} or {len(row) for row in self.quantiles} != {len(self.levels)}:
            raise ValueError("the lists of the residuals differ in length")
        if (
            not len(self.levels)
            or (np.diff(self.predictions) <= 0).any()
            or (np.diff(self.levels) <= 0).any()
        ):
            raise ValueError("the predictions and levels of the residuals must increase")

    def check(self, coverage: float) -> None:
        most = 1 - 2 * self.levels[0]
        if not 0 < coverage <= most + 1e-12:
            cause = (
                f"{coverage:g} is out of range." if not 0 < coverage < 1 else "too few rows were held out."
            )
            remedy = f"Pass a share above 0 and at most {most:g}: 0.9 means 90%."
            raise InputError(cause, remedy, "--interval")

    def interval(self, prediction: Vector, coverage: float) -> tuple[Vector, Vector]:
        """The lower and the upper bounds, each of which a new value passes half of the remaining time."""
        tail, scale = (1 - coverage) / 2, scale_at(prediction, self.predictions, self.scales)
        by_row = np.array([np.interp([tail, 1 - tail], self.levels, row) for row in self.quantiles])
        lower, upper = (prediction + scale * np.interp(prediction, self.predictions, end) for end in by_row.T)
        if self.zeros is not None:
            holds_zero = np.interp(prediction, self.predictions, self.zeros) > tail
            lower, upper = np.where(holds_zero, 0.0, np.maximum(lower, 0)), np.maximum(upper, 0)
        return (np.round(lower), np.round(upper)) if self.whole else (lower, upper)


def scale_at(prediction: Vector, tabulated: Vector, scales: Vector) -> Vector:
    """Beyond the table it goes on growing, on the side towards which it grows."""
    width = tabulated[-1] - tabulated[0]
    growth = (scales[-1] - scales[0]) / width if width else 0.0
    beyond = prediction - np.clip(prediction, tabulated[0], tabulated[-1])
    return np.interp(prediction, tabulated, scales) + np.maximum(growth * beyond, 0)
