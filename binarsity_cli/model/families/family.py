"""Losses. Each is half the unit deviance, so that a perfect prediction costs zero."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from binarsity_cli.base.arrays import Vector

# Scores are clipped here before exp(), far beyond any fit, so that a wild trial step cannot overflow.
LARGEST_SCORE = 300.0
_TINY = 1e-300


class Family(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def curvature_bound(self) -> float | None:
        """The largest second derivative of the loss, if there is one."""

    def mean(self, score: Vector) -> Vector:
        """The inverse link."""

    def loss_and_slope(self, score: Vector, target: Vector) -> tuple[Vector, Vector]:
        """Each row's loss and its derivative in the score."""

    def curvature(self, score: Vector, target: Vector) -> Vector:
        """Each row's second derivative in the score."""

    def null_terms(self, target: Vector, offset: Vector) -> tuple[Vector, Vector]:
        """Row terms whose weighted sums have the best constant's mean as their ratio."""

    def link(self, mean: float) -> float: ...


@dataclass(frozen=True)
class Gaussian:
    name: str = "gaussian"
    curvature_bound: float = 1.0

    def mean(self, score: Vector) -> Vector:
        return score

    def loss_and_slope(self, score: Vector, target: Vector) -> tuple[Vector, Vector]:
        residual = score - target
        return 0.5 * residual * residual, residual

    def curvature(self, score: Vector, target: Vector) -> Vector:
        return np.ones(len(score))

    def null_terms(self, target: Vector, offset: Vector) -> tuple[Vector, Vector]:
        return target, np.ones(len(target))

    def link(self, mean: float) -> float:
        return mean


@dataclass(frozen=True)
class Logistic:
    name: str = "logistic"
    curvature_bound: float = 0.25

    def mean(self, score: Vector) -> Vector:
        return 1 / (1 + np.exp(-np.maximum(score, -LARGEST_SCORE)))

    def loss_and_slope(self, score: Vector, target: Vector) -> tuple[Vector, Vector]:
        sign = 1 - 2 * target
        odds_of_error = sign * score
        np.exp(np.minimum(odds_of_error, LARGEST_SCORE, out=odds_of_error), out=odds_of_error)
        total = odds_of_error + 1
        odds_of_error *= sign
        odds_of_error /= total
        return np.log(total, out=total), odds_of_error

    def curvature(self, score: Vector, target: Vector) -> Vector:
        odds = np.exp(-np.abs(score))
        return odds / (1 + odds) ** 2

    def null_terms(self, target: Vector, offset: Vector) -> tuple[Vector, Vector]:
        return target, np.ones(len(target))

    def link(self, mean: float) -> float:
        share = min(max(mean, 1e-12), 1 - 1e-12)
        return float(np.log(share / (1 - share)))


@dataclass(frozen=True)
class PowerVariance:
    """Variance proportional to mean**power, with a log link: Poisson at 1, gamma at 2, Tweedie between."""

    name: str
    power: float
    curvature_bound: None = None

    def mean(self, score: Vector) -> Vector:
        return np.exp(np.clip(score, -LARGEST_SCORE, LARGEST_SCORE))

    def loss_and_slope(self, score: Vector, target: Vector) -> tuple[Vector, Vector]:
        mean = self.mean(score)
        ratio = target / mean
        log_ratio = np.log(np.maximum(ratio, _TINY))
        if self.power == 1:
            return target * log_ratio + (mean - target), mean - target
        if self.power == 2:
            return ratio - 1 - log_ratio, 1 - ratio
        # mean^b ((ratio^b - 1) / (a b) - (ratio - 1) / a), written to stay exact as the power nears 2.
        a, b = 1 - self.power, 2 - self.power
        scale = mean**b
        growth = np.where(target > 0, np.expm1(b * log_ratio), -1.0) / b
        return scale * (growth - (ratio - 1)) / a, scale * (1 - ratio)

    def curvature(self, score: Vector, target: Vector) -> Vector:
        mean = self.mean(score)
        return mean ** (2 - self.power) * (2 - self.power + (self.power - 1) * target / mean)

    def null_terms(self, target: Vector, offset: Vector) -> tuple[Vector, Vector]:
        return target * np.exp((1 - self.power) * offset), np.exp((2 - self.power) * offset)

    def link(self, mean: float) -> float:
        return float(np.log(max(mean, 1e-120)))


FAMILIES: dict[str, Family] = {
    "gaussian": Gaussian(),
    "logistic": Logistic(),
    "poisson": PowerVariance("poisson", 1.0),
    "gamma": PowerVariance("gamma", 2.0),
    "tweedie": PowerVariance("tweedie", 1.5),
}


def family_named(name: str, power: float | None = None) -> Family:
    return PowerVariance(name, power) if name == "tweedie" and power is not None else FAMILIES[name]
