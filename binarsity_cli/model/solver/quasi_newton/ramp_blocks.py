"""The Hessian B within each column, for a design with ramps.

Between ramps the inverse of B is not tridiagonal, as it is between steps. But a working set has few features
of each column. So their block is computed outright: with V their values by bin, and h the bins' curvatures,

    B = V diag(h) V' - (V h)(V h)' / sum(h).

Sorted by column, B is a narrow band, which LAPACK factors.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

from binarsity_cli.base.arrays import Indices, Matrix, Vector
from binarsity_cli.model.solver.design import Design

_DAMPING = 1e-6
"""A ramp is a sum of shorter ones and of steps, so B itself may be singular."""


@dataclass(frozen=True)
class Places:
    """Where each coefficient of a design belongs."""

    score: Indices
    feature: Indices
    group: Indices
    """Equal for the steps and ramps of one column in one score. Zero for an indicator or an intercept."""

    @classmethod
    def of(cls, design: Design) -> "Places":
        steps, single = design.steps, design.single
        score, feature = (
            design.flatten(axis) for axis in np.indices((design.n_scores, single.size), np.int32)
        )
        column = np.append(steps.chain, design.ramps.column) if design.ramps else steps.chain
        group = (column[feature] + score * len(steps.starts)) * (column[feature] > 0)
        return cls(score, feature, group.astype(np.int32))


class RampBlocks:
    """B over a working set."""

    def __init__(
        self, design: Design, places: Places, indices: Indices, by_bin: Matrix, indicator_diagonal: Vector
    ) -> None:
        """`by_bin` has the curvatures, shape (scores, bins), and the diagonal runs over the working set."""
        self._group = places.group[indices]
        self._diagonal = indicator_diagonal
        in_chain = np.flatnonzero(self._group)
        members = in_chain[np.argsort(self._group[in_chain], kind="stable")]
        bounds = np.flatnonzero(np.diff(self._group[members], prepend=0, append=-1))
        sizes = np.diff(bounds)

        chosen = indices[members]
        blocks = _blocks(design, places.feature[chosen], by_bin, places.score[chosen[bounds[:-1]]], bounds)
        self._entries = np.concatenate([np.empty(0), *blocks])
        """The blocks end to end, each row by row."""

        # For each member, where its row starts among the entries, and its place within its block.
        row_lengths = np.repeat(sizes, sizes)
        row_starts = np.cumsum(row_lengths) - row_lengths
        first_members = np.repeat(bounds[:-1], sizes)
        self._row_start, self._place = np.zeros((2, len(indices)), np.intp)
        self._row_start[members], self._place[members] = row_starts, np.arange(len(members)) - first_members
        self._entries[row_starts + self._place[members]] *= 1 + _DAMPING
        self._members = members
        partners = np.arange(len(self._entries)) + np.repeat(first_members - row_starts, row_lengths)
        self._matrix = sparse.csr_array(
            (self._entries, partners, np.append(row_starts, len(partners))), (len(members), len(members))
        )

    def times(self, vectors: np.ndarray) -> np.ndarray:
        """B times a vector, or each column of a matrix."""
        product = (vectors.T * self._diagonal).T
        product[self._members] = self._matrix @ vectors[self._members]
        return product

    def solve(self, active: Indices, rows: Matrix) -> tuple[Matrix, Callable[[Vector], Vector]]:
        """With B = L L', the products need only L^-1 R'. That is half the work of a solve for each row."""
        group = self._group[active]
        in_chain, indicators = np.flatnonzero(group), np.flatnonzero(group == 0)
        in_chain = in_chain[np.argsort(group[in_chain], kind="stable")]
        of_indicators = rows.take(indicators, axis=1)
        scaled = of_indicators / self._diagonal[active[indicators]]
        if not len(in_chain):
            return of_indicators @ scaled.T, scaled.T.dot
        # Should rounding defeat the damping, the direction is poor, and the model's test of descent drops it.
        factor = lapack.dpbtrf(self._band(active[in_chain]), lower=1, overwrite_ab=1)[0]
        whitened = lapack.dtbtrs(factor, rows.take(in_chain, axis=1).T, uplo="L", overwrite_b=1)[0]

        def solution(weights: Vector) -> Vector:
            values = np.empty(len(active))
            values[indicators] = weights @ scaled
            values[in_chain] = blas.dtbsv(len(factor) - 1, factor, whitened @ weights, lower=1, trans=1)
            return values

        return whitened.T @ whitened + of_indicators @ scaled.T, solution

    def _band(self, members: Indices) -> Matrix:
        """Between these, which are sorted by group. LAPACK's lower band has B[i + d, i] in its row d."""
        group = self._group[members]
        n_later = np.searchsorted(group, group, side="right") - np.arange(len(group))
        offsets = np.arange(n_later.max())
        partners = self._place[members].take(np.arange(len(group))[:, None] + offsets, mode="clip")
        entries = self._entries.take(self._row_start[members, None] + partners, mode="clip")
        return (entries * (offsets < n_later[:, None])).T


def _blocks(
    design: Design, features: Indices, by_bin: Matrix, scores: Indices, bounds: Indices
) -> list[Vector]:
    """One for each run of `features` between two `bounds`, flattened. Each run has one of the `scores`."""
    steps, ramps = design.steps, design.ramps
    assert ramps is not None
    is_ramp = features >= steps.size
    first = features[bounds[:-1]]
    columns = np.where(
        first < steps.size,
        steps.column.take(first, mode="clip"),
        ramps.column.take(first - steps.size, mode="clip"),
    )
    # Shorter chains are padded with bins of no curvature.
    positions = np.arange(steps.chain_lengths[columns].max(initial=0))
    bins = np.minimum(steps.starts[columns, None] + positions, steps.size - 1)
    curvatures = by_bin[scores[:, None], bins] * (positions < steps.chain_lengths[columns, None])
    run = np.repeat(np.arange(len(columns)), np.diff(bounds))

    values = np.empty((len(features), len(positions)))
    values[~is_ramp] = positions >= steps.position[features[~is_ramp], None]
    values[is_ramp] = ramps.values(features[is_ramp] - steps.size, bins, run[is_ramp])
    roots = np.sqrt(curvatures)
    values *= roots[run]
    roots /= np.sqrt(curvatures.sum(axis=1, keepdims=True))
    blocks = []
    for unit, start, stop in zip(roots, bounds.tolist(), bounds[1:].tolist(), strict=False):
        block = values[start:stop]
        sums = block.dot(unit)
        blocks.append((block.dot(block.T) - sums[:, None] * sums).ravel())
    return blocks
