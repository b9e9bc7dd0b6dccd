"""What the training rows of each bin held, and what the model makes of them."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct, structs

from binarsity_cli.base.arrays import Indices, Mask, Vector

HANDFUL = 5


def handful(total: np.ndarray | float) -> np.ndarray:
    """An effect needs more cases or events than this, of so many in all. A tiny table is asked for fewer."""
    return np.minimum(HANDFUL, np.divide(total, 10)) * (1 + 1e-6)


class Totals(NamedTuple):
    """Weighted sums over the training rows of one bin or rule."""

    events: float
    """Positive labels, claims, or rows with an amount."""
    observed: float
    """Of the target."""
    fitted: float
    """Of the predictions."""
    exposure: float | None = None


class Evidence(Struct, frozen=True, eq=False):
    """The totals of several bins, as they are saved. With many classes, each bin has a row of them.

    The first three are NaN for a bin whose target is withheld.
    """

    events: np.ndarray
    observed: np.ndarray
    fitted: np.ndarray
    exposure: Vector | None = None

    @property
    def _sums(self) -> list[Vector]:
        return [sums for sums in structs.astuple(self) if sums is not None]

    def each(self, change: Callable[[Vector], Vector]) -> "Evidence":
        return Evidence(*map(change, self._sums))

    def take(self, which: slice | Sequence[int] | Indices) -> "Evidence":
        return self.each(lambda sums: sums[which])

    def withholding(self, is_withheld: Mask) -> "Evidence":
        of_target = [np.array(sums, np.float64) for sums in (self.events, self.observed, self.fitted)]
        for sums in of_target:
            sums[is_withheld] = np.nan
        return Evidence(of_target[0], of_target[1], of_target[2], self.exposure)

    def saved(self) -> "Evidence":
        """JSON has null for NaN."""
        return self.each(lambda sums: np.where(np.isnan(sums), np.array(None), sums))

    def by_bin(self) -> Sequence[Totals | None]:
        if self.events.ndim > 1:
            return [None] * len(self.events)
        totals = map(Totals, *(sums.tolist() for sums in self._sums))
        return [None if math.isnan(sums.observed) else sums for sums in totals]

    def if_like(self, effects: np.ndarray) -> "Evidence | None":
        """It no longer applies once a user has added or removed a bin."""
        return self if all(sums.shape == effects.shape for sums in self._sums) else None
