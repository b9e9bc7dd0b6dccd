"""The Hessian between features of several classes: the sum over rows of f g (p_k if k = l, less p_k p_l)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Indices, Matrix, Vector
from binarsity_cli.model.solver.codes import Codes
from binarsity_cli.model.solver.gram import Features

_CELLS_PER_BATCH = 2_000_000
_DAMPING = 1e-5
"""A step that every class holds can shift in all at no cost, and a singular Hessian is slow to follow."""


@dataclass(frozen=True)
class ClassFeatures:
    shared: Features
    source: Indices
    """For each of these features, which of the shared ones it is."""
    classes: Indices

    def __len__(self) -> int:
        return len(self.source)

    def on_rows(self, codes: Codes, rows: slice | Indices) -> Matrix:
        return self.shared.on_rows(codes, rows)[self.source]


def class_gram(
    codes: Codes, chances: Matrix, weights: Vector, blocks: Sequence[ClassFeatures], exact: bool = False
) -> Matrix:
    """Unless `exact`, it is summed in single precision and damped."""
    precision, damping = (np.float64, 0.0) if exact else (np.float32, _DAMPING)
    classes, size = np.concatenate([block.classes for block in blocks]), sum(map(len, blocks))
    starts = np.cumsum([0, *(len(block.shared) for block in blocks)])
    source = np.concatenate([block.source + start for block, start in zip(blocks, starts, strict=False)])
    order, gram = np.argsort(classes, kind="stable"), np.zeros((size, size))
    counted, height = np.flatnonzero(weights), max(512, _CELLS_PER_BATCH // size)
    for rows in np.split(counted, range(height, len(counted), height)):
        shared = np.vstack([block.shared.on_rows(codes, rows) for block in blocks], dtype=precision)
        add_products(gram, shared[source[order]], classes[order], chances[:, rows], weights[rows])
    if len(blocks) > 1:
        gram = gram[back := np.argsort(order)].take(back, axis=1)
    np.fill_diagonal(gram, gram.diagonal() * (1 + damping))
    return gram


def add_products(
    gram: Matrix, values: np.ndarray, classes: Indices, chances: Matrix, weights: Vector
) -> None:
    """`values` has shape (features, rows), sorted by class. It is overwritten, and sets the precision."""
    chances = np.maximum(chances, 1e-16)  # Smaller products would be denormal in single precision, and slow.
    # Near certainty, 1 - p would round to less than the other chances, and the Hessian be indefinite.
    others = np.where(is_likely := chances > 0.75, 0, chances).sum(axis=0)
    spreads = chances * np.where(is_likely, others, 1 - chances)
    scale = weights.max(initial=0) or 1.0
    roots, bounds = np.sqrt(weights / scale), np.searchsorted(classes, np.arange(len(chances) + 1))
    for chance, variance, start, stop in zip(chances, spreads, bounds, bounds[1:], strict=False):
        own = values[start:stop]
        spread = own * (roots * np.sqrt(variance)).astype(values.dtype)
        gram[start:stop, start:stop] += scale * (spread @ spread.T)
        own *= (roots * chance).astype(values.dtype)
        cross = scale * (own @ values[:start].T).astype(np.float64)
        gram[start:stop, :start] -= cross
        gram[:start, start:stop] -= cross.T
