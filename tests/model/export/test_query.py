import math
import sqlite3
from contextlib import closing
from datetime import date, datetime, time, timedelta

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from binarsity_cli import InputError, Model
from binarsity_cli.model.export.literals import exact, float32_range
from binarsity_cli.model.families.links import Link

pytestmark = pytest.mark.filterwarnings("ignore:.*no bin")
NAN, INF = math.nan, math.inf


def in_sqlite(sql, data, name="data"):
    """As Python's own driver stores them: floats widened, booleans as integers, dates as ISO text."""
    table = pa.table(data)
    columns = [
        [str(cell) if isinstance(cell, date | time) else cell for cell in column.to_pylist()]
        for column in table
    ]
    header = ", ".join('"' + column.replace('"', '""') + '"' for column in table.column_names)
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE {name} ({header})")
        rows = zip(*columns, strict=True)
        database.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(columns))})", rows)
        return database.execute(sql).fetchall()


def in_duckdb(sql, data, name="data"):
    with duckdb.connect(config={"threads": 1}) as database:
        database.register("source", pa.table(data))
        database.execute(f"CREATE TABLE {name} AS SELECT * FROM source")
        return database.execute(sql).fetchall()


@pytest.fixture(params=[in_sqlite, in_duckdb], ids=["sqlite", "duckdb"])
def engine(request):
    return request.param


@pytest.fixture
def agree(engine):
    def check(model, data, dialect=None):
        scored = np.array(engine(Model(model).explain("sql", dialect=dialect), data), float)[:, 0]
        np.testing.assert_allclose(scored, Model(model).predict(pa.table(data)), rtol=1e-11, atol=1e-12)
        return scored

    return check


def around(values, dtype=np.float64):
    values = np.array(values, dtype)
    return np.concatenate([np.nextafter(values, dtype(-INF)), values, np.nextafter(values, dtype(INF))])


def test_literals_evaluate_to_the_very_same_double_in_both_engines():
    with closing(sqlite3.connect(":memory:")) as sqlite, duckdb.connect() as duck:

        @given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=20))
        @example([70.799709, 5e-324, -1.7976931348623157e308, 2.0**53, 1e22, 1e23, 0.1 + 0.2, INF, -INF])
        @example((np.random.default_rng(0).integers(1, 10**9, 500) / 1e6).tolist())
        def check(values):
            for database in (sqlite, duck):
                assert list(database.execute("SELECT " + ", ".join(map(exact, values))).fetchone()) == values

        check()


@given(st.floats(width=32, allow_nan=False, allow_infinity=False))
@example(float(np.finfo(np.float32).max))
def test_the_float32_range_ends_where_rounding_changes(value):
    ends = np.array(float32_range(value))
    with np.errstate(over="ignore"):
        assert (ends.astype(np.float32) == value).all()
        assert (np.nextafter(ends, [-INF, INF]).astype(np.float32) != value).all()


@pytest.mark.parametrize("family", ["gaussian", "logistic", "poisson", "gamma", "tweedie"])
def test_values_on_and_beside_cuts_nulls_and_nans_match_predict(build, agree, family):
    cuts = [-1e300, -2.5, 0, 1e-300, 0.1 + 0.2, 0.7, 70.799709, 42500, 2.0**53 + 2, 1e23]
    values = [*around([*cuts, -999, -1.1, 77]), None, NAN, INF, -INF]
    terms = (
        build.steps("a", cuts, specials=(-999, -1.1), missing=("77",)),
        build.steps("b", cuts, has_missing=False),
    )
    agree(build.model(*terms, family=family), {"a": values, "b": values})


@pytest.mark.parametrize("stored", [np.float32, np.float64])
def test_a_float32_column_is_rounded_as_in_predict(build, agree, stored):
    cuts = [-0.1, 0, 0.7, 1.1, 70.799709, 16777217, 1e30]
    singles = np.sort(around([*cuts, 0.3], np.float32)).astype(np.float64)
    values = np.concatenate([singles, cuts, around((singles[1:] + singles[:-1]) / 2)]).astype(stored)
    agree(build.model(build.steps("x", cuts, specials=(0.3,), float32=True)), {"x": values})


def test_numbers_stored_as_integers_booleans_or_text_match_predict(build, agree):
    terms = [build.steps(name, [0.5, 3, 2.0**53 + 2], missing=("-9", "unknown")) for name in "ibt"]
    data = {
        "i": [0, 3, -9, None, 2**53 + 1, 2**53 + 3, 1, 2],
        "b": [True, False, None, True] * 2,
        "t": ["", "NA", " 3 ", "0.25", "unknown", "-9.0", "#N/A", None],
    }
    agree(build.model(*terms), data)


