"""From the batches of a source to the values that a spec promises."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from binarsity_cli.base import arrow
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.tables.cells.dates import on_own_clock
from binarsity_cli.tables.cells.evidence import UNCLEAR, CellKind, Context, Evidence, refuse_strays
from binarsity_cli.tables.cells.levels import canonical, text_column
from binarsity_cli.tables.cells.scan import Scan, blank_moments, blank_sentinels, missing_readings, scan
from binarsity_cli.tables.cells.stored import (
    MIXED,
    Storage,
    as_written,
    mixed,
    spellings,
    split_mixed,
    storage,
    stored_numbers,
    undictionary,
)
from binarsity_cli.tables.cells.traits import CLOCKS, DATES, MOMENTS, UNIT, Conventions, Trait
from binarsity_cli.tables.columns import ColumnSpec, Text, Values
from binarsity_cli.tables.labels import Codebook, LabelMatcher, both_names
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.source import RawBatch

_TOKEN_KINDS = {
    "number": (Trait.NUMBER,),
    "month": (Trait.MONTH,),
    "date": DATES,
    "datetime": DATES,
    "time": CLOCKS,
}


def conventions_for(options: ReadOptions, spec: ColumnSpec) -> Conventions:
    """What was saved, unless a flag says otherwise. Missing tokens add up."""
    return Conventions(
        frozenset(spec.missing + both_names(options.missing, spec.labels)),
        percent_points=(options.percent or spec.percent) == "points",
        year_first=(options.date_order or spec.date_order) == "ymd",
        month_first=(options.date_order or spec.date_order) == "mdy",
        truths=spec.truths,
        century=options.century or spec.century,
        local=spec.kind == "month",
    )


def missing_values(spec: ColumnSpec, kinds: Collection[Trait] | None = None) -> tuple[float, ...]:
    """The missing tokens of an ordered column that are values of its kind, such as -999, in its unit.

    `kinds` asks for tokens of other kinds instead.
    """
    if spec.kind == "text":
        return ()
    if kinds is None:
        kinds = CLOCKS if spec.unit else _TOKEN_KINDS[spec.kind]
    readings = missing_readings(conventions_for(ReadOptions(), spec), kinds)
    return tuple(sorted(set(spec.from_seconds(readings).tolist())))


class Converter:
    """Reads one column from start to end, watching that its format does not change on the way."""

    def __init__(
        self, spec: ColumnSpec, column: str, codebook: Codebook | None, context: Context, settled: bool
    ) -> None:
        """`column` is the name in the file. A `settled` spec was decided from this very table."""
        self.spec = spec
        self.column = column
        self.conventions = conventions_for(context.options, spec)
        is_labelled = spec.labels or (spec.kind == "text" and codebook is not None and codebook.labels)
        self._matcher = LabelMatcher(spec, codebook, context.warn) if is_labelled else None
        self._missing_codes: set[str] | None = None
        """In the file's numbering, if it may differ from the spec's, which the conventions follow."""
        if codebook is not None:
            typed = context.options.missing
            if self._matcher is not None and spec.labels and codebook.labels:
                saved = [token for token in spec.missing if self._matcher.code(token, True) is None]
                self._missing_codes = set(map(canonical, codebook.missing_tokens([*saved, *typed])))
                unlabelled = [token for token in typed if canonical(token) not in codebook.labels]
                missing = frozenset(spec.missing + both_names(unlabelled, spec.labels))
            else:
                missing = self.conventions.missing.union(codebook.missing_tokens(spec.missing + typed))
            self.conventions = replace(self.conventions, missing=missing)
        self._context = context
        self._evidence = None if settled else Evidence(column)
        self._format: str | None = spec.decimal if spec.kind == "number" else spec.date_order

    @property
    def takes_scans(self) -> bool:
        """Whether the source's threads can scan the column's cells as they stand."""
        return self.spec.kind != "text" and self._matcher is None and self.spec.source is None

    def convert(self, batch: RawBatch, first_row: int) -> Values:
        if self.spec.kind == "text":
            return self._text(batch)
        scanned = batch.scans.get(self.column) if self.takes_scans else None
        if scanned is None:
            array = undictionary(batch.arrays[self.column])
            if self._matcher is not None:
                array = _as_codes(array, self._matcher, self._missing_codes or set())
            if storage(array.type) != "string":
                return self._stored(array, batch)
            scanned = scan(array, self.conventions)
        if self._evidence is not None:
            self._follow(self._evidence, scanned, batch, first_row)
        values = scanned.values(second=self._format in (",", "mdy"))
        return self._finish(values, are_numbers=bool(scanned.counts.get(Trait.NUMBER)))

    def _text(self, batch: RawBatch) -> Text:
        scanned = batch.scans.get(self.column)
        missing = self.conventions.missing
        if self._matcher is not None:
            codes, cells, are_numbers = _distinct_cells(undictionary(batch.arrays[self.column]))
            holds_codes = self._missing_codes is not None
            absent = set(map(canonical, missing)) if self._missing_codes is None else self._missing_codes
            cells = [
                ""
                if (is_number or holds_codes) and canonical(cell) in absent
                else self._matcher.level(cell, is_number)
                for cell, is_number in zip(cells, are_numbers, strict=True)
            ]
        elif scanned is not None and scanned.codes is not None:
            codes, cells = scanned.codes, scanned.cells
        else:
            codes, cells, _ = _distinct_cells(batch.arrays[self.column])
        text = text_column(codes, cells, missing, self.spec.na_is_missing, self.spec.exact)
        return text if self._matcher is None else Text(text.codes, self._matcher.with_codes(text.levels))

    def _stored(self, array: pa.Array, batch: RawBatch) -> np.ndarray:
        values = stored_numbers(on_own_clock(array) if self.conventions.local else array)
        stored = "number" if pa.types.is_boolean(array.type) else storage(array.type)
        if stored == "duration" and self.spec.kind == "number" and self.spec.unit is None:
            self._context.warn(
                f"the durations in {quoted(self.column)} are read in seconds, since training named no unit. "
                "If its unit was another, store them as numbers of that unit."
            )
        elif not self._accepts(stored):
            present = np.flatnonzero(~np.isnan(values))
            if len(present):
                raise InputError(
                    f"a value of type {array.type} is not a {self.spec.kind}.",
                    f"Store the column as a {self.spec.kind}.",
                    f"{batch.locate(int(present[0]))}, column {quoted(self.column)}",
                )
        return self._finish(values, are_numbers=stored == "number")

    def _accepts(self, stored: Storage) -> bool:
        if stored in ("time", "duration"):
            return self.spec.kind == "time" or self.spec.unit is not None
        return stored == self.spec.kind or {stored, self.spec.kind}.issubset(MOMENTS)

    def _follow(self, evidence: Evidence, scanned: Scan, batch: RawBatch, first_row: int) -> None:
        guessed = [evidence.examples[trait] for trait in UNCLEAR if evidence.has(trait)]
        if not evidence.add(scanned, first_row, batch.locate):
            return
        has_durations = self.spec.unit is not None and evidence.has(Trait.DURATION, Trait.TIME)
        kind: CellKind = "duration" if has_durations else self.spec.kind
        refuse_strays([(evidence, kind)], can_be_text=False)
        evidence.warn_of_doubtful_values(self._context, self.conventions.century)
        if evidence.has(UNIT + "%") and not (
            self.conventions.percent_points or self._context.options.percent
        ):
            self._context.notify(f"12% is read as 0.12 in {quoted(self.column)} (see --percent).")
        is_number = self.spec.kind == "number"
        choose = evidence.decimal if is_number else evidence.date_order
        chosen = choose(self._context, self.spec) or self._format
        if chosen == self._format:
            return
        flag = (
            f"`--decimal {'dot' if chosen == '.' else 'comma'}`" if is_number else f"`--date-order {chosen}`"
        )
        if guessed:
            cause = f"{quoted(guessed[0].cell)} is ambiguous, and later rows contradict the way it was read."
            raise InputError(cause, f"Pass {flag}.", guessed[0].place)
        if self._format and not (
            self._context.options.decimal if is_number else self._context.options.date_order
        ):
            self._context.notify(f"the file's format differs from the saved one, and is read as by {flag}.")
        self._format = chosen

    def _finish(self, values: np.ndarray, are_numbers: bool) -> np.ndarray:
        """Unless the cells were plain numbers, `values` are in seconds. Missing tokens match by value."""
        if are_numbers:
            values = blank_sentinels(values, self.conventions.missing)
        else:
            values = blank_moments(values, self.conventions, DATES if self.spec.kind in MOMENTS else CLOCKS)
        if not (are_numbers and self.spec.unit):
            values = self.spec.from_seconds(values)
        elif not np.isnan(values).all():
            self._context.warn(
                f"{quoted(self.column)} held durations in training: its numbers are read as {self.spec.unit}."
            )
        if self.spec.kind == "month":
            missing_months = self.spec.from_seconds(missing_readings(self.conventions, [Trait.MONTH]))
            values[np.isin(values, missing_months)] = np.nan
        with np.errstate(over="ignore"):
            return values.astype(np.float32, copy=False) if self.spec.float32 else values


def _distinct_cells(array: pa.Array) -> tuple[NDArray[np.int32], list[str], list[bool]]:
    """Each row's index among the distinct cells, those cells, and whether each is stored as a number."""
    if array.null_count == len(array):
        return np.full(len(array), -1, np.int32), [], []
    codes, values = arrow.distinct(as_written(array))
    are_numbers = np.full(len(values), storage(values.type) == "number")
    if array.type == MIXED:
        are_numbers[codes[~np.isnan(split_mixed(array)[1])]] = True
    return codes, spellings(values), are_numbers.tolist()


def _as_codes(array: pa.Array, matcher: LabelMatcher, missing_codes: set[str]) -> pa.Array:
    """The cells, with a stored number in place of each label."""
    if storage(array.type) not in ("number", "string"):
        return array
    rows, cells, are_numbers = _distinct_cells(array)
    numbers = np.full(len(cells) + 1, np.nan)
    for index, (cell, is_number) in enumerate(zip(cells, are_numbers, strict=True)):
        if canonical(cell) in missing_codes:
            cells[index] = ""
            continue
        code = matcher.code(cell, is_number)
        if code is not None:
            numbers[index] = float(code)
        elif not matcher.stands_for_itself(cell):
            cells[index] = ""
        elif is_number and cell:
            numbers[index] = float(cell)
    return arrow.take(mixed([*cells, ""], numbers), rows % len(numbers))
