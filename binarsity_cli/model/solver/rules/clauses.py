"""A rule is the indicator that a row's bin codes meet two or three clauses at once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from binarsity_cli.base.arrays import BinCodes, Indices, Mask
from binarsity_cli.model.solver.codes import Codes

_CELLS_AT_ONCE = 1 << 20


class Clause(NamedTuple):
    """That a column's code lies from `start` up to `stop`, and is among `members` if there are any."""

    column: int
    """From 0, without the intercept's."""
    start: int
    stop: int
    members: bytes = b""
    """One byte for each bin of the column."""

    @classmethod
    def among(cls, column: int, bins: Mask) -> "Clause":
        start, last = np.flatnonzero(bins)[[0, -1]].tolist()
        return cls(column, start, last + 1, b"" if bins[start:last].all() else bins.tobytes())

    def holds(self, codes: BinCodes) -> Mask:
        if self.members:
            return np.frombuffer(self.members, bool).take(codes)
        return (codes >= self.start) & (codes <= self.stop - 1)


Clauses = tuple[Clause, ...]
"""A rule, in the order of the columns."""


def indicators(rules: Sequence[Clauses], codes: Codes, rows: slice | Indices = slice(None)) -> Iterator[Mask]:
    """Which rows meet each rule, a multiple of eight at a time: arrays of shape (rules, rows)."""
    number = {clause: at for at, clause in enumerate({clause for rule in rules for clause in rule}, 1)}
    columns = sorted({clause.column for clause in number})
    plain = codes.columns(np.array(columns, np.intp), rows)
    by_column = dict(zip(columns, plain, strict=True))
    met = np.ones((len(number) + 1, plain.shape[1]), bool)
    for clause, at in number.items():
        met[at] = clause.holds(by_column[clause.column])
    at_once = 8 * max(1, _CELLS_AT_ONCE // (8 * max(plain.shape[1], 1)))
    for start in range(0, len(rules), at_once):
        own = rules[start : start + at_once]
        first, second, third = np.array([[*map(number.get, rule), 0, 0, 0][:3] for rule in own]).T
        found = met[first]
        found &= met[second]
        if third.any():
            found &= met[third]
        yield found
