"""The page's charts: a column's effects above its rows, and the validation curve."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.explain.heat_map import heat_map
from binarsity_cli.model.explain.report_charts import MOST_SERIES, bin_names, lines_chart
from binarsity_cli.model.explain.svg import (
    LEFT,
    RIGHT,
    TOP,
    Element,
    Scale,
    area,
    box,
    chart,
    dot,
    horizontal_labels,
    label,
    line,
    multiplier_axis,
    slot_labels,
    vertical_axis,
)
from binarsity_cli.model.explain.wording import Z95, folds_used, shortened
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.fitted.cases import Case, Condition
from binarsity_cli.model.fitted.model import Validation
from binarsity_cli.model.fitted.ramps import RampsTerm
from binarsity_cli.model.fitted.stability import Band
from binarsity_cli.model.fitted.steps import Histogram, StepsTerm
from binarsity_cli.model.fitted.term import ColumnTerm, Term

_EFFECT_BOTTOM, _ROWS_TOP, _AXIS = 172, 184, 232
_SLOT = 54
_HISTOGRAM_CELLS = 40
_MOST_SLOTS = 30
_WIDEST_MARGIN = 3
_LONGEST_LABEL = 16


def _column_chart(
    term: ColumnTerm, counted: str, as_multipliers: bool = False, band: Band | None = None
) -> tuple[Element, str]:
    """The chart, and a caption if it needs one. `counted` is what the lower bars measure."""
    spec, bins = term.column.spec, term.column.bins
    shown = [case for case in term.cases() if case.has_bin]
    ordered = [case for case in shown if case.conditions[0].kind == "interval"]
    slots, captions = shown[len(ordered) :], []
    if spec.order and len(slots) > _MOST_SLOTS:
        slots = [case for case in term.cases(grouped=True) if case.has_bin]
    if len(slots) > _MOST_SLOTS:
        captions.append(f"The chart shows the {_MOST_SLOTS} commonest of {len(slots):,} separate values.")
        slots = sorted(slots, key=lambda case: -case.rows)[:_MOST_SLOTS]
    if spec.kind == "text" and spec.ordinal:
        slots.sort(key=lambda case: case.conditions[0].codes)
    elif not ordered:
        slots.sort(key=lambda case: (case.conditions[0].kind == "missing", -case.effect))
    points = [point for case in ordered + slots for point in (case, case.at_end)]
    ends = [end for point in points for end in (point.effect, *_interval(point))]
    n_fine = len(term.histogram.rows) if isinstance(term, StepsTerm) else 0
    in_band = [n_fine - len(ordered) + case.conditions[0].codes[0] for case in slots]
    if band:
        ends += [side[entry] for side in (band.low, band.high) for entry in (*range(n_fine), *in_band)]
    effect = Scale.around([0.0, *ends], _EFFECT_BOTTOM, TOP)
    axis = multiplier_axis(effect) if as_multipliers else vertical_axis(effect, "effect")
    elements = [*axis, label(counted, 11, (_ROWS_TOP + _AXIS) / 2, turn=-90)]
    start, bars = float(LEFT), []
    if isinstance(bins, Intervals) and isinstance(term, StepsTerm):
        start = RIGHT - min(_SLOT * len(slots), (RIGHT - LEFT) / 2)
        end = start - 10 * bool(slots)
        edges, by_rank = _edges(term, end)
        captions += ["The axis is spaced by quantile, as the values are skewed."] * by_rank
        bars = _histogram(term.histogram, edges)
        at_cuts = _places(bins.cuts, term.histogram.cuts, edges)
        spans = list(pairwise([float(LEFT), *at_cuts, end]))
        elements += _curve(ordered, spans, term.histogram.cuts, edges[1:-1], effect)
        if band:
            xs = np.repeat(edges, 2)[1:-1]
            low, high = np.repeat([band.low[:n_fine], band.high[:n_fine]], 2, axis=1)
            elements.append(area("interval", [*xs, *xs[::-1]], map(effect, [*low, *high[::-1]])))
        if isinstance(term, RampsTerm):
            captions.append("A dashed line is a jump; elsewhere the effect changes gradually.")
        changes = [abs(after.at_end.effect - before.effect) for before, after in pairwise(ordered)]
        largest_first = np.argsort(np.negative(changes), kind="stable")
        ticks = [(spec.show(bins.cuts[index]), at_cuts[index]) for index in largest_first]
        ticks += [(spec.show(cut), x) for cut, x in zip(term.histogram.cuts, edges[1:-1], strict=True)]
        if term.column.is_switch:
            ticks = list(zip(bin_names(ordered), np.mean(spans, axis=1).tolist(), strict=True))
        elements += horizontal_labels(ticks, _AXIS, end + 10)
    width = (RIGHT - start) / max(len(slots), 1)
    middles = [start + width * (index + 0.5) for index in range(len(slots))]
    spans = [(middle - min(0.4 * width, 45), middle + min(0.4 * width, 45)) for middle in middles]
    elements += _effects(slots, spans, effect)
    for entry, span in zip(in_band, spans, strict=True):
        elements += (
            [box("interval", span, (effect(band.low[entry]), effect(band.high[entry])))] if band else []
        )
    elements += [
        line("step", span, [effect(case.effect)] * 2) for case, span in zip(slots, spans, strict=True)
    ]
    bars += [(span, case.rows) for case, span in zip(slots, spans, strict=True)]
    rows = Scale(0, max(count for _, count in bars) or 1, _AXIS, _ROWS_TOP)
    elements += [box("rows", span, (_AXIS, rows(count))) for span, count in bars if count]
    elements += [label(f"{rows.high / term.rows.sum():.0%}", LEFT - 6, _ROWS_TOP + 8, "end")]
    elements.append(line("zero", (LEFT, RIGHT), (_AXIS, _AXIS)))
    names = [_name(case.conditions[0]) for case in slots]
    labels, room = slot_labels(names, middles, width, _AXIS)
    description = f"{'Multiplier' if as_multipliers else 'Effect'} and {counted} by {spec.name}"
    return chart(_AXIS + room, description, elements + labels), " ".join(captions)


CHARTS: dict[str, Callable[[Any, str, bool, Band | None], tuple[Element, str] | None]] = {
    "steps": _column_chart,
    "ramps": _column_chart,
    "levels": _column_chart,
    "rules": lambda term, counted, as_multipliers, _: heat_map(term, counted, as_multipliers),
}
"""By kind of term. A kind that has none shows only its table."""


def _edges(term: StepsTerm, end: float) -> tuple[Vector, bool]:
    """Where the original bins start and end, and whether that goes by their rank instead of their values."""
    cuts = term.histogram.cuts
    by_rank, positions = False, np.arange(len(cuts) + 2, dtype=np.float64)
    if len(cuts) > 1:
        unit = np.abs(cuts).max()
        low, width = cuts[0] / unit, cuts[-1] / unit - cuts[0] / unit
        shares = (cuts / unit - low) / width
        margins = np.full(2, 1 / min(len(cuts) - 1, 20))  # For the unbounded end bins.
        if isinstance(term, RampsTerm):
            # A ramp's end is drawn where it lies, or the line would seem to bend.
            to_knots = ((np.array(term.outer_knots) / unit - low) / width - [0, 1]) * [-1, 1]
            margins = np.where(term.is_sloped[[0, -1]] & (to_knots > 0), to_knots, margins)
        by_rank = bool(np.ptp(np.quantile(shares, [0.25, 0.75])) < 0.1 or margins.max() > _WIDEST_MARGIN)
        if not by_rank:
            positions = np.concatenate([[0], margins[0] + shares, [1 + margins.sum()]])
    return LEFT + positions / positions[-1] * (end - LEFT), by_rank


def _places(cuts: Vector, original: Vector, edges: Vector) -> list[float]:
    """Where the cuts lie among the `edges` of the original bins. A combined model has cuts between them."""
    first, last = original[[0, -1]] if len(original) else (np.inf, np.inf)
    below, above = cuts[cuts < first], cuts[cuts > last]
    places = np.concatenate(
        [
            np.linspace(edges[0], edges[1], len(below) + 2)[1:-1],
            edges[1:-1],
            np.linspace(edges[-2], edges[-1], len(above) + 2)[1:-1],
        ]
    )
    return np.interp(cuts, np.concatenate([below, original, above]), places).tolist() if len(cuts) else []


def _histogram(histogram: Histogram, edges: Vector) -> list[tuple[tuple[float, float], float]]:
    """A bar for each value of a count. Otherwise equal bars, with each bin's rows spread evenly over it."""
    cuts = histogram.cuts
    is_count = len(cuts) < 3 or (
        len(cuts) < 2 * _HISTOGRAM_CELLS and np.mean(cuts[1:] == cuts[:-1] + 1) > 0.5
    )
    cells = edges if is_count else np.linspace(edges[0], edges[-1], _HISTOGRAM_CELLS + 1)
    counts = np.diff(np.interp(cells, edges, np.cumsum(np.append(0, histogram.rows))))
    return [
        ((left + 0.5, right - 0.5), count)
        for (left, right), count in zip(pairwise(cells), counts, strict=True)
    ]


