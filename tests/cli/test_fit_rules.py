"""Rules over two and three columns, from the command to SQL."""

import csv
import io
import itertools
import json
import sqlite3
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import binarsity_cli
from binarsity_cli import BinarsityRegressor
from binarsity_cli.model.solver.rules.solver import RuleSolver
from tests.policies import fit, predict


def signs(n_rows=1500):
    frame = pd.DataFrame(np.random.default_rng(0).integers(6, size=(n_rows, 4)), columns=list("abcd"))
    return frame, frame >= 3, np.random.default_rng(1).normal(size=n_rows) / 2


def rules_of(model):
    return {
        ":".join(own["name"] for own in item["columns"]): item["rules"]
        for item in model["terms"]
        if item["kind"] == "rules"
    }


def test_a_planted_xor_is_found_and_the_summary_says_what_rules_bought(binarsity):
    frame, high, noise = signs()
    model, outcome = fit(
        binarsity, frame.assign(y=2 * (high.a ^ high.c) + noise), "y", "--depth", 2, "--shape", "steps"
    )
    scored = predict(binarsity, frame, "--contributions")
    assert np.sqrt(np.mean((scored.prediction - 2 * (high.a ^ high.c)) ** 2)) < 0.1
    assert scored["effect_a:c"].std() > 0.9
    assert scored.drop(columns="prediction").sum(axis=1).to_numpy() == pytest.approx(scored.prediction)
    assert (model["format_version"], model["fit"]["covers"]) == (2, "every rule of two conditions")
    assert np.sqrt(2 * model["validation"]["additive_loss"]) == pytest.approx(1.25**0.5, rel=0.05)
    assert "with rules on the same held-out rows" in outcome.err


@pytest.mark.parametrize("budget", [(), ("--max-steps", 5)])
def test_noise_gives_no_rules_and_the_additive_model_in_its_own_format(binarsity, budget):
    frame, high, noise = signs(600)
    plain, _ = fit(binarsity, frame.assign(y=high.a + noise), "y", *budget)
    model, outcome = fit(binarsity, frame.assign(y=high.a + noise), "y", "--depth", 3, *budget)
    assert (model["format_version"], model["terms"]) == (plain["format_version"], plain["terms"])
    assert "none worth keeping" in outcome.err


def test_depth_three_finds_a_corner_of_three_columns_and_interact_forbids_it(binarsity):
    frame, high, noise = signs()
    frame = frame.assign(y=4 * (high.a & high.b & ~high.d) + noise)
    model, _ = fit(binarsity, frame, "y", "--depth", 3, "--lambda", 0.05)
    corner = rules_of(model)["a:b:d"][0]
    assert corner["conditions"] == [
        {"column": "a", "lower": 3},
        {"column": "b", "lower": 3},
        {"column": "d", "upper": 3},
    ]
    assert corner["rows"] == (high.a & high.b & ~high.d).sum()
    assert "of three" in model["fit"]["covers"]
    model, _ = fit(
        binarsity, frame.rename(columns={"b": "b:1"}), "y", "--interact", "a:b:1,A:d", "--lambda", 0.05
    )
    assert set(rules_of(model)) == {"a:b:1", "a:d"}


def test_a_budget_counts_steps_and_rules_together_and_limits_hold_for_rules(binarsity):
    frame, high, _ = signs()
    rare = (frame.c == 5) & (frame.d == 5)
    frame = frame.assign(
        y=np.random.default_rng(2).poisson(np.exp(2.0 * (high.a & ~high.b) + 2 * rare + high.c / 2 - 1))
    )
    flags = "--family", "poisson", "--depth", 2, "--max-steps", 3, "--folds", 2
    model, _ = fit(binarsity, frame, "y", *flags)
    assert (set(rules_of(model)), model["fit"]["binarsity"]) == ({"a:b", "c:d"}, 3)
    least = int(frame.y[rare].sum()) + 1
    for limit in (("--min-share", 0.05), ("--min-events", least)):
        model, _ = fit(binarsity, frame, "y", *flags, *limit)
        for rule in itertools.chain(*rules_of(model).values()):
            met = np.all(
                [
                    frame[own["column"]].between(own.get("lower", 0), own.get("upper", 6), "left")
                    for own in rule["conditions"]
                ],
                axis=0,
            )
            assert met.mean() >= 0.05 if limit[0] == "--min-share" else frame.y[met].sum() >= least


