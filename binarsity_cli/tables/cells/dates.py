"""Dates, times and durations as people write them, in seconds. Dates count from 1970-01-01 (UTC)."""

import re
from contextlib import suppress
from datetime import date, timedelta

import msgspec
import numpy as np
import pyarrow as pa
from pyarrow import compute

from binarsity_cli.base import arrow
from binarsity_cli.base.arrays import Vector
from binarsity_cli.tables.cells.traits import Cell, Conventions, Trait
from binarsity_cli.tables.columns import DAY, EPOCH, ColumnSpec

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
MONTH_KEYS = (
    {name[:3]: number for name, number in _MONTHS.items()}
    | {
        f"{mark}{number:0{width}}": number
        for mark in ("", "m")
        for width in (1, 2)
        for number in range(1, 13)
    }
    | {f"q{quarter + 1}": 3 * quarter + 1 for quarter in range(4)}
)
"""What may stand beside a year. A quarter is its first month."""
USUAL_CENTURY = 1969
"""As in POSIX."""
THIS_YEAR = date.today().year
_YEARS_AHEAD = 5
_MICROS = 10**6
_FLAGS = re.ASCII | re.IGNORECASE
_CLOCK = r"(\d{1,2}):([0-5]\d)(?::([0-5]\d)(?:[.,](\d{1,9}))?)? ?(?:([ap])\.?m\.?)?"
_TIME = re.compile(_CLOCK, _FLAGS)
_DURATION = re.compile(
    r"(-?)(?:(\d{1,9}) days?,? ?\+?)?(?:(\d{1,7}):([0-5]\d):([0-5]\d)(?:[.,](\d{1,9}))?)?", _FLAGS
)
"""As pandas and Python write it, or as a spreadsheet does: 4 days 04:00:00 and 100:00:00."""
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
    r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(\. ?|[-/ ])"
    r"(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?([.,] ?|[-/ ])(\d{1,4})"
    rf"(?:(?:T|,? +){_CLOCK} ?(?:Z|UTC|GMT)?(?:([-+])(\d\d):?(\d\d)?)?)?",
    _FLAGS,
)
_SAS_DATE = re.compile(r"(\d\d)([a-z]{3})(\d\d|\d{4})(?:[: ](.+))?", _FLAGS)
_YEAR = r"(?P<year>(?:1[89]|2[01])\d\d|9999)"
"""Other numbers beside a dash are more likely codes."""
_MONTH_FORMS = [
    re.compile(form, _FLAGS)
    for form in (
        rf"{_YEAR}(?:[-/]|[-/ ]?(?=[a-z]))(?P<month>[mq]?\d\d?|[a-z]{{3,9}})",
        rf"(?P<month>q?\d\d?)(?:[-/]|(?<=q\d) ){_YEAR}",
        rf"(?P<month>[a-z]{{3,9}})[.,]?[-/ ]?{_YEAR}",
        r"(?P<month>[a-z]{3})-(?P<year>\d\d)",
    )
]
_ISO_COLUMN = re.compile(rb"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")
_ISO_ZONE = r"(:[\d.]+)(?:Z|[-+]\d\d(?::?\d\d)?)$"


def read_moment(text: str, conventions: Conventions) -> Cell | None:
    """The readings of a stripped cell, or None if it is no month, date or time."""
    year_first = conventions.year_first
    text = text.replace("\u202f", " ").replace("\u00a0", " ")
    match = _TIME.fullmatch(text)
    if match:
        micros = _clock_micros(*match.groups(""))
        return None if micros is None else Cell((Trait.TIME,), micros / _MICROS, micros / _MICROS)
    duration = _read_duration(text)
    if duration:
        return duration
    match = _SAS_DATE.fullmatch(text)
    if match:
        text, year_first = "{}-{}-{} {}".format(*match.groups("")).rstrip(), False
    match = _DATE.fullmatch(text)
    if not match:
        return _read_month(text, conventions.century)
    one, gap, two, other_gap, three, *clock, east, zone_hours, zone_minutes = match.groups("")
    micros = _clock_micros(*clock) if clock[0] else 0
    days = _days(one, gap, two, other_gap, three, year_first, conventions.century)
    if micros is None or micros > DAY * _MICROS or days is None:
        return None
    if east and not conventions.local:
        micros -= int(f"{east}1") * (60 * int(zone_hours) + int(zone_minutes or 0)) * 60 * _MICROS
    first, second, order = days
    kind = Trait.DATETIME if micros % (DAY * _MICROS) else Trait.DATE
    seconds = (float(day * DAY * _MICROS + micros) / _MICROS for day in (first, second))
    is_short = len(one) != 4 or one.isalpha()
    return Cell((kind, *order, *_far_ahead(first, is_short and len(three) <= 2)), *seconds)


def _read_duration(text: str) -> Cell | None:
    seconds = _iso_duration(text) if text.startswith(("P", "-P")) else _written_duration(text)
    if seconds is None:
        return None
    traits = (Trait.DURATION, Trait.DAYS_LONG) if abs(seconds) >= DAY else (Trait.DURATION,)
    return Cell(traits, seconds, seconds)


def _iso_duration(text: str) -> float | None:
    """ISO 8601, such as P3D or PT1H30M, without the units whose length varies."""
    try:
        return msgspec.convert(text, timedelta).total_seconds()
    except msgspec.ValidationError:
        return None