def _curve(
    intervals: list[Case], spans: Sequence[tuple[float, float]], cuts: Vector, at_cuts: Vector, effect: Scale
) -> Iterator[Element]:
    """`at_cuts` places the `cuts` before fusion. A ramp passes through them, as the axis may be uneven."""
    if not any(case.ramp for case in intervals):
        yield from _effects(intervals, spans, effect)
        yield line("step", np.ravel(spans), np.repeat([effect(case.effect) for case in intervals], 2))
        return
    for case, (left, right) in zip(intervals, spans, strict=True):
        xs, along = [left, right], [0.0, 1.0]
        if case.ramp:
            inside = (cuts > case.ramp.start) & (cuts < case.ramp.end)
            xs[1:1] = at_cuts[inside].tolist()
            along[1:1] = ((cuts[inside] - case.ramp.start) / (case.ramp.end - case.ramp.start)).tolist()
        rise = case.at_end.effect - case.effect
        at_zero = [-case.effect / rise] if case.effect * case.at_end.effect < 0 else []
        shares = np.union1d([*along, *at_zero], np.linspace(0, 1, 11) if _interval(case) else [])
        xs, heights = np.interp(shares, along, xs).tolist(), case.effect + rise * shares
        for style, side in (("up", np.maximum), ("down", np.minimum)):
            yield area(style, [left, *xs, right], map(effect, [0, *side(heights, 0), 0]), case.text)
        if _interval(case) and _interval(case.at_end):
            low, high = heights + Z95 * np.outer([-1, 1], case.errors_along(shares))
            yield area("interval", [*xs, *xs[::-1]], map(effect, [*low, *high[::-1]]))
        yield line("step", xs, map(effect, heights))
    for (before, after), (x, _) in zip(pairwise(intervals), spans[1:], strict=True):
        if before.at_end.effect != after.effect:
            yield line("jump", (x, x), (effect(before.at_end.effect), effect(after.effect)))


