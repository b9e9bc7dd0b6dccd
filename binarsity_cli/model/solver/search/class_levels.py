"""Ordering a text column's levels where there are several classes, and so no one effect to sort by.

A level's profile is (its shares of the classes - the table's) / sqrt(the table's), as in correspondence
analysis. Levels are sorted along the first principal component of the profiles (Coppersmith, Hong and Hosking
1999), split in two where that separates them best, and each half is ordered in the same way.
"""

import numpy as np

from binarsity_cli.base.arrays import Indices, Matrix, Vector
from binarsity_cli.model.solver.problem import Problem
from binarsity_cli.model.solver.search.chains import first_order, sortable_levels
from binarsity_cli.model.solver.shard import Shard

_PRIOR_CASES = 5
"""Before it is sorted, a profile is shrunk as if its level had this many more cases like the table's."""
_DEEPEST = 4
_NEXT_TO_NOTHING, _NEXT_TO_NO_CASES = 1e-300, 1e-9


def order_by_class_shares(problem: Problem) -> tuple[Indices, Vector]:
    """A `Chains.order`; and for each feature, the share of its gain that is more than chance."""
    profiles, cases = level_profiles(problem)
    order, reliability = first_order(problem.basis.columns), np.ones(problem.design.single.size)
    for places in sortable_levels(problem.basis):
        levels = order[places].copy()
        order[places] = levels[_level_order(profiles[levels], cases[levels])]
        reliability[places] = _reliability(profiles[levels], cases[levels])
    return order, reliability


def level_profiles(problem: Problem) -> tuple[Matrix, Vector]:
    """Each bin's profile, shape (bins, classes), and its weight in cases."""
    design, null = problem.design, problem.null
    weights = problem.rows.total(Shard.bin_totals, problem.family, problem.held_out)[0]
    table_shares = problem.family.mean(design.by_score(null.coefficients)[:, 0])
    # Under the null model, a row's slope is the table's shares less the indicator of its class.
    excess = -null.bin_gradient.reshape(design.n_scores, -1).T * problem.total_weight
    profiles = excess / np.maximum(weights, _NEXT_TO_NOTHING)[:, None] / np.sqrt(table_shares)
    return profiles, weights * (problem.n_cases / problem.total_weight)


def first_component(profiles: Matrix, cases: Vector) -> Vector:
    """Each profile's place along the direction in which they differ most."""
    centred = profiles - np.average(profiles, axis=0, weights=cases + _NEXT_TO_NOTHING)
    _, directions = np.linalg.eigh((centred.T * cases) @ centred)
    direction = directions[:, -1]
    # An eigenvector's sign is arbitrary, and must not depend on the library.
    return centred @ (direction * np.sign(direction[np.abs(direction).argmax()]))


def _level_order(profiles: Matrix, cases: Vector) -> Indices:
    shrunk = profiles * (cases / (cases + _PRIOR_CASES))[:, None]

    def ordered(levels: Indices, depth: int) -> Indices:
        levels = levels[np.argsort(first_component(shrunk[levels], cases[levels]), kind="stable")]
        if len(levels) < 3 or depth == _DEEPEST:
            return levels
        cut = _best_cut(shrunk[levels], cases[levels])
        return np.concatenate([ordered(levels[:cut], depth + 1), ordered(levels[cut:], depth + 1)])

    return ordered(np.arange(len(cases)), 0)


def _best_cut(profiles: Matrix, cases: Vector) -> int:
    """The number of levels on the left that gives the largest sum of squares between the two sides."""
    counts = np.cumsum(cases) + _NEXT_TO_NO_CASES
    sums = np.cumsum(profiles * cases[:, None], axis=0)
    left_counts, total = counts[:-1], counts[-1]
    left_excess = sums[:-1] - np.outer(left_counts / total, sums[-1])
    between = (left_excess**2).sum(axis=1) / (left_counts * (total - left_counts + _NEXT_TO_NO_CASES))
    return 1 + int(np.argmax(between))


def _reliability(profiles: Matrix, cases: Vector) -> float:
    """James and Stein's factor: one less the share of Pearson's chi-squared that chance would give."""
    if len(cases) <= 3:
        return 1.0
    chi_squared = cases @ (profiles**2).sum(axis=1)
    by_chance = (np.count_nonzero(cases) - 2) * (profiles.shape[1] - 1)
    return float(np.clip(1 - by_chance / max(chi_squared, _NEXT_TO_NOTHING), 0, 1))
