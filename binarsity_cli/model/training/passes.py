"""The passes over a training table: one to learn its columns, one to turn it into shards of bin codes."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from binarsity_cli.base.arrays import Indices
from binarsity_cli.base.notices import Progress
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.profiles import Profiles, Sampling, profile_shard
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.outcomes import Roles, Target, read_outcomes
from binarsity_cli.model.solver.rows import Rows
from binarsity_cli.model.solver.shard import CodedBatch, Shard
from binarsity_cli.model.solver.storage import Keep
from binarsity_cli.model.training.folds import Folds, GroupSizes, group_keys, split_rows
from binarsity_cli.model.training.survival import FollowUp, times_seen
from binarsity_cli.model.training.target import Tally
from binarsity_cli.parallel.runner import Runner
from binarsity_cli.parallel.sharding import shard_bounds
from binarsity_cli.tables.shards import RawShard, RawShards, parquet_parts
from binarsity_cli.tables.table import Table


@dataclass(frozen=True)
class Encoding:
    roles: Roles
    columns: Sequence[BinnedColumn]
    target: Target
    folds: Folds | None
    follow_up: FollowUp | None = None
    split: tuple[Sequence[int], Sequence[int]] | None = None
    """Encode only the rows of this split."""

    @property
    def widths(self) -> Indices:
        return np.array([column.bins.size for column in self.columns], np.intp)


class Passes:
    def __init__(self, table: Table, n_features: int, runner: Runner, progress: Progress) -> None:
        if runner.is_remote:
            parquet_parts(table)
        self._bounds = shard_bounds(table.n_rows or 0, n_features)
        self._table, self._runner, self._progress = table, runner, progress

    def _shards(self, roles: Roles) -> RawShards:
        return RawShards(self._table, roles.specs, self._bounds)

    def survey(self, roles: Roles, family: Family | None, seed: int) -> tuple[Profiles, Tally]:
        sampling, shards = Sampling.of(self._bounds[-1], len(roles.features), seed), self._shards(roles)
        found = self._runner.map(partial(_survey, roles, family, sampling), shards)
        profiles, tally = next(found)
        for done, (more_profiles, more_tally) in enumerate(found, 2):
            profiles.add(more_profiles)
            tally.add(more_tally)
            self._progress("Reading", done / len(shards))
        return profiles, tally

    def count_groups(self, roles: Roles, target: Target) -> GroupSizes | None:
        """A pass without the features, if there is a group column."""
        if roles.group is None:
            return None
        roles = replace(roles, features=())
        found = self._runner.map(partial(_count_groups, roles, target), self._shards(roles))
        return reduce(lambda sizes, more: sizes and sizes.merged(more), found)

    def follow_up(self, roles: Roles, target: Target) -> FollowUp | None:
        """For survival, a pass without the features."""
        if roles.time is None:
            return None
        roles = replace(roles, features=(), group=None)
        return FollowUp.of(roles, self._runner.map(partial(times_seen, roles, target), self._shards(roles)))

    def encode(self, n_rows: int, keep: Keep, encoding: Encoding) -> Rows:
        make, advance = partial(_encode, encoding, keep), partial(self._progress, "Binning")
        held = self._runner.hold(make, self._shards(encoding.roles), advance)
        return Rows(held, n_rows, encoding.widths, self._runner.each)


def _survey(roles: Roles, family: Family | None, sampling: Sampling, raw: RawShard) -> tuple[Profiles, Tally]:
    outcomes = read_outcomes(raw, roles, family)
    names = [spec.name for spec in roles.features]
    profiles = profile_shard(raw, names, sampling, outcomes.usable, outcomes.weight)
    return profiles, Tally.of(raw, roles.target, outcomes, family)


def _count_groups(roles: Roles, target: Target, raw: RawShard) -> GroupSizes | None:
    assert roles.group is not None
    outcomes = read_outcomes(raw, roles, None)
    values = target.encode(outcomes.target)[outcomes.usable]
    classes = np.eye(len(target.coded))[values.astype(np.intp)] if target.coded else np.ones((len(values), 1))
    return GroupSizes.of(group_keys(raw, roles.group.name)[outcomes.usable], classes)


class EncodedShard(Shard):
    digests: list[bytes]
    """Of each column's codes, to find duplicate columns."""

    def column_digests(self) -> list[bytes]:
        return self.digests


def _encode(encoding: Encoding, keep: Keep, raw: RawShard) -> EncodedShard:
    outcomes = read_outcomes(raw, encoding.roles, None)
    usable, widths = outcomes.usable, encoding.widths
    codes = np.empty((len(widths), len(usable)), np.min_scalar_type(widths.max(initial=1) - 1))
    for row, column in zip(codes, encoding.columns, strict=True):
        by_batch = [column.encode(values) for values in raw.by_batch(column.name)]
        np.concatenate(by_batch, out=row, casting="unsafe")
    if not usable.all():
        codes = codes.compress(usable, axis=1)
    target = encoding.target.encode(outcomes.target)[usable]
    prior = None if outcomes.offset is None else outcomes.offset[usable]
    parts = [np.log(outcomes.exposure[usable])] if outcomes.exposure is not None else []
    parts += [] if prior is None else [prior]
    batch = CodedBatch(
        codes,
        target,
        None if outcomes.weight is None else outcomes.weight[usable],
        reduce(np.add, parts) if parts else None,
        None if encoding.folds is None else encoding.folds.assign(raw, usable, target),
        prior,
    )
    if (follow_up := encoding.follow_up) is not None:
        order = np.argsort(keys := follow_up.keys(raw, encoding.roles, usable))
        target[order] += 2 * follow_up.timeline.cells(keys[order])
    if encoding.split is not None:
        rows, fold = split_rows(encoding.split, raw.row_numbers[usable])
        batch = replace(batch.take(rows), fold=fold)
    elif follow_up is not None:
        batch = batch.take(order)  # So that rows look their hazards up in order.
    shard = EncodedShard(batch, widths, keep)
    shard.digests = [hashlib.sha256(row).digest() for row in codes]
    return shard
