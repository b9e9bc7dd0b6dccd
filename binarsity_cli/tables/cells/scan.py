"""Every reading of a batch of cells, made before the column's kind and format are known.

The quickest way that fits is taken: Arrow's cast of plain numbers or ISO times, then one reading of each
shape of a formatted number, then one reading of each distinct cell. All give the same values.
"""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from binarsity_cli.base import arrow
from binarsity_cli.base.arrays import Vector
from binarsity_cli.tables.cells.dates import read_iso_moments, read_moment, stored_seconds
from binarsity_cli.tables.cells.numbers import read_number, read_plain_numbers
from binarsity_cli.tables.cells.shapes import number_shapes, read_by_shape
from binarsity_cli.tables.cells.stored import MIXED, as_written, split_mixed
from binarsity_cli.tables.cells.traits import CLOCKS, DATES, NO_NUMBER, TRUTHS, UNIT, Cell, Conventions, Trait
from binarsity_cli.tables.columns import DAY, ColumnSpec

FEW = 20
"""Distinct cells that are remembered of each kind, to tell a set of categories from numbers with strays."""

_MISSING = Cell((), math.nan, math.nan)
_WORD = Cell((Trait.WORD,), math.nan, math.nan)
_BYTES_PER_STRING = 60
_MANY = 2000
_PROBES = 500


@dataclass(frozen=True)
class Scan:
    first: Vector
    second: Vector
    """The two readings of `Cell`, for each distinct cell if there are `codes`, else for each row."""
    counts: dict[str, int]
    """Rows of each kind."""
    examples: dict[str, tuple[int, str]]
    """For each trait seen, a row and its cell."""
    codes: NDArray[np.int32] | None = None
    cells: list[str] = field(default_factory=list)
    """The distinct cells, which `codes` index. A batch of plain numbers keeps neither."""
    samples: dict[str, list[str]] = field(default_factory=dict)
    """Up to FEW + 1 distinct cells of each kind."""

    def values(self, second: bool) -> Vector:
        reading = self.second if second else self.first
        return reading if self.codes is None else reading[self.codes]

    @property
    def nbytes(self) -> int:
        readings = self.first.nbytes * (1 if self.second is self.first else 2)
        text = sum(map(len, self.cells)) + _BYTES_PER_STRING * len(self.cells)
        return readings + text + (0 if self.codes is None else self.codes.nbytes)


def scan(array: pa.Array, conventions: Conventions) -> Scan:
    """Read an array of strings, of timestamps, of durations or of mixed cells."""
    if pa.types.is_timestamp(array.type):
        return _scan_seconds(blank_moments(stored_seconds(array), conventions, DATES))
    if pa.types.is_duration(array.type):
        return _scan_durations(blank_moments(stored_seconds(array), conventions, CLOCKS))
    if array.type == MIXED:
        return _scan_mixed(array, conventions)
    array = arrow.cast(array, pa.string())
    plain = read_plain_numbers(array)
    if plain:
        first, second = (blank_sentinels(values, conventions.missing) for values in plain[:2])
        missing = np.isnan(first)
        count = len(first) - int(np.count_nonzero(missing))
        rows: dict[str, int] = dict.fromkeys((Trait.NUMBER, UNIT), int(missing.argmin())) if count else {}
        rows.update(plain.marks)
        return Scan(first, second, {Trait.NUMBER: count}, _examples(rows, array))
    seconds = None if conventions.missing else read_iso_moments(array, conventions.local)
    if seconds is not None:
        return _scan_seconds(seconds)
    by_shape = _scan_shapes(array, conventions) if len(array) > _MANY else None
    return by_shape or _scan_distinct(array, conventions)


def read_cell(text: str, conventions: Conventions) -> Cell:
    text = text.strip()
    if text.lower() in NO_NUMBER or text in conventions.missing:
        return _MISSING
    if conventions.truths and text.lower() in TRUTHS:
        text = str(int(TRUTHS[text.lower()]))
    cell = read_number(text, conventions.percent_points)
    if cell is None:
        return read_moment(text, conventions) or _WORD
    return _MISSING if cell.first == cell.second and cell.first in _sentinels(conventions.missing) else cell


def blank_sentinels(values: np.ndarray, missing: frozenset[str]) -> np.ndarray:
    """NaN where a value equals a missing token, so that -999 also covers -999.0 and stored numbers."""
    sentinels = _sentinels(missing)
    if not sentinels:
        return values
    with np.errstate(over="ignore"):
        return np.where(np.isin(values, np.array(sentinels, values.dtype)), np.nan, values)


def blank_moments(seconds: np.ndarray, conventions: Conventions, kinds: Collection[Trait]) -> np.ndarray:
    """The same for dates and times, so that 9999-12-31 also covers 31/12/9999 and a stored date."""
    sentinels = missing_readings(conventions, kinds)
    return np.where(np.isin(seconds, sentinels), np.nan, seconds) if len(sentinels) else seconds


def missing_readings(conventions: Conventions, kinds: Collection[Trait]) -> Vector:
    """The values of the missing tokens that are of these kinds. Dates and times are in seconds."""
    as_typed = replace(conventions, missing=frozenset(), percent_points=False, truths=False)
    readings = []
    for token in conventions.missing:
        cell = read_cell(token, as_typed)
        if cell.traits and cell.traits[0] in kinds:
            is_month_first = conventions.month_first and cell.traits[0] in DATES
            readings.append(cell.second if is_month_first else cell.first)
    return np.array(readings, np.float64)


@lru_cache(maxsize=64)
def _sentinels(missing: frozenset[str]) -> tuple[float, ...]:
    return tuple(cell.first for cell in map(read_number, missing) if cell)


