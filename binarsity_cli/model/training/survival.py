"""What a fit of survival needs besides: its strata and event times before, and its baseline after."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np

from binarsity_cli.base.arrays import Mask, Vector
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.model.binning.bins import Levels, sorted_levels
from binarsity_cli.model.families.cox import Cox
from binarsity_cli.model.families.timeline import Timeline, moments
from binarsity_cli.model.fitted.baseline import Baseline, Stratum, average_hazard
from binarsity_cli.model.fitted.evidence import HANDFUL
from binarsity_cli.model.fitted.model import ScoreBins, StepModel
from binarsity_cli.model.outcomes import Roles, Target, read_outcomes
from binarsity_cli.model.solver.problem import Point
from binarsity_cli.model.solver.risk_sets import Hazards
from binarsity_cli.tables.columns import Text
from binarsity_cli.tables.shards import RawShard

MOST_STRATA = 10_000
_MOST_SAVED_TIMES, _LEAST_SAVED_TIMES = 20_000, 200
"""In all, unless that leaves a stratum with fewer than the least."""


class StratumPart(NamedTuple):
    """The rows of one stratum within one shard."""

    cases: float
    longest_time: float
    event_times: Vector
    """The distinct ones."""


Seen = dict[str | None, StratumPart]
"""By the stratum's level."""


def times_seen(roles: Roles, target: Target, raw: RawShard) -> Seen:
    outcomes = read_outcomes(raw, roles, None)
    assert outcomes.time is not None
    time, is_event = outcomes.time[outcomes.usable], target.encode(outcomes.target)[outcomes.usable] > 0
    strata = (
        raw.column(roles.strata.name) if roles.strata else Text(np.full(len(outcomes.time), -1, np.int32), [])
    )
    assert isinstance(strata, Text)
    codes = strata.codes[outcomes.usable]
    order = np.argsort(codes, kind="stable")
    distinct, firsts = np.unique(codes[order], return_index=True)
    _refuse_many(len(distinct), roles)
    cases = np.ones(len(time)) if outcomes.count is None else outcomes.count[outcomes.usable]
    return {
        strata.levels[code] if code >= 0 else None: StratumPart(
            cases[rows].sum(),
            time[rows].max(),
            np.unique(time[rows][is_event[rows]]),
        )
        for code, rows in zip(distinct, np.split(order, firsts[1:]), strict=False)
    }


def _refuse_many(count: int, roles: Roles) -> None:
    if count > MOST_STRATA and roles.strata:
        cause = f"{quoted(roles.strata.name)} has more than {MOST_STRATA:,} values, which is the limit."
        raise InputError(cause, "Group them.", "--strata")


@dataclass(frozen=True, eq=False)
class FollowUp:
    timeline: Timeline
    strata: Levels | None
    longest: list[float]
    cases: list[float]
    """Both by stratum."""

    @classmethod
    def of(cls, roles: Roles, by_shard: Iterable[Seen]) -> "FollowUp":
        parts_of = defaultdict(list)
        for seen in by_shard:
            for level, part in seen.items():
                parts_of[level].append(part)
            _refuse_many(len(parts_of), roles)
        named, has_missing = (
            sorted_levels([level for level in parts_of if level is not None]),
            None in parts_of,
        )
        by_stratum = [parts_of[level] for level in named]
        if has_missing:
            by_stratum.append(parts_of[None])
        has_strata = roles.strata is not None
        keys = [
            moments(part.event_times, np.array(stratum) if has_strata else None)
            for stratum, parts in enumerate(by_stratum)
            for part in parts
        ]
        return cls(
            Timeline.of(np.concatenate(keys), len(by_stratum) if has_strata else None),
            Levels(tuple(named), has_missing) if has_strata else None,
            [float(max(part.longest_time for part in parts)) for parts in by_stratum],
            [float(sum(part.cases for part in parts)) for parts in by_stratum],
        )

    def keys(self, raw: RawShard, roles: Roles, usable: Mask) -> np.ndarray:
        assert roles.time is not None
        stratum = None
        values = raw.column(roles.strata.name) if roles.strata else None
        if self.strata and isinstance(values, Text):
            stratum = self.strata.encode(values.codes, values.levels)[usable]
        return moments(raw.numbers(roles.time.name)[usable], stratum)

    def finished(self, model: StepModel, point: Point, is_private: bool) -> StepModel:
        """The baseline takes up the intercept. Of very many event times it keeps evenly spaced ones."""
        level, timeline = float(model.intercept), self.timeline
        assert isinstance(point.family, Hazards)
        hazard, every = point.family.hazard * np.exp(level), -(-len(timeline) // _MOST_SAVED_TIMES)
        names, strata = [*(self.strata.levels if self.strata else ()), None], []
        for name, longest, (start, stop) in zip(
            names, self.longest, pairwise(timeline.starts.tolist()), strict=False
        ):
            kept = np.arange(stop - 1, start, -np.clip((stop - start) // _LEAST_SAVED_TIMES, 1, every))[::-1]
            strata.append(
                Stratum(level=name, follow_up=longest, times=timeline.times[kept], hazard=hazard[kept])
            )
        strata = self._without_thin(strata) if is_private and self.strata else strata
        scores = model.scores and ScoreBins(model.scores.cuts - level, model.scores.rows)
        return replace(model, family=Cox(), intercept=0.0, scores=scores, baseline=Baseline(strata))

    def _without_thin(self, strata: list[Stratum]) -> list[Stratum]:
        """The baseline of a few cases would give their times away, so such strata share one."""
        is_thin = np.array(self.cases) < HANDFUL
        if not is_thin.any():
            return strata
        are_enough = np.array(self.cases)[is_thin].sum() >= HANDFUL
        sharing = list(compress(strata, is_thin)) if are_enough else strata
        times, hazard = average_hazard(sharing)
        kept = slice(None, None, -(len(times) // _MOST_SAVED_TIMES + 1))
        longest = max(stratum.follow_up for stratum in sharing)
        pooled = Stratum(pooled=True, follow_up=longest, times=times[kept][::-1], hazard=hazard[kept][::-1])
        return [*compress(strata, ~is_thin), pooled]
