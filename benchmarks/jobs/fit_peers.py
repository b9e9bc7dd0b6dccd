"""WHO TABLE THREADS TARGET FAMILY [EXPOSURE EXCLUDE TEST OUT]: seconds in one fit of ebm or lightgbm.

Imports and reading are not counted. With TEST, the model's predictions for that table are written to OUT.
"""

import json
import sys
import time
import warnings

import pandas as pd

from benchmarks.jobs.fit_split import read


def estimator(who, family, threads):
    if who == "lightgbm":
        from lightgbm import LGBMClassifier

        return LGBMClassifier(n_jobs=threads, verbose=-1)
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    kind = ExplainableBoostingClassifier if family == "logistic" else ExplainableBoostingRegressor
    objective = {"objective": f"{family}_deviance"} if family in ("poisson", "gamma") else {}
    return kind(interactions=0, outer_bags=4, n_jobs=threads, **objective)


def main(who, path, threads, target, family, exposure="", exclude="", test="", out=""):
    table = read(path).drop(columns=[exclude] if exclude else [])
    values, weight = table.pop(target), table.pop(exposure) if exposure else None
    model = estimator(who, family, int(threads))
    start = time.perf_counter()
    model.fit(table, values if weight is None else values / weight, sample_weight=weight)
    seconds = time.perf_counter() - start
    if test:
        held_out = read(test)
        features = held_out[table.columns]
        means = model.predict_proba(features)[:, 1] if family == "logistic" else model.predict(features)
        pd.DataFrame({"prediction": means * held_out[exposure] if exposure else means}).to_csv(
            out, index=False
        )
    return seconds


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(main(*sys.argv[1:])))
