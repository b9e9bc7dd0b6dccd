"""Small models: budgets, limits on bins, groups of levels, directions and forced columns."""

import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import binarsity_cli
from binarsity_cli import BinarsityClassifier
from binarsity_cli.model.training.data import Resources
from binarsity_cli.model.training.settings import FitSettings
from binarsity_cli.model.training.train import train
from binarsity_cli.tables.table import memory_table
from tests.convex import design
from tests.policies import FEATURES, TARGETS, fit, policies, predict, term

CONFIGS = Path(__file__).parents[2] / "configs"


def bins_of(item, frame):
    """Each row's ordinary bin, or -1 for a missing or special value."""
    values = frame[item["column"]["name"]]
    if item["kind"] == "levels":
        group_of = {level: at for at, group in enumerate(item["groups"]) for level in group["levels"]}
        return values.map(group_of).fillna(-1).to_numpy(int)
    is_other = values.isna() | values.isin([own["value"] for own in item.get("special", ())])
    return np.where(is_other, -1, np.digitize(values, item["cuts"]))


def own_effects(item):
    """The missing and special bins that do not simply take the average of the ordinary ones."""
    effects = item.get("effects") or [group["effect"] for group in item["groups"]]
    average = np.average(
        effects, weights=item.get("rows") or [sum(group["rows"]) for group in item["groups"]]
    )
    others = [*item.get("special", ()), *filter(None, [item["missing"]])]
    return [own for own in others if abs(own["effect"] - average) > 1e-9]


@settings(max_examples=12)
@given(
    st.integers(0, 1000),
    st.sampled_from(list(TARGETS)),
    st.sampled_from([None, 0, 3, 9]),
    st.sampled_from([None, 2, 3]),
    st.sampled_from([None, 0.07, 0.3]),
    st.sampled_from([None, 12, 45]),
    st.sampled_from([None, "auto"]),
    st.booleans(),
)
def test_every_limit_holds_exactly(seed, family, steps, max_bins, share, least, monotone, weighted):
    frame, target = policies(300, seed), TARGETS[family]
    frame.loc[::23, "age"], frame.loc[::50, "region"] = -1, None
    frame["shop"] = np.random.default_rng(seed).choice([f"s{number}" for number in range(25)], 300)
    frame.loc[frame.shop < "s15", target] = frame[target].max()
    weight = frame.weight if weighted else np.ones(300)
    model = binarsity_cli.fit(
        frame.assign(weight=weight),
        target,
        family=family,
        columns=[*FEATURES, "shop"],
        weight="weight",
        exposure="years" if family in ("poisson", "tweedie") else None,
        special={"age": [-1]},
        bins=16,
        folds=2,
        max_steps="cv" if steps is None else steps,
        max_bins=max_bins,
        min_share=share,
        min_events=least,
        monotone=monotone,
    ).to_dict()
    events = weight * {
        "logistic": frame.lapsed == "yes",
        "poisson": frame.claims,
        "tweedie": frame.paid > 0,
    }.get(family, 1)
    counted = 0
    for item in model["terms"]:
        bins, name = bins_of(item, frame), item["column"]["name"]
        rows, found = (np.bincount(bins[bins >= 0], own[bins >= 0]) for own in (weight, events))
        assert len(rows) <= (max_bins or 100)
        assert len(rows) == 1 or rows.min() >= (share or 0) * weight.sum() - 1e-9
        assert found.min() >= (least or 0)
        for own in own_effects(item):
            assert events[frame[name] == -1 if "value" in own else frame[name].isna()].sum() >= (least or 0)
        if monotone and item["kind"] == "steps":
            assert (np.diff(item["effects"]) * (1 if item["direction"] == "increasing" else -1) > 0).all()
        counted += len(rows) - 1 + len(own_effects(item))
    assert model["fit"]["converged"]
    assert counted <= model["fit"]["binarsity"] <= (steps if steps is not None else 100)
    assert counted == model["fit"]["binarsity"] or "method" not in model["fit"]


def planted(n_rows=3000, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"x": rng.uniform(0, 100, n_rows), "count": rng.poisson(1, n_rows), "noise": rng.normal(size=n_rows)}
    )
    return frame.assign(y=2.0 * (frame.x >= 40) + np.minimum(frame["count"], 2) + rng.normal(size=n_rows))


def test_cv_finds_the_planted_steps_at_round_cuts_and_says_what_it_did(binarsity):
    model, outcome = fit(binarsity, planted(), "y", "--max-steps", "cv")
    assert (term(model, "x")["cuts"], term(model, "count")["cuts"]) == ([40], [1, 2])
    assert (model["format_version"], model["fit"]["binarsity"], model["fit"]["optimum"]) == (1, 3, "local")
    curve = model["validation"]
    assert curve["binarsity"][:4] == [0, 1, 2, 3]
    assert curve["loss"][curve["chosen"]] == pytest.approx(0.5, rel=0.05)
    assert "held-out RMSE" in outcome.err
    assert "not proven" in outcome.err
    text = binarsity("explain", "model.json").out
    assert "\ncount = 1 " in text
    assert "against the number of steps" in binarsity("explain", "model.json", "--format", "html").out


