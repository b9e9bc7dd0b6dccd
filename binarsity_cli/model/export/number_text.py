"""Reading a number from a cell of any type, in the functions that SQLite and DuckDB share.

SQLite would cast `$7,655` to zero and `4%` to four, so text is checked before it is cast.
"""

from collections.abc import Collection, Sequence

import numpy as np

from binarsity_cli.model.export.dialects import PORTABLE
from binarsity_cli.model.export.literals import double, exact, identifier, number, string
from binarsity_cli.model.export.nodes import NULL, Sql, bracketed_sum, choice, filled, listing
from binarsity_cli.tables.cells.traits import NO_NUMBER, TRUTHS
from binarsity_cli.tables.columns import ColumnSpec

UNREADABLE = double(-9e307)
"""The value of a cell that the query cannot read, since NULL stands for a missing one."""
REFUSED = string("?")
"""The same, while the cell is still text."""
DIGITS = "'0123456789'"
# Not IN, because DuckDB makes a join of each long list, and cannot plan a thousand of them.
_NO_NUMBER = string("|".join(["", *sorted(NO_NUMBER), ""]))
_CURRENCIES = "'$¢£¥€₹₩₽₺₪₫฿₴₦₱'"
_ORNAMENTS = "' %()+-ABCDEFGHIJKLMNOPQRSTUVWXYZkrzłč' || " + _CURRENCIES
_MOST_GROUPS = 6
_EXACT_LENGTH = 16
"""With a decimal mark that leaves 15 digits, which make a whole number that a double holds."""


def missing_branches(spec: ColumnSpec, column: Sql, text: Sql) -> list[tuple[Sql, Sql]]:
    """`text` is the column's, without outer spaces."""
    is_blank = filled(
        "{0} IS NULL OR INSTR({1}, '|' || LOWER(REPLACE({2}, '|', '!')) || '|') > 0", column, _NO_NUMBER, text
    )
    tokens = [filled('{0} COLLATE "binary" = {1}', text, string(token)) for token in spec.missing]
    return [(test, NULL) for test in [is_blank, *tokens]]


def number_steps(spec: ColumnSpec, column: Sql, bounds: Collection[float]) -> list[Sql]:
    """From the stored cell to its value. In each step, `column` is the result of the one before."""
    stored = filled("CAST({0} AS STRING)", column)
    is_stored = filled("TYPEOF({0}) = 'real' OR {0} LIKE ' %'", column)
    return [
        choice(_stored_branches(column, stored, bounds), _bare(spec, column)),
        choice([(is_stored, stored)], _ungrouped(spec, column)),
        choice([(is_stored, filled(PORTABLE.double, column))], _value(spec, column)),
    ]


def has_doubtful_mark(columns: Sequence[tuple[ColumnSpec, Sql]], table: Sql, alias: Sql) -> Sql:
    """Whether the row has a cell such as 1.234, while the table shows another decimal mark than training did.

    `predict` then reads that cell by the table's mark. The test belongs beside the second of `number_steps`.
    """
    is_unclear = (
        "TYPEOF({0}) <> 'real' AND {0} || '%' GLOB '*[0-9][.,][0-9][0-9][0-9][%e]*'\n"
        "      AND NOT {0} GLOB '*[.,]*[.,]*' AND NOT {0} LIKE ' %'"
    )
    digits = f"CASE WHEN {PORTABLE.is_text} THEN TRIM(CAST({{0}} AS TEXT), {_ORNAMENTS}) END AS {{1}}"
    return filled(
        "CASE WHEN {0} THEN EXISTS (SELECT 1 FROM (\nSELECT {1} FROM {2}\n) AS {3} WHERE {4}) END",
        _any_of([filled(is_unclear, column) for _, column in columns]),
        listing((filled(digits, column, identifier(spec.name)) for spec, column in columns), ",\n  "),
        table,
        alias,
        _any_of([_contradicts(spec.decimal, column) for spec, column in columns]),
    )


def _contradicts(mark: str, digits: Sql) -> Sql:
    """Whether the digits cannot have this decimal mark: another follows it, or a group is malformed."""
    group = "," if mark == "." else "."
    return filled(
        f"{{0}} GLOB '*[0-9]*' AND ({{0}} GLOB '*{mark}*[.,]*' OR INSTR({{0}}, '{group}') > 0\n"
        f"      AND NOT ({{0}} GLOB '[1-9]*' AND INSTR({{0}}, '{group}') <= 4\n"
        f"      AND {{0}} || '{mark}' GLOB '*{group}[0-9][0-9][0-9]{mark}*'))",
        digits,
    )


def _any_of(tests: list[Sql]) -> Sql:
    """As a sum, which can be nested to any length."""
    return filled("{0} > 0", bracketed_sum([choice([(test, number("1"))], number("0")) for test in tests]))


def _stored_branches(column: Sql, stored: Sql, bounds: Collection[float]) -> list[tuple[Sql, Sql]]:
    """A stored number passes the later steps unchanged.

    SQLite's text of a float has only 15 digits, but its cast to STRING leaves it a float. Any other number
    becomes text, which a leading space marks.
    """
    is_number = "TYPEOF({0}) IN ('integer', 'INTEGER', 'UINTEGER', 'DOUBLE') OR TYPEOF({0}) LIKE '%INT'"
    is_number += " OR TYPEOF({0}) LIKE 'DECIMAL%)'"
    marked = "' ' || NULLIF(NULLIF(CAST({0} AS TEXT), 'nan'), '-nan')"
    single = _snapped(filled(PORTABLE.double, column), bounds)
    return [
        (filled("TYPEOF({0}) = 'real'", column), stored),
        (filled(is_number, column), filled(marked, column)),
        (filled(PORTABLE.is_single or "", column), filled(marked, single)),
        (filled("TYPEOF({0}) = 'BOOLEAN'", column), filled("' ' || CAST({0} AS INT)", column)),
    ]


