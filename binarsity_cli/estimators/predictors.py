"""`BinarsityRegressor` and `BinarsityClassifier`."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas
from msgspec import structs
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from binarsity_cli.api.fitting import fit_with, settings_from
from binarsity_cli.api.inputs import Column, Data, Names, texts
from binarsity_cli.api.model import Model, load
from binarsity_cli.base.arrays import Matrix, Vector
from binarsity_cli.base.errors import InputError
from binarsity_cli.estimators.conventions import TableEstimator, seed_of, threads_of
from binarsity_cli.model.families import FAMILIES, FOR_CLASSES, FOR_LABELS, FOR_NUMBERS, family_named
from binarsity_cli.model.fitted.model import EstimatorRecord, StepModel
from binarsity_cli.model.outcomes import Target
from binarsity_cli.model.scoring.scorer import Scorer
from binarsity_cli.model.training.settings import DEFAULT_BINS, PenaltyName
from binarsity_cli.tables.cells.levels import BOOLEANS, canonical
from binarsity_cli.tables.cells.traits import NOT_AVAILABLE
from binarsity_cli.tables.columns import ColumnSpec
from binarsity_cli.tables.options import ReadOptions

_SAVED = ("max_steps", "max_bins", "min_share", "min_events", "monotone", "unpenalized", "depth", "interact")


@dataclass(kw_only=True, eq=False, repr=False)
class _StepEstimator(TableEstimator):
    """A parameter that has the name of a setting of `fit` is passed on as that setting."""

    strength: str | float = "cv"
    cv: Any = None
    bins: int = DEFAULT_BINS
    penalty: PenaltyName = "centered"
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
    interact: Names = ()
    categorical: Names = ()
    random_state: Any = 0
    n_jobs: int | None = None

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, which the command reads."""
        check_is_fitted(self)
        self.model_.save(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """A fitted estimator from a model file. It finds a data frame's columns by name."""
        model = load(path)
        document, estimator = model.to_dict(), cls()
        if _kind(document["family"]) != ("classifier" if is_classifier(estimator) else "regressor"):
            raise InputError(f"{cls.__name__} cannot hold a {document['family']} model.", place=str(path))
        fit = document["fit"]
        strength = fit["rule"] if "validation" in document else fit["lambda"]
        estimator.set_params(
            strength=strength, bins=fit["bins"], penalty=fit["penalty"], random_state=fit["seed"]
        )
        estimator.set_params(**{name: fit[name] for name in _SAVED if name in fit})
        estimator._adopt(document)
        estimator._recall(model._model)
        estimator.model_ = model
        return estimator

    def _record(self) -> EstimatorRecord:
        return EstimatorRecord(self.n_features_in_, tuple(getattr(self, "feature_names_in_", ())))

    def _recall(self, model: StepModel) -> None:
        """What X was like. The file of a command or a function tells only which columns it had."""
        if model.estimator is None:
            names = [spec.name for spec in model.specs] + [item.column for item in model.dropped]
            places = [int(name[1:]) for name in names if name[:1] == "x" and name[1:].isdecimal()]
            self._widest = max(places, default=-1) + 1
            return
        self.n_features_in_ = model.estimator.width
        if model.estimator.names:
            self.feature_names_in_ = np.array(model.estimator.names, object)
            self._finds_by_name = True

    def _adopt(self, document: dict[str, Any]) -> None:
        """Take from a model file what is particular to this kind of estimator."""
        raise NotImplementedError

    def _target(self, X: Data, y: Column) -> np.ndarray:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        target = column_or_1d(y, warn=True)
        assert_all_finite(target, input_name="y")
        check_consistent_length(X, target)
        return target

    def _fit(self, X: Data, y: Column, roles: dict[str, Column], **own: Any) -> None:
        """`roles` holds the target as it is to be read, while `y` is what the caller passed."""
        columns = self._columns(X, fitting=True, least_rows=2)
        settings = settings_from(self.get_params(deep=False) | own | {"seed": seed_of(self.random_state)})
        groups = roles.pop("group")
        if settings.validates and (self.cv is None or hasattr(self.cv, "__index__")):
            settings, roles["group"] = replace(settings, folds=self.cv and int(self.cv)), groups
        elif settings.validates:
            splits = check_cv(self.cv).split(X, np.asarray(roles["target"]), groups)
            settings = replace(settings, splits=_row_numbers(splits, len(roles["target"])))
        if (weight := roles["weight"]) is not None:
            roles["weight"] = np.asarray(weight, np.float64)
            if not roles["weight"].any():
                raise InputError("every weight is zero.", place="sample_weight")
        roles["target"] = pandas.Series(roles["target"], name=getattr(y, "name", None))
        reading = ReadOptions(categorical=texts(self.categorical))
        fitted = fit_with(columns, roles, settings, reading, threads_of(self.n_jobs))
        self.model_ = Model(replace(fitted._model, estimator=self._record()))


def _kind(name: str) -> str | None:
    family = family_named(name)
    return (
        "classifier" if family.has_labels or family.has_classes else None if family.has_time else "regressor"
    )


def _row_numbers(splits: Iterable[tuple[Any, Any]], n_rows: int) -> list[tuple[Any, Any]]:
    """Each side may be a mask or a list of positions."""
    rows = np.arange(n_rows)
    if not (numbered := [(rows[trained], rows[held_out]) for trained, held_out in splits]):
        raise InputError("it gives no split.", "Pass a list: a generator can be read only once.", "cv")
    return numbered


@dataclass(kw_only=True, eq=False, repr=False)
class BinarsityRegressor(RegressorMixin, _StepEstimator):
    """A step model of a number: `binarsity fit` as a regressor.

    `strength` is lambda: "cv", "cv-1se" or a number. `cv` is a number of folds, a splitter or a list of
    splits. `exposure` names a column of X. `random_state` is the seed and `n_jobs` the threads. The other
    parameters are the command's flags. After `fit`, `model_` is the `Model`.
    """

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
        if self.family not in (names := [name for name in FAMILIES if _kind(name) == "regressor"]):
            raise InputError(f"{self.family!r} is not one of {', '.join(names)}.", place="family")
        if not isinstance(self.exposure, str | None):
            raise InputError("it must name a column of X, so that it follows the rows.", place="exposure")
        target = self._target(X, y).astype(np.float64)
        roles = {"target": target, "weight": sample_weight, "exposure": self.exposure, "group": groups}
        self._fit(
            X,
            y,
            roles,
            family=self.family,
            power=self.power if "--power" in family_named(self.family).takes else None,
        )
        return self

    def predict(self, X: Data) -> Vector:
        columns = self._columns(X, fitting=False)
        # scikit-learn's tools call this on altered rows, as in a partial dependence, which is no drift.
        return self.model_._means(columns, None, warn_of_drift=False)

    def _adopt(self, document: dict[str, Any]) -> None:
        self.family, self.exposure = document["family"], document.get("exposure", {}).get("name")
        self.power = document["power"] if "--power" in family_named(self.family).takes else None


class BinarsityClassifier(ClassifierMixin, _StepEstimator):
    """A logistic or multinomial step model: `binarsity fit` as a classifier.

    The parameters are those of `BinarsityRegressor`, without `family`, `power` and `exposure`.
    """

    def fit(self, X: Data, y: Column, sample_weight: Column = None, groups: Column = None) -> Self:
        """Rows with the same value in `groups` stay in one fold."""
        target = self._target(X, y)
        check_classification_targets(target)
        weight = np.asarray(sample_weight)
        classes = np.unique(target[weight != 0] if weight.shape == target.shape and weight.any() else target)
        if len(classes) < 2:
            raise InputError("y has one class, and needs two.")
        family = FOR_CLASSES if len(classes) > 2 else FOR_LABELS
        labels = _labels(classes)
        is_readable = len(set(labels)) == len(labels) and not any(map(_is_missing, labels))
        stand_ins = labels if is_readable else [f"class {place}" for place in range(len(classes))]
        if not (is_readable and target.dtype.kind in "biuf"):
            places = np.searchsorted(classes, target).clip(max=len(classes) - 1)
            target = pandas.Categorical.from_codes(places, stand_ins)
        self._fit(X, y, {"target": target, "weight": sample_weight, "group": groups}, family=family)
        model = self.model_._model
        in_model_order = classes[[stand_ins.index(label) for label in model.target.coded]]
        if not is_readable:
            model = replace(model, target=_relabelled(model.target, in_model_order))
        saved = in_model_order if classes.dtype.kind in "biufO" else in_model_order.astype(str)
        record = structs.replace(self._record(), classes=tuple(saved.tolist()), dtype=classes.dtype.str)
        self.model_ = Model(replace(model, estimator=record))
        self._take_classes(in_model_order)
        return self

    def _take_classes(self, in_model_order: np.ndarray) -> None:
        self._places = np.argsort(in_model_order)
        self.classes_ = in_model_order[self._places]

    def decision_function(self, X: Data) -> Vector:
        """The log odds of `classes_[1]`; with more classes, the score of each."""
        columns = self._columns(X, fitting=False)
        score = np.concatenate(self.model_._scored(columns, None, Scorer.score, warn_of_drift=False))
        return score[:, self._places] if score.ndim > 1 else score * (1 if self._places[1] else -1)

    def predict_proba(self, X: Data) -> Matrix:
        score = self.decision_function(X)
        if score.ndim > 1:
            return family_named(FOR_CLASSES).mean(score)
        return family_named(FOR_LABELS).mean(np.column_stack([-score, score]))

    def predict(self, X: Data) -> np.ndarray:
        score = self.decision_function(X)
        return self.classes_[score.argmax(axis=1) if score.ndim > 1 else (score > 0).astype(np.intp)]

    def _adopt(self, document: dict[str, Any]) -> None:
        labels = np.array(document.get("labels") or [document["negative"], document["positive"]])
        record = document.get("estimator", {})
        if len(record.get("classes", ())) == len(labels):
            labels = np.array(record["classes"], record.get("dtype"))
        elif document["target"]["kind"] == "number":
            numbers = labels.astype(np.float64)
            labels = numbers.astype(np.int64) if (numbers % 1 == 0).all() else numbers
        elif set(labels) == set(BOOLEANS):
            labels = labels == "true"
        self._take_classes(labels)


def _labels(classes: np.ndarray) -> list[str]:
    """As the reader spells them."""
    if classes.dtype.kind in "iuf":
        return [ColumnSpec("", "number").show(float(str(label))) for label in classes]
    return [canonical(str(label)) for label in classes]


def _is_missing(label: str) -> bool:
    return not label or label.lower() in NOT_AVAILABLE


def _relabelled(target: Target, classes: np.ndarray) -> Target:
    """With the real labels in place of those that stood in for them."""
    labels = tuple(map(str, classes))
    target = replace(target, spec=ColumnSpec(target.spec.name, "text", exact=True))
    if target.labels:
        return replace(target, labels=labels)
    return replace(target, negative=labels[0], positive=labels[1])
