"""Positive amounts."""

from binarsity_cli.base.arrays import Mask, Vector
from binarsity_cli.model.families.tweedie import Tweedie, finite_log


class Gamma(Tweedie):
    name = "gamma"
    takes = ("--exposure",)
    target_rule = "must be above zero"
    event_name = None
    power = 2.0

    def allows(self, target: Vector) -> Mask:
        return target > 0

    def loss_and_slope(self, score: Vector, target: Vector) -> tuple[Vector, Vector]:
        ratio = target / self.mean(score)
        return ratio - 1 - finite_log(ratio), 1 - ratio


FAMILY = Gamma
