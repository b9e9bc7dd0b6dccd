"""Some rules as a block of the design. Eight rules share one byte a row, so one look-up serves them all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from binarsity_cli.base.arrays import Indices, Mask, Matrix, Vector
from binarsity_cli.model.solver.codes import Codes, Scatter
from binarsity_cli.model.solver.rules.clauses import Clauses, indicators

_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little").astype(float)
_CELLS_PER_CALL = 250_000
_KEPT_BYTES = 120_000_000
_packed: WeakKeyDictionary[Codes, dict[int | None, tuple[Sequence[Clauses], np.ndarray]]] = (
    WeakKeyDictionary()
)
"""For each shard's codes and each fold, the rules that it last saw, and their bytes."""


@dataclass(frozen=True)
class RuleList:
    """What a shard needs to score these rules and to sum over them."""

    rules: Sequence[Clauses]
    fold: int | None = None
    is_kept: bool = False
    """Whether shards may keep the rules' bytes for the next pass."""
    coefficients: Vector | None = None

    @classmethod
    def of(cls, rules: Sequence[Clauses], fold: int | None, n_rows: int) -> "RuleList":
        return cls(rules, fold, n_rows * len(rules) < 8 * _KEPT_BYTES)

    def __len__(self) -> int:
        return len(self.rules)

    def on_rows(self, codes: Codes, rows: slice | Indices) -> Matrix:
        return np.concatenate(list(indicators(self.rules, codes, rows)), dtype=np.float64)

    def _bytes(self, codes: Codes) -> np.ndarray:
        kept = _packed.setdefault(codes, {}) if self.is_kept else {}
        before, old = kept.get(self.fold, ((), np.empty((0, codes.n_rows), np.uint8)))
        if before == self.rules:
            return old
        start = len(before) // 8 if before == self.rules[: len(before)] else 0
        packed = np.zeros((-(-len(self) // 8), codes.n_rows), np.uint8)
        packed[:start] = old[:start]
        for met in indicators(self.rules[8 * start :], codes):
            for bit in range(8):
                own = met[bit::8].view(np.uint8)
                packed[start : start + len(own)] |= own * np.uint8(1 << bit)
            start += len(met) // 8
        kept[self.fold] = self.rules, packed
        return packed

    def score(self, codes: Codes) -> Vector:
        assert self.coefficients is not None
        tables = np.pad(self.coefficients, (0, -len(self) % 8)).reshape(-1, 8) @ _BITS.T
        score, own = np.zeros(codes.n_rows), np.empty(codes.n_rows)
        for table, cells, is_used in zip(tables, self._bytes(codes), tables.any(axis=1), strict=True):
            if is_used:
                score += table.take(cells, mode="wrap", out=own)
        return score

    def sums(self, codes: Codes, slope: Vector) -> Vector:
        return (histograms(self._bytes(codes), 256, slope) @ _BITS).ravel()[: len(self)]


def histograms(cells: np.ndarray, size: int, values: Vector) -> Matrix:
    """The sums of the values by cell, for each row of `cells`. Short rows share a call."""
    at_once = max(1, min(len(cells), _CELLS_PER_CALL // max(len(values), 1)))
    sums = np.empty((len(cells) + at_once, size))
    scatter = Scatter(np.tile(values, at_once), at_once * size, np.zeros(at_once * len(values), np.int32))
    slots, offsets = scatter.cells.reshape(at_once, -1), size * np.arange(at_once, dtype=np.int32)[:, None]
    for start in range(0, len(cells), at_once):
        own = cells[start : start + at_once]
        np.add(own, offsets[: len(own)], out=slots[: len(own)])
        scatter.sums(sums[start : start + at_once].reshape(-1))
    return sums[: len(cells)]


class RuleBlock:
    """A rule with the share s of the rows has the scale sqrt(s (1 - s)), like a step, and a higher weight."""

    def __init__(
        self, rules: RuleList, shares: Vector, surcharge: float, may_rise: Mask, may_fall: Mask
    ) -> None:
        self.rules, self.keys, self.shares = rules, rules.rules, shares
        self.may_rise, self.may_fall = may_rise, may_fall
        self.scale: Vector = np.sqrt(np.where(may_rise | may_fall, shares * (1 - shares), 1.0))
        self.weight: Vector = self.scale * (1 + surcharge * (np.array(list(map(len, self.keys))) - 1))
        self.chain: Indices = np.zeros(len(shares), np.intp)

    def applied(self, coefficients: Vector) -> RuleList:
        return replace(self.rules, coefficients=coefficients)

    def gradient(self, sums: Vector) -> Vector:
        return sums

    def select(self, indices: Indices) -> RuleList:
        return RuleList([self.keys[index] for index in indices.tolist()])
