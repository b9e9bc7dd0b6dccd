"""A term's cases as CASE expressions that read a cell as `predict` does.

Expressions share their nodes, which keeps a large query quick to build. Copy one before you change it.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import reduce
from itertools import compress
from typing import Any, NamedTuple, cast

import numpy as np
from sqlglot import exp

from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import Intervals, Levels
from binarsity_cli.model.export.literals import double, exact, float32_range, number, string
from binarsity_cli.model.export.months import iso_month
from binarsity_cli.model.fitted.cases import Case, Condition, conditions, missing_values
from binarsity_cli.model.fitted.term import Term
from binarsity_cli.tables.cells.levels import BOOLEANS, canonical
from binarsity_cli.tables.cells.numbers import read_number
from binarsity_cli.tables.cells.traits import NO_NUMBER, NOT_AVAILABLE, TRUTHS
from binarsity_cli.tables.columns import ColumnSpec

Sql = Any
"""An expression. Their base class differs between releases of sqlglot."""

_SPACES = string(" \t\u00a0\u3000\r\n")
# LIKE, because DuckDB makes a join of each long IN list, and cannot plan a thousand of them.
_NO_NUMBER = string("|".join(["", *sorted(NO_NUMBER), ""]))
_TEXT, _DOUBLE, _ZERO = exp.DataType.build("text"), exp.DataType.build("double"), number("0")
_LONGEST_SUM = 50
"""Engines refuse an expression 1,000 deep, and a flat sum is as deep as it is long."""
_LONGEST_CASE = 64
_DEEPEST_CASE = 3


class Addend(NamedTuple):
    sql: Sql
    values: list[float]
    """All that it can be."""


def addends(term: Term, cells: Mapping[str, Sql], wholes: Mapping[str, Levels]) -> Iterator[Addend]:
    """One look-up for a term of one column. Rules that need values in the same columns share their guards.

    `wholes` are the columns with all their levels, on which it depends how a cell is read.
    """
    if len(term.columns) == 1:
        effects: dict[int, float] = defaultdict(float)
        for case in term.cases():
            for code in set.intersection(*(set(condition.codes) for condition in case.conditions)):
                effects[code] += case.effect
        yield Addend(_by_bin(term.columns[0], effects, cells), [0.0, *effects.values()])
        return
    by_need: dict[tuple[bool, ...], list[Case]] = defaultdict(list)
    for case in term.cases():
        by_need[tuple(own.kind in ("interval", "special") for own in case.conditions)].append(case)
    for needs, cases in by_need.items():
        specs = [own.column.spec for own in compress(cases[0].conditions, needs)]
        guards = [(test, _ZERO) for spec in specs for test in _missing_tests(spec, cells[spec.name])]
        tests = [chain(exp.And, [_meets(own, cells, wholes) for own in case.conditions]) for case in cases]
        parts = [
            choice([(test, double(case.effect))], _ZERO) for test, case in zip(tests, cases, strict=True)
        ]
        reach = [sum(extreme(case.effect, 0) for case in cases) for extreme in (min, max)]
        yield Addend(choice(guards, bracketed_sum(parts)), reach)


def _meets(condition: Condition, cells: Mapping[str, Sql], wholes: Mapping[str, Levels]) -> Sql:
    """An interval or a special value is tested only where the cell is not missing."""
    column, spec, cell = condition.column, condition.column.spec, cells[condition.column.name]
    if spec.kind == "text":
        bins = wholes[column.name]
        codes = [bins.code_of[level] for level in condition.levels] or [bins.missing_code]
        is_met = _by_bin(replace(column, bins=bins), dict.fromkeys(codes, 1.0), cells)
        return exp.EQ(this=is_met, expression=number("1"))
    value = _as_value(spec, cell)
    if condition.kind == "missing":
        return exp.Paren(this=chain(exp.Or, _missing_tests(spec, cell)))
    if condition.kind == "special":
        return _equals(spec, value, condition.values[0])
    tests: list[Sql] = (
        [exp.Not(this=exp.Is(this=cell, expression=exp.Null()))]
        if condition.lower is condition.upper is None
        else []
    )
    tests += [] if condition.upper is None else [_below(spec, value, condition.upper)]
    tests += [] if condition.lower is None else [exp.GTE(**_below(spec, value, condition.lower).args)]
    specials = column.bins.specials if isinstance(column.bins, Intervals) else ()
    return chain(exp.And, [*tests, *(exp.Not(this=_equals(spec, value, own)) for own in specials)])


def bracketed_sum(items: list[Sql]) -> Sql:
    """A short sum adds in the order of `predict`, and so rounds as it does."""
    if len(items) > _LONGEST_SUM:
        step = max(_LONGEST_SUM, -(-len(items) // _LONGEST_SUM))
        items = [bracketed_sum(items[start : start + step]) for start in range(0, len(items), step)]
    return exp.Paren(this=chain(exp.Add, items))


def with_exposure(prediction: Sql, spec: ColumnSpec, cell: Sql) -> Sql:
    """With branches for exposures that have no logarithm. One that `predict` refuses gives NULL."""
    possible = exp.Between(this=as_number(cell), low=_ZERO, high=number("1e308"))
    refused = [*_missing_tests(spec, cell), exp.Not(this=possible)]
    is_zero = exp.EQ(this=as_number(cell), expression=_ZERO)
    return choice([*((test, exp.Null()) for test in refused), (is_zero, _ZERO)], prediction)


def chain(operator: type[exp.Binary], operands: Iterable[Sql]) -> Sql:
    return reduce(lambda left, right: operator(this=left, expression=right), operands)


def choice(branches: Iterable[tuple[Sql, Sql]], otherwise: Sql, subject: Sql = None) -> Sql:
    """A branch is what follows WHEN, and what follows THEN."""
    ifs = [exp.If(this=test, true=result) for test, result in branches]
    return exp.Case(this=subject, ifs=ifs, default=otherwise) if ifs else otherwise


def as_number(cell: Sql) -> Sql:
    return exp.Cast(this=cell, to=_DOUBLE)


def _as_text(cell: Sql) -> Sql:
    return exp.Cast(this=cell, to=_TEXT)


def _as_value(spec: ColumnSpec, cell: Sql) -> Sql:
    """ISO text sorts as time does, and is the one form of a date that all engines share."""
    if cell.meta.get("truths"):
        words = [(string(word), number(str(int(truth)))) for word, truth in TRUTHS.items()]
        return choice(words, as_number(cell), exp.Lower(this=exp.Trim(this=_as_text(cell))))
    if spec.kind == "number":
        return as_number(cell)
    if spec.kind == "month":
        return iso_month(exp.Lower(this=exp.Trim(this=_as_text(cell))), spec.century)
    spaced = exp.Replace(this=exp.Trim(this=_as_text(cell)), expression=string("T"), replacement=string(" "))
    return exp.Trim(this=spaced, expression=string("Z"), position="TRAILING")


def _by_bin(column: BinnedColumn, values: Mapping[int, float], cells: Mapping[str, Sql]) -> Sql:
    """The value for the code of the cell's bin, or zero."""
    spec, cell = column.spec, cells[column.name]
    results = [
        (own, double(value) if (value := values.get(own.codes[0])) else _ZERO) for own in conditions(column)
    ]
    if spec.kind == "text":
        return _levels(column, results, cell)
    *tested, (_, otherwise) = results
    value = _as_value(spec, cell)
    branches: list[tuple[Sql, Sql]] = []
    for condition, result in tested:
        if condition.upper is not None:
            branches.append((_below(spec, value, condition.upper), result))
        elif condition.kind == "special":
            branches.append((_equals(spec, value, condition.values[0]), result))
        else:
            branches += [(test, result) for test in _missing_tests(spec, cell)]
            if spec.kind != "number":
                shape = string({"time": "__:__%", "month": "____-__"}.get(spec.kind, "____-__-__%"))
                branches.append((exp.Not(this=exp.Like(this=value, expression=shape)), exp.Null()))
    return choice(branches, otherwise)


