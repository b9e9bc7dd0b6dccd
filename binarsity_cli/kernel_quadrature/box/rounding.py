"""Inputs that were floored, rounded, clipped or snapped to levels after the nodes were proposed.

The fit's mean is over the declared laws. If the simulation's input really takes only the values in the file,
the mean is another: n from 1 to 11 averages 6, and once floored 5.5. The file cannot tell which is meant,
so the interval must hold both. These edits keep the order of an input's values, so ranks pair each value with
what it was before, in whatever order the rows are.
"""

from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from binarsity_cli.base.arrays import Array, Vector
from binarsity_cli.kernel_quadrature.box.discrete import Discrete
from binarsity_cli.kernel_quadrature.box.placement import sobol_nodes
from binarsity_cli.kernel_quadrature.box.surface import Surface

_MOST_LEVELS = 32
_FEWEST_CLIPPED = 3
_SHORT = 1e-4
"""A value is short if its last digit is worth this share of the input's spread."""
_STANDARD_ERRORS = 3


@dataclass(frozen=True)
class Shift:
    """How far the mean moves if an input takes only its values in the file."""

    axis: int
    size: float
    margin: float

    @property
    def bounds(self) -> tuple[float, float]:
        """They hold zero, since the input may as well follow its law."""
        return min(self.size - self.margin, 0), max(self.size + self.margin, 0)


def rounding_shifts(surface: Surface, points: Array, seed: int) -> list[Shift]:
    """For each input that was edited, from its fitted effect at the rows that have a value."""
    points = points[surface.finished]
    count, box, is_grid = len(points), surface.box, _is_full_grid(points)
    proposed = np.sort(sobol_nodes(box, count, np.random.default_rng([seed, 0])), axis=0)
    even = box.quantiles(np.tile((np.arange(count)[:, None] + 0.5) / count, box.dim))
    shifts = []
    for axis, values in enumerate(np.sort(points, axis=0).T):
        if isinstance(box.inputs[axis], Discrete):  # Its law already says which values occur.
            continue
        before = _before_editing(values, proposed[:, axis], even[:, axis], is_grid)
        if (values != before).any():
            changes = surface.main_effect(axis, values) - surface.main_effect(axis, before)
            largest = float(np.abs(changes).max()) or 1.0  # Squares of the changes could overflow.
            standard_error = largest * float((changes / largest).std()) / count**0.5
            shifts.append(Shift(axis, float(changes.mean()), _STANDARD_ERRORS * standard_error))
    return shifts


def _before_editing(values: Vector, proposed: Vector, even: Vector, is_grid: bool) -> Vector:
    """All three are increasing. Nodes that are not the seed's are taken to have followed the law evenly.

    A level was reached from no farther than its neighbours, and any other whole number from within 1.
    """
    last_digits = np.array([10.0 ** _last_place(value) for value in values.tolist()])
    if (np.abs(values - proposed) <= last_digits).all():
        return proposed
    levels, level_of, counts = np.unique(values, return_inverse=True, return_counts=True)
    is_clipped = np.isin(values, levels[[0, -1]]) & (counts[level_of] >= _FEWEST_CLIPPED)
    has_few_levels = len(levels) <= min(_MOST_LEVELS, len(values) / 2)
    is_short = last_digits >= _SHORT * (even[-1] - even[0])
    is_level = (is_clipped | has_few_levels) & is_short & (not is_grid)
    reach = 1 if (values % 1 == 0).all() else 0
    neighbours = np.r_[-np.inf, levels, np.inf]
    lowest = np.where(is_level, neighbours[level_of], values - reach)
    highest = np.where(is_level, neighbours[level_of + 2], values + reach)
    return even.clip(lowest, highest)


def _last_place(value: float) -> int:
    """The power of ten of its last digit, and at most that of the units."""
    return min(int(Decimal(repr(value)).normalize().as_tuple().exponent), 0)


def _is_full_grid(points: Array) -> bool:
    """Every combination of levels, once each, is a design of the user's and no result of rounding."""
    n_combinations = np.prod([float(len(np.unique(values))) for values in points.T])
    return bool(len(points) == n_combinations == len(np.unique(points, axis=0)))
