"""A peer's fits of the league's tables, all in one process.

losses FOLDER THREADS WHO NAME...: each table's test loss and CPU time. WHO is linear, ebm or catboost.
concordances FOLDER THREADS NAME...: each survival table's mean test concordance under linear Cox.
"""

import json
import sys
import time
import warnings

from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.jobs.fit_peers import encoder, estimator, text_columns
from benchmarks.jobs.league_data import family_of, held_out_loss, mean_concordance

RIDGES = [10 ** (exponent / 2) for exponent in range(-8, 9)]


def linear_design(features, drop=None):
    """Standardised numbers, with the median for a missing one, and an indicator for each level."""
    return make_column_transformer(
        (OneHotEncoder(drop=drop, handle_unknown="ignore", sparse_output=False), text_columns(features)),
        remainder=make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
    )


def linear_model(family, features):
    if family == "logistic":
        model = LogisticRegressionCV(scoring="neg_log_loss", max_iter=1000)
    else:
        model = RidgeCV(alphas=RIDGES)
    return make_pipeline(linear_design(features), model)


def losses(folder, threads, who, *names):
    seconds = []

    def predict(train, test_features):
        family, features = family_of(train), train.drop(columns="target")
        if who == "linear":
            model = linear_model(family, features)
        else:
            model, encode = estimator(who, family, int(threads)), encoder(who, features)
            if who == "catboost":
                model.set_params(cat_features=text_columns(features))
            features, test_features = encode(features), encode(test_features)
        start = time.process_time()
        model.fit(features, train.target)
        seconds.append(time.process_time() - start)
        if family == "logistic":
            return model.predict_proba(test_features)[:, 1]
        return model.predict(test_features)

    return {"losses": [held_out_loss(folder, name, predict) for name in names], "seconds": seconds}


def concordances(folder, threads, *names):
    from statsmodels.duration.hazard_regression import PHReg

    def predict(train, test_features):
        features = train.drop(columns=["target", "event"])
        design = linear_design(features, drop="first").fit(features)
        model = PHReg(train.target.to_numpy(), design.transform(features), status=train.event.to_numpy())
        # The default, Newton's method without a line search, diverges on pbc.
        return design.transform(test_features) @ model.fit(method="bfgs", maxiter=1000).params

    with threadpool_limits(int(threads)):
        return [mean_concordance(folder, name, predict) for name in names]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps({"losses": losses, "concordances": concordances}[sys.argv[1]](*sys.argv[2:])))
