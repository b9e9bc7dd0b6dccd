"""A value that its source has typed is never interpreted again."""

import json
import re
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

import binarsity_cli
from binarsity_cli.tables.columns import ColumnSpec
from binarsity_cli.tables.convert import missing_values
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.table import memory_table

GERMAN = "x;g\n1.234,5;a\n980;b\n"


@pytest.fixture
def sheet(tmp_path):
    def save(**columns):
        book = openpyxl.Workbook()
        for row in [list(columns), *zip(*columns.values(), strict=True)]:
            book.active.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


@pytest.mark.parametrize("flags", [{}, {"decimal": ","}])
def test_a_stored_number_keeps_its_value_beside_text_with_decimal_commas(read, sheet, flags):
    saved = read(GERMAN).specs[:1]
    assert read(sheet(x=[1.234]), saved, **flags).columns["x"] == [1.234]
    assert read("@relation r\n@attribute x numeric\n@data\n1.234\n", saved, **flags).columns["x"] == [1.234]
    cells, expected = [1.234, "1.234", 0.5, "NA", "2,5"], [1.234, 1234, 0.5, None, 2.5]
    assert read(sheet(x=cells), saved, **flags).columns["x"] == expected
    assert read(sheet(x=cells), **flags).columns["x"] == expected
    frame = memory_table(pd.DataFrame({"x": cells}), ReadOptions(**flags))
    assert read.gather(frame.batches(saved), saved).columns["x"] == expected


def test_a_stored_number_says_nothing_about_the_text_of_another_column(read, sheet):
    saved = read(GERMAN).specs[:1]
    assert read(sheet(x=["1.234", "7"], other=[0.5, 1.5]), saved).columns["x"] == [1234, 7]


def test_stored_numbers_among_words_are_levels_and_are_copied(read, sheet):
    reading = read(sheet(x=[1.5, "a", "b", 2]), keep=["x"])
    assert reading.columns["x"] == reading.kept["x"] == ["1.5", "a", "b", "2"]


def test_durations_are_read_in_a_unit_that_is_named_and_saved(read, sheet):
    lengths = [timedelta(hours=100), timedelta(hours=6), -timedelta(hours=12)]
    days = pytest.approx([100 / 24, 0.25, -0.5])
    sources = [
        sheet(t=lengths),
        pa.table({"t": lengths}),
        pd.DataFrame({"t": lengths}).to_csv(index=False),
        "t\n100:00:00\n06:00:00\n-12:00:00\n",
    ]
    for source in sources:
        reading = read(source)
        assert (reading.specs, reading.columns["t"]) == ([ColumnSpec("t", "number", unit="days")], days)
        assert '"t" are read in days' in reading.notes
        assert read(source, reading.specs).columns["t"] == days
    assert read("t\n365 days\n", reading.specs).columns["t"] == [365]
    assert read("t\n30 days\n1 year\n").kinds == {"t": "text"}
    short = read(pa.table({"t": [timedelta(seconds=90)]}))
    assert (short.specs[0].unit, short.columns["t"]) == ("seconds", [90])


def test_whole_days_as_pandas_writes_them_are_durations(read):
    reading = read(pd.DataFrame({"t": pd.to_timedelta([1701, None, 1, -3], "D"), "y": 1}).to_csv(index=False))
    assert (reading.specs[0].unit, reading.columns["t"]) == ("days", [1701, None, 1, -3])
    assert read("t\n30 days\n60 days\n90 days\n1 year\n").kinds == {"t": "text"}


def test_a_duration_that_meets_a_number_of_unknown_unit_draws_a_warning(read):
    numbers = read("t\n365\n", [ColumnSpec("t", "number", unit="days")])
    assert numbers.columns["t"] == [365]
    assert "read as days" in numbers.warnings
    durations = read(pa.table({"t": [timedelta(days=1)]}), [ColumnSpec("t", "number")])
    assert durations.columns["t"] == [86_400]
    assert "read in seconds" in durations.warnings


@pytest.mark.parametrize(
    "content",
    [
        "t\n2024-01-01T00:00:00+01:00\n2024-01-31T23:30:00-05:00\n",
        "t\n1 Jan 2024 00:00 +0100\n31 Jan 2024 23:30 -0500\n",
        pa.table({"t": pd.DatetimeIndex([datetime(2024, 1, 1), datetime(2024, 1, 31, 23)], tz="Asia/Tokyo")}),
    ],
)
def test_the_month_of_a_moment_is_that_of_its_own_clock(read, content):
    spec = ColumnSpec("t", "month")
    assert [spec.show(month) for month in read(content, [spec]).columns["t"]] == ["2024-01"] * 2


@pytest.mark.parametrize("others", [[], ["V45", "E11", "V58", "E13"]])
def test_whole_numbers_that_training_spells_in_several_ways_are_as_many_levels(read, small_batches, others):
    codes = ["250"] * 100 + ["250.0", "250.00"] + others * 30
    flags = {} if others else {"categorical": ("x",)}
    assert read("x\n" + "\n".join(codes), **flags).columns["x"] == codes
    assert read(pa.table({"x": pa.array(codes).dictionary_encode()})).columns["x"] == codes
    assert read("x\n1.0\n2.0\n2.5\n", categorical=("x",)).columns["x"] == ["1", "2", "2.5"]


