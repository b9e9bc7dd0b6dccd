"""A kernel at a set of nodes: its weights, and its errors for a function of unit scale.

The function is a free constant, plus a draw from the kernel, plus independent noise of variance `nugget`.
"""

from functools import cached_property

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack, solve_triangular

from binarsity_cli.base.arrays import EPSILON, Array, Matrix, Vector
from binarsity_cli.kernel_quadrature.box import kernel


class System:
    def __init__(self, features: Array, spectrum: Matrix, nugget: float) -> None:
        self.features, self.spectrum, self.nugget = features, spectrum, nugget
        self.size = features.shape[1]
        self._rounding = (4 * self.size + 100) * EPSILON
        gram = kernel.lower_gram(spectrum, features)
        gram.flat[:: self.size + 1] += self._noise(gram.diagonal())
        # LAPACK stores by columns, so the transposes spare it copies.
        self._factor = cholesky(gram.T, overwrite_a=True, check_finite=False).T
        solved = self._solve(np.ones(self.size))
        self.error_squared = 1 / float(solved.sum())
        """Of the optimal weights, which sum to one."""
        self.weights = solved * self.error_squared

    @property
    def log_determinant(self) -> float:
        """Of the covariance of the values' contrasts, up to a constant."""
        return float(2 * np.log(self._factor.diagonal()).sum() - np.log(self.error_squared))

    def error_squared_of(self, weights: Vector) -> float:
        """For any weights that sum to one."""
        return float(np.square(weights @ self._factor).sum())

    def coefficients(self, values: Vector) -> Vector:
        """Of the kernel at each node, in the fitted function. `values` may hold several columns."""
        return self._solve(values - self.weights @ values)

    def scale(self, values: Vector) -> float:
        """The likeliest factor on every variance, given these values."""
        whitened = solve_triangular(self._factor, values - self.weights @ values, lower=True)
        return float(whitened @ whitened) / (self.size - 1)

    def lower_precision(self) -> Matrix:
        """The matrix that takes values to coefficients, of which only the lower triangle is to be read."""
        inverse = lapack.dpotri(self._factor.T)[0].T
        return inverse - np.outer(self.weights, self.weights / self.error_squared)

    @cached_property
    def left_out_variances(self) -> Vector:
        """Of each value, given all the others."""
        whitened = solve_triangular(self._factor, np.eye(self.size) - self.weights, lower=True)
        return 1 / np.square(whitened).sum(axis=0)

    def cross(self, features: Array) -> Matrix:
        """The kernel between some points and the nodes."""
        blocks = kernel.row_blocks(features.shape[1])
        return np.vstack([kernel.cross(self.spectrum, features[:, rows], self.features) for rows in blocks])

    def draw_noise(self, count: int, rng: np.random.Generator) -> Matrix:
        """At each node, shape (size, count)."""
        variances = self._noise(kernel.diagonal(self.spectrum, self.features))
        return np.sqrt(variances)[:, None] * rng.standard_normal((self.size, count))

    def predict(self, features: Array) -> tuple[Matrix, Vector]:
        """The kernel between some points and the nodes, and the variance of a new value at each point."""
        cross = self.cross(features)
        prior = kernel.diagonal(self.spectrum, features)
        explained = np.square(solve_triangular(self._factor, cross.T, lower=True)).sum(axis=0)
        of_constant = (self.error_squared - cross @ self.weights) ** 2 / self.error_squared
        return cross, np.maximum(prior - explained, 0) + of_constant + self._noise(prior)

    def _noise(self, prior: Vector) -> Vector:
        return self.nugget + self._rounding * prior

    def _solve(self, right: Vector) -> Vector:
        return cho_solve((self._factor.T, False), right, check_finite=False)


def fixed_spectrum(dim: int) -> Matrix:
    """For use without values: the inputs matter alike and interact little, and there may be kinks."""
    return kernel.decaying_spectrum(np.full(dim, np.log(0.3 / dim)), np.zeros(dim), 3)


def fixed_system(features: Array) -> System:
    """The nugget is about the size of the degrees that the kernel leaves out."""
    return System(features, fixed_spectrum(len(features)), 1e-4)
