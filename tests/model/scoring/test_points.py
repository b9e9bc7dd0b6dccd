import itertools
import math
import re

import numpy as np
import pandas as pd
import pytest

from binarsity_cli import Model
from tests.policies import table


def scored(binarsity, model, rows, flags, status=0):
    Model(model).save("m.json")
    pd.DataFrame(rows).to_csv("rows.csv", index=False)
    outcome = binarsity("predict", "m.json", "rows.csv", *flags.split(), status=status)
    return outcome.err if status else table(outcome)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [("--points 600", [600, 620, 580]), ("--points 500 --odds 100 --pdo 40", [460, 500, 420])],
)
def test_points_are_as_given_at_the_odds_and_rise_as_they_double(binarsity, build, flags, expected):
    term = build.steps("x", [2, 3], has_missing=False)
    term.effects[:] = 0, -math.log(2), math.log(2)
    model = build.model(term, family="logistic", intercept=-math.log(50))
    assert scored(binarsity, model, {"x": [1, 2, 3]}, flags).points.tolist() == expected


def test_points_and_reasons_equal_a_naive_count(binarsity, build):
    a, b = build.steps("a", [2, 3]), build.levels("b", ["u", "v"])
    rules = build.rules([a, b], [{"lower": 2}, {"levels": ("u",)}], [{"upper": 3}, {"levels": ("u", "v")}])
    model = build.model(a, b, rules, family="logistic")
    rows = pd.DataFrame(itertools.product([1, 2, 3, np.nan], ["u", "v", None, "new"]), columns=["a", "b"])
    found = scored(binarsity, model, rows, "--points 600 --reasons 4 --contributions")
    factor = 20 / math.log(2)
    first, second = (round(-factor * case.effect) for case in rules.cases())
    earned = pd.DataFrame({name: (-factor * found[f"effect_{name}"]).round() for name in "ab"})
    earned["a:b"] = first * ((rows.a >= 2) & (rows.b == "u")) + second * (
        (rows.a < 3) & rows.b.isin(["u", "v"])
    )
    assert (
        found.points.tolist() == (round(600 - factor * (0.25 + math.log(50))) + earned.sum(axis=1)).tolist()
    )
    exact = 600 + factor * np.log((1 - found.prediction) / found.prediction / 50)
    assert (found.points - exact).abs().max() <= 0.5 * 5
    lost = (earned.max() - earned)[[term.name for term in model.by_importance]]
    for (_, own), reasons in zip(
        lost.iterrows(), found.filter(like="reason_").fillna("").to_numpy(), strict=True
    ):
        names = sorted(own.index[own > 0], key=lambda name: -own[name])
        assert list(reasons) == names + [""] * (4 - len(names))


def test_of_equal_losses_the_more_important_column_comes_first(binarsity, build):
    minor, major = (
        build.steps("minor", [2], has_missing=False),
        build.steps("major", [2, 3], has_missing=False),
    )
    minor.effects[:], major.effects[:] = (-0.5, 0.5), (-0.5, 0.5, 3)
    model = build.model(minor, major, family="logistic")
    found = scored(binarsity, model, {"minor": [2], "major": [2]}, "--reasons 2")
    assert found.drop(columns="prediction").to_dict("records") == [{"reason_1": "major", "reason_2": "minor"}]


def test_a_model_without_terms_has_its_base_points_and_no_reason(binarsity, build):
    model = build.model(family="logistic", intercept=-math.log(100))
    found = scored(binarsity, model, {"x": [1]}, "--points 600 --reasons 1")
    assert found.points[0] == 620 and pd.isna(found.reason_1[0])


@pytest.mark.parametrize(
    ("family", "flags", "words"),
    [
        ("poisson", "--points 600", "logistic"),
        ("logistic", "--pdo 0", "--pdo"),
        ("logistic", "--odds nan", "--odds"),
        ("logistic", "--reasons 0", "--reasons"),
        ("logistic", "--points 600 --keep points", "of its own"),
    ],
)
def test_points_that_mean_nothing_are_refused(binarsity, build, family, flags, words):
    model = build.model(build.steps("points", [2]), family=family)
    assert words in scored(binarsity, model, {"points": [1]}, flags, status=2)


def test_every_table_shows_the_points_that_predict_adds_up(binarsity, build):
    a, b = build.steps("a", [2]), build.levels("b", ["u", "v"])
    model = build.model(a, b, build.rules([a, b], [{"lower": 2}, {"levels": ("u",)}]), family="logistic")
    flags = "--points 500 --pdo 40 --reasons 1"
    total = scored(binarsity, model, {"a": [3], "b": ["u"]}, flags).points[0]
    text, sheet, page = (
        binarsity("explain", "m.json", "--format", form, *flags.split()) for form in ("table", "csv", "html")
    )
    card = table(sheet).set_index("rule")
    met = card.loc[["a >= 2", 'b = "u"', 'a >= 2 and b = "u"']]
    base = card.points["every row"]
    assert base + met.points.sum() == total
    assert met.best_points.tolist() == [max(0, *card.points[card.column == name]) for name in met.column]
    assert f"points     {base} + " in text.out and f"<dd>{base} + " in page.out
    for rule, own in met[:2].iterrows():
        lost = int(own.best_points - own.points)
        assert re.search(rf"^{rule} .* {own.points} +{lost}$", text.out, re.MULTILINE)
        assert f"<td>{own.points}</td><td>{lost}</td></tr>" in page.out
    assert f' {met.points.iloc[2]}  a >= 2 and b = "u"' in text.out
