"""The middle of the sandwich covariance H^-1 M H^-1: the variance of the gradient, as the rows show it.

M is the sum of u u' over the cases, with u a case's weighted gradient (White 1980; HC0). With groups, the u
of a group's rows are summed first (Liang and Zeger 1986). Cox's u are the score residuals (Lin and Wei 1989).
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from binarsity_cli.base.arrays import Indices, Matrix
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.solver.design import Effects
from binarsity_cli.model.solver.gram import Features
from binarsity_cli.model.solver.problem import Point, Problem
from binarsity_cli.model.solver.risk_sets import Hazards, RiskMeans
from binarsity_cli.model.solver.shard import Shard

_CELLS_PER_BATCH = 2_000_000
_MOST_GROUP_CELLS = 20_000_000
"""Past this many sums, groups are merged, which leaves them independent."""


def count_groups(problem: Problem) -> int:
    """Zero if the rows have none."""
    return max(problem.rows.map(_groups_needed))


def gradient_variance(problem: Problem, point: Point, free: Indices) -> Matrix:
    """Of the mean loss, between these coefficients."""
    effects, features = point.design.applied(point.coefficients), point.design.select(free)
    family, risk_means = point.family, None
    if isinstance(family, Hazards):
        risk_means = family.risk_means(problem.rows.total, effects, features)
    arguments = family, effects, features, risk_means, problem.total_weight
    if not (n_groups := min(count_groups(problem), _MOST_GROUP_CELLS // len(free))):
        return problem.rows.total(_products, *arguments)
    by_group = problem.rows.total(_group_sums, n_groups, *arguments)
    return by_group.T @ by_group


def _groups_needed(shard: Shard) -> int:
    return 0 if shard.cluster is None else int(shard.cluster.max(initial=-1)) + 1


def _products(shard: Shard, *arguments: object) -> Matrix:
    """A row that stands for c cases has c gradients, each a c-th of its own."""
    cases = shard.cases(None)
    return np.sum([(u / cases[rows]) @ u.T for rows, u in _gradients(shard, *arguments)], axis=0)  # type: ignore[arg-type]


def _group_sums(shard: Shard, n_groups: int, *arguments: object) -> Matrix:
    assert shard.cluster is not None
    total = None
    for rows, gradients in _gradients(shard, *arguments):  # type: ignore[arg-type]
        group, count = shard.cluster[rows] % n_groups, gradients.shape[1]
        members = sparse.csr_array((np.ones(count), (group, np.arange(count))), (n_groups, count))
        total = members @ gradients.T + (0 if total is None else total)
    assert total is not None
    return total


def _gradients(
    shard: Shard,
    family: Family,
    effects: Sequence[Effects],
    features: Sequence[Features],
    risk_means: RiskMeans | None,
    total_weight: float,
) -> Iterator[tuple[slice, Matrix]]:
    """Some rows at a time, with their parts of the gradient: shape (features, rows)."""
    slopes, weights = shard.slopes(family, None, effects), shard.weights(None)
    risks = family.mean(shard.full_score(effects))
    height = max(256, _CELLS_PER_BATCH // sum(map(len, features)))
    for start in range(0, max(shard.n_rows, 1), height):
        rows = slice(start, start + height)
        gradients = np.vstack([block.on_rows(shard.codes, rows) for block in features]) * slopes[rows]
        if risk_means is not None:
            gradients += risk_means.correction(shard.target[rows], risks[rows]) * weights[rows]
        yield rows, gradients / total_weight
