"""A sheet of a workbook. It is laid out like a CSV file, but its numbers stay numbers."""

import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile, is_zipfile

import numpy as np
import pyarrow as pa

from binarsity_cli.base.errors import InputError, listed, quoted
from binarsity_cli.base.notices import Notify
from binarsity_cli.tables import limits
from binarsity_cli.tables.cells.dates import spell_duration
from binarsity_cli.tables.cells.stored import MIXED, mixed
from binarsity_cli.tables.delimited.dialect import Record
from binarsity_cli.tables.delimited.footers import FOOTER_ROWS, footer_start, report_footer
from binarsity_cli.tables.delimited.layout import report_skipped
from binarsity_cli.tables.delimited.search import SearchedSource
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.source import RawBatch, Scanner
from binarsity_cli.tables.sources import ods, xlsx
from binarsity_cli.tables.sources.markup import Markup, cell_name

_SAMPLE_ROWS = 100
_ROWS_AT_ONCE = 8192
_CLEAR_STRAY = "Clear the cells that lie far from the table (Ctrl+End goes there), or save the sheet as CSV."
_DAY_ZERO = {1900: datetime(1899, 12, 31), 1904: datetime(1904, 1, 1)}
"""From which each of a workbook's two calendars counts, by its first year."""
_LONGEST_CLOCK = timedelta(days=59)
"""The next day is 29 February 1900, which only workbooks have, and which calamine takes for the 28th."""
_TRIAL = """
import resource, sys, python_calamine
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[2]),) * 2)
book = python_calamine.load_workbook(open(sys.argv[1], "rb"))
for title in book.sheet_names:
    book.get_sheet_by_name(title, load_merged_cells=False)
"""


class _Number(str):
    """A stored number, in the digits that give it back exactly. Finding the table takes it for any cell."""

    __slots__ = ()


