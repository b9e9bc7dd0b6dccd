"""What one cell of text may mean."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

_SPREADSHEET_ERRORS = (
    "#n/a #na #div/0! #value! #ref! #name? #num! #null! #spill! #calc! #error! "
    # Excel translates them: German, French, Spanish, Italian, Portuguese, Dutch, Polish and Swedish.
    "#nv #wert! #bezug! #zahl! #valeur! #nom? #nombre! #nul! "
    "#n/d #¡div/0! #¡valor! #¡ref! #¿nombre? #¡num! #¡nulo! #valore! #rif! #nome? #valor! #núm! #nulo! "
    "#n/b #deel/0! #waarde! #verw! #naam? #getal! #n/d! #dziel/0! #arg! #adr! #nazwa? #liczba! "
    "#saknas! #division/0! #värdefel! #referens! #namn? #ogiltigt!"
)
NOT_AVAILABLE = frozenset(
    {"na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat", "null", "\\n", "?", ".", *_SPREADSHEET_ERRORS.split()}
)
"""In lower case. Missing in every column but a text column that is not the target."""
NO_NUMBER = NOT_AVAILABLE | {"", "none"}
"""Missing among numbers and dates. As a level, None is a real answer even in the target."""
TRUTHS = dict.fromkeys(("1", "true", "t", "yes", "y", "on"), True) | dict.fromkeys(
    ("0", "false", "f", "no", "n", "off"), False
)
"""In lower case. A column of two values takes any of them for its own."""


class Trait(StrEnum):
    """Something that a cell shows about its column."""

    NUMBER = "number"
    MONTH = "month"
    DATE = "date"
    DATETIME = "datetime"
    TIME = "time"
    DURATION = "duration"
    WORD = "word"

    DOT = "."
    """Readable only with a decimal dot: 1.5 or 1,234,567."""
    COMMA = ","
    UNCLEAR_DOT = "1.234"
    UNCLEAR_COMMA = "1,234"
    THOUSANDS = "thousands"
    LEADING_ZERO = "leading zero"
    PADDED = "042.1"

    DAY_FIRST = "dmy"
    MONTH_FIRST = "mdy"
    UNCLEAR_ORDER = "01/02/2024"
    UNCLEAR_DOTTED_ORDER = "01.02.2024"
    FAR_AHEAD = "far ahead"
    """A year of two digits that lands well after today."""
    YEAR_OR_DAY = "Jan-10"
    ONLY_YEAR = "Jan-85"
    DAYS_LONG = "days long"
    """A duration of a day or more."""


MOMENTS = (Trait.MONTH, Trait.DATE, Trait.DATETIME)
"""From coarse to fine. A column may mix them, and has the finest as its kind."""
DATES = (Trait.DATE, Trait.DATETIME)
CLOCKS = (Trait.TIME, Trait.DURATION)

UNIT = "unit "
"""Starts the trait of a number with a unit: "unit %", "unit $", and this alone for a plain number."""


class Cell(NamedTuple):
    traits: tuple[str, ...]
    """The first is the cell's kind."""
    first: float
    """The value with a decimal dot or the day first. Dates and durations are in seconds."""
    second: float
    """The value with a decimal comma or the month first. It differs only if the cell is unclear."""


@dataclass(frozen=True)
class Conventions:
    """What must be known before a cell is read."""

    missing: frozenset[str] = frozenset()
    percent_points: bool = False
    year_first: bool = False
    month_first: bool = False
    """How to read a missing token such as 01/02/1900. A cell keeps both readings."""
    truths: bool = False
    century: int | None = None
    local: bool = False
    """Whether a moment is read by its own clock, whatever its time zone."""
