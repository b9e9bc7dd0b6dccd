"""Adding and swapping steps on a quadratic model of the loss, from the chosen steps' Hessian rows alone.

With S the chosen steps and A the inverse of their Hessian, candidate j has the gradient r_j and the curvature
d_j = H_jj - H_jS A H_Sj left over, and adding it gains r_j^2 / (2 d_j). Dropping step i costs
beta_i^2 / (2 A_ii), and moves r and d by multiples of row i of A H_S, so all swaps are priced at once.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from binarsity_cli.base.arrays import Indices, Mask, Matrix, Vector
from binarsity_cli.model.solver.cholesky import lower_factor
from binarsity_cli.model.solver.design import Design
from binarsity_cli.model.solver.search.limits import Room

_COLLINEAR = 1e-8
_MOST_CANDIDATES = 8000
_MOST_TRIES = 6
"""A move is priced without the other steps' signs, so the best one may fail and a later one succeed."""


@dataclass(frozen=True)
class Landscape:
    """The penalised loss near a point, over every coefficient."""

    design: Design
    room: Room
    pool: Mask | None
    row: Callable[[int], Vector]
    """Of the loss's Hessian."""
    diagonal: Vector
    ridge: Vector
    coefficients: Vector
    gradient: Vector


@dataclass(frozen=True)
class Subset:
    """The minimum over some coefficients. They are numbered among the candidates, the intercept first."""

    members: Indices
    values: Vector
    objective: float
    rows: Matrix
    factor: Matrix

    @cached_property
    def inverse(self) -> Matrix:
        return lapack.dpotrs(self.factor, np.eye(len(self.members)), lower=1)[0]

    @cached_property
    def projections(self) -> Matrix:
        return self.inverse @ self.rows


