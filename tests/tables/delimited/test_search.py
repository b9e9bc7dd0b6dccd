"""Names find the table, and rows that repeat or describe its header are told from cases."""

from pathlib import Path

import numpy as np
import pytest

from binarsity_cli.base.errors import InputError
from binarsity_cli.tables.columns import ColumnSpec
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.table import open_table

BODY = "1,7,a,4,0\n2,9,b,5,1\n3,8,a,1,1\n"
HEADER = "limit,age,region,term,default\n"
COLUMNS = {
    "limit": [1, 2, 3],
    "age": [7, 9, 8],
    "region": ["a", "b", "a"],
    "term": [4, 5, 1],
    "default": [0, 1, 1],
}


@pytest.fixture
def find(read):
    def columns(content, *names, **options):
        warnings = []
        with open_table(read.save(content), ReadOptions(**options), [].append, warnings.append) as table:
            for name in names:
                table.resolve_all([name], "--target")
            specs = table.specs(table.names)
            found = read.gather(table.batches(specs), specs).columns
        assert not warnings
        return found

    return columns


@pytest.mark.parametrize(
    "above",
    [
        "Loans,2024,,,\n\n",
        "Loans,2024,,,\n",
        "X1,X2,X3,X4,Y\n",
        "Target,default,,,\nRows,3,,,\n",
        ",24,,10,2\n",
        "a;b\nc;d\ne;f\ng;h\ni;j\nk;l\n",
    ],
)
@pytest.mark.parametrize("names", [["default"], ["Default", "age,term"]])
def test_the_row_with_the_typed_names_is_the_header(find, above, names):
    assert find(above + HEADER + BODY, *names) == COLUMNS


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("g y\na 1\nb 0\n", {"g": ["a", "b"], "y": [1, 0]}),
        ("x y\n1,5 1\n2,5 0\n", {"x": [1.5, 2.5], "y": [1, 0]}),
        ("Loans of 2024 by size\nx y\n4 1\n5 0\n", {"x": [4, 5], "y": [1, 0]}),
        ("a;b;c,y\nd;e;f,1\ng;h;i,0\n", {"a;b;c": ["d;e;f", "g;h;i"], "y": [1, 0]}),
    ],
)
def test_the_typed_names_find_the_separator(find, content, expected):
    assert find(content, "y") == expected


@pytest.mark.parametrize(
    "content",
    [
        "x,status\n1,paid\n2,default\n3,paid\n4,paid\n",
        "x,status\n1,default\n2,paid\n3,paid\n",
        "g,status\na,paid\nb,default\nc,default\nd,paid\n",
        "x,in default\n1,0\n2,1\n",
    ],
)
def test_a_value_or_a_word_that_equals_the_name_moves_nothing(find, content):
    with pytest.raises(InputError, match='no column "default"'):
        find(content, "default")


def test_a_flag_overrides_the_names(find):
    with pytest.raises(InputError, match='no column "default"'):
        find("X1,X2,X3,X4,Y\n" + HEADER + BODY, "default", skip_lines=0)


def test_the_columns_of_a_model_or_of_bins_find_the_table(binarsity):
    rows = "".join(f"{n % 7},{n % 7 + n % 2}\n" for n in range(30))
    Path("clean.csv").write_text("limit,default\n" + rows)
    Path("a.csv").write_text("X1,Y\nlimit,default\n" + rows)
    binarsity("fit", "a.csv", "--target", "default", "--lambda", 0.01, "-o", "m.json")
    binarsity("binarize", "clean.csv", "--save-bins", "bins.json")
    for command in (["predict", "m.json"], ["evaluate", "m.json"], ["binarize", "--use-bins", "bins.json"]):
        assert binarsity(*command, "a.csv").out == binarsity(*command, "clean.csv").out


@pytest.mark.parametrize(
    "row", ["EUR,years,,months,flag\n", "(EUR),,,,\n", "Limit,Alter,Gebiet,Dauer,Ausfall\n"]
)
def test_a_row_that_describes_the_header_is_named_as_the_cause(read, row):
    for saved in (None, read(HEADER + BODY).specs):
        message = read.refusal(HEADER + row + BODY, saved=saved)
        assert "line 2" in message
        assert "describe the header" in message


@pytest.mark.parametrize(("mark", "end", "gap"), [("", "\n", ""), ("\ufeff", "\r\n", ""), ("", "\n", ' "a"')])
def test_the_headers_of_joined_files_are_skipped_with_a_warning(read, small_batches, mark, end, gap):
    reading = read((mark + HEADER + BODY.replace("a", gap or "a")).replace("\n", end) * 40)
    assert reading.columns == {name: cells * 40 for name, cells in COLUMNS.items()}
    assert "39 rows repeat the header and are skipped, the first at line 5" in reading.warnings
    assert reading.lines[:4] == [2, 3, 4, 6]


@pytest.mark.parametrize(
    "content",
    ["status months y\nA11 6 1\nA12 48 0\n", " status  months y\n    A11       6 1 \n    A12      48 0\n"],
)
def test_spaces_separate_like_rows_with_a_column_of_numbers(read, content):
    assert read(content).columns == {"status": ["A11", "A12"], "months": [6, 48], "y": [1, 0]}
    rows = content.split("\n", 1)[1]
    assert read(rows, header=False).columns == {"x0": ["A11", "A12"], "x1": [6, 48], "x2": [1, 0]}
    assert "--no-header" in read(rows + rows).warnings


@pytest.mark.parametrize(
    "content", ["loan term\n36 months\n60 months\n", "date of birth\n1 May 1980\n12 June 1990\n"]
)
def test_spaces_within_the_cells_of_one_column_separate_nothing(read, content):
    assert len(read(content).columns) == 1


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
@pytest.mark.parametrize("header", ["a b v", "a,b,v", "Run 7 of 9\na b v", "a\tb\tv"])
def test_the_header_that_numpy_writes_as_a_comment_names_the_columns(read, tmp_path, delimiter, header):
    values = np.random.default_rng(0).normal(size=(5, 3))
    np.savetxt(tmp_path / "a.txt", values, delimiter=delimiter, header=header)
    assert read(tmp_path / "a.txt").columns == dict(zip("abv", values.T.tolist(), strict=True))


def test_a_name_may_start_with_a_hash_and_a_comment_may_stand_above_the_header(read):
    assert list(read("# of rooms,y\n1,2\n").columns) == ["# of rooms", "y"]
    assert list(read("#,unit price\n1,2\n").columns) == ["#", "unit price"]
    assert list(read("#,y\n1,2\n").columns) == ["#", "y"]
    assert list(read("# my data\nx y\n1 2\n3 4\n").columns) == ["x", "y"]


@pytest.mark.parametrize("every", [1, 3, 150])
def test_aligned_columns_may_have_single_spaces_inside_cells(read, every):
    tenures = [f"{row % 9 + 1} years" if row % every == every - 1 else "new" for row in range(300)]
    rows = [("x", "tenure", "y"), *((row, tenure, row % 7) for row, tenure in enumerate(tenures))]
    reading = read("".join("{:>5}  {:<8}  {:>3}\n".format(*row) for row in rows))
    assert (list(reading.columns), reading.columns["tenure"]) == (["x", "tenure", "y"], tenures)


@pytest.mark.parametrize("n_plain", [0, 9])
def test_spaces_that_cannot_be_told_apart_are_named_as_the_cause(read, n_plain):
    content = "x tenure y\n" + "1 new 2\n" * n_plain + "3 9 years 4\n5 8 years 6\n"
    assert "aligned with spaces" in read.refusal(content, saved=[ColumnSpec("y", "number")])