def _missing_tests(spec: ColumnSpec, cell: Sql) -> Iterator[Sql]:
    """By the cell's text: DuckDB has a NaN, and SQLite would cast an empty string to zero."""
    text = exp.Trim(this=_as_text(cell))
    pattern = chain(exp.DPipe, [string("%|"), exp.Lower(this=text), string("|%")])
    is_null = exp.Is(this=cell, expression=exp.Null())
    yield exp.Or(this=is_null, expression=exp.Like(this=_NO_NUMBER, expression=pattern))
    yield from (exp.EQ(this=text, expression=string(token)) for token in spec.missing)
    yield from (_equals(spec, _as_value(spec, cell), value) for value in missing_values(spec))


def _below(spec: ColumnSpec, cell: Sql, cut: float) -> Sql:
    if spec.kind != "number":
        return exp.LT(this=cell, expression=string(_spellings_of_moment(spec, cut)[0]))
    return exp.LT(this=cell, expression=_bound(spec, cut, 0))


def _equals(spec: ColumnSpec, cell: Sql, value: float) -> Sql:
    if spec.kind != "number":
        first, last = map(string, _spellings_of_moment(spec, value))
        return exp.Between(this=cell, low=first, high=last)
    if spec.float32:
        return exp.Between(this=cell, low=_bound(spec, value, 0), high=_bound(spec, value, 1))
    return exp.EQ(this=cell, expression=number(exact(value)))


