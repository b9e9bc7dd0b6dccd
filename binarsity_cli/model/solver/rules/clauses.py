"""A rule is the indicator that a row's bin codes meet two or three clauses at once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from binarsity_cli.base.arrays import BinCodes, Indices, Mask
from binarsity_cli.model.solver.codes import Codes
from binarsity_cli.model.solver.speed import BATCH_CELLS, SCATTER_CELLS

MOST_CLAUSES = 3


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
        members = bins.tobytes()  # Searching bytes is many times quicker than searching so short an array.
        start, stop = members.index(True), members.rindex(True) + 1
        return cls(column, start, stop, b"" if members.find(False, start, stop) < 0 else members)

    def holds(self, codes: BinCodes) -> Mask:
        if self.members:
            return np.frombuffer(self.members, bool).take(codes)
        # `stop` itself may not fit the type of the codes.
        return (codes >= self.start) & (codes <= self.stop - 1)


Clauses = tuple[Clause, ...]
"""A rule, in the order of the columns."""


def _meets_clauses(clauses: Sequence[Clause], codes: Codes, rows: slice | Indices) -> Mask:
    """Shape (1 + clauses, rows), with a first row that always holds. It is `Clause.holds` in few calls."""
    columns, places = np.unique(np.array([clause.column for clause in clauses], np.intp), return_inverse=True)
    plain_codes = codes.columns(columns, rows)
    bounds = [(clause.start, clause.stop - 1 - clause.start) for clause in clauses]
    starts, widths = np.array(bounds, plain_codes.dtype).reshape(-1, 2).T
    meets = np.ones((1 + len(clauses), plain_codes.shape[1]), bool)
    at_once = SCATTER_CELLS // max(plain_codes.shape[1], 1) + 1
    for first in range(0, len(clauses), at_once):
        batch = slice(first, first + at_once)
        above_start = plain_codes[places[batch]]
        above_start -= starts[batch, None]  # Codes are unsigned, so one below the start wraps to a large one.
        np.less_equal(above_start, widths[batch, None], out=meets[1:][batch])
    for number, clause in enumerate(clauses):
        if clause.members:
            meets[1 + number] = clause.holds(plain_codes[places[number]])
    return meets


def indicators(rules: Sequence[Clauses], codes: Codes, rows: slice | Indices = slice(None)) -> Iterator[Mask]:
    """Which rows meet each rule, a multiple of eight rules at a time: arrays of shape (rules, rows)."""
    # Rules share clauses, so each is evaluated once. Number 0 always holds, and pads the shorter rules.
    distinct = list({clause for rule in rules for clause in rule})
    number_of = {clause: number for number, clause in enumerate(distinct, 1)}
    meets_clause = _meets_clauses(distinct, codes, rows)
    n_rows = meets_clause.shape[1]

    at_once = 8 * max(1, BATCH_CELLS // (8 * max(n_rows, 1)))
    for start in range(0, len(rules), at_once):
        padded = [
            [number_of[clause] for clause in rule] + [0] * (MOST_CLAUSES - len(rule))
            for rule in rules[start : start + at_once]
        ]
        first, second, third = np.array(padded).T
        meets_rule = meets_clause[first]
        meets_rule &= meets_clause[second]
        if third.any():
            meets_rule &= meets_clause[third]
        yield meets_rule
