"""A cell of a column of months as the text 2024-03, however the reader would let it be written."""

from functools import cache
from typing import Any

from sqlglot import exp, parse_one

from binarsity_cli.tables.cells.dates import MONTH_KEYS, USUAL_CENTURY


def iso_month(text: Any, century: int | None) -> Any:
    """`text` is in lower case, without outer spaces. What is no month gives text of another shape."""
    return _template(century or USUAL_CENTURY).transform(
        lambda node: text.copy() if isinstance(node, exp.Column) else node
    )


@cache
def _template(century: int) -> Any:
    # A key stands at the same place in one string as its month does in the other.
    keys = "".join(f"|{key}" for key in MONTH_KEYS) + "|"
    numbers = "".join(f"{number:02}".ljust(len(key) + 1) for key, number in MONTH_KEYS.items())
    short, (hundreds, first) = "SUBSTRING(cell, 5)", divmod(century, 100)
    is_year_first = "SUBSTRING(cell, 1, 2) IN ('18', '19', '20', '21', '99')"
    rest = f"CASE WHEN {is_year_first} THEN {short} ELSE RTRIM(cell, '0123456789') END"
    key = f"'|' || SUBSTRING(TRIM({rest}, '-/ .,'), 1, 3) || '|'"
    # Other engines see a pandas Period as what Parquet stores: the months since 1970-01.
    count = "(CAST(cell AS INT) + 1970 * 12)"
    return parse_one(f"""CASE
        WHEN {is_year_first} AND (cell LIKE '____-0_%' OR cell LIKE '____-1_%') THEN SUBSTRING(cell, 1, 7)
        WHEN LENGTH(LTRIM(cell, '-')) BETWEEN 1 AND 3 AND LTRIM(LTRIM(cell, '-'), '0123456789') = ''
            THEN CAST(CAST(({count} - {count} % 12) / 12 AS INT) AS TEXT) || '-'
                || SUBSTRING('010203040506070809101112', {count} % 12 * 2 + 1, 2)
        ELSE COALESCE(CASE
            WHEN {is_year_first} THEN SUBSTRING(cell, 1, 4)
            WHEN cell NOT LIKE '___-__' THEN SUBSTRING(cell, LENGTH(cell) - 3)
            WHEN {short} < '{first:02}' THEN '{hundreds + 1}' || {short}
            ELSE '{hundreds}' || {short} END
            || '-' || SUBSTRING('{numbers}', NULLIF(STR_POSITION('{keys}', {key}), 0), 2), '') END
    """)
