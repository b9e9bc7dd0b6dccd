"""What selection chooses among: the numeric columns of a table or a matrix, or their rows."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Literal

import numpy as np
from scipy import sparse

from binarsity_cli.base.arrays import Mask
from binarsity_cli.base.errors import InputError, listed, quoted
from binarsity_cli.base.lists import split_lists
from binarsity_cli.base.notices import Notify, ignore
from binarsity_cli.base.refusals import require_choice
from binarsity_cli.parallel.blas import one_blas_thread
from binarsity_cli.parallel.cluster import Client
from binarsity_cli.subset.input.cells import Gaps, MatrixReader, Reader, finite_matrix, numeric_values
from binarsity_cli.subset.input.codes import code_warning, find_codes
from binarsity_cli.subset.input.constraints import constraints_on
from binarsity_cli.subset.input.folds import Folds, Piece, Split, joined
from binarsity_cli.subset.input.rows import can_center_for_shares, refuse_too_many_rows, transposed
from binarsity_cli.subset.input.stream import TableReader, loaded_table
from binarsity_cli.subset.matrix import Matrix, Stored
from binarsity_cli.subset.options import Constraints, Plan
from binarsity_cli.subset.preparation import about_means, prepare
from binarsity_cli.subset.tuning import DEFAULT_TUNING, Tuning
from binarsity_cli.tables.columns import ColumnSpec
from binarsity_cli.tables.sources.matrices import NamedMatrix, named_matrix

if TYPE_CHECKING:
    from binarsity_cli.tables.table import Table

_MANY_GAPS, _NEARLY_EMPTY = 0.3, 0.8
"""Shares of all the cells, and of one column's."""


@dataclass(frozen=True)
class Preparation:
    """What happens to the data before selection."""

    exclude: Sequence[str] = ()
    """Each entry is a name or a list `A,B`."""
    center: bool = False
    standardize: bool = False
    """Centre, and scale to unit variance."""
    impute: Literal["mean"] | None = None
    tuning: Tuning = DEFAULT_TUNING

    def __post_init__(self) -> None:
        require_choice("--impute", self.impute, ("mean",))


@dataclass(frozen=True)
class Candidates:
    """The numeric columns that were not excluded, as a matrix. To choose rows, it is transposed."""

    matrix: Matrix
    axis: Literal["columns", "rows"]
    names: list[str]
    positions: Sequence[int]
    """Zero-based, among all the columns or rows of the input."""
    constraints: Constraints
    imputed_cells: int
    numeric: list[str]
    """The columns that took part, whatever the axis."""
    specs: Sequence[ColumnSpec]
    """How those of a table were read."""
    input_width: int
    splits: Sequence[Split]
    """One for each fold that is held out."""
    follows_time: bool
    is_standardized: bool
    prepare: Callable[[Piece], Matrix]
    """Centres and scales some rows on their own."""
    center: Callable[[], Matrix] | None
    """Makes `matrix` about the columns' means; None where that would take too much memory."""

    @cached_property
    def centered(self) -> Matrix:
        """What shares and panels are computed on, whether or not selection saw the means."""
        return self.center() if self.center else self.matrix


