"""The charts of the pages that `evaluate` and `drift` write."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from binarsity_cli.base.arrays import Matrix
from binarsity_cli.model.explain.svg import (
    CHARACTER,
    LEFT,
    RIGHT,
    TOP,
    Element,
    Scale,
    box,
    chart,
    dot,
    horizontal_labels,
    label,
    line,
    slot_labels,
    vertical_axis,
)
from binarsity_cli.model.explain.wording import shortened
from binarsity_cli.model.fitted.cases import Case, is_run

_STYLES = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")
MOST_SERIES = len(_STYLES)
_PLOT_TOP, _AXIS, _ROWS_HEIGHT = TOP + 20, 216, 40
_MOST_SLOTS, _MOST_LABELS = 150, 24
Series = Mapping[str, Sequence[float]]


def bin_names(cases: Sequence[Case], private_levels: Collection[str] = ()) -> list[str]:
    """Short enough for an axis: an interval by where it starts, and a group by its first level."""
    names = []
    for condition in (case.conditions[0] for case in cases):
        show, levels = condition.column.spec.show, condition.levels
        if condition.column.is_switch and condition.only_value is not None:
            names.append(show(condition.only_value))
        elif condition.lower is not None:
            names.append(f"\u2265 {show(condition.lower)}")
        elif condition.upper is not None:
            names.append(f"< {show(condition.upper)}")
        elif is_run(levels, condition.column.spec.order):
            names.append(run_name(levels))
        elif levels:
            first = next((level for level in levels if level not in private_levels), "(rare)")
            names.append(first if len(levels) == 1 else f"{shortened(first, 10)} +{len(levels) - 1}")
        else:
            kind = condition.kind.replace("interval", "any value")
            names.append(show(condition.values[0]) if kind == "special" else f"({kind})")
    return names


def run_name(levels: Sequence[str]) -> str:
    return f"{shortened(levels[0], 10)} to {shortened(levels[-1], 10)}"


def lines_chart(
    names: Sequence[str],
    series: Series,
    title: str,
    rows: Sequence[float] = (),
    joined: int | None = None,
    intervals: Sequence[tuple[float, float] | None] = (),
) -> tuple[Element, str]:
    """A dot for each slot and series, above bars of `rows`. Lines join the first `joined` slots, or all.

    The first series may have `intervals`. One that is far wider than the dots' range runs off the scale.
    """
    names, caption = _limited(names)
    values = np.array([heights[: len(names)] for heights in series.values()], float)
    bottom = _AXIS - (_ROWS_HEIGHT + 10) * bool(len(rows))
    dots = values[np.isfinite(values)].tolist() or [0.0]
    reach = max(max(dots) - min(dots), 0.25 * max(map(abs, dots)))
    ends = [end for interval in intervals[: len(names)] for end in interval or ()]
    scale = Scale.around([*dots, *np.clip(ends, min(dots) - reach, max(dots) + reach)], bottom, _PLOT_TOP)
    middles, width = _slots(len(names))
    elements = vertical_axis(scale, title)
    elements += [
        line("whisker", (x, x), map(scale, np.clip(interval, scale.low, scale.high)))
        for x, interval in zip(middles, intervals, strict=False)
        if interval
    ]
    for style, heights in zip(_STYLES, values, strict=False):
        points = [
            (x, scale(y), name) for x, y, name in zip(middles, heights, names, strict=True) if np.isfinite(y)
        ]
        elements.append(line(style, [x for x, _, _ in points[:joined]], [y for _, y, _ in points[:joined]]))
        elements += [
            dot(style, x, y, min(4.2 if style == _STYLES[0] and len(series) < 3 else 2.8, width / 3), name)
            for x, y, name in points
        ]
    if len(rows):
        height, half = Scale(0, max(rows) or 1, _AXIS, _AXIS - _ROWS_HEIGHT), min(0.4 * width, 30)
        elements += [
            box("rows", (x - half, x + half), (_AXIS, height(count)))
            for x, count in zip(middles, rows, strict=False)
        ]
        elements.append(label("rows", 11, _AXIS - _ROWS_HEIGHT / 2, turn=-90))
    return _framed(names, list(series), title, elements), caption


class Point(NamedTuple):
    slot: int
    value: float
    interval: tuple[float, float] | None
    name: str


def sweep_chart(
    names: Sequence[str], series: Mapping[str, Sequence[Point]], across: str, up: str, is_ordered: bool
) -> Element:
    """Dots with their intervals, side by side in each slot. If the slots are ordered, lines join a series."""
    points = [point for members in series.values() for point in members]
    heights = [height for point in points for height in (point.value, *(point.interval or ()))]
    scale = Scale.around([height for height in heights if np.isfinite(height)] or [0.0], _AXIS, _PLOT_TOP)
    middles, width = _slots(len(names))
    elements, gap = vertical_axis(scale, shortened(up, 32)), min(0.7 * width / len(series), 9)
    for position, (style, members) in enumerate(zip(_STYLES, series.values(), strict=False)):
        members = sorted(members, key=lambda point: point.slot)
        xs = [middles[point.slot] + gap * (position - (len(series) - 1) / 2) for point in members]
        if is_ordered and len(set(xs)) == len(xs):
            elements.append(line(style, xs, [scale(point.value) for point in members]))
        for x, point in zip(xs, members, strict=True):
            if point.interval:
                ends = np.clip(point.interval, scale.low, scale.high)
                elements.append(line(f"{style} spread", (x, x), map(scale, ends)))
            elements.append(dot(style, x, scale(point.value), min(3.4, width / 3), point.name))
    return _framed(list(names), list(series), up, elements, across)


def bars_chart(names: Sequence[str], series: Series, title: str) -> tuple[Element, str]:
    """Bars from zero, side by side in each slot."""
    names, caption = _limited(names)
    scale = Scale(
        0, 1.08 * max(max(heights[: len(names)]) for heights in series.values()) or 1, _AXIS, _PLOT_TOP
    )
    middles, width = _slots(len(names))
    elements, each = vertical_axis(scale, title), min(0.8 * width, 80) / len(series)
    for position, (style, heights) in enumerate(zip(_STYLES, series.values(), strict=False)):
        lefts = [x + each * (position - len(series) / 2) for x in middles]
        bars = zip(lefts, heights, names, strict=False)
        elements += [box(style, (x, x + each), (_AXIS, scale(y)), name) for x, y, name in bars]
    return _framed(names, list(series), title, elements), caption


def curves_chart(curves: Sequence[Matrix], names: Sequence[str], across: str, up: str) -> tuple[Element, str]:
    """In the unit square, with the diagonal that chance would give."""
    x, y = Scale(0, 1, LEFT, RIGHT - 10), Scale(0, 1, _AXIS, _PLOT_TOP)
    elements = [*vertical_axis(y, up), line("chosen", (x(0), x(1)), (y(0), y(1)))]
    elements += [
        line(style, map(x, curve[0]), map(y, curve[1])) for style, curve in zip(_STYLES, curves, strict=False)
    ]
    elements += horizontal_labels([(f"{tick / 5:g}", x(tick / 5)) for tick in range(6)], _AXIS)
    elements += [label(across, (LEFT + RIGHT) / 2, _AXIS + 34), *_legend(names[: len(curves)])]
    return chart(_AXIS + 40, f"{up} against {across}", elements), ""


def tradeoff_chart(
    approved: Sequence[float], bad_rates: Series, points: Sequence[int]
) -> tuple[Element, str]:
    """Percentages, with a dot for each cut-off. The first series is labelled where there is room."""
    highest = np.nanmax([0.0, *(rate for rates in bad_rates.values() for rate in rates)])
    x, y = Scale(0, 100, LEFT, RIGHT - 20), Scale(0, 1.12 * highest or 1, _AXIS, _PLOT_TOP)
    elements = vertical_axis(y, "bad rate of the approved, %")
    for style, rates in zip(_STYLES, bad_rates.values(), strict=False):
        dots = [
            (x(share), y(rate), cutoff)
            for share, rate, cutoff in zip(approved, rates, points, strict=True)
            if np.isfinite(rate)
        ]
        elements.append(line(style, [across for across, _, _ in dots], [up for _, up, _ in dots]))
        elements += [dot(style, across, up, 3, f"cut-off {cutoff}") for across, up, cutoff in dots]
        last_labelled = np.inf
        for across, up, cutoff in dots if style == _STYLES[0] else ():
            if last_labelled - across > CHARACTER * (len(str(cutoff)) + 2):
                elements.append(label(str(cutoff), across + 4, min(up + 14, _AXIS - 6), "start"))
                last_labelled = across
    elements += horizontal_labels([(f"{tick}%", x(tick)) for tick in range(0, 101, 20)], _AXIS)
    elements += [label("approved", (LEFT + RIGHT) / 2, _AXIS + 34)]
    elements += _legend(list(bad_rates)) if len(bad_rates) > 1 else []
    return chart(
        _AXIS + 40, "Bad rate against approval rate", elements
    ), "The numbers are cut-offs, in points."


def survival_chart(curves: Sequence[Matrix], names: Sequence[str], across: str) -> tuple[Element, str]:
    x, y = (
        Scale(0, max(curve[0, -1] for curve in curves) or 1, LEFT, RIGHT - 10),
        Scale(0, 1, _AXIS, _PLOT_TOP),
    )
    elements = vertical_axis(y, "survival")
    for style, (times, survival) in zip(_STYLES, curves, strict=False):
        elements.append(line(style, map(x, np.repeat(times, 2)[1:]), map(y, np.repeat(survival, 2)[:-1])))
    elements += horizontal_labels([(f"{tick:g}", x(tick)) for tick in x.ticks()], _AXIS)
    elements += [label(shortened(across, 60), (LEFT + RIGHT) / 2, _AXIS + 34), *_legend(names)]
    caption = "Kaplan and Meier's estimates, for groups of about equal size by hazard ratio. "
    caption += "Each ends when few rows are left at risk."
    return chart(_AXIS + 40, "Survival by risk group", elements), caption


def _limited(names: Sequence[str]) -> tuple[list[str], str]:
    caption = f"The chart shows the first {_MOST_SLOTS} of {len(names):,}." * (len(names) > _MOST_SLOTS)
    return list(names[:_MOST_SLOTS]), caption


def _slots(count: int) -> tuple[list[float], float]:
    width = (RIGHT - LEFT) / max(count, 1)
    return [LEFT + width * (position + 0.5) for position in range(count)], width


def _framed(
    names: list[str], legend: list[str], title: str, elements: list[Element], across: str = ""
) -> Element:
    (middles, width), every = _slots(len(names)), -(-len(names) // _MOST_LABELS)
    some = slice((len(names) - 1) % every, None, every)  # The last is often the missing bin.
    labels, room = slot_labels(
        [shortened(name, 16) for name in names[some]], middles[some], width * every, _AXIS
    )
    frame = [
        line("zero", (LEFT, RIGHT), (_AXIS, _AXIS)),
        *labels,
        *(_legend(legend) if len(legend) > 1 else []),
    ]
    if across:
        frame.append(label(shortened(across, 70), (LEFT + RIGHT) / 2, _AXIS + room + 10))
        room += 16
    return chart(_AXIS + room, f"{title}: {', '.join(legend)}", elements + frame)


def _legend(names: Sequence[str]) -> list[Element]:
    elements, x = [], LEFT + 4.0
    for style, name in zip(
        _STYLES, (shortened(name, max(5, 66 // len(names) - 3)) for name in names), strict=False
    ):
        elements += [dot(style, x, TOP, 4), label(name, x + 9, TOP + 4, "start")]
        x += CHARACTER * len(name) + 22
    return elements
