"""A measure, together with each row's influence on it.

A measure is a function of the rows' weights. A row's influence is the derivative in its weight, and the
measure's error is about the sum of weight times influence. So one formula, in `scoring/intervals.py`, gives
the variance of every measure. That is the infinitesimal jackknife.

Only a mean, a ranking and Cox's two measures work out their influence. The rest follow by the chain rule.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

from binarsity_cli.base.arrays import Vector

Bounds = tuple[float, float]
UNBOUNDED, POSITIVE, SHARE, SIGNED_SHARE = (-math.inf, math.inf), (0.0, math.inf), (0.0, 1.0), (-1.0, 1.0)


@dataclass(frozen=True, eq=False)
class Estimate:
    value: float
    influence: Callable[[int], Vector]
    """For each row of the part with this number. It is worked out only when it is asked for."""
    bounds: Bounds = UNBOUNDED
    """Of the values that the measure can take."""
    telling_share: float = 1.0
    """The share of the cases that a perfect value rests on: for a ranking, those of the rarer label."""
    optimism: Callable[[float], float] | None = None
    """For the largest of many gaps: by how much chance raises it, given its standard error."""

    def __post_init__(self) -> None:
        # Several measures, and their differences from an incumbent's, ask for the same part in turn.
        object.__setattr__(self, "influence", lru_cache(maxsize=1)(self.influence))

    def mapped(self, value: float, slope: float, bounds: Bounds) -> "Estimate":
        """A function of this measure, from the function's value and its slope there."""
        return replace(self, value=value, influence=lambda part: slope * self.influence(part), bounds=bounds)

    def minus(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, lambda part: self.influence(part) - other.influence(part))

    def over(self, other: "Estimate", bounds: Bounds = UNBOUNDED) -> "Estimate":
        ratio = self.value / other.value
        return Estimate(
            ratio, lambda part: (self.influence(part) - ratio * other.influence(part)) / other.value, bounds
        )


Estimates = dict[str, Estimate | None]
"""None marks a measure that a constant target leaves undefined."""
Measures = dict[str, float | None]


def values_of(estimates: Estimates) -> Measures:
    return {name: None if estimate is None else estimate.value for name, estimate in estimates.items()}
