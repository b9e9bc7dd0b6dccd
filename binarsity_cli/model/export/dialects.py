"""What differs between databases. In a template, {0} is the first operand and {1} the second."""

from collections.abc import Callable
from dataclasses import dataclass

_SPACES = "".join(char for char in map(chr, range(0x3001)) if char.isspace())
"""All that `str.strip` removes."""
_SPACE_PATTERN = r"^[\s\pZ\x0b\x1c-\x1f\x85]+|[\s\pZ\x0b\x1c-\x1f\x85]+$"
_WHOLE_PATTERN = "^(-?[0-9]+)([.]0+|,00?)$"
_AFTER_DIGITS = "LTRIM(SUBSTR({0}, 2), '0123456789')"
_MYSQL_TYPE = "JSON_TYPE(JSON_EXTRACT(JSON_ARRAY({0}), '$[0]'))"
_POSTGRES_TYPE = "CAST(PG_TYPEOF(COALESCE({0}, NULL)) AS TEXT)"
"""COALESCE turns a domain into its base type."""


def _standard(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _postgres(text: str) -> str:
    """With E, a backslash means the same whatever standard_conforming_strings says."""
    if text.isprintable() and "\\" not in text:
        return _standard(text)
    return "E" + _standard(_escaped(text, "\\"))


def _mysql(text: str) -> str:
    """In hexadecimal, a backslash means the same whatever sql_mode says."""
    if text.isprintable() and "\\" not in text:
        return _standard(text) if text.isascii() else "_utf8mb4" + _standard(text)
    return f"_utf8mb4 X'{text.encode('utf-8', 'backslashreplace').hex()}'"


def _spark(text: str) -> str:
    """Spark would replace ${name} even inside a string."""
    return "'" + _escaped(text, "\\'{") + "'"


def _escaped(text: str, special: str) -> str:
    def escape(code: int) -> str:
        return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"

    return "".join(char if char.isprintable() and char not in special else escape(ord(char)) for char in text)


@dataclass(frozen=True)
class Dialect:
    """The defaults serve the query without a dialect, which SQLite and DuckDB both read."""

    string: Callable[[str], str] = _standard
    quote: str = '"'
    longest_name: int | None = None
    """In bytes, if the engine cuts a longer one short."""
    ignores_case: bool = True
    """In names, even quoted ones."""

    # Forms of a cell.
    text: str = "CAST({0} AS TEXT)"
    iso: str = "CASE WHEN TYPEOF({0}) NOT LIKE '%TIME ZONE' THEN CAST({0} AS TEXT) END"
    """As `text`, with dates in ISO form and in UTC whatever the session's settings; failing that, NULL."""
    double: str = "CAST({0} AS DOUBLE PRECISION)"
    whole_number: str = "CAST({0} AS BIGINT)"
    moment: str | None = None
    """A date or a timestamp, whatever the session's time zone. None where they are ISO text."""
    timestamp: str = "TIMESTAMP '{0}'"
    """A literal to compare a `moment` with."""
    seconds: str = "{0}"
    """A `moment` in seconds since 1970."""
    clock: str | None = None
    """A time of day in seconds. None where it is ISO text."""
    has_intervals: bool = False
    """Whether there is a type for durations, which `clock` and `is_clock` also serve."""

    # Tests of a cell's type. Where one is None, the engine has no such type, or itself refuses the others.
    is_number: str | None = None
    is_text: str = "(TYPEOF({0}) IN ('text', 'VARCHAR') OR TYPEOF({0}) LIKE 'ENUM%')"
    is_real: str = "(TYPEOF({0}) IN ('real', 'FLOAT', 'DOUBLE') OR TYPEOF({0}) LIKE 'DECIMAL%')"
    """A float or a decimal."""
    is_single: str | None = "TYPEOF({0}) = 'FLOAT'"
    """A float of four bytes."""
    is_short_single: str | None = None
    """A slower test, if `is_single` misses a float that six digits write exactly."""
    is_moment: str | None = None
    is_zoned: str = "TYPEOF({0}) LIKE 'TIMESTAMP%ZONE'"
    """An instant. The engine has forgotten the zone in which it was written."""
    is_clock: str | None = None
    has_nan: bool = True
    no_number: str | None = None
    """What a numeric column may hold besides NULL for a missing value."""
    is_garbled: str | None = (
        "TYPEOF({0}) = 'real' AND CAST(CAST({0} AS TEXT) AS DOUBLE) <> CAST({0} AS DOUBLE)"
    )
    """A number whose `text` is not that number."""

    # Functions of text.
    stripped: str = f"TRIM({{0}}, '{_SPACES}') COLLATE \"binary\""
    """Without outer space, and compared character by character."""
    verbatim: str = "{0}"
    """A column of such text in an outer query, where the session's collation might apply again."""
    left_trimmed: str = "TRIM(LEADING {1} FROM {0})"
    right_trimmed: str = "TRIM(TRAILING {1} FROM {0})"
    whole: str = (
        "CASE WHEN ({0} GLOB '[0-9]*0' OR {0} GLOB '-[0-9]*0')\n      "
        f"AND ({_AFTER_DIGITS} IN (',0', ',00')\n      "
        f"OR RTRIM({_AFTER_DIGITS}, '0') = '.')\n      THEN RTRIM(RTRIM({{0}}, '0'), '.,') ELSE {{0}} END"
    )
    """7.0 and 7,00 as 7."""
    contains: str = "INSTR({0}, {1}) > 0"
    matches: str | None = None
    """A regular expression."""
    among: str = "{0} IN ({1})"

    # The query around them.
    barrier: str = ""
    """Ends an inner query whose columns the engine would otherwise compute anew at each use."""
    clip: str | None = "LEAST(GREATEST({0}, -{1}), {1})"
    score: str = "{0}"
    loss: str = "({0}, {1}, {2})"
    """The points that a term loses, its place, and its name."""
    losses_joined_by: str = ","
    reason: str = (
        "(WITH losses (lost, place, name) AS (VALUES{0})\n"
        "    SELECT CASE WHEN lost > 0 THEN name END FROM losses "
        "ORDER BY lost DESC, place LIMIT 1 OFFSET {1})"
    )
    """Of these losses, the name that this many come before.

    MySQL would garble backslashes to push a WHERE down.
    """
    rounds_decimals: bool = True
    """Whether every decimal is read as the nearest double."""
    is_loosely_typed: bool = False
    """Whether a numeric column may hold text."""
    packs_levels: bool = False
    """Whether very many levels go into strings, as the engine takes long to plan a branch for each."""


PORTABLE = Dialect(
    verbatim='{0} COLLATE "binary"',
    left_trimmed="LTRIM({0}, {1})",
    right_trimmed="RTRIM({0}, {1})",
    barrier=" LIMIT CASE WHEN TYPEOF('') = 'text' THEN -1 END OFFSET 0",  # No limit, as each engine says it.
    clip=None,
    rounds_decimals=False,
    packs_levels=True,
)
DIALECTS = {
    "sqlite": Dialect(
        iso=Dialect.text,
        is_number="TYPEOF({0}) IN ('integer', 'real')",
        is_text="TYPEOF({0}) = 'text'",
        is_real="TYPEOF({0}) = 'real'",
        is_single=None,
        has_nan=False,
        no_number="{0} = ''",
        stripped=f"TRIM({{0}}, CHAR({', '.join(str(ord(char)) for char in _SPACES)}))",
        left_trimmed=PORTABLE.left_trimmed,
        right_trimmed=PORTABLE.right_trimmed,
        barrier=" LIMIT -1 OFFSET 0",
        clip="MIN(MAX({0}, -{1}), {1})",
        rounds_decimals=False,
        is_loosely_typed=True,
        packs_levels=True,
    ),
    "duckdb": Dialect(
        iso=(
            "CASE WHEN TYPEOF({0}) LIKE 'TIMESTAMP%ZONE' THEN "
            "CAST(MAKE_TIMESTAMP(EPOCH_US(CAST(CAST({0} AS TEXT) AS TIMESTAMPTZ))) AS TEXT) "
            "ELSE CAST({0} AS TEXT) END"
        ),
        moment="EPOCH_US({0})",
        timestamp="EPOCH_US(TIMESTAMP '{0}')",
        seconds="{0} / 1e6",
        clock="EPOCH_US({0}) / 1e6",
        has_intervals=True,
        is_text="(TYPEOF({0}) = 'VARCHAR' OR TYPEOF({0}) LIKE 'ENUM%')",
        is_real="(TYPEOF({0}) IN ('FLOAT', 'DOUBLE') OR TYPEOF({0}) LIKE 'DECIMAL%')",
        is_moment="(TYPEOF({0}) = 'DATE' OR TYPEOF({0}) LIKE 'TIMESTAMP%') AND ISFINITE({0})",
        is_clock="TYPEOF({0}) IN ('TIME', 'TIME_NS', 'INTERVAL')",
        no_number="ISNAN({0})",
        is_garbled=None,
        stripped=f"REGEXP_REPLACE({{0}}, '{_SPACE_PATTERN}', '', 'g') COLLATE C",
        whole=rf"REGEXP_REPLACE({{0}}, '{_WHOLE_PATTERN}', '\1') COLLATE C",
        verbatim="{0} COLLATE C",
        matches="REGEXP_MATCHES({0}, {1})",
        among="LIST_CONTAINS([{1}], {0})",  # It makes a join of each long IN, and cannot plan a thousand.
        loss="{{'gain': -({0}), 'place': {1}, 'name': CASE WHEN {0} > 0 THEN {2} END}}",
        reason="LIST_SORT([{0}])[{1} + 1].name",
        packs_levels=True,
    ),
    "postgres": Dialect(
        string=_postgres,
        longest_name=63,
        ignores_case=False,
        iso=(
            f"CASE {_POSTGRES_TYPE} WHEN 'timestamp with time zone' THEN "
            "CAST(TO_CHAR(CAST(TO_JSON({0}) #>> '{{}}' AS TIMESTAMPTZ) AT TIME ZONE 'UTC', "
            "'YYYY-MM-DD HH24:MI:SS.US') AS TEXT)\n      "
            "WHEN 'timestamp without time zone' THEN REPLACE(TO_JSON({0}) #>> '{{}}', 'T', ' ')\n      "
            "ELSE TO_JSON({0}) #>> '{{}}' END"
        ),
        moment="EXTRACT(EPOCH FROM {0})",
        timestamp="EXTRACT(EPOCH FROM TIMESTAMP '{0}')",
        clock="EXTRACT(EPOCH FROM {0})",
        has_intervals=True,
        is_text=f"{_POSTGRES_TYPE} !~ '^(smallint|integer|bigint|real|double precision|numeric)$'",
        is_real=f"{_POSTGRES_TYPE} IN ('real', 'double precision', 'numeric')",
        is_single=f"{_POSTGRES_TYPE} = 'real'",
        is_moment=f"{_POSTGRES_TYPE} ~ '^(date|timestamp)' AND ISFINITE({{0}})",
        is_zoned=f"{_POSTGRES_TYPE} = 'timestamp with time zone'",
        is_clock=f"{_POSTGRES_TYPE} IN ('time without time zone', 'interval')",
        no_number="{0} = DOUBLE PRECISION 'NaN'",
        is_garbled=None,
        stripped=f'BTRIM({{0}}, {_postgres(_SPACES)}) COLLATE "C"',
        whole=rf"REGEXP_REPLACE({{0}}, '{_WHOLE_PATTERN}', E'\\1')",
        contains="STRPOS({0}, {1}) > 0",
        matches="{0} ~ {1}",
        score="CAST({0} AS DOUBLE PRECISION)",
    ),
    "mysql": Dialect(
        string=_mysql,
        quote="`",
        whole_number="CAST({0} AS SIGNED)",
        text="CONVERT({0} USING utf8mb4)",
        iso=(
            f"IF({_MYSQL_TYPE} = 'TIMESTAMP', CONVERT(TIMESTAMP '1970-01-01 00:00:00' "
            "+ INTERVAL UNIX_TIMESTAMP({0}) SECOND USING utf8mb4), CONVERT({0} USING utf8mb4))"
        ),
        double="CAST({0} AS DOUBLE)",
        moment=(
            f"IF({_MYSQL_TYPE} = 'TIMESTAMP', "
            "TIMESTAMP '1970-01-01 00:00:00' + INTERVAL UNIX_TIMESTAMP({0}) SECOND, {0})"
        ),
        seconds="TIMESTAMPDIFF(MICROSECOND, TIMESTAMP '1970-01-01 00:00:00', {0}) / 1e6",
        clock="TIMESTAMPDIFF(MICROSECOND, CURDATE(), TIMESTAMP(CURDATE(), {0})) / 1e6",
        is_number=f"{_MYSQL_TYPE} IN ('INTEGER', 'UNSIGNED INTEGER', 'DOUBLE', 'DECIMAL')",
        is_text=f"{_MYSQL_TYPE} = 'STRING'",
        is_real=f"{_MYSQL_TYPE} IN ('DOUBLE', 'DECIMAL')",
        is_single="CAST(CAST({0} AS CHAR) AS DOUBLE) <> {0}",  # A FLOAT is written with six digits.
        is_short_single=(  # The union lends the cell's type to a number that has more digits.
            f"{_MYSQL_TYPE} = 'DOUBLE' AND (SELECT LENGTH(third) FROM (SELECT {{0}} AS third WHERE FALSE "
            "UNION ALL SELECT CAST(1 / 3e0 AS FLOAT)) AS typed) < 10"
        ),
        is_moment=f"{_MYSQL_TYPE} IN ('DATE', 'DATETIME', 'TIMESTAMP') AND MONTH({{0}}) * DAY({{0}}) > 0",
        is_zoned=f"{_MYSQL_TYPE} = 'TIMESTAMP'",
        is_clock=f"{_MYSQL_TYPE} = 'TIME'",
        has_nan=False,
        is_garbled=(
            f"({_MYSQL_TYPE} = 'BIT' OR {_MYSQL_TYPE} = 'DOUBLE' "
            "AND CAST(CAST({0} AS CHAR) AS DOUBLE) <> CAST({0} AS DOUBLE))"
        ),
        stripped=(
            "REGEXP_REPLACE({0} COLLATE utf8mb4_0900_bin, "
            + _mysql(r"^[\s\x0b\x1c-\x1f\x85]+|[\s\x0b\x1c-\x1f\x85]+$")
            + ", '')"
        ),
        whole=f"REGEXP_REPLACE({{0}}, '{_WHOLE_PATTERN}', '$1')",
        matches="REGEXP_LIKE({0}, {1})",
        loss="SELECT {0}, {1}, {2} COLLATE utf8mb4_0900_bin",
        losses_joined_by=" UNION ALL",
        reason=Dialect.reason.replace("VALUES", ""),
    ),
    "spark": Dialect(
        string=_spark,
        quote="`",
        text="CAST({0} AS STRING)",
        iso=(
            "IF(TYPEOF({0}) = 'timestamp', CAST(TIMESTAMPADD(MICROSECOND, "
            "UNIX_MICROS(CAST({0} AS TIMESTAMP)), TIMESTAMP_NTZ '1970-01-01') AS STRING), "
            "CAST({0} AS STRING) COLLATE UTF8_BINARY)"
        ),
        double="CAST({0} AS DOUBLE)",
        moment=(
            "IF(TYPEOF({0}) = 'timestamp', CAST({0} AS TIMESTAMP), "
            "CAST(CONCAT(CAST({0} AS TIMESTAMP_NTZ), 'Z') AS TIMESTAMP))"
        ),
        timestamp="TIMESTAMP '{0}Z'",
        seconds="UNIX_MICROS({0}) / 1e6",
        clock="UNIX_MICROS(CAST(CONCAT('1970-01-01 ', {0}, 'Z') AS TIMESTAMP)) / 1e6",
        is_number="TYPEOF({0}) RLIKE 'int$|^(float|double|decimal)'",
        is_text="TYPEOF({0}) RLIKE '^(string|char|varchar)'",
        is_real="TYPEOF({0}) RLIKE '^(float|double|decimal)'",
        is_single="TYPEOF({0}) = 'float'",
        is_moment="TYPEOF({0}) RLIKE '^(date|timestamp)'",
        is_zoned="TYPEOF({0}) = 'timestamp'",
        is_clock=(
            "CAST({0} AS STRING) COLLATE UTF8_BINARY "
            "RLIKE '^([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]([.][0-9]+)?$'"
        ),
        no_number="ISNAN({0})",
        is_garbled=None,
        stripped=r"REGEXP_REPLACE({0} COLLATE UTF8_BINARY, r'(?U)^[\s\x1c-\x1f]+|[\s\x1c-\x1f]+$', '')",
        whole=f"REGEXP_REPLACE({{0}}, '{_WHOLE_PATTERN}', '$1')",
        matches="{0} RLIKE {1}",
        loss="NAMED_STRUCT('gain', -({0}), 'place', {1}, 'name', CASE WHEN {0} > 0 THEN {2} END)",
        reason="GET(SORT_ARRAY(ARRAY({0})), {1}).name",
    ),
}
