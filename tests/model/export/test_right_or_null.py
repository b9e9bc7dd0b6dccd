"""A query gives what `predict` gives for the row alone, or NULL; and NULL where `predict` refuses the row."""

import csv
import os
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from binarsity_cli import InputError, Model
from binarsity_cli.tables.columns import ColumnSpec
from tests import databases
from tests.model.export.test_query import NAN, around, in_duckdb, in_sqlite

pytestmark = [pytest.mark.xdist_group("dialects"), pytest.mark.filterwarnings("ignore::UserWarning")]
NAMED = os.environ.get("DIALECTS", "sqlite,duckdb").split(",")
ENGINES = [(name, name) for name in NAMED] + [(name, None) for name in NAMED if name in ("sqlite", "duckdb")]
MARCH = datetime(2024, 3, 1, tzinfo=UTC)


class Engine:
    def __init__(self, name, dialect, run):
        self.name, self.dialect, self.run = name, dialect, run

    def scores(self, model, data):
        table = pa.table(data)
        table = table.append_column("row", pa.array(range(len(table))))
        sql = Model(model).explain("sql", dialect=self.dialect, keep=["row"])
        return [row[1] for row in sorted(self.run(sql, table, "data"))]

    def check(self, model, right=(), doubtful=(), kind=None):
        """The cells of a column x. Those that are `doubtful` may also give NULL."""
        cells = pa.array([*right, *doubtful], kind)
        wrong = []
        for row, found in enumerate(self.scores(model, {"x": cells})):
            try:
                expected = pytest.approx(Model(model).predict(pa.table({"x": cells[row : row + 1]}))[0])
            except InputError:
                expected = None
            if (found is None and row < len(right)) or (found is not None and found != expected):
                wrong.append((cells[row].as_py(), found, expected))
        assert not wrong


@pytest.fixture(scope="module", params=ENGINES, ids=lambda pair: f"{pair[0]} as {pair[1] or 'any'}")
def engine(request):
    name, dialect = request.param
    with getattr(databases, name)() as run:
        yield Engine(name, dialect, run)


@pytest.fixture
def portable(engine):
    if engine.dialect:
        pytest.skip("a dialect expects numbers to be stored as such")
    return engine


@pytest.fixture
def reads_text(engine):
    if engine.dialect not in (None, "sqlite"):
        pytest.skip("the engine has types for dates")
    return engine


def mutations(cells, alphabet, count=150):
    """Each is one of the cells with a character added, changed or lost."""
    random = np.random.default_rng(0)
    for cell in random.choice(cells, count).tolist():
        start = random.integers(len(cell) + 1)
        yield cell[:start] + random.choice([*alphabet, ""]) + cell[start + random.integers(2) :]


@pytest.mark.parametrize("run", [in_sqlite, in_duckdb])
def test_the_default_query_scores_the_amounts_and_percentages_of_its_training_file(binarsity, run):
    random = np.random.default_rng(0)
    amounts, rates = random.integers(100, 20_000, 300), random.integers(1, 20, 300)
    data = {"amount": [f"${amount:,}" for amount in amounts], "rate": [f"{rate}%" for rate in rates]}
    truth = 2.0 * (amounts >= 8000) + (rates >= 7)
    with open("a.csv", "w", newline="") as file:
        csv.writer(file).writerows([[*data, "y"], *zip(*data.values(), truth, strict=True)])
    cuts = "--cuts", "amount=8000", "--cuts", "rate=0.07"
    binarsity("fit", "a.csv", "--target", "y", *cuts, "--lambda", 0, "-o", "m.json")
    rows = run(binarsity("explain", "m.json", "--format", "sql").out, data)
    assert [row[0] for row in rows] == pytest.approx(truth, abs=1e-6)


CUTS = [-1200, -5, 0, 0.04, 0.123, 1, 1.234, 1.5, 4, 70.799709, 1234, 7655, 1234567.5]


@pytest.mark.parametrize("percent", ["fraction", "points"])
def test_numbers_written_with_a_decimal_dot(build, portable, percent):
    model = build.model(build.steps("x", CUTS, thousands=True, percent=percent, missing=("-9", "n/k")))
    right = ["$7,655", "7,654", "4%", "12.3 %", "-$5", "$-1,200.00", "1,234,567.5", "7655 €", "1.234", ".5"]
    right += ["70.799709", "70.79970899999999", "+4.", "1E3", "1.5e-1", "-inf", "-9.0", "n/k", "None", None]
    doubtful = ["12k", "1,5", "(5)", "USD 5", "1 234", "0x10", "%", "_", "na|nan", "1_0", "5-", "$", "1e999"]
    portable.check(model, right, ["(1,200)", "USD 1,200", "12,34,567", "n.a."])
    portable.check(model, doubtful=[*right, *doubtful, *mutations(right[:16], "0159.,-+e%$ x")])


