"""`predict --interval`, on fresh simulated rows."""

import numpy as np
import pandas as pd
import pytest

import binarsity_cli
from tests.policies import fit, policies, predict


def draw(kind, n_rows, seed):
    rng = np.random.default_rng(seed)
    x, years = rng.random(n_rows).round(3), rng.uniform(0.2, 2, n_rows)
    mean = np.exp(2.5 * x)
    y = {
        "even": lambda: mean + rng.normal(size=n_rows),
        "growing": lambda: mean * (1 + 0.3 * rng.normal(size=n_rows)),
        "gamma": lambda: rng.gamma(2, mean / 2),
        "poisson": lambda: rng.poisson(20 * mean * years),
        "tweedie": lambda: rng.gamma(rng.poisson(mean * years / 3), 100),
    }[kind]()
    return pd.DataFrame({"x": x, "y": y} | ({"years": years} if kind in ("poisson", "tweedie") else {}))


def covered(scored, rows):
    return (scored.lower <= rows.y) & (rows.y <= scored.upper)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("even", {}),
        ("growing", {}),
        ("growing", {"max_steps": 6}),
        ("gamma", {"family": "gamma"}),
        ("poisson", {"family": "poisson", "exposure": "years"}),
    ],
)
def test_ranges_hold_nine_in_ten_fresh_values_in_each_third_of_the_predictions(kind, options):
    model, fresh = binarsity_cli.fit(draw(kind, 2000, 0), "y", threads=1, **options), draw(kind, 9000, 1)
    scored = model.score(fresh, interval=0.9)
    by_third = covered(scored, fresh).groupby(pd.qcut(scored.prediction.rank(method="first"), 3)).mean()
    assert 0.87 < by_third.mean() < 0.93 and by_third.min() > 0.85
    if kind != "poisson":  # Whole bounds hold more than was asked.
        assert covered(model.score(fresh, interval=0.5), fresh).mean() == pytest.approx(0.5, abs=0.05)


def test_a_range_starts_at_zero_where_zeros_are_common_and_is_empty_without_exposure():
    model = binarsity_cli.fit(draw("tweedie", 2000, 0), "y", family="tweedie", exposure="years", threads=1)
    fresh = draw("tweedie", 5000, 1)
    scored = model.score(fresh, interval=0.9)
    assert (scored.lower[scored.prediction < 150] == 0).all() and scored.lower.max() > 0
    assert (fresh.y > scored.upper).mean() == pytest.approx(0.05, abs=0.015)
    assert model.score({"x": 0.5, "years": 0}, interval=0.9).iloc[0].tolist() == [0, 0, 0]


def test_the_saved_model_and_one_record_give_the_same_range(binarsity):
    rows = draw("growing", 300, 0)
    fit(binarsity, rows, "y")
    scored = predict(binarsity, rows, "--interval", 0.8)
    assert list(scored) == ["prediction", "lower", "upper"]
    alone = binarsity_cli.fit(rows, "y").score({"x": rows.x[7]}, interval=0.8)
    assert alone.iloc[0].tolist() == pytest.approx(scored.iloc[7].tolist(), rel=1e-12)


@pytest.mark.parametrize(
    ("target", "flags", "interval", "cause"),
    [
        ("cost", "--lambda 0.1", 0.9, "no held-out residuals"),
        ("lapsed", "--folds 2", 0.9, "predicts no number"),
        ("cost", "--folds 2", 90, "0.9 means 90%"),
        ("cost", "--folds 2", 0.99, "at most 0.95"),
    ],
)
def test_a_range_that_the_model_cannot_give_is_refused(binarsity, target, flags, interval, cause):
    fit(binarsity, policies(60)[["age", target]], target, *flags.split())
    assert cause in binarsity("predict", "model.json", "train.csv", "--interval", interval, status=2).err
