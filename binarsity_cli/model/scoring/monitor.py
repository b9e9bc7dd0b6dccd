"""Comparing the rows being scored with the training rows.

One test covers other units, other scales and a feed gone blank: whether some bin, or one side of some cut,
holds a very different share of the rows, by more than chance allows in a file of this size. A file too short
for that is judged by whether all its values lie beyond the training range.
"""

import copy
import math
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from functools import cache

import numpy as np

from binarsity_cli.base.arrays import BinCodes, Mask, Vector
from binarsity_cli.base.confidential import Confidential
from binarsity_cli.base.errors import listed, quoted
from binarsity_cli.base.hashing import keyed_uniform
from binarsity_cli.model.binning.binned import BinnedColumn, Surprises
from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.fitted.cases import Condition, conditions
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.fitted.steps import StepsTerm
from binarsity_cli.model.scoring.report_bins import ReportBins, bins_to_report
from binarsity_cli.model.scoring.sizes import clustering, effective_training_cases, training_cases
from binarsity_cli.model.scoring.stability import psi_parts, surprise
from binarsity_cli.tables.columns import Values

_LARGE_PSI = 0.25
_FIVE_SIGMA = 25.0
_MOST, _NEARLY_ALL = 0.75, 0.98
_FEW_BINS = 4
_SAMPLE_ROWS = 8192
_MOST_NAMED = 4


@cache
def _places() -> Vector:
    """Of a sample, as shares of a batch's length."""
    return np.sort(keyed_uniform(np.arange(_SAMPLE_ROWS), 0, 0))


class DriftMonitor:
    def __init__(self, model: StepModel) -> None:
        self._columns = {report_bins.term.name: _Counts(report_bins) for report_bins in bins_to_report(model)}
        self._model = model
        self._n_tests = len(self._columns)
        self._surprises = Surprises()

    def count(self, column: BinnedColumn, values: Values, codes: BinCodes) -> None:
        if len(codes) and (counts := self._columns.get(column.name)):
            self._surprises.count(column, values, codes)
            codes = codes if column is counts.term.column else counts.term.column.encode(values)
            counts.count(values, codes)

    def blank(self, names: Collection[str] | None = None) -> "DriftMonitor":
        """One that has seen no rows, at less cost than a new one. It may watch only these columns."""
        other = copy.copy(self)
        other._columns = {
            name: copy.copy(counts).cleared()
            for name, counts in self._columns.items()
            if names is None or name in names
        }
        other._surprises = Surprises()
        return other

    def add(self, other: "DriftMonitor") -> None:
        self._surprises.add(other._surprises)
        for name, counts in self._columns.items():
            counts.add(other._columns[name])

    def without_bin(self) -> str | None:
        """The warning on values that have no bin, apart from the unseen levels that the model foresees."""
        unseen = Counter(
            {
                name: count
                for name, count in self._surprises.unseen.items()
                if not self._columns[name].foresees(count)
            }
        )
        surprises, treatment = (
            replace(self._surprises, unseen=unseen),
            "Each got its column's average effect.",
        )
        if (message := surprises.message(treatment)) is None:
            return None
        by_column = surprises.unseen + surprises.missing
        cells = "1 cell has" if by_column.total() == 1 else f"{by_column.total():,} cells have"
        return Confidential(message, f"{cells} no bin, in {listed(list(by_column))}. {treatment}")

    def drift(self) -> str | None:
        """The warning on columns whose rows fall very differently from the training rows."""
        shifts = [
            (psi := counts.psi(), f"{quoted(name)} (PSI {psi:.2f}): {shift}")
            for name, counts in self._columns.items()
            if counts.fine.any() and (shift := counts.beyond_range() or self._shift(counts))
        ]
        if not shifts:
            return None
        named = "; ".join(text for _, text in sorted(shifts, reverse=True)[:_MOST_NAMED])
        more = f"; and {len(shifts) - _MOST_NAMED:,} more" * (len(shifts) > _MOST_NAMED)
        return (
            f"the rows fall very differently from the training rows in {named}{more}. "
            "Check the units, the spelling and the source."
        )

    def _references(self, counts: "_Counts") -> list[Vector]:
        """Effective training counts. Scored rows count once each, and need only resemble one of these.

        A model of counted rows may score either single cases or another table of counts.
        """
        model, unweighted = self._model, counts.term.unweighted
        cases = counts.trained * effective_training_cases(model) / counts.term.total_rows
        if unweighted is None:
            return [cases]
        return [unweighted / clustering(model), *([cases] if model.count else [])]

    def _shift(self, counts: "_Counts") -> str | None:
        """The clearest difference. Values without a bin have their own warning."""
        bins = counts.column.bins
        n_chain = bins.n_ordered if isinstance(bins, Intervals) else 0
        cuts, singles = np.arange(1, n_chain), np.arange(bins.size)
        starts = np.concatenate([singles, cuts, 0 * cuts])
        stops = np.concatenate([singles + 1, 0 * cuts + n_chain, cuts])

        def splits(by_bin: Vector) -> np.ndarray:
            running = np.append(0, np.cumsum(by_bin))
            inside = running[stops] - running[starts]
            return np.column_stack([inside, running[-1] - inside])

        scored = splits(counts.fine / clustering(self._model))
        after = scored[:, 0] / scored.sum(axis=1)
        for trained in map(splits, self._references(counts)):
            before, psi = trained[:, 0] / trained.sum(axis=1), psi_parts(trained, scored).sum(axis=1)
            is_surprising = surprise(trained, scored) > _FIVE_SIGMA + 2 * math.log(self._n_tests)
            is_clear = (psi > _LARGE_PSI) & is_surprising
            if self._model.weight and counts.term.unweighted is None:
                is_clear &= _beyond_weights(before, after, (stops - starts == 1) & (n_chain > _FEW_BINS))
            if not is_clear.any():
                return None
        # Where rows have gone says more than where they have left.
        clearest = int(np.lexsort((psi, after > before, is_clear))[-1])
        if isinstance(bins, Intervals) and starts[clearest] < n_chain:
            edges = [None, *bins.cuts.tolist(), None]
            condition = Condition(
                counts.column, "interval", (), edges[starts[clearest]], edges[stops[clearest]]
            )
        else:
            condition = next(
                single for single in conditions(counts.column) if single.codes == (starts[clearest],)
            )
        shares = f"{after[clearest]:.0%} of them, against {before[clearest]:.0%} in training"
        return f"{condition.text[:120]} in {shares}"


