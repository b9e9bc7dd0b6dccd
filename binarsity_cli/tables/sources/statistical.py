"""SAS, Stata and SPSS files, with their dates and value labels."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from binarsity_cli.base import arrow
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.notices import Notify
from binarsity_cli.tables.cells.stored import spellings
from binarsity_cli.tables.columns import DAY, Kind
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
    {r"DATETIME|YMDHMS": (1, "datetime"), r"M?TIME": (1, "time"), r"[AEJS]?DATE|[MQW][OK]?YR": (1, "date")},
)
_STATA = (
    "1960-01-01",
    {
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


class StatisticalSource(MemorySource):
    """A column is its labels if all its values have one, unless a flag, a role or a model wants its codes."""

    def __init__(self, name: str, path: Path, file_format: str, options: ReadOptions, notify: Notify) -> None:
        cells, about = _load(name, path, file_format, options.encoding)
        self._notify = notify
        self._codes: dict[str, pa.Array] = {}
        self._labels: dict[str, dict[Any, str]] = {}
        for column, position in name_columns(about.column_names, name, options.keep_index, notify).items():
            stored = about.column_names[position]
            stored_type = {"string": pa.string(), "float": pa.float32(), "double": pa.float64()}
            values = pa.array(
                cells.pop(stored), stored_type.get(about.readstat_variable_types[stored], pa.int64())
            )
            self._codes[column] = _dated(values, about.original_variable_types[stored] or "", file_format)
            if stored in about.variable_value_labels:
                self._labels[column] = about.variable_value_labels[stored]
        super().__init__(dict(self._codes), max(map(len, self._codes.values()), default=0), name=name)
        for column in self._labels:
            self._columns[column] = self._labelled(column, only_if_all=True)

    def expect(self, kinds: Mapping[str, Kind]) -> None:
        for name in kinds.keys() & self._labels.keys():
            is_text = kinds[name] == "text" or self._codes[name].type == pa.string()
            self._columns[name] = self._labelled(name, only_if_all=False) if is_text else self._codes[name]

    def _labelled(self, name: str, only_if_all: bool) -> pa.Array:
        codes, values = arrow.distinct(self._codes[name])
        labels = [self._labels[name].get(value) for value in values.to_pylist()]
        if only_if_all and not all(labels) and values.type != pa.string():
            if any(labels):
                code, label = next(pair for pair in zip(spellings(values), labels, strict=True) if pair[1])
                self._notify(
                    f"only some values of {quoted(name)} have labels, such as {quoted(str(label))} for "
                    f"{code.removesuffix('.0')}: read as numbers (see --missing and --categorical)."
                )
            return self._codes[name]
        levels = [label or code for label, code in zip(labels, spellings(values), strict=True)]
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), arrow.from_strings(levels))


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
            _, about = read(file, metadataonly=True, **settings)
            refuse_too_wide(about.number_columns, name)
            refuse_too_much_to_load(name, size, about.number_columns * (about.number_rows or 0))
            file.seek(0)
            return read(file, disable_datetime_conversion=True, **settings)
    except InputError:
        raise
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError) as error:
        cause = f"this file is truncated, damaged or in another encoding ({str(error).rstrip('.')})."
        raise InputError(cause, "Copy it again, or pass --encoding, such as latin1.", name) from error


def _dated(values: pa.Array, display: str, file_format: str) -> pa.Array:
    origin, units = _CALENDARS[file_format]
    found = (
        unit for shown, unit in units.items() if re.fullmatch(rf"(?:{shown})[\d.]*", display, re.IGNORECASE)
    )
    step, kind = next(found, (1, None))
    if kind is None or values.type == pa.string():
        return values
    numbers = arrow.to_numpy(arrow.cast(values, pa.float64()), np.float64, np.nan) * step
    if kind == "month":
        months = np.datetime64(origin, "M") + np.floor(numbers).astype("timedelta64[M]")
        return pa.array(months.astype(str), pa.string(), mask=np.isnan(numbers))
    seconds = numbers + (kind != "time") * np.datetime64(origin, "s").astype(np.int64)
    micros = arrow.cast(arrow.from_numpy(np.rint(seconds * 1e6)), pa.int64())
    if kind == "time":
        return micros.view(pa.time64("us"))
    moments = micros.view(pa.timestamp("us"))
    return arrow.cast(moments, pa.date32()) if kind == "date" else moments
