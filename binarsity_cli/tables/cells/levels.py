"""The levels of a text column, spelt one way however they were stored."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from graphlib import CycleError, TopologicalSorter

import numpy as np
from numpy.typing import NDArray

from binarsity_cli.tables.cells.traits import NOT_AVAILABLE
from binarsity_cli.tables.columns import Text

BOOLEANS = ("true", "false")
_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)(\.0+|,00?|)")
_SHORTENED = re.compile(r"-?[1-9](?:\.[0-9]{1,8})?e\+(?:0[5-9]|1[0-5])")
"""R writes 100000 as 1e+05, and numpy a float32 1234567 as 1.234567e+06."""


def canonical(text: str, exact: bool = False) -> str:
    """TRUE is true, and 1.0 is 1 unless `exact`. Outer spaces, line ends and Unicode forms do not count."""
    text = text.strip()
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not text.isascii():
        return unicodedata.normalize("NFC", text)
    if not exact and text.endswith("0"):
        whole = _WHOLE_NUMBER.fullmatch(text)
        if whole:
            return whole[1]
    if "e+" in text and _SHORTENED.fullmatch(text) and float(text).is_integer():
        return str(int(float(text)))
    return text.lower() if len(text) <= 5 and text.lower() in BOOLEANS else text


def whole_number_endings(cells: Iterable[str]) -> set[str]:
    """What follows the digits of these cells that are whole numbers, such as nothing or `.0`."""
    matches = (_WHOLE_NUMBER.fullmatch(cell.strip()) for cell in cells)
    return {match[2] for match in matches if match}


def common_order(sequences: Iterable[Sequence[str]]) -> tuple[str, ...]:
    """All the levels, in an order that each sequence follows. It is empty if they contradict one another."""
    sorter: TopologicalSorter[str] = TopologicalSorter()
    for sequence in sequences:
        previous: list[str] = []
        for level in dict.fromkeys(sequence):
            sorter.add(level, *previous)
            previous = [level]
    try:
        return tuple(sorter.static_order())
    except CycleError:
        return ()


def text_column(
    codes: NDArray[np.int32], cells: list[str], missing: Collection[str], na_is_missing: bool, exact: bool
) -> Text:
    """Merge the distinct `cells` that spell the same level. `codes` index them, with -1 for missing."""
    absent = {"", *(canonical(token, exact) for token in missing)}
    levels: dict[str, int] = {}
    renumbered = []
    for cell in cells:
        level = canonical(cell, exact)
        is_missing = level in absent or (na_is_missing and level.lower() in NOT_AVAILABLE)
        renumbered.append(-1 if is_missing else levels.setdefault(level, len(levels)))
    return Text(np.array([*renumbered, -1], np.int32)[codes], list(levels))
