"""`Binarizer`."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from binarsity_cli.api.inputs import Data, Names, note, opened, texts, warn
from binarsity_cli.base.errors import InputError
from binarsity_cli.base.refusals import require_switch
from binarsity_cli.estimators.conventions import TableEstimator, seed_of
from binarsity_cli.model.binning.binarizing import Binarizing, bins_bytes, learn_bins, load_bins_and_input
from binarsity_cli.model.training.settings import DEFAULT_BINS, check_bins
from binarsity_cli.output.files import atomic_file
from binarsity_cli.tables.options import ReadOptions


class Binarizer(TransformerMixin, TableEstimator):
    """Cuts each column into bins: `binarsity binarize` as a transformer.

    `format` is "onehot" for a 0/1 column for each bin, which is sparse if `sparse_output`, or "codes" for bin
    numbers.
    """

    def __init__(
        self,
        *,
        bins: int = DEFAULT_BINS,
        format: Literal["onehot", "codes"] = "onehot",
        sparse_output: bool = True,
        categorical: Names = (),
        random_state: Any = 0,
    ) -> None:
        self.bins = bins
        self.format = format
        self.sparse_output = sparse_output
        self.categorical = categorical
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64"] if self.format == "onehot" else []
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_binned")

    def fit(self, X: Data, y: object = None) -> Self:
        if self.format not in ("onehot", "codes"):
            raise InputError(f"{self.format!r} is unknown.", 'Pass "onehot" or "codes".', "format")
        check_bins("bins", self.bins)
        require_switch("`sparse_output`", self.sparse_output)
        with opened(
            self._columns(X, fitting=True), ReadOptions(categorical=texts(self.categorical))
        ) as table:
            self._widest = 0 if hasattr(self, "feature_names_in_") else len(table.names)
            self._binned = learn_bins(table, table.names, self.bins, seed_of(self.random_state), note)
        return self

    def transform(self, X: Data) -> Any:
        with opened(self._columns(X, fitting=False)) as table:
            binarizing = Binarizing(self._binned, self.format == "onehot")
            batches = table.batches(binarizing.specs)
            codes = np.vstack([np.column_stack(binarizing.codes(batch)) for batch in batches])
        if message := binarizing.warning():
            warn(message)
        if not binarizing.one_hot:
            return codes
        sizes = np.array([column.bins.size for column in self._binned], np.int32)
        has_bin = (codes >= 0) & (codes < sizes)
        positions = (codes + np.cumsum(sizes) - sizes)[has_bin]
        starts = np.append(0, np.cumsum(has_bin.sum(axis=1)))
        indicators = sparse.csr_matrix(
            (np.ones(len(positions)), positions, starts), (len(codes), sizes.sum())
        )
        return indicators if self.sparse_output else indicators.toarray()

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names that the command writes."""
        check_is_fitted(self)
        columns = self._binned
        if input_features is not None and hasattr(self, "n_features_in_"):
            fitted, given = (
                OneToOneFeatureMixin.get_feature_names_out(self, names) for names in (None, input_features)
            )
            renamed = dict(zip(fitted, given, strict=True))
            columns = [
                replace(column, spec=replace(column.spec, name=renamed[column.name])) for column in columns
            ]
        return np.array(Binarizing(columns, self.format == "onehot").names, object)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the bins file, which `binarize --use-bins` reads."""
        check_is_fitted(self)
        with atomic_file(Path(path), holds="json") as file:
            file.write(bins_bytes(self._binned, self._widest, getattr(self, "feature_names_in_", ())))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """A fitted transformer from a bins file. It finds a data frame's columns by name."""
        binarizer = cls()
        binarizer._binned, binarizer._widest, names = load_bins_and_input(Path(path))
        names = names or tuple(column.name for column in binarizer._binned)
        is_of_array = all(re.fullmatch(r"x\d+", name) for name in names)
        if not is_of_array:
            binarizer.feature_names_in_ = np.array(names, object)
            binarizer.n_features_in_ = len(names)
            binarizer._finds_by_name = True
        return binarizer
