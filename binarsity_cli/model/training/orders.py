"""Text columns whose levels have an order, from `--order` or from the source.

The solver sees such a column as it does a number's intervals: a chain, in which only neighbours fuse. Every
level of the order is in the chain, so one that training lacks scores like its nearest neighbour.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from binarsity_cli.base.arrays import Mask, Vector
from binarsity_cli.base.errors import InputError, listed, quoted
from binarsity_cli.base.notices import Notify
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import Levels
from binarsity_cli.model.training.settings import MAX_BINS
from binarsity_cli.tables.cells.levels import canonical
from binarsity_cli.tables.columns import ColumnSpec

_LONGEST_SCALE = 200
"""A longer stored order is likely a sorted list of names or codes, which a model must not give away."""


def with_order(spec: ColumnSpec, typed: Sequence[object]) -> ColumnSpec:
    """The typed levels replace any order that the source stores. With none, the column has no order."""
    name = quoted(spec.name)
    if spec.kind != "text":
        remedy = f"Take it out of --order, or pass `--categorical {spec.name}` to order its values as levels."
        raise InputError(f"{name} is not text: it holds {spec.kind} values.", remedy, "--order")
    order = tuple(typed_level(spec, level) for level in typed)
    repeated = [level for level, count in Counter(order).items() if count > 1]
    if repeated:
        raise InputError(
            f"the order of {name} repeats {listed(repeated)}.", "Name each level once.", "--order"
        )
    if len(order) > MAX_BINS:
        raise InputError(f"the order of {name} is past {MAX_BINS:,} levels.", "Group them.", "--order")
    return replace(spec, ordinal=bool(order), order=order)


def typed_level(spec: ColumnSpec, typed: object) -> str:
    """As the reader would spell it."""
    return spec.level_named(canonical(str(typed), spec.exact))


def as_chain(
    column: BinnedColumn, specials: Collection[str], is_relied_on: bool, note: Notify
) -> BinnedColumn:
    """With all the levels of its order as bins, if it has one. The `specials` follow, outside the chain.

    An order that misses a level of the table is refused if a flag relies on it, and else set aside.
    """
    spec, bins = column.spec, column.bins
    if not (isinstance(bins, Levels) and spec.order):
        return column
    unordered = replace(column, spec=replace(spec, ordinal=False, order=()))
    if len(spec.order) > _LONGEST_SCALE and not is_relied_on:
        note(f"the stored order of {quoted(spec.name)} is not used, as it has over {_LONGEST_SCALE} levels.")
        return unordered
    order = tuple(level for level in spec.order if level not in specials)
    known = {*order, *specials}
    outside = [level for level in bins.levels if level not in known]
    if not outside:
        levels = (*order, *(level for level in bins.levels if level in specials))
        return BinnedColumn(replace(spec, order=order), Levels(levels, bins.has_missing, len(order)))
    cause = f"the order of {quoted(spec.name)} lacks the level{'s' * (len(outside) > 1)} {listed(outside)}"
    if not is_relied_on:
        note(f"{cause}, so it is not used. Pass the whole order as --order.")
        return unordered
    remedy = "Name every level in --order, or pass one that has no place in it to --special."
    if any("," in level for level in outside):
        remedy += " Put a level that holds a comma in double quotes."
    raise InputError(f"{cause}.", remedy, "--order")


def joins_previous(cases: Vector, least: float) -> Mask:
    """For each level of a chain, whether it must share the effect of the one before it.

    Levels are gathered from the first on, until they hold more than `least` cases. Too few at the end join
    the last run. A level without a case goes with the nearest that has one, and in a tie with the earlier.
    """
    joins = np.ones(len(cases), bool)
    seen = np.flatnonzero(cases).tolist()
    gathered, remaining = 0.0, float(cases.sum())
    for level, following in pairwise(seen):
        gathered += cases[level]
        remaining -= cases[level]
        if gathered > least and remaining > least:
            joins[(level + following) // 2 + 1] = False
            gathered = 0.0
    return joins
