"""FIRST COUNT: fit small awkward tables with random flags, one for each seed. Gives a record of each fit.

`python -m benchmarks.jobs.awkward 17 1` repeats one of them.
"""

import json
import sys
import time
import traceback
import warnings

import numpy as np
import pandas as pd

from binarsity_cli import InputError, fit

FAMILIES = ("gaussian", "logistic", "poisson", "gamma", "tweedie", "multinomial", "cox")
COLUMNS = {
    "normal": lambda rng, n: rng.standard_normal(n),
    "skewed": lambda rng, n: rng.lognormal(0, 3, n),
    "tied": lambda rng, n: rng.standard_normal(n).round(),
    "spike": lambda rng, n: rng.exponential(size=n) * (rng.random(n) < 0.1),
    "binary": lambda rng, n: (rng.random(n) < 0.2) * 1.0,
    "gaps": lambda rng, n: np.where(rng.random(n) < 0.6, np.nan, rng.standard_normal(n)),
    "levels": lambda rng, n: rng.choice(list("abcd"), n),
    "rare": lambda rng, n: np.char.add("L", np.minimum(rng.zipf(1.5, n), 40).astype(str)),
}


def table_for(rng, family):
    """The signal ranges from none to so strong that it separates the rows, and events from rare to common."""
    n_rows = int(rng.choice([20, 40, 100, 300]))
    kinds = rng.choice(list(COLUMNS), rng.integers(2, 6))
    table = pd.DataFrame({f"{kind}{place}": COLUMNS[kind](rng, n_rows) for place, kind in enumerate(kinds)})
    if rng.random() < 0.2:
        table["copy"] = table.iloc[:, 0]
    ranks = table.iloc[:, :2].rank(pct=True).fillna(0.5).to_numpy() - 0.5
    score = (
        rng.choice([0, 2, 30]) * ranks[:, 0] + rng.choice([0, 8]) * ranks.prod(axis=1) - rng.choice([0, 2])
    )
    mean = np.exp(np.clip(score, -20, 4))
    targets = {
        "gaussian": lambda: score + rng.choice([0, 1]) * rng.standard_t(2, n_rows),
        "logistic": lambda: (score + rng.logistic(size=n_rows) > 0) * 1,
        "poisson": lambda: rng.poisson(mean),
        "gamma": lambda: rng.gamma(2, mean),
        "tweedie": lambda: rng.gamma(rng.poisson(mean), 1.0),
        "multinomial": lambda: np.array(list("uvw"))[np.digitize(score + rng.logistic(size=n_rows), [-1, 1])],
        "cox": lambda: np.ceil(rng.exponential(100 / mean)),
    }
    return table, targets[family]()


def case(seed):
    rng = np.random.default_rng(seed)
    family = FAMILIES[seed % len(FAMILIES)]
    features, target = table_for(rng, family)
    table, options, n_rows = features.assign(y=target), {"family": family}, len(features)
    roles = (
        {"weight": rng.lognormal(0, 1, n_rows)}
        if rng.random() < 0.7
        else {"count": rng.integers(1, 4, n_rows)}
    )
    if family in ("poisson", "tweedie"):
        roles["exposure"] = rng.uniform(0.01, 1, n_rows)
    if family != "multinomial":
        roles["offset"] = rng.normal(0, 0.5, n_rows)
    roles["group"], roles["time"] = rng.integers(n_rows // 3, size=n_rows), rng.integers(12, size=n_rows)
    roles = {role: cells for role, cells in roles.items() if rng.random() < 0.25}
    if family == "cox":
        roles["event"] = (rng.random(n_rows) < rng.choice([0.2, 0.9])) * 1
    choices = {
        "max_steps": [1, 2, 10, "cv"],
        "max_bins": [2, 4],
        "min_share": [0.05, 0.2],
        "min_events": [2, 10],
        "depth": [2, 3],
        "interact": [":".join(features.columns[:2])],
        "monotone": ["auto"],
        "shape": ["steps"],
        "bins": [4, 30],
        "folds": [2, 3],
        "strength": ["cv-1se", 0, 0.01],
    }
    options |= {name: some[rng.integers(len(some))] for name, some in choices.items() if rng.random() < 0.17}
    return table.assign(**roles), options | {role: role for role in roles}


def attempt(seed):
    table, options = case(seed)
    start = time.process_time()
    try:
        model = fit(table, "y", threads=1, **options)
        is_finite = np.isfinite(model.score(table).select_dtypes("number")).all(axis=None)
        outcome = "fitted" if model.to_dict()["fit"]["converged"] else "not converged"
        outcome = outcome if is_finite else "crashed: a prediction is not finite"
    except InputError:
        outcome = "refused"
    except Exception:
        outcome = f"crashed: {traceback.format_exc(limit=-1)}"
    seconds = time.process_time() - start
    return {"seed": seed, "rows": len(table), "options": options, "outcome": outcome, "seconds": seconds}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    warnings.simplefilter("error", RuntimeWarning)
    first, count = map(int, sys.argv[1:])
    attempt(0)  # The first fit also pays for imports.
    print(json.dumps([attempt(seed) for seed in range(first, first + count)]))
