"""Our fits of the league's tables, all in one process.

losses FOLDER THREADS OPTIONS NAME...: each table's test loss, coefficients and CPU time. OPTIONS are JSON.
concordances FOLDER THREADS NAME...: each survival table's mean test concordance.
"""

import json
import sys
import time
import warnings

from benchmarks.jobs.league_data import held_out_loss, mean_concordance
from binarsity_cli import fit


def losses(folder, threads, options, *names):
    coefficients, seconds = [], []

    def predict(train, features):
        start = time.process_time()
        model = fit(train, "target", threads=int(threads), **json.loads(options))
        seconds.append(time.process_time() - start)
        coefficients.append(model.to_dict()["fit"]["binarsity"])
        return model.predict(features)

    tested = [held_out_loss(folder, name, predict) for name in names]
    return {"losses": tested, "coefficients": coefficients, "seconds": seconds}


def concordances(folder, threads, *names):
    def predict(train, features):
        return fit(train, "target", event="event", threads=int(threads)).predict(features)

    return [mean_concordance(folder, name, predict) for name in names]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps({"losses": losses, "concordances": concordances}[sys.argv[1]](*sys.argv[2:])))
