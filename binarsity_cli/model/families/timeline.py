"""The distinct event times of each stratum, numbered in one run of cells, and sums along them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from binarsity_cli.base.arrays import Indices, Vector

_BEFORE_ALL = -1.0
_DIGITS = 8


def tied(time: Vector) -> Vector:
    """Times to eight digits, or to the unit if that is finer. So 63.4 - 61.1 and 72.3 - 70 are one time."""
    with np.errstate(all="ignore"):
        places = _DIGITS - 1 - np.floor(np.log10(np.abs(time)))
        scale = 10.0 ** np.clip(places, 0, 22)  # These powers of ten are exact.
        return np.where(places > 22, time, np.rint(time * scale) / scale)


def moments(time: Vector, stratum: np.ndarray | None) -> np.ndarray:
    """Keys that sort by stratum and then by time, as numpy sorts complex numbers."""
    return tied(time) if stratum is None else stratum + 1j * tied(time)


@dataclass(frozen=True, eq=False)
class Timeline:
    """A row's cell is the last event time at which it was at risk. Each stratum opens with one for none."""

    keys: np.ndarray

    @classmethod
    def of(cls, event_moments: np.ndarray, n_strata: int | None) -> "Timeline":
        strata = None if n_strata is None else np.arange(n_strata)
        return cls(np.unique(np.append(moments(np.full(n_strata or 1, _BEFORE_ALL), strata), event_moments)))

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def times(self) -> Vector:
        return self.keys.imag if np.iscomplexobj(self.keys) else self.keys

    @cached_property
    def starts(self) -> Indices:
        """Each stratum's first cell, then the number of cells."""
        return np.append(np.flatnonzero(self.times == _BEFORE_ALL), len(self))

    def cells(self, row_moments: np.ndarray) -> Indices:
        return np.searchsorted(self.keys, row_moments, side="right") - 1

    @cached_property
    def _runs(self) -> "Runs":
        return Runs(self.starts)

    def so_far(self, values: np.ndarray) -> np.ndarray:
        """For each cell, the sum over it and the earlier ones of its stratum."""
        return self._runs.running(values, 1)

    def from_here(self, values: np.ndarray) -> np.ndarray:
        return self._runs.running(values, -1)


class Runs:
    """Running sums within consecutive runs. Differences of one long sum would lose a small run's digits."""

    def __init__(self, starts: Indices) -> None:
        lengths = np.diff(starts)
        self._tables = []
        """The places of runs of like length, one run a row, padded with -1 to a power of two."""
        widths = 2 ** np.ceil(np.log2(lengths)).astype(np.intp)
        for width in np.unique(widths) if len(lengths) > 1 else ():
            has_width, steps = widths == width, np.arange(width)
            places = starts[:-1][has_width, None] + steps
            self._tables.append(np.where(steps < lengths[has_width, None], places, -1))

    def running(self, values: np.ndarray, direction: int) -> np.ndarray:
        """Along the first axis: forward if `direction` is 1, and backward if it is -1."""
        if not self._tables:
            return np.cumsum(values[::direction], axis=0)[::direction]
        padded = np.concatenate([values, np.zeros_like(values[:1])])
        sums = np.empty_like(padded)
        for table in self._tables:
            sums[table[:, ::direction]] = np.cumsum(padded[table[:, ::direction]], axis=1)
        return sums[:-1]
