"""`--bins-from`: the bins of an earlier model, laid over another table."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct, structs

from binarsity_cli.base.arrays import Indices, Mask
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.notices import Notify
from binarsity_cli.model.binning import saved
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import Bins, Intervals, Levels, sorted_levels
from binarsity_cli.model.families import FAMILIES
from binarsity_cli.model.fitted.model import Fingerprint, StepModel
from binarsity_cli.model.fitted.model_file import MODEL_FILE, model_bytes
from binarsity_cli.model.fitted.rules import RulesTerm, SavedRules
from binarsity_cli.model.outcomes import Target
from binarsity_cli.model.training.settings import FitSettings
from binarsity_cli.output.versioned import checked
from binarsity_cli.tables.columns import ColumnSpec

MOST_BINS = 4000
_INHERITED_COLUMNS = ("weight", "count", "exposure", "offset", "event", "strata")


class _Bin(Struct):
    effect: Any = None


class _Special(Struct):
    value: float
    effect: Any = None


class _Group(Struct):
    levels: list[str]
    effect: Any = None
    rows: Any = None


class Outline(NamedTuple):
    """What a refit keeps of a curve."""

    is_sloped: Mask
    """For each interval."""
    jumps: Mask
    """For each cut, whether the effect may jump there."""
    bends: Mask
    """And whether its slope may change. A ramp that only a jump interrupts stays one ramp."""


class GivenColumn(Struct):
    """What defines the bins, so a user who adds or removes a cut need not mend the effects.

    The bins are numbered: intervals, special values and missing; or groups, new levels and missing.
    """

    column: ColumnSpec | None = None
    cuts: list[float] = []
    special: list[_Special] = []
    groups: list[_Group] = []
    order: list[str] = []
    missing: _Bin | None = None
    direction: Any = None
    effects: Any = None
    rows: Any = None
    end_effects: Any = None
    outer_knots: tuple[float, float] | None = None
    other_cuts: list[float] = []
    """Not of the file: those that rules and the fingerprint need."""

    @property
    def knots(self) -> tuple[float, float] | None:
        """The outer ones, if it has ramps. A user may have added a cut beyond them."""
        if self.outer_knots is None:
            return None
        return min([self.outer_knots[0], *self.cuts]), max([self.outer_knots[1], *self.cuts])

    @property
    def outline(self) -> "Outline":
        """For a column with ramps. After a user adds or removes a cut, it is a line that bends at each."""
        assert self.knots is not None
        n_cuts = len(self.cuts)
        try:
            starts, ends = (
                np.array(values, float).reshape(n_cuts + 1, -1) for values in (self.effects, self.end_effects)
            )
        except (TypeError, ValueError):
            return Outline(np.ones(n_cuts + 1, bool), np.zeros(n_cuts, bool), np.ones(n_cuts, bool))
        rises = ends - starts
        is_sloped = np.abs(rises).max(axis=1) > 0
        jumps = (np.abs(starts[1:] - ends[:-1]).max(axis=1) > 0) | ~(is_sloped[1:] | is_sloped[:-1])
        widths = np.diff([self.knots[0], *self.cuts, self.knots[1]])[:, None]
        same_slope = np.isclose(rises[1:] * widths[:-1], rises[:-1] * widths[1:], 1e-6, 0).all(axis=1)
        return Outline(is_sloped, jumps, ~(jumps & same_slope))

    @property
    def sign(self) -> int:
        return {"increasing": 1, "decreasing": -1}.get(str(self.direction), 0)

    @property
    def runs(self) -> list[_Group]:
        """The groups of a chain of levels. There are none if a user has made one that skips a level."""
        order = set(self.order)
        runs = list(takewhile(lambda group: group.levels and order.issuperset(group.levels), self.groups))
        named = {level for group in self.groups for level in group.levels}
        in_runs = [level for group in runs for level in group.levels]
        return runs if in_runs == [level for level in self.order if level in named] else []

    def sort_groups(self) -> None:
        """A user who moves a level to the next group need not mind its place there."""
        rank = {level: place for place, level in enumerate(self.order)}
        for group in self.groups:
            group.levels.sort(key=lambda level: rank.get(level, len(rank)))

    @property
    def n_ordinary(self) -> int:
        return len(self.groups) if self.spec.kind == "text" else len(self.cuts) + 1

    @property
    def missing_bin(self) -> int:
        return self.n_ordinary + (1 if self.spec.kind == "text" else len(self.special))

    @property
    def group_of_missing(self) -> int:
        """The group whose effect missing values share, as after a lasso; or else their own bin."""
        effect = self.missing and self.missing.effect
        sharing = (at for at, group in enumerate(self.groups) if effect and group.effect == effect)
        return next(sharing, self.missing_bin)

    @property
    def with_steps(self) -> list[int]:
        """The special and missing bins with an effect of their own. The others are at an average."""
        groups = self.runs or self.groups
        try:
            effects = self.effects or [group.effect for group in groups]
            average = np.average(effects, weights=self.rows or [sum(group.rows) for group in groups])
        except (TypeError, ValueError, ZeroDivisionError):  # A user has edited them.
            average = 0.0
        others: dict[int, _Special | _Bin | _Group] = dict(enumerate(self.special, self.n_ordinary))
        others |= dict(enumerate(self.groups[len(groups) :], len(groups)))
        others |= {self.missing_bin: self.missing} if self.missing else {}
        return [
            at
            for at, other in others.items()
            if not isinstance(other.effect, float)
            or not np.isclose(other.effect, [0, average], 1e-9, 1e-12).any()
        ]

    @property
    def spec(self) -> ColumnSpec:
        assert self.column is not None
        return self.column

    @property
    def bins(self) -> Bins:
        if self.spec.kind == "text":
            return saved.levels(self.spec, [level for group in self.groups for level in group.levels], False)
        return saved.intervals(self.spec, self.cuts, [item.value for item in self.special])

    def laid_over(self, found: Bins) -> tuple[BinnedColumn, Indices]:
        """Bins as fine as both these and the table's own, and the number of the given bin that holds each."""
        given = self.bins
        if isinstance(given, Intervals) and isinstance(found, Intervals):
            fine = replace(found, cuts=np.unique([*given.cuts, *found.cuts, *self.other_cuts]))
            ordered = np.searchsorted(given.cuts, np.append(-np.inf, fine.cuts), side="right")
            others = given.n_ordered + np.arange(fine.size - fine.n_ordered)
            return BinnedColumn(self.spec, fine), np.append(ordered, others)
        assert isinstance(given, Levels) and isinstance(found, Levels)
        codes = given.encode(np.arange(len(found.levels)), list(found.levels)).tolist()
        new = [level for level, code in zip(found.levels, codes, strict=True) if code >= given.size]
        with_new = [*self.groups, _Group(new)]
        group_of = {level: number for number, group in enumerate(with_new) for level in group.levels}
        levels = sorted_levels(list(group_of), self.order)
        n_ordered = sum(len(group.levels) for group in self.runs)
        if n_ordered:  # New levels go last, after the special ones.
            levels = list(group_of)
        groups = [group_of[level] for level in levels] + [len(self.groups) + 1] * found.has_missing
        bins = Levels(tuple(levels), found.has_missing, n_ordered)
        return BinnedColumn(replace(self.spec, order=tuple(self.order)), bins), np.array(groups)


