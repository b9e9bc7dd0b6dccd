"""Swaps that lower the spectral error and keep the Frobenius guarantee.

The squared spectral error is the top eigenvalue of H = E'E, where E is the residual. A swap changes H by two
terms of rank one, so a secular equation on a few leading eigenvectors bounds its outcome from below. Only the
most promising swap at each position is then measured in full.
"""

import numpy as np

from binarsity_cli.base.arrays import Array, Indices
from binarsity_cli.subset.matrix import Matrix
from binarsity_cli.subset.options import UNCONSTRAINED, Constraints
from binarsity_cli.subset.residuals import (
    column_basis,
    frobenius_squared,
    leading_directions,
    spectral_squared,
)
from binarsity_cli.subset.span import Span
from binarsity_cli.subset.spectrum import Spectrum
from binarsity_cli.subset.ties import first_largest

_DIRECTIONS = 12
_BISECTIONS = 14
_MOST_SWEEPS = 6
_GAIN = 1e-4


def lower_spectral_error(
    matrix: Matrix, spectrum: Spectrum, starts: list[Indices], constraints: Constraints = UNCONSTRAINED
) -> Indices:
    """A subset with a squared Frobenius ratio within k + 1, and no more spectral error than `starts[0]`.

    Constraints may put that ratio out of reach, so then it is taken to the error of `starts[0]`.
    """
    if spectrum.is_exact or len(constraints.include) == spectrum.k:
        return starts[0]
    least = spectrum.best_frobenius_squared
    if constraints:
        least = frobenius_squared(matrix, column_basis(matrix, starts[0]))
    limit = (spectrum.k + 1) * least

    def best_of(subsets: list[Indices]) -> Indices:
        bases = [column_basis(matrix, subset) for subset in subsets]
        errors = np.array([spectral_squared(matrix, basis) for basis in bases])
        errors[1:][[frobenius_squared(matrix, basis) > limit for basis in bases[1:]]] = np.inf
        return subsets[first_largest(-errors)]

    start = best_of(starts)
    span = Span(matrix, spectrum.k, constraints).extend(start)
    values, directions = _residual_directions(span)
    for _ in range(_MOST_SWEEPS):
        before = values[0]
        for column in list(span.chosen):
            if values[0] * (1 - _GAIN) <= spectrum.best_spectral_squared:
                break
            position = span.chosen.index(column)
            estimates = _swap_estimates(span, position, directions, limit)
            if estimates.min() < (1 - _GAIN) * values[0]:
                trial = span.copy()
                trial.swap(position, first_largest(-estimates))
                trial_values, trial_directions = _residual_directions(trial)
                if trial_values[0] < (1 - _GAIN) * values[0]:
                    span, values, directions = trial, trial_values, trial_directions
        if values[0] == before:
            break
    return best_of([start, span.subset])


def _residual_directions(span: Span) -> tuple[Array, Array]:
    """The top eigenvalues of H = E'E, and vectors that span their eigenspace."""
    values, left = leading_directions(span.matrix, span.basis, _DIRECTIONS, tolerance=1e-6)
    return values, span.matrix.transposed_times(left[:, values > 1e-6 * values[0]])


def _swap_estimates(span: Span, position: int, directions: Array, limit: float) -> Array:
    """For each column put at this position, a lower bound on the squared spectral error; inf if not allowed.

    The swap turns H into A - cc', with A = H + bb' and c = A_j / sqrt(A_jj). The bound is the top eigenvalue
    of that on the span of b and the directions: the largest root of sum_m c_m^2 / (a_m - x) = 1.
    """
    place = slice(position, position + 1)
    allowed = np.flatnonzero(span.error - span.swap_gains(place)[0] <= limit)
    (lost,), _ = span.removals(place)
    subspace = np.linalg.qr(np.column_stack([directions, lost]))[0]
    image = span.times_residual_gram(subspace) + np.outer(lost, lost @ subspace)
    values, rotation = np.linalg.eigh(subspace.T @ image)
    weights = (image[allowed] @ rotation) ** 2 / (span.squares + lost**2)[allowed, None]
    low, high = np.full(len(allowed), values[-2]), np.full(len(allowed), values[-1])
    estimates = np.full(span.matrix.width, np.inf)
    if values[-2] >= (1 - _GAIN) * values[-1]:
        return estimates
    for _ in range(_BISECTIONS + int(np.log2(values[-1] / max(values[-2], 1e-12 * values[-1])))):
        middle = (low + high) / 2
        above = (weights / (values - middle[:, None])).sum(axis=1) > 1
        low, high = np.where(above, low, middle), np.where(above, middle, high)
    estimates[allowed] = high
    return estimates
