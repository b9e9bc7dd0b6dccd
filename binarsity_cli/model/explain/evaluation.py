"""The result of `evaluate`, as tables and as a document."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from binarsity_cli.base.errors import listed
from binarsity_cli.model.explain.cutoffs import CutoffReport
from binarsity_cli.model.explain.report_charts import bin_names
from binarsity_cli.model.explain.wording import Table, decimals, model_title, rounded, row_count, shortened
from binarsity_cli.model.fitted.cases import Case
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.fitted.term import Term
from binarsity_cli.model.scoring.comparison import Difference
from binarsity_cli.model.scoring.evaluation import Bin, Evaluation, Performance
from binarsity_cli.model.scoring.intervals import Interval
from binarsity_cli.model.scoring.report_bins import ReportBins
from binarsity_cli.model.scoring.sizes import FEWEST_CASES, training_cases
from binarsity_cli.model.scoring.tallies import Tally
from binarsity_cli.output.terminal import text_table

_NAMES = {"auc": "AUC", "gini": "Gini", "normalized_gini": "normalised Gini", "brier": "Brier score"}
_NAMES |= {name: name.upper() for name in ("ks", "rmse", "mae", "r2")}
_LEFT_OUT = ("rows_without_target", "rows_with_zero_weight", "rows_with_zero_exposure")
_MOST_COLUMNS = 30
_INTERVAL = "95% interval"


@dataclass(frozen=True)
class Report:
    template = "evaluation.html"
    model: StepModel
    result: Evaluation

    def document(self) -> dict[str, object]:
        result = self.result
        head = {"family": self.model.family.name, "target": self.model.target.name}
        body = self._performance(result.overall) | dict(zip(_LEFT_OUT, result.left_out, strict=True))
        lifts = [self._tally(tally) | {"lift": result.lift(tally)} for tally in result.rate_tenths]
        columns = [
            {
                "column": report_bins.term.name,
                "bins": [{"bin": line.text} | self._tally(line.tally) for line in bins],
            }
            for report_bins, bins in result.columns
        ]
        body |= {
            "baseline": result.baseline,
            "calibration": list(map(self._tally, result.tenths)),
            **({"lift": lifts} if self.has_lift else {}),
            **({} if result.horizon is None else {"horizon": result.horizon}),
            "columns": columns,
        }
        if result.confusion is not None:
            body["confusion"] = {"labels": self.model.target.labels, "rows": result.confusion.tolist()}
        if result.grouped_by:
            body["grouped_by"] = result.grouped_by
        if self.cutoffs:
            body |= self.cutoffs.document()
        if result.double_lift:
            lines = zip(result.double_lift.tenths, result.double_lift.incumbent, strict=True)
            body["double_lift"] = [
                self._tally(ours) | {"incumbent": theirs.predicted} for ours, theirs in lines
            ]
        groups = [{"value": label} | self._performance(segment) for label, segment in result.segments.items()]
        return head | body | ({"by": result.by, "groups": groups} if result.by else {})

    def _performance(self, performance: Performance) -> dict[str, object]:
        tally, comparison = performance.tally, performance.comparison
        body: dict[str, object] = {
            "rows": tally.rows,
            "mean_target": _known(tally.observed),
            "mean_prediction": tally.predicted,
        }
        body |= {"measures": performance.measures, "intervals": performance.intervals}
        if comparison and self.result.incumbent:
            body["against"] = asdict(self.result.incumbent) | asdict(comparison)
        return body

    def _tally(self, tally: Tally) -> dict[str, object]:
        absent = {"weight": not self.result.is_weighted, "exposure": not self.model.exposure}
        figures = vars(tally) | {"observed": _known(tally.observed)}
        return {name: value for name, value in figures.items() if not absent.get(name)}

    @property
    def cutoffs(self) -> CutoffReport | None:
        result = self.result
        return CutoffReport(result.cutoffs, result.scale, result.against) if result.scale else None

    @property
    def independent_units(self) -> str:
        """What the intervals take to be independent."""
        names = self.result.grouped_by
        return f"the groups of {listed(names, 4)}" if names else "the cases"

    @property
    def has_ratios(self) -> bool:
        return self.model.family.link.ratio is not None

    @property
    def has_lift(self) -> bool:
        return self.has_ratios and self.result.horizon is None

    def facts(self) -> dict[str, str]:
        tally = self.result.overall.tally
        name = "events" if self.model.baseline else "right" if self.model.target.labels else "mean"
        scale = tally.weight if self.model.baseline else 1
        facts = {
            "model": model_title(self.model),
            "rows": row_count(tally.rows, *self.result.left_out),
            name: f"{shown(scale * tally.observed)} observed, {shown(scale * tally.predicted)} predicted",
        }
        if self.result.grouped_by:
            facts["groups"] = f"by {listed(self.result.grouped_by, 4)}, for the intervals"
        return facts

    def measures(self) -> Table:
        result = self.result
        header = ["measure", "model", _INTERVAL, "best constant" + " on the offset" * bool(self.model.offset)]
        cells = []
        for name, value in result.overall.measures.items():
            ours, baseline = (text or "undefined" for text in _aligned([value, result.baseline[name]], 5))
            cells.append([measure_name(name), ours, interval_text(result.overall.intervals[name]), baseline])
        return header, cells

    def comparison(self) -> Table:
        overall = self.result.overall
        if overall.comparison is None:
            return [], []
        theirs = overall.comparison.measures
        cells = [
            [
                measure_name(name),
                *_aligned([overall.measures[name], theirs[name]], 5),
                *_difference(difference),
            ]
            for name, difference in overall.comparison.differences.items()
        ]
        return ["measure", "model", shortened(str(self.result.against), 30), "difference", _INTERVAL], cells

    def double_lift(self) -> Table:
        lift = self.result.double_lift
        if lift is None:
            return [], []
        name, names = shortened(str(self.result.against), 30), self._figure_names()
        rates = _aligned([tally.predicted_rate for tally in lift.incumbent], like=_rates(lift.tenths))
        lines = zip(self._figures(lift.tenths), rates, self._gaps(lift.incumbent), strict=True)
        cells = [[str(rank), *ours, rate, gap] for rank, (ours, rate, gap) in enumerate(lines, 1)]
        key = f"model {'/' if lift.by_ratio else '-'} {name}"
        return [f"tenth of {key}", *names, name, f"its {names[-1]}"], cells

    def tenths(self) -> Table:
        if (horizon := self.result.horizon) is not None:
            figures = self._figures(self.result.tenths)
            lines = [[str(rank), *line[:-1]] for rank, line in enumerate(figures, 1)]
            return [
                "tenth of risk",
                "rows",
                f"survival to {horizon:g}: observed",
                _INTERVAL,
                "predicted",
            ], lines
        tallies = self.result.rate_tenths
        cells = [
            [str(rank), *line, *[_ratio(self.result.lift(tally))] * self.has_ratios]
            for rank, (tally, line) in enumerate(zip(tallies, self._figures(tallies), strict=True), 1)
        ]
        return ["tenth", *self._figure_names(), *["lift"] * self.has_ratios], cells

    def confusion(self) -> Table:
        labels, counts = self.model.target.labels, self.result.confusion
        if counts is None:
            return [], []
        recall, precision = (
            [
                f"{right / whole:.1%}" if whole else ""
                for right, whole in zip(counts.diagonal(), counts.sum(axis), strict=True)
            ]
            for axis in (1, 0)
        )
        cells = [
            [label, *map(rounded, by_prediction), right]
            for label, by_prediction, right in zip(labels, counts, recall, strict=True)
        ]
        return ["label \\ predicted", *labels, "recall"], [*cells, ["precision", *precision, ""]]

    def segments(self) -> Table:
        names, against = list(self.model.family.headline), self.result.overall.comparison is not None
        names = names[:1] if against else names  # The difference takes the room of the others.
        chief, *others = map(measure_name, names)
        header = [str(self.result.by), *self._figure_names(), chief, _INTERVAL, *others]
        segments = self.result.segments
        figures = self._figures([performance.tally for performance in segments.values()])
        cells = [[label, *line] for label, line in zip(segments, figures, strict=True)]
        for name in names:
            texts = _aligned([performance.measures[name] for performance in segments.values()])
            for line, performance, text in zip(cells, segments.values(), texts, strict=True):
                line.append("" if math.isnan(performance.tally.observed) else text or "undefined")
                line += [interval_text(performance.intervals[name], 3)] if name == names[0] else []
        for line, performance in zip(cells, segments.values(), strict=True):
            difference = performance.comparison.differences.get(names[0]) if performance.comparison else None
            line += _difference(difference) * against
        return header + [f"{measure_name(names[0])} difference", _INTERVAL] * against, cells

    def by_segment(self, name: str) -> dict[str, list[float | None]]:
        """One measure, for the model and any incumbent."""
        segments = self.result.segments.values()
        theirs = [segment.comparison.measures[name] if segment.comparison else None for segment in segments]
        ours = [segment.measures[name] for segment in segments]
        return {"model": ours} | ({"incumbent": theirs} if self.result.against else {})

    def intervals_by_segment(self, name: str) -> list[Interval | None]:
        return [segment.intervals[name] for segment in self.result.segments.values()]

    @property
    def risk_groups(self) -> list[str]:
        count = len(self.result.curves)
        return (
            ["lowest risk", *["second", "third"][: count - 2], "highest risk"] if count > 1 else ["all rows"]
        )

    @property
    def curve_axes(self) -> tuple[str, str]:
        if self.model.family.has_labels:
            return "false positive rate", "true positive rate"
        return (
            f"share of the {'exposure' if self.model.exposure else 'rows'}, highest rates first",
            "share of the target",
        )

    @staticmethod
    def bin_names(report_bins: ReportBins, bins: list[Bin]) -> list[str]:
        return [
            bin_names([line.case], report_bins.private_levels)[0] if line.case else "(few rows)"
            for line in bins
        ]

    @staticmethod
    def n_intervals(bins: list[Bin]) -> int:
        return sum(line.case.conditions[0].kind == "interval" for line in bins if line.case)

    def bins(self, bins: list[Bin]) -> Table:
        effect_names = [f"effect {label}" for label in self.model.target.labels] or ["effect"]

        def effects(case: Case | None) -> list[str]:
            if case is None:
                return [""] * len(effect_names)
            return [f"{effect:+z.4g}" for effect in case.by_class or [case.middle_effect] * len(effect_names)]

        figures = zip(bins, self._figures([line.tally for line in bins]), strict=True)
        cells = [[line.text, *texts, *effects(line.case)] for line, texts in figures]
        header = ["bin", *self._figure_names(), *effect_names]
        # The chart draws the intervals, and with them the table would not fit beside it.
        place = header.index(_INTERVAL)
        header, *cells = (line[:place] + line[place + 1 :] for line in (header, *cells))
        return header, cells

    def rules(self, term: Term) -> list[Case]:
        """Without those that would name a level of one case, or give the training target of a handful."""
        private = {
            report_bins.term.name: report_bins.private_levels for report_bins, _ in self.result.columns
        }

        def is_private(rule: Case) -> bool:
            named = (private.get(part.column.name, frozenset()) & {*part.levels} for part in rule.conditions)
            return round(rule.share * training_cases(self.model)) < FEWEST_CASES or any(named)

        return [rule for rule in term.cases() if not is_private(rule)]

    def clearest_gaps(self) -> Table:
        def gap(line: Bin) -> float:
            tally, power = line.tally, self.model.family.power or self.has_ratios
            if math.isnan(tally.observed):
                return -1.0
            variance = max(tally.observed, tally.predicted, 1e-300) ** power
            return (tally.observed - tally.predicted) ** 2 * tally.weight / variance

        worst = sorted((max(bins, key=gap) for _, bins in self.result.columns), key=gap, reverse=True)
        worst = worst[:_MOST_COLUMNS]
        figures = zip(worst, self._figures([line.tally for line in worst]), strict=True)
        cells = [[shortened(line.text, 60), *texts] for line, texts in figures]
        return ["each column's bin with the clearest gap", *self._figure_names()], cells

    def _figure_names(self) -> list[str]:
        if self.model.target.labels:
            return ["rows", "right", _INTERVAL, "expected right", "A-E"]
        rate = " rate" * bool(self.model.exposure)
        return ["rows", f"observed{rate}", _INTERVAL, f"predicted{rate}", "A/E" if self.has_ratios else "A-E"]

    def _figures(self, tallies: Sequence[Tally]) -> list[list[str]]:
        """A line for each. Observed and predicted get the same decimals in all lines."""
        rates = _rates(tallies)
        texts = _aligned(rates)
        observed, predicted = texts[: len(tallies)], texts[len(tallies) :]
        largest = [max(abs(rate or 0) for rate in rates)] if rates else []
        limits = [" to ".join(_aligned(tally.rate_interval or (), like=largest)) for tally in tallies]
        rows = [f"{tally.rows:,}" for tally in tallies]
        return list(map(list, zip(rows, observed, limits, predicted, self._gaps(tallies), strict=True)))

    def _gaps(self, tallies: Sequence[Tally]) -> list[str]:
        if self.has_ratios:
            return [_ratio(tally.ratio) for tally in tallies]
        return _aligned([_known(tally.observed - tally.predicted) for tally in tallies], 3)

    def text(self) -> str:
        decisions = [self.cutoffs.table(), self.cutoffs.swaps()] if self.cutoffs else []
        tables = [self.measures(), self.comparison(), self.confusion(), self.tenths(), *decisions]
        tables += [self.double_lift(), self.clearest_gaps(), self.segments()]
        paragraphs = [
            text_table(header, cells, "<" + ">" * (len(header) - 1)) for header, cells in tables if cells
        ]
        return (
            "\n\n".join(["\n".join(f"{name:<6} {fact}" for name, fact in self.facts().items()), *paragraphs])
            + "\n"
        )


def measure_name(key: str) -> str:
    return _NAMES.get(key, key.replace("_", " "))


def shown(value: float | None, digits: int = 5) -> str:
    return "undefined" if value is None else rounded(value, digits)


def _aligned(values: Sequence[float | None], digits: int = 4, like: Sequence[float | None] = ()) -> list[str]:
    """With the decimals that give so many digits to the largest of them, or of `like`. None is empty."""
    finite = [abs(value) for value in like or values if value and math.isfinite(value)]
    is_moderate = 1e-6 < max(finite, default=1.0) < 1e15
    spec = f"z,.{decimals(finite, digits)}f" if is_moderate else f".{digits - 1}e"
    return ["" if value is None else format(value, spec) for value in values]


def _known(value: float) -> float | None:
    return None if math.isnan(value) else value


def _rates(tallies: Sequence[Tally]) -> list[float | None]:
    """The observed ones, then the predicted ones."""
    return [*(_known(tally.observed_rate) for tally in tallies), *(tally.predicted_rate for tally in tallies)]


def interval_text(interval: Interval | None, digits: int = 4) -> str:
    """Both ends get the same decimals: so many digits, or enough to tell them apart."""
    return " to ".join(_aligned(interval, _digits(interval, digits))) if interval else ""


def _digits(interval: Interval, fewest: int) -> int:
    width, size = interval[1] - interval[0], max(map(abs, interval))
    return min(max(fewest, math.ceil(math.log10(size / width)) + 1), 9) if width > 0 else fewest


def _ratio(value: float | None) -> str:
    return "" if value is None else f"{value:,.2f}" if value < 1e6 else f"{value:.1e}"


def _difference(difference: Difference | None) -> list[str]:
    if difference is None:
        return ["", ""]
    interval = difference.interval
    (value,) = _aligned([difference.value], _digits(interval, 3) if interval else 3, like=interval or ())
    return [value, interval_text(interval, 3)]
