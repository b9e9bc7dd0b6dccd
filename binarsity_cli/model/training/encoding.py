"""From a shard of the table to one of the solver: bin codes, weights, cases and folds."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from binarsity_cli.base.arrays import Indices, Keys, Mask, Matrix, Vector
from binarsity_cli.base.group_folds import GroupSizes, group_numbers
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.outcomes import Outcomes, Roles, Target, read_outcomes
from binarsity_cli.model.solver.shard import CodedBatch, Shard
from binarsity_cli.model.solver.speed import Speed
from binarsity_cli.model.solver.storage import Keep
from binarsity_cli.model.training.cases import Cases
from binarsity_cli.model.training.checksums import shard_checksums
from binarsity_cli.model.training.folds import Folds, split_rows
from binarsity_cli.model.training.out_of_time import TimeFolds
from binarsity_cli.model.training.survival import FollowUp
from binarsity_cli.tables.shards import RawShard


@dataclass(frozen=True)
class Encoding:
    roles: Roles
    columns: Sequence[BinnedColumn]
    target: Target
    family: Family
    cases: Cases
    groups: GroupSizes | None
    folds: Folds | None
    follow_up: FollowUp | None = None
    has_clusters: bool = False
    """Whether rows keep the number of their group, for a sandwich."""
    weights_repeat: bool = False
    """Whether the solver takes whole weights for repeated rows, which a fit at a given lambda does."""
    split: tuple[Sequence[int], Sequence[int]] | None = None
    """Encode only the rows of this split."""
    time_folds: TimeFolds | None = None
    """In place of `folds`."""
    is_resampled: bool = False
    """Whether rows keep the key of their case, for a bootstrap."""

    @property
    def widths(self) -> Indices:
        return np.array([column.bins.size for column in self.columns], np.intp)


class EncodedShard(Shard):
    digests: list[bytes]
    """Of each column's codes, to find duplicate columns."""
    census: Matrix | None
    """The table's rows and its cases in each bin, unless they are the shard's own rows."""
    checksums: Keys
    """Its part of the checksum of each of the roles' columns."""

    def column_checksums(self) -> Keys:
        return self.checksums

    def column_digests(self) -> list[bytes]:
        return self.digests

    def rows_and_cases(self) -> Matrix:
        return np.tile(self.bin_counts(False), (2, 1)) if self.census is None else self.census.copy()


def encode_shard(encoding: Encoding, keep: Keep, speed: Speed, raw: RawShard) -> EncodedShard:
    outcomes = read_outcomes(raw, encoding.roles, None)
    usable, widths = outcomes.usable, encoding.widths
    batch = _coded(encoding, raw, outcomes)
    digests = [hashlib.sha256(row).digest() for row in batch.codes]
    census = None if batch.cases is None else _census(batch, widths)
    if encoding.weights_repeat:
        batch = replace(batch, cases=batch.weight)
    keys = encoding.cases.group_keys(raw)[usable] if encoding.cases.specs else None
    if keys is not None and encoding.has_clusters:
        batch = replace(batch, cluster=group_numbers(keys, encoding.groups))
    if encoding.is_resampled:
        batch = replace(batch, cluster=raw.row_numbers[usable] if keys is None else keys.view(np.int64))
    labels = batch.target
    follow_up, folds = encoding.follow_up, encoding.folds
    if follow_up is not None:
        moments = follow_up.keys(raw, encoding.roles, usable)
        order = np.argsort(moments)
        batch = replace(batch, target=labels.copy())
        batch.target[order] += 2 * follow_up.timeline.cells(moments[order])

    if encoding.split is not None:
        rows, fold = split_rows(encoding.split, raw.row_numbers[usable])
        batch = replace(batch.take(rows), fold=fold)
    elif encoding.time_folds is not None:
        batch = replace(batch, fold=encoding.time_folds.of_rows(raw, outcomes), folds_follow_time=True)
    elif folds is not None:
        if keys is not None:
            batch = replace(batch, fold=folds.groups.of(keys))
        elif outcomes.count is None:
            batch = replace(batch, fold=folds.of_rows(raw.index, labels))
        else:
            batch = _dealt(batch, folds.of_counts(raw.index, labels, outcomes.count[usable]))
    if follow_up is not None:  # So that rows look their hazards up in order.
        batch = batch.take(np.argsort(batch.target, kind="stable"))
    shard = EncodedShard(batch, widths, keep, speed)
    shard.digests, shard.census = digests, census
    shard.checksums = shard_checksums(raw, encoding.roles.specs if encoding.split is None else ())
    return shard


def _coded(encoding: Encoding, raw: RawShard, outcomes: Outcomes) -> CodedBatch:
    """The usable rows, in the table's order."""
    usable, widths = outcomes.usable, encoding.widths
    codes = np.empty((len(widths), len(usable)), np.min_scalar_type(widths.max(initial=1) - 1))
    for row, column in zip(codes, encoding.columns, strict=True):
        by_batch = [column.encode(values) for values in raw.by_batch(column.name)]
        np.concatenate(by_batch, out=row, casting="unsafe")
    if not usable.all():
        codes = codes.compress(usable, axis=1)
    offset = prior = _only(outcomes.offset, usable)
    precision = None
    exposure = _only(outcomes.exposure, usable)
    if exposure is not None:
        offset = np.log(exposure) + (0 if prior is None else prior)
        precision = encoding.family.precision(exposure) if encoding.family.power != 1 else None
    return CodedBatch(
        codes,
        encoding.target.encode(outcomes.target)[usable],
        weight=_only(outcomes.weight, usable),
        offset=offset,
        prior=prior,
        precision=precision,
        cases=_only(encoding.cases.by_row(raw, outcomes), usable),
    )


def _only(values: Vector | None, rows: Mask) -> Vector | None:
    return None if values is None else values[rows]


def _census(batch: CodedBatch, widths: Indices) -> Matrix:
    everything = np.zeros(len(batch.target), np.intp)
    columns = list(zip([everything, *batch.codes], [1, *widths.tolist()], strict=True))
    sums = [
        np.concatenate([np.bincount(codes, amounts, width) for codes, width in columns])
        for amounts in (None, batch.cases)
    ]
    return np.array(sums, np.float64)


def _dealt(batch: CodedBatch, cases_by_fold: Indices) -> CodedBatch:
    """A row for each fold that got some of a row's cases."""
    rows, fold = np.nonzero(cases_by_fold)
    parts, cases = batch.take(rows), cases_by_fold[rows, fold].astype(np.float64)
    assert parts.weight is not None and parts.cases is not None
    return replace(parts, weight=parts.weight / parts.cases * cases, cases=cases, fold=fold.astype(np.uint8))
