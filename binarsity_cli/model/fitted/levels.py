"""The term of a text column: an effect for each level. Fused levels have equal effects."""

from dataclasses import replace

import numpy as np
from msgspec import Struct

from binarsity_cli.base.errors import quoted
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import sorted_levels
from binarsity_cli.model.fitted.cases import Case
from binarsity_cli.model.fitted.evidence import Evidence
from binarsity_cli.model.fitted.term import ColumnTerm, Effect, SavedBin, loaded_errors
from binarsity_cli.model.saved import levels, plain_numbers
from binarsity_cli.tables.columns import ColumnSpec


class LevelsTerm(ColumnTerm):
    kind = "levels"

    def cases(self, *, grouped: bool = False) -> list[Case]:
        cases = super().cases()
        if not grouped:
            return cases
        merged, total = [], float(self.rows.sum())
        for effect, (codes, names) in sorted(self._groups().items(), reverse=True):
            condition = replace(cases[codes[0]].conditions[0], codes=tuple(codes), levels=tuple(names))
            rows = sum(cases[code].rows for code in codes)
            totals = self.evidence.total(codes) if self.evidence and len(effect) == 1 else None
            merged.append(
                replace(
                    cases[codes[0]], conditions=(condition,), rows=rows, share=rows / total, totals=totals
                )
            )
        return merged + cases[self.column.bins.missing_code :]

    def saved(self) -> "SavedLevels":
        rows = plain_numbers(self.rows)
        groups = [
            _Group(
                names,
                self.effects[codes[0]].tolist(),
                [rows[code] for code in codes],
                *self.saved_errors(codes[0]),
            )
            for codes, names in self._groups().values()
        ]
        missing = (
            SavedBin(self.effects[-1].tolist(), rows[-1], *self.saved_errors(-1))
            if self.column.bins.has_missing
            else None
        )
        order = [code for codes, _ in self._groups().values() for code in codes] + [-1] * bool(missing)
        return SavedLevels(self.column.spec, groups, missing, self.evidence and self.evidence.take(order))

    def _groups(self) -> dict[tuple[float, ...], tuple[list[int], list[str]]]:
        """The codes and the levels that have each effect."""
        groups: dict[tuple[float, ...], tuple[list[int], list[str]]] = {}
        effects = self.effects.reshape(len(self.rows), -1).tolist()
        for code, level in enumerate(self.column.labels()[: self.column.bins.missing_code]):
            codes, names = groups.setdefault(tuple(effects[code]), ([], []))
            codes.append(code)
            names.append(level)
        return groups


class _Group(Struct):
    levels: list[str]
    effect: Effect
    rows: list[float]
    standard_error: float | None = None
    standard_error_against_largest: float | None = None


class SavedLevels(Struct, tag_field="kind", tag=LevelsTerm.kind):
    column: ColumnSpec
    groups: list[_Group]
    missing: SavedBin | None
    evidence: Evidence | None = None
    """In the order of the groups' levels, then missing."""

    def term(self) -> LevelsTerm:
        if any(len(group.rows) != len(group.levels) for group in self.groups):
            raise ValueError(f"rows of {quoted(self.column.name)} must number as its levels do")
        names = [level for group in self.groups for level in group.levels]
        bins = levels(self.column, sorted_levels(names), self.missing is not None)
        saved = (
            SavedBin(group.effect, rows, group.standard_error, group.standard_error_against_largest)
            for group in self.groups
            for rows in group.rows
        )
        by_level = dict(zip(names, saved, strict=True))
        found = [*(by_level[level] for level in bins.levels), *filter(None, [self.missing])]
        effects, rows = np.array([item.effect for item in found]), np.array([item.rows for item in found])
        if evidence := self.evidence and self.evidence.if_like(effects):
            place = {level: at for at, level in enumerate(names)}
            evidence = evidence.take([place[level] for level in bins.levels] + [-1] * bins.has_missing)
        return LevelsTerm(
            BinnedColumn(self.column, bins), effects, rows, evidence=evidence, errors=loaded_errors(found)
        )
