import bz2
import codecs
import csv
import gzip
import hashlib
import io
import lzma
import sys
import tempfile
import zipfile
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from binarsity_cli.base.errors import InputError
from binarsity_cli.base.notices import ignore
from binarsity_cli.tables import limits
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.table import open_table

CLEAN = "x,city,n\n1.5,Zürich,10\n-2.25,Köln,\n,Oslo,30\n4,Köln,40\n"
EXPECTED = {"x": [1.5, -2.25, None, 4], "city": ["Zürich", "Köln", "Oslo", "Köln"], "n": [10, None, 30, 40]}
HEADER, *ROWS = CLEAN.splitlines()


def each_line(template, lines=(HEADER, *ROWS)):
    return "".join(template.format(line, number=number) + "\n" for number, line in enumerate(lines))


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return file.getvalue()


COMPRESSORS = {
    "gzip": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
}
FORMS = {
    "clean": (CLEAN, ""),
    "semicolons": (CLEAN.replace(",", ";"), "semicolons"),
    "tabs": (CLEAN.replace(",", "\t"), "tabs"),
    "pipes": (CLEAN.replace(",", "|"), "pipes"),
    "decimal commas": (CLEAN.replace(",", ";").replace(".", ","), "decimal commas"),
    "spaces around cells": (CLEAN.replace(",", " , "), ""),
    "all quoted": (each_line('"{}"').replace(",", '","'), ""),
    "spaces before quotes": (each_line('"{}"').replace(",", '", "'), ""),
    "byte order mark": (codecs.BOM_UTF8 + CLEAN.encode(), ""),
    "utf-16": (CLEAN.encode("utf-16"), "UTF-16"),
    "utf-16 without a mark": (CLEAN.encode("utf-16-le"), "UTF-16"),
    "utf-16 big-endian": (CLEAN.encode("utf-16-be"), "UTF-16"),
    "utf-32": (CLEAN.encode("utf-32"), "UTF-32"),
    "windows-1252": (CLEAN.encode("cp1252"), "Windows-1252"),
    "decomposed accents": (CLEAN.replace("ö", "o\u0308", 1), ""),
    "crlf": (CLEAN.replace("\n", "\r\n"), ""),
    "cr": (CLEAN.replace("\n", "\r"), ""),
    "cr cr lf": (CLEAN.replace("\n", "\r\r\n"), ""),
    "mixed line ends": (CLEAN.replace("\n", "\r", 1).replace("\n", "\r\n", 1), ""),
    "no final line end": (CLEAN.rstrip(), ""),
    "dos end of file": (CLEAN + "\x1a", ""),
    "sep line": ("sep=;\r\n" + CLEAN.replace(",", ";"), "semicolons"),
    "sep line with an odd mark": ("sep=~\n" + CLEAN.replace(",", "~"), '"~"'),
    "title": ("Sales\n\n" + CLEAN, "title"),
    "padded title": ("Sales,,\n,,\n" + CLEAN, "title"),
    "title with commas": ("Sales, north, 2024 edition\n\n" + CLEAN, "title"),
    "title with more commas": ("Sales, north, east, 2024\n" + CLEAN, "title"),
    "export details": ("Exported,2024-01-31\nBy,finance\n" + CLEAN, "title"),
    "comments": ("# one, two, three\n# four\n" + CLEAN, "title"),
    "blank lines": ("\n" + CLEAN.replace("\n", "\n\n"), ""),
    "a line of spaces": (CLEAN.replace("10\n", "10\n   \n"), ""),
    "rows of delimiters": (CLEAN.replace("10\n", "10\n,,\n") + ', ,""\n', "2 rows of empty cells"),
    "empty trailing columns": (each_line("{},,"), ""),
    "empty leading column": (each_line(",{}"), ""),
    "final delimiter in rows only": (HEADER + "\n" + each_line("{},", ROWS), ""),
    "final delimiter in header only": (HEADER + ",\n" + each_line("{}", ROWS), ""),
    "pandas index": (f",{HEADER}\n" + each_line("{number},{}", ROWS), "index"),
    "pandas index saved twice": (f"Unnamed: 0,{HEADER}\n" + each_line("{number},{}", ROWS), "index"),
    "R write.table": (HEADER + "\n" + "".join(f'"{n}",{row}\n' for n, row in enumerate(ROWS, 1)), "index"),
    "R write.table with spaces": (
        '"x" "city" "n"\n"a" 1.5 "Zürich" 10\n"c" -2.25 "Köln" NA\n"b" NA "Oslo" 30\n"d" 4 "Köln" 40\n',
        "spaces",
    ),
    "pandas index saved thrice": (
        f",Unnamed: 0.1,Unnamed: 0,{HEADER}\n" + each_line("{number},{number},{number},{}", ROWS),
        "index",
    ),
    "zip": (zipped(table=CLEAN), ""),
} | {name: (compress(CLEAN.encode()), "") for name, compress in COMPRESSORS.items()}


