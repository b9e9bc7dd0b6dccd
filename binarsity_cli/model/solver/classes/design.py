"""A design for a loss with one score for each class: score k is X b_k, with the same X for all.

The coefficients form one vector, block by block, and within a block class by class. So do the sums of a pass.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Indices, Mask, Matrix, Vector
from binarsity_cli.model.solver.classes.gram import ClassFeatures
from binarsity_cli.model.solver.codes import Codes
from binarsity_cli.model.solver.design import Block, Design, Effects
from binarsity_cli.model.solver.gram import Features


@dataclass(frozen=True)
class ClassEffects:
    """One block's effects in every class. Scores and slopes have shape (classes, rows)."""

    by_class: Sequence[Effects]

    def score(self, codes: Codes) -> Matrix:
        return np.array([effects.score(codes) for effects in self.by_class])

    def sums(self, codes: Codes, slope: Matrix) -> Vector:
        pairs = zip(self.by_class, slope, strict=True)
        return np.concatenate([effects.sums(codes, class_slope) for effects, class_slope in pairs])


class ClassDesign(Design):
    def __init__(self, single: Design, n_classes: int) -> None:
        self._single, self.n_scores = single, n_classes
        self.steps, self.ramps, self.blocks = single.steps, single.ramps, single.blocks
        self.size = n_classes * single.size
        self.spans = {kind: self._widened(span) for kind, span in single.spans.items()}
        self.sum_spans = {kind: self._widened(span) for kind, span in single.sum_spans.items()}
        self.weight = self._repeated(single.weight)
        self.scale = self._repeated(single.scale)
        self.chain = self._repeated(single.chain)
        self.may_rise = self._allowed(single.may_rise, 0)
        self.may_fall = self._allowed(single.may_fall, 1)

    def _widened(self, span: slice) -> slice:
        return slice(self.n_scores * span.start, self.n_scores * span.stop)

    def _repeated(self, by_feature: np.ndarray) -> np.ndarray:
        return self.flatten(np.tile(by_feature, (self.n_scores, 1)))

    def _allowed(self, by_feature: Mask, way: int) -> Mask:
        """`way` is 0 for rising, and 1 for falling. Steps and ramps have the support of each class."""
        allowed = np.tile(by_feature, (self.n_scores, 1))
        allowed[:, : self.steps.size] = self.steps.signs[:, way]
        if self.ramps is not None:
            allowed[:, self._single.spans[self.ramps.kind]] = self.ramps.signs[:, way]
        # Adding the same to every score changes nothing, so what no penalty holds is zero in the last class.
        allowed[-1] &= self._single.weight > 0
        return self.flatten(allowed)

    def _of_blocks(self, blocks: Sequence[Block]) -> Design:
        return ClassDesign(super()._of_blocks(blocks), self.n_scores)

    def applied(self, coefficients: Vector) -> list[Effects]:
        by_class = map(self._single.applied, self.by_score(coefficients))
        return [ClassEffects(of_block) for of_block in zip(*by_class, strict=True)]

    def gradient(self, sums: Vector) -> Vector:
        return self.flatten(np.array(list(map(self._single.gradient, self.sums_by_score(sums)))))

    def select(self, indices: Indices) -> list[Features]:
        selected: list[Features] = []
        for block in self.blocks:
            span = self.spans[block.kind]
            within = indices[(indices >= span.start) & (indices < span.stop)] - span.start
            if not len(within):
                continue
            classes, features = np.divmod(within, len(block.keys))
            # A selection of steps starts with the intercept, whether or not it was asked for.
            shared = np.union1d(features, [0]) if block is self.steps else np.unique(features)
            source = np.asarray(np.searchsorted(shared, features))
            selected.append(ClassFeatures(block.select(shared), source, classes))
        return selected

    @property
    def single(self) -> Design:
        return self._single

    def by_score(self, values: np.ndarray) -> np.ndarray:
        return self._unstacked(values, self.spans.values())

    def sums_by_score(self, sums: Vector) -> Matrix:
        return self._unstacked(sums, self.sum_spans.values())

    def _unstacked(self, values: np.ndarray, spans: Iterable[slice]) -> np.ndarray:
        return np.concatenate([values[span].reshape(self.n_scores, -1) for span in spans], axis=1)

    def flatten(self, by_score: np.ndarray) -> np.ndarray:
        return np.concatenate([by_score[:, span].ravel() for span in self._single.spans.values()])

    def constant(self, levels: Vector) -> Vector:
        by_score = np.zeros((self.n_scores, self._single.size))
        by_score[:, 0] = levels - levels[-1]
        return self.flatten(by_score)

    def is_used(self, coefficients: Vector) -> Mask:
        return np.logical_or.reduce(self.by_score(coefficients != 0))


def design_for(single: Design, n_scores: int) -> Design:
    return single if n_scores == 1 else ClassDesign(single, n_scores)
