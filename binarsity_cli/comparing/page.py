"""The page of a comparison: the figure against each option that varies, and the table."""

from collections.abc import Mapping, Sequence

from binarsity_cli.comparing.results import Cell
from binarsity_cli.comparing.table import Sheet, numbers, shown
from binarsity_cli.model.explain.page import TEMPLATES
from binarsity_cli.model.explain.report_charts import MOST_SERIES, Point, sweep_chart
from binarsity_cli.model.explain.svg import Element
from binarsity_cli.model.scoring.intervals import Interval

_MOST_OPTIONS = 4
_UNSET = "(unset)"


def comparison_page(sheet: Sheet, scored_on: Mapping[str, str | None], warnings: Sequence[str]) -> str:
    """`scored_on` has the `name` and the `sha256` of the table of a contest."""
    return TEMPLATES.get_template("comparison.html").render(
        sheet=sheet,
        sections=_sections(sheet),
        tables=sheet.tables(),
        shown=shown,
        scored_on=scored_on,
        warnings=warnings,
    )


def _sections(sheet: Sheet) -> dict[str, list[tuple[Element, str]]]:
    """The charts of each option, from the one that takes most values."""
    if sheet.figure is None:
        return {}
    spreads, meaning = sheet.spreads()
    panels = [
        (sheet.figure, numbers(sheet.figures[sheet.figure]), spreads, f"Bars: {meaning}." if meaning else "")
    ]
    if sheet.contest and len(sheet.names) > 1:
        caption = (
            "Bars: 95% intervals of the difference. If one holds zero, these rows cannot tell the two apart."
        )
        gaps = sheet.intervals("difference_lower", "difference_upper")
        panels.append((f"{sheet.figure} less the best", numbers(sheet.figures["difference"]), gaps, caption))
    options = _independent(sheet.options) or {"result": list(sheet.names)}
    return {
        option: [
            (_chart(sheet.names, options, option, title, values, limits), caption)
            for title, values, limits, caption in panels
        ]
        for option in list(options)[:_MOST_OPTIONS]
    }


def _independent(options: Mapping[str, list[Cell]]) -> dict[str, list[Cell]]:
    """Without an option that only relabels another, as a file's checksum does its name."""
    kept: dict[str, list[Cell]] = {}
    for name, cells in sorted(options.items(), key=lambda item: -len(set(item[1]))):
        if not any(
            len(set(zip(cells, other, strict=True))) == len(set(cells)) == len(set(other))
            for other in kept.values()
        ):
            kept[name] = cells
    return kept


def _chart(
    names: Sequence[str],
    options: Mapping[str, list[Cell]],
    option: str,
    title: str,
    values: Sequence[float | None],
    limits: Sequence[Interval | None],
) -> Element:
    """A series for each setting of the other options, if there are few enough to tell apart."""
    cells = options[option]
    slots = sorted(dict.fromkeys(cells), key=_numbers_first)
    others = [name for name in options if name != option]
    settings = [tuple(options[name][row] for name in others) for row in range(len(names))]
    distinct = sorted(dict.fromkeys(settings), key=lambda setting: list(map(_numbers_first, setting)))
    is_told_apart = len(distinct) <= MOST_SERIES
    labels = {
        setting: ", ".join(shown(cell) or _UNSET for cell in setting) * is_told_apart for setting in distinct
    }
    series: dict[str, list[Point]] = {label: [] for label in labels.values()}
    for name, cell, setting, value, interval in zip(names, cells, settings, values, limits, strict=True):
        if value is not None:
            series[labels[setting]].append(Point(slots.index(cell), value, interval, name))
    across = option + (f"; colours: {', '.join(others)}" if len(series) > 1 else "")
    is_ordered = is_told_apart and sum(isinstance(slot, int | float) for slot in slots) > 1
    return sweep_chart([shown(slot) or _UNSET for slot in slots], series, across, title, is_ordered)


def _numbers_first(cell: Cell) -> tuple[bool, float]:
    """Words keep the order in which they were given."""
    return (False, cell) if isinstance(cell, int | float) else (True, 0.0)
