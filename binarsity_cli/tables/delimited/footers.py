"""Remarks below a table: the row count of an SQL client, a source, footnotes."""

import re
from collections.abc import Sequence

from binarsity_cli.base.errors import quoted
from binarsity_cli.base.notices import Notify
from binarsity_cli.tables.cells.scan import read_cell
from binarsity_cli.tables.cells.traits import Conventions, Trait
from binarsity_cli.tables.delimited.dialect import Record

FOOTER_ROWS = 40
"""How many rows at the end are looked at."""

_ROW_COUNT = re.compile(r"\(\d+ [^\W\d].*\)$|\d+ (?:rows?|record\(?s?\)?) (?:in set|selected|affected)")
_REMARK = re.compile(r"[^\W\d][\w .]{,30}(?::\s|:$|\uff1a)|[#*\u2020\u00a9]|-- |[(\[]\w[)\]] ")


def footer_start(records: Sequence[Record]) -> int:
    """Where the footer starts among the last records of a table, or their number if there is none.

    A row cut short must stay an error, and a case with gaps must stay a case. So a footer has none of the
    table's values, and its first line is set apart or reads as a remark.
    """
    filled = [at for at, record in enumerate(records) if not record.is_blank]
    width = max((len(records[at].cells) for at in filled), default=0)
    start = len(records)
    for position in range(len(filled) - 1, max(len(filled) - FOOTER_ROWS, 0), -1):
        row, above = records[filled[position]], records[filled[position - 1]]
        if width > 1 and len(row.cells) == width and not _is_prose(row):
            break
        is_apart = (
            row.start > above.stop and position > 1 and above.start == records[filled[position - 2]].stop
        )
        if _opens_footer(row, above, width, is_apart):
            start = filled[position - 1] + 1
    return start


def report_footer(footer: Sequence[Record], width: int, unit: str, notify: Notify, warn: Notify) -> None:
    """Only a row of the table's width, and no sentence at that, could have been a case."""
    if rows := [record for record in footer if not record.is_blank]:
        first = rows[0].cells[0].strip()
        is_sure = len(rows[0].cells) != width or _ROW_COUNT.match(first) or _REMARK.match(first)
        (notify if is_sure else warn)(
            f"the footer from {unit} {rows[0].line} on is skipped: {quoted(rows[0].shown)}."
        )


def _is_word(cell: str) -> bool:
    return read_cell(cell, Conventions()).traits[:1] == (Trait.WORD,)


def _is_prose(row: Record) -> bool:
    """One cell of text, or a remark that its own commas have cut into cells."""
    first, *rest = [cell for cell in row.cells if cell.strip()]
    if not rest:
        return _is_word(first)
    return bool(_REMARK.match(first)) and (
        first.rstrip().endswith(":") or all(cell.startswith(" ") for cell in rest)
    )


def _opens_footer(row: Record, above: Record, width: int, is_apart: bool) -> bool:
    first, over = row.cells[0].strip(), above.cells[0].strip()
    if _ROW_COUNT.match(row.shown):
        return not _ROW_COUNT.match(over)
    if width == 1 or not _is_word(row.shown):
        return False
    if _REMARK.match(row.shown) and not _REMARK.match(above.shown):
        return True
    is_text = len(row.cells) < width or " " in row.shown
    stands_under_numbers = first[:1].isalpha() and over[:1].isdigit() and not _is_word(over)
    has_values = not all(map(_is_word, filter(str.strip, row.cells))) and not first[:1].isalpha()
    return is_text and not has_values and (stands_under_numbers or (is_apart and _is_prose(row)))
