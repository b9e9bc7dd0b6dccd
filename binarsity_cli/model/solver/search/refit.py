"""The penalty and the curvature with which Newton's method fits the steps that a search has chosen.

    minimise over the coefficients in use    mean loss(X b) + sum_j ridge_j b_j^2 / 2 - shrinkage'b

A coefficient that its sign drives to zero leaves the model, unless its step is forced.
"""

from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Mask, Vector
from binarsity_cli.model.solver.design import Design
from binarsity_cli.model.solver.newton import Curvature, Iterate
from binarsity_cli.model.solver.objective import Objective
from binarsity_cli.model.solver.problem import Point
from binarsity_cli.model.solver.search.hessian_rows import HessianRows
from binarsity_cli.model.solver.speed import SLOW_REFIT
from binarsity_cli.model.solver.subproblem import SmoothModel


@dataclass(frozen=True)
class Ridge:
    """Both arrays run over the coefficients."""

    ridge: Vector
    shrinkage: Vector
    """The part of the gradient that is put down to chance in a text column's levels: see `levels`."""

    def value(self, coefficients: Vector) -> float:
        return float((self.ridge * coefficients / 2 - self.shrinkage) @ coefficients)

    def gradient(self, coefficients: Vector) -> Vector:
        return self.ridge * coefficients - self.shrinkage


def always_in_model(design: Design) -> Mask:
    """The intercept and the forced steps, shape (features,)."""
    is_kept = design.forced.copy()
    is_kept[0] = True
    return is_kept


def allowed_signs(design: Design) -> Vector:
    """For each feature 1 or -1 if it must have that sign, else 0. With several scores, all are free."""
    if design.n_scores > 1:
        return np.zeros(design.single.size)
    return design.may_rise.astype(float) - design.may_fall


class RefitCurvature(Curvature):
    """The search's own Hessian, which is brought up to date whenever the iterations converge slowly."""

    def __init__(self, hessian: HessianRows, ridge: Vector, least_gain: float) -> None:
        """It stops the loop once an iteration would gain less than `least_gain`."""
        self._hessian, self._ridge, self._least_gain = hessian, ridge, least_gain
        self._model: SmoothModel | None = None
        self._members = np.empty(0, np.intp)
        self._last_decrease = np.inf

    def model(self, objective: Objective, current: Iterate) -> SmoothModel | None:
        point, gradient = current.point, objective.gradient(current.point)
        model, decrease = self._model_and_decrease(point, gradient)
        is_slow = decrease >= self._least_gain and decrease > SLOW_REFIT * self._last_decrease
        if is_slow and self._hessian.refresh(point):
            self._model = None
            model, decrease = self._model_and_decrease(point, gradient)
        self._last_decrease = decrease
        return None if self._least_gain and decrease < self._least_gain else model

    def _model_and_decrease(self, point: Point, gradient: Vector) -> tuple[SmoothModel, float]:
        design = point.design
        members = np.flatnonzero(design.is_used(point.coefficients) | always_in_model(design))
        if self._model is None or not np.array_equal(members, self._members):
            indices = design.by_score(np.arange(design.size))[:, members].ravel()
            matrix = self._hessian.between(point, members)
            np.fill_diagonal(matrix, matrix.diagonal() + self._ridge[indices])
            signs = np.tile(allowed_signs(design)[members], design.n_scores)
            self._model, self._members = SmoothModel(indices, matrix, signs), members
        indices = self._model.indices
        return self._model, self._model.predicted_decrease(point.coefficients[indices], gradient[indices])
