"""The passes over a training table: one to learn its columns, one to turn it into shards of bin codes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from binarsity_cli.base.group_folds import GroupSizes
from binarsity_cli.base.notices import Progress
from binarsity_cli.model.binning.profiles import Profiles, Sampling, profile_shard
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.outcomes import Roles, Target, read_outcomes
from binarsity_cli.model.solver.rows import Rows
from binarsity_cli.model.solver.speed import Speed
from binarsity_cli.model.solver.storage import Keep
from binarsity_cli.model.training.cases import Cases
from binarsity_cli.model.training.encoding import Encoding, encode_shard
from binarsity_cli.model.training.out_of_time import Counted, count_times
from binarsity_cli.model.training.sample import Sample, SampledRows
from binarsity_cli.model.training.survival import FollowUp, times_seen
from binarsity_cli.model.training.target import Tally
from binarsity_cli.parallel.runner import Runner
from binarsity_cli.parallel.sharding import shard_bounds
from binarsity_cli.tables.shards import RawShard, RawShards, parquet_parts
from binarsity_cli.tables.table import Table


class Passes:
    def __init__(self, table: Table, n_features: int, runner: Runner, progress: Progress) -> None:
        if runner.is_remote:
            parquet_parts(table)
        self._bounds = shard_bounds(table.n_rows or 0, n_features)
        self._table, self._runner, self._progress = table, runner, progress

    def _shards(self, roles: Roles) -> RawShards:
        return RawShards(self._table, roles.specs, self._bounds)

    def survey(self, roles: Roles, family: Family | None, seed: int) -> tuple[Profiles, Tally, Sample]:
        sampling, shards = Sampling.of(self._bounds[-1], len(roles.features), seed), self._shards(roles)
        by_shard = self._runner.map(partial(_survey, roles, family, sampling), shards)
        profiles, tally, sampled = next(by_shard)
        for done, (more_profiles, more_tally, more_sampled) in enumerate(by_shard, 2):
            profiles.add(more_profiles)
            tally.add(more_tally)
            sampled.add(more_sampled)
            self._progress("Reading", done / len(shards))
        return profiles, tally, Sample(profiles, sampled)

    def count_groups(self, roles: Roles, target: Target, cases: Cases) -> GroupSizes | None:
        """A pass over the columns that tell groups apart, if there are any."""
        if not cases.specs:
            return None
        roles = replace(roles, features=(), keys=cases.specs)
        by_shard = self._runner.map(partial(_count_groups, roles, target, cases), self._shards(roles))
        return reduce(lambda sizes, more: sizes and sizes.merged(more), by_shard)

    def count_times(self, roles: Roles, target: Target, family: Family) -> Iterator[Counted]:
        """For --time, a pass without the features."""
        roles = replace(roles, features=())
        return self._runner.map(partial(count_times, roles, target, family), self._shards(roles))

    def follow_up(self, roles: Roles, target: Target) -> FollowUp | None:
        """For survival, a pass without the features."""
        if roles.time is None:
            return None
        roles = replace(roles, features=(), group=None)
        return FollowUp.of(roles, self._runner.map(partial(times_seen, roles, target), self._shards(roles)))

    def encode(self, n_rows: int, keep: Keep, speed: Speed, encoding: Encoding) -> Rows:
        make, advance = partial(encode_shard, encoding, keep, speed), partial(self._progress, "Binning")
        held = self._runner.hold(make, self._shards(encoding.roles), advance)
        return Rows(held, n_rows, encoding.widths, self._runner.each)


def _survey(
    roles: Roles, family: Family | None, sampling: Sampling, raw: RawShard
) -> tuple[Profiles, Tally, SampledRows]:
    outcomes = read_outcomes(raw, roles, family)
    names = [spec.name for spec in roles.features]
    profiles = profile_shard(raw, names, sampling, outcomes.usable, outcomes.weight)
    sampled = SampledRows.of(raw, roles, outcomes, sampling.chosen(raw) & outcomes.usable)
    return profiles, Tally.of(raw, roles.target, outcomes, family), sampled


def _count_groups(roles: Roles, target: Target, cases: Cases, raw: RawShard) -> GroupSizes | None:
    outcomes = read_outcomes(raw, roles, None)
    values = target.encode(outcomes.target)[outcomes.usable]
    classes = np.eye(len(target.coded))[values.astype(np.intp)] if target.coded else np.ones((len(values), 1))
    if outcomes.count is not None:
        classes *= outcomes.count[outcomes.usable, None]
    return GroupSizes.of(cases.group_keys(raw)[outcomes.usable], classes)
