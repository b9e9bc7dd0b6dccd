import io
import struct
import sys
import zipfile
from datetime import date, datetime, time

import openpyxl
import pytest
import xlsxwriter

from binarsity_cli.tables import limits
from binarsity_cli.tables.columns import ColumnSpec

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
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    assert 'pip install ".[excel]"' in read.refusal(path)


def test_the_sheet_with_the_typed_names_is_read(binarsity, workbook):
    notes = [["column", "meaning"], ["x", "a dose"], ["y", "its effect"], ["z", "unused"]]
    path = workbook(notes=notes, data=[["Trial", 2024], ["x", "y", "z"], *[[n, n, 1] for n in range(20)]])
    fitted = binarsity("fit", path, "--target", "y", "--lambda", 0.01, "-o", "m.json")
    assert 'sheet "data" is read' in fitted.err
    assert len(binarsity("predict", "m.json", path).out.split()) == 21


def test_a_cell_merged_downwards_fills_its_rows_and_a_merged_title_stays_one(read, workbook):
    rows = [["Title"], ["region", "y"], *[[{0: "north", 20: "south"}.get(n), n] for n in range(22)]]
    book = openpyxl.load_workbook(path := workbook(data=rows))
    book.active.merge_cells("A1:B1")
    book.active.merge_cells("A3:A22")
    book.save(path)
    assert read(path).columns == {"region": ["north"] * 20 + ["south", None], "y": list(range(22))}


def test_a_footer_and_a_repeated_header_are_skipped(read, workbook):
    reading = read(workbook(data=[["x", "y"], [1, 2], ["x", "y"], [3, 5], [], ["Source: our survey"]]))
    assert reading.columns == {"x": [1, 3], "y": [2, 5]}
    assert "footer from row 6" in reading.notes
    assert reading.warnings == "1 row repeats the header and is skipped, the first at row 3."


def test_an_error_in_a_text_column_is_a_level_as_in_csv(read, workbook):
    assert read(workbook(data=[["g"], ["a"], ["#N/A"], ["b"]])).columns == {"g": ["a", "#N/A", "b"]}


def test_formulas_without_a_saved_result_are_refused_where_they_are_read(read, workbook):
    path = workbook(data=[["Made on", None, "=TODAY()"], [], ["x", "y", "z"], [1, 5, 7], [2, "=A5*2", 8]])
    assert 'cell B5: formulas in "y" were never computed' in read.refusal(path)
    assert read(path, [ColumnSpec("z", "number")]).columns == {"z": [7, 8]}


@pytest.mark.parametrize(("results", "is_stale"), [((0, 0), True), ((0, 1), False)])
def test_the_zeros_that_xlsxwriter_saves_for_formulas_are_refused(read, tmp_path, results, is_stale):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["x", "y"])
        for row, result in enumerate(results, 1):
            sheet.write(row, 0, row)
            sheet.write_formula(row, 1, f"=A{row + 1}-1", None, result)
    if is_stale:
        assert "never computed" in read.refusal(tmp_path / "a.xlsx")
    else:
        assert read(tmp_path / "a.xlsx").columns["y"] == [0, 1]


def test_a_value_in_the_far_corner_is_refused_by_name_but_a_format_there_is_harmless(read, workbook):
    book = openpyxl.load_workbook(path := workbook(data=[["x", "y"], [1, 2]]))
    book.active["XFD1048576"].number_format = "0.0"
    book.save(path)
    assert read(path).columns == {"x": [1], "y": [2]}
    book.active["XFD1048576"] = 1
    book.save(path)
    assert '"XFD1048576"' in read.refusal(path)


def test_a_workbook_that_unpacks_past_the_limit_is_refused(read, workbook, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", 1000)
    assert "past the limit" in read.refusal(workbook(data=ROWS))


def ods(rows):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="data">{rows}</table:table>')
    return file.getvalue()


def ods_table(*rows):
    """Each cell is a word, a number, None where a merged cell covers it, or its attributes."""

    def cell(value):
        if value is None:
            return "<table:covered-table-cell/>"
        if isinstance(value, dict):
            return "<table:table-cell {}/>".format(" ".join(f'{key}="{item}"' for key, item in value.items()))
        if isinstance(value, str):
            return cell({"office:value-type": "string", "office:string-value": value})
        return cell({"office:value-type": "float", "office:value": value})

    return ods("".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows))


def test_a_merged_cell_of_an_ods_file_fills_its_rows(read):
    merged = {"office:value-type": "float", "office:value": 1.234, "table:number-rows-spanned": 2}
    content = ods_table(["x", "g"], [5, merged], [6, None], [7, 3])
    assert read(content).columns == {"x": [5, 6, 7], "g": [1.234, 1.234, 3]}


def test_a_formula_of_an_ods_file_is_refused_without_its_result(read):
    formula = {"table:formula": "of:=[.A3]*2"}
    assert "cell B3" in read.refusal(ods_table(["x", "y"], [1, 2], [3, formula]))
    computed = formula | {"office:value-type": "float", "office:value": 6}
    assert read(ods_table(["x", "y"], [1, 2], [3, computed])).columns["y"] == [2, 6]


