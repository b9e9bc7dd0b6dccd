"""The search on the true loss. All rows give the loss and the gradient, and a sample the Hessian."""

from dataclasses import replace
from functools import partial

import numpy as np

from binarsity_cli.base.arrays import Mask, Vector
from binarsity_cli.model.solver.certificate import Certificate
from binarsity_cli.model.solver.design import Design
from binarsity_cli.model.solver.problem import Fit, Point, Problem
from binarsity_cli.model.solver.search.chains import Chains
from binarsity_cli.model.solver.search.curvature import Curvature
from binarsity_cli.model.solver.search.levels import shrunk
from binarsity_cli.model.solver.search.limits import Limits, Room, bin_sizes
from binarsity_cli.model.solver.search.swaps import Landscape, Subset, Swaps
from binarsity_cli.model.solver.shard import Shard

_LEAST_RIDGE = 1e-6
"""In rows. It keeps finite the effect of an unpenalised bin that has one class, or no row in a fold."""
_TRUSTED_ROWS = 30
_LONGEST_MOVE = 4.0
_TOLERANCE = 1e-7
_MOST_ITERATIONS = 100
_ROUNDS, _SWAPS_A_ROUND = 2, 8
_ROUNDING_COST = 1.0
"""In units of the noise: a deviance of 2, where a 95% interval for a change point allows about 7."""


