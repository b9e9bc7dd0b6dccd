"""Weka's ARFF: a line for each column, then rows of comma-separated cells.

scipy's reader refuses string columns and accents, and passes over extra cells, so it is not used.
"""

import io
import math
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from binarsity_cli.base import arrow
from binarsity_cli.base.errors import InputError, printable, quoted
from binarsity_cli.base.notices import Notify
from binarsity_cli.tables.cells.stored import mixed
from binarsity_cli.tables.delimited.decoding import as_utf8
from binarsity_cli.tables.limits import MAX_COLUMNS, batch_rows
from binarsity_cli.tables.names import name_columns
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.sources.date_patterns import DatePattern
from binarsity_cli.tables.sources.memory import MemorySource, refuse_too_much_to_load

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(
    rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{|numeric|real|integer|string|date)\s*({_QUOTED}|[^%]*)", re.I
)
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_CELL = re.compile(rf"({_QUOTED}|[^\s,](?:(?! %)[^,\t])*+|(?=,))\s*(?:,\s*|%.*)?")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_Lines = Iterator[tuple[int, str]]


class _Attribute(NamedTuple):
    name: str
    declared: str
    """The word for its type, in lower case, or the brace that opens its levels."""
    pattern: DatePattern | None


def read_arff(name: str, path: Path, options: ReadOptions, notify: Notify, warn: Notify) -> MemorySource:
    """Each column has its declared type. Only a cell that does not fit it is judged as in a text file."""
    refuse_too_much_to_load(name, path.stat().st_size)
    text = io.BytesIO(b"".join(as_utf8(iter([path.read_bytes()]), options.encoding, notify, warn)))
    stripped = enumerate(map(str.strip, io.TextIOWrapper(text, "utf-8")), 1)
    lines = ((number, line) for number, line in stripped if line and line[0] != "%")
    header = list(islice(_attributes(name, lines), MAX_COLUMNS + 1))
    positions = name_columns([attribute.name for attribute in header], name, options.keep_index, notify)
    rows = _rows(name, lines, header, options)
    pieces = [[_typed([], attribute)] for attribute in header]
    while batch := list(islice(rows, batch_rows(len(header)))):
        for arrays, attribute, cells in zip(pieces, header, zip(*batch, strict=True), strict=True):
            arrays.append(_typed(cells, attribute))
    columns = {column: pa.concat_arrays(pieces[position]) for column, position in positions.items()}
    columns |= {
        column: columns[column].dictionary_encode()
        for column, position in positions.items()
        if header[position].declared in ("{", "string")
    }
    source = MemorySource(columns, max(map(len, columns.values()), default=0), name=name)
    source.format_name, source.heeded_options = "an ARFF file", ("encoding", "keep_index")
    return source


def _typed(cells: Sequence[str], attribute: _Attribute) -> pa.Array:
    if attribute.declared in ("{", "string", "date"):
        return arrow.from_strings(cells)
    return mixed(cells, np.array([float(cell) if _NUMBER.fullmatch(cell) else math.nan for cell in cells]))


def _attributes(name: str, lines: _Lines) -> Iterator[_Attribute]:
    remedy = "Fix the line, or save the table as CSV."
    for number, line in lines:
        if line.lower().startswith("@data"):
            return
        match = _ATTRIBUTE.match(line)
        if match:
            declared, form = match[2].lower(), match[3].strip()
            try:
                pattern = DatePattern(_unquoted(form)) if declared == "date" and form else None
            except ValueError as error:
                cause = f"the date format {form} cannot be read: {error}."
                raise InputError(printable(cause), remedy, f"{name}, line {number}") from error
            yield _Attribute(_unquoted(match[1]), declared, pattern)
        elif not line.lower().startswith("@relation"):
            cause = f"{quoted(line)} is no numeric, nominal, string or date attribute of an ARFF file."
            raise InputError(cause, remedy, f"{name}, line {number}")


def _rows(name: str, lines: _Lines, header: list[_Attribute], options: ReadOptions) -> Iterator[list[str]]:
    width = len(header)
    patterns = {position: attribute.pattern for position, attribute in enumerate(header) if attribute.pattern}
    for number, line in lines:
        if line[0] == "{":
            raise InputError("sparse ARFF is not read.", "Save the table as CSV.", f"{name}, line {number}")
        cells = ["" if cell.rstrip() == "?" else _unquoted(cell) for cell in _CELL.findall(line)]
        if len(cells) != width:
            cause = f"the row has {len(cells):,} cells, but there are {width:,} attributes."
            raise InputError(cause, "Fix the row.", f"{name}, line {number}")
        for position, pattern in patterns.items():
            is_missing = not cells[position] or cells[position] in options.missing
            date = "" if is_missing else pattern.respelt(cells[position])
            if date is None:
                declared = quoted(pattern.declared)
                cause = f"{quoted(cells[position])} is not a date of the declared format {declared}."
                place = f"{name}, line {number}, column {quoted(header[position].name)}"
                raise InputError(cause, "Fix the value or the format.", place)
            cells[position] = date
        yield cells


def _unquoted(cell: str) -> str:
    if not cell.startswith(("'", '"')) or cell[-1] != cell[0]:
        return cell.rstrip()
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), cell[1:-1])
