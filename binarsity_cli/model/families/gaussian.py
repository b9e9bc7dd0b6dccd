"""Least squares."""

import math

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.model.families.estimate import Estimates
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.families.links import IDENTITY
from binarsity_cli.model.families.measures import Scored


class Gaussian(Family):
    name = "gaussian"
    link = IDENTITY
    takes = ("--sigma", "--solver fista", "--lambda theory")
    quadratic = True
    headline = ("rmse", "mae", "r2")
    curvature_bound = 1.0

    def loss_and_slope(self, score: Vector, target: Vector) -> tuple[Vector, Vector]:
        residual = score - target
        return 0.5 * residual * residual, residual

    def curvature(self, score: Vector, target: Vector) -> Vector:
        return np.ones(len(score))

    def null_terms(self, target: Vector, offset: Vector) -> tuple[Vector, Vector]:
        return target - offset, np.ones(len(target))

    def named_loss(self, loss: float) -> tuple[str, float]:
        return "RMSE", math.sqrt(2 * max(loss, 0.0))

    def estimates(self, rows: Scored, baseline: Scored) -> Estimates:
        return rows.errors() | {"r2": baseline.explained(rows.loss())}


FAMILY = Gaussian
