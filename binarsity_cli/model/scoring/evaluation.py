"""How well a model predicts the target of a table."""

import math
from dataclasses import dataclass, replace

import numpy as np

from binarsity_cli.base.arrays import Matrix, Vector
from binarsity_cli.base.errors import listed
from binarsity_cli.base.notices import Notify, Progress, ignore
from binarsity_cli.model.families.estimate import Measures, values_of
from binarsity_cli.model.families.measures import Scored
from binarsity_cli.model.families.multinomial import Multinomial
from binarsity_cli.model.fitted.baseline import Baseline, check_horizon
from binarsity_cli.model.fitted.cases import Case
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.scoring.comparison import Comparison, Difference, Incumbent, oriented
from binarsity_cli.model.scoring.cutoffs import Cutoff, cutoffs
from binarsity_cli.model.scoring.intervals import Interval, intervals
from binarsity_cli.model.scoring.labelled import Asked, Labelled, read_labelled
from binarsity_cli.model.scoring.points import Scale
from binarsity_cli.model.scoring.report_bins import ReportBins, bins_to_report
from binarsity_cli.model.scoring.sizes import FEWEST_CASES
from binarsity_cli.model.scoring.survival import by_risk, median_time, survival_curve, survival_to
from binarsity_cli.model.scoring.tallies import Ledger, Tally
from binarsity_cli.model.scoring.tenths import DoubleLift, double_lift, n_slices, tenths
from binarsity_cli.tables.table import Table

_CURVE_POINTS = 200
_RISK_GROUPS = 4


@dataclass(frozen=True)
class Bin:
    text: str
    case: Case | None
    """None for the pool of levels that few rows hold."""
    tally: Tally


@dataclass(frozen=True)
class Performance:
    tally: Tally
    measures: Measures
    intervals: dict[str, Interval | None]
    comparison: Comparison | None


@dataclass(frozen=True)
class Evaluation:
    overall: Performance
    left_out: tuple[int, int, int]
    """Rows without a target, with weight zero and with exposure zero."""
    baseline: Measures
    """The same measures for the constant that fits these rows best."""
    tenths: list[Tally]
    """From the lowest predictions up."""
    rate_tenths: list[Tally]
    """Of the exposure, from the lowest predicted rates up; the same if there is no exposure."""
    columns: list[tuple[ReportBins, list[Bin]]]
    """With only the lines that hold a row."""
    by: str | None
    segments: dict[str, Performance]
    incumbent: Incumbent | None
    curves: list[Matrix]
    """If asked for: the model's ranking curve, then the incumbent's. For survival, Kaplan and Meier's."""
    horizon: float | None
    """For survival, the time at which `tenths` compare it."""
    confusion: Matrix | None
    is_weighted: bool
    grouped_by: list[str]
    """The columns whose groups the intervals heed."""
    scale: Scale | None
    cutoffs: list[Cutoff]
    double_lift: DoubleLift | None

    @property
    def against(self) -> str | None:
        return self.incumbent.column if self.incumbent else None

    def lift(self, tally: Tally) -> float | None:
        """The observed rate as a multiple of the whole table's."""
        whole = self.overall.tally
        return (
            tally.observed_rate / whole.observed_rate
            if whole.observed > 0 and not math.isnan(tally.observed)
            else None
        )


def evaluate_model(
    model: StepModel,
    table: Table,
    asked: Asked,
    note: Notify = ignore,
    warn: Notify = ignore,
    progress: Progress = ignore,
) -> Evaluation:
    check_horizon(model.baseline, asked.horizon)
    report_bins = bins_to_report(model)
    labelled = read_labelled(model, table, report_bins, asked, note, warn, progress)
    progress("Measuring", 1.0)
    rows, horizon = labelled.rows, asked.horizon
    incumbent = None if asked.against is None else oriented(rows, asked.against, model.target.positive, note)
    constant = rows.best_constant()
    overall = _performance(rows, constant, incumbent)
    undefined = [name for name, value in overall.measures.items() if value is None]
    if undefined:
        cause = "no row is known to outlast an event" if model.baseline else "the target does not vary"
        warn(f"{cause}, which leaves {listed(undefined)} undefined.")
    if model.baseline:
        horizon = median_time(rows) if horizon is None else horizon
        if message := model.baseline.doubt_about(horizon, model.target.time):
            warn(message)
        calibration = [
            _at_horizon(part, model.baseline, horizon) for part in by_risk(rows, n_slices(rows, 10))
        ]
    else:
        calibration = tenths(rows, by_rate=False)
    return Evaluation(
        overall=overall,
        left_out=labelled.left_out,
        baseline=values_of(rows.family.estimates(constant, constant)),
        tenths=calibration,
        rate_tenths=tenths(rows, by_rate=True) if model.exposure else calibration,
        columns=[
            (column, _bins(column, ledger))
            for column, ledger in zip(report_bins, labelled.by_line, strict=True)
        ],
        by=None if labelled.segments is None else labelled.segments.spec.name,
        segments=_segments(rows, labelled, incumbent),
        incumbent=incumbent,
        curves=_curves(rows) if asked.with_curves else [],
        horizon=horizon,
        confusion=model.family.confusion(rows) if isinstance(model.family, Multinomial) else None,
        is_weighted="weight" in rows.others,
        grouped_by=[spec.name for spec in labelled.groups.specs] if labelled.groups else [],
        scale=asked.card.scale if asked.card else None,
        cutoffs=cutoffs(rows) if asked.card else [],
        double_lift=double_lift(rows) if incumbent else None,
    )


