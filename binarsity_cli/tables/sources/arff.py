"""Weka's ARFF: a line for each column, then rows of comma-separated cells.

scipy's reader refuses string columns and accents, and passes over extra cells, so it is not used.
"""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa

from binarsity_cli.base import arrow
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.notices import Notify
from binarsity_cli.tables.limits import MAX_COLUMNS, batch_rows
from binarsity_cli.tables.names import name_columns
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.sources.memory import MemorySource, refuse_too_much_to_load

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{|numeric|real|integer|string|date)", re.I)
_CELL = re.compile(rf"({_QUOTED}|[^\s,](?:(?! %)[^,\t])*+|(?=,))\s*(?:,\s*|%.*)?")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_Lines = Iterator[tuple[int, str]]


def read_arff(name: str, path: Path, options: ReadOptions, notify: Notify) -> MemorySource:
    """Nominal and string columns are text. The cells of the others are judged as in any text file."""
    refuse_too_much_to_load(name, path.stat().st_size)
    try:
        with path.open(encoding=options.encoding or "utf-8-sig") as file:
            stripped = enumerate(map(str.strip, file), 1)
            lines = ((number, line) for number, line in stripped if line and line[0] != "%")
            header = list(islice(_attributes(name, lines), MAX_COLUMNS + 1))
            positions = name_columns([column for column, _ in header], name, options.keep_index, notify)
            rows = _rows(name, lines, len(header))
            pieces = [[arrow.from_strings([])] for _ in header]
            while batch := list(islice(rows, batch_rows(len(header)))):
                for own, cells in zip(pieces, zip(*batch, strict=True), strict=True):
                    own.append(arrow.from_strings(cells))
    except UnicodeError as error:
        raise InputError(
            "the text is in another encoding.", "Pass --encoding, such as cp1252.", name
        ) from error
    columns = {column: pa.concat_arrays(pieces[at]) for column, at in positions.items()}
    columns |= {
        column: columns[column].dictionary_encode()
        for column, at in positions.items()
        if header[at][1].lower() in ("{", "string")
    }
    return MemorySource(columns, max(map(len, columns.values()), default=0), name=name)


def _attributes(name: str, lines: _Lines) -> Iterator[tuple[str, str]]:
    for number, line in lines:
        if line.lower().startswith("@data"):
            return
        if match := _ATTRIBUTE.match(line):
            yield _unquoted(match[1]), match[2]
        elif not line.lower().startswith("@relation"):
            cause = f"{quoted(line)} is no numeric, nominal, string or date attribute of an ARFF file."
            raise InputError(cause, "Fix the line, or save the table as CSV.", f"{name}, line {number}")


def _rows(name: str, lines: _Lines, width: int) -> Iterator[list[str]]:
    for number, line in lines:
        if line[0] == "{":
            raise InputError("sparse ARFF is not read.", "Save the table as CSV.", f"{name}, line {number}")
        cells = ["" if cell.rstrip() == "?" else _unquoted(cell) for cell in _CELL.findall(line)]
        if len(cells) != width:
            cause = f"the row has {len(cells):,} cells, but there are {width:,} attributes."
            raise InputError(cause, "Fix the row.", f"{name}, line {number}")
        yield cells


def _unquoted(cell: str) -> str:
    if not cell.startswith(("'", '"')) or cell[-1] != cell[0]:
        return cell.rstrip()
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), cell[1:-1])
