"""Out-of-time folds: each is judged on rows that are later than all those it was fitted on.

The rows are cut by time into periods. Period 0 holds the first half, and is only fitted on. Each later period
is judged by a fit on all the periods before it (an expanding window):

    period      0 0 0 0 0 1 2 3 4 5
    first fold  - - - - - J
    last fold   - - - - - - - - - J

With five folds a fit sees 70% of the rows on average, near the 80% of random folds. Starting from a sixth of
the rows, as is common, it would see half of them, and so favour too simple a model.

A reader counts each part of its table with `TimeCounts.of`, and where rows have groups with `FirstTimes.of`.
The joined counts give the `Periods`, which then place any row without reference to the others.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Indices, Keys, Matrix, Vector
from binarsity_cli.base.errors import InputError, quoted

FIRST_SHARE = 0.5
_MOST_TIMES = 4096
"""Of one part of a table. More are pooled, which moves the end of a period by a few rows."""


@dataclass(frozen=True)
class TimeCounts:
    times: Vector
    """Distinct and increasing."""
    counts: Matrix
    """Shape (times, kinds): the cases of each kind, such as a class."""

    @classmethod
    def of(cls, times: Vector, counts: Matrix) -> "TimeCounts":
        """Pooled times are counted at the latest of them, so a period holds at least what was counted."""
        if len(times) > _MOST_TIMES:
            kept = np.sort(times)[np.linspace(0, len(times) - 1, _MOST_TIMES).astype(np.intp)]
            times = times if len(np.unique(times)) <= _MOST_TIMES else kept[np.searchsorted(kept, times)]
        return cls._summed(times, counts)

    @classmethod
    def joined(cls, parts: Sequence["TimeCounts"]) -> "TimeCounts":
        times = np.concatenate([part.times for part in parts])
        return cls._summed(times, np.concatenate([part.counts for part in parts]))

    @classmethod
    def _summed(cls, times: Vector, counts: Matrix) -> "TimeCounts":
        distinct, inverse = np.unique(times, return_inverse=True)
        return cls(
            distinct, np.column_stack([np.bincount(inverse, kind, len(distinct)) for kind in counts.T])
        )

    def period_ends(self, sizes: Vector, n_folds: int, first_share: float = FIRST_SHARE) -> Vector:
        """The last time that each fold is fitted on. `sizes` say how much each time counts.

        Equal times stay together, and the first fold must see every kind of case that there is. So there may
        be fewer folds than wanted, or none.
        """
        has_seen_all = (np.cumsum(self.counts, axis=0) > 0)[:, self.counts.any(axis=0)].all(axis=1)
        has_later_cases = np.cumsum(sizes[::-1])[::-1] > sizes
        candidates = np.flatnonzero(has_seen_all & has_later_cases)
        if not len(candidates):
            return np.empty(0)
        shares = (np.cumsum(sizes) / sizes.sum())[candidates]
        wanted = np.linspace(max(first_share, shares[0]), 1, n_folds, endpoint=False)
        return self.times[np.unique([candidates[np.abs(shares - share).argmin()] for share in wanted])]


@dataclass(frozen=True)
class FirstTimes:
    keys: Keys
    """Of the groups: distinct and increasing."""
    times: Vector
    """The earliest of each."""

    @classmethod
    def of(cls, keys: Keys, times: Vector) -> "FirstTimes":
        by_time = np.argsort(times, kind="stable")
        distinct, firsts = np.unique(keys[by_time], return_index=True)
        return cls(distinct, times[by_time[firsts]])

    @classmethod
    def joined(cls, parts: Sequence["FirstTimes"]) -> "FirstTimes":
        keys = np.concatenate([part.keys for part in parts])
        return cls.of(keys, np.concatenate([part.times for part in parts]))


@dataclass(frozen=True)
class Periods:
    ends: Vector
    """The last time of each period but the last."""
    first_times: FirstTimes | None = None

    def of(self, times: Vector) -> Indices:
        return np.searchsorted(self.ends, times, side="left")

    def folds(self, times: Vector, keys: Keys | None) -> Indices:
        """The rows of period p are in fold 2p. If their group has a row in an earlier period, they are no
        test of a new group, and in fold 2p + 1. Holding out fold 2p means training on the folds before it.
        """
        periods = self.of(times)
        if self.first_times is None or keys is None:
            return (2 * periods).astype(np.uint8)
        first_times = self.first_times.times[np.searchsorted(self.first_times.keys, keys)]
        return (2 * periods + (self.of(first_times) < periods)).astype(np.uint8)


def text_as_time(place: str) -> InputError:
    remedy = "Name a column of dates, months, times or numbers for --time."
    return InputError("it holds text, not times.", remedy, place)


def missing_time(place: str) -> InputError:
    cause = "the value is missing: --time needs one in every row, to tell which rows are later."
    return InputError(cause, "Fix the value or remove the row.", place)


def no_new_group(group: str, kind: str) -> InputError:
    cause = f"no late {kind} has a new {quoted(group)}, so none can judge the model."
    return InputError(cause, "To judge it on later rows of the same groups, leave out --group.", "--time")


def fewer_folds(time: str, count: int, wanted: int) -> str:
    return f"the times in {quoted(time)} allow {count} fold{'s' * (count > 1)} instead of {wanted}."
