"""Sizes past which input is refused, and sizes that bound the reader's memory."""

MAX_COLUMNS = 200_000
MAX_CELL_BYTES = 1 << 20
MAX_ROW_BYTES = 64 << 20
MAX_FOOTER_BYTES = 256 << 20
"""Of a Parquet file."""
MAX_LOADED_BYTES = 1 << 30
MAX_LOADED_CELLS = 100_000_000
"""Of a SAS, Stata, SPSS or ARFF file, which is held in memory."""
MAX_MATRIX_ROWS = 100_000_000
MAX_MATRIX_COLUMNS = 10_000_000
MAX_MATRIX_CELLS = 1_000_000_000
"""Stored in a matrix file that is loaded, not mapped."""
MAX_WORKBOOK_BYTES = 1 << 30
"""Unpacked. A sheet is held in memory whole."""
MAX_SPARSE_CELLS = 5_000_000
"""From A1 to the farthest value of an .xlsx sheet in which less than one cell in 20 is filled."""
SPARE_WORKBOOK_BYTES = 300 << 20
"""The memory that other workbooks may take to load, beyond what their size explains."""

CACHE_BYTES = 256 << 20
"""A text file whose parsed columns fit in this is parsed once."""
LONG_ROW_BYTES = 16 << 20
"""A longer row is probably past some limit, so it is parsed only once, and abridged."""
BATCH_BYTES = 8 << 20
"""Text parsed by one thread at a time."""
FEWEST_BATCH_ROWS = 256
"""However wide the table, so that the overhead of each column stays small beside the work on its cells."""
BATCH_ROWS = 65_536
BATCH_CELLS = 2 << 20


def batch_rows(n_columns: int) -> int:
    return min(BATCH_ROWS, max(FEWEST_BATCH_ROWS, BATCH_CELLS // max(n_columns, 1)))
