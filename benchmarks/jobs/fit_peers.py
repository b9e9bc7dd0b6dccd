"""WHO TABLE THREADS TARGET FAMILY [EXPOSURE EXCLUDE]: seconds in one default fit of ebm or lightgbm.

Imports and reading are not counted.
"""

import json
import sys
import time
import warnings

from benchmarks.jobs.fit_split import read


def main(who, path, threads, target, family, exposure="", exclude=""):
    table = read(path).drop(columns=[exclude] if exclude else [])
    values, weight = table.pop(target), table.pop(exposure) if exposure else None
    if who == "lightgbm":
        from lightgbm import LGBMClassifier

        model = LGBMClassifier(n_jobs=int(threads), verbose=-1)
    else:
        from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

        kind = ExplainableBoostingClassifier if family == "logistic" else ExplainableBoostingRegressor
        objective = {"objective": "poisson_deviance"} if family == "poisson" else {}
        model = kind(interactions=0, n_jobs=int(threads), **objective)
    start = time.perf_counter()
    model.fit(table, values if weight is None else values / weight, sample_weight=weight)
    return time.perf_counter() - start


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(main(*sys.argv[1:])))
