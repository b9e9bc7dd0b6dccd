"""A dense or sparse matrix, seen through the few products that column selection needs."""

import copy
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from binarsity_cli.base.arrays import EPSILON, Array, Indices, Mask
from binarsity_cli.subset.tuning import DEFAULT_TUNING, Tuning

Columns = Sequence[int] | Indices
Stored = Any
"""A two-dimensional numpy array or a scipy sparse matrix."""

_ROUNDINGS, _FLOAT32_ROUNDINGS = 64, 4
"""The first covers a long sum, or a file of 15 digits. Single precision has few digits to spare."""
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Scaling:
    """From the cells of the data to those that selection works on."""

    means: Array
    scales: Array
    """Positive, also for a constant column."""
    centered: bool

    @property
    def centers(self) -> Array:
        return self.means if self.centered else np.zeros_like(self.means)

    def __getitem__(self, columns: Columns) -> "Scaling":
        return Scaling(self.means[columns], self.scales[columns], self.centered)

    def applied(self, rows: np.ndarray) -> Array:
        return (rows - self.centers) / self.scales


@dataclass(frozen=True)
class Ranges:
    """Of each column of the data."""

    lowest: Array
    highest: Array
    is_float32: Mask | bool = False

    @property
    def varies(self) -> Mask:
        """By more than rounding: a column of 0.3 and 0.1 + 0.2 is constant. Whole numbers are exact."""
        epsilon = np.where(self.is_float32, float(np.finfo(np.float32).eps), EPSILON)
        largest = np.maximum(-self.lowest, self.highest)
        is_exact = (self.lowest % 1 == 0) & (self.highest % 1 == 0) & (largest < 2 / epsilon)
        rounding = np.where(self.is_float32, _FLOAT32_ROUNDINGS, _ROUNDINGS) * epsilon * largest
        return self.lowest < self.highest - np.where(is_exact, 0, rounding)


@dataclass(frozen=True)
class Origin:
    """What a matrix keeps of the data that it was prepared from."""

    ranges: Ranges
    ones: Array
    """A column of ones, transformed as the rows were."""
    batches: tuple[np.ndarray, ...] = ()
    """The rows themselves, if a factor kept them."""


class _Group(NamedTuple):
    """Consecutive columns of a matrix."""

    span: slice
    values: Stored
    transposed: Stored


