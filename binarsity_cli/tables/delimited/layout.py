"""Where the table is in a text file or a sheet: its header, its columns and its first row of data."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile

from binarsity_cli.base.errors import InputError, listed, quoted
from binarsity_cli.base.notices import Notify
from binarsity_cli.tables.cells.scan import read_cell
from binarsity_cli.tables.cells.traits import Conventions, Trait
from binarsity_cli.tables.delimited.dialect import Record
from binarsity_cli.tables.delimited.footers import footer_start
from binarsity_cli.tables.names import SPACED_COLUMNS, count_found, name_columns, refuse_too_wide
from binarsity_cli.tables.options import ReadOptions

_PROBED_ROWS = 12
_PROBED_COLUMNS = 100
_RULE = re.compile(r"[-=+|: ]*[-=]{3}[-=+|: ]*")


@dataclass(frozen=True)
class Layout:
    positions: dict[str, int]
    width: int
    """Cells in a row."""
    unused: frozenset[int]
    """Positions with no name and, in the first rows, no value."""
    header: Record | None
    above: Record
    """The last row above the data: the header or a rule under it. Without a header, an empty record."""
    sample: list[Record]
    """The first rows of data."""
    ordered: list[int]
    """Positions that hold numbers or dates."""
    is_found_by_name: bool

    def fits_sample(self) -> bool:
        return 2 * sum(len(row.cells) == self.width for row in self.sample) > len(self.sample)

    def repeats_header(self, cells: list[str]) -> bool:
        """As where files were joined end to end, each perhaps with its byte order mark."""
        if self.header is None or len(self.positions) < 2 or self.header.cells[-1:] != cells[-1:]:
            return False
        names = self.header.cells
        return cells[1:] == names[1:] and cells[0].lstrip("\ufeff").strip('"') == names[0]

    def descriptions(self) -> list[Record]:
        """The rows right under the header that have only words where the others have numbers."""

        def describes(row: Record) -> bool:
            cells = [row.cells[position].strip() for position in self.ordered if position < len(row.cells)]
            return {_kind(cell) for cell in cells} - {None} == {Trait.WORD}

        return list(takewhile(describes, self.sample[:3])) if self.header else []

    def fit(self, cells: list[str], place: str, is_spaced: bool) -> list[str]:
        """The row at full width. Only unused cells at its end may be absent or extra."""
        refuse_too_wide(len(cells), place)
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
            remedy = SPACED_COLUMNS if is_spaced else remedy
            count = "1 cell" if len(cells) == 1 else f"{len(cells)} cells"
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
        rows = [row.cells for row in self.sample if len(row.cells) == self.width]
        return [[row[position] for row in rows] for position in self.positions.values()]


def find_layout(
    records: Sequence[Record],
    name: str,
    options: ReadOptions,
    sought: Sequence[str],
    notify: Notify,
    warn: Notify,
) -> Layout:
    """From the first records of a file, and the names that should be in its header."""
    refuse_too_wide(max((len(record.cells) for record in records), default=0), name)
    records = records if options.header is False else _uncommented(records)
    rows = [record for record in records[: footer_start(records)] if not record.is_blank]
    if not rows:
        raise InputError("the table is empty.", "Check the file.", name)
    width, ordered = _shape(rows)
    guess = 0 if options.skip_lines is not None else _find_start(rows, width, ordered, options.header)
    may_move = sought and options.skip_lines is None and options.header is not False
    start = _find_names(rows, guess, sought, width, ordered) if may_move else guess
    if start != guess:
        width, ordered = _shape(rows[start:])
    is_named = bool(may_move) and count_found(sought, rows[start].cells) > max(
        (count_found(sought, row.cells) for row in rows[:start]), default=0
    )
    doubtful = [] if is_named else [row for row in rows[:start] if _could_be_header(row.cells, width)]
    if start != guess and sum(_is_data(row.cells, width, ordered) for row in rows[:start]) > 1:
        warn(
            f"line {rows[start].line} of {name} has the names asked for and is read as the header, but the "
            "rows skipped above it look like data (see --skip-lines)."
        )
    elif doubtful:
        line, n_above = doubtful[0].line, rows[start].line - 1
        warn(
            f"line {line} of {name} is skipped as a title: {quoted(doubtful[0].shown)}. "
            f"Pass `--skip-lines {line - 1}` if it is the header, or `--skip-lines {n_above}` if not."
        )
    elif start:
        notify(f"the title above the table is skipped: {quoted(rows[0].shown)} (see --skip-lines).")
    first = rows[start]
    above, body = first, rows[start + 1 :]
    if options.header is False:
        above, body = Record([], first.line - 1, first.start, first.start), rows[start:]
    elif body and _is_rule(body, first) and body[0].cells[0].strip() not in options.missing:
        notify("the dashes under the header are skipped.")
        above, *body = body
    data = [row.cells for row in body]
    if options.header is False:
        header = [""] * len(first.cells)
    else:
        header = _aligned_header([first, *body])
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
    named = None if options.header is False else first
    return Layout(positions, len(header), frozenset(unused), named, above, body, ordered, start != guess)


def report_skipped(
    empty: list[int], repeats: list[int], unit: str, options: ReadOptions, warn: Notify
) -> None:
    if empty and options.empty_rows is None:
        count = "1 row of empty cells is" if len(empty) == 1 else f"{len(empty):,} rows of empty cells are"
        warn(f"{count} skipped, the first at {unit} {empty[0]} (see --empty-rows).")
    if repeats:
        count = (
            "1 row repeats the header and is"
            if len(repeats) == 1
            else f"{len(repeats):,} rows repeat the header and are"
        )
        warn(f"{count} skipped, the first at {unit} {repeats[0]}.")


def _shape(rows: list[Record]) -> tuple[int, list[int]]:
    """The usual number of cells, and the positions of numbers and dates."""
    width = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
    return width, _ordered_columns([row.cells for row in rows[1:] if len(row.cells) == width])


def _uncommented(records: Sequence[Record]) -> Sequence[Record]:
    """The records, without the mark of a header that is written as the last comment, as numpy writes it."""
    comments = list(takewhile(lambda record: record.shown.startswith("#"), records))
    rows = [record for record in records[len(comments) :] if not record.is_blank]
    if not comments or not rows:
        return records
    width = len(rows[0].cells)
    if _could_be_header(rows[0].cells, width):
        return records
    *titles, header = comments
    mark, *cells = " ".join(header.cells).split()
    names = cells[0].split(",") if len(cells) == 1 else cells  # It need not have the rows' delimiter.
    is_a_name = len(header.cells) == width > 1 and header.cells[0].strip() == mark and len(cells) > 1
    if mark != "#" or len(names) != width or is_a_name:
        return records
    titles = [title._replace(cells=[title.shown]) for title in titles]
    return [*titles, header._replace(cells=names), *records[len(comments) :]]


def _is_rule(rows: list[Record], header: Record) -> bool:
    """Whether the rows start with the dashes by which SQL clients and Markdown underline a header."""
    first = rows[0]
    is_rule = first.cells == ["-" * len(name) for name in header.cells] or _RULE.fullmatch(first.shown)
    return bool(is_rule) and not any(first.cells[0] in row.cells[:1] for row in rows[1:] if first.cells[0])


def _find_names(rows: list[Record], guess: int, sought: Sequence[str], width: int, ordered: list[int]) -> int:
    """The row with most of the names. A case that has one of them as a value is no header."""
    best, most_names = guess, count_found(sought, rows[guess].cells)
    for index, row in enumerate(rows[:-1]):
        is_fuller = most_names > 0 and _filled(row.cells) > max(2, 2 * _filled(rows[best].cells))
        if most_names == len(sought) and not is_fuller:
            continue
        n_names = count_found(sought, row.cells)
        if n_names < most_names or (n_names == most_names and not is_fuller):
            continue
        others = [other.cells for other in rows[min(index, guess) + 1 :] if other.cells != row.cells]
        recurs = any(
            cell == other and count_found(sought, [cell])
            for cells in others
            for cell, other in zip(row.cells[:_PROBED_COLUMNS], cells, strict=False)
        )
        follows_data = index > 0 and all(
            _is_data(other.cells, width, ordered) for other in (row, rows[index - 1])
        )
        is_case = (
            recurs or follows_data or (index == guess + 1 and _is_case(row, rows[guess], width, ordered))
        )
        if not is_case and 2 * _filled(row.cells) > _filled(rows[index + 1].cells):
            best, most_names = index, n_names
    return best


def _is_case(row: Record, header: Record, width: int, ordered: list[int]) -> bool:
    return _is_data(row.cells, width, ordered) and _filled(header.cells) >= _filled(row.cells)


def _kind(cell: str) -> str | None:
    return next(iter(read_cell(cell, Conventions()).traits), None)


def _kinds(cells: Iterable[str]) -> list[str]:
    """Of the cells that are not missing."""
    return [kind for kind in map(_kind, cells) if kind]


def _ordered_columns(rows: list[list[str]]) -> list[int]:
    """The positions at which the last of these rows mostly have numbers or dates."""
    columns = zip(*(row[:_PROBED_COLUMNS] for row in rows[-_PROBED_ROWS:]), strict=True)
    by_column = map(_kinds, columns)
    return [position for position, kinds in enumerate(by_column) if 2 * kinds.count(Trait.WORD) < len(kinds)]


def _is_data(cells: list[str], width: int, ordered: list[int]) -> bool:
    kinds = _kinds(cells[position] for position in ordered if position < len(cells))
    is_whole = len(cells) == width and (_filled(cells) > 1 or width <= 2)
    return is_whole and 2 * kinds.count(Trait.WORD) <= len(kinds) and bool(kinds)


def _filled(cells: list[str]) -> int:
    return sum(_kind(cell) is not None for cell in cells[:_PROBED_COLUMNS])


def _could_be_header(cells: list[str], width: int) -> bool:
    kinds = _kinds(cells[:_PROBED_COLUMNS])
    is_full = len(cells) == width and len(kinds) >= max(min(width, 2), min(width, _PROBED_COLUMNS) / 2)
    return is_full and set(kinds) == {Trait.WORD}


def _is_data_with_strays(rows: list[Record], index: int, ordered: list[int]) -> bool:
    """Whether a row with words among the numbers is data still: they are like 12k, or its cells recur."""
    cells = rows[index].cells[:_PROBED_COLUMNS]
    among_numbers = [cells[position].strip() for position in ordered if position < len(cells)]
    if not any(cell[:1].isalpha() for cell in among_numbers):
        return True
    return any(
        cell.strip() and cell == other
        for row in rows[:index] + rows[index + 1 :]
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
    first_data = next((index for index, row in enumerate(rows) if _is_data(row.cells, width, ordered)), None)
    if has_header is False:
        titles = (len(row.cells) == 1 and _kind(row.cells[0]) == Trait.WORD for row in rows)
        return next((index for index, is_title in enumerate(titles) if not is_title), 0)
    if first_data is None:
        return next((index for index, row in enumerate(rows) if not _is_lone(row.cells)), 0)
    if first_data == 1 and _has_row_names(rows):
        return 0

    def fullness(row: Record) -> int:
        has_index = len(row.cells) == width and not row.cells[0].strip() and _filled(row.cells) > 0
        filled = _filled(row.cells) + has_index
        return filled if filled <= width else width - 1  # A title may hold any number of commas.

    best = 0
    for index in range(1, first_data):
        is_rival = len(rows[index].cells) == width and _could_be_header(rows[best].cells, width)
        if is_rival and _is_data_with_strays(rows, index, ordered):
            break
        is_apart = rows[index].start > rows[index - 1].stop
        is_comment = rows[best].cells[0].startswith("#")
        if fullness(rows[index]) + (is_apart or is_comment) > fullness(rows[best]):
            best = index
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
    names = [cell.strip() for cell in header if cell.strip()]
    numbers = [str(number) for number in range(len(header))]
    if names in (numbers, numbers[:-1]):
        return False  # The default names of pandas, perhaps after its index.
    kinds = [_kind(header[position]) for position in ordered if position < len(header)]
    if any(kinds):
        return Trait.WORD not in kinds
    repeats = [
        any(row[column : column + 1] == [cell] for row in data)
        for column, cell in enumerate(header[:_PROBED_COLUMNS])
    ]
    return 2 * sum(repeats) > len(repeats)
