"""Our fits of the league's tables, all in one process.

losses FOLDER THREADS OPTIONS NAME...: each table's test loss and coefficients. OPTIONS, in JSON, go to `fit`.
concordances FOLDER THREADS NAME...: each survival table's mean test concordance.
"""

import json
import sys
import warnings

from benchmarks.jobs.league_data import held_out_loss, mean_concordance
from binarsity_cli import fit


def losses(folder, threads, options, *names):
    coefficients = []

    def predict(train, features):
        model = fit(train, "target", threads=int(threads), **json.loads(options))
        coefficients.append(model.to_dict()["fit"]["binarsity"])
        return model.predict(features)

    return {"losses": [held_out_loss(folder, name, predict) for name in names], "coefficients": coefficients}


def concordances(folder, threads, *names):
    def predict(train, features):
        return fit(train, "target", event="event", threads=int(threads)).predict(features)

    return [mean_concordance(folder, name, predict) for name in names]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps({"losses": losses, "concordances": concordances}[sys.argv[1]](*sys.argv[2:])))
