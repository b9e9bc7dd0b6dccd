"""Matrices without column names: .npy, .npz, .mtx and .mat files, and arrays in memory."""

import bz2
import gzip
import math
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from binarsity_cli.base.errors import InputError, listed, quoted
from binarsity_cli.base.lists import split_lists
from binarsity_cli.base.notices import Notify
from binarsity_cli.tables.checksum import file_checksum
from binarsity_cli.tables.limits import MAX_MATRIX_CELLS, MAX_MATRIX_COLUMNS, MAX_MATRIX_ROWS

_SUFFIX = re.compile(r"\.(npy|npz|mat|mtx)$|\.(mtx)\.(?:gz|bz2)$", re.IGNORECASE)
_SPARSE_KEYS = {"format", "shape", "data"}
_DAMAGE = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
)


@dataclass(frozen=True)
class NamedMatrix:
    values: Any
    """A real two-dimensional numpy array or scipy sparse matrix, in the type it was stored in."""
    name: str
    """For messages."""
    labels: Mapping[str, Callable[[], np.ndarray]] = field(default_factory=dict)
    """The file's other arrays that have a value for each row, each loaded on request."""

    @property
    def n_rows(self) -> int:
        return self.values.shape[0]

    @cached_property
    def names(self) -> list[str]:
        return [f"x{index}" for index in range(self.values.shape[1])]

    def checksum(self) -> str:
        return file_checksum(Path(self.name))

    def resolve_all(self, lists: Sequence[str] | None, flag: str) -> list[str]:
        """The columns named by the values of a repeatable A,B flag. Some flags may name labels too."""
        labels = list(self.labels) if flag in ("--keep", "--group", "--time") else []
        typed = split_lists(lists)
        known = {name.lower(): name for name in (*labels, *self.names)} if typed else {}
        unknown = [name for name in typed if name.lower() not in known]
        if unknown:
            remedy = f"Its columns are x0 to {self.names[-1]}."
            if labels:
                remedy += f" It also has {listed(labels)}, with a value for each row."
            raise InputError(f"{self.name} has no column {listed(unknown)}.", remedy, flag)
        return list(dict.fromkeys(name if name in labels else known[name.lower()] for name in typed))


def is_matrix_file(source: str) -> bool:
    return _SUFFIX.search(source) is not None


def named_matrix(data: object, name: str) -> NamedMatrix:
    """Refuses what is not a matrix of real numbers."""
    if isinstance(data, np.ma.MaskedArray):
        data = np.where(data.mask, np.nan, data.data)
    values: Any = data if sparse.issparse(data) else np.asarray(data)
    if values.dtype.kind not in "biuf":
        raise InputError(f"the cells have type {values.dtype}.", "Pass a matrix of real numbers.", name)
    if values.ndim != 2 or 0 in values.shape:
        remedy = "Pass a two-dimensional matrix with at least one row and one column."
        raise InputError(f"the array has shape {values.shape}.", remedy, name)
    return NamedMatrix(values, name)


def read_matrix(source: str, variable: str | None, notify: Notify) -> NamedMatrix:
    """The matrix in a file. Of several, the one named `variable`, else X. Nothing is unpickled."""
    match = _SUFFIX.search(source)
    assert match is not None
    kind = (match[1] or match[2]).lower()
    try:
        Path(source).open("rb").close()
    except OSError as error:
        raise InputError(f"{error.strerror}.", "Check the path.", source) from error
    with _explained(source, kind):
        content = _READERS[kind](source, variable, notify)
        if sparse.issparse(content) and hasattr(content, "check_format"):
            content.check_format(full_check=True)  # Compiled code trusts the indices.
        matrix = named_matrix(content, source)
        names = _label_names(source, kind, matrix.n_rows) if min(matrix.values.shape) > 1 else []
    loaders = {name: partial(_read_labels, source, kind, name) for name in names if name not in matrix.names}
    return replace(matrix, labels=loaders)


