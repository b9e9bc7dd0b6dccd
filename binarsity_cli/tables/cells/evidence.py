"""What the cells of a column have shown so far, and the kind and formats that follow from it.

Each cell has traits, such as being a number or needing a decimal comma. A column's kind is the one that most
of its cells have, and the rest are strays, which are refused or make it text. Its decimal mark and date order
are those that its unambiguous cells agree on.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.notices import Notify
from binarsity_cli.tables.cells.dates import THIS_YEAR, USUAL_CENTURY
from binarsity_cli.tables.cells.levels import canonical
from binarsity_cli.tables.cells.numbers import DOTTED_MONEY
from binarsity_cli.tables.cells.scan import FEW, Scan
from binarsity_cli.tables.cells.traits import MOMENTS, UNIT, Trait
from binarsity_cli.tables.columns import ColumnSpec, Kind
from binarsity_cli.tables.options import DateOrder, ReadOptions

Choice = TypeVar("Choice", bound=str)
CellKind = Kind | Literal["duration"]

_ACCEPTED: dict[CellKind, tuple[Trait, ...]] = {
    "number": (Trait.NUMBER,),
    "date": MOMENTS,
    "month": MOMENTS,
    "datetime": MOMENTS,
    "time": (Trait.TIME, Trait.DURATION),
    "duration": (Trait.TIME, Trait.DURATION),
}
_CELL_KINDS = (Trait.NUMBER, *MOMENTS, Trait.TIME, Trait.DURATION, Trait.WORD)
_CODE = re.compile(r"[A-Z][A-Z\d./ -]*\d\w*|[A-Za-z]+[-/_]?\d[\w.]*|\d{3,}-?(?![KMB]$)[A-Z]\w*")
"""Such as PC 1007, v45.1 and 85123A; not `over 65` or 120K."""
_MARK_NAMES = {".": "dot", ",": "comma"}
UNCLEAR = frozenset({Trait.UNCLEAR_DOT, Trait.UNCLEAR_COMMA, Trait.UNCLEAR_ORDER, Trait.UNCLEAR_DOTTED_ORDER})


@dataclass(frozen=True)
class Context:
    """What lies outside a column and helps to read it."""

    options: ReadOptions
    delimiter: str | None
    file_traits: Callable[[], Collection[str]]
    """The traits of the file's other columns; called only for a column that does not settle itself."""
    notify: Notify
    warn: Notify


@dataclass(frozen=True)
class Example:
    row: int
    place: str
    cell: str


