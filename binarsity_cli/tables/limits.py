"""Sizes past which input is refused, and sizes that bound the reader's memory."""

MAX_COLUMNS = 200_000
MAX_CELL_BYTES = 1 << 20
MAX_ROW_BYTES = 64 << 20

CACHE_BYTES = 256 << 20
"""A text file whose parsed columns fit in this is parsed once."""
CHUNK_BYTES = 4 << 20
"""Text parsed by one thread at a time."""
BATCH_ROWS = 65_536
BATCH_CELLS = 4 << 20


def batch_rows(n_columns: int) -> int:
    """Rows in a batch. The floor keeps the overhead of each column small beside the work on its cells."""
    return min(BATCH_ROWS, max(256, BATCH_CELLS // max(n_columns, 1)))
