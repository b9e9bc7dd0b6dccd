"""What differs between databases. In a template, {0} is the first operand and {1} the second."""

from collections.abc import Callable
from dataclasses import dataclass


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
        return "_utf8mb4" * (not text.isascii()) + _standard(text)
    return f"_utf8mb4 X'{text.encode('utf-8', 'backslashreplace').hex()}'"


def _spark(text: str) -> str:
    """Spark would replace ${name} even inside a string."""
    return "'" + _escaped(text, "\\'{") + "'"


def _escaped(text: str, special: str) -> str:
    def escape(code: int) -> str:
        return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"

    return "".join(own if own.isprintable() and own not in special else escape(ord(own)) for own in text)


@dataclass(frozen=True)
class Dialect:
    """The defaults serve the query without a dialect, which SQLite and DuckDB both read."""

    string: Callable[[str], str] = _standard
    quote: str = '"'
    text: str = "CAST({0} AS TEXT)"
    double: str = "CAST({0} AS DOUBLE PRECISION)"
    level: str = "TRIM(COALESCE(CAST({0} AS TEXT), ''), ' \t\u00a0\u3000\r\n')"
    """Any cell as text without outer space, compared character by character. NULL is empty."""
    unpadded: str | None = None
    """007 and 7.0 as 7. It takes a regular expression."""
    among: str = "{0} IN ({1})"
    no_number: str | None = None
    """What a numeric column may hold besides NULL for a missing value."""
    moment: str | None = None
    """A date, a time or a timestamp, whatever the session's time zone. None where they are ISO text."""
    timestamp: str = "TIMESTAMP '{0}'"
    clock: str | None = None
    """These two are literals to compare a `moment` with."""
    hint: str = ""
    """Follows SELECT if the model reads a date."""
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


PORTABLE = Dialect(clip=None, packs_levels=True)
DIALECTS = {
    "sqlite": Dialect(
        level="TRIM(COALESCE({0}, ''), CHAR(32, 9, 10, 13, 160, 12288))",
        no_number="{0} = ''",
        clip="MIN(MAX({0}, -{1}), {1})",
        rounds_decimals=False,
        is_loosely_typed=True,
        packs_levels=True,
    ),
    "duckdb": Dialect(
        level=r"REGEXP_REPLACE(COALESCE(CAST({0} AS TEXT), ''), '^[\s\pZ]+|[\s\pZ]+$', '', 'g') COLLATE C",
        unpadded=r"REGEXP_REPLACE({0}, '^0*([0-9]+)([.]0+)?$', '\1')",
        among="LIST_CONTAINS([{1}], {0})",  # It makes a join of each long IN, and cannot plan a thousand.
        no_number="ISNAN({0})",
        moment="EPOCH_US({0})",
        timestamp="EPOCH_US(TIMESTAMP '{0}')",
        clock="EPOCH_US(INTERVAL '{0}')",
        loss="{{'gain': -({0}), 'place': {1}, 'name': CASE WHEN {0} > 0 THEN {2} END}}",
        reason="LIST_SORT([{0}])[{1} + 1].name",
        packs_levels=True,
    ),
    "postgres": Dialect(
        string=_postgres,
        level=r"""BTRIM(COALESCE(CAST({0} AS TEXT), ''), E' \t\r\n\u00a0\u3000') COLLATE "C" """.strip(),
        unpadded=r"REGEXP_REPLACE({0}, '^0*([0-9]+)([.]0+)?$', E'\\1')",
        no_number="{0} = DOUBLE PRECISION 'NaN'",
        moment="EXTRACT(EPOCH FROM {0})",
        timestamp="EXTRACT(EPOCH FROM TIMESTAMP '{0}')",
        clock="EXTRACT(EPOCH FROM INTERVAL '{0}')",
        score="CAST({0} AS DOUBLE PRECISION)",
    ),
    "mysql": Dialect(
        string=_mysql,
        quote="`",
        text="CAST({0} AS CHAR)",
        double="CAST({0} AS DOUBLE)",
        level=(
            "REGEXP_REPLACE(COALESCE(CONVERT({0} USING utf8mb4), '') COLLATE utf8mb4_0900_bin, "
            "'^[[:space:]]+|[[:space:]]+$', '')"
        ),
        unpadded="REGEXP_REPLACE({0}, '^0*([0-9]+)([.]0+)?$', '$1')",
        moment="{0}",
        clock="TIME '{0}'",
        hint="/*+ SET_VAR(time_zone = '+00:00') */ ",
        loss="SELECT {0}, {1}, {2} COLLATE utf8mb4_0900_bin",
        losses_joined_by=" UNION ALL",
        reason=Dialect.reason.replace("VALUES", ""),
    ),
    "spark": Dialect(
        string=_spark,
        quote="`",
        text="CAST({0} AS STRING)",
        double="CAST({0} AS DOUBLE)",
        level=(
            r"REGEXP_REPLACE(COALESCE(CAST({0} AS STRING), '') COLLATE UTF8_BINARY, r'(?U)^\s+|\s+$', '')"
        ),
        unpadded="REGEXP_REPLACE({0}, '^0*([0-9]+)([.]0+)?$', '$1')",
        no_number="ISNAN({0})",
        moment=(
            "IF(TYPEOF({0}) = 'timestamp', CAST({0} AS TIMESTAMP), "
            "CAST(CONCAT(CAST({0} AS TIMESTAMP_NTZ), 'Z') AS TIMESTAMP))"
        ),
        timestamp="TIMESTAMP '{0}Z'",
        loss="NAMED_STRUCT('gain', -({0}), 'place', {1}, 'name', CASE WHEN {0} > 0 THEN {2} END)",
        reason="GET(SORT_ARRAY(ARRAY({0})), {1}).name",
    ),
}
