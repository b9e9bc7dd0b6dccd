"""What the training rows say about a finished fit: about each bin, and about its scores."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from binarsity_cli.base.arrays import Matrix, Vector
from binarsity_cli.base.hashing import keyed_uniform
from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.fitted.evidence import Evidence
from binarsity_cli.model.fitted.model import ScoreBins
from binarsity_cli.model.solver.design import Effects
from binarsity_cli.model.solver.problem import Fit, Point
from binarsity_cli.model.solver.shard import Shard
from binarsity_cli.model.training.data import TrainingData

_SAMPLE_ROWS = 100_000


def gather_evidence(data: TrainingData, point: Point) -> Evidence:
    """One entry for each bin and each rule, as in the design's `sum_spans`. Bin 0's covers all rows."""
    has_exposure = data.encoding.roles.exposure is not None
    totals = data.rows.total(_sums, point.family, point.effects, has_exposure)
    return Evidence(*(as_in_terms(point.design.sums_by_score(sums)) for sums in totals))


def as_in_terms(by_score: np.ndarray) -> np.ndarray:
    """From shape (scores, n) to that of a term's arrays: (n,) with one score, and else (n, scores)."""
    return by_score[0] if len(by_score) == 1 else by_score.T


def balanced(data: TrainingData, fit: Fit) -> Fit:
    """With the intercept at which the predictions add up to the target. It needs a log link.

    The gamma and Tweedie losses do not ask for that, and shrinkage leaves the total a few percent off.
    """
    totals, coefficients = gather_evidence(data, fit.point), fit.point.coefficients.copy()
    coefficients[0] += np.log(totals.observed[0] / totals.fitted[0])
    effects = fit.point.design.applied(coefficients)
    return replace(fit, point=replace(fit.point, coefficients=coefficients, effects=effects))


def score_bins(data: TrainingData, point: Point) -> ScoreBins:
    """Cut near the tenths of a sample, and clear of the rounding by which `predict` may differ."""
    effects = point.effects
    if data.family.n_scores > 1:  # The summary of a row's scores is the number of the largest.
        cuts = np.arange(0.5, data.family.n_scores - 1, dtype=np.float64)
        return ScoreBins(cuts, data.rows.total(_rows_by_score, data.family, effects, cuts))
    samples = data.rows.map(_some_scores, effects, _SAMPLE_ROWS / data.rows.n_rows)
    scores, weights = np.concatenate(list(samples), axis=1)
    distinct, inverse = np.unique(scores, return_inverse=True)
    gaps = np.flatnonzero(np.diff(distinct) > 1e-9 * np.abs(distinct).max(initial=0))
    below = np.cumsum(np.bincount(inverse, weights))[gaps] / weights.sum()
    tenths = np.arange(1, 10 if len(gaps) else 1) / 10
    chosen = gaps[np.unique([np.abs(below - tenth).argmin() for tenth in tenths]).astype(np.intp)]
    cuts = (distinct[chosen] + distinct[chosen + 1]) / 2
    return ScoreBins(cuts, data.rows.total(_rows_by_score, data.family, effects, cuts))


def _some_scores(shard: Shard, effects: Sequence[Effects], fraction: float) -> Matrix:
    rows = keyed_uniform(np.arange(shard.n_rows), 0, 0) < fraction
    return np.array([(shard.score(effects) + shard.prior)[rows], shard.weights(None)[rows]])


def _rows_by_score(shard: Shard, family: Family, effects: Sequence[Effects], cuts: Vector) -> Vector:
    codes = Intervals(cuts).encode(family.summary((shard.score(effects) + shard.prior).T))
    return np.bincount(codes, shard.weights(None), len(cuts) + 1).astype(np.float64)


def _sums(shard: Shard, family: Family, effects: Sequence[Effects], has_exposure: bool) -> Matrix:
    """A row of sums for each field of `Evidence`."""
    by_row = [
        family.events_by_score(shard.target),
        family.observed(shard.target),
        family.fitted(shard.full_score(effects), shard.target),
    ]
    if has_exposure:
        by_row.append(np.exp(shard.offset - shard.prior))
    weight = shard.weights(None)
    return np.array(
        [np.concatenate([block.sums(shard.codes, weight * values) for block in effects]) for values in by_row]
    )
