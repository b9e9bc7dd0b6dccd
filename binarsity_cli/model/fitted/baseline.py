"""A survival model's baseline: the cumulative hazard of a row whose score is zero."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from binarsity_cli.base.arrays import Indices, Vector
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.refusals import require_range
from binarsity_cli.model.binning.bins import Levels
from binarsity_cli.model.families.timeline import moments, tied
from binarsity_cli.tables.columns import Batch, ColumnSpec, Text


class Stratum(Struct, frozen=True, eq=False, kw_only=True):
    level: str | None = None
    """None without strata, and for the rows that have no value."""
    pooled: bool = False
    """Whether it stands for the strata with too few cases to be saved, and so for any that has no entry."""
    follow_up: float
    """The longest."""
    times: Vector
    hazard: Vector
    """Up to and including each of the times."""

    def __post_init__(self) -> None:
        rises = all((np.diff(values, prepend=0) >= 0).all() for values in (self.times, self.hazard))
        if len(self.times) != len(self.hazard) or not rises:
            raise ValueError(
                "the times and the hazards of a baseline must match in number, and rise from zero"
            )


def check_horizon(baseline: "Baseline | None", horizon: float | None) -> None:
    require_range("--horizon", horizon, 0, 1e100)
    if horizon is not None and baseline is None:
        raise InputError("--horizon needs a model of survival.", "Leave it out, or fit with `--family cox`.")


def average_hazard(strata: Sequence[Stratum]) -> tuple[Vector, Vector]:
    """Times and a cumulative hazard, whose each rise is the mean over the strata that were still followed."""
    times, inverse = np.unique(np.concatenate([stratum.times for stratum in strata]), return_inverse=True)
    rises = np.bincount(inverse, np.concatenate([np.diff(stratum.hazard, prepend=0) for stratum in strata]))
    followed = len(strata) - np.searchsorted(np.sort([stratum.follow_up for stratum in strata]), times)
    return times, np.cumsum(rises / np.maximum(followed, 1))


class Baseline:
    def __init__(self, strata: Sequence[Stratum]) -> None:
        self.strata = strata
        named = [number for number, stratum in enumerate(strata) if stratum.level is not None]
        unnamed = next(
            (number for number, stratum in enumerate(strata) if stratum.level is None and not stratum.pooled),
            -1,
        )
        self._levels = Levels(tuple(str(strata[number].level) for number in named), has_missing=unnamed >= 0)
        self._number_of_code = np.array([*named, unnamed, -1])
        self.pooled = [stratum for stratum in strata if stratum.pooled]
        curves = [
            *((stratum.times, stratum.hazard) for stratum in strata),
            average_hazard(self.pooled or strata),
        ]
        self._keys = np.concatenate(
            [moments(np.append(-1, times), np.array(number)) for number, (times, _) in enumerate(curves)]
        )
        self._hazard = np.concatenate([np.append(0, hazard) for _, hazard in curves])

    def numbers(
        self, batch: Batch, column: ColumnSpec | None, new: dict[str | None, int] | None = None
    ) -> Indices:
        """Of each row's stratum.

        An unknown one is refused, unless some were pooled or there is `new` to keep its number in.
        """
        if column is None or not isinstance(values := batch.columns[column.name], Text):
            return np.zeros(batch.n_rows, np.intp)
        strata = self._number_of_code[self._levels.encode(values.codes, values.levels)]
        unknown = np.flatnonzero(strata < 0)
        if new is not None:
            codes, inverse = np.unique(values.codes[unknown], return_inverse=True)
            levels = (values.levels[code] if code >= 0 else None for code in codes.tolist())
            numbers = [new.setdefault(level, len(self.strata) + len(new)) for level in levels]
            strata[unknown] = np.array(numbers, np.intp)[inverse]
        elif self.pooled:
            strata[unknown] = len(self.strata)
        elif unknown.size:
            code = values.codes[unknown[0]]
            named = "a missing stratum" if code < 0 else f"the stratum {quoted(values.levels[code])}"
            remedy = "Fix the value, or leave the row out."
            raise InputError(
                f"the model has no baseline for {named}.", remedy, batch.place(unknown[0], column.name)
            )
        return strata

    def hazard(self, time: Vector | float, stratum: np.ndarray) -> Vector:
        keys = moments(np.broadcast_to(time, stratum.shape), np.minimum(stratum, len(self.strata)))
        return self._hazard[np.searchsorted(self._keys, keys, side="right") - 1]

    def doubt_about(self, horizon: float, time: ColumnSpec | None) -> str | None:
        """A warning, if some stratum was not followed that long, or the times were durations in seconds."""
        unit = f" {time.unit}" if time and time.unit else ""
        short = [stratum.follow_up for stratum in self.strata if stratum.follow_up < tied(np.array(horizon))]
        if not short:
            return (
                f"`--horizon {horizon:g}` is in seconds, as the model's times are."
                if unit == " seconds"
                else None
            )
        where = f" in {len(short):,} of {len(self.strata):,} strata" * (len(self.strata) > 1)
        return (
            f"`--horizon {horizon:g}` lies past the longest follow-up{where}, {max(short):g}{unit}. "
            "Survival is held at its last value from there on, and so is too high. Check the unit of time."
        )