def _beyond_weights(before: Vector, after: Vector, is_narrow: Mask) -> Mask:
    """For an older model, which has only sums of weights: the differences that weights seldom explain.

    They can move most rows across a cut, or into a level, but seldom into one narrow range of a number.
    """
    return (before < 0.5) & (after >= np.where(is_narrow, _MOST, _NEARLY_ALL))


class _Counts:
    """One column's scored rows: in the term's bins, and from a sample in the finer bins before fusion."""

    def __init__(self, report_bins: ReportBins) -> None:
        self._report_bins, term = report_bins, report_bins.term
        self.term, self.column, self.trained = term, term.column, term.rows
        if isinstance(term, StepsTerm) and isinstance(bins := term.column.bins, Intervals):
            self.column = replace(term.column, bins=replace(bins, cuts=term.histogram.cuts))
            self.trained = np.concatenate([term.histogram.rows, term.rows[bins.n_ordered :]])
        self.cleared()

    def cleared(self) -> "_Counts":
        self.coarse, self.fine = np.zeros(len(self.term.rows) + 2), np.zeros(len(self.trained))
        self.least, self.most = math.inf, -math.inf
        return self

    def count(self, values: Values, codes: BinCodes) -> None:
        counts: np.ndarray = np.bincount(codes, minlength=len(self.coarse))
        self.coarse += counts
        if isinstance(values, np.ndarray) and isinstance(bins := self.column.bins, Intervals):
            some = (
                values if len(values) <= _SAMPLE_ROWS else values[(_places() * len(values)).astype(np.intp)]
            )
            codes = self.column.encode(some)
            counts = np.bincount(codes, minlength=len(self.fine)) * (len(values) / len(some))
            ordinary = some[codes < bins.n_ordered]
            self.least = min(self.least, float(ordinary.min(initial=np.inf)))
            self.most = max(self.most, float(ordinary.max(initial=-np.inf)))
        self.fine += counts[: len(self.fine)]

    def add(self, other: "_Counts") -> None:
        self.coarse += other.coarse
        self.fine += other.fine
        self.least, self.most = min(self.least, other.least), max(self.most, other.most)

    def foresees(self, unseen: int) -> bool:
        """Whether a model that left out rare levels expects about this many rows with unseen ones."""
        if not self.term.unnamed:
            return False
        report_bins = self._report_bins
        share = report_bins.fresh[report_bins.line_of_code[-1]] / self.term.total_rows
        if (unweighted := report_bins.unweighted) is not None:
            share = max(share, unweighted[report_bins.line_of_code[-1]] / unweighted.sum())
        expected = share * self.coarse.sum()
        variance = (
            expected
            * clustering(report_bins.model)
            * (1 + self.coarse.sum() / training_cases(report_bins.model))
        )
        return expected >= 1 and unseen <= expected + 3 * math.sqrt(variance * max(1 - share, 0))

    def psi(self) -> float:
        """As `drift` reports it for rows without weights."""
        model, report_bins, trained = (
            self._report_bins.model,
            self._report_bins.line_of_code,
            self._report_bins.trained,
        )
        if model.count is None and (unweighted := self._report_bins.unweighted) is not None:
            trained = unweighted
        scored = np.bincount(report_bins, self.coarse[: len(report_bins)], len(trained))
        return float(psi_parts(trained * training_cases(model) / trained.sum(), scored).sum())

    def beyond_range(self) -> str | None:
        """Dates are spared, since they move on. A lone value must be out by more than the range is wide."""
        term, show = self.term, self.column.spec.show
        span = term.histogram.span if isinstance(term, StepsTerm) else None
        if span is None or self.column.spec.kind != "number" or self.least > self.most:
            return None
        margin = 1e-6 * max(map(abs, span)) + (span[1] - span[0]) * (self.least == self.most)
        if span[0] - margin <= self.most and self.least <= span[1] + margin:
            return None
        side = "above" if self.least > span[1] else "below"
        return f"every value is {side} the training range, {show(span[0])} to {show(span[1])}"
