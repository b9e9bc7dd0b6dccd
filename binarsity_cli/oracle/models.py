"""How each theorem's target arises from the true score, and how its error is measured."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from scipy.special import entr, expit

from binarsity_cli.base.arrays import Vector


class TheoremModel(ABC):
    theorem: ClassVar[int]
    error_name: ClassVar[str]
    level: ClassVar[float]
    """The truth's level, in jumps."""
    has_noise_scale: ClassVar[bool] = False
    """Whether lambda grows with the noise's deviation."""
    has_ball: ClassVar[bool] = False
    """Whether the estimate is kept in a ball. Its fast rate then needs the cone of the observed noise."""

    @abstractmethod
    def draw(self, mean: Vector, noise: float, generator: np.random.Generator) -> Vector: ...

    @abstractmethod
    def error(self, truth: Vector, score: Vector) -> float: ...

    @abstractmethod
    def dual_objective(self, target: Vector, slope: Vector) -> float:
        """At a feasible slope of the loss."""


class GaussianNoise(TheoremModel):
    theorem = 1
    error_name = "mean squared error"
    level = 1.0
    has_noise_scale = True

    def draw(self, mean: Vector, noise: float, generator: np.random.Generator) -> Vector:
        return mean + noise * generator.normal(size=len(mean))

    def error(self, truth: Vector, score: Vector) -> float:
        return float(np.mean((truth - score) ** 2))

    def dual_objective(self, target: Vector, slope: Vector) -> float:
        return -float(np.mean(slope * (target + slope / 2)))


class CoinFlips(TheoremModel):
    theorem = 2
    error_name = "Kullback-Leibler divergence"
    level = -0.5  # It keeps the probabilities on both sides of one half.
    has_ball = True

    def draw(self, mean: Vector, noise: float, generator: np.random.Generator) -> Vector:
        return (generator.random(len(mean)) < mean).astype(float)

    def error(self, truth: Vector, score: Vector) -> float:
        divergence = np.logaddexp(0, score) - np.logaddexp(0, truth) - expit(truth) * (score - truth)
        return max(0.0, float(divergence.mean()))

    def dual_objective(self, target: Vector, slope: Vector) -> float:
        probability = np.clip(target + slope, 0, 1)
        return float(np.mean(entr(probability) + entr(1 - probability)))


MODELS = {"gaussian": GaussianNoise(), "logistic": CoinFlips()}
"""By the family that is fitted."""
