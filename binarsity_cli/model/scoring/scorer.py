"""Scoring rows with a fitted model: batch by batch, or one record at a time."""

import copy
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from binarsity_cli.base import arrow
from binarsity_cli.base.arrays import Indices, Vector
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.fitted.baseline import check_horizon
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.fitted.residuals import Residuals
from binarsity_cli.model.fitted.rules import RulesTerm
from binarsity_cli.model.scoring.monitor import DriftMonitor
from binarsity_cli.model.scoring.points import Scorecard
from binarsity_cli.model.scoring.rates import ASSUMED_EXPOSURE, rate_model
from binarsity_cli.model.scoring.record import RecordScorer, ScoredRecord
from binarsity_cli.model.scoring.record_values import as_column
from binarsity_cli.model.scoring.shared import SharedBins
from binarsity_cli.output.writers import Columns
from binarsity_cli.parallel.threads import ordered_map
from binarsity_cli.tables.columns import Batch, ColumnSpec
from binarsity_cli.tables.table import Table

_MOST_THREADS = 3
"""Each holds a batch, and more would outrun the reader."""


@dataclass
class Scorer:
    """Scores rows, and counts in its monitor how they fall into the bins."""

    model: StepModel
    card: Scorecard | None = None
    horizon: float | None = None
    interval: float | None = None
    """The share of new values that `lower` and `upper` should hold."""
    is_rate: bool = False
    """Whether the model's exposure has been left out, which a column of the output then says."""

    def __post_init__(self) -> None:
        check_horizon(self.model.baseline, self.horizon)
        if self.interval is not None:
            _residuals(self.model).check(self.interval)

    @cached_property
    def monitor(self) -> DriftMonitor:
        return DriftMonitor(self.model)

    @cached_property
    def records(self) -> RecordScorer:
        return RecordScorer(self.model, self.card)

    @cached_property
    def _shared_bins(self) -> SharedBins:
        return SharedBins(self.model.terms)

    @cached_property
    def of_rate(self) -> "Scorer":
        """One that reads no exposure, and predicts for one unit of it."""
        return replace(self, model=rate_model(self.model), is_rate=True)

    def fresh(self, watched: Collection[str] | None = None) -> "Scorer":
        """One that has seen no rows, and shares this one's tables. It may watch only some columns."""
        other = copy.copy(self)
        other.monitor, other._shared_bins = self.monitor.blank(watched), self._shared_bins
        return other

    @property
    def specs(self) -> list[ColumnSpec]:
        strata = self.model.target.strata
        return self.model.specs + ([strata] if strata and self.horizon is not None else [])

    @property
    def text_columns(self) -> list[str]:
        """The columns of the output that hold the model's labels or the names of its terms."""
        of_labels = ["prediction"] if self.model.target.labels else []
        return of_labels + (self.card.reason_names if self.card else [])

    def warnings(self, of_drift: bool = True) -> Iterator[str]:
        """On the rows scored so far."""
        yield from filter(None, [self.monitor.without_bin(), of_drift and self.monitor.drift()])
        yield from self._horizon_warnings()

    def _horizon_warnings(self) -> Iterator[str]:
        if self.model.baseline and self.horizon is not None:
            yield from filter(None, [self.model.baseline.doubt_about(self.horizon, self.model.target.time)])

    def batches(self, table: Table, keep: Sequence[str] = ()) -> Iterator[Batch]:
        return table.batches(self.specs, keep, [item.column for item in self.model.dropped])

    def effects(self, batch: Batch) -> Iterator[tuple[str, Vector]]:
        """What each term and the offset add to each row's score. The exposure adds its logarithm."""
        shared_codes = self._shared_bins.encode(batch)
        for term in self.model.terms:
            if isinstance(term, RulesTerm):
                yield term.name, self._shared_bins.effect(term, shared_codes)
                continue
            values = [batch.columns[column.name] for column in term.columns]
            codes = list(map(BinnedColumn.encode, term.columns, values))
            if len(term.columns) == 1:
                self.monitor.count(term.columns[0], values[0], codes[0])
            yield term.name, term.effect(codes, values)
        if self.model.exposure:
            yield self.model.exposure.name, _log_exposure(batch, self.model.exposure.name)
        if self.model.offset:
            yield self.model.offset.name, _offset(batch, self.model.offset.name)

    def score(self, batch: Batch, effects: list[tuple[str, Vector]] | None = None) -> Vector:
        """The linear score. What `effects()` yields is also appended to `effects`, if that is given."""
        score = np.full((batch.n_rows, *np.shape(self.model.intercept)), self.model.intercept)
        for name, effect in self.effects(batch):
            score += effect
            if effects is not None:
                effects.append((name, effect))
        return score

    def mean(self, score: Vector) -> Vector:
        """The prediction on the response scale; exactly zero without exposure."""
        return np.where(score == -np.inf, 0.0, self.model.family.mean(score))

    def columns(self, batch: Batch, contributions: bool = False) -> Columns:
        """The output table: kept columns, the prediction, and if asked points and contributions."""
        effects: list[tuple[str, Vector]] = []
        mean = self.mean(self.score(batch, effects if contributions else None))
        baseline = self.model.baseline
        strata: Indices = np.zeros(batch.n_rows, np.intp)
        if baseline and self.horizon is not None:
            strata = baseline.numbers(batch, self.model.target.strata)
        columns = self._predictions(mean, strata)
        if self.model.target.labels:
            labels = arrow.from_strings(list(self.model.target.labels))
            columns["prediction"] = arrow.take(labels, columns["prediction"])
        if self.card:
            columns |= self.card.columns(batch)
        if contributions:
            columns |= self._contributions(mean.shape, effects)
        for name in batch.kept.keys() & columns.keys():
            cause = f"the output has a column {quoted(name)} of its own."
            raise InputError(cause, "Rename the input's.", "--keep")
        return batch.kept | columns

    def record_columns(self, record: ScoredRecord, contributions: bool = False) -> dict[str, Any]:
        """The same for one record, with lists for the columns of text. Not for survival within strata."""
        mean = self.mean(np.array([record.score]))
        columns = self._predictions(mean, np.zeros(1, np.intp))
        if self.model.target.labels:
            columns["prediction"] = [self.model.target.labels[columns["prediction"][0]]]
        if self.card:
            columns |= self.card.record_columns(record.points)
        if contributions:
            effects = [(name, np.array([effect])) for name, effect in record.effects]
            columns |= self._contributions(mean.shape, effects)
        return columns

    def record_warnings(self, record: ScoredRecord, of_drift: bool = True) -> Iterator[str]:
        if not record.unusual:
            return self._horizon_warnings()
        scorer = self.fresh({term.name for term in record.unusual})
        for term in record.unusual:
            values = as_column(record.values[term.name], term.column.spec)
            scorer.monitor.count(term.column, values, term.column.encode(values))
        return scorer.warnings(of_drift)

    def _predictions(self, mean: np.ndarray, strata: Indices) -> dict[str, Any]:
        """With many labels, `prediction` is the position of the likeliest."""
        labels, baseline = self.model.target.labels, self.model.baseline
        if labels:
            names = [f"probability_{label}" for label in labels]
            return {"prediction": mean.argmax(axis=1), **dict(zip(names, mean.T.copy(), strict=True))}
        if baseline and self.horizon is not None:
            return {"prediction": mean, "survival": np.exp(-baseline.hazard(self.horizon, strata) * mean)}
        columns = {"prediction": mean}
        if self.interval is not None:
            lower, upper = _residuals(self.model).interval(mean, self.interval)
            has_exposure = (mean != 0) | (self.model.exposure is None)
            columns |= {"lower": lower * has_exposure, "upper": upper * has_exposure}
        return columns | ({ASSUMED_EXPOSURE: np.ones(len(mean))} if self.is_rate else {})

    def _contributions(self, shape: tuple[int, ...], effects: Iterable[tuple[str, Vector]]) -> dict[str, Any]:
        columns = {"intercept": np.full(shape, self.model.intercept)}
        for term_name, effect in effects:
            name = f"effect_{term_name}"  # A column may be called a:b, as the rules of a and b are.
            columns[name] = columns[name] + effect if name in columns else effect
        if not self.model.target.labels:
            return columns
        return {
            f"{name}[{label}]": by_label[:, position].copy()
            for name, by_label in columns.items()
            for position, label in enumerate(self.model.target.labels)
        }

    def scored(
        self, batches: Iterator[Batch], contributions: bool, threads: int
    ) -> Iterator[tuple[int, Columns]]:
        """Each batch's output, after the number of rows done. Warnings do not depend on the threads."""
        template = self.fresh()

        def score_batch(batch: Batch) -> tuple[int, Columns, DriftMonitor]:
            scorer = template.fresh()
            return batch.first_row + batch.n_rows, scorer.columns(batch, contributions), scorer.monitor

        for n_done, columns, seen in ordered_map(score_batch, batches, min(threads, _MOST_THREADS)):
            self.monitor.add(seen)
            yield n_done, columns


