"""The regression of every column on the chosen ones, with a ridge that validation picks.

With C = U diag(s) V' the chosen columns and B = U'X, a penalty p keeps the share s^2 / (s^2 + p) of each row
of B. So one small SVD serves every penalty. With targets, they alone decide which is best.
"""

import numpy as np

from binarsity_cli.base.arrays import EPSILON, Array, Indices
from binarsity_cli.subset.matrix import Columns, Matrix, column_squares
from binarsity_cli.subset.panel.linear import Ridge
from binarsity_cli.subset.residuals import CANCELLATION, residual_squares
from binarsity_cli.subset.spectrum import thin_svd

_PENALTIES = 40


class _Decomposed:
    def __init__(self, matrix: Matrix, subset: Columns) -> None:
        self.chosen: Indices = np.array(subset, int)
        self.columns = matrix.columns(self.chosen)
        left, values, right = thin_svd(self.columns)
        kept = values > matrix.precision * values.max(initial=0)
        self.left, self.values, self.right = left[:, kept], values[kept], right[:, kept]
        self.coordinates = matrix.transposed_times(self.left).T
        self.coordinates[:, self.chosen] = 0  # These are measured, not estimated.
        self.counted = self.coordinates[:, matrix.counted]

    def weights(self, penalty: float) -> Array:
        weights = self.right * (self.values / (self.values**2 + penalty)) @ self.coordinates
        weights[np.arange(len(self.chosen)), self.chosen] = 1
        return weights


def fit_ridge(matrix: Matrix, subset: Columns) -> tuple[Ridge, float]:
    """The ridge, and how many times its squared error on the training rows is expected on new ones.

    The matrix is centred, so the means are the intercept.
    Validation leaves out one row at a time. Where only a factor of the rows was kept, or the fit is so close
    that one row's error would be rounding, all rows get the mean leverage: generalised cross-validation.
    """
    by_row = matrix.by_row()
    matrix = by_row or matrix
    parts = _Decomposed(matrix, subset)
    squares = parts.values**2
    penalties = np.zeros(1)
    if len(squares):
        penalties = np.r_[0, np.geomspace(1e-4 * squares[-1], 1e2 * squares[0], _PENALTIES)]
    shares = squares / (squares + penalties[:, None])
    unexplained = residual_squares(matrix.responses, parts.left).sum()
    training = unexplained + (1 - shares) ** 2 @ column_squares(parts.counted.T)
    if by_row and unexplained > CANCELLATION * matrix.responses.squared_norms.sum():
        expected = _leave_one_out(matrix, parts, shares)
    else:
        expected = _inflated(training, (shares.sum(axis=1) + 1) / matrix.n_rows)
    best = int(expected.argmin())
    penalty, gram = float(penalties[best]), parts.columns.T @ parts.columns
    ridge = Ridge(matrix.scaling, parts.weights(penalty), parts.chosen, gram, penalty, matrix.n_rows)
    return ridge, float(expected[best] / training[best]) if training[best] else 1.0


def _leave_one_out(matrix: Matrix, parts: _Decomposed, shares: Array) -> Array:
    """For each row of `shares`, the squared error summed over the rows, each left out in turn."""
    # The slack keeps rounding from hiding the error of a row that alone decides its fit.
    lengths = (1 + 64 * EPSILON) * matrix.responses.squared_row_norms
    if not matrix.has_targets:
        lengths -= column_squares(parts.columns.T)
    products, gram = matrix.responses.times(parts.counted.T), parts.counted @ parts.counted.T
    totals = []
    for share in shares:
        scores = parts.left * share
        errors = lengths + np.einsum("ij,ij->i", scores, scores @ gram - 2 * products)
        leverage = np.einsum("ij,ij->i", scores, parts.left) + 1 / matrix.n_rows
        totals.append(_inflated(np.maximum(errors, 0), leverage).sum())
    return np.array(totals)


def _inflated(errors: Array, leverage: Array) -> Array:
    """A fit that passes through a row whatever it holds cannot be validated on it."""
    return np.divide(errors, (1 - leverage) ** 2, out=np.full(len(errors), np.inf), where=leverage < 1 - 1e-9)
