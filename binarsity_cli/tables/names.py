"""Column names: those that a file gives, and those that a user types."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property

from binarsity_cli.base.errors import InputError, listed, quoted
from binarsity_cli.base.lists import split_lists
from binarsity_cli.base.notices import Notify
from binarsity_cli.tables.limits import MAX_CELL_BYTES, MAX_COLUMNS

_SAVED_INDEX = re.compile(r"Unnamed: 0(?:\.\d+)*|__index_level_\d+__")
"""What pandas calls an index that it has read back as a column, and one that it stores in Parquet."""
SPACED_COLUMNS = (
    "Where columns are aligned with spaces, an empty cell or a space inside a cell shifts the row. "
    "Quote such cells, or save the table as CSV."
)


def name_columns(
    header: Sequence[str], place: str, keep_index: bool, notify: Notify, unused: Collection[int] = ()
) -> dict[str, int]:
    """The position of each column by name, without those `unused` and without a row index."""
    refuse_too_wide(len(header), place)
    cells = {
        position: cell.strip().replace("\r\n", "\n")
        for position, cell in enumerate(header)
        if position not in unused
    }
    if max(map(len, header), default=0) > MAX_CELL_BYTES:
        raise InputError(
            f"a name is past the limit of {MAX_CELL_BYTES >> 20} MB.", "Check the header.", place
        )
    first = min(cells, default=0)
    index = [
        position
        for position, cell in cells.items()
        if (position == first and not cell) or _SAVED_INDEX.fullmatch(cell)
    ]
    if index and not keep_index and len(index) < len(cells):
        notify("the unnamed index column is left out (see --keep-index).")
        cells = {position: cell for position, cell in cells.items() if position not in index}
    names = [cell or ("index" if position == first else f"x{position}") for position, cell in cells.items()]
    given = [name for name, cell in zip(names, cells.values(), strict=True) if not cell]
    if given:
        notify(f"columns without a name are called {listed(given)}.")
    refuse_duplicates(names, place, "Give each column its own name, or pass --no-header if this row is data.")
    return dict(zip(names, cells, strict=True))


def refuse_too_wide(n_columns: int, place: str) -> None:
    if n_columns > MAX_COLUMNS:
        cause = f"the table is past the limit of {MAX_COLUMNS:,} columns."
        raise InputError(cause, "Check the delimiter and the line ends, or keep fewer columns.", place)


def refuse_duplicates(
    names: Sequence[str], place: str, remedy: str = "Give each column its own name."
) -> None:
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(f"duplicate column name {listed(repeated)}.", remedy, place)


def folded(name: str) -> str:
    """The same for all the spellings that match a column's name."""
    # numpy writes # before a header, and we write an apostrophe before one that looks like a formula.
    words = name.removeprefix("#").removeprefix("'").replace("_", " ").split()
    return unicodedata.normalize("NFC", " ".join(words) or name.strip()).casefold()


def count_found(typed: Sequence[str], cells: Sequence[str]) -> float:
    return NameFinder(cells, "").count(typed)


class NameFinder:
    def __init__(self, names: Sequence[str], table: str) -> None:
        self._names = dict.fromkeys(names)
        self._table = table

    @cached_property
    def _by_folded(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for name in self._names:
            groups.setdefault(folded(name), []).append(name)
        return groups

    def matches(self, name: str) -> list[str]:
        """The column of this name, or else those that differ only in case, spaces, _ and a leading #."""
        return [name] if name in self._names else self._by_folded.get(folded(name), [])

    def count(self, typed: Sequence[str]) -> float:
        """How many of these names are here. A list `A,B` counts by its share."""
        lists = ([entry] if self.matches(entry) else split_lists(entry) or [entry] for entry in typed)
        return sum(sum(bool(self.matches(name)) for name in names) / len(names) for names in lists)

    def find(self, name: str, purpose: str) -> str:
        """The one column that fits. `purpose` follows the name in a message."""
        candidates = self.matches(name)
        if len(candidates) == 1:
            return candidates[0]
        remedy = f"Which of {listed(candidates)} do you mean?" if candidates else self._suggest(name)
        raise InputError(f"no column {quoted(name)}{purpose}.", remedy, self._table)

    def find_all(self, lists: Sequence[str], purpose: str) -> list[str]:
        """Each entry is a name or, failing that, a list `A,B`."""
        typed: list[str] = []
        for entry in lists:
            if entry in self._names:
                typed.append(entry)
            else:
                typed += [entry.strip()] if self.matches(entry) else split_lists(entry)
        return list(dict.fromkeys(self.find(name, purpose) for name in typed if name))

    def _suggest(self, name: str) -> str:
        import difflib

        if name in ("", "index") or _SAVED_INDEX.fullmatch(name):
            return f"An unnamed index needs --keep-index. The columns are {listed(list(self._names))}."
        is_unsplit = len(self._names) == 1 and name in next(iter(self._names)).split()
        close = difflib.get_close_matches(folded(name), self._by_folded, n=1)
        if close and not is_unsplit:
            return f"Did you mean {quoted(self._by_folded[close[0]][0])}?"
        remedy = f"The columns are {listed(list(self._names))}."
        if len(self._names) > 1:
            return remedy
        remedy = f"{remedy} If that looks wrong, pass --delimiter."
        return f"{remedy} {SPACED_COLUMNS}" if is_unsplit else remedy
