"""How far a table's rows have moved from the training rows, for each column and for the score.

The PSI itself is the customary one. What is judged is its excess: the part that is explained neither by
chance, nor by the unseen levels that any new rows bring, nor by a segment's being a segment.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.base.errors import quoted
from binarsity_cli.base.notices import Notify, Progress
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.scoring.population import Census, Population, count_population
from binarsity_cli.model.scoring.report_bins import ReportBins, bins_to_report
from binarsity_cli.model.scoring.segments import Segments
from binarsity_cli.model.scoring.sizes import clustering, effective_training_cases, training_cases
from binarsity_cli.model.scoring.stability import beyond_chance, psi_parts, surprise
from binarsity_cli.tables.table import Table

MODERATE, LARGE = 0.1, 0.25
"""The customary thresholds."""
VERDICTS = ("small", "unclear", "inherent", "moderate", "large")
"""From the least cause for concern."""
_SELDOM = 0.01
"""The chance of a false alarm, shared among the table's lines; and again among those of all segments."""
_CLEAR_GAIN = 10.0
"""In a likelihood ratio statistic. Leaving out part of a sound table gains it at most once in 1,000."""


@dataclass(frozen=True)
class Shift:
    """Of one column, or of the score."""

    name: str
    bins: ReportBins | None
    """None for the score."""
    texts: list[str]
    expected: Vector
    actual: Vector
    """The share of the rows in each bin, in training and now."""
    parts: Vector
    """These three are empty for a segment."""
    psi: float
    excess: float
    """Zero unless the rows have clearly moved."""
    is_inherent: bool = False
    """Whether a segment differs clearly, but may have done so in training too."""

    @property
    def verdict(self) -> str:
        if self.excess > MODERATE:
            return "large" if self.excess > LARGE else "moderate"
        if self.excess or self.psi <= MODERATE:
            return "small"
        return "inherent" if self.is_inherent else "unclear"


@dataclass(frozen=True)
class Stability:
    rows: int
    score: Shift | None
    """None for a model that was saved without its training scores."""
    columns: list[Shift]

    @classmethod
    def of(cls, rows: int, shifts: list[Shift]) -> "Stability":
        score = next((shift for shift in shifts if shift.bins is None), None)
        return cls(rows, score, [shift for shift in shifts if shift is not score])

    @property
    def shifts(self) -> list[Shift]:
        return [*filter(None, [self.score]), *self.columns]

    @property
    def verdict(self) -> str:
        return max((shift.verdict for shift in self.shifts), key=VERDICTS.index, default=VERDICTS[0])


@dataclass(frozen=True)
class Drift:
    overall: Stability
    by: str | None
    segments: dict[str, Stability]

    def above(self, limit: float) -> list[tuple[str | None, Shift]]:
        """Those whose excess is, with the segment of each, the largest first."""
        everywhere = [(None, self.overall), *self.segments.items()]
        shifts = [
            (label, shift) for label, part in everywhere for shift in part.shifts if shift.excess > limit
        ]
        return sorted(shifts, key=lambda item: -item[1].excess)


def measure_drift(model: StepModel, table: Table, by: str | None, note: Notify, progress: Progress) -> Drift:
    report_bins = bins_to_report(model)
    census = count_population(model, table, report_bins, by, note, progress)
    gauges = [
        _column_gauge(model, column, position, census) for position, column in enumerate(report_bins, 1)
    ]
    if model.scores is None:
        note(
            "the model was saved without its training scores, so the score has no PSI. Fit it again for that."
        )
    else:
        gauges.insert(0, _score_gauge(model, census))
    shifts = [gauge.shift(census.whole, _SELDOM / len(gauges), with_bins=True) for gauge in gauges]
    overall = Stability.of(census.whole.cases, shifts)
    if census.segments is None:
        return Drift(overall, None, {})
    by_segment = _by_segment(model, census, census.segments, gauges, overall, note)
    return Drift(overall, census.segments.spec.name, by_segment)


def _by_segment(
    model: StepModel,
    census: Census,
    segments: Segments,
    gauges: list["_Gauge"],
    overall: Stability,
    note: Notify,
) -> dict[str, Stability]:
    """A period should resemble the training rows. A kind of case, such as a job, never did.

    The model has no training counts by kind, but the kinds must still add up to the training rows. So a
    kind's difference is drift only if the table is clearly nearer to them without it, and the mix of the
    kinds has not changed.
    """
    name, are_kinds = segments.spec.name, segments.are_kinds(model)
    splitting = [shift for shift in overall.columns if shift.name == name]
    has_new_mix = any(shift.excess for shift in splitting)
    gauges = [gauge for gauge in gauges if gauge.bins is None or gauge.name != name]
    if are_kinds:
        note(
            f"training had the column {quoted(name)}, so its segments may always have differed. "
            "One counts as drift only if it moves the whole table."
        )
    stabilities = {}
    for label, segment in census.by_segment.items():
        shifts = []
        for gauge in gauges:
            shift = gauge.shift(segment, _SELDOM / (len(gauges) * len(census.by_segment)))
            may_be_inherent = are_kinds or (splitting and gauge.bins is None)
            if shift.excess and may_be_inherent and (has_new_mix or not gauge.is_moved_by(segment)):
                shift = replace(shift, excess=0.0, is_inherent=True)
            shifts.append(shift)
        stabilities[label] = Stability.of(segment.cases, shifts)
    return stabilities


