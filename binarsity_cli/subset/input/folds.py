"""Rows dealt into folds, in the same way however they are read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from binarsity_cli.base.arrays import Indices
from binarsity_cli.base.hashing import keyed_uniform
from binarsity_cli.subset.factor import Factor, factor_batch, merge_by_fold, merge_factors
from binarsity_cli.subset.matrix import Stored
from binarsity_cli.subset.preparation import cheapest_form, is_tall, numbered_batches

Piece = Stored | Factor
"""Some of the rows."""


@dataclass(frozen=True)
class Folds:
    count: int
    seed: int

    def of(self, first_row: int, n_rows: int) -> Indices:
        """Each run of `count` rows is shuffled over the folds, so their sizes differ by one at most."""
        skipped = first_row % self.count
        n_runs = -(-(skipped + n_rows) // self.count)
        keys = keyed_uniform(first_row - skipped + np.arange(n_runs * self.count), self.seed, stream=0)
        return keys.reshape(n_runs, self.count).argsort(axis=1).ravel()[skipped : skipped + n_rows]

    def factors(self, first_row: int, batch: np.ndarray) -> dict[int, Factor]:
        """The factor of each fold that has rows in this batch."""
        if self.count == 1:
            return {0: factor_batch(batch)}
        folds = self.of(first_row, len(batch))
        return {fold: factor_batch(batch[folds == fold]) for fold in np.unique(folds).tolist()}

    def split(self, values: Stored) -> list[Piece]:
        """The folds that have rows."""
        if self.count == 1:
            return [values]
        values = cheapest_form(values)
        if not sparse.issparse(values) or is_tall(values):
            return list(merge_by_fold(self.factors(*batch) for batch in numbered_batches(values)).values())
        folds, by_row = self.of(0, values.shape[0]), values.tocsr()
        return [by_row[folds == fold] for fold in np.unique(folds)]


def joined(pieces: Sequence[Piece]) -> Piece:
    if len(pieces) == 1:
        return pieces[0]
    return merge_factors(pieces) if isinstance(pieces[0], Factor) else sparse.vstack(pieces)
