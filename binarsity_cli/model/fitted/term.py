"""What every kind of term can do, and what the kinds over one column share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import repeat
from typing import Any, ClassVar

import numpy as np
from msgspec import Struct

from binarsity_cli.base.arrays import BinCodes, Matrix, Vector
from binarsity_cli.base.errors import quoted
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.fitted.cases import Case, Condition, conditions
from binarsity_cli.model.fitted.evidence import Evidence
from binarsity_cli.tables.columns import Values


class Term(ABC):
    kind: ClassVar[str]
    version: ClassVar[int] = 1
    """The first format of the model file that can hold it."""
    direction: int = 0
    """1 or -1 if the effect was constrained to increase or to decrease."""

    @property
    @abstractmethod
    def columns(self) -> tuple[BinnedColumn, ...]: ...

    @property
    def column_names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def name(self) -> str:
        return ":".join(self.column_names)

    @property
    @abstractmethod
    def importance(self) -> float:
        """The mean size of the effect over the training rows."""

    @abstractmethod
    def effect(self, codes: Sequence[BinCodes], values: Sequence[Values]) -> Vector:
        """What each row adds to its score, from its code and its value in each of `columns`."""

    @abstractmethod
    def cases(self, *, grouped: bool = False) -> list[Case]:
        """In the order to show them. If `grouped`, levels with the same effect share a case."""

    @property
    def n_shown(self) -> int:
        """The number of grouped cases that have a bin."""
        return sum(case.has_bin for case in self.cases(grouped=True))

    def of_class(self, number: int) -> "Term":
        """With many classes: the same bins, with the effects on one of the scores."""
        raise NotImplementedError

    @property
    def score_shape(self) -> tuple[int, ...]:
        """Of what it adds to one row: empty, or the number of classes."""
        return ()

    @abstractmethod
    def saved(self) -> Any:
        """A struct tagged with `kind`, whose method `term` gives the term back or raises ValueError."""


@dataclass(frozen=True, eq=False)
class ColumnTerm(Term):
    """One column's effects, which average zero over the training rows. A value with no bin gets that zero."""

    column: BinnedColumn
    effects: Vector
    """With many classes, a row for each bin."""
    rows: Vector
    """Training rows in each bin; with row weights, their sum."""
    evidence: Evidence | None = field(default=None, kw_only=True)
    errors: Matrix | None = field(default=None, kw_only=True)
    """Shape (2, bins), as in `Case`; NaN for a bin that has none."""
    unweighted: Vector | None = field(default=None, kw_only=True)
    """Under weights or counts: the table's rows by bin before fusion, then by special value and missing."""
    unnamed: float = field(default=0.0, kw_only=True)
    """Like `rows`, for the levels that are left out because one case holds each."""

    def __post_init__(self) -> None:
        for what, values in (("effects", self.effects), ("rows", self.rows)):
            if len(values) != (size := self.column.bins.size):
                raise ValueError(f"{what} of {quoted(self.name)} must number {size}, not {len(values)}")
        if (self.rows < 0).any() or not self.rows.any():
            raise ValueError(f"rows of {quoted(self.name)} must be counts")

    @property
    def columns(self) -> tuple[BinnedColumn, ...]:
        return (self.column,)

    @property
    def total_rows(self) -> float:
        return float(self.rows.sum()) + self.unnamed

    @property
    def importance(self) -> float:
        return float(np.mean(self.rows @ np.abs(self.effects)) / self.total_rows)

    @cached_property
    def effect_of_code(self) -> Vector:
        """With zeros for the codes that have no bin."""
        n_without_bin = self.column.bins.missing_code + 2 - len(self.effects)
        return np.concatenate([self.effects, np.zeros((n_without_bin, *self.score_shape))])

    def effect(self, codes: Sequence[BinCodes], values: Sequence[Values]) -> Vector:
        return self.effect_of_code.take(codes[0], axis=0, mode="clip")

    @property
    def all_effects(self) -> Vector:
        """Every effect lies between the least and the greatest of these."""
        return self.effects

    def shifted(self, shift: Vector | float) -> "ColumnTerm":
        """With this added to the effect of every bin."""
        return replace(self, effects=self.effects + shift)

    @property
    def score_shape(self) -> tuple[int, ...]:
        return self.effects.shape[1:]

    def of_class(self, number: int) -> Term:
        evidence = self.evidence and self.evidence.each(lambda sums: sums[:, number])
        return replace(self, effects=self.effects[:, number], evidence=evidence)

    def cases(self, *, grouped: bool = False) -> list[Case]:
        return self._cases(sorted(conditions(self.column), key=lambda condition: condition.codes))

    def _cases(self, in_order: list[Condition], start: int = 0) -> list[Case]:
        """One for each code from `start` on."""
        codes = slice(start, None)
        totals = self.evidence.take(codes).by_bin() if self.evidence else repeat(None)
        errors = repeat(()) if self.errors is None else map(tuple, self.errors.T[codes].tolist())
        binned = zip(
            in_order, self.effects[codes].tolist(), self.rows[codes].tolist(), totals, errors, strict=False
        )
        total = self.total_rows
        cases = [
            Case.of((in_bin,), effect, rows, rows / total, True, sums, error)
            for in_bin, effect, rows, sums, error in binned
        ]
        for condition in reversed(in_order[len(cases) :]):
            rows = self.unnamed if condition.kind == "unseen" else 0.0
            cases.append(Case((condition,), rows=rows, share=rows / total, has_bin=False))
        return cases

    def totals_of(self, codes: Sequence[int]) -> Evidence | None:
        """Of one grouped case, as evidence of length one."""
        return self.evidence and self.evidence.take(list(codes)).each(lambda sums: sums.sum(0, keepdims=True))

    def largest_case(self) -> Case:
        """The bin with most exposure, or without one most rows."""
        exposure = self.evidence.exposure if self.evidence else None
        sizes = self.rows if exposure is None else exposure
        bins = (case for case in self.cases(grouped=True) if case.has_bin)
        return max(bins, key=lambda case: sizes[list(case.conditions[0].codes)].sum())

    def saved_errors(self, code: int) -> list[float | None]:
        errors = [math.nan] * 2 if self.errors is None else self.errors[:, code].tolist()
        return [None if math.isnan(error) else error for error in errors]


Effect = float | list[float]
DIRECTIONS = {1: "increasing", -1: "decreasing"}


def loaded_direction(saved: object) -> int:
    return next((sign for sign, word in DIRECTIONS.items() if word == saved), 0)


def loaded_counts(counts: Sequence[float], size: int) -> Vector | None:
    """None if the file has none, or if a user has since added or removed a bin."""
    return np.array(counts, np.float64) if len(counts) == size and min(counts) >= 0 and any(counts) else None


class SavedBin(Struct):
    effect: Effect
    rows: float
    standard_error: float | None = None
    standard_error_against_largest: float | None = None


def loaded_errors(bins: Sequence[Any]) -> Matrix | None:
    """From records with the last two fields of `SavedBin`."""
    errors = np.array(
        [(saved.standard_error, saved.standard_error_against_largest) for saved in bins], float
    ).T
    return None if np.isnan(errors).all() else errors
