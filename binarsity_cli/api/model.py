"""`Model`, `load` and `predict`."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from binarsity_cli.api.inputs import Column, Data, Names, joined, note, opened, texts, warn
from binarsity_cli.base.arrays import Vector
from binarsity_cli.base.errors import InputError
from binarsity_cli.model.explain.evaluation import Report
from binarsity_cli.model.explain.formats import explanation
from binarsity_cli.model.explain.wording import model_title
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.fitted.model_file import load_model, model_bytes
from binarsity_cli.model.scoring.evaluation import evaluate_model
from binarsity_cli.model.scoring.scorer import Scorer
from binarsity_cli.output.files import atomic_file
from binarsity_cli.tables.columns import Batch, ColumnSpec

if TYPE_CHECKING:
    import pandas

T = TypeVar("T")


class Model:
    """A fitted step model. `fit` and `load` make one.

    Columns are found by name, and those of an array are x0, x1, ... The arguments `target`, `weight` and
    `exposure` give one value for each row, in place of the column that the model names.
    """

    def __init__(self, model: StepModel, path: Path | None = None) -> None:
        self._model = self.fitted = model
        self.path = path

    @property
    def file_name(self) -> str:
        return self.path.name if self.path else "the model"

    @property
    def checksum(self) -> str | None:
        import hashlib

        if self.path is None:
            return hashlib.sha256(model_bytes(self.fitted)).hexdigest()
        return hashlib.sha256(self.path.read_bytes()).hexdigest() if self.path.is_file() else None

    def __repr__(self) -> str:
        return f"<Model {model_title(self._model)}; columns kept: {len(self._model.features):,}>"

    @property
    def columns(self) -> list[str]:
        """The columns that `predict` needs."""
        return [spec.name for spec in self._model.specs]

    def predict(self, data: Data, *, exposure: Column = None) -> Vector:
        """Each row's mean, probability of the positive label, hazard ratio, or likeliest label."""
        if labels := self._model.target.labels:
            kind = float if self._model.target.spec.kind == "number" else object
            return np.array(labels, kind)[self._means(data, exposure).argmax(axis=1)]
        return self._means(data, exposure)

    def probabilities(self, data: Data) -> pandas.DataFrame:
        """A column for each label of a logistic or multinomial model."""
        import pandas

        if self._model.baseline or not (labels := self._model.target.coded):
            raise InputError(f"a {self._model.family.name} model has no labels.", "Use predict.")
        chances = self._means(data, None)
        table = chances if chances.ndim > 1 else np.column_stack([1 - chances, chances])
        return pandas.DataFrame(table, data.index if isinstance(data, pandas.DataFrame) else None, labels)

    def _means(self, data: Data, exposure: Column, warn_of_drift: bool = True) -> Vector:
        def means(scorer: Scorer, batch: Batch) -> Vector:
            return scorer.mean(scorer.score(batch))

        return np.concatenate(self._scored(data, exposure, means, warn_of_drift=warn_of_drift))

    def survival(self, data: Data, horizon: float) -> Vector:
        """For a Cox model, each row's chance of lasting beyond this time."""
        return np.concatenate(
            self._scored(data, None, lambda by, batch: by.columns(batch)["survival"], horizon)
        )

    def contributions(self, data: Data, *, exposure: Column = None) -> pandas.DataFrame:
        """The columns `intercept` and `effect_NAME`, which sum to each row's linear score."""
        import pandas

        parts = self._scored(data, exposure, lambda by, batch: by.columns(batch, contributions=True))
        names = [name for name in parts[0] if name.startswith(("intercept", "effect_"))]
        columns = {name: np.concatenate([part[name] for part in parts]) for name in names}
        return pandas.DataFrame(columns, index=data.index if isinstance(data, pandas.DataFrame) else None)

    def evaluate(
        self,
        data: Data,
        target: Column = None,
        *,
        weight: Column = None,
        count: Column = None,
        exposure: Column = None,
        by: str | None = None,
        against: str | None = None,
        event: Column = None,
        horizon: float | None = None,
    ) -> dict[str, Any]:
        """The document of `binarsity evaluate --json`, without its provenance.

        `count` gives the identical cases that each row stands for, whether or not the fit had counts.
        """
        data = self._with(data, target=target, weight=weight, exposure=exposure, event=event)
        if count is not None and not isinstance(count, str):
            data, names = joined(data, {"count": count}, replace=False)
            count = names["count"]
        spec = None if count is None else ColumnSpec(count, "number")
        with opened(data) as table:
            found = evaluate_model(
                self._model, table, warn, by=by, against=against, horizon=horizon, note=note, count=spec
            )
        return Report(self._model, found).document()

    def explain(
        self,
        format: str = "table",
        *,
        table: str | None = None,
        keep: Names = (),
        dialect: str | None = None,
        base: str | None = None,
    ) -> str:
        """The text that `binarsity explain` writes with this `--format`."""
        text = explanation(
            self._model, format, table=table, keep=texts(keep) or None, dialect=dialect, base=base
        )
        if isinstance(text, bytes):
            raise InputError(f"{format} is not text.", "Save the model, and run binarsity explain.", "format")
        return text

    def to_dict(self) -> dict[str, Any]:
        """The content of the model file."""
        return json.loads(model_bytes(self._model))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, which `load` and the command read."""
        with atomic_file(Path(path), holds="json") as file:
            file.write(model_bytes(self._model))

    def _scored(
        self,
        data: Data,
        exposure: Column,
        result: Callable[[Scorer, Batch], T],
        horizon: float | None = None,
        warn_of_drift: bool = True,
    ) -> list[T]:
        scorer = Scorer(self._model, horizon=horizon)
        with opened(self._with(data, exposure=exposure)) as table:
            results = [result(scorer, batch) for batch in scorer.batches(table)]
        for message in scorer.warnings(warn_of_drift):
            warn(message)
        return results

    def _with(self, data: Data, **given: Column) -> Data:
        specs = {
            "target": (target := self._model.target).time or target.spec,
            "event": target.time and target.spec,
            "weight": self._model.weight,
            "exposure": self._model.exposure,
        }
        arrays = {}
        for role, values in given.items():
            if values is not None:
                if (spec := specs[role]) is None:
                    raise InputError("the model was fitted without one.", "Leave it out.", role)
                if not (isinstance(values, str) and values == spec.name):
                    arrays[spec.name] = values
        return joined(data, arrays, replace=True)[0]


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model file."""
    return Model(load_model(Path(path)), Path(path))


def as_model(model: Model | str | os.PathLike[str]) -> Model:
    return model if isinstance(model, Model) else load(model)


def predict(model: Model | str | os.PathLike[str], data: Data, *, exposure: Column = None) -> Vector:
    """`Model.predict`, for a model or the path of its file."""
    return (model if isinstance(model, Model) else load(model)).predict(data, exposure=exposure)