class Evidence:
    def __init__(self, name: str) -> None:
        self.name = name
        self.counts: Counter[str] = Counter()
        self.examples: dict[str, Example] = {}
        self.samples: defaultdict[str, set[str]] = defaultdict(set)

    def add(self, scan: Scan, first_row: int, locate: Callable[[int], str]) -> bool:
        """Take in a batch. Returns whether it showed a new trait."""
        self.counts.update(scan.counts)
        for kind, cells in scan.samples.items():
            if len(self.samples[kind]) <= FEW:
                self.samples[kind].update(cells)
        new = scan.examples.keys() - self.examples.keys()
        for trait in new:
            row, cell = scan.examples[trait]
            self.examples[trait] = Example(
                first_row + row, f"{locate(row)}, column {quoted(self.name)}", cell
            )
        return bool(new)

    def has(self, *traits: str) -> bool:
        return any(trait in self.examples for trait in traits)

    @property
    def has_only_durations(self) -> bool:
        return self.has(Trait.DURATION, Trait.TIME) and not self.has(Trait.NUMBER)

    def kind(self, notify: Notify) -> CellKind:
        """The kind that most cells have. `refuse_strays` then deals with the rest."""
        if self.has(Trait.LEADING_ZERO) and not self.has(Trait.DOT, Trait.COMMA, *UNCLEAR):
            if self.counts[Trait.NUMBER] >= self.counts[Trait.WORD]:
                cell = quoted(self.examples[Trait.LEADING_ZERO].cell)
                notify(f"column {quoted(self.name)} has codes such as {cell}: read as text (see --numeric).")
            return "text"
        fitting = {kind: sum(self.counts[trait] for trait in traits) for kind, traits in _ACCEPTED.items()}
        kind = max(fitting, key=fitting.__getitem__)
        strays = self.counts.total() - fitting[kind]
        if kind == "date" and not self.has(Trait.DATE, Trait.DATETIME):
            # Codes and spans of years may look like months, so only a column of nothing else has that kind.
            return "text" if strays or all(map(_is_span, self.samples[Trait.MONTH])) else "month"
        if kind == "time" and strays and self._has_only_whole_days():
            return "text"  # Beside `1 year`, `30 days` is a level.
        if strays and self._is_text(kind, fitting[kind], strays, notify):
            return "text"
        if kind == "time" and self.has(Trait.DURATION):
            return "duration"
        return "datetime" if kind == "date" and self.has(Trait.DATETIME) else kind

    def _has_only_whole_days(self) -> bool:
        cells = self.samples[Trait.DURATION] | self.samples[Trait.TIME]
        return all(cell.lower().endswith(("day", "days")) for cell in cells)

    def _is_text(self, kind: CellKind, n_fitting: int, n_strays: int, notify: Notify) -> bool:
        values = set().union(*(self.samples[trait] for trait in _ACCEPTED[kind]))
        strays = set().union(*(self.samples[trait] for trait in _CELL_KINDS if trait not in _ACCEPTED[kind]))
        if kind == "number" and _are_codes(strays, n_strays, n_fitting):
            cell = quoted(min(filter(_CODE.fullmatch, strays)))
            if n_strays < n_fitting:
                notify(f"column {quoted(self.name)} has codes such as {cell}: read as text (see --numeric).")
            return True
        if n_strays >= n_fitting:
            # Many different numbers beside "unknown" are numbers, however common the word is.
            is_text = len(values) <= FEW or len(strays) > 2
            if is_text and n_strays == n_fitting and strays:
                cell = quoted(min(strays))
                notify(f"half of column {quoted(self.name)} is no {kind}, such as {cell}: read as text.")
            return is_text
        is_banded = (
            kind == "number"
            and len(values | strays) <= FEW
            and n_strays >= max(5 * len(strays), n_fitting / 50)
            and all(any(map(str.isdigit, cell)) for cell in strays)
        )
        if is_banded:
            notify(
                f"column {quoted(self.name)} has a few values, such as {quoted(min(strays))}: read as text."
            )
        return is_banded

    def first_stray(self, kind: CellKind) -> Example | None:
        strays = (trait for trait in _CELL_KINDS if trait not in _ACCEPTED[kind] and self.has(trait))
        return min((self.examples[trait] for trait in strays), key=lambda example: example.row, default=None)

    def decimal(self, context: Context, saved: ColumnSpec | None = None) -> str | None:
        """The decimal mark, or None if no cell depends on it.

        A flag decides, then the column, then the rest of the file, then what a model saved.
        """
        flag = context.options.decimal
        names = {mark: f"a decimal {name}" for mark, name in _MARK_NAMES.items()}
        agreed = self._agreed(names, flag, "--decimal")
        if agreed:
            return agreed
        if not self.has(Trait.UNCLEAR_DOT, Trait.UNCLEAR_COMMA):
            return None
        mark = _unanimous(names, context.file_traits())
        if mark:
            return mark
        example = self.examples.get(Trait.UNCLEAR_COMMA) or self.examples[Trait.UNCLEAR_DOT]
        mark = self._usual_decimal(context.delimiter, saved)
        if DOTTED_MONEY.match(example.cell) or (mark and saved):
            return mark or "."
        if context.delimiter != ";" and self._units() - {"", "%"}:  # Such money is written both ways.
            self._warn(
                context, example, "is read with a decimal dot", "Pass `--decimal comma` or `--decimal dot`"
            )
            return "."
        if mark:
            return mark
        raise InputError(
            f"{quoted(example.cell)} is ambiguous: its mark could be decimal or separate thousands.",
            "Pass `--decimal dot` if the file writes one and a half as 1.5, or `--decimal comma` for 1,5.",
            example.place,
        )

    def _usual_decimal(self, delimiter: str | None, saved: ColumnSpec | None) -> str | None:
        if saved and saved.thousands:
            return saved.decimal
        if self.has(Trait.UNCLEAR_COMMA):
            return saved.decimal if saved and (saved.decimal == "," or delimiter == ",") else None
        # Semicolons suggest a locale in which dots group digits. Elsewhere 1.234 is what it seems.
        if delimiter != ";":
            return "."
        return saved.decimal if saved else None

    def date_order(self, context: Context, saved: ColumnSpec | None = None) -> DateOrder | None:
        """As `decimal`, for the order of day and month."""
        names: dict[DateOrder, str] = {"dmy": "the day first", "mdy": "the month first"}
        agreed = self._agreed(names, context.options.date_order, "--date-order")
        if agreed:
            return agreed
        if not self.has(Trait.UNCLEAR_ORDER, Trait.UNCLEAR_DOTTED_ORDER):
            return None
        order = _unanimous(names, context.file_traits()) or (saved and saved.date_order)
        if order == "dmy" or order == "mdy":
            return order
        if not self.has(Trait.UNCLEAR_ORDER):
            return "dmy"  # No locale writes the month first with dots.
        example = self.examples[Trait.UNCLEAR_ORDER]
        cause = f"{quoted(example.cell)} is ambiguous: either the day or the month could come first."
        raise InputError(cause, "Pass `--date-order dmy` or `--date-order mdy`.", example.place)

    def _agreed(self, names: dict[Choice, str], given: Choice | None, flag: str) -> Choice | None:
        """The choice that the flag and the column's clear cells make, unless they contradict one another."""
        seen = sorted(filter(self.has, names), key=lambda choice: self.examples[choice].row)
        chosen = given or next(iter(seen), None)
        for choice in seen:
            if choice != chosen:
                example = self.examples[choice]
                other = flag if given else quoted(self.examples[seen[0]].cell) + " above it"
                remedy = f"Check {flag}." if given else "Write the whole column one way."
                raise InputError(
                    f"{quoted(example.cell)} has {names[choice]}, which {other} contradicts.",
                    remedy,
                    example.place,
                )
        return chosen

    def note_similar_levels(self, notify: Notify) -> None:
        seen: dict[str, str] = {}
        for level in sorted(map(canonical, self.samples[Trait.WORD])):
            other = seen.setdefault(unicodedata.normalize("NFKC", level).casefold().rstrip("."), level)
            if (other) != level:
                notify(f"column {quoted(self.name)} has {quoted(other)} and {quoted(level)} as two levels.")
                return

    def warn_of_doubtful_kind(self, kind: CellKind, context: Context) -> None:
        """For a kind that the cells chose, and that they leave in doubt."""
        name, examples = _as_argument(self.name), self.examples
        padded = examples.get(Trait.PADDED) or examples.get(Trait.LEADING_ZERO)
        if kind == "number" and padded:
            remedy = f"Pass `--categorical {name}` if these are codes, or else `--numeric {name}`"
            self._warn(context, padded, "is read as a number, despite its leading zero", remedy)
        is_mostly_months = 2 * self.counts[Trait.MONTH] > self.counts.total()
        stray = self.first_stray("month")
        if kind == "text" and is_mostly_months and stray:
            remedy = f"To put the months in order, fix it or pass `--missing {_as_argument(stray.cell)}`"
            if not _is_span(stray.cell):
                self._warn(context, stray, "is no month, so the column is read as text", remedy)
        if kind in ("date", "datetime") and self.has(Trait.MONTH):
            remedy = "Give it a day, or pass it to --missing"
            self._warn(context, examples[Trait.MONTH], "is read as the first day of that month", remedy)
        is_unclear = self.has(Trait.YEAR_OR_DAY) and not (
            self.has(Trait.ONLY_YEAR) or context.options.century
        )
        if kind == "month" and is_unclear:
            remedy = (
                f"Pass `--categorical {name}` if the number is a day, or else `--century {USUAL_CENTURY}`"
            )
            self._warn(context, examples[Trait.YEAR_OR_DAY], "is read as a month and a year", remedy)

    def warn_of_doubtful_values(self, context: Context, century: int | None) -> None:
        units = sorted(self._units() if "%" in self._units() else self._units() - {""})
        if len(units) > 1:
            one, other = (quoted(self.examples[UNIT + unit].cell) for unit in units[:2])
            context.warn(f"column {quoted(self.name)} mixes units, as in {one} and {other}.")
        if self.has(Trait.FAR_AHEAD) and not century:
            cause = (
                f"lands far ahead, since two-digit years are read as {USUAL_CENTURY} to {USUAL_CENTURY + 99}"
            )
            remedy = (
                f"Pass `--century {THIS_YEAR - 99}` for the hundred years up to now, or another first year"
            )
            self._warn(context, self.examples[Trait.FAR_AHEAD], cause, remedy)

    def _units(self) -> set[str]:
        return {trait.removeprefix(UNIT) for trait in self.examples if trait.startswith(UNIT)}

    def _warn(self, context: Context, example: Example, cause: str, remedy: str) -> None:
        context.warn(f"{quoted(example.cell)} in column {quoted(self.name)} {cause}. {remedy}.")


