"""A term's cases as CASE expressions."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import compress
from typing import NamedTuple

from sqlglot import exp

from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.export.dialects import PORTABLE, Dialect
from binarsity_cli.model.export.literals import ZERO, double, number
from binarsity_cli.model.export.nodes import Sql, bracketed_sum, chain, choice
from binarsity_cli.model.export.ordered_cells import AnyCell, TypedCell
from binarsity_cli.model.export.text_cells import TextCell
from binarsity_cli.model.fitted.cases import Case, Condition, conditions
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.fitted.term import Term
from binarsity_cli.model.scoring.shared import whole_levels

Literal = Callable[[float], Sql]


class Cells:
    """The columns that a model reads, by name."""

    def __init__(self, model: StepModel, columns: Mapping[str, Sql], dialect: Dialect) -> None:
        levels, kind = whole_levels(model.terms), AnyCell if dialect is PORTABLE else TypedCell
        specs = {spec.name: spec for spec in model.specs}
        self.text = {name: TextCell(specs[name], own, columns[name], dialect) for name, own in levels.items()}
        self.ordered = {name: kind(specs[name], columns[name], dialect) for name in specs.keys() - levels}


class Addend(NamedTuple):
    sql: Sql
    values: list[float]
    """All that it can be."""


def addends(term: Term, cells: Cells, literal: Literal = double) -> Iterator[Addend]:
    """One look-up for a term of one column. Rules that need values in the same columns share their guards."""
    cases = [case for case in term.cases() if case.effect]
    if len(term.columns) == 1:
        effects: dict[int, float] = defaultdict(float)
        for case in cases:
            for code in set.intersection(*(set(condition.codes) for condition in case.conditions)):
                effects[code] += case.effect
        results = {code: literal(effect) for code, effect in effects.items()}
        yield Addend(_by_bin(term.columns[0], results, cells), [0.0, *effects.values()])
        return
    by_need: dict[tuple[bool, ...], list[Case]] = defaultdict(list)
    for case in cases:
        by_need[tuple(own.kind in ("interval", "special") for own in case.conditions)].append(case)
    for needs, cases in by_need.items():
        needed = [cells.ordered[own.column.name] for own in compress(cases[0].conditions, needs)]
        guards = [(test, ZERO) for cell in needed for test in cell.missing_tests()]
        tests = [chain(exp.And, [_meets(own, cells) for own in case.conditions]) for case in cases]
        parts = [
            choice([(test, literal(case.effect))], ZERO) for test, case in zip(tests, cases, strict=True)
        ]
        reach = [sum(extreme(case.effect, 0) for case in cases) for extreme in (min, max)]
        yield Addend(choice(guards, bracketed_sum(parts)), reach)


def _meets(condition: Condition, cells: Cells) -> Sql:
    """An interval or a special value is tested only where the cell is not missing."""
    column = condition.column
    if text := cells.text.get(column.name):
        return text.among(
            {text.bins.code_of[level] for level in condition.levels} or {text.bins.missing_code}
        )
    cell = cells.ordered[column.name]
    if condition.kind == "missing":
        return exp.Paren(this=chain(exp.Or, cell.missing_tests()))
    if condition.kind == "special":
        return cell.equals(condition.values[0])
    tests = [] if condition.lower is None else [cell.at_least(condition.lower)]
    tests += [] if condition.upper is None else [cell.below(condition.upper)]
    specials = column.bins.specials if isinstance(column.bins, Intervals) else ()
    others = [exp.Not(this=cell.equals(own)) for own in specials]
    return chain(exp.And, [*(tests or [exp.Not(this=cell.is_null)]), *others])


def _by_bin(column: BinnedColumn, results: Mapping[int, Sql], cells: Cells) -> Sql:
    """The result for the code of the cell's bin, or zero."""
    if text := cells.text.get(column.name):
        codes = [text.bins.code_of[level] for level in column.labels()[: column.bins.missing_code]]
        whole = [*codes, text.bins.missing_code]
        return text.lookup({whole[code]: result for code, result in results.items()})
    cell = cells.ordered[column.name]
    *tested, last = conditions(column)
    branches: list[tuple[Sql, Sql]] = []
    for condition in tested:
        result = results.get(condition.codes[0], ZERO)
        if condition.upper is not None:
            branches.append((cell.below(condition.upper), result))
        elif condition.kind == "special":
            branches.append((cell.equals(condition.values[0]), result))
        else:
            branches += [(test, result) for test in cell.missing_tests()]
            branches += [(test, exp.Null()) for test in cell.unreadable_tests()]
    return choice(branches, results.get(last.codes[0], ZERO))


def with_exposure(prediction: Sql, cell: AnyCell) -> Sql:
    """With branches for exposures that have no logarithm. One that `predict` refuses gives NULL."""
    possible = exp.Between(this=cell.number, low=ZERO, high=number("1e308"))
    refused = [*cell.missing_tests(), *cell.unreadable_tests(), exp.Not(this=possible)]
    is_zero = exp.EQ(this=cell.number, expression=ZERO)
    return choice([*((test, exp.Null()) for test in refused), (is_zero, ZERO)], prediction)
