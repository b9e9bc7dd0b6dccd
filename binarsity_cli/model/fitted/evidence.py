"""What the training rows of each bin held, and what the model makes of them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct, structs

from binarsity_cli.base.arrays import Indices, Vector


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
    """The totals of several bins, as they are saved. With many classes, each bin has a row of them."""

    events: np.ndarray
    observed: np.ndarray
    fitted: np.ndarray
    exposure: Vector | None = None

    @property
    def _sums(self) -> list[Vector]:
        return [own for own in structs.astuple(self) if own is not None]

    def each(self, change: Callable[[Vector], Vector]) -> "Evidence":
        return Evidence(*map(change, self._sums))

    def take(self, which: slice | Sequence[int] | Indices) -> "Evidence":
        return self.each(lambda own: own[which])

    def by_bin(self) -> Sequence[Totals | None]:
        if self.events.ndim > 1:
            return [None] * len(self.events)
        return list(map(Totals, *(own.tolist() for own in self._sums)))

    def total(self, which: slice | Sequence[int] = slice(None)) -> Totals:
        return Totals(*(float(own[which].sum()) for own in self._sums))

    def if_like(self, effects: np.ndarray) -> "Evidence | None":
        """It no longer applies once a user has added or removed a bin."""
        return self if all(own.shape == effects.shape for own in self._sums) else None