@dataclass(frozen=True)
class _Gauge:
    """Compares any rows with the training rows, in one column or in the score."""

    model: StepModel
    whole: Population
    name: str
    bins: ReportBins | None
    texts: list[str]
    place: int
    """Among a population's `weights`."""
    trained: Vector
    """The shares of the training rows."""
    fresh: Vector
    """Those that new rows from the same source should have. A table may hold any mix of both."""
    dispersion: Vector
    is_judged: bool = True

    def shift(self, rows: Population, level: float, with_bins: bool = False) -> Shift:
        actual = rows.shares(self.place)
        parts = psi_parts(self.trained * training_cases(self.model), actual * rows.cases)
        beyond = beyond_chance(self._expected(actual), actual * self._effective(rows), self.dispersion)
        excess = beyond.psi if self.is_judged and beyond.p_value < level else 0.0
        bins = (self.trained, actual, parts) if with_bins else (np.empty(0),) * 3
        return Shift(self.name, self.bins, self.texts, *bins, float(parts.sum()), excess)

    def is_moved_by(self, segment: Population) -> bool:
        """Whether leaving out the segment clearly undoes most of the whole table's distance from training."""
        if segment.cases == self.whole.cases:
            return True
        shares = self.whole.shares(self.place)
        expected, whole = self._expected(shares), shares * self._effective(self.whole)
        in_segment = segment.weights[self.place] / self.whole.weights[self.place].sum()
        rest = np.maximum(shares - in_segment, 0) * whole.sum()
        if not rest.any():
            return True
        distance, freedom = float(surprise(expected, whole)), int(np.count_nonzero(expected + whole)) - 1
        return bool(distance - surprise(expected, rest) > max(_CLEAR_GAIN, (distance - freedom) / 2))

    def _expected(self, actual: Vector) -> Vector:
        """Effective training counts, as near to the actual shares as the trained and the fresh ones allow."""
        nearest = actual.clip(np.minimum(self.trained, self.fresh), np.maximum(self.trained, self.fresh))
        shares = nearest / nearest.sum() if nearest.any() else self.trained
        return shares * effective_training_cases(self.model, self.whole.unevenness)

    def _effective(self, rows: Population) -> float:
        return rows.cases / max(rows.unevenness, clustering(self.model))


def _column_gauge(model: StepModel, bins: ReportBins, place: int, census: Census) -> _Gauge:
    trained, fresh, dispersion = bins.trained, bins.fresh, census.dispersion[place]
    if model.weight and model.count is None and (unweighted := bins.unweighted) is not None:
        mean_weight = np.divide(trained, unweighted, out=np.zeros(len(trained)), where=unweighted > 0)
        if census.is_weighted:
            typical = trained.sum() / effective_training_cases(model, census.whole.unevenness)
            dispersion = np.maximum(dispersion, mean_weight / typical)
        else:
            overall = np.full(len(trained), trained.sum() / unweighted.sum())
            trained, fresh = unweighted, fresh / np.where(mean_weight > 0, mean_weight, overall)
    total = trained.sum()
    return _Gauge(
        model,
        census.whole,
        bins.term.name,
        bins,
        bins.texts,
        place,
        trained / total,
        fresh / total,
        dispersion,
    )


def _score_gauge(model: StepModel, census: Census) -> _Gauge:
    assert model.scores is not None
    edges = [f"{cut:.4g}" for cut in model.family.mean(model.scores.cuts)]
    texts = [f"{low} to {high}" for low, high in pairwise(edges)]
    texts = [f"below {edges[0]}", *texts, f"from {edges[-1]}"] if edges else ["any"]
    texts = [f"{quoted(label)} is likeliest" for label in model.target.labels] or texts
    trained = model.scores.rows / model.scores.rows.sum()
    fresh = np.maximum(trained + census.moved_by_rare_levels, 0)
    is_judged = census.is_weighted or model.weight is None
    return _Gauge(
        model, census.whole, "score", None, texts, 0, trained, fresh, census.dispersion[0], is_judged
    )
