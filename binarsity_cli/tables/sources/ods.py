"""The merged cells of an .ods sheet, and its formulas that have no result."""

from xml.parsers import expat
from zipfile import ZipFile

from binarsity_cli.tables.limits import MAX_COLUMNS
from binarsity_cli.tables.sources.markup import Markup

_CELLS = ("table:table-cell", "table:covered-table-cell")


def read_markup(archive: ZipFile, title: str) -> Markup:
    walk = _SheetWalk(title)
    parser = expat.ParserCreate()
    parser.StartElementHandler = walk.open_element
    with archive.open("content.xml") as file:
        parser.ParseFile(file)
    return walk.markup


class _SheetWalk:
    """Counts rows and columns as their elements open. One element may stand for many."""

    def __init__(self, title: str) -> None:
        self.markup = Markup()
        self._title = title
        self._is_inside = False
        self._row = self._next_row = self._column = 0
        self._without_result = range(0)
        """The columns of the open cell, if it is a formula that shows no result so far."""

    def open_element(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "table:table":
            self._is_inside = attributes.get("table:name") == self._title
        elif self._is_inside and tag == "table:table-row":
            self._row, self._column = self._next_row, 0
            self._next_row += int(attributes.get("table:number-rows-repeated", 1))
        elif self._is_inside and tag in _CELLS:
            self._open_cell(attributes)
        elif self._is_inside and tag == "text:p":  # A result that is empty text may have no type.
            for column in self._without_result:
                self.markup.uncomputed[column].pop()
            self._without_result = range(0)

    def _open_cell(self, attributes: dict[str, str]) -> None:
        start = self._column
        self._column += int(attributes.get("table:number-columns-repeated", 1))
        columns = range(start, min(self._column, MAX_COLUMNS))
        height = int(attributes.get("table:number-rows-spanned", 1))
        if height > 1:
            self.markup.merges += [((self._row, left), (self._row + height - 1, left)) for left in columns]
        value_type = attributes.get("office:value-type")
        if value_type == "percentage":
            self.markup.percentages.update(columns)
        lacks_number = value_type in ("float", "percentage", "currency") and "office:value" not in attributes
        lacks_result = "table:formula" in attributes and (value_type is None or lacks_number)
        self._without_result = columns if lacks_result else range(0)
        for column in self._without_result:
            self.markup.uncomputed.setdefault(column, []).append(self._row)
