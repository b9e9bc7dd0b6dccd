import sys

import pytest

from binarsity_cli.base.errors import InputError
from binarsity_cli.base.notices import ignore
from binarsity_cli.tables.delimited.decoding import as_utf8, read_lines

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]


def decoded(content, size=1 << 20):
    pieces = (content[start : start + size] for start in range(0, len(content), size))
    return b"".join(as_utf8(pieces, None, ignore, ignore)).decode()


@pytest.mark.parametrize("encoding", [*UNICODE, "cp1252"])
@pytest.mark.parametrize(
    "cell", ["é", "€5", "€5" * 80, "12°C", "±3", "½", "m²", "1\xa0234", "“q”", "§", "CAFÉ” é\n"]
)
def test_a_tiny_table_of_symbols_is_decoded(cell, encoding):
    text = f"a,b\n1,{cell}"
    assert decoded(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", UNICODE)
@pytest.mark.parametrize(("shift", "size"), [(0, 1), *((shift, 4097) for shift in range(4))])
def test_a_sample_or_a_stream_may_be_cut_inside_a_character(encoding, shift, size):
    text = "a" * shift + "a,b\n" + ("1," + "😀東" * 40 + "\n") * 40
    assert decoded(text.encode(encoding), size) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_letter_outside_ascii_may_come_late_in_a_stream(encoding):
    text = "a,b\n" + "1,x\n" * 2000 + "2,€\n" + "1,x\n" * 2000
    assert decoded(text.encode(encoding), 1) == text


def test_a_stray_byte_does_not_turn_utf8_into_windows_1252():
    with pytest.raises(InputError, match="not utf-8"):
        decoded("1,é\n".encode() * 5 + b"2,\xe9\n")


def test_a_guessed_code_page_is_a_warning_that_names_the_flag(read):
    content = "city,n\nМосква,1\n".encode("cp1251")  # noqa: RUF001
    assert "--encoding" in read(content).warnings
    named = read(content, encoding="cp1251")
    assert (named.columns["city"], named.warnings) == (["Москва"], "")


def test_ascii_needs_no_detector(monkeypatch):
    monkeypatch.setitem(sys.modules, "chardet", None)
    assert decoded(b"a,b\n1,2\n") == "a,b\n1,2\n"


@pytest.mark.parametrize("encoding", [*UNICODE, "cp1252"])
def test_lines_are_read_whatever_their_encoding_and_ends(tmp_path, encoding):
    (path := tmp_path / "names").write_bytes("âge\r\nb, c\rd\n".encode(encoding))
    assert read_lines(path) == ["âge", "b, c", "d"]


def test_a_missing_file_of_lines_is_named(tmp_path):
    with pytest.raises(InputError, match="absent: No such file"):
        read_lines(tmp_path / "absent")
