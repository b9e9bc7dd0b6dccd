"""What a model records of how it was made.

That is only what decides the model, in one spelling. So its file is the same from the command and from
Python, from any format of the table, and with any threads, memory or workers.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from binarsity_cli.base.lists import split_lists
from binarsity_cli.base.version import __version__
from binarsity_cli.model.fitted.model import Provenance, StepModel
from binarsity_cli.model.fitted.model_file import model_checksum
from binarsity_cli.model.training.checksums import of_used_columns, table_checksum
from binarsity_cli.model.training.data import TrainingData
from binarsity_cli.model.training.encoding import EncodedShard
from binarsity_cli.model.training.options import options_of
from binarsity_cli.model.training.settings import FitSettings
from binarsity_cli.tables.checksum import file_checksum
from binarsity_cli.tables.options import LAYOUT_OPTIONS, ReadOptions


def fit_provenance(
    model: StepModel, data: TrainingData, settings: FitSettings, reading: ReadOptions
) -> Provenance:
    sums = np.sum(list(data.rows.map(EncodedShard.column_checksums)), axis=0).tolist()
    checksums = dict(zip(data.encoding.roles.specs, sums, strict=True))
    # The estimators name these two, where the command leaves them to the defaults.
    settings = replace(settings, family=model.family.name, penalty=settings.chosen_penalty)
    return Provenance(
        version=__version__,
        options=_options(settings, reading),
        seed=settings.seed,
        input_sha256=table_checksum(checksums),
        columns=of_used_columns(model, checksums),
    )


def _options(settings: FitSettings, reading: ReadOptions) -> dict[str, Any]:
    """By flag name, without those that are unset and those that tell where the table lies in its file."""
    given = {
        flag.removeprefix("--"): getattr(settings, item.name)
        for flag, (item, _) in options_of(settings).items()
    }
    for item in fields(reading):
        if item.name not in (*LAYOUT_OPTIONS, "keep_totals"):
            given[item.name.replace("_", "-")] = getattr(reading, item.name)
    if settings.splits:
        splits = [np.asarray(side).tolist() for split in settings.splits for side in split]
        given["folds"] = hashlib.sha256(repr(splits).encode()).hexdigest()
    recorded = {name: _spelt(value) for name, value in given.items()}
    return {name: value for name, value in recorded.items() if value not in (None, []) and value is not False}


def _spelt(value: Any) -> Any:
    """A model that gave the bins goes by its checksum, since in Python it may have no file."""
    if isinstance(value, StepModel):
        return model_checksum(value)
    if isinstance(value, Path):
        return file_checksum(value) if value.is_file() else True
    if isinstance(value, Mapping):
        return [f"{column}={','.join(map(str, items))}" for column, items in value.items()]
    if isinstance(value, list | tuple):
        return split_lists(map(str, value))
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 1e15
    return int(value) if is_whole else value