def _written_duration(text: str) -> float | None:
    match = _DURATION.fullmatch(text)
    if not match:
        return None
    minus, days, hour, minute, second, fraction = match.groups("")
    if not (hour or days):
        return None
    clock = _clock_micros(hour or "0", minute or "0", second, fraction) or 0
    sign = -1 if minus else 1
    clock_sign = 1 if days else sign  # In "-1 days +12:00:00" the sign is that of the days alone.
    return (sign * int(days or 0) * DAY * _MICROS + clock_sign * clock) / _MICROS


def spell_duration(length: timedelta) -> str:
    return f"{length.days} days {ColumnSpec('', 'time').show(length.seconds + length.microseconds / _MICROS)}"


def _read_month(text: str, century: int | None) -> Cell | None:
    """A month is its first day."""
    if not (text[:1].isdigit() or text[-1:].isdigit()):  # Most words end here, at little cost.
        return None
    match = next(filter(None, (form.fullmatch(text) for form in _MONTH_FORMS)), None)
    if not match:
        return None
    year, name = match["year"], match["month"].lower()
    day = _day(year, str(MONTH_KEYS.get(name, name)), "1", century)
    if day is None:
        return None
    doubt = []
    if len(year) == 2:
        doubt.append(Trait.YEAR_OR_DAY if "01" <= year <= "31" else Trait.ONLY_YEAR)
    return Cell((Trait.MONTH, *doubt, *_far_ahead(day, len(year) == 2)), float(day * DAY), float(day * DAY))


def _far_ahead(day: int, has_short_year: bool) -> tuple[Trait, ...]:
    is_far = has_short_year and date.fromordinal(EPOCH.toordinal() + day).year > THIS_YEAR + _YEARS_AHEAD
    return (Trait.FAR_AHEAD,) if is_far else ()


def _clock_micros(hour: str, minute: str, second: str, fraction: str, half: str = "") -> int | None:
    hours = int(hour)
    if half:
        if hours > 12:
            return None
        hours = hours % 12 + 12 * (half.lower() == "p")
    return ((hours * 60 + int(minute)) * 60 + int(second or 0)) * _MICROS + int(fraction[:6].ljust(6, "0"))


def _days(
    one: str, gap: str, two: str, other_gap: str, three: str, year_first: bool, century: int | None
) -> tuple[int, int, tuple[Trait, ...]] | None:
    """Days since 1970 with the day first and with the month first, and what the date shows of the order."""
    if one.isalpha():
        day = _day(three, one, two, century)
    elif len(one) == 4 or (year_first and len(three) <= 2):
        day = _day(one, two, three, century) if two.isalpha() or (gap == other_gap != " ") else None
    elif two.isalpha():
        day = _day(three, two, one, century)
    else:
        is_version = gap == "." and len(three) == 2 and len(one + two) < 4
        if gap != other_gap or gap == " " or is_version or year_first:
            return None
        day_first, month_first = _day(three, two, one, century), _day(three, one, two, century)
        return _either_order(day_first, month_first, dotted=gap[0] == ".")
    return None if day is None else (day, day, ())


def _either_order(
    day_first: int | None, month_first: int | None, dotted: bool
) -> tuple[int, int, tuple[Trait, ...]] | None:
    if day_first is None:
        return None if month_first is None else (month_first, month_first, (Trait.MONTH_FIRST,))
    if month_first is None:
        return day_first, day_first, (Trait.DAY_FIRST,)
    unclear = Trait.UNCLEAR_DOTTED_ORDER if dotted else Trait.UNCLEAR_ORDER
    return day_first, month_first, () if day_first == month_first else (unclear,)


def _day(year: str, month: str, day: str, century: int | None) -> int | None:
    if len(year) not in (2, 4) or len(day) > 2:
        return None
    try:
        start = century or USUAL_CENTURY
        whole_year = int(year) if len(year) == 4 else start + (int(year) - start) % 100
        number = _MONTHS.get(month.lower()) or int(month)
        return date(whole_year, number, int(day)).toordinal() - EPOCH.toordinal()
    except ValueError:
        return None


def read_iso_moments(cells: pa.Array, local: bool) -> Vector | None:
    """All of a string array at Arrow's speed, or None if some cell needs `read_moment`."""
    if _ISO_COLUMN.match(arrow.string_bytes(cells)[1]):
        if local:
            cells = compute.replace_substring_regex(cells, _ISO_ZONE, r"\1")
        for zone in (None, "UTC"):
            with suppress(pa.ArrowInvalid):
                # A cast that fails is slow, so the first cells try it.
                arrow.cast(cells[:16], pa.timestamp("us", zone))
                return stored_seconds(arrow.cast(cells, pa.timestamp("us", zone)))
    return None


def on_own_clock(array: pa.Array) -> pa.Array:
    """Timestamps as the clocks of their time zone show them."""
    return compute.local_timestamp(array) if getattr(array.type, "tz", None) else array


def stored_seconds(array: pa.Array) -> Vector:
    """An Arrow date, timestamp, time or duration in seconds, to the microsecond."""
    ticks = arrow.to_numpy(array, np.int32 if array.type.bit_width == 32 else np.int64, 0)
    unit = "day" if pa.types.is_date32(array.type) else getattr(array.type, "unit", "ms")
    scale = {"day": DAY * 1e6, "s": 1e6, "ms": 1e3, "us": 1.0}
    micros = (ticks // 1000).astype(np.float64) if unit == "ns" else ticks * scale[unit]
    return np.where(arrow.is_null(array), np.nan, micros / _MICROS)