@pytest.mark.parametrize("form", FORMS)
def test_a_resaved_file_reads_as_its_clean_version_and_says_what_was_unusual(read, form):
    content, remark = FORMS[form]
    reading = read(content)
    assert reading.columns == EXPECTED
    said = reading.notes + reading.warnings
    assert remark in said if remark else not said


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CLEAN.replace(",", " "), {"delimiter": " "}),
        (CLEAN.encode("cp850"), {"encoding": "cp850"}),
        ('a,b,c\n1,"2,3\n' + CLEAN, {"skip_lines": 2}),
        ("junk\n" * 500 + CLEAN, {"skip_lines": 500}),
        (CLEAN.replace("Oslo", "'Oslo'"), {"quote": "'"}),
    ],
)
def test_a_flag_overrides_each_guess(read, content, options):
    assert read(content, **options).columns == EXPECTED


def test_no_header_names_the_columns_by_position(read):
    assert read("1,a\n2,b\n", header=False).columns == {"x0": [1, 2], "x1": ["a", "b"]}


@pytest.mark.parametrize("content", ["1.5,a\n2.5,b\n3.5,a\n", "p,q\np,r\ns,q\n"])
def test_a_header_that_looks_like_data_draws_a_warning_unless_confirmed(read, content):
    assert "--no-header" in read(content).warnings
    assert not read(content, header=True).warnings


def test_a_header_of_years_is_found_under_a_title(read):
    assert list(read("Output,,\ncountry,2019,2020\nNO,1,2\nSE,3,4\n").columns) == ["country", "2019", "2020"]


def test_the_index_can_be_kept(read):
    assert read(",x\n7,1\n8,2\n", keep_index=True).columns == {"index": [7, 8], "x": [1, 2]}


def test_a_first_row_with_missing_numbers_is_not_taken_for_the_header(read):
    assert read("g,x\na,NA\n\nb,\nc,1\n").columns == {"g": ["a", "b", "c"], "x": [None, None, 1]}


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("a,b\n\nq,12k\nz,3\ny,4\nu,5\n", 3),
        ("# a,b\nq,12k\nz,3\ny,4\nu,5\n", 2),
        ("a,,c\nq,<5,w\nz,3,e\ny,4,r\nu,5,t\n", 2),
        ("a,b\nq,unknown\n\nv,unknown\nz,3\ny,4\nu,5\n", 2),
        ("x\n\n12k\n1\n2\n3\n", 3),
    ],
)
def test_a_first_row_with_a_stray_is_not_taken_for_the_header(read, content, line):
    assert f"line {line}, column" in read.refusal(content)


def test_a_title_that_could_be_the_header_draws_a_warning(read):
    content = "a,b\n\nq,unknown\nz,3\ny,4\n"
    assert "--skip-lines 0 if it is the header, or --skip-lines 2" in read(content).warnings
    assert not read(content, skip_lines=2).warnings
    assert '"unknown" is not a number' in read.refusal(content, skip_lines=0)


