"""Adding, dropping and swapping steps on a quadratic, from the Hessian rows of the chosen steps alone.

    minimise over z, with few z_j not zero    z'Hz / 2 - c'z

This is stepwise regression with the sweep formulas (Miller 2002, chapter 3). Let S be the chosen steps, the
members; A the inverse of H[S, S]; and z_S = A c_S their values. Then candidate j is left with

    the gradient   r_j = H[j, S] z_S - c_j,
    the curvature  d_j = H[j, j] - H[j, S] A H[S, j],

and adding it gains r_j^2 / (2 d_j). Dropping member i costs z_i^2 / (2 A_ii), and moves r and d by multiples
of row i of A H[S, :]. So all swaps are priced at once.

Each score has a quadratic of its own, and all share S. Arrays have the scores as their first axis, and gains
and costs are summed over it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from binarsity_cli.base.arrays import Array, Indices, Mask, Matrix, Vector
from binarsity_cli.model.solver.design import Design
from binarsity_cli.model.solver.search.chains import chains_of
from binarsity_cli.model.solver.search.hessian_rows import HessianRows
from binarsity_cli.model.solver.search.limits import BinConstraints
from binarsity_cli.model.solver.search.refit import allowed_signs, always_in_model
from binarsity_cli.model.solver.subproblem import minimum_with_signs

_COLLINEAR = 1e-8
"""The least share of a candidate's curvature that counts as left over."""
_FEWEST_CANDIDATES, _MOST_CANDIDATES, _CANDIDATE_COEFFICIENTS = 500, 8000, 20_000
"""A wide table is screened down to the last number over the scores, but within the first two."""
_CANDIDATES_PER_NEIGHBOUR = 125
_CUTS_BETWEEN_LEVELS = 128
"""The most that a text column offers in one round."""
_MOST_TRIALS = 6
"""A move is priced without the other steps' signs, so the best one may fail and a later one succeed."""


@dataclass(frozen=True)
class Expansion:
    """The search's objective to second order at a point, over every feature."""

    design: Design
    coefficients: Matrix
    gradient: Matrix
    """Both of shape (scores, features)."""
    hessian: HessianRows
    """Of the loss."""
    ridge: Vector
    """What the penalty adds to its diagonal, shape (features,)."""


@dataclass(frozen=True)
class Subset:
    """The minimum over some of the candidates."""

    members: Indices
    """S, as positions among the candidates. The intercept is first."""
    values: Matrix
    """z_S, shape (scores, members)."""
    objective: float
    rows: Array
    """H[S, :], shape (scores, members, candidates)."""
    factors: Array
    """The lower Cholesky factors of H[S, S], shape (scores, members, members)."""

    @cached_property
    def inverse(self) -> Array:
        """A, shape (scores, members, members)."""
        inverse_factors = np.array([lapack.dtrtri(factor, lower=1)[0] for factor in self.factors])
        return inverse_factors.mT @ inverse_factors

    @cached_property
    def inverse_diagonal(self) -> Matrix:
        return self.inverse.diagonal(axis1=1, axis2=2)

    @cached_property
    def projections(self) -> Array:
        """A H[S, :]: each candidate regressed on the members. Shape (scores, members, candidates)."""
        return self.inverse @ self.rows


