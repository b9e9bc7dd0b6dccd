"""A small made-up insurance table with every kind of column, and shortcuts for fitting and scoring it."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow import csv

TARGETS = {
    "gaussian": "cost",
    "logistic": "lapsed",
    "poisson": "claims",
    "gamma": "severity",
    "tweedie": "paid",
}
FEATURES = ["age", "income", "region", "noise"]


def policies(n_rows=400, seed=0):
    rng = np.random.default_rng(seed)
    age, income = rng.integers(18, 80, n_rows), rng.lognormal(10, 0.5, n_rows).round()
    region = rng.choice(["north", "south", "east", "west"], n_rows)
    income[rng.random(n_rows) < 0.1] = np.nan
    score = (
        1.2 * (age < 30) - 0.8 * (income > 25_000) + 0.9 * np.isnan(income) + 0.7 * (region == "south") - 0.3
    )
    years = rng.uniform(0.2, 2, n_rows).round(2)
    claims = rng.poisson(years * np.exp(score))
    return pd.DataFrame(
        {
            "age": age,
            "income": income,
            "region": region,
            "noise": rng.normal(size=n_rows).round(3),
            "years": years,
            "weight": rng.integers(0, 4, n_rows),
            "cost": (10 + score + rng.normal(scale=0.5, size=n_rows)).round(3),
            "lapsed": np.where(rng.random(n_rows) < 1 / (1 + np.exp(-2 * score)), "yes", "no"),
            "claims": claims,
            "severity": rng.gamma(3, np.exp(score) / 3).round(4),
            "paid": rng.gamma(claims).round(3),
        }
    )


def fit(binarsity, frame, target, *flags, status=0):
    """Fit the frame as train.csv; returns the model document (None on an error) and the outcome."""
    frame.to_csv("train.csv", index=False)
    outcome = binarsity("fit", "train.csv", "--target", target, "-o", "model.json", *flags, status=status)
    return json.loads(Path("model.json").read_text()) if status != 2 else None, outcome


def predict(binarsity, frame, *flags):
    frame.to_csv("score.csv", index=False)
    return table(binarsity("predict", "model.json", "score.csv", *flags))


def table(outcome):
    return csv.read_csv(io.BytesIO(outcome.out.encode())).to_pandas()


def term(model, name):
    return next(item for item in model["terms"] if item["column"]["name"] == name)