def test_a_short_first_row_without_a_header_is_no_title(read):
    assert "line 2: 3 cells" in read.refusal("1\n2,3,4\n5,6,7\n", header=False)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('"x"\n"1" 1.5\n"2" 4\n', {"x": [1.5, 4]}),
        ('"x"\n"1",1.5\n"2",4\n', {"x": [1.5, 4]}),
        ('"x" "g"\n"7" 1.5 "a, b"\n', {"x": [1.5], "g": ["a, b"]}),
        ("a b\n1.5 2\nnan 3\n", {"a": [1.5, None], "b": [2, 3]}),
        ("net pay\n1 234\n2 000\n", {"net pay": [1234, 2000]}),
        ("home town\nNew York\nSan Jose\n", {"home town": ["New York", "San Jose"]}),
    ],
)
def test_spaces_separate_cells_only_as_r_and_numpy_write_them(read, content, expected):
    assert read(content).columns == expected


def test_quotes_inside_a_cell_are_text(read):
    assert read('size,n\n5" nail,1\n"a ""b"", c",2\n6" nail,3\n').columns["size"] == [
        '5" nail',
        'a "b", c',
        '6" nail',
    ]
    assert read('a\tb\n"x\t1\ny\t2\n', quote="").columns["a"] == ['"x', "y"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x\n1\n\n3\n", [1, None, 3]),
        ('x\r\n""\r\n2\r\n\r\n', [None, 2, None]),
        ("x\n1,5\n\n2,25\n3\n", [1.5, None, 2.25, 3]),
        ("x\na;b\nc\nd\n", ["a;b", "c", "d"]),
        ("x\n\na\nb\n", [None, "a", "b"]),
    ],
)
def test_in_a_single_column_an_empty_line_is_a_missing_value(read, content, expected):
    assert read(content).columns == {"x": expected}


def test_an_empty_row_is_scored_when_the_file_holds_only_the_saved_columns(read):
    saved = read("a,b\n1,2\n").specs
    assert read("a,b\n1,2\n,\n3,4\n", saved).columns["a"] == [1, None, 3]
    assert read("a,b\n1,2\n,\n3,4\n", saved, empty_rows="skip").columns["a"] == [1, 3]
    assert read("a,b\n1,2\n,\n", saved).columns["a"] == [1, None]
    assert read("a,b,y\n1,2,0\n,,\n3,4,1\n", saved).columns["a"] == [1, 3]
    assert read("a,b,y\n1,2,0\n,,\n", saved, empty_rows="keep").columns["a"] == [1, None]
    assert read("a,b,y\n1,2,0\n,,1\n", saved).columns["a"] == [1, None]


def test_an_empty_row_is_a_case_when_every_column_has_gaps(read):
    assert read("a,b\n1,\n,\n,4\n").columns == {"a": [1, None, None], "b": [None, None, 4]}


