"""Tests of a number, a date or a time in SQL, which read the cell as `predict` does."""

from collections.abc import Collection

import numpy as np
from sqlglot import exp

from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.model.export.dialects import PORTABLE, Dialect
from binarsity_cli.model.export.literals import ZERO, double, exact, float32_range, number, plain, string
from binarsity_cli.model.export.moment_text import date_of_instant, moment_steps
from binarsity_cli.model.export.nodes import NULL, Sql, chain, choice, filled, listing
from binarsity_cli.model.export.number_text import UNREADABLE, number_steps
from binarsity_cli.tables.cells.numbers import read_number
from binarsity_cli.tables.cells.traits import DATES, TRUTHS
from binarsity_cli.tables.columns import DAY, EPOCH, ColumnSpec
from binarsity_cli.tables.convert import missing_values

_LARGEST = 1.7976931348623157e308
_SURE_DIGITS = 7
"""Of a decimal that every engine rounds correctly to a 4-byte float."""
_ISO_MONTH = "^(1[89]|2[01]|99)[0-9][0-9]-(0[1-9]|1[0-2])$|^[0-9]{4}-(0[1-9]|1[0-2])-[0-3][0-9]($|[ T][0-9])"


class OrderedCell:
    """A value that the inner queries have read: NULL if it is missing, and UNREADABLE if in doubt."""

    def __init__(self, spec: ColumnSpec, column: Sql, dialect: Dialect, steps: list[Sql]) -> None:
        self.spec, self.column, self.dialect, self.steps = spec, column, dialect, steps
        self.value = column
        self.is_null = exp.Is(this=column, expression=NULL)

    @property
    def number(self) -> Sql:
        """A double in the column's unit. Veltkamp's splitting rounds it to the 24 bits of a float32."""
        value = filled(self.dialect.double, self.value)
        return filled("({0} * 536870913 - ({0} * 536870913 - {0}))", value) if self.spec.float32 else value

    def is_outside(self, least: float) -> Sql:
        """Whether an exposure or an offset is below this, or infinite."""
        largest = float(np.finfo(np.float32).max) if self.spec.float32 else 1e308
        low, high = double(max(least, -largest)), double(largest)
        return filled("{0} NOT BETWEEN {1} AND {2}", filled(self.dialect.double, self.column), low, high)

    def missing_tests(self) -> list[Sql]:
        return [*self._blank_tests(), *map(self.equals, missing_values(self.spec))]

    def _blank_tests(self) -> list[Sql]:
        return [self.is_null]

    def doubts(self) -> list[Sql]:
        """If one of these tests holds, the row gets NULL."""
        doubts = [exp.EQ(this=self.value, expression=UNREADABLE)]
        if (
            self.spec.kind == "month"
        ):  # The day is gone, so another spelling of a missing date cannot be told.
            doubts += map(self.equals, missing_values(self.spec, DATES))
        return doubts

    def below(self, cut: float) -> Sql:
        return exp.LT(this=self.value, expression=self._least(cut))

    def at_least(self, cut: float) -> Sql:
        return exp.GTE(this=self.value, expression=self._least(cut))

    def equals(self, value: float) -> Sql:
        if self.spec.float32:
            return exp.Between(this=self.value, low=self._edge(value, 0), high=self._edge(value, 1))
        return exp.EQ(this=self.value, expression=self._literal(value, is_cut=False))

    def _least(self, cut: float) -> Sql:
        return self._edge(cut, 0) if self.spec.float32 else self._literal(cut, is_cut=True)

    def _edge(self, value: float, side: int) -> Sql:
        """The least (side 0) or the greatest (1) double that rounds to this float32.

        It is written as a double, or DuckDB would round it to the column's type.
        """
        edge = min(max(float32_range(value)[side], -_LARGEST), _LARGEST)
        literal = double(edge) if self.dialect.rounds_decimals else number(exact(edge))
        literal.comments = [f"{ColumnSpec('', 'number').show(value)} as float32"]
        return literal

    def _literal(self, value: float, is_cut: bool) -> Sql:
        literal = plain(value, self.dialect.rounds_decimals) if np.isfinite(value) else number(exact(value))
        if self.spec.kind != "number":
            literal.comments = [self.spec.show(value)]
        return literal


