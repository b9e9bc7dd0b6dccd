"""Ways to place k nodes. Each returns an array of shape (k, dim)."""

import itertools
from typing import Protocol

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal

from binarsity_cli.base.arrays import Array, Indices
from binarsity_cli.base.errors import InputError
from binarsity_cli.kernel_quadrature.catalog import MAX_NODES
from binarsity_cli.kernel_quadrature.gaussian import GaussianSpace
from binarsity_cli.kernel_quadrature.space import Space


class Basis(Protocol):
    """Orthonormal products of one factor per coordinate, in order. `Space` describes the methods."""

    def indices(self, count: int) -> Indices: ...

    def eigenfunctions(self, points: Array, count: int) -> Array: ...

    def sample_squared_factors(self, index: Indices, rng: np.random.Generator) -> Array: ...


def independent_nodes(space: Space, k: int, rng: np.random.Generator) -> Array:
    return space.sample_measure(k, rng)


def grid_side(dim: int, k: int) -> int:
    """The number of grid points on each axis."""
    side = round(k ** (1 / dim))
    if side**dim != k:
        below = side - (side**dim > k)
        above = (below + 1) ** dim
        nearest = f"sizes are {below**dim} and {above}" if above <= MAX_NODES else f"size is {below**dim}"
        raise InputError(
            f"a grid in {dim} dimensions needs n^{dim} nodes for a whole number n, and {k} is no such power.",
            f"The nearest {nearest}.",
        )
    return side


def grid_nodes(space: Space, k: int, rng: np.random.Generator | None = None) -> Array:
    """The tensor grid: equispaced on the unit cube, Gauss-Hermite under the Gaussian measure."""
    return np.array(list(itertools.product(space.axis_grid(grid_side(space.dim, k)), repeat=space.dim)))


def dpp_nodes(space: Space, k: int, rng: np.random.Generator) -> Array:
    """An exact draw from the density det(phi_m(x_i))^2 / k!, sorted by the first coordinate."""
    if isinstance(space, GaussianSpace) and space.dim == 1:
        return _hermite_ensemble(space, k, rng)
    nodes = chain_rule_nodes(space, k, rng)
    return nodes[np.argsort(nodes[:, 0])]


def _hermite_ensemble(space: GaussianSpace, k: int, rng: np.random.Generator) -> Array:
    """The eigenvalues of Dumitriu and Edelman's tridiagonal model of the Gaussian unitary ensemble."""
    spectrum = eigvalsh_tridiagonal(rng.normal(size=k), np.sqrt(rng.gamma(np.arange(k - 1, 0, -1))))
    return spectrum[:, None] * space.hermite_unit / np.sqrt(2)


def chain_rule_nodes(space: Basis, k: int, rng: np.random.Generator) -> Array:
    """The chain rule of Hough, Krishnapur, Peres and Virag, with rejection from the one-point density.

    A proposal x is accepted with probability the share of (phi_1..phi_k)(x) that lies outside the span of the
    accepted nodes' vectors. Working in a basis of that complement makes each proposal cheaper just as
    acceptance gets rarer, so the k log k proposals cost O(k^3) in all.
    """
    indices = space.indices(k)
    complement = np.eye(k)
    nodes = []
    while complement.shape[1]:
        proposals = space.sample_squared_factors(indices[rng.integers(k, size=k // 2 + 32)], rng)
        vectors = space.eigenfunctions(proposals, k)
        vectors /= np.linalg.norm(vectors, axis=0)
        accepted, directions = _accept_in_turn(vectors.T @ complement, rng)
        if accepted:
            nodes.append(proposals[accepted])
            complement = _remove(complement, directions)
    return np.concatenate(nodes)


def _accept_in_turn(vectors: Array, rng: np.random.Generator) -> tuple[list[int], Array]:
    """The accepted rows of `vectors`, and orthonormal rows that span them."""
    margins = np.einsum("ij,ij->i", vectors, vectors) - rng.random(len(vectors))
    directions = np.empty((min(vectors.shape), vectors.shape[1]))
    accepted: list[int] = []
    for row, vector in enumerate(vectors):
        if margins[row] > 0 and len(accepted) < len(directions):
            earlier = directions[: len(accepted)]
            for _ in range(2):
                vector = vector - (earlier @ vector) @ earlier
            directions[len(accepted)] = vector / np.sqrt(vector @ vector)
            margins[row:] -= (vectors[row:] @ directions[len(accepted)]) ** 2
            accepted.append(row)
    return accepted, directions[: len(accepted)]


def _remove(basis: Array, directions: Array) -> Array:
    """The part of `basis` orthogonal to `directions`, which are given in its coordinates."""
    rest = np.linalg.qr(directions.T, mode="complete").Q[:, len(directions) :]
    return basis @ rest