def refuse_strays(columns: Sequence[tuple[Evidence, CellKind]], can_be_text: bool) -> None:
    """One error for all the columns with a cell that is not of their kind."""
    offenders = []
    for evidence, column_kind in columns:
        stray = evidence.first_stray(column_kind)
        if stray:
            offenders.append((evidence.name, column_kind, stray))
    if not offenders:
        return
    (_, kind, first), *others = offenders
    cause = f"{quoted(first.cell)} is not a {'date' if kind == 'datetime' else kind}."
    if others:
        shown = [f"{quoted(stray.cell)} in {quoted(name)}" for name, _, stray in others[:FEW]]
        more = f", and {len(others) - FEW:,} more columns" if len(others) > FEW else ""
        cause += f" Other columns have such cells too: {', '.join(shown)}{more}."
    cells = dict.fromkeys(stray.cell for _, _, stray in offenders[: FEW + 1])
    tokens = [_as_argument(cell) for cell in cells if "," not in cell]  # A comma would split the token.
    flags = [f"`--missing {','.join(tokens)}`"] if tokens else []
    if can_be_text:
        flags.append(f"`--categorical {','.join(_as_argument(name) for name, _, _ in offenders[: FEW + 1])}`")
    remedy = "Fix the values" if others else "Fix the value"
    raise InputError(
        cause, f"{remedy}, or pass {' or '.join(flags)}." if flags else f"{remedy}.", first.place
    )


def _are_codes(strays: set[str], n_strays: int, n_numbers: int) -> bool:
    """Whether the cells that are no numbers are too many and too like `PC 1007` to be slips."""
    n_codes = sum(bool(_CODE.fullmatch(cell)) for cell in strays)
    is_common = len(strays) > FEW or (n_strays > 1 and 9 * n_strays >= n_numbers)
    return is_common and 2 * n_codes > len(strays)


def _is_span(cell: str) -> bool:
    """A financial or school year, such as 2010-11."""
    match = re.fullmatch(r"\d\d(\d\d)[-/](\d\d)", cell)
    return match is not None and (int(match[1]) + 1) % 100 == int(match[2])


def _unanimous(choices: Collection[Choice], traits: Collection[str]) -> Choice | None:
    seen = [choice for choice in choices if choice in traits]
    return seen[0] if len(seen) == 1 else None


def _as_argument(text: str) -> str:
    return text if text.replace("_", "").isalnum() and len(text) <= 80 else quoted(text)