def test_a_missing_token_covers_every_spelling_of_its_value(read):
    dates = "x\n12/31/9999\n01/02/1900\n1900-01-02\n02/01/1900\n"
    assert read(dates, missing=("9999-12-31", "01/02/1900")).columns["x"] == [None, None, None, -25536]
    assert read("x\n0:00\n00:00:00\n1:00\n", missing=("00:00",)).columns["x"] == [None, None, 3600]
    assert read("x\n1970-01-01\n", missing=("00:00",)).columns["x"] == [0]
    durations = read("x\n999 days\n23976:00:00\n2 days\n", missing=("999 days", "-1"))
    assert (durations.columns["x"], missing_values(durations.specs[0])) == ([None, None, 2], (999,))


def test_float32_codes_are_spelt_as_their_text_is(read):
    codes = pa.table({"x": np.float32([1234567, 7654321.5, 0.1])})
    assert read(codes, categorical=("x",)).columns["x"] == ["1234567", "7654321.5", "0.1"]


GRADES = ["poor", "fair", "good", "great"]


def test_an_ordered_categorical_keeps_its_order_in_bins_models_and_reports(binarsity):
    grade = pd.Categorical([*GRADES * 30, "awful"], ["unused", "awful", *GRADES], ordered=True)
    frame = pd.DataFrame({"grade": grade, "y": [1, 4, 2, 3] * 30 + [0]})
    frame.to_parquet("a.parquet", row_group_size=50)
    header = binarsity("binarize", "a.parquet", "--exclude", "y").out.splitlines()[0]
    assert header.split(",") == [f"grade={level}" for level in ["awful", *GRADES]]
    binarsity("fit", "a.parquet", "--target", "y", "-o", "m.json")
    assert json.loads(Path("m.json").read_text())["terms"][0]["order"] == ["unused", "awful", *GRADES]
    binarsity("fit", "a.parquet", "--target", "y", "--order", "grade=", "-o", "unordered.json")
    assert not re.search("awful|unused", Path("unordered.json").read_text())
    frame.to_csv("a.csv", index=False)
    binarsity("fit", "a.csv", "--target", "y", "--bins-from", "m.json", "-o", "refit.json")
    reports = [
        binarsity("explain", "m.json").out,
        binarsity("explain", "refit.json").out,
        binarsity("explain", "m.json", "--format", "html").out,
        binarsity("evaluate", "m.json", "a.csv", "--by", "grade", "--json").out,
        binarsity_cli.fit(frame, "y").explain(),
    ]
    for report in reports:
        assert sorted(GRADES, key=report.index) == GRADES


def test_bands_made_by_pandas_keep_their_order():
    bands = pd.cut([1, 7, 20, 200], [0, 5, 10, 100, 1000])
    (spec,) = memory_table(pd.DataFrame({"x": bands})).specs(["x"])
    assert spec.order == ("(0, 5]", "(5, 10]", "(10, 100]", "(100, 1000]")


@pytest.mark.parametrize(("second", "order"), [("bca", "dbca"), ("ab", "")])
def test_the_parts_of_a_table_may_each_declare_some_of_the_order(read, tmp_path, second, order):
    for part, levels in enumerate(["dba", second]):
        column = pd.Categorical(list(levels), list(levels), ordered=True)
        pd.DataFrame({"x": column}).to_parquet(tmp_path / f"{part}.parquet")
    reading = read(tmp_path)
    assert (reading.specs[0].order, "contrary" in reading.warnings) == (tuple(order), not order)


def test_a_flag_that_the_format_cannot_heed_is_named_in_a_warning(read, sheet):
    given = {"delimiter": ",", "encoding": "utf-8", "header": False, "skip_lines": 0, "sheet": "Sheet"}

    def flags(warnings):
        return [line.split()[0] for line in warnings.splitlines() if "has no effect" in line]

    everything = ["--delimiter", "--encoding", "--no-header", "--skip-lines", "--sheet"]
    assert flags(read("1\n2\n", **given).warnings) == ["--sheet"]
    assert flags(read(sheet(x=[1]), **given).warnings) == ["--delimiter", "--encoding"]
    assert flags(read(pa.table({"x": [1]}), **given).warnings) == everything
    warnings = []
    memory_table({"x": [1]}, ReadOptions(**given), warn=warnings.append)
    assert flags("\n".join(warnings)) == everything


def test_a_warning_about_a_frame_names_the_argument_and_points_at_the_caller():
    with pytest.warns(UserWarning, match="`sheet` has no effect") as caught:
        binarsity_cli.fit({"x": [1, 2, 5, 3], "y": [1, 0, 9, 2]}, "y", strength=1.0, sheet="a")
    assert {warning.filename for warning in caught} == {__file__}
