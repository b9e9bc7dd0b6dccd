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
    numbers = [number for number, column in enumerate(data.encoding.columns) if column.name in among]
    if not numbers:
        return []
    parts = list(data.rows.map(_sample, _SAMPLE_ROWS / data.rows.n_rows, np.array(numbers)))
    codes, target = (np.concatenate(by_shard, axis=-1) for by_shard in zip(*parts, strict=True))
    if data.family.n_scores == 1:
        target = data.family.observed(target)
    _, rank, counts = np.unique(target, return_inverse=True, return_counts=True)
    if len(target) - counts.max(initial=0) < _LEAST_ROWS:
        return []
    decides = _decides_number if data.family.n_scores == 1 else _decides_class
    # Ties are shuffled, since the file may be sorted by the target.
    shuffled = np.argsort(keyed_uniform(np.arange(len(target)), 0, 1))
    leaks = []
    for number, column_codes in zip(numbers, codes, strict=True):
        order = shuffled[np.argsort(column_codes[shuffled], kind="stable")]
        if decides(column_codes[order], rank[order], counts):
            leaks.append(data.encoding.columns[number].name)
    return leaks


def _decides_class(codes: BinCodes, label: Indices, counts: Indices) -> bool:
    """The rows are sorted by their codes, and `counts` are the rows of each label."""
    differ_by_chance = 1 - np.sum((counts / len(label)) ** 2)
    return bool(np.mean(np.diff(label) != 0) <= (1 - _OF_EVENTS) * differ_by_chance)


def _decides_number(codes: BinCodes, rank: Indices, counts: Indices) -> bool:
    """The rows are sorted by code. `rank` numbers the distinct targets, and `counts` has their rows."""
    midranks = np.cumsum(counts) - counts / 2
    if _explains(midranks[rank], _OF_RANKS):
        return True
    has_common_least_value = counts[0] >= len(rank) / 4 or len(counts) == 2
    if not has_common_least_value:
        return False
    is_event = rank > 0
    return (
        _explains(is_event.astype(np.float64), _OF_EVENTS)
        or _marks(codes, is_event)
        or _marks(codes, ~is_event)
    )


def _explains(values: Vector, share: float) -> bool:
    return bool(np.mean(np.diff(values) ** 2) <= 2 * (1 - share) * values.var())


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