class TypedCell(OrderedCell):
    """Its column has a type of its kind, so it is compared as it is."""

    def __init__(self, spec: ColumnSpec, column: Sql, dialect: Dialect) -> None:
        super().__init__(spec, column, dialect, [])
        form, self._has_its_type = {
            "number": ("{0}", dialect.is_number),
            "time": (dialect.clock, dialect.is_clock),
        }.get(spec.kind, (dialect.moment, dialect.is_moment))
        self.value = filled(form or "", column)

    @property
    def number(self) -> Sql:
        if self.spec.kind not in ("date", "datetime"):
            return super().number
        seconds = filled(self.dialect.double, filled(self.dialect.seconds, self.value))
        return filled(f"{{0}} / {DAY}", seconds) if self.spec.kind == "date" else seconds

    def _blank_tests(self) -> list[Sql]:
        if self.spec.kind != "number" or not self.dialect.no_number:
            return [self.is_null]
        is_blank = exp.Or(this=self.is_null, expression=filled(self.dialect.no_number, self.column))
        if not self.dialect.is_loosely_typed:
            return [is_blank]
        words = [string(token) for token in self.spec.missing if not read_number(token)]
        return [is_blank, *(filled("TRIM({0}) = {1}", self.column, word) for word in words)]

    def doubts(self) -> list[Sql]:
        if self._has_its_type is None:
            return []
        is_readable = chain(exp.Or, [*self._blank_tests(), filled(self._has_its_type, self.column)])
        return [filled("NOT ({0})", is_readable)]

    def _literal(self, value: float, is_cut: bool) -> Sql:
        if self.spec.kind in ("date", "datetime"):
            shown = self.spec.show(value)
            return number(self.dialect.timestamp.format(shown if ":" in shown else f"{shown} 00:00:00"))
        literal = super()._literal(value, is_cut)
        with np.errstate(over="ignore"):
            single = float(np.float32(value))
        if self.spec.kind != "number" or not self.dialect.is_single or single == value:
            return literal
        # `predict` rounds cuts for a 4-byte float, whose 0.7 is below the double. Rounding up moves no row.
        if is_cut and single > value and len(literal.name.strip("-0.").replace(".", "")) <= _SURE_DIGITS:
            return literal
        is_short = float(f"{single:.6g}") == single
        short_test = self.dialect.is_short_single if is_short else None
        is_single = filled(short_test or self.dialect.is_single, self.column)
        rounded = double(min(max(single, -_LARGEST), _LARGEST))
        return filled("CASE WHEN {0} THEN {1} ELSE {2} END", is_single, rounded, double(value))


class DurationCell(OrderedCell):
    """Only an interval is read, since a stored number may count anything from nanoseconds to days."""

    def __init__(self, spec: ColumnSpec, column: Sql, dialect: Dialect) -> None:
        if not dialect.has_intervals:
            raise InputError(
                f"{quoted(spec.name)} held durations, and this query cannot tell their stored unit.",
                f"Train on a number of {spec.unit}, or use an INTERVAL with `--dialect duckdb` or "
                "`--dialect postgres`.",
            )
        seconds = filled(dialect.double, filled(dialect.clock or "", column))
        value = filled(f"{{0}} / {DAY}", seconds) if spec.unit == "days" else seconds
        branches = [(filled("{0} IS NULL", column), NULL), (filled(dialect.is_clock or "", column), value)]
        super().__init__(spec, column, dialect, [choice(branches, UNREADABLE)])


def ordered_cell(spec: ColumnSpec, column: Sql, dialect: Dialect, bounds: Collection[float]) -> OrderedCell:
    """`bounds` are all the values that the column is compared with."""
    if spec.unit:
        return DurationCell(spec, column, dialect)
    if spec.kind != "number" and dialect.moment is None:
        steps = moment_steps(spec, column, bounds)
    elif dialect is PORTABLE:
        steps = number_steps(spec, column, bounds)
    elif spec.kind == "month":
        steps = _month_steps(spec, column, dialect, bounds)
    elif spec.truths:
        steps = [_truth(spec, column, dialect)]
    else:
        return TypedCell(spec, column, dialect)
    return OrderedCell(spec, column, dialect, steps)


def _missing_branches(spec: ColumnSpec, column: Sql, text: Sql) -> list[tuple[Sql, Sql]]:
    is_blank = filled("{0} IS NULL OR LOWER({1}) IN ('', 'na', 'nan')", column, text)
    return [
        (test, NULL)
        for test in [is_blank, *(filled("{0} = {1}", text, string(token)) for token in spec.missing)]
    ]


def _month_steps(spec: ColumnSpec, column: Sql, dialect: Dialect, bounds: Collection[float]) -> list[Sql]:
    year, month = (
        filled(dialect.double, filled(part, column)) for part in ("SUBSTR({0}, 1, 4)", "SUBSTR({0}, 6, 2)")
    )
    months = filled(f"({{0}} - {EPOCH.year}) * 12 + {{1}} - 1", year, month)
    is_month = filled(dialect.matches or "", column, string(_ISO_MONTH))
    value = choice([*_missing_branches(spec, column, column), (is_month, months)], UNREADABLE)
    iso = filled(dialect.iso, column)
    text = choice([(filled(dialect.is_zoned, column), date_of_instant(iso, bounds, 1, dialect))], iso)
    return [filled(dialect.stripped, text), value]


def _truth(spec: ColumnSpec, column: Sql, dialect: Dialect) -> Sql:
    """Through text, since PostgreSQL cannot cast a boolean to a double."""
    text = filled(dialect.stripped, filled(dialect.text, column))
    branches = _missing_branches(spec, column, text)
    is_text = filled(dialect.is_text, column)
    for code, label in spec.labels:
        branches.append((filled("{0} AND {1} = {2}", is_text, text, string(label)), double(float(code))))
    for truth, value in ((True, number("1")), (False, ZERO)):
        words = listing(string(word) for word in TRUTHS if TRUTHS[word] == truth)
        branches.append((filled(dialect.among, exp.Lower(this=text), words), value))
    is_number = filled(dialect.is_number or f"NOT ({dialect.is_text})", column)
    stored = filled(dialect.double, column if dialect.is_loosely_typed else text)
    return choice([*branches, (is_number, stored)], UNREADABLE)