@pytest.mark.parametrize("thousands", [True, False])
def test_numbers_written_with_a_decimal_comma(build, portable, thousands):
    model = build.model(build.steps("x", CUTS, decimal=",", thousands=thousands))
    right, grouped = ["1,5", "1,234", "4 %", "-5,0 €"], ["1.234", "1.234.567,5", "7.655,00"]
    portable.check(model, right + grouped * thousands, grouped)
    portable.check(model, ["1.5", "1,5"], [*grouped, *mutations(right + grouped, "019.,-e%")])
    portable.check(model, [1.234, 1234.0, 1.5, None])
    portable.check(model, [Decimal("1.23"), Decimal("1.50")], kind=pa.decimal128(12, 2))


@pytest.mark.parametrize(
    ("decimal", "unclear", "telling"),
    [
        (",", "1.234", ["0.5", "1234.567", "0.123", "(1,234.5)", "1,234,567", "USD 7.50", "1 234.567"]),
        (",", "1,234", ["0.5"]),
        (".", "1.234", ["0,5", "1.234,5", "1.234.567", ",123"]),
        (".", "1,234 €", ["12,50 €"]),
    ],
)
def test_an_ambiguous_number_is_null_where_its_column_shows_the_other_mark(
    build, portable, decimal, unclear, telling
):
    model = build.model(build.steps("x", CUTS, decimal=decimal, thousands=True))
    alone, seven = Model(model).predict({"x": [unclear, "7"]})
    assert portable.scores(model, {"x": [unclear, "7"]}) == pytest.approx([alone, seven])
    for cell in telling:
        assert Model(model).predict({"x": [unclear, cell]})[0] != alone
        assert portable.scores(model, {"x": [unclear, "7", cell]})[:2] == [None, pytest.approx(seven)]


def test_missing_tokens_match_by_value(build, engine):
    dates = build.steps("x", [19_000], "date", missing=("01/02/1900",), date_order="mdy")
    engine.check(build.model(dates), [date(1900, 1, 2), date(1900, 2, 1)])
    assert engine.scores(build.model(dates), {"x": [date(1900, 1, 2)]}) == pytest.approx(
        [dates.effects[-1] + 0.25]
    )
    months = build.model(build.steps("x", [600], "month", missing=("9999-12-31",)))
    engine.check(months, [date(9999, 12, 31)])
    engine.check(months, doubtful=[datetime(9999, 12, 31), datetime(9999, 12, 30)])
    if engine.dialect is None:
        engine.check(build.model(dates), ["1900-01-02", "1900-01-02 00:00:00", "01/02/1900"])
        engine.check(build.model(build.steps("x", [0], thousands=True, missing=("-9999",))), ["-9,999", "$5"])


def test_text_where_a_dialect_expects_a_number_gives_null_or_an_error(build, engine):
    term = build.steps("x", CUTS, has_missing=False)
    term.effects[0] = 400  # So the score is clipped, by functions that skip a NULL.
    try:
        engine.check(build.model(term, family="poisson"), doubtful=["$7,655", "4%", "soon"])
    except Exception as error:
        assert engine.dialect in ("duckdb", "postgres", "spark") and not isinstance(error, AssertionError)
    engine.check(build.model(build.steps("x", [1])), ["yes", "OFF", "1", ""], ["maybe", "2x", "5%"])


def test_a_four_byte_float_on_a_cut_is_on_it(build, engine):
    if engine.name == "sqlite":
        pytest.skip("it has no such type")
    cuts = [-1.1, 0.1, 0.50000001, 0.7, 31.2, 70.799709, 1234.56789, 16777217, 1e30]
    model = build.model(build.steps("x", cuts, specials=(0.3,), missing=("-99.9",)))
    engine.check(model, around([*cuts, 0.3, -99.9], np.float32).tolist(), kind=pa.float32())
    engine.check(model, [*around([*cuts, 0.3]), 0.5, *np.float32([*cuts, 0.3]).tolist()])


def test_an_offset_is_rounded_and_clipped_as_in_predict(build, engine):
    model = build.model(build.steps("z", [2]), family="poisson")
    model = replace(model, offset=ColumnSpec("x", "number", float32=True))
    data = {"x": [0.1, 20.7, -3.3, 5000.0, -5000.0], "z": [1] * 5}
    assert engine.scores(model, data) == pytest.approx(Model(model).predict(data), rel=1e-12)


