"""The names that a command asks for find its table: the separator or the sheet, and the header row."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Generic, TypeVar

from binarsity_cli.base.errors import InputError, listed
from binarsity_cli.base.notices import Notify
from binarsity_cli.tables.delimited.dialect import Record
from binarsity_cli.tables.delimited.layout import Layout, find_layout
from binarsity_cli.tables.names import count_found
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.source import Source

Way = TypeVar("Way")
"""One way to get rows of cells out of a file: a dialect, or a sheet."""


@dataclass
class _Attempt(Generic[Way]):
    way: Way
    outcome: Layout | InputError
    rank: tuple[float, bool, bool]
    """The names found, whether the header is where it seemed to be, and whether numbers stand below it."""
    said: list[partial[None]]
    """Notes and warnings, held back until this attempt is chosen."""


class SearchedSource(Source, Generic[Way]):
    """Stays open to names until its columns are listed or read. Then the choice is final, and is reported."""

    is_text = True
    unit = "line"

    def __init__(self, name: str, options: ReadOptions, notify: Notify, warn: Notify) -> None:
        self.name = name
        self._options = options
        self._notify = notify
        self._warn = warn
        self._sought: list[str] = []
        self._best: _Attempt[Way] | None = None

    @abstractmethod
    def _ways(self) -> Iterator[Way]:
        """The likeliest first."""

    @abstractmethod
    def _head(self, way: Way) -> list[Record]:
        """The first rows."""

    @abstractmethod
    def _adopt(self, way: Way) -> None:
        """Tell the user what was chosen."""

    def seek(self, names: Sequence[str]) -> list[str]:
        if "_chosen" not in vars(self):
            self._sought, self._best = [name for name in dict.fromkeys(names) if name.strip(", ")], None
        outcome = self._search().outcome
        return list(outcome.positions) if isinstance(outcome, Layout) else []

    @cached_property
    def _chosen(self) -> tuple[Way, Layout]:
        best = self._search()
        self._adopt(best.way)
        for say in best.said:
            say()
        if isinstance(best.outcome, InputError):
            raise best.outcome
        return best.way, best.outcome

    @cached_property
    def names(self) -> list[str]:  # type: ignore[override]
        return list(self._chosen[1].positions)

    def sample(self) -> list[list[str]]:
        return self._chosen[1].sample_columns()

    def explain(self, error: InputError) -> InputError:
        for row in self._chosen[1].descriptions() if "_chosen" in vars(self) else ():
            place = f"{self.name}, {self.unit} {row.line}"
            if error.place.startswith(f"{place}, column"):
                return InputError(
                    f"{error.cause} This row seems to describe the header, as units or a second header do: "
                    f"{listed(row.cells, 4)}.",
                    f"Delete the row, or pass `--skip-lines {row.line - 1}` if it is the header. "
                    f"If it is a case: {error.remedy[:1].lower()}{error.remedy[1:]}",
                    error.place,
                )
        return error

    def _search(self) -> _Attempt[Way]:
        if self._best is None:
            ways = self._ways()
            best = self._attempt(next(ways))
            while self._sought and best.rank[:2] < (len(self._sought), True):
                way = next(ways, None)
                if way is None:
                    break
                other = self._attempt(way)
                is_table = isinstance(other.outcome, InputError) or other.outcome.fits_sample()
                if is_table and other.rank[0] and other.rank > best.rank:
                    best = other
            self._best = best
        return self._best

    def _attempt(self, way: Way) -> _Attempt[Way]:
        said: list[partial[None]] = []
        records: list[Record] = []
        try:
            records = self._head(way)
            layout = find_layout(
                records,
                self.name,
                self._options,
                self._sought,
                lambda message: said.append(partial(self._notify, message)),
                lambda message: said.append(partial(self._warn, message)),
            )
        except InputError as error:
            # If the names are here and nowhere else, this error is what the user needs to hear.
            n_names = max((count_found(self._sought, row.cells[:1000]) for row in records[:10]), default=0)
            return _Attempt(way, error, (n_names, False, False), said)
        n_names = count_found(self._sought, list(layout.positions))
        return _Attempt(way, layout, (n_names, not layout.is_found_by_name, bool(layout.ordered)), said)
