"""Weighted measures of predictions, suited to each family."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.model.families.family import Family

Measures = dict[str, float | None]
"""None marks a measure that a constant target leaves undefined."""


@dataclass(frozen=True, eq=False)
class Scored:
    family: Family
    target: Vector
    score: Vector
    """With the logarithm of the exposure."""
    weight: Vector

    @cached_property
    def prediction(self) -> Vector:
        return self.family.mean(self.score)

    def average(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=self.weight))

    @cached_property
    def loss(self) -> float:
        """Half the mean deviance."""
        return max(self.average(self.family.loss_and_slope(self.score, self.target)[0]), 0.0)


def best_constant(rows: Scored, offset: Vector) -> Scored:
    """The same rows, predicted by their exposure and an intercept alone."""
    above, below = map(rows.average, rows.family.null_terms(rows.target, offset))
    return replace(rows, score=rows.family.link(above / below) + offset)


def measures(rows: Scored, baseline: Scored) -> Measures:
    error = rows.prediction - rows.target
    squared_error = rows.average(error * error)
    varies = np.ptp(rows.target) > 0
    if rows.family.name == "logistic":
        auc, precision = _ranking(rows) if varies else (None, None)
        return {
            "auc": auc,
            "gini": None if auc is None else 2 * auc - 1,
            "average_precision": precision,
            "log_loss": rows.loss,
            "brier": squared_error,
            "accuracy": rows.average((rows.prediction > 0.5) == rows.target),
        }
    explained = 1 - rows.loss / baseline.loss if varies and baseline.loss else None
    errors: Measures = {"rmse": math.sqrt(squared_error), "mae": rows.average(np.abs(error))}
    if rows.family.name == "gaussian":
        return errors | {"r2": explained}
    return {"deviance": 2 * rows.loss, "deviance_explained": explained} | errors


def _ranking(rows: Scored) -> tuple[float, float]:
    """AUC, in which a tie counts half, and average precision."""
    rank = np.unique(-rows.prediction, return_inverse=True)[1]
    positive, negative = (np.bincount(rank, rows.weight * label) for label in (rows.target, 1 - rows.target))
    found, false_alarms = np.cumsum(positive), np.cumsum(negative)
    auc = (found - positive / 2) / found[-1] @ (negative / false_alarms[-1])
    return float(auc), float(found / (found + false_alarms) @ (positive / found[-1]))