class Limits(Struct, frozen=True):
    """Those under which the bins were chosen."""

    max_steps: int | str | None = None
    max_bins: int | None = None
    min_share: float | None = None
    min_events: int | None = None
    monotone: str | None = None


class _Record(Limits, frozen=True):
    group: str | None = None
    linear: tuple[str, ...] = ()


class _Grouping(Struct):
    group: str | None = None


class _Source(Struct):
    family: str
    target: ColumnSpec
    terms: list[dict[str, Any]]
    power: Any = None
    positive: Any = None
    positive_is_guess: bool = False
    weight: ColumnSpec | None = None
    count: ColumnSpec | None = None
    exposure: ColumnSpec | None = None
    offset: ColumnSpec | None = None
    event: ColumnSpec | None = None
    strata: ColumnSpec | None = None
    fit: _Record = _Record()
    validation: _Grouping | None = None
    fingerprint: Fingerprint | None = None


@dataclass(frozen=True)
class Given:
    columns: Sequence[GivenColumn]
    rules: Sequence[RulesTerm]
    _source: _Source

    @classmethod
    def load(cls, model: Path | StepModel) -> "Given":
        if isinstance(model, Path):
            given, path = MODEL_FILE.load(model, _Source, cls._of), str(model)
        else:
            given, path = cls._of(checked(json.loads(model_bytes(model)), _Source)), "--bins-from"
        if not given.columns:
            raise InputError("the model has no bins to fit.", "Name one that uses a column.", path)
        # Any column may turn out to need a bin for missing values.
        count = sum((len(column.groups) or column.bins.size) + 1 for column in given.columns)
        count += sum(len(term.cases()) for term in given.rules)
        if count > MOST_BINS:
            cause = f"{count:,} bins and rules are past the limit of {MOST_BINS:,}."
            raise InputError(cause, "Start from a smaller model, such as one with --max-steps.", path)
        return given

    @classmethod
    def _of(cls, source: _Source) -> "Given":
        if source.family not in FAMILIES:
            raise ValueError(f"the family {source.family!r} is unknown to this release")
        single = [checked(term, GivenColumn) for term in source.terms if "column" in term]
        saved.require_distinct([column.spec.name for column in single], "columns")
        if not all(column.bins.size for column in single):
            raise ValueError("a text column needs levels")
        for ordered in single:
            ordered.sort_groups()
        columns = {column.spec.name: column for column in single}
        rules = [checked(term, SavedRules).term() for term in source.terms if "column" not in term]
        for in_rule in (column for term in rules for column in term.columns):
            column, bins = columns.get(in_rule.name), in_rule.bins
            if column is None or column.spec.kind != in_rule.spec.kind:
                raise ValueError(f"{quoted(in_rule.name)} is in a rule, and so needs a term of its own")
            if isinstance(bins, Intervals):
                if list(bins.specials) != [special.value for special in column.special]:
                    raise ValueError(
                        f"the special values of {quoted(in_rule.name)} must be those of its rules"
                    )
                column.other_cuts += bins.cuts.tolist()
        for marked in source.fingerprint.columns if source.fingerprint else ():
            if marked.name in columns:
                columns[marked.name].other_cuts += marked.cuts
        return cls(single, rules, source)

    @property
    def limits(self) -> Limits:
        return Limits(*structs.astuple(self._source.fit)[: len(structs.fields(Limits))])

    @property
    def is_limited(self) -> bool:
        return structs.replace(self.limits, monotone=None) != Limits()

    @property
    def fingerprint(self) -> Fingerprint | None:
        return self._source.fingerprint

    @property
    def levels(self) -> dict[str, set[str]]:
        return {
            column.spec.name: {level for group in column.groups for level in group.levels}
            for column in self.columns
        }

    @property
    def lines(self) -> list[str]:
        """The columns that are still one line. A refit runs each over the range of its own rows."""
        is_line = {column.spec.name for column in self.columns if column.outer_knots and not column.cuts}
        return [name for name in self._source.fit.linear if name in is_line]

    def with_lines(self, specs: Sequence[ColumnSpec]) -> "Given":
        """These columns lose their cuts, or join the model, so that `--linear` can make them lines."""
        columns = {column.spec.name: column for column in self.columns}
        for spec in specs:
            column = columns.get(spec.name, GivenColumn(spec))
            columns[spec.name] = structs.replace(column, cuts=[], effects=None, outer_knots=None)
        return replace(self, columns=list(columns.values()))

    def for_target(self, target: Target) -> "Given":
        """A direction is that of one target's event. The opposite label reverses it, and another drops it."""
        source = self._source
        is_same = target.name.casefold() == source.target.name.casefold()
        if is_same and source.positive in (None, target.positive):
            return self
        is_opposite = is_same and source.positive == target.negative and not target.also_negative
        turned = {"increasing": "decreasing", "decreasing": "increasing"} if is_opposite else {}
        columns = [
            structs.replace(column, direction=turned.get(str(column.direction))) for column in self.columns
        ]
        return replace(self, columns=columns)

    def completed(self, settings: FitSettings, names: Sequence[str], note: Notify) -> FitSettings:
        """For the model's own target, what the user left unsaid is as it was.

        A weight, a count or a group may be absent from the table.
        """
        source = self._source
        is_same = settings.target.casefold() == source.target.name.casefold()
        if not is_same or settings.family not in (None, source.family):
            return settings
        specs = {role: getattr(source, role) for role in _INHERITED_COLUMNS}
        before = {role: spec.name for role, spec in specs.items() if spec}
        before["group"] = source.fit.group or (source.validation and source.validation.group) or ""
        for role in ("weight", "count", "group"):
            if before.get(role, "").casefold() not in map(str.casefold, names):
                before.pop(role, None)
        if settings.weight is not None and settings.weight == before.get("count"):
            del before["count"]
        before["family"] = source.family
        if not source.positive_is_guess:
            before["positive"] = source.positive
        if source.family == "tweedie":
            before["power"] = source.power
        taken = {name: value for name, value in before.items() if value and getattr(settings, name) is None}
        if taken:
            flags = " ".join(f"`--{name} {value}`" for name, value in taken.items())
            note(f"as in the model: {flags}.")
        return replace(settings, **taken)
