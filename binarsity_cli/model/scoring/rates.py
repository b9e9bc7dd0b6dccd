"""Pricing a new risk, which has no exposure yet: the prediction is then the rate for one unit of it."""

from collections.abc import Collection
from dataclasses import replace
from difflib import SequenceMatcher

from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.tables.names import folded

ASSUMED_EXPOSURE = "assumed_exposure"
"""A column of ones beside such predictions, so that a table of rates cannot pass for one of totals."""
_ALIKE = 0.75
"""Difflib's ratio for two names of four letters with one typing error."""
_SHORTEST_STEM = 3


def rate_model(model: StepModel) -> StepModel:
    if model.exposure is None:
        raise InputError("the model was fitted without an exposure.", "Leave it out.", "--rate")
    return replace(model, exposure=None)


def lacks_exposure(model: StepModel, names: Collection[str], place: str) -> bool:
    """Whether these columns are without the model's exposure. One that may misspell it is refused."""
    if model.exposure is None or model.exposure.name in names:
        return False
    wanted = folded(model.exposure.name)
    if wanted in (folded(str(name)) for name in names):
        return False
    if any(spec.name == model.exposure.name for spec in model.features):  # It is needed all the same.
        return False
    for name in unknown_columns(model, names):
        if _may_mean(folded(name), wanted):
            cause = (
                f"no column {quoted(model.exposure.name)}, the exposure, but {quoted(name)} looks like it."
            )
            raise InputError(
                cause, "Rename that column; or, for one unit of exposure, use predict with --rate.", place
            )
    return True


def unknown_columns(model: StepModel, names: Collection[str]) -> list[str]:
    """Those that had no part in training, as far as the model tells."""
    known = {folded(name) for name in _training_columns(model)}
    return [str(name) for name in names if folded(str(name)) not in known]


def _training_columns(model: StepModel) -> list[str]:
    specs = [*model.features, model.target.spec, model.weight, model.count, model.offset]
    names = [spec.name for spec in specs if spec] + [item.column for item in model.dropped]
    return names + [name for part in model.parts for name in _training_columns(part.model)]


def _may_mean(name: str, exposure: str) -> bool:
    shorter, longer = sorted([name, exposure], key=len)
    is_abbreviation = len(shorter) >= _SHORTEST_STEM and longer.startswith(shorter)
    return is_abbreviation or "exposure" in name or SequenceMatcher(None, name, exposure).ratio() >= _ALIKE
