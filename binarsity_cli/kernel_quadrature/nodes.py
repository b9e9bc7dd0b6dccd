"""Tables of points, whose coordinates are the columns x1..xD."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from binarsity_cli.base.arrays import Array
from binarsity_cli.base.errors import InputError, listed, quoted
from binarsity_cli.kernel_quadrature.catalog import MAX_NODES
from binarsity_cli.kernel_quadrature.space import Space

if TYPE_CHECKING:
    from binarsity_cli.tables.table import Table

LARGEST_VALUE = 1e200
"""Leaves room for any weight before a sum overflows."""


@dataclass(frozen=True)
class Nodes:
    points: Array
    values: Array | None
    weights: Array | None
    """The file's own `weight` column, if it has one that is all numbers."""


def coordinate_names(dim: int) -> list[str]:
    return [f"x{axis + 1}" for axis in range(dim)]


def coordinate_columns(table: Table, dim: int | None = None, values: str | None = None) -> list[str]:
    """The table's columns x1..xD in that order. Any other such name is refused, not ignored."""
    present = [name for name in table.names if re.fullmatch(r"x\d+", name, re.IGNORECASE) and name != values]
    present.sort(key=lambda name: (len(name), name.lower()))
    wanted = coordinate_names(dim or len(present) or 1)
    if values is not None and values.lower() in wanted:
        raise InputError(f"{quoted(values)} is a coordinate.", "Name the column of your values.", "--values")
    if [name.lower() for name in present] != wanted:
        span = "the column x1" if len(wanted) == 1 else f"the columns x1 to {wanted[-1]}"
        raise InputError(
            f"expected the coordinates in {span}, but found {listed(present or table.names)}.",
            "Give the file a header with x1, x2, ..., one for each dimension of the space.",
            table.name,
        )
    return present


def read_points(table: Table, space: Space, values: str | None = None) -> Iterator[Array]:
    """Batches of points in the space's domain, shape (n, dim)."""
    return _numbers(table, coordinate_columns(table, space.dim, values), *space.domain)


def read_nodes(table: Table, space: Space, values: str | None) -> Nodes:
    points = np.empty((0, space.dim))
    for batch in read_points(table, space, values):
        points = np.vstack([points, batch])
        if len(points) > MAX_NODES:
            raise InputError(f"more than the limit of {MAX_NODES} nodes.", "Use fewer rows.", table.name)
    weights = None
    if "weight" in table.names and values != "weight":
        with suppress(InputError):
            weights = number_column(table, "weight")
    return Nodes(points, None if values is None else number_column(table, values), weights)


def number_column(table: Table, name: str) -> Array:
    return np.concatenate(list(_numbers(table, [name], -LARGEST_VALUE, LARGEST_VALUE)))[:, 0]


def _numbers(table: Table, names: Sequence[str], low: float, high: float) -> Iterator[Array]:
    # Asked for numbers, the reader names the first cell that is not one.
    specs = [replace(spec, kind="number") for spec in table.specs(names)]
    for batch in table.batches(specs):
        numbers = np.array([batch.columns[name] for name in names], dtype=np.float64).T
        for row, column in np.argwhere(~((low <= numbers) & (numbers <= high)))[:1]:
            number, place = float(numbers[row, column]), batch.place(row, names[column])
            if np.isnan(number):
                raise InputError("the value is missing.", "Fill it in, or delete the row.", place)
            raise InputError(
                f"{number!r} is outside [{low:g}, {high:g}].", "Fix or rescale the column.", place
            )
        yield numbers