class Swaps:
    def __init__(
        self, expansion: Expansion, constraints: BinConstraints, pool: Mask | None, reliability: Vector | None
    ) -> None:
        """New steps come from the `pool`. Only the share `reliability` of a feature's gain counts."""
        design = expansion.design
        self._expansion, self._constraints = expansion, constraints
        is_fixed = always_in_model(design)
        is_member = (expansion.coefficients != 0).any(axis=0) | is_fixed
        diagonal = expansion.hessian.diagonal(design)

        candidates = np.flatnonzero(_screen(expansion, diagonal, constraints, pool, is_member))
        self._candidates = candidates
        """The features that are in play. The arrays below run over them."""
        self._is_fixed = is_fixed[candidates]
        self._allowed_sign = allowed_signs(design)[candidates]
        self._has_signs = bool(self._allowed_sign.any())
        self._reliability = None if reliability is None else reliability[candidates]
        # Where rows are separated, rounding may leave a curvature below zero.
        self._diagonal = np.abs(diagonal.take(candidates, axis=1)) + expansion.ridge[candidates]
        self._row_of: dict[int, Matrix] = {}

        # The intercept may dwarf the steps, so its unknown is its change.
        members = np.flatnonzero(is_member[candidates])
        values = expansion.coefficients.take(candidates[members], axis=1)
        values[:, 0] = 0
        rows, gradient = self._rows(members), expansion.gradient.take(candidates, axis=1)
        self._linear = _combined(values, rows) - gradient
        """c, shape (scores, candidates)."""

        self.start = self._minimum(members, values)
        """The minimum over the steps that the point uses."""
        move = np.zeros(gradient.shape)
        move[:, self.start.members] = self.start.values
        move = move[:, members] - values
        midway_gradient = gradient[:, members] + _combined(move, rows[:, :, members]) / 2
        self.decrease_to_start = -float(np.vdot(move, midway_gradient))
        """From the point itself. A difference of objectives would drown in rounding."""

    def coefficients(self, subset: Subset) -> Vector:
        """Over the whole design."""
        by_score = np.zeros(self._expansion.coefficients.shape)
        by_score[:, self._candidates[subset.members]] = subset.values
        by_score[:, 0] += self._expansion.coefficients[:, 0]
        return self._expansion.design.flatten(by_score)

    # Moves.

    def improve(
        self, subset: Subset, size: int, least_gain: float, price: float, most_swaps: int = 1000
    ) -> Subset:
        """Drop, add and swap until no single move gains `least_gain`. A step must be worth its `price`."""
        for _ in range(most_swaps):
            subset = self.fill(self._prune(subset, size, price), size, max(least_gain, price))
            gains = self._swap_gains(subset)
            replacement = gains.argmax(axis=1)
            leaving = _best_few(gains.max(axis=1), least_gain)
            trials = (self._exchange(subset, old, replacement[old]) for old in leaving)
            better = _first_below(trials, subset.objective - least_gain)
            if better is None:
                break
            subset = better
        return subset

    def fill(self, subset: Subset, size: int, least_gain: float) -> Subset:
        """Add the best step again and again, up to this size."""
        while self._size(subset) < size:
            n_wanted, bound = size - self._size(subset), subset.objective - least_gain
            if n_wanted > 1:
                larger = self._add_several(subset, n_wanted, least_gain)
                if larger.objective < bound:
                    subset = larger
                    continue
            gains = self._gains(*self._left_over(subset)) * self._may_join(subset.members)
            trials = (self._exchange(subset, None, new) for new in _best_few(gains, least_gain))
            better = _first_below(trials, bound)
            if better is None:
                break
            subset = better
        return subset

    def rounder_cuts(self, feature: int, digits: Vector, allowance: float, count: int) -> Iterator[Subset]:
        """`start`, with this step moved to a cut of the pool that costs less than the allowance.

        The step stays between its neighbours in the model. The fewest digits come first, then the best fit.
        """
        candidates, subset = self._candidates, self.start
        in_model = candidates[subset.members]
        if feature not in in_model:
            return
        old = int(np.argmax(in_model == feature))
        gains = self._swap_gains(subset)[old]
        gap = np.searchsorted(np.sort(np.delete(in_model, old)), candidates)
        rounder = np.flatnonzero((gap == gap[subset.members[old]]) & (gains > -allowance))
        order = np.lexsort((-gains[rounder], digits[candidates[rounder]]))
        for new in rounder[order[:count]]:
            yield self._exchange(subset, old, new)

    def _prune(self, subset: Subset, size: int, price: float) -> Subset:
        """Drop the least useful step again and again, down to this size and to those worth their price."""
        while self._size(subset) > size or (price and self._costs(subset).min() < price):
            subset = self._exchange(subset, int(self._costs(subset).argmin()), None)
        return subset

    def _add_several(self, subset: Subset, count: int, least_gain: float) -> Subset:
        """The additions of `fill`, far quicker, by extending a Cholesky factor. Signs are mended last."""
        gradient, curvature = self._left_over(subset)
        members, n_before = subset.members, len(subset.members)
        # L^-1 H[S, :], to which each addition appends a row.
        whitened = np.empty((len(gradient), n_before + count, len(self._candidates)))
        whitened[:, :n_before] = subset.factors.mT @ subset.projections
        for position in range(n_before, n_before + count):
            gains = self._gains(gradient, curvature) * self._may_join(members)
            new = int(gains.argmax())
            if gains[new] <= least_gain:
                break
            pivot = np.sqrt(np.maximum(curvature[:, [new]], _COLLINEAR * self._diagonal[:, [new]]))
            earlier = whitened[:, :position]
            new_row = (self._row(new) - _combined(earlier[:, :, new], earlier)) / pivot
            whitened[:, position] = new_row
            gradient = gradient - new_row * gradient[:, [new]] / pivot
            curvature = curvature - new_row**2
            members = np.append(members, new)
        return self._minimum(members, subset.values)

    def _exchange(self, subset: Subset, old: int | None, new: int | None) -> Subset:
        """Without the member at position `old`, and with candidate `new`.

        Forced steps that a sign holds at zero get another chance.
        """
        stays = np.arange(len(subset.members)) != old
        joining = [index for index in np.flatnonzero(self._is_fixed).tolist() if index not in subset.members]
        if new is not None:
            joining.append(new)
        members = np.array([*subset.members[stays], *joining], np.intp)
        return self._minimum(members, subset.values[:, stays])

    def _minimum(self, members: Indices, first_values: Matrix) -> Subset:
        """Over these members, less any that a sign drives out. Those after `first_values` start at zero."""
        rows, linear = self._rows(members), self._linear.take(members, axis=1)
        hessians, signs = rows.take(members, axis=2), self._allowed_sign[members]
        start = np.zeros(linear.shape)
        start[:, : first_values.shape[1]] = first_values
        # Only a single score has signs, so all scores keep the same members.
        solutions = [minimum_with_signs(*parts, signs) for parts in zip(hessians, linear, start, strict=True)]
        kept, values, factors = (np.array(part) for part in zip(*solutions, strict=True))
        if kept.shape[1] < len(members):
            members, rows, linear = members[kept[0]], rows[:, kept[0]], linear[:, kept[0]]
        return Subset(members, values, -float(np.vdot(values, linear)) / 2, rows, factors)

    # Prices of moves.

    def _left_over(self, subset: Subset) -> tuple[Matrix, Matrix]:
        """r and d, each of shape (scores, candidates)."""
        gradient = _combined(subset.values, subset.rows) - self._linear
        return gradient, self._diagonal - np.einsum("smc,smc->sc", subset.rows, subset.projections)

    def _gains(self, gradient: Array, curvature: Array) -> Array:
        """Of adding each candidate. The last two axes are scores and candidates; the first of those goes."""
        gains = np.maximum(curvature, _COLLINEAR * self._diagonal)
        np.divide(gradient, gains, out=gains)  # In place, since pricing all swaps takes large arrays.
        gains *= gradient
        gains *= 0.5
        if self._has_signs:
            gains *= gradient * self._allowed_sign <= 0
        gains = gains[..., 0, :] if len(self._diagonal) == 1 else gains.sum(axis=-2)
        return gains if self._reliability is None else gains * self._reliability

    def _costs(self, subset: Subset) -> Vector:
        """Of dropping each member."""
        costs = (subset.values**2 / (2 * subset.inverse_diagonal)).sum(axis=0)
        if self._reliability is not None:
            costs *= self._reliability[subset.members]
        costs[self._is_fixed[subset.members]] = np.inf
        return costs

    def _swap_gains(self, subset: Subset) -> Matrix:
        """Shape (members, candidates): the gain of putting the candidate in the member's place, or -inf."""
        gradient, curvature = self._left_over(subset)
        # With the members as the first axis: r and d once each has left.
        projections = subset.projections.swapaxes(0, 1)
        ratio = projections / subset.inverse_diagonal.T[:, :, None]
        curvatures = ratio * projections
        curvatures += curvature
        gradients = np.multiply(ratio, -subset.values.T[:, :, None], out=ratio)
        gradients += gradient
        gains = self._gains(gradients, curvatures)
        is_allowed = self._constraints.allows_instead(self._candidates, self._candidates[subset.members])
        is_allowed &= ~self._is_fixed
        is_allowed[:, subset.members] = False
        is_allowed &= gains > 0
        gains -= self._costs(subset)[:, None]
        gains[~is_allowed] = -np.inf
        return gains

    def _may_join(self, members: Indices) -> Mask:
        may_join = self._constraints.allows(self._candidates, self._candidates[members]) & ~self._is_fixed
        may_join[members] = False
        return may_join

    def _size(self, subset: Subset) -> int:
        """A forced step counts even where a sign holds it at zero. The intercept does not."""
        n_chosen = np.count_nonzero(~self._is_fixed[subset.members])
        return int(n_chosen + np.count_nonzero(self._is_fixed) - 1)

    def _rows(self, members: Indices) -> Array:
        """H[members, :], shape (scores, members, candidates)."""
        return np.array([self._row(member) for member in members.tolist()]).swapaxes(0, 1)

    def _row(self, candidate: int) -> Matrix:
        if candidate not in self._row_of:
            expansion, feature = self._expansion, int(self._candidates[candidate])
            row = expansion.hessian.row(expansion.design, feature).take(self._candidates, axis=1)
            row[:, candidate] += expansion.ridge[feature]
            self._row_of[candidate] = row
        return self._row_of[candidate]