@pytest.mark.parametrize("has_missing", [True, False])
def test_levels_match_predict_however_they_are_stored(build, agree, has_missing):
    data = {
        "word": [" a", "a\t", "A", "", "  ", None, "n/k", "NA", "e\u0301", "new", "b c\r\n", "TRUE"],
        "integer": [1, 2, 10, -3, None, 7] * 2,
        "real": [1.0, 2.5, 10.0, NAN, None, 100.0] * 2,
        "flag": [True, False, None] * 4,
        "spelt": ["TRUE", "False", "NA", " true", "", "maybe"] * 2,
    }
    terms = [
        build.levels("word", ["a", "A", "NA", "\u00e9", "b c", "true"], has_missing, missing=("n/k",)),
        *(build.levels(name, ["1", "2", "2.5", "10", "-3"], has_missing) for name in ("integer", "real")),
        *(
            build.levels(name, ["true", "false"], has_missing, na_is_missing=True)
            for name in ("flag", "spelt")
        ),
    ]
    agree(build.model(*terms), data)


def test_truths_and_padded_codes_match_predict_in_any_spelling(build, agree):
    words = ["TRUE", "no", "1", "0", "Y", "f", "", None]
    data = {
        "boolean": [True, False, None, True] * 2,
        "word": words,
        "digit": [*words[:5], "01", "maybe", "0.0"],
        "number": words,
        "zip": ["2134", "002134", "7", "07", "007", "000", "", "0x"],
        "stored_zip": [2134.0, 7, 0, None] * 2,
    }
    terms = [
        *(build.levels(name, ["no", "yes", "NA"]) for name in ("boolean", "word")),
        build.levels("digit", ["0", "1"], has_missing=False),
        build.steps("number", [1]),
        *(build.levels(name, ["02134", "7", "07", "0", "x"], False) for name in ("zip", "stored_zip")),
    ]
    agree(build.model(*terms), data)


def test_dates_and_times_match_predict_on_and_beside_cuts(build, agree):
    day, noon, tick = date(2024, 3, 1), datetime(2024, 3, 1, 12), timedelta(microseconds=1)
    days, seconds = (day - date(1970, 1, 1)).days, (noon - datetime(1970, 1, 1)).total_seconds()
    cuts = [noon - timedelta(hours=12), noon, noon + timedelta(seconds=0.5), noon + timedelta(seconds=10)]
    moments = [cut + step * tick for cut in cuts for step in (-1, 0, 1)]
    data = {
        "day": [day + timedelta(step) for step in range(-4, 5)]
        + [date(9999, 12, 31), date(1900, 1, 1), None],
        "day_as_moment": moments,
        "moment": moments,
        "iso": [moment.isoformat() + "Z" for moment in moments],
        "clock": [moment.time() for moment in moments],
    }
    offsets = np.array([-43200, 0, 0.5, 10])
    terms = [
        build.steps("day", [-100, days, days + 3], "date", specials=(days + 1,), missing=("9999-12-31",)),
        build.steps("day_as_moment", [days, days + 0.5], "date"),
        build.steps("moment", seconds + offsets, "datetime", specials=(seconds,)),
        build.steps("iso", seconds + offsets, "datetime"),
        build.steps("clock", 43200 + offsets, "time"),
    ]
    agree(build.model(*terms), data)


def test_ramps_on_and_beside_each_knot_match_predict(build, agree):
    knots, days = [-2.5, 0.1 + 0.2, 0.7, 70.799709, 42500], [19000, 19005, 19006, 19020]
    values = [*around([*knots, -999, 0.5, 30]), None]
    dates = [str(np.datetime64(18998 + offset, "D")) for offset in range(len(values))]
    terms = (
        build.ramps("a", knots, specials=(-999,)),
        build.ramps("b", knots),
        build.ramps("day", days, "date"),
    )
    texts = [None if value is None else f"{value:.4f}" for value in values]
    agree(build.model(*terms), {"a": values, "b": texts, "day": dates})


def test_exposure_multiplies_the_mean(build, agree):
    model = build.model(build.steps("x", [1]), family="poisson", exposure="years")
    scored = agree(model, {"x": [0, 0, 0, 2], "years": [1, 0.5, 0, 3]})
    assert scored[1:3] == pytest.approx([scored[0] / 2, 0])


