"""Write a table to score, or time the scoring of it through a Python interface.

`resample SOURCE TARGET ROWS OUT`, `ours TABLE MODEL` or `lightgbm TABLE TRAIN TARGET THREADS`. Both tools
start from the same data frame, whose text columns are categories. Reading and fitting are not timed.
"""

import json
import sys
import timeit

from benchmarks.jobs.fit_peers import as_categories, estimator
from benchmarks.jobs.fit_split import read


def resample(source, target, rows, out):
    table = read(source).drop(columns=target)
    table.sample(int(rows), replace=True, random_state=0).to_parquet(out, index=False)
    return out


def seconds(model, path):
    table = as_categories(read(path))
    return min(timeit.repeat(lambda: model.predict(table), number=1, repeat=3))


def ours(path, model):
    from binarsity_cli import load

    return seconds(load(model), path)


def lightgbm(path, train, target, threads):
    table = as_categories(read(train))
    values = table.pop(target)
    return seconds(estimator("lightgbm", "gaussian", int(threads)).fit(table, values), path)


if __name__ == "__main__":
    work = {"resample": resample, "ours": ours, "lightgbm": lightgbm}[sys.argv[1]]
    print(json.dumps(work(*sys.argv[2:])))
