"""Reading a date, a time or a month from its text, in the functions that SQLite and DuckDB share.

They have no function of dates in common, so the text is brought to one layout and its fields are added up.
"""

from collections.abc import Collection

import numpy as np

from binarsity_cli.model.export.dialects import PORTABLE, Dialect
from binarsity_cli.model.export.literals import string
from binarsity_cli.model.export.nodes import NULL, Sql, choice, filled
from binarsity_cli.model.export.number_text import DIGITS, REFUSED, UNREADABLE, missing_branches
from binarsity_cli.tables.cells.dates import MONTH_KEYS, USUAL_CENTURY
from binarsity_cli.tables.columns import DAY, EPOCH, ColumnSpec

_NAMES = "january february march april may june july august september october november december"
_MONTHS = MONTH_KEYS | {name[:length]: MONTH_KEYS[name[:3]] for name in _NAMES.split() for length in (4, 9)}
_NO_MONTH = ("[0-9]* [0-9]*", "[0-9][0-9][0-9][0-9][0-9]*", "*[0-9.,][.,]*", "*[-/ ][-/ .,]*", "m[0-9]*")
"""Patterns with a year and a month in them, which the reader does not take."""
_LAYOUT = "9999-99-99 99:99:99.999999+9999"
_YEAR, _MONTH, _DAY, _HOUR, _MINUTE, _SECOND, _MICROS, _ZONE_HOURS, _ZONE_MINUTES = (
    f"CAST(SUBSTR({{0}}, {start}, {length}) AS BIGINT)"
    for start, length in [(1, 4), (6, 2), (9, 2), (12, 2), (15, 2), (18, 2), (21, 6), (28, 2), (30, 2)]
)
_LEAP_DAY = f"CAST({_YEAR} % 4 = 0 AND ({_YEAR} % 100 <> 0 OR {_YEAR} % 400 = 0) AS INT)"
_LAST_DAY = (
    f"CASE {_MONTH} WHEN 2 THEN 28 + {_LEAP_DAY}\n"
    f"      ELSE CAST(SUBSTR('312831303130313130313031', 2 * {_MONTH} - 1, 2) AS INT) END"
)
_UTC_CLOCK = (
    f"({_HOUR} * 3600 + {_MINUTE} * 60 + {_SECOND}\n"
    f"      - CAST(SUBSTR({{0}}, 27, 1) || '60' AS INT) * ({_ZONE_HOURS} * 60 + {_ZONE_MINUTES}))"
)
"""Seconds since the start of the day that is written. It is below zero where UTC has the day before."""


def moment_steps(spec: ColumnSpec, column: Sql, bounds: Collection[float]) -> list[Sql]:
    """From the stored cell to its value. In each step, `column` is the result of the one before."""
    text = filled("TRIM(CAST({0} AS TEXT))", column)
    if spec.kind == "month":
        iso = _month_as_date(column, text, spec.century or USUAL_CENTURY, bounds)
    else:
        iso = _time_as_date(text) if spec.kind == "time" else filled("UPPER({0})", text)
    return [choice(missing_branches(spec, column, text), iso), _laid_out(column), _value(spec, column)]


def _time_as_date(text: Sql) -> Sql:
    branches = [
        (filled("TRIM({0}, '0123456789:.') <> ''", text), REFUSED),
        (filled("{0} LIKE '_:%'", text), filled("'1970-01-01 0' || {0}", text)),
    ]
    return choice(branches, filled("'1970-01-01 ' || {0}", text))


def date_of_instant(iso: Sql, bounds: Collection[float], margin: int, dialect: Dialect) -> Sql:
    """The date in the ISO text of a zoned timestamp; refused within `margin` days of a month in `bounds`.

    `predict` takes the month on the timestamp's own clock, but a database keeps only the instant. So where
    a bin starts, the row may belong on either side.
    """
    starts = np.ceil(sorted(bounds)).astype("datetime64[M]").astype("datetime64[D]")
    days = np.unique(starts[:, None] + np.arange(-margin, margin))
    day = filled("SUBSTR({0}, 1, 10)", iso)
    # One string, since PostgreSQL would copy a branch for each day into the test of each cut.
    is_doubtful = filled(dialect.contains, string(" ".join(days.astype(str))), day)
    return choice([(is_doubtful, REFUSED)], day)


def _month_as_date(column: Sql, text: Sql, century: int, bounds: Collection[float]) -> Sql:
    """Text is in the month of its own clock."""
    is_date = filled("{0} GLOB '????-??-??' OR {0} GLOB '????-??-??[ T]??:??*'", text)
    branches = [
        # It is written in the session's zone, and two zones differ by up to 26 hours.
        (filled(PORTABLE.is_zoned, column), date_of_instant(text, bounds, 2, PORTABLE)),
        (is_date, filled("SUBSTR({0}, 1, 10)", text)),
        (filled(f"NOT {PORTABLE.is_text}", column), REFUSED),
    ]
    return choice(branches, _spelt_month(filled("LOWER({0})", text), century))


