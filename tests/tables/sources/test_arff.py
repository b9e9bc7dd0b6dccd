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


def test_a_string_attribute_is_text_even_if_most_cells_are_numbers(read):
    assert read(HEADER + "1,1,11,?\n1,1,12,?\n1,1,'PC 13',?\n").columns["note"] == ["11", "12", "PC 13"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "1,1,a,?,5\n", "line 8: the row has 5 cells"),
        (HEADER + "{0 1}\n", "line 8: sparse"),
        (HEADER.replace("string", "relational"), "line 5"),
        (HEADER, "no rows"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_line(read, text, message):
    assert message in read.refusal(text)
