"""The candidate steps of a search, in which a text column is a chain too: its levels, in some order.

A step then splits the levels into two groups, and costs one of the budget however many levels it moves.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

import numpy as np

from binarsity_cli.base.arrays import Indices, Matrix, Vector
from binarsity_cli.model.solver.basis import Basis, ColumnLayout, bin_spans
from binarsity_cli.model.solver.design import Design


class Chains(Basis):
    """Coefficient k belongs to bin `order[k]`. Effects and sums by bin keep the numbering of the bins.

    Averaged levels come after the others, outside the chain.
    """

    def __init__(self, steps: Basis, order: Indices) -> None:
        self.order = order
        layouts = [
            _as_chain(layout, order[bins] - bins.start) if layout.n_levels else layout
            for layout, bins in zip(steps.columns, bin_spans(steps.columns), strict=True)
        ]
        super().__init__(layouts, "centered", None if steps.support is None else steps.support[..., order])
        self.columns = steps.columns
        self.sortable_levels = sortable_levels(steps)

    def effects(self, coefficients: Vector) -> Vector:
        per_bin = np.empty(self.size)
        per_bin[self.order] = super().effects(coefficients)
        return per_bin

    def gradient(self, per_bin: Vector) -> Vector:
        return super().gradient(per_bin[self.order])

    def contrasts(self, bins: Indices, free: Indices) -> Matrix:
        places = np.argsort(self.order)[bins]
        return super().contrasts(places, free)

    def select(self, indices: Indices) -> NoReturn:
        raise TypeError("steps between ordered levels are not ranges of bins: use `values_by_bin`")

    def squares(self, per_bin: Vector) -> Vector:
        """Each feature's weighted sum of squares, from the sums of the rows' weights by bin.

        Within its chain a step is s - c with s in {0, 1}, whose square is s (1 - 2c) + c^2.
        """
        in_order = per_bin[self.order]
        chain_weight = self._column_totals(in_order * self.in_chain)
        plain_sums = self._inner_products(in_order)
        weight_above = plain_sums + self.centre * chain_weight
        of_steps = weight_above * (1 - 2 * self.centre) + self.centre**2 * chain_weight
        in_averaged_bins = self.means**2 * self._column_totals(in_order * self.is_averaged)
        return np.where(self.in_chain, of_steps, plain_sums) + in_averaged_bins

    def values_by_bin(self, feature: int) -> Vector:
        """One feature's value in each bin of its column."""
        column = self.column[feature]
        places = np.arange(self.starts[column], self.starts[column + 1])
        if self.in_chain[feature]:
            in_order = ((places >= feature) - self.centre[feature]) * self.in_chain[places]
        else:
            in_order = places == feature
        values = np.empty(len(places))
        bins = self.order[places] - places[0]
        values[bins] = np.where(self.is_averaged[places], self.means[feature], in_order)
        return values


def chains_of(design: Design) -> Chains:
    assert isinstance(design.steps, Chains)
    return design.steps


def first_order(columns: Sequence[ColumnLayout]) -> Indices:
    """The bins as they are, but with each column's averaged levels after its others."""
    order = np.arange(1 + sum(len(layout.counts) for layout in columns))
    for layout, bins in zip(columns, bin_spans(columns), strict=True):
        if layout.averaged is not None:
            levels = np.argsort(layout.averaged[: layout.n_levels], kind="stable")
            order[bins.start : bins.start + layout.n_levels] = bins.start + levels
    return order


def sortable_levels(steps: Basis) -> list[slice]:
    """The places in the order that hold the chain of each text column, wherever its order matters."""
    return [
        slice(bins.start, bins.start + layout.n_named)
        for layout, bins in zip(steps.columns, bin_spans(steps.columns), strict=True)
        if layout.n_named > 2 and not layout.forced
    ]


def _as_chain(layout: ColumnLayout, order: Indices) -> ColumnLayout:
    return replace(
        layout,
        counts=layout.counts[order],
        n_chain=layout.n_named,
        averaged=None if layout.averaged is None else layout.averaged[order],
    )
