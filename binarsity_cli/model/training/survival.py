"""What a fit of survival needs besides: its strata and event times before, and its baseline after."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import compress, pairwise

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

Seen = dict[str | None, tuple[float, float, Vector]]
"""For each stratum of one shard: its cases, its longest follow-up, and its distinct event times."""


def times_seen(roles: Roles, target: Target, raw: RawShard) -> Seen:
    outcomes = read_outcomes(raw, roles, None)
    assert outcomes.time is not None
    time, is_event = outcomes.time[outcomes.usable], target.encode(outcomes.target)[outcomes.usable] > 0
    strata = (
        raw.column(roles.strata.name) if roles.strata else Text(np.full(len(outcomes.time), -1, np.int32), [])
    )
    assert isinstance(strata, Text)
    order = np.argsort(codes := strata.codes[outcomes.usable], kind="stable")
    distinct, firsts = np.unique(codes[order], return_index=True)
    _refuse_many(len(distinct), roles)
    cases = np.ones(len(time)) if outcomes.count is None else outcomes.count[outcomes.usable]
    return {
        strata.levels[code] if code >= 0 else None: (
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
        found = defaultdict(list)
        for seen in by_shard:
            for level, own in seen.items():
                found[level].append(own)
            _refuse_many(len(found), roles)
        named = sorted_levels([level for level in found if level is not None])
        parts = [found[level] for level in [*named, *[None] * (None in found)]]
        has_strata = roles.strata is not None
        keys = [
            moments(times, np.array(at) if has_strata else None)
            for at, own in enumerate(parts)
            for _, _, times in own
        ]
        return cls(
            Timeline.of(np.concatenate(keys), len(parts) if has_strata else None),
            Levels(tuple(named), None in found) if has_strata else None,
            [float(max(longest for _, longest, _ in own)) for own in parts],
            [float(sum(cases for cases, _, _ in own)) for own in parts],
        )

    def keys(self, raw: RawShard, roles: Roles, usable: Mask) -> np.ndarray:
        assert roles.time is not None
        stratum = None
        if self.strata and roles.strata and isinstance(values := raw.column(roles.strata.name), Text):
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
