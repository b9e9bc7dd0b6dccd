"""The candidate steps of a search, in which a text column is a chain too: its levels, in some order."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from binarsity_cli.base.arrays import Indices, Vector
from binarsity_cli.model.solver.basis import Basis, ColumnLayout


class Chains(Basis):
    """Coefficient k belongs to bin `order[k]`. Effects and sums keep the numbering of the bins."""

    def __init__(self, columns: Sequence[ColumnLayout], order: Indices | None = None) -> None:
        counts = np.concatenate([[1.0], *(layout.counts for layout in columns)])
        self.order = np.arange(len(counts)) if order is None else order
        ordered = np.split(counts[self.order], np.cumsum([1, *(len(layout.counts) for layout in columns)]))
        super().__init__(
            [
                replace(layout, counts=own, n_chain=layout.n_chain or layout.n_levels)
                for layout, own in zip(columns, ordered[1:], strict=False)
            ],
            "centered",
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
        linear = self.gradient(per_bin)
        above = linear + self.centre * chain
        return np.where(self.in_chain, above * (1 - 2 * self.centre) + self.centre**2 * chain, linear)

    def table(self, index: int) -> Vector:
        """One feature's value in each bin of its column."""
        start, stop = self.starts[self.column[index] :][:2]
        own = np.arange(start, stop)
        step = ((own >= index) - self.centre[index]) * self.in_chain[own]
        values = np.empty(len(own))
        values[self.order[own] - start] = step if self.in_chain[index] else own == index
        return values
