"""SOURCE FOLDER: write a random 70% of the rows for training, and the rest for testing."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd


def read(path):
    return pd.read_csv(path) if Path(path).suffix == ".csv" else pd.read_parquet(path)


if __name__ == "__main__":
    source, folder = map(Path, sys.argv[1:])
    table = read(source)
    order = np.random.default_rng(0).permutation(len(table))
    paths = [folder / f"{source.stem}-{role}{source.suffix}" for role in ("train", "test")]
    for path, rows in zip(paths, np.split(order, [int(0.7 * len(table))]), strict=True):
        part = table.iloc[rows]
        (part.to_csv if source.suffix == ".csv" else part.to_parquet)(path, index=False)
    print(json.dumps(list(map(str, paths))))