def test_a_monotone_column_stays_monotone_for_every_row(binarsity):
    frame, high, noise = signs()
    frame = frame.assign(y=frame.a * (2 * high.b - 1) * (1 + high.c) + noise)
    model, _ = fit(binarsity, frame, "y", "--depth", 3, "--lambda", 0.01, "--increasing", "a")
    grid = pd.DataFrame(itertools.product(range(6), repeat=4), columns=list("abcd"))
    rises = np.diff(predict(binarsity, grid).prediction.to_numpy().reshape(6, -1), axis=0)
    assert "a:b:c" in rules_of(model)
    assert rises.min() > -1e-12
    assert rises.max() > 0.5


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """A model whose rules use every kind of condition, and rows with values that it has not seen."""
    rng, n_rows = np.random.default_rng(0), 1200
    frame = pd.DataFrame(
        {
            "x": np.where(rng.random(n_rows) < 0.2, np.nan, rng.normal(size=n_rows).round(1)),
            "code": rng.choice([-9, 1, 2, 3, 4], n_rows),
            "<job>": rng.choice(["o'x", "=1+1", "<b>", "z", None], n_rows),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(9, size=n_rows), "D"),
            "years": rng.uniform(0.5, 2, n_rows),
        }
    ).astype({"day": str})
    score = 1.0 * (frame.x.isna() ^ (frame.code == -9)) + (frame.x > 0.2) * frame["<job>"].isin(
        ["o'x", "<b>"]
    )
    score += (frame.day > "2024-01-04") * (frame["<job>"].isna() ^ (frame.code > 2))
    frame["y"] = rng.poisson(frame.years * np.exp(score))
    model = binarsity_cli.fit(
        frame, "y", family="poisson", exposure="years", special={"code": [-9]}, depth=3, strength=0.02, bins=8
    )
    model.save(path := tmp_path_factory.mktemp("rules") / "model.json")
    unseen = frame[:60].assign(**{"<job>": ["new", None, "z"] * 20, "code": [np.nan, 7, -9, 2] * 15})
    return path, pd.concat([frame, unseen], ignore_index=True)


def meets(frame, condition, special):
    values = frame[condition["column"]]
    if condition["column"] == "day":
        values = (pd.to_datetime(values) - pd.Timestamp(0)).dt.days
    if "missing" in condition or "levels" in condition or "value" in condition:
        return (
            values.isna()
            if "missing" in condition
            else values.isin(condition.get("levels", [condition.get("value")]))
        )
    return values.between(
        condition.get("lower", -np.inf), condition.get("upper", np.inf), "left"
    ) & ~values.isin(special)


@pytest.mark.filterwarnings("ignore:.*no bin")
def test_predict_is_the_saved_rules_read_naively_and_sql_equals_predict(binarsity, mixed):
    path, frame = mixed
    model, document = binarsity_cli.load(path), json.loads(path.read_text())
    assert model.to_dict() == document
    contributions, kinds = model.contributions(frame), set()
    for name, rules in rules_of(document).items():
        met = [
            np.all(
                [meets(frame, own, [-9] * (own["column"] == "code")) for own in rule["conditions"]], axis=0
            )
            for rule in rules
        ]
        effects = np.array([rule["effect"] for rule in rules]) @ met
        assert contributions[f"effect_{name}"].to_numpy() == pytest.approx(effects)
        assert [rule["rows"] for rule in rules] == np.sum(met, axis=1, where=frame.index < 1200).tolist()
        importance = next(item["importance"] for item in document["terms"] if item.get("rules") == rules)
        assert importance == pytest.approx(np.abs(effects[:1200] - effects[:1200].mean()).mean())
        kinds |= {key for rule in rules for own in rule["conditions"] for key in own}
    assert kinds == {"column", "lower", "upper", "value", "levels", "missing"}
    query = binarsity("explain", path, "--format", "sql").out
    frame.to_sql("data", database := sqlite3.connect(":memory:"))
    for rows in (
        database.execute(query).fetchall(),
        duckdb.connect().register("data", frame).execute(query).fetchall(),
    ):
        assert np.ravel(rows) == pytest.approx(model.predict(frame), rel=1e-12)


