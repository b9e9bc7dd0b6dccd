"""Deal a table's rows at random into CSV files: `python demo/split.py TABLE train.csv=70 test.csv=30`."""

import sys

import numpy as np
import pandas as pd


def main(source: str, *parts: str) -> None:
    is_parquet = source.endswith(".parquet")
    table = pd.read_parquet(source) if is_parquet else pd.read_csv(source, dtype=str, keep_default_na=False)
    names, shares = zip(*(part.rsplit("=", 1) for part in parts), strict=True)
    ends = np.cumsum([int(share) for share in shares])
    order = np.random.default_rng(0).permutation(len(table))
    for name, rows in zip(names, np.split(order, ends[:-1] * len(table) // ends[-1]), strict=True):
        table.iloc[rows].to_csv(name, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
