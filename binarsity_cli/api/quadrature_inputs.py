"""The ranges, nodes, values and points of `quadrature`, from any of the forms that a caller may give."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from binarsity_cli.api.conventions import listener
from binarsity_cli.api.inputs import Data, is_path, opened
from binarsity_cli.api.roles import is_column, joined
from binarsity_cli.base.errors import InputError
from binarsity_cli.base.lists import texts
from binarsity_cli.kernel_quadrature.nodes import coordinate_names
from binarsity_cli.kernel_quadrature.outcome import Opening
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.stacked import open_stacked

Ranges = Mapping[str, Any] | str | Iterable[str]


def range_texts(ranges: Ranges | None) -> tuple[str, ...]:
    """Each input as the command takes it, `NAME=LOW:HIGH`. A float's text reads back exactly."""
    if isinstance(ranges, Mapping):
        return tuple(f"{name}={_law_text(law)}" for name, law in ranges.items())
    return texts(ranges)


def _law_text(law: Any) -> str:
    if not type(law).__module__.startswith("scipy.stats"):
        return ":".join(texts(law))
    from binarsity_cli.kernel_quadrature.box.law import frozen_text

    return frozen_text(law)


@dataclass(frozen=True)
class NodeInputs:
    nodes: Opening | None
    values: tuple[str, ...]
    """Columns of `nodes`. On a box, each entry is a name or a list `A,B`."""
    points: Opening | None
    paths: list[Path]
    """The files among them, which no output may overwrite."""


def node_inputs(
    nodes: Data, values: Any, at: Data, ranges: Sequence[str], options: ReadOptions
) -> NodeInputs:
    node_files, point_files = _files(nodes), _files(at)
    if "-" in node_files and "-" in point_files:
        raise InputError("--nodes and --at cannot both read standard input.", "Give one of them a file.")
    if len(set(map(os.path.realpath, node_files))) < len(node_files):
        raise InputError("--nodes names a file twice.", "Give each file once.")
    nodes = node_files[0] if node_files else _as_table(nodes, ranges, "--nodes")
    at = point_files[0] if point_files else _as_table(at, ranges, "--at")
    arrays = _value_arrays(values)
    if arrays and nodes is not None:
        # An array that merely shares a column's name, as `runs.load ** 2` does, must not replace it.
        new = {name: array for name, array in arrays.items() if not is_column(nodes, name, array)}
        nodes, renamed = joined(nodes, new, replace=False)
        columns = tuple(renamed.get(name, name) for name in arrays)
    else:
        columns = tuple(arrays) or texts(values)
    paths = list(map(Path, [*node_files, *point_files]))
    return NodeInputs(
        _opening(nodes, node_files, options), columns, _opening(at, point_files, options), paths
    )


def _files(given: Data) -> list[str]:
    """Empty for data in memory."""
    items = given if isinstance(given, list | tuple) else [given]
    return list(map(os.fspath, items)) if all(map(is_path, items)) else []


def _opening(data: Data, files: Sequence[str], options: ReadOptions) -> Opening | None:
    if files:
        return open_stacked(files, options, listener().note, listener().warn)
    return None if data is None else opened(data, options)


def _as_table(points: Data, ranges: Sequence[str], flag: str) -> Data:
    """The columns of an array get the names of the inputs. Anything else has its own names."""
    if not isinstance(points, np.ndarray | list | tuple):
        return points
    remedy = "Pass one table, or an array with a row for each point and a column for each input."
    try:
        array: np.ndarray = np.ma.asarray(points, float).filled(np.nan)
    except (TypeError, ValueError) as error:
        raise InputError("this is not an array of numbers.", remedy, flag) from error
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2 or not array.size or (ranges and array.shape[1] != len(ranges)):
        raise InputError(f"the array has the shape {np.shape(points)}.", remedy, flag)
    names = coordinate_names(array.shape[1])
    if ranges:
        from binarsity_cli.kernel_quadrature.box.inputs import parse_box

        names = parse_box(ranges).names
    return dict(zip(names, array.T, strict=True))


def _value_arrays(values: Any) -> dict[str, Any]:
    """By name. Empty if `values` names columns. A series keeps its name, and another array is `value`."""
    if hasattr(values, "columns") or isinstance(values, Mapping):
        return {str(name): column for name, column in values.items()}
    if isinstance(values, str) or not np.iterable(values) or all(isinstance(item, str) for item in values):
        return {}
    name = getattr(values, "name", None)
    return {name if isinstance(name, str) else "value": values}
