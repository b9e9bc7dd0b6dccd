"""The term of an ordered column whose effect runs along straight lines, and may jump between them.

The knots are the cuts, between two outer ones. Within the interval from the knot a to the knot b,

    effect(x) = start + (end - start) * (x - a) / (b - a).

Beyond the outer knots it is flat. Where one interval's end is not the next one's start, the effect jumps.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import cast

import numpy as np
from msgspec import structs

from binarsity_cli.base.arrays import BinCodes, Mask, Matrix, Vector
from binarsity_cli.base.errors import quoted
from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.binning.saved import plain_numbers
from binarsity_cli.model.fitted.cases import Case, Condition, Ramp
from binarsity_cli.model.fitted.steps import SavedSteps, StepsTerm
from binarsity_cli.model.fitted.term import Effect
from binarsity_cli.tables.columns import Values


@dataclass(frozen=True, eq=False, kw_only=True)
class RampsTerm(StepsTerm):
    """`effects` and `errors` are those at the start of each interval."""

    kind = "ramps"
    version = 3
    end_effects: Vector
    """Like `effects`, for the intervals alone."""
    outer_knots: tuple[float, float]
    end_errors: Matrix | None = None
    """Shape (3, intervals): like `errors`, and then those of the rise over each interval."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.end_effects.shape != (len(self.knots) - 1, *self.score_shape):
            raise ValueError(f"end effects of {quoted(self.name)} must number {len(self.knots) - 1}")
        if (self._widths < 0).any() or not np.isfinite(self._widths).all():
            raise ValueError(f"the outer knots of {quoted(self.name)} must lie outside its cuts")
        if (self.is_sloped & (self._widths == 0)).any():
            raise ValueError(f"a ramp of {quoted(self.name)} has no width")

    @cached_property
    def knots(self) -> Vector:
        low, high = self.outer_knots
        return np.concatenate([[low], cast(Intervals, self.column.bins).cuts, [high]])

    @cached_property
    def _widths(self) -> Vector:
        with np.errstate(over="ignore"):
            return np.diff(self.knots)

    @cached_property
    def rises(self) -> Vector:
        """Over each interval."""
        return self.end_effects - self.effects[: len(self.end_effects)]

    @cached_property
    def is_sloped(self) -> Mask:
        return np.abs(self.rises).reshape(len(self.rises), -1).max(axis=1) > 0

    @cached_property
    def lines(self) -> tuple[Vector, Vector, Vector]:
        """By bin code: where each line starts, its width and its rise. Those of flat bins rise by zero."""
        n_others = self.column.bins.missing_code + 1 - len(self.rises)
        starts, widths = self.knots[:-1], np.where(self.is_sloped, self._widths, 1.0)
        rises = np.concatenate([self.rises, np.zeros((n_others, *self.score_shape))])
        return np.pad(starts, (0, n_others)), np.pad(widths, (0, n_others), constant_values=1), rises

    def effect(self, codes: Sequence[BinCodes], values: Sequence[Values]) -> Vector:
        start, width, rise = (by_code.take(codes[0], axis=0) for by_code in self.lines)
        with np.errstate(over="ignore"):
            # Unlike `clip`, these two turn NaN into a number.
            along = np.fmin(np.fmax((np.asarray(values[0], np.float64) - start) / width, 0.0), 1.0)
        return super().effect(codes, values) + (along * rise.T).T

    def effects_on_histogram(self) -> Vector:
        """At the middle of each of the intervals before fusion."""
        low, high = self.outer_knots
        cuts, bins = self.histogram.cuts, cast(Intervals, self.column.bins)
        if bins.integer:  # The last whole number of an interval lies one below its cut.
            middles = (np.ceil(cuts[:-1]) + np.ceil(cuts[1:]) - 1) / 2
        else:
            middles = cuts[:-1] / 2 + cuts[1:] / 2
        values = np.concatenate([[low], middles, [high]])
        return self.effect([np.searchsorted(bins.cuts, values, side="right")], [values])

    @property
    def importance(self) -> float:
        others = slice(len(self.end_effects), None)
        sizes = self.histogram.rows @ np.abs(self.effects_on_histogram())
        return float(np.mean(sizes + self.rows[others] @ np.abs(self.effects[others])) / self.total_rows)

    def of_class(self, number: int) -> "RampsTerm":
        evidence = self.evidence and self.evidence.each(lambda sums: sums[:, number])
        effects, end_effects = self.effects[:, number], self.end_effects[:, number]
        return replace(self, effects=effects, end_effects=end_effects, evidence=evidence)

    @property
    def all_effects(self) -> Vector:
        return np.concatenate([self.effects, self.end_effects])

    def shifted(self, shift: Vector | float) -> "RampsTerm":
        return replace(self, effects=self.effects + shift, end_effects=self.end_effects + shift)

    def _cases(self, in_order: list[Condition], start: int = 0) -> list[Case]:
        cases, knots = super()._cases(in_order, start), self.knots.tolist()
        for code in np.flatnonzero(self.is_sloped).tolist():
            errors = () if self.end_errors is None else tuple(self.end_errors[:, code].tolist())
            end = Case.of((), self.end_effects[code].tolist(), errors=errors[:2])
            ramp = Ramp(knots[code], knots[code + 1], end, errors[2] if errors else np.nan)
            cases[code] = replace(cases[code], ramp=ramp)
        return cases

    def saved(self) -> "SavedRamps":
        errors = (
            ()
            if self.end_errors is None
            else np.where(np.isnan(self.end_errors), np.array(None), self.end_errors)
        )
        return SavedRamps(
            **structs.asdict(super().saved()),
            end_effects=self.end_effects.tolist(),
            outer_knots=cast(tuple[float, float], tuple(plain_numbers(self.outer_knots))),
            end_standard_errors=tuple(map(tuple, errors)),
        )


class SavedRamps(SavedSteps, kw_only=True, tag=RampsTerm.kind):
    end_effects: list[Effect]
    outer_knots: tuple[float, float]
    end_standard_errors: tuple[tuple[float | None, ...], ...] = ()

    def term(self) -> RampsTerm:
        steps, end_errors = super().term(), np.array(self.end_standard_errors, float)
        has_errors = steps.errors is not None and end_errors.shape == (3, len(self.end_effects))
        return with_ramps(
            steps, np.array(self.end_effects), self.outer_knots, end_errors if has_errors else None
        )


def with_ramps(
    steps: StepsTerm, end_effects: Vector, outer_knots: tuple[float, float], end_errors: Matrix | None = None
) -> RampsTerm:
    """The term whose intervals start at the effects of `steps`."""
    shared = {item.name: getattr(steps, item.name) for item in fields(StepsTerm)}
    return RampsTerm(**shared, end_effects=end_effects, outer_knots=outer_knots, end_errors=end_errors)
