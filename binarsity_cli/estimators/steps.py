"""What the estimators of a model share: the parameters of `fit`, and the model's file."""

import inspect
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas
from sklearn.model_selection import check_cv
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from binarsity_cli.api.conventions import FilePath, speaking_python
from binarsity_cli.api.fit import fit
from binarsity_cli.api.inputs import Column, Data, Names
from binarsity_cli.api.listener import Listener
from binarsity_cli.api.model import Model, load
from binarsity_cli.api.predict import linear_scores
from binarsity_cli.api.reading import READING_DEFAULTS
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.lists import texts
from binarsity_cli.base.spelling import ARGUMENTS
from binarsity_cli.estimators.conventions import TableEstimator, seed_of, threads_of
from binarsity_cli.model.families import family_named
from binarsity_cli.model.fitted.model import EstimatorRecord, StepModel
from binarsity_cli.model.training.settings import DEFAULT_BINS, PenaltyName

Kind = Literal["regressor", "classifier", "survival"]

_SAVED: tuple[str, ...] = (
    "max_steps",
    "max_bins",
    "min_share",
    "min_events",
    "monotone",
    "unpenalized",
    "depth",
    "interact",
)
_SAVED += ("shape", "linear")
_OF_FIT = frozenset(inspect.signature(fit).parameters)
_RENAMED = {
    "folds": "cv",
    "seed": "random_state",
    "threads": "n_jobs",
    "weight": "sample_weight",
    "group": "groups",
    "data": "X",
    "target": "y",
    "event": "y",
}
"""scikit-learn's names for arguments of `fit`."""


def kind_of(family_name: str) -> Kind:
    family = family_named(family_name)
    if family.has_time:
        return "survival"
    return "classifier" if family.has_labels or family.has_classes else "regressor"


