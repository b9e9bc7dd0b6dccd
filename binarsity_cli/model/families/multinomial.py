"""Three or more labels, with one score for each. The solver's scores have shape (labels, rows)."""

import numpy as np

from binarsity_cli.base.arrays import Matrix, Vector
from binarsity_cli.model.families.estimate import SHARE, Estimate, Estimates
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.families.links import SOFTMAX
from binarsity_cli.model.families.measures import Scored

MOST_LABELS = 100


class Multinomial(Family):
    name = "multinomial"
    link = SOFTMAX
    refuses = ("--increasing", "--decreasing", "--monotone auto", "--offset", "--bins-from", "--penalty btv")
    version = 2
    has_classes = may_separate = has_rough_hessian = True
    has_dispersion = False
    headline = ("log_loss", "accuracy")
    decades = 5

    def __init__(self, n_labels: int = 3) -> None:
        self.n_scores = n_labels

    def observed(self, target: Vector) -> Matrix:
        return (np.arange(self.n_scores)[:, None] == target).astype(np.float64)

    events_by_score = observed

    def saved_intercept(self, intercept: np.ndarray) -> Vector:
        """Only the differences between the labels matter, so none is made the reference."""
        return intercept - intercept.mean()

    def fitted(self, score: Matrix, target: Vector) -> Matrix:
        odds = np.exp(score - score.max(axis=0))
        odds /= odds.sum(axis=0)
        return odds

    def loss_and_slope(self, score: Matrix, target: Vector) -> tuple[Vector, Matrix]:
        of_true_label = target.astype(np.intp), np.arange(len(target))
        # One array holds the shifted scores, then the odds, the probabilities, and at last the slopes.
        slope = score - score.max(axis=0)
        loss = -slope[of_true_label]
        total = np.exp(slope, out=slope).sum(axis=0)
        slope /= total
        slope[of_true_label] -= 1
        return loss + np.log(total), slope

    def curvature(self, score: Matrix, target: Vector) -> Matrix:
        """Of each score alone."""
        probabilities = self.fitted(score, target)
        return probabilities * (1 - probabilities)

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

    def estimates(self, rows: Scored, baseline: Scored) -> Estimates:
        return {
            "log_loss": rows.loss(),
            "brier": rows.mean(
                lambda part: ((part.prediction.T - self.observed(part.target)) ** 2).sum(axis=0)
            ),
            "accuracy": rows.mean(lambda part: self.summary(part.prediction) == part.target, SHARE),
            "balanced_accuracy": self._mean_recall(rows),
        }

    def _mean_recall(self, rows: Scored) -> Estimate:
        """Over the labels that occur."""
        counts = self.confusion(rows)
        seen = counts.sum(axis=1)
        recall, n_seen = counts.diagonal() / np.where(seen > 0, seen, 1), np.count_nonzero(seen)

        def influence(number: int) -> Vector:
            part = rows.part(number)
            label = part.target.astype(np.intp)
            return ((self.summary(part.prediction) == label) - recall[label]) / (n_seen * seen[label])

        return Estimate(float(recall.sum() / n_seen), influence, SHARE, seen[seen > 0].min() / seen.sum())

    def confusion(self, rows: Scored) -> Matrix:
        """The weight of the rows by their label, and then by the likeliest one."""
        size, counts = self.n_scores, np.zeros(self.n_scores**2)
        for part in rows.parts():
            cells = part.target * size + self.summary(part.prediction)
            counts += np.bincount(cells.astype(np.intp), part.weight, size * size)
        return counts.reshape(size, size)


FAMILY = Multinomial
