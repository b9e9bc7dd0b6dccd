"""`ColumnSelector`."""

from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from binarsity_cli.api.inputs import Data, Names
from binarsity_cli.api.selection import select_columns
from binarsity_cli.base.arrays import Mask
from binarsity_cli.estimators.conventions import seed_of, threads_of


class ColumnSelector(SelectorMixin, BaseEstimator):
    """Keeps k columns that span X: `binarsity select-columns` as a feature selector. It never looks at y.

    Without `k`, it keeps half as many columns as X has columns or rows, whichever is fewer. The other
    parameters are the command's flags; they affect the choice alone, and `transform` leaves the cells as they
    are. After `fit`, `indices_`, `frobenius_ratio_` and `spectral_ratio_` describe the subset.
    """

    def __init__(
        self,
        k: int | None = None,
        *,
        method: Names = "dpp-swap",
        draws: int = 1,
        norm: Literal["frobenius", "spectral"] = "frobenius",
        center: bool = False,
        standardize: bool = False,
        impute: Literal["mean"] | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.k = k
        self.method = method
        self.draws = draws
        self.norm = norm
        self.center = center
        self.standardize = standardize
        self.impute = impute
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.impute is not None
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: Data, y: object = None) -> Self:
        matrix = validate_data(
            self,
            X,
            accept_sparse=("csr", "csc"),
            ensure_all_finite=self.impute is None,
            ensure_min_samples=2 if self.center or self.standardize else 1,
        )
        subset = select_columns(
            matrix,
            max(1, min(matrix.shape) // 2) if self.k is None else self.k,
            method=self.method,
            draws=self.draws,
            norm=self.norm,
            center=self.center,
            standardize=self.standardize,
            impute=self.impute,
            seed=seed_of(self.random_state),
            threads=threads_of(self.n_jobs),
        )
        self.indices_ = np.array(subset.indices)
        self.frobenius_ratio_, self.spectral_ratio_ = subset.frobenius_ratio, subset.spectral_ratio
        return self

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self, "indices_")
        return np.isin(np.arange(self.n_features_in_), self.indices_)