def _spelt_month(text: Sql, century: int) -> Sql:
    """Such as 2024q2, 3/2024 or mar-24."""
    hundreds, first = divmod(century, 100)
    is_year = "(SUBSTR({0}, 1, 2) IN ('18', '19', '20', '21') OR {0} = '9999')"
    start, rest, end = (filled(f"SUBSTR({{0}}, {span})", text) for span in ("1, 4", "5", "-4"))
    has_year_first = filled("{0} GLOB '[0-9][0-9][0-9][0-9]??*'", text)
    year = choice(
        [
            (filled(f"{is_year} AND {{1}}", start, has_year_first), start),
            (filled(f"{is_year} AND NOT {{1}} GLOB '*[0-9]????'", end, text), end),
            (filled("NOT {0} GLOB '[a-z][a-z][a-z]-[0-9][0-9]'", text), NULL),
            (filled(f"{{0}} < '{first:02}'", rest), filled(f"'{hundreds + 1}' || {{0}}", rest)),
        ],
        filled(f"'{hundreds}' || {{0}}", rest),
    )
    name = choice(
        [(has_year_first, filled("LTRIM({0}, '-/ ')", rest))],
        filled(f"RTRIM(RTRIM({{0}}, {DIGITS}), '-/ .,')", text),
    )
    months = [(string(key), string(f"-{month:02}-01")) for key, month in _MONTHS.items()]
    spelt = filled("COALESCE({0} || {1}, {2})", year, choice(months, NULL, name), REFUSED)
    is_malformed = filled(" OR ".join(f"{{0}} GLOB '{pattern}'" for pattern in _NO_MONTH), text)
    return choice([(is_malformed, REFUSED)], spelt)


def _laid_out(text: Sql) -> Sql:
    """ISO text with every field of the layout."""
    zone = "LTRIM(SUBSTR({0}, 12), '0123456789:.')"
    clock_length = f"(LENGTH(SUBSTR({{0}}, 12)) - LENGTH({zone}))"
    offset = f"REPLACE(LTRIM({zone}), ':', '')"
    clock = (
        f"SUBSTR(SUBSTR({{0}}, 12, {clock_length}) || SUBSTR('00:00:00.000000', {clock_length} + 1), 1, 15)"
    )
    has_clock = (
        f"SUBSTR({{0}}, 11, 1) IN (' ', 'T') AND ({clock_length} IN (5, 8)\n"
        f"      OR {clock_length} BETWEEN 10 AND 18 AND INSTR(SUBSTR({{0}}, 12, {clock_length}), '..') = 0)"
    )
    full_offset = (
        f"CASE WHEN LTRIM({zone}) IN ('', 'Z', 'UTC', 'GMT') THEN '+0000'\n"
        f"      WHEN LENGTH({offset}) = 3 THEN {offset} || '00' ELSE {offset} END"
    )
    branches = [
        (filled("{0} IS NULL", text), NULL),
        (filled("LENGTH({0}) = 10", text), filled("{0} || ' 00:00:00.000000+0000'", text)),
        (
            filled(has_clock, text),
            filled(f"SUBSTR({{0}}, 1, 10) || ' ' || {clock}\n      || {full_offset}", text),
        ),
    ]
    return choice(branches, REFUSED)


def _value(spec: ColumnSpec, text: Sql) -> Sql:
    """In the column's unit, and rounded as the reader rounds it."""
    pattern = _LAYOUT.replace("9", "[0-9]").replace("+", "[-+]")
    doubts = [
        f"NOT {{0}} GLOB '{pattern}'",
        f"{_YEAR} = 0 OR {_MONTH} NOT BETWEEN 1 AND 12",
        f"{_HOUR} > 23 OR {_MINUTE} > 59 OR {_SECOND} > 59",
        f"{_DAY} NOT BETWEEN 1 AND {_LAST_DAY}",
    ]
    if spec.kind == "month":
        value = f"({_YEAR} - {EPOCH.year}) * 12 + {_MONTH} - 1"
    else:
        seconds = f"(({_days()} * {DAY} + {_UTC_CLOCK}) * 1e6 + {_MICROS}) / 1e6"
        value = f"{seconds} / {DAY}" if spec.kind == "date" else seconds
    branches = [(filled("{0} IS NULL", text), NULL), *((filled(doubt, text), UNREADABLE) for doubt in doubts)]
    return choice(branches, filled(value, text))


def _days() -> str:
    """Since 1970-01-01. One engine's division of whole numbers rounds down, so each is made exact."""
    years = f"({_YEAR} - 1)"
    every_4, every_100, every_400 = (f"({years} - {years} % {period}) / {period}" for period in (4, 100, 400))
    return (
        f"({years} * 365 + {every_4}\n      - {every_100}\n      + {every_400}\n"
        f"      + CAST(SUBSTR('000031059090120151181212243273304334', 3 * {_MONTH} - 2, 3) AS INT)\n"
        f"      + CASE WHEN {_MONTH} > 2 THEN {_LEAP_DAY} ELSE 0 END + {_DAY} - {EPOCH.toordinal()})"
    )
