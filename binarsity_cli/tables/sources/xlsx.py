"""What calamine does not tell about a sheet of an .xlsx file, found in its XML before the sheet is loaded."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache
from xml.etree import ElementTree
from zipfile import ZipFile

from binarsity_cli.tables.sources.markup import Markup

_CHUNK_BYTES = 1 << 22
_FILLED = re.compile(rb""" r=["']([A-Z]{1,3})(\d+)["'][^>]*+(?<!/)>(?!</)""")
_CELL = rb"""<(?:\w+:)?c(?=[^>]*? r=["']([A-Z]{1,3})(\d+)["'])"""
_VALUE = rb"(?:<(?:\w+:)?v>([^<]*))?"
_FORMULA = rb"<(?:\w+:)?f\b[^>]*?(?:/>|>[^<]*</[^>]*>)\s*"
_ERRORS = re.compile(_CELL + rb"""[^>]*? t=["']e["'][^>]*>\s*(?:""" + _FORMULA + rb")?" + _VALUE)
_FORMULAS = re.compile(_CELL + rb"([^>]*)>\s*" + _FORMULA + _VALUE)
_STYLED = _CELL + rb"""[^>]*? s=["'](%b)["']([^>]*)>\s*(?:""" + _FORMULA + rb")?" + _VALUE
_TEXT_TYPE = re.compile(rb""" t=["']s""")
_LITERAL = re.compile(r'"[^"]*"|\\.')
_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}


def read_markup(archive: ZipFile, title: str) -> Markup:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    formats = _number_formats(archive)
    padding = {style: len(code) for style, code in formats.items() if re.fullmatch("00+", code)}
    styled = re.compile(_STYLED % b"|".join(padding))
    percentages = [style for style, code in formats.items() if "%" in _LITERAL.sub("", code)]
    in_percent = re.compile(_STYLED % b"|".join(percentages))
    markup = Markup()
    zeros: dict[int, list[int]] = {}
    computed: set[int] = set()
    fractional: set[int] = set()
    for text in _whole_rows(archive, _sheet_path(archive, book, title)):
        filled = _FILLED.findall(text)
        if filled:
            markup.n_filled += len(filled)
            letters, number = max(dict(filled).items(), key=lambda cell: _column(cell[0]))
            markup.last_column = max(markup.last_column, (_column(letters), (letters + number).decode()))
            letters, number = filled[-1]
            markup.last_row = max(markup.last_row, (int(number) - 1, (letters + number).decode()))
        for letters, number, value in _ERRORS.findall(text) if b'"e"' in text or b"'e'" in text else ():
            markup.errors.setdefault(int(number) - 1, {})[_column(letters)] = value.decode()
        for letters, number, style, _, value in styled.findall(text) if padding else ():
            markup.digits.setdefault(int(number) - 1, {})[_column(letters)] = padding[style]
            if value.partition(b".")[2].strip(b"0"):
                fractional.add(_column(letters))
        for letters, _, _, attributes, value in in_percent.findall(text) if percentages else ():
            if value and not _TEXT_TYPE.search(attributes):
                markup.percentages.add(_column(letters))
        has_formulas = b"</f>" in text or b":f>" in text
        for letters, number, attributes, value in _FORMULAS.findall(text) if has_formulas else ():
            if value == b"0":
                zeros.setdefault(_column(letters), []).append(int(number) - 1)
            elif value or b"str" in attributes.lower():  # An empty string is a result.
                computed.add(_column(letters))
            else:
                markup.uncomputed.setdefault(_column(letters), []).append(int(number) - 1)
    for digits in markup.digits.values():  # A column with fractions holds no codes.
        for column in fractional:
            digits.pop(column, None)
    # XlsxWriter saves 0 for every formula, and asks for them all to be computed on opening.
    if any(item.get("fullCalcOnLoad") in ("1", "true") for item in book.iterfind("{*}calcPr")):
        markup.uncomputed |= {column: rows for column, rows in zeros.items() if column not in computed}
    return markup


@cache
def _column(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters))) - 1


def _sheet_path(archive: ZipFile, book: ElementTree.Element, title: str) -> str:
    sheet = next(item for item in book.iterfind("{*}sheets/{*}sheet") if item.get("name") == title)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(item.attrib["Target"] for item in links if item.get("Id") == link)
    return posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")


def _number_formats(archive: ZipFile) -> dict[bytes, str]:
    """By style."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    codes = _BUILT_IN_FORMATS | {
        item.get("numFmtId", ""): item.get("formatCode", "") for item in styles.iterfind("{*}numFmts/*")
    }
    used = (codes.get(item.get("numFmtId", ""), "") for item in styles.iterfind("{*}cellXfs/*"))
    return {b"%d" % style: code for style, code in enumerate(used)}


def _whole_rows(archive: ZipFile, path: str) -> Iterator[bytes]:
    rest = b""
    with archive.open(path) as file:
        while chunk := file.read(max(_CHUNK_BYTES, len(rest))):
            text, end, rest = (rest + chunk).rpartition(b"row>")
            yield text + end
