"""Checksums of the training table's columns, taken while it is encoded.

They are of the cells as they were read, and not of a file's bytes. So a table gives one model file, whether
it comes as CSV, as Parquet or as a data frame. A column is summed, modulo 2^64, as each cell's key times an
odd number drawn for its row. A sum does not depend on how the rows are dealt into shards. But it is linear in
the cells, and could be solved for those of a short column. So only its hash is saved.
"""

import hashlib
from collections.abc import Mapping, Sequence

import numpy as np

from binarsity_cli.base.arrays import Keys
from binarsity_cli.base.hashing import combined_keys
from binarsity_cli.model.fitted.model import ColumnChecksum, StepModel
from binarsity_cli.tables.columns import ColumnSpec
from binarsity_cli.tables.keys import value_keys
from binarsity_cli.tables.shards import RawShard

_COLUMN_DIGITS = 16


def shard_checksums(raw: RawShard, specs: Sequence[ColumnSpec]) -> Keys:
    """One shard's part of each column's sum."""
    sums = np.zeros((len(raw.ranges), len(specs)), np.uint64)
    for batch_sums, (batch, rows) in zip(sums, raw.ranges, strict=True):
        row_numbers = np.arange(batch.first_row + rows.start, batch.first_row + rows.stop, dtype=np.uint64)
        factors = combined_keys([row_numbers]) | np.uint64(1)
        for position, spec in enumerate(specs):
            keys = value_keys(batch.columns[spec.name][rows])
            keys ^= keys >> np.uint64(32)  # Round numbers differ in the high bits, which a product loses.
            batch_sums[position] = keys @ factors
    return sums.sum(axis=0)


def table_checksum(sums: Mapping[ColumnSpec, int]) -> str:
    """SHA-256 of the columns' names and sums, in any order of the columns."""
    named = sorted((spec.name, total) for spec, total in sums.items())
    return hashlib.sha256(ascii(named).encode()).hexdigest()


def of_used_columns(model: StepModel, sums: Mapping[ColumnSpec, int]) -> tuple[ColumnChecksum, ...]:
    """Not of those left out, which in a wide table would make up most of the file."""
    dropped = {item.column for item in model.dropped}
    return tuple(
        ColumnChecksum(spec.name, spec.kind, table_checksum({spec: total})[:_COLUMN_DIGITS])
        for spec, total in sums.items()
        if spec.name not in dropped
    )
