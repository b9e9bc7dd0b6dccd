"""`--bins-from`: the bins of an earlier model, laid over another table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from binarsity_cli.base.arrays import Indices
from binarsity_cli.base.errors import InputError, listed, quoted
from binarsity_cli.base.notices import Notify
from binarsity_cli.model import saved
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import Bins, Intervals, Levels, sorted_levels
from binarsity_cli.model.families import FAMILIES
from binarsity_cli.model.fitted.model_file import MODEL_FILE
from binarsity_cli.model.training.settings import FitSettings
from binarsity_cli.tables.columns import ColumnSpec

MOST_BINS = 4000
_INHERITED_COLUMNS = ("weight", "exposure", "offset", "event", "strata")


class _Special(Struct):
    value: float


class _Group(Struct):
    levels: list[str]


class GivenColumn(Struct):
    """Only what defines the bins, so a user who adds or removes a cut need not mend the effects."""

    column: ColumnSpec | None = None
    cuts: list[float] = []
    special: list[_Special] = []
    groups: list[_Group] = []
    direction: Any = None

    @property
    def spec(self) -> ColumnSpec:
        assert self.column is not None
        return self.column

    @property
    def bins(self) -> Bins:
        if self.spec.kind == "text":
            return saved.levels(self.spec, [level for group in self.groups for level in group.levels], False)
        return saved.intervals(self.spec, self.cuts, [item.value for item in self.special])

    def laid_over(self, found: Bins, warn: Notify) -> tuple[BinnedColumn, Indices]:
        """Bins as fine as both these and the table's own, and the number of the given bin that holds each."""
        given = self.bins
        if isinstance(given, Intervals) and isinstance(found, Intervals):
            fine = replace(found, cuts=np.union1d(given.cuts, found.cuts))
            ordered = np.searchsorted(given.cuts, np.append(-np.inf, fine.cuts), side="right")
            others = given.n_ordered + np.arange(fine.size - fine.n_ordered)
            return BinnedColumn(self.spec, fine), np.append(ordered, others)
        assert isinstance(given, Levels) and isinstance(found, Levels)
        codes = given.encode(np.arange(len(found.levels)), list(found.levels)).tolist()
        if new := [level for level, code in zip(found.levels, codes, strict=True) if code >= given.size]:
            warn(f"{quoted(self.spec.name)} has levels that the model lacks, in one new bin: {listed(new)}.")
        group_of = {level: at for at, own in enumerate([*self.groups, _Group(new)]) for level in own.levels}
        levels = sorted_levels(list(group_of))
        groups = [group_of[level] for level in levels] + [len(self.groups) + 1] * found.has_missing
        return BinnedColumn(self.spec, Levels(tuple(levels), found.has_missing)), np.array(groups)


class _Source(Struct):
    family: str
    target: ColumnSpec
    terms: list[GivenColumn]
    power: Any = None
    positive: Any = None
    weight: ColumnSpec | None = None
    exposure: ColumnSpec | None = None
    offset: ColumnSpec | None = None
    event: ColumnSpec | None = None
    strata: ColumnSpec | None = None

    def checked(self) -> "_Source":
        single = [term for term in self.terms if term.column]
        saved.require_distinct([term.spec.name for term in single], "columns")
        if self.family not in FAMILIES:
            raise ValueError(f"the family {self.family!r} is unknown to this release")
        if not all(term.bins.size for term in single):
            raise ValueError("a text column needs levels")
        return self


@dataclass(frozen=True)
class Given:
    columns: Sequence[GivenColumn]
    _source: _Source

    @classmethod
    def load(cls, path: Path) -> "Given":
        source = MODEL_FILE.load(path, _Source, _Source.checked)
        if not source.terms:
            raise InputError("the model has no bins to fit.", "Name one that uses a column.", str(path))
        if not all(term.column for term in source.terms):
            cause = "the model has rules, and --bins-from fits the bins of single columns."
            raise InputError(cause, "Fit it without --depth, or delete its terms of rules.", str(path))
        # Any column may turn out to need a bin for missing values.
        count = sum((len(own.groups) or own.bins.size) + 1 for own in source.terms)
        if count > MOST_BINS:
            cause = f"{count:,} bins are past the limit of {MOST_BINS:,}."
            raise InputError(cause, "Start from a smaller model, such as one with --max-steps.", str(path))
        return cls(source.terms, source)

    def completed(self, settings: FitSettings, names: Sequence[str], note: Notify) -> FitSettings:
        """For the model's own target, what the user left unsaid is as it was. A weight may be absent."""
        source = self._source
        is_same = settings.target.casefold() == source.target.name.casefold()
        if not is_same or settings.family not in (None, source.family):
            return settings
        before = {role: spec.name for role in _INHERITED_COLUMNS if (spec := getattr(source, role))}
        if before.get("weight", "").casefold() not in map(str.casefold, names):
            before.pop("weight", None)
        before |= {"family": source.family, "positive": source.positive}
        before |= {"power": source.power} if source.family == "tweedie" else {}
        taken = {name: own for name, own in before.items() if own and getattr(settings, name) is None}
        if taken:
            note(f"as in the model: {' '.join(f'--{name} {own}' for name, own in taken.items())}.")
        return replace(settings, **taken)