@contextmanager
def _explained(source: str, kind: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except InputError:
        raise
    except MemoryError as error:
        raise InputError("the matrix does not fit in memory.", "Save it as Parquet.", source) from error
    except _DAMAGE as error:
        cause = "it holds pickled objects, which are never loaded" if _is_pickle(error) else str(error)
        remedy = "Save a matrix of numbers in it again."
        raise InputError(f"not a readable .{kind} file ({cause.rstrip('.')}).", remedy, source) from error


def _label_names(source: str, kind: str, n_rows: int) -> list[str]:
    shapes = {}
    if kind == "mat":
        from scipy.io import whosmat

        shapes = {name: shape for name, shape, content in whosmat(source) if content != "struct"}
    elif kind != "mtx" and zipfile.is_zipfile(source):
        with np.load(source) as archive:
            if not _SPARSE_KEYS.issubset(archive):
                shapes = {name: _stored_shape(archive.zip, name) for name in archive}
    return [name for name, shape in shapes.items() if shape in ((n_rows,), (n_rows, 1), (1, n_rows))]


def _read_labels(source: str, kind: str, name: str) -> np.ndarray:
    """Numbers, or text from an array of characters or a cell array."""
    with _explained(source, kind):
        if kind == "mat":
            from scipy.io import loadmat

            stored = loadmat(source, variable_names=[name])[name]
        else:
            with np.load(source, allow_pickle=False) as archive:
                stored = archive[name]
        labels = np.ravel(stored.toarray() if sparse.issparse(stored) else stored)
        if labels.dtype.kind == "O" and all(np.size(cell) <= 1 for cell in labels):
            labels = np.array([cell.item() if cell.size else "" for cell in labels])
        if labels.dtype.kind not in "biufSU":
            raise InputError(
                f"{quoted(name)} is neither numbers nor text.", "Leave it out of --keep.", source
            )
        # MATLAB pads the rows of an array of characters.
        return np.char.rstrip(labels.astype(str)) if labels.dtype.kind in "SU" else labels


def _is_pickle(error: Exception) -> bool:
    return "Object arrays" in str(error) or "Python objects" in str(error)


def _read_numpy(source: str, variable: str | None, notify: Notify) -> object:
    if not zipfile.is_zipfile(source):
        _refuse_variable(source, variable)
        mapped = np.lib.format.open_memmap(source, mode="r")
        _refuse_too_large(source, mapped.shape, n_loaded=0)
        return mapped
    with np.load(source, allow_pickle=False) as archive:
        if _SPARSE_KEYS.issubset(archive):
            _refuse_variable(source, variable)
            _refuse_too_large(
                source, archive["shape"].tolist(), math.prod(_stored_shape(archive.zip, "data"))
            )
            return sparse.load_npz(source)
        shapes = {name: _stored_shape(archive.zip, name) for name in archive}
        name = _choose(source, shapes, variable, notify)
        _refuse_too_large(source, shapes[name], math.prod(shapes[name]))
        return archive[name]


def _refuse_too_large(source: str, shape: Sequence[int], n_loaded: int) -> None:
    """From a file's header, before anything is loaded."""
    limits = {"stored cells": MAX_MATRIX_CELLS, "rows": MAX_MATRIX_ROWS, "columns": MAX_MATRIX_COLUMNS}
    for size, (what, limit) in zip((n_loaded, *shape), limits.items(), strict=False):
        if size > limit:
            remedy = "Keep fewer, or save a tall matrix as Parquet."
            raise InputError(f"{size:,} {what} are past the limit of {limit:,}.", remedy, source)


def _stored_shape(archive: zipfile.ZipFile, name: str) -> tuple[int, ...]:
    with archive.open(f"{name}.npy") as member:
        is_first_version = np.lib.format.read_magic(member) == (1, 0)
        read = (
            np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        )
        return read(member)[0]


def _read_market(source: str, variable: str | None, _notify: Notify) -> object:
    from scipy.io import mminfo, mmread

    _refuse_variable(source, variable)
    *shape, n_entries, layout, field, symmetry = mminfo(source)
    _refuse_too_large(source, shape, n_entries)
    _check_market_entries(source, layout, field)
    values = mmread(source)
    # scipy mirrors every entry, so a file that lists both triangles would be doubled off its diagonal.
    if layout == "coordinate" and symmetry != "general" and values.tocsr().nnz < values.nnz:
        cause = f"the header says {symmetry}, but a cell or its mirror image is listed twice."
        raise InputError(cause, "List one triangle only, or write general in the header.", source)
    return values


def _check_market_entries(source: str, layout: str, field: str) -> None:
    """scipy reads the start of a number or line and drops the rest: 1,5 and 1D+2 and 1 5 would all be 1."""
    real = (rb"-?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?|(?i:nan|inf|infinity))", "-1.5e2")
    cells = [(rb"\d+", "3"), (rb"\d+", "4")] if layout == "coordinate" else []
    if "integer" in field:
        cells.append((rb"-?\d+", "-15"))
    elif field != "pattern":
        cells += [real] * (2 if field == "complex" else 1)
    entry = re.compile(rb"\s*(?:%s\s*)?" % rb"\s+".join(pattern for pattern, _ in cells))
    example = " ".join(text for _, text in cells)
    opener: Any = {".gz": gzip.open, ".bz2": bz2.open}.get(Path(source).suffix, open)
    with opener(source, "rb") as file:
        lines = enumerate(file, 1)
        for _, line in lines:
            if line.lstrip()[:1] not in (b"%", b""):
                break  # at the line of sizes
        for number, line in lines:
            if not entry.fullmatch(line):
                raise InputError(
                    f"{quoted(line.decode(errors='replace').strip())} is not an entry of this matrix.",
                    f"The header says {layout} {field}: write lines like {example}.",
                    f"{source}, line {number}",
                )


def _read_matlab(source: str, variable: str | None, notify: Notify) -> object:
    from scipy.io import matlab

    try:
        variables = matlab.whosmat(source)
        shapes = {name: shape for name, shape, kind in variables if kind not in ("char", "cell", "struct")}
        name = _choose(source, shapes, variable, notify)
        is_dense = (name, shapes[name], "sparse") not in variables
        _refuse_too_large(source, shapes[name], is_dense * math.prod(shapes[name]))
        return matlab.loadmat(source, variable_names=[name])[name]
    except NotImplementedError as error:
        raise InputError("MATLAB 7.3 files are not read.", "Save it with the option -v7.", source) from error
    except matlab.MatReadError as error:
        raise ValueError(str(error)) from error


def _choose(source: str, shapes: Mapping[str, tuple[int, ...]], variable: str | None, notify: Notify) -> str:
    if not shapes:
        raise InputError("the file holds no array of numbers.", "Save a matrix in it.", source)
    holds = f"It holds {listed(list(shapes))}."
    if variable is not None:
        if variable not in shapes:
            raise InputError(f"no array is named {quoted(variable)}.", holds, source)
        return variable
    if len(shapes) == 1:
        return next(iter(shapes))
    matrices = ["X"] if "X" in shapes else [name for name, shape in shapes.items() if _is_matrix(shape)]
    if len(matrices) != 1:
        raise InputError("cannot tell which matrix to read.", f"{holds} Name one with --variable.", source)
    notify(f"reading {quoted(matrices[0])} of {listed(list(shapes))}; --variable picks another.")
    return matrices[0]


def _is_matrix(shape: tuple[int, ...]) -> bool:
    return len(shape) == 2 and min(shape) > 1


def _refuse_variable(source: str, variable: str | None) -> None:
    if variable is not None:
        raise InputError("this file holds one unnamed matrix.", "Drop --variable.", source)


_READERS = {"npy": _read_numpy, "npz": _read_numpy, "mtx": _read_market, "mat": _read_matlab}
