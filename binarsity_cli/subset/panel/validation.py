"""Cross-validation of a panel. Each fold has its own centres, scales, columns and ridge.

The held-out share is 1 - (the folds' squared errors) / (their sums of squares about the training means). Its
standard error is that of a ratio of two sums, with the folds as the sample.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from binarsity_cli.base.arrays import Array, Mask
from binarsity_cli.base.errors import InputError
from binarsity_cli.base.notices import Notify, Progress
from binarsity_cli.subset.comparison import Subset, compare, shared_spectrum
from binarsity_cli.subset.input.candidates import Candidates
from binarsity_cli.subset.input.folds import Split, joined
from binarsity_cli.subset.matrix import Matrix
from binarsity_cli.subset.options import SelectionOptions
from binarsity_cli.subset.panel.errors import squared_errors
from binarsity_cli.subset.panel.linear import Ridge, components
from binarsity_cli.subset.panel.ridge import fit_ridge
from binarsity_cli.subset.panel.sizes import briefly
from binarsity_cli.subset.preparation import about_means
from binarsity_cli.subset.spectrum import decompose


@dataclass(frozen=True)
class HeldOut:
    explained: float
    standard_error: float | None
    """None with one fold."""
    pca_explained: float | None
    """Of a projection that reads every column of the new rows; None with targets."""
    unmeasured_explained: float | None
    """Of the columns that are rebuilt; None if there are none."""
    unmeasured_standard_error: float | None
    error: float | None
    """Their root mean square, in the units of the prepared data."""


@dataclass(frozen=True)
class Validation:
    points: list[HeldOut]
    """One for each size. The other fields are for the largest."""
    subsets: list[Subset]
    """What each fold chose."""
    mean_squared_errors: Array
    """Of the final subset in each column."""
    follows_time: bool
    drift: float
    """How many times the training one a squared error typically is on later rows; 1 without a time."""


@dataclass(frozen=True)
class _Size:
    """Sums over one fold's held-out rows, for its subset of one size."""

    error: float
    pca_error: float
    total: float
    unmeasured_total: float
    unmeasured_cells: int


@dataclass(frozen=True)
class _Fold:
    sizes: list[_Size]
    subset: Subset
    """The largest."""
    rank: int
    held_out: Matrix
    final_ridge: Ridge
    of_own_subset: Array
    of_final_subset: Array
    """Each column's squared error."""


def validate(
    candidates: Candidates,
    options: SelectionOptions,
    sizes: Sequence[int],
    final: Subset,
    notify: Notify,
    advance: Progress,
) -> Validation:
    splits, options, folds = candidates.splits, replace(options, k=sizes[-1]), list[_Fold]()

    def advance_within(share: float) -> None:
        advance(f"fold {len(folds) + 1} of {len(splits)}", (len(folds) + share) / len(splits))

    for split in splits:
        folds.append(_test_fold(candidates, split, options, sizes, final, advance_within))
    lowest_rank = min(fold.rank for fold in folds)
    if lowest_rank < options.k:
        notify(f"a fold's training rows have rank {lowest_rank}, so it chooses no more columns than that.")
    matrix = candidates.centered
    by_size = zip(*(fold.sizes for fold in folds), strict=True)
    points = [_pooled(sums, matrix.unit, matrix.has_targets) for sums in by_size]
    if candidates.follows_time:
        mean_squares, drift = _allowing_for_drift(folds, matrix, final)
    else:
        squares = np.sum([fold.of_final_subset for fold in folds], axis=0)
        mean_squares, drift = squares / sum(fold.held_out.n_rows for fold in folds), 1.0
    mean_squares *= _optimism(folds, matrix.rebuilt(final))
    return Validation(points, [fold.subset for fold in folds], mean_squares, candidates.follows_time, drift)


