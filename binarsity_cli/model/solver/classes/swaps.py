"""Adding and swapping steps as `search/swaps.py` does, on one quadratic model for each class at once.

Arrays have the classes first. The classes' gains are added, which ignores how their chances compete.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from binarsity_cli.base.arrays import Array, Indices, Mask, Matrix, Vector
from binarsity_cli.model.solver.search.limits import Room

COLLINEAR = 1e-8


@dataclass(frozen=True)
class Subset:
    """The minimum over some of the candidates, and what is left of the others' gradient and curvature."""

    members: Indices
    values: Matrix
    objective: float
    gradient: Matrix
    curvature: Matrix
    variances: np.ndarray
    projections: Array


@dataclass(frozen=True)
class Nearby:
    candidates: Indices
    row: Callable[[int], Matrix]
    diagonal: Matrix
    gradient: Matrix
    coefficients: Matrix
    trust: Vector
    """The share of each candidate's gain that counts."""
    room: Room
    forced: Indices
    _rows: dict[int, Matrix] = field(default_factory=dict)

    def improved(self, chosen: Indices, size: int, n_swaps: int, least_gain: float) -> Subset:
        members = np.searchsorted(self.candidates, chosen)
        linear = np.einsum("km,kmc->kc", self.coefficients[:, members], self._stack(members)) - self.gradient
        subset = self._minimum(members, linear)
        while len(subset.members) <= size:
            gains = (
                (subset.gradient**2 / subset.curvature).sum(axis=0) * self.trust * self._open(subset.members)
            )
            if gains.max() <= 2 * least_gain:
                break
            subset = self._minimum(np.append(subset.members, gains.argmax()), linear)
        for _ in range(n_swaps):
            gains = self._swap_gains(subset)
            old, new = np.unravel_index(gains.argmax(), gains.shape)
            if gains[old, new] <= 2 * least_gain:
                break
            trial = self._minimum(np.append(np.delete(subset.members, old), new), linear)
            if trial.objective >= subset.objective:
                break
            subset = trial
        return subset

    def _swap_gains(self, subset: Subset) -> Matrix:
        ratio = subset.projections / subset.variances[..., None]
        gradient = subset.gradient[:, None] - ratio * subset.values[..., None]
        gains = (gradient**2 / (subset.curvature[:, None] + ratio * subset.projections)).sum(
            axis=0
        ) * self.trust
        gains -= ((subset.values**2 / subset.variances).sum(axis=0) * self.trust[subset.members])[:, None]
        gains[~self.room.allows_instead(self.candidates, self.candidates[subset.members])] = -np.inf
        gains[:, subset.members] = gains[np.isin(self.candidates[subset.members], self.forced)] = -np.inf
        return gains

    def _open(self, members: Indices) -> Mask:
        is_open = self.room.allows(self.candidates, self.candidates[members])
        is_open[members] = False
        return is_open

    def _minimum(self, members: Indices, linear: Matrix) -> Subset:
        rows = self._stack(members)
        inverse = np.linalg.inv(rows[:, :, members])
        values, projections = np.einsum("kij,kj->ki", inverse, linear[:, members]), inverse @ rows
        curvature = np.maximum(self.diagonal - (rows * projections).sum(axis=1), COLLINEAR * self.diagonal)
        gradient, objective = (
            (values[:, None] @ rows)[:, 0] - linear,
            -(values * linear[:, members]).sum() / 2,
        )
        return Subset(members, values, objective, gradient, curvature, inverse.diagonal(0, 1, 2), projections)

    def _stack(self, members: Indices) -> Array:
        for member in set(members.tolist()) - self._rows.keys():
            self._rows[member] = self.row(int(self.candidates[member]))
        return np.stack([self._rows[member] for member in members.tolist()], axis=1)
