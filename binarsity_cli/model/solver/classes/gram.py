"""The multinomial Hessian. With p a row's probabilities, between feature f of class k and g of class l it is

sum over rows of    weight * f * g * (p_k (1 - p_k) if k = l, else -p_k p_l).
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Indices, Matrix, Vector
from binarsity_cli.model.solver.codes import Codes
from binarsity_cli.model.solver.gram import Features
from binarsity_cli.model.solver.speed import batch_rows

_DAMPING = 1e-5
"""A step that every class holds can shift in all at no cost, and a singular Hessian is slow to follow."""
_LEAST_PROBABILITY = 1e-16
"""Products of smaller ones would be denormal in single precision, and slow."""
_LIKELY = 0.75
"""Any bound above one half would do: at most one class is above it."""


@dataclass(frozen=True)
class ClassFeatures:
    """Some coefficients of one block, each of which is a feature in a class."""

    shared: Features
    """The distinct features."""
    source: Indices
    """For each coefficient, which of those it has."""
    classes: Indices

    def __len__(self) -> int:
        return len(self.source)

    def on_rows(self, codes: Codes, rows: slice | Indices) -> Matrix:
        return self.shared.on_rows(codes, rows)[self.source]


def class_gram(
    codes: Codes, probabilities: Matrix, weights: Vector, blocks: Sequence[ClassFeatures], exact: bool
) -> Matrix:
    """`probabilities` has shape (classes, rows). Unless `exact`, it sums in single precision, and damps."""
    classes = np.concatenate([block.classes for block in blocks])
    starts = np.cumsum([0, *(len(block.shared) for block in blocks)])
    source = np.concatenate([block.source + start for block, start in zip(blocks, starts, strict=False)])
    by_class = np.argsort(classes, kind="stable")

    gram = np.zeros((len(classes), len(classes)))
    training, height = np.flatnonzero(weights), batch_rows(len(classes))
    precision = np.float64 if exact else np.float32
    for rows in np.split(training, range(height, len(training), height)):
        shared = np.vstack([block.shared.on_rows(codes, rows) for block in blocks], dtype=precision)
        add_products(gram, shared[source[by_class]], classes[by_class], probabilities[:, rows], weights[rows])

    if len(blocks) > 1:  # Within one block, coefficients already run class by class.
        by_block = np.argsort(by_class)
        gram = gram[by_block].take(by_block, axis=1)
    if not exact:
        np.fill_diagonal(gram, gram.diagonal() * (1 + _DAMPING))
    return gram


def add_products(
    gram: Matrix, values: np.ndarray, classes: Indices, probabilities: Matrix, weights: Vector
) -> None:
    """Add some rows' part of the Hessian to `gram`.

    `values` has shape (coefficients, rows), sorted by class. It is overwritten, and sets the precision.
    """
    probabilities = np.maximum(probabilities, _LEAST_PROBABILITY)
    # Near certainty, 1 - p would round to less than the other probabilities, and the Hessian be indefinite.
    is_likely = probabilities > _LIKELY
    sum_of_unlikely = np.where(is_likely, 0, probabilities).sum(axis=0)
    variances = probabilities * np.where(is_likely, sum_of_unlikely, 1 - probabilities)

    unit = weights.max(initial=0) or 1.0  # Single precision has little range.
    root_weights = np.sqrt(weights / unit)
    bounds = np.searchsorted(classes, np.arange(len(probabilities) + 1))
    for k, (start, stop) in enumerate(itertools.pairwise(bounds)):
        of_class = values[start:stop]
        scaled = of_class * (root_weights * np.sqrt(variances[k])).astype(values.dtype)
        gram[start:stop, start:stop] += unit * (scaled @ scaled.T)
        # In place, so that the earlier classes' values already carry their probabilities.
        of_class *= (root_weights * probabilities[k]).astype(values.dtype)
        between = unit * (of_class @ values[:start].T).astype(np.float64)
        gram[start:stop, :start] -= between
        gram[:start, start:stop] -= between.T
