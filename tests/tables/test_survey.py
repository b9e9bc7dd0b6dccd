"""Kinds and formats decided from all rows."""

import math
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from binarsity_cli.tables.cells.scan import read_cell, scan
from binarsity_cli.tables.cells.traits import Conventions


def column(*cells, delimiter=","):
    return f"x{delimiter}row\n" + "".join(f'"{cell}"{delimiter}{row}\n' for row, cell in enumerate(cells))


def seconds(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "2,000", "7"], [1234.5, 2000, 7]),
        (["1.234,5", "2.000", "7"], [1234.5, 2000, 7]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1234,567", "1,234"], [1234.567, 1.234]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1 234,5", "1\u00a0000", "1\u202f000"], [1234.5, 1000, 1000]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["$1,200.50", "-$3", "$-4", "($5.5)", "$(6)", " $ 7 "], [1200.5, -3, -4, -5.5, -6, 7]),
        (["12,5 €", "3 €"], [12.5, 3]),
        (["12.3%", "5 %", "-0.7%"], [0.123, 0.05, -0.007]),
        (["\u22125", "6-", "+7", ".5", "5.", "\uff11\uff12"], [-5, -6, 7, 0.5, 5, 12]),
        (["1,5E+03", "2e-2"], [1500, 0.02]),
        (
            ["inf", "-Infinity", "1e999", "1.7976931348623157e308"],
            [math.inf, -math.inf, math.inf, 1.7976931348623157e308],
        ),
        (["9007199254740993", "-0", "+1", "1" + "0" * 30], [2**53, 0, 1, 1e30]),
        (["01.5", "02", "0"], [1.5, 2, 0]),
        (
            ["1", "", "NA", "N/A", "NaN", "null", "?", ".", "#N/A", "#DIV/0!", "None", " na "],
            [1] + [None] * 11,
        ),
        (["#NV", "1,5", "#WERT!", "#¡VALOR!"], [None, 1.5, None, None]),
        ([" $-   ", " $   1,200.50 ", " $  (3.00)"], [0, 1200.5, -3]),
        ([" -   € ", "2,50 €"], [0, 2.5]),
        (["NA", "1,5", "."], [None, 1.5, None]),
    ],
)
def test_numbers_are_read_as_people_write_them(read, cells, expected):
    assert read(column(*cells)).columns["x"] == expected


@settings(max_examples=200)
@given(
    st.lists(
        st.from_regex(r"-?[01]{0,4}([.,][05]{0,4})?(e1)?|NA|\?| 1 ", fullmatch=True), min_size=1, max_size=4
    )
)
def test_the_quick_reading_of_a_block_agrees_with_that_of_each_cell(cells):
    scanned = scan(pa.array([cell or None for cell in cells], pa.string()), Conventions())
    singly = [read_cell(cell, Conventions()) for cell in cells]
    marks = {trait for cell in singly for trait in cell.traits} & {".", ","}
    assert marks == scanned.examples.keys() & {".", ","}
    for mark in marks or ".,":
        expected = [cell.second if mark == "," else cell.first for cell in singly]
        assert scanned.values(second=mark == ",").tolist() == pytest.approx(
            expected, rel=0, abs=0, nan_ok=True
        )


@settings(max_examples=100)
@given(
    values=st.lists(
        st.decimals(-(10**13), 10**13, places=3) | st.integers(-2000, 2000), min_size=1, max_size=5
    ),
    form=st.sampled_from(["${:,.2f}", "{:,.0f}", "{:,.3f} €", "{:.1f}%", "({:,})", "${:.2e}", "0{:.0f}"]),
    swapped=st.booleans(),
    other=st.sampled_from(["", "#DIV/0!", "$0.00", "inf", "12k", "2024-01-31"]),
)
def test_reading_many_formatted_numbers_by_shape_agrees_with_reading_each(values, form, swapped, other):
    marks = str.maketrans(".,", ",." if swapped else ".,")
    cells = [form.format(value).translate(marks) for value in values] * 30 + [other]
    few, many = (scan(pa.array([cell or None for cell in cells * n]), Conventions()) for n in (1, 70))
    assert few.examples == many.examples
    for second in (False, True):
        np.testing.assert_array_equal(many.values(second), np.tile(few.values(second), 70))


