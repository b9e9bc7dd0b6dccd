"""TABLE MODEL: stream the columns that the model uses, with pyarrow alone."""

import json
import sys
from pathlib import Path

import pyarrow.parquet as pq

if __name__ == "__main__":
    names = [term["column"]["name"] for term in json.loads(Path(sys.argv[2]).read_text())["terms"]]
    print(sum(batch.num_rows for batch in pq.ParquetFile(sys.argv[1]).iter_batches(columns=names)))
