"""`split FILE SCRATCH SEED`, `score SCRATCH`, `times SCRATCH SIZES THREADS` or `generate SCRATCH`."""

import json
import sys
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet
from scipy.io import loadmat

from binarsity_cli.subset.input.candidates import Preparation
from binarsity_cli.subset.options import Plan, SelectionOptions
from binarsity_cli.subset.panel.selection import select_columns


def split(path: str, scratch: str, seed: str) -> None:
    matrix = loadmat(path)["X"]
    shuffled = matrix[np.random.default_rng(int(seed)).permutation(len(matrix))]
    for name, rows in zip(("train", "test"), np.split(shuffled, [int(0.7 * len(matrix))]), strict=True):
        np.save(Path(scratch, f"panel-{name}.npy"), rows)


def score(scratch: str) -> float:
    """The R² of all the cells, about the training means."""
    train, test = (np.load(Path(scratch, f"panel-{name}.npy")) for name in ("train", "test"))
    rebuilt = np.column_stack(parquet.read_table(Path(scratch, "panel-rebuilt.parquet")).columns)
    return 1 - np.sum((test - rebuilt) ** 2) / np.sum((test - train.mean(axis=0)) ** 2)


def times(scratch: str, sizes: str, threads: str) -> list[float]:
    """The processor seconds of one selection, and of the curve that ends in it."""
    *smaller, largest = map(int, sizes.split(","))
    train, preparation = np.load(Path(scratch, "panel-train.npy")), Preparation(center=True)
    select = partial(select_columns, train, SelectionOptions(largest), preparation, threads=int(threads))
    plans = Plan(), Plan(tuple(smaller), folds=5)
    return [
        min(timeit.repeat(partial(select, plan), timer=time.process_time, number=1, repeat=2))
        for plan in plans
    ]


def generate(scratch: str) -> None:
    """200 columns that mix 15 factors with noise, and a million rows of the first 20, 1% of them empty."""
    generator = np.random.default_rng(0)
    loadings = generator.standard_normal((15, 200))

    def rows(height: int, width: int) -> np.ndarray:
        return generator.standard_normal((height, 15)) @ loadings[:, :width] + generator.random(
            (height, width)
        )

    np.save(Path(scratch, "panel-train.npy"), rows(2000, 200))
    columns = [pa.array(cells, mask=generator.random(len(cells)) < 0.01) for cells in rows(1_000_000, 20).T]
    table = pa.table(columns, names=[f"x{index}" for index in range(20)])
    parquet.write_table(table, Path(scratch, "panel-rows.parquet"))
    csv.write_csv(table, Path(scratch, "panel-rows.csv"))


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (split, score, times, generate)}
    print(json.dumps(tasks[sys.argv[1]](*sys.argv[2:])))
