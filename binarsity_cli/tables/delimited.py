"""CSV and its relatives. pyarrow parses; Python's csv module takes over where a chunk is irregular."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from binarsity_cli.errors import InputError, Notify, quoted
from binarsity_cli.tables import arrays, limits
from binarsity_cli.tables.chunks import Chunk, cut_chunks, row_too_long
from binarsity_cli.tables.dialect import (
    DELIMITER_NAMES,
    NO_DELIMITER,
    Dialect,
    declared_delimiter,
    detect_delimiter,
)
from binarsity_cli.tables.encodings import as_utf8
from binarsity_cli.tables.layout import find_layout, report_empty_rows
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.source import Arrays, Block, Scanner, Source
from binarsity_cli.tables.streams import DamagedText, Pieces
from binarsity_cli.threads import default_threads, ordered_map

_SAMPLE_LINES = 100
_FEWEST_SAMPLE_LINES = 8
_SAMPLE_BYTES = 1 << 20
_MOST_THREADS = 6


@dataclass(frozen=True)
class _Rows:
    columns: Arrays
    lines: NDArray[np.intp] | Sequence[int]
    skipped: list[int]
    """The lines of rows that had delimiters but no values."""


class DelimitedSource(Source):
    is_text = True

    def __init__(
        self,
        name: str,
        pieces: Pieces,
        reopen: Callable[[], Pieces],
        options: ReadOptions,
        notify: Notify,
        warn: Notify,
    ) -> None:
        self.name = name
        self._reopen = reopen
        self._options = options
        self._notify = notify
        self._warn = warn
        self._unread: Pieces | None
        sample, self._unread = self._start(pieces)
        self._first_line = 1 + (options.skip_lines or 0)
        declared = declared_delimiter(sample)
        offset = sample.index(b"\n") + 1 if declared else 0
        self.delimiter = options.delimiter or declared or detect_delimiter(sample, options.quote)
        if options.delimiter is None and self.delimiter not in (",", NO_DELIMITER):
            marks = DELIMITER_NAMES.get(self.delimiter, quoted(self.delimiter))
            if not (self.delimiter == "\t" and ".tsv" in name.lower()):
                notify(f"cells are separated by {marks} (see --delimiter).")
        self._dialect = Dialect(self.delimiter, options.quote)
        records = list(self._dialect.records(sample[offset:], self._first_line + bool(declared)))
        self._layout = find_layout(records, name, options, notify, warn)
        self.names = list(self._layout.positions)
        header = self._layout.header
        self._offset = offset + (header.stop if header else self._layout.first.start)
        # A quote left open in the header would make one name of the rows below.
        list(
            cut_chunks(iter([sample[: self._offset]]), self._dialect, name, self._first_line, len(sample) + 1)
        )
        self._first_line += sample.count(b"\n", 0, self._offset)
        row_bytes = len(sample) // len(records)
        self._chunk_bytes = min(
            max(limits.CHUNK_BYTES, limits.FEWEST_BLOCK_ROWS * row_bytes), limits.MAX_ROW_BYTES // 2
        )

    def _start(self, raw: Pieces) -> tuple[bytes, Pieces]:
        """The first lines after those skipped, and all the text from there."""
        pieces = as_utf8(raw, self._options.encoding, self._notify)
        to_skip = self._options.skip_lines or 0
        head = bytearray()
        ends: list[int] = []
        try:
            for piece in pieces:
                *skipped, piece = piece.split(b"\n", to_skip)
                to_skip -= len(skipped)
                searched = len(head)
                head += b"" if to_skip else piece
                while (searched := head.find(b"\n", searched) + 1) and not _is_enough(ends):
                    ends.append(searched)
                if _is_enough(ends):
                    return bytes(head[: ends[-1]]), chain([bytes(head)], pieces)
                if len(head) - max(ends, default=0) > limits.MAX_ROW_BYTES:
                    raise row_too_long(self._locate_head(head))
        except DamagedText as error:
            raise InputError(error.cause, error.remedy, self._locate_head(head)) from error
        return bytes(head).removesuffix(b"\x1a"), iter([bytes(head)])

    def _locate_head(self, head: bytearray) -> str:
        return self._place(1 + (self._options.skip_lines or 0) + head.count(b"\n"))

    def _place(self, line: int) -> str:
        return f"{self.name}, line {line}"

    def sample(self) -> list[list[str]]:
        return self._layout.sample_columns()

    def blocks(
        self, names: Sequence[str], scanner: Scanner, keep_empty_rows: bool = False
    ) -> Iterator[Block]:
        pieces, self._unread = self._unread or self._start(self._reopen())[1], None
        body = chain([next(pieces)[self._offset :]], pieces)
        chunks = cut_chunks(body, self._dialect, self.name, self._first_line, self._chunk_bytes)
        keep_empty_rows = self._layout.keeps_empty_rows(self._options, keep_empty_rows)
        positions = {name: self._layout.positions[name] for name in names}

        def parse(chunk: Chunk) -> tuple[Block | None, list[int]]:
            rows = self._parse_quickly(chunk, positions, keep_empty_rows) if chunk.is_regular else None
            rows = rows or self._parse_slowly(chunk, positions, keep_empty_rows)
            if not len(lines := rows.lines):
                return None, rows.skipped
            if np.diff(chunk.ends, prepend=0).max() > limits.MAX_CELL_BYTES:
                self._refuse_long_cells(rows)
            return Block(
                len(lines), rows.columns, scanner(rows.columns), lambda row: self._place(lines[row])
            ), rows.skipped

        skipped: list[int] = []
        for block, lines in ordered_map(parse, chunks, min(default_threads(), _MOST_THREADS)):
            skipped += lines
            if block is not None:
                yield block
        report_empty_rows(skipped, "line", self._options, self._warn)

    def _parse_quickly(self, chunk: Chunk, positions: dict[str, int], keep_empty_rows: bool) -> _Rows | None:
        """None if the rows are not all alike."""
        layout = self._layout
        wanted = [str(position) for position in (*positions.values(), *layout.unused)] or ["0"]
        try:
            table = csv.read_csv(
                pa.BufferReader(pa.py_buffer(chunk.data)),
                csv.ReadOptions(
                    use_threads=False,
                    block_size=len(chunk.data) + 1,
                    column_names=[str(position) for position in range(layout.width)],
                ),
                csv.ParseOptions(
                    delimiter=self.delimiter,
                    quote_char=chunk.has_quotes and self._dialect.quote,
                    newlines_in_values=True,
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
        columns = [arrays.whole(column) for column in table.columns]
        unused = columns[len(positions) : len(positions) + len(layout.unused)]
        blank, empty = self._rows_without_values(chunk)
        if len(table) != len(chunk.ends) - len(blank) or any(
            cells.null_count < len(cells) for cells in unused
        ):
            return None
        lines, skipped = chunk.lines, []
        if blank or (empty and not keep_empty_rows):
            rows = np.delete(np.arange(len(lines)), blank)
            kept = np.flatnonzero(~np.isin(rows, [] if keep_empty_rows else empty))
            skipped = [] if keep_empty_rows else [int(lines[row]) for row in empty]
            lines, columns = np.asarray(lines)[rows[kept]], [arrays.take(column, kept) for column in columns]
        return _Rows(dict(zip(positions, columns, strict=False)), lines, skipped)

    def _rows_without_values(self, chunk: Chunk) -> tuple[list[int], list[int]]:
        """The rows that pyarrow passes over as blank lines, and the other rows of empty cells."""
        filler = f"{self.delimiter}{self._dialect.quote} \t\r\n".encode()
        is_filler = np.zeros(256, np.bool_)
        is_filler[list(filler)] = True
        raw = np.frombuffer(chunk.data, np.uint8)
        starts = np.r_[0, chunk.ends[:-1] + 1]
        rows = np.arange(len(starts))
        for step in range(4):
            rows = rows[is_filler[raw[np.minimum(starts[rows] + step, chunk.ends[rows])]]]
        blank, empty = [], []
        for row in rows.tolist():
            text = bytes(chunk.data[starts[row] : chunk.ends[row]])
            if self._layout.width > 1 and not text.strip(b"\r"):
                blank.append(row)
            elif not text.strip(filler) and next(self._dialect.records(text + b"\n", 1)).is_blank:
                empty.append(row)
        return blank, empty

    def _parse_slowly(self, chunk: Chunk, positions: dict[str, int], keep_empty_rows: bool) -> _Rows:
        layout = self._layout
        rows, lines, skipped = [], [], []
        for record in self._dialect.records(bytes(chunk.data), chunk.first_line, padded=not chunk.is_regular):
            cells = record.cells
            if record.is_blank:
                if len(cells) <= 1 < layout.width:
                    continue
                if not keep_empty_rows:
                    skipped.append(record.line)
                    continue
                cells = [""] * layout.width
            if len(cells) != layout.width or layout.unused:
                cells = layout.fit(cells, self._place(record.line))
            rows.append(cells)
            lines.append(record.line)
        columns = {name: arrays.from_strings([row[at] for row in rows]) for name, at in positions.items()}
        return _Rows(columns, lines, skipped)

    def _refuse_long_cells(self, rows: _Rows) -> None:
        for name, cells in rows.columns.items():
            lengths = np.diff(arrays.string_bytes(cells)[0])
            if lengths.max() > limits.MAX_CELL_BYTES:
                raise InputError(
                    f"a cell is past the limit of {limits.MAX_CELL_BYTES >> 20} MB.",
                    "Look for a quote that is not closed, or leave the column out with --exclude.",
                    f"{self._place(rows.lines[int(lengths.argmax())])}, column {quoted(name)}",
                )


def _is_enough(ends: list[int]) -> bool:
    """Whether lines that end at these offsets suffice to detect the dialect."""
    size = max(ends, default=0)
    is_large = size >= (_SAMPLE_BYTES if len(ends) >= _FEWEST_SAMPLE_LINES else limits.MAX_ROW_BYTES // 2)
    return is_large or len(ends) >= _SAMPLE_LINES
