"""The bins by which a report counts a column's rows: the model's, then missing and unseen.

Each is one line of the report's table, and may hold several bin codes.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from binarsity_cli.base.arrays import BinCodes, Indices, Vector
from binarsity_cli.model.binning.bins import Intervals, Levels
from binarsity_cli.model.fitted.cases import Case
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.fitted.ramps import RampsTerm
from binarsity_cli.model.fitted.steps import StepsTerm
from binarsity_cli.model.fitted.term import ColumnTerm
from binarsity_cli.model.scoring.rare_levels import fresh_by_code, level_cases, trained_by_code
from binarsity_cli.model.scoring.sizes import FEWEST_CASES
from binarsity_cli.tables.columns import Batch

_PARTS_OF_A_RAMP = 10


@dataclass(frozen=True, eq=False)
class ReportBins:
    model: StepModel
    term: ColumnTerm
    grouped: bool

    @cached_property
    def cases(self) -> list[Case]:
        return self.term.cases(grouped=self.grouped)

    @property
    def trained(self) -> Vector:
        return np.array([case.rows for case in self.cases])

    @cached_property
    def fresh(self) -> Vector:
        """What as many new rows from the training source would give in place of `trained`."""
        if not isinstance(self.term.column.bins, Levels):
            return self.trained
        return self._by_line(fresh_by_code(self.model, self.term))

    @cached_property
    def towards_training(self) -> Vector | None:
        """For each code, a weight that gives such new rows the training shares; None if they have them."""
        if not isinstance(self.term.column.bins, Levels):
            return None
        trained, fresh = trained_by_code(self.term), fresh_by_code(self.model, self.term)
        ratios = np.divide(trained, fresh, out=np.ones(len(fresh)), where=fresh > 0)
        return None if np.allclose(ratios, 1) else ratios

    @property
    def unweighted(self) -> Vector | None:
        """The training table's rows in each line, if the model has them beside their weights."""
        term, bins = self.term, self.term.column.bins
        if (rows := term.unweighted) is None:
            return None
        if isinstance(term, StepsTerm) and isinstance(bins, Intervals):
            if not np.isin(bins.cuts, term.histogram.cuts).all():
                return None
            starts = np.append(0, np.searchsorted(term.histogram.cuts, bins.cuts) + 1)
            n_intervals = len(term.histogram.rows)
            rows = np.append(np.add.reduceat(rows[:n_intervals], starts), rows[n_intervals:])
        by_line = self._by_line(rows)
        if term.unnamed:
            by_line[self.line_of_code[-1]] = max(self.model.fit.rows - rows.sum(), 1)
        return by_line

    @cached_property
    def private_levels(self) -> frozenset[str]:
        """Those that one training case may hold, which a report does not name. An order names all."""
        bins = self.term.column.bins
        if not isinstance(bins, Levels) or self.term.column.spec.order:
            return frozenset()
        is_estimated = self.model.weight and (self.model.count or self.term.unweighted is None)
        is_private = level_cases(self.model, self.term) < (FEWEST_CASES if is_estimated else 2)
        return frozenset(level for level, private in zip(bins.levels, is_private, strict=False) if private)

    @cached_property
    def texts(self) -> list[str]:
        return [self._text(case) for case in self.cases]

    def _text(self, case: Case) -> str:
        (condition,) = case.conditions
        named = tuple(level for level in condition.levels if level not in self.private_levels)
        if not (n_private := len(condition.levels) - len(named)):
            return case.text
        rare = "a rare level" if n_private == 1 else f"one of {n_private:,} rare levels"
        return (
            f"{replace(condition, levels=named).text} or {rare}" if named else f"{self.term.name} is {rare}"
        )

    @cached_property
    def line_of_code(self) -> Indices:
        groups = [case.conditions[0].codes for case in self.cases]
        codes = np.fromiter(chain.from_iterable(groups), np.intp)
        lines = np.zeros(codes.max() + 1, np.intp)
        lines[codes] = np.repeat(np.arange(len(groups)), list(map(len, groups)))
        return lines

    def _by_line(self, by_code: Vector) -> Vector:
        return np.bincount(self.line_of_code[: len(by_code)], by_code, len(self.cases)).astype(np.float64)

    def codes(self, batch: Batch) -> BinCodes:
        return self.term.column.encode(batch.columns[self.term.name])

    def lines(self, batch: Batch) -> Indices:
        return self.line_of_code.take(self.codes(batch))


def bins_to_report(model: StepModel) -> list[ReportBins]:
    """By importance. A column in rules is split wherever a rule splits it, and its levels stand alone.

    A long ramp is split too, since rows that move along it change their prediction.
    """
    in_rules = [column for term in model.terms if len(term.columns) > 1 for column in term.columns]
    reported = []
    for term in sorted(model.terms, key=lambda term: -term.importance):
        if not isinstance(term, ColumnTerm):
            continue
        rule_bins = [column.bins for column in in_rules if column.name == term.name]
        cuts = [bins.cuts for bins in rule_bins if isinstance(bins, Intervals)]
        cuts += [_cuts_within_ramps(term)] if isinstance(term, RampsTerm) else []
        finer = _split(term, cuts) if cuts and isinstance(term, StepsTerm) else term
        reported.append(ReportBins(model, finer, grouped=not rule_bins))
    return reported


def _cuts_within_ramps(term: RampsTerm) -> Vector:
    """Those that divide each ramp's rows about evenly, into parts of at most about a tenth of all rows."""
    original = term.histogram
    share_below = np.cumsum(original.rows)[:-1] / original.rows.sum()
    at_knots = np.concatenate([[0], np.interp(term.knots[1:-1], original.cuts, share_below), [1]])
    wanted = []
    for low, high in np.column_stack([at_knots[:-1], at_knots[1:]])[term.is_sloped]:
        wanted += np.linspace(low, high, max(round((high - low) * _PARTS_OF_A_RAMP), 1) + 1)[1:-1].tolist()
    return original.cuts[[np.abs(share_below - share).argmin() for share in wanted]]


def _split(term: StepsTerm, more: list[Vector]) -> StepsTerm:
    bins, original = term.column.bins, term.histogram
    assert isinstance(bins, Intervals)
    if not np.isin(bins.cuts, original.cuts).all():  # A cut was edited, so the original bins cannot count it.
        return term
    cuts = np.intersect1d(np.concatenate([bins.cuts, *more]), original.cuts)
    firsts = np.append(0, np.searchsorted(original.cuts, cuts) + 1)
    rows = np.add.reduceat(original.rows, firsts)
    holders = np.append(0, np.searchsorted(bins.cuts, cuts, side="right"))
    effects = term.effects[holders]
    if isinstance(term, RampsTerm):  # A part of a ramp shows its mean effect.
        totals = np.add.reduceat((term.effects_on_histogram().T * original.rows).T, firsts)
        is_mean = term.is_sloped[holders] & (rows > 0)
        effects[is_mean] = (totals[is_mean].T / rows[is_mean]).T
    column, others = replace(term.column, bins=replace(bins, cuts=cuts)), slice(bins.n_ordered, None)
    return StepsTerm(
        column,
        np.concatenate([effects, term.effects[others]]),
        np.append(rows, term.rows[others]),
        original,
        unweighted=term.unweighted,
    )
