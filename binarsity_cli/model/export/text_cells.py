"""The level of a text cell in SQL, found as `predict` finds it."""

from collections.abc import Collection, Mapping
from functools import cached_property

import numpy as np
from sqlglot import exp

from binarsity_cli.base.notices import ignore
from binarsity_cli.model.binning.bins import Levels
from binarsity_cli.model.export.dialects import PORTABLE, Dialect
from binarsity_cli.model.export.level_text import level_steps, shared_numbers, spellings
from binarsity_cli.model.export.literals import ZERO, number, string
from binarsity_cli.model.export.nodes import NULL, Sql, chain, choice, filled, listing
from binarsity_cli.tables.cells.levels import canonical, text_column
from binarsity_cli.tables.cells.traits import NOT_AVAILABLE
from binarsity_cli.tables.columns import ColumnSpec
from binarsity_cli.tables.labels import LabelMatcher

_LONGEST_CASE = 64
_DEEPEST_CASE = 3
_MOST_BRANCHES, _LONGEST_PACK = 10_000, 256
"""SQLite's time to prepare a query grows with the square of its constants."""
_MARKS = "|~^#"


class TextCell:
    """`bins` has all the column's levels, on which it depends how a cell is read."""

    def __init__(self, spec: ColumnSpec, bins: Levels, column: Sql, dialect: Dialect) -> None:
        self.spec, self.bins, self.dialect = spec, bins, dialect
        self._texts = [*bins.levels, *(canonical(token, spec.exact) for token in spec.missing)]
        self._texts += [text for pair in spec.labels for text in pair]
        self._texts += list(bins.code_of_value) if spec.exact else []
        self._texts += [canonical(level) for level in bins.levels if "e+" in level]
        self._texts += ["NA"] if bins.null_code < bins.size else []
        self.steps = level_steps(spec, self._texts, shared_numbers(bins.levels), column, dialect)
        self._column = column
        self._level = filled(dialect.verbatim, column)
        self._lower = exp.Lower(this=self._level)

    def doubts(self) -> list[Sql]:
        """If one of these tests holds, the row gets NULL."""
        return [exp.Is(this=self._column, expression=NULL)]

    def _codes(self, texts: list[str]) -> list[int]:
        """The code that `predict` gives to each of these cells."""
        spec = self.spec
        if spec.labels:
            matcher = LabelMatcher(spec, None, ignore)
            texts = [matcher.level(text, is_number=False) for text in texts]
        rows = np.arange(len(texts), dtype=np.int32)
        read = text_column(rows, texts, spec.missing, spec.na_is_missing, spec.exact)
        return self.bins.encode(read.codes, read.levels).tolist()

    @cached_property
    def _readings(self) -> list[tuple[Sql, dict[str, int]]]:
        """Forms of the cell, each with the code of every text that it may be. The first match counts."""
        bins = self.bins
        words = dict(bins.code_of_truth)
        if self.spec.na_is_missing:
            words |= {word: bins.null_code for word in sorted(NOT_AVAILABLE) if word[0] != "#"}
        texts = ["", *self._texts]
        codes = dict(zip(texts, self._codes(texts), strict=True))
        exactly = {spelling: code for text, code in codes.items() for spelling in spellings(text)} | codes

        def later_code(text: str) -> int | None:
            return words.get(text.lower(), bins.code_of_digits.get(text.lstrip("0")))

        exactly = {text: code for text, code in exactly.items() if not text or code != later_code(text)}
        unpadded = filled(self.dialect.left_trimmed, self._level, string("0"))
        readings = [(self._level, exactly), (self._lower, words), (unpadded, bins.code_of_digits)]
        return [(form, codes) for form, codes in readings if codes]

    def lookup(self, results: Mapping[int, Sql]) -> Sql:
        """The result for the code of the cell's level, or zero."""
        *earlier, (last, last_codes) = self._readings
        last_results = {key: results[code] for key, code in last_codes.items() if code in results}
        stages = [
            self._cases(form, {key: results.get(code, ZERO) for key, code in codes.items()}, NULL)
            for form, codes in earlier
        ]
        final = self._cases(last, last_results, ZERO)
        return exp.Coalesce(this=stages[0], expressions=[*stages[1:], final]) if stages else final

    def among(self, wanted: Collection[int]) -> Sql:
        """Whether the cell's level has one of these codes."""
        if self.dialect is PORTABLE:  # DuckDB makes a join of each long IN, and cannot plan a thousand.
            return exp.EQ(this=self.lookup(dict.fromkeys(wanted, number("1"))), expression=number("1"))
        others = [text for text, code in self._readings[0][1].items() if code not in wanted]
        tests = []
        for form, codes in self._readings:
            keys = [key for key, code in codes.items() if code in wanted]
            if not keys:
                continue
            test = self._in(form, keys)
            # A later form could take a token of --missing for a level, and without its zeros 0 is empty.
            as_form = str.lower if form is self._lower else lambda text: text.lstrip("0")
            taken = [] if form is self._level else [text for text in others if as_form(text) in keys]
            if taken:
                test = exp.And(this=test, expression=exp.Not(this=self._in(self._level, taken)))
            tests.append(test)
        if not tests:
            return filled("{0} = 1", ZERO)
        return exp.Paren(this=chain(exp.Or, tests)) if len(tests) > 1 else tests[0]

    def _in(self, form: Sql, keys: list[str]) -> Sql:
        if len(keys) == 1:
            return exp.EQ(this=form, expression=string(keys[0]))
        return filled(self.dialect.among, form, listing(map(string, keys)))

    def _cases(self, form: Sql, results: dict[str, Sql], otherwise: Sql) -> Sql:
        if form is not self._lower or self.dialect is PORTABLE:
            is_packed = self.dialect.packs_levels and len(results) > _MOST_BRANCHES
            return _lookup(form, results, otherwise, is_packed)
        by_result: dict[int, list[str]] = {}
        for word, result in results.items():
            by_result.setdefault(id(result), []).append(word)
        return choice([(self._in(form, words), results[words[0]]) for words in by_result.values()], otherwise)


