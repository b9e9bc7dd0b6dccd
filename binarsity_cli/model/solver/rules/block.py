"""Some rules as a block of the design.

A rule that the share s of the rows meets has the penalty weight sqrt(s (1 - s)), times a markup that grows
with its number of clauses (`RuleSpace.markup`).

Eight rules share one byte a row, with a bit for each. That byte acts as the code of a column with 256 bins,
so one look-up scores all eight, and one histogram gives their gradients.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from binarsity_cli.base.arrays import Indices, Mask, Matrix, Vector
from binarsity_cli.model.solver import speed
from binarsity_cli.model.solver.codes import Codes, Scatter
from binarsity_cli.model.solver.rules.clauses import Clauses, indicators

_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little").astype(float)
"""Shape (256, 8): the bits of each byte."""
_PackedRules = tuple[Sequence[Clauses], np.ndarray]
_cache: WeakKeyDictionary[Codes, dict[int | None, _PackedRules]] = WeakKeyDictionary()
"""For each shard's codes and each fold, the rules that it last saw, and their bytes."""


@dataclass(frozen=True)
class RuleList:
    """The `Effects` and the `Features` of some rules."""

    rules: Sequence[Clauses]
    fold: int | None = None
    is_cached: bool = False
    """Whether shards may keep the rules' bytes for the next pass."""
    coefficients: Vector | None = None

    @classmethod
    def of(cls, rules: Sequence[Clauses], fold: int | None, n_rows: int) -> "RuleList":
        return cls(rules, fold, is_cached=n_rows * len(rules) / 8 < speed.CACHED_RULE_BYTES)

    def __len__(self) -> int:
        return len(self.rules)

    def on_rows(self, codes: Codes, rows: slice | Indices) -> Matrix:
        return np.concatenate(list(indicators(self.rules, codes, rows)), dtype=np.float64)

    def score(self, codes: Codes) -> Vector:
        assert self.coefficients is not None
        in_eights = np.pad(self.coefficients, (0, -len(self) % 8)).reshape(-1, 8)
        effects_by_byte = in_eights @ _BITS.T
        score, buffer = np.zeros(codes.n_rows), np.empty(codes.n_rows)
        packed = self._packed(codes)
        for group in np.flatnonzero(in_eights.any(axis=1)).tolist():
            score += effects_by_byte[group].take(packed[group], mode="wrap", out=buffer)
        return score

    def sums(self, codes: Codes, slope: Vector) -> Vector:
        return self._sums(self._packed(codes), slope)

    def sums_of_each(self, codes: Codes, by_row: Sequence[Vector]) -> Matrix:
        packed = self._packed(codes)
        return np.array([self._sums(packed, values) for values in by_row])

    def _sums(self, packed: np.ndarray, values: Vector) -> Vector:
        if 0 < np.count_nonzero(values) < speed.FEW_ROWS_SUMMED * len(values):
            rows = np.flatnonzero(values)
            packed, values = packed.take(rows, axis=1), values[rows]
        return (_byte_histograms(packed, values) @ _BITS).ravel()[: len(self)]

    def _packed(self, codes: Codes) -> np.ndarray:
        """Shape (rules / 8, rows). If the list has only grown, the old bytes are reused."""
        by_fold = _cache.setdefault(codes, {}) if self.is_cached else {}
        old_rules, old_bytes = by_fold.get(self.fold, ((), np.empty((0, codes.n_rows), np.uint8)))
        if old_rules == self.rules:
            return old_bytes
        n_done = len(old_rules) // 8 if old_rules == self.rules[: len(old_rules)] else 0
        packed = np.zeros((-(-len(self) // 8), codes.n_rows), np.uint8)
        packed[:n_done] = old_bytes[:n_done]
        for met in indicators(self.rules[8 * n_done :], codes):
            for bit in range(8):
                every_eighth = met[bit::8].view(np.uint8)
                packed[n_done : n_done + len(every_eighth)] |= every_eighth * np.uint8(1 << bit)
            n_done += len(met) // 8
        by_fold[self.fold] = self.rules, packed
        return packed


def _byte_histograms(packed: np.ndarray, values: Vector) -> Matrix:
    """For each row of `packed`, the sums of the values by byte: shape (len(packed), 256)."""
    at_once = max(1, min(len(packed), speed.SCATTER_CELLS // max(len(values), 1)))
    sums = np.empty((len(packed) + at_once, 256))  # The last call may overrun.
    scatter = Scatter(np.tile(values, at_once), at_once * 256, np.zeros(at_once * len(values), np.int32))
    cells, offsets = scatter.cells.reshape(at_once, -1), 256 * np.arange(at_once, dtype=np.int32)[:, None]
    for start in range(0, len(packed), at_once):
        batch = packed[start : start + at_once]
        np.add(batch, offsets[: len(batch)], out=cells[: len(batch)])
        scatter.sums(out=sums[start : start + at_once].reshape(-1))
    return sums[: len(packed)]


class RuleBlock:
    kind = "rules"

    def __init__(
        self, rules: RuleList, shares: Vector, markups: Vector | float, may_rise: Mask, may_fall: Mask
    ) -> None:
        self.rules, self.keys, self.shares = rules, rules.rules, shares
        self.may_rise, self.may_fall = may_rise, may_fall
        self.scale: Vector = np.sqrt(np.where(may_rise | may_fall, shares * (1 - shares), 1.0))
        self.weight: Vector = self.scale * markups
        self.chain: Indices = np.zeros(len(shares), np.intp)

    def applied(self, coefficients: Vector) -> RuleList:
        return replace(self.rules, coefficients=coefficients)

    def gradient(self, sums: Vector) -> Vector:
        return sums

    def select(self, indices: Indices) -> RuleList:
        return RuleList([self.keys[index] for index in indices.tolist()])
