"""The card or the rating table as a workbook. Numbers are kept in full, and text is never a formula."""

import io
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

import xlsxwriter

from binarsity_cli.base.errors import InputError, printable
from binarsity_cli.model.explain import wording
from binarsity_cli.model.explain.view import AT_END, Figure, View, long_groups
from binarsity_cli.model.fitted.cases import Case
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.fitted.term import Term
from binarsity_cli.model.scoring.points import Scorecard

_MOST_ROWS, _LONGEST_CELL = 1_048_576, 32_000
_NUMBERS = {"share": "0.0%", "count": "#,##0", "ratio": "0.000", "whole": "0"}
_HEADER = {"bold": True, "font_color": "white", "bg_color": "#1F5C99", "text_wrap": True, "valign": "vcenter"}
_RESULTS = ("points", "multiplier", "hazard_ratio")


def _title(view: View) -> str:
    if view.card:
        return "Scorecard"
    return "Rating table" if view.is_rebased or view.model.parts else "Bins"


def workbook(model: StepModel, points: Scorecard | None = None, base: str | None = None) -> bytes:
    view, file = View(model, points, base), io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # So that a model always gives the same bytes.
        _bins(_Sheet(book, _title(view)), view)
        facts = view.facts() | wording.how_chosen(model.fit) | {"no bin": view.no_bin}
        facts |= {"rules": wording.RULES} if any(len(term.columns) > 1 for term in model.terms) else {}
        facts |= {"parts": wording.COMBINED} if model.parts else {}
        facts |= {"ramps": wording.RAMPS} if wording.has_ramps(model) else {}
        orders = {f"levels of {term.name}": wording.level_order(term) for term in model.by_importance}
        facts |= {name: order for name, order in orders.items() if order}
        _words(_Sheet(book, "Model"), ("about", "the model"), list(facts.items()))
        if model.dropped:
            _words(_Sheet(book, "Dropped"), ("column", "reason"), wording.dropped(model))
    return file.getvalue()


class _Sheet:
    def __init__(self, book: Any, name: str) -> None:
        self.cells = book.add_worksheet(name)
        self._format = cache(lambda **style: book.add_format(style))
        self.cells.freeze_panes(1, 0)
        self.cells.hide_gridlines(2)
        self.cells.set_landscape()
        self.cells.fit_to_pages(1, 0)
        self.cells.repeat_rows(0)

    def write(self, row: int, column: int, value: str | float | None, **style: object) -> None:
        look = self._format(**style)
        if not isinstance(value, str):
            self.cells.write(row, column, value, look)
            return
        text = wording.shortened(printable(value), _LONGEST_CELL)
        if text.startswith("<r>"):  # Whole, it would pass for markup.
            self.cells.write_rich_string(row, column, "<", "r", text[2:], look)
        else:
            self.cells.write_string(row, column, text, look)


class _Block(NamedTuple):
    """The lines of one term, or of the base."""

    name: str
    texts: list[str]
    figures: list[Figure]


def _term_block(view: View, term: Term) -> _Block:
    cases = view.cases(term)
    if long_groups(cases):
        cases = term.cases()
    figures = view.figures(term, cases)
    information_value = view.information_value(term)
    if information_value is not None:
        figures.append(
            Figure("iv", "IV of the column", "ratio", [information_value, *[None] * (len(cases) - 1)])
        )
    return _Block(term.name, [_described(case) for case in cases], figures)


def _described(case: Case) -> str:
    """A ramp in an outer interval does not start and end where its bin does."""
    condition = case.conditions[0]
    if case.ramp is None or None not in (condition.lower, condition.upper):
        return case.text
    show = condition.column.spec.show
    return f"{case.text} (a ramp from {show(case.ramp.start)} to {show(case.ramp.end)})"


def _bins(sheet: _Sheet, view: View) -> None:
    terms = [_term_block(view, term) for term in view.model.by_importance]
    blocks = [_Block("(base)", ["every row"], view.intercept_figures()), *terms]
    if sum(len(block.texts) for block in blocks) + 1 > _MOST_ROWS:
        raise InputError("the model has more bins than a sheet has rows.", "Use `--format csv`.")
    # The term with most figures sets their order.
    fullest = max(terms, key=lambda block: len(block.figures), default=blocks[0])
    headers = {figure.key: figure.header for block in (fullest, *blocks) for figure in block.figures}
    column_of = {key: column for column, key in enumerate(headers, 2)}
    for column, header in enumerate(["column", "bin", *headers.values()]):
        sheet.write(0, column, header, **_HEADER, align="left" if column < 2 else "right")
    first_row = 1
    for number, block in enumerate(blocks):
        _write_block(sheet, block, first_row, column_of, {"bg_color": "#F0F4F8"} if number % 2 else {})
        first_row += len(block.texts)
    name_width = max(12, *(len(block.name) for block in blocks))
    text_width = max(24, *(len(text) for block in blocks for text in block.texts))
    for column, width in enumerate([name_width, text_width, *[9] * len(column_of)]):
        sheet.cells.set_column(column, column, min(width, 70) + 3)
    sheet.cells.set_row(0, 32)


def _write_block(
    sheet: _Sheet, block: _Block, first_row: int, column_of: dict[str, int], band: dict[str, str]
) -> None:
    blank = sorted(set(column_of.values()) - {column_of[figure.key] for figure in block.figures})
    for row, text in enumerate(block.texts, first_row):
        is_first = row == first_row
        sheet.write(row, 0, block.name, **band, bold=is_first, font_color="black" if is_first else "#8A96A3")
        sheet.write(row, 1, text, **band)
        for column in blank:
            sheet.write(row, column, None, **band)
    for figure in block.figures:
        style = _NUMBERS.get(figure.style) or "#,##0" + f".{'0' * wording.decimals(figure.values)}".rstrip(
            "."
        )
        for row, value in enumerate(figure.values, first_row):
            sheet.write(
                row,
                column_of[figure.key],
                value,
                **band,
                num_format=style,
                bold=figure.key.removesuffix(AT_END) in _RESULTS,
            )


def _words(sheet: _Sheet, header: tuple[str, str], lines: list[tuple[str, str]]) -> None:
    for row, line in enumerate([header, *lines]):
        for column, text in enumerate(line):
            sheet.write(row, column, text, **(_HEADER if row == 0 else {"text_wrap": True, "valign": "top"}))
    sheet.cells.set_column(0, 0, 24)
    sheet.cells.set_column(1, 1, 100)
