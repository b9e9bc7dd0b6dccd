"""A sheet of an .xlsx workbook. Its cells are spelt as text, and read like those of a CSV file."""

import re
import warnings
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from binarsity_cli.base import arrow
from binarsity_cli.base.errors import InputError, listed, quoted
from binarsity_cli.base.notices import Notify
from binarsity_cli.tables.columns import ColumnSpec
from binarsity_cli.tables.delimited.dialect import Record
from binarsity_cli.tables.delimited.layout import find_layout, report_empty_rows
from binarsity_cli.tables.limits import batch_rows
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.sources.source import RawBatch, Scanner, Source

_SAMPLE_ROWS = 100
_ROWS_AT_ONCE = 8192


class ExcelSource(Source):
    is_text = True

    def __init__(self, name: str, path: Path, options: ReadOptions, notify: Notify, warn: Notify) -> None:
        self.name = name
        self._options = options
        self._warn = warn
        self._read = partial(_records, name, path, options, notify)
        self._unread: Iterator[Record] | None = self._read()
        head = list(islice(self._unread, _SAMPLE_ROWS))
        self._unread = chain(head, self._unread)
        width = max((len(record.cells) for record in head), default=0)
        self._layout = find_layout([_padded(record, width) for record in head], name, options, notify, warn)
        self.names = list(self._layout.positions)

    def sample(self) -> list[list[str]]:
        return self._layout.sample_columns()

    def batches(
        self, names: Sequence[str], scanner: Scanner, keep_empty_rows: bool = False
    ) -> Iterator[RawBatch]:
        rows = self._rows(self._layout.keeps_empty_rows(self._options, keep_empty_rows))
        while batch := list(islice(rows, min(_ROWS_AT_ONCE, batch_rows(self._layout.width)))):
            positions = self._layout.positions
            columns = {
                name: arrow.from_strings([row.cells[positions[name]] for row in batch]) for name in names
            }
            locate = partial(self._locate, [row.line for row in batch])
            yield RawBatch(len(batch), columns, scanner(columns), locate)

    def _locate(self, numbers: list[int], row: int) -> str:
        return f"{self.name}, row {numbers[row]}"

    def _rows(self, keep_empty_rows: bool) -> Iterator[Record]:
        records, self._unread = self._unread or self._read(), None
        layout = self._layout
        expected = layout.first.line + (layout.header is not None)
        skipped: list[int] = []
        for record in records:
            if record.line < expected:
                continue
            gap = range(expected, record.line)
            if keep_empty_rows:
                yield from (Record([""] * layout.width, number) for number in gap)
            else:
                skipped += gap
            cells = layout.padded(record.cells, f"{self.name}, row {record.line}")
            yield Record(cells, record.line)
            expected = record.line + 1
        report_empty_rows(skipped, "row", self._options, self._warn)


def _padded(record: Record, width: int) -> Record:
    return record._replace(cells=record.cells + [""] * (width - len(record.cells)))


def _records(name: str, path: Path, options: ReadOptions, notify: Notify) -> Iterator[Record]:
    """The rows that hold anything."""
    try:
        import openpyxl
    except ImportError as error:
        remedy = 'Run pip install ".[excel]" in the checkout, or save the sheet as CSV.'
        raise InputError("reading a workbook needs the excel extra.", remedy, name) from error
    warnings.filterwarnings("ignore", module="openpyxl")  # They concern styles and extensions.
    try:
        with open(path, "rb") as file:
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheet = _choose_sheet(workbook.worksheets, name, options.sheet, notify)
            rows = islice(enumerate(sheet.iter_rows(), 1), options.skip_lines, None)
            for number, row in rows:
                cells = [_spell(cell) for cell in row]
                while cells and not cells[-1].strip():
                    cells.pop()
                if cells:
                    yield Record(cells, number, start=number, stop=number + 1)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise.
        cause = f"this is not a readable .xlsx workbook ({error})."
        raise InputError(cause, "Save it again as .xlsx or CSV.", name) from error


def _choose_sheet(sheets: list[Any], name: str, wanted: str | None, notify: Notify) -> Any:
    for sheet in sheets:
        sheet.reset_dimensions()  # Some programs record a wrong size, which would cut the sheet short.
    if wanted is not None:
        for sheet in sheets:
            if sheet.title.casefold() == wanted.casefold():
                return sheet
        remedy = f"The sheets are {listed([sheet.title for sheet in sheets])}."
        raise InputError(f"no sheet {quoted(wanted)}.", remedy, name)
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    if len(visible) <= 1:
        return (visible or sheets)[0]
    # A cover or a page of notes may come first, so prefer a sheet with several rows and columns.
    tables = (sheet for sheet in visible if _holds_table(sheet))
    chosen = next(tables, visible[0])
    notify(
        f"sheet {quoted(chosen.title)} is read of {listed([sheet.title for sheet in visible])} (see --sheet)."
    )
    return chosen


def _holds_table(sheet: Any) -> bool:
    rows = islice(sheet.iter_rows(values_only=True), _SAMPLE_ROWS)
    return sum(len(row) - row.count(None) > 1 for row in rows) > 1


def _spell(cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, timedelta):
        return ColumnSpec("", "time").show(value.total_seconds())
    if type(value) is int and re.fullmatch("00+", cell.number_format or ""):
        return f"{value:0{len(cell.number_format)}}"
    return str(value).removesuffix(" 00:00:00")
