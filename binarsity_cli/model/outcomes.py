"""Target, weights and exposure: which rows count, which values are impossible."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from binarsity_cli.base.arrays import Mask, Vector
from binarsity_cli.base.errors import InputError
from binarsity_cli.model.binning.bins import Levels
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.families.timeline import tied
from binarsity_cli.tables.columns import ColumnSpec, Text, Values
from binarsity_cli.tables.shards import RawShard

LARGEST = 1e100
"""Squares and weighted sums of anything larger would overflow."""
MOST_CASES = 1e12


@dataclass(frozen=True)
class Roles:
    target: ColumnSpec
    features: Sequence[ColumnSpec] = ()
    weight: ColumnSpec | None = None
    exposure: ColumnSpec | None = None
    group: ColumnSpec | None = None
    offset: ColumnSpec | None = None
    time: ColumnSpec | None = None
    """For survival, where `target` says whether the time ended in the event."""
    strata: ColumnSpec | None = None
    count: ColumnSpec | None = None
    keys: Sequence[ColumnSpec] = ()
    """Further columns that tell which rows belong together."""
    timestamp: ColumnSpec | None = None
    """Of --time, which orders the folds."""

    @property
    def specs(self) -> list[ColumnSpec]:
        sizes = (self.weight, self.count, self.exposure)
        others = (self.target, *sizes, self.group, self.offset, self.time, self.strata, self.timestamp)
        return list(dict.fromkeys([*self.features, *filter(None, others), *self.keys]))


@dataclass(frozen=True)
class Outcomes:
    """One shard's; the arrays cover all its rows."""

    target: Values
    weight: Vector | None
    """Of all the row's cases together: its weight times its count."""
    exposure: Vector | None
    has_target: Mask
    usable: Mask
    """Rows with a target, and a weight and an exposure above zero."""
    zero_exposure: int = 0
    """Rows left out for having neither exposure nor anything to show for it."""
    offset: Vector | None = None
    time: Vector | None = None
    count: Vector | None = None
    """The identical cases that the row stands for."""


def read_outcomes(raw: RawShard, roles: Roles, family: Family | None) -> Outcomes:
    """Refuses, by its place, the first value that the family cannot have."""

    def require(spec: ColumnSpec, values: Vector, allowed: Mask, among: Mask, rule: str) -> None:
        wrong = np.flatnonzero(among & ~(allowed & (np.abs(values) < LARGEST)))
        if wrong.size:
            value = float(values[wrong[0]])
            cause = "the value is missing" if np.isnan(value) else f"{spec.show(value)} is impossible"
            reason = f"values must stay below {LARGEST:g} in size" if abs(value) >= LARGEST else rule
            raise InputError(
                f"{cause}: {reason}.", "Fix the value or remove the row.", raw.place(wrong[0], spec.name)
            )

    target = raw.column(roles.target.name)
    usable = has_target = target.codes >= 0 if isinstance(target, Text) else ~np.isnan(target)
    weight = count = exposure = offset = time = None
    if roles.time is not None:
        time, family = raw.numbers(roles.time.name), None
        usable = has_target = has_target & ~np.isnan(time)
        require(roles.time, time, time >= 0, usable, "a time cannot be negative")
        time = tied(time)
    zero_exposure = 0
    if roles.weight is not None:
        weight = raw.numbers(roles.weight.name)
        require(roles.weight, weight, weight >= 0, usable, "a weight must be zero or more")
        usable = usable & (weight > 0)
    if roles.count is not None:
        count = raw.numbers(roles.count.name)
        is_count = (count >= 0) & (count <= MOST_CASES) & (count == np.floor(count))
        rule = f"a count must be a whole number from 0 to {MOST_CASES:g}, unlike a --weight"
        require(roles.count, count, is_count, usable, rule)
        usable = usable & (count > 0)
        weight = count if weight is None else weight * count
    if roles.exposure is not None:
        exposure = raw.numbers(roles.exposure.name)
        is_void = usable & (exposure == 0) & (not isinstance(target, Text) and target == 0)
        usable, zero_exposure = usable & ~is_void, int(np.count_nonzero(is_void))
        rule = "an exposure must be above zero, unless the target is zero too"
        require(roles.exposure, exposure, exposure > 1 / LARGEST, usable, rule)
    if roles.offset is not None:
        offset = raw.numbers(roles.offset.name)
        require(roles.offset, offset, usable, usable, "every row needs an offset")
    if not isinstance(target, Text):
        target = target.astype(np.float64, copy=False)
        allowed = usable if family is None else family.allows(target)
        rule = "" if family is None else f"a {family.name} target {family.target_rule}"
        require(roles.target, target, allowed, usable, rule)
    return Outcomes(target, weight, exposure, has_target, usable, zero_exposure, offset, time, count)


@dataclass(frozen=True)
class Target:
    spec: ColumnSpec
    positive: str | None = None
    negative: str | None = None
    """The two labels of a logistic model, or of an event and its absence."""
    time: ColumnSpec | None = None
    strata: ColumnSpec | None = None
    labels: tuple[str, ...] = ()
    """Of a multinomial model."""
    also_negative: tuple[str, ...] = ()
    """Other causes of a time's end, which count as censoring."""
    is_guess: bool = False
    """Whether neither the user nor the labels have said that the positive label is the event."""

    @property
    def coded(self) -> tuple[str, ...]:
        """The labels in the order of their numbers, if the target has any."""
        return (
            self.labels if self.positive is None or self.negative is None else (self.negative, self.positive)
        )

    @property
    def code_of(self) -> dict[str, int]:
        return {label: code for code, label in enumerate(self.coded)} | dict.fromkeys(self.also_negative, 0)

    @property
    def name(self) -> str:
        """Of the column that the user calls the target."""
        return (self.time or self.spec).name

    @property
    def scoring_spec(self) -> ColumnSpec:
        """In new data, the labels 0 and 1 may be spelt as false and true."""
        is_flag = self.spec.kind == "number" and {self.positive, self.negative} == {"0", "1"}
        return replace(self.spec, truths=is_flag)

    def encode(self, values: Values) -> Vector:
        """Numbers as they are; or the number of each label, and NaN for one that the model lacks."""
        labels = self.code_of
        if not labels:
            return np.asarray(values, np.float64)
        if isinstance(values, Text):
            codes = Levels(tuple(labels)).encode(values.codes, values.levels)
            return np.array([*labels.values(), np.nan, np.nan], np.float64)[codes]
        encoded = np.full(len(values), np.nan)
        for label, code in labels.items():
            encoded[values == values.dtype.type(label)] = code
        return encoded
