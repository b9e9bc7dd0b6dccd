"""Limits on bins, as a mask on the candidate steps. Removing a step only merges bins, so they always hold."""

from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Indices, Mask, Matrix
from binarsity_cli.model.solver.search.chains import Chains

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Limits:
    max_bins: int | None = None
    min_share: float = 0.0
    min_events: float = 0.0

    def __bool__(self) -> bool:
        return self != Limits()


class Room:
    """Where a step may go. `totals` has the rows and the events of every bin, shape (2, bins)."""

    def __init__(self, chains: Chains, limits: Limits, totals: Matrix) -> None:
        self._chains, self._limits = chains, limits
        least = np.array([limits.min_share * totals[0, 0], limits.min_events]) - _ROUNDING * totals[:, 0]
        self._least = least[:, None]
        # Less each column's total at its first bin, so that rounding errors do not grow with the columns.
        ordered = totals[:, chains.order]
        self._through = ordered.copy()
        self._through[:, chains.starts[1:-1]] -= totals[:, :1]
        np.cumsum(self._through, axis=1, out=self._through)
        self._before = self._through - ordered
        self._edges = np.union1d(chains.starts, np.flatnonzero(~chains.in_chain))
        # A missing or special bin has no neighbour to merge with, so it is spared the least share.
        in_chain = np.bincount(chains.column, ordered[1] * chains.in_chain)[chains.column]
        self._may_stand_alone = np.minimum(in_chain, ordered[1]) >= least[1]

    def __bool__(self) -> bool:
        return bool(self._limits)

    @property
    def is_local(self) -> bool:
        """Whether dropping a step makes room only between its neighbours."""
        return self._limits.max_bins is None

    def holds(self, start: Indices, stop: Indices) -> Mask:
        """Whether the bins from `start` up to `stop`, of one column, are enough for a bin of the model."""
        rows, events = self._through.take(stop - 1, axis=1) - self._before.take(start, axis=1) >= self._least
        return rows & events

    def allows(self, candidates: Indices, members: Indices) -> Mask:
        """Whether each candidate may join these steps."""
        allowed, size = np.ones(len(candidates), bool), self._chains.size
        if self._limits:  # Rules come after the plain steps, and were sifted when they were listed.
            allowed[candidates < size] = self._allows_steps(
                candidates[candidates < size], members[members < size]
            )
        return allowed

    def _allows_steps(self, candidates: Indices, members: Indices) -> Mask:
        chains, is_cut = self._chains, self._chains.in_chain[candidates]
        cuts = members[chains.in_chain[members]]
        edges = np.sort(np.concatenate([self._edges, cuts]))
        after = np.searchsorted(edges, candidates, side="right")
        splits = self.holds(edges[after - 1], candidates) & self.holds(candidates, edges[after])
        if self._limits.max_bins is not None:
            used = np.bincount(chains.column[cuts], minlength=len(chains.widths))
            splits &= used[chains.column[candidates]] + 2 <= self._limits.max_bins
        return np.where(is_cut, splits, self._may_stand_alone[candidates])
