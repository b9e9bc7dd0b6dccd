"""Fits that would look fine and be wrong."""

import numpy as np
import pandas as pd
import pytest

from binarsity_cli.model.families import family_named
from tests.policies import FEATURES, TARGETS, fit, policies, predict, term


def sorted_by_class(key):
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], 100)
    return pd.DataFrame({key: np.arange(200), "x": (y + rng.normal(size=200)).round(2), "y": y})


def used(model):
    return [item["column"]["name"] for item in model["terms"]]


@pytest.mark.parametrize("name", ["id", "CustomerID", "policy_no"])
def test_whole_numbers_under_the_name_of_a_key_are_left_out(binarsity, name):
    model, outcome = fit(binarsity, sorted_by_class(name).sample(frac=1, random_state=0), "y")
    assert used(model) == ["x"] and model["dropped"] == [{"column": name, "reason": "identifier"}]
    assert "warning" not in outcome.err


@pytest.mark.parametrize("flags", [["--keep-identifiers"], ["--increasing", "id"]])
def test_a_key_stays_if_the_user_asks_for_it(binarsity, flags):
    assert "id" in used(fit(binarsity, sorted_by_class("id"), "y", "--lambda", 0.05, *flags)[0])


@pytest.mark.parametrize("order", [1, -1])
def test_a_row_counter_under_another_name_stays_with_one_warning(binarsity, order):
    model, outcome = fit(binarsity, sorted_by_class("n")[::order], "y", "--quiet")
    assert "n" in used(model)
    assert outcome.err.count("warning") == 1 and '"n": distinct whole numbers in row order' in outcome.err


@pytest.mark.parametrize(
    ("target", "leak"),
    [
        ("flag", lambda frame: frame.paid),
        ("flag", lambda frame: frame.paid * (frame.index % 4 > 0)),
        ("claims", lambda frame: frame.paid),
        ("flag", lambda frame: np.where(frame.flag, "settled", None)),
        ("severity", lambda frame: -np.log(frame.severity)),
    ],
)
def test_a_column_that_gives_the_target_away_is_named(binarsity, target, leak):
    frame = policies().assign(flag=lambda own: (own.claims > 0) * 1).sort_values(target)
    _, outcome = fit(
        binarsity, frame[[*FEATURES, target]].assign(later=leak(frame)), target, "-q", "--folds", 2
    )
    assert 'warning: "later" nearly decides the target alone' in outcome.err


def test_a_column_of_many_levels_is_no_leak_in_a_sorted_file(binarsity):
    frame = sorted_by_class("id").assign(town=np.random.default_rng(0).integers(0, 400, 200))
    model, outcome = fit(binarsity, frame, "y", "-q", "--categorical", "town", "--lambda", 0.02)
    assert "town" in used(model) and "decides" not in outcome.err


@pytest.mark.parametrize("family", TARGETS)
def test_an_honest_table_raises_no_warning(binarsity, family):
    columns = [*FEATURES, TARGETS[family]]
    _, outcome = fit(binarsity, policies()[columns], TARGETS[family], "--family", family, "-q")
    for rows in (1, 3, 2000):
        policies(rows, seed=1)[FEATURES].to_csv("new.csv", index=False)
        assert outcome.err + binarsity("predict", "model.json", "new.csv", "-q").err == ""


@pytest.mark.parametrize("seed", [0, 17])
def test_a_validated_tweedie_fit_stays_clear_of_the_cliff(binarsity, seed):
    def draw(n_rows):
        x = rng.normal(size=(n_rows, 5))
        y = rng.poisson(0.3 * np.exp(x[:, 0] / 2)) * rng.gamma(2, 500, n_rows)
        return pd.DataFrame(x, columns=list("abcde")).assign(y=y)

    rng = np.random.default_rng(seed)
    train, test = draw(2000), draw(5000)
    model, _ = fit(binarsity, train, "y", "--family", "tweedie", "--power", 1.99)
    losses = [
        family_named("tweedie", 1.99).loss_and_slope(np.log(mean), test.y.to_numpy())[0].mean()
        for mean in (predict(binarsity, test).prediction.to_numpy(), np.full(5000, train.y.mean()))
    ]
    assert losses[0] < 1.01 * losses[1]
    assert model["validation"]["lambda"][model["validation"]["chosen"]] == model["fit"]["lambda"]