@pytest.mark.parametrize(("kind", "unit"), [("datetime", 1), ("date", 86_400)])
def test_iso_text_in_any_zone(build, reads_text, kind, unit):
    offsets = np.array([-1e9, -86_400, -3600, 0, 0.5, 1800, 32_400, 86_400, 1e9])
    model = build.model(build.steps("x", (MARCH.timestamp() + offsets) / unit, kind, missing=("9999-12-31",)))
    right = ["2024-03-01T08:59:59+09:00", "2024-03-01T09:00:00+09:00", "2024-02-29 19:00-05", "2024-03-01"]
    right += ["2024-03-01 05:30:00.5+0530", "2024-03-01T00:00:00.499999999Z", "2024-03-01 00:30 UTC"]
    right += ["9999-12-31", "1900-03-01", "2000-02-29", "NA", None]
    doubtful = ["2024-02-30", "2023-02-29", "2024-13-01", "2024-03-01 01:00 PM", "2024-03-01 soon", "1/3/24"]
    reads_text.check(model, right, [*doubtful, *mutations(right[:10], "0139:-+.TZ ")])


def test_every_day_of_many_years_is_counted_rightly(build, reads_text):
    days = np.arange(-30_000, 50_000, 397)
    model = build.model(build.steps("x", np.sort([*days, *(days + 1)]), "date"))
    cells = [str(date(1970, 1, 1) + timedelta(int(day))) for day in days]
    assert reads_text.scores(model, {"x": cells}) == pytest.approx(model.terms[0].effects[1:-2:2] + 0.25)


def test_times_as_text(build, reads_text):
    model = build.model(build.steps("x", [3600, 5400, 5400.5, 34_200, 48_600], "time"))
    right = ["01:30", "9:30", "13:30:00", "01:30:00.5"]
    reads_text.check(model, right, ["01:30 PM", "01:30+02:00", "25:00", *mutations(right, "0169:. p", 60)])


def test_months_as_text(build, engine):
    model = build.model(build.steps("x", 54 * 12 + np.arange(-300, 12), "month"))
    right = ["2024-03", "2024-03-31", "2024-03-01T00:00:00+09:00", "2024-02-29 23:00:00-05:00", "", None]
    spelt = ["Mar-2024", "March 2024", "2024Q2", "3/2024", "2024m3", "Mar-24", "Sept. 2023"]
    doubtful = ["marathon 2024", "2024-13", "2024-03x", "abcd-03", "202403", "650", "3 2024", "2024 3"]
    doubtful += mutations(["2024-03", *spelt], "0123-/ mq")
    engine.check(model, right + spelt * (engine.dialect in (None, "sqlite")), [*spelt, *doubtful])


@pytest.mark.parametrize("kind", ["month", "date", "datetime"])
def test_stored_moments_do_not_depend_on_the_session(build, engine, kind):
    spec = ColumnSpec("x", kind)
    model = build.model(build.steps("x", spec.from_seconds(np.array([MARCH.timestamp()])), kind))
    moments = [MARCH + timedelta(hours=hours) for hours in (-10, -1, 0, 1, 10)]
    if kind != "month":
        engine.check(model, [*moments, None], kind=databases.ZONED)
    engine.check(model, [moment.replace(tzinfo=None) for moment in moments])
    engine.check(model, [date(2024, 2, 29), date(2024, 3, 1), None])


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Etc/GMT+12"])
def test_an_instant_whose_bin_depends_on_its_forgotten_zone_is_null(build, engine, zone):
    if engine.name == "sqlite":
        pytest.skip("there it is text, whose own clock decides the month")
    model = build.model(build.steps("x", [54 * 12 + 2], "month", missing=("2023-12",)))
    april, january = MARCH.replace(month=4), MARCH.replace(month=1)
    near = [start + timedelta(hours=hours) for start in (MARCH, january) for hours in (-14, -1, 0, 11)]
    far = [april, MARCH - timedelta(days=3), MARCH + timedelta(days=3), january - timedelta(days=9)]
    expected = Model(model).predict({"x": pa.array(far, pa.timestamp("us", zone))})
    scores = engine.scores(model, {"x": pa.array(near + far, databases.ZONED)})
    assert scores == [None] * len(near) + [pytest.approx(score) for score in expected]