class Matrix:
    """The matrix `unit * (values - offset)`, with `offset` taken from every row. `prepare` builds it.

    Every method works on `values - offset`, whose entries are near 1, so that fourth powers cannot overflow.
    Threads share groups of columns that depend on the matrix alone, so their number changes no result.
    """

    def __init__(
        self,
        values: Stored,
        *,
        offset: Array | None = None,
        unit: float = 1.0,
        n_rows: int | None = None,
        scaling: Scaling | None = None,
        origin: Origin | None = None,
        threads: int = 1,
        tuning: Tuning = DEFAULT_TUNING,
    ) -> None:
        self.values = values
        self.offset = offset
        self.unit = unit
        self.height: int = values.shape[0]
        self.width: int = values.shape[1]
        self.n_rows = n_rows or self.height
        """Rows of the data: more than `height` when `values` is their triangular factor."""
        self.scaling = scaling or Scaling(np.zeros(self.width), np.ones(self.width), centered=False)
        self.origin = origin
        self.threads = threads
        self.tuning = tuning
        self.counted: Indices | slice = slice(None)
        """The columns whose errors count: all of them, or the targets."""
        self._targets: Matrix | None = None
        self.is_sparse: bool = sparse.issparse(values)
        self.entries: int = values.size
        n_groups = min(self.entries // tuning.group_entries + 1, self.width)
        edges = np.linspace(0, self.width, n_groups + 1, dtype=int)
        spans = [slice(start, stop) for start, stop in pairwise(edges)]
        groups = [values[:, span] for span in spans] if len(spans) > 1 else [values]
        self._groups = [_Group(span, group, group.T) for span, group in zip(spans, groups, strict=True)]

    def __getstate__(self) -> dict[str, Any]:
        """Threads cannot be pickled, so a copy starts its own."""
        return {name: value for name, value in vars(self).items() if name != "_pool"}

    @cached_property
    def _pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self.threads)

    def with_targets(self, targets: Columns) -> "Matrix":
        """The same columns to choose from, judged by the errors of these alone."""
        if not len(targets):
            return self
        aimed = copy.copy(self)
        aimed.counted = np.array(targets)
        aimed._targets = Matrix(self.columns(targets), unit=self.unit, n_rows=self.n_rows, tuning=self.tuning)
        return aimed

    @property
    def has_targets(self) -> bool:
        return self._targets is not None

    @property
    def responses(self) -> "Matrix":
        """The columns whose errors count."""
        return self._targets or self

    def rebuilt(self, subset: Columns) -> Mask:
        """Which columns count, and are not measured by this subset."""
        is_rebuilt = np.zeros(self.width, bool)
        is_rebuilt[self.counted] = True
        is_rebuilt[list(subset)] = False
        return is_rebuilt

    @property
    def precision(self) -> float:
        """A length below this fraction of the matrix's is rounding error."""
        return EPSILON * min(max(self.n_rows, self.width, 16), 4096)

    @cached_property
    def squared_norms(self) -> Array:
        if not self.is_sparse:
            return column_squares(self.values)
        squares = self.values.power(2).sum(axis=0)
        return squares if self.offset is None else squares - self.height * self.offset**2

    @cached_property
    def squared_row_norms(self) -> Array:
        if not self.is_sparse:
            return column_squares(self.values.T)
        squares = self.values.power(2).sum(axis=1)
        if self.offset is None:
            return squares
        return squares - 2 * (self.values @ self.offset) + self.offset @ self.offset

    def by_row(self) -> "Matrix | None":
        """The same matrix with the data's own rows; None if only their factor was kept."""
        if self.height == self.n_rows:
            return self
        if not (self.origin and self.origin.batches):
            return None
        rows = self.scaling.applied(np.concatenate(self.origin.batches))
        matrix = Matrix(rows, scaling=self.scaling, tuning=self.tuning)
        return matrix if isinstance(self.counted, slice) else matrix.with_targets(self.counted)

    def times(self, right: Array) -> Array:
        """X @ right."""
        first, *others = self.map(lambda group: group.values @ right[group.span], self._groups)
        product = sum(others, first)
        return product if self.offset is None else product - self.offset @ right

    def transposed_times(self, left: Array) -> Array:
        """X' @ left."""
        products = self.map(lambda group: group.transposed @ left, self._groups)
        product = products[0] if len(products) == 1 else np.concatenate(products)
        return product if self.offset is None else product - np.multiply.outer(self.offset, left.sum(axis=0))

    def columns(self, indices: Columns) -> Array:
        """A dense copy of these columns."""
        if not self.is_sparse:
            return self.values[:, indices]
        chosen = np.zeros((self.height, len(indices)), order="F")
        for place, index in enumerate(indices):
            span = slice(self.values.indptr[index], self.values.indptr[index + 1])
            chosen[self.values.indices[span], place] = self.values.data[span]
        return chosen if self.offset is None else chosen - self.offset[indices]

    def dense(self) -> Array:
        return self.columns(np.arange(self.width)) if self.is_sparse else self.values

    def groups(self, indices: Indices, length: int) -> list[Indices]:
        """The indices in groups small enough to hold a vector of this length for each."""
        size = max(8, self.tuning.group_entries // length)
        return [indices[start : start + size] for start in range(0, len(indices), size)]

    def map(self, function: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
        """Apply the function to each item, on threads. It must not call `times` or `transposed_times`."""
        if self.threads == 1 or len(items) == 1:
            return [function(item) for item in items]
        return list(self._pool.map(function, items))


def column_squares(columns: Array) -> Array:
    return np.einsum("ij,ij->j", columns, columns)


def project_out(basis: Array, vectors: Array) -> Array:
    """The vectors' part orthogonal to an orthonormal basis. The second pass removes the first's error."""
    vectors = vectors - basis @ (basis.T @ vectors)
    return vectors - basis @ (basis.T @ vectors)
