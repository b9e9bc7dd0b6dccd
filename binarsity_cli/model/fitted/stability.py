"""What `fit --bootstrap` found: how often a model's columns and cuts come back on resamples of the cases."""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

Share = Annotated[float, Meta(ge=0, le=1)]
STABLE = 0.8
"""A jump that this share of the resamples find is called stable."""


class CutStability(Struct, frozen=True):
    cut: float | str
    """Between ordered levels, the first level above it."""
    found: Share
    interval: tuple[float | str, float | str] | None
    """Where 95% of the resamples that found it put it. None if none did."""


class Band(Struct, frozen=True, eq=False):
    """Between which 95% of the resamples' centred effects lie. With many classes, a row for each entry.

    There is an entry for each interval before fusion or each level, then for special values and missing.
    """

    low: np.ndarray
    high: np.ndarray


class Stability(Struct, frozen=True, eq=False):
    """Of one term."""

    kept: Share
    cuts: list[CutStability]
    band: Band | None = None


class Bootstrap(Struct, frozen=True):
    """Of the whole model."""

    resamples: Annotated[int, Meta(ge=1)]
    steps: tuple[float, float]
    """Between which 95% of the resamples' numbers of steps lie."""
    kept: dict[str, Share]
    """For each column that the model dropped, the share of the resamples that use it, unless none does."""
