import csv
import io
import math

import numpy as np
import pytest

from binarsity_cli import Model


def records(model):
    return list(csv.DictReader(io.StringIO(Model(model).explain("csv"))))


def test_the_written_rules_applied_as_python_give_the_prediction(build):
    cuts = [-2.5, 0.1 + 0.2, 42500]
    model = build.model(build.steps("x", cuts, specials=(-999.0, 7.0), missing=("-1",)))
    intercept, *rules, missing = records(model)
    assert missing["rule"] == 'x is missing or "-1"'

    def applies(rule, x):
        condition, _, exceptions = rule["rule"].removeprefix("'").partition(", except ")
        return eval(condition.replace(" = ", " == "), {"x": x}) and x not in eval(f"[{exceptions}]")

    for x in [*cuts, *np.nextafter(cuts, -np.inf), -999.0, 7.0, -1.0, 1e9]:
        (rule,) = [rule for rule in rules if applies(rule, x)] or [missing]
        assert (rule is missing) == (x == -1)
        assert float(intercept["effect"]) + float(rule["effect"]) == Model(model).predict({"x": [x]})[0]


@pytest.mark.parametrize(("family", "ratio"), [("logistic", "odds_ratio"), ("gamma", "multiplier")])
def test_numbers_are_bare_and_exact_and_columns_go_by_importance(build, family, ratio):
    minor, major = build.levels("minor", ["a", "b"], False), build.steps("major", [-0.7], float32=True)
    major.effects[:] *= 100
    text = Model(build.model(minor, major, family=family)).explain("csv")
    header, body = text.split("\n", 1)
    rows = list(csv.DictReader(io.StringIO(body), header.split(","), quoting=csv.QUOTE_NONNUMERIC))[1:]
    assert [(row["column"], row["kind"]) for row in rows] == [
        *(("major", kind) for kind in ("interval", "interval", "missing")),
        *(("minor", kind) for kind in ("level", "level", "unseen", "missing")),
    ]
    assert [(row["lower"], row["upper"], row["type"]) for row in rows[:2]] == [
        ("", -0.7, "float32"),
        (-0.7, "", "float32"),
    ]
    assert [row["effect"] for row in rows] == [*major.effects, *minor.effects, 0, 0]
    assert [row["share"] for row in rows] == [1 / 6, 2 / 6, 3 / 6, 1 / 3, 2 / 3, 0, 0]
    assert all(row[ratio] == math.exp(row["effect"]) for row in rows)


def test_dates_are_written_as_dates(build):
    first = records(build.model(build.steps("opened", [19783], "date")))[1]
    assert (first["rule"], first["upper"]) == ("opened < 2024-03-01", "2024-03-01")


@pytest.mark.parametrize("delimiter", [",", ";"])
def test_no_cell_starts_a_formula_whichever_separator_the_spreadsheet_uses(build, awkward, delimiter):
    terms = [build.levels(name, awkward) for name in awkward] + [build.steps("x", [-5, -1])]
    text = Model(build.model(*terms)).explain("csv")
    for row in csv.reader(io.StringIO(text), delimiter=delimiter):
        for cell in row:
            if cell.lstrip().startswith(("=", "+", "-", "@")):
                float(cell)


def test_levels_that_a_spreadsheet_would_convert_are_marked_and_others_are_not(build):
    marked, plain = ["007", "1e5", "1/2", "true", "SEPT2", "'a", "=A1"], ["Mgr", "March", "a-1", "é; b"]
    values = {row["value"] for row in records(build.model(build.levels("x", marked + plain)))}
    assert values == {"", *plain, *(f"'{level}" for level in marked)}
