"""Run the methods on one decomposition, measure every subset and pick the best."""

import math
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby, islice

import numpy as np

from binarsity_cli.base.arrays import Array, Indices
from binarsity_cli.base.errors import InputError
from binarsity_cli.base.notices import Progress, ignore
from binarsity_cli.subset.matrix import Matrix
from binarsity_cli.subset.methods import Task, chosen_methods
from binarsity_cli.subset.options import SelectionOptions
from binarsity_cli.subset.residuals import column_basis, frobenius_squared, spectral_squared
from binarsity_cli.subset.spectrum import Spectrum, decompose
from binarsity_cli.subset.ties import first_largest

Subset = tuple[int, ...]


@dataclass(frozen=True)
class Error:
    """In one norm, unsquared."""

    residual: float
    """In the units of the data."""
    ratio: float | None
    """To the best rank-k error; None when that is zero, and with targets."""


@dataclass(frozen=True)
class Draw:
    method: str
    indices: tuple[int, ...]
    """Distinct and increasing."""
    frobenius: Error
    spectral: Error | None
    """None for a draw that did not win, when only Frobenius errors were asked for."""


@dataclass(frozen=True)
class Comparison:
    options: SelectionOptions
    matrix: Matrix
    spectrum: Spectrum
    draws: list[Draw]
    best: Draw
    best_larger: Draw | None
    """The best subset of more than k columns, when they ran beside methods that take k."""

    @property
    def by_method(self) -> dict[str, list[Draw]]:
        return {name: list(draws) for name, draws in groupby(self.draws, lambda draw: draw.method)}


def shared_spectrum(matrix: Matrix, options: SelectionOptions, *, clip: bool = False) -> Spectrum:
    whole = any(method.whole_spectrum for method in chosen_methods(options).values())
    return decompose(matrix, options.k, whole=whole, clip=clip)


def compare(
    matrix: Matrix,
    options: SelectionOptions,
    spectrum: Spectrum | None = None,
    *,
    every_spectral: bool = True,
    best_spectral: bool = True,
    advance: Progress = ignore,
) -> Comparison:
    """Each method has its own random stream, so its draws do not depend on which others run.

    A `spectrum` that is given decides k, unless a budget does.
    """
    methods = chosen_methods(options)
    advance("decomposing", 0)
    spectrum = spectrum or shared_spectrum(matrix, options)
    options = replace(options, k=spectrum.k)

    def subsets_of(name: str, spectrum: Spectrum) -> Iterable[Indices]:
        advance(name, 0)
        generator = np.random.default_rng([options.seed, zlib.crc32(name.encode())])
        return islice(methods[name].subsets(Task(matrix, spectrum, options, generator)), options.draws)

    bought = (
        {name: list(subsets_of(name, spectrum)) for name in methods} if options.constraints.budget else {}
    )
    if bought:
        spectrum = decompose(matrix, _best_size(matrix, bought.values()), clip=True)
        options = replace(options, k=spectrum.k)

    @cache
    def measure(indices: Subset, with_spectral: bool) -> tuple[Error, Error | None]:
        basis = column_basis(matrix, list(indices))
        frobenius = _error(
            frobenius_squared(matrix.responses, basis), spectrum.best_frobenius_squared, matrix, spectrum
        )
        return frobenius, _spectral_error(basis, matrix, spectrum) if with_spectral else None

    def best_of(rivals: list[Draw]) -> Draw:
        residuals = np.array([getattr(draw, options.norm).residual for draw in rivals]) / matrix.unit
        # Residuals that are all rounding error tie.
        winner = rivals[first_largest(-np.maximum(residuals, matrix.precision * spectrum.values[0]))]
        return replace(winner, spectral=measure(winner.indices, True)[1]) if best_spectral else winner

    draws = []
    for name in methods:
        for done, subset in enumerate(bought.get(name) or subsets_of(name, spectrum), 1):
            indices = tuple(sorted(subset.tolist()))
            draws.append(Draw(name, indices, *measure(indices, every_spectral or options.norm == "spectral")))
            advance(name, done / options.draws)
    larger = [draw for draw in draws if len(draw.indices) > options.k]
    if bought or not larger or all(method.flag == "--samples" for method in methods.values()):
        return Comparison(options, matrix, spectrum, draws, best_of(draws), None)
    within = [draw for draw in draws if len(draw.indices) <= options.k]
    return Comparison(options, matrix, spectrum, draws, best_of(within), best_of(larger))


def _best_size(matrix: Matrix, by_method: Iterable[list[Indices]]) -> int:
    subsets = [subset for subsets in by_method for subset in subsets]
    errors = [frobenius_squared(matrix.responses, column_basis(matrix, subset)) for subset in subsets]
    size = len(subsets[first_largest(-np.array(errors))])
    if not size:
        raise InputError("no column that it can buy explains anything.", "Raise the budget.", "--budget")
    return size


def with_spectral_errors(comparison: Comparison) -> Comparison:
    """The comparison with the spectral error of every draw, each of which costs a Lanczos iteration."""
    matrix, spectrum = comparison.matrix, comparison.spectrum
    errors = {draw.indices: draw.spectral for draw in (*comparison.draws, comparison.best) if draw.spectral}
    for draw in comparison.draws:
        if draw.indices not in errors:
            errors[draw.indices] = _spectral_error(column_basis(matrix, list(draw.indices)), matrix, spectrum)
    draws = [replace(draw, spectral=errors[draw.indices]) for draw in comparison.draws]
    return replace(comparison, draws=draws)


def _spectral_error(basis: Array, matrix: Matrix, spectrum: Spectrum) -> Error:
    return _error(spectral_squared(matrix.responses, basis), spectrum.best_spectral_squared, matrix, spectrum)


def _error(squared: float, best_squared: float, matrix: Matrix, spectrum: Spectrum) -> Error:
    has_ratio = best_squared and not spectrum.is_exact and not matrix.has_targets
    ratio = math.sqrt(squared / best_squared) if has_ratio else None
    return Error(matrix.unit * math.sqrt(squared), ratio)
