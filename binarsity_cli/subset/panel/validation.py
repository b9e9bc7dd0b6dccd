"""Cross-validation of a panel. Each fold has its own centres, scales, columns and ridge.

The held-out share is 1 - (the folds' squared errors) / (their sums of squares about the training means). Its
standard error is that of a ratio of two sums, with the folds as the sample.
"""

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
from binarsity_cli.subset.preparation import about_means
from binarsity_cli.subset.spectrum import decompose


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
    """Of the final subset in each column, summed over all rows."""


def validate(
    candidates: Candidates,
    options: SelectionOptions,
    sizes: Sequence[int],
    final: Subset,
    notify: Notify,
    advance: Progress,
) -> Validation:
    pieces, options = candidates.pieces, replace(options, k=sizes[-1])
    subsets, sums, of_folds_choice, of_final = [], [], [], []
    scales = candidates.centered.scaling.scales
    lowest_rank = options.k
    for fold in range(len(pieces)):
        matrix = candidates.prepare(joined([*pieces[:fold], *pieces[fold + 1 :]]))
        centered = about_means(matrix)
        if not centered.squared_norms.any():
            cause = "without one of the folds, every column is zero or constant."
            raise InputError(cause, "Use more rows, or a single -k without --folds.")
        spectrum = shared_spectrum(matrix, options, clip=True)
        principal = (spectrum if centered is matrix else decompose(centered, options.k, clip=True)).leading
        lowest_rank = min(lowest_rank, spectrum.k)
        ridges, projections = [], []
        for done, k in enumerate(sizes):
            advance(f"fold {fold + 1} of {len(pieces)}", (fold + done / len(sizes)) / len(pieces))
            lowered = spectrum.lowered(min(k, spectrum.k))
            subset = options.constraints.include
            if len(subset) < lowered.k:
                subset = briefly(partial(compare, matrix), options, lowered).best.indices
            ridges.append(fit_ridge(centered, subset)[0])
            projections.append(components(centered, principal[:, :k]))
        nothing = components(centered, principal[:, :0])
        held_out = about_means(candidates.prepare(pieces[fold]))
        errors = np.array(
            [squared_errors(each, held_out, scales) for each in (nothing, *ridges, *projections)]
        )
        sums.append(errors.sum(axis=1))
        of_folds_choice.append(errors[len(sizes)])
        of_final.append(squared_errors(fit_ridge(centered, final)[0], held_out, scales))
        subsets.append(subset)
    if lowest_rank < options.k:
        notify(f"a fold's training rows have rank {lowest_rank}, so it chooses no more columns than that.")
    optimism = _optimism(np.array(of_final), np.array(of_folds_choice), final, subsets)
    return Validation(_pooled(np.array(sums)), subsets, optimism * np.sum(of_final, axis=0))


def _optimism(of_final: Array, of_folds_choice: Array, final: Subset, subsets: list[Subset]) -> float:
    """How many times too low the final subset's squared errors are, since all rows helped to choose it.

    It is the typical ratio to the errors of the folds' own subsets, over columns that neither measures.
    Both arrays have a row for each fold.
    """
    is_rebuilt = np.ones(of_final.shape, bool)
    for fold, subset in enumerate(subsets):
        is_rebuilt[fold, [*final, *subset]] = False
    in_sample = of_final.sum(axis=0, where=is_rebuilt)
    held_out = of_folds_choice.sum(axis=0, where=is_rebuilt)
    ratios = held_out[in_sample > 0] / in_sample[in_sample > 0]
    return max(float(np.median(ratios)), 1.0) if len(ratios) else 1.0


def _pooled(sums: Array) -> list[HeldOut]:
    """A row for each fold: its sum of squares, the error of each ridge, and that of each projection."""
    totals, errors, n_folds = sums[:, :1], sums[:, 1:], len(sums)
    lost = errors.sum(axis=0) / totals.sum()
    spread = np.linalg.norm(errors - lost * totals, axis=0) * np.sqrt(n_folds / (n_folds - 1)) / totals.sum()
    panels, projections = np.split(1 - lost, 2)
    return list(map(HeldOut, panels.tolist(), spread.tolist(), projections.tolist()))