class Swaps:
    def __init__(self, near: Landscape, only_members: bool = False) -> None:
        design, self._near = near.design, near
        forced, column = (
            design.widened(design.steps.forced),
            design.widened(design.steps.column, len(design.steps.widths)),
        )
        is_member = (near.coefficients != 0) | forced
        is_member[0] = True
        self.candidates = own = np.flatnonzero(is_member if only_members else _screened(near, is_member))
        self._column, self._forced = column[own], forced[own]
        self._direction = design.may_rise[own].astype(float) - design.may_fall[own]
        # Where rows are separated, rounding may leave a curvature below zero.
        self._diagonal = np.abs(near.diagonal[own]) + near.ridge[own]
        self._rows: dict[int, Vector] = {}
        members = np.flatnonzero(is_member[own])
        # The unknowns are changes of the intercept, which may dwarf the steps, and the steps themselves.
        self._origin, start = near.coefficients[0], np.append(0.0, near.coefficients[own[members[1:]]])
        self._linear = start @ self._stack(members) - near.gradient[own]
        self.start = self._minimum(members, start)
        self.decrease = self._decrease(members, start)
        """From the point itself to `start`."""

    def _decrease(self, members: Indices, start: Vector) -> float:
        """From the move itself, since a difference of objectives would drown in rounding."""
        move = np.zeros(len(self.candidates))
        move[self.start.members] = self.start.values
        move = move[members] - start
        slope = self._near.gradient[self.candidates[members]]
        return float(-move @ (slope + self._stack(members)[:, members] @ move / 2))

    def coefficients(self, subset: Subset) -> Vector:
        full = np.zeros(len(self._near.coefficients))
        full[self.candidates[subset.members]] = subset.values
        full[0] += self._origin
        return full

    def size(self, subset: Subset) -> int:
        return int(np.count_nonzero(~self._forced[subset.members[1:]]) + np.count_nonzero(self._forced))

    def filled(self, subset: Subset, size: int, least_gain: float) -> Subset:
        """Add the best step again and again, up to this size."""
        while (room := size - self.size(subset)) > 0:
            if room > 1 and (many := self._with_several(subset, room, least_gain)) is not None:
                subset = many
                continue
            gains = self._gains(*self._left_over(subset)) * self._open(subset.members)
            trials = (self.exchanged(subset, None, new) for new in _best(gains, least_gain))
            if (better := _first_below(trials, subset.objective - least_gain)) is None:
                break
            subset = better
        return subset

    def _with_several(self, subset: Subset, count: int, least_gain: float) -> Subset | None:
        """The same additions, far quicker, by extending the Cholesky factor. Signs are mended at the end."""
        (gradient, curvature), members = self._left_over(subset), subset.members
        factored = np.empty((len(members) + count, len(self.candidates)))
        factored[: len(members)] = subset.factor.T @ subset.projections
        for at in range(len(members), len(factored)):
            gains = self._gains(gradient, curvature) * self._open(members)
            if gains[new := gains.argmax()] <= least_gain:
                break
            root = np.sqrt(max(curvature[new], _COLLINEAR * self._diagonal[new]))
            factored[at] = (self._stack(np.array([new]))[0] - factored[:at, new] @ factored[:at]) / root
            gradient, curvature = (
                gradient - factored[at] * gradient[new] / root,
                curvature - factored[at] ** 2,
            )
            members = np.append(members, new)
        trial = self._minimum(members, np.pad(subset.values, (0, len(members) - len(subset.values))))
        return trial if trial.objective < subset.objective - least_gain else None

    def swapped(
        self, subset: Subset, size: int, least_gain: float, price: float, most_swaps: int = 1000
    ) -> Subset:
        """Drop, add and swap until no single move gains. A step must gain more than its `price`."""
        for _ in range(most_swaps):
            subset = self.filled(self.pruned(subset, size, price), size, max(least_gain, price))
            gains = self.swap_gains(subset)
            best_new, best = gains.argmax(axis=1), gains.max(axis=1)
            trials = (self.exchanged(subset, old, best_new[old]) for old in _best(best, least_gain))
            if (better := _first_below(trials, subset.objective - least_gain)) is None:
                break
            subset = better
        return subset

    def pruned(self, subset: Subset, size: int, price: float) -> Subset:
        """Drop the least useful step again and again, down to this size and to those worth their price."""
        while self.size(subset) > size or (price and self._costs(subset).min() < price):
            subset = self.exchanged(subset, int(self._costs(subset).argmin()), None)
        return subset

    def swap_gains(self, subset: Subset) -> Matrix:
        """For each member and candidate, the gain of putting the one in place of the other; or -inf."""
        gradient, curvature = self._left_over(subset)
        ratio = subset.projections / subset.inverse.diagonal()[:, None]
        gains = self._gains(gradient - ratio * subset.values[:, None], curvature + ratio * subset.projections)
        allowed = (
            self._near.room.allows_instead(self.candidates, self.candidates[subset.members]) & ~self._forced
        )
        allowed[:, subset.members] = False
        return np.where(allowed & (gains > 0), gains - self._costs(subset)[:, None], -np.inf)

    def _costs(self, subset: Subset) -> Vector:
        costs = subset.values**2 / (2 * subset.inverse.diagonal())
        costs[0] = costs[self._forced[subset.members]] = np.inf
        return costs

    def _left_over(self, subset: Subset) -> tuple[Vector, Vector]:
        gradient = subset.values @ subset.rows - self._linear
        return gradient, self._diagonal - np.einsum("ij,ij->j", subset.rows, subset.projections)

    def _gains(self, gradient: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        gains = gradient**2 / (2 * np.maximum(curvature, _COLLINEAR * self._diagonal))
        return gains * (gradient * self._direction <= 0) if self._direction.any() else gains

    def _open(self, members: Indices) -> Mask:
        is_open = self._near.room.allows(self.candidates, self.candidates[members]) & ~self._forced
        is_open[members] = False
        return is_open

    def exchanged(self, subset: Subset, old: int | None, new: int | None) -> Subset:
        """Forced steps that a sign holds at zero get another chance."""
        stays = np.arange(len(subset.members)) != old
        joining = [index for index in np.flatnonzero(self._forced) if index not in subset.members]
        members = np.array([*subset.members[stays], *joining, *([] if new is None else [new])], np.intp)
        return self._minimum(members, np.pad(subset.values[stays], (0, len(members) - stays.sum())))

    def _minimum(self, members: Indices, values: Vector) -> Subset:
        """Walk from values of the right signs toward the minimum, dropping each step that reaches zero."""
        while True:
            rows = self._stack(members)
            hessian = rows[:, members]
            factor = lower_factor(hessian, hessian.diagonal())
            goal = lapack.dpotrs(factor, self._linear[members], lower=1)[0]
            if not (wrong := np.flatnonzero(goal * self._direction[members] < 0)).size:
                return Subset(members, goal, -goal @ self._linear[members] / 2, rows, factor)
            reach = values[wrong] / (values[wrong] - goal[wrong])
            # Of several that start at zero, the one that leans furthest the wrong way goes first.
            first = wrong[np.lexsort((-np.abs(goal[wrong]), reach))[0]]
            values = np.delete(values + reach.min() * (goal - values), first)
            members = np.delete(members, first)

    def _stack(self, members: Indices) -> Matrix:
        for member in members.tolist():
            if member not in self._rows:
                index = int(self.candidates[member])
                self._rows[member] = row = self._near.row(index)[self.candidates]
                row[member] += self._near.ridge[index]
        return np.array([self._rows[member] for member in members.tolist()])


def _screened(near: Landscape, is_member: Mask) -> Mask:
    """On a wide table: the candidates that pull hardest on their own, and those beside a chosen step."""
    design = near.design
    usable = (design.may_rise | design.may_fall) & (True if near.pool is None else near.pool | is_member)
    if np.count_nonzero(usable) <= _MOST_CANDIDATES:
        return usable
    alone = np.where(usable, near.gradient**2 / (near.diagonal + near.ridge), -1)
    if near.room:
        alone[~near.room.allows(np.arange(design.size), np.empty(0, np.intp))] = -1
    kept = np.zeros(design.size, bool)
    kept[np.clip(np.flatnonzero(is_member)[:, None] + np.arange(-64, 65), 0, design.size - 1)] = True
    kept[np.argpartition(-alone, _MOST_CANDIDATES // 2)[: _MOST_CANDIDATES // 2]] = True
    return kept & usable


def _best(gains: Vector, least: float) -> list[int]:
    order = np.argsort(-gains, kind="stable")[:_MOST_TRIES]
    return order[gains[order] > least].tolist()


def _first_below(trials: Iterator[Subset], objective: float) -> Subset | None:
    return next((trial for trial in trials if trial.objective < objective), None)
