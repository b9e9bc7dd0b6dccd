"""TEST TARGET PREDICTIONS: the slope of a logistic regression of the target on the predicted log odds."""

import json
import sys

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from benchmarks.jobs.fit_split import read

if __name__ == "__main__":
    test, target, predictions = sys.argv[1:]
    log_odds = logit(read(predictions)[["prediction"]].to_numpy())
    print(json.dumps(LogisticRegression(C=np.inf, tol=1e-8).fit(log_odds, read(test)[target]).coef_.item()))
