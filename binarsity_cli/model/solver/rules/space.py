"""The rules that a model may have: each column's clauses, the sets of columns, and a rule's least size."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Indices, Mask, Matrix, Vector
from binarsity_cli.model.binning.cuts import bin_starts
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.solver.basis import ColumnLayout
from binarsity_cli.model.solver.classes.levels import leading, level_profiles
from binarsity_cli.model.solver.problem import Problem
from binarsity_cli.model.solver.rules.block import RuleBlock, RuleList
from binarsity_cli.model.solver.rules.clauses import Clause, Clauses
from binarsity_cli.model.solver.search.levels import shrunk
from binarsity_cli.model.solver.search.limits import Limits
from binarsity_cli.model.solver.shard import Shard

COARSE_BINS = 32
LEAST_CASES = 5
_SURCHARGE, _NARROW_TABLE = 0.3, 32
_MOST_NEGATED_LEVELS = 12


@dataclass(frozen=True)
class Scope:
    depth: int = 1
    sets: Sequence[tuple[int, ...]] | None = None
    """If given, a rule's columns must lie within one of these."""


@dataclass(frozen=True)
class Menu:
    """One column's clauses, over cells: bins merged wherever no clause tells them apart."""

    clauses: Sequence[Clause]
    signs: Indices
    """1 if a rule with the clause may only rise, -1 if it may only fall."""
    cell_of_bin: Indices
    cells: Matrix
    """Shape (clauses, cells)."""


class RuleSpace:
    """Levels are grouped by the problem's training targets, so each fold has its own space."""

    def __init__(self, problem: Problem, scope: Scope, limits: Limits) -> None:
        self.problem, self.depth = problem, scope.depth
        basis, layouts = problem.design.single.steps, problem.basis.columns
        named = range(len(layouts)) if scope.sets is None else sorted({*itertools.chain(*scope.sets)})
        worth = _worth_of_bins(problem)
        menus = {
            column: _menu(
                column, layouts[column], worth[:, basis.starts[column + 1] : basis.starts[column + 2]]
            )
            for column in named
            if not layouts[column].frozen
        }
        self.menus = {column: menu for column, menu in menus.items() if menu is not None}
        self._sets = None if scope.sets is None else [set(own) for own in scope.sets]
        self.pairs = [pair for pair in itertools.combinations(self.menus, 2) if self.allows(pair)]
        self.signs = {
            clause: sign
            for menu in self.menus.values()
            for clause, sign in zip(menu.clauses, menu.signs.tolist(), strict=True)
        }
        # The more pairs there are, the more rules fit noise; and steps must not be shrunk to keep those out.
        self.surcharge = _SURCHARGE + math.log(max(2 * len(self.pairs) / _NARROW_TABLE**2, 1)) / 3.5
        self.total = float(layouts[0].counts.sum()) if layouts else 1.0
        self._least = max(limits.min_share, 1e-9)
        self._most = 1 - max(limits.min_share, 1e-9)
        self.least_events = limits.min_events * problem.training_share
        self.sizes: dict[Clauses, tuple[float, float, float]] = {}
        """The weight, cases and events of the rules seen so far. Infinite means "enough"."""

    def allows(self, columns: Sequence[int]) -> bool:
        return self._sets is None or any(own.issuperset(columns) for own in self._sets)

    def is_large_enough(self, shares: np.ndarray, cases: np.ndarray, events: np.ndarray) -> Mask:
        is_within = (shares >= self._least - 1e-12) & (shares <= self._most + 1e-12)
        return is_within & (cases > LEAST_CASES - 1e-9) & (events >= self.least_events * (1 - 1e-12))

    def block(self, rules: Sequence[Clauses]) -> RuleBlock:
        problem = self.problem
        listed = RuleList.of(rules, problem.held_out, problem.rows.n_rows)
        if new := [rule for rule in rules if rule not in self.sizes]:
            arguments = problem.family, problem.held_out, RuleList(new)
            self.sizes |= zip(new, problem.rows.total(rule_sizes, *arguments).T.tolist(), strict=True)
        rows, cases, events = np.array([self.sizes[rule] for rule in rules]).T
        usable = self.is_large_enough(rows / self.total, cases, events)
        signs = np.array([[*(self.signs[clause] for clause in rule), 0][:3] for rule in rules])
        rise, fall = (usable & (side * signs >= 0).all(axis=1) for side in (1, -1))
        return RuleBlock(listed, rows / self.total, self.surcharge, rise, fall)


