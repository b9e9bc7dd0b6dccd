"""Counts."""

from binarsity_cli.base.arrays import Vector
from binarsity_cli.model.families.tweedie import Tweedie, finite_log


class Poisson(Tweedie):
    name = "poisson"
    takes = ("--exposure",)
    reports_dispersion = True
    event_name = "events"
    power = 1.0

    def events(self, target: Vector) -> Vector:
        return target

    def loss_and_slope(self, score: Vector, target: Vector) -> tuple[Vector, Vector]:
        mean = self.mean(score)
        return target * finite_log(target / mean) + (mean - target), mean - target


FAMILY = Poisson