def _bins(column: ReportBins, ledger: Ledger) -> list[Bin]:
    """Those that hold a row. Levels that few hold are pooled, since to name one could identify its rows."""
    bins, pooled = [], []
    for line in np.flatnonzero(ledger.cases).tolist():
        case = column.cases[line]
        if ledger.cases[line] < FEWEST_CASES and case.conditions[0].levels:
            pooled.append(line)
        else:
            bins.append(Bin(column.texts[line], case, ledger.tally([line]).discreet()))
    if pooled:
        bins.append(
            Bin(f"{column.term.name} is a level with few rows", None, ledger.tally(pooled).discreet())
        )
    return bins


def _performance(rows: Scored, constant: Scored, incumbent: Incumbent | None) -> Performance:
    """A difference has its own influence, so its interval heeds that both models meet the same rows."""
    ours = rows.family.estimates(rows, constant)
    theirs = incumbent.estimates(rows, constant) if incumbent else {}
    defined = {name: estimate for name, estimate in ours.items() if estimate}
    gaps = {name: defined[name].minus(rival) for name, rival in theirs.items() if rival and name in defined}
    limits = intervals(rows, [*defined.values(), *gaps.values()])
    our_limits = dict.fromkeys(ours) | dict(zip(defined, limits, strict=False))
    differences = {
        name: Difference(gap.value, interval)
        for (name, gap), interval in zip(gaps.items(), limits[len(defined) :], strict=True)
    }
    comparison = Comparison(values_of(theirs), differences) if incumbent else None
    return Performance(Ledger.of(rows).tally([0]), values_of(ours), our_limits, comparison)


def _segments(rows: Scored, labelled: Labelled, incumbent: Incumbent | None) -> dict[str, Performance]:
    if labelled.segments is None:
        return {}
    segments, performances = labelled.segments.in_order(labelled.cases_by_segment), {}
    for label, numbers in segments:
        inside = (
            labelled.segment_of_row == numbers[0]
            if len(numbers) == 1
            else np.isin(labelled.segment_of_row, numbers)
        )
        segment = rows.only(np.flatnonzero(inside).astype(np.uint32))
        performance = _performance(segment, segment.best_constant(), incumbent)
        if performance.tally.rows < FEWEST_CASES:  # The measures, too, would give its targets away.
            names = performance.measures
            performance = Performance(
                performance.tally.withheld(), dict.fromkeys(names), dict.fromkeys(names), None
            )
        performances[label] = performance
    return performances


def _at_horizon(rows: Scored, baseline: Baseline, horizon: float) -> Tally:
    def survival(part: Scored) -> Vector:
        return np.exp(-baseline.hazard(horizon, part.others.get("stratum", 0 * part.score)) * part.prediction)

    observed = survival_to(rows, horizon)
    interval = None if math.isnan(observed.value) else intervals(rows, [observed])[0]
    return Tally(
        rows.n_cases, rows.total_weight, 1.0, observed.value, rows.average(survival), interval
    ).discreet()


def _curves(rows: Scored) -> list[Matrix]:
    if rows.family.has_time:
        groups = by_risk(rows, n_slices(rows, _RISK_GROUPS))
        return [survival_curve(group) for group in groups if group.n_cases >= FEWEST_CASES]
    rivals = [replace(rows, score=rows.others["incumbent"])] if "incumbent" in rows.others else []
    return [curve for curve in map(_curve, [rows, *rivals]) if curve is not None]


def _curve(rows: Scored) -> Matrix | None:
    """The shares of the family's two ranked totals, from the highest scores down."""
    if not rows.family.link.ratio or not (totals := rows.totals(rows.family.ranked)).all():
        return None
    marks = np.linspace(0, 1, _CURVE_POINTS) ** 2 * totals[0]
    curve = rows.running_at(lambda part: part.score, rows.family.ranked, marks[1:]) / totals[:, None]
    return np.column_stack([[0, 0], curve])
