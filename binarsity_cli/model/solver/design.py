"""The columns of the lasso, in blocks. None is ever built: a block scores and sums the rows' bin codes."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from binarsity_cli.base.arrays import Indices, Mask, Vector
from binarsity_cli.model.solver.basis import Basis
from binarsity_cli.model.solver.codes import Codes
from binarsity_cli.model.solver.gram import Features

Named = Mapping[tuple[int, Any], float]
"""The coefficients that are not zero, by block and key, so that they carry over to another design."""


class Effects(Protocol):
    """A block's coefficients as a shard needs them. They travel on every pass, so they are small."""

    def score(self, codes: Codes) -> Vector:
        """What the block adds to each row's score."""

    def sums(self, codes: Codes, slope: Vector) -> Vector:
        """One sum for each coefficient, which add up over shards."""


class Block(Protocol):
    keys: Sequence[Any]
    """A name for each coefficient, the same in every design that has it."""
    weight: Vector
    """The penalty is lambda * sum(weight * |coefficient|)."""
    scale: Vector
    """The spread of each column, against which its gradient is measured."""
    may_rise: Mask
    may_fall: Mask
    chain: Indices
    """Columns side by side with the same number above zero are almost collinear."""

    def applied(self, coefficients: Vector) -> Effects: ...

    def gradient(self, sums: Vector, /) -> Vector: ...

    def select(self, indices: Indices) -> Features: ...


class _Named(Mapping[tuple[int, Any], float]):
    """A path keeps many and reads few, so the keys are looked up only when they are needed."""

    def __init__(self, blocks: Sequence[tuple[Sequence[Any], Indices, Vector]]) -> None:
        self._blocks = blocks

    @cached_property
    def _by_key(self) -> dict[tuple[int, Any], float]:
        return {
            (number, keys[index]): value
            for number, (keys, indices, values) in enumerate(self._blocks)
            for index, value in zip(indices.tolist(), values.tolist(), strict=True)
        }

    def __getitem__(self, key: tuple[int, Any]) -> float:
        return self._by_key[key]

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        return iter(self._by_key)

    def __len__(self) -> int:
        return sum(len(indices) for _, indices, _ in self._blocks)


class Design:
    """The plain steps, whose first coefficient is the intercept, then any other blocks.

    Each fold has a design of its own, so a block may be chosen from the fold's targets.
    """

    n_scores = 1

    def __init__(self, steps: Basis, *others: Block) -> None:
        self.steps = steps
        self.blocks: tuple[Block, ...] = (steps, *others)
        self._starts = list(itertools.accumulate((len(block.keys) for block in self.blocks), initial=0))
        self.size = self._starts[-1]
        self.weight, self.scale, self.may_rise, self.may_fall, self.chain = (
            _joined([getattr(block, name) for block in self.blocks])
            for name in ("weight", "scale", "may_rise", "may_fall", "chain")
        )

    @property
    def single(self) -> "Design":
        """For one score. With the next four, this is all that differs where each class has its own."""
        return self

    def around(self, single: "Design") -> "Design":
        """A design like this one, but of those blocks."""
        return single

    def by_step(self, values: np.ndarray) -> np.ndarray:
        """One entry for each coefficient of `single`; with several scores, a row."""
        return values

    def flat(self, by_step: np.ndarray) -> np.ndarray:
        return by_step

    def constant(self, levels: Vector) -> Vector:
        return np.append(levels, np.zeros(self.size - 1))

    def with_rules(self, *rules: Block) -> "Design":
        return self.around(Design(self.single.steps, *rules))

    def widened(self, of_steps: np.ndarray, filler: object = 0) -> np.ndarray:
        """An array over the plain steps, extended over the other blocks."""
        return np.append(of_steps, np.full(self.size - len(of_steps), filler, of_steps.dtype))

    def _split(self, values: np.ndarray) -> list[tuple[Block, np.ndarray]]:
        spans = zip(self.blocks, itertools.pairwise(self._starts), strict=True)
        return [(block, values[start:stop]) for block, (start, stop) in spans]

    def applied(self, coefficients: Vector) -> list[Effects]:
        return [block.applied(own) for block, own in self._split(coefficients)]

    def gradient(self, sums: Vector) -> Vector:
        return _joined([block.gradient(own) for block, own in self._split(sums)])

    def select(self, indices: Indices) -> list[Features]:
        """`indices` increase."""
        parts = np.split(indices, np.searchsorted(indices, self._starts[1:-1]))
        spans = zip(self.blocks, parts, self._starts, strict=False)
        return [block.select(own - start) for block, own, start in spans if len(own)]

    def named(self, coefficients: Vector) -> Named:
        used = [(block.keys, np.flatnonzero(own != 0), own) for block, own in self._split(coefficients)]
        return _Named([(keys, at.astype(np.int32), own[at]) for keys, at, own in used])

    def placed(self, named: Named) -> Vector:
        """Those of the coefficients that this design has, and allows their sign."""
        coefficients = np.zeros(self.size)
        for number, block in enumerate(self.blocks):
            at = block.keys if block is self.steps else {key: index for index, key in enumerate(block.keys)}
            for (owner, key), value in named.items():
                if owner == number and key in at:
                    coefficients[self._starts[number] + at[key]] = value
        return coefficients * np.where(coefficients > 0, self.may_rise, self.may_fall)

    def pull(self, gradient: Vector) -> Vector:
        """How fast the loss falls as each coefficient leaves zero in a direction that it may take."""
        pull, (is_usable, own) = np.abs(gradient), self._freedom
        pull *= is_usable
        if len(own):
            pull[own] = np.maximum(-gradient[own] * self.may_rise[own], gradient[own] * self.may_fall[own])
        return pull

    @cached_property
    def _freedom(self) -> tuple[Vector, Indices]:
        """One for each coefficient that may move at all, and those that may move one way only."""
        return (self.may_rise | self.may_fall) * 1.0, np.flatnonzero(self.may_rise != self.may_fall)

    def violation(self, coefficients: Vector, gradient: Vector, strength: float) -> Vector:
        """Distance of each coordinate from the optimality condition; at most 0 where it holds."""
        excess = self.pull(gradient)
        excess -= strength * self.weight
        active = np.flatnonzero(coefficients != 0)
        excess[active] = np.abs(
            gradient[active] + strength * self.weight[active] * np.sign(coefficients[active])
        )
        return excess

    def norm(self, coefficients: Vector) -> float:
        """The penalty at lambda = 1."""
        return float(self.weight @ np.abs(coefficients))

    def cuts(self, coefficients: Vector) -> int:
        """The coefficients that are not zero, less those of a text column's unordered levels."""
        return int(np.count_nonzero(coefficients != 0)) - int(np.count_nonzero(coefficients[self._levels]))

    @cached_property
    def _levels(self) -> Indices:
        steps = self.single.steps
        n_levels = np.array([0, *(own.n_levels for own in steps.columns)])
        is_level = (steps.position < n_levels[steps.column]) & ~steps.in_chain
        return np.flatnonzero(np.tile(is_level, self.n_scores))

    def binarsity(self, coefficients: Vector) -> int:
        """The number of steps. The intercept is one only where it is penalised; a forced cut always is."""
        is_step = coefficients != 0
        is_step[: self.steps.size] |= self.steps.forced
        return int(np.count_nonzero(is_step[0 if self.weight[0] else 1 :]))


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
