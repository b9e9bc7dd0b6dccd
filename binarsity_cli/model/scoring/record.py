"""Scoring one record, as a service does at each request.

A numpy call costs as much for one row as for a thousand, and a batch needs a dozen for each term. Here the
terms' tables are looked up in plain Python. Each number is that of the batches, and is added in their order.
"""

import math
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from binarsity_cli.base.notices import Notify
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import Levels
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.fitted.ramps import RampsTerm
from binarsity_cli.model.fitted.rules import RulesTerm
from binarsity_cli.model.fitted.steps import StepsTerm
from binarsity_cli.model.fitted.term import ColumnTerm, Term
from binarsity_cli.model.scoring.points import Scorecard
from binarsity_cli.model.scoring.record_values import RecordReader, Value
from binarsity_cli.model.scoring.shared import SharedBins


@dataclass(frozen=True)
class ScoredRecord:
    values: Mapping[str, Value]
    effects: list[tuple[str, Any]]
    """What each term, the exposure and the offset add to the score."""
    score: Any
    points: list[int]
    """For each of the scorecard's terms."""
    unusual: list[ColumnTerm]
    """The terms whose value has no bin, or lies far outside the training range."""


class RecordScorer:
    def __init__(self, model: StepModel, card: Scorecard | None) -> None:
        self._model = model
        self._reader = RecordReader(model.specs)
        self._coders: dict[BinnedColumn, _Coder] = {}
        self._effects = self._lookups(list(model.terms), SharedBins(model.terms))
        self._points = self._lookups(card.terms, card.shared_bins) if card else []
        self._usual = [
            (term, self._coder(term.column), _training_range(term))
            for term in model.terms
            if isinstance(term, ColumnTerm)
        ]

    def _coder(self, column: BinnedColumn) -> "_Coder":
        if column not in self._coders:
            self._coders[column] = _Coder(column)
        return self._coders[column]

    def _lookups(self, terms: list[Term], shared: SharedBins) -> list["_Lookup"]:
        lookups = []
        for term in terms:
            if isinstance(term, RulesTerm):
                columns, offsets, table = shared.columns_of(term), shared.offsets(term), term.flat_table
            else:
                assert isinstance(term, ColumnTerm)
                table = term.effect_of_code
                columns, offsets = [term.column], [np.arange(len(table))]
            axes = [
                (self._coder(column), by_code.tolist())
                for column, by_code in zip(columns, offsets, strict=True)
            ]
            lines = _lines(term) if isinstance(term, RampsTerm) else {}
            lookups.append(_Lookup(term.name, axes, table, lines))
        return lookups

    def score(self, record: Mapping[str, Any], note: Notify, warn: Notify) -> ScoredRecord | None:
        """None if the record needs more than this: a search for its columns' names, or a refusal."""
        values = self._reader.read(record, note, warn)
        if values is None:
            return None
        codes = {coder: coder.code(values[coder.name]) for coder in self._coders.values()}
        effects = [(lookup.name, lookup.find(codes, values)) for lookup in self._effects]
        if self._model.exposure:
            exposure = float(values[self._model.exposure.name])
            if not 0 < exposure < math.inf:
                return None
            effects.append((self._model.exposure.name, np.log(exposure)))
        if self._model.offset:
            offset = float(values[self._model.offset.name])
            if not math.isfinite(offset):
                return None
            effects.append((self._model.offset.name, offset))
        score = self._model.intercept
        for _, effect in effects:
            score = score + effect
        unusual = [
            term
            for term, coder, span in self._usual
            if codes[coder] >= coder.n_bins or (span and _is_far_outside(values[coder.name], *span))
        ]
        points = [math.floor(lookup.find(codes, values) + 0.5) for lookup in self._points]
        return ScoredRecord(values, effects, score, points, unusual)


def _training_range(term: ColumnTerm) -> tuple[float, float] | None:
    if isinstance(term, StepsTerm) and term.column.spec.kind == "number":
        return term.histogram.span
    return None


def _is_far_outside(value: float, least: float, most: float) -> bool:
    """By more than the range is wide. The drift monitor has the last word."""
    return value < least - (most - least) or value > most + (most - least)


class _Coder:
    """`BinnedColumn.encode` for one value."""

    def __init__(self, column: BinnedColumn) -> None:
        self.name, self.n_bins = column.name, column.bins.size
        self._bins = column.bins
        self._cuts = [] if isinstance(column.bins, Levels) else column.bins.cuts.tolist()

    def code(self, value: Value) -> int:
        bins = self._bins
        if isinstance(bins, Levels):
            return bins.null_code if value is None else bins.code_of_label(value)
        if not isinstance(value, float):  # A float32 meets cuts that are rounded to its precision.
            return int(bins.encode(np.array([value]))[0])
        if math.isnan(value):
            return bins.missing_code
        if value in bins.specials:
            return bins.n_ordered + bins.specials.index(value)
        return bisect_right(self._cuts, value)


@dataclass(frozen=True)
class _Lookup:
    """A term's table, flattened, and for each of its columns the offset in it of each code."""

    name: str
    axes: list[tuple[_Coder, list[int]]]
    table: np.ndarray
    lines: Mapping[int, tuple[float, float, Any]]
    """By the code of each ramp: its start, its width and its rise."""

    def find(self, codes: Mapping[_Coder, int], values: Mapping[str, Value]) -> Any:
        position = 0
        for coder, offsets in self.axes:
            position += offsets[codes[coder]]
        effect = self.table.item(position) if self.table.ndim == 1 else self.table[position]
        if position not in self.lines:
            return effect
        start, width, rise = self.lines[position]
        return effect + min(max((float(values[self.name]) - start) / width, 0.0), 1.0) * rise


def _lines(term: RampsTerm) -> dict[int, tuple[float, float, Any]]:
    starts, widths, rises = term.lines
    rises_by_code = rises.tolist() if rises.ndim == 1 else rises  # Python's own floats add faster.
    sloped = np.flatnonzero(term.is_sloped).tolist()
    return {code: (float(starts[code]), float(widths[code]), rises_by_code[code]) for code in sloped}