def _effects(shown: list[Case], spans: Sequence[tuple[float, float]], effect: Scale) -> Iterator[Element]:
    for case, span in zip(shown, spans, strict=True):
        yield box("up" if case.effect > 0 else "down", span, (effect(0), effect(case.effect)), case.text)
        if ends := _interval(case):
            yield box("interval", span, list(map(effect, ends)))


def _interval(case: Case) -> list[float]:
    error = case.errors[0] if case.errors else math.nan
    return [] if math.isnan(error) else [case.effect + side * Z95 * error for side in (-1, 1)]


def class_charts(term: Term, labels: Sequence[str]) -> list[tuple[Element, str]]:
    """A column's effect on each label's score, and each label's share of its bins' training rows."""
    if not isinstance(term, ColumnTerm):
        return []
    cases = [case for case in term.cases(grouped=True) if case.rows and case.has_bin]
    effects = np.mean([[case.by_class, case.at_end.by_class] for case in cases], axis=1).T
    shown = np.sort(np.argsort(-np.ptp(effects, axis=1), kind="stable")[:MOST_SERIES])
    totals = [term.totals_of(case.conditions[0].codes) for case in cases]
    counts = np.array([sums.observed[0] for sums in totals if sums])
    charts = [(cases, effects, "effect")]
    if (known := np.flatnonzero(~np.isnan(counts).any(axis=-1))).size and term.evidence:
        shares = counts[known].T / [cases[position].rows for position in known]
        charts.append(([cases[position] for position in known], shares, "share in training"))
    caption = f"The {MOST_SERIES} labels whose scores the column moves most." * (len(labels) > MOST_SERIES)
    drawn = (
        lines_chart(
            bin_names(bins),
            {labels[position]: values[position] for position in shown},
            title,
            joined=sum(case.conditions[0].kind == "interval" for case in bins),
        )
        for bins, values, title in charts
    )
    return [(element, f"{caption} {more}".strip()) for element, more in drawn]


