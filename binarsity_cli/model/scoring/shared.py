"""Many terms of rules read one column, each with its own few cuts. The column is binned once for them all."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from binarsity_cli.base.arrays import BinCodes, Indices, Vector
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import Bins, Intervals, Levels
from binarsity_cli.model.fitted.rules import RulesTerm
from binarsity_cli.tables.columns import Batch


class SharedBins:
    def __init__(self, terms: Sequence[RulesTerm]) -> None:
        users = defaultdict(list)
        for term in terms:
            for column in term.columns:
                users[_key(column)].append(column)
        self._columns = {
            key: replace(own[0], bins=_union([column.bins for column in own])) for key, own in users.items()
        }
        self._recodings = {
            term: [recoding(self._columns[_key(column)].bins, column.bins) for column in term.columns]
            for term in terms
        }

    def encode(self, batch: Batch) -> dict[object, BinCodes]:
        return {
            key: own.encode(batch.columns[own.name]).astype(np.intp) for key, own in self._columns.items()
        }

    def effect(self, term: RulesTerm, codes: dict[object, BinCodes]) -> Vector:
        return term.effect([codes[_key(column)] for column in term.columns], self._recodings[term])


def _key(column: BinnedColumn) -> object:
    return column.name, column.bins.specials if isinstance(column.bins, Intervals) else None


def _union(bins: Sequence[Bins]) -> Bins:
    if isinstance(first := bins[0], Intervals):
        return replace(
            first, cuts=np.unique(np.concatenate([own.cuts for own in bins if isinstance(own, Intervals)]))
        )
    return Levels(
        tuple(dict.fromkeys(level for own in bins if isinstance(own, Levels) for level in own.levels)), True
    )


def recoding(fine: Bins, coarse: Bins) -> Indices:
    """For each code of the finer bins, that of the coarser."""
    if isinstance(fine, Intervals) and isinstance(coarse, Intervals):
        ordered = np.searchsorted(coarse.cuts, fine.cuts, side="right")
        return np.concatenate([[0], ordered, np.arange(coarse.n_ordered, coarse.missing_code + 1)])
    assert isinstance(fine, Levels) and isinstance(coarse, Levels)
    return np.append(
        coarse.encode(np.append(np.arange(len(fine.levels)), -1), list(fine.levels)), coarse.unseen_code
    )