class Search:
    """Each call goes on from the steps that the last one found. `ridge` is what a jump weighs, in rows."""

    def __init__(self, problem: Problem, limits: Limits, ridge: float) -> None:
        self._columns = problem.basis.columns
        self._shrinks = ridge > 0
        self._totals = bin_sizes(problem)
        self._limits = limits.on(problem)
        self._problem = self._start = problem
        self._arrange(None)
        design = self._problem.design
        self._row_curvature = problem.null_curvature / problem.n_cases
        self._ridge = self._row_curvature * np.maximum(ridge * (design.weight > 0), _LEAST_RIDGE)
        self._ridge[0] = 0
        self._forced: Mask = design.widened(design.steps.forced)
        self._luck = np.zeros(design.size)
        """The part of each coefficient's gradient that is put down to chance in the levels."""
        self._point = self._problem.evaluate(problem.null.coefficients)
        self._curvature = Curvature(self._problem, self._point)
        self._iterations = 0
        self._price = 0.0
        """What a step must gain."""
        self.pool: Mask | None = None
        """If set, new steps come from these alone."""

    @property
    def point(self) -> Point:
        return self._point

    @property
    def size(self) -> int:
        return self._problem.design.binarsity(self._point.coefficients)

    def grow(self, size: int, precision: float = 1.0) -> Point:
        """Move toward a local optimum with at most this many steps, to a small share of the noise."""
        least = precision * 0.05 * self._point.loss / self._problem.n_cases
        self._curvature.follow(self._point)
        self._sort_levels()
        price = self._price = self._limits.min_deviance / 2 * self._noise()
        for _ in range(_ROUNDS):
            swaps = Swaps(self._landscape(self._point))
            best = swaps.swapped(swaps.start, size, least, price, int(_SWAPS_A_ROUND / precision))
            least = max(least, precision * 0.002 * (swaps.start.objective - best.objective))
            if best is swaps.start and swaps.decrease < least:
                break
            if not self._try(swaps, best, 0.0, least):
                # The quadratic model misled the swaps. Additions alone cannot.
                self._try(swaps, swaps.filled(swaps.start, size, max(least, price)), 0.0, least)
                break
            self._curvature.follow(self._point)
        return self._point

    def finish(self, size: int, digits: Vector, max_iterations: int | None = None) -> Fit:
        """Search harder, prefer cuts with fewer `digits` where the loss allows, and fit the steps exactly."""
        for _ in range(10):
            before = self._point.coefficients
            if self.grow(size, 1e-3).coefficients is before:
                break
        self._overshoot(size)
        self._round(digits)
        if self._point.family is not self._problem.family:
            self._curvature = Curvature(self._problem, self._point, coupled=True)
        self._iterations = 0
        point = self._point = self._refit(self._point.coefficients, 0.0, max_iterations or _MOST_ITERATIONS)
        certificate = Certificate("local", self._violation(point), _TOLERANCE)
        objective = point.loss + self._ridge @ point.coefficients**2 / 2
        return Fit(0.0, point, float(objective), self.size, certificate, self._iterations)

    def _overshoot(self, size: int) -> None:
        """Steps that pay only together, such as the two ends of a bump, are beyond single swaps."""
        least = 1e-3 * self._point.loss / self._problem.n_cases
        for extra in (1, 2, 4, 8):
            swaps = Swaps(self._landscape(self._point))
            larger = swaps.swapped(swaps.start, min(size, self.size) + extra, least, 0.0)
            best = swaps.swapped(larger, size, least, self._price)
            if best.objective < swaps.start.objective - least:
                self._try(swaps, best, 0.0, least)

    def _round(self, digits: Vector) -> None:
        self.pool = None
        cost = _ROUNDING_COST * self._noise() if self._shrinks else 0.0
        for index in np.flatnonzero((self._point.coefficients != 0) & (digits > 1) & ~self._forced):
            swaps = Swaps(self._landscape(self._point))
            own, members = swaps.candidates, swaps.start.members
            for old in np.flatnonzero(own[members] == index):
                gains = swaps.swap_gains(swaps.start)[old]
                same_gap = np.searchsorted(np.sort(np.delete(own[members], old)), own)
                near = (self._problem.design.chain[own] == self._problem.design.chain[index]) & (
                    same_gap == same_gap[members[old]]
                )
                rounder = np.flatnonzero(near & (digits[own] < digits[index]) & (gains > -cost))
                for new in rounder[np.lexsort((-gains[rounder], digits[own][rounder]))][:2]:
                    if self._try(swaps, swaps.exchanged(swaps.start, int(old), new), cost, cost / 100):
                        break

    def _try(self, swaps: Swaps, subset: Subset, cost: float, least: float) -> bool:
        """Take these steps if on the true loss they cost less than that."""
        trial = self._refit(swaps.coefficients(subset), least)
        cost -= self._price * (trial.design.binarsity(trial.coefficients) - self.size)
        if is_taken := self._objective(trial) < self._objective(self._point) + cost:
            self._point = trial
        return is_taken

    def _arrange(self, order: np.ndarray | None) -> None:
        self._chains = Chains(self._start.basis, order)
        self._room = Room(self._chains, self._limits, self._totals)
        self._problem = self._problem.on(Design(self._chains, *self._problem.design.blocks[1:]))

    def _sort_levels(self) -> None:
        """Sort the levels within each group, which leaves the groups and their cuts as they are."""
        chains, point = self._chains, self._point
        texts = [
            slice(start, start + layout.n_named)
            for start, layout in zip(chains.starts[1:].tolist(), self._columns, strict=False)
            if layout.n_named > 2 and not layout.forced
        ]
        if not texts:
            return
        order, luck, effects = (
            chains.order.copy(),
            np.zeros(chains.size),
            chains.effects(point.coefficients[: chains.size]),
        )
        noise, curvatures = self._noise(), self._curvature.per_bin
        for own in texts:
            bins = np.sort(chains.order[own])
            curvature, is_seen = curvatures[bins], curvatures[bins] > 0
            per_curvature = np.divide(1, curvature, np.full(len(curvature), np.inf), where=is_seen)
            means = estimates = effects[bins] - point.per_bin[bins] * np.where(is_seen, per_curvature, 0)
            if self._shrinks and noise > 0:
                trusted = curvature > _TRUSTED_ROWS * self._row_curvature
                means = shrunk(estimates, noise * per_curvature, trusted)
            luck[bins] = curvature * (means - estimates)
            groups = np.cumsum(point.coefficients[own] != 0)
            order[own] = order[own][np.lexsort((means[np.searchsorted(bins, order[own])], groups))]
        if not np.array_equal(order, chains.order):
            self._curvature.keep(np.flatnonzero(point.coefficients))
            self._arrange(order)
        design, gradient = self._problem.design, point.gradient.copy()
        self._luck, gradient[: chains.size] = (
            design.widened(self._chains.gradient(luck)),
            self._chains.gradient(point.per_bin),
        )
        self._point = replace(point, design=design, gradient=gradient)

    def _noise(self) -> float:
        """The variance of a sum of slopes, over its curvature. A useless step gains about half of it."""
        problem = self._problem
        squares, curvature = problem.total_at(Shard.noise_sums, self._point.coefficients)
        return float(squares / max(curvature, np.finfo(float).tiny) / problem.total_weight)

    def _objective(self, point: Point) -> float:
        return float(point.loss + (self._ridge * point.coefficients / 2 - self._luck) @ point.coefficients)

    def _gradient(self, point: Point) -> Vector:
        return point.gradient + self._ridge * point.coefficients - self._luck

    def _landscape(self, point: Point) -> Landscape:
        design, sums, size = self._problem.design, self._curvature.per_bin, self._chains.size
        return Landscape(
            design,
            self._room,
            self.pool,
            partial(self._curvature.row, design),
            np.append(self._chains.squares(sums[:size]), sums[size:]),
            self._ridge,
            point.coefficients,
            self._gradient(point),
        )

    def _violation(self, point: Point) -> float:
        """The largest gradient among the chosen steps, as a share of the largest at the start."""
        problem, gradient, is_member = self._problem, self._gradient(point), point.coefficients != 0
        pull = np.where(is_member, np.abs(gradient), problem.design.pull(gradient) * self._forced)
        excess = np.maximum(pull - problem.rounding, 0) / problem.design.scale
        return float(excess.max() / max(self._start.signal, problem.rounding, np.finfo(float).tiny))

    def _refit(self, coefficients: Vector, least_gain: float, most: int = _MOST_ITERATIONS) -> Point:
        """Newton's method on the steps that are not zero."""
        point = self._problem.evaluate(coefficients)
        for _ in range(5):  # The quadratic model may ask for far too much.
            if point.loss <= self._point.loss + self._start.null.loss:
                break
            coefficients = np.append(self._point.coefficients[0], coefficients[1:] / 4)
            point = self._problem.evaluate(coefficients)
        gain_before = np.inf
        for _ in range(most):
            swaps = Swaps(self._landscape(point), only_members=True)
            if swaps.decrease < least_gain if least_gain else self._violation(point) <= _TOLERANCE:
                break
            if swaps.decrease > 0.1 * gain_before and self._curvature.follow(point, 0.0):
                gain_before = np.inf
                continue
            gain_before, goal = swaps.decrease, swaps.coefficients(swaps.start)
            if (moved := self._descend(point, goal)) is None:
                break
            point, self._iterations = moved, self._iterations + 1
        return point

    def _descend(self, point: Point, goal: Vector) -> Point | None:
        move = goal - point.coefficients
        length = (
            1.0 if self._problem.family.quadratic else _LONGEST_MOVE / max(np.abs(move).max(), _LONGEST_MOVE)
        )
        for _ in range(12):
            trial = self._problem.evaluate(goal if length == 1 else point.coefficients + length * move)
            change = self._objective(trial) - self._objective(point)
            if abs(change) < 1e-9 * point.loss + self._problem.rounding * np.abs(move).sum():
                # Differences of the loss drown in rounding here, while the trapezoid rule is all but exact.
                change = float(move @ (self._gradient(point) + self._gradient(trial)))
            if change < 0:
                return trial
            length /= 3
        return None
