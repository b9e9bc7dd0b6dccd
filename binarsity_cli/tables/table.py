"""One reader for every command.

`specs` looks at all rows and decides how each column is read; `batches` reads by such specs, whether
they come from this table or from a saved model.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import accumulate, pairwise
from pathlib import Path

import pyarrow as pa

from binarsity_cli.base.errors import InputError, listed
from binarsity_cli.base.notices import Notify, ignore
from binarsity_cli.tables import limits
from binarsity_cli.tables.cells.evidence import Context
from binarsity_cli.tables.cells.scan import Scan, read_cell, scan
from binarsity_cli.tables.cells.stored import as_written
from binarsity_cli.tables.cells.traits import Conventions, Trait
from binarsity_cli.tables.columns import Batch, ColumnSpec
from binarsity_cli.tables.convert import Converter, conventions_for
from binarsity_cli.tables.names import NameFinder
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.sources.memory import MemorySource
from binarsity_cli.tables.sources.opening import open_source
from binarsity_cli.tables.sources.source import Arrays, RawBatch, Scanner, Source
from binarsity_cli.tables.sources.trimmed import TrimmedSource
from binarsity_cli.tables.survey import Survey, column_storage
from binarsity_cli.tables.totals import Totals, TotalsWatch, may_have_totals

_DEFAULTS = ReadOptions()
_SUMMED_COLUMNS = 8
"""At each end of a table of stored numbers, where looking for totals takes a pass of its own."""


@contextmanager
def open_table(
    source: str | Path, options: ReadOptions, notify: Notify, warn: Notify, *, single_pass: bool = False
) -> Iterator["Table"]:
    """A file, a folder of Parquet parts, or "-" for standard input.

    A stream is copied to a temporary file, unless `single_pass` promises that it will be read once.
    """
    notify, warn = cache(notify), cache(warn)  # A second pass has nothing new to say.
    with ExitStack() as resources:
        opened, checksum = open_source(str(source), options, notify, warn, single_pass, resources)
        yield Table(opened, options, notify, warn, checksum)


def memory_table(data: object, options: ReadOptions = _DEFAULTS, notify: Notify = ignore) -> "Table":
    """A pandas DataFrame, an Arrow table, a dict of arrays, or a 2-D array with the columns x0, x1, ..."""
    source = MemorySource.of(data)
    notify = cache(notify)
    return Table(source, options, notify, notify, source.checksum)


@dataclass(frozen=True)
class Part:
    """A range of rows that a thread or another process can read on its own."""

    first_row: int
    n_rows: int
    source: Source
    options: ReadOptions

    def batches(self, specs: Sequence[ColumnSpec], keep: Sequence[str] = ()) -> Iterator[Batch]:
        if self.n_rows:
            for batch in Table(self.source, replace(self.options, keep_totals=True)).batches(specs, keep):
                yield replace(batch, first_row=self.first_row + batch.first_row)


class Table:
    def __init__(
        self,
        source: Source,
        options: ReadOptions,
        notify: Notify = ignore,
        warn: Notify = ignore,
        checksum: Callable[[], str] = str,
    ) -> None:
        self.name = source.name
        self.n_rows = source.n_rows
        """Known at once for Parquet and memory, and after one pass for text."""
        self.checksum = checksum
        """Call it for the SHA-256 of the input's bytes."""
        self._source = source
        self._options = options
        self._notify, self._warn = notify, warn
        self._finder: NameFinder | None = None
        self._found: list[str] = []
        self._seeks_totals = not options.keep_totals
        self._settled: set[ColumnSpec] = set()
        self._kept_batches: list[RawBatch] | None = None

    @property
    def names(self) -> list[str]:
        """Until this is read, each name that is looked up helps to find the sheet, separator and header."""
        self._finder_for([])
        return self._source.names

    @cached_property
    def _context(self) -> Context:
        file_traits = cache(lambda: _sample_traits(self._source.sample()))
        delimiter = self._source.delimiter if self.names else None
        return Context(self._options, delimiter, file_traits, self._notify, self._warn)

    def _finder_for(self, typed: Sequence[str]) -> NameFinder:
        if self._finder is None:
            typed = [*typed, *self._options.categorical, *self._options.numeric]
        elif self._finder.count(typed) == len(typed):
            self._found += typed
            return self._finder
        self._finder = NameFinder(self._source.seek([*self._found, *typed]), self.name)
        self._found += typed
        if self._finder.count(typed) < len(typed):
            # The notes on what was read instead come before the error.
            self._finder = NameFinder(self._source.names, self.name)
        return self._finder

    def has(self, name: str) -> bool:
        return bool(self._finder_for([]).matches(name))

    def resolve(self, name: str, flag: str) -> str:
        """The column that the user means by `name`, given to `flag`."""
        return self._finder_for([name]).find(name, f" for {flag}")

    def resolve_all(self, lists: Sequence[str] | None, flag: str) -> list[str]:
        """The columns named by the values of a repeatable `A,B` flag."""
        return self._finder_for(lists).find_all(lists, f" for {flag}") if lists else []

    def specs(self, names: Sequence[str], target: str | None = None, reused: bool = True) -> list[ColumnSpec]:
        """How to read these columns, decided from all their rows. In `target`, NA is always missing.

        Parsed text is kept for `batches` if it can be `reused`: if no other column will be read with these.
        """
        categorical = set(self.resolve_all(self._options.categorical, "--categorical"))
        numeric = set(self.resolve_all(self._options.numeric, "--numeric"))
        if both := sorted(categorical & numeric):
            raise InputError(f"--categorical and --numeric both name {listed(both)}.", "Choose one of them.")
        self._source.expect(dict.fromkeys(numeric, "number"))
        survey = Survey(self._source, names, categorical, numeric)
        if totals := self._survey(survey, list(dict.fromkeys(names)), reused):
            if isinstance(self._source, MemorySource):  # Its caller counts on every row.
                self._warn(f"{totals.described} Drop it unless it is a case.")
            else:
                self._warn(f"{totals.described} The total is skipped (see --keep-totals).")
                self._source = TrimmedSource(self._source, totals.rows)
                self.n_rows = self._source.n_rows
                return self.specs(names, target, reused)
        self._refuse_empty()
        with self._explained():
            decided = {spec.name: spec for spec in survey.specs(self._context, target)}
        self._settled.update(decided.values())
        return [decided[name] for name in names]

    def batches(
        self, specs: Sequence[ColumnSpec], keep: Sequence[str] = (), unused: Sequence[str] = ()
    ) -> Iterator[Batch]:
        """The rows in order, in bounded memory. A column that the table lacks is reported at once.

        `unused` names features that a model left out. Like those it reads, they may all be missing in a case.
        """
        columns = self._columns_of(specs)
        self._source.expect({column: spec.kind for spec, column in zip(specs, columns, strict=True)})
        converters = [
            Converter(spec, column, self._source.codebook(column), self._context, spec in self._settled)
            for spec, column in zip(specs, columns, strict=True)
        ]
        return self._convert(converters, {name: self.resolve(name, "--keep") for name in keep}, unused)

    def parts(self) -> list[Part] | None:
        """One part for each row group of Parquet, in order; None for other sources."""
        sizes = self._source.row_groups()
        if sizes is None:
            return None
        return [self.part(*ends) for ends in pairwise(accumulate(filter(None, sizes), initial=0))]

    def part(self, start: int, stop: int) -> Part:
        """Any range of rows of Parquet or of a table in memory."""
        source = self._source.slice(start, stop)
        return Part(start, source.n_rows or 0, source, self._options)

    def _survey(self, survey: Survey, names: list[str], reused: bool) -> Totals | None:
        if not self._source.is_text:
            summed = survey.stored_numbers[:_SUMMED_COLUMNS] + survey.stored_numbers[-_SUMMED_COLUMNS:]
            summed = list(dict.fromkeys(summed)) if self._seeks_totals else []
            names = [*survey.evidence, *(summed if summed and may_have_totals(self._source, summed) else ())]
            if not names:
                return None
        watch = TotalsWatch(names if self._seeks_totals else [])
        self._seeks_totals = False
        conventions = conventions_for(self._options, ColumnSpec("", "number"))
        kept: list[RawBatch] | None = [] if self._source.is_text and reused else None
        room = limits.CACHE_BYTES
        n_rows = 0
        for batch in self._raw_batches(
            names, dict.fromkeys(survey.evidence, conventions), keep_empty_rows=False
        ):
            survey.add(batch, n_rows)
            watch.add(batch)
            n_rows += batch.n_rows
            if kept is not None:
                unscanned = {name: array for name, array in batch.arrays.items() if name not in batch.scans}
                kept.append(replace(batch, arrays=unscanned))
                room -= sum(item.nbytes for item in (*unscanned.values(), *batch.scans.values()))
                kept = kept if room >= 0 else None
        self.n_rows = n_rows
        self._kept_batches = kept
        return watch.found()

    def _columns_of(self, specs: Sequence[ColumnSpec]) -> list[str]:
        finder = self._finder_for([spec.name for spec in specs])
        if len(absent := [spec.name for spec in specs if not finder.matches(spec.name)]) > 1:
            remedy = f"The columns are {listed(self.names)}."
            raise InputError(f"no columns {listed(absent)}, which are needed.", remedy, self.name)
        owners: dict[str, str] = {}
        columns = [finder.find(spec.name, ", which is needed") for spec in specs]
        for spec, column in zip(specs, columns, strict=True):
            column_storage(self._source, column)
            if owners.setdefault(column, spec.name) != spec.name:
                cause = f"{listed([owners[column], spec.name])} are both needed, but only one is here."
                raise InputError(cause, "Add the other column.", self.name)
        return columns

    def _convert(
        self, converters: list[Converter], keep: dict[str, str], unused: Sequence[str]
    ) -> Iterator[Batch]:
        batches = None if keep else self._reusable_batches(converters)
        if batches is None:
            read = dict.fromkeys(converter.column for converter in converters)
            scanned = {
                converter.column: converter.conventions
                for converter in converters
                if converter.takes_scans and self._source.is_text
            }
            # With no other column to fill it, an empty row may be a case of which nothing is known.
            keep_empty_rows = not self._settled and {*read, *unused}.issuperset(self.names)
            batches = self._raw_batches(list(read | dict.fromkeys(keep.values())), scanned, keep_empty_rows)
        watched = [converter.column for converter in converters] + list(keep.values())
        watch = TotalsWatch(watched if self._seeks_totals and not self._settled else [])
        n_rows = 0
        for batch in batches:
            watch.add(batch)
            with self._explained():
                columns = {converter.spec.name: converter.convert(batch, n_rows) for converter in converters}
            kept = {name: self._copied(column, batch) for name, column in keep.items()}
            yield Batch(n_rows, batch.n_rows, columns, kept, batch.locate)
            n_rows += batch.n_rows
        pa.default_memory_pool().release_unused()  # What follows is numpy's work, which cannot reuse it.
        self.n_rows = n_rows
        self._refuse_empty()
        if totals := watch.found():
            self._warn(
                f"{totals.described} It is read as a case: delete it, or pass --keep-totals if it is one."
            )

    def _copied(self, column: str, batch: RawBatch) -> pa.Array:
        codebook, array = self._source.codebook(column), batch.arrays[column]
        return as_written(array) if codebook is None else codebook.readable(array)

    def _reusable_batches(self, converters: list[Converter]) -> Iterator[RawBatch] | None:
        """The batches of the survey, if they hold all that these columns need."""
        if self._kept_batches is None or not all(converter.spec in self._settled for converter in converters):
            return None

        def holds(batch: RawBatch, converter: Converter) -> bool:
            if (scanned := batch.scans.get(converter.column)) is None:
                return converter.column in batch.arrays
            return converter.spec.kind != "text" or scanned.codes is not None

        is_whole = all(holds(batch, converter) for batch in self._kept_batches for converter in converters)
        return iter(self._kept_batches) if is_whole else None

    def _raw_batches(
        self, names: list[str], scanned: dict[str, Conventions], keep_empty_rows: bool
    ) -> Iterator[RawBatch]:
        with self._explained():
            yield from self._source.batches(names, _scanner(scanned), keep_empty_rows)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise self._source.explain(error) from error.__cause__
        except UnicodeDecodeError as error:
            cause = "a column holds bytes that are not text."
            raise InputError(cause, "Leave out binary columns with --exclude.", self.name) from error

    def _refuse_empty(self) -> None:
        if not self.n_rows:
            raise InputError("the table is empty: it has no rows.", "Check the file.", self.name)


def _scanner(conventions: dict[str, Conventions]) -> Scanner:
    def scan_batch(columns: Arrays) -> dict[str, Scan]:
        return {name: scan(columns[name], conventions[name]) for name in conventions}

    return scan_batch


def _sample_traits(columns: list[list[str]]) -> set[str]:
    """What the first rows of a file's ordered columns show about its formats."""
    found: set[str] = set()
    for cells in columns:
        traits = {trait for cell in set(cells) for trait in read_cell(cell, Conventions()).traits}
        if Trait.WORD not in traits:
            found |= traits
    return found
