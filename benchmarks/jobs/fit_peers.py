"""WHO TABLE THREADS TARGET FAMILY [EXPOSURE EXCLUDE TEST OUT]: seconds in one fit of a peer.

WHO is ebm, ebm-pairs, lightgbm, catboost, or rulefit-N or figs-N with N rules or splits.
Imports and reading are not counted. With TEST, the model's predictions for that table are written to OUT.
"""

import json
import sys
import time
import warnings

import pandas as pd

from benchmarks.jobs.fit_split import read


def estimator(who, family, threads):
    logistic = family == "logistic"
    if who == "lightgbm":
        from lightgbm import LGBMClassifier, LGBMRegressor

        return (LGBMClassifier if logistic else LGBMRegressor)(n_jobs=threads, verbose=-1)
    if who == "catboost":
        from catboost import CatBoostClassifier, CatBoostRegressor

        kind = CatBoostClassifier if logistic else CatBoostRegressor
        return kind(thread_count=threads, verbose=False, allow_writing_files=False)
    if who.startswith("rulefit-"):
        from imodels import RuleFitClassifier, RuleFitRegressor

        # Its own validation goes by accuracy, and may stop short of the budget.
        kind = RuleFitClassifier if logistic else RuleFitRegressor
        return kind(max_rules=int(who.removeprefix("rulefit-")), cv=False, random_state=0)
    if who.startswith("figs-"):
        from imodels import FIGSClassifier, FIGSRegressor

        kind = FIGSClassifier if logistic else FIGSRegressor
        return kind(max_rules=int(who.removeprefix("figs-")), n_jobs=threads, random_state=0)
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    kind = ExplainableBoostingClassifier if logistic else ExplainableBoostingRegressor
    objective = {"objective": f"{family}_deviance"} if family in ("poisson", "gamma") else {}
    pairs = {} if who == "ebm-pairs" else {"interactions": 0}
    return kind(outer_bags=4, n_jobs=threads, **pairs, **objective)


def text_columns(table):
    return list(table.select_dtypes(exclude=["number", "bool"]))


def as_categories(table):
    return table.astype(dict.fromkeys(text_columns(table), "category"))


def encoder(who, table):
    """A function that gives features the form that the peer needs. It learns from `table` alone."""
    text = text_columns(table)
    if who == "lightgbm":
        return as_categories
    if who == "catboost":
        return lambda part: part.astype(dict.fromkeys(text, object)).fillna(dict.fromkeys(text, "missing"))
    if who.startswith("ebm"):
        return lambda part: part
    # imodels takes only numbers, with none missing.
    incomplete, medians = table.columns[table.isna().any()], table.median(numeric_only=True)
    names = pd.get_dummies(table, columns=text).columns

    def numbers(part):
        filled = pd.get_dummies(part, columns=text).reindex(columns=names, fill_value=0).fillna(medians)
        return pd.concat([filled, part[incomplete].isna()], axis=1).to_numpy(float)

    return numbers


def main(who, path, threads, target, family, exposure="", exclude="", test="", out=""):
    table = read(path).drop(columns=[exclude] if exclude else [])
    values, weight = table.pop(target), table.pop(exposure) if exposure else None
    model = estimator(who, family, int(threads))
    encode = encoder(who, table)
    features = encode(table)
    options = {} if weight is None else {"sample_weight": weight}
    if who == "catboost":
        options["cat_features"] = text_columns(table)
    start = time.perf_counter()
    model.fit(features, values if weight is None else values / weight, **options)
    seconds = time.perf_counter() - start
    if test:
        held_out = read(test)
        features = encode(held_out[table.columns])
        means = model.predict_proba(features)[:, 1] if family == "logistic" else model.predict(features)
        pd.DataFrame({"prediction": means * held_out[exposure] if exposure else means}).to_csv(
            out, index=False
        )
    return seconds


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(main(*sys.argv[1:])))
