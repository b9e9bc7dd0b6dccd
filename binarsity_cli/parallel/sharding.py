"""Where a table is split into shards, and shards into groups. Both depend on the table's shape alone."""

import itertools
import math

ROWS_PER_SHARD = 131_072
MOST_GROUPS = 256
_ROWS_WORTH_TWO_SHARDS = 40_000


def shard_bounds(n_rows: int, n_columns: int) -> list[int]:
    """The first row of each shard, then `n_rows`."""
    rows_per_shard = min(ROWS_PER_SHARD, max(8192, 2**23 // max(n_columns, 1)))
    if n_rows < min(_ROWS_WORTH_TWO_SHARDS, rows_per_shard):
        return [0, n_rows]
    n_pairs = math.ceil(n_rows / (2 * rows_per_shard))
    return even_bounds(n_rows, 2 * n_pairs)


def shard_groups(n_shards: int) -> list[slice]:
    """Consecutive shards whose sums are added where they are made, which bounds what travels on a cluster."""
    return even_slices(n_shards, min(n_shards, MOST_GROUPS))


def even_slices(length: int, count: int) -> list[slice]:
    return [slice(*ends) for ends in itertools.pairwise(even_bounds(length, count))]


def even_bounds(length: int, count: int) -> list[int]:
    return [length * index // count for index in range(count + 1)]