def _examples(rows: dict[str, int], array: pa.Array) -> dict[str, tuple[int, str]]:
    return {trait: (row, array[row].as_py().strip()) for trait, row in rows.items()}


def _scan_seconds(seconds: Vector) -> Scan:
    clock = seconds % DAY
    rows = {Trait.DATE: clock == 0, Trait.DATETIME: clock > 0}
    counts: dict[str, int] = {kind: int(np.count_nonzero(is_of_kind)) for kind, is_of_kind in rows.items()}
    firsts: dict[str, int] = {
        kind: int(is_of_kind.argmax()) for kind, is_of_kind in rows.items() if counts[kind]
    }
    show = ColumnSpec("", "datetime").show
    return Scan(seconds, seconds, counts, {kind: (row, show(seconds[row])) for kind, row in firsts.items()})


def _scan_durations(seconds: Vector) -> Scan:
    rows = {Trait.DURATION: ~np.isnan(seconds), Trait.DAYS_LONG: np.abs(seconds) >= DAY}
    firsts: dict[str, int] = {
        trait: int(has_trait.argmax()) for trait, has_trait in rows.items() if has_trait.any()
    }
    show = ColumnSpec("", "time").show
    examples = {trait: (row, show(seconds[row])) for trait, row in firsts.items()}
    return Scan(seconds, seconds, {Trait.DURATION: int(np.count_nonzero(rows[Trait.DURATION]))}, examples)


def _scan_mixed(array: pa.Array, conventions: Conventions) -> Scan:
    """A stored number has one reading, and says nothing of how the text beside it is written."""
    texts, numbers = split_mixed(array)
    scanned = scan(texts, conventions)
    if np.isnan(numbers).all():
        return scanned
    numbers = blank_sentinels(numbers, conventions.missing)
    is_stored = ~np.isnan(numbers)
    first, second = (np.where(is_stored, numbers, scanned.values(reading)) for reading in (False, True))
    counts = dict(scanned.counts)
    counts[Trait.NUMBER] = counts.get(Trait.NUMBER, 0) + int(np.count_nonzero(is_stored))
    rows: dict[str, int] = (
        dict.fromkeys((Trait.NUMBER, UNIT), int(is_stored.argmax())) if is_stored.any() else {}
    )
    examples = dict(scanned.examples)
    for trait, example in _examples(rows, as_written(array)).items():
        examples[trait] = min(example, examples.get(trait, example))
    samples = dict(scanned.samples)
    sampled = [str(number) for number in np.unique(numbers[is_stored])[: FEW + 1]]
    samples[Trait.NUMBER] = [*samples.get(Trait.NUMBER, ()), *sampled]
    return Scan(first, second, counts, examples, samples=samples)


def _scan_words(codes: NDArray[np.int32], texts: list[str]) -> Scan:
    """Names or identifiers. Finding the odd number among them would cost more than all the rest."""
    nothing = np.full(len(texts) + 1, math.nan)
    counts: dict[str, int] = {Trait.WORD: int(np.count_nonzero(codes >= 0))}
    examples: dict[str, tuple[int, str]] = {Trait.WORD: (int((codes == 0).argmax()), texts[0].strip())}
    return Scan(nothing, nothing, counts, examples, codes, texts, {Trait.WORD: texts[: FEW + 1]})


def _scan_distinct(array: pa.Array, conventions: Conventions) -> Scan:
    codes, dictionary = arrow.distinct(array)
    texts: list[str] = dictionary.to_pylist()
    if len(texts) > _MANY and all(
        read_cell(text, conventions) is _WORD for text in texts[:: len(texts) // _PROBES]
    ):
        return _scan_words(codes, texts)
    cells = [read_cell(text, conventions) for text in texts]
    samples: dict[str, list[str]] = {}
    for text, (traits, _, _) in zip(texts, cells, strict=True):
        if traits and len(samples.setdefault(traits[0], [])) <= FEW:
            samples[traits[0]].append(text.strip())
    # The last entry serves the code -1.
    first = np.array([cell.first for cell in cells] + [math.nan])
    second = np.array([cell.second for cell in cells] + [math.nan])
    counts, rows = _tally(codes, cells)
    return Scan(first, second, counts, _examples(rows, array), codes, texts, samples)


def _scan_shapes(array: pa.Array, conventions: Conventions) -> Scan | None:
    """Numbers such as $1,234.50, of which there are many, by their shapes, of which there are few."""
    firsts = (read_cell(text or "", conventions).traits for text in array[:FEW].to_pylist())
    kinds = (traits[0] for traits in firsts if traits)
    if conventions.missing or next(kinds, None) != Trait.NUMBER or set(kinds) - {Trait.NUMBER}:
        return None
    codes, shapes = number_shapes(array)
    cells = [read_cell(shape, conventions) for shape in shapes]
    readings = read_by_shape(array, codes, shapes, cells)
    if readings is None:
        return None
    counts, rows = _tally(codes, cells)
    return Scan(*readings, counts, _examples(rows, array))


def _tally(codes: NDArray[np.int32], cells: list[Cell]) -> tuple[Counter[str], dict[str, int]]:
    """The rows of each kind, and the first row with each trait. `cells` are in order of appearance."""
    counts: Counter[str] = Counter()
    first_with: dict[tuple[str, ...], int] = {}
    repeats = np.bincount(codes + 1)[1:].tolist()
    for index, (traits, _, _) in enumerate(cells):
        if traits:
            counts[traits[0]] += repeats[index]
            first_with.setdefault(traits, index)
    rows: dict[str, int] = {}
    for traits, index in first_with.items():
        rows = dict.fromkeys(traits, int((codes == index).argmax())) | rows
    return counts, rows
