"""Two labels."""

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.model.families.estimate import SHARE, Estimates
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.families.links import LARGEST_SCORE, LOGIT
from binarsity_cli.model.families.measures import Scored
from binarsity_cli.model.families.ranking import Ranking


class Logistic(Family):
    name = "logistic"
    link = LOGIT
    takes = ("--positive", "--solver fista", "--lambda theory")
    has_labels = may_separate = True
    event_name = "events"
    has_dispersion = has_closed_null = False
    headline = ("auc", "ks", "log_loss")
    curvature_bound = 0.25
    decades = 5  # Smaller lambdas would only push the scores of separable rows further out.

    def events(self, target: Vector) -> Vector:
        return target

    def loss_and_slope(self, score: Vector, target: Vector) -> tuple[Vector, Vector]:
        """log(1 + odds of the wrong label), and p - target. It works in place, since every pass runs it."""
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

    def ranked(self, rows: Scored) -> list[Vector]:
        return [1 - rows.target, rows.target]

    def estimates(self, rows: Scored, baseline: Scored) -> Estimates:
        of_ranking: Estimates = dict.fromkeys(("auc", "gini", "ks", "average_precision"))
        if rows.varies:
            ranking = Ranking(rows, lambda part: part.prediction)
            auc = ranking.area()
            of_ranking = {
                "auc": auc,
                "gini": ranking.gini(auc),
                "ks": ranking.widest_gap(),
                "average_precision": ranking.average_precision(),
            }
        return of_ranking | {
            "log_loss": rows.loss(),
            "brier": rows.mean(lambda part: (part.prediction - part.target) ** 2),
            "accuracy": rows.mean(lambda part: (part.prediction > 0.5) == part.target, SHARE),
        }


FAMILY = Logistic
