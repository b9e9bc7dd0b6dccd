"""A column's bins, and the code of the bin that each value falls in.

Intervals are closed on the left, and the end bins are unbounded. Codes count from zero: intervals or levels
first, then special values, then missing. A value with no bin, which is an unseen level or a missing value
where training had none, gets a code of `size` or more.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from binarsity_cli.base.arrays import BinCodes, Indices, Vector
from binarsity_cli.tables.cells.levels import canonical
from binarsity_cli.tables.cells.traits import NOT_AVAILABLE, TRUTHS
from binarsity_cli.tables.columns import ColumnSpec, Label

Key = TypeVar("Key")

MAX_LEVELS = 60_000
_GRID_CELLS = 16_384


@dataclass(frozen=True, eq=False)
class Intervals:
    cuts: Vector
    specials: tuple[float, ...] = ()
    has_missing: bool = False
    integer: bool = False
    """Whether training saw whole numbers alone. It changes how a bin reads, not what falls in it."""

    @property
    def n_ordered(self) -> int:
        return len(self.cuts) + 1

    @property
    def missing_code(self) -> int:
        return self.n_ordered + len(self.specials)

    @property
    def size(self) -> int:
        return self.missing_code + self.has_missing

    def encode(self, values: np.ndarray) -> BinCodes:
        """Float32 values meet cuts rounded to float32, or their 0.7 would fall below the cut 0.7."""
        with np.errstate(over="ignore"):
            cuts, specials = self.cuts.astype(values.dtype), np.array(self.specials).astype(values.dtype)
        codes = _count_cuts_passed(cuts, values, np.min_scalar_type(self.missing_code))
        for code, special in enumerate(specials, self.n_ordered):
            codes[values == special] = code
        codes[np.isnan(values)] = self.missing_code
        return codes


def _count_cuts_passed(cuts: np.ndarray, values: np.ndarray, dtype: np.dtype) -> BinCodes:
    """`np.searchsorted(cuts, values, "right")`, several times faster on long columns.

    Values and cuts go through the same increasing map onto a grid, so only a value that shares its cell
    with a cut needs the search.
    """
    with np.errstate(all="ignore"):
        scale = (_GRID_CELLS - 4) / (cuts[-1] - cuts[0]) if len(cuts) > 3 and len(values) > 2000 else np.nan
        if not 0 < scale < np.inf:
            return np.searchsorted(cuts, values, side="right").astype(dtype)

        def cell(numbers: np.ndarray) -> Indices:
            position = numbers - cuts[0]
            position *= scale
            position += 1.5
            # NaN turns into some integer, which the look-up clips.
            return position.clip(0, _GRID_CELLS - 1, out=position).astype(np.intp)

        edges, undecided = np.concatenate([[0], cell(cuts), [_GRID_CELLS]]), np.iinfo(dtype).max
        grid = np.arange(len(cuts) + 1, dtype=dtype).repeat(edges[1:] - edges[:-1])
        grid[edges[1:-1]] = undecided
        codes = grid.take(cell(values), mode="clip")
    rows = np.flatnonzero(codes == undecided)
    codes[rows] = np.searchsorted(cuts, values[rows], side="right")
    return codes


@dataclass(frozen=True, eq=False)
class Levels:
    levels: tuple[str, ...]
    has_missing: bool = False
    n_ordered: int = 0
    """In training: the first so many levels are a chain, like intervals."""

    @property
    def missing_code(self) -> int:
        return len(self.levels)

    @property
    def size(self) -> int:
        return self.missing_code + self.has_missing

    @property
    def unseen_code(self) -> int:
        return self.missing_code + 1

    @cached_property
    def code_of(self) -> dict[str, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def code_of_truth(self) -> dict[str, int]:
        """If the levels are true and false, however spelt: every spelling of them, in lower case."""
        if not all(level.lower() in TRUTHS or level.lower() in NOT_AVAILABLE for level in self.levels):
            return {}
        codes = _sole([TRUTHS.get(level.lower()) for level in self.levels])
        return {word: codes[truth] for word, truth in TRUTHS.items() if truth in codes}

    @cached_property
    def code_of_digits(self) -> dict[str, int]:
        """Levels that are digits, without leading zeros; but none that differ by such zeros alone."""
        return _sole([_unpadded(level) for level in self.levels])

    @cached_property
    def code_of_value(self) -> dict[str, int]:
        """401, 401.0 and 401.00, for each level that is the only one to spell its whole number."""
        codes = _sole([canonical(level) for level in self.levels])
        wholes = [value for value in codes if value.removeprefix("-").isdigit()]
        return {whole + ending: codes[whole] for whole in wholes for ending in ("", ".0", ".00")}

    @cached_property
    def null_code(self) -> int:
        """Of an empty cell. If training had none, but wrote NA or the like in one way, it is that level."""
        absent = [code for code, level in enumerate(self.levels) if level.lower() in NOT_AVAILABLE]
        return absent[0] if len(absent) == 1 and not self.has_missing else self.missing_code

    def encode(self, indices: Indices, labels: list[str]) -> BinCodes:
        """`indices` point into `labels`, with -1 for missing."""
        codes = map(self.code_of_label, labels)
        return np.array([*codes, self.null_code], np.min_scalar_type(self.unseen_code))[indices]

    def code_of_label(self, label: str) -> int:
        """The level that it is, or that it spells in another way; else the code of an unseen level."""
        if label in self.code_of:
            return self.code_of[label]
        if label == "NA" and self.null_code < self.size:
            return self.null_code
        if label in self.code_of_value:
            return self.code_of_value[label]
        if isinstance(label, Label) and label.code in self.code_of:
            return self.code_of[label.code]
        digits = _unpadded(label)
        if digits is not None and digits in self.code_of_digits:
            return self.code_of_digits[digits]
        return self.code_of_truth.get(label.lower(), self.unseen_code)


def _unpadded(label: str) -> str | None:
    return label.lstrip("0") if label.isascii() and label.isdigit() else None


def _sole(keys: list[Key | None]) -> dict[Key, int]:
    """The position of each key that occurs once."""
    counts = Counter(keys)
    return {key: code for code, key in enumerate(keys) if key is not None and counts[key] == 1}


Bins = Intervals | Levels


def with_truths(spec: ColumnSpec, cuts: Vector) -> ColumnSpec:
    """How to read a column that training cut only here. One of 0 and 1 takes true and false as well."""
    return replace(spec, truths=True) if spec.kind == "number" and cuts.tolist() == [1] else spec


def sorted_levels(levels: list[str], declared: Sequence[str] = ()) -> list[str]:
    """In the `declared` order. The others follow by value if all are numbers, otherwise by character."""
    if declared:
        rank = {level: place for place, level in enumerate(declared)}
        return sorted(sorted_levels(levels), key=lambda level: rank.get(level, len(rank)))
    try:
        numbers = np.array([float(level) for level in levels])
    except ValueError:
        return sorted(levels)
    if np.isnan(numbers).any():
        return sorted(levels)
    return [level for _, level in sorted(zip(numbers.tolist(), levels, strict=True))]
