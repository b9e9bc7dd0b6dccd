"""Each dialect in its own database. `make test-databases` and `make test-spark` name others in DIALECTS."""

import itertools
import os
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from binarsity_cli import InputError, Model
from binarsity_cli.model.export.dialects import PORTABLE
from binarsity_cli.model.export.literals import plain
from binarsity_cli.model.export.nodes import written
from binarsity_cli.tables.columns import ColumnSpec
from tests import databases
from tests.model.export.test_query import NAN, around, in_duckdb, in_sqlite

pytestmark = pytest.mark.xdist_group("dialects")
CARD = "--points", 600, "--reasons", 3


@pytest.fixture(scope="module", params=os.environ.get("DIALECTS", "sqlite,duckdb").split(","))
def database(request):
    with getattr(databases, request.param)() as run:
        yield request.param, run


@pytest.fixture
def agree(binarsity, database):
    """Checks every column of the query against `predict`. Without a model, it takes m.json."""
    dialect, run = database

    def check(model, data, *flags, name="data"):
        if model:
            Model(model).save("m.json")
        table = pa.table(data)
        table = table.append_column("row", pa.array(range(len(table))))
        parquet.write_table(table, "rows.parquet")
        binarsity("predict", "m.json", "rows.parquet", "--keep", "row", "-o", "p.parquet", *flags)
        expected = [tuple(row.values()) for row in parquet.read_table("p.parquet").to_pylist()]
        sql = binarsity(
            "explain", "m.json", "--dialect", dialect, "--keep", "row", "--table", name, *flags
        ).out
        found = run(sql, table, name)
        assert all(type(row[1]) is float or row[1] == 0 for row in found)
        assert [row[1] for row in found] == pytest.approx([row[1] for row in expected], rel=1e-9, abs=1e-100)
        assert [(row[0], *row[2:]) for row in found] == [(row[0], *row[2:]) for row in expected]
        return expected

    return check


def test_numbers_on_and_beside_cuts_match_predict(build, agree):
    cuts = [-1e300, -2.5, 0.1 + 0.2, 0.7, 70.799709, 42500, 1e23]
    values = [*around([*cuts, -999, -1.1, 77]), None, NAN]
    terms = (
        build.steps("a", cuts, specials=(-999, -1.1), missing=("77",)),
        build.steps("b", cuts, has_missing=False),
    )
    agree(build.model(*terms), {"a": values, "b": values})


def test_ramps_on_and_beside_each_knot_match_predict(build, agree):
    knots = [-2.5, 0.1 + 0.2, 0.7, 70.799709, 42500]
    values = [*around([*knots, -999, 0.5, 30, 1e300, -1e300]), None, NAN]
    whole = [index - 6 for index in range(len(values))]
    terms = [
        build.ramps("a", knots, specials=(-999, 30)),
        build.ramps("line", [0, 50, 100], has_missing=False),
        build.ramps("whole", [-3, 1, 4, 11]),
    ]
    data = {"a": values, "line": values, "whole": whole}
    agree(build.model(*terms), data)
    agree(build.model(*terms, family="logistic"), data, *CARD)


def test_ramps_over_dates_and_times_match_predict(build, agree):
    day, noon = date(2024, 3, 1), datetime(2024, 3, 1, 12)
    days, seconds = (day - date(1970, 1, 1)).days, (noon - datetime(1970, 1, 1)).total_seconds()
    dates = [day + timedelta(step) for step in (-400, -40, -31, -1, 0, 1, 9, 10, 17, 31, 62, 900)] + [None]
    moments = [
        noon + timedelta(seconds=step) for step in (-9e4, -60, -0.5, 0, 1, 9, 10, 11, 59.25, 60, 61, 9e4)
    ]
    moments.append(None)
    data = {"day": dates, "month": dates, "naive": moments, "zoned": pa.array(moments, databases.ZONED)}
    data["clock"] = [moment and moment.time() for moment in moments]
    offsets = np.array([-60, 0, 10, 60])
    terms = [
        build.ramps("day", (days + offsets).tolist(), "date"),
        build.ramps("month", [54 * 12 + month for month in (-3, 2, 3, 9)], "month"),
        build.ramps("clock", (43200 + offsets).tolist(), "time"),
        *(build.ramps(name, (seconds + offsets).tolist(), "datetime") for name in ("naive", "zoned")),
    ]
    agree(build.model(*terms, family="logistic"), data, *CARD)


