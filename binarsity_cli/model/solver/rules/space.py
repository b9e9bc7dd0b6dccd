"""The rules that a model may have: each column's clauses, the sets of columns, and a rule's least size.

An ordered column offers x >= cut and x < cut, at up to 31 cuts. Text without an order offers its commonest
levels, their negations if it has few, and cuts of its levels in the order of their effects.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from binarsity_cli.base.arrays import Indices, Mask, Matrix, Vector
from binarsity_cli.model.binning.cuts import bin_starts
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.solver.basis import ColumnLayout, bin_spans
from binarsity_cli.model.solver.problem import Problem
from binarsity_cli.model.solver.rules.block import RuleBlock, RuleList
from binarsity_cli.model.solver.rules.clauses import Clause, Clauses
from binarsity_cli.model.solver.search.class_levels import first_component, level_profiles
from binarsity_cli.model.solver.search.levels import shrunk
from binarsity_cli.model.solver.search.limits import Limits
from binarsity_cli.model.solver.shard import Shard

COARSE_BINS = 32
LEAST_CASES = 5
_SURCHARGE = 0.3
_FEW_PAIRS, _GROWTH = 512, 1 / 3.5
"""Past so many pairs of columns, the surcharge grows at this rate with the logarithm of their number."""
_MARKUP_BESIDE_RAMPS = 1.6
"""Steps then pay a surcharge. Without one of their own, rules would stand in for them and for ramps."""
_MANY_PAIRS, _GROWTH_BESIDE_RAMPS = 4096, 0.85
"""Beside ramps lambda is about half as large. Past so many pairs, hundreds of rules would then fit noise."""
_FEW_LEVELS = 12
_LEAST_SHARE, _ROUNDING = 1e-9, 1e-12
_NEXT_TO_NOTHING = 1e-300


@dataclass(frozen=True)
class Scope:
    depth: int = 1
    """The most clauses of a rule."""
    sets: Sequence[tuple[int, ...]] | None = None
    """If given, a rule's columns must lie within one of these."""


@dataclass(frozen=True)
class ColumnClauses:
    """One column's clauses, over cells: bins merged wherever no clause tells them apart."""

    clauses: Sequence[Clause]
    signs: Indices
    """1 if a rule with the clause may only rise, -1 if it may only fall."""
    cell_of_bin: Indices
    values: Matrix
    """Shape (clauses, cells): 1 where the clause holds."""

    @cached_property
    def n_cells(self) -> int:
        return self.values.shape[1]

    @cached_property
    def has_signs(self) -> bool:
        return bool(self.signs.any())


