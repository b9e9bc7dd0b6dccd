"""A model's effects as a matplotlib figure, with a panel for each term."""

import io
import math
from collections.abc import Sequence
from datetime import UTC
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, date2num, num2date
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from binarsity_cli.base.errors import InputError, listed, quoted
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.explain.report_charts import bin_names
from binarsity_cli.model.explain.view import View
from binarsity_cli.model.explain.wording import Z95, shortened
from binarsity_cli.model.fitted.cases import Case, Condition, is_run
from binarsity_cli.model.fitted.ramps import RampsTerm
from binarsity_cli.model.fitted.rules import RulesTerm
from binarsity_cli.model.fitted.stability import Band
from binarsity_cli.model.fitted.steps import StepsTerm
from binarsity_cli.model.fitted.term import Term
from binarsity_cli.output.figures import literal
from binarsity_cli.tables.columns import DAY, EPOCH

_PANELS, _PANELS_A_ROW = 12, 3
_PANEL_INCHES = 3.7, 2.7
_MOST_BARS = 12
_LONGEST_LABEL = 22
_AXIS_CHARACTERS = 40
"""As many as fit side by side under a panel."""
_CALENDAR = -600_000, 2_500_000
"""Days from 1970 between which there is room to round a date."""
_DOT_SPACING = 0.2
"""As a share of the curve's width."""


class ShownFigure(Figure):
    """A notebook shows a plain `Figure` only once pyplot has been used."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def effects_figure(view: View, names: Sequence[str] | None) -> Figure:
    terms = _terms_named(view, names)
    n_across = min(max(len(terms), 1), _PANELS_A_ROW)
    n_down = max(math.ceil(len(terms) / n_across), 1)
    size = n_across * _PANEL_INCHES[0], n_down * _PANEL_INCHES[1]
    figure = ShownFigure(figsize=size, layout="constrained")
    if not terms:
        figure.text(0.5, 0.5, "No column has an effect.", ha="center")
    curves: list[Axes] = []
    bars: list[Axes] = []
    for position, term in enumerate(terms, 1):
        axes = figure.add_subplot(n_down, n_across, position)
        axes.set_title(literal(shortened(term.name, 40)), fontsize="medium")
        axes.spines[["top", "right"]].set_visible(False)
        drawn = view.drawn(term)
        if isinstance(drawn, StepsTerm) and not _is_switch(drawn):
            _draw_curve(axes, drawn, view.band(term))
            curves.append(axes)
        else:
            _draw_bars(axes, drawn, view.band(term))
            bars.append(axes)
    _share_scale(curves, bars)
    _add_legend(figure, view.model.target.labels)
    return figure


def _share_scale(curves: list[Axes], bars: list[Axes]) -> None:
    """So that a column's importance can be seen. Effects run up a curve's panel, and across one of bars."""
    limits = [axes.get_ylim() for axes in curves] + [axes.get_xlim() for axes in bars]
    if not limits:
        return
    low, high = float(np.min(limits)), float(np.max(limits))
    for axes in curves:
        axes.set_ylim(low, high)
    for axes in bars:
        axes.set_xlim(low, high)


def _terms_named(view: View, names: Sequence[str] | None) -> list[Term]:
    terms = {term.name: term for term in view.model.by_importance}
    if names is None:
        return list(terms.values())[:_PANELS]
    for name in names:
        if name not in terms:
            cause = f"the model has no effect of {quoted(name)}."
            raise InputError(cause, f"Choose from {listed(list(terms))}.", "--columns")
    return [terms[name] for name in names]


def _is_switch(term: StepsTerm) -> bool:
    """Whether training saw at most two values, so that there is no axis to draw along."""
    return len(term.histogram.cuts) < 2


def _by_score(cases: Sequence[Case], n_scores: int) -> np.ndarray:
    """Effects, shape (scores, cases)."""
    return np.array([case.by_class or [case.effect] * n_scores for case in cases]).reshape(-1, n_scores).T


def _half_widths(cases: Sequence[Case]) -> np.ndarray:
    """Of the 95% intervals; NaN where there is none."""
    return np.array([Z95 * case.errors[0] if case.errors else math.nan for case in cases])


def _draw_curve(axes: Axes, term: StepsTerm, band: Band | None) -> None:
    """Special and missing values are dots to the right of the curve."""
    bins, spec, n_scores = term.column.bins, term.column.spec, math.prod(term.score_shape)
    assert isinstance(bins, Intervals)
    cases = [case for case in term.cases() if case.has_bin]
    intervals, others = cases[: bins.n_ordered], cases[bins.n_ordered :]
    # Far outliers would squeeze the steps, so the axis ends a little beyond the outer candidate cuts.
    low, high = min([term.histogram.cuts[0], *bins.cuts]), max([term.histogram.cuts[-1], *bins.cuts])
    margin = max(0.05 * (high - low), bins.integer)
    least, greatest = term.histogram.span or (-np.inf, np.inf)
    edges = np.array([max(low - margin, min(least, low)), *bins.cuts, high + margin])
    if isinstance(term, RampsTerm):
        edges[[0, -1]] = np.where(term.is_sloped[[0, -1]], term.outer_knots, edges[[0, -1]])
    ends = [end for case in intervals for end in (case, case.at_end)]
    across, shares = np.repeat(edges, 2)[1:-1], np.linspace(0, 1, 21)
    for score, effects in enumerate(_by_score(ends, n_scores)):
        axes.plot(across, effects, color=f"C{score}")
    for case, sides in zip(intervals, pairwise(edges), strict=True):
        if case.errors:
            along = np.interp(shares, [0, 1], [case.effect, case.at_end.effect])
            below, above = along + Z95 * np.outer([-1, 1], case.errors_along(shares))
            axes.fill_between(
                np.interp(shares, [0, 1], sides), below, above, color="C0", alpha=0.2, linewidth=0
            )
    if band:
        fine_edges = np.repeat([edges[0], *term.histogram.cuts, edges[-1]], 2)[1:-1]
        limits = np.repeat(np.array([band.low, band.high]).reshape(2, -1, n_scores), 2, axis=1)
        for score, (below, above) in enumerate(limits[:, : len(fine_edges)].transpose(2, 0, 1)):
            axes.fill_between(fine_edges, below, above, color=f"C{score}", alpha=0.2, linewidth=0)
    axes.axhline(0, color="0.6", linewidth=0.8)
    axes.set_ylabel("effect")
    axes.set_xlabel(spec.unit or "")
    ticks = _round_places(term.column, edges[0], min(edges[-1], max(greatest, high)))
    places = edges[-1] + _DOT_SPACING * (edges[-1] - edges[0]) * np.arange(1, len(others) + 1)
    for score, effects in enumerate(_by_score(others, n_scores) if others else ()):
        axes.errorbar(places, effects, _error_bars(others), fmt="o", color=f"C{score}", markersize=4)
        if band:
            axes.vlines(places, *_in_band(band, term, others)[..., score], color=f"C{score}", alpha=0.4)
    labels = [spec.show(tick).removesuffix(" 00:00:00") for tick in ticks] + _names(others)
    is_crowded = len(labels) * max(map(len, labels), default=0) > _AXIS_CHARACTERS or len(others) > 1
    slant: dict[str, Any] = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axes.set_xticks([*ticks, *places], list(map(literal, labels)), fontsize="small", **slant)


def _round_places(column: BinnedColumn, low: float, high: float) -> list[float]:
    """For the ticks between these ends: round numbers, or round times of the calendar."""
    kind = column.spec.kind
    if kind in ("date", "datetime", "time"):
        unit = DAY if kind == "date" else 1
        start, end = (
            num2date(date2num(EPOCH) + np.clip(value * unit / DAY, *_CALENDAR)) for value in (low, high)
        )
        days = AutoDateLocator(UTC, minticks=2, maxticks=6).tick_values(start, end)
        places = np.round((np.asarray(days) - date2num(EPOCH)) * DAY, 3) / unit
    else:
        is_whole = kind == "month" or column.spec.ordinal or getattr(column.bins, "integer", False)
        places = np.asarray(MaxNLocator(5, integer=is_whole).tick_values(low, high))
    return [float(f"{place:.14g}") for place in places if low <= place <= high]


def _error_bars(cases: Sequence[Case]) -> np.ndarray | None:
    half_widths = _half_widths(cases)
    return None if np.isnan(half_widths).all() else half_widths


def _in_band(band: Band, term: Term, cases: Sequence[Case]) -> np.ndarray:
    """The lower and upper ends for each case, shape (2, cases, scores). A group gets its levels' mean."""
    sides = np.array([band.low, band.high]).reshape(2, len(band.low), -1)
    # Counted from the end, as the band has the intervals before fusion.
    entries = [np.array(case.conditions[0].codes) - term.columns[0].bins.size for case in cases]
    return np.stack([sides[:, of_case].mean(axis=1) for of_case in entries], axis=1)


