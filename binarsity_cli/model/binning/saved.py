"""Bins as model files and bins files hold them."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.base.errors import quoted
from binarsity_cli.model.binning.bins import Intervals, Levels
from binarsity_cli.output.versioned import require_distinct
from binarsity_cli.tables.columns import ColumnSpec


def plain_numbers(values: Vector | Sequence[float]) -> list[float]:
    """Whole numbers without a decimal point; both forms read back exactly."""
    numbers = np.asarray(values, np.float64).tolist()
    return [int(value) if value.is_integer() and abs(value) < 1e15 else value for value in numbers]


def intervals(
    spec: ColumnSpec, cuts: Sequence[float], specials: Sequence[float] = (), has_missing: bool = False
) -> Intervals:
    if spec.kind == "text":
        raise ValueError(f"{quoted(spec.name)} is text, and cannot have cuts")
    for what, values in (("cuts", cuts), ("special values", specials)):
        if any(right <= left for left, right in pairwise(values)):
            raise ValueError(f"{what} of {quoted(spec.name)} must increase")
    return Intervals(np.array(cuts, np.float64), tuple(specials), has_missing)


def levels(spec: ColumnSpec, names: Sequence[str], has_missing: bool) -> Levels:
    if spec.kind != "text":
        raise ValueError(f"{quoted(spec.name)} is not text, and cannot have levels")
    require_distinct(names, f"levels of {quoted(spec.name)}")
    return Levels(tuple(names), has_missing)
