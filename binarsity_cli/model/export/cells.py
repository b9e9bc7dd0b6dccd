"""The columns that a model reads, and the inner queries that read them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from sqlglot import exp

from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.export.dialects import PORTABLE, Dialect
from binarsity_cli.model.export.literals import identifier
from binarsity_cli.model.export.nodes import Sql, chain, filled, listing
from binarsity_cli.model.export.number_text import has_doubtful_mark
from binarsity_cli.model.export.ordered_cells import OrderedCell, ordered_cell
from binarsity_cli.model.export.text_cells import TextCell
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.fitted.ramps import RampsTerm
from binarsity_cli.model.scoring.shared import whole_levels
from binarsity_cli.tables.cells.traits import DATES
from binarsity_cli.tables.convert import missing_values


class Cells:
    """A cell that cannot be compared as it is stored is read in steps, one in each inner query.

    Every inner query takes the name of the table, and every step the name of its column.
    """

    def __init__(self, model: StepModel, table: list[Sql], keep: Sequence[str], dialect: Dialect) -> None:
        self._table, self.dialect = table, dialect
        self.table_name: str = table[-1].name
        levels, bounds = whole_levels(model.terms), _bounds(model)
        self.text: dict[str, TextCell] = {}
        self.ordered: dict[str, OrderedCell] = {}
        self._cells: dict[str, TextCell | OrderedCell] = {}
        for spec in model.specs:
            name, column = spec.name, self._column(spec.name)
            if name in levels:
                self._cells[name] = self.text[name] = TextCell(spec, levels[name], column, dialect)
            else:
                self._cells[name] = self.ordered[name] = ordered_cell(spec, column, dialect, bounds[name])
        self._depth = max((len(cell.steps) for cell in self._cells.values()), default=0)
        taken = {name.lower() for name in self._cells}
        prefix = "kept_"
        while any(name.startswith(prefix) for name in taken):
            prefix += "_"
        self._kept_as = {
            name: f"{prefix}{place}" if self._depth else name for place, name in enumerate(keep, 1)
        }
        self._from_text = [spec for spec in model.specs if spec.kind == "number" and dialect is PORTABLE]
        """The numbers that the query may have to read from text."""
        self._doubtful_mark = f"{prefix}doubt"
        """The name of a further column of the inner queries."""

    def _column(self, name: str) -> Sql:
        """Without its table, SQLite would read the name of an absent column as a string."""
        return exp.Column(this=identifier(name), table=self._table[-1])

    @property
    def kept(self) -> dict[str, Sql]:
        return {name: self._column(alias) for name, alias in self._kept_as.items()}

    def doubts(self) -> list[Sql]:
        """If one of these tests holds, the query cannot be sure of the row, and gives NULL."""
        doubts = [doubt for cell in self._cells.values() for doubt in cell.doubts()]
        if self._from_text:
            doubts.append(self._column(self._doubtful_mark))
        return doubts

    def source(self) -> Sql:
        """What follows FROM."""
        source = table = exp.Table(this=chain(exp.Dot, self._table))
        barrier = self.dialect.barrier if self._depth > 1 else ""
        for depth in range(self._depth):
            selected = {
                alias: self._column(alias if depth else name) for name, alias in self._kept_as.items()
            }
            for name, cell in self._cells.items():
                selected[name] = cell.steps[depth] if depth < len(cell.steps) else self._column(name)
            if self._from_text and depth == 1:
                columns = [(spec, self._column(spec.name)) for spec in self._from_text]
                selected[self._doubtful_mark] = has_doubtful_mark(columns, table, self._table[-1])
            elif self._from_text and depth > 1:
                selected[self._doubtful_mark] = self._column(self._doubtful_mark)
            named = listing(
                (filled("{0} AS {1}", sql, identifier(name)) for name, sql in selected.items()), ",\n  "
            )
            source = filled(
                f"(\nSELECT {{0}} FROM {{1}}{barrier}\n) AS {{2}}",
                named,
                source,
                self._table[-1],
            )
        return source


def _bounds(model: StepModel) -> dict[str, set[float]]:
    """Every value that each column is compared with. A single month is also bounded by the next one."""
    bounds: dict[str, set[float]] = defaultdict(set)
    single_values = {spec.name: set(missing_values(spec)) for spec in model.specs}
    for term in model.terms:
        for column in term.columns:
            if isinstance(column.bins, Intervals):
                bounds[column.name].update(column.bins.cuts.tolist())
                single_values[column.name].update(column.bins.specials)
        if isinstance(term, RampsTerm):
            bounds[term.name].update(term.outer_knots)
            if term.column.spec.kind == "month":  # Along a ramp, every month has an effect of its own.
                for start, end in np.column_stack([term.knots[:-1], term.knots[1:]])[term.is_sloped]:
                    bounds[term.name].update(np.arange(np.ceil(start), end + 1).tolist())
    for spec in model.specs:
        values = single_values[spec.name]
        if spec.kind == "month":
            values.update(missing_values(spec, DATES))
            values.update([month + 1 for month in values])
        bounds[spec.name].update(values)
    return bounds
