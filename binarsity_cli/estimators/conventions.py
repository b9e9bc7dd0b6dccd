"""scikit-learn's conventions for data, seeds and jobs, in this package's terms."""

from numbers import Integral
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from binarsity_cli.api.inputs import MOST_THREADS, Data, columns_of
from binarsity_cli.api.records import records_in
from binarsity_cli.base.errors import InputError
from binarsity_cli.parallel.threads import default_threads


class TableEstimator(BaseEstimator):
    """Takes a data frame as it is, with its text, dates and missing values."""

    _finds_by_name = False
    _widest = 0
    """These two are for one that was loaded. The second is the most columns of an array, if it is known."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _columns(self, X: Data, *, fitting: bool, least_rows: int = 1) -> Data:
        """X by the names that its columns had in `fit`. Records have no order, and are read by name."""
        if not fitting:
            check_is_fitted(self)
            if records_in(X) is not None:
                return X
        if not hasattr(X, "columns"):
            # In a list, numpy would turn the numbers beside a string into text.
            X = X if hasattr(X, "dtype") or hasattr(X, "__array__") else _objects(X)
            X = check_array(
                X, dtype=None, ensure_all_finite=False, ensure_min_samples=least_rows, estimator=self
            )
        columns = columns_of(X)
        is_named = any(
            isinstance(name, str) for name in getattr(X, "column_names", getattr(X, "columns", ()))
        )
        if fitting:
            self._finds_by_name = False
        elif self._finds_by_name and is_named:
            return columns
        elif not hasattr(self, "n_features_in_"):  # Its file names the columns but does not order them.
            if not is_named and 0 < self._widest < len(columns):
                cause = (
                    f"X has {len(columns)} features, but the model was fitted on x0 to x{self._widest - 1}."
                )
                raise InputError(cause, "Pass the columns that it was fitted on, in their order.")
            if not is_named and self._widest:
                return {f"x{index}": column for index, column in enumerate(columns.values())}
            return columns
        validate_data(self, X, reset=fitting, skip_check_array=True)
        names = getattr(self, "feature_names_in_", [f"x{index}" for index in range(len(columns))])
        return dict(zip(names, columns.values(), strict=True))


def _objects(rows: Any) -> Any:
    return check_array(rows, dtype=object, ensure_all_finite=False)


def seed_of(random_state: Any) -> int:
    """A whole number is the command's --seed."""
    generator = check_random_state(random_state)
    return int(random_state) if isinstance(random_state, Integral) else int(generator.randint(2**31 - 1))


def threads_of(n_jobs: int | None) -> int:
    if n_jobs is None:
        return 1
    if not hasattr(n_jobs, "__index__") or n_jobs == 0 or n_jobs > MOST_THREADS:
        remedy = f"Pass a number of threads from 1 to {MOST_THREADS:,}, or -1 for all."
        raise InputError(f"{n_jobs!r} is out of range.", remedy, "`n_jobs`")
    return max(1, default_threads() + 1 + n_jobs) if n_jobs < 0 else n_jobs
