"""Columns that give the target away on their own.

Sorted by such a column, neighbouring rows have almost the same target. Half the mean squared difference
between neighbours estimates what the column leaves unexplained, with nothing fitted, so a column of many
levels gets no credit for memorising rows.
"""

from collections.abc import Collection

import numpy as np

from binarsity_cli.base.arrays import BinCodes, Indices, Mask, Vector
from binarsity_cli.base.hashing import keyed_uniform
from binarsity_cli.model.solver.shard import Shard
from binarsity_cli.model.training.data import TrainingData

_SAMPLE_ROWS = 50_000
_OF_RANKS, _OF_EVENTS = 0.99, 0.9
"""The share that one column must explain: of the target's ranks, or of whether it is at its least."""
_LEAST_ROWS, _LEAST_MARKED = 5, 20


def leaking_columns(data: TrainingData, among: Collection[str]) -> list[str]:
    numbers = [at for at, column in enumerate(data.encoding.columns) if column.name in among]
    if not numbers:
        return []
    parts = list(data.rows.map(_sample, _SAMPLE_ROWS / data.rows.n_rows, np.array(numbers)))
    codes, target = (np.concatenate(own, axis=-1) for own in zip(*parts, strict=True))
    target = target if data.family.has_classes else data.family.observed(target)
    _, inverse, counts = np.unique(target, return_inverse=True, return_counts=True)
    if len(target) - counts.max(initial=0) < _LEAST_ROWS:
        return []
    responses = [((np.cumsum(counts) - counts / 2)[inverse], _OF_RANKS)]
    if counts[0] >= len(target) / 4 or len(counts) == 2:
        responses.append(((inverse > 0).astype(np.float64), _OF_EVENTS))
    # Ties are put in an order of their own, since the file may be sorted by the target.
    shuffled = np.argsort(keyed_uniform(np.arange(len(target)), 0, 1))
    limits = [(values, 2 * (1 - share) * values.var()) for values, share in responses]
    by_chance = 1 - np.sum((counts / len(target)) ** 2)
    found = []
    for number, own in zip(numbers, codes, strict=True):
        order = shuffled[np.argsort(own[shuffled], kind="stable")]
        if data.family.has_classes:
            decides = np.mean(np.diff(target[order]) != 0) <= (1 - _OF_EVENTS) * by_chance
        else:
            decides = any(np.mean(np.diff(values[order]) ** 2) <= limit for values, limit in limits)
            decides = decides or (
                len(limits) > 1 and any(_marks(own, side) for side in (inverse > 0, inverse == 0))
            )
        if decides:
            found.append(data.encoding.columns[number].name)
    return found


def _marks(codes: BinCodes, is_marked: Mask) -> bool:
    """Whether the column leaves its usual value on most of these rows and on no others, as a payment does."""
    differs = codes != np.bincount(codes[~is_marked]).argmax()
    hits = np.count_nonzero(differs & is_marked)
    is_enough = (
        hits >= max(_LEAST_MARKED, np.count_nonzero(is_marked) / 2)
        and np.count_nonzero(~is_marked) >= _LEAST_MARKED
    )
    return bool(
        is_enough and np.count_nonzero(differs & ~is_marked) <= 0.01 * min(hits, np.count_nonzero(~is_marked))
    )


def _sample(shard: Shard, fraction: float, columns: Indices) -> tuple[BinCodes, Vector]:
    rows = np.flatnonzero(keyed_uniform(np.arange(shard.n_rows), 0, 0) < fraction)
    return shard.codes.columns(columns, rows), shard.target[rows]
