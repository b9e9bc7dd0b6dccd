"""Where a table is split into shards."""

ROWS_PER_SHARD = 131_072
_ROWS_WORTH_TWO_SHARDS = 40_000


def shard_bounds(n_rows: int, n_columns: int) -> list[int]:
    """The first row of each shard, then `n_rows`. They depend on the table's shape alone."""
    rows_per_shard = min(ROWS_PER_SHARD, max(8192, 2**23 // max(n_columns, 1)))
    count = (
        1 if n_rows < min(_ROWS_WORTH_TWO_SHARDS, rows_per_shard) else 2 * -(-n_rows // (2 * rows_per_shard))
    )
    return [n_rows * index // count for index in range(count + 1)]
