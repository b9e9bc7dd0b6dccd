"""How a row's score, which is a sum of effects, becomes its prediction."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from binarsity_cli.base.arrays import Matrix, Vector

LARGEST_SCORE = 300.0
"""Scores are clipped here before exp(), far beyond any fit, so that a wild trial step cannot overflow."""


@dataclass(frozen=True)
class Link:
    formula: str
    """The mean in terms of `score`. People read it, and SQL is made from it, so it must parse as SQL."""
    mean: Callable[[Vector], Vector]
    scores: Callable[[Any], Any]
    """The inverse of `mean`, kept finite."""
    ratio: str | None = None
    """What the exponential of an effect is called, if it means anything."""
    limit: float = math.inf
    """If finite, `mean` clips the score to this size first, and an export must too."""
    bounds: tuple[float, float] = (-math.inf, math.inf)
    """Of a mean."""

    def score(self, mean: float) -> float:
        return float(self.scores(mean))


def best_level(slope: Callable[[float], float]) -> float:
    """The constant score at which a loss with this rising slope is least, where no formula gives it."""
    from scipy.optimize import brentq

    low, high = -LARGEST_SCORE, LARGEST_SCORE
    return low if slope(low) >= 0 else high if slope(high) <= 0 else brentq(slope, low, high, xtol=1e-15)


def _exponential(score: Vector) -> Vector:
    return np.exp(np.clip(score, -LARGEST_SCORE, LARGEST_SCORE))


def _logarithm(mean: Vector) -> Vector:
    return np.log(np.maximum(mean, 1e-120))


def _sigmoid(score: Vector) -> Vector:
    return 1 / (1 + np.exp(-np.maximum(score, -LARGEST_SCORE)))


def _log_odds(mean: Vector) -> Vector:
    share = np.clip(mean, 1e-12, 1 - 1e-12)
    return np.log(share / (1 - share))


def _softmax(scores: Matrix) -> Matrix:
    odds = _exponential(scores)
    return odds / odds.sum(axis=-1, keepdims=True)


def _log_shares(shares: Vector) -> Vector:
    return np.log(np.maximum(shares, 1e-12))


IDENTITY = Link("score", np.asarray, np.asarray)
LOG = Link("exp(score)", _exponential, _logarithm, "multiplier", LARGEST_SCORE, (0, math.inf))
SOFTMAX = Link("exp(score)", _softmax, _log_shares, limit=LARGEST_SCORE)
"""Its formula gives each label's odds, which are then divided by their sum."""
HAZARD = replace(LOG, ratio="hazard ratio")
LOGIT = Link("1 / (1 + exp(-score))", _sigmoid, _log_odds, "odds ratio", bounds=(0, 1))
