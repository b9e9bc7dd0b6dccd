"""TRAIN TEST MODEL TRAIN_SCORES TEST_SCORES: optbinning's figures for the bins of a logistic model of ours.

The scores are files of `predict`. optbinning gets the model's cuts and groups, and counts the rows itself.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from optbinning import OptimalBinning
from optbinning.binning.metrics import jeffrey
from scipy.special import expit


def binned(values, target, splits, dtype="numerical"):
    fixed = {"user_splits": splits, "user_splits_fixed": [True] * len(splits)}
    binning = OptimalBinning(dtype=dtype, monotonic_trend=None, **fixed).fit(values, target)
    table = binning.binning_table.build(add_totals=False)
    return binning, table[table["Count"] > 0]


def psi(binning, before, after):
    """As optbinning's `ScorecardMonitoring` has it."""
    codes = [binning.transform(own, metric="indices", metric_missing="empirical") for own in (after, before)]
    return jeffrey(*(pd.Series(own).value_counts(normalize=True).sort_index() for own in codes), True)


def main(train, test, model_path, *score_files):
    model, train, test = json.loads(Path(model_path).read_text()), *map(pd.read_parquet, (train, test))
    target, found = model["target"]["name"], {"woe": {}, "iv": {}, "psi": {}}
    for term in model["terms"]:
        name = term["column"]["name"]
        before, after = train[name].to_numpy(), test[name].to_numpy()
        if "groups" in term:
            groups = pd.Series([group["levels"] for group in term["groups"]]).to_numpy()
            binning, table = binned(before, train[target], groups, "categorical")
        else:
            binning, table = binned(before, train[target], term["cuts"])
        found["woe"][name], found["iv"][name] = table["WoE"].tolist(), binning.binning_table.iv
        found["psi"][name] = psi(binning, before, after)
    before, after = (pd.read_parquet(file)["prediction"].to_numpy() for file in score_files)
    tenths = binned(before, train[target], expit(model["scores"]["cuts"]))[0]
    # Its KS is taken over bins, so each distinct score gets one.
    distinct = np.unique(after)
    each = binned(after, test[target], (distinct[1:] + distinct[:-1]) / 2)[0]
    return found | {"score_psi": psi(tenths, before, after), "ks": each.binning_table.ks}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(main(*sys.argv[1:])))
