"""Targets, weights and the like, which a Python caller may pass as arrays instead of naming columns."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from binarsity_cli.api.inputs import Column, Data, columns_of, is_path, sole_record
from binarsity_cli.base.errors import InputError
from binarsity_cli.model.fitted.model import StepModel


def with_roles(model: StepModel, data: Data, **given: Column) -> Data:
    """The data, with each array in place of the column that the model names for that role."""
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
        if values is None or (spec and isinstance(values, str) and values == spec.name):
            continue
        if spec is None:
            raise InputError("the model was fitted without one.", "Leave it out.", f"--{role}")
        arrays[spec.name] = values
    return joined(data, arrays, replace=True)[0]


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
    n_rows = len(next(iter(columns.values()), ()))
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
