"""`BinarsityClassifier`."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas
from msgspec import structs
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from binarsity_cli.api.inputs import Column, Data
from binarsity_cli.api.model import Model
from binarsity_cli.base.arrays import Matrix, Vector
from binarsity_cli.base.errors import InputError
from binarsity_cli.estimators.steps import StepEstimator
from binarsity_cli.model.families import FOR_CLASSES, FOR_LABELS, family_named
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.outcomes import Target
from binarsity_cli.tables.cells.levels import BOOLEANS, canonical
from binarsity_cli.tables.cells.traits import NOT_AVAILABLE
from binarsity_cli.tables.columns import ColumnSpec


@dataclass(kw_only=True, eq=False, repr=False)
class BinarsityClassifier(ClassifierMixin, StepEstimator):
    """A logistic or multinomial model: `binarsity fit` as a classifier.

    The parameters are the arguments of the function `fit`, but for these:

    Args:
        cv: A number of folds, a splitter, or a list of (training rows, held-out rows).
        options: Further arguments of `fit`, such as {"positive": "bad"}.
        random_state: The seed.
        n_jobs: The number of threads: one by default, and all for -1.

    Attributes:
        model_: The fitted `Model`.
        classes_: The sorted classes of y.
    """

    _kind = "classifier"

    def fit(self, X: Data, y: Column, sample_weight: Column = None, groups: Column = None) -> Self:
        """Rows with the same value in `groups` stay in one fold."""
        target = self._target(X, y)
        check_classification_targets(target)
        weight = np.asarray(sample_weight)
        has_weights = weight.shape == target.shape and weight.any()
        classes = np.unique(target[weight != 0] if has_weights else target)
        if len(classes) < 2:
            raise InputError("y has one class, and needs two.")
        # The reader would merge classes such as "1" and "1.0", and take "NA" for no value.
        labels = _labels(classes)
        is_readable = len(set(labels)) == len(labels) and not any(map(_is_missing, labels))
        stand_ins = labels if is_readable else [f"class {position}" for position in range(len(classes))]
        if not (is_readable and target.dtype.kind in "biuf"):
            positions = np.searchsorted(classes, target).clip(max=len(classes) - 1)
            target = pandas.Categorical.from_codes(positions, stand_ins)
        family = FOR_CLASSES if len(classes) > 2 else FOR_LABELS
        self._fit(
            X, pandas.Series(target, name=getattr(y, "name", None)), sample_weight, groups, family=family
        )
        model = self.model_.fitted
        in_model_order = classes[[stand_ins.index(label) for label in model.target.coded]]
        if not is_readable:
            model = replace(model, target=_relabelled(model.target, in_model_order))
        saved = in_model_order if classes.dtype.kind in "biufO" else in_model_order.astype(str)
        record = structs.replace(self._record(), classes=tuple(saved.tolist()), dtype=classes.dtype.str)
        self.model_ = Model(replace(model, estimator=record))
        self._take_classes(in_model_order)
        return self

    def _take_classes(self, in_model_order: np.ndarray) -> None:
        self._positions = np.argsort(in_model_order)
        self.classes_ = in_model_order[self._positions]

    def decision_function(self, X: Data) -> Vector:
        """The log odds of `classes_[1]`; with more classes, the score of each."""
        score = self._scores(X)
        return score[:, self._positions] if score.ndim > 1 else score * (1 if self._positions[1] else -1)

    def predict_proba(self, X: Data) -> Matrix:
        """Shape (rows, classes), in the order of `classes_`."""
        score = self.decision_function(X)
        if score.ndim > 1:
            return family_named(FOR_CLASSES).mean(score)
        return family_named(FOR_LABELS).mean(np.column_stack([-score, score]))

    def predict(self, X: Data) -> np.ndarray:
        """Each row's likeliest class."""
        score = self.decision_function(X)
        return self.classes_[score.argmax(axis=1) if score.ndim > 1 else (score > 0).astype(np.intp)]

    def _adopt(self, model: StepModel) -> None:
        labels = np.array(model.target.coded)
        if model.estimator and len(model.estimator.classes) == len(labels):
            labels = np.array(model.estimator.classes, model.estimator.dtype)
        elif model.target.spec.kind == "number":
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
