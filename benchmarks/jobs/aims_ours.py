"""`meats FOLDER`, `budgets FOLDER` or `chicago FOLDER`."""

import json
import sys
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.jobs.aims_peers import costs_of, meats_splits
from benchmarks.panel_aims import BUDGETS, WAVELENGTHS
from binarsity_cli import reconstruct, select_columns


def root_mean_square(misses):
    return float(np.sqrt(np.mean(np.asarray(misses) ** 2)))


def meats(folder):
    errors, stated = [], []
    for train, test in meats_splits(folder):
        chosen = select_columns(train, WAVELENGTHS, target="fat")
        errors.append(root_mean_square(reconstruct(chosen, test).fat - test.fat))
        stated.append(float(chosen.panel.expected_errors["fat"]))
    return errors, stated


def budgets(folder):
    """The peer's columns get our ridge, and its one setting is that with the least test error."""
    train, test = (np.load(Path(folder, f"panel-{name}.npy")) for name in ("train", "test"))
    costs = {f"x{index}": cost for index, cost in enumerate(costs_of(train.shape[1]))}

    def tested(*size, **options):
        chosen = select_columns(train, *size, center=True, **options)
        return root_mean_square(reconstruct(chosen, test).to_numpy() - test), len(chosen.columns)

    by_setting = [
        [tested(len(panel), include=[f"x{index}" for index in panel], method="greedy") for panel in panels]
        for panels in zip(*json.loads(Path(folder, "sensors.json").read_text()), strict=True)
    ]
    best = min(by_setting, key=lambda results: sum(error for error, _ in results))
    return [(*tested(costs=costs, budget=budget), *peer) for budget, peer in zip(BUDGETS, best, strict=True)]


def chicago(folder):
    """The 20 stations, for three sizes and three lengths of the training period."""
    table = pd.read_parquet(Path(folder, "Chicago.parquet"))
    table = table[[*table.columns[1:21], "date"]]
    by_time, at_random = [], []
    for share, k in product((0.6, 0.7, 0.8), (3, 5, 8)):
        train, test = table[: int(share * len(table))], table[int(share * len(table)) :]
        for covered, folds in ((by_time, {"time": "date"}), (at_random, {"folds": 5})):
            chosen = select_columns(train, k, center=True, **folds)
            rebuilt = reconstruct(chosen, test, errors=True)
            others = [name for name in table.columns[:-1] if name not in chosen.columns]
            errors = rebuilt[[f"error_{name}" for name in others]].to_numpy()
            covered.append(float(np.mean(np.abs(rebuilt[others] - test[others]).to_numpy() <= 1.96 * errors)))
    return by_time, at_random


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    tasks = {task.__name__: task for task in (meats, budgets, chicago)}
    print(json.dumps(tasks[sys.argv[1]](sys.argv[2])))
