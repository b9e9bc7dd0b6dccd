"""Rows that repeat one another more often than chance explains.

A pattern is a row's features. With p_j the share of the rows that hold its value in column j, chance gives a
pattern about n * prod(p_j) rows. Patterns with far more must stay in one fold, or validation would reward
memorising them. If their targets agree too, the rows are copies of one case.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Indices, Keys, Mask, Vector
from binarsity_cli.base.hashing import combined_keys
from binarsity_cli.model.training.sample import Sample
from binarsity_cli.tables.columns import ColumnSpec

_CLEAR = 0.02
"""A pattern is beyond chance if that explains less than this share of its repeats."""
_NOTABLE_SHARE, _FEWEST_REPEATS = 0.05, 3
"""Fewer repeats than this hardly move validation, and are not worth another pass over the table."""
_MOSTLY = 0.75
_COMMON_SHARE, _COMMON_ROWS = 0.1, 50


@dataclass(frozen=True)
class Repeats:
    columns: Sequence[ColumnSpec]
    patterns: Keys
    """Those that repeat in the sample, in order."""
    is_free: Mask
    """Whether a pattern's rows are separate cases, which the folds may split."""
    copies: Vector | None
    """For each pattern and then for any other: the rows that make one case. None if every row is a case."""

    def _places(self, keys: Keys) -> Indices:
        """One past the last pattern for a key that is not among them."""
        places = np.searchsorted(self.patterns, keys)
        return np.where(self.patterns.take(places, mode="clip") == keys, places, len(self.patterns))

    def may_split(self, keys: Keys) -> Mask:
        return np.append(self.is_free, False)[self._places(keys)]

    def cases(self, keys: Keys) -> Vector:
        """The share of a case that each row is."""
        assert self.copies is not None
        return 1 / self.copies[self._places(keys)]


def find_repeats(sample: Sample, columns: Sequence[ColumnSpec]) -> Repeats | None:
    """None unless a notable part of the table repeats beyond chance."""
    names = [spec.name for spec in columns]
    rows, keys = repeated_rows(sample, names)
    if len(rows) <= _FEWEST_REPEATS:
        return None
    patterns, first, pattern, sizes = np.unique(keys, True, True, True)
    leaders, repeats = rows[first], sizes - 1
    by_chance = np.full(len(patterns), float(sample.size))
    for name in names:
        by_chance *= _shares(sample.keys(name), leaders)
    outcomes = sample.outcomes
    agree = np.bincount(pattern, outcomes[rows] != outcomes[leaders][pattern]) == 0
    # Columns depend on each other, so a common pattern, such as all zeros, may seem beyond chance too.
    is_common = ((sizes > _COMMON_SHARE * sample.size) & (sizes > 10)) | (~agree & (sizes > _COMMON_ROWS))
    is_clear = ~is_common & (by_chance < _CLEAR * repeats)
    # An equal target is one more coincidence, unless a lone text column may simply decide it.
    is_lone_text = len(columns) == 1 and columns[0].kind == "text"
    coincidence = by_chance * (1.0 if is_lone_text else _shares(outcomes, leaders))
    is_copy = ~is_common & agree & (coincidence < _CLEAR * repeats)

    # Rows that merely look alike often share the commonest target, so only the other targets are evidence.
    is_unusual = outcomes != _commonest(np.delete(outcomes, np.setdiff1d(rows, leaders)))
    is_telling = (np.bincount(pattern, is_unusual[rows]) > 0) & (is_clear | is_copy)
    has_copies = _is_notable(repeats[is_copy & is_telling].sum(), int(is_unusual.sum()), sample)
    has_copies = has_copies and is_copy[is_telling].mean() >= _MOSTLY
    if not (has_copies or _is_notable(repeats[is_clear].sum(), sample.size, sample)):
        return None
    is_free = is_common | ~(is_clear | is_copy | (by_chance < 1))
    if not has_copies:
        return Repeats(columns, patterns, is_free, None)
    # A sample misses most copies of a large table, so there every row gets the mean number.
    mean_size = sample.mean_group_size(keys[is_copy[pattern]], sample.size)
    is_whole = sample.size == sample.table_rows
    copies = np.where(is_copy, sizes, 1.0) if is_whole else np.where(is_free, 1.0, mean_size)
    return Repeats(columns, patterns, is_free, np.append(copies, 1.0 if is_whole else mean_size))


def repeated_rows(sample: Sample, names: Sequence[str]) -> tuple[Indices, Keys]:
    """The sampled rows that have an equal one, and their keys. A few columns usually rule out nearly all."""
    rows, keys = np.arange(sample.size), np.zeros(sample.size, np.uint64)
    start, stop = 0, 2
    while start < len(names) and len(rows):
        keys = combined_keys((sample.keys(name, rows) for name in names[start:stop]), keys)
        in_order = np.sort(keys)
        is_repeated = np.isin(keys, in_order[1:][in_order[1:] == in_order[:-1]])
        rows, keys = rows[is_repeated], keys[is_repeated]
        start, stop = stop, 4 * stop
    return rows, keys


def _shares(keys: Keys, rows: Indices) -> Vector:
    """Of all keys, the share that equals each of these rows'."""
    in_order = np.sort(keys)
    return (np.searchsorted(in_order, keys[rows], "right") - np.searchsorted(in_order, keys[rows])) / len(
        keys
    )


def _commonest(keys: Keys) -> np.uint64:
    distinct, counts = np.unique(keys, return_counts=True)
    return distinct[counts.argmax()]


def _is_notable(repeats: int, among: int, sample: Sample) -> bool:
    """A sample holds both rows of a pair less often than it holds one."""
    return bool(repeats >= max(_FEWEST_REPEATS, _NOTABLE_SHARE * among * sample.fraction))
