"""SAS, Stata and SPSS files, with their dates and value labels."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from binarsity_cli.base import arrow
from binarsity_cli.base.errors import InputError
from binarsity_cli.base.notices import Notify
from binarsity_cli.tables.cells.levels import canonical
from binarsity_cli.tables.cells.stored import spellings
from binarsity_cli.tables.columns import DAY
from binarsity_cli.tables.labels import Codebook, Measure
from binarsity_cli.tables.names import name_columns, refuse_too_wide
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.sources.memory import MemorySource, refuse_too_much_to_load

_XPORT_RECORD_BYTES = 80
_SAS = (
    "1960-01-01",
    {
        r"DATEAMPM|DATETIME|DT[A-Z]+|MDYAMPM|(?:[BE]|IS)8601(?:D[NTXZ]|LX)|NLDATM.*|EURDFDT": (1, "datetime"),
        r"TIME|TIMEAMPM|TOD|HHMM|MMSS|(?:[BE]|IS)8601(?:T[MXZ]|LZ)|NLTIM.*": (1, "time"),
        r"DATE|(?:DDMMYY|MMDDYY|YYMMDD|YYMM|MMYY|YYQR?)[BCDNPS]?|MONYY|YYMON|(?:[BE]|IS)8601DA|JULIAN|YEAR"
        r"|(?:WEEK|WORD)DAT[EX]|NLDATE.*|EURDF(?:D[DE]|MY|W[DK]X)": (DAY, "date"),
    },
)
_SPSS = (
    "1582-10-14",
    {
        r"DATETIME|YMDHMS": (1, "datetime"),
        r"M?TIME": (1, "time"),
        r"DTIME": (1, "duration"),
        r"[AEJS]?DATE|[MQW][OK]?YR": (1, "date"),
    },
)
_STATA = (
    "1960-01-01",
    {
        r"%-?tc(?:hh|mm|ss|\.s+|[ap]\.?m|[:._])+": (1e-3, "clock"),
        r"%-?tc.*": (1e-3, "datetime"),
        r"%-?t?d.*": (DAY, "date"),
        r"%-?tm.*": (1, "month"),
        r"%-?tq.*": (3, "month"),
    },
)
_CALENDARS: dict[str, tuple[str, Mapping[str, tuple[float, str]]]] = {
    "sas7bdat": _SAS,
    "xport": _SAS,
    "sav": _SPSS,
    "por": _SPSS,
    "dta": _STATA,
}
"""The day that each format counts from, and the display formats that mark a count of seconds or months.