def _bound(spec: ColumnSpec, value: float, side: int) -> Sql:
    """The least (side 0) or the greatest (1) double that the column takes for this value."""
    bound = number(exact(float32_range(value)[side] if spec.float32 else value))
    bound.comments = [f"{spec.show(value)} as float32"] if spec.float32 else None
    return bound


def _spellings_of_moment(spec: ColumnSpec, value: float) -> tuple[str, str]:
    """The shortest and the longest, which sort first and last."""
    if spec.kind == "month":
        return spec.show(value), spec.show(value)
    whole, _, fraction = spec.show(value).partition(".")
    whole += "" if ":" in whole else " 00:00:00"
    longest = f"{whole}.{fraction:0<9}"
    return longest.rstrip("0") if fraction else whole.removesuffix(":00").removesuffix(" 00:00"), longest


def _levels(column: BinnedColumn, results: list[tuple[Condition, Sql]], cell: Sql) -> Sql:
    spec, (_, missing), (_, unseen) = column.spec, results[0], results[-1]
    known = {level: result for condition, result in results for level in condition.levels}
    bins, by_code = cast(Levels, column.bins), list(known.values())
    cell = exp.Trim(this=exp.Coalesce(this=_as_text(cell), expressions=[string("")]), expression=_SPACES)
    tokens = ["", *map(canonical, spec.missing), *(sorted(NOT_AVAILABLE) if spec.na_is_missing else ())]
    if all(map(read_number, known)):  # Such levels may be stored as floats, with DuckDB's NaN.
        tokens += ["nan", "-nan"]
    matched = {*bins.code_of_truth.values(), *bins.code_of_digits.values()}
    exactly = {level: own for code, (level, own) in enumerate(known.items()) if code not in matched}
    exactly = _respelt(exactly | dict.fromkeys(tokens, missing))
    if not matched:
        return _lookup(cell, {key: own for key, own in exactly.items() if own is not unseen}, unseen)
    truths = _respelt({word: by_code[code] for word, code in bins.code_of_truth.items()})
    truths |= dict.fromkeys(sorted(NOT_AVAILABLE) if spec.na_is_missing else (), missing)
    digits = _respelt({key or "0": by_code[code] for key, code in bins.code_of_digits.items()})
    stages = [
        (cell, exactly),
        (exp.Lower(this=cell), {word: own for word, own in truths.items() if word == word.lower()}),
        (
            exp.Trim(this=cell, expression=string("0"), position="LEADING"),
            {key.lstrip("0"): own for key, own in digits.items() if own is not unseen},
        ),
    ]
    first, *others = [_lookup(subject, found, exp.Null()) for subject, found in stages if found]
    return exp.Coalesce(this=first, expressions=[*others, unseen])


def _respelt(known: dict[str, Sql]) -> dict[str, Sql]:
    return {spelling: own for level, own in known.items() for spelling in _spellings(level)} | known


def _spellings(level: str) -> list[str]:
    """The usual ways to store what the reader takes for this level."""
    if re.fullmatch(r"-?[0-9]+", level):
        digits = len(level.strip("-0"))
        short = [f"{int(level):.{digits - 1}e}"] if digits > 0 and len(level) < 18 else []
        return [level, f"{level}.0", f"{level}.00", *(text for text in short if canonical(text) == level)]
    if re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", level):
        return [level, f"{level} 00:00:00"]
    if level in BOOLEANS:
        return [level, level.title(), level.upper()]
    return [level, unicodedata.normalize("NFD", level), level.replace("\n", "\r\n")]


def _lookup(cell: Sql, effects: dict[str, Sql], unseen: Sql, depth: int = 1) -> Sql:
    """Many levels are first told apart by single characters, so that no row is compared with them all."""
    if len(effects) > _LONGEST_CASE and depth <= _DEEPEST_CASE:
        positions = range(min(max(map(len, effects)), 200))
        position = min(positions, key=lambda at: _crowding([level[at : at + 1] for level in effects]))
        groups: dict[str, dict[str, Sql]] = {}
        for level, own in effects.items():
            groups.setdefault(level[position : position + 1], {})[level] = own
        branches = [(string(key), _lookup(cell, group, unseen, depth + 1)) for key, group in groups.items()]
        character = exp.Substring(this=cell, start=number(str(position + 1)), length=number("1"))
        return choice(branches, unseen, character)
    return choice([(string(level), own) for level, own in effects.items()], unseen, cell)


def _crowding(characters: list[str]) -> int:
    """The pairs of levels that a character leaves together."""
    return int(np.square(np.unique(characters, return_counts=True)[1]).sum())
