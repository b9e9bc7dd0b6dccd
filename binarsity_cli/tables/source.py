"""What every kind of file gives the reader: named columns of Arrow arrays, batch by batch."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from binarsity_cli.base.errors import InputError
from binarsity_cli.tables.cells.scan import Scan
from binarsity_cli.tables.columns import Kind
from binarsity_cli.tables.labels import Codebook

Arrays = dict[str, pa.Array]
Scanner = Callable[[Arrays], dict[str, Scan]]
"""Work on a batch that a source may hand to its own threads."""


@dataclass(frozen=True)
class RawBatch:
    n_rows: int
    arrays: Arrays
    scans: dict[str, Scan]
    locate: Callable[[int], str]
    """The file and line, or row, of a row of this batch."""


class Source(ABC):
    name: str
    names: list[str]
    n_rows: int | None = None
    delimiter: str | None = None
    is_text: bool = False
    """Whether reading means parsing every cell, so that batches are worth keeping."""
    format_name: str = "a table in memory"
    heeded_options: tuple[str, ...] = ()
    """Those of `LAYOUT_OPTIONS` that apply to this format."""

    @abstractmethod
    def batches(
        self, names: Sequence[str], scanner: Scanner, keep_empty_rows: bool = False
    ) -> Iterator[RawBatch]:
        """These columns in order of rows. No batch is empty."""

    def seek(self, names: Sequence[str]) -> list[str]:
        """The columns, after a search for the table that has these. Reading `names` ends the search."""
        return self.names

    def explain(self, error: InputError) -> InputError:
        """An error about a cell, with its deeper cause if the source knows one."""
        return error

    def types(self, name: str) -> set[pa.DataType]:
        """The column's type in each file."""
        return {pa.string()}

    def expect(self, kinds: Mapping[str, Kind]) -> None:  # noqa: B027
        """Told before columns are read, for a source that can give a column in two types."""

    def stores_percentages(self, name: str) -> bool:
        """Whether the column has cells that are shown as 12% but stored as 0.12."""
        return False

    def codebook(self, name: str) -> Codebook | None:
        """What the file declares about the column's codes."""
        return None

    def sample(self) -> list[list[str]]:
        """The first cells of each column of a text file."""
        return []

    def row_groups(self) -> list[int] | None:
        """The sizes of the parts that can be read on their own."""
        return None

    def slice(self, start: int, stop: int) -> "Source":
        raise NotImplementedError("only Parquet and tables in memory can be read in parts")