def _screen(
    expansion: Expansion, diagonal: Matrix, constraints: BinConstraints, pool: Mask | None, is_member: Mask
) -> Mask:
    """The features that may join. On a wide table: those that gain most alone, and those near a member."""
    single, n_scores = expansion.design.single, expansion.design.n_scores
    # A step that is free in several scores takes both signs.
    is_usable = single.may_move if n_scores == 1 else single.may_rise & single.may_fall
    is_usable = is_usable & constraints.allows(np.arange(single.size), np.empty(0, np.intp))
    is_usable = is_member | (is_usable if pool is None else is_usable & pool)
    gains_alone = (expansion.gradient**2 / (diagonal + expansion.ridge)).sum(axis=0)
    gains_alone[~is_usable] = -1
    for places in chains_of(single).sortable_levels:
        is_usable[places] &= is_member[places] | _is_best_of_its_run(gains_alone[places])
    most = min(max(_CANDIDATE_COEFFICIENTS // n_scores, _FEWEST_CANDIDATES), _MOST_CANDIDATES)
    if np.count_nonzero(is_usable) <= most:
        return is_usable

    gains_alone[~is_usable] = -1
    is_kept = np.zeros(single.size, bool)
    is_kept[np.argpartition(-gains_alone, most // 2)[: most // 2]] = True
    reach = most // _CANDIDATES_PER_NEIGHBOUR
    neighbours = np.flatnonzero(is_member)[:, None] + np.arange(-reach, reach + 1)
    is_kept[np.clip(neighbours, 0, single.size - 1)] = True
    return is_kept & is_usable


def _is_best_of_its_run(gains: Vector) -> Mask:
    """Cuts that are a few levels apart, among very many, are almost the same. One stands for each run."""
    length = -(-len(gains) // _CUTS_BETWEEN_LEVELS)
    by_run = np.append(gains, np.full(-len(gains) % length, -np.inf)).reshape(-1, length)
    return (np.arange(length) == by_run.argmax(axis=1)[:, None]).ravel()[: len(gains)]


def _combined(weights: Matrix, rows: Array) -> Matrix:
    """For each score, the weighted sum of its rows: shapes (s, m) and (s, m, c) give (s, c)."""
    return (weights[:, None] @ rows)[:, 0]


def _best_few(gains: Vector, least_gain: float) -> list[int]:
    order = np.argsort(-gains, kind="stable")[:_MOST_TRIALS]
    return order[gains[order] > least_gain].tolist()


def _first_below(trials: Iterable[Subset], objective: float) -> Subset | None:
    return next((trial for trial in trials if trial.objective < objective), None)
