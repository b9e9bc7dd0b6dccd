"""Comparing the rows being scored with the training rows.

One test covers other units, other scales and a feed gone blank: whether some bin, or one side of some cut,
holds a very different share of the rows, by more than chance allows in a file of this size. A file too short
for that is judged by whether all its values lie beyond the training range.
"""

import copy
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from binarsity_cli.base.arrays import BinCodes, Vector
from binarsity_cli.base.errors import quoted
from binarsity_cli.base.hashing import keyed_uniform
from binarsity_cli.model.binning.binned import BinnedColumn, Surprises
from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.fitted.cases import Condition, conditions
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.fitted.steps import StepsTerm
from binarsity_cli.model.scoring.lines import Lines, report_lines
from binarsity_cli.model.scoring.stability import psi_parts, surprise
from binarsity_cli.tables.columns import Values

_LARGE_PSI = 0.25
_FIVE_SIGMA = 25.0
_NEARLY_ALL = 0.98
_SAMPLE_ROWS = 8192
_MOST_NAMED = 4


@cache
def _places() -> Vector:
    """Of a sample, as shares of a batch's length."""
    return np.sort(keyed_uniform(np.arange(_SAMPLE_ROWS), 0, 0))


class Watch:
    def __init__(self, model: StepModel) -> None:
        self._columns = {lines.term.name: _Counts(lines) for lines in report_lines(model)}
        self._training_rows, self._is_weighted = max(model.fit.rows, 1), model.weight is not None
        self._surprises = Surprises()

    def count(self, column: BinnedColumn, values: Values, codes: BinCodes) -> None:
        if len(codes) and (counts := self._columns.get(column.name)):
            self._surprises.count(column, values, codes)
            codes = codes if column is counts.term.column else counts.term.column.encode(values)
            counts.count(values, codes)

    def blank(self) -> "Watch":
        """One that has seen no rows, at less cost than a new one."""
        other = copy.copy(self)
        other._columns = {name: copy.copy(counts).cleared() for name, counts in self._columns.items()}
        other._surprises = Surprises()
        return other

    def add(self, other: "Watch") -> None:
        self._surprises.add(other._surprises)
        for name, counts in self._columns.items():
            counts.add(other._columns[name])

    def warnings(self) -> Iterator[str]:
        if message := self._surprises.message("Each got its column's average effect."):
            yield message
        found = [
            (psi := own.psi(self._training_rows), f"{quoted(name)} (PSI {psi:.2f}): {shift}")
            for name, own in self._columns.items()
            if own.fine.any() and (shift := own.beyond_range() or self._shift(own))
        ]
        if found:
            named = "; ".join(text for _, text in sorted(found, reverse=True)[:_MOST_NAMED])
            more = f"; and {len(found) - _MOST_NAMED:,} more" * (len(found) > _MOST_NAMED)
            yield (
                f"the rows fall very differently from the training rows in {named}{more}. "
                "Check the units, the spelling and the source."
            )

    def _shift(self, counts: "_Counts") -> str | None:
        """The clearest difference. Values without a bin have their own warning."""
        bins = counts.column.bins
        n_chain = bins.n_ordered if isinstance(bins, Intervals) else 0
        cuts, singles = np.arange(1, n_chain), np.arange(bins.size)
        starts = np.concatenate([singles, cuts, 0 * cuts])
        stops = np.concatenate([singles + 1, 0 * cuts + n_chain, cuts])
        running = [np.append(0, np.cumsum(own)) for own in (counts.trained, counts.fine)]
        before, after = ((own[stops] - own[starts]) / (own[-1] or 1) for own in running)
        tables = [
            size * np.column_stack([share, 1 - share])
            for size, share in ((self._training_rows, before), (counts.fine.sum(), after))
        ]
        psi = psi_parts(*tables).sum(axis=1)
        is_clear = (psi > _LARGE_PSI) & (surprise(*tables) > _FIVE_SIGMA + 2 * math.log(len(self._columns)))
        if self._is_weighted:  # The saved counts are sums of weights, while these rows each count once.
            is_clear &= (after >= _NEARLY_ALL) & (before < 0.5)
        if not is_clear.any():
            return None
        # Where rows have gone says more than where they have left.
        at = int(np.lexsort((psi, after > before, is_clear))[-1])
        if isinstance(bins, Intervals) and starts[at] < n_chain:
            edges = [None, *bins.cuts.tolist(), None]
            condition = Condition(counts.column, "interval", (), edges[starts[at]], edges[stops[at]])
        else:
            condition = next(own for own in conditions(counts.column) if own.codes == (starts[at],))
        return f"{condition.text[:120]} in {after[at]:.0%} of them, against {before[at]:.0%} in training"


class _Counts:
    """One column's scored rows: in the term's bins, and from a sample in the finer bins before fusion."""

    def __init__(self, lines: Lines) -> None:
        self._lines, term = lines, lines.term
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

    def psi(self, training_rows: int) -> float:
        """As `drift` reports it."""
        lines, trained = self._lines.line_of_code, self._lines.trained
        scored = np.bincount(lines, self.coarse[: len(lines)], len(trained))
        return float(psi_parts(trained * training_rows / trained.sum(), scored).sum())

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
