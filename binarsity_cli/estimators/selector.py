"""`ColumnSelector`."""

from typing import Any, Literal, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from binarsity_cli.api.inputs import Data, Names
from binarsity_cli.api.selection import select_columns
from binarsity_cli.base.arrays import Array, Mask
from binarsity_cli.base.errors import InputError, listed
from binarsity_cli.base.refusals import whole_number
from binarsity_cli.estimators.conventions import seed_of, threads_of


class ColumnSelector(SelectorMixin, BaseEstimator):
    """Keeps k columns that span X: `binarsity select-columns` as a feature selector. It never looks at y.

    Without `k`, it keeps half as many columns as X has columns or rows, whichever is fewer. The other
    parameters are the command's flags; `transform` leaves the cells as they are, whatever they say.
    After `fit`, `indices_`, `frobenius_ratio_`, `spectral_ratio_` and `explained_` describe the subset,
    and `expected_errors_` has each column's root mean squared error after `inverse_transform`.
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
        chosen = select_columns(
            matrix,
            max(1, min(matrix.shape) // 2) if self.k is None else whole_number("k", self.k),
            method=self.method,
            draws=self.draws,
            norm=self.norm,
            center=self.center,
            standardize=self.standardize,
            impute=self.impute,
            seed=seed_of(self.random_state),
            threads=threads_of(self.n_jobs),
        )
        panel = chosen.panel.fitted
        self.indices_ = np.array(chosen.indices)
        self.frobenius_ratio_, self.spectral_ratio_ = chosen.frobenius_ratio, chosen.spectral_ratio
        self.explained_, self.expected_errors_ = chosen.explained, panel.errors
        self._ridge = panel.ridge
        return self

    def inverse_transform(self, X: Data) -> Array:
        """Every column, rebuilt from the chosen ones as `binarsity reconstruct` does. NaN is estimated too.

        A data frame that has the chosen columns' names is read by name, and anything else by position.
        """
        names = list(self.get_feature_names_out())
        labels = list(getattr(X, "columns", ()))
        if set(names).issubset(labels):
            X = X[names]
        elif hasattr(self, "feature_names_in_") and any(isinstance(label, str) for label in labels):
            absent = [name for name in names if name not in labels]
            raise InputError(f"no column {listed(absent)}.", "Pass the columns that transform gives.", "X")
        measured = check_array(X, accept_sparse=True, dtype=np.float64, ensure_all_finite=False)
        if measured.shape[1] != len(names):
            cause = f"it has {measured.shape[1]} columns, but {len(names)} were chosen."
            raise InputError(cause, "Pass the columns that transform gives.", "X")
        return self._ridge.rebuild(measured.toarray() if sparse.issparse(measured) else measured)

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self, "indices_")
        return np.isin(np.arange(self.n_features_in_), self.indices_)
