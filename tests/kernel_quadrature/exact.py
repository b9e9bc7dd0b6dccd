"""Kernels and errors in 80-digit arithmetic, from the textbook formulas."""

import mpmath
import numpy as np

from binarsity_cli.kernel_quadrature.gaussian import GaussianSpace

mp = mpmath.mp.clone()
mp.dps = 80


def _factor(space):
    if isinstance(space, GaussianSpace):
        return lambda gap: mp.exp(-((gap / space.lengthscale) ** 2) / 2)
    n = 2 * space.order
    scale = (-1) ** (space.order - 1) * (2 * mp.pi) ** n / mp.factorial(n)
    bernoulli = [scale * mp.binomial(n, j) * mp.bernoulli(j) for j in range(n + 1)]

    def factor(gap):
        total = 0
        for coefficient in bernoulli:
            total = total * abs(gap) + coefficient
        return 1 + total

    return factor


def gram(space, left, right):
    factor = _factor(space)
    return mp.matrix(
        [
            [mp.fprod(factor(mp.mpf(a) - b) for a, b in zip(x, y, strict=True)) for y in right.tolist()]
            for x in left.tolist()
        ]
    )


def mean_element(space, nodes):
    """Its values at the nodes and its squared norm, for g = 1."""
    if not isinstance(space, GaussianSpace):
        return mp.ones(len(nodes), 1), mp.mpf(1)
    length, std = mp.mpf(space.lengthscale) ** 2, mp.mpf(space.measure_std) ** 2
    height = mp.sqrt(length / (length + std)) ** space.dim
    values = [height * mp.exp(-mp.fdot(x, x) / (2 * (length + std))) for x in nodes.tolist()]
    return mp.matrix(values), mp.sqrt(length / (length + 2 * std)) ** space.dim


def squared_error(space, nodes, weights, target=None):
    """Of these very weights. `target` is an element's values at the nodes and its squared norm."""
    at_nodes, norm = target or mean_element(space, nodes)
    w = mp.matrix(np.ravel(weights).tolist())
    return float(norm - 2 * mp.fdot(w, at_nodes) + mp.fdot(w, gram(space, nodes, nodes) * w))


def least_squared_error(space, nodes):
    at_nodes, norm = mean_element(space, nodes)
    return float(norm - mp.fdot(at_nodes, mp.lu_solve(gram(space, nodes, nodes), at_nodes)))
