"""TRAIN TEST TARGET FAMILY BINS FOLDER ALGORITHM BUDGET...: one FastSparse path over a bins file's steps.

For each budget, the test predictions of the path's largest model within it are written to FOLDER. Imports,
reading and building the step columns are not timed.
"""

import json
import sys
import time
from pathlib import Path

import fastsparsegams
import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.jobs.fit_split import read

_RIDGE = 1e-5


def step_columns(table, binned):
    steps = []
    for bins in binned:
        values = table[bins["column"]["name"]]
        if "cuts" in bins:
            steps += [values.to_numpy(float) >= cut for cut in bins["cuts"]]
        else:
            steps += [values.astype(str) == level for level in bins["levels"]]
        if bins["missing"]:
            steps.append(values.isna())
    return np.array(steps, float).T


def main(train, test, target, family, bins, folder, algorithm, *budgets):
    binned, budgets = json.loads(Path(bins).read_text())["columns"], list(map(int, budgets))
    table, logistic = read(train), family == "logistic"
    steps, held_out = step_columns(table, binned), step_columns(read(test), binned)
    values = table[target].to_numpy(float)
    start = time.perf_counter()
    path = fastsparsegams.fit(
        steps,
        2 * values - 1 if logistic else values,
        loss="Logistic" if logistic else "SquaredError",
        penalty="L0L2",
        algorithm=algorithm,
        max_support_size=max(budgets),
        gamma_max=_RIDGE,
        gamma_min=_RIDGE,
    )
    result = {"seconds": time.perf_counter() - start, "steps": [], "predictions": []}
    jumps = path.coeffs[0].toarray()
    sizes = np.count_nonzero(jumps, axis=0)
    for budget in budgets:
        size, point = max((size, point) for point, size in enumerate(sizes) if size <= budget)
        score = path.intercepts[0][point] + held_out @ jumps[:, point]
        out = Path(folder) / f"fastsparse-{budget}.csv"
        pd.DataFrame({"prediction": expit(score) if logistic else score}).to_csv(out, index=False)
        result["steps"].append(int(size))
        result["predictions"].append(str(out))
    return result


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
