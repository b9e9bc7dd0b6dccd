"""The design matrix X, as blocks of features that are never built.

A solver needs three products, and each block supplies its part of them from the rows' bin codes:

    X b       `applied(b)` gives `Effects`, whose `score` is evaluated on each shard of rows
    X' r      `Effects.sums` adds up r on each shard, and `gradient` turns the total into X' r
    X' W X    `select` describes some of the features, for `gram`

The first block is always the steps (`basis`). Ramps are sums of steps, so they share the steps' table of
effects by bin and their histogram. Other blocks, such as rules, make sums of their own.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol, TypeVar, cast

import numpy as np

from binarsity_cli.base.arrays import Indices, Mask, Matrix, Vector
from binarsity_cli.model.solver.basis import Basis, BinEffects
from binarsity_cli.model.solver.codes import Codes
from binarsity_cli.model.solver.gram import Features
from binarsity_cli.model.solver.ramps import Ramps


class Effects(Protocol):
    """A block's coefficients as a shard needs them. They travel on every pass, so they are small."""

    def score(self, codes: Codes) -> Vector:
        """What the block adds to each row's score, shape (rows,)."""

    def sums(self, codes: Codes, slope: Vector) -> Vector:
        """Sums of the rows' slopes, which add up over shards: by bin, or else one for each coefficient."""


class Block(Protocol):
    """Features of one kind. Its arrays have one entry for each feature."""

    kind: str
    """A design has at most one block of each kind."""
    keys: Sequence[Any]
    """A name for each feature, the same in every design that has it."""
    weight: Vector
    """The penalty is lambda * sum(weight * |coefficient|)."""
    scale: Vector
    """The standard deviation of each feature, against which its gradient is measured."""
    may_rise: Mask
    may_fall: Mask
    """Whether the coefficient may be positive, and whether it may be negative."""
    chain: Indices
    """Neighbouring features with the same number above zero are almost collinear."""

    def select(self, indices: Indices) -> Features: ...


class SummedBlock(Block, Protocol):
    """One that scores rows and sums over them by itself, as rules do."""

    def applied(self, coefficients: Vector) -> Effects: ...

    def gradient(self, sums: Vector, /) -> Vector:
        """X' r for this block, from the total of its effects' `sums` of r."""


BlockType = TypeVar("BlockType", bound=Block)


@dataclass(frozen=True)
class BlockSupport:
    """The features of one block whose coefficients are not zero."""

    keys: Sequence[Any]
    """Of the whole block."""
    indices: Indices
    values: Matrix
    """Shape (scores, indices)."""

    @property
    def used_keys(self) -> list[Any]:
        return [self.keys[index] for index in self.indices.tolist()]


@dataclass(frozen=True)
class SparseCoefficients:
    """Coefficients by kind of block and by key, so that they carry over to another design."""

    by_kind: Mapping[str, BlockSupport] = field(default_factory=dict)

    def __len__(self) -> int:
        return sum(int(np.count_nonzero(support.values)) for support in self.by_kind.values())

    def used_keys(self, kind: str) -> list[Any]:
        return self.by_kind[kind].used_keys if kind in self.by_kind else []


