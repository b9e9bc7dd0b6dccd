"""A shard of rows, and the sums over it that are all a solver ever asks for.

Most methods here are run by `Rows.total` on every shard, perhaps on other machines, and their results are
added up. So they return arrays, and take what they need as arguments: the `family`, the fold that is
`held_out`, and the `effects` that give the rows' scores. Sums are weighted, and are not yet means.

A row has three numbers that say how much it counts:

    weight       the user's, times any count. Means are over the sum of the weights
    precision    what an exposure adds, in the loss alone (`Family.precision`)
    cases        the independent observations that it stands for. They set limits and standard errors

    mean loss = sum(weight * precision * loss) / sum(weight)
    variance of the sum of the slopes = sum((weight * precision * slope)^2 / cases)

Where an array holds sums of several kinds, a named tuple below gives their order, and the caller reads them
through it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import add
from typing import Any, NamedTuple, Self, cast

import numpy as np

from binarsity_cli.base.arrays import BinCodes, Indices, Matrix, Vector
from binarsity_cli.base.hashing import keyed_uniform
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.solver.classes.gram import ClassFeatures, class_gram
from binarsity_cli.model.solver.codes import store_codes
from binarsity_cli.model.solver.design import Effects
from binarsity_cli.model.solver.gram import Features, gram_matrix
from binarsity_cli.model.solver.speed import Speed
from binarsity_cli.model.solver.storage import InMemory, Keep, Kept
from binarsity_cli.parallel.runner import Map


@dataclass(frozen=True)
class CodedBatch:
    """Rows in plain form. Without weights every row counts once; without folds all are in fold 0."""

    codes: BinCodes
    """Shape (columns, rows)."""
    target: Vector
    weight: Vector | None = None
    offset: Vector | None = None
    fold: Indices | None = None
    prior: Vector | None = None
    """The part of the offset that is an earlier score, and no exposure."""
    precision: Vector | None = None
    """Multiplies the weight in the loss alone: see `Family.precision`."""
    cases: Vector | None = None
    """The independent cases that each row stands for: see `training/cases.py`."""
    cluster: Indices | None = None
    """Equal for rows whose scores are summed in a sandwich, or that a bootstrap draws together."""
    folds_follow_time: bool = field(default=False, kw_only=True)
    """Whether the folds after a held-out one are left out of training too."""

    def take(self, rows: Indices) -> "CodedBatch":
        optional = (None if part is None else part[rows] for part in self._optional())
        codes, target = self.codes.take(rows, axis=1), self.target[rows]
        return CodedBatch(codes, target, *optional, folds_follow_time=self.folds_follow_time)

    def _optional(self) -> tuple[np.ndarray | None, ...]:
        return self.weight, self.offset, self.fold, self.prior, self.precision, self.cases, self.cluster

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        optional = zip(*(batch._optional() for batch in batches), strict=True)
        return cls(
            np.concatenate([batch.codes for batch in batches], axis=1),
            np.concatenate([batch.target for batch in batches]),
            *(None if parts[0] is None else np.concatenate(parts) for parts in optional),
            folds_follow_time=batches[0].folds_follow_time,
        )


class LossSums(NamedTuple):
    """The end of `Shard.pass_sums`."""

    training_loss: float
    held_out_cases: float
    held_out_weight: float
    held_out_loss: float
    held_out_squared_loss: float


class Magnitudes(NamedTuple):
    """`Shard.magnitudes`."""

    absolute_slope: float
    curvature: float


class NullSums(NamedTuple):
    """`Shard.null_sums`. The null model's mean is numerators / denominator: see `Family.null_terms`."""

    weight: float
    numerators: Vector
    """One for each score."""
    denominator: float
    absolute_offset: float

    @classmethod
    def of(cls, sums: Vector) -> Self:
        return cls(float(sums[0]), sums[1:-2], float(sums[-2]), float(sums[-1]))


class CachedEffects(list[Effects]):
    """Effects that keep each shard's scores for as long as they live, for a loss that takes two passes."""

    def __init__(self, effects: Sequence[Effects]) -> None:
        super().__init__(effects)
        self.scores: dict[Shard, Vector] = {}

    def __reduce__(self) -> tuple[type, tuple[list[Effects]]]:
        """Another process gets plain effects."""
        return list, (list(self),)