LONG = "a,b\n" + "1,x\n" * 300


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3: 2 cells where the header has 3"),
        ("a,b\n1,2,3\n4,5\n6,7\n", "line 2: 3 cells where the header has 2"),
        ("a,b\n1,2,3\n4,5,6\n7,8,9\n", "line 2: 3 cells where the header has 2"),
        ("a,b\n1,2\n1,5,\n3,4\n", "line 3: 3 cells"),
        ("a;b\n1,5;2,5\n3,5\n4,5;1,5\n", "line 3: 1 cell where"),
        (LONG + "2", "line 302: 1 cell where"),
        (LONG + '2,"cut', "line 302: a quote in this row is never closed"),
        ('a,b,c\n1,"open,2\n3,"shut",4\n5,x,6\n', "line 2: a quote in this row is never closed"),
        ('a,"b\n1,2\n3,4\n', "line 1: a quote in this row is never closed"),
        (LONG.replace("\n", ",\n") + "1,x,late\n", 'line 302: "late" is in column number 3'),
        (LONG + "\0\0\0", "line 302: a NUL byte"),
        ("a,b\n1,é\n".encode() + b"1,x\n" * 2000 + b"2,\xe9\n", "line 2003: bytes that are not utf-8"),
        (LONG.encode("utf-16")[:-1], "line 301: the file is truncated"),
        ("a,b,a\n1,2,3\n", 'duplicate column name "a"'),
        ("", "empty"),
        ("\n \n", "empty"),
        ("a,b\n", "no rows"),
        ('[{"a": 1}]', "JSON"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", ".xls"),
        (zipped(one=CLEAN, two=CLEAN), "does not hold one table"),
        (zipped(one=CLEAN)[:-30], "truncated"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 60 else "",
)
def test_a_broken_file_is_refused_with_its_line(read, small_batches, content, message):
    assert message in read.refusal(content)


@pytest.mark.parametrize("codec", COMPRESSORS)
def test_truncated_compression_is_refused(read, codec):
    whole = COMPRESSORS[codec]("".join(f"x{n},{n * n}\n" for n in range(3000)).encode())
    message = read.refusal(whole[: len(whole) // 2])
    assert "truncated" in message
    assert ", line " in message


def test_a_missing_file_is_named(read):
    assert read.refusal(Path("absent.csv")).startswith("absent.csv: No such file")


def test_windows_1252_is_found_when_its_first_letter_comes_late(read, small_batches):
    assert read(("a,b\n" + "1,x\n" * 2000 + "2,é€\n").encode("cp1252")).columns["b"][-1] == "é€"


@pytest.mark.parametrize("padding", ["", " "])
def test_lines_count_titles_blank_rows_and_quoted_line_breaks(read, small_batches, padding):
    content = "Title\n\na,b\n" + f'1,{padding}"two\nlines"\n\n,\n2,x\n' * 100
    reading = read(content)
    assert reading.lines == [4 + 5 * repeat + offset for repeat in range(100) for offset in (0, 4)]
    assert reading.columns["b"][:2] == ["two\nlines", "x"]
    assert 'line 504, column "a"' in read.refusal(content + "12k,x\n")


def test_input_past_a_limit_is_refused(read, monkeypatch):
    assert "limit of 200,000" in read.refusal(",".join(map("c{}".format, range(200_001))) + "\n")
    assert 'line 3, column "b": a cell is past' in read.refusal("a,b\n1,x\n2," + "y" * (2**20 + 1) + "\n")
    monkeypatch.setattr(limits, "MAX_ROW_BYTES", 1 << 12)
    monkeypatch.setattr(limits, "BATCH_BYTES", 1 << 10)
    assert "line 1: a row is past" in read.refusal("x" * 10_000)
    assert "line 302: a row is past" in read.refusal(LONG + '1,"' + "x\n" * 10_000)


def test_a_late_row_may_pass_the_limit_of_columns_and_an_unread_cell_that_of_a_cell(read):
    assert "line 302: the table is past the limit" in read.refusal(LONG + "123456," * 300_000 + "\n")
    long_cell = '"' + 'y""' * 2**19 + '"'
    assert read(f"b,a\n{long_cell},1\nx,2\n", read("a\n1\n").specs).columns == {"a": [1, 2]}


def test_a_wide_table_is_read(read):
    names = [f"c{n}" for n in range(3000)]
    reading = read(",".join(names) + "\n" + ",".join(map(str, range(5, 3005))) + "\n")
    assert reading.columns == {name: [n] for n, name in enumerate(names, 5)}


def parquet_bytes():
    file = io.BytesIO()
    parquet.write_table(pa.table(EXPECTED), file)
    return file.getvalue()


@pytest.mark.parametrize("single_pass", [False, True])
@pytest.mark.parametrize("compress", [bytes, *COMPRESSORS.values()])
@pytest.mark.parametrize("content", [CLEAN.encode(), parquet_bytes()], ids=["csv", "parquet"])
def test_standard_input_reads_as_a_file_does_and_leaves_nothing_behind(
    read, monkeypatch, tmp_path, content, compress, single_pass
):
    specs, piped = read(CLEAN).specs, compress(content)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped)))
    with open_table("-", ReadOptions(), ignore, ignore, single_pass=single_pass) as table:
        for _ in range(1 if single_pass else 2):
            assert read.gather(table.batches(specs), specs).columns == EXPECTED
        assert table.checksum() == hashlib.sha256(piped).hexdigest()
        assert any(scratch.iterdir()) != (single_pass and content == CLEAN.encode())
    assert not any(scratch.iterdir())


