"""A number for each value of a column, by which rows are matched across batches and processes."""

import zlib
from collections.abc import Iterable

import numpy as np

from binarsity_cli.base.arrays import Indices, Keys
from binarsity_cli.tables.columns import Text, Values

MISSING_KEY = np.uint64(2**64 - 1)


def level_keys(levels: Iterable[str]) -> Keys:
    encoded = (level.encode("utf-8", "surrogatepass") for level in levels)
    return np.fromiter((zlib.crc32(text) << 32 | zlib.crc32(text[::-1]) for text in encoded), np.uint64)


def value_keys(values: Values) -> Keys:
    """A number for each value, the same in every shard."""
    if not isinstance(values, Text):
        bits = np.add(values, 0.0, dtype=np.float64).view(np.uint64)  # The sum turns -0 into 0.
        bits[np.isnan(values)] = MISSING_KEY
        return bits
    used = np.flatnonzero(np.bincount(values.codes + 1)[1:])
    keys = np.full(len(values.levels) + 1, MISSING_KEY)
    keys[used] = level_keys(values.levels[code] for code in used.tolist())
    return keys[values.codes]


def group_keys(values: Values, row_numbers: Indices) -> Keys:
    """Equal for the rows of one group. A row without a value is a group of its own."""
    keys = value_keys(values)
    return np.where(keys == MISSING_KEY, ~row_numbers.astype(np.uint64), keys)
