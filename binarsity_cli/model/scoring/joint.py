"""The scores of many models at once, from one binning of each column.

Between the cuts of all the models together, each model's effect of a column is a straight line. So a row is
described once for them all: for each column, its interval, and how far along that interval it lies. With
those as a sparse matrix, the scores are its product with a table of each model's effect at the start of each
interval, and of its rise. A text column has a line for each level, and no rises.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import cast

import numpy as np

from binarsity_cli.base.arrays import Indices, Matrix, Vector
from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.fitted.ramps import RampsTerm
from binarsity_cli.model.fitted.rules import RulesTerm
from binarsity_cli.model.fitted.term import ColumnTerm
from binarsity_cli.model.scoring.monitor import DriftMonitor
from binarsity_cli.model.scoring.shared import SharedBins, recoding
from binarsity_cli.tables.columns import Batch, ColumnSpec, Text

_CELLS_AT_ONCE = 1 << 21
Uses = list[tuple[ColumnTerm, slice]]
"""The terms of one column, each with its model's place among the scores."""
Entries = list[tuple[Indices, Vector | float]]
"""For each row: a line of a column's table, and what it is multiplied by."""


class Readings:
    """The columns that several models need. One that they read in different ways is read once in each."""

    def __init__(self) -> None:
        self._specs: dict[tuple[ColumnSpec, bool], ColumnSpec] = {}

    @property
    def specs(self) -> list[ColumnSpec]:
        return list(self._specs.values())

    def add(self, specs: Sequence[ColumnSpec]) -> dict[str, str]:
        """By the model's name for each column, its name in a batch."""
        taken = {spec.name for spec in self._specs.values()}
        for spec in specs:
            if (spec, spec.truths) not in self._specs:
                other = replace(
                    spec, name=f"{spec.name}\0{len(self._specs)}", source=spec.source or spec.name
                )
                self._specs[spec, spec.truths] = other if spec.name in taken else spec
        return {spec.name: self._specs[spec, spec.truths].name for spec in specs}


def as_read_by(batch: Batch, names: Mapping[str, str]) -> Batch:
    """With the columns that `Readings.add` gave to one model, under that model's names."""
    return replace(batch, columns={name: batch.columns[in_batch] for name, in_batch in names.items()})


class _OrderedColumn:
    def __init__(self, name: str, uses: Uses, n_scores: int) -> None:
        terms = [term for term, _ in uses]
        bins = [cast(Intervals, term.column.bins) for term in terms]
        outer_knots = [np.array(term.outer_knots) for term in terms if isinstance(term, RampsTerm)]
        cuts = np.unique(np.concatenate([*(each.cuts for each in bins), *outer_knots]))
        self._name, self._bins, self._has_ramps = name, Intervals(cuts, bins[0].specials), bool(outer_knots)
        # The two unbounded intervals, the special values and the missing one are flat.
        first, last = (cuts[[0, -1]]) if len(cuts) else (0.0, 0.0)
        others = np.zeros(len(self._bins.specials) + 1)
        self._starts, ends = np.concatenate([[first], cuts, others]), np.concatenate([cuts, [last], others])
        with np.errstate(over="ignore"):
            self._widths = np.where(ends > self._starts, ends - self._starts, 1.0)
        at_start, at_end = np.zeros((2, len(ends), n_scores))
        for (term, place), coarse in zip(uses, bins, strict=True):
            codes = recoding(self._bins, coarse)
            at_start[:, place] = term.effect([codes], [self._starts]).reshape(len(codes), -1)
            at_end[:, place] = term.effect([codes], [ends]).reshape(len(codes), -1)
        self._table = np.vstack([at_start, at_end - at_start]) if self._has_ramps else at_start

    def described(self, batch: Batch) -> tuple[Matrix, Entries]:
        values = cast(np.ndarray, batch.columns[self._name])
        codes = self._bins.encode(values)
        if not self._has_ramps:
            return self._table, [(codes, 1.0)]
        with np.errstate(over="ignore", invalid="ignore"):
            along = np.fmin(np.fmax((values - self._starts[codes]) / self._widths[codes], 0.0), 1.0)
        return self._table, [(codes, 1.0), (codes.astype(np.int32) + len(self._starts), along)]


