"""Targets, weights and the like, which a Python caller may pass as arrays instead of naming columns."""

from collections.abc import Mapping
from numbers import Integral

import numpy as np
import pyarrow as pa

from binarsity_cli.api.inputs import Column, Data, columns_of, is_path
from binarsity_cli.api.records import sole_record
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.tables.names import NameFinder


def with_roles(model: StepModel, data: Data, **given: Column) -> Data:
    """The data, with each of these in place of the column that the model names for that role.

    An exposure may be one value for all rows.
    """
    target = model.target
    specs = {
        "target": target.time or target.spec,
        "event": target.spec if target.time else None,
        "weight": model.weight,
        "exposure": model.exposure,
    }
    arrays = {}
    for role, values in given.items():
        spec = specs[role]
        name = None if role == "exposure" and not isinstance(values, str) else column_name(values)
        if values is None or (spec and name == spec.name):
            continue
        if spec is None:
            raise InputError("the model was fitted without one.", "Leave it out.", f"--{role}")
        if is_path(data):
            raise InputError(f"in a file it is the column {quoted(spec.name)}.", "Leave it out.", f"--{role}")
        if name is not None:
            columns = columns_of(data)
            values = columns[NameFinder(list(columns), "the data").find(name, f" for --{role}")]
        elif role == "exposure" and np.ndim(values) == 0:
            record = sole_record(data)
            if record is not None:
                data = {**record, spec.name: values}
                continue
            values = [values] * _row_count(columns_of(data))
        arrays[spec.name] = values
    return joined(data, arrays, replace=True)[0]


def named_roles(model: StepModel, data: Data, **given: Column) -> tuple[Data, dict[str, str]]:
    """The data, with a column for each role that is given as an array; and the roles that go by a name."""
    names: dict[str, str] = {}
    for role, values in given.items():
        is_one_exposure = role == "exposure" and not isinstance(values, str) and np.ndim(values) == 0
        is_new = role in ("weight", "exposure") and getattr(model, role) is None
        if not is_one_exposure and (is_new or column_name(values) is not None):
            data, name = with_column(data, values, role)
            names |= {} if name is None else {role: name}
    return with_roles(model, data, **{role: given[role] for role in given if role not in names}), names


def column_name(given: Column) -> str | None:
    """None for an array. A data frame may label its columns with integers."""
    return str(given) if isinstance(given, str | Integral) and not isinstance(given, bool) else None


def with_column(data: Data, given: Column, default_name: str) -> tuple[Data, str | None]:
    """The data, with an array as a further column, and the name of what was given. A series keeps its own."""
    if given is None or column_name(given) is not None:
        return data, column_name(given)
    name = column_name(getattr(given, "name", None)) or default_name
    if np.ndim(given) == 1 and is_column(data, name, given):
        return data, name
    data, names = joined(data, {name: given}, replace=False)
    return data, names[name]


def is_column(data: Data, name: str, array: Column) -> bool:
    column = None if is_path(data) else columns_of(data).get(name)
    return isinstance(column, pa.Array) and column.equals(columns_of({name: array})[name])


def _row_count(columns: Mapping[str, Column]) -> int:
    return len(next(iter(columns.values()), ()))


def joined(data: Data, arrays: Mapping[str, Column], *, replace: bool) -> tuple[Data, dict[str, str]]:
    """The data with these further columns, and the name that each got.

    Unless it is to `replace` the data's column, a name that is taken gets an underscore.
    """
    if not arrays:
        return data, {}
    if is_path(data):
        raise InputError("a file cannot be combined with arrays.", "Name columns of the file.", str(data))
    if sole_record(data) is not None:
        arrays = {name: np.atleast_1d(values) for name, values in arrays.items()}
    columns, names = columns_of(data), {}
    n_rows = _row_count(columns)
    for wanted, values in arrays.items():
        if np.shape(values) != (n_rows,):
            cause = f"its shape is {np.shape(values)}, but the data has {n_rows:,} rows."
            raise InputError(cause, "Pass a column's name, or one value for each row.", wanted)
        name = wanted
        while not replace and name.casefold() in map(str.casefold, columns):
            name += "_"
        names[wanted] = name
        columns[name] = pa.array(values) if np.ma.isMaskedArray(values) else values
    return columns, names
