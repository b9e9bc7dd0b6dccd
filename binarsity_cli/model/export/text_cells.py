"""The level of a text cell in SQL, found as `predict` finds it."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from functools import cached_property

import numpy as np
from sqlglot import exp

from binarsity_cli.model.binning.bins import Levels
from binarsity_cli.model.export.dialects import PORTABLE, Dialect
from binarsity_cli.model.export.literals import ZERO, number, string
from binarsity_cli.model.export.nodes import Sql, chain, choice, filled, listing
from binarsity_cli.tables.cells.levels import BOOLEANS, canonical
from binarsity_cli.tables.cells.numbers import read_number
from binarsity_cli.tables.cells.traits import NOT_AVAILABLE
from binarsity_cli.tables.columns import ColumnSpec

_LONGEST_CASE = 64
_DEEPEST_CASE = 3
_MOST_BRANCHES, _LONGEST_PACK = 10_000, 256
"""SQLite's time to prepare a query grows with the square of its constants."""
_MARKS = "|~^#"


class TextCell:
    """`bins` has all the column's levels, on which it depends how a cell is read."""

    def __init__(self, spec: ColumnSpec, bins: Levels, column: Sql, dialect: Dialect) -> None:
        self.spec, self.bins, self.dialect = spec, bins, dialect
        self._level = filled(dialect.level, column)
        self._lower = exp.Lower(this=self._level)

    @cached_property
    def _readings(self) -> list[tuple[Sql, dict[str, int]]]:
        """Forms of the cell, each with the code of every text that it may be. The first match counts."""
        spec, bins, is_typed = self.spec, self.bins, self.dialect is not PORTABLE
        tokens = ["", *map(canonical, spec.missing)]
        if bins.code_of_truth or all(map(read_number, bins.levels)):  # As floats, these may be NaN.
            tokens += ["nan", "-nan"] if not is_typed else ["nan", "NaN"]
        respelt = {*bins.code_of_truth.values(), *bins.code_of_digits.values()}
        exactly = {level: code for level, code in bins.code_of.items() if code not in respelt}
        words = {key: code for key, code in _spelt(bins.code_of_truth).items() if key == key.lower()}
        if spec.na_is_missing:
            words |= {
                key: bins.missing_code for key in sorted(NOT_AVAILABLE) if not is_typed or key[0] != "#"
            }
        digits = {key or "0": code for key, code in bins.code_of_digits.items()}
        if self.dialect.unpadded:
            unpadded = filled(self.dialect.unpadded, self._level)
        else:
            unpadded = filled("LTRIM({0}, '0')", self._level)
            digits = {key.lstrip("0"): code for key, code in _spelt(digits).items()}
        exactly = _spelt(exactly | dict.fromkeys(tokens, bins.missing_code))
        readings = [(self._level, exactly), (self._lower, words), (unpadded, digits)]
        return [(form, codes) for form, codes in readings if codes]

    def lookup(self, results: Mapping[int, Sql]) -> Sql:
        """The result for the code of the cell's level, or zero."""
        *earlier, (last, codes) = self._readings
        found = {key: results[code] for key, code in codes.items() if code in results}
        stages = [
            self._cases(form, {key: results.get(code, ZERO) for key, code in own.items()}, exp.Null())
            for form, own in earlier
        ]
        final = self._cases(last, found, ZERO)
        return exp.Coalesce(this=stages[0], expressions=[*stages[1:], final]) if stages else final

    def among(self, wanted: Collection[int]) -> Sql:
        """Whether the cell's level has one of these codes."""
        if self.dialect is PORTABLE:  # DuckDB makes a join of each long IN, and cannot plan a thousand.
            return exp.EQ(this=self.lookup(dict.fromkeys(wanted, number("1"))), expression=number("1"))
        tests, taken = [], [key for key, code in self._readings[0][1].items() if code not in wanted]
        # A later form could take a token of --missing for a level, and LTRIM makes the empty cell 0.
        taken = taken if self.spec.missing else [""] * ("" in taken and "" in self._readings[-1][1])
        for form, codes in self._readings:
            if keys := [key for key, code in codes.items() if code in wanted]:
                unless = (
                    [exp.Not(this=self._in(self._level, taken))] if taken and form is not self._level else []
                )
                tests.append(chain(exp.And, [self._in(form, keys), *unless]))
        return exp.Paren(this=chain(exp.Or, tests)) if len(tests) > 1 else tests[0]

    def _in(self, form: Sql, keys: list[str]) -> Sql:
        if len(keys) == 1:
            return exp.EQ(this=form, expression=string(keys[0]))
        return filled(self.dialect.among, form, listing(map(string, keys)))

    def _cases(self, form: Sql, results: dict[str, Sql], otherwise: Sql) -> Sql:
        if form is not self._lower or self.dialect is PORTABLE:
            is_packed = self.dialect.packs_levels and len(results) > _MOST_BRANCHES
            return _lookup(form, results, otherwise, is_packed)
        words: dict[int, list[str]] = {}
        for word, result in results.items():
            words.setdefault(id(result), []).append(word)
        return choice([(self._in(form, own), results[own[0]]) for own in words.values()], otherwise)