class _TextColumn:
    def __init__(self, name: str, uses: Uses, n_scores: int) -> None:
        self._name, self._uses, self._n_scores = name, uses, n_scores

    def described(self, batch: Batch) -> tuple[Matrix, Entries]:
        values = cast(Text, batch.columns[self._name])
        each_level = Text(np.arange(-1, len(values.levels), dtype=np.int32), values.levels)
        table = np.zeros((len(each_level.codes), self._n_scores))
        for term, place in self._uses:
            table[:, place] = term.effect([term.column.encode(each_level)], [each_level]).reshape(
                len(table), -1
            )
        return table, [(values.codes + 1, 1.0)]


class JointScorer:
    """Scores without the offset and the exposure."""

    def __init__(self, models: Sequence[StepModel], readings: Readings) -> None:
        """Adds the columns that it needs to `readings`."""
        self._intercepts = np.concatenate([np.atleast_1d(model.intercept) for model in models])
        edges = accumulate((np.size(model.intercept) for model in models), initial=0)
        self.places = [slice(*ends) for ends in pairwise(edges)]
        """Of each model's scores."""
        self._rules: list[tuple[slice, dict[str, str], SharedBins, list[RulesTerm]]] = []
        self._watches: list[tuple[DriftMonitor, dict[str, ColumnTerm]]] = []
        uses: dict[tuple[str, tuple[float, ...] | None], Uses] = defaultdict(list)
        for model, place in zip(models, self.places, strict=True):
            names = readings.add(replace(model, exposure=None, offset=None).specs)
            first_used = {}
            for term in model.column_terms.values():
                bins = term.column.bins
                key = names[term.name], bins.specials if isinstance(bins, Intervals) else None
                if key not in uses:
                    first_used[names[term.name]] = term
                uses[key].append((term, place))
            if first_used:
                self._watches.append(
                    (DriftMonitor(model).blank([term.name for term in first_used.values()]), first_used)
                )
            rules = [term for term in model.terms if isinstance(term, RulesTerm)]
            if rules:
                self._rules.append((place, names, SharedBins(model.terms), rules))
        self._columns = [
            (_TextColumn if specials is None else _OrderedColumn)(name, terms, len(self._intercepts))
            for (name, specials), terms in uses.items()
        ]

    def scores(self, batch: Batch) -> Iterator[Matrix]:
        """For one range of the batch's rows after another: shape (scores, rows)."""
        from scipy.sparse import csr_array

        for monitor, terms in self._watches:
            for name, term in terms.items():
                monitor.count(term.column, batch.columns[name], term.column.encode(batch.columns[name]))
        height = max(_CELLS_AT_ONCE // max(len(self._intercepts), 2 * len(self._columns)), 256)
        for piece in _pieces(batch, height):
            tables = [self._intercepts[None]]
            lines, factors = [np.zeros(piece.n_rows, np.int32)], [np.ones(piece.n_rows)]
            n_lines = 1
            for table, entries in (column.described(piece) for column in self._columns):
                lines += [codes.astype(np.int32) + n_lines for codes, _ in entries]
                factors += [np.broadcast_to(factor, piece.n_rows) for _, factor in entries]
                tables.append(table)
                n_lines += len(table)
            row_starts = np.arange(piece.n_rows + 1, dtype=np.int32) * len(lines)
            by_row = np.array(factors).T.ravel(), np.array(lines).T.ravel(), row_starts
            scores = (csr_array(by_row, (piece.n_rows, n_lines)) @ np.vstack(tables)).T.copy()
            for place, names, shared, rules in self._rules:
                codes = shared.encode(as_read_by(piece, names))
                for rule_term in rules:
                    scores[place] += shared.effect(rule_term, codes).T
            yield scores

    def warnings(self) -> Iterator[str]:
        """On the rows scored so far. Each column is watched by the first model that uses it."""
        for monitor, _ in self._watches:
            yield from filter(None, [monitor.without_bin(), monitor.drift()])


def _pieces(batch: Batch, height: int) -> Iterator[Batch]:
    for start in range(0, batch.n_rows, height):
        columns = {name: values[start : start + height] for name, values in batch.columns.items()}
        yield Batch(batch.first_row + start, min(height, batch.n_rows - start), columns)
