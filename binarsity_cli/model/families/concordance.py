"""Harrell's concordance: how often an event's risk is above those of the rows that outlast it.

With the rows in order of time, those are a range for each event. The rows are split by one bit of their
risk's rank after another, as in a wavelet matrix, and each range follows its event. That takes n log n time
in whole-array steps. A tie counts half.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Indices, Mask, Vector

_BITS_OF_INFLUENCE = 7
"""Risks that agree in this many leading bits of their rank count as tied, in their influence alone."""


@dataclass(frozen=True)
class _Block:
    """Pairs that count alike: each event, with the chosen rows of its range."""

    carried: np.ndarray
    """A value for each row, in the order that the ranges refer to."""
    is_chosen: Mask | bool
    credit: Mask | float
    """What a pair counts, by its event."""
    starts: Indices
    stops: Indices

    def by_event(self, weight: Vector) -> Vector:
        running = np.zeros(len(weight) + 1)
        np.cumsum(np.multiply(weight, self.is_chosen, out=running[1:]), out=running[1:])
        return self.credit * (running[self.stops] - running[self.starts])

    def by_row(self, event_weight: Vector) -> Vector:
        changes, credits = np.zeros(len(self.carried) + 1), event_weight * self.credit
        np.add.at(changes, self.starts, credits)
        np.subtract.at(changes, self.stops, credits)
        return np.multiply(np.cumsum(changes, out=changes)[:-1], self.is_chosen, out=changes[:-1])


@dataclass(frozen=True)
class Pairs:
    ranks: np.ndarray
    """Of each row's risk."""
    weight: Vector
    events: Indices
    starts: Indices
    stops: Indices

    def total(self) -> float:
        return float(self.weight[self.events] @ self._all(self.weight).by_event(self.weight))

    def concordant(self) -> float:
        event_weight = self.weight[self.events]
        blocks = self._blocks(self.ranks, self.weight)
        return sum(float(event_weight @ block.by_event(block.carried)) for block in blocks)

    def influence(self) -> Vector:
        """The derivative of concordant / total in each row's weight."""
        event_weight, places = self.weight[self.events], np.arange(len(self.weight), dtype=np.uint32)
        coarse = self.ranks >> max(int(self.ranks.max()).bit_length() - _BITS_OF_INFLUENCE, 0)
        wins = np.zeros(len(places))
        for block in self._blocks(coarse.astype(np.uint8), places):
            wins[self.events] += block.by_event(self.weight[block.carried])
            np.add.at(wins, block.carried, block.by_row(event_weight))
        everyone, total = self._all(places), self.total()
        met = everyone.by_row(event_weight)
        met[self.events] += everyone.by_event(self.weight)
        met *= wins @ self.weight / (2 * total)  # Each pair has been counted for both of its rows.
        wins -= met
        wins /= total
        return wins

    def _all(self, carried: np.ndarray) -> _Block:
        return _Block(carried, True, 1.0, self.starts, self.stops)

    def _blocks(self, ranks: np.ndarray, carried: np.ndarray) -> Iterator[_Block]:
        """The concordant pairs, by the first bit in which their ranks differ; then the ties."""
        event_ranks, starts, stops = ranks[self.events], self.starts, self.stops
        lows = np.zeros(len(ranks) + 1, starts.dtype)
        for bit in reversed(range(int(ranks.max()).bit_length())):
            is_low, is_high = ((ranks >> bit) & 1) == 0, ((event_ranks >> bit) & 1) == 1
            yield _Block(carried, is_low, is_high, starts, stops)
            np.cumsum(is_low, out=lows[1:])
            starts, stops = (_followed(ends, lows, is_high) for ends in (starts, stops))
            ranks, carried = _lows_first(ranks, is_low), _lows_first(carried, is_low)
        yield _Block(carried, True, 0.5, starts, stops)


def _followed(ends: Indices, lows: Indices, is_high: Mask) -> Indices:
    """Where these ends of ranges lie once the low rows come first. `lows` counts those before each place."""
    among_lows = lows.take(ends)
    return among_lows + is_high * (lows[-1] - among_lows + ends - among_lows)


def _lows_first(values: np.ndarray, is_low: Mask) -> np.ndarray:
    # On a mask without a pattern, `compress` is several times faster than indexing.
    return np.concatenate([values.compress(is_low), values.compress(~is_low)])
