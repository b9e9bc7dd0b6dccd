"""Amounts that may be zero: the variance is proportional to mean**power, between Poisson's and gamma's."""

from typing import ClassVar

import numpy as np

from binarsity_cli.base.arrays import Mask, Vector
from binarsity_cli.model.families.estimate import SIGNED_SHARE, Estimates
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.families.links import LOG
from binarsity_cli.model.families.measures import Scored
from binarsity_cli.model.families.ranking import Ranking


class Tweedie(Family):
    name = "tweedie"
    link = LOG
    takes: ClassVar[tuple[str, ...]] = ("--exposure", "--power")
    event_name: ClassVar[str | None] = "non-zero"
    target_rule = "cannot be negative"
    headline = ("gini", "deviance", "deviance_explained")
    power: float = 1.5

    def __init__(self, power: float | None = None) -> None:
        self.power = power or self.power

    def allows(self, target: Vector) -> Mask:
        return target >= 0

    def events(self, target: Vector) -> Vector:
        return np.sign(target)

    def loss_and_slope(self, score: Vector, target: Vector) -> tuple[Vector, Vector]:
        # mean^b ((ratio^b - 1) / (a b) - (ratio - 1) / a), written to stay exact as the power nears 2.
        mean = self.mean(score)
        ratio, a, b = target / mean, 1 - self.power, 2 - self.power
        scale = mean**b
        growth = np.where(target > 0, np.expm1(b * finite_log(ratio)), -1.0) / b
        return scale * (growth - (ratio - 1)) / a, scale * (1 - ratio)

    def curvature(self, score: Vector, target: Vector) -> Vector:
        mean = self.mean(score)
        return mean ** (2 - self.power) * (2 - self.power + (self.power - 1) * target / mean)

    def null_terms(self, target: Vector, offset: Vector) -> tuple[Vector, Vector]:
        return target * np.exp((1 - self.power) * offset), np.exp((2 - self.power) * offset)

    def estimates(self, rows: Scored, baseline: Scored) -> Estimates:
        gini = normalized = None
        if rows.totals(self.ranked).all():
            gini = Ranking.gini(Ranking(rows, lambda part: part.score).area())
            if "best_gini" not in baseline.shared:
                by_rate = Ranking(rows, lambda part: part.target / part.column("exposure"))
                baseline.shared["best_gini"] = Ranking.gini(by_rate.area())
            best = baseline.shared["best_gini"]
            normalized = gini.over(best, SIGNED_SHARE) if best.value > 1e-9 else None
        return super().estimates(rows, baseline) | {"gini": gini, "normalized_gini": normalized}


def finite_log(ratio: Vector) -> Vector:
    return np.log(np.maximum(ratio, 1e-300))


FAMILY = Tweedie
