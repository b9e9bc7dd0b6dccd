"""`BinarsityRegressor`."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from binarsity_cli.api.inputs import Column, Data
from binarsity_cli.base.arrays import Vector
from binarsity_cli.base.errors import InputError
from binarsity_cli.estimators.steps import StepEstimator, kind_of
from binarsity_cli.model.families import FAMILIES, FOR_NUMBERS, family_named
from binarsity_cli.model.fitted.model import StepModel


@dataclass(kw_only=True, eq=False, repr=False)
class BinarsityRegressor(RegressorMixin, StepEstimator):
    """A model of a number: `binarsity fit` as a regressor.

    The parameters are the arguments of the function `fit`, but for these:

    Args:
        cv: A number of folds, a splitter, or a list of (training rows, held-out rows).
        exposure: The name of a column of X, so that it follows the rows through pipelines and searches.
        options: Further arguments of `fit`, such as {"date_order": "dmy"}.
        random_state: The seed.
        n_jobs: The number of threads: one by default, and all for -1.

    Attributes:
        model_: The fitted `Model`.
    """

    _kind = "regressor"

    family: str = FOR_NUMBERS
    power: float | None = None
    exposure: str | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = (
            self.family in FAMILIES and not family_named(self.family).allows(-np.ones(1)).all()
        )
        return tags

    def fit(self, X: Data, y: Column, sample_weight: Column = None, groups: Column = None) -> Self:
        """Rows with the same value in `groups` stay in one fold."""
        families = [name for name in FAMILIES if kind_of(name) == self._kind]
        if self.family not in families:
            raise InputError(f"{self.family!r} is not one of {', '.join(families)}.", place="family")
        if not isinstance(self.exposure, str | None):
            raise InputError("it must name a column of X, so that it follows the rows.", place="exposure")
        target = pandas.Series(self._target(X, y).astype(np.float64), name=getattr(y, "name", None))
        self._fit(X, target, sample_weight, groups, power=self.power if self._has_power else None)
        return self

    @property
    def _has_power(self) -> bool:
        return "--power" in family_named(self.family).takes

    def predict(self, X: Data) -> Vector:
        """Each row's mean."""
        scores = self._scores(X)
        return self.model_.scorer().mean(scores)

    def _adopt(self, model: StepModel) -> None:
        self.family = model.family.name
        self.power = model.family.power if self._has_power else None
        self.exposure = model.exposure.name if model.exposure else None
