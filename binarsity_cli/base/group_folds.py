"""Folds of whole groups, of about equal size in every class.

A reader counts each part of its table with `GroupSizes.of` and merges the counts. `GroupFolds` then places
any row by its group's key, without reference to the others.
"""

from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Indices, Keys
from binarsity_cli.base.hashing import keyed_uniform

_MOST_LISTED_GROUPS = 50_000
_MOST_WEIGHED_GROUPS = 1000
_GROUP_STREAM = 2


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


def group_numbers(keys: Keys, sizes: GroupSizes | None) -> Indices:
    """Counting from zero. Very many groups are merged at random, which leaves them independent."""
    if sizes is None:
        return (keyed_uniform(keys, 0, _GROUP_STREAM) * _MOST_LISTED_GROUPS).astype(np.int32)
    return np.searchsorted(sizes.keys, keys).astype(np.int32)


@dataclass(frozen=True)
class GroupFolds:
    count: int
    seed: int
    listed: tuple[Keys, Indices] | None
    """Sorted keys and their folds. Without them, a group's fold is drawn from its key."""

    @classmethod
    def balanced(cls, sizes: GroupSizes | None, count: int, seed: int) -> "GroupFolds":
        return cls(count, seed, None if sizes is None else (sizes.keys, _balance(sizes, count, seed)))

    def of(self, keys: Keys) -> Indices:
        if self.listed is not None:
            return self.listed[1][np.searchsorted(self.listed[0], keys)]
        return (keyed_uniform(keys, self.seed, _GROUP_STREAM) * self.count).astype(np.uint8)


def _balance(sizes: GroupSizes, count: int, seed: int) -> Indices:
    """Largest groups first, each to the fold that has least of the classes it brings.

    Past the largest, groups are small beside a fold, and those of each class are simply dealt in turn.
    """
    shares = sizes.counts / np.maximum(sizes.counts.sum(axis=0), 1)
    order = np.lexsort((keyed_uniform(sizes.keys, seed, _GROUP_STREAM), -shares.max(axis=1)))
    load, fold = np.zeros((count, shares.shape[1])), np.empty(len(shares), np.uint8)
    for group in order[:_MOST_WEIGHED_GROUPS].tolist():
        fold[group] = lightest = (load @ (shares[group] + 1e-12)).argmin()
        load[lightest] += shares[group]
    rest = order[_MOST_WEIGHED_GROUPS:]
    fold[rest[np.argsort(shares[rest].argmax(axis=1), kind="stable")]] = np.arange(len(rest)) % count
    return fold