def test_a_fold_whose_target_is_constant_does_not_stall_the_search(binarsity):
    model, _ = fit(
        binarsity,
        pd.DataFrame({"x": [0, 0, 0, 1], "y": [0, 0, 0, 5]}),
        "y",
        "--family",
        "gaussian",
        "--max-steps",
        "cv",
    )
    assert model["fit"]["binarsity"] == 0


def test_a_column_with_fractions_keeps_its_interval(binarsity):
    frame = planted().astype({"count": float})
    frame.loc[2999, "count"] = 1.5
    fit(binarsity, frame, "y", "--lambda", 0, "--cuts", "count=1,2", "--bins", 2)
    assert "1 <= count < 2" in binarsity("explain", "model.json").out


def test_levels_become_zones_in_the_model_its_text_and_its_sql(binarsity):
    rng = np.random.default_rng(0)
    zone, code = rng.integers(3, size=210), np.append(rng.integers(200, size=8000), np.arange(200, 210))
    frame = pd.DataFrame({"code": [f"p{own}" for own in code], "y": zone[code] + rng.normal(size=8010) / 2})
    model, _ = fit(binarsity, frame, "y", "--max-steps", 2, "--min-share", 0.05)
    groups = sorted(term(model, "code")["groups"], key=lambda group: group["effect"])
    found = {int(level[1:]): at for at, group in enumerate(groups) for level in group["levels"]}
    assert [found[own] for own in range(200)] == zone[:200].tolist()
    assert len(found) == 200 and term(model, "code")["unnamed_rows"] == 10
    assert np.diff([group["effect"] for group in groups]) == pytest.approx([1, 1], abs=0.05)
    assert binarsity("explain", "model.json").out.count("code in group") == 3
    frame.to_sql("data", database := sqlite3.connect(":memory:"))
    scored = database.execute(binarsity("explain", "model.json", "--format", "sql").out).fetchall()
    assert np.ravel(scored) == pytest.approx(predict(binarsity, frame).prediction, rel=1e-12)


@pytest.mark.parametrize("family", ["gaussian", "logistic"])
def test_hundreds_of_levels_of_noise_neither_look_useful_nor_take_steps_from_a_real_effect(binarsity, family):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(
        {"code": [f"c{own}" for own in rng.integers(400, size=3000)], "y": rng.normal(size=3000)}
    )
    frame["x"] = rng.integers(2, size=3000)
    cast = (lambda y: y > 0) if family == "logistic" else (lambda y: y)
    noise, _ = fit(binarsity, frame.assign(y=cast(frame.y)), "y", "--max-steps", 5, "--exclude", "x")
    assert min(noise["validation"]["loss"]) > 0.998 * noise["validation"]["loss"][0]
    weak, _ = fit(binarsity, frame.assign(y=cast(frame.y + 0.3 * frame.x)), "y", "--max-steps", 1)
    assert [item["column"]["name"] for item in weak["terms"]] == ["x"]


@pytest.mark.parametrize("budget", [(), ("--max-steps", 8)])
def test_auto_takes_the_direction_given_the_other_columns_unless_a_flag_sets_it(binarsity, budget):
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(size=(3, 2000))
    b = a + b / 2
    frame = pd.DataFrame({"a": a, "b": b, "c": c, "y": 3 * a - 2 * b + c + rng.normal(size=2000) / 2})
    assert frame.corr().y.b > 0
    model, _ = fit(binarsity, frame, "y", "--monotone", "auto", "--decreasing", "c", "--bins", 16, *budget)
    assert {item["column"]["name"]: item["direction"] for item in model["terms"]} == {
        "a": "increasing",
        "b": "decreasing",
    }


def test_an_unpenalised_column_has_the_least_squares_effect_whatever_lambda(binarsity):
    frame = policies()[["age", "region", "noise", "cost"]]
    flags = "--unpenalized", "region,age", "--cuts", "age=30,60"
    model, _ = fit(binarsity, frame, "cost", "--lambda", 100, *flags)
    columns = [(np.digitize(frame.age, [30, 60]), 3, 0), (pd.factorize(frame.region)[0], 0, 0)]
    matrix = np.column_stack([np.ones(len(frame)), design(columns, "centered", np.ones(len(frame)))[0]])
    assert predict(binarsity, frame).prediction.to_numpy() == pytest.approx(
        matrix @ np.linalg.lstsq(matrix, frame.cost)[0]
    )
    assert model["fit"]["binarsity"] == 5
    fit(binarsity, frame, "cost", "--max-steps", 5, *flags)
    assert predict(binarsity, frame).prediction.to_numpy() == pytest.approx(
        matrix @ np.linalg.lstsq(matrix, frame.cost)[0]
    )


