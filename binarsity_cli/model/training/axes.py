"""Which columns have ramps, and where their bins lie."""

from collections.abc import Sequence

import numpy as np

from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.model.binning.axis import Axis, find_axis
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.binning.profiles import BinRules, Profiles, ordered_sample
from binarsity_cli.model.training.given import GivenColumn
from binarsity_cli.model.training.roles import Constraints
from binarsity_cli.parallel.runner import Map


def find_axes(
    columns: Sequence[BinnedColumn],
    profiles: Profiles,
    rules: BinRules,
    constraints: Constraints,
    given: Sequence[GivenColumn],
    has_ramps: bool,
    each: Map,
) -> list[Axis | None]:
    """None for a column of steps alone. A line runs over its column's whole range."""
    given_knots = {column.spec.name: column.knots for column in given}

    def axis_of(column: BinnedColumn) -> Axis | None:
        name, bins = column.name, column.bins
        if not isinstance(bins, Intervals):
            return None
        is_line, knots = name in constraints.linear, given_knots.get(name)
        may_slope = has_ramps and len(bins.cuts) > 1 and name not in {*rules.cuts, *constraints.unpenalized}
        if not (is_line or knots or may_slope):
            return None
        values, weights = ordered_sample(column.spec, profiles, rules)
        if is_line:
            knots = _finite_range(values)
        axis = find_axis(values, weights, bins.cuts, knots, is_whole=column.spec.kind in ("date", "month"))
        if is_line and (axis is None or axis.edges[0] == axis.edges[-1]):
            cause = f"{quoted(name)} has no range for a line: its values are all equal, or too large."
            raise InputError(cause, "Take it out of --linear.", "--linear")
        return axis

    return list(each(axis_of, columns))


def _finite_range(values: np.ndarray) -> tuple[float, float]:
    """A float32 keeps its few digits."""
    finite = values[np.isfinite(values)]
    return (float(str(finite.min())), float(str(finite.max()))) if len(finite) else (0.0, 0.0)
