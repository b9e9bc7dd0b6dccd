"""Reading by specs that were saved from another file."""

import json
from datetime import date

import numpy as np
import pyarrow as pa
import pytest

from binarsity_cli.output.versioned import checked, plain
from binarsity_cli.tables.columns import ColumnSpec

GERMAN = "x;big;day;code\n1,234;1.234;01/02/2024;007\n2,5;12.345,5;13/02/2024;12\n7;980;03/04/2024;NA\n"
ENGLISH = 'x,big,day,code\n1.234,"1,234",02/01/2024,007\n2.5,"12,345.5",02/13/2024,12\n7,980,04/03/2024,NA\n'
CLEAN = "x,big,day,code\n1.234,1234,2024-02-01,007\n2.5,12345.5,2024-02-13,12\n7,980,2024-04-03,NA\n"
EXPECTED = {
    "x": [1.234, 2.5, 7],
    "big": [1234, 12345.5, 980],
    "day": [19754, 19766, 19816],
    "code": ["007", "12", "NA"],
}


def saved_from(read, content, **options):
    return [
        checked(json.loads(json.dumps(plain(spec))), ColumnSpec) for spec in read(content, **options).specs
    ]


@pytest.mark.parametrize("scored", [GERMAN, ENGLISH, CLEAN])
@pytest.mark.parametrize("trained", [GERMAN, ENGLISH, CLEAN])
def test_a_file_that_shows_its_format_is_read_by_it(read, trained, scored):
    assert read(scored, saved_from(read, trained)).columns == EXPECTED


@pytest.mark.parametrize(
    ("trained", "scored"), [(GERMAN, GERMAN), (ENGLISH, ENGLISH), (GERMAN, CLEAN), (ENGLISH, CLEAN)]
)
def test_a_row_reads_the_same_alone(read, trained, scored):
    saved = saved_from(read, trained)
    header, *rows = scored.splitlines()
    for number, row in enumerate(rows):
        expected = {name: [values[number]] for name, values in EXPECTED.items()}
        assert read(f"{header}\n{row}\n", saved).columns == expected


def test_a_row_that_neither_the_file_nor_the_model_settles_is_refused(read):
    saved = saved_from(read, CLEAN)
    assert "--decimal" in read.refusal("x;y\n1,234;1\n", saved=saved[:1])
    assert "--date-order" in read.refusal("day\n01/02/2024\n", saved=saved[2:3])
    assert read("x;y\n1,234;1\n", saved[:1], decimal=",").columns == {"x": [1.234]}


def test_late_rows_that_contradict_a_guess_stop_the_reading(read, small_batches):
    content = "day,n\n" + "01/02/2024,1\n" * 1000 + "01/13/2024,1\n"
    message = read.refusal(content, saved=saved_from(read, GERMAN)[2:3])
    assert "line 2" in message
    assert "--date-order mdy" in message


def test_parquet_in_another_column_order_reads_like_csv(read):
    table = pa.table(
        {
            "code": pa.array(EXPECTED["code"]).dictionary_encode(),
            "unused": [[1], [2], [3]],
            "DAY": [date(2024, 2, 1), date(2024, 2, 13), date(2024, 4, 3)],
            "big": EXPECTED["big"],
            "x": ["1.234", "2.5", "7"],
        }
    )
    assert read(table, saved_from(read, GERMAN)).columns == EXPECTED


@pytest.mark.parametrize(
    "content",
    ['g\n1\n""\n20000000000\n', "g\n1.0\n\n20000000000.00\n", "g\n1\n\n2e+10\n"]
    + [pa.table({"g": pa.array([1, None, 2 * 10**10], kind)}) for kind in (pa.int64(), pa.float64())]
    + [pa.table({"g": [1.0, np.nan, 2e10]})],
)
def test_a_whole_number_is_one_level_however_it_is_stored(read, content):
    assert read(content, [ColumnSpec("g", "text")]).columns["g"] == ["1", None, "20000000000"]


@pytest.mark.parametrize("content", ["g\nTRUE\nfalse\n", "g\nTrue\nFalse\n", pa.table({"g": [True, False]})])
def test_a_boolean_is_one_level_however_it_is_stored(read, content):
    assert read(content, [ColumnSpec("g", "text")]).columns["g"] == ["true", "false"]


def test_saved_missing_tokens_and_percent_scale_apply(read):
    saved = saved_from(read, "x\n12%\nnil\n", missing=("nil",), percent="points")
    assert read("x\nnil\n5%\n-\n", saved, missing=("-",)).columns["x"] == [None, 5, None]


def test_a_float32_column_is_rounded_alike_from_any_file(read):
    saved = saved_from(read, pa.table({"x": pa.array([0.7], pa.float32())}))
    assert read("x\n0.7\n1e300\n", saved).columns["x"] == [float(np.float32(0.7)), np.inf]


def test_kept_cells_are_unchanged(read):
    reading = read("id,x\n00123,1.50\n 1.0,NA\n", [ColumnSpec("x", "number")], keep=["id", "x"])
    assert reading.kept == {"id": ["00123", " 1.0"], "x": ["1.50", "NA"]}


@pytest.mark.parametrize("content", ["a,b\n1,2\n3,4\n", pa.table({"a": [1, 3]})])
def test_rows_are_counted_when_no_column_is_needed(read, content):
    assert len(read(content, []).places) == 2


def test_what_does_not_fit_a_saved_spec_is_refused(read):
    saved = [ColumnSpec("income", "number")]
    assert 'line 2, column "income": "high" is not a number' in read.refusal("income\nhigh\n", saved=saved)
    assert "row 2" in read.refusal(pa.table({"income": [None, date(2024, 1, 1)]}), saved=saved)
    assert 'Did you mean "incomes"' in read.refusal("incomes\n1\n", saved=saved)
    assert "both needed" in read.refusal("income\n1\n", saved=[*saved, ColumnSpec("INCOME", "number")])
    assert "no rows" in read.refusal("income\n", saved=saved)


@pytest.mark.parametrize("kind", ["number", "text", "date", "time"])
@pytest.mark.parametrize("stored", [pa.null(), pa.float64(), pa.string()])
def test_an_empty_column_of_any_type_is_missing(read, kind, stored):
    assert read(pa.table({"x": pa.nulls(2, stored)}), [ColumnSpec("x", kind)]).columns["x"] == [None, None]
