"""Text cut into batches of whole rows, so that threads can parse them apart and know every line number."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from binarsity_cli.base.errors import InputError
from binarsity_cli.tables import limits
from binarsity_cli.tables.delimited.dialect import Dialect
from binarsity_cli.tables.streams import DamagedText, Pieces

FOOTER_BYTES = 1 << 13
_CLOSE_QUOTE = "Close the quote, or pass `--quote none` if quotes are ordinary text."


@dataclass(frozen=True)
class TextBatch:
    data: memoryview
    first_line: int
    ends: NDArray[np.intp]
    """Offset of the line feed that ends each row."""
    lines: NDArray[np.intp] | range
    """The line on which each row starts."""
    is_regular: bool
    """Whether every quote opens a cell, closes it or is doubled."""
    has_quotes: bool
    is_last: bool

    def head(self, n_rows: int) -> "TextBatch":
        ends = self.ends[:n_rows]
        data = self.data[: ends[-1] + 1 if n_rows else 0]
        return replace(self, data=data, ends=ends, lines=self.lines[:n_rows])


def cut_batches(pieces: Pieces, dialect: Dialect, name: str, line: int, size: int) -> Iterator[TextBatch]:
    """Batches of about `size` bytes. `line` is the number of the first line."""
    rest = b""
    is_last = False
    while not is_last:
        wanted = max(size, min(2 * len(rest), limits.MAX_ROW_BYTES + 1))
        data, is_last = _gather(rest, pieces, wanted, name, line)
        if len(data) > limits.MAX_ROW_BYTES and b"\n" not in data:
            raise row_too_long(f"{name}, line {line}")
        if is_last:
            data = data.removesuffix(b"\x1a")  # The end-of-file mark of DOS.
            data += b"\n" if data and not data.endswith(b"\n") else b""
        quotes, is_regular = _find_quotes(data if b"\n" in data else b"", dialect, name, line)
        closed = quotes[-1] if len(quotes) % 2 else len(data)
        line_ends = np.flatnonzero(np.frombuffer(data, np.uint8, closed) == ord("\n"))
        # A line feed ends a row when an even number of quotes precede it.
        ending = (
            np.flatnonzero(np.searchsorted(quotes, line_ends) % 2 == 0)
            if len(quotes)
            else np.arange(len(line_ends))
        )
        open_bytes = len(data) - (line_ends[ending[-1]] if len(ending) else 0)
        if not is_last:  # The last rows wait for the next batch, so that a footer is in the last one, whole.
            waiting = min(FOOTER_BYTES, size // 4)
            ending = ending[: np.searchsorted(ending, np.searchsorted(line_ends, len(data) - waiting))]
        n_lines = int(ending[-1]) + 1 if len(ending) else 0
        stop = int(line_ends[n_lines - 1]) + 1 if n_lines else 0
        if n_lines:
            lines = (
                range(line, line + n_lines) if len(ending) == n_lines else line + np.r_[0, ending[:-1] + 1]
            )
            yield TextBatch(
                memoryview(data)[:stop], line, line_ends[ending], lines, is_regular, len(quotes) > 0, is_last
            )
        rest, line = data[stop:], line + n_lines
        if is_last and rest:
            cause = "a quote in this row is never closed, or the file is truncated."
            raise InputError(cause, _CLOSE_QUOTE, f"{name}, line {line}")
        if open_bytes > limits.MAX_ROW_BYTES:
            raise row_too_long(f"{name}, line {line}")


def row_too_long(place: str) -> InputError:
    cause = f"a row is past the limit of {limits.MAX_ROW_BYTES >> 20} MB."
    return InputError(cause, "Check the line ends, and look for a quote that is not closed.", place)


def _gather(start: bytes, pieces: Pieces, size: int, name: str, line: int) -> tuple[bytes, bool]:
    taken, total = [start], len(start)
    try:
        for piece in pieces:
            taken.append(piece)
            total += len(piece)
            if total >= size:
                return b"".join(taken), False
    except DamagedText as error:
        line += sum(piece.count(b"\n") for piece in taken)
        raise InputError(error.cause, error.remedy, f"{name}, line {line}") from error
    return b"".join(taken), True


def _find_quotes(data: bytes, dialect: Dialect, name: str, line: int) -> tuple[NDArray[np.intp], bool]:
    """The offsets of the quotes that open and close cells, and whether these are all the quotes."""
    quote, delimiter = dialect.quote.encode(), dialect.delimiter.encode()
    if not quote or quote not in data:
        return np.empty(0, np.intp), True
    raw = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(raw == ord(quote))
    outside = (raw.take(quotes[::2] - 1, mode="clip"), raw.take(quotes[1::2] + 1, mode="clip"))
    if not any(side.tobytes().translate(None, quote + delimiter + b"\r\n") for side in outside):
        return quotes, True
    cell_ends, mark = re.escape(dialect.delimiter) + r"\r\n", dialect.quote
    content = rf"[^{mark}]*+(?:{mark}{mark}[^{mark}]*+)*+"
    # Its groups are the opening quote, the closing quote, and any text that follows within the cell.
    quoted_cell = rf"(?<![^{cell_ends}]) *({mark}){content}({mark}?)(?= *([^ {cell_ends}]?))"
    offsets = []
    for match in re.finditer(quoted_cell.encode(), data):
        if match[3] and b"\n" in match[0]:
            # The quote that seems to close this cell opens a later one, and the rows between would be lost.
            line += data.count(b"\n", 0, match.start())
            raise InputError("a quote in this row is never closed.", _CLOSE_QUOTE, f"{name}, line {line}")
        offsets += [match.start(1), match.start(2)] if match[2] else [match.start(1)]
    return np.array(offsets, np.intp), False