def rule_sizes(shard: Shard, family: Family, held_out: int | None, rules: RuleList) -> Matrix:
    by_row = shard.weights(None), shard.cases(None), shard.events(family, held_out)
    return np.array([rules.sums(shard.codes, values) for values in by_row])


def _worth_of_bins(problem: Problem) -> Matrix:
    """Each bin's effect if its column were alone, after one Newton step, and the variance of that."""
    if not any(layout.n_levels > 2 for layout in problem.basis.columns):
        return np.zeros((2, problem.basis.size))
    if problem.family.has_classes:
        (profiles, rows), starts = level_profiles(problem), problem.design.single.steps.starts
        along = [
            leading(profiles[own], rows[own]) for own in itertools.starmap(slice, itertools.pairwise(starts))
        ]
        return np.array(
            [np.concatenate(along), np.divide(1, rows, np.full(len(rows), np.inf), where=rows > 0)]
        )
    curvatures = problem.total_at(Shard.bin_curvatures, problem.null.coefficients)
    noise = max(problem.total_at(Shard.noise_sums, problem.null.coefficients)[0] / curvatures[0], 1e-300)
    inverse = np.divide(1, curvatures, np.zeros(len(curvatures)), where=curvatures > 0)
    effects = -problem.null.per_bin * problem.total_weight * inverse
    return np.array([effects, np.where(inverse > 0, noise * inverse, np.inf)])


def _menu(column: int, layout: ColumnLayout, worth: Matrix) -> Menu | None:
    width, n_ordinary = len(layout.counts), layout.n_chain or layout.n_levels
    bins, counts = np.arange(width), layout.counts[:n_ordinary]
    # No rule names an averaged bin, so its rows meet none, like those with an unseen value.
    is_named = np.ones(width, bool) if layout.averaged is None else ~layout.averaged
    is_ordinary, counts = (bins < n_ordinary) & is_named, counts * is_named[:n_ordinary]
    rank, singles = bins.copy(), bins[n_ordinary:]
    if layout.n_levels:
        means, ordered = _level_means(
            worth[0, :n_ordinary], np.where(is_ordinary, worth[1], np.inf)[:n_ordinary]
        )
        order = np.argsort(means, kind="stable")
        rank[order], counts = np.arange(n_ordinary), counts[order]
        commonest = np.sort(np.argsort(-(layout.counts * is_named)[:n_ordinary], kind="stable")[:COARSE_BINS])
        singles = np.append(commonest, singles)
    cuts = _coarse_cuts(counts) if not layout.n_levels or ordered else []
    masks = [
        *((is_ordinary & (rank >= cut), layout.direction) for cut in cuts),
        *((is_ordinary & (rank < cut), -layout.direction) for cut in cuts),
        *((bins == single, 0) for single in singles if is_named[single]),
        *(
            (is_ordinary & (bins != level), 0)
            for level in np.flatnonzero(is_ordinary & (0 < layout.n_named <= _MOST_NEGATED_LEVELS))
        ),
        *([(is_ordinary, 0)] if layout.n_named <= COARSE_BINS else []),
    ]
    found: dict[Clause, tuple[Mask, int]] = {}
    for mask, sign in masks:
        if mask.any() and not mask.all():
            found.setdefault(Clause.among(column, mask), (mask, sign))
    if not found:
        return None
    table = np.array([mask for mask, _ in found.values()])
    # As bytes, bins sort many times faster than with `axis=1`.
    packed = np.ascontiguousarray(np.packbits(table, axis=0).T)
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, firsts, cell_of_bin = np.unique(keys, return_index=True, return_inverse=True)
    signs = np.array([sign for _, sign in found.values()])
    return Menu(list(found), signs, cell_of_bin.astype(np.uint16), table.take(firsts, axis=1).astype(float))


def _level_means(estimates: Vector, variances: Vector) -> tuple[Vector, bool]:
    """Also says whether their order is more signal than chance."""
    if len(estimates) <= 2:
        return estimates, False
    means, weights = shrunk(estimates, variances, np.zeros(len(estimates), bool)), 1 / variances
    spreads = [weights @ (own - np.average(own, weights=weights + 1e-300)) ** 2 for own in (means, estimates)]
    return means, bool(len(estimates) <= _MOST_NEGATED_LEVELS or spreads[0] > spreads[1] / 4)


def _coarse_cuts(counts: Vector) -> list[int]:
    """The bins that start a coarse bin."""
    return bin_starts(counts + 1e-300, COARSE_BINS).tolist()
