"""CSV and its relatives: the first lines give the dialect and the layout, then threads parse batches."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

import numpy as np

from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.notices import Notify
from binarsity_cli.parallel.threads import default_threads, ordered_map
from binarsity_cli.tables import limits
from binarsity_cli.tables.delimited.batches import FOOTER_BYTES, TextBatch, cut_batches, row_too_long
from binarsity_cli.tables.delimited.decoding import as_utf8
from binarsity_cli.tables.delimited.dialect import (
    DELIMITER_NAMES,
    NO_DELIMITER,
    Dialect,
    Record,
    declared_delimiter,
    detect_delimiter,
)
from binarsity_cli.tables.delimited.footers import FOOTER_ROWS, footer_start, report_footer
from binarsity_cli.tables.delimited.layout import report_skipped
from binarsity_cli.tables.delimited.rows import ParsedBatch, RowParser
from binarsity_cli.tables.delimited.search import SearchedSource
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.source import RawBatch, Scanner
from binarsity_cli.tables.streams import DamagedText, Pieces

_SAMPLE_LINES = 100
_FEWEST_SAMPLE_LINES = 8
_SAMPLE_BYTES = 1 << 20
_PROBED_BYTES = 1 << 23
_MOST_THREADS = 6


class DelimitedSource(SearchedSource[Dialect]):
    format_name = "a text file"
    heeded_options = ("delimiter", "quote", "encoding", "header", "skip_lines", "empty_rows", "keep_index")

    def __init__(
        self,
        name: str,
        pieces: Pieces,
        reopen: Callable[[], Pieces],
        options: ReadOptions,
        notify: Notify,
        warn: Notify,
    ) -> None:
        super().__init__(name, options, notify, warn)
        self._reopen = reopen
        self._unread: Pieces | None
        self._sample, self._unread = self._start(pieces)
        self._declared = declared_delimiter(self._sample)
        self._offset = self._sample.index(b"\n") + 1 if self._declared else 0
        self._line = 1 + (options.skip_lines or 0)

    def _ways(self) -> Iterator[Dialect]:
        sample, quote = self._sample[:_PROBED_BYTES], self._options.quote
        given = self._options.delimiter or self._declared
        others = [] if given else [mark for mark in DELIMITER_NAMES if mark == "," or mark.encode() in sample]
        for delimiter in dict.fromkeys([given or detect_delimiter(sample, quote), *others]):
            yield Dialect.of(delimiter, quote, sample)

    def _head(self, way: Dialect) -> list[Record]:
        return list(way.records(self._sample[self._offset :], self._line + bool(self._declared)))

    def _adopt(self, way: Dialect) -> None:
        self.delimiter = way.delimiter
        usual = (",", NO_DELIMITER, "\t") if ".tsv" in self.name.lower() else (",", NO_DELIMITER)
        if self._options.delimiter is None and self.delimiter not in usual:
            marks = DELIMITER_NAMES.get(self.delimiter, quoted(self.delimiter))
            self._notify(f"cells are separated by {marks} (see --delimiter).")

    def _start(self, raw: Pieces) -> tuple[bytes, Pieces]:
        """The first lines after those skipped, and all the text from there."""
        pieces = as_utf8(raw, self._options.encoding, self._notify, self._warn)
        to_skip = self._options.skip_lines or 0
        head = bytearray()
        ends: list[int] = []
        try:
            for piece in pieces:
                *skipped, piece = piece.split(b"\n", to_skip)
                to_skip -= len(skipped)
                old_size = len(head)
                head += b"" if to_skip else piece
                line_feed = head.find(b"\n", old_size)
                while line_feed >= 0 and not _is_enough(ends):
                    ends.append(line_feed + 1)
                    line_feed = head.find(b"\n", line_feed + 1)
                if _is_enough(ends):
                    ends = ends[:-1] if _ends_in_long_row(ends) else ends
                    return bytes(memoryview(head)[: ends[-1]]), chain([bytes(head)], pieces)
                if len(head) - max(ends, default=0) > limits.MAX_ROW_BYTES:
                    raise row_too_long(self._locate_head(head))
        except DamagedText as error:
            raise InputError(error.cause, error.remedy, self._locate_head(head)) from error
        return bytes(head).removesuffix(b"\x1a"), iter([bytes(head)])

    def _locate_head(self, head: bytearray) -> str:
        line = 1 + (self._options.skip_lines or 0) + head.count(b"\n")
        return f"{self.name}, line {line}"

    def batches(
        self, names: Sequence[str], scanner: Scanner, keep_empty_rows: bool = False
    ) -> Iterator[RawBatch]:
        dialect, layout = self._chosen
        header = (
            self._sample[self._offset + layout.header.start : self._offset + layout.header.stop]
            if layout.header
            else b""
        )
        parser = RowParser(
            self.name,
            dialect,
            layout,
            {name: layout.positions[name] for name in names},
            layout.keeps_empty_rows(self._options, keep_empty_rows),
            header.removesuffix(b"\n")[-16:],
        )

        def read(text: TextBatch) -> tuple[RawBatch, ParsedBatch]:
            rows = parser.parse(text)
            lines = rows.lines
            scans = scanner(rows.columns) if len(lines) else {}
            return RawBatch(len(lines), rows.columns, scans, lambda row: parser.place(lines[row])), rows

        empty: list[int] = []
        repeats: list[int] = []
        for batch, rows in ordered_map(read, self._body(), min(default_threads(), _MOST_THREADS)):
            empty += rows.skipped
            repeats += rows.repeats
            if batch.n_rows:
                yield batch
        report_skipped(empty, repeats, "line", self._options, self._warn)

    def _body(self) -> Iterator[TextBatch]:
        """The text between the header and the footer."""
        dialect, layout = self._chosen
        above = self._sample[: self._offset + layout.above.stop]
        # This refuses a quote left open in the header, which would make one name of the rows below.
        list(cut_batches(iter([above]), dialect, self.name, self._line, len(self._sample) + 1))
        row_bytes = len(self._sample) // (len(layout.sample) + 1)
        size = min(max(limits.BATCH_BYTES, limits.FEWEST_BATCH_ROWS * row_bytes), limits.MAX_ROW_BYTES // 2)
        pieces, self._unread = self._unread or self._start(self._reopen())[1], None
        body = chain([next(pieces)[len(above) :]], pieces)
        for text in cut_batches(body, dialect, self.name, self._line + above.count(b"\n"), size):
            yield self._without_footer(text) if text.is_last else text

    def _without_footer(self, text: TextBatch) -> TextBatch:
        dialect, layout = self._chosen
        near_end = int(np.searchsorted(text.ends, len(text.data) - FOOTER_BYTES))
        first = max(near_end, len(text.ends) - 2 * FOOTER_ROWS)
        tail = bytes(text.data[text.ends[first - 1] + 1 if first else 0 :])
        if len(tail) > _SAMPLE_BYTES:
            return text
        rows = dialect.records(tail, int(text.lines[first]), padded=not text.is_regular)
        records = [layout.above._replace(start=0, stop=0), *rows]  # There may be no other row above a footer.
        footer = records[footer_start(records) :]
        if not footer:
            return text
        report_footer(footer, layout.width, "line", self._notify, self._warn)
        return text.head(int(np.searchsorted(text.lines, footer[0].line)))


def _is_enough(ends: list[int]) -> bool:
    """Whether lines that end at these offsets suffice to detect the dialect."""
    size = max(ends, default=0)
    is_large = size >= (_SAMPLE_BYTES if len(ends) >= _FEWEST_SAMPLE_LINES else limits.MAX_ROW_BYTES // 2)
    return is_large or len(ends) >= _SAMPLE_LINES or _ends_in_long_row(ends)


def _ends_in_long_row(ends: list[int]) -> bool:
    return len(ends) > 1 and ends[-1] - ends[-2] > limits.LONG_ROW_BYTES
