"""The term of an ordered column: a step function."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from msgspec import Struct

from binarsity_cli.base.arrays import Vector
from binarsity_cli.base.errors import quoted
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.binning.saved import intervals, plain_numbers
from binarsity_cli.model.fitted.evidence import Evidence
from binarsity_cli.model.fitted.stability import Stability
from binarsity_cli.model.fitted.term import (
    DIRECTIONS,
    ColumnTerm,
    Effect,
    SavedBin,
    loaded_counts,
    loaded_direction,
    loaded_errors,
)
from binarsity_cli.tables.columns import ColumnSpec


@dataclass(frozen=True, eq=False)
class Histogram:
    """The intervals before fusion, and the training rows in each."""

    cuts: Vector
    rows: Vector
    span: tuple[float, float] | None = None
    """The least and the greatest training value."""


@dataclass(frozen=True, eq=False)
class StepsTerm(ColumnTerm):
    kind = "steps"
    histogram: Histogram
    direction: int = 0

    def saved(self) -> "SavedSteps":
        bins, effects = cast(Intervals, self.column.bins), self.effects.tolist()
        rows, chain, original = plain_numbers(self.rows), bins.n_ordered, self.histogram
        errors = [self.saved_errors(code) for code in range(bins.size)]
        centred, against = zip(*errors[:chain], strict=True) if self.errors is not None else ((), ())
        others = list(
            zip(plain_numbers(bins.specials), effects[chain:], rows[chain:], errors[chain:], strict=False)
        )
        return SavedSteps(
            column=self.column.spec,
            cuts=plain_numbers(bins.cuts),
            effects=effects[:chain],
            standard_errors=centred,
            standard_errors_against_largest=against,
            rows=rows[:chain],
            integer=bins.integer,
            direction=DIRECTIONS.get(self.direction),
            special=tuple(
                _Special(value, effect, count, *bin_errors) for value, effect, count, bin_errors in others
            ),
            missing=SavedBin(effects[-1], rows[-1], *errors[-1]) if bins.has_missing else None,
            evidence=self.evidence and self.evidence.saved(),
            unweighted_rows=() if self.unweighted is None else tuple(plain_numbers(self.unweighted)),
            original_bins=_Original(
                plain_numbers(original.cuts), plain_numbers(original.rows), original.span
            ),
        )


class _Special(Struct):
    value: float
    effect: Effect
    rows: float
    standard_error: float | None = None
    standard_error_against_largest: float | None = None


class _Original(Struct):
    cuts: list[float]
    rows: list[float]
    range: tuple[float, float] | None = None


class SavedSteps(Struct, kw_only=True, tag_field="kind", tag=StepsTerm.kind):
    column: ColumnSpec
    cuts: list[float]
    effects: list[Effect]
    standard_errors: tuple[float | None, ...] = ()
    standard_errors_against_largest: tuple[float | None, ...] = ()
    rows: list[float]
    integer: bool = False
    direction: Any = None
    special: tuple[_Special, ...] = ()
    missing: SavedBin | None
    evidence: Evidence | None = None
    unweighted_rows: tuple[float, ...] = ()
    original_bins: _Original
    stability: Stability | None = None

    def term(self) -> StepsTerm:
        spec, original = self.column, intervals(self.column, self.original_bins.cuts)
        if len(self.original_bins.rows) != original.size:
            raise ValueError(f"original rows of {quoted(spec.name)} must number {original.size}")
        bins = intervals(spec, self.cuts, [item.value for item in self.special], self.missing is not None)
        others: list[_Special | SavedBin] = [*self.special, *filter(None, [self.missing])]
        errors = zip(self.standard_errors, self.standard_errors_against_largest, strict=False)
        chain = [SavedBin(0, 0, *bin_errors) for bin_errors in errors]
        # Once a user has moved a cut, the evidence and the errors are those of other bins.
        below = np.cumsum(self.original_bins.rows)[np.searchsorted(original.cuts, bins.cuts)]
        is_original = len(self.rows) == bins.n_ordered and set(self.cuts) <= set(self.original_bins.cuts)
        is_unedited = is_original and np.allclose(below, np.cumsum(self.rows)[:-1], rtol=1e-9, atol=0)
        return StepsTerm(
            BinnedColumn(spec, replace(bins, integer=self.integer)),
            effects := np.array(self.effects + [item.effect for item in others]),
            np.array(self.rows + [item.rows for item in others]),
            Histogram(original.cuts, np.array(self.original_bins.rows), self.original_bins.range),
            loaded_direction(self.direction),
            evidence=self.evidence.if_like(effects) if self.evidence and is_unedited else None,
            errors=loaded_errors([*chain, *others]) if is_unedited and len(chain) == bins.n_ordered else None,
            unweighted=loaded_counts(self.unweighted_rows, original.size + len(others)),
        )
