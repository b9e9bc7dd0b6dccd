"""Generated tables: `python -m benchmarks.jobs.synthetic PATH ROWS COLUMNS FAMILY [PARTS [PAIRS]]`.

Columns are standard normal, each correlated 0.3 with the one before. The first ten act on the target, half
through steps and half through smooth curves; the others are noise. If PAIRS is 1, four pairs of columns
also interact, and one of those pairs has no main effects.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

_ROWS_PER_GROUP = 1_000_000


def interactions(x):
    """Two corners, a smooth product, and an exclusive or."""
    corners = 1.0 * ((x[0] > 0.5) & (x[3] < 0)) - 0.8 * ((x[2] < -0.3) & (x[7] < 0.4))
    return corners + 0.6 * np.tanh(x[5]) * np.tanh(x[9]) + 0.8 * (((x[12] > 0) ^ (x[20] > 0)) - 0.5)


def draw(rng, rows, columns, family, pairs=False):
    features = rng.standard_normal((columns, rows))
    for column in range(1, columns):
        features[column] = 0.3 * features[column - 1] + np.sqrt(1 - 0.3**2) * features[column]
    score = np.zeros(rows)
    for column, values in enumerate(features[:10]):
        steps = (values > 0.2 * column - 0.8) - 0.7 * (values > 1.2) - 0.4
        score += (-1) ** (column // 2) * (0.6 * np.sin(values * (1 + column / 8)) if column % 2 else steps)
    if pairs:
        score += interactions(features)
    more = {}
    if family == "logistic":
        target = (rng.random(rows) < 1 / (1 + np.exp(-score))).astype(np.int64)
    elif family == "cox":  # No two times are equal, which is the costliest case, and half are cut short.
        life, watch = rng.exponential(np.exp(-score)), rng.exponential(1, rows)
        target, more = np.minimum(life, watch), {"event": (life < watch).astype(np.int8)}
    else:
        target = score + rng.standard_normal(rows)
    return pa.table({f"x{column}": values for column, values in enumerate(features)} | {"y": target} | more)


def write(path, rows, columns, family, parts=1, pairs=False):
    """One Parquet file, or a folder of `parts` files."""
    rng = np.random.default_rng(0)
    unfinished = path.with_name(path.name + ".unfinished")
    if parts > 1:
        unfinished.mkdir(exist_ok=True)
    files = [unfinished / f"part-{part:03}.parquet" for part in range(parts)] if parts > 1 else [unfinished]
    for file in files:
        with pq.ParquetWriter(file, draw(np.random.default_rng(0), 1, columns, family).schema) as writer:
            for start in range(0, rows // parts, _ROWS_PER_GROUP):
                writer.write_table(
                    draw(rng, min(_ROWS_PER_GROUP, rows // parts - start), columns, family, pairs)
                )
    unfinished.rename(path)


if __name__ == "__main__":
    name, rows, columns, family, *rest = sys.argv[1:]
    if not Path(name).exists():
        write(Path(name), int(rows), int(columns), family, *map(int, rest))
    print(json.dumps(name))
