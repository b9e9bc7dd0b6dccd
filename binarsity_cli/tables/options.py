"""What the user says about a table, in place of the reader's guesses."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

DateOrder = Literal["dmy", "mdy", "ymd"]
Percent = Literal["fraction", "points"]
EmptyRows = Literal["keep", "skip"]
LAYOUT_OPTIONS = (
    "delimiter",
    "quote",
    "encoding",
    "header",
    "skip_lines",
    "empty_rows",
    "keep_index",
    "sheet",
)
"""Those that only some formats can heed. The rest are about cells and rows, which every table has."""


@dataclass(frozen=True)
class ReadOptions:
    """None leaves the choice to the reader."""

    categorical: tuple[str, ...] = ()
    """Columns read as text, as typed: each entry is a name or a list `A,B`."""
    numeric: tuple[str, ...] = ()
    """Columns read as numbers, as typed."""
    missing: tuple[str, ...] = ()
    """Further cells that mean "no value"."""
    delimiter: str | None = None
    quote: str = '"'
    """Empty if cells are never quoted."""
    encoding: str | None = None
    decimal: str | None = None
    percent: Percent | None = None
    date_order: DateOrder | None = None
    century: int | None = None
    """The first of the hundred years that two digits may stand for."""
    header: bool | None = None
    skip_lines: int | None = None
    empty_rows: EmptyRows | None = None
    keep_index: bool = False
    keep_totals: bool = False
    sheet: str | None = None

    def unheeded_flags(self, heeded: Collection[str]) -> list[str]:
        """The layout options that were given but are not among `heeded`, as flags."""
        flags = []
        for name in LAYOUT_OPTIONS:
            value = getattr(self, name)
            if name not in heeded and value != getattr(ReadOptions, name):
                prefix = "--no-" if value is False else "--"
                flags.append(prefix + name.replace("_", "-"))
        return flags
