"""Many terms of rules read one column, each with its own few cuts. The column is binned once for them all."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from binarsity_cli.base.arrays import BinCodes, Indices, Vector
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import Bins, Intervals, Levels
from binarsity_cli.model.fitted.rules import RulesTerm
from binarsity_cli.model.fitted.term import Term
from binarsity_cli.tables.columns import Batch


class SharedBins:
    def __init__(self, all_terms: Sequence[Term]) -> None:
        terms = [term for term in all_terms if isinstance(term, RulesTerm)]
        uses, levels = defaultdict(list), whole_levels(all_terms)
        for term in terms:
            for column in term.columns:
                uses[_key(column)].append(column)
        self._columns = {
            key: replace(columns[0], bins=levels.get(columns[0].name) or _all_cuts(columns))
            for key, columns in uses.items()
        }
        self._offsets = {term: self._offsets_by_shared_code(term) for term in terms}

    def _offsets_by_shared_code(self, term: RulesTerm) -> list[Indices]:
        axes = zip(term.offsets, self.columns_of(term), term.columns, strict=True)
        return [offsets[recoding(shared.bins, column.bins)] for offsets, shared, column in axes]

    def columns_of(self, term: RulesTerm) -> list[BinnedColumn]:
        return [self._columns[_key(column)] for column in term.columns]

    def offsets(self, term: RulesTerm) -> list[Indices]:
        """As `term.offsets`, for the codes of `columns_of(term)`."""
        return self._offsets[term]

    def encode(self, batch: Batch) -> dict[object, BinCodes]:
        return {
            key: column.encode(batch.columns[column.name]).astype(np.intp)
            for key, column in self._columns.items()
        }

    def effect(self, term: RulesTerm, codes: dict[object, BinCodes]) -> Vector:
        return term.look_up([codes[_key(column)] for column in term.columns], self._offsets[term])


def _key(column: BinnedColumn) -> object:
    return column.name, column.bins.specials if isinstance(column.bins, Intervals) else None


def _all_cuts(columns: Sequence[BinnedColumn]) -> Intervals:
    intervals = [column.bins for column in columns if isinstance(column.bins, Intervals)]
    return replace(intervals[0], cuts=np.unique(np.concatenate([bins.cuts for bins in intervals])))


def whole_levels(terms: Sequence[Term]) -> dict[str, Levels]:
    """Every level of each text column. A rule names only some, but all decide how a cell is read."""
    named: dict[str, list[str]] = defaultdict(list)
    without_missing = set()
    for column in (column for term in terms for column in term.columns):
        if isinstance(column.bins, Levels):
            named[column.name] += column.bins.levels
            if not column.bins.has_missing:  # Only the column's own term knows.
                without_missing.add(column.name)
    return {
        name: Levels(tuple(dict.fromkeys(levels)), name not in without_missing)
        for name, levels in named.items()
    }


def recoding(fine: Bins, coarse: Bins) -> Indices:
    """For each code of the finer bins, that of the coarser."""
    if isinstance(fine, Intervals) and isinstance(coarse, Intervals):
        ordered = np.searchsorted(coarse.cuts, fine.cuts, side="right")
        return np.concatenate([[0], ordered, np.arange(coarse.n_ordered, coarse.missing_code + 1)])
    assert isinstance(fine, Levels) and isinstance(coarse, Levels)
    codes = [coarse.code_of.get(level, coarse.unseen_code) for level in fine.levels]
    return np.array([*codes, coarse.missing_code, coarse.unseen_code])
