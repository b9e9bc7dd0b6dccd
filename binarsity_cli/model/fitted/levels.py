"""The term of a text column: an effect for each level. Fused levels have equal effects."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, pairwise, repeat
from typing import Annotated, Any, NamedTuple, cast

import numpy as np
from msgspec import Meta, Struct

from binarsity_cli.base.arrays import Indices, Mask, Vector
from binarsity_cli.base.errors import quoted
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import sorted_levels
from binarsity_cli.model.binning.saved import levels, plain_numbers
from binarsity_cli.model.fitted.cases import Case, Condition, beyond_levels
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


class _Runs(NamedTuple):
    """Groups of levels, end to end. The codes of each increase."""

    codes: Indices
    sizes: Indices

    @property
    def starts(self) -> Indices:
        return np.cumsum(self.sizes) - self.sizes

    @property
    def firsts(self) -> Indices:
        return self.codes[self.starts]

    def slices(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise([*self.starts.tolist(), len(self.codes)])]

    def take(self, which: Indices) -> "_Runs":
        sizes = self.sizes[which]
        moves = np.repeat(self.starts[which] - (np.cumsum(sizes) - sizes), sizes)
        return _Runs(self.codes[moves + np.arange(len(moves))], sizes)

    def sums(self, by_code: Vector) -> Vector:
        """Groups of one size are summed together, which rounds as a sum of each would, unlike `reduceat`."""
        sums, starts = np.zeros((len(self.sizes), *by_code.shape[1:])), self.starts
        for size in np.unique(self.sizes):
            which = self.sizes == size
            sums[which] = by_code[self.codes[starts[which, None] + np.arange(size)]].sum(axis=1)
        return sums


@dataclass(frozen=True, eq=False)
class LevelsTerm(ColumnTerm):
    kind = "levels"
    pooled: Mapping[int, Evidence] = field(default_factory=dict)
    """By its first code: the totals of each group in which those of some level are withheld."""
    direction: int = 0

    def withholding(self, cases: Vector, is_withheld: Callable[[Vector], Mask]) -> "LevelsTerm":
        """Without the evidence of single levels that have too few cases, but with that of their groups."""
        if self.evidence is None or not (withheld := is_withheld(cases)).any():
            return self
        groups = self._groups()
        is_pooled = (groups.sums(withheld.astype(np.float64)) > 0) & ~is_withheld(groups.sums(cases))
        pooled_groups = groups.take(np.flatnonzero(is_pooled))
        totals = self.evidence.each(pooled_groups.sums)
        pooled = {
            first: totals.take([position]) for position, first in enumerate(pooled_groups.firsts.tolist())
        }
        return replace(self, evidence=self.evidence.withholding(withheld), pooled=pooled)

    def of_class(self, number: int) -> "LevelsTerm":
        """One class's effects may fall into fewer groups."""
        return replace(cast(LevelsTerm, super().of_class(number)), pooled={})

    def totals_of(self, codes: Sequence[int]) -> Evidence | None:
        return self.pooled.get(codes[0]) or super().totals_of(codes)

    def cases(self, *, grouped: bool = False) -> list[Case]:
        return self.groups_from(0.0) if grouped else super().cases()

    @property
    def n_shown(self) -> int:
        return len(self._groups().sizes) + self.column.bins.has_missing

    def groups_from(self, least: float) -> list[Case]:
        """The grouped cases, without the levels whose effects are smaller in size than `least`."""
        groups, column = self._groups(), self.column
        if column.spec.ordinal:
            groups = groups.take(np.argsort(groups.firsts))
        largest = np.abs(self.effects).reshape(len(self.rows), -1).max(axis=1)
        groups = groups.take(np.flatnonzero(~(largest[groups.firsts] < least)))
        codes, names = tuple(groups.codes.tolist()), tuple(self._names(groups))
        rows, total = self.rows[groups.codes].tolist(), self.total_rows
        evidence = self.evidence if self.effects.ndim == 1 else None
        merged = [
            Case.of(
                (Condition(column, "level", codes[run], levels=names[run]),),
                effect,
                count := sum(rows[run]),
                count / total,
                True,
                self.pooled[first].by_bin()[0] if (first := codes[run.start]) in self.pooled else totals,
                errors,
            )
            for run, effect, totals, errors in zip(
                groups.slices(),
                self.effects[groups.firsts].tolist(),
                evidence.each(groups.sums).by_bin() if evidence else repeat(None),
                repeat(()) if self.errors is None else map(tuple, self.errors.T[groups.firsts].tolist()),
                strict=False,
            )
        ]
        return merged + self._cases(beyond_levels(column), column.bins.missing_code)

    def saved(self) -> "SavedLevels":
        by_effect = self._groups()
        runs = by_effect.take(np.argsort(by_effect.firsts))
        names, rows, firsts = self._names(runs), plain_numbers(self.rows[runs.codes]), runs.firsts
        errors = map(self.saved_errors, firsts)
        groups = [
            _Group(names[run], effect, rows[run], error[0], error[1], self.pooled.get(first))
            for run, first, effect, error in zip(
                runs.slices(), firsts.tolist(), self.effects[firsts].tolist(), errors, strict=False
            )
        ]
        missing = (
            SavedBin(self.effects[-1].tolist(), plain_numbers(self.rows[-1:])[0], *self.saved_errors(-1))
            if self.column.bins.has_missing
            else None
        )
        order = runs.codes.tolist() + [-1] * bool(missing)
        return SavedLevels(
            self.column.spec,
            groups,
            missing,
            self.evidence and self.evidence.take(order).saved(),
            () if self.unweighted is None else tuple(plain_numbers(self.unweighted[order])),
            plain_numbers([self.unnamed])[0],
            tuple(compress(self.column.labels(), self._is_in_order)),
            DIRECTIONS.get(self.direction),
        )

    @property
    def _is_in_order(self) -> list[bool]:
        order = set(self.column.spec.order)
        return [level in order for level in self.column.labels()[: self.column.bins.missing_code]]

    def _groups(self) -> _Runs:
        """The levels that have each effect, from the highest down. Special levels stay apart from ordered."""
        effects = self.effects.reshape(len(self.rows), -1)[: self.column.bins.missing_code]
        if self.column.spec.order:
            effects = np.column_stack([effects, self._is_in_order])
        codes = np.lexsort(-effects.T[::-1])
        is_first = np.ones(len(codes), bool)
        is_first[1:] = (effects[codes[1:]] != effects[codes[:-1]]).any(axis=1)
        return _Runs(codes, np.diff(np.flatnonzero(is_first), append=len(codes)))

    def _names(self, groups: _Runs) -> list[str]:
        labels = self.column.labels()
        return [labels[code] for code in groups.codes.tolist()]


