import numpy as np
import pandas
import pytest

import binarsity_cli


@pytest.fixture(scope="session")
def loans():
    """A column of each kind, a planted pair, and a target for each family."""
    rng, n = np.random.default_rng(5), 900
    age, debt = rng.integers(18, 80, n), rng.lognormal(size=n).round(2)
    job, day = rng.choice(["clerk", "=cook", "7", "nurse"], n), rng.integers(0, 700, n)
    rate, fleet = rng.random(n).round(2).astype(np.float32), rng.integers(0, 2, n)
    score = (
        ((age < 35) + (debt > 1.5) - 1.0 * (job == "nurse") + (day > 400) + 2.5 * ((age > 55) & (job == "7")))
        + (rate >= 0.7)
        + fleet
        - 2.5
    )
    debt[rng.random(n) < 0.1], debt[rng.random(n) < 0.1] = np.nan, -999
    return pandas.DataFrame(
        {
            "age": age,
            "debt": debt,
            "job": job,
            "day": pandas.Timestamp("2022-01-01") + pandas.to_timedelta(day, "D"),
            "rate": rate,
            "fleet": fleet,
            "bad": (rng.logistic(size=n) < 1.5 * score).astype(int),
            "years": rng.uniform(0.5, 2, n).round(2),
            "claims": rng.poisson(np.exp(score / 2)),
            "grade": np.array(["low", "mid", "high"])[np.digitize(score + rng.normal(size=n), [-1, 0.5])],
            "time": rng.exponential(np.exp(-score)).round(3) + 0.001,
            "died": rng.random(n) < 0.8,
        }
    )


@pytest.fixture(scope="session")
def models(loans):
    def fitted(target, **options):
        features = ["age", "debt", "job", "day", "rate", "fleet"]
        return binarsity_cli.fit(loans, target, columns=features, bins=12, threads=1, **options)

    return {
        "card": fitted("bad", special={"debt": [-999]}, folds=2),
        "rules": fitted("bad", missing=-999, interact="age:job", strength=0.01),
        "claims": fitted("claims", family="poisson", exposure="years", folds=2),
        "labels": fitted("grade", folds=2),
        "survival": fitted("time", event="died", folds=2),
    }
