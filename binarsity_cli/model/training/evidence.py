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
    """One entry for each of the design's coefficients. The intercept's covers all rows."""
    count = 3 + (data.encoding.roles.exposure is not None)
    sums = data.rows.total(_sums, point.family, point.design.applied(point.coefficients), count)
    return Evidence(*map(point.design.by_step, sums))


def balanced(data: TrainingData, fit: Fit) -> Fit:
    """With the intercept at which the predictions add up to the target. It needs a log link.

    The gamma and Tweedie losses do not ask for that, and shrinkage leaves the total a few percent off.
    """
    totals, coefficients = gather_evidence(data, fit.point), fit.point.coefficients.copy()
    coefficients[0] += np.log(totals.observed[0] / totals.fitted[0])
    return replace(fit, point=replace(fit.point, coefficients=coefficients))


def score_bins(data: TrainingData, point: Point) -> ScoreBins:
    """Cut near the tenths of a sample, and clear of the rounding by which `predict` may differ."""
    effects = point.design.applied(point.coefficients)
    if data.family.has_classes:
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


def _sums(shard: Shard, family: Family, effects: Sequence[Effects], count: int) -> Matrix:
    weight, offset = shard.weights(None), shard.offset
    fitted = family.fitted(shard.full_score(effects), shard.target)
    observed = family.observed(shard.target)
    events = observed if family.has_classes else family.events(shard.target)
    by_row = [events, observed, fitted, np.exp(offset - shard.prior)][:count]
    return np.array(
        [np.concatenate([block.sums(shard.codes, weight * own) for block in effects]) for own in by_row]
    )
