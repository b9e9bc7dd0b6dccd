"""The two passes over a training table: one to learn its columns, one to turn it into shards of bin codes."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from binarsity_cli.base.arrays import Indices
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.profiles import Profiles, Sampling, profile_slab
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.outcomes import Tally, Target, read_outcomes
from binarsity_cli.model.solver.shard import Block, Shard
from binarsity_cli.model.solver.storage import Keep
from binarsity_cli.model.training.folds import Folds, GroupSizes, group_keys, split_rows
from binarsity_cli.model.training.roles import Roles
from binarsity_cli.tables.shards import Feed, Slab


def survey(
    feed: Feed, roles: Roles, family: Family | None, seed: int, advance: Callable[[float], None]
) -> tuple[Profiles, Tally]:
    sampling = Sampling.of(feed.bounds[-1], len(roles.features), seed)
    parts = feed.map(_survey_slab, roles.specs, roles, family, sampling)
    profiles, tally = next(parts)
    for done, (more_profiles, more_tally) in enumerate(parts, 2):
        profiles.add(more_profiles)
        tally.add(more_tally)
        advance(done / (len(feed.bounds) - 1))
    return profiles, tally


def _survey_slab(
    slab: Slab, roles: Roles, family: Family | None, sampling: Sampling
) -> tuple[Profiles, Tally]:
    outcomes = read_outcomes(slab, roles, family)
    names = [spec.name for spec in roles.features]
    return profile_slab(slab, names, sampling, outcomes.usable, outcomes.weight), Tally.of(
        slab, roles.target, outcomes
    )


def count_groups(feed: Feed, roles: Roles, target: Target, group: str) -> GroupSizes | None:
    """A pass over the target and the group column alone."""
    roles = Roles(roles.target, (), roles.weight, None, roles.group)
    parts = feed.map(_count_slab_groups, roles.specs, roles, target, group)
    sizes = next(parts)
    for part in parts:
        sizes = sizes and sizes.merged(part)
    return sizes


def _count_slab_groups(slab: Slab, roles: Roles, target: Target, group: str) -> GroupSizes | None:
    outcomes = read_outcomes(slab, roles, None)
    values = target.encode(outcomes.target)[outcomes.usable]
    classes = np.ones((len(values), 1)) if target.positive is None else np.column_stack([1 - values, values])
    return GroupSizes.of(group_keys(slab, group)[outcomes.usable], classes)


@dataclass(frozen=True)
class Encoding:
    roles: Roles
    columns: Sequence[BinnedColumn]
    target: Target
    folds: Folds | None
    split: tuple[Sequence[int], Sequence[int]] | None = None
    """Encode only the rows of this split."""

    @property
    def widths(self) -> Indices:
        return np.array([column.bins.size for column in self.columns], np.intp)


class EncodedShard(Shard):
    digests: list[bytes]
    """Of each column's codes, to find duplicate columns."""

    def column_digests(self) -> list[bytes]:
        return self.digests


def encode_slab(slab: Slab, encoding: Encoding, keep: Keep) -> EncodedShard:
    outcomes = read_outcomes(slab, encoding.roles, None)
    usable, widths = outcomes.usable, encoding.widths
    codes = np.empty((len(widths), len(usable)), np.min_scalar_type(widths.max(initial=1) - 1))
    for row, column in zip(codes, encoding.columns, strict=True):
        segments = [column.encode(values) for values in slab.segments(column.name)]
        np.concatenate(segments, out=row, casting="unsafe")
    if not usable.all():
        codes = codes.compress(usable, axis=1)
    target = encoding.target.encode(outcomes.target)[usable]
    block = Block(
        codes,
        target,
        None if outcomes.weight is None else outcomes.weight[usable],
        None if outcomes.exposure is None else np.log(outcomes.exposure[usable]),
        None if encoding.folds is None else encoding.folds.assign(slab, usable, target),
    )
    if encoding.split is not None:
        rows, fold = split_rows(encoding.split, slab.row_numbers[usable])
        block = replace(block.take(rows), fold=fold)
    shard = EncodedShard(block, widths, keep)
    shard.digests = [hashlib.sha256(row).digest() for row in codes]
    return shard