class ExcelSource(SearchedSource[str]):
    unit = "row"
    format_name = "a workbook"
    heeded_options = ("header", "skip_lines", "empty_rows", "keep_index", "sheet")

    def __init__(self, name: str, path: Path, options: ReadOptions, notify: Notify, warn: Notify) -> None:
        super().__init__(name, options, notify, warn)
        try:
            import python_calamine as calamine
        except ImportError as error:
            remedy = 'Run pip install ".[excel]" in the checkout, or save the sheet as CSV.'
            raise InputError("reading a workbook needs the excel extra.", remedy, name) from error
        self._path = path
        self._loaded: tuple[str, Any, Markup] | None = None
        with self._reading(), open(path, "rb") as file:
            self._read_markup = self._check_size()
            file.seek(0)
            self._book = calamine.load_workbook(file)  # Given a path, it would trust the extension.
        sheets = [item for item in self._book.sheets_metadata if item.typ == calamine.SheetTypeEnum.WorkSheet]
        self._titles = [sheet.name for sheet in sheets]
        visible = [sheet.name for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible]
        self._visible = visible or self._titles[:1]
        if not sheets:
            raise InputError("the workbook has no sheet of cells.", "Check the file.", name)

    def _check_size(self) -> Callable[[ZipFile, str], Markup] | None:
        """Returns the reader of the format's markup, if it has one. That of .xlsx measures each sheet."""
        size, members = self._path.stat().st_size, []
        if is_zipfile(self._path):
            with ZipFile(self._path) as archive:
                size, members = sum(item.file_size for item in archive.infolist()), archive.namelist()
        if size > limits.MAX_WORKBOOK_BYTES:
            most = limits.MAX_WORKBOOK_BYTES >> 20
            cause = f"the workbook unpacks to {size >> 20:,} MB, past the limit of {most:,} MB."
            raise InputError(cause, "Save the sheet as CSV.", self.name)
        if "xl/workbook.xml" in members:
            return xlsx.read_markup
        # calamine allocates every cell up to the farthest, and aborts the process if it cannot.
        room = limits.SPARE_WORKBOOK_BYTES + 30 * size
        trial = subprocess.run([sys.executable, "-c", _TRIAL, self._path, str(room)], capture_output=True)
        if trial.returncode < 0:
            cause = (
                f"a sheet is nearly empty, but spans more cells than fit in the limit of {room >> 20:,} MB."
            )
            raise InputError(cause, _CLEAR_STRAY, self.name)
        return ods.read_markup if "content.xml" in members else None

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (InputError, MemoryError, KeyboardInterrupt):
            raise
        except BaseException as error:  # A panic in calamine is no Exception.
            cause = f"this is not a readable workbook ({str(error).rstrip('.')})."
            raise InputError(
                cause, "Save it again as .xlsx or CSV, without a password.", self.name
            ) from error

    def _ways(self) -> Iterator[str]:
        wanted = self._options.sheet
        if wanted is not None:
            named = [title for title in self._titles if title.casefold() == wanted.casefold()]
            if not named:
                raise InputError(
                    f"no sheet {quoted(wanted)}.", f"The sheets are {listed(self._titles)}.", self.name
                )
            return iter(named[:1])
        # A cover or a page of notes may come first, so prefer a sheet with several rows and columns.
        first = next(filter(self._holds_table, self._visible), self._visible[0])
        return iter(dict.fromkeys([first, *self._visible]))

    def _holds_table(self, title: str) -> bool:
        return sum(sum(map(bool, row.cells)) > 1 for row in self._head(title)) > 1

    def _head(self, way: str) -> list[Record]:
        head = list(islice(self._records(way), _SAMPLE_ROWS))
        width = max((len(record.cells) for record in head), default=0)
        return [_padded(record, width) for record in head]

    def _adopt(self, way: str) -> None:
        if self._options.sheet is None and len(self._visible) > 1:
            self._notify(f"sheet {quoted(way)} is read of {listed(self._visible)} (see --sheet).")

    def _load(self, title: str) -> tuple[Any, Markup]:
        """One sheet is in memory at a time."""
        if self._loaded is None or self._loaded[0] != title:
            self._loaded, markup = None, Markup()
            with self._reading():
                if self._read_markup:
                    with ZipFile(self._path) as archive:
                        markup = self._read_markup(archive, title)
                if markup.n_spanned > max(limits.MAX_SPARSE_CELLS, 20 * markup.n_filled):
                    far = listed(list(dict.fromkeys([markup.last_row[1], markup.last_column[1]])))
                    raise InputError(
                        f"values as far out as {far} make the sheet span {markup.n_spanned:,} cells, past "
                        f"the limit of {limits.MAX_SPARSE_CELLS:,} for one that is nearly empty.",
                        _CLEAR_STRAY,
                        f"{self.name}, sheet {quoted(title)}",
                    )
                is_ods = self._read_markup is ods.read_markup  # calamine cannot read its merged cells.
                sheet = self._book.get_sheet_by_name(title, load_merged_cells=not is_ods)
                if not is_ods:
                    markup.merges = sheet.merged_cell_ranges
                self._loaded = title, sheet, markup
        return self._loaded[1:]

    def _records(self, title: str) -> Iterator[Record]:
        """The rows that hold anything. A cell merged downwards gives its value to each of its rows."""
        sheet, markup = self._load(title)
        if sheet.start is None:
            return
        merges: dict[int, list[tuple[int, int]]] = {}
        for (top, left), (bottom, _) in markup.merges:
            merges.setdefault(top, []).append((left, bottom))
        running: dict[int, tuple[str, int]] = {}
        margin = [""] * sheet.start[1]
        is_clock_column = cache(partial(_is_clock_column, sheet))
        for row, values in enumerate(sheet.iter_rows()):
            if values.count("") == len(values) and row not in markup.errors:
                continue
            for column, value in enumerate(values):
                if isinstance(value, date) and value.year in _DAY_ZERO and is_clock_column(column):
                    values[column] = _since_day_zero(value)
            cells = margin + [value if type(value) is str else _spell(value) for value in values]
            for column, error in markup.errors.get(row, {}).items():
                cells[column] = error
            for column, digits in markup.digits.get(row, {}).items():
                if column < len(cells) and cells[column].removeprefix("-").isdigit():
                    cells[column] = cells[column].zfill(digits)
            running = {column: merge for column, merge in running.items() if merge[1] >= row}
            if running and any(cell and column not in running for column, cell in enumerate(cells)):
                for column, (merged, _) in running.items():
                    cells[column] = merged
            running |= {left: (cells[left], end) for left, end in merges.get(row, ()) if left < len(cells)}
            while cells and not cells[-1].strip():
                cells.pop()
            if cells and row >= (self._options.skip_lines or 0):
                yield Record(cells, row + 1, start=row + 1, stop=row + 2)

    def batches(
        self, names: Sequence[str], scanner: Scanner, keep_empty_rows: bool = False
    ) -> Iterator[RawBatch]:
        layout = self._chosen[1]
        self._refuse_uncomputed(names)
        rows = self._rows(layout.keeps_empty_rows(self._options, keep_empty_rows))
        while batch := list(islice(rows, min(_ROWS_AT_ONCE, limits.batch_rows(layout.width)))):
            columns = {name: _column([row.cells[layout.positions[name]] for row in batch]) for name in names}
            locate = partial(self._locate, [row.line for row in batch])
            yield RawBatch(len(batch), columns, scanner(columns), locate)

    def types(self, name: str) -> set[pa.DataType]:
        return {MIXED}

    def stores_percentages(self, name: str) -> bool:
        title, layout = self._chosen
        position = layout.positions[name]
        if self._read_markup is not None:
            return position in self._load(title)[1].percentages
        cells = (row.cells[position] for row in layout.sample if position < len(row.cells))
        if any(isinstance(cell, _Number) and not float(cell).is_integer() for cell in cells):
            self._warn(
                f"`--percent points` cannot apply to the numbers stored in {quoted(name)}: .xls and .xlsb "
                "files store 12% as 0.12, and their formats are not read. If these are percentages, save the "
                "sheet as CSV."
            )
        return False

    def sample(self) -> list[list[str]]:
        return [[cell for cell in cells if not isinstance(cell, _Number)] for cells in super().sample()]

    def _refuse_uncomputed(self, names: Sequence[str]) -> None:
        title, layout = self._chosen
        uncomputed = self._load(title)[1].uncomputed
        cells = {}
        for name in names:
            column = layout.positions[name]
            rows = [row for row in uncomputed.get(column, ()) if row >= layout.above.line]
            if rows:
                cells[name] = cell_name(min(rows), column)
        if cells:
            raise InputError(
                f"formulas in {listed(list(cells), 4)} were never computed, so the file lacks their values.",
                "Recalculate and save the workbook in a spreadsheet program, or pass them to --exclude.",
                f"{self.name}, cell {next(iter(cells.values()))}",
            )

    def _locate(self, numbers: list[int], row: int) -> str:
        return f"{self.name}, row {numbers[row]}"

    def _body(self) -> Iterator[Record]:
        """The rows between the header and the footer."""
        title, layout = self._chosen
        last: deque[Record] = deque()
        for record in self._records(title):
            if record.line > layout.above.line:
                last.append(_padded(record, layout.width))
            if len(last) > FOOTER_ROWS:
                yield last.popleft()
        tail = [layout.above, *last]
        start = footer_start(tail)
        report_footer(tail[start:], layout.width, "row", self._notify, self._warn)
        yield from tail[1:start]

    def _rows(self, keep_empty_rows: bool) -> Iterator[Record]:
        layout = self._chosen[1]
        expected = layout.above.line + 1
        empty: list[int] = []
        repeats: list[int] = []
        for record in self._body():
            gap, expected = range(expected, record.line), record.line + 1
            if keep_empty_rows:
                yield from (Record([""] * layout.width, number) for number in gap)
            else:
                empty += gap
            if layout.repeats_header(record.cells):
                repeats.append(record.line)
            else:
                yield Record(layout.padded(record.cells, f"{self.name}, row {record.line}"), record.line)
        report_skipped(empty, repeats, "row", self._options, self._warn)