def _draw_bars(axes: Axes, term: Term, band: Band | None) -> None:
    cases = [case for case in term.cases(grouped=True) if case.has_bin]
    n_cases, n_scores = len(cases), math.prod(term.score_shape)
    commonest = np.sort(np.argsort([-case.rows for case in cases], kind="stable")[:_MOST_BARS])
    cases = [cases[position] for position in commonest]
    names = [_rule_name(case) for case in cases] if isinstance(term, RulesTerm) else _names(cases)
    rows, height = np.arange(len(cases)), 0.8 / n_scores
    for score, effects in enumerate(_by_score(cases, n_scores)):
        errors = _error_bars(cases)
        places = rows - 0.4 + height * (score + 0.5)
        axes.barh(places, effects, height, xerr=errors, color=f"C{score}")
        if band:
            axes.hlines(places, *_in_band(band, term, cases)[..., score], color="0.2", linewidth=1)
    axes.set_yticks(rows, list(map(literal, names)), fontsize="small")
    axes.invert_yaxis()
    axes.axvline(0, color="0.6", linewidth=0.8)
    axes.set_xlabel("effect" if n_cases == len(cases) else f"effect ({len(cases)} commonest of {n_cases:,})")


def _names(cases: Sequence[Case]) -> list[str]:
    return [_condition_name(case.conditions[0]) for case in cases]


def _rule_name(case: Case) -> str:
    return " & ".join(map(_condition_name, case.conditions))


def _condition_name(condition: Condition) -> str:
    """All the levels of a group, if they fit."""
    levels = condition.levels
    if len(levels) < 2 or is_run(levels, condition.column.spec.order):
        return shortened(bin_names([Case((condition,))])[0], _LONGEST_LABEL)
    if len(", ".join(levels)) <= _LONGEST_LABEL:
        return ", ".join(levels)
    return f"{shortened(levels[0], _LONGEST_LABEL // 2)} or {len(levels) - 1:,} more"


def _add_legend(figure: Figure, labels: Sequence[str]) -> None:
    from matplotlib.lines import Line2D

    if labels:
        handles = [Line2D([], [], color=f"C{score}") for score in range(len(labels))]
        names = [literal(shortened(label, _LONGEST_LABEL)) for label in labels]
        figure.legend(handles, names, loc="outside lower center", ncols=min(len(labels), 5), frameon=False)