def test_an_ambiguous_mark_is_refused_with_the_flag_that_settles_it(read):
    content = column("5", "1,234", "12,500")
    assert 'line 3, column "x": "1,234" is ambiguous' in read.refusal(content)
    assert "--decimal" in read.refusal(column("1.234", "980", delimiter=";"))
    assert read(content, decimal=".").columns["x"] == [5, 1234, 12500]
    assert read(content, decimal=",").columns["x"] == [5, 1.234, 12.5]


def test_another_column_settles_an_ambiguous_mark_even_late(read, small_batches):
    assert read("x;y\n" + "1,234;1\n" * 300 + "2;0,5\n").columns["x"][0] == 1.234
    assert read("x;y\n" + "1,234;1\n" * 300 + "2;0.5\n").columns["x"][0] == 1234
    assert read("x;y\n" + "1.234;1\n" * 300 + "2;0,5\n").columns["x"][0] == 1234


def test_a_column_with_both_decimal_marks_is_refused(read):
    assert 'line 3, column "x": "2,5" has a decimal comma' in read.refusal(column("1.5", "2,5"))
    assert "--decimal contradicts" in read.refusal(column("1.5"), decimal=",")


def test_percent_points_and_mixed_units(read):
    assert read(column("12%"), percent="points").columns["x"] == [12]
    assert "mixes units" in read(column("12%", "12")).warnings
    assert "mixes units" in read(column("$1", "€1")).warnings
    assert not read(column("$1", "0")).warnings


def test_the_kind_comes_from_all_rows(read, small_batches):
    assert read(column(*range(400), 0.5)).columns["x"] == [*range(400), 0.5]
    assert read(column(*[""] * 400, "late")).columns["x"] == [None] * 400 + ["late"]
    assert read(column(*range(400), "007")).columns["x"] == [*map(str, range(400)), "007"]
    words = [f"w{n}" for n in range(300)]
    assert read(column(*["1.50"] * 200, *words)).columns["x"] == ["1.50"] * 200 + words


def test_a_stray_is_an_error_with_its_line_and_both_remedies_work(read, small_batches):
    content = column(*range(400), "12k", 5)
    assert read.refusal(content).endswith(
        'line 402, column "x": "12k" is not a number.\n'
        "Fix the value, or pass --missing 12k or --categorical x."
    )
    assert read(content, missing=("12k",)).columns["x"][-2:] == [None, 5]
    assert read(content, categorical=("X",)).columns["x"][-2:] == ["12k", "5"]


def test_every_column_with_a_stray_is_named_in_one_message(read):
    message = read.refusal("a,b,c\n1,2,3\n4,5,6\n12k,7,8\n9,1,low\n")
    assert 'line 4, column "a": "12k" is not a number' in message
    assert '"low" in "c"' in message
    assert "--missing 12k,low or --categorical a,c" in message


@pytest.mark.parametrize("form", ["PC {}", "A/5 {}", "C{}", "{}A"])
def test_numbers_among_many_codes_are_text(read, form):
    tickets = [form.format(number) if number % 4 == 0 else str(number) for number in range(1000, 1040)]
    assert read(column(*tickets)).columns["x"] == tickets


@pytest.mark.parametrize("form", ["{}K", "over {}", "{} kg", "<{}"])
def test_numbers_among_many_amounts_with_words_are_still_refused(read, form):
    amounts = [form.format(number) if number % 4 == 0 else str(number) for number in range(100, 140)]
    assert "is not a number" in read.refusal(column(*amounts))


def test_the_exponent_of_fortran_is_read_but_a_code_is_not(read):
    assert read(column("5.118216D-01", "-1.5d+03", "2.D2")).columns["x"] == [0.5118216, -1500, 200]
    assert read(column(*["1.25D+01", "$2"] * 1500)).columns["x"][:2] == [12.5, 2]
    assert read(column("5D10", "1D2")).kinds["x"] == "text"


def test_a_stray_with_a_comma_is_not_offered_as_a_missing_token(read):
    assert read.refusal(column(1, 2, "a,b")).endswith("Fix the value, or pass --categorical x.")


@pytest.mark.parametrize("cells", [("1", "12k"), ("1", "2", "007", "12k")])
def test_a_column_of_text_that_is_half_numbers_draws_a_note(read, cells):
    assert "read as text" in read(column(*cells)).notes


def test_hexadecimal_is_not_a_number(read):
    assert '"0x10" is not a number' in read.refusal(column(*range(20), "0x10"))