def test_integers_and_decimals_match_predict(build, agree):
    money = pa.array([Decimal("0.69"), Decimal("0.70"), Decimal(3), Decimal(-9), None], pa.decimal128(12, 2))
    terms = [build.steps(name, [0.7, 3], missing=("-9", "unknown")) for name in "im"]
    agree(build.model(*terms), {"i": [0, 1, 3, -9, None], "m": money})


@pytest.mark.parametrize("stored", [np.float32, np.float64])
def test_a_float32_column_is_rounded_as_in_predict(build, agree, stored):
    cuts = [-0.1, 0.7, 1.1, 70.799709, 16777217, 1e30]
    singles = np.sort(around([*cuts, 0.3], np.float32)).astype(np.float64)
    values = np.concatenate([singles, cuts, around((singles[1:] + singles[:-1]) / 2)]).astype(stored)
    agree(build.model(build.steps("x", cuts, specials=(0.3,), float32=True)), {"x": values})


def test_levels_match_predict_however_they_are_stored(build, agree):
    data = {
        "word": [" a", "a\t", "A", "", "\u00a0a ", None, "n/k", "NA", "e\u0301", "e", "b c\r\n", "B C"],
        "code": ["2134", "002134", "7", "07", "007", "000", "", "0x", "x", None, "2134.0", "X"],
        "integer": [2134, 7, 0, 5, None, -3] * 2,
        "real": [2134.0, 2.5, 0.0, NAN, None, 100.0] * 2,
    }
    terms = [
        build.levels("word", ["a", "A", "NA", "\u00e9", "b c"], missing=("n/k",)),
        build.levels("code", ["02134", "7", "07", "0", "x"], False),
        *(build.levels(name, ["02134", "7", "0", "2.5", "-3"]) for name in ("integer", "real")),
    ]
    agree(build.model(*terms), data)


@pytest.mark.parametrize(
    "cells", [[True, False, None], [1, 0, None], [1.0, 0.0, NAN], ["Yes", "f", "1", "0", "", None]], ids=str
)
def test_two_values_match_predict_however_they_are_stored(build, agree, cells):
    terms = build.levels("word", ["no", "yes"]), build.steps("number", [1])
    assert len({row[1] for row in agree(build.model(*terms), {"word": cells, "number": cells})}) == 3


def test_dates_and_times_match_predict_outside_utc(build, agree):
    day, noon, tick = date(2024, 3, 1), datetime(2024, 3, 1, 12), timedelta(microseconds=1)
    days, seconds = (day - date(1970, 1, 1)).days, (noon - datetime(1970, 1, 1)).total_seconds()
    offsets = np.array([-43200, 0, 0.5, 10])
    moments = [noon + timedelta(seconds=cut) + step * tick for cut in offsets for step in (-1, 0, 1)] + [None]
    dates = [day + timedelta(step) for step in range(-4, 6)] + [date(9999, 12, 31), date(1900, 1, 1), None]
    stored = {"date": dates, "naive": moments, "zoned": pa.array(moments, databases.ZONED)}
    data = {f"{kind} as {name}": cells for kind in ("day", "moment") for name, cells in stored.items()}
    data |= {"clock": [own and own.time() for own in moments], "month as date": dates}
    data["month as text"] = [own and own.isoformat()[:7] for own in [*dates[:10], day, day, None]]
    terms = [build.steps("clock", 43200 + offsets, "time")]
    for name in stored:
        terms += [
            build.steps(
                f"day as {name}", [-100, days, days + 3], "date", (days + 1,), missing=("9999-12-31",)
            ),
            build.steps(f"moment as {name}", seconds + offsets, "datetime", specials=(seconds,)),
        ]
    terms += [build.steps(f"month as {name}", [54 * 12 + 2], "month") for name in ("date", "text")]
    agree(build.model(*terms, family="logistic"), data, *CARD)


def test_exposure_multiplies_the_mean_and_an_impossible_one_gives_null(build, agree, database):
    model = build.model(build.steps("x", [2]), family="poisson", exposure="years")
    agree(model, {"x": [0, 0, 0, 2, 2], "years": [1, 0.5, 0, 3, 1e308]})
    dialect, run = database
    table = pa.table({"x": [1] * 3, "years": [-1, None, NAN]})
    assert run(Model(model).explain("sql", dialect=dialect), table, "data") == [(None,)] * 3


@pytest.mark.parametrize("family", ["logistic", "gamma"])
def test_extreme_scores_do_not_overflow(build, agree, family):
    term = build.steps("x", [1, 2, 3, 4], has_missing=False)
    term.effects[:] = -2000, -40, 0, 40, 2000
    agree(build.model(term, family=family), {"x": np.arange(5)})