def read_candidates(
    data: Table | NamedMatrix | Stored,
    preparation: Preparation | None = None,
    plan: Plan | None = None,
    *,
    seed: int = 0,
    threads: int = 1,
    client: Client | None = None,
    notify: Notify = ignore,
    warn: Notify = ignore,
) -> Candidates:
    preparation, plan = preparation or Preparation(), plan or Plan()
    source = named_matrix(data, "data") if isinstance(data, np.ndarray) or sparse.issparse(data) else data
    by_row, impute = plan.axis == "rows", preparation.impute is not None
    centered = preparation.center or preparation.standardize or bool(plan.target)
    excluded = set(source.resolve_all(preparation.exclude, "--exclude"))
    resolve = _row_numbers if by_row else source.resolve_all
    include, forbid = resolve(plan.include, "--include"), resolve(plan.forbid, "--forbid")
    targets = source.resolve_all(plan.target, "--target")
    group, time = _one_column(source, plan.group, "--group"), _one_column(source, plan.time, "--time")
    apart = [name for name in (group, time) if name is not None]
    numeric, specs = _numeric_columns(source, excluded, apart, notify)
    if client is not None and (by_row or isinstance(source, NamedMatrix) or source.parts() is None):
        reason = "rows are chosen in memory" if by_row else "workers read Parquet only"
        warn(f"--scheduler has no effect: {reason}, so this machine does the work.")
    n_rows = source.n_rows or 0
    if by_row:
        refuse_too_many_rows(source, n_rows, len(numeric), centered)
    names = list(map(str, range(n_rows))) if by_row else numeric
    constraints = constraints_on(names, include, forbid, targets, plan)
    aimed_at = [numeric.index(name) for name in targets]
    folds = Folds(plan.n_folds, seed, targets=tuple(aimed_at))
    if apart:
        from binarsity_cli.subset.input.case_folds import case_folds

        folds = case_folds(source, group, time, folds, notify)
    is_float32 = _is_float32(source, specs, len(numeric))
    prepared = partial(_prepared, preparation, centered, is_float32, threads, aimed_at)
    sample_rows = preparation.tuning.gap_sample_rows
    reader: Reader
    pieces: Mapping[int, Piece]
    with one_blas_thread():
        if isinstance(source, NamedMatrix) or by_row:
            stored = (
                numeric_values(source, numeric)
                if isinstance(source, NamedMatrix)
                else loaded_table(source, specs, impute)
            )
            reader = MatrixReader(stored)
            used = np.flatnonzero(folds.have_targets(stored))
            if len(used) < n_rows:
                stored, folds = stored[used], replace(folds, by_row=folds.of(0, n_rows)[used])
            values, gaps = finite_matrix(
                stored, used, numeric, source.name, impute, is_float32, seed, sample_rows
            )
            pieces = folds.split(values) if len(used) else {}
        else:
            reader = TableReader(source, specs, client)
            gaps = reader.gaps(is_float32, seed, sample_rows) if impute else None
            pieces = reader.factors(gaps, folds, threads)
        splits = folds.splits(pieces)
        _refuse_empty_folds(folds, len(pieces), len(splits), source.name)
        matrix = prepared(joined(list(pieces.values())))
        _refuse_constant_targets(matrix, targets)
        if matrix.n_rows < n_rows:
            notify(f"rows left out, as they lack a target: {n_rows - matrix.n_rows:,}.")
        n_filled = _tell_of_gaps(reader, matrix, gaps, numeric, aimed_at, notify, warn)
        matrix, center = _by_row(pieces[0], matrix) if by_row else (matrix, partial(about_means, matrix))
    place_of = {name: position for position, name in enumerate(source.names)}
    return Candidates(
        matrix,
        plan.axis,
        names,
        range(n_rows) if by_row else [place_of[name] for name in names],
        constraints,
        n_filled,
        numeric,
        specs,
        len(place_of),
        splits,
        folds.follow_time,
        preparation.standardize,
        prepared,
        center,
    )


def _prepared(
    preparation: Preparation, center: bool, is_float32: Mask, threads: int, targets: list[int], rows: Piece
) -> Matrix:
    return prepare(
        rows,
        center=center,
        standardize=preparation.standardize,
        is_float32=is_float32,
        threads=threads,
        tuning=preparation.tuning,
    ).with_targets(targets)


def _refuse_empty_folds(folds: Folds, n_filled: int, n_splits: int, source: str) -> None:
    """Rows without a target may leave a fold empty, which does no harm while another can be tested."""
    if folds.targets and not n_splits:
        cause = "too few rows have a value for every target to hold some out."
        raise InputError(cause, "Name fewer targets, or add rows.", source)
    if not folds.targets and n_filled < folds.count:
        cause = f"{folds.count} folds need as many rows, and there are {n_filled}."
        raise InputError(cause, "Pass a smaller --folds, or a single -k without it.", source)


