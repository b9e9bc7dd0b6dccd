"""TRAIN TEST TARGET MAX_BINS MIN_SHARE THREADS OUT: logistic regression on optbinning's weights of evidence.

Writes the test predictions to OUT. Prints each column's ordinary bins, and how many missing bins have rows.
"""

import json
import sys
import warnings

import pandas as pd
from optbinning import BinningProcess
from sklearn.linear_model import LogisticRegression

from benchmarks.jobs.fit_split import read


def main(train, test, target, max_bins, min_share, threads, out):
    table = read(train)
    values, names = table.pop(target).astype(int), list(table)
    text = list(table.select_dtypes(exclude="number"))
    table, held_out = (part[names].astype(dict.fromkeys(text, object)) for part in (table, read(test)))
    process = BinningProcess(
        names,
        categorical_variables=text,
        max_n_bins=int(max_bins),
        min_bin_size=float(min_share),
        n_jobs=int(threads),
    ).fit(table, values)
    evidence, held_out_evidence = (
        process.transform(part, metric_missing="empirical") for part in (table, held_out)
    )
    model = LogisticRegression(max_iter=1000).fit(evidence, values)
    pd.DataFrame({"prediction": model.predict_proba(held_out_evidence)[:, 1]}).to_csv(out, index=False)
    # Each table ends with its special and missing bins.
    rows = {
        name: process.get_binned_variable(name).binning_table.build(add_totals=False)["Count"]
        for name in names
    }
    return {
        "ordinary": {name: int((counts.iloc[:-2] > 0).sum()) for name, counts in rows.items()},
        "missing": sum(int(counts.iloc[-1] > 0) for counts in rows.values()),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(main(*sys.argv[1:])))