def test_a_model_without_terms_scores_every_row(build, agree):
    assert len(agree(build.model(family="logistic", intercept=-2.0), {"x": [1, 2]}, *CARD)) == 2


def with_rules(build):
    a, b = (
        build.steps("a", [2, 3], specials=(-1,)),
        build.levels("b", ["u", "U", "0", "07"], missing=("007",)),
    )
    c, tied = build.levels("c", ["no", "yes"]), build.levels("tied", ["no", "yes"])
    tied.effects[:] = c.effects
    pairs = (
        [{"lower": 2}, {"levels": ("u", "07")}],
        [{"value": -1}, {"missing": True}],
        [{}, {"levels": ("0",)}],
    )
    triple = [{"missing": True}, {"levels": ("U",)}, {"levels": ("yes",)}]
    terms = a, b, c, tied, build.rules([a, b], *pairs), build.rules([a, b, c], triple)
    cells = [-1, 1, 2, 3, None], ["u", "U", "7", "007", "0", "new", None], [True, False, None]
    data = dict(zip("abc", map(list, zip(*itertools.product(*cells), strict=True)), strict=True))
    return build.model(*terms, family="logistic"), data | {"tied": data["c"]}


@pytest.mark.parametrize(
    "flags", [CARD, ("--reasons", 7), ("--points", 300, "--odds", 2, "--pdo", 45)], ids=str
)
def test_rules_points_and_reasons_match_predict(build, agree, flags):
    agree(*with_rules(build), *flags)


@pytest.mark.parametrize("engine", [in_sqlite, in_duckdb])
def test_points_and_reasons_need_no_dialect(binarsity, build, engine):
    model, data = with_rules(build)
    Model(model).save("m.json")
    parquet.write_table(pa.table(data), "rows.parquet")
    binarsity("predict", "m.json", "rows.parquet", "-o", "p.parquet", *CARD)
    found = engine(binarsity("explain", "m.json", "--format", "sql", *CARD).out, data)
    assert [row[1:] for row in found] == [
        (*row.values(),)[1:] for row in parquet.read_table("p.parquet").to_pylist()
    ]


def test_a_fitted_model_with_rules_matches_predict(binarsity, agree):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"age": random.integers(18, 80, 400), "debt": random.random(400).round(3)})
    rows["home"] = random.choice(["rent", "own", "Rent", None], 400)
    rows["bad"] = random.random(400) < 0.1 + 0.2 * rows.debt + 0.6 * ((rows.age < 45) & (rows.home == "rent"))
    rows.to_csv("a.csv", index=False)
    binarsity("fit", "a.csv", "--target", "bad", "--bins", 8, "--depth", 2, "--lambda", 0.01, "-o", "m.json")
    scored = agree(None, rows.astype(object).where(rows.notna(), None).to_dict("list"), *CARD)
    assert any(":" in (row[3] or "") for row in scored)


def test_awkward_names_and_levels_stay_text(build, agree, awkward):
    names = [name.strip() for name in [*awkward, "back`tick", "a || b", "\\", "order", "points_1", "lost"]]
    levels = [*names, "\\'; --", "${env:HOME}", "a\\nb", "😀", "😁", "a\x1ab", "%", "\\u0041"]
    terms = [build.levels(name, levels) for name in names]
    rules = build.rules(terms[:2], [{"levels": tuple(levels[::2])}, {"levels": tuple(levels[:-1])}])
    model = build.model(*terms, rules, family="logistic")
    scored = agree(model, dict.fromkeys(names, levels), "--reasons", 20, name="it's `a` b;")
    assert len({row[1] for row in scored}) == len(levels)


def test_many_levels_and_columns_match_predict(build, agree):
    levels = [f"{prefix}{n}" for prefix in ("é", "Shop ", "shop ", "0") for n in range(70)]
    cells = [*levels, "é", "69", None]
    terms = [build.levels("x", levels), *(build.steps(f"x{n}", [0.5]) for n in range(60))]
    data = {"x": cells} | {f"x{n}": build.random.random(len(cells)) for n in range(60)}
    agree(build.model(*terms, family="logistic"), data, *CARD)


def test_points_of_levels_packed_into_strings_match_predict(build, agree, monkeypatch):
    monkeypatch.setattr("binarsity_cli.model.export.text_cells._MOST_BRANCHES", 5)
    monkeypatch.setattr("binarsity_cli.model.export.text_cells._LONGEST_PACK", 12)
    levels = [f"{prefix}{n}" for prefix in ("é", "Shop ", "shop ", "0") for n in range(10)]
    model = build.model(build.levels("x", levels), family="logistic")
    agree(model, {"x": [*levels, "é", "9", "SHOP 1", None]}, *CARD)


