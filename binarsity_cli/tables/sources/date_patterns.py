"""Dates in a declared Java pattern, such as yy-MM-dd, respelt in a form that can be read only one way."""

import re

_MONTH_NAMES = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_TOKEN = re.compile(r"([A-Za-z])\1*|'[^']*'|.")
_NUMBERS = {
    "y": "year",
    "Y": "year",
    "M": "month",
    "d": "day",
    "H": "hour",
    "h": "hour",
    "m": "minute",
    "s": "second",
}
_ZONE = r"(?P<zone>Z|(?:UTC|GMT)?(?:[-+]\d\d(?::?\d\d)?)?)"
_OTHERS = {
    "M": r"(?P<month>[A-Za-z]{3,9})",
    "S": r"(?P<fraction>\d+)",
    "a": r"(?P<half>[AaPp][Mm])",
    "E": r"[A-Za-z]+",
} | dict.fromkeys("zZX", _ZONE)


class DatePattern:
    def __init__(self, declared: str) -> None:
        """Raises ValueError for a pattern that cannot be read."""
        self.declared = declared
        tokens = [match[0] for match in _TOKEN.finditer(declared)]
        pieces = [_piece(token, after) for token, after in zip(tokens, [*tokens[1:], " "], strict=True)]
        try:
            self._form = re.compile("".join(pieces), re.ASCII)
        except re.error as error:
            raise ValueError("a field is repeated") from error
        fields = self._form.groupindex.keys()
        if "year" not in fields and ("hour" not in fields or fields & {"month", "day"}):
            raise ValueError("it has no year")

    def respelt(self, cell: str) -> str | None:
        """None if the cell does not follow the pattern. A short year stays short, for --century to place."""
        match = self._form.fullmatch(cell)
        if not match:
            return None
        fields = match.groupdict()
        clock = _clock(fields) if "hour" in fields else ""
        if "year" not in fields:
            return clock
        year, month, day = fields["year"], fields.get("month", "1"), fields.get("day", "1")
        number = _month_number(month)
        if not 1 <= number <= 12:
            return None
        is_month = "day" not in fields and not clock
        if len(year) == 2:
            name = _MONTH_NAMES[number - 1]
            date = f"{name}-{year}" if is_month else f"{day:0>2}{name}{year}"
        else:
            date = f"{year}-{number:02}" if is_month else f"{year}-{number:02}-{day:0>2}"
        return f"{date} {clock}{fields.get('zone', '')}" if clock else date


def _month_number(month: str) -> int:
    """Zero for an unknown name."""
    if month.isdigit():
        return int(month)
    name = month[:3].title()
    return _MONTH_NAMES.index(name) + 1 if name in _MONTH_NAMES else 0


def _piece(token: str, after: str) -> str:
    """The regular expression of one token. A number that touches the next one has the declared width."""
    letter = token[0]
    if letter == "'":
        return re.escape(token[1:-1] or "'")
    if not (letter.isascii() and letter.isalpha()):
        return re.escape(token)
    if letter in _NUMBERS and not token.startswith("MMM"):
        width = str(len(token)) if after[0] in _NUMBERS and not after.startswith("MMM") else "1,4"
        return rf"(?P<{_NUMBERS[letter]}>\d{{{width}}})"
    if letter not in _OTHERS:
        raise ValueError(f"the letter {letter} is unknown")
    return _OTHERS[letter]


def _clock(fields: dict[str, str]) -> str:
    hour, minute, second = (fields.get(name, "0").zfill(2) for name in ("hour", "minute", "second"))
    fraction = f".{fields['fraction']:0>3}" if "fraction" in fields else ""
    return f"{hour}:{minute}:{second}{fraction}{fields.get('half', '')}"