def _test_fold(
    candidates: Candidates,
    split: Split,
    options: SelectionOptions,
    sizes: Sequence[int],
    final: Subset,
    advance: Callable[[float], None],
) -> _Fold:
    matrix = candidates.prepare(joined(split.training))
    centered, held_out = about_means(matrix), about_means(candidates.prepare(split.held_out))
    if not centered.responses.squared_norms.any():
        what = "target" if matrix.has_targets else "column"
        cause = f"without one of the folds, every {what} is zero or constant."
        raise InputError(cause, "Use more rows, or a single -k without --folds.")
    spectrum = shared_spectrum(matrix, options, clip=True)
    principal = (spectrum if centered is matrix else decompose(centered, options.k, clip=True)).leading
    errors_of = partial(squared_errors, rows=held_out, scales=candidates.centered.scaling.scales)
    totals, sums = errors_of(components(centered, principal[:, :0])), []
    for done, k in enumerate(sizes):
        advance(done / len(sizes))
        lowered = spectrum.lowered(min(k, spectrum.k))
        subset = options.constraints.include
        if len(subset) < lowered.k or options.constraints.budget:
            subset = briefly(partial(compare, matrix), options, lowered, matrix.has_targets).best.indices
        errors, rebuilt = errors_of(fit_ridge(centered, subset)[0]), matrix.rebuilt(subset)
        sums.append(
            _Size(
                errors[matrix.counted].sum(),
                errors_of(components(centered, principal[:, :k])).sum(),
                totals[matrix.counted].sum(),
                totals[rebuilt].sum(),
                held_out.n_rows * int(rebuilt.sum()),
            )
        )
    ridge = fit_ridge(centered, final)[0]
    return _Fold(sums, subset, spectrum.k, held_out, ridge, errors, errors_of(ridge))


def _allowing_for_drift(folds: Sequence[_Fold], matrix: Matrix, final: Subset) -> tuple[Array, float]:
    """Each column's mean squared error on future rows, and its typical rise. Folds are in time order.

    A panel serves for longer than one period, so each period is rebuilt by every fit that precedes it. Drift
    comes in spells, so the worst period counts. A column that has not drifted yet may do so, and gets at
    least the typical rise over its training error.
    """
    scales, mean_squares = matrix.scaling.scales, np.zeros(matrix.width)
    for latest, period in enumerate(folds):
        by_fit = [squared_errors(fold.final_ridge, period.held_out, scales) for fold in folds[: latest + 1]]
        mean_squares = np.maximum(mean_squares, np.mean(by_fit, axis=0) / period.held_out.n_rows)
    training = squared_errors(fit_ridge(matrix, final)[0], matrix, scales) / matrix.n_rows
    has_error = matrix.rebuilt(final) & (training > matrix.precision * matrix.squared_norms / matrix.n_rows)
    rise = _typical_rise(mean_squares[has_error] / training[has_error])
    return np.maximum(mean_squares, rise * training), rise


def _optimism(folds: Sequence[_Fold], rebuilt: Mask) -> float:
    """How many times too low the final subset's squared errors are, since all rows helped to choose it.

    It is the typical ratio to the errors of the folds' own subsets, over columns that both rebuild.
    """
    in_sample, held_out = np.zeros((2, len(rebuilt)))
    for fold in folds:
        by_both = rebuilt & ~np.isin(np.arange(len(rebuilt)), fold.subset)
        in_sample[by_both] += fold.of_final_subset[by_both]
        held_out[by_both] += fold.of_own_subset[by_both]
    return _typical_rise(held_out[in_sample > 0] / in_sample[in_sample > 0])


def _typical_rise(ratios: Array) -> float:
    """Their median, but at least 1."""
    return max(float(np.median(ratios)), 1.0) if len(ratios) else 1.0


def _pooled(folds: Sequence[_Size], unit: float, has_targets: bool) -> HeldOut:
    errors, totals = np.array([(fold.error, fold.total) for fold in folds]).T
    explained, standard_error = _share(errors, totals)
    by_pca = None if has_targets else _share(np.array([fold.pca_error for fold in folds]), totals)[0]
    unmeasured_totals = np.array([fold.unmeasured_total for fold in folds])
    if not unmeasured_totals.any():
        return HeldOut(explained, standard_error, by_pca, None, None, None)
    error = unit * float(np.sqrt(errors.sum() / sum(fold.unmeasured_cells for fold in folds)))
    return HeldOut(explained, standard_error, by_pca, *_share(errors, unmeasured_totals), error)


def _share(errors: Array, totals: Array) -> tuple[float, float | None]:
    """The share explained, and its standard error."""
    lost, n_folds = float(errors.sum() / totals.sum()), len(errors)
    if n_folds == 1:
        return 1 - lost, None
    spread = np.linalg.norm(errors - lost * totals) * np.sqrt(n_folds / (n_folds - 1)) / totals.sum()
    return 1 - lost, float(spread)