def test_a_numeric_column_is_a_plain_comparison(build, database):
    sql = Model(build.model(build.steps("age", [31.2]))).explain("sql", dialect=database[0])
    assert 'WHEN data."age" < 31.2 THEN' in sql.replace("`", '"')
    assert sql.endswith(" AS prediction FROM data\n") and sql.count("SELECT") == 1


def test_sqlite_reads_every_plain_cut_as_the_very_same_double():
    random = np.random.default_rng(0)
    values = [
        70.799709,
        0.0,
        0.5,
        1e-7,
        *(random.integers(1, 10**9, 1500) / 10.0 ** random.integers(1, 9, 1500)),
    ]
    texts = [written(plain(float(value), False), PORTABLE) for value in values]
    with closing(sqlite3.connect(":memory:")) as sqlite:
        assert list(sqlite.execute("SELECT " + ", ".join(texts)).fetchone()) == values
    assert sum("/" in text for text in texts) < 0.05 * len(texts)


def test_text_in_a_numeric_column_of_sqlite_gives_null(build):
    sql = Model(build.model(build.steps("x", [2]))).explain("sql", dialect="sqlite")
    with databases.sqlite() as run:
        word, empty, null = run(sql, pa.table({"x": ["12k", "", None]}), "data")
    assert word == (None,) and empty == null != word


def test_what_a_dialect_cannot_write_is_refused(build):
    with pytest.raises(InputError, match="postgres"):
        Model(build.model()).explain("sql", dialect="oracle")
    with pytest.raises(InputError, match="variable"):
        Model(build.model(build.steps("${x}", [2]))).explain("sql", dialect="spark")


def test_an_offset_is_added_to_the_score(build, agree):
    model = build.model(build.steps("x", [0.5]), family="logistic")
    agree(
        replace(model, offset=ColumnSpec("old", "number")), {"x": [0.0, 1.0, 1.0], "old": [-2.5, 0.0, -900.0]}
    )


def test_least_squares_adds_an_offset_without_a_clip_and_a_missing_one_gives_null(build, agree, database):
    model = replace(build.model(build.steps("x", [0.5]), intercept=1.0), offset=ColumnSpec("old", "number"))
    model.terms[0].effects[:2] = -2, 3
    assert agree(model, {"x": [0.0, 1.0], "old": [-900.0, 5000.5]}) == [(0, -901), (1, 5004.5)]
    dialect, run = database
    table = pa.table({"x": [1, 1], "old": [None, NAN]})
    assert run(Model(model).explain("sql", dialect=dialect), table, "data") == [(None,)] * 2


def test_many_classes_give_the_same_label_and_probabilities(binarsity, database):
    dialect, run = database
    labels = ["it's", "a\\b`{0}", "z"]
    table = pa.table({"x": [0.0, 1, 2] * 3, "y": labels * 3, "row": range(9)})
    parquet.write_table(table, "rows.parquet")
    binarsity("fit", "rows.parquet", "--target", "y", "--exclude", "row", "--lambda", 0.1, "-o", "m.json")
    binarsity("predict", "m.json", "rows.parquet", "--keep", "row", "-o", "p.parquet")
    found = run(binarsity("explain", "m.json", "--dialect", dialect, "--keep", "row").out, table, "data")
    expected = [tuple(row.values()) for row in parquet.read_table("p.parquet").to_pylist()]
    assert [row[1] for row in found] == labels * 3
    assert np.array([row[2:] for row in found]) == pytest.approx(
        np.array([row[2:] for row in expected]), rel=1e-9
    )


def test_a_cox_model_gives_the_hazard_ratio_without_its_time_event_or_strata(binarsity, agree):
    rows = {
        "x": [0, 0, 1, 0, 1, 1] * 2,
        "time": range(12),
        "died": [1, 1, 1, 0] * 3,
        "ward": list("aaaaaabbbbbb"),
    }
    pd.DataFrame(rows).to_csv("a.csv", index=False)
    flags = "--target", "time", "--event", "died", "--strata", "ward", "--lambda", 0.01
    binarsity("fit", "a.csv", *flags, "-o", "m.json")
    early, late, missing = (row[1] for row in agree(None, {"x": [0.0, 1.0, None]}))
    assert early > missing == 1 > late
