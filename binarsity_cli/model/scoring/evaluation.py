"""How well a model predicts the target of a table."""

import math
from dataclasses import dataclass, replace

import numpy as np

from binarsity_cli.base.arrays import Matrix, Vector
from binarsity_cli.base.errors import listed
from binarsity_cli.base.notices import Notify, Progress, ignore
from binarsity_cli.model.families.measures import Measures, Scored
from binarsity_cli.model.families.multinomial import Multinomial
from binarsity_cli.model.fitted.baseline import Baseline, check_horizon
from binarsity_cli.model.fitted.cases import Case
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.scoring.comparison import Comparison, compare
from binarsity_cli.model.scoring.labelled import Labelled, read_labelled, scoring_roles, tallied
from binarsity_cli.model.scoring.report_bins import ReportBins, bins_to_report
from binarsity_cli.model.scoring.sizes import FEWEST_CASES, count_column
from binarsity_cli.model.scoring.survival import by_risk, kaplan_meier, median_time, survival_curve
from binarsity_cli.tables.columns import ColumnSpec
from binarsity_cli.tables.table import Table

_CURVE_POINTS = 200
_RISK_GROUPS = 4


@dataclass(frozen=True)
class Tally:
    """Some cases. The last three are weighted means, and `observed` is NaN where it is withheld."""

    rows: int
    weight: float
    exposure: float
    observed: float
    predicted: float

    @classmethod
    def of(cls, sums: Vector) -> "Tally":
        rows, weight, *totals = sums.tolist()
        return cls(round(rows), weight, *(total / weight for total in totals))

    def discreet(self) -> "Tally":
        """Without the observed target, if it is that of a handful of cases."""
        return self if self.rows >= FEWEST_CASES else replace(self, observed=math.nan)

    @property
    def observed_rate(self) -> float:
        return self.observed / self.exposure

    @property
    def predicted_rate(self) -> float:
        return self.predicted / self.exposure

    @property
    def ratio(self) -> float | None:
        """Actual over expected."""
        return self.observed / self.predicted if self.predicted and not math.isnan(self.observed) else None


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
    against: str | None
    curves: list[Matrix]
    """If asked for: the model's ranking curve, then the incumbent's. For survival, Kaplan and Meier's."""
    horizon: float | None
    """For survival, the time at which `tenths` compare it."""
    confusion: Matrix | None
    is_weighted: bool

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
    warn: Notify = ignore,
    progress: Progress = ignore,
    by: str | None = None,
    against: str | None = None,
    with_curves: bool = False,
    horizon: float | None = None,
    note: Notify = ignore,
    count: ColumnSpec | None = None,
) -> Evaluation:
    """`count` stands in for the model's count column."""
    check_horizon(model.baseline, horizon)
    report_bins = bins_to_report(model)
    if count is None and model.count:
        table.batches(
            list(dict.fromkeys([*model.specs, *scoring_roles(model).specs]))
        )  # Which finds the header.
        count = count_column(model.count, table, note)
    labelled = read_labelled(model, table, report_bins, count, by, against, warn, progress)
    progress("Measuring", 1.0)
    rows, incumbent = labelled.rows, labelled.rows.others.get("incumbent")
    overall = _performance(rows)
    if undefined := [name for name, value in overall.measures.items() if value is None]:
        cause = "no row is known to outlast an event" if model.baseline else "the target does not vary"
        warn(f"{cause}, which leaves {listed(undefined)} undefined.")
    columns = [
        (column, _bins(column, sums)) for column, sums in zip(report_bins, labelled.by_line, strict=True)
    ]
    if model.baseline:
        horizon = median_time(rows) if horizon is None else horizon
        if message := model.baseline.doubt_about(horizon, model.target.time):
            warn(message)
        tenths = [_at_horizon(part, model.baseline, horizon) for part in by_risk(rows, _n_groups(rows, 10))]
        groups = by_risk(rows, _n_groups(rows, _RISK_GROUPS)) if with_curves else []
        curves = [survival_curve(group) for group in groups if group.n_cases >= FEWEST_CASES]
    else:
        ranked = [rows, *([] if incumbent is None else [replace(rows, score=incumbent)])] * with_curves
        tenths, curves = (
            _tenths(rows, False),
            [curve for part in ranked if (curve := _curve(part)) is not None],
        )
    return Evaluation(
        overall,
        labelled.left_out,
        _baseline(rows),
        tenths,
        _tenths(rows, True) if model.exposure else tenths,
        columns,
        None if labelled.segments is None else labelled.segments.spec.name,
        _segments(rows, labelled),
        against,
        curves,
        horizon,
        model.family.confusion(rows) if isinstance(model.family, Multinomial) else None,
        "weight" in rows.others,
    )


