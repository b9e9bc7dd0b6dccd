"""The term of two or three columns: rules, each of which adds its effect to the rows that meet it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from msgspec import Struct, structs

from binarsity_cli.base.arrays import BinCodes, Indices, Mask, Vector
from binarsity_cli.base.errors import quoted
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import Bins, Intervals, Levels, sorted_levels
from binarsity_cli.model.binning.saved import intervals, levels
from binarsity_cli.model.fitted.cases import Case, Condition, conditions
from binarsity_cli.model.fitted.evidence import Evidence
from binarsity_cli.model.fitted.stability import Stability
from binarsity_cli.model.fitted.term import Effect, Term
from binarsity_cli.output.versioned import require_distinct
from binarsity_cli.tables.columns import ColumnSpec, Values

_MOST_CELLS = 20_000_000


class SavedCondition(Struct, frozen=True):
    """An interval, a special value, some levels, or missing. An interval without bounds takes any value."""

    column: str
    lower: float | None = None
    upper: float | None = None
    value: float | None = None
    levels: tuple[str, ...] = ()
    missing: bool = False


class SavedRule(Struct):
    conditions: list[SavedCondition]
    effect: Effect
    rows: float
    share: float
    standard_error: float | None = None


class SavedRules(Struct, kw_only=True, tag_field="kind", tag="rules"):
    columns: list[ColumnSpec]
    special: tuple[tuple[float, ...], ...] = ()
    """For each column, the values that no interval takes."""
    importance: float
    rules: list[SavedRule]
    grid: tuple[tuple[float, ...], ...] = ()
    """For two columns, the training rows in each pair of cells."""
    evidence: Evidence | None = None
    stability: Stability | None = None

    def term(self) -> "RulesTerm":
        names = [spec.name for spec in self.columns]
        require_distinct(names, "the columns of a term")
        if len(names) not in (2, 3) or not self.rules:
            raise ValueError("a term of rules needs two or three columns, and a rule")
        if any([condition.column for condition in rule.conditions] != names for rule in self.rules):
            raise ValueError(f"each rule of {quoted(':'.join(names))} needs one condition for each column")
        term = RulesTerm(self)
        term.cases()  # Which checks each condition.
        shape = [int(cells.max()) + 1 for cells in term.cell_of_code]
        if np.prod([*shape, *term.score_shape]) > _MOST_CELLS:
            raise ValueError(f"the rules of {quoted(term.name)} have too many cuts")
        if self.grid and list(map(len, self.grid)) != [shape[1]] * shape[0]:
            raise ValueError(f'"grid" of {quoted(term.name)} does not suit its rules; remove it')
        return term


@dataclass(frozen=True, eq=False)
class RulesTerm(Term):
    """A row that meets no rule gets zero."""

    kind = "rules"
    version = 2
    _saved: SavedRules
    switches: frozenset[str] = frozenset()
    """The model's columns of 0 and 1."""
    orders: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The levels of the model's ordered text columns. They change how a rule reads, not its codes."""

    @cached_property
    def columns(self) -> tuple[BinnedColumn, ...]:
        """With just the cuts and the levels that the rules name."""
        saved = self._saved
        specials = saved.special or [()] * len(saved.columns)
        if len(specials) < len(saved.columns):
            raise ValueError('"special" needs a list for each column')
        columns = []
        for axis, spec in enumerate(saved.columns):
            bins = _bins_named_by([rule.conditions[axis] for rule in saved.rules], spec, specials[axis])
            with_order = replace(spec, order=self.orders.get(spec.name, ()))
            columns.append(BinnedColumn(with_order, bins, spec.name in self.switches))
        return tuple(columns)

    @property
    def importance(self) -> float:
        return self._saved.importance

    @cached_property
    def _cases(self) -> list[Case]:
        rules, evidence = self._saved.rules, self._saved.evidence
        totals = evidence.by_bin() if evidence and evidence.if_like(self._effects) else [None] * len(rules)
        values_set_apart = [
            sorted({value for condition in conditions(column) for value in condition.values})
            for column in self.columns
        ]
        cases = []
        for rule, sums in zip(rules, totals, strict=True):
            parts = tuple(map(_condition, self.columns, rule.conditions, values_set_apart))
            cases.append(
                Case.of(parts, rule.effect, rule.rows, rule.share, totals=sums, errors=_errors(rule))
            )
        return cases

    @cached_property
    def _effects(self) -> np.ndarray:
        return np.array([rule.effect for rule in self._saved.rules])

    @property
    def score_shape(self) -> tuple[int, ...]:
        return self._effects.shape[1:]

    def of_class(self, number: int) -> Term:
        saved, effects = self._saved, self._effects[:, number].tolist()
        rules = [
            structs.replace(rule, effect=effect) for rule, effect in zip(saved.rules, effects, strict=True)
        ]
        evidence = saved.evidence and saved.evidence.if_like(self._effects)
        evidence = evidence and evidence.each(lambda sums: sums[:, number])
        return replace(self, _saved=structs.replace(saved, rules=rules, evidence=evidence))

    def cases(self, *, grouped: bool = False) -> list[Case]:
        return self._cases

    def _met(self, axis: int) -> Mask:
        """Shape (rules, codes), with the code of an unseen level last."""
        met = np.zeros((len(self._cases), self.columns[axis].bins.size + 1), bool)
        for by_code, case in zip(met, self._cases, strict=True):
            by_code[list(case.conditions[axis].codes)] = True
        return met

    @cached_property
    def cell_of_code(self) -> list[Indices]:
        """For each column. A cell is a bin, or the levels that all rules treat alike; missing comes last."""
        by_column = []
        for axis, column in enumerate(self.columns):
            missing = column.bins.missing_code
            cells = np.minimum(np.arange(missing + 2), missing)
            if isinstance(column.bins, Levels):
                numbers: dict[bytes, int] = {}
                patterns = np.delete(self._met(axis), missing, axis=1).T
                ordinary = [numbers.setdefault(pattern.tobytes(), len(numbers)) for pattern in patterns]
                cells = np.insert(ordinary, missing, len(numbers))
            by_column.append(cells)
        return by_column

    @cached_property
    def table(self) -> np.ndarray:
        """The effect in each combination of cells."""
        met_by_cell = []
        for axis, cells in enumerate(self.cell_of_code):
            _, first_codes = np.unique(cells, return_index=True)
            met_by_cell.append(self._met(axis)[:, first_codes])
        table = np.zeros([*(met.shape[1] for met in met_by_cell), *self.score_shape])
        for rule, effect in enumerate(self._effects):
            table[np.ix_(*(met[rule] for met in met_by_cell))] += effect
        return table

    @cached_property
    def grid(self) -> np.ndarray:
        return np.array(self._saved.grid)

    @cached_property
    def flat_table(self) -> np.ndarray:
        return self.table.reshape(-1, *self.score_shape)

    @cached_property
    def offsets(self) -> list[Indices]:
        """For each column, by code. A row's offsets add up to its position in `flat_table`."""
        shape = self.table.shape[: len(self.columns)]
        return [cells * math.prod(shape[axis + 1 :]) for axis, cells in enumerate(self.cell_of_code)]

    def effect(self, codes: Sequence[BinCodes], values: Sequence[Values]) -> Vector:
        return self.look_up(codes, self.offsets)

    def look_up(self, codes: Sequence[BinCodes], offsets: Sequence[Indices]) -> Vector:
        position = offsets[0].take(codes[0], mode="clip")
        for column_offsets, column_codes in zip(offsets[1:], codes[1:], strict=True):
            position += column_offsets.take(column_codes, mode="clip")
        return self.flat_table.take(position, axis=0, mode="clip")

    def saved(self) -> SavedRules:
        return self._saved


