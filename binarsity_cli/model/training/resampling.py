"""The training rows as a bootstrap draws them again.

Each case is drawn a Poisson number of times, with the mean one (Hanley and MacGibbon 2006). That needs no
count of the cases, so every shard is resampled on its own. A case drawn twice keeps its row and doubles its
weight. So its copies stay in one fold, and count as one case, as copies in a table do.
"""

import math
from dataclasses import replace

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.base.hashing import combined_keys, keyed_uniform
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.solver.rows import Rows, local_rows
from binarsity_cli.model.solver.shard import NullSums, Shard
from binarsity_cli.model.solver.speed import Speed
from binarsity_cli.model.solver.storage import Keep
from binarsity_cli.model.training.data import TrainingData

_FIRST_STREAM = 1000
_POISSON_CDF = np.cumsum([math.exp(-1) / math.factorial(times) for times in range(15)])
_DISTINCT = 1 - math.exp(-1)
"""The share of the cases that a resample holds."""


def gathered(data: TrainingData) -> TrainingData:
    """With its shards in this process, so that it can be sent to a worker whole."""
    shards = {id(rows.shards): list(rows.map(_itself)) for rows in _all_rows(data)}
    return _with_rows(data, {key: local_rows(held) for key, held in shards.items()})


def resampled(data: TrainingData, seed: int, number: int, keep: Keep, speed: Speed) -> TrainingData | None:
    """None if the whole table or a fold would then lack a label, or all events."""
    encoding = data.encoding
    splits_counts = encoding.roles.count is not None and not encoding.cases.specs
    arguments = seed, _FIRST_STREAM + number, splits_counts, keep, speed
    drawn = {}
    for rows in _all_rows(data):
        shards = [shard for shard in rows.map(_drawn, *arguments) if shard is not None]
        if not shards:
            return None
        drawn[id(rows.shards)] = local_rows(shards)
    data = _with_rows(data, drawn)
    can_fit = all(_can_fit(data, rows, fold) for rows, fold in [(data.rows, None), *data.held_out])
    return data if can_fit else None


def _all_rows(data: TrainingData) -> list[Rows]:
    """Folds share the table's shards, but each given split has its own."""
    return list({id(rows.shards): rows for rows, _ in [(data.rows, None), *data.held_out]}.values())


def _with_rows(data: TrainingData, new: dict[int, Rows]) -> TrainingData:
    held_out = [(new[id(rows.shards)], fold) for rows, fold in data.held_out]
    return replace(data, rows=new[id(data.rows.shards)], held_out=held_out)


def _itself(shard: Shard) -> Shard:
    return shard


def _drawn(
    shard: Shard, seed: int, stream: int, splits_counts: bool, keep: Keep, speed: Speed
) -> Shard | None:
    """With `splits_counts` the cases of one row are drawn one by one. Otherwise rows go with their group."""
    batch = shard.batch()
    assert batch.cluster is not None and batch.fold is not None
    keys, cases = batch.cluster, shard.cases(None)
    if splits_counts:  # A row's cases may have been dealt to several folds.
        keys = combined_keys([keys.astype(np.uint64), batch.fold.astype(np.uint64)])
    uniforms = keyed_uniform(keys, seed, stream)
    if splits_counts:
        n_drawn = _poisson_quantiles(uniforms, cases)
        times, cases = n_drawn / cases, np.clip(_DISTINCT * cases, 1, np.maximum(n_drawn, 1))
    else:
        times = np.searchsorted(_POISSON_CDF, uniforms).astype(np.float64)
    batch = replace(batch, weight=shard.weights(None) * times, cases=cases, cluster=None)
    return Shard(batch.take(np.flatnonzero(times)), shard.codes.widths, keep, speed) if times.any() else None


def _poisson_quantiles(uniforms: Vector, means: Vector) -> Vector:
    from scipy.special import pdtrik

    return np.where(uniforms <= np.exp(-means), 0.0, np.ceil(pdtrik(uniforms, means)))


def _can_fit(data: TrainingData, rows: Rows, fold: int | None) -> bool:
    family, sums = data.family, NullSums.of(rows.total(Shard.null_sums, data.family, fold))
    if not (sums.weight and np.all(rows.total(_events_and_held_out_rows, family, fold))):
        return False
    with np.errstate(divide="ignore", invalid="ignore"):
        return bool(np.isfinite(family.link.scores(sums.numerators / sums.denominator)).all())


def _events_and_held_out_rows(shard: Shard, family: Family, fold: int | None) -> Vector:
    n_held_out = shard.n_rows if fold is None else len(shard.target[shard.rows_of(fold)])
    return np.array([shard.events(family, fold).sum(), n_held_out])
