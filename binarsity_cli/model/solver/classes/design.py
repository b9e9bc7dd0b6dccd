"""A design with a copy of each block for every class. Within a block, coefficients run class by class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from binarsity_cli.base.arrays import Indices, Matrix, Vector
from binarsity_cli.model.solver.basis import Basis
from binarsity_cli.model.solver.classes.gram import ClassFeatures
from binarsity_cli.model.solver.codes import Codes
from binarsity_cli.model.solver.design import Block, Design, Effects


@dataclass(frozen=True)
class ClassEffects:
    by_class: Sequence[Effects]

    def score(self, codes: Codes) -> Matrix:
        return np.array([own.score(codes) for own in self.by_class])

    def sums(self, codes: Codes, slope: Matrix) -> Vector:
        return np.concatenate([own.sums(codes, row) for own, row in zip(self.by_class, slope, strict=True)])


class PerClass:
    """Adding the same to every score changes nothing, so what no penalty holds is zero in the last class."""

    def __init__(self, block: Block, count: int) -> None:
        self._block, self._count, self._length = block, count, len(block.keys)
        self.size = count * self._length
        is_plain = isinstance(block.keys, range)
        self.keys: Sequence[Any] = (
            range(self.size) if is_plain else [(key, at) for at in range(count) for key in block.keys]
        )
        self.weight, self.scale, self.may_rise, self.may_fall, self.chain = (
            np.tile(getattr(block, name), count)
            for name in ("weight", "scale", "may_rise", "may_fall", "chain")
        )
        if isinstance(block, Basis) and len(block.signs) > 1:
            self.may_rise, self.may_fall = np.concatenate(block.signs, axis=1)
        for allowed in (self.may_rise, self.may_fall):
            allowed[-self._length :] &= block.weight > 0
        if is_plain:
            self.column, self.forced = (np.tile(getattr(block, name), count) for name in ("column", "forced"))
            self.columns, self.penalty = (getattr(block, name) for name in ("columns", "penalty"))

    def applied(self, coefficients: Vector) -> ClassEffects:
        return ClassEffects([self._block.applied(own) for own in coefficients.reshape(self._count, -1)])

    def gradient(self, sums: Vector) -> Vector:
        return np.concatenate([self._block.gradient(own) for own in sums.reshape(self._count, -1)])

    def select(self, indices: Indices) -> ClassFeatures:
        # The intercept leads the plain steps, whether or not it was asked for.
        lead = np.zeros(int(isinstance(self.keys, range)), np.intp)
        used, source = np.unique(np.append(lead, indices % self._length), return_inverse=True)
        return ClassFeatures(self._block.select(used), source[len(lead) :], indices // self._length)


class ClassDesign(Design):
    def __init__(self, single: Design, count: int) -> None:
        self._single, self.n_scores = single, count
        super().__init__(*(PerClass(block, count) for block in single.blocks))  # type: ignore[arg-type]

    @property
    def single(self) -> Design:
        return self._single

    def around(self, single: Design) -> Design:
        return ClassDesign(single, self.n_scores)

    def by_step(self, values: np.ndarray) -> np.ndarray:
        return np.concatenate([own.reshape(self.n_scores, -1).T for _, own in self._split(values)])

    def flat(self, by_step: np.ndarray) -> np.ndarray:
        return np.concatenate([own.T.ravel() for _, own in self._single._split(by_step)])

    def constant(self, levels: Vector) -> Vector:
        table = np.zeros((self._single.size, self.n_scores))
        table[0] = levels - levels[-1]
        return self.flat(table)

    def binarsity(self, coefficients: Vector) -> int:
        """A step that several classes share counts once."""
        return self._single.binarsity(np.abs(self.by_step(coefficients)).max(axis=1))
