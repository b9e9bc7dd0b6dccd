"""TEST PREDICTIONS TARGET FAMILY: the held-out measure, by scikit-learn."""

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
    test, predictions, target, family = sys.argv[1:]
    name, measure = MEASURES[family]
    print(json.dumps([name, measure(read(test)[target], read(predictions)["prediction"])]))
