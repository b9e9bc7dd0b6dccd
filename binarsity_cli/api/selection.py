"""`select_columns`."""

import math
import os
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import sparse

from binarsity_cli.api.inputs import Data, Names, is_path, note, opened, texts, thread_count, warn
from binarsity_cli.base.errors import InputError
from binarsity_cli.base.lists import split_lists
from binarsity_cli.subset import selection
from binarsity_cli.subset.input.candidates import Preparation
from binarsity_cli.subset.input.source import open_source
from binarsity_cli.subset.options import Plan, SelectionOptions
from binarsity_cli.tables.options import ReadOptions


@dataclass(frozen=True)
class Subset:
    columns: list[str]
    """In the order of the data."""
    indices: list[int]
    """Zero-based, among all the columns of the data."""
    frobenius_ratio: float | None
    spectral_ratio: float | None
    """The error over that of the best rank-k approximation; None where that is zero."""
    explained: float = math.nan
    """The share of the variance, about the columns' means."""


def select_columns(
    data: Data,
    k: int,
    *,
    method: Names = "dpp-swap",
    draws: int = 1,
    norm: Literal["frobenius", "spectral"] = "frobenius",
    center: bool = False,
    standardize: bool = False,
    exclude: Names = (),
    include: Names = (),
    forbid: Names = (),
    impute: Literal["mean"] | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Subset:
    """Choose k columns that span the data, as `binarsity select-columns` does with the flags of these names.

    `data` is a data frame, an array, a sparse matrix or a path.
    """
    preparation = Preparation(texts(exclude), center, standardize, impute)
    plan = Plan(include=texts(include), forbid=texts(forbid))
    return subset_of(selected(data, k, method, draws, norm, seed, preparation, plan, threads))


def selected(
    data: Data,
    k: int,
    method: Names,
    draws: int,
    norm: str,
    seed: int,
    preparation: Preparation,
    plan: Plan | None,
    threads: int | None,
) -> selection.Selection:
    for name, number in (("k", k), ("draws", draws), ("seed", seed)):
        if not isinstance(number, int | np.integer) or number < 0:
            raise InputError(
                f"{number!r} is out of range.", "Pass a whole number that is not negative.", name
            )
    if preparation.impute not in (None, "mean"):
        raise InputError(f"{preparation.impute!r} is unknown.", 'Pass "mean" or None.', "impute")
    options = SelectionOptions(int(k), tuple(split_lists(texts(method))), int(draws), norm, seed=int(seed))
    with _source(data) as source:
        return selection.select_columns(
            source, options, preparation, plan, threads=thread_count(threads), notify=note, warn=warn
        )


def subset_of(result: selection.Selection) -> Subset:
    best = result.comparison.best
    spectral = None if best.spectral is None else best.spectral.ratio
    return Subset(result.columns, result.indices, best.frobenius.ratio, spectral, result.explained)


def _source(data: Data) -> AbstractContextManager[Any]:
    if is_path(data):
        return open_source(os.fspath(data), ReadOptions(), None, note, warn)
    return nullcontext(data) if isinstance(data, np.ndarray) or sparse.issparse(data) else opened(data)
