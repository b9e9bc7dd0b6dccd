"""Hermite functions: values that neither overflow nor underflow on the way, and draws from their squares."""

import math

import numpy as np

from binarsity_cli.base.arrays import Array, Indices

_TRIES = 8


def hermite_table(y: Array, size: int, log_start: Array, ratio: float = 1.0) -> Array:
    """Rows exp(log_start) ratio^m H_m(y) / sqrt(2^m m!) for m < size, shape (size, len(y)).

    Far from the origin the first rows underflow while later ones matter, so the power of two is kept apart.
    """
    log_start = np.maximum(log_start, -1e9)
    exponent = np.ceil(log_start / math.log(2)).astype(np.int32)
    previous, current = np.zeros_like(y), np.exp(log_start - exponent * math.log(2))
    table = np.empty((size, len(y)))
    for m in range(size):
        np.ldexp(current, exponent, out=table[m])
        following = (
            ratio * math.sqrt(2 / (m + 1)) * y * current - ratio**2 * math.sqrt(m / (m + 1)) * previous
        )
        previous, current = current, following
        if m % 4 == 3:
            shift = np.frexp(np.abs(previous) + np.abs(current))[1]
            previous, current = np.ldexp(previous, -shift), np.ldexp(current, -shift)
            exponent += shift
    return table


def sample_squared_hermite(degrees: Indices, rng: np.random.Generator) -> Array:
    """For each degree m, a draw from the density h_m(y)^2 of the orthonormal Hermite function.

    Rejection under Cramer's bound h_m^2 <= 1/sqrt(pi). Past the edge sqrt(2m + 2), h_m'' / h_m >= 1, so the
    bound can fall as exp(-2 distance). The mean number of proposals grows only as sqrt(m).
    """
    drawn = np.empty(degrees.size)
    pending = np.arange(degrees.size)
    while len(pending):
        slots = np.repeat(pending, _TRIES)
        degree = degrees.flat[slots]
        edge = np.sqrt(2.0 * degree + 2)
        flat = rng.uniform(0, edge + 0.5)
        beyond = np.where(flat > edge, rng.exponential(0.5, len(slots)), 0.0)
        y = np.minimum(flat, edge) + beyond
        over_bound = hermite_table(y, int(degree.max()) + 1, beyond - y**2 / 2)[degree, np.arange(len(y))]
        accepted = (rng.random(len(y)) < over_bound**2).reshape(-1, _TRIES)
        drawn[pending] = y.reshape(-1, _TRIES)[np.arange(len(pending)), accepted.argmax(axis=1)]
        pending = pending[~accepted.any(axis=1)]
    return drawn.reshape(degrees.shape) * rng.choice([-1.0, 1.0], degrees.shape)
