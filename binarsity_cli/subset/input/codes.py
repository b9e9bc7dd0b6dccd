"""Numbers such as -200 or 9999 that stand for no value, and would pass for most of the variance.

A suspect is a column's lowest or highest value, if it is written as codes are: a negative whole number, 99,
999.9, 8888, a round number such as 5000, an integer type's limit, or 1e15 and more. Zero never is, since so
much data rests on it. A suspect is a code if the column's other cells vary and all keep far from it, and if
at least three cells hold it and at most half. Nines such as -99 or 9999 count in any number of cells.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from binarsity_cli.base.arrays import Array, Indices
from binarsity_cli.base.errors import listed
from binarsity_cli.subset.input.cells import Reader, Totals, finite_totals

_NINES = re.compile(r"9{2,}[78]?(\.\d{1,2}|\.9+)?")
_ROUND = re.compile(r"[1-9]\d?0{2,}|([1-9])\1{2,}")
_HUGE = 1e15
_FEWEST_CELLS = 3
_FAR, _FAR_BELOW_ZERO = 2.0, 0.5
"""In ranges of the other cells. A large negative number among positive ones needs less."""


@dataclass(frozen=True)
class _Evidence:
    counts: np.ndarray
    """The cells that hold each column's lowest and highest value, shape (2, columns)."""
    others: Totals
    """Of the cells that are no suspects."""

    def __add__(self, other: "_Evidence") -> "_Evidence":
        return _Evidence(self.counts + other.counts, self.others + other.others)


def find_codes(reader: Reader, lowest: Array, highest: Array) -> dict[float, Indices]:
    """Each code, and the columns that hold it, given their ranges."""
    ends = np.array([lowest, highest])
    code_like = [value for value in np.unique(ends).tolist() if _is_written_as_code(value)]
    suspects = np.where(np.isin(ends, code_like) & (lowest < highest), ends, np.nan)
    columns = np.flatnonzero(np.isfinite(suspects).any(axis=0))
    if len(columns):  # The first rows clear nearly every suspect, and so spare a pass.
        head = _evidence(suspects[:, columns], 0, reader.head(columns))
        columns = columns[_is_far(suspects[:, columns], head.others).any(axis=0)]
    if not len(columns):
        return {}
    suspects = suspects[:, columns]
    evidence = reader.total(partial(_evidence, suspects), columns)
    counts, others = evidence.counts, evidence.others
    is_plausible = (counts >= _FEWEST_CELLS) & (counts <= others.counts)
    is_plausible |= np.isin(suspects, [value for value in code_like if _is_unmistakable(value)])
    is_code = _is_far(suspects, others) & is_plausible & (others.lowest < others.highest)
    return {
        code: np.flatnonzero((ends == code).any(axis=0)) for code in np.unique(suspects[is_code]).tolist()
    }


def code_warning(codes: dict[float, Indices], names: Sequence[str], further_flags: str = "") -> str:
    texts = {code: repr(code).removesuffix(".0") for code in codes}
    places = [f"{texts[code]} in {listed([names[j] for j in columns], 4)}" for code, columns in codes.items()]
    return (
        f"far from all other values, and probably a code for no value: {'; '.join(places)}. "
        f"As a number it distorts every result. Pass `--missing={','.join(texts.values())}`{further_flags}, "
        "or put NaN in its place in a matrix or a data frame."
    )


def _is_written_as_code(value: float) -> bool:
    size = abs(value)
    if size >= _HUGE or _is_unmistakable(value):
        return True
    if not value.is_integer():
        return False
    is_integer_limit = size >= 127 and (int(size) + 1).bit_count() == 1
    return value < 0 or size == 99 or is_integer_limit or bool(_ROUND.fullmatch(f"{size:.0f}"))


def _is_unmistakable(value: float) -> bool:
    """Such a value is a code even in one cell, or in most."""
    return (value < 0 or value > 100) and bool(_NINES.fullmatch(f"{abs(value):.7g}"))


def _evidence(suspects: Array, _first_row: int, batch: Array) -> _Evidence:
    """Codes come in families, such as 997, 998 and 999, so a suspect's near neighbours are set aside too."""
    is_aside, counts = np.zeros(batch.shape, bool), []
    for values in suspects:
        reach = np.where([_is_unmistakable(value) for value in values.tolist()], 2, 0)
        is_aside |= (batch >= values - reach) & (batch <= values + reach)
        counts.append((batch == values).sum(axis=0))
    return _Evidence(np.array(counts), finite_totals(np.where(is_aside, np.nan, batch)))


@np.errstate(over="ignore", invalid="ignore")
def _is_far(suspects: Array, others: Totals) -> np.ndarray:
    """More rows can only make it false."""
    distances = np.array([others.lowest - suspects[0], suspects[1] - others.highest])
    needed = np.where((suspects <= -99) & (others.lowest >= 0), _FAR_BELOW_ZERO, _FAR)
    return distances > needed * (others.highest - others.lowest)
