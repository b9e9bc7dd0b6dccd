"""The middle of the sandwich covariance H^-1 M H^-1: the variance of the gradient, as the rows show it.

M is the sum of u u' over the cases, with u a case's weighted gradient (White 1980; HC0). With groups, the u
of a group's rows are summed first (Liang and Zeger 1986). Cox's u are the score residuals (Lin and Wei 1989).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from binarsity_cli.base.arrays import Indices, Matrix
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.solver.design import Effects
from binarsity_cli.model.solver.gram import Features, row_batches
from binarsity_cli.model.solver.problem import Point, Problem
from binarsity_cli.model.solver.risk_sets import Hazards, RiskMeans
from binarsity_cli.model.solver.shard import Shard

_MOST_GROUP_CELLS = 20_000_000
"""Past this many sums, groups are merged, which leaves them independent."""


@dataclass(frozen=True)
class _RowGradients:
    """What a shard needs to compute the u of its rows."""

    family: Family
    effects: Sequence[Effects]
    features: Sequence[Features]
    risk_means: RiskMeans | None
    total_weight: float

    @property
    def n_features(self) -> int:
        return sum(map(len, self.features))

    def batches(self, shard: Shard) -> Iterator[tuple[slice, Matrix]]:
        """Some rows at a time, with their u: shape (features, rows)."""
        slopes, weights = shard.slopes(self.family, None, self.effects), shard.weights(None)
        risks = self.family.mean(shard.full_score(self.effects))
        for rows in row_batches(shard.n_rows, self.n_features):
            values = np.vstack([block.on_rows(shard.codes, rows) for block in self.features])
            gradients = values * slopes[rows]
            if self.risk_means is not None:
                gradients += self.risk_means.correction(shard.target[rows], risks[rows]) * weights[rows]
            yield rows, gradients / self.total_weight


def count_groups(problem: Problem) -> int:
    """Zero if the rows have none."""
    return max(problem.rows.map(_count_groups))


def gradient_variance(problem: Problem, point: Point, free: Indices) -> Matrix:
    """M for the mean loss, between these coefficients."""
    effects, features = point.effects, point.design.select(free)
    risk_means = None
    if isinstance(point.family, Hazards):
        risk_means = point.family.risk_means(problem.rows.total, effects, features)
    gradients = _RowGradients(point.family, effects, features, risk_means, problem.total_weight)
    n_groups = min(count_groups(problem), _MOST_GROUP_CELLS // len(free))
    if not n_groups:
        return problem.rows.total(_outer_products, gradients)
    by_group = problem.rows.total(_group_sums, gradients, n_groups)
    return by_group.T @ by_group


def _count_groups(shard: Shard) -> int:
    return 0 if shard.cluster is None else int(shard.cluster.max(initial=-1)) + 1


def _outer_products(shard: Shard, gradients: _RowGradients) -> Matrix:
    """A row that stands for c cases has c gradients, each a c-th of the row's."""
    cases, total = shard.cases(None), np.zeros((gradients.n_features, gradients.n_features))
    for rows, batch in gradients.batches(shard):
        total += (batch / cases[rows]) @ batch.T
    return total


def _group_sums(shard: Shard, gradients: _RowGradients, n_groups: int) -> Matrix:
    """Shape (groups, features)."""
    assert shard.cluster is not None
    total = np.zeros((n_groups, gradients.n_features))
    for rows, batch in gradients.batches(shard):
        group, n_rows = shard.cluster[rows] % n_groups, batch.shape[1]
        membership = sparse.csr_array((np.ones(n_rows), (group, np.arange(n_rows))), (n_groups, n_rows))
        total += membership @ batch.T
    return total
