"""One reader for every command.

`specs` looks at all rows and decides how each column is read; `batches` reads by such specs, whether
they come from this table or from a saved model.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import accumulate, pairwise
from pathlib import Path

import pyarrow as pa

from binarsity_cli.base.errors import InputError, listed, quoted
from binarsity_cli.base.notices import Notify, ignore
from binarsity_cli.tables import limits
from binarsity_cli.tables.cells.evidence import Context
from binarsity_cli.tables.cells.levels import canonical, common_order, whole_number_endings
from binarsity_cli.tables.cells.scan import Scan, read_cell, scan
from binarsity_cli.tables.cells.stored import as_written, distinct_texts, spellings, storage
from binarsity_cli.tables.cells.traits import Conventions, Trait
from binarsity_cli.tables.columns import Batch, ColumnSpec
from binarsity_cli.tables.convert import Converter, conventions_for
from binarsity_cli.tables.names import NameFinder
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.source import Arrays, RawBatch, Scanner, Source
from binarsity_cli.tables.sources.memory import MemorySource
from binarsity_cli.tables.sources.opening import open_source
from binarsity_cli.tables.sources.trimmed import TrimmedSource
from binarsity_cli.tables.survey import Survey, column_storage
from binarsity_cli.tables.totals import Totals, TotalsWatch, may_have_totals, without_totals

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
        _warn_of_unheeded_flags(opened, options, warn)
        yield Table(opened, options, notify, warn, checksum)


def memory_table(
    data: object, options: ReadOptions = _DEFAULTS, notify: Notify = ignore, warn: Notify = ignore
) -> "Table":
    """A pandas DataFrame, an Arrow table, a dict of arrays, or a 2-D array with the columns x0, x1, ..."""
    source = data if isinstance(data, MemorySource) else MemorySource.of(data)
    _warn_of_unheeded_flags(source, options, warn)
    return Table(source, options, cache(notify), cache(warn), source.checksum)


def _warn_of_unheeded_flags(source: Source, options: ReadOptions, warn: Notify) -> None:
    """It is no error, since one config file may serve a table in several formats."""
    for flag in options.unheeded_flags(source.heeded_options):
        warn(f"{flag} has no effect on {source.name}, which is {source.format_name}.")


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
        self._sought: list[str] = []
        self._seeks_totals = not options.keep_totals
        self._settled: set[ColumnSpec] = set()
        self._kept_batches: list[RawBatch] | None = None

    @property
    def names(self) -> list[str]:
        """Until this is read, each name that is looked up helps to find the sheet, separator and header."""
        self._finder_for([])
        return self._source.names

    @property
    def options(self) -> ReadOptions:
        return self._options

    @cached_property
    def _context(self) -> Context:
        file_traits = cache(lambda: _sample_traits(self._source.sample()))
        delimiter = self._source.delimiter if self.names else None
        return Context(self._options, delimiter, file_traits, self._notify, self._warn)

    def _finder_for(self, typed: Sequence[str]) -> NameFinder:
        if self._finder is None:
            typed = [*typed, *self._options.categorical, *self._options.numeric]
        elif self._finder.count(typed) == len(typed):
            self._sought += typed
            return self._finder
        self._finder = NameFinder(self._source.seek([*self._sought, *typed]), self.name)
        self._sought += typed
        if self._finder.count(typed) < len(typed):
            # The notes on what was read instead come before the error.
            self._finder = NameFinder(self._source.names, self.name)
        return self._finder

    def has(self, name: str) -> bool:
        return bool(self._finder_for([]).matches(name))

    def is_categorical(self, name: str) -> bool:
        """Whether the user said so."""
        named = self.resolve_all(self._options.categorical, "--categorical")
        return self.resolve(name, "--categorical") in named

    def resolve(self, name: str, flag: str) -> str:
        """The column that the user means by `name`, given to `flag`."""
        return self._finder_for([name]).find(name, f" for {flag}")

    def resolve_all(self, lists: Sequence[str] | None, flag: str) -> list[str]:
        """The columns named by the values of a repeatable `A,B` flag."""
        return self._finder_for(lists).find_all(lists, f" for {flag}") if lists else []

    def specs(
        self,
        names: Sequence[str],
        target: str | None = None,
        beside: Sequence[ColumnSpec] = (),
    ) -> list[ColumnSpec]:
        """How to read these columns, decided from all their rows. In `target`, NA is always missing.

        `beside` are saved specs that will be read with them. Their sums too may give away a row of totals.
        """
        categorical = set(self.resolve_all(self._options.categorical, "--categorical"))
        numeric = set(self.resolve_all(self._options.numeric, "--numeric"))
        both = sorted(categorical & numeric)
        if both:
            raise InputError(f"--categorical and --numeric both name {listed(both)}.", "Choose one of them.")
        self._source.expect(dict.fromkeys(numeric, "number"))
        names_once = list(dict.fromkeys(names))
        summed = self._columns_of([spec for spec in beside if spec.kind == "number"])
        surveyed = list(dict.fromkeys([*summed, *names]))
        survey = Survey(self._source, surveyed, categorical, numeric)
        totals = self._survey(survey, surveyed, reused=not beside)
        if totals:
            self._warn(totals.skipped)
            self._source = TrimmedSource(self._source, totals.rows)
            self.n_rows = self._source.n_rows
            return self.specs(names, target, beside)
        self._refuse_empty()
        with self._explained():
            decided = {spec.name: spec for spec in survey.specs(names_once, self._context, target)}
        doubtful = [name for name, spec in decided.items() if survey.may_spell_numbers(spec)]
        for name in self._with_several_spellings(doubtful):
            decided[name] = replace(decided[name], exact=True)
        for name, spec in decided.items():
            if spec.kind == "text" and name != target:
                order = self._declared_order(spec)
                decided[name] = replace(spec, ordinal=bool(order), order=order)
        self._settled.update(decided.values())
        return [decided[name] for name in names]

    def batches(
        self, specs: Sequence[ColumnSpec], keep: Sequence[str] = (), unused: Sequence[str] = ()
    ) -> Iterator[Batch]:
        """The rows in order, in bounded memory. A column that the table lacks is reported at once.

        `unused` names features that a model left out. Like those it reads, they may all be missing in a case.
        """
        converters = self._converters(specs)
        kept = {name: self.resolve(name, "--keep") for name in keep}
        return self._convert(converters, kept, unused, skips_totals=False)

    def cases(self, specs: Sequence[ColumnSpec], unused: Sequence[str] = ()) -> Iterator[Batch]:
        """As `batches`, for work that sums over rows: totals are skipped, and the order is not promised."""
        return self._convert(self._converters(specs), {}, unused, skips_totals=True)

    def _converters(self, specs: Sequence[ColumnSpec]) -> list[Converter]:
        columns = self._columns_of(specs)
        self._source.expect({column: spec.kind for spec, column in zip(specs, columns, strict=True)})
        for spec, column in zip(specs, columns, strict=True):
            in_points = spec.kind == "number" and conventions_for(self._options, spec).percent_points
            if in_points and self._source.stores_percentages(column):
                raise InputError(
                    "the workbook stores 12% as 0.12, but this column is read by `--percent points`.",
                    "Save the sheet as CSV, or train without that flag.",
                    f"{self.name}, column {quoted(column)}",
                )
        return [
            Converter(spec, column, self._source.codebook(column), self._context, spec in self._settled)
            for spec, column in zip(specs, columns, strict=True)
        ]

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
        watch = TotalsWatch(names if self._seeks_totals else [])
        if not self._source.is_text:
            summed = survey.stored_numbers[:_SUMMED_COLUMNS] + survey.stored_numbers[-_SUMMED_COLUMNS:]
            if not (watch.names and may_have_totals(self._source, list(dict.fromkeys(summed)))):
                watch = TotalsWatch(list(survey.evidence) if watch.names else [])
            names = list(dict.fromkeys([*survey.evidence, *watch.names]))
        self._seeks_totals = False
        if not names and not self._source.is_text:
            return None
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
        return watch.totals()

    def _with_several_spellings(self, names: list[str]) -> list[str]:
        """The text columns that write whole numbers in more than one way, which then tells levels apart."""
        if not names:
            return []
        batches: Iterable[RawBatch] | None = self._kept_batches
        if batches is None or not all(_has_cells(batch, name) for batch in batches for name in names):
            batches = self._raw_batches(names, {}, keep_empty_rows=False)
        endings: dict[str, set[str]] = {name: set() for name in names}
        with self._explained():
            for batch in batches:
                for name in names:
                    cells = (
                        batch.scans[name].cells if name in batch.scans else distinct_texts(batch.arrays[name])
                    )
                    endings[name] |= whole_number_endings(cells)
        return [name for name in names if len(endings[name]) > 1]

    def _declared_order(self, spec: ColumnSpec) -> tuple[str, ...]:
        """The levels of an ordered categorical, or of an ordinal measure that is read as text; or none."""
        codebook = self._source.codebook(spec.name)
        if codebook is not None:
            return codebook.declared_order()
        if not all(getattr(stored, "ordered", False) for stored in self._source.types(spec.name)):
            return ()
        dictionaries: dict[tuple[str, ...], None] = {}
        for batch in self._raw_batches([spec.name], {}, keep_empty_rows=False):
            cells = spellings(batch.arrays[spec.name].dictionary)
            dictionaries[tuple(canonical(cell, spec.exact) for cell in cells)] = None
        order = common_order(dictionaries)
        if any(dictionaries) and not order:
            self._warn(f"the parts of the table order the levels of {quoted(spec.name)} in contrary ways.")
        return order

    def _columns_of(self, specs: Sequence[ColumnSpec]) -> list[str]:
        names = [spec.source or spec.name for spec in specs]
        finder = self._finder_for(names)
        absent = [name for name in names if not finder.matches(name)]
        if len(absent) > 1:
            remedy = f"The columns are {listed(self.names)}."
            raise InputError(f"no columns {listed(absent)}, which are needed.", remedy, self.name)
        owners: dict[str, str] = {}
        columns = [finder.find(name, ", which is needed") for name in names]
        for name, column in zip(names, columns, strict=True):
            column_storage(self._source, column, is_needed=True)
            if owners.setdefault(column, name) != name:
                cause = f"{listed([owners[column], name])} are both needed, but only one is here."
                raise InputError(cause, "Add the other column.", self.name)
        return columns

    def _convert(
        self, converters: list[Converter], keep: dict[str, str], unused: Sequence[str], skips_totals: bool
    ) -> Iterator[Batch]:
        scanned = {
            converter.column: converter.conventions
            for converter in converters
            if converter.takes_scans and self._holds_text(converter.column)
        }
        read = [converter.column for converter in converters]
        watched = list(dict.fromkeys([*read, *keep.values()]))
        batches = None if keep else self._reusable_batches(converters)
        if batches is None:
            # With no other column to fill it, an empty row may be a case of which nothing is known.
            keep_empty_rows = not self._settled and {*read, *unused}.issuperset(self.names)
            batches = self._raw_batches(watched, scanned, keep_empty_rows)
        watch = TotalsWatch(watched if self._seeks_totals else [])
        if skips_totals:
            batches, watch = without_totals(batches, watch, _scanner(scanned), self._warn), TotalsWatch([])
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
        totals = watch.totals()
        if totals:
            self._warn(totals.kept)

    def _holds_text(self, column: str) -> bool:
        return self._source.is_text or all(
            storage(stored) == "string" for stored in self._source.types(column)
        )

    def _copied(self, column: str, batch: RawBatch) -> pa.Array:
        codebook, array = self._source.codebook(column), batch.arrays[column]
        return as_written(array) if codebook is None else codebook.readable(array)

    def _reusable_batches(self, converters: list[Converter]) -> Iterator[RawBatch] | None:
        """The batches of the survey, if they hold all that these columns need."""
        if self._kept_batches is None or not all(converter.spec in self._settled for converter in converters):
            return None

        def holds(batch: RawBatch, converter: Converter) -> bool:
            is_scanned = converter.takes_scans and converter.column in batch.scans
            return is_scanned or _has_cells(batch, converter.column)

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


def _has_cells(batch: RawBatch, name: str) -> bool:
    return batch.scans[name].codes is not None if name in batch.scans else name in batch.arrays


def _scanner(conventions: dict[str, Conventions]) -> Scanner:
    def scan_batch(columns: Arrays) -> dict[str, Scan]:
        return {name: scan(columns[name], conventions[name]) for name in conventions}

    return scan_batch


def _sample_traits(columns: list[list[str]]) -> set[str]:
    """What the first rows of a file's ordered columns show about its formats."""
    shown: set[str] = set()
    for cells in columns:
        traits = {trait for cell in set(cells) for trait in read_cell(cell, Conventions()).traits}
        if Trait.WORD not in traits:
            shown |= traits
    return shown