@dataclass(kw_only=True, eq=False, repr=False)
class StepEstimator(TableEstimator):
    """A parameter that has the name of an argument of the function `fit` is passed on as that argument."""

    _kind: ClassVar[Kind]

    strength: str | float = "cv"
    cv: Any = None
    time: str | None = None
    shape: str | None = None
    linear: Names = ()
    bins: int = DEFAULT_BINS
    penalty: PenaltyName = "centered"
    order: Mapping[str, Iterable[Any]] | None = None
    increasing: Names = ()
    decreasing: Names = ()
    special: Mapping[str, Iterable[Any]] | None = None
    cuts: Mapping[str, Iterable[Any]] | None = None
    max_steps: int | str | None = None
    max_bins: int | None = None
    min_share: float | None = None
    min_events: int | None = None
    monotone: str | None = None
    unpenalized: Names = ()
    depth: int | None = None
    interact: Names | Iterable[Names] = ()
    categorical: Names = ()
    options: Mapping[str, Any] | None = None
    random_state: Any = 0
    n_jobs: int | None = None

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def save(self, path: FilePath) -> None:
        """Write the model file, which the command reads."""
        check_is_fitted(self)
        self.model_.save(path)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """A fitted estimator from a model file. It finds a data frame's columns by name."""
        model = load(path)
        fitted, record = model.fitted, model.fitted.fit
        if kind_of(fitted.family.name) != cls._kind:
            raise InputError(f"{cls.__name__} cannot hold a {fitted.family.name} model.", place=str(path))
        estimator = cls().set_params(
            strength=record.rule if fitted.validation else record.strength,
            time=fitted.validation and fitted.validation.time,
            bins=record.bins,
            penalty=record.penalty,
            random_state=record.seed,
            **{name: getattr(record, name) for name in _SAVED},
        )
        estimator.order = {spec.name: list(spec.order) for spec in fitted.features if spec.order} or None
        estimator._adopt(fitted)
        estimator._recall_columns(fitted)
        estimator.model_ = model
        return estimator

    def _adopt(self, model: StepModel) -> None:
        """Take from a loaded model what is particular to this kind of estimator."""
        raise NotImplementedError

    def _recall_columns(self, model: StepModel) -> None:
        """What X was like. The file of a command or a function tells only which columns it had."""
        if model.estimator is None:
            names = [spec.name for spec in model.specs] + [item.column for item in model.dropped]
            positions = [int(name[1:]) for name in names if name[:1] == "x" and name[1:].isdecimal()]
            self._widest = max(positions, default=-1) + 1
            return
        self.n_features_in_ = model.estimator.width
        if model.estimator.names:
            self.feature_names_in_ = np.array(model.estimator.names, object)
            self._finds_by_name = True

    def _record(self) -> EstimatorRecord:
        return EstimatorRecord(self.n_features_in_, tuple(getattr(self, "feature_names_in_", ())))

    def _speaking(self) -> AbstractContextManager[None]:
        """Messages name each option as a parameter, or else as a key of `options`."""
        parameters = {field for field in _OF_FIT if hasattr(self, field)}
        names = {"--" + name.replace("_", "-"): name for name in _OF_FIT - parameters}
        spelt = {flag: _RENAMED.get(name, f'options["{name}"]') for flag, name in names.items()}
        return speaking_python(Listener(arguments={**spelt, **ARGUMENTS}))

    def _require_target(self, y: Column) -> None:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")

    def _target(self, X: Data, y: Column) -> np.ndarray:
        self._require_target(y)
        target = column_or_1d(y, warn=True)
        assert_all_finite(target, input_name="y")
        check_consistent_length(X, target)
        return target

    def _fit(
        self, X: Data, target: pandas.Series, sample_weight: Column, groups: Column, **particular: Any
    ) -> None:
        """`particular` holds the arguments of `fit` that this kind of estimator decides."""
        columns = self._columns(X, fitting=True, least_rows=2)
        arguments = {name: value for name, value in self.get_params(deep=False).items() if name in _OF_FIT}
        arguments |= {"seed": seed_of(self.random_state), "threads": threads_of(self.n_jobs), **particular}
        for name in self.options or ():
            if name in arguments or name in _RENAMED or name not in _OF_FIT - {"config"}:
                remedy = "Give it only those arguments of the function fit that the estimator lacks."
                raise InputError(f"{quoted(str(name))} does not belong here.", remedy, "options")
        arguments |= self.options or {}
        if not isinstance(self.time, str | None):
            raise InputError("it must name a column of X, so that it follows the rows.", place="time")
        if self.strength not in ("cv", "cv-1se") and self.time is not None:
            # So that a grid may mix strengths, on the same features.
            arguments |= {"time": None, "exclude": [*texts(arguments.get("exclude")), self.time]}
        if self.strength in ("cv", "cv-1se") and arguments.get("bins_from") is None:
            if self.cv is None or hasattr(self.cv, "__index__"):
                arguments |= {"folds": self.cv and int(self.cv), "group": groups}
            else:
                arguments["folds"] = self._splits(X, target, groups)
        if sample_weight is not None:
            arguments["weight"] = np.asarray(sample_weight, np.float64)
            if not arguments["weight"].any():
                raise InputError("every weight is zero.", place="sample_weight")
        with self._speaking():
            fitted = fit(columns, target, **arguments).fitted
        self.model_ = Model(replace(fitted, estimator=self._record()))

    def _splits(self, X: Data, target: pandas.Series, groups: Column) -> list[Any]:
        try:
            return list(check_cv(self.cv).split(X, np.asarray(target), groups))
        except ValueError as error:
            needs_groups = groups is None and "groups" in str(error)
            remedy = "Pass `groups` to fit." if needs_groups else ""
            raise InputError(f"the splitter failed: {error}", remedy, "`cv`") from error

    def _reading(self) -> Any:
        return {name: value for name, value in (self.options or {}).items() if name in READING_DEFAULTS}

    def _scores(self, X: Data) -> np.ndarray:
        """scikit-learn's tools call this on altered rows, as in a partial dependence, which is no drift."""
        columns = self._columns(X, fitting=False)
        with self._speaking():
            return linear_scores(self.model_.scorer(), columns, self._reading(), of_drift=False)
