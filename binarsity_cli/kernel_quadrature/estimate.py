"""A squared error together with how well floating point could compute it."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

RESOLUTION = 0.01
"""An error is resolved when its upper bound is within this share of its computed value."""


@dataclass(frozen=True)
class SquaredError:
    computed: float
    """Never negative."""
    upper: float
    """The computed value plus the allowances for rounding and truncation."""

    @property
    def resolved(self) -> bool:
        return self.upper <= (1 + RESOLUTION) * self.computed

    @property
    def value(self) -> float:
        """The figure to show: the computed value if it is resolved, else the upper bound."""
        return self.computed if self.resolved else self.upper


def mean_error(errors: Sequence[SquaredError]) -> SquaredError:
    return SquaredError(fmean(error.computed for error in errors), fmean(error.upper for error in errors))