def _padded(record: Record, width: int) -> Record:
    short = width - len(record.cells)
    return record._replace(cells=record.cells + [""] * short) if short > 0 else record


def _since_day_zero(moment: date) -> timedelta:
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, time())
    return moment - _DAY_ZERO.get(moment.year, datetime.min)


def _is_clock_column(sheet: Any, column: int) -> bool:
    """Whether the column's dates are times of a day or more, as 36:00 under the format h:mm.

    A workbook stores both as days since its day zero. Such times all lie in the first weeks of the calendar,
    and some cell of their column has a clock, unlike a column that holds only the placeholder 1900-01-01.
    """
    has_clock = False
    for values in sheet.iter_rows():
        value = values[column]
        if isinstance(value, date) and _since_day_zero(value) >= _LONGEST_CLOCK:
            return False
        has_clock |= isinstance(value, datetime | time | timedelta)
    return has_clock


def _spell(value: object) -> str:
    """Dates and durations get a spelling that can be read only one way."""
    if type(value) in (float, int):
        return _Number(str(value).removesuffix(".0"))
    if isinstance(value, timedelta):
        return spell_duration(value)
    return str(value).removesuffix(" 00:00:00")


def _column(cells: list[str]) -> pa.Array:
    return mixed(cells, np.array([float(cell) if type(cell) is _Number else np.nan for cell in cells]))
