"""Selectors that take one column at a time by a simple rule."""

import numpy as np
from numpy.random import Generator

from binarsity_cli.base.arrays import EPSILON, Indices
from binarsity_cli.subset.matrix import Matrix, column_squares, project_out
from binarsity_cli.subset.residuals import CANCELLATION, explicit_squares, residual_squares
from binarsity_cli.subset.samplers import ProjectionChain
from binarsity_cli.subset.spectrum import Spectrum
from binarsity_cli.subset.ties import decreasing_order, first_largest

_CANDIDATES_PER_COLUMN = 10


def top_leverage(spectrum: Spectrum) -> Indices:
    return decreasing_order(spectrum.leverage)[: spectrum.k]


def pivoted_qr(matrix: Matrix, k: int) -> Indices:
    """The first k pivots of Businger and Golub's QR: each time, the column with the longest residual."""
    basis = np.zeros((matrix.height, k), order="F")
    squares, computed = matrix.squared_norms.copy(), matrix.squared_norms.copy()
    chosen: list[int] = []
    while len(chosen) < k and squares.any():
        column = first_largest(squares)
        direction = project_out(basis[:, : len(chosen)], matrix.columns([column])[:, 0])
        basis[:, len(chosen)] = direction = direction / np.linalg.norm(direction)
        chosen.append(column)
        squares -= matrix.transposed_times(direction) ** 2
        squares[chosen] = computed[chosen] = 0
        stale = np.flatnonzero(squares < CANCELLATION * computed)
        squares[stale] = computed[stale] = explicit_squares(matrix, basis, stale)
    return np.array(chosen)


def double_phase(spectrum: Spectrum, generator: Generator) -> Indices:
    """Pivoted QR on 10k normalised rows of V_k drawn by leverage (Boutsidis, Mahoney and Drineas 2009)."""
    leverage, k = spectrum.leverage, spectrum.k
    drawn = generator.choice(len(leverage), _CANDIDATES_PER_COLUMN * k, p=leverage / leverage.sum())
    rows = spectrum.leading[drawn].T
    return drawn[pivoted_qr(Matrix(rows / np.sqrt(column_squares(rows))), k)]


def derandomized(matrix: Matrix, spectrum: Spectrum) -> Indices:
    """The projection DPP made deterministic (Osinsky 2023): the squared Frobenius ratio is at most k + 1.

    Each step takes the column with the least squared error per unit of remaining leverage, then removes from
    every column its interpolation on that one. The error matrix is (I - UU')X - pivots @ shares.
    """
    k, left = spectrum.k, spectrum.left
    chain = ProjectionChain(spectrum.leading)
    pivots, shares = np.zeros((matrix.height, k), order="F"), np.zeros((k, matrix.width))
    squares = residual_squares(matrix, left)
    # Without it, a copy of a chosen column would score rounding error over rounding error.
    floor = 1e3 * EPSILON * spectrum.best_frobenius_squared + (EPSILON * spectrum.values[0]) ** 2
    if spectrum.is_exact:
        floor = 1.0 + squares.sum()  # Every error is zero, so take the best-conditioned columns.
    for step in range(k):
        column = first_largest(chain.weights / (np.maximum(squares, 0) + floor))
        earlier, their_shares = pivots[:, :step], shares[:step]
        pivot = project_out(left, matrix.columns([column])[:, 0] - earlier @ their_shares[:, column])
        products = matrix.transposed_times(pivot) - (pivot @ earlier) @ their_shares
        overlaps = chain.take(column)
        pivots[:, step], shares[step] = pivot, overlaps / overlaps[column]
        squares += shares[step] * (shares[step] * (pivot @ pivot) - 2 * products)
    return np.array(chain.chosen)
