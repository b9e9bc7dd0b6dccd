"""`--group` and `--time`: the fold of each row, by the rules of `fit`.

One pass over those columns counts the groups and times, and another places the rows.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from binarsity_cli.base.arrays import Array, Keys
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.group_folds import GroupFolds, GroupSizes
from binarsity_cli.base.notices import Notify
from binarsity_cli.base.time_folds import (
    FirstTimes,
    Periods,
    TimeCounts,
    fewer_folds,
    missing_time,
    no_new_group,
    text_as_time,
)
from binarsity_cli.subset.input.folds import Folds
from binarsity_cli.subset.input.source import matrix_batches
from binarsity_cli.tables.columns import Batch, Text, Values
from binarsity_cli.tables.keys import group_keys
from binarsity_cli.tables.sources.matrices import NamedMatrix

if TYPE_CHECKING:
    from binarsity_cli.tables.table import Table


class _Rows(NamedTuple):
    """Of one batch. Without `--group` or `--time`, the keys or the times are zero."""

    keys: Keys
    times: Array

    @property
    def ones(self) -> Array:
        return np.ones((len(self.keys), 1))


_Pass = Callable[[], Iterator[_Rows]]


def case_folds(
    source: Table | NamedMatrix, group: str | None, time: str | None, folds: Folds, notify: Notify
) -> Folds:
    names = list(dict.fromkeys(name for name in (group, time) if name is not None))
    specs = [] if isinstance(source, NamedMatrix) else source.specs(names)

    def read() -> Iterator[_Rows]:
        batches = _matrix_batches(source, names) if isinstance(source, NamedMatrix) else source.batches(specs)
        for batch in batches:
            numbers = batch.first_row + np.arange(batch.n_rows)
            keys = np.zeros(batch.n_rows, np.uint64)
            if group is not None:
                keys = group_keys(batch.columns[group], numbers)
            yield _Rows(keys, np.zeros(batch.n_rows) if time is None else _times(batch, time, source.name))

    return _by_group(read, folds, notify) if time is None else _by_time(read, group, time, folds, notify)


def _by_group(read: _Pass, folds: Folds, notify: Notify) -> Folds:
    by_batch = (GroupSizes.of(rows.keys, rows.ones) for rows in read())
    sizes = reduce(lambda first, second: first and first.merged(second), by_batch)
    count = folds.count if sizes is None else min(folds.count, len(sizes.keys))
    if count < 2:
        raise InputError("there is only 1 group, too few to hold one out.", "Name another column.", "--group")
    if count < folds.count:
        notify(f"there are only {count} groups, so there are {count} folds instead of {folds.count}.")
    groups = GroupFolds.balanced(sizes, count, folds.seed)
    return replace(folds, count=count, by_row=np.concatenate([groups.of(rows.keys) for rows in read()]))


def _by_time(read: _Pass, group: str | None, time: str, folds: Folds, notify: Notify) -> Folds:
    counts, first_times = [], []
    for rows in read():
        counts.append(TimeCounts.of(rows.times, rows.ones))
        first_times.append(FirstTimes.of(rows.keys, rows.times))
    counted = TimeCounts.joined(counts)
    ends = counted.period_ends(counted.counts[:, 0], folds.count)
    if not len(ends):
        cause = f"every row has the same {quoted(time)}, so no panel can be judged on later rows."
        raise InputError(cause, "Leave out --time.", "--time")
    periods = Periods(ends, None if group is None else FirstTimes.joined(first_times))
    by_row = np.concatenate([periods.folds(rows.times, rows.keys) for rows in read()])
    count = int(np.count_nonzero(np.bincount(by_row)[2::2]))
    if not count:
        raise no_new_group(str(group), "row")
    if count < folds.count:
        notify(fewer_folds(time, count, folds.count))
    return replace(folds, count=count, by_row=by_row, follow_time=True)


def _times(batch: Batch, name: str, source: str) -> Array:
    times = batch.columns[name]
    if isinstance(times, Text):
        raise text_as_time(f"{source}, column {quoted(name)}")
    if np.isnan(times).any():
        raise missing_time(batch.place(int(np.isnan(times).argmax()), name))
    return times.astype(np.float64)


def _matrix_batches(source: NamedMatrix, names: list[str]) -> Iterator[Batch]:
    first_row = 0
    for columns in matrix_batches(source, names):
        n_rows, start = len(columns[names[0]]), first_row

        def locate(row: int, start: int = start) -> str:
            return f"{source.name}, row {start + row + 1}"

        yield Batch(start, n_rows, {name: _values(cells) for name, cells in columns.items()}, locate=locate)
        first_row += n_rows


def _values(cells: np.ndarray) -> Values:
    if cells.dtype.kind in "iuf":
        return cells.astype(np.float64)
    levels, codes = np.unique(cells.astype(str), return_inverse=True)
    return Text(codes.astype(np.int32), levels.tolist())
