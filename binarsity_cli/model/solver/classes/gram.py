"""The Hessian between features of several classes: the sum over rows of f g (p_k if k = l, less p_k p_l)."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Indices, Matrix, Vector
from binarsity_cli.model.solver.codes import Codes
from binarsity_cli.model.solver.gram import Features, StepFeatures, gram_costs, histogram_gram
from binarsity_cli.parallel.runner import Map

_CELLS_PER_BATCH = 2_000_000


@dataclass(frozen=True)
class ClassFeatures:
    shared: Features
    source: Indices
    """For each of these features, which of the shared ones it is."""
    classes: Indices

    def __len__(self) -> int:
        return len(self.source)

    def on_rows(self, codes: Codes, rows: slice) -> Matrix:
        return self.shared.on_rows(codes, rows)[self.source]


def class_gram(
    codes: Codes, chances: Matrix, weights: Vector, blocks: Sequence[ClassFeatures], each: Map = map
) -> Matrix:
    """By a histogram for each pair of classes and of columns, or by explicit columns if that is cheaper."""
    classes, size = np.concatenate([block.classes for block in blocks]), sum(map(len, blocks))
    gram, present = np.zeros((size, size)), np.unique(classes)
    if len(blocks) == 1 and isinstance(steps := blocks[0].shared, StepFeatures):
        n_columns, n_pairs = len(np.unique(steps.column)), len(present) * (len(present) + 1) / 2
        if (
            n_pairs * gram_costs(codes.n_rows, len(steps), n_columns)[1]
            < 1.5 * gram_costs(codes.n_rows, size, 0)[0]
        ):
            spans = {at: slice(*np.searchsorted(classes, [at, at + 1])) for at in present.tolist()}
            for (one, rows), (other, columns) in itertools.combinations_with_replacement(spans.items(), 2):
                own = histogram_gram(
                    codes, weights * chances[one] * ((one == other) - chances[other]), steps, each
                )
                gram[rows, columns] = own[blocks[0].source[rows]].take(blocks[0].source[columns], axis=1)
                gram[columns, rows] = gram[rows, columns].T
            return gram
    for start in range(0, codes.n_rows, height := max(256, _CELLS_PER_BATCH // size)):
        rows = slice(start, start + height)
        if (counted := np.flatnonzero(weights[rows])).size:
            values = np.vstack([block.on_rows(codes, rows) for block in blocks]).take(counted, axis=1)
            add_products(gram, values, classes, chances[:, rows][:, counted], weights[rows][counted])
    return gram


def add_products(gram: Matrix, values: Matrix, classes: Indices, chances: Matrix, weights: Vector) -> None:
    """`values` has shape (features, rows), and is overwritten."""
    roots = np.sqrt(chances)
    values *= (roots * np.sqrt(weights))[classes]
    for at in np.unique(classes).tolist():
        own = values[members := np.flatnonzero(classes == at)]
        gram[np.ix_(members, members)] += own @ own.T
    values *= roots[classes]
    gram -= values @ values.T
