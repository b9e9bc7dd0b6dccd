"""Which fold each row is in. It depends on the seed and the order of the rows, never on who computes it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from binarsity_cli.base.arrays import Indices, Mask, Vector
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.hashing import keyed_uniform
from binarsity_cli.base.notices import Notify
from binarsity_cli.model.outcomes import Target
from binarsity_cli.model.training.settings import FitSettings
from binarsity_cli.model.training.target import Tally
from binarsity_cli.tables.columns import Text
from binarsity_cli.tables.shards import RawShard

DEFAULT_FOLDS = 5
ONE_SPLIT_ROWS = 200_000
"""Above this many rows only the first fold is held out, unless a class is rare or --folds is given."""
_ONE_SPLIT_CLASS_ROWS = 5_000
_MOST_LISTED_GROUPS = 50_000
_GROUP_STREAM = 2
_FIRST_CLASS_STREAM = 3

Keys = NDArray[np.uint64]


def group_keys(raw: RawShard, name: str) -> Keys:
    """A number for each row's group. A row without a group is a group of its own."""
    values = raw.column(name)
    if isinstance(values, Text):
        digests = b"".join(hashlib.blake2b(level.encode(), digest_size=8).digest() for level in values.levels)
        keys, missing = np.frombuffer(digests + bytes(8), "<u8")[values.codes], values.codes < 0
    else:
        keys, missing = (values.astype(np.float64) + 0.0).view(np.uint64), np.isnan(values)
    return np.where(missing, ~raw.row_numbers.astype(np.uint64), keys)


@dataclass(frozen=True)
class GroupSizes:
    keys: Keys
    counts: np.ndarray
    """Shape (groups, classes)."""

    @classmethod
    def of(cls, keys: Keys, counts: np.ndarray) -> "GroupSizes | None":
        """Adds up the counts of equal keys. None if groups are so many that chance will balance the folds."""
        distinct, inverse = np.unique(keys, return_inverse=True)
        if len(distinct) > _MOST_LISTED_GROUPS:
            return None
        return cls(
            distinct, np.column_stack([np.bincount(inverse, part, len(distinct)) for part in counts.T])
        )

    def merged(self, other: "GroupSizes | None") -> "GroupSizes | None":
        if other is None:
            return None
        return self.of(np.concatenate([self.keys, other.keys]), np.concatenate([self.counts, other.counts]))


@dataclass(frozen=True)
class Folds:
    count: int
    one_split: bool
    seed: int
    rows_before: Indices
    """Shape (shards, classes): the usable rows of each class in earlier shards."""
    group: str | None = None
    listed_groups: tuple[Keys, Indices] | None = None
    """Sorted keys and their folds."""

    @property
    def held_out(self) -> range:
        return range(1 if self.one_split else self.count)

    def assign(self, raw: RawShard, usable: Mask, target: Vector) -> Indices:
        """The fold of each usable row; `target` covers those rows alone."""
        if self.group is not None:
            keys = group_keys(raw, self.group)[usable]
            if self.listed_groups is not None:
                return self.listed_groups[1][np.searchsorted(self.listed_groups[0], keys)]
            return (keyed_uniform(keys, self.seed, _GROUP_STREAM) * self.count).astype(np.uint8)
        fold = np.empty(len(target), np.uint8)
        before = self.rows_before[raw.index]
        for label, first in enumerate(before.tolist()):
            rows = np.flatnonzero(target == label) if len(before) > 1 else np.arange(len(target))
            fold[rows] = self._deal(first, len(rows), _FIRST_CLASS_STREAM + label)
        return fold

    def _deal(self, first: int, n_rows: int, stream: int) -> Indices:
        """Each run of `count` rows of a class goes to all the folds, in an order of its own."""
        start, stop = first - first % self.count, -(-(first + n_rows) // self.count) * self.count
        draws = keyed_uniform(np.arange(start, stop), self.seed, stream).reshape(-1, self.count)
        return draws.argsort(axis=1).ravel()[first - start :][:n_rows]


def split_rows(split: tuple[Sequence[int], Sequence[int]], row_numbers: Indices) -> tuple[Indices, Indices]:
    """Where a given split's rows are among these, and their folds: 0 if held out, 1 if trained on."""
    trained, held_out = (
        np.searchsorted(row_numbers, np.extract(np.isin(side, row_numbers), side)) for side in split
    )
    return np.concatenate([held_out, trained]), np.repeat([0, 1], [len(held_out), len(trained)])


def plan_folds(
    settings: FitSettings,
    target: Target,
    tally: Tally,
    group: str | None,
    sizes: GroupSizes | None,
    note: Notify,
) -> Folds:
    """Stratified by label or event, and by whole groups if there is a group column."""
    labels = list(target.coded)
    by_shard = np.array([[counts.get(label, 0) for label in labels] for counts in tally.by_shard], np.int64)
    if not labels:
        by_shard = np.array(tally.usable_by_shard)[:, None]
    units, noun = (
        (by_shard.sum(axis=0), "row") if sizes is None else (np.count_nonzero(sizes.counts, axis=0), "group")
    )
    if target.time:  # Folds need events, but no censored row.
        units, labels = units[1:], []
    fewest, wanted = int(units.min()), settings.folds or DEFAULT_FOLDS
    scarce = f"only {fewest} {noun}{'s' * (fewest > 1)}" + " with the event" * bool(target.time)
    scarce = (
        f"the class {quoted(labels[int(units.argmin())])} has {scarce}"
        if labels
        else f"there {'are' if fewest > 1 else 'is'} {scarce}"
    )
    if fewest < 2:
        raise InputError(
            f"{scarce}, too few for cross-validation.", "Pass a number as --lambda, or add rows."
        )
    if fewest < wanted:
        note(f"{scarce}, so cross-validation uses {fewest} folds instead of {wanted}.")
    count = min(wanted, fewest)
    one_split = settings.folds is None and by_shard.sum() > ONE_SPLIT_ROWS and fewest >= _ONE_SPLIT_CLASS_ROWS
    listed = None if sizes is None else (sizes.keys, _balance(sizes, count, settings.seed))
    return Folds(count, bool(one_split), settings.seed, np.cumsum(by_shard, axis=0) - by_shard, group, listed)


def _balance(sizes: GroupSizes, count: int, seed: int) -> Indices:
    """Largest groups first, each to the fold that has least of the classes it brings."""
    shares = sizes.counts / np.maximum(sizes.counts.sum(axis=0), 1)
    order = np.lexsort((keyed_uniform(sizes.keys, seed, _GROUP_STREAM), -shares.max(axis=1)))
    load, fold = np.zeros((count, shares.shape[1])), np.empty(len(shares), np.uint8)
    for group in order.tolist():
        fold[group] = lightest = (load @ (shares[group] + 1e-12)).argmin()
        load[lightest] += shares[group]
    return fold