@pytest.mark.parametrize("room", [0, limits.CACHE_BYTES])
def test_a_file_is_parsed_again_only_if_it_is_too_large_to_keep(read, monkeypatch, room):
    monkeypatch.setattr(limits, "CACHE_BYTES", room)
    with open_table(read.save(CLEAN), ReadOptions(), ignore, ignore) as table:
        specs = table.specs(table.names)
        read.save(CLEAN.replace("1.5", "9.5"))
        assert read.gather(table.batches(specs), specs).columns["x"][0] == (1.5 if room else 9.5)


def test_a_name_may_differ_in_case_and_a_misspelt_one_gets_a_suggestion(read):
    with open_table(
        read.save('Income,age,AGE,"a,b",Loan Size\n1,2,3,4,5\n'), ReadOptions(), ignore, ignore
    ) as table:
        assert table.resolve_all(["income, age", "a,b"], "--exclude") == ["Income", "age", "a,b"]
        assert table.resolve("loan_size", "--target") == "Loan Size"
        with pytest.raises(InputError, match='Did you mean "Income"'):
            table.resolve("incme", "--target")
        with pytest.raises(InputError, match='Which of "age", "AGE"'):
            table.resolve("Age", "--target")


WORDS = st.text('abé€ ,;|\t"\n#', max_size=6).map(lambda text: f"w{text}z")
CELLS = {
    "number": st.floats(allow_nan=False) | st.integers(-(10**7), 10**7).map(float),
    "text": WORDS,
    "date": st.dates(),
}


@st.composite
def tables(draw):
    kinds = draw(st.lists(st.sampled_from(list(CELLS)), min_size=1, max_size=4))
    n_rows = draw(st.integers(1, 12))
    columns = {"id": [n + 0.25 for n in range(n_rows)]}
    for position, kind in enumerate(kinds):
        cells = st.lists(st.none() | CELLS[kind], min_size=n_rows, max_size=n_rows)
        columns[f"{kind} {position}"] = draw(cells)
    return columns


@settings(max_examples=150)
@given(
    columns=tables(),
    delimiter=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.booleans(),
    grouped=st.booleans(),
)
def test_a_random_table_in_a_random_dialect_reads_back(
    read, small_batches, columns, delimiter, decimal, line_end, quoting, encoding, title, grouped
):
    def spell(value):
        if isinstance(value, float):
            text = format(value, "," if grouped else "").removesuffix(".0")
            return text.translate(str.maketrans(".,", ",.")) if decimal == "," else text
        return "" if value is None else str(value)

    def meaning(value):
        return value.toordinal() - 719_163 if hasattr(value, "toordinal") else value

    def line(cells):
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter, quoting=quoting).writerow(cells)
        return text.getvalue().removesuffix("\r\n") + line_end

    rows = [map(spell, row) for row in zip(*columns.values(), strict=True)]
    content = f"A title{line_end}" * title + "".join(map(line, [columns, *rows]))
    expected = {name: list(map(meaning, values)) for name, values in columns.items()}
    assert read(content.encode(encoding)).columns == expected


@settings(max_examples=150)
@given(st.lists(st.sampled_from(["a", "1", "2.5", ",", ",", ";", '"', "\n", "\n", "\r", " ", "é", "NA"])))
def test_any_jumble_is_read_or_refused_but_never_crashes(read, pieces):
    try:
        reading = read("".join(pieces))
    except InputError as error:
        assert error.remedy
    else:
        assert {len(cells) for cells in reading.columns.values()} == {len(reading.lines)}


@pytest.mark.parametrize(("cell", "level"), [("p\r\nq", "p\nq"), ("p\r-q", "p\n-q"), ("p,-q", "p,-q")])
def test_a_cell_across_the_first_megabyte_of_rows_stays_whole(read, cell, level):
    # The first row is one byte longer, which makes some cell's second byte the megabyte's last.
    reading = read("a,b\r\n1" + f'7,"{cell}"\r\n' * 110_000, keep=["b"])
    assert reading.kept["b"] == [cell] * 110_000
    assert reading.columns["b"] == [level] * 110_000