def test_an_unpenalised_bin_with_one_class_gets_a_finite_effect(binarsity):
    frame = planted(500).assign(arm=lambda own: own.noise > 1).assign(y=lambda own: own.arm | (own.y > 3))
    model, _ = fit(binarsity, frame, "y", "--max-steps", 3, "--unpenalized", "arm")
    assert 8 < np.ptp([group["effect"] for group in term(model, "arm")["groups"]]) < 30


def test_cuts_are_forced_under_a_budget_and_candidates_without_one(binarsity):
    flags = "--cuts", "noise=-1,0.25", "--increasing", "noise"
    model, _ = fit(binarsity, planted(), "y", *flags, "--max-steps", 3)
    assert {item["column"]["name"]: item["cuts"] for item in model["terms"]} == {
        "x": [40],
        "noise": [-1, 0.25],
    }
    model, _ = fit(binarsity, planted(), "y", *flags, "--lambda", 0.1)
    assert [item["column"] for item in model["dropped"]] == ["noise"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--max-steps 1 --cuts age=30,60", "force 2 steps"),
        ("--max-bins 2 --cuts age=30,60", '"age" 3 bins'),
        ("--max-bins 3 --unpenalized region", '"region" 4 bins'),
        ("--min-share 0.2 --cuts age=20", "Lower --min-share"),
        ("--min-events 40 --cuts age=20", "Lower --min-events"),
        ("--max-steps 5 --cuts age=30,200", "has no training row"),
        ("--min-events 300", "too few for two bins"),
        ("--min-share 0.6", "no room for two bins"),
        ("--min-share 5", "0.05 means 5%"),
        ("--max-steps 2.5", "whole number of steps"),
        ("--max-bins 1", "out of range"),
        ("--max-steps 5 --lambda 0.1", "--max-steps does not go with --lambda 0.1"),
        ("--max-steps 5 --penalty btv", "does not go with --penalty btv"),
        ("--monotone auto --solver fista", "does not go with --solver fista"),
        ("--monotone up", "unknown"),
        ("--unpenalized lapsed", "not one of the model's columns"),
    ],
)
def test_limits_that_cannot_be_met_get_one_message(binarsity, flags, message):
    _, outcome = fit(binarsity, policies()[[*FEATURES, "lapsed"]], "lapsed", *flags.split(), status=2)
    assert (message in outcome.err, outcome.err.count("error:"), Path("model.json").exists()) == (
        True,
        1,
        False,
    )


def test_the_config_files_the_api_and_the_estimator_give_one_model(binarsity):
    frame = policies(150)
    options = {"max_steps": 30, "max_bins": 5, "min_share": 0.05, "min_events": 10, "monotone": "auto"}
    card, _ = fit(binarsity, frame[[*FEATURES, "lapsed"]], "lapsed", "--config", CONFIGS / "scorecard.toml")
    assert (
        BinarsityClassifier(**options).fit(frame[FEATURES], frame.lapsed).model_.to_dict()["terms"]
        == card["terms"]
    )
    assert BinarsityClassifier.load("model.json").get_params().items() >= options.items()
    frame = frame[[*FEATURES, "claims", "years"]]
    tariff, _ = fit(binarsity, frame, "claims", "--exposure", "years", "--config", CONFIGS / "tariff.toml")
    assert (
        binarsity_cli.fit(
            frame, "claims", family="poisson", exposure="years", max_steps=30, min_events=30
        ).to_dict()
        == tariff
    )


@pytest.mark.parametrize("options", [{"max_steps": 4}, {"depth": 2, "strength": 0.01}])
@pytest.mark.parametrize("target", ["lapsed", "region"])
def test_the_final_fit_heeds_max_iterations(target, options):
    frame = policies()[["age", "income", "region", "lapsed"]]
    table = memory_table(frame.assign(region=frame.region.where(frame.age > 30, "south")))
    fit = train(table, FitSettings(target, bins=8, max_iterations=1, **options), Resources()).fit
    assert fit.iterations <= 1 and fit.converged == (fit.certificate.value <= fit.certificate.tolerance)


def test_a_search_on_separated_rows_ends_in_a_model_and_a_warning(binarsity):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"t": rng.choice(list("abc"), 120), "x": rng.normal(size=120), "z": rng.integers(2, size=120)}
    )
    frame = frame.assign(w=rng.integers(1, 4, 120), y=(frame.x * (frame.t == "a") + frame.z > 0.5) * 1)
    flags = "--weight", "w", "--max-steps", 20, "--max-bins", 2, "--interact", "t:x:z", "--lambda", 0
    assert "the classes are separated" in fit(binarsity, frame, "y", *flags)[1].err