def _residuals(model: StepModel) -> Residuals:
    if model.residuals is not None:
        return model.residuals
    if model.target.coded:
        cause = f"a {model.family.name} model predicts no number for a range to hold."
        raise InputError(cause, "Leave it out.", "--interval")
    if model.parts:
        cause = "a combined model has no held-out residuals."
        raise InputError(
            cause, "For a range, fit the losses in one model, with `--family tweedie`.", "--interval"
        )
    if model.validation is not None:
        cause = "the model has no held-out residuals: it had under ten cases, or is from release 0.1.0."
        raise InputError(cause, "Fit it again, on ten cases or more.", "--interval")
    cause = "the model has no held-out residuals, which come from cross-validation."
    raise InputError(cause, "Fit it again, without --bins-from or a number as --lambda.", "--interval")


def _log_exposure(batch: Batch, name: str) -> Vector:
    exposure = np.asarray(batch.columns[name], np.float64)
    wrong = np.flatnonzero(~((exposure >= 0) & (exposure < np.inf)))
    if wrong.size:
        value = exposure[wrong[0]]
        cause = "the exposure is missing." if np.isnan(value) else f"an exposure of {value:g} is impossible."
        raise InputError(cause, "Give each row an exposure of zero or more.", batch.place(wrong[0], name))
    return np.log(exposure, out=np.full(len(exposure), -np.inf), where=exposure > 0)


def _offset(batch: Batch, name: str) -> Vector:
    offset = np.asarray(batch.columns[name], np.float64)
    wrong = np.flatnonzero(~np.isfinite(offset))
    if wrong.size:
        cause = "the offset is missing or infinite."
        raise InputError(cause, "Give each row its score.", batch.place(wrong[0], name))
    return offset
