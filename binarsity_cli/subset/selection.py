"""Column selection from a table or a matrix."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
from scipy import sparse

from binarsity_cli.base.errors import InputError, listed, quoted
from binarsity_cli.base.notices import Notify, Progress, ignore
from binarsity_cli.parallel.blas import one_blas_thread
from binarsity_cli.parallel.cluster import Client
from binarsity_cli.subset.comparison import Comparison, Draw, compare
from binarsity_cli.subset.input.cells import finite_matrix
from binarsity_cli.subset.input.stream import factor_table
from binarsity_cli.subset.matrix import Matrix, Stored
from binarsity_cli.subset.methods import chosen_methods
from binarsity_cli.subset.options import SelectionOptions
from binarsity_cli.subset.preparation import prepare
from binarsity_cli.tables.sources.matrices import NamedMatrix, named_matrix

if TYPE_CHECKING:
    from binarsity_cli.tables.table import Table


@dataclass(frozen=True)
class Preparation:
    """What happens to the data before selection."""

    exclude: Sequence[str] = ()
    """Each entry is a name or a list `A,B`."""
    center: bool = False
    standardize: bool = False
    """Centre, and scale to unit variance."""
    impute: Literal["mean"] | None = None


@dataclass(frozen=True)
class Candidates:
    """The numeric columns that were not excluded, as a matrix."""

    matrix: Matrix
    names: list[str]
    positions: list[int]
    """Zero-based, among all the columns of the input."""
    imputed_cells: int


@dataclass(frozen=True)
class Selection:
    candidates: Candidates
    comparison: Comparison
    """Its indices count the candidates."""

    def names_of(self, draw: Draw) -> list[str]:
        return [self.candidates.names[index] for index in draw.indices]

    def positions_of(self, draw: Draw) -> list[int]:
        return [self.candidates.positions[index] for index in draw.indices]

    @property
    def columns(self) -> list[str]:
        """The best subset, in the order of the input."""
        return self.names_of(self.comparison.best)

    @property
    def indices(self) -> list[int]:
        """Its zero-based positions among all the columns of the input."""
        return self.positions_of(self.comparison.best)


def select_columns(
    data: Table | NamedMatrix | Stored,
    options: SelectionOptions,
    preparation: Preparation | None = None,
    *,
    threads: int = 1,
    client: Client | None = None,
    every_spectral: bool = False,
    notify: Notify = ignore,
    warn: Notify = ignore,
    advance: Progress = ignore,
) -> Selection:
    """Select from a table, a two-dimensional array or a sparse matrix, which is left unchanged.

    The best subset gets both errors; the other draws get the spectral one if `every_spectral`.
    """
    methods = chosen_methods(options)
    if options.draws > 1 and not any(method.random for method in methods.values()):
        notify(f"--draws has no effect on {', '.join(methods)}: it counts the subsets of a sampling method.")
    advance("reading", 0)
    candidates = read_candidates(data, preparation, threads=threads, client=client, notify=notify, warn=warn)
    with one_blas_thread():
        comparison = compare(candidates.matrix, options, every_spectral=every_spectral, advance=advance)
    _warn_of_scale(candidates, warn)
    if comparison.spectrum.is_ambiguous:
        notify(f"singular values {options.k} and {options.k + 1} tie, so the leverage scores are not unique.")
    return Selection(candidates, comparison)


def read_candidates(
    data: Table | NamedMatrix | Stored,
    preparation: Preparation | None = None,
    *,
    threads: int = 1,
    client: Client | None = None,
    notify: Notify = ignore,
    warn: Notify = ignore,
) -> Candidates:
    preparation = preparation or Preparation()
    source = named_matrix(data, "data") if isinstance(data, np.ndarray) or sparse.issparse(data) else data
    excluded = set(source.resolve_all(preparation.exclude, "--exclude"))
    names = [name for name in source.names if name not in excluded]
    if not names:
        raise InputError("every column is excluded.", "Shorten the list.", "--exclude")
    if client is not None and (isinstance(source, NamedMatrix) or source.parts() is None):
        warn("--scheduler has no effect: workers read Parquet only, so this machine does the work.")
    impute = preparation.impute is not None
    with one_blas_thread():
        if isinstance(source, NamedMatrix):
            values, imputed = finite_matrix(source, names, impute)
        else:
            specs = source.specs(names)
            numbers = [spec for spec in specs if spec.kind == "number"]
            others = listed([spec.name for spec in specs if spec.kind != "number"])
            if not numbers:
                raise InputError(
                    "no column holds numbers.", f"These are text or dates: {others}.", source.name
                )
            if others:
                notify(f"left out, as text or dates: {others}.")
            names = [spec.name for spec in numbers]
            values, imputed = factor_table(source, numbers, impute, threads, client)
        matrix = prepare(
            values, center=preparation.center, standardize=preparation.standardize, threads=threads
        )
    if imputed:
        notify(f"missing or infinite cells replaced by their column's mean: {imputed:,}.")
    positions = {name: position for position, name in enumerate(source.names)}
    return Candidates(matrix, names, [positions[name] for name in names], imputed)


def _warn_of_scale(candidates: Candidates, warn: Notify) -> None:
    squares = candidates.matrix.squared_norms
    share = squares.max() / squares.sum()
    others = np.sort(squares[squares > 0])[:-1]
    if len(others) and (share > 0.95 or (share > 0.4 and squares.max() > 1e4 * np.median(others))):
        warn(
            f"column {quoted(candidates.names[squares.argmax()])} holds {share:.1%} of the sum of squares, "
            "so its scale swamps the rest. Pass --standardize to weigh the columns alike."
        )
