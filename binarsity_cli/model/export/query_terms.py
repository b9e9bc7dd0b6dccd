"""One column's effect as a CASE expression that reads a cell as `predict` does."""

import re
import unicodedata
from collections.abc import Iterator

import numpy as np

from binarsity_cli.model.binning.bins import Intervals, Levels
from binarsity_cli.model.explain.rules import missing_values
from binarsity_cli.model.export.literals import double, exact, float32_range, string
from binarsity_cli.model.fitted.model import Term
from binarsity_cli.tables.cells.levels import BOOLEANS, canonical
from binarsity_cli.tables.cells.numbers import read_number
from binarsity_cli.tables.cells.traits import NO_NUMBER, NOT_AVAILABLE
from binarsity_cli.tables.columns import ColumnSpec

_SPACES = string(" \t\u00a0\u3000\r\n")
# LIKE, because DuckDB makes a join of each long IN list, and cannot plan a thousand of them.
_NO_NUMBER = string("|".join(["", *sorted(NO_NUMBER), ""]))
_LONGEST_CASE = 64
_DEEPEST_CASE = 3

Branch = tuple[str, str]
"""What follows WHEN, and what follows THEN."""


def effect(term: Term, column: str) -> str:
    spec, bins = term.column.spec, term.column.bins
    effects = [double(value) for value in term.effects.tolist()]
    missing = effects[-1] if bins.has_missing else "0"
    if isinstance(bins, Levels):
        return _levels(spec, bins, effects, missing, column)
    return _steps(spec, bins, effects, missing, column)


def zero_exposure(spec: ColumnSpec, column: str) -> str:
    """The branches for exposures without a logarithm. One that `predict` refuses gives NULL."""
    value = _number(column)
    refused = [*_missing_tests(spec, column), f"{value} NOT BETWEEN 0 AND 1e308"]
    return "".join(f"WHEN {test} THEN NULL\n" for test in refused) + f"WHEN {value} = 0 THEN 0"


def log_exposure(column: str) -> str:
    return f"LN({_number(column)})"


def _case(subject: str, branches: list[Branch], otherwise: str, depth: int = 1) -> str:
    """Indented as it is built, since a literal may hold line ends of its own."""
    indent = "\n" + "  " * (depth + 1)
    lines = [f"WHEN {test} THEN {result}" for test, result in branches]
    return (
        f"CASE {subject}".rstrip()
        + "".join(indent + line for line in lines)
        + f"{indent}ELSE {otherwise} END"
    )


def _text(column: str) -> str:
    return f"CAST({column} AS TEXT)"


def _number(column: str) -> str:
    return f"CAST({column} AS DOUBLE PRECISION)"


def _moment(column: str) -> str:
    """ISO text sorts as time does, and is the one form of a date that all engines share."""
    return f"RTRIM(REPLACE(TRIM({_text(column)}), 'T', ' '), 'Z')"


def _steps(spec: ColumnSpec, bins: Intervals, effects: list[str], missing: str, column: str) -> str:
    branches = [(test, missing) for test in _missing_tests(spec, column)]
    if spec.kind != "number":
        shape = "__:__%" if spec.kind == "time" else "____-__-__%"
        branches.append((f"{_moment(column)} NOT LIKE '{shape}'", "NULL"))
    specials = zip(bins.specials, effects[bins.n_ordered :], strict=False)
    # Of special values that are the same float32, `predict` applies the last.
    branches += reversed([(_equals(spec, column, value), own) for value, own in specials])
    cuts = zip(bins.cuts.tolist(), effects, strict=False)
    branches += [(_below(spec, column, cut), own) for cut, own in cuts]
    return _case("", branches, effects[len(bins.cuts)])


def _missing_tests(spec: ColumnSpec, column: str) -> Iterator[str]:
    """By the cell's text: DuckDB has a NaN, and SQLite would cast an empty string to zero."""
    cell = f"TRIM({_text(column)})"
    yield f"{column} IS NULL OR {_NO_NUMBER} LIKE '%|' || LOWER({cell}) || '|%'"
    yield from (f"{cell} = {string(token)}" for token in spec.missing)
    for value in missing_values(spec):
        yield _equals(spec, column, value)


def _below(spec: ColumnSpec, column: str, cut: float) -> str:
    if spec.kind != "number":
        return f"{_moment(column)} < {string(_spellings_of_moment(spec, cut)[0])}"
    if spec.float32:
        return f"{_number(column)} < {exact(float32_range(cut)[0])} /* {spec.show(cut)} as float32 */"
    return f"{_number(column)} < {exact(cut)}"


def _equals(spec: ColumnSpec, column: str, value: float) -> str:
    if spec.kind != "number":
        return f"{_moment(column)} BETWEEN {' AND '.join(map(string, _spellings_of_moment(spec, value)))}"
    if spec.float32:
        bounds = " AND ".join(map(exact, float32_range(value)))
        return f"{_number(column)} BETWEEN {bounds} /* {spec.show(value)} as float32 */"
    return f"{_number(column)} = {exact(value)}"


def _spellings_of_moment(spec: ColumnSpec, value: float) -> tuple[str, str]:
    """The shortest and the longest, which sort first and last."""
    whole, _, fraction = spec.show(value).partition(".")
    whole += "" if ":" in whole else " 00:00:00"
    longest = f"{whole}.{fraction:0<9}"
    return longest.rstrip("0") if fraction else whole.removesuffix(":00").removesuffix(" 00:00"), longest


def _levels(spec: ColumnSpec, bins: Levels, effects: list[str], missing: str, column: str) -> str:
    is_boolean = set(bins.levels) <= set(BOOLEANS)
    cell = f"TRIM(COALESCE({_text(column)}, ''), {_SPACES})"
    tokens = ["", *map(canonical, spec.missing), *(sorted(NOT_AVAILABLE) if spec.na_is_missing else ())]
    if all(map(read_number, bins.levels)):  # Such levels may be stored as floats, with DuckDB's NaN.
        tokens += ["nan", "-nan"]
    known = dict(zip(bins.levels, effects, strict=False))
    known |= dict.fromkeys(tokens if bins.has_missing else (), missing)
    if is_boolean:  # SQLite stores a boolean as 0 or 1.
        cell = f"LOWER({cell})"
        known = {
            digit: known[word] for digit, word in zip("10", BOOLEANS, strict=True) if word in known
        } | known
    spelt = {spelling: own for level, own in known.items() for spelling in _spellings(level)} | known
    return _lookup(cell, {key.lower(): own for key, own in spelt.items()} if is_boolean else spelt, 1)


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


def _lookup(cell: str, effects: dict[str, str], depth: int) -> str:
    """Many levels are first told apart by single characters, so that no row is compared with them all."""
    if len(effects) > _LONGEST_CASE and depth <= _DEEPEST_CASE:
        positions = range(min(max(map(len, effects)), 200))
        position = min(positions, key=lambda at: _crowding([level[at : at + 1] for level in effects]))
        groups: dict[str, dict[str, str]] = {}
        for level, own in effects.items():
            groups.setdefault(level[position : position + 1], {})[level] = own
        branches = [(string(key), _lookup(cell, group, depth + 1)) for key, group in groups.items()]
        return _case(f"SUBSTR({cell}, {position + 1}, 1)", branches, "0", depth)
    return _case(cell, [(string(level), own) for level, own in effects.items()], "0", depth)


def _crowding(characters: list[str]) -> int:
    """The pairs of levels that a character leaves together."""
    return int(np.square(np.unique(characters, return_counts=True)[1]).sum())
