import sys
from datetime import date, datetime, time

import openpyxl
import pytest

ROWS = [
    ["x", "g", "day", "at", "clock", "ok"],
    [1.234, "two\nlines", date(2024, 1, 2), datetime(2024, 1, 2, 3, 4, 5), time(9, 30), True],
    ["#DIV/0!", "NA", datetime(2024, 3, 4)],
    [7, None, None, None, None, False],
]
CSV = """x,g,day,at,clock,ok
1.234,"two\nlines",2024-01-02,2024-01-02 03:04:05,09:30,true
,NA,2024-03-04,,,
7,,,,,false
"""


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


@pytest.mark.parametrize(
    "rows", [ROWS, [["Title"], [], *ROWS[:2], [], *ROWS[2:]], [[], *([None, *row] for row in ROWS)]]
)
def test_a_sheet_reads_like_its_csv_form(read, workbook, rows):
    sheet, text = read(workbook(data=rows)), read(CSV)
    assert (sheet.specs, sheet.columns) == (text.specs, text.columns)


def test_the_first_sheet_with_a_table_is_read_unless_another_is_named(read, workbook):
    path = workbook(notes=[["Read me"]], first=[["a", "b"], [1, 2]], second=[["c"], [3], [], [4]])
    reading = read(path)
    assert reading.columns == {"a": [1], "b": [2]}
    assert "--sheet" in reading.notes
    assert read(path, sheet="Second").columns == {"c": [3, None, 4]}
    assert '"notes", "first", "second"' in read.refusal(path, sheet="third")


def test_a_code_formatted_with_leading_zeros_keeps_them(read, workbook):
    book = openpyxl.load_workbook(path := workbook(data=[["zip"], [123]]))
    book.active["A2"].number_format = "00000"
    book.save(path)
    assert read(path).columns == {"zip": ["00123"]}


def test_an_error_names_the_row_of_the_sheet(read, workbook):
    rows = [["Title"], [], ["x", "g"], [1, "a\nb"], [2, "c"], ["12k", "d"]]
    assert 'row 6, column "x"' in read.refusal(workbook(data=rows))
    rows = [["x", "g"], *[[1, "a"]] * 200, [2, "b", None, "aside"]]
    assert 'row 202: "aside" is in column number 4' in read.refusal(workbook(data=rows))
    assert "empty" in read.refusal(workbook(data=[]))


def test_without_the_extra_the_message_names_it(read, workbook, monkeypatch):
    path = workbook(data=ROWS)
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    assert 'pip install ".[excel]"' in read.refusal(path)
