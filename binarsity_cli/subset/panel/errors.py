"""The squared error of a rebuilder in each column. It follows from the Gram matrix, so a factor serves."""

import numpy as np

from binarsity_cli.base.arrays import Array
from binarsity_cli.subset.matrix import Matrix, column_squares
from binarsity_cli.subset.panel.linear import Rebuilder
from binarsity_cli.subset.residuals import residual_squares


def squared_errors(rebuilder: Rebuilder, rows: Matrix, scales: Array) -> Array:
    """Summed over the rows, in units of `scales`.

    `rows` has its own centres and scales. Its spread and the shift of its centres add their errors.
    """
    trained, directions = rebuilder.scaling, rebuilder.directions
    ratios = rows.scaling.scales / trained.scales
    basis, triangle = np.linalg.qr(rows.times(directions * ratios[:, None]))
    within = rows.transposed_times(basis).T - triangle @ rebuilder.weights / ratios
    spread = residual_squares(rows, basis) + column_squares(within)
    shift = trained.applied(rows.scaling.centers)
    shift -= shift @ directions @ rebuilder.weights
    spread = (np.sqrt(spread) * rows.scaling.scales / scales) ** 2  # The ratio's square could overflow.
    return spread + rows.n_rows * (shift * trained.scales / scales) ** 2
