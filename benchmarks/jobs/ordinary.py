"""Generated tables of everyday size, and the yardstick for many levels.

smooth PATH ROWS COLUMNS FAMILY: a smooth target on the first eight of some standard normal columns.
levels PATH LEVELS: a text column whose levels each have a standard normal effect, beside three numeric ones.
score TEST PREDICTIONS TRAIN: our RMSE, and that of shrunk level means.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

LEVEL_ROWS, TEST_ROWS = 150_000, 50_000


def smooth(path, rows, columns, family):
    rng = np.random.default_rng(0)
    features = rng.standard_normal((int(rows), int(columns)))
    score = np.sin(features[:, :8] * (1 + np.arange(8) / 4) + np.arange(8)).sum(axis=1)
    if family == "logistic":
        target = (rng.random(len(score)) < 1 / (1 + np.exp(-score))).astype(int)
    else:
        target = score + rng.standard_normal(len(score))
    pd.DataFrame(features).add_prefix("x").assign(y=target).to_parquet(path)
    return path


def numeric_part(table):
    return np.sin(2 * table.x0) + 0.5 * table.x1


def levels(path, count):
    rng, rows = np.random.default_rng(0), LEVEL_ROWS + TEST_ROWS
    level = rng.integers(int(count), size=rows)
    table = (
        pd.DataFrame(rng.standard_normal((rows, 3))).add_prefix("x").assign(shop=[f"s{at}" for at in level])
    )
    table["y"] = rng.standard_normal(int(count))[level] + numeric_part(table) + rng.standard_normal(rows)
    test = Path(path).with_suffix(".test.parquet")
    table[:LEVEL_ROWS].to_parquet(path)
    table[LEVEL_ROWS:].to_parquet(test)
    return path, str(test)


def score(test, predictions, train):
    """The yardstick is told the numeric effects and both variances, so no estimate can beat it on average."""
    train, test = pd.read_parquet(train), pd.read_parquet(test)
    by_level = (train.y - numeric_part(train)).groupby(train.shop)
    shrunk = test.shop.map(by_level.sum() / (by_level.size() + 1)).fillna(0) + numeric_part(test)
    ours = pd.read_parquet(predictions).prediction
    return [float(np.sqrt(np.mean((own.to_numpy() - test.y.to_numpy()) ** 2))) for own in (ours, shrunk)]


if __name__ == "__main__":
    print(json.dumps({"smooth": smooth, "levels": levels, "score": score}[sys.argv[1]](*sys.argv[2:])))
