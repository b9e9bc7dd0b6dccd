"""Rows dealt into folds, in the same way however they are read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from binarsity_cli.base.arrays import Indices, Mask
from binarsity_cli.base.hashing import keyed_uniform
from binarsity_cli.subset.factor import Factor, factor_batch, merge_by_fold, merge_factors
from binarsity_cli.subset.matrix import Stored
from binarsity_cli.subset.preparation import cheapest_form, is_tall, numbered_batches

Piece = Stored | Factor
"""Some of the rows."""


@dataclass(frozen=True)
class Split:
    training: list[Piece]
    held_out: Piece


@dataclass(frozen=True)
class Folds:
    count: int
    """Of those that are held out."""
    seed: int
    by_row: Indices | None = None
    """Each row's fold, if `--group` or `--time` decides it."""
    follow_time: bool = False
    targets: tuple[int, ...] = ()
    """A row that lacks one of these columns is in no fold. An estimate would flatter the panel."""

    @property
    def hold_out_rows(self) -> bool:
        return self.count > 1 or self.follow_time

    def of(self, first_row: int, n_rows: int) -> Indices:
        """By default each run of `count` rows is shuffled over the folds, so that they are of one size."""
        if self.by_row is not None:
            return self.by_row[first_row : first_row + n_rows]
        skipped = first_row % self.count
        n_runs = -(-(skipped + n_rows) // self.count)
        keys = keyed_uniform(first_row - skipped + np.arange(n_runs * self.count), self.seed, stream=0)
        return keys.reshape(n_runs, self.count).argsort(axis=1).ravel()[skipped : skipped + n_rows]

    def factors(self, first_row: int, batch: np.ndarray) -> dict[int, Factor]:
        """The factor of each fold that has rows in this batch."""
        if not self.hold_out_rows:
            return {0: factor_batch(batch)}
        folds, is_used = self.of(first_row, len(batch)), self.have_targets(batch)
        present = np.unique(folds[is_used]).tolist()
        return {fold: factor_batch(batch[is_used & (folds == fold)]) for fold in present}

    def have_targets(self, rows: Stored) -> Mask:
        cells = rows[:, list(self.targets)]
        return np.isfinite(cells.toarray() if sparse.issparse(cells) else cells).all(axis=1)

    def split(self, values: Stored) -> Mapping[int, Piece]:
        """The folds that have rows."""
        if not self.hold_out_rows:
            return {0: values}
        values = cheapest_form(values)
        if not sparse.issparse(values) or is_tall(values):
            return merge_by_fold(self.factors(*batch) for batch in numbered_batches(values))
        folds, by_row = self.of(0, values.shape[0]), values.tocsr()
        return {fold: by_row[folds == fold] for fold in np.unique(folds).tolist()}

    def splits(self, pieces: Mapping[int, Piece]) -> list[Split]:
        """`Periods.folds` says which folds are held out and trained on, if they follow time."""
        if self.follow_time:
            trained_on = {
                fold: [other for other in pieces if other < fold] for fold in pieces if fold % 2 == 0
            }
        else:
            trained_on = {fold: [other for other in pieces if other != fold] for fold in pieces}
        return [
            Split([pieces[other] for other in others], pieces[fold])
            for fold, others in trained_on.items()
            if others
        ]


def joined(pieces: Sequence[Piece]) -> Piece:
    if len(pieces) == 1:
        return pieces[0]
    return merge_factors(pieces) if isinstance(pieces[0], Factor) else sparse.vstack(pieces)
