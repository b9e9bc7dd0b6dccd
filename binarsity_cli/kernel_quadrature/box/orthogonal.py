"""The polynomials that are orthonormal under weights on a grid, by Lanczos's method.

They obey b_(m+1) P_(m+1)(x) = (x - a_m) P_m(x) - b_m P_(m-1)(x).
"""

import numpy as np

from binarsity_cli.base.arrays import Indices, Matrix, Vector
from binarsity_cli.kernel_quadrature.box.kernel import DEGREE


class Polynomials:
    """The grid increases, and its weights are positive and sum to one. n points have only n polynomials."""

    def __init__(self, grid: Vector, weights: Vector) -> None:
        self.grid, self.degree = grid, min(DEGREE, len(grid) - 1)
        self._centres, self._norms = np.zeros((2, DEGREE + 1))
        self._vectors = np.zeros((DEGREE + 1, len(grid)))
        self._vectors[0] = np.sqrt(weights)
        for m in range(self.degree):
            following = grid * self._vectors[m]
            self._centres[m] = following @ self._vectors[m]
            for _ in range(2):  # A second pass removes what rounding left of the earlier vectors.
                following -= (self._vectors @ following) @ self._vectors
            self._norms[m + 1] = np.linalg.norm(following)
            self._vectors[m + 1] = following / self._norms[m + 1]
        self._table = np.ascontiguousarray((self._vectors / self._vectors[0]).T)

    def by_recurrence(self, x: Vector) -> Matrix:
        """Anywhere, shape (n, DEGREE + 1). This is unstable at a point that holds much of the weight."""
        table = np.zeros((DEGREE + 1, len(x)))
        table[0] = 1
        for m in range(self.degree):
            table[m + 1] = (x - self._centres[m]) * table[m] - self._norms[m] * table[m - 1]
            table[m + 1] /= self._norms[m + 1]
        return table.T

    def by_lookup(self, x: Vector) -> Matrix:
        """Exact on the grid, and linear between its points."""
        left = (np.searchsorted(self.grid, x, "right") - 1).clip(0, len(self.grid) - 2)
        along = ((x - self.grid[left]) / np.diff(self.grid)[left])[:, None]
        return (1 - along) * self._table[left] + along * self._table[left + 1]

    def sample_squared(self, degrees: Indices, rng: np.random.Generator) -> Vector:
        """For each degree, a point of the grid, drawn by its weight times that polynomial squared."""
        drawn = np.empty(len(degrees))
        for degree in np.unique(degrees):
            rows = np.flatnonzero(degrees == degree)
            drawn[rows] = rng.choice(self.grid, len(rows), p=self._vectors[degree] ** 2)
        return drawn
