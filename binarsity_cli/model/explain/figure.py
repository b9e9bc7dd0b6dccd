"""A model's effects as a matplotlib figure, with a panel for each term."""

import io
import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from binarsity_cli.base.errors import InputError, listed, quoted
from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.explain.report_charts import bin_names
from binarsity_cli.model.explain.view import Z95, View
from binarsity_cli.model.explain.wording import shortened
from binarsity_cli.model.fitted.cases import Case
from binarsity_cli.model.fitted.ramps import RampsTerm
from binarsity_cli.model.fitted.rules import RulesTerm
from binarsity_cli.model.fitted.steps import StepsTerm
from binarsity_cli.model.fitted.term import Term
from binarsity_cli.output.figures import literal

_PANELS, _PANELS_A_ROW = 12, 3
_PANEL_INCHES = 3.7, 2.7
_MOST_BARS = 12
_LONGEST_LABEL = 26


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
    for position, term in enumerate(terms, 1):
        axes = figure.add_subplot(n_down, n_across, position)
        axes.set_title(literal(shortened(term.name, 40)), fontsize="medium")
        axes.spines[["top", "right"]].set_visible(False)
        drawn = view.drawn(term)
        if isinstance(drawn, StepsTerm) and not _is_switch(drawn):
            _draw_curve(axes, drawn)
            curves.append(axes)
        else:
            _draw_bars(axes, drawn)
    for axes in curves[1:]:  # So that a column's importance can be seen.
        axes.sharey(curves[0])
    if curves:
        curves[0].autoscale(axis="y")
    _add_legend(figure, view.model.target.labels)
    return figure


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


def _draw_curve(axes: Axes, term: StepsTerm) -> None:
    """Special and missing values are level lines across the panel."""
    bins, spec, n_scores = term.column.bins, term.column.spec, math.prod(term.score_shape)
    assert isinstance(bins, Intervals)
    cases = [case for case in term.cases() if case.has_bin]
    intervals, others = cases[: bins.n_ordered], cases[bins.n_ordered :]
    # Far outliers would squeeze the steps, so the axis ends a little beyond the outer candidate cuts.
    low, high = min([term.histogram.cuts[0], *bins.cuts]), max([term.histogram.cuts[-1], *bins.cuts])
    margin = 0.05 * (high - low)
    edges = np.array([low - margin, *bins.cuts, high + margin])
    if isinstance(term, RampsTerm):
        edges[[0, -1]] = np.where(term.is_sloped[[0, -1]], term.outer_knots, edges[[0, -1]])
    ends = [end for case in intervals for end in (case, case.at_end)]
    across, half_widths = np.repeat(edges, 2)[1:-1], _half_widths(ends)
    for score, effects in enumerate(_by_score(ends, n_scores)):
        axes.plot(across, effects, color=f"C{score}")
        axes.fill_between(across, effects - half_widths, effects + half_widths, color=f"C{score}", alpha=0.2)
    for name, case in zip(bin_names(others), others, strict=True):
        if n_scores == 1:
            axes.axhline(case.effect, color="C1", linestyle=":", linewidth=1)
            axes.annotate(literal(name), (edges[-1], case.effect), ha="right", va="bottom", color="C1")
    axes.axhline(0, color="0.6", linewidth=0.8)
    axes.set_ylabel("effect")
    axes.xaxis.set_major_locator(MaxNLocator(5 if spec.kind == "number" else 3, integer=bins.integer))
    if spec.kind != "number" or spec.ordinal:
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: literal(spec.show(round(value)))))


def _draw_bars(axes: Axes, term: Term) -> None:
    cases = [case for case in term.cases(grouped=True) if case.has_bin]
    n_cases, n_scores = len(cases), math.prod(term.score_shape)
    commonest = np.sort(np.argsort([-case.rows for case in cases], kind="stable")[:_MOST_BARS])
    cases = [cases[position] for position in commonest]
    names = [_rule_name(case) for case in cases] if isinstance(term, RulesTerm) else bin_names(cases)
    rows, height = np.arange(len(cases)), 0.8 / n_scores
    for score, effects in enumerate(_by_score(cases, n_scores)):
        errors = None if np.isnan(_half_widths(cases)).all() else _half_widths(cases)
        axes.barh(rows - 0.4 + height * (score + 0.5), effects, height, xerr=errors, color=f"C{score}")
    labels = names if isinstance(term, RulesTerm) else [shortened(name, _LONGEST_LABEL) for name in names]
    axes.set_yticks(rows, ["\n".join(map(literal, label.split("\n"))) for label in labels], fontsize="small")
    axes.invert_yaxis()
    axes.axvline(0, color="0.6", linewidth=0.8)
    axes.set_xlabel("effect" if n_cases == len(cases) else f"effect ({len(cases)} commonest of {n_cases:,})")


def _rule_name(case: Case) -> str:
    return ", ".join(shortened(name, _LONGEST_LABEL // 2) for name in _condition_names(case))


def _condition_names(case: Case) -> list[str]:
    return bin_names([Case((condition,)) for condition in case.conditions])


def _add_legend(figure: Figure, labels: Sequence[str]) -> None:
    from matplotlib.lines import Line2D

    if labels:
        handles = [Line2D([], [], color=f"C{score}") for score in range(len(labels))]
        names = [literal(shortened(label, _LONGEST_LABEL)) for label in labels]
        figure.legend(handles, names, loc="outside lower center", ncols=min(len(labels), 5), frameon=False)
