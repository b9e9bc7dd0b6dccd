"""`FILE`: write the sparse matrix (.npz) or the tall table (.parquet) of the memory measurements."""

import json
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from scipy import sparse

_GROUP_ROWS = 1_000_000
"""About pyarrow's default, so that a row group alone is larger than the memory allowed."""


def write_sparse(path: Path, generator: np.random.Generator) -> None:
    """Uniformly scattered entries: a flat spectrum, which is the slow case for a truncated SVD."""
    sparse.save_npz(
        path, sparse.random_array((100_000, 50_000), density=1e-3, format="csr", rng=generator), False
    )


def write_tall(path: Path, generator: np.random.Generator) -> None:
    """200 float64 columns that mix 30 factors with noise, rounded to keep the file near 1 GB."""
    loadings = generator.standard_normal((200, 30), np.float32)
    schema = pa.schema([(f"x{index}", pa.float64()) for index in range(200)])
    with parquet.ParquetWriter(path, schema) as writer:
        for _ in range(5):
            signals = loadings @ generator.standard_normal((30, _GROUP_ROWS), np.float32)
            columns = [np.rint(signal + 6 * generator.random(_GROUP_ROWS)) for signal in signals]
            writer.write_table(pa.table(columns, schema=schema))


def main() -> None:
    path = Path(sys.argv[1])
    unfinished = path.with_name(f"unfinished-{path.name}")
    (write_sparse if path.suffix == ".npz" else write_tall)(unfinished, np.random.default_rng(0))
    unfinished.replace(path)
    print(json.dumps({"bytes": path.stat().st_size}))


if __name__ == "__main__":
    main()