class Design:
    """The steps, whose first coefficient is the intercept, and then any other blocks.

    Each fold has a design of its own, so a block may be chosen from the fold's targets. This class is for a
    loss with one score a row. `classes.design.ClassDesign` repeats it for several.
    """

    n_scores = 1

    def __init__(self, steps: Basis, *others: Block) -> None:
        self.steps = steps
        self.ramps = next((block.on(steps) for block in others if isinstance(block, Ramps)), None)
        self._summed = [cast(SummedBlock, block) for block in others if not isinstance(block, Ramps)]
        self.blocks: tuple[Block, ...] = (steps, *filter(None, [self.ramps]), *self._summed)
        self.spans = consecutive_spans((block.kind, len(block.keys)) for block in self.blocks)
        """For each kind of block, where its coefficients are."""
        self.size = sum(len(block.keys) for block in self.blocks)
        self.weight: Vector = _joined([block.weight for block in self.blocks])
        self.scale: Vector = _joined([block.scale for block in self.blocks])
        self.may_rise: Mask = _joined([block.may_rise for block in self.blocks])
        self.may_fall: Mask = _joined([block.may_fall for block in self.blocks])
        self.chain: Indices = _joined([block.chain for block in self.blocks])

    # Blocks, by kind.

    def find(self, block_type: type[BlockType]) -> BlockType | None:
        return next((block for block in self.blocks if isinstance(block, block_type)), None)

    def with_block(self, new: Block) -> "Design":
        """With this block in place of the one of its kind, or else after the others."""
        by_kind = {block.kind: block for block in self.blocks} | {new.kind: new}
        return self._of_blocks(list(by_kind.values()))

    def without(self, kind: str) -> "Design":
        return self._of_blocks([block for block in self.blocks if block.kind != kind])

    def _of_blocks(self, blocks: Sequence[Block]) -> "Design":
        steps, *others = blocks
        assert isinstance(steps, Basis)
        return Design(steps, *others)

    @cached_property
    def sum_spans(self) -> dict[str, slice]:
        """For each kind of block, where its sums are among those of a pass. The histogram comes first."""
        lengths = [(block.kind, len(block.keys)) for block in (self.steps, *self._summed)]
        return consecutive_spans(lengths)

    # The three products.

    def applied(self, coefficients: Vector) -> list[Effects]:
        """Effects whose scores add up to X b. The first is by bin."""
        others = [block.applied(coefficients[self.spans[block.kind]]) for block in self._summed]
        return [BinEffects(self.bin_effects(coefficients)), *others]

    def bin_effects(self, coefficients: Vector) -> Vector:
        """What each bin adds to the score, through the steps and the ramps. For one score."""
        return self.steps.effects(self.as_steps(coefficients))

    def as_steps(self, coefficients: Vector) -> Vector:
        """The steps' coefficients, with those added that stand for the ramps. For one score."""
        of_steps = coefficients[: self.steps.size]
        if self.ramps is None:
            return of_steps
        return of_steps + self.ramps.as_steps(coefficients[self.spans[Ramps.kind]])

    def gradient(self, sums: Vector) -> Vector:
        """X' r, shape (size,), from the sums of r that the `applied` effects make, end to end."""
        parts = [self.steps.gradient(sums[: self.steps.size])]
        if self.ramps is not None:
            parts.append(self.ramps.of_steps(parts[0]))
        return _joined(parts + [block.gradient(sums[self.sum_spans[block.kind]]) for block in self._summed])

    def select(self, indices: Indices) -> list[Features]:
        """The features of these coefficients, block by block. `indices` increase."""
        features = []
        for block in self.blocks:
            span = self.spans[block.kind]
            within = indices[(indices >= span.start) & (indices < span.stop)]
            if len(within):
                features.append(block.select(within - span.start))
        return features

    # Features and scores. With one score, a feature has one coefficient and there is little to do.

    @property
    def single(self) -> "Design":
        """The design of one score."""
        return self

    def by_score(self, values: np.ndarray) -> np.ndarray:
        """An array over the coefficients, in the shape (scores, features)."""
        return values[None]

    def flatten(self, by_score: np.ndarray) -> np.ndarray:
        """The inverse of `by_score`."""
        return by_score[0]

    def sums_by_score(self, sums: Vector) -> Matrix:
        """The sums of a pass, in the shape (scores, sums of one score)."""
        return sums[None]

    def constant(self, levels: Vector) -> Vector:
        """The coefficients that give every row these scores."""
        return np.append(levels, np.zeros(self.size - 1))

    def is_used(self, coefficients: Vector) -> Mask:
        """Whether each feature has a coefficient that is not zero, shape (features,)."""
        return coefficients != 0

    def extend(self, over_steps: np.ndarray) -> np.ndarray:
        """An array over the steps, with zeros for the features of the other blocks."""
        return np.append(over_steps, np.zeros(self.single.size - len(over_steps), over_steps.dtype))

    # Carrying coefficients over to another design.

    def sparse(self, coefficients: Vector) -> SparseCoefficients:
        by_score, is_used = self.by_score(coefficients), self.is_used(coefficients)
        by_kind = {}
        for block in self.blocks:
            span = self.single.spans[block.kind]
            used = np.flatnonzero(is_used[span]).astype(np.int32)
            by_kind[block.kind] = BlockSupport(block.keys, used, by_score[:, span][:, used])
        return SparseCoefficients(by_kind)

    def dense(self, sparse: SparseCoefficients) -> Vector:
        """Those of the coefficients that this design has, and whose sign it allows."""
        by_score = np.zeros((self.n_scores, self.single.size))
        for block in self.blocks:
            support = sparse.by_kind.get(block.kind)
            if support is None:
                continue
            places = support.indices
            if support.keys != block.keys:
                place_of = {key: place for place, key in enumerate(block.keys)}
                places = np.array([place_of.get(key, -1) for key in support.used_keys], np.intp)
            start = self.single.spans[block.kind].start
            by_score[:, start + places[places >= 0]] = support.values[:, places >= 0]
        coefficients = self.flatten(by_score)
        return coefficients * np.where(coefficients > 0, self.may_rise, self.may_fall)

    # The penalty.

    @cached_property
    def may_move(self) -> Mask:
        return self.may_rise | self.may_fall

    @cached_property
    def _one_way(self) -> Indices:
        return np.flatnonzero(self.may_rise != self.may_fall)

    def projected_gradient(self, gradient: Vector) -> Vector:
        """How fast the loss falls as each coefficient leaves zero, in the better direction that it may take.

        That is |gradient| without a constraint, and zero where the constraint bars the way down.
        """
        rate = np.abs(gradient)
        rate *= self.may_move
        one_way = self._one_way
        if len(one_way):
            rising = -gradient[one_way] * self.may_rise[one_way]
            rate[one_way] = np.maximum(rising, gradient[one_way] * self.may_fall[one_way])
        return rate

    def norm(self, coefficients: Vector) -> float:
        """The penalty at lambda = 1."""
        return float(self.weight @ np.abs(coefficients))

    # The size of a model.

    @cached_property
    def forced(self) -> Mask:
        """The features that count as in the model even at zero, shape (features,)."""
        return self.extend(
            np.append(self.steps.forced, self.ramps.forced) if self.ramps else self.steps.forced
        )

    def binarsity(self, coefficients: Vector) -> int:
        """The number of steps. The intercept is one only where it is penalised; a forced cut always is.

        A step that several scores share counts once.
        """
        is_step = self.is_used(coefficients)
        is_step |= self.forced
        is_step[0] &= self.weight[0] > 0
        return int(np.count_nonzero(is_step))

    def count_cuts(self, coefficients: Vector) -> int:
        """The coefficients that are not zero, less those of text columns' unordered levels."""
        return int(np.count_nonzero(coefficients != 0)) - int(np.count_nonzero(coefficients[self._levels]))

    @cached_property
    def _levels(self) -> Indices:
        steps = self.steps
        n_levels = np.array([0, *(layout.n_levels for layout in steps.columns)])
        is_level = (steps.position < n_levels[steps.column]) & ~steps.in_chain
        return np.flatnonzero(np.tile(is_level, self.n_scores))  # The steps come first.


def consecutive_spans(lengths: Iterable[tuple[str, int]]) -> dict[str, slice]:
    spans, start = {}, 0
    for kind, length in lengths:
        spans[kind] = slice(start, start + length)
        start += length
    return spans


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
