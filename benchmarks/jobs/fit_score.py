"""TEST TARGET FAMILY PREDICTIONS...: the measure's name, and scikit-learn's value for each file."""

import json
import sys

from sklearn import metrics

from benchmarks.jobs.fit_split import read

MEASURES = {
    "logistic": ("AUC", metrics.roc_auc_score),
    "gaussian": ("RMSE", metrics.root_mean_squared_error),
    "poisson": ("Poisson deviance", metrics.mean_poisson_deviance),
    "gamma": ("gamma deviance", metrics.mean_gamma_deviance),
}

if __name__ == "__main__":
    test, target, family, *predictions = sys.argv[1:]
    name, measure = MEASURES[family]
    observed = read(test)[target]
    print(json.dumps([name, *(measure(observed, read(path)["prediction"]) for path in predictions)]))