class RuleSpace:
    """Levels are grouped by the problem's training targets, so each fold has its own space."""

    def __init__(self, problem: Problem, scope: Scope, limits: Limits) -> None:
        self.problem, self.depth = problem, scope.depth
        self._sets = None if scope.sets is None else [set(columns) for columns in scope.sets]
        layouts = problem.basis.columns
        estimates, variances = _marginal_effects(problem)
        self.by_column: dict[int, ColumnClauses] = {}
        self.signs: dict[Clause, int] = {}
        for column, (layout, bins) in enumerate(zip(layouts, bin_spans(layouts), strict=True)):
            if layout.frozen or not self.allows([column]):
                continue
            offered = _column_clauses(column, layout, estimates[bins], variances[bins])
            if offered is not None:
                self.by_column[column] = offered
                self.signs.update(zip(offered.clauses, offered.signs.tolist(), strict=True))
        self.pairs = [pair for pair in itertools.combinations(self.by_column, 2) if self.allows(pair)]

        # The more pairs there are, the more rules fit noise; and steps must not be shrunk to keep those out.
        self._surcharge = _SURCHARGE + _GROWTH * math.log(max(len(self.pairs) / _FEW_PAIRS, 1))
        self._least_markup = 1.0
        if problem.design.ramps:
            self._least_markup = _MARKUP_BESIDE_RAMPS
            self._surcharge += _GROWTH_BESIDE_RAMPS * math.log(max(len(self.pairs) / _MANY_PAIRS, 1))
        self.table_weight = float(layouts[0].counts.sum()) if layouts else 1.0
        """Of all rows, held out or not."""
        self._least_share = max(limits.min_share, _LEAST_SHARE)
        self.least_events = limits.min_events * problem.training_share
        self.sizes: dict[Clauses, tuple[float, float, float]] = {}
        """The weight, cases and events of the rules seen so far. Infinite means "enough"."""

    def __contains__(self, rule: Clauses) -> bool:
        return all(clause in self.signs for clause in rule)

    def markup(self, n_clauses: int) -> float:
        """A rule's penalty weight over its standard deviation."""
        return self._least_markup + self._surcharge * (n_clauses - 1)

    def allows(self, columns: Sequence[int]) -> bool:
        return self._sets is None or any(allowed.issuperset(columns) for allowed in self._sets)

    def is_large_enough(self, shares: np.ndarray, cases: np.ndarray, events: np.ndarray) -> Mask:
        """The rows that do not meet a rule must have the least share too."""
        is_large = (shares >= self._least_share - _ROUNDING) & (shares <= 1 - self._least_share + _ROUNDING)
        is_large &= has_enough_cases(cases)
        if self.least_events:
            is_large &= events >= self.least_events * (1 - _ROUNDING)
        return is_large

    def block(self, rules: Sequence[Clauses]) -> RuleBlock:
        problem = self.problem
        unseen = [rule for rule in rules if rule not in self.sizes]
        if unseen:
            sizes = problem.rows.total(rule_sizes, problem.family, problem.held_out, RuleList(unseen))
            self.sizes.update(zip(unseen, sizes.T.tolist(), strict=True))
        weights, cases, events = np.array([self.sizes[rule] for rule in rules]).T
        shares = weights / self.table_weight
        is_usable = self.is_large_enough(shares, cases, events)
        signs = [[self.signs[clause] for clause in rule] for rule in rules]
        may_rise = is_usable & [-1 not in of_rule for of_rule in signs]
        may_fall = is_usable & [1 not in of_rule for of_rule in signs]
        listed = RuleList.of(rules, problem.held_out, problem.rows.n_rows)
        return RuleBlock(
            listed, shares, np.array([self.markup(len(rule)) for rule in rules]), may_rise, may_fall
        )


def has_enough_cases(cases: np.ndarray) -> Mask:
    return cases > LEAST_CASES - 1e-9  # Cases may be sums of fractions.


def rule_sizes(shard: Shard, family: Family, held_out: int | None, rules: RuleList) -> Matrix:
    """Shape (3, rules): the weight and the cases of all rows, and the events of the training rows."""
    by_row = shard.weights(None), shard.cases(None), shard.events(family, held_out)
    return rules.sums_of_each(shard.codes, by_row)


def _marginal_effects(problem: Problem) -> tuple[Vector, Vector]:
    """Each bin's effect if its column were alone, after one Newton step, and the variance of that.

    They serve only to order levels. With classes, the effect is a place along the first principal component.
    """
    basis = problem.basis
    if not any(layout.n_levels > 2 for layout in basis.columns):
        return np.zeros(basis.size), np.zeros(basis.size)
    if problem.design.n_scores > 1:
        profiles, cases = level_profiles(problem)
        places = [first_component(profiles[bins], cases[bins]) for bins in bin_spans(basis.columns)]
        variances = np.divide(1, cases, np.full(len(cases), np.inf), where=cases > 0)
        return np.concatenate([[0.0], *places]), variances
    null = problem.null
    curvatures = problem.total_at(Shard.bin_curvatures, null.coefficients)
    slope_variance, _ = problem.total_at(Shard.noise_sums, null.coefficients)
    dispersion = max(slope_variance / curvatures[0], _NEXT_TO_NOTHING)
    inverse = np.divide(1, curvatures, np.zeros(len(curvatures)), where=curvatures > 0)
    effects = -null.bin_gradient * problem.total_weight * inverse
    return effects, np.where(inverse > 0, dispersion * inverse, np.inf)


