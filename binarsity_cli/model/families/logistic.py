"""Two labels."""

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.families.links import LARGEST_SCORE, LOGIT
from binarsity_cli.model.families.measures import Measures, Scored


class Logistic(Family):
    name = "logistic"
    link = LOGIT
    takes = ("--positive", "--solver fista", "--lambda theory")
    has_labels = True
    has_dispersion = has_closed_null = False
    curvature_bound = 0.25
    decades = 5  # Smaller lambdas would only push the scores of separable rows further out.

    def events(self, target: Vector) -> Vector:
        return target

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

    def named_loss(self, loss: float) -> tuple[str, float]:
        return "log loss", max(loss, 0.0)

    def measures(self, rows: Scored, baseline: Scored) -> Measures:
        auc, precision = _ranking(rows) if np.ptp(rows.target) > 0 else (None, None)
        return {
            "auc": auc,
            "gini": None if auc is None else 2 * auc - 1,
            "average_precision": precision,
            "log_loss": rows.loss,
            "brier": rows.average((rows.prediction - rows.target) ** 2),
            "accuracy": rows.average((rows.prediction > 0.5) == rows.target),
        }


def _ranking(rows: Scored) -> tuple[float, float]:
    """AUC, in which a tie counts half, and average precision."""
    rank = np.unique(-rows.prediction, return_inverse=True)[1]
    positive, negative = (np.bincount(rank, rows.weight * label) for label in (rows.target, 1 - rows.target))
    found, false_alarms = np.cumsum(positive), np.cumsum(negative)
    auc = (found - positive / 2) / found[-1] @ (negative / false_alarms[-1])
    return float(auc), float(found / (found + false_alarms) @ (positive / found[-1]))


FAMILY = Logistic
