"""Tests of a number, a date or a time in SQL, which read the cell as `predict` does."""

from functools import cached_property

from sqlglot import exp

from binarsity_cli.model.export.dialects import Dialect
from binarsity_cli.model.export.literals import double, exact, float32_range, number, plain, string
from binarsity_cli.model.export.months import iso_month
from binarsity_cli.model.export.nodes import Sql, chain, choice, filled, listing
from binarsity_cli.model.fitted.cases import missing_values
from binarsity_cli.tables.cells.numbers import read_number
from binarsity_cli.tables.cells.traits import NO_NUMBER, TRUTHS
from binarsity_cli.tables.columns import ColumnSpec

# LIKE, because DuckDB makes a join of each long IN list, and cannot plan a thousand of them.
_NO_NUMBER = string("|".join(["", *sorted(NO_NUMBER), ""]))
_LARGEST = 1.7976931348623157e308


class AnyCell:
    """It may be stored in any way, so its text decides whether it is missing."""

    def __init__(self, spec: ColumnSpec, column: Sql, dialect: Dialect) -> None:
        self.spec, self.column, self.dialect = spec, column, dialect
        self.text = exp.Trim(this=filled(dialect.text, column))
        self.number = filled(dialect.double, column)
        self.is_null = exp.Is(this=column, expression=exp.Null())

    @cached_property
    def value(self) -> Sql:
        """ISO text sorts as time does, and is the one form of a date that all engines share."""
        if self.spec.truths:
            words = [(string(word), number(str(int(truth)))) for word, truth in TRUTHS.items()]
            return choice(words, self.number, exp.Lower(this=self.text))
        if self.spec.kind == "number":
            return self.number
        if self.spec.kind == "month":
            return iso_month(exp.Lower(this=self.text), self.spec.century)
        return filled("REPLACE(REPLACE({0}, 'T', ' '), 'Z', '')", self.text)

    def missing_tests(self) -> list[Sql]:
        return [*self._blank_tests(), *map(self.equals, missing_values(self.spec))]

    def _blank_tests(self) -> list[Sql]:
        """DuckDB has a NaN, and SQLite would cast an empty string to zero."""
        pattern = chain(exp.DPipe, [string("%|"), exp.Lower(this=self.text), string("|%")])
        is_blank = exp.Or(this=self.is_null, expression=exp.Like(this=_NO_NUMBER, expression=pattern))
        return [is_blank, *self._token_tests()]

    def _token_tests(self) -> list[Sql]:
        return [exp.EQ(this=self.text, expression=string(token)) for token in self.spec.missing]

    def unreadable_tests(self) -> list[Sql]:
        """For a cell that is not missing. Such a row gets NULL."""
        if self.spec.kind == "number":
            return []
        shape = {"time": "__:__%", "month": "____-__"}.get(self.spec.kind, "____-__-__%")
        return [exp.Not(this=exp.Like(this=self.value, expression=string(shape)))]

    def below(self, cut: float) -> Sql:
        return exp.LT(this=self.value, expression=self._bound(cut, 0))

    def at_least(self, cut: float) -> Sql:
        return exp.GTE(this=self.value, expression=self._bound(cut, 0))

    def equals(self, value: float) -> Sql:
        low, high = self._bound(value, 0), self._bound(value, 1)
        if low == high:
            return exp.EQ(this=self.value, expression=low)
        return exp.Between(this=self.value, low=low, high=high)

    def _bound(self, value: float, side: int) -> Sql:
        """The least (side 0) or the greatest (1) of all that the column takes for this value."""
        if self.spec.kind != "number":
            return self._moment(value, side)
        if not self.spec.float32:
            return self._cut(value)
        bound = self._float32_edge(float32_range(value)[side])
        bound.comments = [f"{self.spec.show(value)} as float32"]
        return bound

    def _cut(self, value: float) -> Sql:
        return number(exact(value))

    def _float32_edge(self, value: float) -> Sql:
        return self._cut(value)

    def _moment(self, value: float, side: int) -> Sql:
        """The shortest spelling sorts first, and the longest last."""
        if self.spec.kind == "month":
            return string(self.spec.show(value))
        whole, _, fraction = self.spec.show(value).partition(".")
        whole += "" if ":" in whole else " 00:00:00"
        longest = f"{whole}.{fraction:0<9}"
        shortest = longest.rstrip("0") if fraction else whole.removesuffix(":00").removesuffix(" 00:00")
        return string(longest if side else shortest)


class TypedCell(AnyCell):
    """Its column has a type of its kind, so it is compared as it is."""

    @property
    def _has_moment_type(self) -> bool:
        own = {"date": self.dialect.moment, "datetime": self.dialect.moment, "time": self.dialect.clock}
        return own.get(self.spec.kind) is not None

    @cached_property
    def value(self) -> Sql:
        if self.spec.truths:  # Through text, since PostgreSQL cannot cast a boolean to a double.
            word = exp.Lower(this=self.text)
            true, false = (
                filled(
                    self.dialect.among, word, listing(string(own) for own in TRUTHS if TRUTHS[own] == truth)
                )
                for truth in (True, False)
            )
            otherwise = filled(self.dialect.double, self.text)
            return filled("CASE WHEN {0} THEN 1 WHEN {1} THEN 0 ELSE {2} END", true, false, otherwise)
        if self.spec.kind == "number":
            return self.column
        if self.spec.kind == "month":
            return filled("SUBSTRING({0}, 1, 7)", self.text)
        return filled(self.dialect.moment or "", self.column) if self._has_moment_type else super().value

    def _blank_tests(self) -> list[Sql]:
        if self._has_moment_type:
            return [self.is_null]
        if self.spec.kind == "number" and not self.spec.truths:
            others = [filled(self.dialect.no_number, self.column)] if self.dialect.no_number else []
            tokens = self._token_tests() if self.dialect.is_loosely_typed else []
            return [chain(exp.Or, [self.is_null, *others]), *tokens]
        is_blank = filled("LOWER({0}) IN ('', 'na', 'nan')", self.text)
        return [exp.Or(this=self.is_null, expression=is_blank), *self._token_tests()]

    def _token_tests(self) -> list[Sql]:
        """Without those that are numbers, which are compared as such."""
        tokens = [
            token for token in self.spec.missing if self.spec.kind != "number" or not read_number(token)
        ]
        return [exp.EQ(this=self.text, expression=string(token)) for token in tokens]

    def unreadable_tests(self) -> list[Sql]:
        if self.spec.kind == "month":
            months = listing(string(f"-{month:02}") for month in range(1, 13))
            return [exp.Not(this=filled(self.dialect.among, filled("SUBSTRING({0}, 5)", self.value), months))]
        if self.spec.kind == "number" and self.dialect.is_loosely_typed and not self.spec.truths:
            return [filled("TYPEOF({0}) = 'text'", self.column)]  # Text would pass every cut.
        return [] if self._has_moment_type else super().unreadable_tests()

    def _cut(self, value: float) -> Sql:
        return plain(value, self.dialect.rounds_decimals)

    def _float32_edge(self, value: float) -> Sql:
        """A double, or DuckDB would round it to the column's type."""
        edge = min(max(value, -_LARGEST), _LARGEST)
        return double(edge) if self.dialect.rounds_decimals else number(exact(edge))

    def _moment(self, value: float, side: int) -> Sql:
        if not self._has_moment_type:
            return super()._moment(value, side)
        shown = self.spec.show(value)
        template = self.dialect.clock if self.spec.kind == "time" else self.dialect.timestamp
        return number((template or "").format(shown if ":" in shown else f"{shown} 00:00:00"))
