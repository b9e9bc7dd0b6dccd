"""Several small tables, read one after another as if they were one."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property

import pyarrow as pa

from binarsity_cli.base import arrow
from binarsity_cli.base.errors import listed
from binarsity_cli.base.notices import Notify
from binarsity_cli.tables.columns import Batch, ColumnSpec
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.table import Table, open_table


@contextmanager
def open_stacked(
    sources: Sequence[str], options: ReadOptions, notify: Notify, warn: Notify
) -> Iterator[Table]:
    with ExitStack() as stack:
        tables = [stack.enter_context(open_table(source, options, notify, warn)) for source in sources]
        yield tables[0] if len(tables) == 1 else _Stacked(tables, warn)


class _Stacked(Table):
    """Columns are matched by name, and each file keeps its own format."""

    def __init__(self, tables: Sequence[Table], warn: Notify) -> None:
        self._tables, self._warn = tables, warn
        self.name = " and ".join(table.name for table in tables)
        self.n_rows = None
        self.checksum = lambda: ",".join(table.checksum() for table in tables)

    @cached_property
    def names(self) -> list[str]:
        """Those that every table has."""
        everywhere = {name: self.has(name) for table in self._tables for name in table.names}
        others = [name for name, is_shared in everywhere.items() if not is_shared]
        if others:
            self._warn(f"columns that only some of the files have are left out: {listed(others)}.")
        return [name for name in self._tables[0].names if everywhere[name]]

    def has(self, name: str) -> bool:
        return all(table.has(name) for table in self._tables)

    def resolve(self, name: str, flag: str) -> str:
        first, *_ = (table.resolve(name, flag) for table in self._tables)
        return first

    def resolve_all(self, lists: Sequence[str] | None, flag: str) -> list[str]:
        first, *_ = (table.resolve_all(lists, flag) for table in self._tables)
        return first

    def specs(
        self,
        names: Sequence[str],
        target: str | None = None,
        beside: Sequence[ColumnSpec] = (),
    ) -> list[ColumnSpec]:
        return self._tables[0].specs(names, target, beside)

    def batches(
        self, specs: Sequence[ColumnSpec], keep: Sequence[str] = (), unused: Sequence[str] = ()
    ) -> Iterator[Batch]:
        batches = (batch for table in self._tables for batch in table.batches(_as_in(table, specs), keep))
        n_rows = 0
        for batch in _with_one_type(list(batches)) if keep else batches:
            yield replace(batch, first_row=n_rows)
            n_rows += batch.n_rows


def _as_in(table: Table, specs: Sequence[ColumnSpec]) -> list[ColumnSpec]:
    """Of the same names and kinds, in this table's format."""
    surveyed = table.specs([table.resolve(spec.name, "the files") for spec in specs])
    return [
        replace(local, name=spec.name, kind=spec.kind) for spec, local in zip(specs, surveyed, strict=True)
    ]


def _with_one_type(batches: list[Batch]) -> list[Batch]:
    """A kept column becomes text if the files store it in different ways."""
    mixed = [name for name in batches[0].kept if len({batch.kept[name].type for batch in batches}) > 1]
    return [
        replace(batch, kept=batch.kept | {name: arrow.cast(batch.kept[name], pa.string()) for name in mixed})
        for batch in batches
    ]
