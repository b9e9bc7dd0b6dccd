"""The fixed data of a fit, and the smooth part of every objective: the mean loss over the training rows.

With v the rows' weights, p their precisions (see `shard`) and X the design,

    loss(b)     = sum_i v_i p_i l(x_i b + offset_i, y_i) / sum_i v_i
    gradient(b) = X' (v * p * slope) / sum_i v_i
    hessian(b)  = X' diag(v * p * curvature) X / sum_i v_i.

Cox's rows are tied by their risk sets, and its Hessian has a further term (`risk_sets`). The multinomial
Hessian has a block for each pair of classes (`classes.gram`).

The data of a `Problem` never change, though it caches sums. What a solver has reached so far is a `Point`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from binarsity_cli.base.arrays import EPSILON, Indices, Matrix, Vector
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.families.links import best_level
from binarsity_cli.model.solver.basis import Basis
from binarsity_cli.model.solver.certificate import Certificate
from binarsity_cli.model.solver.design import Design, Effects
from binarsity_cli.model.solver.risk_sets import Hazards, sum_risk_sets
from binarsity_cli.model.solver.rows import Rows
from binarsity_cli.model.solver.shard import CachedEffects, LossSums, Magnitudes, NullSums, Shard
from binarsity_cli.model.solver.speed import CACHED_SCORE_ROWS, Speed

_LONG_TABLE_CASES = 3000
_ROUNDING_ULPS = 8
"""A sum over the rows is taken to be right to this many units in the last place."""
_SATURATED_SHARE = 1e-3
"""A saturated fit has under this share of the null model's loss."""
_SATURATED_LOSS = 0.1
"""Its loss over all cases is also under this, since with large counts a tiny share is still a large loss."""
_SHARED_BY_DESIGNS = ("_null_sums", "n_cases", "_null_magnitudes", "lambda_max", "rounding")


@dataclass(frozen=True)
class HeldOutLoss:
    """The loss on the rows of the held-out fold: how many they are, and its first two moments."""

    cases: float
    weight: float
    mean: float
    mean_square: float


@dataclass(frozen=True)
class Point:
    """Coefficients, with the loss and its gradient there."""

    design: Design
    coefficients: Vector
    """Shape (design.size,)."""
    effects: Sequence[Effects]
    """The same, as a shard needs them to score its rows."""
    loss: float
    bin_gradient: Vector
    """Of the loss in each bin's effect, shape (scores * bins,)."""
    gradient: Vector
    """Of the loss in each coefficient."""
    held_out: HeldOutLoss
    family: Family
    """The problem's family, or for Cox its `Hazards` at these coefficients."""
    watched: Shard | None = None
    """The problem's."""

    def watched_scores(self) -> Vector:
        return np.empty(0) if self.watched is None else self.watched.full_score(self.effects)


@dataclass(frozen=True)
class Fit:
    """What a solver returns."""

    strength: float
    point: Point
    objective: float
    binarsity: int
    certificate: Certificate
    iterations: int
    norm: float | None = None
    """Euclidean norm of the slides' coefficient vector, when a ball constrains it."""


class Solver(Protocol):
    """A solver of the lasso that can follow a path."""

    def solve(self, strength: float, tolerance: float) -> Fit:
        """Minimise at this lambda, starting where the last call ended."""

    def release(self) -> None:
        """Free the memory that only speeds up the next call."""