def test_a_column_of_another_type_is_no_date(build, engine):
    model = build.model(build.steps("x", [19_000], "date"))
    for cells in ([time(12)], [20240301], ["01/03/2024 soon"]):
        try:
            engine.check(model, doubtful=cells)
        except Exception as error:
            assert engine.dialect in ("duckdb", "postgres", "spark") and not isinstance(error, AssertionError)


def test_levels_in_any_spelling(build, engine):
    levels = ["7", "-3", "0", "2.5", "100000", "true", "a", "A", "Việt", "Å", "b\nc", "x"]
    model = build.model(build.levels("x", levels, missing=("-9",)))
    right = [
        "7.000",
        "7,00",
        "007.0",
        "-3.0",
        "-9.00",
        "2.50",
        "1e+05",
        "tRuE",
        "\u2003a\x0c",
        "A\x85",
        "nan",
    ]
    right += ["Vie\u0323\u0302t", "b\r\nc", "7.", "7,000", "x.0", "0.0", "-0", "é", "a\u200b"]
    doubtful = ["Viê\u0323t", "Vi\u1eb9\u0302t", "\u212b", "b\rc", *mutations(right[:7], "07.,-e+ ", 80)]
    engine.check(model, right, doubtful)


def test_levels_stored_as_numbers(build, engine):
    levels = ["7", "0", "2.5", "0.3", "12345678", "1234567890123456", "1e-05", "123456.5", "123456"]
    model = build.model(build.levels("x", levels))
    engine.check(model, [7.0, 2.5, 0.3, 70.0, NAN], [0.1 + 0.2, 12345678.0, 1234567890123456.0, 1e-5, -0.0])
    engine.check(model, [7.0, 2.5], [123456.5], pa.float32())
    engine.check(model, [Decimal("7.00"), Decimal("2.50"), Decimal("0.00")], kind=pa.decimal128(12, 2))
    for level in ("1234567", "1.234567e+06"):
        term = build.levels("x", [level, "7"])
        assert Model(build.model(term)).predict({"x": np.float32([1234567])}) == term.effects[1] + 0.25
        engine.check(build.model(term), [1234567])
        engine.check(build.model(term), ["1234567", "1.234567e+06"])
        engine.check(build.model(term), doubtful=[1234567.0], kind=pa.float32())
    engine.check(build.model(build.levels("x", ["a", "b"])), [NAN, None])


def test_a_float_that_two_levels_spell_gets_null(build, engine):
    model = build.model(build.levels("x", ["1.1", "1.10", "2.5"]))
    assert engine.scores(model, {"x": [1.1]}) == [None]
    engine.check(model, [2.5, 3.5])
    engine.check(model, ["1.1", "1.10"])


def test_null_is_the_level_na_where_training_had_no_empty_cell(build, engine):
    x = build.levels("x", ["NA", "a", "7"], has_missing=False, missing=("-",))
    engine.check(build.model(x), [None, "", "-", "NA", "a", "new"])
    engine.check(build.model(x), [NAN, 7.0])
    z = build.steps("z", [2])
    model = build.model(x, z, build.rules([x, z], [{"levels": ("NA",)}, {"lower": 2}]))
    data = pa.table({"x": [None, "NA", "a"], "z": [3, 3, 3]})
    assert engine.scores(model, data) == pytest.approx(Model(model).predict(data))


def test_levels_stored_as_dates(build, engine):
    model = build.model(build.levels("x", ["2024-03-01", "2024-03-01 12:30:00"]))
    engine.check(model, [date(2024, 3, 1), date(2024, 1, 3)])
    engine.check(model, [datetime(2024, 3, 1), datetime(2024, 3, 1, 12, 30)])
    if engine.name != "sqlite":
        engine.check(model, doubtful=[MARCH], kind=databases.ZONED)


def test_whole_numbers_that_training_kept_apart_stay_apart(build, engine):
    model = build.model(build.levels("x", ["250", "250.0", "250.00", "7"], exact=True))
    engine.check(model, ["250", "250.0", "250.00", "250.000", "7.0", "007"])
    engine.check(model, [250.0, 7.0])
    engine.check(model, [Decimal("250.00")], kind=pa.decimal128(12, 2))


