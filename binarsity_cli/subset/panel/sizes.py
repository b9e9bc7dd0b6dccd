"""The share explained at several sizes, and the smallest size that reaches a given share."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from binarsity_cli.base.errors import InputError
from binarsity_cli.base.notices import Progress
from binarsity_cli.subset.comparison import Comparison, Subset, shared_spectrum
from binarsity_cli.subset.matrix import Matrix
from binarsity_cli.subset.options import SelectionOptions
from binarsity_cli.subset.residuals import column_basis, frobenius_squared
from binarsity_cli.subset.search import fill_greedily
from binarsity_cli.subset.span import Span
from binarsity_cli.subset.spectrum import Spectrum, decompose

Compare = Callable[..., Comparison]
"""`compare`, with its matrix given."""

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Point:
    k: int
    explained: float
    pca_explained: float | None
    """None with targets."""
    unmeasured_explained: float | None
    """Of the columns that are rebuilt; None if none of them varies."""
    error: float | None
    """Their root mean square, in the units of the prepared data."""


def briefly(run: Compare, options: SelectionOptions, spectrum: Spectrum, has_targets: bool) -> Comparison:
    """For a fold or a smaller size. The tabu search would take most of the time, and moves a share little.

    It does matter for a target, where it finds better columns and also fits more noise.
    """
    if "dpp-swap" in options.methods and options.search_steps is None and not has_targets:
        options = replace(options, search_steps=0)
    return run(options, spectrum, every_spectral=False, best_spectral=False)


def explained_share(centered: Matrix, subset: Subset) -> float:
    """Of the variance, by least squares with an intercept; NaN if no column varies."""
    total = float(centered.responses.squared_norms.sum())
    return 1 - _squared_error(centered, subset) / total if total else math.nan


def _squared_error(centered: Matrix, subset: Subset) -> float:
    return frobenius_squared(centered.responses, column_basis(centered, list(subset)))


def subsets_by_size(
    largest: Comparison, smaller: Sequence[int], run: Compare, advance: Progress
) -> dict[int, Subset]:
    subsets = {}
    for done, k in enumerate(smaller):
        advance("smaller sizes", done / len(smaller))
        spectrum = largest.spectrum.lowered(k)
        subsets[k] = briefly(run, largest.options, spectrum, largest.matrix.has_targets).best.indices
    return subsets | {largest.options.k: largest.best.indices}


def training_curve(centered: Matrix, largest: Comparison, subsets: dict[int, Subset]) -> list[Point]:
    total, spectrum = float(centered.responses.squared_norms.sum()), largest.spectrum
    if not total:
        return [Point(k, math.nan, math.nan, None, None) for k in subsets]
    if centered is not largest.matrix:
        spectrum = decompose(centered, spectrum.k, clip=True)
    points = []
    for k, subset in subsets.items():
        least_error = spectrum.lowered(min(k, spectrum.k)).best_frobenius_squared
        by_pca = None if centered.has_targets else 1 - least_error / total
        error, unmeasured = _squared_error(centered, subset), centered.squared_norms[centered.rebuilt(subset)]
        point = Point(k, 1 - error / total, by_pca, None, None)
        if unmeasured.any():
            root_mean_square = centered.unit * math.sqrt(error / (centered.n_rows * len(unmeasured)))
            point = replace(point, unmeasured_explained=1 - error / unmeasured.sum(), error=root_mean_square)
        points.append(point)
    return points


def fewest_columns(
    matrix: Matrix, centered: Matrix, options: SelectionOptions, share: float, run: Compare
) -> Comparison:
    """The selection at a k that reaches the share while k - 1 does not.

    It steps away from greedy choice's k in doubling strides, and then bisects.
    """
    if not centered.squared_norms.any():
        raise InputError(
            "every column is constant, so there is nothing to explain.", "Pass -k.", "--explained"
        )
    too_few = max(len(options.constraints.include) - 1, 0)
    enough: Comparison | None = None
    k, stride = max(_greedy_size(centered, options, share), too_few + 1), 1
    while enough is None or enough.options.k > too_few + 1:
        spectrum = shared_spectrum(matrix, replace(options, k=k), clip=True)
        if spectrum.k < len(options.constraints.include):
            raise InputError(f"it names more than the rank, {spectrum.k}.", "Shorten the list.", "--include")
        comparison = run(options, spectrum)
        explained = explained_share(centered, comparison.best.indices)
        if explained >= share - _ROUNDING:
            enough = comparison
        elif enough is None and _is_exhausted(comparison):
            cause = f"{share:g} is out of reach: the most that can be explained is {explained:.6g}."
            remedy = "Ask for less, or allow more columns." if options.constraints else "Ask for less."
            raise InputError(cause, remedy, "--explained")
        else:
            too_few = k
        if enough is None:
            k += stride
        else:
            k = max(enough.options.k - stride, (too_few + enough.options.k) // 2)
        stride *= 2
    return enough


def _is_exhausted(comparison: Comparison) -> bool:
    options = comparison.options
    return comparison.spectrum.is_exact or (
        bool(options.constraints) and len(comparison.best.indices) < options.k
    )


def _greedy_size(matrix: Matrix, options: SelectionOptions, share: float) -> int:
    enough = (1 - share + _ROUNDING) * matrix.responses.squared_norms.sum()
    size, chosen = len(options.constraints.include) + 16, list[int]()
    while True:
        span = Span(matrix, size, options.constraints).extend(chosen)
        if not fill_greedily(span, enough) or span.error <= enough:
            return len(span.subset)
        size, chosen = 2 * size, span.chosen
