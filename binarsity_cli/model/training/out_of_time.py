"""`--time`: the periods of a training table, and the fold of each of its rows.

A shard sorts its rows by fold. A fit that holds out one is trained on those before it, and ignores the rest.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from binarsity_cli.base.arrays import Indices, Matrix, Vector
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.notices import Notify
from binarsity_cli.base.time_folds import (
    FIRST_SHARE,
    FirstTimes,
    Periods,
    TimeCounts,
    fewer_folds,
    missing_time,
    no_new_group,
)
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.outcomes import Outcomes, Roles, Target, read_outcomes
from binarsity_cli.model.solver.basis import ColumnLayout
from binarsity_cli.model.solver.rows import Rows
from binarsity_cli.model.solver.shard import Shard
from binarsity_cli.model.training.cases import Cases
from binarsity_cli.model.training.folds import DEFAULT_FOLDS, folds_to_hold_out
from binarsity_cli.model.training.settings import FitSettings
from binarsity_cli.model.training.target import Tally
from binarsity_cli.tables.columns import ColumnSpec
from binarsity_cli.tables.shards import RawShard

Counted = tuple[TimeCounts, FirstTimes | None]


@dataclass(frozen=True)
class TimeFolds:
    column: ColumnSpec
    periods: Periods
    group: ColumnSpec | None
    """That of --group. A repeated key is not held out, since the model will meet its values again."""
    wanted: int
    """The folds that were asked for."""

    def of_rows(self, raw: RawShard, outcomes: Outcomes) -> Indices:
        """For the usable rows."""
        keys = Cases(self.group).group_keys(raw)[outcomes.usable] if self.group else None
        return self.periods.folds(_times(raw, self.column, outcomes), keys)

    def held_out(self, rows: Rows, family: Family, note: Notify) -> list[int]:
        """The folds that can judge a fit. The latest is first, as it is most like the final fit."""
        folds = 2 * np.arange(len(self.periods.ends), 0, -1)
        cases, events = rows.total(_fold_sizes, family, folds.tolist())
        usable = folds[(events if family.has_time else cases) > 0].tolist()
        if not usable and self.group is None:
            raise InputError("no event is late enough to judge the model.", "Leave out --time.", "--time")
        if not usable and self.group is not None:
            raise no_new_group(self.group.name, "event" if family.has_time else "row")
        if len(usable) < self.wanted:
            note(fewer_folds(self.column.name, len(usable), self.wanted))
        return usable

    def layouts_of(
        self, fold: int, names: Sequence[str], layouts: Sequence[ColumnLayout]
    ) -> list[ColumnLayout]:
        """A model is flat after its last time, so a fold's ramps must end before the period it predicts."""
        last = float(self.periods.ends[fold // 2 - 1])
        return [
            replace(layout, axis=layout.axis.until(last))
            if layout.axis and name == self.column.name
            else layout
            for name, layout in zip(names, layouts, strict=True)
        ]

    def last_trained(self, fold: int) -> str:
        """The latest time that a fit without this fold sees."""
        end = self.periods.ends[fold // 2 - 1]
        return self.column.show(float(str(np.float32(end))) if self.column.float32 else end)


def count_times(roles: Roles, target: Target, family: Family, raw: RawShard) -> Counted:
    """The cases of each label; or without labels, those that have no event and those that have one."""
    assert roles.timestamp is not None
    outcomes = read_outcomes(raw, roles, None)
    times, values = _times(raw, roles.timestamp, outcomes), target.encode(outcomes.target)[outcomes.usable]
    kinds = values if target.coded else np.asarray(family.events(values)) > 0
    counts = np.eye(max(len(target.coded), 2))[kinds.astype(np.intp)]
    if outcomes.count is not None:
        counts *= outcomes.count[outcomes.usable, None]
    if roles.group is None:
        return TimeCounts.of(times, counts), None
    keys = Cases(roles.group).group_keys(raw)[outcomes.usable]
    return TimeCounts.of(times, counts), FirstTimes.of(keys, times)


def plan_time_folds(
    settings: FitSettings, roles: Roles, target: Target, tally: Tally, by_shard: Iterable[Counted]
) -> TimeFolds:
    assert roles.timestamp is not None
    time_counts, first_times = zip(*by_shard, strict=True)
    counted = TimeCounts.joined(time_counts)
    # Late entries have short follow-up, and it is the events that tell survival models apart.
    sizes = counted.counts[:, 1] if target.time else counted.counts.sum(axis=1)
    if target.time or not target.coded:  # A fit needs events, but no row without one.
        counted = TimeCounts(counted.times, counted.counts[:, 1:])
    wanted, first_share = settings.folds or DEFAULT_FOLDS, FIRST_SHARE
    if folds_to_hold_out(settings, wanted, tally, counted.counts.sum(axis=0).min()) == 1:
        wanted, first_share = 1, 1 - 1 / DEFAULT_FOLDS
    ends = counted.period_ends(sizes, wanted, first_share)
    if not len(ends):
        cause = _why_no_fold(roles.timestamp, target, counted)
        raise InputError(f"{cause}, so no fit can be judged on later rows.", "Leave out --time.", "--time")
    periods = Periods(ends, FirstTimes.joined(first_times) if roles.group else None)
    return TimeFolds(roles.timestamp, periods, roles.group, wanted)


def _why_no_fold(column: ColumnSpec, target: Target, counted: TimeCounts) -> str:
    name = quoted(column.name)
    if len(counted.times) == 1:
        return f"every row has the same {name}"
    if target.time or not target.coded:
        return f"all events have the same {name}"
    latest = target.coded[int((counted.counts > 0).argmax(axis=0).argmax())]
    return f"the class {quoted(latest)} occurs only at the last {name}"


def _times(raw: RawShard, column: ColumnSpec, outcomes: Outcomes) -> Vector:
    """Of the usable rows."""
    times = raw.numbers(column.name)
    missing = np.flatnonzero(np.isnan(times) & outcomes.usable)
    if missing.size:
        raise missing_time(raw.place(missing[0], column.name))
    return times[outcomes.usable]


def _fold_sizes(shard: Shard, family: Family, folds: list[int]) -> Matrix:
    """The cases and the events of each of these folds, shape (2, folds)."""
    by_row = shard.cases(None), shard.events(family, None)
    return np.array([[values[shard.rows_of(fold)].sum() for fold in folds] for values in by_row])
