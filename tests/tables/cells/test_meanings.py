"""Cells that could be taken for something else: short years, months, padded codes and money."""

import json
import sqlite3
from datetime import date
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

from binarsity_cli.tables.columns import ColumnSpec

MONTHS = pd.period_range("1998-07", periods=36, freq="M")
SPELLINGS = ["%Y-%m", "%b-%Y", "%m/%Y", "%B %Y", "%Y/%m", "%Ym%m", "%b%Y", "%Y-%b", "%b-%y", "%m-%Y"]


def column(*cells):
    return "x\n" + "".join(f'"{cell}"\n' for cell in cells)


def years(reading):
    return [date.fromordinal(date(1970, 1, 1).toordinal() + int(day)).year for day in reading.columns["x"]]


@pytest.mark.parametrize("form", ["15/06/{}", "15-Jun-{}", "15JUN{}", "June 15, {}", "15.06.{} 00:00"])
def test_two_digit_years_far_ahead_draw_a_warning_and_a_flag_sets_their_century(read, form):
    births = column(*(form.format(year) for year in ("60", "99", "05")))
    assert "--century" in read(births).warnings
    chosen = read(births, century=1930)
    assert (years(chosen), chosen.warnings) == ([1960, 1999, 2005], "")
    scored = read(births, saved=chosen.specs)
    assert (years(scored), scored.warnings) == ([1960, 1999, 2005], "")
    assert "--century" in read(births, saved=[ColumnSpec("x", "date")]).warnings


def test_near_or_whole_years_draw_no_warning(read):
    assert not read(column("15/06/99", "15/06/24", "15/06/2060", "2060-06-15")).warnings


def test_a_model_saves_its_century(binarsity):
    Path("a.csv").write_text("x,y\n" + "".join(f"15/06/{year},{int(year > 70)}\n" for year in range(40, 100)))
    binarsity("fit", "a.csv", "--target", "y", "--century", 1900, "--lambda", 0.01, "-o", "m.json")
    Path("b.csv").write_text("x\n15/06/45\n15/06/1945\n15/06/95\n")
    short, whole, late = map(float, binarsity("predict", "m.json", "b.csv").out.split()[1:])
    assert short == whole < 0.5 < late


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_months_are_ordered_however_they_are_written(read, spelling):
    reading = read(column(*MONTHS.strftime(spelling), "NA"))
    assert (reading.kinds, reading.warnings) == ({"x": "month"}, "")
    assert reading.columns["x"] == [*MONTHS.asi8, None]


def test_a_quarter_is_its_first_month(read):
    assert read(column("1970Q1", "1970-Q2", "Q3 1970", "1970q4")).columns["x"] == [0, 3, 6, 9]


@pytest.mark.parametrize(
    "cells",
    [("2009-10", "2010-11"), ("2010-11", "2011-12", "2012-13"), ("4011-05", "4012-06"), ("Jan", "Feb")],
)
def test_spans_of_years_and_codes_are_no_months(read, cells):
    reading = read(column(*cells))
    assert (reading.kinds, reading.warnings) == ({"x": "text"}, "")


@pytest.mark.parametrize(
    ("cells", "kind", "flag"),
    [
        (("2020-01", "2020-02", "unknown"), "text", "--missing unknown"),
        (("2020-01", "2020-02-15"), "date", "--missing"),
        (("Jan-10", "Feb-11"), "month", "--categorical x"),
    ],
)
def test_doubtful_months_draw_a_warning(read, cells, kind, flag):
    reading = read(column(*cells))
    assert reading.kinds == {"x": kind}
    assert flag in reading.warnings


def test_a_saved_kind_decides_between_months_days_and_levels(read):
    def scored(kind, *cells):
        return read(column(*cells), saved=[ColumnSpec("x", kind)]).columns["x"]

    assert scored("month", "1970-02-28", "1969-12-31 23:59", "1970-03") == [1, -1, 2]
    assert scored("date", "1970-02") == [31]
    assert scored("text", "2020-01", "Jan-2010") == ["2020-01", "Jan-2010"]


def test_a_missing_month_covers_its_other_spellings_but_no_day_of_a_column_of_dates(read):
    assert read(column("Jan-1970", "Feb-1970"), missing=("1970-01",)).columns["x"] == [None, 1]
    assert read(column("1970-01", "1970-01-01"), missing=("1970-01",)).columns["x"] == [None, 0]


def test_months_score_in_order_and_alike_in_sql(binarsity):
    pd.DataFrame({"x": MONTHS, "y": np.arange(36) // 9 * 1.5}).to_parquet("a.parquet")
    binarsity("fit", "a.parquet", "--target", "y", "--bins", 4, "--lambda", 0, "-o", "m.json")
    assert json.loads(Path("m.json").read_text())["terms"][0]["column"]["kind"] == "month"
    assert "1999-04 <= x < 2000-01" in binarsity("explain", "m.json").out
    cells = [cell for form in [*SPELLINGS, "%Y-%m-28"] for cell in MONTHS.strftime(form)]
    cells += ["2024-05", "4/1999", "1999-3", "1999Q2", "Q1 1999"]
    expected = [*np.tile(np.arange(36) // 9 * 1.5, len(SPELLINGS) + 1), 4.5, 1.5, 0, 1.5, 0]
    Path("b.csv").write_text(column(*cells))
    assert list(map(float, binarsity("predict", "m.json", "b.csv").out.split()[1:])) == pytest.approx(
        expected
    )
    query = binarsity("explain", "m.json", "--format", "sql").out
    for engine in (sqlite3.connect(":memory:"), duckdb.connect()):
        engine.execute("CREATE TABLE data (x TEXT)")
        engine.execute("INSERT INTO data VALUES " + ", ".join(f"('{cell}')" for cell in [*cells, "soon"]))
        assert [row[0] for row in engine.execute(query).fetchall()] == pytest.approx([*expected, None])
    engine.execute("CREATE OR REPLACE TABLE data AS FROM 'a.parquet'")
    assert [row[0] for row in engine.execute(query).fetchall()] == [None] * 36  # A Period may count quarters.


@pytest.mark.parametrize("before", [[], ["250.1"] * 3000, ["250"] * 3000, ["$250.1"] * 3000])
@pytest.mark.parametrize("code", ["042.1", "008.45", "001.100"])
def test_zero_padded_codes_with_a_dot_draw_a_warning(read, before, code):
    codes = column(*before, code, "401.9")
    assert f'"{code}"' in read(codes).warnings
    assert "--categorical x" in read(codes).warnings
    assert not read(codes, numeric=("x",)).warnings


def test_a_zero_before_the_dot_is_no_padding(read):
    assert not read(column("0.5", "0", "10.25", "0", "0e0", "0")).warnings


@pytest.mark.parametrize("form", ["${}", "£{}", "US$ {}", "{} USD", "€{}", "{} kr"])
def test_a_comma_before_three_digits_of_money_groups_thousands(read, form):
    reading = read(column(*map(form.format, ["67,349", "0", "125,301"])))
    assert reading.columns["x"] == [67349, 0, 125301]
    assert ("--decimal comma" in reading.warnings) == (form in ("€{}", "{} kr"))


def test_money_yields_to_a_decimal_comma_and_stays_ambiguous_beside_semicolons(read):
    assert read(column("$1,859", "$1,5")).columns["x"] == [1.859, 1.5]
    assert "--decimal comma" in read(column("67.349 €", "0 €")).warnings
    assert "ambiguous" in read.refusal("x;y\n1,859 €;1\n1,799 €;2\n")
