"""A model together with the file that it came from: what the functions need of a `Model`."""

import hashlib
import os
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from binarsity_cli.api.conventions import FilePath
from binarsity_cli.base.errors import InputError
from binarsity_cli.base.refusals import require_number
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.fitted.model_file import load_model, model_checksum
from binarsity_cli.model.scoring.points import Scorecard
from binarsity_cli.model.scoring.scorer import Scorer

Horizon = float | timedelta


class FittedModel:
    """The base of `Model`, which adds the functions as methods."""

    def __init__(self, fitted: StepModel, path: Path | None = None, file_checksum: str | None = None) -> None:
        self.fitted = fitted
        self.path = path
        """The file that it was loaded from, if any."""
        self._file_checksum = file_checksum
        # A service asks for the same scorer at each request, and making its tables takes milliseconds.
        self._scorer = lru_cache(maxsize=8)(self._new_scorer)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.fitted, self.path, self._file_checksum)

    @classmethod
    def from_file(cls, path: Path) -> Self:
        fitted = load_model(path)
        can_be_read_again = path.is_file()
        return cls(fitted, path, hashlib.sha256(path.read_bytes()).hexdigest() if can_be_read_again else None)

    def scorer(
        self,
        points: float | None = None,
        odds: float | None = None,
        pdo: float | None = None,
        reasons: int | None = None,
        horizon: Horizon | None = None,
        interval: float | None = None,
    ) -> Scorer:
        for flag, value in {"--points": points, "--odds": odds, "--pdo": pdo, "--reasons": reasons}.items():
            require_number(flag, value)
        require_number("--interval", interval)
        return self._scorer(points, odds, pdo, reasons, self.time_of(horizon), interval)

    def time_of(self, horizon: Any) -> float | None:
        """A `Horizon` in the unit of the model's times."""
        if not isinstance(horizon, timedelta | np.timedelta64):
            require_number("--horizon", horizon)
            return horizon
        time = self.fitted.target.time
        if time is None or time.unit is None:
            remedy = "Pass a number, in the unit of the times in training."
            raise InputError("the model was not fitted on durations.", remedy, "--horizon")
        second = timedelta(seconds=1) if isinstance(horizon, timedelta) else np.timedelta64(1, "s")
        return float(time.from_seconds(np.array(horizon / second)))

    def _new_scorer(
        self,
        points: float | None,
        odds: float | None,
        pdo: float | None,
        reasons: int | None,
        horizon: float | None,
        interval: float | None,
    ) -> Scorer:
        card = Scorecard.asked(self.fitted, reasons, points=points, odds=odds, pdo=pdo)
        return Scorer(self.fitted, card, horizon, interval)

    @property
    def file_name(self) -> str:
        return self.path.name if self.path else "the model"

    @property
    def checksum(self) -> str | None:
        """The SHA-256 of its file, or of the one that `save` would write. None if it came from a pipe."""
        if self.path is None:
            return model_checksum(self.fitted)
        return self._file_checksum


def as_model(model: FittedModel | FilePath) -> FittedModel:
    if isinstance(model, FittedModel):
        return model
    if not isinstance(model, str | os.PathLike):
        remedy = "Pass a Model, such as an estimator's `model_`, or the path of its file."
        raise InputError(f"a value of type {type(model).__name__} is not a model.", remedy)
    return FittedModel.from_file(Path(model))
