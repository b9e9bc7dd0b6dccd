"""`ours TABLE MODEL` or `lightgbm TABLE TARGET`: milliseconds to score one record, as a mean over 200.

Both tools start from a dict. LightGBM gets an array with the codes of the text, which is its fastest way.
"""

import json
import sys
import timeit

import numpy as np

from benchmarks.jobs.fit_peers import as_categories, estimator, text_columns
from benchmarks.jobs.fit_split import read

RECORDS = 200


def milliseconds(score, table):
    records = table.sample(RECORDS, random_state=0).to_dict("records")
    seconds = min(timeit.repeat(lambda: [score(record) for record in records], number=1, repeat=5))
    return 1000 * seconds / RECORDS


def ours(path, model_path):
    from binarsity_cli import load

    model, table = load(model_path), read(path)
    with_points = milliseconds(lambda record: model.score(record, points=600, reasons=3), table)
    return milliseconds(model.predict, table), with_points


def lightgbm(path, target):
    table = read(path)
    values, features = table.pop(target), as_categories(table)
    booster = estimator("lightgbm", "logistic", 1).fit(features, values).booster_
    codes = {
        name: {level: code for code, level in enumerate(features[name].cat.categories)}
        for name in text_columns(table)
    }

    def score(record):
        row = [codes[name].get(value, np.nan) if name in codes else value for name, value in record.items()]
        return booster.predict(np.array([row], float), num_threads=1)

    return milliseconds(score, table)


if __name__ == "__main__":
    print(json.dumps({"ours": ours, "lightgbm": lightgbm}[sys.argv[1]](*sys.argv[2:])))
