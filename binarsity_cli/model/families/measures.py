"""Weighted measures of predictions, from which each family picks its own."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from binarsity_cli.base.arrays import Vector

if TYPE_CHECKING:
    from binarsity_cli.model.families.family import Family

Measures = dict[str, float | None]
"""None marks a measure that a constant target leaves undefined."""


@dataclass(frozen=True, eq=False)
class Scored:
    family: "Family"
    target: Vector
    score: Vector
    """With the logarithm of the exposure."""
    weight: Vector

    @cached_property
    def prediction(self) -> Vector:
        return self.family.mean(self.score)

    def average(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=self.weight))

    @cached_property
    def loss(self) -> float:
        """Half the mean deviance."""
        return max(self.average(self.family.loss_and_slope(self.score, self.target)[0]), 0.0)

    def best_constant(self, offset: Vector) -> "Scored":
        """The same rows, predicted by their exposure and an intercept alone."""
        above, below = map(self.average, self.family.null_terms(self.target, offset))
        return replace(self, score=self.family.link.score(above / below) + offset)

    def explained(self, baseline: "Scored") -> float | None:
        return 1 - self.loss / baseline.loss if np.ptp(self.target) > 0 and baseline.loss else None

    def errors(self) -> Measures:
        error = self.prediction - self.target
        return {"rmse": math.sqrt(self.average(error * error)), "mae": self.average(np.abs(error))}
