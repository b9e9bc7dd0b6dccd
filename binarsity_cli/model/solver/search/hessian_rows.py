"""Rows of the loss's Hessian X' W X, computed as a search needs them, on a bounded sample of the table.

A row here is one of the matrix, and belongs to a feature. With w the curvatures of the sample,
row j is X' (w * x_j): a gradient, with w * x_j in the place of the slopes. So it costs one histogram.

With K scores there is a row for each, and what lies between two scores is left out. That would overstate the
gain of a step, since the classes' probabilities compete. So each class's curvature p (1 - p) is multiplied by
K / (K - 1), which is exact for two classes, and for any number that are equally likely.
"""

from collections.abc import Callable

import numpy as np

from binarsity_cli.base.arrays import Indices, Mask, Matrix, Vector
from binarsity_cli.model.solver import speed
from binarsity_cli.model.solver.classes.gram import add_products
from binarsity_cli.model.solver.design import Design
from binarsity_cli.model.solver.problem import Point, Problem
from binarsity_cli.model.solver.risk_sets import Hazards
from binarsity_cli.model.solver.search.chains import Chains, chains_of

_FEWEST_SAMPLE_ROWS, _MOST_SAMPLE_ROWS, _SAMPLE_CELLS = 10_000, 15_000, 2_000_000
_GLANCE = 101
"""One row in so many tells a feature's usual value."""
_CLASS_DAMPING = 1e-9
"""Raising every intercept changes nothing, so the Hessian between classes is singular without it."""