def _bins(column: ReportBins, sums: Matrix) -> list[Bin]:
    """Those that hold a row. Levels that few hold are pooled, since to name one could identify its rows."""
    bins, pooled = [], np.zeros(len(sums))
    for text, case, line in zip(column.texts, column.cases, sums.T, strict=True):
        if line[0] < FEWEST_CASES and case.conditions[0].levels:
            pooled += line
        elif line[0]:
            bins.append(Bin(text, case, Tally.of(line).discreet()))
    if pooled[0]:
        bins.append(Bin(f"{column.term.name} is a level with few rows", None, Tally.of(pooled).discreet()))
    return bins


def _n_groups(rows: Scored, wanted: int) -> int:
    return max(min(wanted, rows.n_cases // FEWEST_CASES), 1)


def _performance(rows: Scored, siblings: int = 1) -> Performance:
    tally = Tally.of(np.append(rows.n_cases, rows.totals(tallied)))
    if "incumbent" in rows.others:
        measures, comparison = compare(rows, siblings)
        return Performance(tally, measures, comparison)
    return Performance(tally, rows.family.measures(rows, rows.best_constant()), None)


def _baseline(rows: Scored) -> Measures:
    constant = rows.best_constant()
    return rows.family.measures(constant, constant)


def _segments(rows: Scored, labelled: Labelled) -> dict[str, Performance]:
    if labelled.segments is None:
        return {}
    segments, performances = labelled.segments.in_order(labelled.cases_by_segment), {}
    for label, numbers in segments:
        inside = (
            labelled.segment_of_row == numbers[0]
            if len(numbers) == 1
            else np.isin(labelled.segment_of_row, numbers)
        )
        performance = _performance(rows.only(np.flatnonzero(inside).astype(np.uint32)), len(segments))
        if performance.tally.rows < FEWEST_CASES:  # The measures, too, would give its targets away.
            performance = Performance(performance.tally.discreet(), dict.fromkeys(performance.measures), None)
        performances[label] = performance
    return performances


def _tenths(rows: Scored, by_rate: bool) -> list[Tally]:
    """Of equal weight or exposure. Tied rows are shared out evenly, so their order does not matter."""

    def columns(part: Scored) -> list[Vector]:
        return [(sums := tallied(part))[by_rate], part.column("count") / part.weight, *sums]

    marks = np.linspace(0, rows.totals(tallied)[int(by_rate)], _n_groups(rows, 10) + 1)
    marks = marks if by_rate or "weight" in rows.others else marks.round()
    running = rows.running_at(
        lambda part: part.score if by_rate else part.family.compared(part)[1], columns, marks
    )[1:]
    cases, running[0] = np.diff(running[0])[::-1], running[0].round()
    tallies = [Tally.of(sums) for sums in np.diff(running).T[::-1]]
    # Rounding the ends can make five rows of fewer.
    return [
        tally.discreet() if size > FEWEST_CASES - 1e-6 else replace(tally, observed=math.nan)
        for tally, size in zip(tallies, cases, strict=True)
    ]


def _at_horizon(rows: Scored, baseline: Baseline, horizon: float) -> Tally:
    def survival(part: Scored) -> Vector:
        return np.exp(-baseline.hazard(horizon, part.others.get("stratum", 0 * part.score)) * part.prediction)

    observed = float(kaplan_meier(rows, np.array([horizon]))[0])
    return Tally(rows.n_cases, rows.total_weight, 1.0, observed, rows.average(survival)).discreet()


def _curve(rows: Scored) -> Matrix | None:
    """The shares of the family's two ranked totals, from the highest scores down."""
    if not rows.family.link.ratio or not (totals := rows.totals(rows.family.ranked)).all():
        return None
    marks = np.linspace(0, 1, _CURVE_POINTS) ** 2 * totals[0]
    curve = rows.running_at(lambda part: part.score, rows.family.ranked, marks[1:]) / totals[:, None]
    return np.column_stack([[0, 0], curve])
