"""The slides' coordinates: one value, theta, for each bin, instead of one jump.

The penalty is sum_k weight_k |theta_k - theta_(k-1)| along each chain: a weighted total variation. A column's
level is the theta of its first bin.
"""

import itertools

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.model.solver.basis import Basis
from binarsity_cli.model.solver.fista.prox import chain_prox


class ThetaSpace:
    """Under `btv` each column has a penalised level of its own, and theta[0] stays zero.

    Under `centered` theta[0] is the intercept, scaled to about the curvature of a bin.
    """

    def __init__(self, basis: Basis) -> None:
        self.basis = basis
        self._btv = basis.penalty == "btv"
        self._first = basis.starts[basis.column]
        self._is_level = basis.in_chain & (basis.position == 0)
        self._intercept_scale = 0.0 if self._btv else float(np.sqrt(np.max(basis.share[1:], initial=1e-3)))
        usable = basis.may_rise | basis.may_fall
        # Any positive weight holds at zero a jump that changes no row's score.
        self.weight = np.where(self._is_level, float(self._btv), np.where(usable, basis.weight, 1.0))
        self.weight[0] = 0

    def jumps(self, theta: Vector) -> Vector:
        """What the penalty weighs: levels, jumps, and each other bin's distance from its column's base."""
        outside = theta - theta[self._first] if self._btv else theta
        return np.where(
            self._is_level, theta, np.where(self.basis.in_chain, np.diff(theta, prepend=0.0), outside)
        )

    def coefficients(self, theta: Vector) -> Vector:
        """The basis coefficients with the same scores; the levels merge into the intercept."""
        coefficients = np.where(self._is_level, 0.0, self.jumps(theta))
        coefficients[0] = theta[self._is_level].sum() if self._btv else theta[0] * self._intercept_scale
        return coefficients

    def gradient(self, per_bin: Vector) -> Vector:
        """In theta, from the gradient in the bins' effects."""
        basis = self.basis
        per_bin = basis.spread_averaged(per_bin)
        gradient = per_bin.copy()
        if not self._btv:
            share = basis.share * basis.in_chain
            chain_sum, chain_share = (
                np.bincount(basis.column, part) for part in (per_bin * basis.in_chain, share)
            )
            gradient -= share * (chain_sum / np.where(chain_share > 0, chain_share, 1))[basis.column]
        gradient[0] *= self._intercept_scale
        return gradient

    def norm(self, theta: Vector) -> float:
        """The penalty at lambda = 1."""
        return float(self.weight @ np.abs(self.jumps(theta)))

    def prox(self, theta: Vector, strength: float) -> Vector:
        """The minimiser of |t - theta|^2 / 2 + strength * norm(t), column by column."""
        basis = self.basis
        weight = strength * self.weight
        shrunk = (np.sign(theta) * np.maximum(np.abs(theta) - weight, 0)).tolist()
        values, weights = theta.tolist(), weight.tolist()
        ends = itertools.pairwise(basis.starts.tolist())
        for (start, stop), length in zip(ends, basis.chain_lengths.tolist(), strict=True):
            if length:
                chain, leaves = slice(start, start + length), slice(start + length, stop if self._btv else 0)
                block = chain_prox(values[chain], weights[chain], values[leaves], weights[leaves])
                shrunk[start : start + len(block)] = block
        return np.array(shrunk)


def project_on_ball(theta: Vector, radius: float | None) -> Vector:
    """After the penalty's prox, this gives the prox of penalty and ball (the slides' Proposition 2)."""
    length = float(np.linalg.norm(theta))
    return theta if radius is None or length <= radius else theta * (radius / length)
