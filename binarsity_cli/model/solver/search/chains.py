"""The candidate steps of a search, in which a text column is a chain too: its levels, in some order."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from binarsity_cli.base.arrays import Indices, Vector
from binarsity_cli.model.solver.basis import Basis, ColumnLayout


class Chains(Basis):
    """Coefficient k belongs to bin `order[k]`. Effects and sums keep the numbering of the bins.

    Averaged levels come after the others, outside the chain.
    """

    def __init__(self, steps: Basis, order: Indices | None = None) -> None:
        columns = steps.columns
        self.order = first_order(columns) if order is None else order
        starts = np.cumsum([1, *(len(layout.counts) for layout in columns)]).tolist()
        super().__init__(
            [
                _as_chain(layout, self.order[start:stop] - start) if layout.n_levels else layout
                for layout, (start, stop) in zip(columns, pairwise(starts), strict=True)
            ],
            "centered",
            None if steps.support is None else steps.support[..., self.order],
        )
        self.columns = columns

    def effects(self, coefficients: Vector) -> Vector:
        per_bin = np.empty(self.size)
        per_bin[self.order] = super().effects(coefficients)
        return per_bin

    def gradient(self, per_bin: Vector) -> Vector:
        return super().gradient(per_bin[self.order])

    def squares(self, per_bin: Vector) -> Vector:
        """Each feature's sum of squares, from the sums of the rows' weights by bin."""
        chain = self._spread(np.add.reduceat(per_bin[self.order] * self.in_chain, self.starts[:-1]))
        linear = self._inner_products(per_bin[self.order])
        above = linear + self.centre * chain
        squares = np.where(self.in_chain, above * (1 - 2 * self.centre) + self.centre**2 * chain, linear)
        averaged = np.add.reduceat(per_bin[self.order] * self.is_averaged, self.starts[:-1])
        return squares + self.means**2 * self._spread(averaged)

    def table(self, index: int) -> Vector:
        """One feature's value in each bin of its column."""
        start, stop = self.starts[self.column[index] :][:2]
        own = np.arange(start, stop)
        step = ((own >= index) - self.centre[index]) * self.in_chain[own]
        values = np.empty(len(own))
        in_order = step if self.in_chain[index] else own == index
        values[self.order[own] - start] = np.where(self.is_averaged[own], self.means[index], in_order)
        return values


def first_order(columns: Sequence[ColumnLayout]) -> Indices:
    order, start = np.arange(1 + sum(len(layout.counts) for layout in columns)), 1
    for layout in columns:
        if layout.averaged is not None:
            levels = np.argsort(layout.averaged[: layout.n_levels], kind="stable")
            order[start : start + layout.n_levels] = start + levels
        start += len(layout.counts)
    return order


def _as_chain(layout: ColumnLayout, order: Indices) -> ColumnLayout:
    return replace(
        layout,
        counts=layout.counts[order],
        n_chain=layout.n_named,
        averaged=None if layout.averaged is None else layout.averaged[order],
    )
