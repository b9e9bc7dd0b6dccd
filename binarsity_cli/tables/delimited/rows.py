"""A batch of text as columns of strings. pyarrow parses; Python's csv takes over where it is irregular."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from binarsity_cli.base import arrow
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.tables import limits
from binarsity_cli.tables.delimited.batches import TextBatch
from binarsity_cli.tables.delimited.dialect import Dialect
from binarsity_cli.tables.delimited.layout import Layout
from binarsity_cli.tables.source import Arrays


@dataclass(frozen=True)
class ParsedBatch:
    columns: Arrays
    lines: NDArray[np.intp] | Sequence[int]
    skipped: list[int]
    """The lines of rows that had delimiters but no values."""
    repeats: list[int]
    """The lines that repeated the header."""


@dataclass(frozen=True)
class RowParser:
    name: str
    dialect: Dialect
    layout: Layout
    positions: dict[str, int]
    """The columns to read."""
    keep_empty_rows: bool
    header_end: bytes
    """The last bytes of the header's line, without the line feed."""

    def parse(self, batch: TextBatch) -> ParsedBatch:
        longest = np.diff(batch.ends, prepend=-1).max(initial=0)
        is_plain = batch.is_regular and 0 < longest <= limits.LONG_ROW_BYTES and not self.dialect.is_aligned
        rows = (self._parse_quickly(batch, int(longest)) if is_plain else None) or self._parse_slowly(batch)
        if len(rows.lines) and longest > limits.MAX_CELL_BYTES:
            self._refuse_long_cells(rows)
        return rows

    def place(self, line: int) -> str:
        return f"{self.name}, line {line}"

    def _parse_quickly(self, batch: TextBatch, longest: int) -> ParsedBatch | None:
        """None if the rows are not all alike."""
        layout, positions, keep_empty_rows = self.layout, self.positions, self.keep_empty_rows
        wanted = [str(position) for position in (*positions.values(), *layout.unused)] or ["0"]
        # Small blocks stay in the cache. But where one ends within a cell's CRLF, pyarrow drops the LF.
        has_breaks, whole = not isinstance(batch.lines, range), len(batch.data) + 1
        block = whole if has_breaks else min(whole, max(1 << 20, 1024 * longest))
        try:
            table = csv.read_csv(
                pa.BufferReader(pa.py_buffer(batch.data)),
                csv.ReadOptions(
                    use_threads=False,
                    block_size=block,
                    column_names=[str(position) for position in range(layout.width)],
                ),
                csv.ParseOptions(
                    delimiter=self.dialect.delimiter,
                    quote_char=batch.has_quotes and self.dialect.quote,
                    newlines_in_values=has_breaks,  # It costs a second pass.
                    ignore_empty_lines=layout.width > 1,
                ),
                csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(wanted, pa.string()),
                    include_columns=wanted,
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid:
            return None
        columns = [arrow.whole(column) for column in table.columns]
        unused = columns[len(positions) : len(positions) + len(layout.unused)]
        blank, empty = self._rows_without_values(batch)
        has_unnamed_values = any(cells.null_count < len(cells) for cells in unused)
        if has_unnamed_values or len(table) != len(batch.ends) - len(blank):
            return None
        lines, repeats, empty = batch.lines, self._repeated_headers(batch), [] if keep_empty_rows else empty
        if blank or empty or repeats:
            rows = np.delete(np.arange(len(lines)), blank)
            kept = np.flatnonzero(~np.isin(rows, empty + repeats))
            lines, columns = np.asarray(lines)[rows[kept]], [arrow.take(column, kept) for column in columns]
        skipped = ([int(batch.lines[row]) for row in rows] for rows in (empty, repeats))
        return ParsedBatch(dict(zip(positions, columns, strict=False)), lines, *skipped)

    def _repeated_headers(self, batch: TextBatch) -> list[int]:
        """Only the few rows that end as the header does are parsed."""
        if not self.header_end:
            return []
        raw = np.frombuffer(batch.data, np.uint8)
        rows = np.flatnonzero(raw.take(batch.ends - 1, mode="clip") == self.header_end[-1])
        for back, byte in enumerate(self.header_end[-2::-1], 2):
            rows = rows[raw.take(batch.ends[rows] - back, mode="clip") == byte]
        texts = {
            row: batch.data[batch.ends[row - 1] + 1 if row else 0 : batch.ends[row]] for row in rows.tolist()
        }
        records = {row: next(self.dialect.records(bytes(text) + b"\n", 1)) for row, text in texts.items()}
        return [row for row, record in records.items() if self.layout.repeats_header(record.cells)]

    def _rows_without_values(self, batch: TextBatch) -> tuple[list[int], list[int]]:
        """The rows that pyarrow passes over as blank lines, and the other rows of empty cells."""
        filler = self.dialect.filler
        is_filler = np.zeros(256, np.bool_)
        is_filler[list(filler)] = True
        raw = np.frombuffer(batch.data, np.uint8)
        starts = np.r_[0, batch.ends[:-1] + 1]
        rows = np.arange(len(starts))
        for step in range(4):
            rows = rows[is_filler[raw[np.minimum(starts[rows] + step, batch.ends[rows])]]]
        blank, empty = [], []
        for row in rows.tolist():
            text = bytes(batch.data[starts[row] : batch.ends[row]])
            if self.layout.width > 1 and not text.strip(b"\r"):
                blank.append(row)
            elif not text.strip(filler) and next(self.dialect.records(text + b"\n", 1)).is_blank:
                empty.append(row)
        return blank, empty

    def _parse_slowly(self, batch: TextBatch) -> ParsedBatch:
        layout, positions, keep_empty_rows = self.layout, self.positions, self.keep_empty_rows
        rows, lines, skipped, repeats = [], [], [], []
        for record in self.dialect.records(bytes(batch.data), batch.first_line, padded=not batch.is_regular):
            cells = record.cells
            if record.is_blank:
                if len(cells) <= 1 < layout.width:
                    continue
                if not keep_empty_rows:
                    skipped.append(record.line)
                    continue
                cells = [""] * layout.width
            elif layout.repeats_header(cells):
                repeats.append(record.line)
                continue
            if len(cells) != layout.width or layout.unused:
                cells = layout.fit(cells, self.place(record.line), self.dialect.delimiter == " ")
            rows.append(cells)
            lines.append(record.line)
        columns = {
            name: arrow.from_strings([row[position] for row in rows]) for name, position in positions.items()
        }
        return ParsedBatch(columns, lines, skipped, repeats)

    def _refuse_long_cells(self, rows: ParsedBatch) -> None:
        for name, cells in rows.columns.items():
            lengths = np.diff(arrow.string_bytes(cells)[0])
            if lengths.max() > limits.MAX_CELL_BYTES:
                raise InputError(
                    f"a cell is past the limit of {limits.MAX_CELL_BYTES >> 20} MB.",
                    "Look for a quote that is not closed, or leave the column out with --exclude.",
                    f"{self.place(rows.lines[int(lengths.argmax())])}, column {quoted(name)}",
                )
