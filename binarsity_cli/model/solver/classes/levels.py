"""Ordering a text column's levels where there are several classes, and so no one mean to sort by."""

import numpy as np

from binarsity_cli.base.arrays import Indices, Matrix, Vector
from binarsity_cli.model.solver.problem import Problem
from binarsity_cli.model.solver.shard import Shard

_PRIOR_ROWS, _DEEPEST = 5, 4


def level_profiles(problem: Problem) -> tuple[Matrix, Vector]:
    """How each bin's shares of the classes differ from the table's, over one row's noise; and its rows."""
    design, weights = (
        problem.design,
        problem.rows.total(Shard.bin_totals, problem.family, problem.held_out)[0],
    )
    shares = problem.family.mean(design.by_step(problem.null.coefficients)[0])
    excess = -problem.null.per_bin.reshape(design.n_scores, -1).T
    rows = weights * (problem.n_cases / problem.total_weight)
    return excess * problem.total_weight / np.maximum(weights, 1e-300)[:, None] / np.sqrt(shares), rows


def leading(profiles: Matrix, rows: Vector) -> Vector:
    """Along the direction in which they differ most."""
    centred = profiles - np.average(profiles, axis=0, weights=rows + 1e-300)
    direction = np.linalg.eigh((centred.T * rows) @ centred)[1][:, -1]
    return centred @ (direction * np.sign(direction[np.abs(direction).argmax()]))


def level_order(profiles: Matrix, rows: Vector) -> Indices:
    """Split in two along the leading direction, again and again, so that alike levels end up side by side."""
    shrunk = profiles * (rows / (rows + _PRIOR_ROWS))[:, None]

    def ordered(levels: Indices, depth: int) -> Indices:
        levels = levels[np.argsort(leading(shrunk[levels], rows[levels]), kind="stable")]
        if len(levels) < 3 or depth == _DEEPEST:
            return levels
        counts, sums = np.cumsum(rows[levels]) + 1e-9, np.cumsum(shrunk[levels] * rows[levels, None], axis=0)
        gaps = sums[:-1] - np.outer(counts[:-1] / counts[-1], sums[-1])
        cut = 1 + int(np.argmax((gaps**2).sum(axis=1) / (counts[:-1] * (counts[-1] - counts[:-1] + 1e-9))))
        return np.concatenate([ordered(own, depth + 1) for own in (levels[:cut], levels[cut:])])

    return ordered(np.arange(len(rows)), 0)


def reliability(profiles: Matrix, rows: Vector) -> float:
    """The share of the levels' spread that is not luck. Sorting them by target flatters any split."""
    spread = rows @ (profiles**2).sum(axis=1)
    luck = (np.count_nonzero(rows) - 2) * (profiles.shape[1] - 1)
    return float(np.clip(1 - luck / max(spread, 1e-300), 0, 1)) if len(rows) > 3 else 1.0