def _lookup(cell: Sql, effects: dict[str, Sql], unseen: Sql, is_packed: bool, depth: int = 1) -> Sql:
    """Many levels are first told apart by single characters, so that no row is compared with them all."""
    if len(effects) > (_LONGEST_PACK if is_packed else _LONGEST_CASE) and depth <= _DEEPEST_CASE:
        positions = range(min(max(map(len, effects)), 200))
        position = min(
            positions, key=lambda start: _crowding([level[start : start + 1] for level in effects])
        )
        groups: dict[str, dict[str, Sql]] = {}
        for level, effect in effects.items():
            groups.setdefault(level[position : position + 1], {})[level] = effect
        branches = [
            (string(key), _lookup(cell, group, unseen, is_packed, depth + 1)) for key, group in groups.items()
        ]
        character = exp.Substring(this=cell, start=number(str(position + 1)), length=number("1"))
        return choice(branches, unseen, character)
    return (_packed if is_packed else _branches)(cell, effects, unseen)


def _branches(cell: Sql, effects: dict[str, Sql], unseen: Sql) -> Sql:
    return choice([(string(level), effect) for level, effect in effects.items()], unseen, cell)


def _packed(cell: Sql, effects: dict[str, Sql], unseen: Sql) -> Sql:
    """Two strings, in which each number stands at the place of its level: '0.5   -1.25 ' and '|a|   |b|   '.

    No mark follows another, so a cell that holds one matches nothing once it is doubled. A level with a line
    end keeps a branch, since an editor that changed it would shift all the later places.
    """
    mark = min(_MARKS, key="".join(effects).count)
    texts = {level: effect.this for level, effect in effects.items() if _can_be_packed(level, mark)}
    if not texts:
        return _branches(cell, effects, unseen)
    width = max(map(len, texts.values()))
    slots = [(text, f"{mark}{level}{mark}", max(width, len(level) + 2) + 1) for level, text in texts.items()]
    kind = "DOUBLE PRECISION" if any("e" in text for text in texts.values()) else "BIGINT"
    needle = f"'{mark}' || REPLACE({{2}}, '{mark}', '{2 * mark}') || '{mark}'"
    unpacked = filled(
        f"COALESCE(CAST(SUBSTR(\n{{0}}, NULLIF(INSTR(\n{{1}}, {needle}), 0), {width}) AS {kind}), {{3}})",
        string("".join(text.ljust(size) for text, _, size in slots)),
        string("".join(marked.ljust(size) for _, marked, size in slots)),
        cell,
        unseen,
    )
    return _branches(
        cell, {level: effect for level, effect in effects.items() if level not in texts}, unpacked
    )


def _can_be_packed(level: str, mark: str) -> bool:
    return bool(level) and level.isprintable() and mark not in level


def _crowding(characters: list[str]) -> int:
    """The pairs of levels that a character leaves together."""
    return int(np.square(np.unique(characters, return_counts=True)[1]).sum())