def rates_chart(cases: Sequence[Case], title: str) -> tuple[Element, str] | None:
    """The training rows' observed and fitted rates, if the model holds them."""
    held = [(case, case.totals) for case in cases if case.totals and case.rows]
    if len(held) < 2:
        return None
    rates = {
        name: [getattr(totals, name) / (totals.exposure or case.rows) for case, totals in held]
        for name in ("observed", "fitted")
    }
    joined = sum(case.conditions[0].kind == "interval" for case, _ in held)
    return lines_chart(bin_names([case for case, _ in held]), rates, title, joined=joined)


def _name(condition: Condition) -> str:
    if condition.kind == "special":
        return condition.column.spec.show(condition.values[0])
    if len(condition.levels) > 1:
        return bin_names([Case((condition,))])[0]
    name = condition.levels[0] if condition.levels else "(missing)"
    return shortened(name, _LONGEST_LABEL)


def validation_chart(family: Family, validation: Validation) -> tuple[Element, str]:
    """From the simplest model on the left to the richest, with a band of one standard error."""
    name = family.named_loss(0.0)[0]
    half_widths = np.array([error or 0.0 for error in validation.errors])
    below, curve, above = (
        [family.named_loss(loss)[1] for loss in validation.losses + side * half_widths] for side in (-1, 0, 1)
    )
    measure = Scale.around([*below, *above], _AXIS, TOP)
    positions = np.sqrt(validation.binarsities).tolist()
    across = Scale.around(positions, LEFT, RIGHT)
    xs = list(map(across, positions))
    x, y = xs[validation.chosen], measure(curve[validation.chosen])
    rounds = [0, *(digit * 10**power for digit in (1, 5, 2, 3) for power in range(4))]
    ticks = [(f"{validation.binarsities[validation.chosen]:,.0f}", x)]
    ticks += [
        (f"{count:,}", across(math.sqrt(count))) for count in rounds if across.low < count**0.5 < across.high
    ]
    elements = [
        *vertical_axis(measure, f"held-out {name}"),
        line("band", [*xs, *xs[::-1]], map(measure, [*below, *above[::-1]])),
        line("step", xs, map(measure, curve)),
        line("chosen", (x, x), (TOP + 16, _AXIS)),
        dot("first", x, y, 4),
        label("chosen", x, TOP + 10),
        line("zero", (LEFT, RIGHT), (_AXIS, _AXIS)),
        *horizontal_labels(ticks, _AXIS),
        label("steps (mean over the folds)", (LEFT + RIGHT) / 2, _AXIS + 34),
    ]
    scheme = folds_used(validation)
    scheme = scheme[0].upper() + scheme[1:]
    scheme += "" if validation.group is None else f', by "{validation.group}"'
    caption = f"{scheme}; the band is one standard error. The model was chosen on this curve."
    return chart(_AXIS + 40, f"Held-out {name} against the number of steps", elements), caption