def _spelt(codes: Mapping[str, int]) -> dict[str, int]:
    return {spelling: code for level, code in codes.items() for spelling in _spellings(level)} | dict(codes)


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


def _lookup(cell: Sql, effects: dict[str, Sql], unseen: Sql, is_packed: bool, depth: int = 1) -> Sql:
    """Many levels are first told apart by single characters, so that no row is compared with them all."""
    if len(effects) > (_LONGEST_PACK if is_packed else _LONGEST_CASE) and depth <= _DEEPEST_CASE:
        positions = range(min(max(map(len, effects)), 200))
        position = min(positions, key=lambda at: _crowding([level[at : at + 1] for level in effects]))
        groups: dict[str, dict[str, Sql]] = {}
        for level, own in effects.items():
            groups.setdefault(level[position : position + 1], {})[level] = own
        branches = [
            (string(key), _lookup(cell, group, unseen, is_packed, depth + 1)) for key, group in groups.items()
        ]
        character = exp.Substring(this=cell, start=number(str(position + 1)), length=number("1"))
        return choice(branches, unseen, character)
    return (_packed if is_packed else _branches)(cell, effects, unseen)


def _branches(cell: Sql, effects: dict[str, Sql], unseen: Sql) -> Sql:
    return choice([(string(level), own) for level, own in effects.items()], unseen, cell)


def _packed(cell: Sql, effects: dict[str, Sql], unseen: Sql) -> Sql:
    """Two strings, in which each number stands at the place of its level: '0.5   -1.25 ' and '|a|   |b|   '.

    No mark follows another, so a cell that holds one matches nothing once it is doubled. A level with a line
    end keeps a branch, since an editor that changed it would shift all the later places.
    """
    mark = min(_MARKS, key="".join(effects).count)
    texts = {level: own.this for level, own in effects.items() if _can_be_packed(level, mark)}
    if not texts:
        return _branches(cell, effects, unseen)
    width = max(map(len, texts.values()))
    slots = [(text, f"{mark}{level}{mark}", max(width, len(level) + 2) + 1) for level, text in texts.items()]
    kind = "DOUBLE PRECISION" if any("e" in text for text in texts.values()) else "BIGINT"
    needle = f"'{mark}' || REPLACE({{2}}, '{mark}', '{2 * mark}') || '{mark}'"
    found = filled(
        f"COALESCE(CAST(SUBSTR(\n{{0}}, NULLIF(INSTR(\n{{1}}, {needle}), 0), {width}) AS {kind}), {{3}})",
        string("".join(text.ljust(size) for text, _, size in slots)),
        string("".join(marked.ljust(size) for _, marked, size in slots)),
        cell,
        unseen,
    )
    return _branches(cell, {level: own for level, own in effects.items() if level not in texts}, found)


def _can_be_packed(level: str, mark: str) -> bool:
    return bool(level) and level.isprintable() and mark not in level


def _crowding(characters: list[str]) -> int:
    """The pairs of levels that a character leaves together."""
    return int(np.square(np.unique(characters, return_counts=True)[1]).sum())