def test_codes_and_their_labels_both_match(build, engine):
    labels = (("1", "low"), ("2", "high"), ("3", "1"), ("4", "rare"), ("9", "refused"))
    levels = build.levels("x", ["low", "high", "1", "5"], labels=labels, missing=("9", "refused"))
    engine.check(build.model(levels), ["low", "2", "2.0", "1", "3", "4", "5", "02", "9", "refused", "new"])
    engine.check(build.model(levels), [1, 2, 3, 4, 5, 9, None])
    engine.check(build.model(levels), [1.0, 2.0, 3.0])
    for cuts in ([2, 3], [1]):
        ordered = build.model(build.steps("x", cuts, labels=labels, ordinal=True, missing=("9", "refused")))
        engine.check(ordered, [0, 1, 2, 3, 9])
        if engine.dialect is None:
            engine.check(ordered, ["low", "high", "1", "2", "refused"], ["other"])
        elif engine.dialect in ("sqlite", "mysql") or cuts == [1]:
            engine.check(ordered, doubtful=["low", "high", "1", "other"])


@pytest.mark.parametrize(("unit", "hour"), [("days", 1 / 24), ("seconds", 3600)])
def test_durations_are_read_from_intervals_alone(build, engine, unit, hour):
    model = build.model(build.steps("x", [hour, 48 * hour], unit=unit, missing=("999 days 00:00:00",)))
    if engine.dialect not in ("duckdb", "postgres"):
        with pytest.raises(InputError, match=f"Train on a number of {unit}"):
            engine.scores(model, {"x": [1]})
        return
    engine.check(model, [*(timedelta(hours=hours) for hours in (-5, 0.9, 1, 47, 48, 999 * 24)), None])
    with pytest.raises(Exception, match=r"(?i)epoch_us|extract"):
        engine.scores(model, {"x": [3600 * 10**9]})


def test_a_row_in_doubt_gets_no_label_points_or_reasons(binarsity, engine):
    table = pa.table({"x": ["2024-01", "2024-02", "2024-03"] * 4, "y": list("abc") * 4, "z": [0, 1, 1] * 4})
    with open("a.csv", "w", newline="") as file:
        csv.writer(file).writerows([table.column_names, *(row.values() for row in table.to_pylist())])
    dialect = ("--dialect", engine.dialect) if engine.dialect else ("--format", "sql")
    for fit, flags in [
        (("--target", "y", "--exclude", "z"), ()),
        (("--target", "z", "--exclude", "y", "--positive", 1), ("--points", 600, "--reasons", 1)),
    ]:
        binarsity("fit", "a.csv", *fit, "--lambda", 0.01, "-o", "m.json")
        sql = binarsity("explain", "m.json", *dialect, *flags).out
        unreadable, read = engine.run(sql, pa.table({"x": ["soon", "2024-03"]}), "data")
        assert set(unreadable) == {None} and None not in read


@pytest.mark.parametrize("labels", [["a", "A", "b"], ["é" * 40 + end for end in "123"]], ids=["case", "long"])
def test_labels_that_an_engine_confuses_get_columns_of_their_own(binarsity, engine, labels):
    with open("a.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("x", "y"), *list(enumerate(labels)) * 3])
    binarsity("fit", "a.csv", "--target", "y", "--lambda", 0.1, "-o", "m.json")
    dialect = ("--dialect", engine.dialect) if engine.dialect else ("--format", "sql")
    sql = binarsity("explain", "m.json", *dialect).out
    found = engine.run(f"SELECT * FROM ({sql}) AS outer_query", pa.table({"x": [0, 1, 2]}), "data")
    assert [row[0] for row in found] == labels
    assert [sorted(labels)[np.argmax(row[1:])] for row in found] == labels


def test_columns_that_an_engine_confuses_are_refused(build):
    for dialect, names in (("postgres", ["x" * 63 + "a", "x" * 63 + "b"]), ("sqlite", ["age", "AGE"])):
        with pytest.raises(InputError, match="cannot tell apart"):
            Model(build.model(*(build.steps(name, [2]) for name in names))).explain("sql", dialect=dialect)


def test_a_column_that_is_read_is_kept_as_it_was_stored(build, engine):
    model = Model(build.model(build.levels("x", ["7", "a"]), build.steps("kept_1", [2])))
    sql = model.explain("sql", dialect=engine.dialect, keep=["x", "kept_1"])
    assert engine.run(sql, pa.table({"x": [" 7.0"], "kept_1": [3]}), "data")[0][:2] == (" 7.0", 3)


@pytest.mark.parametrize(
    ("levels", "has_missing"), [(["a", "NA"], False), (["a"], True), (["a", "NA"], True)]
)
def test_na_and_a_null_match_as_in_predict(build, engine, levels, has_missing):
    engine.check(build.model(build.levels("x", levels, has_missing)), ["a", "NA", None, ""])
