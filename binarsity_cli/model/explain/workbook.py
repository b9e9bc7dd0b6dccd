"""The card or the rating table as a workbook. Numbers are kept in full, and text is never a formula."""

import io
from datetime import datetime
from typing import Any

import xlsxwriter

from binarsity_cli.base.errors import InputError, printable
from binarsity_cli.model.explain import wording
from binarsity_cli.model.explain.view import Figure, View, long_groups
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.scoring.points import Scorecard

_MOST_ROWS, _LONGEST_CELL = 1_048_576, 32_000
_NUMBERS = {"share": "0.0%", "count": "#,##0", "ratio": "0.000", "whole": "0"}
_HEADER = {"bold": True, "font_color": "white", "bg_color": "#1F5C99", "text_wrap": True, "valign": "vcenter"}
_RESULTS = ("points", "multiplier", "hazard_ratio")


def workbook(model: StepModel, points: Scorecard | None = None, base: str | None = None) -> bytes:
    view, file = View(model, points, base), io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # So that a model always gives the same bytes.
        _bins(_Sheet(book, "Scorecard" if points else "Rating table" if view.is_rebased else "Bins"), view)
        facts = view.facts() | wording.how_chosen(model.fit) | {"no bin": view.no_bin}
        facts |= {"rules": wording.RULES} if any(len(term.columns) > 1 for term in model.terms) else {}
        _words(_Sheet(book, "Model"), ("about", "the model"), list(facts.items()))
        if model.dropped:
            _words(_Sheet(book, "Dropped"), ("column", "reason"), wording.dropped(model))
    return file.getvalue()


class _Sheet:
    def __init__(self, book: Any, name: str) -> None:
        self._book, self.own, self._formats = book, book.add_worksheet(name), dict[object, Any]()
        self.own.freeze_panes(1, 0)
        self.own.hide_gridlines(2)
        self.own.set_landscape()
        self.own.fit_to_pages(1, 0)
        self.own.repeat_rows(0)

    def write(self, row: int, column: int, value: str | float | None, **style: object) -> None:
        look = self._formats.get(key := tuple(style.items())) or self._formats.setdefault(
            key, self._book.add_format(style)
        )
        if not isinstance(value, str):
            self.own.write(row, column, value, look)
        elif (text := wording.shortened(printable(value), _LONGEST_CELL)).startswith("<r>"):
            self.own.write_rich_string(
                row, column, "<", "r", text[2:], look
            )  # Whole, it would pass for markup.
        else:
            self.own.write_string(row, column, text, look)


def _bins(sheet: _Sheet, view: View) -> None:
    tables = []
    for term in view.model.by_importance:
        cases = view.cases(term)
        cases = term.cases() if long_groups(cases) else cases
        figures = view.figures(term, cases)
        if (value := view.information_value(term)) is not None:
            figures.append(Figure("iv", "IV of the column", "ratio", [value, *[None] * (len(cases) - 1)]))
        tables.append((term.name, cases, figures))
    if sum(len(cases) for _, cases, _ in tables) + 2 > _MOST_ROWS:
        raise InputError("the model has more bins than a sheet has rows.", "Use `--format csv`.")
    start = view.intercept_figures()
    headers = {own.key: own.header for own in (*max((own[2] for own in tables), key=len, default=[]), *start)}
    headers |= {own.key: own.header for _, _, figures in tables for own in figures}
    place = {key: at for at, key in enumerate(headers, 2)}
    for at, header in enumerate(["column", "bin", *headers.values()]):
        sheet.write(0, at, header, **_HEADER, align="left" if at < 2 else "right")
    row, widths = 1, [12, 24]
    blocks = [
        ("(base)", ["every row"], start),
        *((name, [own.text for own in cases], more) for name, cases, more in tables),
    ]
    for number, (name, texts, figures) in enumerate(blocks):
        band = {"bg_color": "#F0F4F8"} if number % 2 else {}
        widths = [max(widths[0], len(name)), max(widths[1], *map(len, texts))]
        blank = sorted(set(place.values()) - {place[own.key] for own in figures})
        for at, text in enumerate(texts):
            sheet.write(row + at, 0, name, **band, bold=at == 0, font_color="#8A96A3" if at else "black")
            sheet.write(row + at, 1, text, **band)
            for column in blank:
                sheet.write(row + at, column, None, **band)
        for own in figures:
            style = _NUMBERS.get(own.style) or "#,##0" + f".{'0' * wording.decimals(own.values)}".rstrip(".")
            for at, value in enumerate(own.values):
                sheet.write(
                    row + at, place[own.key], value, **band, num_format=style, bold=own.key in _RESULTS
                )
        row += len(texts)
    for at, width in enumerate([*widths, *[9] * len(place)]):
        sheet.own.set_column(at, at, min(width, 70) + 3)
    sheet.own.set_row(0, 32)


def _words(sheet: _Sheet, header: tuple[str, str], lines: list[tuple[str, str]]) -> None:
    for row, line in enumerate([header, *lines]):
        for at, text in enumerate(line):
            sheet.write(row, at, text, **(_HEADER if row == 0 else {"text_wrap": True, "valign": "top"}))
    sheet.own.set_column(0, 0, 24)
    sheet.own.set_column(1, 1, 100)