pyreadstat's own conversion knows no months, and few of SAS's formats.
"""


_STORED_TYPES = {"string": pa.string(), "float": pa.float32(), "double": pa.float64()}


def read_statistical(
    name: str, path: Path, file_format: str, options: ReadOptions, notify: Notify
) -> MemorySource:
    cells, about = _load(name, path, file_format, options.encoding)
    columns, codebooks = {}, {}
    for column, position in name_columns(about.column_names, name, options.keep_index, notify).items():
        stored = about.column_names[position]
        values = pa.array(
            cells.pop(stored), _STORED_TYPES.get(about.readstat_variable_types[stored], pa.int64())
        )
        columns[column] = _dated(values, about.original_variable_types[stored] or "", file_format)
        codebook = _codebook(values, stored, about) if columns[column] is values else None
        if codebook:
            codebooks[column] = codebook
    source = MemorySource(columns, max(map(len, columns.values()), default=0), name=name, codebooks=codebooks)
    if file_format == "por":
        source.format_name, source.heeded_options = "a portable SPSS file", ("keep_index",)
    else:
        source.format_name, source.heeded_options = "a SAS, Stata or SPSS file", ("encoding", "keep_index")
    return source


def _codebook(values: pa.Array, stored: str, about: Any) -> Codebook | None:
    is_text = values.type == pa.string()
    # Stata may also label its lettered missing values.
    labels = {
        code: canonical(str(label))
        for code, label in about.variable_value_labels.get(stored, {}).items()
        if isinstance(code, str) == is_text and str(label).strip()
    }
    missing: list[Any] = []
    for span in about.missing_ranges.get(stored, ()):
        if span["lo"] == span["hi"]:
            missing.append(span["lo"])
        missing += [code for code in labels if span["lo"] <= code <= span["hi"]]
    measure: Measure = "unknown" if is_text else about.variable_measure.get(stored, "unknown")
    if not (labels or missing or measure == "nominal"):
        return None

    def spelt(codes: pa.Array) -> list[str]:
        return [canonical(code) for code in spellings(codes)]

    indices, held = arrow.distinct(values)
    counts = np.bincount(indices + 1)[1:].tolist()
    code_type = pa.float64() if values.type == pa.int64() else values.type
    return Codebook(
        dict(zip(spelt(pa.array(list(labels), code_type)), labels.values(), strict=True)),
        measure,
        {code: count for code, count in zip(spelt(held), counts, strict=True) if code},
        tuple(dict.fromkeys(spelt(pa.array(missing, code_type)))),
    )


def _load(name: str, path: Path, file_format: str, encoding: str | None) -> tuple[dict[str, list], Any]:
    try:
        import pyreadstat
    except ImportError as error:
        remedy = 'Run pip install ".[stats]" in the checkout, or save the table as CSV.'
        raise InputError("reading SAS, Stata and SPSS files needs pyreadstat.", remedy, name) from error
    size = path.stat().st_size
    refuse_too_much_to_load(name, size)
    read = getattr(pyreadstat, f"read_{file_format}")
    settings = {"output_format": "dict"} | (
        {"encoding": encoding} if encoding and file_format != "por" else {}
    )
    try:
        if file_format == "xport" and size % _XPORT_RECORD_BYTES:  # It has no count of rows.
            raise ValueError("its last record is cut short")
        with path.open("rb") as file:
            # SPSS's missing codes are reported only to a reader that keeps them.
            keeps_missing = {"user_missing": True} if file_format == "sav" else {}
            _, about = read(file, metadataonly=True, **settings, **keeps_missing)
            refuse_too_wide(about.number_columns, name)
            refuse_too_much_to_load(name, size, about.number_columns * (about.number_rows or 0))
            file.seek(0)
            cells, whole = read(file, disable_datetime_conversion=True, **settings)
            whole.missing_ranges = about.missing_ranges
            return cells, whole
    except InputError:
        raise
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError) as error:
        cause = f"this file is truncated, damaged or in another encoding ({str(error).rstrip('.')})."
        raise InputError(cause, "Copy it again, or pass --encoding, such as latin1.", name) from error


def _dated(values: pa.Array, display: str, file_format: str) -> pa.Array:
    origin, units = _CALENDARS[file_format]
    matching = (
        unit for shown, unit in units.items() if re.fullmatch(rf"(?:{shown})[\d.]*", display, re.IGNORECASE)
    )
    step, kind = next(matching, (1, None))
    if kind is None or values.type == pa.string():
        return values
    numbers = arrow.to_numpy(arrow.cast(values, pa.float64()), np.float64, np.nan) * step
    if kind == "clock":  # Stata shows the time of a whole timestamp in the same way.
        kind = "datetime" if np.any((numbers < 0) | (numbers >= DAY)) else "time"
    if kind == "month":
        months = np.datetime64(origin, "M") + np.floor(numbers).astype("timedelta64[M]")
        return pa.array(months.astype(str), pa.string(), mask=np.isnan(numbers))
    seconds = numbers
    if kind in ("date", "datetime"):
        seconds = numbers + np.datetime64(origin, "s").astype(np.int64)
    micros = arrow.cast(arrow.from_numpy(np.rint(seconds * 1e6)), pa.int64())
    if kind in ("time", "duration"):
        return micros.view(pa.time64("us") if kind == "time" else pa.duration("us"))
    moments = micros.view(pa.timestamp("us"))
    return arrow.cast(moments, pa.date32()) if kind == "date" else moments