def _one_column(source: Table | NamedMatrix, typed: str | None, flag: str) -> str | None:
    if typed is None:
        return None
    names = source.resolve_all([typed], flag)
    if len(names) != 1:
        raise InputError(f"it names {len(names)} columns.", "Name one.", flag)
    return names[0]


def _refuse_constant_targets(matrix: Matrix, targets: list[str]) -> None:
    constant = [
        name for name, square in zip(targets, matrix.responses.squared_norms, strict=False) if not square
    ]
    if constant:
        cause = f"{listed(constant)} is constant, so there is nothing to predict."
        raise InputError(cause, "Name columns that vary.", "--target")


def _is_float32(source: Table | NamedMatrix, specs: Sequence[ColumnSpec], width: int) -> Mask:
    if isinstance(source, NamedMatrix):
        return np.full(width, source.values.dtype == np.float32)
    return np.array([spec.float32 for spec in specs])


def _tell_of_gaps(
    reader: Reader,
    matrix: Matrix,
    gaps: Gaps | None,
    names: list[str],
    targets: list[int],
    notify: Notify,
    warn: Notify,
) -> int:
    """Of those that were filled, and of those that a code may hide. Gives the number filled."""
    assert matrix.origin is not None
    ranges = gaps.totals if gaps else matrix.origin.ranges
    codes = find_codes(reader, ranges.lowest, ranges.highest)
    if codes:
        warn(code_warning(codes, names, " `--impute mean`"))
    if gaps is None or not (counts := gaps.by_column(targets)).any():
        return 0
    notify(f"missing or infinite cells estimated from the rest of their row: {counts.sum():,}.")
    shares = counts / gaps.totals.n_rows
    nearly_empty = [names[column] for column in np.flatnonzero(shares > _NEARLY_EMPTY)]
    if shares.mean() > _MANY_GAPS:
        warn(
            f"{shares.mean():.0%} of the cells are estimates, so the shares and expected errors may be too "
            "good. Leave out the emptiest columns with --exclude, or test the panel on complete rows."
        )
    elif nearly_empty:
        warn(
            f"over {_NEARLY_EMPTY:.0%} of the cells are estimates in {listed(nearly_empty)}, so the figures "
            "of such a column say little. Leave it out with --exclude."
        )
    return int(counts.sum())


def _by_row(values: Stored, by_column: Matrix) -> tuple[Matrix, Callable[[], Matrix] | None]:
    """The transpose, and what makes it about the means of the data's columns."""
    matrix = transposed(values, by_column)
    if by_column.scaling.centered:
        return matrix, partial(_unchanged, matrix)
    if can_center_for_shares(by_column):
        return matrix, partial(_transposed_about_means, values, by_column)
    return matrix, None


def _unchanged(matrix: Matrix) -> Matrix:
    return matrix


def _transposed_about_means(values: Stored, by_column: Matrix) -> Matrix:
    return transposed(values, about_means(by_column))


def _numeric_columns(
    source: Table | NamedMatrix, excluded: set[str], apart: list[str], notify: Notify
) -> tuple[list[str], list[ColumnSpec]]:
    """The columns `apart` take no part, but are surveyed in the same pass."""
    names = [name for name in source.names if name not in excluded and name not in apart]
    if not names:
        raise InputError("every column is excluded.", "Shorten the list.", "--exclude")
    if isinstance(source, NamedMatrix):
        return names, []
    specs = source.specs(names + apart)[: len(names)]
    numbers = [spec for spec in specs if spec.kind == "number"]
    others = listed([spec.name for spec in specs if spec.kind != "number"])
    if not numbers:
        raise InputError("no column holds numbers.", f"These are text or dates: {others}.", source.name)
    if others:
        notify(f"left out, as text or dates: {others}.")
    return [spec.name for spec in numbers], numbers


def _row_numbers(lists: Sequence[str], flag: str) -> list[str]:
    items = split_lists(lists)
    for item in items:
        if not item.isdecimal() or len(item) > 20:
            remedy = "With --axis rows it takes row indices from 0, or a file of them."
            raise InputError(f"{quoted(item)} is not a row.", remedy, flag)
    return [str(int(item)) for item in items]
