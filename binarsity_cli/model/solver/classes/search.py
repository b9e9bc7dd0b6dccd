"""The best few steps that all classes share. Each chosen step has a free effect in every class.

A move is priced roughly, by `swaps.py`, and stands only if the true loss agrees.
"""

import numpy as np
from scipy.linalg import lapack

from binarsity_cli.base.arrays import Indices, Mask, Matrix, Vector
from binarsity_cli.model.solver.certificate import Certificate
from binarsity_cli.model.solver.cholesky import lower_factor
from binarsity_cli.model.solver.classes.gram import add_products
from binarsity_cli.model.solver.classes.levels import level_order, level_profiles, reliability
from binarsity_cli.model.solver.classes.swaps import COLLINEAR, Nearby
from binarsity_cli.model.solver.design import Design
from binarsity_cli.model.solver.problem import Fit, Point, Problem
from binarsity_cli.model.solver.search.chains import Chains, first_order
from binarsity_cli.model.solver.search.curvature import Curvature
from binarsity_cli.model.solver.search.limits import Limits, Room, bin_sizes

_MOST_COEFFICIENTS, _MOST_CELLS = 3000, 20_000
_LEAST_RIDGE, _TOLERANCE = 1e-6, 1e-7
_LONGEST_MOVE = 4.0
_MOST_ITERATIONS = 100


