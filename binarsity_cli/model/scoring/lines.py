"""The lines by which a report counts a column's rows: the model's own bins, then missing and unseen."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from binarsity_cli.base.arrays import Indices, Matrix, Vector
from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.fitted.cases import Case
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.fitted.steps import StepsTerm
from binarsity_cli.model.fitted.term import ColumnTerm
from binarsity_cli.tables.columns import Batch


@dataclass(frozen=True, eq=False)
class Lines:
    term: ColumnTerm
    grouped: bool

    @cached_property
    def cases(self) -> list[Case]:
        return self.term.cases(grouped=self.grouped)

    @property
    def trained(self) -> Vector:
        return np.array([case.rows for case in self.cases])

    @cached_property
    def line_of_code(self) -> Indices:
        groups = [case.conditions[0].codes for case in self.cases]
        codes = np.fromiter(chain.from_iterable(groups), np.intp)
        lines = np.zeros(codes.max() + 1, np.intp)
        lines[codes] = np.repeat(np.arange(len(groups)), list(map(len, groups)))
        return lines

    def of(self, batch: Batch) -> Indices:
        return self.line_of_code.take(self.term.column.encode(batch.columns[self.term.name]))

    def sums(self, batch: Batch, values: list[Vector]) -> Matrix:
        lines = self.of(batch)
        return np.array([np.bincount(lines, own, len(self.cases)) for own in values], np.float64)


def report_lines(model: StepModel) -> list[Lines]:
    """By importance. A column in rules is split wherever a rule splits it, and its levels stand alone."""
    in_rules = [column for term in model.terms if len(term.columns) > 1 for column in term.columns]
    found = []
    for term in sorted(model.terms, key=lambda term: -term.importance):
        if isinstance(term, ColumnTerm):
            own = [column.bins for column in in_rules if column.name == term.name]
            cuts = [bins.cuts for bins in own if isinstance(bins, Intervals)]
            found.append(Lines(_split(term, cuts) if cuts and isinstance(term, StepsTerm) else term, not own))
    return found


def _split(term: StepsTerm, more: list[Vector]) -> StepsTerm:
    bins, original = term.column.bins, term.histogram
    assert isinstance(bins, Intervals)
    if not np.isin(bins.cuts, original.cuts).all():  # A cut was edited, so the original bins cannot count it.
        return term
    cuts = np.intersect1d(np.concatenate([bins.cuts, *more]), original.cuts)
    rows = np.add.reduceat(original.rows, np.append(0, np.searchsorted(original.cuts, cuts) + 1))
    effects = term.effects[np.append(0, np.searchsorted(bins.cuts, cuts, side="right"))]
    column, others = replace(term.column, bins=replace(bins, cuts=cuts)), slice(bins.n_ordered, None)
    return StepsTerm(
        column, np.concatenate([effects, term.effects[others]]), np.append(rows, term.rows[others]), original
    )