@dataclass(frozen=True)
class Problem:
    rows: Rows
    design: Design
    family: Family
    held_out: int | None = None
    speed: Speed = field(default_factory=Speed)
    watched: Shard | None = None
    """Some of the held-out rows, whose scores validation keeps."""
    _last_hazards: list[tuple[Vector, Hazards]] = field(default_factory=list, init=False, compare=False)
    """A cache of at most one entry: a Hessian is asked for at the coefficients of the last gradient."""

    @property
    def basis(self) -> Basis:
        return self.design.steps

    def with_design(self, design: Design) -> "Problem":
        """The same rows under another design. It keeps the null model's sums, and so the same tolerances."""
        other = replace(self, design=design)
        # That is where `cached_property` looks first.
        vars(other).update({name: getattr(self, name) for name in _SHARED_BY_DESIGNS})
        return other

    # The loss and its derivatives.

    def evaluate(self, coefficients: Vector) -> Point:
        """One pass over the rows, after another for Cox's risk sets."""
        family, effects = self._prepare(coefficients)
        totals = self.rows.total(Shard.pass_sums, family, self.held_out, effects)
        n_slope_sums = len(totals) - len(LossSums._fields)
        slope_sums, sums = totals[:n_slope_sums], LossSums(*totals[n_slope_sums:].tolist())
        loss = sums.training_loss / self.total_weight
        divisor = sums.held_out_weight or 1
        held_out_loss = HeldOutLoss(
            sums.held_out_cases,
            sums.held_out_weight,
            mean=sums.held_out_loss / divisor,
            mean_square=sums.held_out_squared_loss / divisor,
        )
        # A wild trial point may overflow. The line search then rejects it.
        with np.errstate(over="ignore", invalid="ignore"):
            slope_means = slope_sums / self.total_weight
            gradient = self.design.gradient(slope_means)
        bin_gradient = slope_means[self.design.sum_spans[Basis.kind]]
        return Point(
            self.design,
            coefficients,
            list(effects),  # Without any scores that they have cached.
            loss,
            bin_gradient,
            gradient,
            held_out_loss,
            family,
            self.watched,
        )

    def hessian(self, coefficients: Vector, indices: Indices, sample_size: int | None = None) -> Matrix:
        """Between these coefficients, shape (indices, indices), from all rows or from a sample of them.

        It is only approximate where the family `has_rough_hessian`.
        """
        family, effects = self._prepare(coefficients)
        arguments = self.held_out, effects, self.design.select(indices)
        if sample_size is None:
            total = self.rows.total
            sums = total(Shard.hessian, family, *arguments)
        else:
            sample = self.rows.sample(sample_size)
            total = sample.total
            sums = sample.hessian(family, *arguments, self.rows.on_threads)
        if isinstance(family, Hazards):
            sums -= family.hessian_correction(total, *arguments, exact=False)
        sums /= self.total_weight
        return sums

    def information(self, coefficients: Vector, indices: Indices) -> Matrix:
        """Fisher's information: the Hessian's expectation under the model, from all training rows.

        It is exact, except that Cox's pools event times where they are very many.
        """
        family, effects = self._prepare(coefficients)
        arguments = self.held_out, effects, self.design.select(indices)
        sums = self.rows.total(Shard.information, family, *arguments)
        if isinstance(family, Hazards):
            sums -= family.hessian_correction(self.rows.total, *arguments, exact=True)
        sums /= self.total_weight
        return sums

    def total_at(self, sums: Callable[..., Vector], coefficients: Vector) -> Vector:
        """The total of `sums(shard, family, held_out, effects)` over the shards, at these coefficients."""
        family, effects = self._prepare(coefficients)
        return self.rows.total(sums, family, self.held_out, effects)

    def gradient_error(self, coefficients: Vector) -> float:
        """Of a standardised feature: the lambda at which a step one standard error from zero joins."""
        slope_variance, _ = self.total_at(Shard.noise_sums, coefficients)
        return float(slope_variance**0.5 / self.total_weight)

    def _prepare(self, coefficients: Vector) -> tuple[Family, Sequence[Effects]]:
        """What a shard needs for any sum. Risk sets tie rows together, so they take a pass beforehand."""
        effects = self.design.applied(coefficients)
        if self.family.timeline is None:
            return self.family, effects
        for last_coefficients, hazards in self._last_hazards:
            if np.array_equal(last_coefficients, coefficients):
                return hazards, effects
        if self.rows.n_rows < CACHED_SCORE_ROWS:
            effects = CachedEffects(effects)
        hazards = sum_risk_sets(self.family.timeline, self.rows, self.held_out, effects)
        self._last_hazards[:] = [(coefficients.copy(), hazards)]
        return hazards, effects

    # The size of the training data.

    @cached_property
    def _null_sums(self) -> NullSums:
        return NullSums.of(self.rows.total(Shard.null_sums, self.family, self.held_out))

    @property
    def total_weight(self) -> float:
        return self._null_sums.weight

    @cached_property
    def n_cases(self) -> float:
        """The independent cases among the training rows."""
        return float(self.rows.total(Shard.case_total, self.held_out)[0])

    @property
    def is_long(self) -> bool:
        """Whether validation should save what it can. On a short table fits are cheap, and curves ragged."""
        return self.rows.n_cases >= _LONG_TABLE_CASES

    @property
    def training_share(self) -> float:
        """Of all cases."""
        return self.n_cases / self.rows.n_cases

    # The null model, which sets the scale of every tolerance.

    @cached_property
    def null(self) -> Point:
        """The model that has only an intercept, at its best value without a penalty."""
        sums = self._null_sums
        coefficients = self.design.constant(self.family.link.scores(sums.numerators / sums.denominator))
        if sums.absolute_offset and not self.family.has_closed_null:
            intercept = np.eye(1, self.design.size)[0]
            coefficients[0] = best_level(lambda level: self.evaluate(level * intercept).gradient[0])
        return self.evaluate(coefficients)

    @cached_property
    def lambda_max(self) -> float:
        """The largest gradient at the null model, over its feature's scale: the unit of lambdas.

        It is where the first step joins if the penalty weights equal the scales and the intercept is free. A
        surcharge lets steps join later, `btv` may let them join sooner, and unpenalised ones are always in.
        """
        rates = self.design.projected_gradient(self.null.gradient) / self.design.scale
        return float(rates[1:].max(initial=0.0))

    def is_saturated(self, point: Point) -> bool:
        """Whether the training rows are fitted all but exactly, so that a smaller lambda can learn nothing.

        Where some have no event the minimum then lies at infinity, and each smaller lambda costs more.
        """
        is_tiny_share = point.loss < _SATURATED_SHARE * self.null.loss
        return self.family.has_events and is_tiny_share and point.loss * self.n_cases < _SATURATED_LOSS

    @cached_property
    def _null_magnitudes(self) -> Magnitudes:
        """As means."""
        return Magnitudes(*self.total_at(Shard.magnitudes, self.null.coefficients) / self.total_weight)

    @property
    def null_curvature(self) -> float:
        """The rows' mean curvature under the null model, summed over the scores."""
        return float(self._null_magnitudes.curvature)

    @cached_property
    def rounding(self) -> float:
        """An estimate of the rounding error of a gradient's entry, from the null model's slopes and score."""
        means = self._null_magnitudes
        score = abs(self.null.coefficients[0])
        return float(_ROUNDING_ULPS * EPSILON * (means.absolute_slope + means.curvature * score))
