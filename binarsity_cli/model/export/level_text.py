"""Reading the level of a cell of any type. An empty text is missing, and NULL a cell that is in doubt."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from functools import cache

from sqlglot import exp

from binarsity_cli.model.export.dialects import Dialect
from binarsity_cli.model.export.literals import string
from binarsity_cli.model.export.nodes import NULL, Sql, choice, filled, listing
from binarsity_cli.tables.cells.levels import BOOLEANS, canonical
from binarsity_cli.tables.cells.traits import TRUTHS
from binarsity_cli.tables.columns import ColumnSpec

_NUMBER = re.compile(r"-?([0-9]+([.,][0-9]+)?(e[-+][0-9]+)?|inf)")
_END_OF_DUPLICATES = 0x2FA1E
_MOMENT = re.compile(r"(?P<date>[0-9]{4}-[0-9]{2}-[0-9]{2})|([0-9-]{10} )?[0-9:]{8}(\.[0-9]+)?")


def spellings(level: str) -> list[str]:
    """The ways in which a query may meet this level, beyond those that its steps undo."""
    if re.fullmatch(r"-?[0-9]{1,17}", level):
        shortened = (f"{int(level):.{places}e}" for places in range(9))
        return [level, *(text for text in shortened if canonical(text) == canonical(level.lstrip("0")))]
    moment = _MOMENT.fullmatch(level)
    if moment:
        whole, _, fraction = (f"{level} 00:00:00" if moment["date"] else level).partition(".")
        shortest = fraction.rstrip("0")
        return [
            level,
            f"{whole}.{shortest}".rstrip("."),
            f"{whole}.{shortest:0<3}",
            f"{whole}.{shortest:0<6}",
        ]
    return [level, unicodedata.normalize("NFD", level), level.replace("\n", "\r\n")]


def shared_numbers(levels: Collection[str]) -> list[str]:
    """The numbers that several levels spell, as 1.1 and 1.10 do, without their trailing zeros."""
    numbers = (level for level in levels if re.fullmatch(r"-?[0-9]+\.[0-9]*[1-9]0*", level))
    return [text for text, count in Counter(level.rstrip("0") for level in numbers).items() if count > 1]


def level_steps(
    spec: ColumnSpec, levels: Collection[str], shared: list[str], column: Sql, dialect: Dialect
) -> list[Sql]:
    """`levels` are all the texts that mean something, and `shared` the numbers that several of them spell.

    In a second step, `column` is the first's result.
    """
    has_numbers = any(_NUMBER.fullmatch(level) or level.lower() in TRUTHS for level in levels)
    has_moments = any(map(_MOMENT.fullmatch, levels))
    text = filled(dialect.text, column)
    branches = [(exp.Is(this=column, expression=NULL), string(""))]
    if dialect.has_nan:
        is_real = filled(dialect.is_real, column)
        branches.append((filled("{0} AND LOWER({1}) IN ('nan', '-nan')", is_real, text), string("")))
    if has_numbers:
        branches += _number_branches(spec, shared, column, dialect)
    stored = filled(dialect.stripped, choice(branches, filled(dialect.iso, column) if has_moments else text))

    text = filled(dialect.verbatim, column)
    respelt = [(doubt, NULL) for doubt in _doubts(spec, levels, text, dialect)]
    for word in BOOLEANS:
        if word in levels:
            respelt.append((filled(f"LOWER({{0}}) = '{word}'", text), string(word)))
    whole = filled(dialect.whole, text) if has_numbers and not spec.exact else text
    return [stored] if whole is text and not respelt else [stored, choice(respelt, whole)]


def _number_branches(
    spec: ColumnSpec, shared: list[str], column: Sql, dialect: Dialect
) -> list[tuple[Sql, Sql]]:
    """A stored number as the reader spells it. Engines differ on exponents, so those are in doubt."""
    text, is_real = filled(dialect.text, column), filled(dialect.is_real, column)
    without_zeros = filled(
        dialect.right_trimmed, filled(dialect.right_trimmed, text, string("0")), string(".")
    )
    shortest = filled("CASE WHEN {0} LIKE '%.%' THEN {1} ELSE {0} END", text, without_zeros)
    has_letters = "LOWER({1}) LIKE '%e%' OR LOWER({1}) LIKE '%inf%'"
    is_tiny = "{2} = '-0' OR REPLACE({2}, '-', '') LIKE '0.0000%'"
    branches = [(filled(f"{{0}} AND ({has_letters}\n      OR {is_tiny})", is_real, text, shortest), NULL)]
    if shared:  # The number no longer tells which level it was.
        is_shared = filled(dialect.among, shortest, listing(map(string, shared)))
        branches.append((filled("{0} AND {1}", is_real, is_shared), NULL))
    if dialect.is_garbled:
        branches.append((filled(dialect.is_garbled, column), NULL))
    # Where one value's label is another's code, text is the label and a number the code.
    labels = {label for _, label in spec.labels}
    for code, label in spec.labels:
        if code in labels and code != label:
            is_code = filled(
                "NOT ({0}) AND {1} = {2}", filled(dialect.is_text, column), shortest, string(code)
            )
            branches.append((is_code, string(label)))
    return [*branches, (is_real, shortest)]


def _doubts(spec: ColumnSpec, levels: Collection[str], text: Sql, dialect: Dialect) -> list[Sql]:
    """Cells that the reader might take for a level, in a spelling that the query does not list."""
    doubts = [filled("{0} LIKE '#%'", text)] if spec.na_is_missing else []
    listed = [spelling for level in levels for spelling in spellings(level)]
    for character in sorted(_variant_characters(levels)):
        doubt = filled(dialect.contains, text, string(character))
        known = sorted({spelling for spelling in listed if character in spelling})
        if known:
            doubt = filled("{0} AND NOT {1}", doubt, filled(dialect.among, text, listing(map(string, known))))
        doubts.append(doubt)
    return doubts


def _variant_characters(levels: Collection[str]) -> set[str]:
    """Every other Unicode form of a level, and every other line end, has one of these."""
    characters = set().union(*(level for level in levels if not level.isascii()))
    variants = {"\r"} if any("\n" in level for level in levels) else set()
    for character in characters:
        pieces = unicodedata.normalize("NFD", character)
        variants.update(pieces[1:], filter(unicodedata.combining, character))
        if not character.isascii():
            for piece in {character, *pieces}:
                variants.update(_duplicates().get(piece, ()))
    return variants


@cache
def _duplicates() -> dict[str, list[str]]:
    """The characters that Unicode replaces by each other one, as it does the angstrom sign by a letter."""
    replaced_by: dict[str, list[str]] = {}
    for character in map(chr, range(128, _END_OF_DUPLICATES)):
        if not unicodedata.is_normalized("NFC", character):
            replaced_by.setdefault(unicodedata.normalize("NFC", character)[0], []).append(character)
    return replaced_by