class HessianRows:
    def __init__(self, problem: Problem, point: Point, heeds_risk_sets: bool = False) -> None:
        """Cox's Hessian is X' W X less a term for the risk sets. If rows heed it, `diagonal` is too large."""
        rows = problem.rows
        size = np.clip(_SAMPLE_CELLS // max(len(rows.widths), 1), _FEWEST_SAMPLE_ROWS, _MOST_SAMPLE_ROWS)
        self._problem, self._sample = problem, rows.sample(min(int(size), rows.n_rows))
        self._heeds_risk_sets = heeds_risk_sets
        self._frozen = np.zeros(0)
        """The W of X' W X, which all Hessian rows must share. It is zero on held-out rows."""
        self._block_effects = point.effects
        """They serve only to make each block's sums."""
        self._bin_sums_by_feature: dict[int, Vector] = {}
        """For each feature, its row as sums by bin, which do not depend on the order of the levels."""
        self._row_by_feature: dict[int, Matrix] = {}
        """The same as inner products with every feature, in the present order of the levels."""
        self.follow(point, 0.0)

    def follow(self, point: Point, drift: float) -> bool:
        """Start afresh if the rows' curvatures have changed by more than this share, and say whether."""
        problem, is_first = self._problem, not self._frozen.size
        if problem.family.quadratic and not is_first:
            return False
        weights = self._sample.curvatures(point.family, problem.held_out, point.effects)
        weights /= problem.total_weight
        is_stale = is_first or np.abs(weights - self._frozen).sum() > drift * weights.sum()
        if not is_stale:
            return False
        self._frozen = weights
        n_scores = point.design.n_scores
        self._curvatures = weights * (n_scores / max(n_scores - 1, 1))
        self._curvature_sums = self._sum_by_bin(self._curvatures)
        self.curvatures_by_bin: Matrix = point.design.sums_by_score(self._curvature_sums)
        """Their sums, shape (scores, bins and then rules)."""
        self._risk_set_product: Callable[[Vector], Vector] | None = None
        if self._heeds_risk_sets and isinstance(point.family, Hazards):
            at_point = self._sample, problem.held_out, point.effects
            self._risk_set_product = point.family.correction_product(*at_point)
        self._forget_rows()
        return True

    def refresh(self, point: Point) -> bool:
        """Make `between` as exact at this point as it can be. False if it would give the same as before."""
        return point.design.n_scores > 1 or self.follow(point, 0.0)

    def forget_levels(self, chains: Chains, kept: Mask) -> None:
        """Levels are about to change places, which alters every step between them but those `kept`."""
        is_altered = np.zeros(len(kept), bool)
        for places in chains.sortable_levels:
            is_altered[places] = ~kept[places]
        self._bin_sums_by_feature = {
            feature: sums for feature, sums in self._bin_sums_by_feature.items() if not is_altered[feature]
        }
        self._row_by_feature = {}

    def row(self, design: Design, feature: int) -> Matrix:
        """Shape (scores, features)."""
        if len(self._bin_sums_by_feature) * design.size > speed.CACHED_HESSIAN_CELLS:
            self._forget_rows()
        if feature not in self._bin_sums_by_feature:
            values = self._feature_values(design, feature)
            # Less its usual value, a feature is zero on most rows, which rules then need not sum.
            usual = np.sort(values[::_GLANCE])[len(values) // _GLANCE // 2]
            weighted = self._curvatures * (values - usual)
            if self._risk_set_product is not None:
                weighted -= self._risk_set_product(values) / self._problem.total_weight
            self._bin_sums_by_feature[feature] = self._sum_by_bin(weighted) + usual * self._curvature_sums
        if feature not in self._row_by_feature:
            self._row_by_feature[feature] = design.by_score(
                design.gradient(self._bin_sums_by_feature[feature])
            )
        return self._row_by_feature[feature]

    def diagonal(self, design: Design) -> Matrix:
        """Shape (scores, features). Rules are indicators, and so their own squares. Lines are few."""
        chains = chains_of(design)
        of_steps = [chains.squares(sums[: chains.size]) for sums in self.curvatures_by_bin]
        lines = range(chains.size, chains.size + (len(design.ramps.keys) if design.ramps else 0))
        of_lines = [self.row(design, line)[:, line : line + 1] for line in lines]
        return np.concatenate([of_steps, *of_lines, self.curvatures_by_bin[:, chains.size :]], axis=1)

    def between(self, point: Point, features: Indices) -> Matrix:
        """The whole Hessian between these features' coefficients, which run score by score."""
        if point.design.n_scores > 1:
            return self._between_classes(point, features)
        return np.array([self.row(point.design, feature)[0, features] for feature in features.tolist()])

    def _between_classes(self, point: Point, features: Indices) -> Matrix:
        """At the point itself, since nothing is saved by using older probabilities."""
        problem, sample, n_classes = self._problem, self._sample, point.design.n_scores
        weights = sample.weights(problem.held_out) / problem.total_weight
        training = np.flatnonzero(weights)
        probabilities = problem.family.fitted(sample.score(point.effects), sample.target)
        values = np.array([self._feature_values(point.design, feature) for feature in features.tolist()])
        classes = np.arange(n_classes).repeat(len(features))
        hessian = np.zeros((len(classes), len(classes)))
        batch_size = speed.batch_rows(len(classes))
        for rows in np.split(training, range(batch_size, len(training), batch_size)):
            by_class = np.tile(values.take(rows, axis=1), (n_classes, 1))
            add_products(hessian, by_class, classes, probabilities.take(rows, axis=1), weights[rows])
        np.fill_diagonal(hessian, hessian.diagonal() * (1 + _CLASS_DAMPING))
        return hessian

    def _feature_values(self, design: Design, feature: int) -> Vector:
        """Of one feature on the sample's rows."""
        chains, codes = chains_of(design), self._sample.codes
        if feature == 0:
            return np.ones(codes.n_rows)
        if feature >= chains.size:
            return design.single.select(np.array([feature]))[0].on_rows(codes, slice(None))[0]
        return chains.values_by_bin(feature).take(codes.columns(chains.column[[feature]] - 1)[0])

    def _sum_by_bin(self, by_row: Vector) -> Vector:
        return np.concatenate([block.sums(self._sample.codes, by_row) for block in self._block_effects])

    def _forget_rows(self) -> None:
        self._bin_sums_by_feature, self._row_by_feature = {0: self._curvature_sums}, {}
