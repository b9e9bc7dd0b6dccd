"""Where the table is in a text file or a sheet: its header, its columns and its first row of data."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from binarsity_cli.base.errors import InputError, listed, quoted
from binarsity_cli.base.notices import Notify
from binarsity_cli.tables.cells.scan import read_cell
from binarsity_cli.tables.cells.traits import Conventions, Trait
from binarsity_cli.tables.delimited.dialect import Record
from binarsity_cli.tables.names import name_columns, refuse_too_wide
from binarsity_cli.tables.options import ReadOptions

_PROBED_ROWS = 12
_PROBED_COLUMNS = 100


@dataclass(frozen=True)
class Layout:
    positions: dict[str, int]
    width: int
    """Cells in a row."""
    unused: frozenset[int]
    """Positions with no name and, in the first rows, no value."""
    header: Record | None
    first: Record
    """The header or, without one, the first row of data."""
    sample: list[list[str]]
    """The first rows of data."""

    def fit(self, cells: list[str], place: str) -> list[str]:
        """The row at full width. Only unused cells at its end may be absent or extra."""
        needed = self.width
        while needed - 1 in self.unused:
            needed -= 1
        if len(cells) < needed or len(cells) > self.width == needed:
            model = "the header" if self.header else "the first row"
            remedy = (
                "The row is ragged, or the file is truncated. Complete the row or remove it."
                if len(cells) < needed
                else "Quote the cells that hold the delimiter, or pass --delimiter or --skip-lines."
            )
            count = f"{len(cells)} cell{'s' * (len(cells) != 1)}"
            raise InputError(f"{count} where {model} has {needed}.", remedy, place)
        return self.padded(cells, place)

    def padded(self, cells: list[str], place: str) -> list[str]:
        """The row at full width, if it has no value outside the named columns."""
        cells = cells + [""] * (self.width - len(cells))
        for position in (*self.unused, *range(self.width, len(cells))):
            if cells[position].strip():
                cause = f"{quoted(cells[position])} is in column number {position + 1}, which has no name."
                raise InputError(cause, "Name the column in the header, or clear the cell.", place)
        return cells

    def keeps_empty_rows(self, options: ReadOptions, wanted: bool) -> bool:
        """Whether a row of empty cells is a case with every value missing, rather than padding."""
        if options.empty_rows:
            return options.empty_rows == "keep"
        has_gaps_everywhere = all("" in cells for cells in self.sample_columns())
        return wanted or self.width == 1 or has_gaps_everywhere

    def sample_columns(self) -> list[list[str]]:
        rows = [row for row in self.sample if len(row) == self.width]
        return [[row[position] for row in rows] for position in self.positions.values()]


def find_layout(
    records: Sequence[Record], name: str, options: ReadOptions, notify: Notify, warn: Notify
) -> Layout:
    """From the first records of a file."""
    rows = [record for record in records if not record.is_blank]
    if not rows:
        raise InputError("the table is empty.", "Check the file.", name)
    refuse_too_wide(max(len(row.cells) for row in rows), name)
    width = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
    ordered = _ordered_columns([row.cells for row in rows[1:] if len(row.cells) == width])
    start = 0 if options.skip_lines is not None else _find_start(rows, width, ordered, options.header)
    if doubtful := [row for row in rows[:start] if _could_be_header(row.cells, width)]:
        line, above = doubtful[0].line, rows[start].line - 1
        warn(
            f"line {line} of {name} is skipped as a title: {quoted(_shown(doubtful[0]))}. "
            f"Pass --skip-lines {line - 1} if it is the header, or --skip-lines {above} if not."
        )
    elif start:
        notify(f"the title above the table is skipped: {quoted(_shown(rows[0]))} (see --skip-lines).")
    first = rows[start]
    data = [row.cells for row in rows[start + (options.header is not False) :]]
    if options.header is False:
        header = [""] * len(first.cells)
    else:
        header = _aligned_header(rows[start:])
        if options.header is None and _looks_like_data(header, ordered, data):
            warn(
                f"the header of {name} looks like data: {listed(first.cells, 4)}. "
                "Pass --no-header if it is, or --header if it is not."
            )
    unused = {
        position
        for position, cell in enumerate(header)
        if not cell.strip() and not any(row[position].strip() for row in data if position < len(row))
    }
    if options.header is False:
        used = max(set(range(len(header))) - unused) + 1
        header[:used], unused = [f"x{position}" for position in range(used)], set(range(used, len(header)))
    positions = name_columns(header, name, options.keep_index, notify, unused)
    return Layout(
        positions, len(header), frozenset(unused), None if options.header is False else first, first, data
    )


def report_empty_rows(skipped: list[int], unit: str, options: ReadOptions, warn: Notify) -> None:
    if skipped and options.empty_rows is None:
        count = (
            "1 row of empty cells is" if len(skipped) == 1 else f"{len(skipped):,} rows of empty cells are"
        )
        warn(f"{count} skipped, the first at {unit} {skipped[0]} (see --empty-rows).")


def _shown(row: Record) -> str:
    return " ".join(" ".join(row.cells).split())


def _kind(cell: str) -> str | None:
    return next(iter(read_cell(cell, Conventions()).traits), None)


def _ordered_columns(rows: list[list[str]]) -> list[int]:
    """The positions at which the last of these rows mostly have numbers or dates."""
    columns = zip(*(row[:_PROBED_COLUMNS] for row in rows[-_PROBED_ROWS:]), strict=True)
    kinds = [[kind for cell in cells if (kind := _kind(cell))] for cells in columns]
    return [position for position, found in enumerate(kinds) if 2 * found.count(Trait.WORD) < len(found)]


def _is_data(cells: list[str], width: int, ordered: list[int]) -> bool:
    kinds = [kind for position in ordered if position < len(cells) and (kind := _kind(cells[position]))]
    is_whole = len(cells) == width and (_filled(cells) > 1 or width <= 2)
    return is_whole and 2 * kinds.count(Trait.WORD) <= len(kinds) and bool(kinds)


def _filled(cells: list[str]) -> int:
    return sum(_kind(cell) is not None for cell in cells[:_PROBED_COLUMNS])


def _could_be_header(cells: list[str], width: int) -> bool:
    kinds = [kind for cell in cells[:_PROBED_COLUMNS] if (kind := _kind(cell))]
    is_full = len(cells) == width and len(kinds) >= max(min(width, 2), min(width, _PROBED_COLUMNS) / 2)
    return is_full and set(kinds) == {Trait.WORD}


def _is_data_with_strays(rows: list[Record], at: int, ordered: list[int]) -> bool:
    """Whether a row with words among the numbers is data still: they are like 12k, or its cells recur."""
    cells = rows[at].cells[:_PROBED_COLUMNS]
    among_numbers = [cells[position].strip() for position in ordered if position < len(cells)]
    if not any(cell[:1].isalpha() for cell in among_numbers):
        return True
    return any(
        cell.strip() and cell == other
        for row in rows[:at] + rows[at + 1 :]
        for cell, other in zip(cells, row.cells, strict=False)
    )


def _find_start(rows: list[Record], width: int, ordered: list[int], has_header: bool | None) -> int:
    """The first row of the table, past any title.

    Taking data for a title would lose it, so a title must be emptier than the header or set apart from it.
    """
    if width == 1:
        is_title = len(rows) > 2 and rows[1].line > rows[0].line + 1 and _kind(rows[1].cells[0]) == Trait.WORD
        is_title = is_title and len(rows[0].cells) == 1
        return int(is_title and not _is_data_with_strays(rows, 1, ordered))
    first_data = next((at for at, row in enumerate(rows) if _is_data(row.cells, width, ordered)), None)
    if has_header is False:
        titles = (len(row.cells) == 1 and _kind(row.cells[0]) == Trait.WORD for row in rows)
        return next((at for at, is_title in enumerate(titles) if not is_title), 0)
    if first_data is None:
        return next((at for at, row in enumerate(rows) if not _is_lone(row.cells)), 0)
    if first_data == 1 and _has_row_names(rows):
        return 0

    def fullness(row: Record) -> int:
        has_index = len(row.cells) == width and not row.cells[0].strip() and _filled(row.cells) > 0
        filled = _filled(row.cells) + has_index
        return filled if filled <= width else width - 1  # A title may hold any number of commas.

    best = 0
    for at in range(1, first_data):
        is_rival = len(rows[at].cells) == width and _could_be_header(rows[best].cells, width)
        if is_rival and _is_data_with_strays(rows, at, ordered):
            break
        is_apart = rows[at].start > rows[at - 1].stop
        is_comment = rows[best].cells[0].startswith("#")
        if fullness(rows[at]) + (is_apart or is_comment) > fullness(rows[best]):
            best = at
    # Under a title, a header of years looks like data.
    is_title = len(rows[best].cells) == 1 or (width > 2 and _is_lone(rows[best].cells))
    return first_data if is_title and _filled(rows[first_data].cells) > 1 else best


def _is_lone(cells: list[str]) -> bool:
    return not "".join(cells[1:]).strip()


def _aligned_header(rows: list[Record]) -> list[str]:
    """The header with a cell added where every row has one more: a final delimiter, or R's row names."""
    header, *data = (row.cells for row in rows)
    if data and all(len(row) == len(header) + 1 and not row[-1].strip() for row in data):
        return [*header, ""]
    return ["", *header] if _has_row_names(rows) else header


def _has_row_names(rows: list[Record]) -> bool:
    """R starts each row with a name that the header lacks. Names are unique, and quoted or 1, 2, 3."""
    header, *data = (row.cells for row in rows)
    if not data or any(len(row) != len(header) + 1 for row in data):
        return False
    labels = [row[0] for row in data]
    if all(row.is_quoted for row in rows):
        return len(set(labels)) == len(labels)
    return len(labels) > 2 and labels == [str(number + 1) for number in range(len(labels))]


def _looks_like_data(header: list[str], ordered: list[int], data: list[list[str]]) -> bool:
    if [cell.strip() for cell in header if cell.strip()] in (
        [str(number) for number in range(len(header) - skipped)] for skipped in (0, 1)
    ):
        return False  # The default names of pandas.
    kinds = [_kind(header[position]) for position in ordered if position < len(header)]
    if any(kinds):
        return Trait.WORD not in kinds
    repeats = [
        any(row[at : at + 1] == [cell] for row in data) for at, cell in enumerate(header[:_PROBED_COLUMNS])
    ]
    return 2 * sum(repeats) > len(repeats)
