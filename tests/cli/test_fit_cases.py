"""Rows that are not independent cases: copies, keys, subjects, counts and weights, against fresh rows."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import binarsity_cli
from binarsity_cli.model.binning import profiles
from binarsity_cli.model.binning.keys import is_repeated_key
from tests.policies import fit, predict, term

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def normal_rows(rng, n_rows, n_columns=10):
    frame = pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("x")
    return frame.assign(y=(rng.random(n_rows) < 1 / (1 + np.exp(2 - frame.x0))) * 1)


def customers(rng, count, visits=5, traits=0):
    """Each has a level of their own. Traits are noise that is constant within a customer."""
    who = rng.permutation(np.repeat(np.arange(count), visits))
    frame = pd.DataFrame(rng.normal(size=(count, traits))[who].round(2)).add_prefix("trait")
    frame = frame.assign(customer_id=1000 + who, x=rng.normal(size=len(who)))
    return frame.assign(y=frame.x + rng.normal(size=count)[who] + rng.normal(size=len(who)) / 2)


def validation_loss(document):
    return document["validation"]["loss"][document["validation"]["chosen"]]


def fresh_loss(model, frame, weight=None):
    prediction = model.predict(frame)
    if model.to_dict()["family"] == "gaussian":
        return np.average((frame.y - prediction) ** 2, weights=weight) / 2
    return -np.average(np.log(np.where(frame.y == 1, prediction, 1 - prediction)), weights=weight)


def with_copies(rng):
    return pd.concat([normal_rows(rng, 600)] * 2), normal_rows(rng, 5000), {}


def with_copies_under_new_ids(rng):
    train = normal_rows(rng, 600).sample(1500, replace=True, random_state=rng)
    return train.assign(id=np.arange(1500)), normal_rows(rng, 5000), {}


def with_a_key(rng):
    return customers(rng, 300), customers(rng, 2000), {}


def with_subjects(rng):
    return customers(rng, 300, traits=4).drop(columns="customer_id"), customers(rng, 2000, traits=4), {}


def with_counts(rng):
    train, fresh = (normal_rows(rng, size, 3) for size in (3000, 10_000))
    for frame in (train, fresh):
        frame[["x0", "x1", "x2"]] = frame[["x0", "x1", "x2"]].round()
    return train.value_counts().reset_index(name="n"), fresh, {"count": "n"}


def with_weights(rng):
    train, fresh = (normal_rows(rng, size, 4) for size in (2000, 10_000))
    train["w"], fresh["w"] = (rng.lognormal(frame.x1 / 2, 0.7) for frame in (train, fresh))
    return train, fresh, {"weight": "w"}


@pytest.mark.parametrize(
    "tables", [with_copies, with_copies_under_new_ids, with_a_key, with_subjects, with_counts, with_weights]
)
def test_the_validation_loss_is_within_a_tenth_of_the_loss_on_fresh_rows(tables):
    validated, fresh = [], []
    for seed in range(2):
        train, new, options = tables(np.random.default_rng(seed))
        model = binarsity_cli.fit(train, "y", bins=32, threads=1, **options)
        validated.append(validation_loss(model.to_dict()))
        fresh.append(fresh_loss(model, new, new.get("w")))
    assert np.mean(validated) == pytest.approx(np.mean(fresh), rel=0.1)


def test_rows_written_twice_give_about_the_model_of_each_row_once(binarsity):
    rng = np.random.default_rng(0)
    once, fresh = normal_rows(rng, 600), normal_rows(rng, 5000)
    single = binarsity_cli.fit(once, "y")
    document, outcome = fit(binarsity, pd.concat([once, once]), "y")
    assert document["fit"]["cases"] == 600 and "600 cases, as some rows are copies" in outcome.err
    assert document["fit"]["binarsity"] < 2 * single.to_dict()["fit"]["binarsity"] + 5
    assert fresh_loss(binarsity_cli.load("model.json"), fresh) == pytest.approx(
        fresh_loss(single, fresh), rel=0.02
    )


def test_oversampled_positives_are_not_learnt_by_heart():
    rng = np.random.default_rng(0)
    once, fresh = normal_rows(rng, 600), normal_rows(rng, 10_000)
    model = binarsity_cli.fit(once.loc[once.index.repeat(1 + 4 * once.y)], "y")
    assert model.to_dict()["fit"]["cases"] == 600
    assert validation_loss(model.to_dict()) == pytest.approx(
        fresh_loss(model, fresh, 1 + 4 * fresh.y), rel=0.1
    )


def test_copies_are_found_from_a_sample_of_a_long_table(monkeypatch):
    monkeypatch.setattr(profiles, "SAMPLE_ROWS", 400)
    rng = np.random.default_rng(0)
    train, fresh, _ = with_copies(rng)
    model = binarsity_cli.fit(train, "y")
    assert model.to_dict()["fit"]["cases"] == pytest.approx(600, rel=0.2)
    assert validation_loss(model.to_dict()) == pytest.approx(fresh_loss(model, fresh), rel=0.15)


def test_rows_that_are_equal_by_chance_are_separate_cases():
    rng = np.random.default_rng(0)
    shop = rng.integers(200, size=800)
    frame = pd.DataFrame({"shop": [f"s{at}" for at in shop], "open": rng.integers(2, size=800)})
    frame["y"] = rng.normal(size=200)[shop] * 2 + rng.normal(size=800)
    document = binarsity_cli.fit(frame, "y").to_dict()
    assert "cases" not in document["fit"] and "equal_rows_together" not in document["validation"]
    assert validation_loss(document) < 0.6 * frame.y.var() / 2


def test_the_folds_of_a_sorted_table_do_not_mirror_its_noise():
    gains = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame({"x": np.sort(rng.normal(size=1500)), "y": rng.integers(2, size=1500)})
        losses = binarsity_cli.fit(frame, "y").to_dict()["validation"]["loss"]
        gains.append(1 - min(losses) / losses[0])
    assert np.mean(gains) < 0.003


@pytest.mark.parametrize("as_text", [False, True])
def test_a_repeated_key_groups_the_folds_and_is_no_feature_unless_it_is_kept(binarsity, as_text):
    frame = customers(np.random.default_rng(0), 60)
    frame = frame.assign(customer_id="C" + frame.customer_id.astype(str)) if as_text else frame
    model, outcome = fit(binarsity, frame, "y")
    assert model["dropped"] == [{"column": "customer_id", "reason": "repeated key"}]
    assert "--keep-identifiers" in outcome.err and model["fit"]["effective_cases"] == 60
    grouped, _ = fit(binarsity, frame, "y", "--group", "customer_id")
    assert model["validation"] == grouped["validation"] and model["terms"] == grouped["terms"]
    kept, _ = fit(binarsity, frame, "y", "--keep-identifiers")
    assert term(kept, "customer_id") and kept["validation"]["group"] is None


@pytest.mark.parametrize(
    ("name", "n_distinct", "n_rows", "is_key"),
    [
        *(
            (name, 60, 300, True)
            for name in ("PatientID", "subject", "policy_no", "id", "store_id", "E-mail")
        ),
        ("user_id", 500, 100_000, True),
        ("store_id", 50, 10_000, False),
        ("region_id", 12, 200, False),
        ("subject", 8, 2000, False),
        ("postcode", 1500, 4000, False),
        ("code", 150, 450, False),
        ("LOAN", 500, 6000, False),
    ],
)
def test_a_key_is_told_from_a_category(name, n_distinct, n_rows, is_key):
    assert is_repeated_key(name, n_distinct, n_rows) == is_key


def test_subjects_are_named_by_their_constant_columns_or_by_a_warning(binarsity):
    frame = customers(np.random.default_rng(0), 200, traits=3)
    model, _ = fit(binarsity, frame.drop(columns="customer_id"), "y", "--bins", 16)
    assert model["validation"]["grouped_by"] == ["trait0", "trait1", "trait2"]
    frame["site"] = "s" + frame.pop("customer_id").astype(str)
    assert '--group "site"' in fit(binarsity, frame, "y", "--bins", 16, "-q")[1].err


@pytest.mark.parametrize(("count", "visits", "traits"), [(200, 5, 2), (15, 20, 4), (30, 60, 4)])
def test_subjects_are_found_from_two_columns_and_with_many_visits(count, visits, traits):
    frame = customers(np.random.default_rng(0), count, visits, traits).drop(columns="customer_id")
    assert len(binarsity_cli.fit(frame, "y", bins=4).to_dict()["validation"]["grouped_by"]) == traits


def test_a_column_that_is_computed_from_two_others_makes_no_subjects():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"amount": rng.integers(1, 40, 1500) * 1000, "rate": rng.integers(50, 80, 1500) / 10}
    )
    frame = frame.assign(instalment=frame.amount * (1 + frame.rate / 97), x=rng.normal(size=1500))
    model = binarsity_cli.fit(frame, frame.x.to_numpy() + rng.normal(size=1500), bins=8)
    assert "grouped_by" not in model.to_dict()["validation"]


FREQUENCIES = pd.DataFrame(
    [(x, y, bad if y else 200 - bad) for x, bad in enumerate([10, 24, 38, 52, 66, 80]) for y in (0, 1)],
    columns=["x", "y", "n"],
)


@pytest.mark.parametrize("role", ["--count", "--weight"])
@pytest.mark.parametrize("flags", [(), ("--max-steps", 2, "--min-events", 30)])
def test_a_frequency_table_gives_the_model_of_its_expanded_rows(binarsity, role, flags):
    expanded, _ = fit(
        binarsity, FREQUENCIES.loc[FREQUENCIES.index.repeat(FREQUENCIES.n), ["x", "y"]], "y", *flags
    )
    expected = predict(binarsity, FREQUENCIES).prediction
    model, _ = fit(binarsity, FREQUENCIES, "y", role, "n", *flags)
    assert model["count"]["name"] == "n" and model["fit"]["cases"] == 1200
    assert validation_loss(model) == pytest.approx(validation_loss(expanded), rel=1e-3)
    # The folds are the same. Their rough fits may still prefer neighbouring lambdas where the curve is flat.
    assert predict(binarsity, FREQUENCIES).prediction.to_numpy() == pytest.approx(expected, abs=1e-3)
    assert expected.min() < 0.12 and expected.max() > 0.3


def test_huge_counts_are_dealt_without_being_expanded(binarsity):
    fit(binarsity, FREQUENCIES.assign(n=FREQUENCIES.n * 10**9), "y", "--count", "n")
    rates = FREQUENCIES.n[1::2].to_numpy() / 200
    assert predict(binarsity, FREQUENCIES[1::2]).prediction.to_numpy() == pytest.approx(rates, abs=1e-3)


def test_a_frequency_table_of_fractions_asks_for_its_counts(binarsity):
    assert (
        "--count"
        in fit(binarsity, FREQUENCIES.assign(n=FREQUENCIES.n * 1.37), "y", "--weight", "n", status=2)[1].err
    )


def test_weights_that_may_be_counts_draw_a_warning(binarsity):
    assert "--count" in fit(binarsity, pd.concat([FREQUENCIES] * 2), "y", "--weight", "n", "-q")[1].err


@pytest.mark.parametrize("value", [1.5, -1, np.nan, 1e13])
def test_a_count_must_be_a_whole_number(binarsity, value):
    frame = FREQUENCIES.assign(n=FREQUENCIES.n.astype(float).mask(FREQUENCIES.index == 3, value))
    assert 'line 5, column "n"' in fit(binarsity, frame, "y", "--count", "n", status=2)[1].err


@pytest.mark.parametrize("options", [{}, {"max_steps": 2, "min_events": 15, "folds": 2}])
@pytest.mark.parametrize("scale", [137.5, 0.005])
def test_a_validated_model_does_not_depend_on_the_scale_of_the_weights(options, scale):
    train, fresh, _ = with_weights(np.random.default_rng(0))
    train, settings = train.head(500), {"weight": "w", "bins": 16, **options}
    plain, scaled = (binarsity_cli.fit(train.assign(w=train.w * by), "y", **settings) for by in (1, scale))
    assert scaled.predict(fresh) == pytest.approx(plain.predict(fresh), rel=1e-5)


def test_min_events_counts_cases_and_not_weights(binarsity):
    frame = normal_rows(np.random.default_rng(0), 500, 1).assign(w=1000.5)
    model, _ = fit(binarsity, frame, "y", "--weight", "w", "--min-events", 20)
    bins = np.searchsorted(term(model, "x0")["cuts"], frame.x0, side="right")
    assert np.bincount(bins, frame.y).min() >= 20


@pytest.mark.parametrize("seed", range(3))
def test_rules_at_a_given_lambda_take_whole_weights_for_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    level, x = rng.integers(24, size=300), rng.integers(6, size=300)
    frame = pd.DataFrame({"t": [f"l{at}" for at in level], "x": x, "w": rng.integers(1, 5, 300)})
    frame["y"] = (level % 3 == 0) * (x > 2) + rng.normal(size=300).round(1)
    frame = frame[frame.groupby("t").t.transform("size") > 1]
    weighted = binarsity_cli.fit(frame, "y", weight="w", depth=2, strength=0.02)
    repeated = binarsity_cli.fit(
        frame.loc[frame.index.repeat(frame.w)], "y", exclude="w", depth=2, strength=0.02
    )
    assert weighted.to_dict()["fit"]["objective"] == pytest.approx(
        repeated.to_dict()["fit"]["objective"], rel=1e-6
    )


def insured(rng, n_rows):
    frame = pd.DataFrame({"age": rng.integers(18, 80, n_rows), "years": rng.uniform(0.05, 1, n_rows)})
    # Short policies claim more often, which a fit of the totals would weigh too heavily.
    frame["claims"] = rng.poisson(0.5 * frame.years**0.6 * (1 + (frame.age < 30)))
    return frame.assign(amount=rng.gamma(2 * frame.claims, 500))


def test_tweedie_with_an_exposure_predicts_its_losses(binarsity):
    frame = insured(np.random.default_rng(0), 4000).drop(columns="claims")
    fit(binarsity, frame, "amount", "--family", "tweedie", "--exposure", "years", "--bins", 16)
    assert predict(binarsity, frame).prediction.sum() == pytest.approx(frame.amount.sum())


def test_one_column_as_exposure_and_weight_counts_once(binarsity):
    frame = insured(np.random.default_rng(0), 1000).drop(columns="years")
    flags = "--family", "gamma", "--exposure", "claims", "--bins", 8
    both, _ = fit(binarsity, frame, "amount", *flags, "--weight", "claims")
    assert both["fit"]["observed"] == pytest.approx(frame.amount.sum())
    assert both["provenance"]["options"].pop("weight") == "claims"
    fit(binarsity, frame, "amount", *flags)
    assert json.loads(Path("model.json").read_text()) == both