def test_many_numbers_beside_one_common_word_are_not_text(read):
    assert '"unknown" is not a number' in read.refusal(column(*["unknown"] * 100, *range(30)))


def test_a_few_numbers_with_a_top_band_are_levels(read):
    reading = read(column(*["0", "1", "2", "3+"] * 10))
    assert reading.kinds["x"] == "text"
    assert '"3+"' in reading.notes


def test_thousands_of_identifiers_are_text(read):
    cells = [f"id{n}" for n in range(3000)] + ["12"]
    assert read(column(*cells)).columns["x"] == cells


def test_a_missing_number_matches_by_value(read):
    assert read(column("-999", "-999.0", "2"), missing=("-999",)).columns["x"] == [None, None, 2]
    assert read(pa.table({"x": [-999, 2]}), missing=("-999",)).columns["x"] == [None, 2]


def test_na_is_a_level_except_in_the_target_and_among_booleans(read):
    content = column("NA", "None", "NO", "")
    assert read(content).columns["x"] == ["NA", "None", "NO", None]
    assert read(content, target="x").columns["x"] == [None, "None", "NO", None]
    assert read(content, missing=("NA",)).columns["x"] == [None, "None", "NO", None]
    assert read(column("TRUE", "NA", "False")).columns["x"] == ["true", None, "false"]


def test_codes_with_leading_zeros_stay_text_unless_declared_numbers(read):
    assert read(column("00123", "45")).columns["x"] == ["00123", "45"]
    assert read(column("00123", "45"), numeric=("x",)).columns["x"] == [123, 45]
    assert "both name" in read.refusal(column("1"), numeric=("x",), categorical=("x",))


def test_levels_that_differ_only_in_case_are_pointed_out(read):
    assert '"Own" and "own"' in read(column("own", "Own", "rent")).notes


@pytest.mark.parametrize(
    "cell",
    [
        *["2024-01-31", "2024/1/31", "31/01/2024", "1/31/2024", "31.01.2024", "31.01.24", "31-01-2024"],
        *["31JAN2024", "31jan24", "31JAN2024:00:00:00"],
        *["31 Jan 2024", "31-JAN-24", "January 31, 2024", "Wed, 31st January 2024", "2024-01-31 00:00:00"],
    ],
)
def test_dates_are_days_since_1970(read, cell):
    reading = read(column(cell, "NA"))
    assert reading.kinds["x"] == "date"
    assert reading.columns["x"] == [seconds(2024, 1, 31) / 86_400, None]


@pytest.mark.parametrize("other", ["", "NA"])
@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31 13:05:00.25",
        "2024-01-31T13:05:00.25Z",
        "2024-01-31T15:05:00.250+02:00",
        "1/31/2024 1:05:00.25 PM",
    ],
)
def test_datetimes_are_seconds_in_utc(read, cell, other):
    reading = read(column(cell, other))
    assert reading.kinds["x"] == "datetime"
    assert reading.columns["x"] == [seconds(2024, 1, 31, 13, 5) + 0.25, None]


def test_times_are_seconds_since_midnight(read):
    reading = read(column("9:30", "12:00:01 AM", "12:15 pm"))
    assert (reading.kinds["x"], reading.columns["x"]) == ("time", [34_200, 1, 44_100])


def test_an_ambiguous_day_and_month_are_refused_unless_something_settles_them(read):
    february, january = (seconds(2024, *day) / 86_400 for day in [(2, 1), (1, 2)])
    assert "--date-order" in read.refusal(column("01/02/2024", "03/03/2024"))
    assert read(column("01/02/2024"), date_order="dmy").columns["x"] == [february]
    assert read(column("01/02/2024"), date_order="mdy").columns["x"] == [january]
    assert read(column("24/01/02"), date_order="ymd").columns["x"] == [january]
    assert read(column("01/02/2024", "01/13/2024")).columns["x"][0] == january
    assert read("x,y\n01/02/2024,13/01/2024\n").columns["x"] == [february]
    assert read(column("01.02.2024")).columns["x"] == [february]
    assert "month first" in read.refusal(column("13/01/2024", "01/13/2024"))


def test_an_impossible_date_is_a_stray_and_a_version_is_no_date(read):
    assert '"2024-02-30" is not a date' in read.refusal(column("2024-02-28", "2024-02-29", "2024-02-30"))
    assert read(column("1.2.10", "1.3.11")).kinds["x"] == "text"
