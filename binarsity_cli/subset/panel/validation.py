"""Held-out error. Each fold has its own centres, scales, columns and ridge."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from binarsity_cli.base.arrays import Array
from binarsity_cli.base.errors import InputError
from binarsity_cli.base.notices import Notify, Progress
from binarsity_cli.subset.comparison import Subset, compare, shared_spectrum
from binarsity_cli.subset.input.candidates import Candidates
from binarsity_cli.subset.input.folds import joined
from binarsity_cli.subset.options import SelectionOptions
from binarsity_cli.subset.panel.errors import squared_errors
from binarsity_cli.subset.panel.linear import components
from binarsity_cli.subset.panel.ridge import fit_ridge
from binarsity_cli.subset.panel.sizes import briefly


@dataclass(frozen=True)
class HeldOut:
    explained: float
    standard_error: float
    pca_explained: float
    """Of a projection that reads every column of the new rows."""


@dataclass(frozen=True)
class Validation:
    points: list[HeldOut]
    """One for each size. The other fields are for the largest."""
    subsets: list[Subset]
    """What each fold chose."""
    squared_errors: Array
    """For each column, summed over all rows."""


def validate(
    candidates: Candidates, options: SelectionOptions, sizes: Sequence[int], notify: Notify, advance: Progress
) -> Validation:
    pieces, options = candidates.pieces, replace(options, k=sizes[-1])
    subsets, sums, by_column = [], [], np.zeros(candidates.matrix.width)
    lowest_rank = options.k
    for fold in range(len(pieces)):
        matrix = candidates.prepare(joined([*pieces[:fold], *pieces[fold + 1 :]]))
        if not matrix.squared_norms.any():
            cause = "without one of the folds, every column is zero or constant."
            raise InputError(cause, "Use more rows, or a single -k without --folds.")
        spectrum = shared_spectrum(matrix, options, clip=True)
        lowest_rank = min(lowest_rank, spectrum.k)
        ridges, projections = [], []
        for done, k in enumerate(sizes):
            advance(f"fold {fold + 1} of {len(pieces)}", (fold + done / len(sizes)) / len(pieces))
            lowered = spectrum.lowered(min(k, spectrum.k))
            subset = options.constraints.include
            if len(subset) < lowered.k:
                subset = briefly(partial(compare, matrix), options, lowered).best.indices
            ridges.append(fit_ridge(matrix, subset, candidates.observed)[0])
            projections.append(components(matrix, lowered.leading))
        nothing = components(matrix, spectrum.leading[:, :0])
        errors = squared_errors(candidates, [nothing, *ridges, *projections], fold)
        sums.append(errors.sum(axis=1))
        by_column += errors[len(sizes)]
        subsets.append(subset)
    if lowest_rank < options.k:
        notify(f"a fold's training rows have rank {lowest_rank}, so it chooses no more columns than that.")
    return Validation(_pooled(np.array(sums)), subsets, by_column)


def _pooled(sums: Array) -> list[HeldOut]:
    """A row for each fold: its sum of squares, the error of each ridge, and that of each projection."""
    totals, errors, n_folds = sums[:, :1], sums[:, 1:], len(sums)
    lost = errors.sum(axis=0) / totals.sum()
    spread = np.linalg.norm(errors - lost * totals, axis=0) * np.sqrt(n_folds / (n_folds - 1)) / totals.sum()
    panels, projections = np.split(1 - lost, 2)
    return list(map(HeldOut, panels.tolist(), spread.tolist(), projections.tolist()))