def test_an_effect_that_rests_on_one_claim_is_named_with_the_flag_that_prevents_it(binarsity):
    rng = np.random.default_rng(0)
    age = np.append(rng.integers(0, 20, 499), 35)
    frame = pd.DataFrame({"age": age, "y": rng.gamma(2, np.where(age < 35, 1 + (age > 9), 500))})
    _, outcome = fit(binarsity, frame, "y", "--family", "gamma", "--lambda", 0.05, "--shape", "steps", "-q")
    assert "age >= 30 (1 row)" in outcome.err and "--min-events 20" in outcome.err
    assert fit(binarsity, frame, "y", "--family", "gamma", "--min-events", 20, "-q")[1].err == ""


def test_separation_is_named(binarsity):
    x, z = np.random.default_rng(0).integers(-4, 5, (2, 300))
    for y in (x > 0, x + z > 0):
        _, outcome = fit(binarsity, pd.DataFrame({"x": x, "z": z, "y": y}), "y", "--lambda", 0, "-q")
        assert 'the classes are separated by "x"' in outcome.err
    counts = pd.DataFrame({"x": x, "y": (x > -4) * (z + 4)})
    _, outcome = fit(binarsity, counts, "y", "--family", "poisson", "--unpenalized", "x", "-q")
    assert 'rows without events are separated by "x"' in outcome.err


@pytest.mark.parametrize("flags", [[], ["--max-steps", 3], ["--lambda", 0.05]])
def test_a_constraint_that_flattens_a_column_is_named_as_the_cause(binarsity, flags):
    frame = policies()[["age", "noise", "cost"]]
    model, outcome = fit(binarsity, frame, "cost", "--increasing", "age,noise", "-q", *flags)
    assert {"column": "age", "reason": "its effect runs against --increasing"} in model["dropped"]
    assert '"age" has no steps because of --increasing' in outcome.err and "noise" not in outcome.err


def test_a_constrained_column_that_a_rule_uses_is_not_called_flat(binarsity):
    rng = np.random.default_rng(0)
    x, z = rng.integers(2, size=600), rng.random(600) < 0.2
    frame = pd.DataFrame({"x": x, "z": z * 1, "y": x * np.where(z, 3, -2) + rng.normal(size=600) / 4})
    model, outcome = fit(binarsity, frame, "y", "--increasing", "x", "--depth", 2, "--lambda", 0.02, "-q")
    assert any(item["kind"] == "rules" for item in model["terms"])
    assert "has no steps" not in outcome.err


def test_rows_without_exposure_or_claims_are_dropped_and_counted(binarsity):
    frame, flags = policies()[["age", "years", "claims"]], ("--family", "poisson", "--exposure", "years")
    clean, _ = fit(binarsity, frame, "claims", *flags)
    model, outcome = fit(binarsity, pd.concat([frame, frame[:3].assign(years=0, claims=0)]), "claims", *flags)
    assert term(model, "age") == term(clean, "age") and model["fit"]["rows_with_zero_exposure"] == 3
    for shown in (outcome.err, binarsity("evaluate", "model.json", "train.csv").out):
        assert "400; dropped 3 with exposure zero" in shown
    _, outcome = fit(
        binarsity, pd.concat([frame, frame[:1].assign(years=0, claims=1)]), "claims", *flags, status=2
    )
    assert 'line 402, column "years"' in outcome.err


def test_huge_opposed_effects_that_validation_supports_are_no_separation(binarsity):
    rng = np.random.default_rng(0)
    planned = rng.integers(12, size=3000)
    delay = rng.integers(-1, 2, 3000) * (rng.random(3000) < 0.7)
    frame = pd.DataFrame({"planned": planned, "actual": np.clip(planned + delay, 0, 11)})
    frame["y"] = (2 * (frame.actual - frame.planned) + rng.logistic(size=3000) > 0) * 1
    model, outcome = fit(binarsity, frame, "y", "--shape", "steps", "-q")
    assert all(np.ptp(item["effects"]) > np.log(1e7) for item in model["terms"]) and outcome.err == ""
    assert (
        "separated" in fit(binarsity, frame.assign(y=frame.actual > 5), "y", "--unpenalized", "actual")[1].err
    )
