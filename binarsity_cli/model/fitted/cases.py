"""A term as plain cases, which is all that an explanation or an export knows of it."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import Levels
from binarsity_cli.model.fitted.evidence import Totals
from binarsity_cli.tables.columns import ColumnSpec
from binarsity_cli.tables.convert import missing_values

_ENCODER = json.JSONEncoder(ensure_ascii=False)


@dataclass(frozen=True)
class Condition:
    """That a column's value falls in one bin, a run of intervals or a group of levels."""

    column: BinnedColumn
    kind: Literal["interval", "special", "level", "missing", "unseen"]
    codes: tuple[int, ...]
    lower: float | None = None
    """Included."""
    upper: float | None = None
    """Excluded."""
    values: tuple[float, ...] = ()
    """The special value, those that mean missing, or those that an interval leaves to these two."""
    levels: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        spec, name, levels = self.column.spec, self.column.name, ", ".join(map(_in_quotes, self.levels))
        values = ", ".join(map(spec.show, self.values))
        match self.kind:
            case "interval" if not values and self.only_value is not None:
                return f"{name} = {spec.show(self.only_value)}"
            case "interval":
                return _between(spec, self.lower, self.upper) + (values and f", except {values}")
            case "missing":
                return " or ".join([f"{name} is missing", *map(_in_quotes, spec.missing)])
            case "unseen":
                return f"{name} is any other level"
        if is_run(self.levels, spec.order):
            return f"{name} from {_in_quotes(self.levels[0])} to {_in_quotes(self.levels[-1])}"
        return f"{name} in ({levels})" if len(self.levels) > 1 else f"{name} = {levels or values}"

    @property
    def only_value(self) -> int | None:
        """The one whole number in this interval, if its column has no others."""
        bins = self.column.bins
        if self.column.is_switch and (self.lower, self.upper) in ((None, 1), (1, None)):
            return 0 if self.lower is None else 1
        if isinstance(bins, Levels) or not bins.integer or self.lower is None or self.upper is None:
            return None
        return math.ceil(self.lower) if math.ceil(self.upper) - math.ceil(self.lower) == 1 else None


def is_run(levels: tuple[str, ...], order: tuple[str, ...]) -> bool:
    """Whether these are several neighbours in the order, so that their first and last name them all."""
    if len(levels) < 2 or levels[0] not in order:
        return False
    start = order.index(levels[0])
    return order[start : start + len(levels)] == levels


class Ramp(NamedTuple):
    """How the effect of an interval changes along it: straight between two values, and flat beyond them."""

    start: float
    end: float
    at_end: "Case"
    """Holds the effect and its errors there. Those of the interval's own case are at the start."""
    rise_error: float
    """The standard error of their difference, or NaN."""


@dataclass(frozen=True)
class Case:
    """A row that meets all the conditions has the effect added to its score."""

    conditions: tuple[Condition, ...]
    effect: float = 0.0
    rows: float = 0.0
    share: float = 0.0
    has_bin: bool = True
    """False for values that training never saw."""
    totals: Totals | None = None
    errors: tuple[float, ...] = ()
    """If known, the standard errors of the effect: against the column's average, and its largest bin."""
    by_class: tuple[float, ...] = ()
    """With many classes: the effect on each one's score, while `effect` is the largest of their sizes."""
    ramp: Ramp | None = None

    @property
    def at_end(self) -> "Case":
        return self.ramp.at_end if self.ramp else self

    @property
    def middle_effect(self) -> float:
        return (self.effect + self.at_end.effect) / 2 if self.ramp else self.effect

    @property
    def slope(self) -> float:
        """For one score: the rise for each unit of the column."""
        return (self.at_end.effect - self.effect) / (self.ramp.end - self.ramp.start) if self.ramp else 0.0

    def errors_along(self, shares: Vector) -> Vector:
        """The effect's standard errors at these shares of the way along the interval; NaN if it has none."""
        if not (self.errors and self.at_end.errors):
            return np.full(len(shares), np.nan)
        of_rise = self.ramp.rise_error if self.ramp else 0.0
        chord = (1 - shares) * self.errors[0] ** 2 + shares * self.at_end.errors[0] ** 2
        return np.sqrt(np.maximum(chord - shares * (1 - shares) * of_rise**2, 0))

    @classmethod
    def of(
        cls, conditions: tuple[Condition, ...], effect: float | Sequence[float], *more: Any, **named: Any
    ) -> "Case":
        if isinstance(effect, float | int):
            return cls(conditions, effect, *more, **named)
        named["by_class"] = tuple(effect)
        return cls(conditions, max(map(abs, effect)), *more, **named)

    @property
    def text(self) -> str:
        return " and ".join(condition.text for condition in self.conditions)


def conditions(column: BinnedColumn) -> list[Condition]:
    """One for each code, in order of precedence: a value belongs to the first that takes it."""
    bins = column.bins
    listed = [_missing(column)]
    if isinstance(bins, Levels):
        for code, level in enumerate(bins.levels):
            listed.append(Condition(column, "level", (code,), levels=(level,)))
        return [*listed, beyond_levels(column)[-1]]
    # Of special values that are the same float32, the last applies.
    for code, value in reversed(list(enumerate(bins.specials, bins.n_ordered))):
        listed.append(Condition(column, "special", (code,), values=(value,)))
    taken = sorted({value for condition in listed for value in condition.values})
    for code, (lower, upper) in enumerate(pairwise([None, *bins.cuts.tolist(), None])):
        inside = [
            value for value in taken if (lower is None or lower <= value) and (upper is None or value < upper)
        ]
        listed.append(Condition(column, "interval", (code,), lower, upper, tuple(inside)))
    return listed


def beyond_levels(column: BinnedColumn) -> list[Condition]:
    """The last two codes of a text column."""
    assert isinstance(column.bins, Levels)
    return [_missing(column), Condition(column, "unseen", (column.bins.unseen_code,))]


def _missing(column: BinnedColumn) -> Condition:
    return Condition(column, "missing", (column.bins.missing_code,), values=missing_values(column.spec))


def _between(spec: ColumnSpec, lower: float | None, upper: float | None) -> str:
    name, show = spec.name, spec.show
    if lower is None:
        return f"{name} has a value" if upper is None else f"{name} < {show(upper)}"
    return f"{name} >= {show(lower)}" if upper is None else f"{show(lower)} <= {name} < {show(upper)}"


def _in_quotes(level: str) -> str:
    return _ENCODER.encode(level)
