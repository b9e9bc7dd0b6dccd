"""Bins for a whole table, their file, and the table of codes or indicators that they give."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from msgspec import Struct

from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.notices import Notify
from binarsity_cli.model.binning import saved
from binarsity_cli.model.binning.binned import BinnedColumn, Surprises
from binarsity_cli.model.binning.bins import Levels, with_truths
from binarsity_cli.model.binning.profiles import (
    BinRules,
    Sampling,
    choose_bins,
    note_identifiers,
    profile_shard,
)
from binarsity_cli.output import versioned
from binarsity_cli.output.writers import Indicators, TableWriter
from binarsity_cli.parallel.sharding import shard_bounds
from binarsity_cli.tables.columns import Batch, ColumnSpec
from binarsity_cli.tables.shards import RawShards
from binarsity_cli.tables.table import Table

MAX_ONE_HOT_COLUMNS = 1_000_000
_FILE = versioned.FileKind("bins", written_by="binarize --save-bins", upgrades=())


def learn_bins(
    table: Table, names: Sequence[str], n_bins: int, seed: int, note: Notify
) -> list[BinnedColumn]:
    """The same bins that a fit on these columns would start from. Identifiers are left out."""
    specs = table.specs(names)
    n_rows = table.n_rows or 0
    sampling = Sampling.of(n_rows, len(specs), seed)
    shards = RawShards(table, specs, shard_bounds(n_rows, len(specs)))
    by_shard = (profile_shard(raw, names, sampling) for raw in shards)
    profiles = next(by_shard)
    for more in by_shard:
        profiles.add(more)
    chosen = [(spec, choose_bins(spec, profiles, BinRules(n_bins))) for spec in specs]
    columns = [BinnedColumn(spec, bins) for spec, bins in chosen if bins is not None]
    note_identifiers([spec.name for spec, bins in chosen if bins is None], note)
    if not columns:
        raise InputError("no column is left to bin.", "Check --exclude and --keep.", table.name)
    return columns


@dataclass(frozen=True)
class Binarizing:
    """Turns batches into output tables, and counts the values that had no bin."""

    columns: Sequence[BinnedColumn]
    one_hot: bool
    surprises: Surprises = field(default_factory=Surprises)

    @property
    def specs(self) -> list[ColumnSpec]:
        return [
            column.spec if isinstance(column.bins, Levels) else with_truths(column.spec, column.bins.cuts)
            for column in self.columns
        ]

    @cached_property
    def names(self) -> list[str]:
        """Of the output columns."""
        if not self.one_hot:
            return [column.name for column in self.columns]
        count = sum(column.bins.size for column in self.columns)
        if count > MAX_ONE_HOT_COLUMNS:
            cause = f"the output would have {count:,} columns; the limit is {MAX_ONE_HOT_COLUMNS:,}."
            raise InputError(cause, "Lower --bins, or pass `--format codes`.")
        return [f"{column.name}={label}" for column in self.columns for label in column.labels()]

    def codes(self, batch: Batch) -> list[np.ndarray]:
        """For each column, its bin numbers; -1 is an unseen level."""
        result = []
        for column in self.columns:
            values = batch.columns[column.name]
            codes = column.encode(values)
            self.surprises.count(column, values, codes)
            result.append(np.where(codes > column.bins.missing_code, -1, codes.astype(np.int32)))
        return result

    def write(self, batch: Batch, writer: TableWriter) -> None:
        names, codes = self.names, self.codes(batch)
        if len({*names, *batch.kept}) < len(names) + len(batch.kept):
            name = Counter([*names, *batch.kept]).most_common(1)[0][0]
            remedy = "Rename the column, take it out of --keep, or change --format."
            raise InputError(f"the output would have two columns named {quoted(name)}.", remedy)
        if not self.one_hot:
            writer.write({**batch.kept, **dict(zip(names, codes, strict=True))})
            return
        if not names:
            writer.write(batch.kept)
            return
        sizes = np.array([column.bins.size for column in self.columns], np.int32)
        stacked, firsts = np.column_stack(codes), np.cumsum(sizes, dtype=np.int32) - sizes
        ones = np.where((stacked >= 0) & (stacked < sizes), stacked + firsts, -1)
        writer.write_indicators(Indicators(batch.kept, names, ones))

    def warning(self) -> str | None:
        codes = "An unseen level got the code -1, and a missing value the code after the last bin."
        return self.surprises.message(
            "Each got zero in all its column's indicators." if self.one_hot else codes
        )


class _SavedColumn(Struct, kw_only=True):
    column: ColumnSpec
    levels: list[str] | None = None
    cuts: list[float] | None = None
    missing: bool

    @classmethod
    def of(cls, column: BinnedColumn) -> "_SavedColumn":
        spec, bins = column.spec, column.bins
        if isinstance(bins, Levels):
            return cls(column=spec, levels=list(bins.levels), missing=bins.has_missing)
        return cls(column=spec, cuts=saved.plain_numbers(bins.cuts), missing=bins.has_missing)

    def binned(self) -> BinnedColumn:
        spec = self.column
        if spec.kind == "text" and self.levels is not None:
            return BinnedColumn(spec, saved.levels(spec, self.levels, self.missing))
        if self.cuts is None:
            raise ValueError(f"the bins of {quoted(spec.name)} are missing")
        return BinnedColumn(spec, saved.intervals(spec, self.cuts, (), self.missing))


class _SavedBins(Struct):
    columns: list[_SavedColumn]
    input_width: int = 0
    """Of the array that an estimator was fitted on."""
    input_names: tuple[str, ...] = ()
    """The columns of the data frame that an estimator was fitted on, if some of them got no bins."""

    def binned(self) -> list[BinnedColumn]:
        if not self.columns:
            raise ValueError("it has no columns")
        versioned.require_distinct([item.column.name for item in self.columns], "columns")
        return [item.binned() for item in self.columns]


def bins_bytes(
    columns: Sequence[BinnedColumn], input_width: int = 0, input_names: Sequence[str] = ()
) -> bytes:
    saved_columns = [_SavedColumn.of(column) for column in columns]
    names = tuple(input_names) if len(input_names) > len(columns) else ()
    return _FILE.dumps(versioned.plain(_SavedBins(saved_columns, input_width, names)))


def load_bins_and_input(path: Path) -> tuple[list[BinnedColumn], int, tuple[str, ...]]:
    """The bins, then the width or the names of an estimator's input: zero and none if the file has none."""
    return _FILE.load(path, _SavedBins, lambda bins: (bins.binned(), bins.input_width, bins.input_names))


def load_bins(path: Path) -> list[BinnedColumn]:
    return load_bins_and_input(path)[0]
