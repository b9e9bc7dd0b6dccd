"""PATH ROWS SEED: a generated book of policies, as Parquet or CSV by the extension of PATH.

It has a target for two families, an incumbent's prediction, and a column for every other role.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv
from scipy.special import expit

_ROWS_PER_GROUP = 1_000_000


def draw(rng, rows):
    age, income, power = rng.integers(18, 90, rows), rng.lognormal(10, 0.5, rows), rng.gamma(8, 7, rows)
    region, years = rng.integers(0, 8, rows), rng.uniform(0.1, 1, rows).round(2)
    offset = rng.normal(0, 0.2, rows).round(4)
    score = (
        -1.5 + np.exp((18 - age) / 15) - 0.4 * np.log(income / 22_000) + power / 200 + region / 10 + offset
    )
    incumbent = score + rng.normal(0, 0.3, rows)
    return pa.table(
        {
            "age": age,
            "income": pa.array(income.round(), mask=rng.random(rows) < 0.05),
            "power": power.round(1),
            "region": pa.array(list("ABCDEFGH")).take(region),
            "start": np.datetime64("2022-01-01") + rng.integers(0, 730, rows),
            "weight": rng.integers(1, 4, rows),
            "years": years,
            "offset": offset,
            "lapsed": (rng.random(rows) < expit(score)).astype(np.int8),
            "claims": rng.poisson(years * np.exp(score)),
            "old_claims": (years * np.exp(incumbent)).round(6),
        }
    )


def write(path, rows, seed):
    rng, unfinished = np.random.default_rng(seed), path.with_name(path.name + ".unfinished")
    writer = csv.CSVWriter if path.suffix == ".csv" else pq.ParquetWriter
    with writer(unfinished, draw(np.random.default_rng(0), 1).schema) as file:
        for start in range(0, rows, _ROWS_PER_GROUP):
            file.write_table(draw(rng, min(_ROWS_PER_GROUP, rows - start)))
    unfinished.rename(path)


if __name__ == "__main__":
    name, rows, seed = sys.argv[1:]
    if not Path(name).exists():
        write(Path(name), int(rows), int(seed))
    print(json.dumps(name))