def test_every_explanation_lists_every_rule_and_keeps_text_as_text(binarsity, mixed):
    count = sum(map(len, rules_of(json.loads(mixed[0].read_text())).values()))
    text, sheet, page = (
        binarsity("explain", mixed[0], "--format", form).out for form in ("table", "csv", "html")
    )
    lines = [line["rule"] for line in csv.DictReader(io.StringIO(sheet)) if line["kind"] == "rules"]
    assert len(lines) == count
    assert all(line.lstrip("'") in text for line in lines)
    assert 'class="thin"' in page
    assert "<job>" not in page
    assert "&lt;job&gt;" in page


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda term: term["rules"][0]["conditions"].pop(), "one condition for each column"),
        (lambda term: term["rules"][0]["conditions"][0].update(lower=0, missing=True), "two kinds"),
        (lambda term: term["grid"].pop(), "does not suit"),
    ],
)
def test_damaged_rules_are_refused(binarsity, mixed, damage, message):
    document = json.loads(mixed[0].read_text())
    damage(next(item for item in document["terms"] if "grid" in item))
    Path("model.json").write_text(json.dumps(document))
    assert message in binarsity("explain", "model.json", status=2).err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--depth 4", "out of range"),
        ("--interact a", "not two or three"),
        ("--interact a:a", "not two or three"),
        ("--interact a:nope", 'no column "nope"'),
        ("--interact a:y", "not one of the model's columns"),
        ("--interact a:b:c --depth 2", "does not go with --depth 2"),
        ("--depth 2 --penalty btv", "does not go with"),
    ],
)
def test_impossible_requests_are_refused(binarsity, flags, message):
    frame, _, noise = signs(50)
    assert message in fit(binarsity, frame.assign(y=noise), "y", *flags.split(), status=2)[1].err


def test_too_many_columns_are_refused_unless_sets_are_named():
    table = np.random.default_rng(0).integers(2, size=(30, 1002))
    with pytest.raises(binarsity_cli.InputError, match="limit of 1,000"):
        binarsity_cli.fit(table, "x0", depth=2)
    assert binarsity_cli.fit(table, "x0", interact="x1:x2", strength=1).to_dict()["fit"]["depth"] == 2


def test_sql_reads_a_rules_levels_as_those_of_the_whole_column():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"t": rng.choice(["true", "1", "other"], 300), "x": rng.integers(2, size=300)})
    model = binarsity_cli.fit(frame.assign(y=5.0 * (frame.t == "true") * frame.x), "y", depth=2, strength=0.1)
    frame.to_sql("data", database := sqlite3.connect(":memory:"))
    assert np.ravel(database.execute(model.explain("sql")).fetchall()) == pytest.approx(model.predict(frame))


def test_the_estimator_takes_a_depth():
    frame, high, noise = signs(400)
    assert (
        BinarsityRegressor(depth=2, cv=2)
        .fit(frame, 3 * (high.a ^ high.b) + noise)
        .score(frame, 3 * (high.a ^ high.b))
        > 0.95
    )


def test_the_pool_of_rules_does_not_chase_rows_without_events_to_infinity(monkeypatch):
    solve, strengths = RuleSolver.solve, []

    def recording(solver, strength, tolerance):
        strengths.append(strength)
        return solve(solver, strength, tolerance)

    monkeypatch.setattr(RuleSolver, "solve", recording)
    generator = np.random.default_rng(0)
    rows = {name: generator.standard_normal(20) for name in "abc"}
    rows["y"] = (rows["a"] >= np.sort(rows["a"])[-2]) * 1
    binarsity_cli.fit(rows, "y", family="poisson", max_steps=2, depth=2, strength=0)
    assert min(strengths) > 1e-5 * max(strengths)


def test_no_rule_is_sought_far_below_the_noise_where_a_group_has_no_events(monkeypatch):
    def refuse(*_):
        pytest.fail("a lambda was tried")

    monkeypatch.setattr(RuleSolver, "solve", refuse)
    a, b = np.tile([0, 0, 1, 1], 10), np.tile([0, 1], 20)
    counts = a * np.repeat([48, 52, 50, 55, 45, 51, 49, 50, 53, 47], 4)
    model = binarsity_cli.fit({"a": a, "b": b, "y": counts}, "y", family="poisson", interact="a:b", folds=2)
    assert model.predict({"a": [0, 1], "b": [0, 0]}) == pytest.approx([0, 50], abs=0.5)
