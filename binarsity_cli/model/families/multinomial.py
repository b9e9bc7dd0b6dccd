"""Three or more labels, with one score for each. The solver's scores have shape (labels, rows)."""

import numpy as np

from binarsity_cli.base.arrays import Matrix, Vector
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.families.links import SOFTMAX
from binarsity_cli.model.families.measures import Measures, Scored

MOST_LABELS = 100


class Multinomial(Family):
    name = "multinomial"
    link = SOFTMAX
    refuses = ("--increasing", "--decreasing", "--monotone auto", "--offset", "--bins-from", "--penalty btv")
    version = 2
    has_classes = True
    has_dispersion = False
    headline = ("log_loss", "accuracy")
    decades = 5

    def __init__(self, n_labels: int = 3) -> None:
        self.n_scores = n_labels

    def observed(self, target: Vector) -> Matrix:
        return (np.arange(self.n_scores)[:, None] == target).astype(np.float64)

    def fitted(self, score: Matrix, target: Vector) -> Matrix:
        odds = np.exp(score - score.max(axis=0))
        odds /= odds.sum(axis=0)
        return odds

    def loss_and_slope(self, score: Matrix, target: Vector) -> tuple[Vector, Matrix]:
        own, slope = (target.astype(np.intp), np.arange(len(target))), score - score.max(axis=0)
        loss = -slope[own]
        total = np.exp(slope, out=slope).sum(axis=0)
        slope /= total
        slope[own] -= 1
        return loss + np.log(total), slope

    def curvature(self, score: Matrix, target: Vector) -> Matrix:
        """Of each score on its own."""
        chances = self.fitted(score, target)
        return chances * (1 - chances)

    def null_terms(self, target: Vector, offset: Vector) -> tuple[Matrix, Vector]:
        return self.observed(target), np.ones(len(target))

    def named_loss(self, loss: float) -> tuple[str, float]:
        return "log loss", max(loss, 0.0)

    def summary(self, score: Matrix) -> Vector:
        return score.argmax(axis=-1).astype(np.float64)

    def compared(self, rows: Scored) -> list[Vector]:
        """Whether the likeliest label is right, and the chance that the model gives it."""
        return [
            (self.summary(rows.prediction) == rows.target).astype(np.float64),
            rows.prediction.max(axis=1),
        ]

    def measures(self, rows: Scored, baseline: Scored) -> Measures:
        counts = self.confusion(rows)
        seen = counts.sum(axis=1)
        return {
            "log_loss": rows.loss,
            "brier": rows.average(
                lambda own: ((own.prediction.T - self.observed(own.target)) ** 2).sum(axis=0)
            ),
            "accuracy": float(counts.trace() / seen.sum()),
            "balanced_accuracy": float(np.mean(counts.diagonal()[seen > 0] / seen[seen > 0])),
        }

    def confusion(self, rows: Scored) -> Matrix:
        """The weight of the rows by their label, and then by the likeliest one."""
        size, counts = self.n_scores, np.zeros(self.n_scores**2)
        for own in rows.parts():
            cells = own.target * size + self.summary(own.prediction)
            counts += np.bincount(cells.astype(np.intp), own.weight, size * size)
        return counts.reshape(size, size)


FAMILY = Multinomial
