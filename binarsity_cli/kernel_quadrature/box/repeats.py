"""Rows that repeat a node or a whole run, exactly or but for rounding."""

import numpy as np
from scipy.spatial.distance import cdist

from binarsity_cli.base.arrays import Array, Indices, Vector
from binarsity_cli.kernel_quadrature.box.inputs import Box

_SAME_NODE = 1e-4
"""In standard coordinates."""
_SAME_VALUE = 1e-3
"""As a share of the values' range."""


def distinct_nodes(box: Box, points: Array) -> Array:
    return points[_groups(box.to_standard(points) / _SAME_NODE)[0]] if len(points) else points


def distinct_runs(box: Box, points: Array, values: Vector) -> tuple[Array, Vector, Indices, Indices]:
    """The mean point and value of each distinct run, one of its rows, and the run of each row.

    On a discrete box, a node with two values shows noise. Equal rows are then no copies, and all count.
    """
    heights = (values - values.min()) / (np.ptp(values) or 1)
    leaders, run_of_row = _groups(
        np.column_stack([box.to_standard(points) / _SAME_NODE, heights / _SAME_VALUE])
    )
    table = np.column_stack([points, values])
    if box.is_discrete and len(leaders) > len(distinct_nodes(box, points)):
        leaders = np.lexsort(table.T)
        run_of_row = np.argsort(leaders)
    # Averaging the differences leaves exact copies exact.
    differences = np.zeros_like(table[leaders])
    np.add.at(differences, run_of_row, table - table[leaders][run_of_row])
    means = table[leaders] + differences / np.bincount(run_of_row)[:, None]
    return means[:, :-1], means[:, -1], leaders, run_of_row


def _groups(rows: Array) -> tuple[Indices, Indices]:
    """A row of each group, in an order that ignores the rows' own, and the group of each row."""
    order = np.lexsort(rows.T)
    earliest = (cdist(rows, rows[order], "chebyshev") <= 1).argmax(axis=1)
    leaders, group_of_row = np.unique(earliest, return_inverse=True)
    return order[leaders], group_of_row
