"""Limits on a model's bins, as a mask on the candidate steps.

A step splits one bin of the model in two. It is allowed if both halves are large enough, and its column has
not too many bins. Removing a step only merges bins, so limits that held before a move hold after it.
"""

from dataclasses import dataclass, replace

import numpy as np

from binarsity_cli.base.arrays import Indices, Mask, Matrix
from binarsity_cli.model.solver.problem import Problem
from binarsity_cli.model.solver.search.chains import Chains
from binarsity_cli.model.solver.shard import Shard

_ROUNDING = 1e-12
_WEIGHT, _EVENTS, _CASES = range(3)
"""The rows of `bin_sizes`."""
_NOBODY = -1


@dataclass(frozen=True)
class Limits:
    max_bins: int | None = None
    min_share: float = 0.0
    min_events: float = 0.0
    min_cases: float = 0.0
    min_deviance: float = 0.0
    """What a step must gain, over the dispersion."""

    @property
    def are_set_by_user(self) -> bool:
        return self.max_bins is not None or bool(self.min_share or self.min_events)

    def for_training_rows(self, problem: Problem) -> "Limits":
        """A fold has fewer cases, and is asked for as many fewer."""
        share = problem.training_share
        return replace(self, min_events=self.min_events * share, min_cases=self.min_cases * share)


def bin_sizes(problem: Problem) -> Matrix:
    """The weight, the events and the cases of the training rows in every bin, shape (3, bins)."""
    weight_and_events = problem.rows.total(Shard.bin_totals, problem.family, problem.held_out)
    return np.vstack([weight_and_events, problem.rows.total(Shard.bin_cases, problem.held_out)])


class BinConstraints:
    """Where a step may go. Candidates and members are numbers of features."""

    def __init__(self, chains: Chains, limits: Limits, sizes: Matrix) -> None:
        """`sizes` are the `bin_sizes`."""
        self._chains, self._max_bins = chains, limits.max_bins
        table_size = sizes[:, 0]
        least = np.array([limits.min_share * table_size[_WEIGHT], limits.min_events, limits.min_cases])
        least -= _ROUNDING * table_size
        self._least = least[:, None]

        # Running sums. Each column starts by taking off the last one's total, so that errors do not grow.
        sizes = sizes[:, chains.order]
        self._sum_through = sizes.copy()
        self._sum_through[:, chains.starts[1:-1]] -= table_size[:, None]
        np.cumsum(self._sum_through, axis=1, out=self._sum_through)
        self._sum_before = self._sum_through - sizes
        self._fixed_edges = np.union1d(chains.starts, np.flatnonzero(~chains.in_chain))

        # A missing or special bin has no neighbour to merge with, so it is spared the least share.
        chain_events = np.bincount(chains.column, sizes[_EVENTS] * chains.in_chain)[chains.column]
        self._may_stand_alone = np.minimum(chain_events, sizes[_EVENTS]) >= least[_EVENTS]
        has_thin_bin = bool((sizes[_CASES, chains.in_chain] < least[_CASES]).any())
        self._rules_out_any = limits.are_set_by_user or has_thin_bin

    def allows(self, candidates: Indices, members: Indices) -> Mask:
        """Whether each candidate may join these steps."""
        return self._allowed(candidates, members, leaving=np.array([_NOBODY]))[0]

    def allows_instead(self, candidates: Indices, members: Indices) -> Mask:
        """Shape (members, candidates): whether the candidate may join once that member has left."""
        return self._allowed(candidates, members, leaving=members)

    def _allowed(self, candidates: Indices, members: Indices, leaving: Indices) -> Mask:
        is_allowed = np.ones((len(leaving), len(candidates)), bool)
        if not self._rules_out_any:
            return is_allowed
        # Only steps cut bins. Rules were sifted when they were listed.
        chains = self._chains
        is_step = candidates < chains.size
        steps, members = candidates[is_step], members[members < chains.size]
        cuts = members[chains.in_chain[members]]

        edges = np.sort(np.concatenate([self._fixed_edges, cuts]))
        next_edge = np.searchsorted(edges, steps, side="right")
        edge_below, edge_above = edges[next_edge - 1], edges[next_edge]
        # A cut that leaves gives its neighbour a whole bin, which is enough.
        leaving_cut = np.where((leaving[:, None] == cuts).any(axis=1), leaving, _NOBODY)[:, None]
        is_enough_below = self._is_enough(edge_below, steps) | (edge_below == leaving_cut)
        is_enough_above = self._is_enough(steps, edge_above) | (edge_above == leaving_cut)
        may_split = is_enough_below & is_enough_above

        if self._max_bins is not None:
            column = chains.column[steps]
            n_cuts = np.bincount(chains.column[cuts], minlength=len(chains.widths))[column]
            loses_cut = (leaving_cut != _NOBODY) & (chains.column[leaving_cut] == column)
            n_bins_after = n_cuts - loses_cut + 2
            may_split &= n_bins_after <= self._max_bins
        is_allowed[:, is_step] = np.where(chains.in_chain[steps], may_split, self._may_stand_alone[steps])
        return is_allowed

    def _is_enough(self, start: Indices, stop: Indices) -> Mask:
        """Whether the bins from `start` up to `stop`, of one column, are enough for a bin of the model."""
        sizes = self._sum_through.take(stop - 1, axis=1) - self._sum_before.take(start, axis=1)
        return np.logical_and.reduce(sizes >= self._least)