class _Group(Struct):
    levels: list[str]
    effect: Effect
    rows: list[float]
    standard_error: float | None = None
    standard_error_against_largest: float | None = None
    evidence: Evidence | None = None


class SavedLevels(Struct, tag_field="kind", tag=LevelsTerm.kind):
    column: ColumnSpec
    groups: list[_Group]
    missing: SavedBin | None
    evidence: Evidence | None = None
    """In the order of the groups' levels, then missing."""
    unweighted_rows: tuple[float, ...] = ()
    """In the same order."""
    unnamed_rows: Annotated[float, Meta(ge=0)] = 0
    order: tuple[str, ...] = ()
    """The levels, if the user or the source declared their order. Special levels are not in it."""
    direction: Any = None
    stability: Stability | None = None

    def term(self) -> LevelsTerm:
        if any(len(group.rows) != len(group.levels) for group in self.groups):
            raise ValueError(f"rows of {quoted(self.column.name)} must number as its levels do")
        names = [level for group in self.groups for level in group.levels]
        bins = levels(self.column, sorted_levels(names, self.order), self.missing is not None)
        place = {level: position for position, level in enumerate(names)}
        order = np.array([place[level] for level in bins.levels] + [-1] * bins.has_missing, np.intp)
        others = list(filter(None, [self.missing]))
        saved_bins: list[_Group | SavedBin] = [*self.groups, *others]
        sizes = [len(group.levels) for group in self.groups] + [1] * len(others)
        saved_bins = [
            saved_bins[position]
            for position in np.repeat(np.arange(len(saved_bins)), np.array(sizes, np.intp))[order].tolist()
        ]
        effects = np.array([item.effect for item in saved_bins])
        rows = [count for group in self.groups for count in group.rows] + [item.rows for item in others]
        if evidence := self.evidence and self.evidence.if_like(effects):
            evidence = evidence.take(order)
        unweighted = loaded_counts(self.unweighted_rows, bins.size)
        pooled = {
            min(bins.code_of[level] for level in group.levels): group.evidence
            for group in self.groups
            if evidence and group.levels and group.evidence and group.evidence.if_like(effects[:1])
        }
        return LevelsTerm(
            BinnedColumn(replace(self.column, order=self.order), bins),
            effects,
            np.array(rows)[order],
            pooled,
            loaded_direction(self.direction),
            evidence=evidence,
            errors=loaded_errors(saved_bins),
            unweighted=None if unweighted is None else unweighted[order],
            unnamed=self.unnamed_rows,
        )
