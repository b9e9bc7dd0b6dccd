"""The choice among a few promising columns, as a small matrix of its own.

Each change of a `Span` reads the whole matrix three times. Many changes are cheaper when they are found on
a shortlist and then made together, by block products.
"""

import numpy as np
import scipy.linalg

from binarsity_cli.base.arrays import Array, Indices
from binarsity_cli.subset.matrix import Matrix, column_squares, project_out
from binarsity_cli.subset.options import Constraints
from binarsity_cli.subset.span import Span

_INDEPENDENT = 1e-7


def best_of(scores: Array, count: int) -> Indices:
    """Up to `count` indices of the largest finite scores, increasing, so that the first copy still wins."""
    best = np.argsort(-scores, kind="stable")[:count]
    return np.sort(best[np.isfinite(scores[best])])


def shortlisted(span: Span, positions: Indices, candidates: Indices) -> Span:
    """A span of a small matrix, with the same gains as `span` would find.

    Its first columns stand for those chosen at these positions, and it starts with them. The candidates
    follow. The rest are forbidden, and carry all that the other columns have in those directions.
    """
    matrix = span.matrix
    residuals = project_out(span.basis, matrix.columns(candidates))
    residuals /= np.sqrt(column_squares(residuals))
    directions, triangle, _ = scipy.linalg.qr(residuals, mode="economic", pivoting=True, check_finite=False)
    gained = matrix.transposed_times(directions[:, np.abs(np.diag(triangle)) > _INDEPENDENT]).T
    coordinates = np.vstack([span.lost_without(positions), gained])
    listed = np.concatenate([np.array(span.chosen, int)[positions], candidates])
    listed_coordinates = coordinates[:, listed]
    coordinates[:, listed] = 0
    factor = scipy.linalg.qr(coordinates.T, mode="raw", check_finite=False)[1].T
    small = Matrix(np.asfortranarray(np.hstack([listed_coordinates, factor])))
    others = Constraints(forbid=tuple(range(len(listed), small.width)))
    return Span(small, len(positions), others).extend(range(len(positions)))
