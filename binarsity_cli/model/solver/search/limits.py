"""Limits on bins, as a mask on the candidate steps. Removing a step only merges bins, so they always hold."""

from dataclasses import dataclass, replace

import numpy as np

from binarsity_cli.base.arrays import Indices, Mask, Matrix
from binarsity_cli.model.solver.problem import Problem
from binarsity_cli.model.solver.search.chains import Chains
from binarsity_cli.model.solver.shard import Shard

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Limits:
    max_bins: int | None = None
    min_share: float = 0.0
    min_events: float = 0.0
    min_cases: float = 0.0
    min_deviance: float = 0.0
    """What a step must gain, over the dispersion."""

    def __bool__(self) -> bool:
        """Whether the user set any."""
        return replace(self, min_cases=0.0, min_deviance=0.0) != Limits()

    def on(self, problem: Problem) -> "Limits":
        """A fold has fewer cases, and is asked for as many fewer."""
        share = problem.training_share
        return replace(self, min_events=self.min_events * share, min_cases=self.min_cases * share)


def bin_sizes(problem: Problem) -> Matrix:
    """The weight, the events and the cases of the training rows in every bin, shape (3, bins)."""
    totals = problem.rows.total(Shard.bin_totals, problem.family, problem.held_out)
    return np.vstack([totals, problem.rows.total(Shard.bin_cases, problem.held_out)])


class Room:
    """Where a step may go. `totals` are the `bin_sizes`."""

    def __init__(self, chains: Chains, limits: Limits, totals: Matrix) -> None:
        self._chains, self._limits = chains, limits
        least = np.array([limits.min_share * totals[0, 0], limits.min_events, limits.min_cases])
        least -= _ROUNDING * totals[:, 0]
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
        self._binds = bool(limits) or bool((ordered[2, chains.in_chain] < least[2]).any())

    def __bool__(self) -> bool:
        """Whether it rules out any step."""
        return self._binds

    def holds(self, start: Indices, stop: Indices) -> Mask:
        """Whether the bins from `start` up to `stop`, of one column, are enough for a bin of the model."""
        sizes = self._through.take(stop - 1, axis=1) - self._before.take(start, axis=1)
        return np.logical_and.reduce(sizes >= self._least)

    def allows(self, candidates: Indices, members: Indices) -> Mask:
        """Whether each candidate may join these steps."""
        return self._allowed(candidates, members, np.array([-1]))[0]

    def allows_instead(self, candidates: Indices, members: Indices) -> Mask:
        """Shape (members, candidates): whether the candidate may join once that member has left."""
        return self._allowed(candidates, members, members)

    def _allowed(self, candidates: Indices, members: Indices, leaving: Indices) -> Mask:
        allowed, chains = np.ones((len(leaving), len(candidates)), bool), self._chains
        if not self._binds:
            return allowed
        # Rules come after the plain steps, and were sifted when they were listed.
        steps, members = candidates[candidates < chains.size], members[members < chains.size]
        cuts = members[chains.in_chain[members]]
        edges = np.sort(np.concatenate([self._edges, cuts]))
        after = np.searchsorted(edges, steps, side="right")
        below, above = edges[after - 1], edges[after]
        # A cut that leaves gives its neighbour a whole bin, which is enough.
        freed = np.where(np.isin(leaving, cuts), leaving, -1)[:, None]
        splits = (self.holds(below, steps) | (below == freed)) & (self.holds(steps, above) | (above == freed))
        if self._limits.max_bins is not None:
            column = chains.column[steps]
            used = np.bincount(chains.column[cuts], minlength=len(chains.widths))[column]
            splits &= used - ((freed > 0) & (chains.column[freed] == column)) + 2 <= self._limits.max_bins
        allowed[:, candidates < chains.size] = np.where(
            chains.in_chain[steps], splits, self._may_stand_alone[steps]
        )
        return allowed
