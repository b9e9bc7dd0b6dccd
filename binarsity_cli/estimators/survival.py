"""`BinarsitySurvival`."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_consistent_length

from binarsity_cli.api.inputs import Column, Data
from binarsity_cli.api.model import Model
from binarsity_cli.base.arrays import Matrix, Vector
from binarsity_cli.base.errors import InputError
from binarsity_cli.estimators.steps import StepEstimator
from binarsity_cli.model.families import FOR_TIMES
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.tables.columns import ColumnSpec


@dataclass(kw_only=True, eq=False, repr=False)
class BinarsitySurvival(StepEstimator):
    """A Cox model of the time to an event: `binarsity fit --event` as an estimator.

    y has two columns, the time and whether it ended in the event: a data frame, a 2-D array, or a structured
    array such as scikit-survival's. Its `score` is the concordance, so searches need no scorer.

    The parameters are the arguments of the function `fit`, but for these:

    Args:
        cv: A number of folds, a splitter, or a list of (training rows, held-out rows).
        strata: The name of a column of X, each value of which has a baseline hazard of its own.
        positive: The label of the event, where true, 1 or the labels themselves do not make it certain.
        options: Further arguments of `fit`, such as {"date_order": "dmy"}.
        random_state: The seed.
        n_jobs: The number of threads: one by default, and all for -1.

    Attributes:
        model_: The fitted `Model`.
    """

    _kind = "survival"

    strata: str | None = None
    positive: object = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def fit(self, X: Data, y: Any, sample_weight: Column = None, groups: Column = None) -> Self:
        """Rows with the same value in `groups` stay in one fold."""
        if not isinstance(self.strata, str | None):
            raise InputError("it must name a column of X, so that it follows the rows.", place="strata")
        time, event = self._time_and_event(X, y)
        self._fit(X, time, sample_weight, groups, family=FOR_TIMES, event=event)
        return self

    def predict(self, X: Data) -> Vector:
        """Each row's hazard ratio: the higher, the sooner the event."""
        scores = self._scores(X)
        return self.model_.scorer().mean(scores)

    def predict_survival(self, X: Data, times: ArrayLike) -> Matrix:
        """Each row's chance of lasting beyond each of these times, shape (rows, times)."""
        columns = self._columns(X, fitting=False)
        with self._speaking():
            return self.model_.survival(columns, list(np.ravel(times)), **self._reading())

    def score(self, X: Data, y: Any, sample_weight: Column = None) -> float:
        """Harrell's concordance: the share of comparable pairs that the model puts in the right order."""
        columns = self._columns(X, fitting=False)
        time, event = self._time_and_event(X, y)
        # The weights are those given here, whether or not the fit had any.
        weight = None if sample_weight is None else ColumnSpec("sample_weight", "number")
        model = Model(replace(self.model_.fitted, weight=weight))
        with self._speaking():
            report = model.evaluate(columns, time, event=event, weight=sample_weight, **self._reading())
        return report["measures"]["concordance"]

    def _time_and_event(self, X: Data, y: Any) -> tuple[pandas.Series, pandas.Series]:
        """The time comes first, unless only the second column can be one."""
        self._require_target(y)
        table = pandas.DataFrame(y).infer_objects()
        if table.shape[1] != 2:
            remedy = "Pass the time, and whether it ended in the event."
            raise InputError(f"it has {table.shape[1]} columns, and needs two.", remedy, "y")
        check_consistent_length(X, table)
        time, event = table.iloc[:, 0], table.iloc[:, 1]
        if _is_indicator(time) and not _is_indicator(event):
            time, event = event, time
        return _named(time, "time"), _named(event, "event")

    def _adopt(self, model: StepModel) -> None:
        self.strata = model.target.strata.name if model.target.strata else None


def _is_indicator(column: pandas.Series) -> bool:
    """Whether it holds labels, truths, or a few small codes such as 0, 1 and 2."""
    if column.dtype.kind == "m":
        return False
    return column.dtype.kind not in "iuf" or bool(column.dropna().isin([0, 1, 2]).all())


def _named(column: pandas.Series, default: str) -> pandas.Series:
    return column if isinstance(column.name, str) else column.rename(default)