class ClassSearch:
    """The counterpart of `Search`."""

    def __init__(self, problem: Problem, limits: Limits, ridge: float) -> None:
        columns, count = problem.basis.columns, problem.design.n_scores
        profiles, rows = level_profiles(problem)
        order, trust = first_order(columns), np.ones(problem.design.single.size)
        for start, layout in zip(problem.design.single.steps.starts[1:].tolist(), columns, strict=False):
            if layout.n_named > 2 and not layout.forced:
                places = slice(start, start + layout.n_named)
                levels = order[places].copy()
                order[places] = levels[level_order(profiles[levels], rows[levels])]
                trust[places] = reliability(profiles[levels], rows[levels]) if ridge else 1
        self._chains, self._trust = Chains(problem.design.single.steps, order), trust
        single = self._single = Design(self._chains, *problem.design.single.blocks[1:])
        self._problem, self._signal = problem.on(problem.design.around(single)), problem.signal
        self._room = Room(self._chains, limits.on(problem), bin_sizes(problem))
        row_curvature = problem.null_curvature / (count * problem.n_cases)
        self._ridge = row_curvature * np.maximum(ridge * (single.weight > 0), _LEAST_RIDGE)
        self._ridge[0] = 0
        self._forced = np.append(0, np.flatnonzero(single.widened(self._chains.forced)))
        self.point = self._problem.evaluate(problem.null.coefficients)
        self._curvature, self._passes = Curvature(self._problem, self.point), 0
        self._members, self._iterations = self._forced, 0
        self.pool: Mask | None = None

    @property
    def size(self) -> int:
        return len(self._members) - 1

    def grow(self, size: int, precision: float = 1.0) -> Point:
        size = min(size, _MOST_COEFFICIENTS // self._problem.design.n_scores)
        least = precision * 0.05 * self.point.loss / self._problem.n_cases
        if self._passes == 0 and self.size:
            self.point = self._refit(self._members, self._table(self.point), least)
        for n_swaps in (int(4 / precision), 0):  # If swaps mislead, additions alone cannot.
            self._curvature.follow(self.point, 0.25)
            near = self._nearby()
            subset = near.improved(self._members, size, n_swaps, least)
            if set(members := near.candidates[subset.members]) == set(self._members):
                break
            table = np.zeros_like(self._table(self.point))
            table[members] = subset.values.T
            trial = self._refit(members, table, least)
            if self._objective(trial) < self._objective(self.point):
                self.point, self._members = trial, members
                break
        return self.point

    def finish(self, size: int, digits: Vector, max_iterations: int | None = None) -> Fit:
        for _ in range(10):
            before = self.point
            if self.grow(size, 0.1) is before:
                break
        self._iterations = 0
        point = self._refit(self._members, self._table(self.point), 0.0, max_iterations or _MOST_ITERATIONS)
        proof = Certificate("local", self._violation(point, self._members), _TOLERANCE)
        return Fit(0.0, point, self._objective(point), self.size, proof, self._iterations)

    def _table(self, point: Point) -> Matrix:
        return self._problem.design.by_step(point.coefficients)

    def _objective(self, point: Point) -> float:
        return point.loss + float(self._ridge @ (self._table(point) ** 2).sum(axis=1)) / 2

    def _gradient(self, point: Point) -> Matrix:
        return self._problem.design.by_step(point.gradient) + self._ridge[:, None] * self._table(point)

    def _violation(self, point: Point, members: Indices) -> float:
        excess = np.maximum(np.abs(self._gradient(point)[members]).max(axis=1) - self._problem.rounding, 0)
        return float((excess / self._single.scale[members]).max() / max(self._signal, self._problem.rounding))

    def _nearby(self) -> Nearby:
        design, single, plain = self._problem.design, self._single, self._chains.size
        sums, gradient = design.by_step(self._curvature.per_bin), self._gradient(self.point)
        diagonal = np.array([np.append(self._chains.squares(own[:plain]), own[plain:]) for own in sums.T])
        diagonal += self._ridge + 1e-300
        usable = single.may_rise & (True if self.pool is None else self.pool)
        usable[usable] = self._room.allows(np.flatnonzero(usable), np.empty(0, np.intp))
        alone = np.where(usable, (gradient.T**2 / diagonal).sum(axis=0), -1)
        best = np.argsort(-alone, kind="stable")[
            : min(np.count_nonzero(usable), max(500, _MOST_CELLS // len(diagonal)))
        ]
        own = np.union1d(best, self._members)

        def row(index: int) -> Matrix:
            found = design.by_step(self._curvature.row(design, index))[own].T
            found[:, np.searchsorted(own, index)] += self._ridge[index] + COLLINEAR * diagonal[:, index]
            return found

        parts = diagonal[:, own], gradient[own].T, self._table(self.point)[own].T
        return Nearby(own, row, *parts, self._trust[own], self._room, self._forced)

    def _refit(
        self, members: Indices, table: Matrix, least_gain: float, most: int = _MOST_ITERATIONS
    ) -> Point:
        """Newton's method with the whole Hessian, from `table` or, if better, from halfway there."""
        design, kept = self._problem.design, np.zeros_like(table)
        kept[members] = self._table(self.point)[members]
        point = min(map(self._evaluate, (table, (table + kept) / 2)), key=self._objective)
        values, factor, gain_before = self._curvature.values(self._single, members), None, np.inf
        for _ in range(most):
            if not least_gain and self._violation(point, members) <= _TOLERANCE:
                break
            factor = self._factor(point, members, values) if factor is None else factor
            gradient = self._gradient(point)[members].T.ravel()
            step = -lapack.dpotrs(factor, gradient, lower=1)[0]
            if (gain := -float(gradient @ step) / 2) < least_gain:
                break
            factor, gain_before = None if gain > 0.1 * gain_before else factor, gain
            move = np.zeros_like(table)
            move[members] = step.reshape(design.n_scores, -1).T * min(1, _LONGEST_MOVE / np.abs(step).max())
            trials = (self._evaluate(self._table(point) + move / 3**cut) for cut in range(10))
            bound = self._objective(point) + 1e-13 * point.loss
            if (better := next((own for own in trials if self._objective(own) <= bound), None)) is None:
                break
            point, self._iterations = better, self._iterations + 1
        return point

    def _factor(self, point: Point, members: Indices, values: Matrix) -> Matrix:
        problem, sample, count = self._problem, self._curvature.sample, self._problem.design.n_scores
        chances = problem.family.fitted(
            sample.score(problem.design.applied(point.coefficients)), sample.target
        )
        weights, classes = (
            sample.weights(problem.held_out) / problem.total_weight,
            np.arange(count).repeat(len(members)),
        )
        hessian = np.diag(np.tile(self._ridge[members], count))
        for start in range(0, sample.n_rows, height := max(256, 2_000_000 // len(classes))):
            rows = slice(start, start + height)
            add_products(
                hessian, np.tile(values[:, rows], (count, 1)), classes, chances[:, rows], weights[rows]
            )
        np.fill_diagonal(hessian, hessian.diagonal() * (1 + 1e-9))  # Raising every intercept changes nothing.
        return lower_factor(hessian, hessian.diagonal() + 1e-300)

    def _evaluate(self, table: Matrix) -> Point:
        self._passes += 1
        return self._problem.evaluate(self._problem.design.flat(table))
