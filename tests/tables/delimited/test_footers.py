import pytest

TABLES = {
    "x,y\n1,2\n2,3\n3,5\n": {"x": [1, 2, 3], "y": [2, 3, 5]},
    "g,y\na,2\nb,3\nc,5\n": {"g": ["a", "b", "c"], "y": [2, 3, 5]},
}


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(
    "footer",
    [
        "\n(3 rows affected)\n",
        "(3 rows)\n\n",
        "\n(3 Zeilen betroffen)\n\nCompletion time: 2024-01-31T10:00:00\n",
        "\n3 rows selected.",
        "3 rows in set (0.00 sec)\n",
        "Source: Eurostat\n",
        "Source: Eurostat, 2024\nAll figures are provisional\n",
        ",\nQuelle: Destatis,\n",
        '\n"Figures are rounded, and\nprovisional"\n',
        "\nConfidential\n",
        "* provisional\n",
        "```\n",
    ],
)
def test_a_footer_is_skipped_and_named(read, table, footer):
    reading = read(table + footer)
    assert reading.columns == TABLES[table]
    assert "footer" in reading.notes
    assert not reading.warnings


def test_cells_that_resemble_remarks_stay_cells(read):
    assert read("g\n--\n(2 bed)\nNote: late\n#12\n").columns["g"] == ["--", "(2 bed)", "Note: late", "#12"]
    assert read("x,g\n1,a\n2,b\n,Note: late\n").columns["x"] == [1, 2, None]


@pytest.mark.parametrize("n_rows", range(120, 190, 7))
def test_a_footer_is_found_wherever_a_batch_ends(read, small_batches, n_rows):
    assert read("x,y\n" + "1,2\n" * n_rows + "\n(9 rows)\nTime: 2 ms\n").columns["x"] == [1] * n_rows


@pytest.mark.parametrize("rule", ["-,-", "-----,--"])
def test_the_rule_under_a_header_is_skipped(read, rule):
    assert read(f"x,y\n{rule}\n1,2\n\n(1 rows affected)\n").columns == {"x": [1], "y": [2]}


def test_one_column_may_have_a_row_count_below_it(read):
    assert read("x\n1\n2\n\n(2 rows affected)\n").columns == {"x": [1, 2]}


@pytest.mark.parametrize(
    "content", ["g,y\na,1\nb,2\nNew York", "x,y\n1,2\n3,4\n\n5\n", "x,y\n1,2\n3,4\nSource: us\n5,6\n"]
)
def test_a_short_row_that_is_no_footer_is_still_refused(read, content):
    assert "1 cell where the header has 2" in read.refusal(content)


@pytest.mark.parametrize(
    "content",
    ["g,y\na,1\nb,2\nNew York,\n", "g,y\nICD: a,1\nICD: b,2\nICD: c,\n", "g,y\na,1\n\nb,2\n\nNew York,\n"],
)
def test_a_last_case_with_gaps_is_no_footer(read, content):
    assert read(content).columns["y"] == [1, 2, None]
