"""PATH ROWS LEVELS: a table of 14 numeric, text and partly missing columns, with a label `y`.

The last text column has LEVELS levels. Effects are smooth, stepped or absent, and two pairs interact.
"""

import json
import sys

import numpy as np
import pandas as pd


def mixed(n_rows, n_levels, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n_rows, 10))
    x[:, 1] = 0.6 * x[:, 0] + 0.8 * x[:, 1]
    table = pd.DataFrame(x.round(3)).add_prefix("x")
    table["x2"] = np.exp(x[:, 2]).round(2)
    table["x3"] = np.floor(40 + 10 * x[:, 3])
    score = 0.6 * x[:, 0] - 0.4 * x[:, 1] + 0.5 * np.tanh(2 * x[:, 2]) + 0.3 * x[:, 3] ** 2 - 2
    score += 0.7 * (x[:, 4] > 0.5) + 0.2 * x[:, 5] + 0.8 * (x[:, 0] > 0) * (x[:, 6] < 0)
    for name, share, effect in (("x1", 0.1, 0.0), ("x5", 0.2, 0.5), ("x8", 0.05, 0.0)):
        is_missing = rng.random(n_rows) < share
        table.loc[is_missing, name] = np.nan
        score += effect * is_missing
    texts = {"plan": (3, 0.4), "job": (8, 0.3), "region": (20, 0.0), "shop": (n_levels, 0.5)}
    for name, (count, spread) in texts.items():
        shares = 1 / np.sqrt(1 + np.arange(count))
        level = rng.choice(count, n_rows, p=shares / shares.sum())
        table[name] = [f"{name} {number}" for number in level]
        score += spread * np.random.default_rng(count).standard_normal(count)[level]
    score += 0.5 * (table.plan == "plan 0").to_numpy() * x[:, 4]
    return table.assign(y=(rng.random(n_rows) < 1 / (1 + np.exp(-score))).astype(int))


if __name__ == "__main__":
    path, n_rows, n_levels = sys.argv[1:]
    mixed(int(n_rows), int(n_levels)).to_csv(path, index=False)
    print(json.dumps(path))
