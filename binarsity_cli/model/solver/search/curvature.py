"""Rows of the Hessian, each from one histogram over a bounded sample of the table."""

from typing import cast

import numpy as np

from binarsity_cli.base.arrays import Indices, Matrix, Vector
from binarsity_cli.model.solver.design import Design
from binarsity_cli.model.solver.problem import Point, Problem
from binarsity_cli.model.solver.search.chains import Chains

_SAMPLE_ROWS, _LEAST_SAMPLE_ROWS, _SAMPLE_CELLS = 50_000, 10_000, 2_000_000
_CACHED_CELLS = 1_000_000


class Curvature:
    def __init__(self, problem: Problem, point: Point, coupled: bool = False) -> None:
        """Where a loss ties rows together, only `coupled` rows heed that. They no longer match `per_bin`."""
        size = min(_SAMPLE_ROWS, max(_LEAST_SAMPLE_ROWS, _SAMPLE_CELLS // max(len(problem.rows.widths), 1)))
        self._problem, self.sample = problem, problem.rows.sample(min(size, problem.rows.n_rows))
        self._effects = problem.design.applied(point.coefficients)
        self._coupled = coupled
        self._renew(self._weights_at(point), point)

    def _weights_at(self, point: Point) -> Vector:
        problem, effects = self._problem, point.design.applied(point.coefficients)
        return self.sample.curvatures(point.family, problem.held_out, effects) / problem.total_weight

    def _renew(self, weights: Vector, point: Point) -> None:
        at = self.sample, self._problem.held_out, point.design.applied(point.coefficients)
        self._coupling = point.family.coupled_product(*at) if self._coupled else None
        self._weights, self.per_bin = weights, self._sums(weights)
        self._clear()

    def _sums(self, values: Vector) -> Vector:
        return np.concatenate([block.sums(self.sample.codes, values) for block in self._effects])

    def _clear(self) -> None:
        self._by_bin: dict[int, Vector] = {0: self.per_bin}
        self._rows: dict[int, Vector] = {}
        """The same, by coefficient, while the levels keep their order."""

    def follow(self, point: Point, change: float = 0.1) -> bool:
        """Start afresh if the rows' curvatures have changed by more than this share."""
        if self._problem.family.quadratic:
            return False
        weights = self._weights_at(point)
        if is_stale := bool(np.abs(weights - self._weights).sum() > change * weights.sum()):
            self._renew(weights, point)
        return is_stale

    def keep(self, indices: Indices) -> None:
        """Levels are about to change places, which alters every feature but these."""
        self._by_bin = {index: self._by_bin[index] for index in {0, *indices.tolist()} & self._by_bin.keys()}
        self._rows = {}

    def row(self, design: Design, index: int) -> Vector:
        if len(self._by_bin) * design.size > _CACHED_CELLS:
            self._clear()
        if index not in self._by_bin:
            values = self._values(design.single, index)
            less = self._coupling(values) * ((1 - 1e-6) / self._problem.total_weight) if self._coupling else 0
            self._by_bin[index] = self._sums(self._weights * values - less)
        if index not in self._rows:
            self._rows[index] = design.gradient(self._by_bin[index])
        return self._rows[index]

    def values(self, design: Design, indices: Indices) -> Matrix:
        """On the sample's rows."""
        return np.array(
            [self._values(design, at) if at else np.ones(self.sample.n_rows) for at in indices.tolist()]
        )

    def _values(self, design: Design, index: int) -> Vector:
        chains, codes = cast(Chains, design.steps), self.sample.codes
        if index >= chains.size:
            return design.select(np.array([index]))[0].on_rows(codes, slice(None))[0]
        return chains.table(index).take(codes.columns(chains.column[[index]] - 1)[0])
