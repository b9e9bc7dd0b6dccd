"""How the cells of a text file are separated and quoted."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from binarsity_cli.tables.cells.numbers import read_number
from binarsity_cli.tables.cells.scan import read_cell
from binarsity_cli.tables.cells.traits import NO_NUMBER, Conventions, Trait
from binarsity_cli.tables.limits import MAX_CELL_BYTES, MAX_COLUMNS, MAX_ROW_BYTES

DELIMITER_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "pipes", " ": "spaces"}
NO_DELIMITER = "\x1f"
"""For one column of numbers with commas in them."""

_PROBED_CELLS = 20
_DECLARATION = re.compile(rb'"?sep=([\t -~])"?[,;]*\r*\n', re.IGNORECASE)
_QUOTED_AND_SPACED = re.compile(rb'"[^"\n]*"(?: "[^"\n]*")+\r*\n|"[^"\n]*"\r*\n"[^"\n]*" [^\s,;|]')
"""How R's write.table starts, with several columns or with one."""
_COMMENTS = re.compile(rb"(?:#[^\n]*\n)+(?=.)")
_WIDE_GAP = re.compile(" {2,}")
_FOREIGN = re.compile(r"[;\t|]")


class Record(NamedTuple):
    cells: list[str]
    line: int
    """Where it starts."""
    start: int = 0
    stop: int = 0
    """Its bytes."""
    is_quoted: bool = False
    """Whether its first cell is."""

    @property
    def is_blank(self) -> bool:
        return not "".join(self.cells).strip()

    @property
    def shown(self) -> str:
        return " ".join(" ".join(self.cells[:100])[:1000].split())


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str
    is_aligned: bool = False
    """Whether any number of spaces separates two cells."""
    width: int = 0
    """If known, the cells in a row of aligned columns. A row with more words has single spaces in cells."""

    @classmethod
    def of(cls, delimiter: str, quote: str, sample: bytes) -> "Dialect":
        """Two spaces may stand around an empty cell. They line up columns if that gives as many like rows."""
        single, aligned = cls(delimiter, quote), cls(delimiter, quote, is_aligned=True)
        if delimiter != " " or not (b"  " in sample or b"\n " in sample):
            return single
        aligned = replace(aligned, width=_aligned_width(sample))
        return max(aligned, single, key=lambda dialect: _score(dialect.rows(sample), " ")[0])

    def rows(self, sample: bytes) -> list[list[str]]:
        return [record.cells for record in self.records(sample, 1) if not record.is_blank]

    @property
    def filler(self) -> bytes:
        """The bytes of which a row without values is made."""
        return f"{self.delimiter}{self.quote} \t\r\n".encode()

    def _abridged(self, line: bytes) -> bytes:
        """A line past the limit of a cell or of columns stays past it, but becomes quick to parse."""
        if len(line) <= MAX_CELL_BYTES:
            return line
        delimiter, quote, room = self.delimiter.encode(), self.quote.encode(), MAX_CELL_BYTES + 8
        return delimiter.join(
            cell[:room] + quote * (cell.count(quote, room, -3) % 2) + cell[-3:]
            if len(cell) > room + 3
            else cell
            for cell in line.split(delimiter, MAX_COLUMNS)
        )

    def records(self, data: bytes, first_line: int, padded: bool = True) -> Iterator[Record]:
        """Slower than pyarrow, but it takes rows of any width and, if `padded`, spaces before quotes."""
        line, offset = first_line, 0

        def lines() -> Iterator[str]:
            nonlocal line, offset
            for piece in _lines(data):
                line, offset = line + piece.endswith(b"\n"), offset + len(piece)
                text = self._abridged(piece).decode(errors="replace")
                yield text.strip() + "\n" if self.is_aligned else text

        csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_ROW_BYTES))
        reader = csv.reader(
            lines(),
            delimiter=self.delimiter,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            skipinitialspace=self.is_aligned or (padded and self.delimiter != " "),
        )
        start_line, start = line, offset
        for cells in reader:
            if 0 < self.width < len(cells):
                wide_cells = _split_widely(data[start:offset])
                if len(wide_cells) == self.width:
                    cells = wide_cells
            yield Record(cells, start_line, start, offset, data[start : start + 1] == self.quote.encode())
            start_line, start = line, offset


def _split_widely(line: bytes) -> list[str]:
    return [] if b'"' in line else _WIDE_GAP.split(line.decode(errors="replace").strip())


def _aligned_width(sample: bytes) -> int:
    """The usual number of cells between gaps of two spaces or more, if some line has just as many words."""
    rows = [cells for cells in map(_split_widely, sample.splitlines()) if len(cells) > 1]
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    return width if any(len(cells) == width and " " not in "".join(cells) for cells in rows) else 0


def _lines(data: bytes) -> Iterator[bytes]:
    """With their ends. Carriage returns end a line too, unless a line feed follows them."""
    for line in io.BytesIO(data):
        text = line.rstrip(b"\r\n")
        if b"\r" in text:
            *others, last = text.splitlines(keepends=True)
            yield from others
            yield last + line[len(text) :]
        else:
            yield line


def declared_delimiter(head: bytes) -> str | None:
    """The delimiter of Excel's `sep=;` line."""
    match = _DECLARATION.match(head)
    return match[1].decode() if match and match[1] != b'"' else None


def detect_delimiter(sample: bytes, quote: str) -> str:
    """The delimiter that gives most rows the same number of cells."""
    if _QUOTED_AND_SPACED.match(sample):
        return " "
    comments = _COMMENTS.match(sample)
    whole, sample = sample, sample[comments.end() if comments else 0 :]
    scores = {}
    for delimiter in ",;\t|":
        if delimiter.encode() in sample:
            scores[delimiter] = _score(Dialect(delimiter, quote).rows(sample), delimiter)
    best = max(scores, key=scores.__getitem__, default=",")
    if best == "," and _is_one_column_of_numbers(whole):
        return NO_DELIMITER
    if scores.get(best, (0,))[0]:
        return best
    return " " if _is_spaced(sample, quote) else ","


def _score(rows: list[list[str]], delimiter: str) -> tuple[int, int, int]:
    """Rows of the commonest width, the fewer other delimiters the better, and a preference in a tie."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width, count = widths.most_common(1)[0] if widths else (1, 0)
    if delimiter != "," and rows and len(rows[0]) == 1 and (count <= len(rows) / 2 or count == 1):
        count = 0  # One column of text, with this character in some cells.
    foreign = sum(bool(_FOREIGN.search("".join(row))) for row in rows)
    return count, -foreign, width


def _is_spaced(sample: bytes, quote: str) -> bool:
    """Whether spaces give like rows with a column of numbers. 1 234, 1 May 2024 and 36 months are cells."""
    header, *rows = Dialect.of(" ", quote, sample).rows(sample) or [[]]
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    like = [row[:_PROBED_CELLS] for row in rows if len(row) == width]
    if all(read_cell(" ".join(row), Conventions()).traits[:1] != (Trait.WORD,) for row in like):
        return False
    numeric = [
        all(cell.lower() in NO_NUMBER or read_number(cell) for cell in cells)
        for cells in zip(*like, strict=True)
    ]
    if all(numeric):
        return width >= len(header) > 1
    return any(numeric) and width == len(header) > 2 and 3 * len(like) >= 2 * len(rows)


def _is_one_column_of_numbers(sample: bytes) -> bool:
    header, *lines = [line.strip() for line in sample.decode(errors="replace").strip().splitlines()] or [""]
    cells = [line for line in lines if line.lower() not in NO_NUMBER]
    return "," not in header and any("," in cell for cell in cells) and all(map(read_number, cells))
