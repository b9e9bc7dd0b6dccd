"""A term's cases as CASE expressions."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import compress
from typing import NamedTuple

from sqlglot import exp

from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.export.cells import Cells
from binarsity_cli.model.export.literals import ZERO, double
from binarsity_cli.model.export.nodes import Sql, bracketed_sum, chain, choice, filled
from binarsity_cli.model.fitted.cases import Case, Condition, conditions
from binarsity_cli.model.fitted.term import Term

Literal = Callable[[float], Sql]


class Addend(NamedTuple):
    sql: Sql
    values: list[float]
    """All that it can be."""


def addends(term: Term, cells: Cells, literal: Literal = double) -> Iterator[Addend]:
    """One look-up for a term of one column. Rules that need values in the same columns share their guards."""
    cases = [case for case in term.cases() if case.effect or case.ramp]
    if len(term.columns) == 1:
        results: dict[int, Sql] = {}
        for case in cases:
            (condition,) = case.conditions
            sql = _along_ramp(case, cells, literal) if case.ramp else literal(case.effect)
            results |= dict.fromkeys(condition.codes, sql)
        reach = [0.0, *(end.effect for case in cases for end in (case, case.at_end))]
        yield Addend(_by_bin(term.columns[0], results, cells), reach)
        return
    by_need: dict[tuple[bool, ...], list[Case]] = defaultdict(list)
    for case in cases:
        by_need[tuple(part.kind in ("interval", "special") for part in case.conditions)].append(case)
    for needs, cases in by_need.items():
        needed = [cells.ordered[part.column.name] for part in compress(cases[0].conditions, needs)]
        guards = [(test, ZERO) for cell in needed for test in cell.missing_tests()]
        tests = [chain(exp.And, [_meets(part, cells) for part in case.conditions]) for case in cases]
        parts = [
            choice([(test, literal(case.effect))], ZERO) for test, case in zip(tests, cases, strict=True)
        ]
        reach = [sum(extreme(case.effect, 0) for case in cases) for extreme in (min, max)]
        yield Addend(choice(guards, bracketed_sum(parts)), reach)


def _along_ramp(case: Case, cells: Cells, literal: Literal) -> Sql:
    """The arithmetic is that of `predict`, step for step. An outer interval is flat beyond its knot."""
    (condition,), ramp = case.conditions, case.ramp
    assert ramp is not None
    cell, rise = cells.ordered[condition.column.name], ramp.at_end.effect - case.effect
    numbers = map(double, (case.effect, ramp.start, ramp.end - ramp.start, rise))
    line = filled("{1} + ({0} - {2}) / {3} * {4}", cell.number, *numbers)
    beyond = [(cell.below(ramp.start), double(case.effect))] if condition.lower is None else []
    beyond += [(cell.at_least(ramp.end), double(case.effect + rise))] if condition.upper is None else []
    effect = choice(beyond, line)
    return (
        effect
        if literal is double
        else filled(cells.dialect.whole_number, filled("FLOOR({0} + 0.5e0)", effect))
    )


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
    others = [exp.Not(this=cell.equals(special)) for special in specials]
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
    return choice(branches, results.get(last.codes[0], ZERO))
