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

_ROW_COUNT = re.compile(r"\(\d+ rows?\b.*\)$|\d+ (?:rows?|record\(?s?\)?) (?:in set|selected|affected)")
_SOURCE = re.compile(r"(?i)(?:sources?|notes?|quelle|fuente|fonte|bron) ?:")
_REMARK = re.compile(
    r"[^\W\d][\w .]{,30}(?::\s|:$|\uff1a)|[#*\u2020\u00a9]|-- |```|[(\[]\w[)\]] |\(\d+ \D+\)$"
)


def footer_start(records: Sequence[Record]) -> int:
    """Where the footer starts among the last records of a table, or their number if there is none.

    A row cut short must stay an error, and a case with gaps must stay a case. So a footer has none of the
    table's values, and its first line is set apart or reads as a remark.
    """
    filled = [index for index, record in enumerate(records) if not record.is_blank]
    width = max((len(records[index].cells) for index in filled), default=0)
    n_sure = len(filled)
    while n_sure > max(1, len(filled) - FOOTER_ROWS):
        row = records[filled[n_sure - 1]]
        if len(row.cells) == width > 1 and not _is_prose(row):
            break
        n_sure -= 1
    table = [records[index] for index in filled[:n_sure]]
    for position in range(max(n_sure, 1), len(filled)):
        row, above, before = (records[filled[max(position - back, 0)]] for back in range(3))
        is_apart = row.start > above.stop and above.start == before.stop
        if _ROW_COUNT.match(row.shown) or (width > 1 and _opens_footer(row, table, width, is_apart)):
            return filled[position - 1] + 1
        table.append(row)
    return len(records)


def report_footer(footer: Sequence[Record], width: int, unit: str, notify: Notify, warn: Notify) -> None:
    """Only a row of the table's width, right under it, could have been a case."""
    rows = [record for record in footer if not record.is_blank]
    if rows:
        first = rows[0]
        is_sure = len(first.cells) != width or first is not footer[0] or _ROW_COUNT.match(first.shown)
        is_sure = is_sure or _SOURCE.match(first.shown)
        say = notify if is_sure else warn
        say(f"the footer from {unit} {first.line} on is skipped: {quoted(first.shown)}.")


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


def _opens_footer(row: Record, table: list[Record], width: int, is_apart: bool) -> bool:
    if not _is_word(row.shown):
        return False
    margin = next(position for position, cell in enumerate(table[0].cells) if cell.strip())
    first, *column = ("".join(item.cells[margin : margin + 1]).strip() for item in (row, *table[1:]))
    is_short = len(row.cells) < width
    if _REMARK.match(first) and (is_short or (column and not any(map(_REMARK.match, column)))):
        return True
    is_under_numbers = first[:1].isalpha() and any(column) and not any(map(_is_word, column))
    stands_out = is_apart and _is_prose(row) and (is_short or not any(map(_is_prose, table[1:])))
    return (is_short or " " in row.shown) and (is_under_numbers or stands_out)
