"""How a column is read, and the batches of values that reading gives."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from binarsity_cli.base.errors import quoted
from binarsity_cli.tables.options import DateOrder, Percent

if TYPE_CHECKING:
    import pyarrow as pa

Kind = Literal["number", "text", "month", "date", "datetime", "time"]
Unit = Literal["seconds", "days"]
DAY = 86_400
EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True)
class ColumnSpec:
    """How one column is read. Models and bins files save it, so that scoring reads as training did.

    A month is months since 1970-01, a date days since then and a datetime seconds since then (UTC).
    A time is seconds since midnight.
    """

    name: str
    kind: Kind
    float32: bool = False
    """Whether the source stored the column as float32."""
    decimal: Literal[".", ","] = "."
    thousands: bool = False
    """Whether digits were grouped by the other mark, as in 1,234.5."""
    percent: Percent = "fraction"
    date_order: DateOrder | None = None
    missing: tuple[str, ...] = ()
    """Cells that mean "no value", beyond the usual ones."""
    na_is_missing: bool = False
    """Whether NA and the like are missing although the column is text."""
    truths: bool = field(default=False, compare=False)
    """Whether true, no and the like are the numbers 1 and 0. It follows from the bins, and is not saved."""
    century: int | None = None
    """The first of the hundred years that two digits may stand for, if the user chose it."""
    labels: tuple[tuple[str, str], ...] = ()
    """Codes and their labels, as the source declared them. New data may hold either."""
    ordinal: bool = False
    """Whether the source declared an order: of a text's levels, or of the labels that numbers stand for."""
    order: tuple[str, ...] = field(default=(), compare=False, metadata={"is_saved": False})
    """The levels in that order. A model saves only those that it names, since the rest may be private."""
    unit: Unit | None = None
    """What the numbers count, if they were durations."""
    exact: bool = False
    """Whether 250, 250.0 and 250.00 are three levels, as training wrote whole numbers in several ways."""
    source: str | None = None
    """The table's column, if that has another name. So one column is read in two ways. It is never saved."""

    def level_named(self, typed: str) -> str:
        """A code or a label, as this column holds it: the label in text, and the code among numbers."""
        if self.kind != "text":
            return next((code for code, label in self.labels if label == typed), typed)
        is_label = any(label == typed for _, label in self.labels)
        return typed if is_label else dict(self.labels).get(typed, typed)

    def from_seconds(self, values: np.ndarray) -> np.ndarray:
        """Cells in this column's unit. Any day of a month is that month."""
        if self.kind == "month":
            months = np.floor(values).astype("datetime64[s]").astype("datetime64[M]")
            return np.where(np.isnan(values), np.nan, months.astype(np.int64))
        return values / DAY if self.kind == "date" or self.unit == "days" else values

    def show(self, value: float) -> str:
        """A cut as people read it: 42500, 0.7, 2024-03, 2024-03-01, 2024-03-01 12:30:00."""
        value = float(value)
        try:
            if self.kind == "time":
                return _clock(value)
            if self.kind == "month":
                return str(np.datetime64(math.ceil(value), "M"))
            if self.kind in ("date", "datetime"):
                moment = EPOCH + timedelta(seconds=value * DAY if self.kind == "date" else value)
                whole_day = self.kind == "date" and value.is_integer()
                return moment.date().isoformat() if whole_day else moment.isoformat(" ")
        except (OverflowError, ValueError):
            pass  # Beyond the calendar, a number is all there is to show.
        number = repr(value + 0.0).removesuffix(".0")
        return dict(self.labels).get(number, number) if self.ordinal else number


def _clock(seconds: float) -> str:
    whole, micros = divmod(round(abs(seconds) * 1e6), 10**6)
    fraction = f".{micros:06}".rstrip("0") if micros else ""
    sign = "-" if seconds < 0 else ""
    return f"{sign}{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{fraction}"


class Label(str):
    """A level that is a value label, for a model that may know it by its code."""

    code: str


@dataclass(frozen=True)
class Text:
    """A text column of one batch."""

    codes: NDArray[np.int32]
    """Indices into `levels`; -1 is missing."""
    levels: list[str]
    """The distinct levels that occur in this batch."""

    def __getitem__(self, rows: slice | NDArray[np.bool_]) -> Text:
        return Text(self.codes[rows], self.levels)


Values = NDArray[np.floating] | Text
"""Every kind but text is a float array, possibly read-only, with NaN for missing."""


@dataclass(frozen=True)
class Batch:
    first_row: int
    """Zero-based, in the whole table."""
    n_rows: int
    columns: dict[str, Values]
    kept: dict[str, pa.Array] = field(default_factory=dict)
    """Columns copied with their cells unchanged."""
    locate: Callable[[int], str] = "row index {}".format

    def place(self, row: int, column: str) -> str:
        """Where a cell of this batch is in the user's file."""
        return f"{self.locate(int(row))}, column {quoted(column)}"
