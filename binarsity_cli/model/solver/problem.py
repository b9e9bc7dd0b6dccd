"""What is minimised: mean loss over the training rows, plus lambda times the design's norm."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from binarsity_cli.base.arrays import Indices, Matrix, Vector
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.families.links import best_level
from binarsity_cli.model.solver.basis import Basis
from binarsity_cli.model.solver.certificate import Certificate
from binarsity_cli.model.solver.design import Design, Effects
from binarsity_cli.model.solver.rows import Rows
from binarsity_cli.model.solver.shard import Remembering, Shard

_EPSILON = float(np.finfo(float).eps)
_REMEMBERED_ROWS = 5_000_000
_FINEST_BREACH = 1e-14
"""No tolerance asks for less than this share of the largest useful lambda."""


@dataclass(frozen=True)
class HeldOutLoss:
    cases: float
    weight: float
    mean: float
    mean_square: float


@dataclass(frozen=True)
class Point:
    """Coefficients, with all that one pass over the rows says about them."""

    design: Design
    coefficients: Vector
    loss: float
    per_bin: Vector
    """The gradient in the bins' effects."""
    gradient: Vector
    held_out: HeldOutLoss
    family: Family
    """As it stands at these coefficients: see `Family.at`."""


@dataclass(frozen=True)
class Fit:
    strength: float
    point: Point
    objective: float
    binarsity: int
    certificate: Certificate
    iterations: int
    norm: float | None = None
    """Euclidean norm of the slides' coefficient vector, when a ball constrains it."""


class Solver(Protocol):
    def solve(self, strength: float, tolerance: float) -> Fit:
        """Minimise at this lambda, starting where the last call ended."""

    def rest(self) -> None:
        """Free what only speeds up the next call."""


@dataclass(frozen=True)
class Problem:
    rows: Rows
    design: Design
    family: Family
    held_out: int | None = None

    @property
    def basis(self) -> Basis:
        return self.design.steps

    def on(self, design: Design) -> "Problem":
        """The same rows under another design, without summing again what does not depend on it."""
        other = replace(self, design=design)
        vars(other).update(
            _null_sums=self._null_sums,
            n_cases=self.n_cases,
            _magnitudes=self._magnitudes,
            signal=self.signal,
            rounding=self.rounding,
        )
        return other

    @cached_property
    def _null_sums(self) -> Vector:
        return self.rows.total(Shard.null_sums, self.family, self.held_out)

    @property
    def total_weight(self) -> float:
        return float(self._null_sums[0])

    @cached_property
    def n_cases(self) -> float:
        """The independent cases among the training rows."""
        return float(self.rows.total(Shard.case_total, self.held_out)[0])

    @property
    def training_share(self) -> float:
        """Of all cases."""
        return self.n_cases / self.rows.n_cases

    @cached_property
    def null(self) -> Point:
        """The best constant."""
        _, *above, below, has_offset = self._null_sums
        coefficients = self.design.constant(self.family.link.scores(np.divide(above, below)))
        if has_offset and not self.family.has_closed_null:
            unit = np.eye(1, self.design.size)[0]
            coefficients[0] = best_level(lambda level: self.evaluate(level * unit).gradient[0])
        return self.evaluate(coefficients)

    @cached_property
    def signal(self) -> float:
        """The lambda at which the first step joins the best constant."""
        return float(np.max(self.design.pull(self.null.gradient)[1:] / self.design.scale[1:], initial=0.0))

    @cached_property
    def _magnitudes(self) -> Vector:
        return self.total_at(Shard.magnitudes, self.null.coefficients) / self.total_weight

    @property
    def null_curvature(self) -> float:
        return float(self._magnitudes[1])

    @cached_property
    def rounding(self) -> float:
        """The rounding error of a gradient entry."""
        slope, curvature = self._magnitudes
        return float(8 * _EPSILON * (slope + curvature * abs(self.null.coefficients[0])))

    def total_at(self, sums: Callable[..., Vector], coefficients: Vector) -> Vector:
        """One of a shard's sums over the training rows, at these coefficients."""
        return self.rows.total(sums, *self._at(coefficients))

    def _at(self, coefficients: Vector) -> tuple[Family, int | None, Sequence[Effects]]:
        """The arguments of such a sum. The last family is kept, since a Hessian follows its gradient."""
        effects, (before, family) = self.design.applied(coefficients), vars(self).get("_last", (None, None))
        if before is None or not np.array_equal(before, coefficients):
            effects = (
                Remembering(effects)
                if self.family.has_time and self.rows.n_rows < _REMEMBERED_ROWS
                else effects
            )
            family = self.family.at(self.rows, self.held_out, effects)
            if family is not self.family:
                vars(self)["_last"] = coefficients.copy(), family
        return family, self.held_out, effects

    def evaluate(self, coefficients: Vector) -> Point:
        sums = self.rows.total(Shard.pass_sums, *(arguments := self._at(coefficients)))
        loss, cases, weight, held_loss, held_square = sums[self.design.size :].tolist()
        held_out = HeldOutLoss(cases, weight, held_loss / (weight or 1), held_square / (weight or 1))
        with np.errstate(over="ignore", invalid="ignore"):
            means = sums[: self.design.size] / self.total_weight
            per_bin, gradient = means[: self.basis.size], self.design.gradient(means)
        return Point(
            self.design, coefficients, loss / self.total_weight, per_bin, gradient, held_out, arguments[0]
        )

    def hessian(self, coefficients: Vector, indices: Indices, sample_size: int | None) -> Matrix:
        """Between the chosen coefficients, from all rows or from a sample of them."""
        arguments = *self._at(coefficients), self.design.select(indices)
        if sample_size is None:
            return self._uncoupled(self.rows.total(Shard.hessian, *arguments), self.rows.total, *arguments)
        sample = self.rows.sample(sample_size)
        hessian = sample.hessian(*arguments, self.rows.on_threads)
        return self._uncoupled(hessian, lambda sums, *more: sums(sample, *more), *arguments)

    def information(self, coefficients: Vector, indices: Indices) -> Matrix:
        """The Hessian's expectation under the model, as exactly as it can be had."""
        arguments = *self._at(coefficients), self.design.select(indices)
        return self._uncoupled(
            self.rows.total(Shard.information, *arguments), self.rows.total, *arguments, exact=True
        )

    def _uncoupled(
        self, sums: Matrix, total: Callable[..., Matrix], family: Family, *more: Any, exact: bool = False
    ) -> Matrix:
        if (coupling := family.coupling(total, *more, exact=exact)) is not None:  # type: ignore[misc]
            # A little is left, or a step that is constant in each stratum would have no curvature at all.
            sums -= coupling * (1 if exact else 1 - 1e-6)
        sums /= self.total_weight
        return sums

    def objective(self, point: Point, strength: float) -> float:
        return point.loss + strength * self.design.norm(point.coefficients)

    def unit(self, strength: float, tolerance: float) -> float:
        """What a violation is measured against: lambda, unless that is next to nothing."""
        return max(strength, _FINEST_BREACH / tolerance * self.signal, self.rounding, np.finfo(float).tiny)

    def violation(self, point: Point, strength: float, tolerance: float) -> Vector:
        """Each coordinate's breach of optimality beyond rounding, as a share of its penalty weight.

        If none exceeds v, convexity puts the objective within about 2v of its minimum, relatively.
        """
        excess = self.design.violation(point.coefficients, point.gradient, strength)
        excess -= self.rounding
        np.maximum(excess, 0.0, out=excess)
        excess /= self.unit(strength, tolerance)
        excess /= self.design.scale
        return excess
