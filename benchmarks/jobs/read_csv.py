"""Write a CSV file, or time one reading of it. Imports are not timed."""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

import binarsity_cli.tables.delimited.reader  # noqa: F401
from binarsity_cli.base.notices import ignore
from binarsity_cli.output.files import atomic_file
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.table import open_table


def write(path: Path, content: str, n_rows: str, n_columns: str) -> int:
    random, size = np.random.default_rng(0), int(n_rows)

    def column(position: int) -> object:
        if content == "floats" or position % 6 < 3:
            return random.normal(size=size).round(6)
        if position % 6 < 5:
            return random.integers(0, 10_000, size)
        return pa.array(["north", "south", "east", "west"]).take(random.integers(0, 4, size))

    with atomic_file(path) as file:
        csv.write_csv(
            pa.table({f"x{position}": column(position) for position in range(int(n_columns))}), file
        )
    return size


def ours(path: Path) -> int:
    """Decide every column's kind from all rows, then deliver every value."""
    with open_table(path, ReadOptions(), ignore, ignore) as table:
        return sum(batch.n_rows for batch in table.batches(table.specs(table.names)))


def pyarrow(path: Path) -> int:
    return csv.read_csv(path).num_rows


if __name__ == "__main__":
    work = {"write": write, "ours": ours, "pyarrow": pyarrow}[sys.argv[1]]
    start = time.perf_counter()
    rows = work(Path(sys.argv[2]), *sys.argv[3:])
    print(json.dumps({"rows": rows, "seconds": time.perf_counter() - start}))
