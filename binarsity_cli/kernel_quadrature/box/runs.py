"""Tables of runs on a box, whose inputs are columns under their own names."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from binarsity_cli.base.arrays import Array, Vector
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.kernel_quadrature.box.inputs import Box
from binarsity_cli.kernel_quadrature.box.marginals import Input
from binarsity_cli.kernel_quadrature.box.placement import MAX_RUNS
from binarsity_cli.kernel_quadrature.box.repeats import distinct_nodes
from binarsity_cli.kernel_quadrature.nodes import LARGEST_VALUE, number_column
from binarsity_cli.tables.columns import Batch, ColumnSpec
from binarsity_cli.tables.table import Table

MAX_VALUE_COLUMNS = 32


@dataclass(frozen=True)
class Runs:
    points: Array
    values: dict[str, Vector]
    """NaN where a run failed."""
    locate: Callable[[int], str]
    """Where a row is in the user's file. Reports repeat it, so it names no folder."""
    others: list[str]
    """The remaining columns, but for the weights of an earlier rule."""


@dataclass(frozen=True)
class Points:
    """A batch of the points at which to interpolate. They may lie outside the box."""

    points: Array
    others: dict[str, pa.Array | Vector]
    place: Callable[[int, int], str]
    """Where a row's input is in the user's file."""


def read_runs(table: Table, box: Box, typed_values: Sequence[str]) -> Runs:
    inputs = _input_columns(table, box)
    names = table.resolve_all(typed_values, "--values")
    if typed_values and not 0 < len(names) <= MAX_VALUE_COLUMNS:
        raise InputError(f"this names {len(names)} columns.", f"Name 1 to {MAX_VALUE_COLUMNS}.", "--values")
    for name in set(names) & set(inputs):
        raise InputError(f"{quoted(name)} is an input.", "Name the column of your values.", "--values")
    batches = []
    for batch in _number_batches(table, [*inputs, *names]):
        if batch.first_row + batch.n_rows > MAX_RUNS:
            raise InputError(f"more than the limit of {MAX_RUNS} nodes.", "Use fewer rows.", table.name)
        batches.append(batch)
    points = np.vstack([_nodes(batch, inputs, box) for batch in batches])
    values = {name: np.concatenate([_values(batch, name) for batch in batches]) for name in names}
    for name, column in values.items():
        _require_enough(box, points[~np.isnan(column)], f"{table.name}, column {quoted(name)}")
    places = [(batch, row) for batch in batches for row in range(batch.n_rows)]
    others = [name for name in table.names if name not in (*inputs, *names) and not _is_rule(table, name)]

    def locate(row: int) -> str:
        batch, row_in_batch = places[row]
        return os.path.basename(batch.locate(row_in_batch))

    return Runs(points, values, locate, others)


def read_points(table: Table, box: Box) -> Iterator[Points]:
    inputs = _input_columns(table, box)
    specs = [replace(spec, kind="number") for spec in table.specs(inputs)]
    others = [name for name in table.names if name not in inputs]
    batches = table.batches([*specs, *_comma_specs(table, inputs, others)], keep=others)

    def converted(batch: Batch) -> Points:
        return Points(
            _points(batch, inputs), _cells(batch, others), lambda row, axis: batch.place(row, inputs[axis])
        )

    return map(converted, batches)


def read_others(table: Table, box: Box, names: Sequence[str]) -> dict[str, pa.Array | Vector]:
    inputs = _input_columns(table, box)
    specs = _comma_specs(table, inputs, names) or table.specs(inputs)
    parts = [_cells(batch, names) for batch in table.batches(specs, keep=names)]
    return {
        name: (np.concatenate if isinstance(first, np.ndarray) else pa.concat_arrays)(
            [p[name] for p in parts]
        )
        for name, first in parts[0].items()
    }


def _comma_specs(table: Table, inputs: Sequence[str], others: Sequence[str]) -> list[ColumnSpec]:
    """Other columns are kept as they are, except that decimal commas become points, as in the inputs."""
    if not others or all(spec.decimal != "," for spec in table.specs(inputs)):
        return []
    return [spec for spec in table.specs(others) if spec.kind == "number" and spec.decimal == ","]


def _cells(batch: Batch, names: Sequence[str]) -> dict[str, pa.Array | Vector]:
    return {name: batch.columns[name] if name in batch.columns else batch.kept[name] for name in names}


def _input_columns(table: Table, box: Box) -> list[str]:
    columns = [table.resolve(name, "--range") for name in box.names]
    for column in columns:
        if columns.count(column) > 1:
            cause = f"two inputs both name the column {quoted(column)}."
            raise InputError(cause, "Give each --range a column of its own.", table.name)
    return columns


def _number_batches(table: Table, names: Sequence[str]) -> Iterator[Batch]:
    return table.batches([replace(spec, kind="number") for spec in table.specs(names)])


def _points(batch: Batch, columns: Sequence[str]) -> Array:
    points = np.array([batch.columns[name] for name in columns], dtype=np.float64).T
    for row, axis in np.argwhere(np.isnan(points))[:1]:
        place = batch.place(row, columns[axis])
        raise InputError("the input is missing.", "Fill it in, or delete the row.", place)
    return points


def _nodes(batch: Batch, columns: Sequence[str], box: Box) -> Array:
    points = _points(batch, columns)
    for row, axis in np.argwhere(box.outside(points))[:1]:
        cause = outside_cause(box.inputs[axis], points[row, axis])
        raise InputError(cause, "Correct the --range, or delete the row.", batch.place(row, columns[axis]))
    return points


def outside_cause(each: Input, value: float) -> str:
    return f"{value:.15g} is outside its range ({each.extent})."


def _values(batch: Batch, name: str) -> Vector:
    values = np.asarray(batch.columns[name], dtype=np.float64)
    for row in np.flatnonzero(np.abs(values) > LARGEST_VALUE)[:1]:
        remedy = "Leave the value of a failed run empty, or rescale the column."
        raise InputError(f"{values[row]:g} is beyond {LARGEST_VALUE:g}.", remedy, batch.place(row, name))
    return values


def _require_enough(box: Box, points: Array, place: str) -> None:
    count = len(distinct_nodes(box, points))
    if count < box.fewest_runs:
        cause = f"too few runs: {count} distinct nodes have a value, and this box needs {box.fewest_runs}."
        raise InputError(cause, "Fill in more values. `--add N` without --values proposes more nodes.", place)
    for axis in np.flatnonzero(np.ptp(points, axis=0) == 0):
        cause = f"the input {quoted(box.names[axis])} is the same in every run, so its effect is unknown."
        raise InputError(cause, "Leave out its --range, or get runs that vary it with `--add N`.", place)


def _is_rule(table: Table, name: str) -> bool:
    """A simulation may have an output called weight, but that will not sum to one."""
    with suppress(InputError):
        return name.rstrip("_") == "weight" and abs(number_column(table, name).sum() - 1) < 0.01
    return False