def _bare(spec: ColumnSpec, column: Sql) -> Sql:
    """The number in lower case and without its currency; or the one that a word stands for."""
    text = filled("TRIM(CAST({0} AS TEXT))", column)
    branches = missing_branches(spec, column, text)
    for code, label in spec.labels:
        branches.append((filled('{0} COLLATE "binary" = {1}', text, string(label)), string(f" {code}")))
    for word, truth in TRUTHS.items() if spec.truths else ():
        branches.append((filled("LOWER({0}) = {1}", text, string(word)), string(str(int(truth)))))
    amount = filled(
        f"CASE WHEN INSTR({_CURRENCIES}, SUBSTR({{0}}, 1, 1)) > 0 THEN LTRIM(SUBSTR({{0}}, 2))\n"
        f"      WHEN INSTR({_CURRENCIES}, SUBSTR({{0}}, -1)) > 0 "
        "THEN RTRIM(SUBSTR({0}, 1, LENGTH({0}) - 1))\n"
        f"      WHEN {{0}} LIKE '-_%' AND INSTR({_CURRENCIES}, SUBSTR({{0}}, 2, 1)) > 0 "
        "THEN '-' || SUBSTR({0}, 3)\n"
        "      ELSE LOWER({0}) END",
        text,
    )
    percentage = filled("REPLACE({0}, ' %', '%')", text)
    return choice([*branches, (filled("INSTR({0}, '%') > 0", text), percentage)], amount)


def _snapped(value: Sql, bounds: Collection[float]) -> Sql:
    """`predict` rounds the cuts for a 4-byte float. So one that equals a rounded cut stands for that cut."""
    with np.errstate(over="ignore"):
        bound_of = {float(np.float32(bound)): bound for bound in sorted(bounds)}
    moved = [(single, bound) for single, bound in bound_of.items() if single != bound]
    return choice([(number(exact(single)), number(exact(bound))) for single, bound in moved], value, value)


def _ungrouped(spec: ColumnSpec, text: Sql) -> Sql:
    """With a decimal dot and no grouping. Where `predict` needs the column's other cells, it is refused."""
    mark, group = (".", ",") if spec.decimal == "." else (",", ".")
    dotted = "{0}" if mark == "." else "REPLACE({0}, ',', '.')"
    unsigned = "LTRIM({0}, '+-')"
    n_groups = f"(LENGTH({{0}}) - LENGTH(REPLACE({{0}}, '{group}', '')))"
    one_group = group + "[0-9]" * 3
    is_grouped = filled(
        f"{unsigned} GLOB '[1-9]*' AND INSTR({unsigned}, '{group}') BETWEEN 2 AND 4\n"
        f"      AND {n_groups} <= {_MOST_GROUPS} AND LTRIM({unsigned}, {DIGITS}) || '%'\n"
        f"      GLOB SUBSTR('{one_group * _MOST_GROUPS}', 1, {len(one_group)} * {n_groups}) || '[{mark}%e]*'",
        text,
    )
    joined = filled(dotted.format(f"REPLACE({{0}}, '{group}', '')"), text)
    branches = [
        (filled("{0} || '%' GLOB '*,[%e]*'", text), REFUSED),
        (filled(f"INSTR({{0}}, '{group}') = 0", text), filled(dotted, text)),
        (is_grouped, joined if spec.thousands else REFUSED),
    ]
    return choice(branches, text)


def _value(spec: ColumnSpec, text: Sql) -> Sql:
    """SQLite misreads a few decimals, so a short one is a quotient of whole numbers."""
    body = "RTRIM({0}, '%')"
    middle = f"TRIM(LTRIM({body}, '+-'), {DIGITS})"
    percent_places = " + 2 * (LENGTH({0}) - LENGTH(" + body + "))" if spec.percent == "fraction" else ""
    places = f"LENGTH(LTRIM(LTRIM({body}, '+-0123456789'), '.')){percent_places}"
    is_malformed = "NOT {0} GLOB '*[0-9]*' OR {0} GLOB '[-+][-+]*' OR {0} GLOB '*%?' OR {0} GLOB '*.*.*'"
    has_exponent = (
        f"LTRIM({middle}, '.0123456789') IN ('e', 'e+', 'e-') AND {{0}} GLOB '*[0-9]*e*[0-9]'\n"
        "      AND NOT {0} GLOB '*e*[0-9][0-9][0-9][0-9]'"
    )
    percent = "e-2" if spec.percent == "fraction" else ""
    branches = [
        ("{0} IS NULL", NULL),
        ("{0} IN ('inf', '+inf', 'infinity')", number(exact(np.inf))),
        ("{0} IN ('-inf', '-infinity')", number(exact(-np.inf))),
        (is_malformed, UNREADABLE),
        (has_exponent, filled(PORTABLE.double, text)),
        (f"{middle} NOT IN ('', '.')", UNREADABLE),
        (
            f"LENGTH({body}) > {_EXACT_LENGTH}",
            filled(f"CAST(REPLACE({{0}}, '%', '{percent}') AS DOUBLE)", text),
        ),
    ]
    quotient = f"CAST(REPLACE({body}, '.', '') AS DOUBLE)\n      / CAST('1e' || ({places}) AS DOUBLE)"
    return choice([(filled(test, text), result) for test, result in branches], filled(quotient, text))