def _bins_named_by(named: Sequence[SavedCondition], spec: ColumnSpec, specials: Sequence[float]) -> Bins:
    names = {level for condition in named for level in condition.levels}
    if names or spec.kind == "text":
        return levels(spec, sorted_levels(list(names)), True)
    cuts = {cut for condition in named for cut in (condition.lower, condition.upper) if cut is not None}
    return intervals(spec, sorted(cuts), specials, True)


def _errors(rule: SavedRule) -> tuple[float, ...]:
    """A rule's effect is set against the rows that do not meet it, whatever the base."""
    return () if rule.standard_error is None else (rule.standard_error, rule.standard_error)


def _condition(column: BinnedColumn, saved: SavedCondition, taken: Sequence[float]) -> Condition:
    bins = column.bins
    lower, upper = (None if cut is None else float(cut) for cut in (saved.lower, saved.upper))
    is_interval = lower is not None or upper is not None
    if saved.missing + bool(saved.levels) + (saved.value is not None) + is_interval > 1:
        raise ValueError(f"a condition on {quoted(column.name)} is of two kinds at once")
    if saved.missing:
        return conditions(column)[0]
    if isinstance(bins, Levels):
        if not saved.levels:
            raise ValueError(f"a condition on {quoted(column.name)} needs levels")
        codes = bins.encode(np.arange(len(saved.levels)), list(saved.levels))
        return Condition(column, "level", tuple(codes.tolist()), levels=saved.levels)
    if saved.value is not None:
        if saved.value not in bins.specials:
            raise ValueError(f"{saved.value:g} is not a special value of {quoted(column.name)}")
        return Condition(
            column, "special", (bins.n_ordered + bins.specials.index(saved.value),), values=(saved.value,)
        )
    return _interval(column, bins, lower, upper, taken)


def _interval(
    column: BinnedColumn, bins: Intervals, lower: float | None, upper: float | None, taken: Sequence[float]
) -> Condition:
    low, high = -np.inf if lower is None else lower, np.inf if upper is None else upper
    first, last = np.searchsorted(bins.cuts, low, "right"), np.searchsorted(bins.cuts, high)
    inside = tuple(value for value in taken if low <= value < high)
    return Condition(column, "interval", tuple(range(first, last + 1)), lower, upper, inside)