def test_a_hundred_hours_in_an_ods_file_are_a_duration(read):
    cells = [{"office:value-type": "time", "office:time-value": f"PT{hours}H00M00S"} for hours in (108, "06")]
    assert read(ods_table(["x", "t"], [1, cells[0]], [2, cells[1]])).columns["t"] == [4.5, 0.25]


def test_an_ods_file_is_read_unless_a_far_value_would_fill_the_memory(read):
    row = '<table:table-row table:number-rows-repeated="{}">{}</table:table-row>'.format
    number = '<table:table-cell office:value-type="float" office:value="{}"/>'.format
    gap = '<table:table-cell table:number-columns-repeated="80"/>'
    table = row(1, number(1) + number(2.5)) + row(1, number(3) + number(4))
    assert read(ods(table), header=False).columns == {"x0": [1, 3], "x1": [2.5, 4]}
    if sys.platform == "linux":
        assert "limit" in read.refusal(ods(table + row(1_000_000, gap) + row(1, gap + number(1))))


def formatted(path, number_format):
    book = openpyxl.load_workbook(path)
    for cell in book.active["A"]:
        cell.number_format = number_format
    book.save(path)
    return path


def test_fractions_under_a_format_with_leading_zeros_are_numbers(read, workbook):
    path = formatted(workbook(data=[["x"], [1.5], [3], [40]]), "000")
    assert read(path).columns == {"x": [1.5, 3, 40]}


def test_percent_points_stop_at_cells_that_are_stored_as_fractions(read, workbook):
    saved = read("x\n5%\n", percent="points").specs
    path = formatted(workbook(data=[["x"], [0.05]]), "0%")
    assert read(path).columns == {"x": [0.05]}
    assert "--percent points" in read.refusal(path, percent="points")
    assert "--percent points" in read.refusal(path, saved=saved)
    for cell, number_format in ((5, '0"%"'), ("5%", "0%")):
        assert read(formatted(workbook(data=[["x"], [cell]]), number_format), saved).columns == {"x": [5]}
    content = ods_table(["x", "g"], [{"office:value-type": "percentage", "office:value": 0.05}, 1])
    assert "--percent points" in read.refusal(content, saved=saved)


def test_percent_points_warn_where_the_formats_of_a_workbook_are_not_read(read):
    reading = read(xlsb([["rate", "n"], [0.05, 3], [0.12, 4]]), percent="points")
    assert reading.columns == {"rate": [0.05, 0.12], "n": [3, 4]}
    assert "--percent points" in reading.warnings
    assert '"rate"' in reading.warnings and '"n"' not in reading.warnings


def xlsb(rows):
    """A binary workbook of one sheet. A record is its type and length, each in base 128, then its content."""

    def record(kind, content=b""):
        kind_bytes = [kind] if kind < 128 else [kind % 128 + 128, kind // 128]
        return bytes([*kind_bytes, len(content)]) + content

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    sheet = record(0x94, struct.pack("<4I", 0, len(rows) - 1, 0, len(rows[0]) - 1)) + record(0x91)
    for number, row in enumerate(rows):
        sheet += record(0, struct.pack("<I", number) + bytes(13))
        for column, value in enumerate(row):
            kind, content = (6, text(value)) if isinstance(value, str) else (5, struct.pack("<d", value))
            sheet += record(kind, struct.pack("<II", column, 0) + content)
    book = record(0x9C, bytes(8) + text("r1") + text("data")) + record(0x90) + record(0x9D)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
        archive.writestr("xl/workbook.bin", book)
        archive.writestr(
            "xl/_rels/workbook.bin.rels", '<Relationship Id="r1" Target="worksheets/sheet1.bin"/>'
        )
        archive.writestr("xl/worksheets/sheet1.bin", sheet + record(0x92) + record(0x82))
    return file.getvalue()


@pytest.mark.parametrize("epoch", [datetime(1899, 12, 30), datetime(1904, 1, 1)])
@pytest.mark.parametrize("days", [[0.25, 1, 1.5, 50.75], [1.5, 4.25]])
def test_clock_times_beyond_a_day_are_durations(read, workbook, epoch, days):
    book = openpyxl.load_workbook(path := formatted(workbook(data=[["x"], *zip(days)]), "h:mm"))
    for cell, length in zip(book.active["A"][1:], days, strict=True):
        cell.value = length
    book.epoch = epoch
    book.save(path)
    reading = read(path)
    assert (reading.specs[0].unit, reading.columns["x"]) == ("days", days)


def test_the_placeholder_date_of_1900_stays_a_date(read, workbook):
    rows = [["seen", "never"], [date(1900, 1, 1)] * 2, [datetime(1970, 1, 1, 12), date(1900, 1, 1)]]
    assert read(workbook(data=rows)).kinds == {"seen": "datetime", "never": "date"}
