"""The chart of a pair of columns: what their rules add together, cell by cell."""

from collections import defaultdict

import numpy as np

from binarsity_cli.model.binning.bins import Intervals, Levels
from binarsity_cli.model.explain.report_charts import run_name
from binarsity_cli.model.explain.svg import (
    CHARACTER,
    RIGHT,
    TOP,
    Element,
    box,
    chart,
    horizontal_labels,
    label,
)
from binarsity_cli.model.explain.wording import ratio, rounded, shortened
from binarsity_cli.model.fitted.cases import is_run
from binarsity_cli.model.fitted.rules import RulesTerm

_LEFT, _BOTTOM, _GAP = 128, 250, 5
_THIN_ROWS = 20
_LONGEST_LABEL = 14
_SHADES = 5


def heat_map(term: RulesTerm, counted: str, as_multipliers: bool = False) -> tuple[Element, str] | None:
    if not term.grid.any():
        return None
    shown = [np.flatnonzero(term.grid.sum(axis=1 - axis)) for axis in (0, 1)]
    shown = [_in_order(term, axis, cells) for axis, cells in enumerate(shown)]
    grid, effects = term.grid[np.ix_(*shown)], term.table[np.ix_(*shown)]
    (xs, x_ticks), (ys, y_ticks) = (
        _axis(term, 0, shown[0], _LEFT, RIGHT),
        _axis(term, 1, shown[1], _BOTTOM, TOP),
    )
    largest, thin = float(np.abs(effects[grid > 0]).max()) or 1.0, min(_THIN_ROWS, grid.mean() / 3)
    elements, dots = [], []
    for (across, up), effect in np.ndenumerate(effects):
        shade = min(int(np.ceil(abs(effect) / largest * _SHADES - 0.2)), _SHADES)
        shown_effect = f"times {rounded(ratio(effect), 3)}" if as_multipliers else rounded(float(effect), 3)
        tip = f"{shown_effect}; {counted} {rounded(float(grid[across, up]))}"
        elements.append(
            box(
                f"cell {'rise' if effect > 0 else 'fall'}{shade}{' empty' * (not grid[across, up])}",
                xs[across],
                ys[up],
                tip,
            )
        )
        if 0 < grid[across, up] < thin:
            dots.append(f"M{np.mean(xs[across]):.1f} {np.mean(ys[up]):.1f}h0.1")
    elements += [Element("path", {"class": "thin", "d": "".join(dots)}), *horizontal_labels(x_ticks, _BOTTOM)]
    taken = np.inf
    for text, y in y_ticks:
        if taken - y > 2 * CHARACTER:
            elements.append(label(text, _LEFT - 6, (taken := y) + 4, "end"))
    first, second = (column.name for column in term.columns)
    elements += [
        label(first, (_LEFT + RIGHT) / 2, _BOTTOM + 34),
        label(second, 11, (_BOTTOM + TOP) / 2, turn=-90),
    ]
    caption = f"Orange adds up to {rounded(largest, 3)} to the score, and blue takes as much away."
    if as_multipliers:
        caption = f"Orange multiplies by up to {rounded(ratio(largest), 3)}, and blue divides by as much."
    caption += f" A dot marks a thin cell ({counted} below {thin:.2g}), and an empty one is faded."
    return chart(_BOTTOM + 40, f"Effect by {first} and {second}", elements), caption


def _runs(term: RulesTerm, axis: int) -> dict[int, tuple[str, ...]]:
    """For ordered text: the levels of each cell, in order. Those that no rule names share a cell too."""
    column, runs = term.columns[axis], defaultdict(list)
    if isinstance(column.bins, Levels):
        for level in column.spec.order:
            code = column.bins.code_of.get(level, column.bins.unseen_code)
            runs[int(term.cell_of_code[axis][code])].append(level)
    return {cell: tuple(levels) for cell, levels in runs.items()}


def _in_order(term: RulesTerm, axis: int, cells: np.ndarray) -> np.ndarray:
    rank = {cell: place for place, cell in enumerate(_runs(term, axis))}
    return np.array(sorted(cells.tolist(), key=lambda cell: rank.get(cell, len(rank))), np.intp)


def _axis(
    term: RulesTerm, axis: int, cells: np.ndarray, start: float, end: float
) -> tuple[list[tuple[float, float]], list[tuple[str, float]]]:
    """Each cell's span, and the labels: cuts between intervals, and names in the middle of other cells."""
    column, cell_of_code = term.columns[axis], term.cell_of_code[axis]
    bins, labels = column.bins, [*column.labels(), "other"]
    n_ordered = bins.n_ordered if isinstance(bins, Intervals) else 0
    widths = np.where(cells < n_ordered, 1.0, max(1.0, len(cells) / 7) if n_ordered else 1.0)
    edges = (start + np.append(0, np.cumsum(widths)) / widths.sum() * (end - start)).tolist()
    spans, ticks, runs = [], [], _runs(term, axis)
    for cell, low, high in zip(cells.tolist(), edges, edges[1:], strict=False):
        spans.append(
            (low + np.sign(end - start) * min(_GAP, abs(high - low) / 4) * (cell >= n_ordered), high)
        )
        if isinstance(bins, Intervals) and cell < n_ordered:
            if cell or not len(bins.cuts):
                ticks.append(
                    (column.spec.show(bins.cuts[cell - 1]), low) if cell else ("any value", (low + high) / 2)
                )
        elif cell in runs:
            levels = runs[cell]
            name = run_name(levels) if is_run(levels, column.spec.order) else ", ".join(levels)
            ticks.append((shortened(name, _LONGEST_LABEL), (low + high) / 2))
        else:
            names = ", ".join(
                labels[code] for code in np.flatnonzero(cell_of_code[: bins.size + (not n_ordered)] == cell)
            )
            ticks.append((shortened(names, _LONGEST_LABEL), (low + high) / 2))
    return spans, ticks