def test_a_row_that_cannot_be_scored_gets_null(build, engine):
    model = build.model(build.steps("day", [19000], "date"), family="poisson", exposure="years")
    data = {"day": ["2024-03-01"] * 4 + ["1/3/2024"], "years": [-1, None, NAN, INF, 1]}
    assert engine(Model(model).explain("sql"), data) == [(None,)] * 5


@pytest.mark.parametrize("family", ["logistic", "poisson"])
def test_extreme_scores_match_predict(build, agree, family):
    term = build.steps("x", [1, 2, 3, 4], has_missing=False)
    term.effects[:] = -2000, -40, 0, 40, 2000
    agree(build.model(term, family=family), {"x": np.arange(5)})


@pytest.mark.parametrize("family", ["gaussian", "logistic", "gamma"])
def test_a_model_without_terms_scores_every_row(build, agree, family):
    assert len(agree(build.model(family=family, intercept=-2.0), {"x": [1, 2, 3]})) == 3


@pytest.mark.parametrize(("engine", "dialect"), [(in_sqlite, None), (in_duckdb, "duckdb")])
def test_more_columns_than_a_flat_sum_allows_match_predict(build, agree, dialect):
    terms = [
        build.steps(f"x{n}", [0.5]) if n % 50 else build.levels(f"x{n}", ["a", "b"]) for n in range(1020)
    ]
    pools = ["a", "b", None, "new"], [0.0, 0.5, None, 1.0]
    data = {f"x{n}": build.random.permutation(pools[n % 50 > 0]).tolist() for n in range(1020)}
    agree(build.model(*terms), data, dialect)


def test_thousands_of_levels_match_predict(build, agree):
    levels = [f"{prefix}{n}" for prefix in ("é", "shop no. ") for n in range(1500)]
    agree(build.model(build.levels("x", levels)), {"x": [*levels, "é", "shop no. 1500", None, ""]})


def test_levels_packed_into_strings_match_predict(build, agree, awkward, monkeypatch):
    monkeypatch.setattr("binarsity_cli.model.export.text_cells._MOST_BRANCHES", 5)
    levels = [*awkward, "a", "b", "a|b", "|~^#", "long " * 9 + "é", "007", "12", "13"]
    cells = [*levels, "7", "12.0", "long", "", None, *"|~^#"]
    cells += [f"a{mark}{' ' * gap}{mark}a|b" for mark in "|~^#" for gap in range(14, 24)]
    model = build.model(build.levels("x", levels))
    assert "NULLIF(INSTR(" in Model(model).explain("sql")
    agree(model, {"x": cells})


def test_awkward_names_and_levels_stay_text(build, agree, awkward):
    model = build.model(*(build.levels(name, awkward) for name in awkward))
    assert len(set(agree(model, dict.fromkeys(awkward, awkward)))) == len(awkward)


@pytest.mark.parametrize(
    ("typed", "created"),
    [("order", '"order"'), ('a "b"; --', '"a ""b""; --"'), ("main.loans", "loans"), ('"a.b"', '"a.b"')],
)
def test_the_table_can_be_renamed_and_columns_kept(build, engine, typed, created):
    model = Model(build.model(build.steps("x", [1])))
    rows = engine(model.explain("sql", table=typed, keep=["id"]), {"id": ["r"], "x": [2]}, created)
    assert rows == [("r", pytest.approx(model.predict({"x": [2]})[0]))]


def test_an_absent_column_is_an_error_and_not_a_string(build, engine):
    with pytest.raises((sqlite3.OperationalError, duckdb.BinderException), match="income"):
        engine(Model(build.model(build.levels("income", ["a"]))).explain("sql"), {"x": [1]})


def test_a_nul_character_is_refused(build):
    with pytest.raises(InputError, match="NUL"):
        Model(build.model(build.levels("x", ["a\0b"]))).explain("sql")


@pytest.mark.parametrize(
    ("formula", "limit"),
    [("1 - exp(-exp(score))", INF), ("score * score", INF), ("1 / 2 * score", INF), ("2 - score", 0.5)],
)
def test_any_link_is_exported_from_its_formula(build, agree, formula, limit):
    def mean(score):
        return eval(formula, {"exp": np.exp, "score": score.clip(-limit, limit)})

    model = build.model(build.steps("x", [1, 2, 3]), build.levels("y", ["a", "b"]))
    model.family.link = Link(formula, mean, float, limit=limit)
    agree(model, {"x": [0, 1, 2, 3, None], "y": ["a", "b", None, "new", "a"]})
