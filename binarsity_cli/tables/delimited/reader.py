"""CSV and its relatives: the first lines give the dialect and the layout, then threads parse batches."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.notices import Notify
from binarsity_cli.parallel.threads import default_threads, ordered_map
from binarsity_cli.tables import limits
from binarsity_cli.tables.delimited.batches import TextBatch, cut_batches, row_too_long
from binarsity_cli.tables.delimited.decoding import as_utf8
from binarsity_cli.tables.delimited.dialect import (
    DELIMITER_NAMES,
    NO_DELIMITER,
    Dialect,
    declared_delimiter,
    detect_delimiter,
)
from binarsity_cli.tables.delimited.layout import find_layout, report_empty_rows
from binarsity_cli.tables.delimited.rows import RowParser
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.sources.source import RawBatch, Scanner, Source
from binarsity_cli.tables.sources.streams import DamagedText, Pieces

_SAMPLE_LINES = 100
_FEWEST_SAMPLE_LINES = 8
_SAMPLE_BYTES = 1 << 20
_MOST_THREADS = 6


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
        line = 1 + (options.skip_lines or 0)
        declared = declared_delimiter(sample)
        offset = sample.index(b"\n") + 1 if declared else 0
        self.delimiter = options.delimiter or declared or detect_delimiter(sample, options.quote)
        usual = (",", NO_DELIMITER, "\t") if ".tsv" in name.lower() else (",", NO_DELIMITER)
        if options.delimiter is None and self.delimiter not in usual:
            marks = DELIMITER_NAMES.get(self.delimiter, quoted(self.delimiter))
            notify(f"cells are separated by {marks} (see --delimiter).")
        self._dialect = Dialect(self.delimiter, options.quote)
        records = list(self._dialect.records(sample[offset:], line + bool(declared)))
        self._layout = find_layout(records, name, options, notify, warn)
        self.names = list(self._layout.positions)
        header = self._layout.header
        self._above = sample[: offset + (header.stop if header else self._layout.first.start)]
        """The text above the first row of data."""
        self._first_line = line + self._above.count(b"\n")
        # This refuses a quote left open in the header, which would make one name of the rows below.
        list(cut_batches(iter([self._above]), self._dialect, name, line, len(sample) + 1))
        wanted_bytes = max(limits.BATCH_BYTES, limits.FEWEST_BATCH_ROWS * len(sample) // len(records))
        self._batch_bytes = min(wanted_bytes, limits.MAX_ROW_BYTES // 2)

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
        line = 1 + (self._options.skip_lines or 0) + head.count(b"\n")
        return f"{self.name}, line {line}"

    def sample(self) -> list[list[str]]:
        return self._layout.sample_columns()

    def batches(
        self, names: Sequence[str], scanner: Scanner, keep_empty_rows: bool = False
    ) -> Iterator[RawBatch]:
        pieces, self._unread = self._unread or self._start(self._reopen())[1], None
        body = chain([next(pieces)[len(self._above) :]], pieces)
        texts = cut_batches(body, self._dialect, self.name, self._first_line, self._batch_bytes)
        keep_empty_rows = self._layout.keeps_empty_rows(self._options, keep_empty_rows)
        positions = {name: self._layout.positions[name] for name in names}
        parser = RowParser(self.name, self._dialect, self._layout, positions, keep_empty_rows)

        def read(text: TextBatch) -> tuple[RawBatch, list[int]]:
            rows = parser.parse(text)
            lines = rows.lines
            scans = scanner(rows.columns) if len(lines) else {}
            return RawBatch(
                len(lines), rows.columns, scans, lambda row: parser.place(lines[row])
            ), rows.skipped

        skipped: list[int] = []
        for batch, lines in ordered_map(read, texts, min(default_threads(), _MOST_THREADS)):
            skipped += lines
            if batch.n_rows:
                yield batch
        report_empty_rows(skipped, "line", self._options, self._warn)


def _is_enough(ends: list[int]) -> bool:
    """Whether lines that end at these offsets suffice to detect the dialect."""
    size = max(ends, default=0)
    is_large = size >= (_SAMPLE_BYTES if len(ends) >= _FEWEST_SAMPLE_LINES else limits.MAX_ROW_BYTES // 2)
    return is_large or len(ends) >= _SAMPLE_LINES