class Shard:
    """Rows sorted by fold. `held_out` names the fold that a sum leaves out, or is None."""

    def __init__(
        self, batch: CodedBatch, widths: Indices, keep: Keep = InMemory, speed: Speed | None = None
    ) -> None:
        self.n_rows = len(batch.target)
        self._fold_sizes = np.array([self.n_rows])
        self._folds_follow_time = batch.folds_follow_time
        if batch.fold is not None:
            self._fold_sizes = np.bincount(batch.fold)
            batch = batch.take(np.argsort(batch.fold, kind="stable"))
        self.codes = store_codes(batch.codes, widths, keep, speed or Speed())
        self._target = keep(batch.target)
        self._weight = None if batch.weight is None else keep(batch.weight)
        self._loss_weight = self._weight
        if batch.precision is not None:
            self._loss_weight = keep(batch.precision * (1 if batch.weight is None else batch.weight))
        self._cases = None if batch.cases is None else keep(batch.cases)
        self._cluster = None if batch.cluster is None else keep(batch.cluster)
        self._offset = None if batch.offset is None else keep(batch.offset)
        self._prior = None if batch.prior is None else keep(batch.prior)

    def __sizeof__(self) -> int:
        """Roughly; Dask reads it to leave shards where they are."""
        return self.n_rows * (len(self.codes.widths) + 8)

    def total(self, function: Callable[..., np.ndarray], *arguments: Any) -> np.ndarray:
        """As `Rows.total`, so that a sample can stand in for the table."""
        return function(self, *arguments)

    # One value for each row. With several scores, scores and slopes have shape (scores, rows).

    def rows_of(self, fold: int | None) -> slice:
        if fold is None:
            return slice(0, 0)
        sizes = self._fold_sizes.tolist()
        return slice(sum(sizes[:fold]), sum(sizes[: fold + 1]))

    def rows_after(self, fold: int | None) -> slice:
        """Those that a fit without this fold ignores, because they are later than it."""
        if fold is None or not self._folds_follow_time:
            return slice(0, 0)
        return slice(self.rows_of(fold).stop, None)

    @property
    def target(self) -> Vector:
        return self._target()

    @property
    def offset(self) -> Vector:
        return np.zeros(self.n_rows) if self._offset is None else self._offset()

    @property
    def prior(self) -> Vector:
        return np.zeros(self.n_rows) if self._prior is None else self._prior()

    @property
    def cluster(self) -> Indices | None:
        return None if self._cluster is None else self._cluster()

    def score(self, effects: Sequence[Effects]) -> Vector:
        """Without the offset."""
        cache = effects.scores if isinstance(effects, CachedEffects) else {}
        if self not in cache:
            cache[self] = reduce(add, (block.score(self.codes) for block in effects))
        return cache[self]

    def full_score(self, effects: Sequence[Effects]) -> Vector:
        return self.score(effects) if self._offset is None else self.score(effects) + self._offset()

    def _times(self, values: Vector, factor: Kept | None, held_out: int | None) -> Vector:
        values[..., self.rows_of(held_out)] = 0
        if self._folds_follow_time:
            values[..., self.rows_after(held_out)] = 0
        if factor is not None:
            values *= factor()
        return values

    def weighted(self, values: Vector, held_out: int | None) -> Vector:
        """Weight the values as the loss does, and zero the held-out rows', in place."""
        return self._times(values, self._loss_weight, held_out)

    def weights(self, held_out: int | None) -> Vector:
        """Like the next four, one for each row, and zero if it is held out."""
        return self._times(np.ones(self.n_rows), self._weight, held_out)

    def cases(self, held_out: int | None) -> Vector:
        return self._times(np.ones(self.n_rows), self._cases, held_out)

    def events(self, family: Family, held_out: int | None) -> Vector:
        """Counted by cases, whatever the weights."""
        return self._times(np.array(family.events(self._target()), np.float64), self._cases, held_out)

    def slopes(self, family: Family, held_out: int | None, effects: Sequence[Effects]) -> Vector:
        return self.weighted(family.loss_and_slope(self.full_score(effects), self._target())[1], held_out)

    def curvatures(self, family: Family, held_out: int | None, effects: Sequence[Effects]) -> Vector:
        return self.weighted(family.curvature(self.full_score(effects), self._target()), held_out)

    # Sums over the rows.

    def bin_counts(self, weighted: bool = True) -> Vector:
        return self.codes.histogram(self.weights(None) if weighted else np.ones(self.n_rows))

    def bin_totals(self, family: Family, held_out: int | None) -> Matrix:
        """The weight and the events in each bin, shape (2, bins)."""
        weights, events = self.weights(held_out), self.events(family, held_out)
        return np.array([self.codes.histogram(weights), self.codes.histogram(events)])

    def bin_cases(self, held_out: int | None) -> Vector:
        return self.codes.histogram(self.cases(held_out))

    def null_sums(self, family: Family, held_out: int | None) -> Vector:
        """The `NullSums`, end to end."""
        loss_weights = self.weighted(np.ones(self.n_rows), held_out)
        terms = [*family.null_terms(self._target(), self.offset), np.abs(self.offset)]
        return np.hstack([self.weights(held_out).sum(), *(term @ loss_weights for term in terms)])

    def case_total(self, held_out: int | None) -> Vector:
        return self.cases(held_out).sum(keepdims=True)

    def magnitudes(self, family: Family, held_out: int | None, effects: Sequence[Effects]) -> Vector:
        """The `Magnitudes`, which set the rounding error of a gradient."""
        score, target = self.full_score(effects), self._target()
        terms = np.abs(family.loss_and_slope(score, target)[1]), family.curvature(score, target)
        return np.array([self.weighted(term, held_out).sum() for term in terms])

    def noise_sums(self, family: Family, held_out: int | None, effects: Sequence[Effects]) -> Vector:
        """The variance of the sum of the slopes, and the sum of the curvatures; both as means over scores.

        Their ratio estimates the dispersion.
        """
        score, target = self.full_score(effects), self._target()
        slope = self.weighted(family.loss_and_slope(score, target)[1], held_out)
        variance = np.vdot(slope, slope / self.cases(None))
        curvature = self.weighted(family.curvature(score, target), held_out).sum()
        return np.array([variance, curvature]) / family.n_scores

    def pearson_sums(self, family: Family, held_out: int | None, effects: Sequence[Effects]) -> Vector:
        """The sum of the squared Pearson residuals."""
        score, target = self.full_score(effects), self._target()
        squares = family.loss_and_slope(score, target)[1] ** 2 / family.information(score, target)
        return self.weighted(squares, held_out).sum(keepdims=True)

    def bin_curvatures(self, family: Family, held_out: int | None, effects: Sequence[Effects]) -> Vector:
        return self.codes.histogram(self.curvatures(family, held_out, effects))

    def pass_sums(self, family: Family, held_out: int | None, effects: Sequence[Effects]) -> Vector:
        """One pass: the blocks' sums of the slope, and then the `LossSums`."""
        held = self.rows_of(held_out)
        with np.errstate(over="ignore", invalid="ignore"):
            score, target = self.full_score(effects), self._target()
            loss, slope = family.loss_and_slope(score, target)
            held_out_loss = family.held_out_loss(score[..., held], target[held], loss[held])
            held_out_sums = self._held_out_sums(held, held_out_loss)
            slope = self.weighted(slope, held_out)
            slope_sums = [block.sums(self.codes, slope) for block in effects]
            loss_sums = LossSums(self.weighted(loss, held_out).sum(), *held_out_sums)
            return np.concatenate([*slope_sums, np.array(loss_sums)])

    def _held_out_sums(self, held: slice, loss: Vector) -> list[float]:
        """The cases, the weight, the loss and the squared loss."""
        cases = len(loss) if self._cases is None else self._cases()[held].sum()
        if self._loss_weight is None:
            return [cases, len(loss), loss.sum(), float(loss @ loss)]
        weight = np.ones(len(loss)) if self._weight is None else self._weight()[held]
        weighted = loss * self._loss_weight()[held]
        return [cases, weight.sum(), weighted.sum(), float(weighted @ (weighted / weight))]

    def normal_product(self, held_out: int | None, effects: Vector) -> Vector:
        """Z'WZ times the effects, with Z the one-hot matrix of the bins."""
        return self.codes.histogram(self.weighted(self.codes.lookup(effects), held_out))

    def hessian(
        self,
        family: Family,
        held_out: int | None,
        effects: Sequence[Effects],
        features: Sequence[Features],
        each: Map = map,
    ) -> Matrix:
        """X' diag(curvature) X between these features."""
        if family.n_scores > 1:
            return self._between_classes(family, held_out, effects, features, exact=False)
        return gram_matrix(self.codes, self.curvatures(family, held_out, effects), features, each)

    def information(
        self, family: Family, held_out: int | None, effects: Sequence[Effects], features: Sequence[Features]
    ) -> Matrix:
        """The same with each row's expected curvature."""
        if family.n_scores > 1:
            return self._between_classes(family, held_out, effects, features, exact=True)
        expected = self.weighted(family.information(self.full_score(effects), self._target()), held_out)
        return gram_matrix(self.codes, expected, features)

    def _between_classes(
        self,
        family: Family,
        held_out: int | None,
        effects: Sequence[Effects],
        features: Sequence[Features],
        exact: bool,
    ) -> Matrix:
        probabilities = family.fitted(self.full_score(effects), self._target())
        blocks = cast(Sequence[ClassFeatures], features)
        return class_gram(self.codes, probabilities, self.weights(held_out), blocks, exact)

    def batch(self) -> CodedBatch:
        """Its rows in plain form again."""
        weight, precision = self.weights(None), None
        if self._loss_weight is not None and self._loss_weight is not self._weight:
            precision = self._loss_weight() / weight
        return CodedBatch(
            self.codes.columns(np.arange(len(self.codes.widths))),
            self._target(),
            weight=weight,
            offset=None if self._offset is None else self._offset(),
            fold=np.repeat(np.arange(len(self._fold_sizes), dtype=np.uint8), self._fold_sizes),
            prior=None if self._prior is None else self._prior(),
            precision=precision,
            cases=self.cases(None),
            cluster=self.cluster,
            folds_follow_time=self._folds_follow_time,
        )

    def subsample(self, fraction: float, rows_per_bin: Vector, least_per_bin: float) -> CodedBatch:
        """About `fraction` of the rows, and more in rare bins.

        Each is weighted by one over its probability, so that sums estimate the shard's (Horvitz-Thompson).
        Every shard draws the same uniforms, which makes the sample systematic across shards. It stays
        unbiased, and is only noisier for a table that repeats itself at the length of a shard.
        """
        widths = self.codes.widths
        first_bins = 1 + np.cumsum(widths) - widths
        bin_probability = np.minimum(1, least_per_bin / np.maximum(rows_per_bin, 1))
        bin_probability[rows_per_bin == 0] = 0
        probability = np.full(self.n_rows, fraction)
        for column, (first_bin, width) in enumerate(zip(first_bins.tolist(), widths.tolist(), strict=True)):
            of_column = bin_probability[first_bin : first_bin + width]
            if of_column.max() > fraction:
                codes = self.codes.columns(np.array([column]))[0]
                np.maximum(probability, of_column.take(codes), out=probability)

        rows = np.flatnonzero(keyed_uniform(np.arange(self.n_rows), 0, 0) < probability)
        weight, precision = self.weights(None)[rows], None
        if self._loss_weight is not None and self._loss_weight is not self._weight:
            precision = self._loss_weight()[rows] / weight
        return CodedBatch(
            self.codes.columns(np.arange(len(widths)), rows),
            self._target()[rows],
            weight=weight / probability[rows],
            offset=None if self._offset is None else self._offset()[rows],
            fold=np.searchsorted(np.cumsum(self._fold_sizes), rows, side="right").astype(np.uint8),
            precision=precision,
            folds_follow_time=self._folds_follow_time,
        )
