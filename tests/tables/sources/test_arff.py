import pytest

HEADER = """@RELATION loans

@attribute 'loan size' REAL
@attribute grade{1, 2}
@attribute note string
@attribute opened date "yyyy-MM-dd"
@DATA
"""


@pytest.mark.parametrize("comments", ["", "% On this data.\n" * 400])
def test_every_kind_of_attribute_is_read(read, comments):
    rows = """1.234,1,Zoë,"1970-01-02"\n% Between rows.\n"""
    rows += """?, 2 ,'it\\'s, 5%', ? % After one.\n3\t?\t'?'\t1970-01-03\n"""
    assert read(comments + HEADER + rows).columns == {
        "loan size": [1.234, None, 3],
        "grade": ["1", "2", None],
        "note": ["Zoë", "it's, 5%", "?"],
        "opened": [1, None, 2],
    }


@pytest.mark.parametrize(
    ("declared", "cell", "shown"),
    [
        ("numeric", "01", "1"),
        ("date yy-MM-dd", "19-12-25", "2019-12-25"),
        ('date "MM/dd/yyyy"', "01/02/2024", "2024-01-02"),
        ('date "yyyyddMM"', "20240102", "2024-02-01"),
        ('date "yyyy-MM"', "2024-03", "2024-03"),
        ('date "HH:mm"', "13:05", "13:05:00"),
        ('date "d MMM yy h:mm a"', "'5 Mar 99 1:05 PM'", "1999-03-05 13:05:00"),
        ("date \"yyyy-MM-dd'T'HH:mm:ss.SSSZ\"", "2024-01-02T03:04:05.250+0100", "2024-01-02 02:04:05.250000"),
        ("date", "2024-01-02T03:04:05", "2024-01-02 03:04:05"),
    ],
)
def test_a_cell_is_read_as_its_attribute_declares(read, declared, cell, shown):
    reading = read(f"@relation r\n@attribute x {declared} % A remark.\n@data\n{cell}\n")
    assert reading.specs[0].show(reading.columns["x"][0]) == shown


def test_a_string_attribute_is_text_even_if_most_cells_are_numbers(read):
    assert read(HEADER + "1,1,11,?\n1,1,12,?\n1,1,'PC 13',?\n").columns["note"] == ["11", "12", "PC 13"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "1,1,a,?,5\n", "line 8: the row has 5 cells"),
        (HEADER + "{0 1}\n", "line 8: sparse"),
        (HEADER.replace("string", "relational"), "line 5"),
        (
            HEADER + "1,1,a,02/01/1970\n",
            'line 8, column "opened": "02/01/1970" is not a date of the declared',
        ),
        (HEADER.replace("MM-dd", "ww"), "line 6: the date format"),
        (HEADER, "no rows"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_line(read, text, message):
    assert message in read.refusal(text)