def _column_clauses(
    column: int, layout: ColumnLayout, estimates: Vector, variances: Vector
) -> ColumnClauses | None:
    distinct: dict[Clause, tuple[Mask, int]] = {}
    for bins, sign in _bin_sets(layout, estimates, variances):
        if 0 < np.count_nonzero(bins) < len(bins):
            distinct.setdefault(Clause.among(column, bins), (bins, sign))
    if not distinct:
        return None
    holds = np.array([bins for bins, _ in distinct.values()])
    signs = np.array([sign for _, sign in distinct.values()])
    # A cell is a distinct column of `holds`. As bytes, they sort many times faster than with `axis=1`.
    packed = np.ascontiguousarray(np.packbits(holds, axis=0).T)
    patterns = packed.view(f"V{packed.shape[1]}").ravel()
    _, first_bins, cell_of_bin = np.unique(patterns, return_index=True, return_inverse=True)
    values = holds.take(first_bins, axis=1).astype(float)
    return ColumnClauses(list(distinct), signs, cell_of_bin.astype(np.uint16), values)


def _bin_sets(layout: ColumnLayout, estimates: Vector, variances: Vector) -> Iterator[tuple[Mask, int]]:
    """The bins that each clause holds in, and the sign that a monotone constraint gives it.

    The ordinary bins are the intervals or the levels. The others are special codes and missing values.
    """
    bins, n_ordinary = np.arange(len(layout.counts)), layout.n_chain or layout.n_levels
    # No rule names an averaged bin, so its rows meet none, like those with an unseen value.
    is_named = np.ones(len(bins), bool) if layout.averaged is None else ~layout.averaged
    is_ordinary = (bins < n_ordinary) & is_named
    counts = (layout.counts * is_named)[:n_ordinary]

    rank, single_bins, has_order = bins.copy(), bins[n_ordinary:], True
    if layout.n_levels:
        commonest = np.sort(np.argsort(-counts, kind="stable")[:COARSE_BINS])
        single_bins = np.append(commonest, single_bins)
        variances = np.where(is_ordinary, variances, np.inf)
        means, has_order = _level_means(estimates[:n_ordinary], variances[:n_ordinary])
        order = np.argsort(means, kind="stable")
        rank[order] = np.arange(n_ordinary)
        counts = counts[order]

    cuts = bin_starts(counts + _NEXT_TO_NOTHING, COARSE_BINS).tolist() if has_order else []
    if layout.closed is not None and layout.given_ramps is None:  # Ordered levels that share an effect.
        starts = np.union1d(0, np.flatnonzero(~layout.closed[:n_ordinary]))
        cuts = starts[bin_starts(np.add.reduceat(counts, starts) + _NEXT_TO_NOTHING, COARSE_BINS)].tolist()
    for cut in cuts:
        yield is_ordinary & (rank >= cut), layout.direction
    for cut in cuts:
        yield is_ordinary & (rank < cut), -layout.direction
    for single in single_bins[is_named[single_bins]]:
        yield bins == single, 0
    if 0 < layout.n_named <= _FEW_LEVELS:
        for level in np.flatnonzero(is_ordinary):
            yield is_ordinary & (bins != level), 0
    if layout.n_named <= COARSE_BINS:
        yield is_ordinary, 0


def _level_means(estimates: Vector, variances: Vector) -> tuple[Vector, bool]:
    """The shrunk estimates, and whether their order is worth cutting.

    That of many levels is, if shrinking leaves more than half of their standard deviation.
    """
    if len(estimates) <= 2:
        return estimates, False
    means, precision = shrunk(estimates, variances, np.zeros(len(estimates), bool)), 1 / variances

    def sum_of_squares(values: Vector) -> float:
        return float(precision @ (values - np.average(values, weights=precision + _NEXT_TO_NOTHING)) ** 2)

    return means, len(estimates) <= _FEW_LEVELS or sum_of_squares(means) > sum_of_squares(estimates) / 4
